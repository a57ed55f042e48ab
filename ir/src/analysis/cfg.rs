//! The control-flow graph: which blocks are reachable, in what order, and along which edges.

use crate::rewrite::*;
use crate::scratch::{Bump, Groups, List, Table};
use crate::{Block, Body, Edge};

/// The reachable part of a body's control flow.
pub struct Cfg<'a> {
    order: &'a [Block],
    position: Table<'a, Block, u32>,
    incoming: Groups<'a, Block, Edge>,
    has_cycle: bool,
    /// The depth-first search: each block in the order it was found, with its parent's place in this list.
    pub(super) search: &'a [(Block, u32)],
}

const UNREACHED: u32 = u32::MAX;
/// During the search, a block's position says only whether the search is still below it.
const OPEN: u32 = 0;
const CLOSED: u32 = 1;

impl<'a> Cfg<'a> {
    /// Searches from the entry. Every reachable block must have a terminator.
    pub fn new(body: &Body, scratch: &'a Bump) -> Self {
        let blocks = body.num_blocks();
        let edges_from = |block| body.edge_numbers(body.terminator(block));
        let mut position = Table::new(blocks, UNREACHED, scratch);
        let order = scratch.alloc_slice_fill_copy(blocks, body.entry());
        let search = scratch.alloc_slice_fill_copy(blocks, (body.entry(), 0));
        // For each block found, the edges that the search has yet to follow. The parents in `search` are its stack.
        let unfollowed = scratch.alloc_slice_fill_clone(blocks, &edges_from(body.entry()));
        let mut edges = List::with_capacity_in(body.num_edges().min(2 * blocks), scratch);
        let (mut at, mut found, mut first_closed, mut has_cycle) = (0, 1, blocks, false);
        position[body.entry()] = OPEN;
        loop {
            // Last edge first, so that a branch's true side comes first in reverse post-order.
            if let Some(edge) = unfollowed[at].next_back() {
                let to = body[Edge::from_u32(edge)].to;
                has_cycle |= position[to] == OPEN;
                if position[to] == UNREACHED {
                    position[to] = OPEN;
                    (search[found], unfollowed[found]) = ((to, at as u32), edges_from(to));
                    (at, found) = (found, found + 1);
                }
                continue;
            }
            let (block, parent) = search[at];
            first_closed -= 1;
            (order[first_closed], position[block]) = (block, CLOSED);
            // Gathered while the block's edges are still in the processor's cache.
            body.out_edges(block).rev().for_each(|edge| edges.push((body[edge].to, edge)));
            if at == 0 {
                break;
            }
            at = parent as usize;
        }
        edges.reverse();
        let order = &order[first_closed..];
        order.iter().enumerate().for_each(|(i, &block)| position[block] = i as u32);
        Self { order, position, incoming: Groups::new(blocks, &edges, scratch), has_cycle, search: &search[..found] }
    }

    /// The reachable blocks in reverse post-order: each comes after all that dominate it.
    #[inline]
    pub fn order(&self) -> &'a [Block] {
        self.order
    }

    /// A reachable block's place in [`order`](Self::order).
    #[inline]
    pub fn position(&self, block: Block) -> u32 {
        self.position[block]
    }

    /// Whether the entry leads to this block.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.position[block] != UNREACHED
    }

    /// The edges into a block from reachable ones, in the order of their sources.
    #[inline]
    pub fn incoming(&self, block: Block) -> &'a [Edge] {
        self.incoming.get(block)
    }

    /// Whether an edge leads back to this block from one that is no earlier.
    #[inline]
    pub fn starts_cycle(&self, body: &Body, block: Block) -> bool {
        self.incoming(block).last().is_some_and(|&edge| self.position(body.source(edge)) >= self.position(block))
    }

    /// Whether any block can run twice.
    pub fn has_cycle(&self) -> bool {
        self.has_cycle
    }
}

/// Empties the blocks that `cfg` does not reach.
pub fn remove_unreachable_blocks(body: &mut Body, cfg: &Cfg) {
    if cfg.order().len() < body.num_blocks() {
        for block in body.block_ids() {
            if !cfg.is_reachable(block) && (body.first(block).is_some() || !body.params(block).is_empty()) {
                body.clear_block(block);
            }
        }
    }
}
