//! Traps if a subgroup operation went ahead without a member that it should have waited for.
//!
//! A member may be absent if it is on its way to return. Which it is cannot be known at the time. So each lane keeps a
//! mask of the members that it has missed, and traps if it meets one of them later, or if at the end one of them has
//! missed it too.

use super::{active_lanes, divergence, members_of};
use crate::common::divergence::{Flow, Taint};
use crate::common::graph::is_barrier;
use warpline_ir::analysis::{Dominators, Loops};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, Imm, IntCond, Loc, Module, Op, Str, Type, Value, Var, ssa};

const MESSAGE: &str = "lanes that a subgroup operation's mask names were in another branch, where a shader cannot wait \
                       for them; move the shuffle or vote out of the branch, or name only the lanes that take it";

/// Leaves a kernel as it is unless lanes can part, and then come to operations with members at different times.
pub fn check_members(module: &mut Module, body: &mut Body, scratch: &Bump) {
    let Some((flow, varying)) = divergence(body, scratch) else { return };
    let next = next_operations(body, &flow, scratch);
    let mut suspects = after_forks(body, &flow, &varying, &next);
    suspects.extend(in_uneven_loops(body, &flow, &varying, scratch));
    let Some(&(_, suspect)) = suspects.first() else { return };
    // Until lanes have passed one of those places, a member that is absent can only be on its way to return.
    let mut is_checked = Table::new(body.num_blocks(), false, scratch);
    let mut work = List::from_iter_in(suspects.iter().map(|&(start, _)| start), scratch);
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut is_checked[block], true) {
            work.extend(body.successors(block));
        }
    }
    let (missed, message) = (body.vars.push(Type::I32), module.intern(MESSAGE));
    let checked = body.block_ids().filter(|&block| is_checked[block]).flat_map(|block| body.insts(block));
    let operations = checked.filter_map(|value| Some((value, members_of(body, value)?)));
    let operations = List::from_iter_in(operations, scratch);
    let returns = List::from_iter_in(body.placed().filter(|&value| body[value].op == Op::Return), scratch);
    for &(operation, members) in operations.iter().rev() {
        let (mut b, rest) = Builder::split_before(body, operation);
        let (before, active) = (b.get(missed), active_lanes(&mut b));
        let present = b.and(members, active);
        let (absent, late) = (b.xor(members, present), b.and(before, present));
        let after = b.or(before, absent);
        b.set(missed, after);
        trap_unless_zero(&mut b, late, rest, message);
    }
    let exit = check_at_exit(body, missed, message, body.loc(suspect));
    for value in returns {
        let (block, loc) = (body.block_of(value).unwrap_or_default(), body.loc(value));
        body.remove(value);
        body.append_jump(block, exit, &[], loc);
    }
    let (nobody, first) = (body.int(Type::I32, 0), body.first(body.entry()).unwrap_or_default());
    Builder::before(body, first).set(missed, nobody);
    ssa::construct(body, scratch);
}

/// For each block, an operation with members that a lane can come to from its start, with no barrier on the way.
fn next_operations<'a>(body: &Body, flow: &Flow, scratch: &'a Bump) -> Table<'a, Block, Value> {
    let mut next = Table::new(body.num_blocks(), Value::NONE, scratch);
    let mut is_open = Table::new(body.num_blocks(), true, scratch);
    let mut work = List::new_in(scratch);
    for block in flow.blocks() {
        let stops = |&inst: &Value| is_barrier(body[inst].op) || members_of(body, inst).is_some();
        let Some(stop) = body.insts(block).find(stops) else { continue };
        is_open[block] = false;
        work.extend((!is_barrier(body[stop].op)).then_some((block, stop)));
    }
    while let Some((block, operation)) = work.pop() {
        next[block] = operation;
        let sources = flow.cfg.incoming(block).iter().map(|&edge| body.source(edge));
        work.extend(sources.filter(|&source| std::mem::take(&mut is_open[source])).map(|source| (source, operation)));
    }
    next
}

/// Each branch at which lanes part, with an operation on one side, if another side has one too before they meet again.
fn after_forks(body: &Body, flow: &Flow, varying: &Taint, next: &Table<Block, Value>) -> Vec<(Block, Value)> {
    let forks = flow.blocks().filter(|&block| varying.parts_at(body, block) && flow.meeting(block).is_none());
    Vec::from_iter(forks.filter_map(|block| {
        let mut operations = body.successors(block).filter_map(|to| next[to].some());
        Some((block, operations.next().filter(|_| operations.next().is_some())?))
    }))
}

/// Each loop that some lanes can go round while others are still on their way through it, with an operation in it.
fn in_uneven_loops(body: &Body, flow: &Flow, varying: &Taint, scratch: &Bump) -> Vec<(Block, Value)> {
    let loops = Loops::new(body, &flow.cfg, &Dominators::new(body, &flow.cfg, scratch), scratch);
    let operation_in = |block| body.insts(block).find(|&inst| members_of(body, inst).is_some());
    if loops.has_irreducible_cycle() {
        return Vec::from_iter(flow.blocks().find_map(operation_in).map(|operation| (body.entry(), operation)));
    }
    let mut held = Table::new(loops.all().len(), None, scratch);
    for (block, of) in flow.blocks().filter_map(|block| Some((block, loops.innermost(block)?))) {
        held[of] = held[of].or_else(|| operation_in(block));
    }
    Vec::from_iter(loops.all().filter_map(|of| {
        if let Some(parent) = loops.parent(of) {
            held[parent] = held[parent].or(held[of]);
        }
        let stays = |latch| body.successors(latch).filter(|&to| loops.contains(of, to)).count();
        let is_uneven = |latch| varying.blocks[latch] || (varying.parts_at(body, latch) && stays(latch) > 1);
        let mut sources = flow.cfg.incoming(loops.header(of)).iter().map(|&edge| body.source(edge));
        let operation = held[of].filter(|_| sources.any(|source| loops.contains(of, source) && is_uneven(source)))?;
        Some((loops.header(of), operation))
    }))
}

/// The block that takes the place of every `return`. Each lane looks at the mask of each lane in turn.
fn check_at_exit(body: &mut Body, missed: Var, message: Str, loc: Loc) -> Block {
    let [exit, round, judge, done] = [(); 4].map(|()| body.add_block());
    let (lane, mutual) = (body.add_param(round, Type::I32), body.add_param(round, Type::I32));
    let mut b = Builder::at_end(body, exit);
    b.loc = loc;
    let (own, zero, one) = (b.op(Op::LaneId, Type::I32, &[], Imm::None), b.int(Type::I32, 0), b.int(Type::I32, 1));
    let (own_bit, has_bit) = (b.shl(one, own), b.icmp(IntCond::Ult, own, 32));
    let own_bit = b.select(has_bit, own_bit, 0);
    let (mask, active) = (b.get(missed), active_lanes(&mut b));
    let mask = b.and(mask, active);
    let has_missed = b.icmp(IntCond::Ne, mask, 0);
    let any = b.op(Op::VoteAny, Type::I1, &[has_missed, zero], Imm::None);
    b.branch_with(any, (round, &[zero, zero]), (done, &[]));

    b.switch_to(round);
    let theirs = b.op(Op::Shuffle, Type::I32, &[mask, lane, zero, zero], Imm::None);
    let (named, their_bit) = (b.and(theirs, own_bit), b.shl(one, lane));
    let has_missed_this = b.icmp(IntCond::Ne, named, 0);
    let found = b.select(has_missed_this, their_bit, 0);
    let (mutual, next) = (b.or(mutual, found), b.add(lane, 1));
    let more = b.icmp(IntCond::Ult, next, 32);
    b.branch_with(more, (round, &[next, mutual]), (judge, &[]));

    b.switch_to(judge);
    let both = b.and(mutual, mask);
    trap_unless_zero(&mut b, both, done, message);
    b.switch_to(done);
    b.ret(&[]);
    exit
}

fn trap_unless_zero(b: &mut Builder, lanes: Value, onward: Block, message: Str) {
    let (is_zero, fail) = (b.icmp(IntCond::Eq, lanes, 0), b.add_block());
    b.branch(is_zero, onward, fail);
    b.switch_to(fail);
    b.trap(message, &[]);
}
