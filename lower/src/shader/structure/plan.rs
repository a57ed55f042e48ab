//! Decides where each block of a reducible graph goes: in which loop's body, and after which other block.

use super::Regions;
use crate::common::graph::{is_barrier, only_returns};
use warpline_ir::analysis::{Cfg, Dominators, Loop, Loops};
use warpline_ir::scratch::{Bump, Groups, List, Table};
use warpline_ir::{Block, Body, Traits};

/// The most instructions that run inside a loop on the way out of it, as in `if found { at = i; break; }`. More than
/// that wait until all threads have left.
const MAX_SIDE_EXIT: u32 = 32;

/// What is known of one block.
#[derive(Clone, Copy, Default)]
pub struct Placement {
    /// The loop whose body holds it; for a header, the loop around its own.
    pub home: Option<Loop>,
    /// How many edges lead to it, without those that repeat a loop.
    pub arrivals: u32,
    /// The block after which, or within whose branches, it goes. None if it follows a loop or ends a region.
    pub parent: Block,
    /// The instructions in all the blocks that it dominates.
    pub weight: u32,
    /// If it starts a region, the block at the region's end.
    pub region_end: Block,
    pub ends_region: bool,
    pub has_barrier: bool,
    /// Whether it, or a block that it dominates, must not run on the way out of a loop.
    is_anchored: bool,
}

pub struct Plan<'a> {
    pub blocks: Table<'a, Block, Placement>,
    /// The blocks with this parent, in an order that no edge goes against.
    pub children: Groups<'a, Block, Block>,
    /// By header: the blocks that go after a loop, which are outside it but are dominated from within.
    pub followers: Groups<'a, Block, Block>,
}

impl<'a> Plan<'a> {
    pub fn new(
        body: &Body,
        cfg: &Cfg,
        dominators: &Dominators,
        loops: &Loops,
        regions: &Regions,
        scratch: &'a Bump,
    ) -> Self {
        let mut blocks = Table::new(body.num_blocks(), Placement::default(), scratch);
        for &(start, end) in &regions.bounds {
            blocks[start].region_end = end;
            blocks[end].ends_region = true;
        }
        weigh(&mut blocks, body, cfg, dominators);
        let is_side_exit = side_exits(&blocks, body, dominators, loops, scratch);

        let (mut children, mut followers) = (List::new_in(scratch), List::new_in(scratch));
        let mut is_within_side_exit = Table::new(body.num_blocks(), false, scratch);
        for &block in &loops.order()[1..] {
            let dominator = dominators.parent(block).unwrap_or_default();
            let own = loops.innermost(block);
            let mut home = own.and_then(|of| if loops.header(of) == block { loops.parent(of) } else { own });
            let mut left = None;
            if is_within_side_exit[dominator] {
                (home, is_within_side_exit[block]) = (blocks[dominator].home, true);
            } else if is_side_exit[block] {
                (home, is_within_side_exit[block]) = (loops.innermost(dominator), true);
            } else {
                let around = std::iter::successors(loops.innermost(dominator), |&of| loops.parent(of));
                left = around.take_while(|&of| Some(of) != home).last();
            }
            blocks[block].home = home;
            match left {
                _ if blocks[block].ends_region || only_returns(body, block) => {}
                Some(of) => followers.push((loops.header(of), block)),
                None => {
                    blocks[block].parent = dominator;
                    children.push((dominator, block));
                }
            }
        }
        let group = |pairs: &[_]| Groups::new(body.num_blocks(), pairs, scratch);
        Self { blocks, children: group(&children), followers: group(&followers) }
    }
}

fn weigh(blocks: &mut Table<Block, Placement>, body: &Body, cfg: &Cfg, dominators: &Dominators) {
    let mut has_barriers = false;
    for &block in cfg.order() {
        let placement = &mut blocks[block];
        for inst in body.insts(block) {
            placement.weight += 1;
            placement.has_barrier |= is_barrier(body[inst].op);
            placement.is_anchored |= body[inst].op.has(Traits::CONVERGENT);
        }
        has_barriers |= placement.has_barrier;
    }
    for &block in cfg.order().iter().rev() {
        let mut repeats = false;
        for to in body.successors(block) {
            let goes_back = cfg.position(to) <= cfg.position(block);
            blocks[to].arrivals += u32::from(!goes_back);
            repeats |= goes_back;
        }
        // A branch on the way out may part the threads, and then WGSL takes the whole loop to be divergent.
        let may_part = has_barriers && body.out_edges(block).len() > 1;
        let placement = &mut blocks[block];
        placement.is_anchored |= repeats || may_part || placement.ends_region || placement.region_end != Block::NONE;
        let Placement { weight, is_anchored, .. } = *placement;
        if let Some(parent) = dominators.parent(block) {
            blocks[parent].weight += weight;
            blocks[parent].is_anchored |= is_anchored;
        }
    }
}

/// The blocks that are outside a loop but go in its body, so that no flag need say which way the loop was left.
fn side_exits<'a>(
    blocks: &Table<Block, Placement>,
    body: &Body,
    dominators: &Dominators,
    loops: &Loops,
    scratch: &'a Bump,
) -> Table<'a, Block, bool> {
    let mut is_side_exit = Table::new(body.num_blocks(), false, scratch);
    // By header: the exit that stays after the loop. Where several edges meet, one does in any case.
    let mut main_exit = Table::<Block, Option<(u32, Block)>>::new(body.num_blocks(), None, scratch);
    for &block in loops.order() {
        let Some(of) = loops.innermost(block) else { continue };
        for to in body.successors(block).filter(|&to| !loops.contains(of, to) && !only_returns(body, to)) {
            let Placement { arrivals, weight, is_anchored, .. } = blocks[to];
            let fits = arrivals == 1 && !is_anchored && weight <= MAX_SIDE_EXIT && dominators.dominates(block, to);
            is_side_exit[to] = fits;
            let main = &mut main_exit[loops.header(of)];
            *main = (*main).max(Some((if fits { weight } else { u32::MAX }, to)));
        }
    }
    for (_, exit) in loops.all().filter_map(|of| main_exit.get(loops.header(of))) {
        is_side_exit[exit] = false;
    }
    is_side_exit
}
