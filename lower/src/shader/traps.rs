//! Traps in a shader, which has no way to stop a launch.
//!
//! A thread that traps records the cause and returns. That ends its writes and its loops, and
//! [`uniformity`](super::uniformity) keeps a thread that has returned at the barriers that follow. What remains is
//! that the others may wait forever for its work. So a loop whose end depends on memory, and that may be waiting,
//! looks whether the launch has failed.

use crate::common::graph::{is_barrier, passed_params};
use crate::messages::{ShaderMessages, Traps};
use warpline_ir::analysis::{Cfg, Dominators, Loop, Loops, use_counts, users};
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, Diagnostics, Edge, Flags, FuncId, Module, Op, Traits, Type, Value, ssa};

/// Leaves no `trap` or `print` in a flattened kernel. Returns whether it can trap: if so, other threads may go on with
/// garbage, and their indexes must be clamped.
pub fn lower_messages(
    module: &mut Module,
    func: FuncId,
    body: &mut Body,
    messages: &mut ShaderMessages,
    scratch: &Bump,
) -> Result<bool, Diagnostics> {
    let can_trap = body.blocks().any(|block| body[body.terminator(block)].op == Op::Trap);
    if can_trap {
        let traps = messages.gather_traps(module, func, body)?;
        let uses = use_counts(body, scratch);
        if body.placed().any(|value| is_barrier(body[value].op) || polls(body, value, &uses)) {
            return_among_waiters(body, &traps, &uses, scratch);
        } else {
            traps.describe_and_return(body, |b| traps.claim(b));
        }
    }
    messages.lower_prints(module, func, body);
    Ok(can_trap)
}

/// Whether an instruction can see what another thread writes meanwhile.
fn polls(body: &Body, value: Value, uses: &Table<Value, u32>) -> bool {
    let inst = &body[value];
    let is_atomic = matches!(inst.op, Op::AtomicLoad | Op::AtomicRmw | Op::AtomicCas);
    uses[value] != 0 && (is_atomic || inst.flags.contains(Flags::VOLATILE))
}

/// Code that several ways lead to may be put off until after the last barrier. So a thread claims the launch's one
/// description on the very edge that dooms it: then waiters see it, and a trap that it causes in them comes second.
fn return_among_waiters(body: &mut Body, traps: &Traps, uses: &Table<Value, u32>, scratch: &Bump) {
    let is_first = body.vars.push(Type::I1);
    let first_added = body.num_blocks();
    traps.describe_and_return(body, |b| b.get(is_first));
    let cfg = Cfg::new(body, scratch);
    let mut doomed = Table::new(first_added, true, scratch);
    cfg.order().iter().filter(|block| block.as_u32() < first_added as u32).for_each(|&block| doomed[block] = false);
    traps.handlers().for_each(|handler| doomed[handler] = true);
    for &block in cfg.order()[1..].iter().rev() {
        let leads_only_there = body.successors(block).len() > 0 && body.successors(block).all(|next| doomed[next]);
        doomed[block] |= leads_only_there && !body.insts(block).any(|value| is_barrier(body[value].op));
    }
    let hopeful = cfg.order().iter().filter(|&&block| !doomed[block]);
    let fatal = hopeful.flat_map(|&block| body.out_edges(block)).filter(|&edge| doomed[body[edge].to]);
    let fatal = List::from_iter_in(fatal, scratch);
    for edge in edges_to_guard(body, &cfg, &doomed, &fatal, uses, scratch) {
        let check = body.split_edge(edge);
        let (onward, leave) = (body.split_block(body.terminator(check)), body.add_block());
        let mut b = Builder::at_end(body, check);
        let has_failed = traps.has_failed(&mut b);
        b.branch(has_failed, leave, onward);
        b.switch_to(leave);
        b.ret(&[]);
    }
    for edge in fatal {
        let block = body.split_edge(edge);
        let mut b = Builder::before(body, body.terminator(block));
        let claimed = traps.claim(&mut b);
        b.set(is_first, claimed);
    }
    ssa::construct(body, scratch);
}

/// Where threads look whether the launch has failed: in each iteration of a loop that may wait for a trapped thread,
/// and before a loop that may read what such a thread should have written before a barrier.
fn edges_to_guard<'a>(
    body: &Body,
    cfg: &Cfg,
    doomed: &Table<Block, bool>,
    fatal: &[Edge],
    uses: &Table<Value, u32>,
    scratch: &'a Bump,
) -> List<'a, Edge> {
    let dominators = Dominators::new(body, cfg, scratch);
    let loops = Loops::new(body, cfg, &dominators, scratch);
    let from_memory = depends_on_memory(body, cfg, &loops, scratch);
    let has = |block: Block, test: &dyn Fn(Value) -> bool| body.insts(block).any(test);
    let has_barrier = |block: Block| has(block, &|value| is_barrier(body[value].op));
    let first_barrier = loops.order().iter().position(|&block| has_barrier(block)).map_or(u32::MAX, |at| at as u32);
    let first_trap = fatal.iter().map(|&edge| loops.position(body.source(edge))).min().unwrap_or(u32::MAX);

    let mut facts = Table::new(loops.all().len(), LoopFacts::default(), scratch);
    for each in loops.all().rev() {
        let own_end = loops.position(loops.header(each)) + loops.blocks(each).len() as u32;
        facts[each].nest_end = loops.parent(each).map_or(own_end, |parent| facts[parent].nest_end);
        facts[each].latch =
            loops.back_edges(each, body, cfg).map(|edge| body.source(edge)).reduce(|a, b| dominators.common(a, b));
    }
    let mut guarded = List::new_in(scratch);
    for &block in cfg.order().iter().filter(|&&block| !doomed[block]) {
        // Nothing is known of a cycle with several entries.
        let closes_one = |&edge: &Edge| {
            cfg.position(body[edge].to) <= cfg.position(block) && !dominators.dominates(body[edge].to, block)
        };
        guarded.extend(body.out_edges(block).filter(closes_one));
        let Some(inner) = loops.innermost(block) else { continue };
        facts[inner].has_barrier |= has_barrier(block);
        facts[inner].polls |= has(block, &|value| polls(body, value, uses));
        for next in body.successors(block).filter(|&next| !doomed[next] && !loops.contains(inner, next)) {
            let in_each_round = facts[inner].latch.is_some_and(|latch| dominators.dominates(block, latch));
            let leaves_more = loops.parent(inner).is_some_and(|parent| !loops.contains(parent, next));
            if from_memory[body.terminator(block)] || !in_each_round || leaves_more {
                facts[inner].open_ended = true;
                facts[inner].leaves_parent |= leaves_more;
            }
        }
    }
    for each in loops.all() {
        let LoopFacts { has_barrier, polls, open_ended, leaves_parent, nest_end, .. } = facts[each];
        if let Some(parent) = loops.parent(each) {
            facts[parent].has_barrier |= has_barrier;
            facts[parent].polls |= polls;
            facts[parent].open_ended |= leaves_parent;
            facts[parent].leaves_parent |= leaves_parent;
        }
        let follows_trap = first_trap < nest_end && first_barrier < nest_end;
        let may_wait = polls || has_barrier && follows_trap;
        if open_ended && (may_wait || follows_trap) && !doomed[loops.header(each)] {
            let incoming = cfg.incoming(loops.header(each)).iter();
            guarded.extend(incoming.filter(|&&edge| loops.contains(each, body.source(edge)) == may_wait));
        }
    }
    guarded
}

#[derive(Clone, Copy, Default)]
struct LoopFacts {
    has_barrier: bool,
    polls: bool,
    /// Whether memory may decide when it ends.
    open_ended: bool,
    /// Whether it may have an exit from the loop around it too.
    leaves_parent: bool,
    /// The last block that every iteration goes through.
    latch: Option<Block>,
    /// The position after the outermost loop that it is in.
    nest_end: u32,
}

/// The values and terminators that may depend on what threads write. It takes every choice between edges to do so,
/// save a loop's between its start and its one repeat.
fn depends_on_memory<'a>(body: &Body, cfg: &Cfg, loops: &Loops, scratch: &'a Bump) -> Table<'a, Value, bool> {
    let is_source = |&value: &Value| {
        let inst = &body[value];
        inst.op.has(Traits::READS | Traits::CONVERGENT) && !inst.flags.contains(Flags::INVARIANT)
    };
    let mut work = List::from_iter_in(body.placed().filter(is_source), scratch);
    for &block in &cfg.order()[1..] {
        let heads = |each: Loop| loops.header(each) == block;
        if cfg.incoming(block).len() > 1 + usize::from(loops.innermost(block).is_some_and(heads)) {
            work.extend(body.params(block).iter().copied());
        }
    }
    let (users, mut depends) = (users(body, scratch), Table::new(body.num_values(), false, scratch));
    let passed = passed_params(body, cfg.order().iter().copied(), scratch);
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut depends[value], true) {
            let takes_it = |&&user: &&Value| !body[user].op.is_terminator() || body.operands(user).contains(&value);
            work.extend(users.get(value).iter().filter(takes_it).chain(passed.get(value)).copied());
        }
    }
    depends
}
