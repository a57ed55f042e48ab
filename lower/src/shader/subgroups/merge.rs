//! Makes one subgroup operation of two that stand in the arms of a branch.

use super::{divergence, members_of};
use smallvec::SmallVec;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, Flags, IntCond, Op, Traits, Value, Var, ssa};
use warpline_passes::opt::variable_for;

/// The most pairs that are merged under one branch. Each carries all that the arms have computed so far.
const MAX_PAIRS: usize = 64;

/// Where both arms of a divergent branch start with like operations that name their members, the lanes leave the arms
/// for each of those, do it together, and part again.
pub fn merge_arms(body: &mut Body, scratch: &Bump) {
    let Some((flow, varying)) = divergence(body, scratch) else { return };
    let mut is_cut = Table::new(0, false, scratch);
    let mut has_merged = false;
    for block in flow.blocks() {
        let branch = body.terminator(block);
        if body[branch].op != Op::Branch || !varying.values[branch] {
            continue;
        }
        let arms = [0, 1].map(|side| body[body.edge(branch, side)].to);
        if arms.iter().any(|&arm| flow.cfg.incoming(arm).len() != 1) {
            continue;
        }
        let [first, second] = arms.map(|arm| body.insts(arm).filter(|&inst| body[inst].op.has(Traits::CONVERGENT)));
        let pairs = first.zip(second).take_while(|&(first, second)| can_meet(body, first, second));
        let pairs = List::from_iter_in(pairs.take(MAX_PAIRS), scratch);
        for &(first, second) in pairs.iter().rev() {
            let rests = merge(body, body[branch].args[0], [first, second]);
            arms.into_iter().chain(rests).for_each(|part| is_cut[part] = true);
            has_merged = true;
        }
    }
    if has_merged {
        body.resolve_aliases();
        route_through_variables(body, &is_cut, scratch);
        ssa::construct(body, scratch);
    }
}

fn can_meet(body: &Body, first: Value, second: Value) -> bool {
    let kind = |value: Value| members_of(body, value).map(|_| (body[value].op, body[value].ty, body[value].imm));
    kind(first).is_some() && kind(first) == kind(second)
}

/// Returns the blocks that hold what followed each operation.
fn merge(body: &mut Body, condition: Value, pair: [Value; 2]) -> [Block; 2] {
    let [first, second] = pair.map(|value| with_explicit_members(body, value));
    let (join, inst, loc) = (body.add_block(), body[pair[0]], body.loc(pair[0]));
    let differs = |&position: &usize| first[position] != second[position];
    let mut operands = first.clone();
    for position in (0..first.len()).filter(differs) {
        operands[position] = body.add_param(join, body.ty(first[position]));
    }
    let rests = [(pair[0], &first), (pair[1], &second)].map(|(value, own)| {
        let args = SmallVec::<[Value; 4]>::from_iter((0..own.len()).filter(differs).map(|position| own[position]));
        let (arm, rest) = (body.block_of(value).unwrap_or_default(), body.split_block(value));
        body.append_jump(arm, join, &args, loc);
        rest
    });
    let mut b = Builder::at_end(body, join);
    b.loc = loc;
    let merged = b.op(inst.op, inst.ty, &operands, inst.imm);
    b.flag(merged, inst.flags);
    b.branch(condition, rests[0], rests[1]);
    pair.into_iter().for_each(|value| body.replace(value, merged));
    rests
}

/// An operation's operands. A mask that turns out to be zero stands for the lanes of its own arm, not of both.
fn with_explicit_members(body: &mut Body, value: Value) -> SmallVec<[Value; 4]> {
    let mut operands = SmallVec::from_slice(body.operands(value));
    if let Some(mask) = operands.last_mut()
        && !body.is_floating(*mask)
        && !body[value].flags.contains(Flags::WARP32)
    {
        let b = &mut Builder::before(body, value);
        let (is_given, active) = (b.icmp(IntCond::Ne, *mask, 0), super::active_lanes(b));
        *mask = b.select(is_given, *mask, active);
    }
    operands
}

/// A part of an arm no longer dominates the rest, so what it defines for later goes through variables.
fn route_through_variables(body: &mut Body, is_cut: &Table<Block, bool>, scratch: &Bump) {
    let mut vars = Table::new(body.num_values(), Var::NONE, scratch);
    for user in List::from_iter_in(body.placed(), scratch) {
        body.map_uses(user, |body, used| {
            if body.block_of(used).is_none_or(|home| !is_cut[home] || Some(home) == body.block_of(user)) {
                return used;
            }
            if vars[used] == Var::NONE {
                vars[used] = variable_for(body, used);
            }
            Builder::before(body, user).get(vars[used])
        });
    }
}
