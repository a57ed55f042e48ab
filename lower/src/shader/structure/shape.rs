//! Small repairs that give a graph the shape that the later steps count on.

use crate::common::graph::{mark_ancestors, merge_edges, reaching, split_switch};
use smallvec::SmallVec;
use warpline_ir::analysis::{Cfg, Dominators, Loops};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, Edge, Op, Traits, Type, Value};

/// WGSL and SPIR-V both allow 16,383 cases.
const MAX_CASES: usize = 16_000;

/// Lets every block reach a `return`: WGSL refuses a loop with no way out. The added branches are never taken.
/// Edges that are promised never to be taken go, so that they do not count as threads that leave.
pub fn give_loops_exits(body: &mut Body, scratch: &Bump) {
    body.block_ids().for_each(|block| drop_impossible_edges(body, block));
    let cfg = Cfg::new(body, scratch);
    let mut can_return = Table::new(body.num_blocks(), false, scratch);
    for &block in cfg.order().iter().filter(|&&block| body.out_edges(block).len() == 0) {
        mark_ancestors(body, &cfg, block, &mut can_return);
    }
    let mut stuck = List::new_in(scratch);
    for &block in cfg.order().iter().rev() {
        if !can_return[block] {
            stuck.push(block);
            mark_ancestors(body, &cfg, block, &mut can_return);
        }
    }
    for block in stuck {
        let (onward, exit) = (body.split_block(body.terminator(block)), body.add_block());
        let mut builder = Builder::at_end(body, block);
        let always = builder.int(Type::I1, 1);
        builder.branch(always, onward, exit);
        builder.switch_to(exit);
        builder.ret(&[]);
    }
}

fn drop_impossible_edges(body: &mut Body, block: Block) {
    let Some(terminator) = body.last(block) else { return };
    let edges = body.edges_of(terminator);
    let is_impossible =
        |body: &Body, edge: Edge| body.first(body[edge].to).is_some_and(|first| body[first].op == Op::Unreachable);
    let Some(other) = edges.clone().find(|&edge| !is_impossible(body, edge)) else { return };
    for edge in edges {
        if !is_impossible(body, edge) {
            continue;
        }
        if body[terminator].op == Op::Branch {
            return body.keep_only_edge(other);
        }
        let args = SmallVec::<[Value; 8]>::from_slice(body.edge_args(other));
        body.redirect(edge, body[other].to, &args);
    }
}

/// Gives each loop with a convergent operation one back edge, so that threads start each iteration together. Back edges
/// that go round without meeting such an operation become an inner loop, which the others wait for.
pub fn separate_latches(body: &mut Body, scratch: &Bump) {
    let cfg = Cfg::new(body, scratch);
    let loops = Loops::new(body, &cfg, &Dominators::new(body, &cfg, scratch), scratch);
    let before_convergent = reaching(body, &cfg, |op| op.has(Traits::CONVERGENT), scratch);
    // One more than the position of the latest convergent block on a forward path to each block.
    let mut latest = Table::new(body.num_blocks(), 0, scratch);
    for &block in loops.order().iter().filter(|&&block| before_convergent[block]) {
        let is_convergent = body.insts(block).any(|inst| body[inst].op.has(Traits::CONVERGENT));
        let inherited = cfg.incoming(block).iter().map(|&edge| latest[body.source(edge)]).max();
        latest[block] = if is_convergent { loops.position(block) + 1 } else { inherited.unwrap_or(0) };
    }
    for of in loops.all() {
        let header = loops.header(of);
        let (mut iterations, mut outside) = (List::new_in(scratch), List::new_in(scratch));
        for &edge in cfg.incoming(header) {
            let source = body.source(edge);
            if !loops.contains(of, source) {
                outside.push(edge);
            } else if latest[source] > loops.position(header) {
                iterations.push(edge);
            }
        }
        if iterations.is_empty() {
            continue;
        }
        let has_idle_iterations = iterations.len() + outside.len() < cfg.incoming(header).len();
        let latch = (iterations.len() > 1).then(|| merge_edges(body, &iterations));
        if has_idle_iterations {
            outside.push(latch.map_or(iterations[0], |latch| body.edge(body.terminator(latch), 0)));
            merge_edges(body, &outside);
        }
    }
}

/// Splits what no statement can say: a jump from an inner loop to an outer one's header, and a switch with too many
/// cases. Returns whether there was any.
pub(super) fn fit_statements(body: &mut Body, cfg: &Cfg, loops: &Loops) -> bool {
    let blocks = body.num_blocks();
    for of in loops.all() {
        for &edge in cfg.incoming(loops.header(of)) {
            let source = body.source(edge);
            if loops.contains(of, source) && loops.innermost(source) != Some(of) {
                body.split_edge(edge);
            }
        }
    }
    for &(mut block) in cfg.order() {
        while body.out_edges(block).len() > MAX_CASES + 1 {
            let first_kept = body.edge(body.terminator(block), body.out_edges(block).len() - MAX_CASES);
            block = split_switch(body, block, |_, edge| edge >= first_kept);
        }
    }
    body.num_blocks() > blocks
}
