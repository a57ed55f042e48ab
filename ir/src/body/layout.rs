//! Blocks, their parameters, and the order of instructions within them.

use super::{BlockData, Body, Unroll};
use crate::rewrite::*;
use crate::{Block, Imm, Inst, Loc, Op, Type, Value};
use cranelift_entity::EntityRef;

impl Body {
    /// The block where the function starts.
    #[inline]
    pub fn entry(&self) -> Block {
        Block::new(0)
    }

    /// Adds an empty block. The first is the entry.
    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// The blocks that have instructions, by number. Some may be unreachable.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.blocks.iter().filter(|(_, data)| data.first != Value::NONE).map(|(block, _)| block)
    }

    /// Every block's number, empty ones too. It does not borrow the body.
    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = Block> + use<> {
        (0..self.blocks.len()).map(Block::new)
    }

    /// A block's parameters.
    #[inline]
    pub fn params(&self, block: Block) -> &[Value] {
        self.blocks[block].params.as_slice(&self.pool)
    }

    /// Adds a parameter. The caller adds an argument to each edge that leads here.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let position = self.params(block).len() as u32;
        let param = self.create(Inst::new(Op::Param, ty, &[]).with_imm(Imm::Index(position)), Loc::default());
        self.nodes[param].block = block;
        self.blocks[block].params.push(param, &mut self.pool);
        param
    }

    /// The hint for the loop that this block heads.
    pub fn unroll(&self, block: Block) -> Unroll {
        self.blocks[block].unroll
    }

    /// States a hint for the loop that this block heads.
    pub fn set_unroll(&mut self, block: Block, unroll: Unroll) {
        self.blocks[block].unroll = unroll;
    }

    /// The block that defines a value; `None` if it floats or was removed.
    #[inline]
    pub fn block_of(&self, value: Value) -> Option<Block> {
        self.nodes[self.producer(value)].block.some()
    }

    /// Whether this is an instruction in a block.
    #[inline]
    pub fn is_placed(&self, value: Value) -> bool {
        self.nodes[value].block != Block::NONE && !matches!(self.insts[value].op, Op::Param | Op::Alias)
    }

    /// A block's first instruction.
    #[inline]
    pub fn first(&self, block: Block) -> Option<Value> {
        self.blocks[block].first.some()
    }

    /// A block's last instruction.
    #[inline]
    pub fn last(&self, block: Block) -> Option<Value> {
        self.blocks[block].last.some()
    }

    /// The last instruction of a finished block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        self.blocks[block].last
    }

    /// The instruction after this one in its block.
    #[inline]
    pub fn next(&self, value: Value) -> Option<Value> {
        self.nodes[value].next.some()
    }

    /// The instruction before this one in its block.
    #[inline]
    pub fn prev(&self, value: Value) -> Option<Value> {
        self.nodes[value].prev.some()
    }

    /// A block's instructions, in order.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Value> {
        std::iter::successors(self.first(block), |&value| self.next(value))
    }

    /// Every instruction that is in a block, in no useful order. It is the quickest way to see them all.
    pub fn placed(&self) -> impl Iterator<Item = Value> {
        self.values().filter(|&value| self.is_placed(value))
    }

    /// A walk over a block that lets the body change: see [`Walk::next`].
    #[inline]
    pub fn walk(&self, block: Block) -> Walk {
        Walk(self.first(block))
    }

    #[inline]
    fn link(&mut self, value: Value, block: Block, prev: Value, next: Value) {
        let node = &mut self.nodes[value];
        (node.block, node.prev, node.next) = (block, prev, next);
        self.set_next(block, prev, value);
        self.set_prev(block, next, value);
    }

    #[inline]
    fn set_next(&mut self, block: Block, of: Value, next: Value) {
        *(if of == Value::NONE { &mut self.blocks[block].first } else { &mut self.nodes[of].next }) = next;
    }

    #[inline]
    fn set_prev(&mut self, block: Block, of: Value, prev: Value) {
        *(if of == Value::NONE { &mut self.blocks[block].last } else { &mut self.nodes[of].prev }) = prev;
    }

    /// Takes an instruction out of its block. It can be put back anywhere.
    #[inline]
    pub fn remove(&mut self, value: Value) {
        let node = self.nodes[value];
        self.set_next(node.block, node.prev, node.next);
        self.set_prev(node.block, node.next, node.prev);
        self.nodes[value].block = Block::NONE;
    }

    /// Moves `first` and all that follows it to a new block. The old block is left without a terminator.
    ///
    /// It takes time for each instruction moved: to split one block many times, work from its end.
    pub fn split_block(&mut self, first: Value) -> Block {
        let tail = self.add_block();
        self.move_tail(first, tail);
        tail
    }
}

/// Moving instructions and parameters between blocks.
#[easy_ext::ext(RewriteBlocks)]
pub impl Body {
    /// Keeps the parameters for whose position `keep` is true. [`retain_edge_args`](RewriteEdges::retain_edge_args) does the
    /// same to an edge.
    fn retain_params(&mut self, block: Block, keep: impl Fn(usize) -> bool) {
        let mut kept = 0;
        for position in 0..self.params(block).len() {
            let param = self.params(block)[position];
            if keep(position) {
                if self.insts[param].op == Op::Param {
                    self.insts[param].imm = Imm::Index(kept as u32);
                }
                self.blocks[block].params.as_mut_slice(&mut self.pool)[kept] = param;
                kept += 1;
            } else {
                self.nodes[param].block = Block::NONE;
            }
        }
        self.blocks[block].params.truncate(kept, &mut self.pool);
    }

    /// The first instruction at which a value of a finished block is available.
    fn first_after_definition(&self, value: Value) -> Value {
        let node = &self.nodes[self.producer(value)];
        if self.insts[value].op == Op::Param { self.blocks[node.block].first } else { node.next }
    }

    /// Puts an instruction that is in no block at the end of one.
    #[inline]
    fn append(&mut self, block: Block, value: Value) {
        self.link(value, block, self.blocks[block].last, Value::NONE);
    }

    /// Puts an instruction that is in no block before another.
    #[inline]
    fn insert_before(&mut self, anchor: Value, value: Value) {
        self.link(value, self.nodes[anchor].block, self.nodes[anchor].prev, anchor);
    }

    /// Removes a block's instructions and parameters.
    fn clear_block(&mut self, block: Block) {
        let mut walk = self.walk(block);
        while let Some(value) = walk.next(self) {
            self.nodes[value].block = Block::NONE;
        }
        self.retain_params(block, |_| false);
        self.blocks[block] = BlockData::default();
    }

    /// Moves `first` and all that follows it in its block to the end of `to`.
    fn move_tail(&mut self, first: Value, to: Block) {
        let (from, prev) = (self.nodes[first].block, self.nodes[first].prev);
        let last = std::mem::replace(&mut self.blocks[from].last, prev);
        self.set_next(from, prev, Value::NONE);
        let end = std::mem::replace(&mut self.blocks[to].last, last);
        self.set_next(to, end, first);
        self.nodes[first].prev = end;
        let mut walk = Walk(Some(first));
        while let Some(value) = walk.next(self) {
            self.nodes[value].block = to;
        }
    }
}

/// A position in a block's instructions.
pub struct Walk(Option<Value>);

impl Walk {
    /// The next instruction. The caller may remove or replace it, and insert before it; what is inserted directly
    /// after it is skipped.
    #[inline]
    pub fn next(&mut self, body: &Body) -> Option<Value> {
        let value = self.0?;
        self.0 = body.next(value);
        Some(value)
    }
}
