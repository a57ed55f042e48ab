//! Natural loops and their nesting. A cycle with several entries is no loop here.

use super::{Cfg, Dominators};
use crate::scratch::{Bump, List, Table};
use crate::{Block, Body, Edge, Value};
use cranelift_entity::{EntityRef, entity_impl};

/// A loop. Inner loops have lower numbers than those around them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

#[derive(Clone, Copy)]
struct LoopData {
    header: Block,
    parent: Option<Loop>,
    is_innermost: bool,
    /// The loop's blocks are `order[start..start + size]`.
    start: u32,
    size: u32,
}

/// The loop forest.
pub struct Loops<'a> {
    loops: &'a [LoopData],
    innermost: Table<'a, Block, Option<Loop>>,
    order: &'a [Block],
    position: Table<'a, Block, u32>,
    irreducible: bool,
}

impl<'a> Loops<'a> {
    /// Finds the loops.
    pub fn new(body: &Body, cfg: &Cfg, dominators: &Dominators, scratch: &'a Bump) -> Self {
        let mut loops = List::<LoopData>::new_in(scratch);
        let mut innermost = Table::new(body.num_blocks(), None::<Loop>, scratch);
        // Union-find: the outermost loop found so far around each loop.
        let mut outermost = List::<Loop>::new_in(scratch);
        let mut work = List::new_in(scratch);
        let mut irreducible = false;
        for &header in cfg.order().iter().rev() {
            for source in cfg.incoming(header).iter().map(|&edge| body.source(edge)) {
                if dominators.dominates(header, source) {
                    work.push(source);
                } else {
                    irreducible |= cfg.position(source) >= cfg.position(header);
                }
            }
            if work.is_empty() {
                continue;
            }
            let this = Loop::new(loops.len());
            loops.push(LoopData { header, parent: None, is_innermost: true, start: 0, size: 1 });
            outermost.push(this);
            innermost[header] = Some(this);
            while let Some(mut block) = work.pop() {
                if let Some(inner) = innermost[block] {
                    let top = find(&mut outermost, inner);
                    if top == this {
                        continue;
                    }
                    outermost[top.index()] = this;
                    loops[top.index()].parent = Some(this);
                    loops[this.index()].size += loops[top.index()].size;
                    loops[this.index()].is_innermost = false;
                    block = loops[top.index()].header;
                } else {
                    innermost[block] = Some(this);
                    loops[this.index()].size += 1;
                }
                work.extend(cfg.incoming(block).iter().map(|&edge| body.source(edge)));
            }
        }

        let order = scratch.alloc_slice_copy(cfg.order());
        let mut position = Table::new(body.num_blocks(), u32::MAX, scratch);
        // The next free place in each loop's range; the last entry is for blocks in no loop.
        let free = scratch.alloc_slice_fill_copy(loops.len() + 1, 0u32);
        let outside = loops.len();
        for &block in cfg.order() {
            let owner = innermost[block].map_or(outside, Loop::index);
            if let Some(data) = loops.get_mut(owner).filter(|data| data.header == block) {
                let parent = data.parent.map_or(outside, Loop::index);
                data.start = free[parent];
                free[owner] = data.start;
                free[parent] += data.size;
            }
            position[block] = free[owner];
            order[free[owner] as usize] = block;
            free[owner] += 1;
        }
        Self { loops: loops.into_bump_slice(), innermost, order, position, irreducible }
    }

    /// Every loop, inner ones first. It does not borrow the forest.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (0..self.loops.len()).map(Loop::new)
    }

    /// Whether some cycle has several entries.
    pub fn has_irreducible_cycle(&self) -> bool {
        self.irreducible
    }

    /// The block that every entry and every repeat of the loop goes to.
    #[inline]
    pub fn header(&self, of: Loop) -> Block {
        self.loops[of.index()].header
    }

    /// The loop directly around this one.
    #[inline]
    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.loops[of.index()].parent
    }

    /// Whether no loop is inside this one.
    pub fn is_innermost(&self, of: Loop) -> bool {
        self.loops[of.index()].is_innermost
    }

    /// The innermost loop that holds a block.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Loop> {
        self.innermost[block]
    }

    /// A loop's blocks, with those of its inner loops, in [`order`](Self::order). The header is first.
    pub fn blocks(&self, of: Loop) -> &'a [Block] {
        let data = &self.loops[of.index()];
        &self.order[data.start as usize..][..data.size as usize]
    }

    /// Whether a block is in the loop, or in one inside it.
    #[inline]
    pub fn contains(&self, of: Loop, block: Block) -> bool {
        let data = &self.loops[of.index()];
        self.position[block].wrapping_sub(data.start) < data.size
    }

    /// Whether a value is defined outside the loop, and so is the same in all its iterations.
    #[inline]
    pub fn is_invariant(&self, of: Loop, body: &Body, value: Value) -> bool {
        body.block_of(value).is_none_or(|block| !self.contains(of, block))
    }

    /// The edges that enter the loop.
    pub fn entries(&self, of: Loop, body: &Body, cfg: &Cfg) -> impl Iterator<Item = Edge> {
        cfg.incoming(self.header(of)).iter().copied().filter(move |&edge| !self.contains(of, body.source(edge)))
    }

    /// The edges that start its next iteration.
    pub fn back_edges(&self, of: Loop, body: &Body, cfg: &Cfg) -> impl Iterator<Item = Edge> {
        cfg.incoming(self.header(of)).iter().copied().filter(move |&edge| self.contains(of, body.source(edge)))
    }

    /// The reachable blocks in a reverse post-order that keeps each loop together.
    pub fn order(&self) -> &'a [Block] {
        self.order
    }

    /// A reachable block's place in [`order`](Self::order).
    pub fn position(&self, block: Block) -> u32 {
        self.position[block]
    }
}

fn find(outermost: &mut [Loop], mut of: Loop) -> Loop {
    while outermost[of.index()] != of {
        outermost[of.index()] = outermost[outermost[of.index()].index()];
        of = outermost[of.index()];
    }
    of
}
