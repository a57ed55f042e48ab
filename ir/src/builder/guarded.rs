//! The builder's own versions of [`Body`](crate::Body)'s methods. They note a misuse where those would panic.

use super::Builder;
use crate::{Block, Edge, EntityRef, Type, Unroll, Value, Values};

impl Builder<'_> {
    /// Keeps the first misuse for the verifier, in a sentence that starts with the function's name.
    #[cold]
    pub(super) fn misuse(&mut self, problem: &'static str) {
        self.body.misuse.get_or_insert((problem, self.loc));
    }

    #[inline]
    pub(super) fn has(&self, value: Value) -> bool {
        value.index() < self.body.num_values()
    }

    /// `block`, or a stand-in if it is not of this function.
    #[inline]
    pub(super) fn own_block(&mut self, block: Block) -> Block {
        if block.index() < self.body.num_blocks() {
            return block;
        }
        self.misuse("names a block of another function");
        self.body.add_block()
    }

    /// A value's type; `VOID` if this function has no such value.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        if self.has(value) { self.body.ty(value) } else { Type::VOID }
    }

    /// The values that an instruction yields: itself if it has one result.
    #[inline]
    pub fn results(&self, value: Value) -> Values {
        if self.has(value) { self.body.results(value) } else { Values(0..0) }
    }

    /// An integer constant, cut to the type's width. 0 is also a float, and the null pointer.
    #[inline]
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        if number != 0 && ty.is_float() {
            self.misuse("asks `int` for a constant of a float type; use `float`, or `constant` for its bits");
        }
        self.body.int(ty, number)
    }

    /// The float constant nearest to `number`.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        if !ty.is_float() {
            self.misuse("asks `float` for a constant that is no float; use `int`");
        }
        self.body.float(ty, number)
    }

    /// Adds a parameter to a block. Each edge that leads there must have an argument for it.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let block = self.own_block(block);
        self.body.add_param(block, ty)
    }

    /// States a hint for the loop that this block heads.
    pub fn set_unroll(&mut self, block: Block, unroll: Unroll) {
        let block = self.own_block(block);
        self.body.set_unroll(block, unroll);
    }

    /// Adds an edge to a terminator, such as a case with arguments to a `switch`.
    pub fn add_edge(&mut self, terminator: Value, to: Block, args: &[Value], case: u64) -> Edge {
        if !self.has(terminator) || !self.body[terminator].op.is_terminator() {
            self.misuse("adds an edge to what is not one of its terminators");
            return Edge::NONE;
        }
        self.body.add_edge(terminator, to, args, case)
    }
}
