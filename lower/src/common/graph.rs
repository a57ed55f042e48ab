//! Searches and edits of a control-flow graph that the steps which reshape it share.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::analysis::{CallGraph, Cfg};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Groups, List, Table, sort_by_number};
use warpline_ir::{Block, Body, Builder, Edge, FuncId, Op, Type, Value, Var};

/// Whether every thread of the workgroup must execute this opcode together.
pub fn is_barrier(op: Op) -> bool {
    matches!(op, Op::Barrier | Op::BarrierCount | Op::UniformLoad | Op::ElemUniformLoad)
}

/// Whether a block does nothing but end the thread.
pub fn only_returns(body: &Body, block: Block) -> bool {
    body.first(block).is_some_and(|first| matches!(body[first].op, Op::Return | Op::Unreachable))
}

/// For each value, the block parameters that an edge out of `blocks` passes it to.
pub fn passed_params<'a>(
    body: &Body,
    blocks: impl Iterator<Item = Block>,
    scratch: &'a Bump,
) -> Groups<'a, Value, Value> {
    let mut pairs = List::new_in(scratch);
    for edge in blocks.flat_map(|block| body.out_edges(block)) {
        pairs.extend(body.edge_args(edge).iter().copied().zip(body.params(body[edge].to).iter().copied()));
    }
    Groups::new(body.num_values(), &pairs, scratch)
}

/// Marks `block` and all that can reach it. The search stops at blocks that are marked already.
pub fn mark_ancestors(body: &Body, cfg: &Cfg, block: Block, marks: &mut Table<Block, bool>) {
    let mut work = SmallVec::<[Block; 32]>::from_slice(&[block]);
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut marks[block], true) {
            work.extend(cfg.incoming(block).iter().map(|&edge| body.source(edge)));
        }
    }
}

/// The blocks that hold, or can reach, an opcode that is `wanted`.
pub fn reaching<'a>(body: &Body, cfg: &Cfg, wanted: impl Fn(Op) -> bool, scratch: &'a Bump) -> Table<'a, Block, bool> {
    let mut marks = Table::new(body.num_blocks(), false, scratch);
    for &block in cfg.order().iter().rev() {
        if !marks[block] && body.insts(block).any(|inst| wanted(body[inst].op)) {
            mark_ancestors(body, cfg, block, &mut marks);
        }
    }
    marks
}

/// For each block that `is_member`, the first block of the connected set of such blocks that it is in.
pub fn connected_sets<'a>(
    body: &Body,
    cfg: &Cfg,
    is_member: impl Fn(Block) -> bool,
    scratch: &'a Bump,
) -> Table<'a, Block, Block> {
    let mut leaders = Table::new(body.num_blocks(), Block::NONE, scratch);
    let mut work = List::new_in(scratch);
    for &leader in cfg.order() {
        work.push(leader);
        while let Some(block) = work.pop() {
            if is_member(block) && leaders[block] == Block::NONE {
                leaders[block] = leader;
                work.extend(body.successors(block).chain(cfg.incoming(block).iter().map(|&edge| body.source(edge))));
            }
        }
    }
    leaders
}

/// The strongly connected components that have a cycle, in the graph of `blocks` and the edges that `keep` allows.
/// `blocks` is in reverse post-order, and so is each component.
pub fn cycles<'a>(
    body: &Body,
    cfg: &Cfg,
    blocks: &[Block],
    keep: impl Fn(Edge) -> bool,
    scratch: &'a Bump,
) -> List<'a, &'a [Block]> {
    let number = |block| blocks.binary_search_by_key(&cfg.position(block), |&other| cfg.position(other)).ok();
    let node = |number: usize| FuncId::from_u32(number as u32);
    // Callers ask again for each level of nesting, so only the answer may stay in their memory.
    let temporary = Bump::new();
    let mut arcs = Vec::new();
    for (from, &block) in blocks.iter().enumerate() {
        let targets = body.out_edges(block).filter(|&edge| keep(edge)).filter_map(|edge| number(body[edge].to));
        arcs.extend(targets.map(|to| (node(from), node(to))));
    }
    let graph = CallGraph::from_calls(blocks.len(), &arcs, &temporary);
    let cycles = graph.components().filter(|nodes| graph.is_recursive(nodes[0])).map(|nodes| {
        let members = scratch.alloc_slice_fill_iter(nodes.iter().map(|node| blocks[node.as_u32() as usize]));
        sort_by_number(members, |&block| cfg.position(block));
        &*members
    });
    List::from_iter_in(cycles, scratch)
}

/// Sends `edges`, which all lead to one block, through one new block. That has a parameter only where they differ.
pub fn merge_edges(body: &mut Body, edges: &[Edge]) -> Block {
    let to = body[edges[0]].to;
    let join = body.add_block();
    let mut args = SmallVec::<[Value; 8]>::from_slice(body.edge_args(edges[0]));
    let differs: SmallVec<[bool; 8]> =
        (0..args.len()).map(|i| edges.iter().any(|&edge| body.edge_args(edge)[i] != args[i])).collect();
    for (arg, _) in args.iter_mut().zip(&differs).filter(|(_, differs)| **differs) {
        *arg = body.add_param(join, body.ty(*arg));
    }
    for &edge in edges {
        body.retain_edge_args(edge, |i| differs[i]);
        body[edge].to = join;
    }
    let loc = body.loc(body.terminator(body.source(edges[0])));
    body.append_jump(join, to, &args, loc);
    join
}

/// A block that sends each thread on to where it was going.
#[derive(Clone, Copy)]
pub struct Hub {
    pub block: Block,
    /// An `i32`: the target's position among the hub's edges.
    pub selector: Var,
}

/// Sends `edges` through one new block, which switches on a variable that each of them sets. Arguments travel in
/// variables too, since parameters for all targets on all edges would be quadratic.
///
/// It sorts `edges` by target. Each then leads to a block of its own, which sets the variables and jumps to the hub.
///
/// Targets share their variables, which saves a driver registers and time, unless `keeps_uniformity`: WGSL takes a
/// variable to be uniform only if all that is ever put in it is.
pub fn dispatch(body: &mut Body, edges: &mut [Edge], keeps_uniformity: bool) -> Hub {
    sort_by_number(edges, |&edge| u64::from(body[edge].to.as_u32()) << 32 | u64::from(edge.as_u32()));
    let hub = Hub { block: body.add_block(), selector: body.vars.push(Type::I32) };
    let mut landings = SmallVec::<[(u64, Block); 4]>::new();
    let mut builder = Builder::at_end(body, hub.block);
    let mut carriers = FxHashMap::<(usize, Type), Var>::default();
    let mut rest = &*edges;
    while let Some(&first) = rest.first() {
        let to = builder[first].to;
        let (group, later) = rest.split_at(rest.iter().take_while(|&&edge| builder[edge].to == to).count());
        let types: SmallVec<[Type; 8]> = builder.params(to).iter().map(|&param| builder.ty(param)).collect();
        if keeps_uniformity {
            carriers.clear();
        }
        let carrier = |key: (usize, Type)| *carriers.entry(key).or_insert_with(|| builder.variable(key.1));
        let vars: SmallVec<[Var; 8]> = types.into_iter().enumerate().map(carrier).collect();
        let number = builder.int(Type::I32, landings.len() as i64);
        for &edge in group {
            let departure = builder.add_block();
            builder.switch_to(departure);
            for (position, &var) in vars.iter().enumerate() {
                let arg = builder.edge_args(edge)[position];
                builder.set(var, arg);
            }
            builder.set(hub.selector, number);
            builder.jump(hub.block, &[]);
            builder.redirect(edge, departure, &[]);
        }
        let landing = builder.add_block();
        builder.switch_to(landing);
        let args: SmallVec<[Value; 8]> = vars.iter().map(|&var| builder.get(var)).collect();
        builder.jump(to, &args);
        landings.push((landings.len() as u64, landing));
        rest = later;
    }
    builder.switch_to(hub.block);
    let selector = builder.get(hub.selector);
    builder.switch(selector, landings[0].1, &landings[1..]);
    hub
}

/// Gives a block's `switch` only the edges for which `keep` is true, and a last resort: a new block that switches
/// over the others. The default edge goes with `keep`'s answer for it. Returns the new block.
pub fn split_switch(body: &mut Body, block: Block, keep: impl Fn(&Body, Edge) -> bool) -> Block {
    let old = body.terminator(block);
    let (inst, loc) = (body[old].with_imm(warpline_ir::Imm::None), body.loc(old));
    let edges = body.edges_of(old);
    let default = body.edge(old, 0);
    let second = body.add_block();
    body.remove(old);
    let copy = |body: &mut Body, switch, edge: Edge| {
        let args = SmallVec::<[Value; 8]>::from_slice(body.edge_args(edge));
        body.add_edge(switch, body[edge].to, &args, body[edge].case);
    };

    let first_switch = body.create(inst, loc);
    body.append(block, first_switch);
    let keeps_default = keep(body, default);
    if !keeps_default {
        body.add_edge(first_switch, second, &[], 0);
    }
    for edge in edges.clone() {
        if keep(body, edge) {
            copy(body, first_switch, edge);
        } else if keeps_default {
            body.add_edge(first_switch, second, &[], body[edge].case);
        }
    }
    // If the default stayed, the first case here becomes the default: nothing else arrives.
    let second_switch = body.create(inst, loc);
    body.append(second, second_switch);
    for edge in edges {
        if !keep(body, edge) {
            copy(body, second_switch, edge);
        }
    }
    second
}
