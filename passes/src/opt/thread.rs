//! Jump threading: an edge whose arguments decide its target's branch gets its own copy of that block.

use super::flow::Flow;
use super::fold::Rules;
use super::partial_eval::PartialEvaluator;
use super::replicate::{Regions, Replicator, Waiting, is_copyable};
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Block, Body, Edge, Module, Op, ssa};

/// The most instructions that one copy may keep, and that its block may have.
const MAX_COPIED: usize = 8;
const MAX_EXAMINED: usize = 32;

/// Whether a block that starts a cycle may be threaded, which can leave that cycle with several entries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Headers {
    Keep,
    Thread,
}

/// Returns whether it threaded any edge. Each copy's size is taken from `budget`.
pub(crate) fn thread_jumps(
    module: &Module,
    body: &mut Body,
    flow: &Flow,
    (rules, headers): (Rules, Headers),
    budget: &mut usize,
    scratch: &Bump,
) -> bool {
    let is_candidate = |&block: &Block| {
        flow.cfg.incoming(block).len() > 1
            && !body.params(block).is_empty()
            && is_copyable_branch(body, block)
            && (headers == Headers::Thread || !flow.cfg.starts_cycle(body, block))
    };
    let mut candidates = List::from_iter_in(flow.cfg.order().iter().copied().filter(is_candidate), scratch);
    if candidates.is_empty() {
        return false;
    }
    let mut evaluator = PartialEvaluator::new(body, scratch);
    let mut regions = Regions::new(body.num_blocks(), Block::NONE, scratch);
    // A block after one that is threaded may get constants from the copies: a chain then goes in one pass.
    candidates.retain(|&block| {
        let has_chance = |&edge: &Edge| {
            let (source, cost) = (body.source(edge), decided_cost(&mut evaluator, body, edge));
            source != block && (regions[source] != Block::NONE || cost.is_some_and(|cost| cost < *budget))
        };
        // Threading only the entry of a loop would peel it one iteration at a time, so a header needs a decided repeat.
        let is_header = flow.cfg.starts_cycle(body, block);
        let counts = |edge: &&Edge| !is_header || flow.cfg.position(body.source(**edge)) >= flow.cfg.position(block);
        let keep = flow.cfg.incoming(block).iter().filter(counts).any(has_chance);
        if keep {
            regions[block] = block;
        }
        keep
    });
    if candidates.is_empty() {
        return false;
    }

    let mut waiting = Waiting::new(body, scratch);
    let mut replicator = Replicator::new(module, body, &regions, rules, scratch);
    let mut edges = List::new_in(scratch);
    for &block in &candidates {
        waiting.take(block, &mut edges);
        edges.extend_from_slice(flow.cfg.incoming(block));
        // The edges of a block that is yet to be copied must stay as they are.
        edges.retain(|&edge| !is_later_region(&regions, flow, replicator.body().source(edge), block));
        for &edge in &edges {
            let body = replicator.body();
            let Some(cost) = decided_cost(&mut evaluator, body, edge).filter(|&cost| cost < *budget) else { continue };
            *budget -= cost + 1;
            let copy = replicator.enter_alone(block, edge);
            replicator.copy(block, copy);
            let body = replicator.body();
            body.out_edges(copy).for_each(|onward| waiting.push(body[onward].to, onward));
        }
    }
    ssa::construct(body, scratch);
    true
}

fn is_later_region(regions: &Regions, flow: &Flow, source: Block, block: Block) -> bool {
    regions[source] != Block::NONE && flow.cfg.position(source) >= flow.cfg.position(block)
}

fn is_copyable_branch(body: &Body, block: Block) -> bool {
    let terminator = &body[body.terminator(block)];
    matches!(terminator.op, Op::Branch | Op::Switch)
        && body.block_of(terminator.args[0]) == Some(block)
        && is_copyable(body, block, MAX_EXAMINED)
}

/// The size of the copy that `edge` would get, if its branch would fold and it is small.
fn decided_cost(evaluator: &mut PartialEvaluator, body: &Body, edge: Edge) -> Option<usize> {
    let (block, args) = (body[edge].to, body.edge_args(edge));
    if !args.iter().any(|&arg| body.as_const(arg).is_some()) {
        return None;
    }
    evaluator.restart();
    for (&param, &arg) in body.params(block).iter().zip(args) {
        let known = body.as_const(arg).and_then(|_| evaluator.get(body, arg));
        evaluator.set(param, known);
    }
    let seen = evaluator.block(body, block);
    (seen.taken.is_some() && seen.cost <= MAX_COPIED).then_some(seen.cost)
}
