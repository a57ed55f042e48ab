//! Which barriers stand between conflicting accesses to a buffer. The rest need order only shared memory.
//!
//! The threads that meet at a barrier all come to the same one. So of the barriers between two accesses, the first can
//! do the job alone.

use super::program::{Root, Shader};
use crate::common::graph::is_barrier;
use warpline_ir::analysis::Cfg;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Flags, Inst, Op, Traits, Value};

/// Two sets of buffers, by their [`bit`]s.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Accesses {
    read: u64,
    written: u64,
}

impl Accesses {
    const ALL: Self = Self { read: !0, written: !0 };

    fn of(shader: &Shader, inst: &Inst) -> Self {
        let buffer = shader.root_of(inst).filter(|_| inst.op != Op::ElemCount).map_or(0, |root| bit(shader, root));
        let given = |traits| if inst.op.has(traits) { buffer } else { 0 };
        Self { read: given(Traits::READS), written: given(Traits::WRITES) }
    }

    fn and(self, other: Self) -> Self {
        Self { read: self.read | other.read, written: self.written | other.written }
    }
}

/// Buffers that may overlap have the same bit, and so do the last of very many. Other memory has none.
fn bit(shader: &Shader, root: Root) -> u64 {
    match shader.base(root) {
        base if shader.aliased.contains(&base) => 1 << 63,
        base if shader.home(root).is_writable_buffer() => 1 << base.as_u32().min(63),
        _ => 0,
    }
}

/// Whether the source has this instruction order buffers.
pub fn may_order_storage(inst: &Inst) -> bool {
    matches!(inst.op, Op::Barrier | Op::BarrierCount | Op::SubgroupBarrier) && !inst.flags.contains(Flags::SHARED_ONLY)
}

/// What a shader's threads pass each other through buffers.
pub struct Sharing<'a> {
    /// Whether some barrier must order buffers, and those that need not.
    has_conflict: bool,
    is_idle: Table<'a, Value, bool>,
    /// The buffers that are written before a barrier, and accessed after it.
    published: u64,
}

impl<'a> Sharing<'a> {
    pub fn none(scratch: &'a Bump) -> Self {
        Self { has_conflict: false, is_idle: Table::new(0, false, scratch), published: 0 }
    }

    /// With a fence for other workgroups, any access may follow a barrier.
    pub fn new(shader: &Shader, has_device_fence: bool, scratch: &'a Bump) -> Self {
        let (body, mut sharing) = (&shader.body, Self::none(scratch));
        let cfg = Cfg::new(body, scratch);
        let through = |pending: Accesses, inst: Value| match &body[inst] {
            inst if is_barrier(inst.op) && may_order_storage(inst) => Accesses::of(shader, inst),
            inst => pending.and(Accesses::of(shader, inst)),
        };
        // At each block's start: the accesses since the last barrier. At its end: all that can follow.
        let pending = spread(
            cfg.order().iter().rev(),
            |block, known| (body.insts(block).fold(known, through), body.successors(block)),
            scratch,
        );
        let and_own = |known: Accesses, inst: Value| known.and(Accesses::of(shader, &body[inst]));
        let sources = |block| cfg.incoming(block).iter().map(|&edge| body.source(edge));
        let future = spread(
            cfg.order().iter(),
            |block, known| (body.insts(block).fold(known, and_own), sources(block)),
            scratch,
        );

        let mut steps = List::new_in(scratch);
        for &block in cfg.order() {
            let mut before = pending[block];
            for inst in body.insts(block) {
                steps.push((inst, before));
                before = through(before, inst);
            }
            let mut after = if has_device_fence { Accesses::ALL } else { future[block] };
            while let Some((inst, before)) = steps.pop() {
                after = and_own(after, inst);
                if !(is_barrier(body[inst].op) || body[inst].op == Op::SubgroupBarrier) {
                    continue;
                }
                let published = before.written & (after.read | after.written);
                if published | before.read & after.written != 0 && may_order_storage(&body[inst]) {
                    sharing.has_conflict = true;
                    sharing.published |= published;
                } else {
                    sharing.is_idle[inst] = true;
                }
            }
        }
        sharing
    }

    /// A barrier that is newer than the analysis may stand for any other.
    pub fn orders_storage(&self, barrier: Value) -> bool {
        self.has_conflict && !self.is_idle[barrier]
    }

    /// Whether a barrier makes one thread's writes to this buffer visible to others.
    #[cfg(feature = "spirv")]
    pub fn publishes(&self, shader: &Shader, root: Root) -> bool {
        self.published & bit(shader, root) != 0
    }
}

/// Solves a flow problem, starting with the last of `blocks`. `step` gives what leaves a block, and where that goes.
fn spread<'a, 'b, Next: Iterator<Item = Block>>(
    blocks: impl Iterator<Item = &'b Block>,
    step: impl Fn(Block, Accesses) -> (Accesses, Next),
    scratch: &'a Bump,
) -> Table<'a, Block, Accesses> {
    let (mut known, mut is_done) = (Table::new(0, Accesses::default(), scratch), Table::new(0, false, scratch));
    let mut work = List::from_iter_in(blocks.copied(), scratch);
    while let Some(block) = work.pop() {
        is_done[block] = true;
        let (out, next) = step(block, known[block]);
        for to in next {
            let joined = known[to].and(out);
            if std::mem::replace(&mut known[to], joined) != joined && std::mem::take(&mut is_done[to]) {
                work.push(to);
            }
        }
    }
    known
}
