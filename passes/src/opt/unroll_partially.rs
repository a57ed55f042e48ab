//! Unrolls counted loops whose trip count is large or unknown, so that a thread has several loads in flight.
//!
//! A new loop runs several iterations at a time while the counter is far enough from its bound, and the original runs
//! those that are left. Nothing is divided, so this serves a step that is known only at run time too.

use super::flow::Flow;
use super::fold::Rules;
use super::replicate::{Regions, Replicator, Waiting};
use super::unroll::{add_forwarder, preheader};
use smallvec::SmallVec;
use warpline_ir::analysis::{ExitTest, Increment, Loop, Loops};
use warpline_ir::eval::sign_bit;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Block, Body, Builder, Edge, IntCond, Module, Op, Space, Traits, Unroll, Value, ssa};

/// A loop is unrolled as often as fits in this many instructions, up to [`MAX_FACTOR`] times.
const MAX_WITH_LOADS: usize = 400;
/// Without loads, all that is saved is the test.
const MAX_WITHOUT_LOADS: usize = 200;
const MAX_FACTOR_WITHOUT_LOADS: usize = 8;
const MAX_FACTOR: usize = 4;
/// The same limit for a loop whose front end states how often.
const MAX_REQUESTED: usize = 8000;
/// The instructions that may be added to one function.
const GROWTH: usize = 10_000;

/// Returns whether it unrolled any loop.
pub(super) fn unroll_counted_loops(
    module: &Module,
    body: &mut Body,
    flow: &Flow,
    loops: &Loops,
    is_wanted: impl Fn(&Body, Loop, &ExitTest) -> bool,
    scratch: &Bump,
) -> bool {
    let mut regions = Regions::new(body.num_blocks(), Block::NONE, scratch);
    let (mut chosen, mut budget) = (List::new_in(scratch), GROWTH);
    for this in loops.all().filter(|&this| loops.is_innermost(this)) {
        if let Some(test) = ExitTest::all(body, &flow.cfg, loops, this).find(|test| is_usable(body, test))
            && is_wanted(body, this, &test)
            && let Some(factor) = choose_factor(body, loops, this, &mut budget)
        {
            loops.blocks(this).iter().for_each(|&block| regions[block] = loops.header(this));
            chosen.push((this, test, factor));
        }
    }
    if chosen.is_empty() {
        return false;
    }
    body.reserve((GROWTH - budget) * 3 / 2);
    let entries = List::from_iter_in(
        chosen.iter().map(|&(this, test, factor)| {
            let before = preheader(body, flow, loops, this);
            let jump = body.terminator(before);
            let guard = Guard::new(&mut Builder::before(body, jump), test, factor);
            // The last iteration of a loop that tests at its end need not pass, or it would never be an unrolled one.
            let tests_at_end = body[body.edge(body.terminator(test.block), test.stays)].to == loops.header(this);
            let but_last =
                (tests_at_end && factor > 2).then(|| Guard::new(&mut Builder::before(body, jump), test, factor - 1));
            (body.edge(jump, 0), guard, but_last)
        }),
        scratch,
    );
    let mut waiting = Waiting::new(body, scratch);
    let mut replicator = Replicator::new(module, body, &regions, Rules::All, scratch);
    for (&(this, test, factor), &(entry, guard, but_last)) in chosen.iter().zip(&entries) {
        let header = loops.header(this);
        let body = replicator.body();
        let (start, onward) = add_forwarder(body, header);
        but_last.unwrap_or(guard).branch(body, entry, start);
        waiting.push(header, onward);
        let mut edges = List::new_in(scratch);
        for (round, &block) in (1..=factor).flat_map(|round| loops.blocks(this).iter().map(move |block| (round, block)))
        {
            waiting.take(block, &mut edges);
            let copy = match edges[..] {
                [] => continue,
                [edge] => replicator.enter_alone(block, edge),
                _ => replicator.enter_joined(block, &edges),
            };
            replicator.copy(block, copy);
            let body = replicator.body();
            if block == test.block && body.out_edges(copy).len() == 2 {
                if round == factor && but_last.is_some() {
                    guard.branch_before_test(body, copy, start);
                    continue;
                }
                body.keep_only_edge(body.edge(body.terminator(copy), test.stays));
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

/// Whether a small loop with no constant bound loads from a buffer.
pub(super) fn waits_on_buffers(body: &Body, loops: &Loops, this: Loop, test: &ExitTest) -> bool {
    let insts = || loops.blocks(this).iter().flat_map(|&block| body.insts(block)).map(|value| &body[value]);
    let is_far = |pointer| matches!(body.ty(pointer).space(), Some(Space::Generic | Space::Global));
    body.as_const(test.bound).is_none()
        && insts().count() <= MAX_WITH_LOADS / MAX_FACTOR
        && insts().any(|inst| inst.op == Op::Load && is_far(inst.args[0]))
}

/// How many iterations to run at a time, if several; takes their size from `budget`.
fn choose_factor(body: &Body, loops: &Loops, this: Loop, budget: &mut usize) -> Option<usize> {
    let (mut size, mut has_load) = (0, false);
    for &block in loops.blocks(this) {
        let goes_forward =
            |to| to == loops.header(this) || !loops.contains(this, to) || loops.position(to) > loops.position(block);
        // Threads could meet at a barrier from different copies of it.
        let is_convergent = |value: Value| body[value].has(Traits::CONVERGENT | Traits::COROUTINE);
        if !body.successors(block).all(goes_forward) || body.insts(block).any(is_convergent) {
            return None;
        }
        size += body.insts(block).map(|value| 1 + body.extra_size_of(value)).sum::<usize>();
        has_load |= body.insts(block).any(|value| body[value].op == Op::Load);
    }
    let factor = match body.unroll(loops.header(this)) {
        Unroll::Never => return None,
        Unroll::Count(count) => usize::from(count).min(MAX_REQUESTED / size),
        _ if has_load => 1 << (MAX_WITH_LOADS / size).clamp(1, MAX_FACTOR).ilog2(),
        _ => 1 << (MAX_WITHOUT_LOADS / size).clamp(1, MAX_FACTOR_WITHOUT_LOADS).ilog2(),
    };
    *budget = budget.checked_sub(factor * size).filter(|_| factor > 1)?;
    Some(factor)
}

/// Whether the test ends a loop that counts toward its bound, in steps that a [`Guard`] can work with.
fn is_usable(body: &Body, test: &ExitTest) -> bool {
    let Increment { base, amount, scale } = test.variable.step;
    // This leaves out a pointer that moves by an `i32`, or by more than bytes.
    let is_plain = scale == 1 && body.ty(amount) == body.ty(base).as_int() && body.ty(amount).bits() >= 32;
    let suits_step = body.as_int(amount).is_none_or(|step| step != 0 && (step < 0) == counts_down(body, test));
    is_plain && test.cond != IntCond::Eq && suits_step
}

fn counts_down(body: &Body, test: &ExitTest) -> bool {
    match test.cond {
        IntCond::Ne => body.as_int(test.variable.step.amount).is_some_and(|step| step < 0),
        cond => matches!(cond, IntCond::Sgt | IntCond::Sge | IntCond::Ugt | IntCond::Uge),
    }
}

/// Compares the tested value with `limit`; or, for a loop that ends on equality, its distance from the bound.
#[derive(Clone, Copy)]
struct Guard {
    test: ExitTest,
    /// The counter's position among the header's parameters.
    position: usize,
    /// The test's step and bound, as integers that are valid throughout.
    step: Value,
    bound: Value,
    down: bool,
    cond: IntCond,
    limit: Value,
}

impl Guard {
    /// Computes, before the loop, how to tell that the test will pass `factor` times in a row.
    fn new(b: &mut Builder, test: ExitTest, factor: usize) -> Self {
        use IntCond::*;
        let (position, step) = (b[test.variable.param].number() as usize, test.variable.step.amount);
        let (ty, down) = (b.ty(step), counts_down(b, &test));
        let bound = b.reinterpret(ty, test.bound);
        // Copies, since the originals may be in an earlier loop, whose values stop being valid outside it.
        let (step, bound) = (b.or(step, 0), b.or(bound, 0));
        let stride = if down { b.neg(step) } else { step };
        // The counter goes `span` further in the other iterations. A stride that is not positive, or so large that this
        // could overflow, leaves all iterations to the original loop.
        let less_one = b.sub(stride, 1);
        let is_small = b.icmp(Ult, less_one, (sign_bit(ty) / factor as u64) as i64);
        let mut span = b.mul(stride, factor as i64 - 1);
        if test.cond == Ne {
            let limit = b.select(is_small, span, -1);
            return Self { test, position, step, bound, down, cond: Ugt, limit };
        }
        if matches!(test.cond, Sle | Sge | Ule | Uge) {
            span = b.sub(span, 1);
        }
        let below = if test.cond.is_signed() { Slt } else { Ult };
        let least = if test.cond.is_signed() { sign_bit(ty) } else { 0 };
        let (cond, never) = if down { (below.swapped(), !least) } else { (below, least) };
        let moved = b.binary(if down { Op::Add } else { Op::Sub }, bound, span);
        let has_not_wrapped = b.icmp(cond.swapped().inverse(), moved, bound);
        let is_valid = b.and(is_small, has_not_wrapped);
        Self { test, position, step, bound, down, cond, limit: b.select(is_valid, moved, never as i64) }
    }

    /// Sends an edge that leads to the original header to `unrolled` instead, whenever that is safe.
    fn branch(self, body: &mut Body, edge: Edge, unrolled: Block) {
        let (header, args) = (body[edge].to, SmallVec::<[Value; 8]>::from_slice(body.edge_args(edge)));
        let block = body.split_edge(edge);
        let jump = body.terminator(block);
        let mut b = Builder::before(body, jump);
        let counter = self.counter(&mut b, &args);
        let tested = if self.test.tests_next { b.add(counter, self.step) } else { counter };
        let is_far = self.is_far(&mut b, tested);
        b.branch_with(is_far, (unrolled, &args), (header, &args));
        body.remove(jump);
    }

    /// Sends `latch` back to `unrolled` if its own test would pass, and that of each iteration but the last after it.
    /// The test itself then lies outside the unrolled loop.
    fn branch_before_test(self, body: &mut Body, latch: Block, unrolled: Block) {
        let test = body.terminator(latch);
        let args = SmallVec::<[Value; 8]>::from_slice(body.edge_args(body.edge(test, self.test.stays)));
        let after = body.split_block(test);
        body.append_jump(latch, after, &[], body.loc(test));
        let jump = body.terminator(latch);
        let mut b = Builder::before(body, jump);
        let next = self.counter(&mut b, &args);
        let tested = if self.test.tests_next { next } else { b.sub(next, self.step) };
        let is_far = self.is_far(&mut b, tested);
        b.branch_with(is_far, (unrolled, &args), (after, &[]));
        body.remove(jump);
    }

    /// The counter among the header's arguments, as an integer.
    fn counter(self, b: &mut Builder, args: &[Value]) -> Value {
        b.reinterpret(b.ty(self.step), args[self.position])
    }

    fn is_far(self, b: &mut Builder, tested: Value) -> Value {
        let compared = match (self.test.cond, self.down) {
            (IntCond::Ne, true) => b.sub(tested, self.bound),
            (IntCond::Ne, false) => b.sub(self.bound, tested),
            _ => tested,
        };
        b.icmp(self.cond, compared, self.limit)
    }
}
