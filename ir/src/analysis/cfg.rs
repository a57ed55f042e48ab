//! The control-flow graph: which blocks are reachable, in what order, and along which edges.

use crate::scratch::{Bump, Groups, List, Table};
use crate::{Block, Body, Edge};

/// The reachable part of a body's control flow.
pub struct Cfg<'a> {
    order: &'a [Block],
    position: Table<'a, Block, u32>,
    incoming: Groups<'a, Block, Edge>,
    /// The depth-first search: each block in the order it was found, with its parent's place in this list.
    pub(super) search: &'a [(Block, u32)],
}

const UNREACHED: u32 = u32::MAX;

impl<'a> Cfg<'a> {
    /// Searches from the entry. Every reachable block must have a terminator.
    pub fn new(body: &Body, scratch: &'a Bump) -> Self {
        let blocks = body.num_blocks();
        let mut position = Table::new(blocks, UNREACHED, scratch);
        let mut order = List::with_capacity_in(blocks, scratch);
        let mut search = List::with_capacity_in(blocks, scratch);
        let mut stack = List::with_capacity_in(blocks.min(64), scratch);
        position[body.entry()] = 0;
        search.push((body.entry(), 0));
        stack.push((0, body.out_edges(body.entry())));
        while let Some((found, edges)) = stack.last_mut() {
            // Last edge first, so that a branch's true side comes first in reverse post-order.
            match edges.next_back().map(|edge| body[edge].to) {
                Some(to) if position[to] == UNREACHED => {
                    position[to] = 0;
                    search.push((to, *found));
                    stack.push((search.len() as u32 - 1, body.out_edges(to)));
                }
                Some(_) => {}
                None => {
                    order.push(search[*found as usize].0);
                    stack.pop();
                }
            }
        }
        order.reverse();
        let mut edges = List::with_capacity_in(body.num_edges().min(2 * order.len()), scratch);
        for (i, &block) in order.iter().enumerate() {
            position[block] = i as u32;
            edges.extend(body.out_edges(block).map(|edge| (body[edge].to, edge)));
        }
        let incoming = Groups::new(blocks, &edges, scratch);
        Self { order: order.into_bump_slice(), position, incoming, search: search.into_bump_slice() }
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
    pub fn has_cycle(&self, body: &Body) -> bool {
        self.order.iter().any(|&block| self.starts_cycle(body, block))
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
