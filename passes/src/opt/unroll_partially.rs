//! Unrolls counted loops whose trip count is large or unknown, so that a thread has several loads in flight.
//!
//! A new loop runs several rounds at a time while the counter is far enough from its bound, and the original runs
//! those that are left. Nothing is divided, so this serves a step that is known only at run time too.

use super::flow::Flow;
use super::fold::Rules;
use super::replicate::{Regions, Replicator, Waiting};
use super::strides::only_repeat;
use super::unroll::preheader;
use smallvec::SmallVec;
use warpline_ir::analysis::{Loop, Loops};
use warpline_ir::eval::sign_bit;
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Block, Body, Builder, Edge, Imm, IntCond, Module, Op, Traits, Unroll, Value, ssa};

/// A loop is unrolled as often as fits in this many instructions, up to [`MAX_ROUNDS`] times.
const MAX_WITH_LOADS: usize = 400;
/// Without loads, all that is saved is the test.
const MAX_WITHOUT_LOADS: usize = 200;
const MAX_ROUNDS_WITHOUT_LOADS: usize = 8;
const MAX_ROUNDS: usize = 4;
/// The same limit for a loop whose front end states how often.
const MAX_REQUESTED: usize = 8000;
/// The instructions that may be added to one function.
const GROWTH: usize = 10_000;

/// A loop that goes on while its counter, an integer or a pointer, compares with `bound` as `cond` says.
#[derive(Clone, Copy)]
struct Counted {
    /// The counter's position among the header's parameters.
    position: usize,
    /// Whether the test is of the counter's next value.
    tests_next: bool,
    step: Value,
    cond: IntCond,
    bound: Value,
    /// The edge along which the test stays in the loop, as its block and its position there.
    stays: (Block, usize),
}

/// Returns whether it unrolled any loop.
pub(super) fn unroll_counted_loops(
    module: &Module,
    body: &mut Body,
    flow: &Flow,
    loops: &Loops,
    scratch: &Bump,
) -> bool {
    let mut regions = Regions::new(body.num_blocks(), Block::NONE, scratch);
    let (mut chosen, mut budget) = (List::new_in(scratch), GROWTH);
    for this in loops.all().filter(|&this| loops.is_innermost(this)) {
        if let Some(counted) = Counted::find(body, flow, loops, this)
            && let Some(rounds) = choose_rounds(body, loops, this, &mut budget)
        {
            loops.blocks(this).iter().for_each(|&block| regions[block] = loops.header(this));
            chosen.push((this, counted, rounds));
        }
    }
    if chosen.is_empty() {
        return false;
    }
    body.reserve((GROWTH - budget) * 3 / 2);
    let entries = List::from_iter_in(
        chosen.iter().map(|&(this, counted, rounds)| {
            let before = preheader(body, flow, loops, this);
            let jump = body.terminator(before);
            (body.edge(jump, 0), counted.guard(&mut Builder::before(body, jump), rounds))
        }),
        scratch,
    );
    let mut waiting = Waiting::new(body, scratch);
    let mut replicator = Replicator::new(module, body, &regions, Rules::All, scratch);
    for (&(this, counted, rounds), &(entry, guard)) in chosen.iter().zip(&entries) {
        let header = loops.header(this);
        let body = replicator.body();
        let (start, onward) = add_twin(body, header);
        guard.branch(body, entry, start);
        waiting.push(header, onward);
        let mut edges = List::new_in(scratch);
        for &block in std::iter::repeat_n(loops.blocks(this), rounds).flatten() {
            waiting.take(block, &mut edges);
            let copy = match edges[..] {
                [] => continue,
                [edge] => replicator.enter_alone(block, edge),
                _ => replicator.enter_joined(block, &edges),
            };
            replicator.copy(block, copy);
            let body = replicator.body();
            if block == counted.stays.0 && body.out_edges(copy).len() == 2 {
                body.keep_only_edge(body.edge(body.terminator(copy), counted.stays.1));
            }
            for edge in body.out_edges(copy).filter(|&edge| loops.contains(this, body[edge].to)) {
                waiting.push(body[edge].to, edge);
            }
        }
        waiting.take(header, &mut edges);
        let body = replicator.body();
        edges.iter().for_each(|&edge| guard.branch(body, edge, start));
        body.set_unroll(start, if body.unroll(header) == Unroll::Auto { Unroll::Auto } else { Unroll::Never });
        body.set_unroll(header, Unroll::Never);
    }
    ssa::construct(body, scratch);
    true
}

/// Adds a block with `header`'s parameters that jumps to it. Returns the block and that edge.
fn add_twin(body: &mut Body, header: Block) -> (Block, Edge) {
    let twin = body.add_block();
    let count = body.params(header).len();
    let params: SmallVec<[_; 8]> = (0..count).map(|i| body.add_param(twin, body.ty(body.params(header)[i]))).collect();
    (twin, body.append_jump(twin, header, &params, body.loc(body.terminator(header))))
}

/// How many rounds to run at a time, if several; takes their size from `budget`.
fn choose_rounds(body: &Body, loops: &Loops, this: Loop, budget: &mut usize) -> Option<usize> {
    let (mut size, mut has_load) = (0, false);
    for &block in loops.blocks(this) {
        let goes_forward =
            |to| to == loops.header(this) || !loops.contains(this, to) || loops.position(to) > loops.position(block);
        // Threads could meet at a barrier from different copies of it.
        let is_convergent = |value: Value| body[value].op.has(Traits::CONVERGENT | Traits::COROUTINE);
        if !body.successors(block).all(goes_forward) || body.insts(block).any(is_convergent) {
            return None;
        }
        size += body.insts(block).map(|value| 1 + body.extra_size_of(value)).sum::<usize>();
        has_load |= body.insts(block).any(|value| body[value].op == Op::Load);
    }
    let rounds = match body.unroll(loops.header(this)) {
        Unroll::Never => return None,
        Unroll::Count(count) => usize::from(count).min(MAX_REQUESTED / size),
        _ if has_load => 1 << (MAX_WITH_LOADS / size).clamp(1, MAX_ROUNDS).ilog2(),
        _ => 1 << (MAX_WITHOUT_LOADS / size).clamp(1, MAX_ROUNDS_WITHOUT_LOADS).ilog2(),
    };
    *budget = budget.checked_sub(rounds * size).filter(|_| rounds > 1)?;
    Some(rounds)
}

impl Counted {
    fn find(body: &Body, flow: &Flow, loops: &Loops, this: Loop) -> Option<Self> {
        let header = loops.header(this);
        let repeat = only_repeat(body, flow, loops, this)?;
        let is_fixed = |value| body.block_of(value).is_none_or(|block| !loops.contains(this, block));
        let is_sum = |value: Value| matches!((body[value].op, body[value].number()), (Op::Add, _) | (Op::PtrAdd, 1));
        // The counter's position and step, and whether `tested` is its next value rather than itself.
        let counter_of = |tested: Value| {
            let tests_next = is_sum(tested);
            let [a, b, _] = if tests_next { body[tested].args } else { [tested; 3] };
            let counter = [a, b].into_iter().find(|&v| body[v].op == Op::Param && body.block_of(v) == Some(header))?;
            let position = body[counter].number() as usize;
            let next = body.edge_args(repeat)[position];
            let [a, b, _] = body[next].args;
            let step = if a == counter { b } else { a };
            let counts = is_sum(next) && (a == counter || b == counter) && (!tests_next || next == tested);
            // This leaves out a pointer that moves by an `i32`, and a counter that is the index of a pointer.
            let is_plain = counts && body.ty(step) == body.ty(counter).as_int() && body.ty(step).bits() >= 32;
            (is_plain && is_fixed(step)).then_some((position, step, tests_next))
        };
        [header, body.source(repeat)].into_iter().find_map(|block| {
            let branch = body.terminator(block);
            let stays = body.successors(block).position(|to| loops.contains(this, to))?;
            if body[branch].op != Op::Branch || body.successors(block).all(|to| loops.contains(this, to)) {
                return None;
            }
            let test = body[body[branch].args[0]];
            let Imm::IntCond(cond) = test.imm else { return None };
            let cond = if stays == 0 { cond } else { cond.inverse() };
            let [a, b, _] = test.args;
            let (tested, cond, bound) = if is_fixed(b) { (a, cond, b) } else { (b, cond.swapped(), a) };
            let (position, step, tests_next) = counter_of(tested).filter(|_| is_fixed(bound))?;
            let counted = Self { position, tests_next, step, cond, bound, stays: (block, stays) };
            let suits_step = body.as_int(step).is_none_or(|step| step != 0 && (step < 0) == counted.counts_down(body));
            (cond != IntCond::Eq && suits_step).then_some(counted)
        })
    }

    fn counts_down(&self, body: &Body) -> bool {
        match self.cond {
            IntCond::Ne => body.as_int(self.step).is_some_and(|step| step < 0),
            cond => matches!(cond, IntCond::Sgt | IntCond::Sge | IntCond::Ugt | IntCond::Uge),
        }
    }

    /// Computes, before the loop, how to tell that the test will pass `rounds` times in a row.
    fn guard(mut self, b: &mut Builder, rounds: usize) -> Guard {
        use IntCond::*;
        let (ty, down) = (b.ty(self.step), self.counts_down(b));
        let bound = b.reinterpret(ty, self.bound);
        // Copies, since the originals may be in an earlier loop, whose values stop being valid outside it.
        (self.step, self.bound) = (b.or(self.step, 0), b.or(bound, 0));
        let stride = if down { b.neg(self.step) } else { self.step };
        // The counter goes `span` further in the other rounds. A stride that is not positive, or so large that this
        // could overflow, leaves all rounds to the original loop.
        let less_one = b.sub(stride, 1);
        let is_usable = b.icmp(Ult, less_one, (sign_bit(ty) / rounds as u64) as i64);
        let mut span = b.mul(stride, rounds as i64 - 1);
        if self.cond == Ne {
            let limit = b.select(is_usable, span, -1);
            return Guard { counted: self, down, cond: Ugt, limit };
        }
        if matches!(self.cond, Sle | Sge | Ule | Uge) {
            span = b.sub(span, 1);
        }
        let below = if self.cond.is_signed() { Slt } else { Ult };
        let least = if self.cond.is_signed() { sign_bit(ty) } else { 0 };
        let (cond, never) = if down { (below.swapped(), !least) } else { (below, least) };
        let moved = b.binary(if down { Op::Add } else { Op::Sub }, self.bound, span);
        let has_not_wrapped = b.icmp(cond.swapped().inverse(), moved, self.bound);
        let is_valid = b.and(is_usable, has_not_wrapped);
        Guard { counted: self, down, cond, limit: b.select(is_valid, moved, never as i64) }
    }
}

/// Compares the tested value with `limit`; or, for a loop that ends on equality, its distance from the bound.
#[derive(Clone, Copy)]
struct Guard {
    counted: Counted,
    down: bool,
    cond: IntCond,
    limit: Value,
}

impl Guard {
    /// Sends an edge that leads to the original header to `unrolled` instead, whenever that is safe.
    fn branch(self, body: &mut Body, edge: Edge, unrolled: Block) {
        let Counted { position, tests_next, step, bound, .. } = self.counted;
        let (header, args) = (body[edge].to, SmallVec::<[Value; 8]>::from_slice(body.edge_args(edge)));
        let block = body.split_edge(edge);
        let jump = body.terminator(block);
        let mut b = Builder::before(body, jump);
        let ty = b.ty(step);
        let counter = b.reinterpret(ty, args[position]);
        let mut tested = if tests_next { b.add(counter, step) } else { counter };
        if self.counted.cond == IntCond::Ne {
            tested = if self.down { b.sub(tested, bound) } else { b.sub(bound, tested) };
        }
        let is_far = b.icmp(self.cond, tested, self.limit);
        b.branch_with(is_far, (unrolled, &args), (header, &args));
        body.remove(jump);
    }
}
