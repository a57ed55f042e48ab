//! What can be done to a function only once all its blocks and edges are known.

use super::error::{Error, Result};
use warpline_ir::analysis::{Cfg, Dominators, Loops, use_counts, users};
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Block, Body, Op, Unroll, Value};

/// An `alloca` outside the entry block.
pub struct LateAlloca {
    pub address: Value,
    pub block: Block,
    pub pos: usize,
}

/// In a loop, an `alloca` gives new memory in each round, and ours is one slot. That is refused where it may show: if
/// the address is stored, or carried into the next round.
pub fn check_late_allocas(body: &Body, allocas: &[LateAlloca], scratch: &Bump) -> Result<()> {
    let cfg = Cfg::new(body, scratch);
    let loops = Loops::new(body, &cfg, &Dominators::new(body, &cfg, scratch), scratch);
    let (users, mut seen) = (users(body, scratch), Table::new(body.num_values(), false, scratch));
    for alloca in allocas.iter().filter(|alloca| loops.innermost(alloca.block).is_some()) {
        let starts_round = |block| {
            loops.innermost(block).is_some_and(|it| loops.header(it) == block && loops.contains(it, alloca.block))
        };
        let (mut pending, mut outlives_round) = (vec![alloca.address], false);
        while let Some(pointer) = pending.pop() {
            if std::mem::replace(&mut seen[pointer], true) {
                continue;
            }
            for &user in users.get(pointer) {
                match (body[user].op, body.operands(user)) {
                    (Op::Store, &[_, stored]) => outlives_round |= stored == pointer,
                    (Op::PtrAdd | Op::SpaceCast | Op::Select, _) => pending.push(user),
                    _ => {}
                }
                for edge in body.edges_of(user) {
                    let (to, args) = (body[edge].to, body.edge_args(edge));
                    for (_, &param) in args.iter().zip(body.params(to)).filter(|&(&arg, _)| arg == pointer) {
                        outlives_round |= starts_round(to);
                        pending.push(param);
                    }
                }
            }
        }
        if outlives_round {
            let error = Error::new("this `alloca` is in a loop, and its address may be kept for a later round");
            return Err(error.at(alloca.pos).help("move it out of the loop, or allocate with `malloc`"));
        }
    }
    Ok(())
}

/// Each suspension's edges lead to one block, whose parameter says which was taken. Where that block only switches
/// on it, they go straight to the switch's targets.
pub fn thread_suspensions(body: &mut Body, suspensions: &[Value], scratch: &Bump) {
    let uses = use_counts(body, scratch);
    for &suspension in suspensions {
        let join = body[body.edge(suspension, 0)].to;
        let (outcome, switch) = (body.params(join)[0], body.terminator(join));
        let only_switches = body.first(join) == Some(switch) && body[switch].op == Op::Switch;
        if !only_switches || body[switch].args[0] != outcome || uses[outcome] != 1 {
            continue;
        }
        for edge in body.edges_of(suspension) {
            let case = body.as_const(body.edge_args(edge)[0]);
            let taken = body.edges_of(switch).skip(1).find(|&onward| Some(body[onward].case) == case);
            let taken = taken.unwrap_or(body.edge(switch, 0));
            let args = scratch.alloc_slice_copy(body.edge_args(taken));
            body.redirect(edge, body[taken].to, args);
        }
        body.clear_block(join);
    }
}

/// LLVM hangs a loop's hints on its latch. The header is the nearest of the latch's successors that dominate it.
pub fn mark_loop_headers(body: &mut Body, latches: &[(Block, Unroll)], scratch: &Bump) {
    let cfg = Cfg::new(body, scratch);
    let dominators = Dominators::new(body, &cfg, scratch);
    for &(latch, wish) in latches {
        if body.last(latch).is_none() || !cfg.is_reachable(latch) {
            continue;
        }
        let headers = body.successors(latch).filter(|&successor| dominators.dominates(successor, latch));
        if let Some(header) = headers.reduce(|a, b| if dominators.dominates(a, b) { b } else { a }) {
            body.set_unroll(header, wish);
        }
    }
}
