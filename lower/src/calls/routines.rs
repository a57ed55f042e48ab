//! Routines: copies of functions that several calls enter by a jump, and that return through a switch.
//!
//! A value that is live across such a call is no longer dominated by its definition. It moves to a variable, or, in a
//! recursive routine, to that routine's frame on an explicit stack. A recursive routine's slots are in its frame too.

use super::block_with_params;
use crate::common::spill::Spiller;
use std::ops::Range;
use warpline_ir::analysis::{Cfg, Dominators, remove_unreachable_blocks};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{
    Block, Body, Builder, Edge, EntityRef, FuncId, Function, Global, GlobalId, Imm, IntCond, Layout, Linkage, Loc, Mem,
    Module, Op, PrimaryMap, Slot, Space, Type, Unroll, Value, Var, entity_impl, ssa,
};

/// The private global that holds the frames. Call trees never nest, so one serves them all.
const STACK_NAME: &str = "warpline.stack";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Routine(u32);
entity_impl!(Routine);

struct RoutineData {
    func: FuncId,
    recursive: bool,
    /// Its parameters are the number of the call, then the function's.
    start: Block,
    /// The switch on that number, in a block whose parameters are the results.
    exit: Value,
    slots: Range<usize>,
    frame_bytes: u64,
    calls: Vec<Call>,
}

struct Call {
    enters: Edge,
    /// Where the caller goes on; its parameters are the results.
    resumes: Block,
    /// Whether it is in no routine, so that the stack is empty.
    is_outermost: bool,
}

/// The routines of one body.
#[derive(Default)]
pub(super) struct Routines {
    all: PrimaryMap<Routine, RoutineData>,
    /// For each block.
    owners: Vec<Option<Routine>>,
}

impl Routines {
    /// Adds a routine that so far only calls `func`, and returns it and that call for inlining.
    pub fn add(
        &mut self,
        body: &mut Body,
        func: FuncId,
        function: &Function,
        recursive: bool,
        loc: Loc,
    ) -> (Routine, Value) {
        self.claim_new_blocks(body, None);
        let (start, params) = block_with_params(body, [Type::I32].into_iter().chain(function.param_types()));
        let (end, _) = block_with_params(body, function.results.iter().copied());
        let mut b = Builder::at_end(body, start);
        b.loc = loc;
        let call = b.call(func, &params[1..], &function.results);
        let results: Vec<_> = b.results(call).collect();
        b.jump(end, &results);
        b.switch_to(end);
        let exit = b.op(Op::Switch, Type::VOID, &params[..1], Imm::None);
        let data = RoutineData { func, recursive, start, exit, slots: 0..0, frame_bytes: 0, calls: Vec::new() };
        let routine = self.all.push(data);
        self.claim_new_blocks(body, Some(routine));
        (routine, call)
    }

    /// Says which slots are the function's own, rather than its callees'.
    pub fn set_slots(&mut self, routine: Routine, slots: Range<usize>) {
        self.all[routine].slots = slots;
    }

    /// Gives the blocks that have no owner yet to `owner`.
    pub fn claim_new_blocks(&mut self, body: &Body, owner: Option<Routine>) {
        self.owners.resize(body.num_blocks(), owner);
    }

    /// Replaces `call`, which is in `caller`, with a jump into `callee`.
    pub fn jump_to(&mut self, body: &mut Body, call: Value, callee: Routine, caller: Option<Routine>) {
        let data = &mut self.all[callee];
        let mut args = vec![body.int(Type::I32, data.calls.len() as i64)];
        args.extend(body.operands(call));
        let jump = Builder::before(body, call).jump(data.start, &args);
        let resumes = body.split_block(call);
        body.remove(call);
        for result in body.results(call) {
            let param = body.add_param(resumes, body.ty(result));
            body.replace(result, param);
        }
        data.calls.push(Call { enters: body.edge(jump, 0), resumes, is_outermost: caller.is_none() });
        self.claim_new_blocks(body, caller);
    }

    /// Makes the routines return, and the body valid again. It has no aliases.
    pub fn finish(mut self, module: &mut Module, body: &mut Body, stack_bytes: u32, scratch: &Bump) {
        if self.all.is_empty() {
            return;
        }
        let has_recursion = self.all.values().any(|data| data.recursive);
        let stack = has_recursion.then(|| Stack::new(module, body, stack_bytes));
        let align = self.save_live_values(body, stack, scratch);
        for data in self.all.values() {
            let end = body.block_of(data.exit).unwrap_or_default();
            let results = body.params(end).to_vec();
            for (number, call) in data.calls.iter().enumerate() {
                body.add_edge(data.exit, call.resumes, &results, number as u64);
            }
            if let Some(stack) = stack {
                stack.push_and_pop_frame(module, body, data, align);
            }
        }
        ssa::construct(body, scratch);
        let cfg = Cfg::new(body, scratch);
        remove_unreachable_blocks(body, &cfg);
    }

    /// Gives each value that is live across a call a home, and each recursive routine its frame's size. Returns the
    /// alignment that frames need.
    fn save_live_values(&mut self, body: &mut Body, stack: Option<Stack>, scratch: &Bump) -> u32 {
        // With edges from the entry to where each call resumes, a value is live across a call exactly if its
        // definition fails to dominate some use.
        let entry = body.entry();
        let start = body.split_block(body.first(entry).unwrap_or_default());
        let resumptions: Vec<_> = self.all.values().flat_map(|data| &data.calls).map(|c| (0, c.resumes)).collect();
        let anything = body.undef(Type::I32);
        let probe = Builder::at_end(body, entry).switch(anything, start, &resumptions);
        self.claim_new_blocks(body, None);
        let cfg = Cfg::new(body, scratch);
        let dominators = Dominators::new(body, &cfg, scratch);
        body.keep_only_edge(body.edge(probe, 0));

        let mut saver = Saver {
            spiller: Spiller::new(body, resumptions.len(), scratch),
            value_offsets: Table::new(body.num_values(), None, scratch),
            slot_offsets: Table::new(body.slots.len(), None, scratch),
            stack,
            align: 4,
        };
        for data in self.all.values_mut().filter(|data| data.recursive) {
            for slot in data.slots.clone().map(Slot::new) {
                saver.slot_offsets[slot] = Some(saver.reserve(data, body.slots[slot]));
            }
        }
        for &block in cfg.order() {
            let mut routine = self.owners[block.index()].map(|owner| &mut self.all[owner]).filter(|r| r.recursive);
            let mut walk = body.walk(block);
            while let Some(user) = walk.next(body) {
                if matches!(body[user].imm, Imm::Slot(slot) if saver.slot_offsets[slot].is_some()) {
                    body.remove(user);
                    continue;
                }
                body.map_uses(user, |body, used| match body.block_of(used) {
                    None => saver.slot_address(body, used, user),
                    Some(defined) if dominators.dominates(defined, block) => used,
                    Some(_) => saver.reload(body, used, user, routine.as_deref_mut()),
                });
            }
        }
        saver.align
    }
}

/// The explicit stack. It grows downward.
#[derive(Clone, Copy)]
struct Stack {
    memory: GlobalId,
    bytes: u32,
    /// The offset of the current frame.
    pointer: Var,
}

impl Stack {
    fn new(module: &mut Module, body: &mut Body, bytes: u32) -> Self {
        let name = module.unused_name(STACK_NAME);
        let memory = module.add_global(Global::new(name, Linkage::Internal, Space::Private, bytes.max(4).into(), 4));
        Self { memory, bytes, pointer: body.vars.push(Type::I32) }
    }

    /// The address of the byte at `offset` in the current frame.
    fn address(self, b: &mut Builder, ty: Type, offset: u32) -> Value {
        let (base, frame) = (b.global_addr(ty, self.memory), b.get(self.pointer));
        let frame = b.ptr_add(base, frame, 1);
        b.ptr_offset(frame, offset.into())
    }

    fn push_and_pop_frame(self, module: &mut Module, body: &mut Body, routine: &RoutineData, align: u32) {
        module[self.memory].align = module[self.memory].align.max(align);
        for call in routine.calls.iter().filter(|call| call.is_outermost) {
            let jump = body.terminator(body.source(call.enters));
            let top = body.int(Type::I32, (self.bytes / align * align).into());
            Builder::before(body, jump).set(self.pointer, top);
        }
        if !routine.recursive {
            return;
        }
        let frame = routine.frame_bytes.next_multiple_of(align.into()).min(u32::MAX.into()) as i64;
        let name = module.name(routine.func).replace('%', "%%");
        let message = format!("stack overflow in `{name}`: recursion needs more than {} stack bytes", self.bytes);
        let types: Vec<_> = body.params(routine.start).iter().map(|&param| body.ty(param)).collect();
        let (prologue, args) = block_with_params(body, types);
        routine.calls.iter().for_each(|call| body[call.enters].to = prologue);
        // The stack's size makes this a loop with a constant bound, which few threads come near.
        body.set_unroll(prologue, Unroll::Never);

        let mut b = Builder::before(body, routine.exit);
        let current = b.get(self.pointer);
        let popped = b.add(current, frame);
        b.set(self.pointer, popped);

        let (fits, overflows) = (b.add_block(), b.add_block());
        b.switch_to(prologue);
        let free = b.get(self.pointer);
        let has_room = b.icmp(IntCond::Uge, free, frame);
        b.branch(has_room, fits, overflows);
        b.switch_to(fits);
        let pushed = b.sub(free, frame);
        b.set(self.pointer, pushed);
        b.jump(routine.start, &args);
        b.switch_to(overflows);
        b.trap(module.intern(&message), &[]);
    }
}

struct Saver<'a> {
    /// For values outside recursive routines.
    spiller: Spiller<'a>,
    /// For values within them.
    value_offsets: Table<'a, Value, Option<u32>>,
    /// For the slots of recursive routines.
    slot_offsets: Table<'a, Slot, Option<u32>>,
    stack: Option<Stack>,
    align: u32,
}

impl Saver<'_> {
    /// Makes room in a frame. Offsets wrap only in a frame that is too large ever to be pushed.
    fn reserve(&mut self, routine: &mut RoutineData, layout: Layout) -> u32 {
        self.align = self.align.max(layout.align);
        let offset = routine.frame_bytes.next_multiple_of(layout.align.max(4).into());
        routine.frame_bytes = offset + u64::from(layout.size);
        offset as u32
    }

    /// What `user` takes for the floating value `used`.
    fn slot_address(&self, body: &mut Body, used: Value, user: Value) -> Value {
        let (Imm::Slot(slot), Some(stack), ty) = (body[used].imm, self.stack, body.ty(used)) else { return used };
        self.slot_offsets[slot].map_or(used, |offset| stack.address(&mut Builder::before(body, user), ty, offset))
    }

    /// Reads `used` from its home, just before `user`. `frame` is their routine, if that is recursive.
    fn reload(&mut self, body: &mut Body, used: Value, user: Value, frame: Option<&mut RoutineData>) -> Value {
        let Some((routine, stack)) = frame.zip(self.stack) else { return self.spiller.reload(body, used, user) };
        let (ty, private) = (body.ty(used), Type::ptr(Space::Private));
        let offset = self.value_offsets[used].unwrap_or_else(|| {
            let (offset, after) =
                (self.reserve(routine, Layout { size: ty.bytes(), align: 4 }), body.first_after_definition(used));
            let mut b = Builder::before(body, after);
            let address = stack.address(&mut b, private, offset);
            b.store_with(address, used, Mem::aligned(4));
            offset
        });
        self.value_offsets[used] = Some(offset);
        let mut b = Builder::before(body, user);
        let address = stack.address(&mut b, private, offset);
        b.load_with(ty, address, Mem::aligned(4))
    }
}
