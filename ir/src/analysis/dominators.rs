//! The dominator tree, by the semi-NCA algorithm.

use super::Cfg;
use crate::scratch::{Bump, Groups, List, Table};
use crate::{Block, Body};

/// Which blocks every path from the entry must pass.
pub struct Dominators<'a> {
    nodes: Table<'a, Block, Node>,
    preorder: &'a [Block],
}

#[derive(Clone, Copy, Default)]
struct Node {
    parent: Block,
    depth: u32,
    /// The block's subtree is `preorder[start..start + size]`.
    start: u32,
    size: u32,
}

impl<'a> Dominators<'a> {
    /// Builds the tree of the reachable blocks.
    pub fn new(body: &Body, cfg: &Cfg, scratch: &'a Bump) -> Self {
        let mut nodes = Table::new(body.num_blocks(), Node::default(), scratch);
        for (&(block, _), &parent) in cfg.search.iter().zip(immediate_dominators(body, cfg, scratch)).skip(1) {
            nodes[block].parent = cfg.search[parent as usize].0;
        }
        // Each subtree takes the last free part of its parent's range, so siblings end up in reverse post-order.
        for &block in cfg.order().iter().rev() {
            nodes[block].size += 1;
            let Node { parent, size, .. } = nodes[block];
            if parent != Block::NONE {
                nodes[block].start = nodes[parent].size + size;
                nodes[parent].size += size;
            }
        }
        let preorder = scratch.alloc_slice_fill_copy(cfg.order().len(), body.entry());
        for &block in &cfg.order()[1..] {
            let parent = nodes[nodes[block].parent];
            let node = &mut nodes[block];
            (node.start, node.depth) = (parent.start + parent.size - node.start, parent.depth + 1);
            preorder[node.start as usize] = block;
        }
        Self { nodes, preorder }
    }

    /// The nearest other block that dominates this one; `None` for the entry and for unreachable blocks.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.nodes[block].parent.some()
    }

    /// How many other blocks dominate this one.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block].depth
    }

    /// Whether every path to `block` passes `by`. A block dominates itself. False if either is unreachable.
    #[inline]
    pub fn dominates(&self, by: Block, block: Block) -> bool {
        let (by, block) = (&self.nodes[by], &self.nodes[block]);
        block.size != 0 && block.start.wrapping_sub(by.start) < by.size
    }

    /// The nearest block that dominates both.
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            a = self.nodes[a].parent;
        }
        a
    }

    /// The reachable blocks, each directly followed by those it dominates; siblings are in reverse post-order.
    #[inline]
    pub fn preorder(&self) -> &'a [Block] {
        self.preorder
    }

    /// A block and all that it dominates, in [`preorder`](Self::preorder).
    pub fn subtree(&self, block: Block) -> &'a [Block] {
        let node = &self.nodes[block];
        &self.preorder[node.start as usize..][..node.size as usize]
    }

    /// The blocks whose parent this is, in reverse post-order.
    pub fn children(&self, block: Block) -> impl Iterator<Item = Block> {
        let mut rest = &self.subtree(block)[1..];
        std::iter::from_fn(move || {
            let &child = rest.first()?;
            rest = &rest[self.nodes[child].size as usize..];
            Some(child)
        })
    }

    /// For each block, the joins where its dominance ends.
    pub fn frontiers<'s>(&self, body: &Body, cfg: &Cfg, scratch: &'s Bump) -> Groups<'s, Block, Block> {
        let mut pairs = List::new_in(scratch);
        let mut last_join = Table::new(body.num_blocks(), Block::NONE, scratch);
        for &join in cfg.order().iter().filter(|&&block| cfg.incoming(block).len() > 1) {
            for &edge in cfg.incoming(join) {
                let mut block = body.source(edge);
                while block != self.nodes[join].parent && last_join[block] != join {
                    last_join[block] = join;
                    pairs.push((block, join));
                    block = self.nodes[block].parent;
                }
            }
        }
        Groups::new(body.num_blocks(), &pairs, scratch)
    }
}

/// Each block's immediate dominator. Blocks are named by their place in the depth-first search.
fn immediate_dominators<'a>(body: &Body, cfg: &Cfg, scratch: &'a Bump) -> &'a [u32] {
    let count = cfg.search.len();
    let mut number = Table::new(body.num_blocks(), 0, scratch);
    cfg.search.iter().enumerate().for_each(|(i, &(block, _))| number[block] = i);
    let dominator = scratch.alloc_slice_fill_with(count, |i| cfg.search[i].1);
    let ancestor = scratch.alloc_slice_copy(dominator);
    let semi = scratch.alloc_slice_fill_with(count, |i| i as u32);
    // The least semi-dominator on the compressed path from a block up to its `ancestor`.
    let least = scratch.alloc_slice_copy(semi);
    let mut path = List::new_in(scratch);
    for block in (1..count).rev() {
        for &edge in cfg.incoming(cfg.search[block].0) {
            let source = number[body.source(edge)];
            let mut top = source;
            while top > block && ancestor[top] as usize > block {
                path.push(top);
                top = ancestor[top] as usize;
            }
            while let Some(below) = path.pop() {
                least[below] = least[below].min(least[top]);
                ancestor[below] = ancestor[top];
                top = below;
            }
            semi[block] = semi[block].min(least[source]);
        }
        least[block] = semi[block];
    }
    for block in 1..count {
        while dominator[block] > semi[block] {
            dominator[block] = dominator[dominator[block] as usize];
        }
    }
    dominator
}
