//! Which uses of `stack_alloc` need the thread's stack. One of constant size is as good as a slot, which costs nothing
//! and can become registers, unless its memory from one iteration of a loop may still be in use in the next.

use crate::escape::{Summaries, Trace};
use warpline_ir::analysis::{Cfg, Dominators};
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Layout, Op, Type, Value};

/// A larger constant size is left to trap when it is asked for. This is CUDA's limit on local memory.
const MAX_SLOT_BYTES: u64 = 512 << 10;
/// Each allocation costs a walk through its function, so only this many in one function are looked at.
const MAX_ALLOCATIONS: usize = 256;

pub(crate) fn is_stack_op(op: Op) -> bool {
    matches!(op, Op::StackAlloc | Op::StackSave | Op::StackRestore)
}

pub(crate) fn has_stack_ops(body: &Body) -> bool {
    body.placed().any(|value| is_stack_op(body[value].op))
}

fn allocations(body: &Body) -> impl Iterator<Item = Value> {
    body.placed().filter(|&value| body[value].op == Op::StackAlloc)
}

/// Gives a slot to each allocation that can have one. If none is left, the marks go too.
pub(crate) fn assign_slots(body: &mut Body, summaries: &Summaries, scratch: &Bump) {
    let size_of = |body: &Body, alloc: Value| body.as_const(body[alloc].args[0]).filter(|&size| size <= MAX_SLOT_BYTES);
    let fixed = allocations(body).filter_map(|alloc| Some((alloc, size_of(body, alloc)? as u32)));
    let fixed = List::from_iter_in(fixed.take(MAX_ALLOCATIONS), scratch);
    let order = Order::new(body, scratch);
    let mut chosen = List::new_in(scratch);
    for batch in fixed.chunks(u64::BITS as usize) {
        let kept = order.kept_for_later_iterations(body, batch.iter().map(|&(alloc, _)| alloc), summaries);
        let needs_new_memory =
            |bit: usize, alloc| kept >> bit & 1 == 1 && order.is_held_at(body, alloc, |at| at == alloc);
        chosen.extend(
            batch.iter().enumerate().filter(|&(bit, &(alloc, _))| !needs_new_memory(bit, alloc)).map(|it| *it.1),
        );
    }
    for (alloc, size) in chosen {
        let slot = body.add_slot(Layout { size, align: body[alloc].number() });
        let address = body.slot_addr(Type::PTR, slot);
        body.replace(alloc, address);
    }
    if allocations(body).next().is_none() {
        let unused = body.undef(Type::I32);
        for mark in List::from_iter_in(body.placed().filter(|&value| is_stack_op(body[value].op)), scratch) {
            body.replace(mark, unused);
        }
    }
    body.resolve_aliases();
}

/// An allocation that its coroutine may not have given back when it suspends.
pub(crate) fn find_held_at_suspension(body: &Body, scratch: &Bump) -> Option<Value> {
    let order = Order::new(body, scratch);
    let suspends = |value: Value| body[value].op == Op::CoroSuspend;
    let mut all = allocations(body).enumerate();
    all.find(|&(count, alloc)| count == MAX_ALLOCATIONS || order.is_held_at(body, alloc, suspends)).map(|it| it.1)
}

/// Which instructions come before which.
struct Order<'a> {
    cfg: Cfg<'a>,
    dominators: Dominators<'a>,
    /// Each instruction's place in its block.
    positions: Table<'a, Value, u32>,
    scratch: &'a Bump,
}

impl<'a> Order<'a> {
    fn new(body: &Body, scratch: &'a Bump) -> Self {
        let cfg = Cfg::new(body, scratch);
        let mut positions = Table::new(body.num_values(), 0, scratch);
        for &block in cfg.order() {
            (0..).zip(body.insts(block)).for_each(|(position, value)| positions[value] = position);
        }
        Self { dominators: Dominators::new(body, &cfg, scratch), cfg, positions, scratch }
    }

    fn strictly_dominates(&self, body: &Body, earlier: Value, later: Value) -> bool {
        match body.block_of(earlier).zip(body.block_of(later)) {
            Some((a, b)) if a == b => self.positions[earlier] < self.positions[later],
            Some((a, b)) => self.dominators.dominates(a, b),
            None => false,
        }
    }

    /// A bit for each of up to 64 allocations whose address is captured, or may be at hand when it runs again.
    fn kept_for_later_iterations(
        &self,
        body: &Body,
        allocs: impl Iterator<Item = Value>,
        summaries: &Summaries,
    ) -> u64 {
        let seeds = List::from_iter_in(allocs.enumerate().map(|(bit, alloc)| (alloc, 1 << bit)), self.scratch);
        let trace = Trace::new(body, &self.cfg, seeds.iter().copied(), self.scratch);
        let mut kept = body.placed().fold(0, |kept, user| kept | trace.captured_by(body, user, summaries));
        for &param in self.cfg.order().iter().flat_map(|&block| body.params(block)) {
            let passed = seeds.iter().filter(|&&(_, bit)| trace.sources(param) & bit != 0);
            kept |= passed.filter(|it| !self.strictly_dominates(body, it.0, param)).fold(0, |bits, it| bits | it.1);
        }
        kept
    }

    /// Whether a thread may get from `alloc` to an instruction that `is_goal`, with that memory not yet given back.
    fn is_held_at(&self, body: &Body, alloc: Value, is_goal: impl Fn(Value) -> bool) -> bool {
        let is_earlier_mark =
            |value: Value| body[value].op == Op::StackSave && self.strictly_dominates(body, value, alloc);
        let mut seen = Table::<Block, bool>::new(body.num_blocks(), false, self.scratch);
        let mut pending = List::from_iter_in(body.next(alloc), self.scratch);
        while let Some(value) = pending.pop() {
            // A mark that is made again lies above this memory, so restoring it would give nothing back.
            if is_goal(value) || is_earlier_mark(value) {
                return true;
            }
            if body[value].op != Op::StackRestore || !is_earlier_mark(body[value].args[0]) {
                let blocks = body.edges_of(value).map(|edge| body[edge].to);
                let unseen = blocks.filter(|&block| !std::mem::replace(&mut seen[block], true));
                pending.extend(unseen.filter_map(|block| body.first(block)).chain(body.next(value)));
            }
        }
        false
    }
}
