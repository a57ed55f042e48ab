//! Gives each connected set of blocks where threads are apart one way in and one way out.

use super::Zone;
use crate::common::graph::{connected_sets, dispatch, merge_edges};
use crate::shader::structure::Regions;
use smallvec::SmallVec;
use warpline_ir::analysis::Cfg;
use warpline_ir::scratch::{Bump, Groups, List, Table};
use warpline_ir::{Block, Body, Builder, Edge, Type, Value, Var};

/// For each block where threads are apart, the first block of its connected set.
pub fn connect<'a>(body: &Body, cfg: &Cfg, zones: &Table<Block, Zone>, scratch: &'a Bump) -> Table<'a, Block, Block> {
    connected_sets(body, cfg, |block| zones[block] == Zone::Apart, scratch)
}

/// Returns the regions, and the switches at the ends of those that had several ways out.
///
/// If there is a variable `alive`, a `return` in a region clears it and goes to the region's end, and so do threads
/// that arrive with it cleared.
pub fn seal<'a>(
    body: &mut Body,
    zones: &Table<Block, Zone>,
    alive: Option<Var>,
    scratch: &'a Bump,
) -> (Regions<'a>, List<'a, Value>) {
    let cfg = Cfg::new(body, scratch);
    let leaders = connect(body, &cfg, zones, scratch);
    let mut regions = Regions::none(scratch);
    let (mut entries, mut exits, mut returns) = (List::new_in(scratch), List::new_in(scratch), List::new_in(scratch));
    for &block in cfg.order() {
        let leader = leaders[block];
        regions.inside[block] = leader != Block::NONE;
        for edge in body.out_edges(block).filter(|&edge| leaders[body[edge].to] != leader) {
            match leader.some() {
                Some(leader) => exits.push((leader, edge)),
                None => entries.push((leaders[body[edge].to], edge)),
            }
        }
        if leader != Block::NONE && body.out_edges(block).len() == 0 {
            returns.push((leader, block));
        }
    }
    let [entries, exits] = [entries, exits].map(|pairs| Groups::new(body.num_blocks(), &pairs, scratch));
    let returns = Groups::new(body.num_blocks(), &returns, scratch);

    let mut switches = List::new_in(scratch);
    for &leader in cfg.order().iter().filter(|&&block| leaders[block] == block) {
        let exits = scratch.alloc_slice_copy(exits.get(leader));
        let target = body[exits[0]].to;
        let end = if !have_one_target(body, exits) {
            let hub = dispatch(body, exits, false).block;
            switches.push(body.terminator(hub));
            hub
        } else if cfg.incoming(target).len() == exits.len() {
            target
        } else {
            merge_edges(body, exits)
        };
        let entries = scratch.alloc_slice_copy(entries.get(leader));
        let start = if have_one_target(body, entries) {
            merge_edges(body, entries)
        } else {
            dispatch(body, entries, false).block
        };
        // The start becomes a block that only jumps, and perhaps a gate after it.
        let inner = body.split_block(body.first(start).unwrap_or_default());
        let mut builder = Builder::at_end(body, start);
        if let Some(alive) = alive {
            let types: SmallVec<[Type; 8]> = builder.params(end).iter().map(|&param| builder.ty(param)).collect();
            let unknown: SmallVec<[Value; 8]> = types.iter().map(|&ty| builder.undef(ty)).collect();
            let gate = builder.add_block();
            builder.jump(gate, &[]);
            builder.switch_to(gate);
            let is_alive = builder.get(alive);
            builder.branch_with(is_alive, (inner, &[]), (end, &unknown));
            for &block in returns.get(leader) {
                let terminator = builder.terminator(block);
                builder.remove(terminator);
                builder.switch_to(block);
                let dead = builder.int(Type::I1, 0);
                builder.set(alive, dead);
                builder.jump(end, &unknown);
            }
        } else {
            builder.jump(inner, &[]);
        }
        regions.bounds.push((start, end));
    }
    (regions, switches)
}

fn have_one_target(body: &Body, edges: &[Edge]) -> bool {
    edges.iter().all(|&edge| body[edge].to == body[edges[0]].to)
}
