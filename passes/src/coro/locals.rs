//! The locals in a frame, which a split coroutine reaches by `frame_local`.
//!
//! They are indexed or have their address kept, or they would be values. So once only its creator can see an elided
//! frame, each gets a slot of its own, and the rest of the frame is free to become registers.

use super::Coroutine;
use warpline_ir::analysis::Cfg;
use warpline_ir::analysis::pointers::{Step, is_address};
use warpline_ir::scratch::{Bump, Groups, List, Table, sort_by_number};
use warpline_ir::{Body, Builder, Imm, Inst, Op, Type, Value};

/// How one function uses the frames that it makes.
pub(super) struct FrameUses<'a> {
    /// The `frame_local`s of each `frame_begin`.
    locals: Groups<'a, Value, Value>,
    /// The `lifetime_end`s of each elided frame.
    ends: Groups<'a, Value, Value>,
    is_exposed: Table<'a, Value, bool>,
}

impl<'a> FrameUses<'a> {
    pub fn new(body: &Body, cfg: &Cfg, scratch: &'a Bump) -> Self {
        let mut frame_of = Table::new(body.num_values(), Value::NONE, scratch);
        let mut frame_in = Table::new(body.slots.len(), Value::NONE, scratch);
        let mut is_exposed = Table::new(body.num_values(), false, scratch);
        let (mut locals, mut ends) = (List::new_in(scratch), List::new_in(scratch));
        for user in cfg.order().iter().flat_map(|&block| body.insts(block)) {
            let Inst { op, args: [first, ..], imm, .. } = body[user];
            match (op, imm) {
                (Op::FrameLocal, _) if body[first].op == Op::FrameBegin => locals.push((first, user)),
                (Op::LifetimeEnd, Imm::Slot(slot)) => ends.extend(frame_in[slot].some().map(|begin| (begin, user))),
                _ if let Some(step) = Step::of(body, user) => frame_of[user] = frame_of[step.base],
                (Op::ICmp, _) => {}
                _ => {
                    let operands = body.operands(user).iter().enumerate();
                    let kept = operands.filter(|&(position, _)| !is_address(op, position)).map(|(_, used)| used);
                    let handed_on = kept.chain(body.edges_of(user).flat_map(|edge| body.edge_args(edge)));
                    handed_on.filter_map(|&used| frame_of[used].some()).for_each(|begin| is_exposed[begin] = true);
                }
            }
            if op == Op::FrameBegin {
                frame_of[user] = user;
                if let Imm::Slot(slot) = body[first].imm {
                    frame_in[slot] = user;
                }
            }
        }
        let [locals, ends] = [locals, ends].map(|pairs| Groups::new(body.num_values(), &pairs, scratch));
        Self { locals, ends, is_exposed }
    }

    /// Whether a frame's handle is only an address here, so that no other code can look for locals behind it.
    pub fn is_private(&self, begin: Value) -> bool {
        !self.is_exposed[begin]
    }

    /// Leaves a frame's locals where its layout has them.
    pub fn keep_in_frame(&self, body: &mut Body, begin: Value) {
        self.locals.get(begin).iter().for_each(|&local| make_offset(body, local));
    }

    /// Gives slots to the locals of a frame that is elided and private. Those at one offset still share theirs.
    pub fn move_to_slots(&self, body: &mut Body, begin: Value, coroutine: &Coroutine) {
        let mut locals: Vec<_> = self.locals.get(begin).iter().map(|&local| (body[local].number(), local)).collect();
        sort_by_number(&mut locals, |&(offset, local)| u64::from(offset) << 32 | u64::from(local.as_u32()));
        for same in locals.chunk_by(|a, b| a.0 == b.0) {
            let layout = coroutine.local_at(same[0].0);
            let slot = Builder::before(body, begin).slot(layout.size, layout.align);
            let (imm, ends) = (body[slot].imm, self.ends.get(begin).iter().map(|&end| (end, Op::LifetimeEnd)));
            for (before, marker) in ends.chain([(begin, Op::LifetimeStart)]) {
                Builder::before(body, before).op(marker, Type::VOID, &[], imm);
            }
            same.iter().for_each(|&(_, local)| body.replace(local, slot));
        }
    }
}

/// Lowers each `frame_local` of a frame that was made elsewhere. This comes last: until then the body may be inlined
/// into a creator, where all accesses to a local must agree on its place.
pub(crate) fn keep_all_in_frames(body: &mut Body) {
    for value in body.values() {
        if body[value].op == Op::FrameLocal && body.is_placed(value) {
            make_offset(body, value);
        }
    }
}

fn make_offset(body: &mut Body, local: Value) {
    let inst = body[local];
    let offset = body.int(Type::I64, inst.number().into());
    body[local] = Inst::new(Op::PtrAdd, inst.ty, &[inst.args[0], offset]).with_imm(Imm::Scale(1));
}
