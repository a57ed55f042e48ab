//! Gives every cycle one header, and bounds how deeply cycles nest.
//!
//! All edges to the entries of a strongly connected component go through one dispatching header. Without those edges
//! the component falls into smaller ones, which are treated in the same way.

use super::graph::{cycles, dispatch, is_barrier, reaching};
use super::spill::Spiller;
use warpline_ir::analysis::{Cfg, Dominators, Loops};
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Edge, EntityRef};

/// At this depth, all the cycles within a component become one loop.
const MERGING_DEPTH: u32 = 16;
/// The depth that a level with several entries counts for. Such graphs nest deeply, and gain nothing from it.
const IRREDUCIBLE_DEPTH: u32 = 4;

/// Whether some cycle has several entries, or loops nest more deeply than [`give_cycles_headers`] leaves them.
pub fn is_needed(loops: &Loops, scratch: &Bump) -> bool {
    let depths = scratch.alloc_slice_fill_copy(loops.all().len(), 0);
    for of in loops.all().rev() {
        depths[of.index()] = loops.parent(of).map_or(0, |parent| depths[parent.index()] + 1);
    }
    // The merged loop may hold a region, whose loops are merged apart from it.
    loops.has_irreducible_cycle() || depths.iter().any(|&depth| depth > MERGING_DEPTH + 1)
}

/// Cycles are merged apart for the blocks that are `in_region` and those that are not. The body is left with variables,
/// and where cycles were merged, with values that no longer dominate their uses.
pub fn give_cycles_headers(body: &mut Body, cfg: &Cfg, in_region: &Table<Block, bool>, scratch: &Bump) {
    let mut component_of = Table::new(body.num_blocks(), 0, scratch);
    let mut is_header = Table::new(body.num_blocks(), false, scratch);
    let mut hubs = List::new_in(scratch);
    let mut work = bumpalo::vec![in scratch; (cfg.order(), 0)];
    let mut number = 0;
    while let Some((blocks, depth)) = work.pop() {
        for component in cycles(body, cfg, blocks, |edge| !is_header[body[edge].to], scratch) {
            number += 1;
            component.iter().for_each(|&block| component_of[block] = number);
            let is_in_region = component.iter().all(|&block| in_region[block]);
            let takes_over = |block: Block, edge: Edge| {
                let source = body.source(edge);
                let goes_back = cfg.position(source) >= cfg.position(block);
                component_of[source] != number
                    || (depth >= MERGING_DEPTH && goes_back && in_region[block] == is_in_region)
            };
            let is_entry = |&block: &Block| cfg.incoming(block).iter().any(|&edge| takes_over(block, edge));
            let entries = List::from_iter_in(component.iter().copied().filter(is_entry), scratch);
            entries.iter().for_each(|&entry| is_header[entry] = true);
            if entries.len() > 1 {
                hubs.push(List::from_iter_in(entries.iter().flat_map(|&entry| cfg.incoming(entry)).copied(), scratch));
            }
            work.push((component, depth + if entries.len() > 1 { IRREDUCIBLE_DEPTH } else { 1 }));
        }
    }
    let is_before_barrier = reaching(body, cfg, is_barrier, scratch);
    for mut edges in hubs {
        let entry = body[edges[0]].to;
        dispatch(body, &mut edges, is_before_barrier[entry] && !in_region[entry]);
    }
}

/// Carries a value to each use that it does not dominate.
pub fn repair_dominance(body: &mut Body, scratch: &Bump) {
    let cfg = Cfg::new(body, scratch);
    let dominators = Dominators::new(body, &cfg, scratch);
    let most_edges = cfg.order().iter().map(|&block| cfg.incoming(block).len()).max().unwrap_or(0);
    let mut spiller = Spiller::new(body, most_edges, scratch);
    for &block in cfg.order() {
        let mut walk = body.walk(block);
        while let Some(user) = walk.next(body) {
            body.map_uses(user, |body, used| {
                if body.block_of(used).is_none_or(|home| dominators.dominates(home, block)) {
                    return used;
                }
                spiller.reload(body, used, user)
            });
        }
    }
}
