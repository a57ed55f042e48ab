//! Where threads that part meet again: post-dominators on the way to the next barrier.

use super::taint::Taint;
use crate::common::graph::{reaching, split_switch};
use warpline_ir::analysis::{Cfg, Dominators};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Block, Body, Edge, Inst, Loc, Op, Type, Value};

/// The part of a graph that has a barrier ahead. An edge out of that part is an exit, and is left out: a thread that
/// takes one waits at no barrier.
pub struct Flow<'a> {
    pub cfg: Cfg<'a>,
    /// Whether a block holds or can reach a barrier.
    pub is_ahead: Table<'a, Block, bool>,
    /// Such a block ends in a jump.
    pub has_barrier: Table<'a, Block, bool>,
    /// The dominators of the reversed graph. There the entry's number stands for a root above the barriers, and each
    /// block's number is one more.
    reversed: Dominators<'a>,
}

fn mirror(block: Block) -> Block {
    Block::from_u32(block.as_u32() + 1)
}

impl<'a> Flow<'a> {
    /// It first splits blocks so that none has two of: a barrier, a branch with an exit, a choice of ways ahead.
    ///
    /// `is_barrier` says which opcodes count as barriers. For the lanes of a subgroup, all convergent ones do.
    pub fn toward(body: &mut Body, is_barrier: fn(Op) -> bool, scratch: &'a Bump) -> Self {
        let cfg = Cfg::new(body, scratch);
        let is_ahead = reaching(body, &cfg, is_barrier, scratch);
        let mut has_barrier = Table::new(body.num_blocks(), false, scratch);
        for &(mut block) in cfg.order().iter().filter(|&&block| is_ahead[block]) {
            let terminator = body.terminator(block);
            has_barrier[block] = body.insts(block).any(|inst| is_barrier(body[inst].op));
            if has_barrier[block] && body[terminator].op != Op::Jump {
                let rest = body.split_block(terminator);
                body.append_jump(block, rest, &[], body.loc(terminator));
                block = rest;
            }
            let onward = body.successors(block).filter(|&to| is_ahead[to]).count();
            if onward > 1 && onward < body.out_edges(block).len() {
                split_switch(body, block, |body, edge| !is_ahead[body[edge].to]);
            }
        }
        let cfg = Cfg::new(body, scratch);
        let is_ahead = reaching(body, &cfg, is_barrier, scratch);

        let mut reversed = Body::with_capacity(body.num_blocks() + 1, body.num_blocks() + 1);
        let mut add_node = |targets: &mut dyn Iterator<Item = Block>| {
            let node = reversed.add_block();
            let terminator = reversed.create(Inst::new(Op::Switch, Type::VOID, &[]), Loc::default());
            reversed.append(node, terminator);
            targets.for_each(|to| _ = reversed.add_edge(terminator, mirror(to), &[], 0));
        };
        add_node(&mut cfg.order().iter().copied().filter(|&block| has_barrier[block]));
        for block in body.block_ids() {
            add_node(&mut cfg.incoming(block).iter().map(|&edge| body.source(edge)).filter(|&from| !has_barrier[from]));
        }
        let reversed = Dominators::new(&reversed, &Cfg::new(&reversed, scratch), scratch);
        Self { cfg, is_ahead, has_barrier, reversed }
    }

    /// The nearest block that all ways from this one to a barrier pass. None if they go to different barriers.
    pub fn meeting(&self, block: Block) -> Option<Block> {
        self.reversed.parent(mirror(block))?.as_u32().checked_sub(1).map(Block::from_u32)
    }

    /// How many blocks the chain of [`meeting`](Self::meeting)s from this one has, itself included.
    pub fn height(&self, block: Block) -> u32 {
        self.reversed.depth(mirror(block))
    }

    /// The blocks with a barrier ahead, in reverse post-order.
    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.cfg.order().iter().copied().filter(|&block| self.is_ahead[block])
    }

    /// The edges after which no barrier follows.
    pub fn exits(&self, body: &Body) -> impl Iterator<Item = Edge> {
        self.blocks().flat_map(|block| body.out_edges(block)).filter(|&edge| !self.is_ahead[body[edge].to])
    }

    /// The blocks where threads that are together may part, and not meet again before their next barriers.
    pub fn forks(&self, body: &Body, varying: &Taint) -> impl Iterator<Item = Block> {
        let parts = |block| !varying.blocks[block] && varying.parts_at(body, block);
        self.blocks().filter(move |&block| parts(block) && self.meeting(block).is_none())
    }

    /// A branch on nothing but the thread's position, whose sides certainly go to different barriers, and the first
    /// of those. Any other branch may be uniform for the launches that the source is meant for.
    pub fn find_split(&self, body: &Body, varying: &Taint, scratch: &Bump) -> Option<(Value, Block)> {
        self.forks(body, varying).next()?;
        let mut is_positional = Table::new(body.num_values(), false, scratch);
        for inst in self.blocks().flat_map(|block| body.insts(block)) {
            let operands = body.operands(inst);
            is_positional[inst] = matches!(body[inst].op, Op::LocalId | Op::LaneId)
                || (body[inst].op.is_pure() || body[inst].op.is_terminator())
                    && !operands.is_empty()
                    && operands.iter().all(|&operand| is_positional[operand] || body.is_floating(operand));
        }
        let mut next_barrier = Table::new(body.num_blocks(), None, scratch);
        for block in self.reversed.preorder()[1..].iter().map(|node| Block::from_u32(node.as_u32() - 1)) {
            let inherited = self.meeting(block).and_then(|meeting| next_barrier[meeting]);
            next_barrier[block] = if self.has_barrier[block] { Some(block) } else { inherited };
        }
        self.forks(body, varying).filter(|&block| is_positional[body.terminator(block)]).find_map(|block| {
            let mut barriers = body.successors(block).filter_map(|to| next_barrier[to]);
            let first = barriers.next()?;
            barriers.any(|other| other != first).then_some((body.terminator(block), first))
        })
    }
}
