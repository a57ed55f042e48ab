//! Writing instructions, for front ends and passes alike.

mod arithmetic;
mod control;
mod generator;
mod guarded;
mod memory;
mod variables;

pub use arithmetic::Operand;
pub use generator::Generator;

use crate::rewrite::*;
use crate::{Block, Body, EntityRef, Flags, Function, Imm, Inst, Intrinsic, Loc, Op, Shape, Type, Value, intrinsic};
use std::ops::{Deref, DerefMut};

#[derive(Clone, Copy)]
enum Position {
    End(Block),
    Before(Value),
}

/// Inserts instructions at one position in a body. It dereferences to the [`Body`], which makes constants and blocks.
///
/// Mutable variables need no care about SSA: [`set`](Self::set) and [`get`](Self::get) them in any order of blocks,
/// and [`finish`](Self::finish) turns them into block parameters.
///
/// No method of its own panics or fails: a misuse is reported when the module is [verified](crate::verify), as every
/// compile does first. Those that only the [`Body`] has are for passes, and index its tables as a slice is indexed.
pub struct Builder<'a> {
    body: &'a mut Body,
    position: Position,
    /// The location that new instructions get.
    pub loc: Loc,
}

impl<'a> Builder<'a> {
    /// Gives a function with no body its entry block and parameters, and starts there.
    pub fn define(function: &'a mut Function) -> Self {
        if !function.body.is_empty() {
            function.body.misuse.get_or_insert(("is given a body twice", Loc::default()));
        }
        let entry = function.body.add_block();
        for param in &function.params {
            function.body.add_param(entry, param.ty);
        }
        Self::at_end(&mut function.body, entry)
    }

    /// Appends to a block.
    #[inline]
    pub fn at_end(body: &'a mut Body, block: Block) -> Self {
        let mut builder = Self { body, position: Position::End(block), loc: Loc::default() };
        builder.switch_to(block);
        builder
    }

    /// Inserts before an instruction, with its location.
    #[inline]
    pub fn before(body: &'a mut Body, anchor: Value) -> Self {
        if anchor.index() >= body.num_values() || !body.is_placed(anchor) {
            return Self::misplaced(body);
        }
        Self { loc: body.loc(anchor), body, position: Position::Before(anchor) }
    }

    /// Makes room for control flow before an instruction, by splitting its block there. Returns a builder at the end of
    /// the first half, with the instruction's location, and the second half, which the caller must jump to.
    pub fn split_before(body: &'a mut Body, anchor: Value) -> (Self, Block) {
        let mut builder = Self::before(body, anchor);
        let head = builder.current_block();
        let rest = if let Position::Before(_) = builder.position { builder.split_block(anchor) } else { head };
        builder.switch_to(head);
        (builder, rest)
    }

    #[cold]
    fn misplaced(body: &'a mut Body) -> Self {
        let stand_in = body.add_block();
        let mut builder = Self::at_end(body, stand_in);
        builder.misuse("inserts before what is not one of its instructions");
        builder
    }

    /// Goes on at the end of another block.
    #[inline]
    pub fn switch_to(&mut self, block: Block) {
        self.position = Position::End(self.own_block(block));
    }

    /// The block that new instructions go to.
    pub fn current_block(&self) -> Block {
        match self.position {
            Position::End(block) => block,
            Position::Before(anchor) => self.body.block_of(anchor).unwrap_or_default(),
        }
    }

    /// The function's argument at `position`. Past the last it is [`Value::NONE`], which no instruction may use.
    pub fn arg(&self, position: usize) -> Value {
        self.body.params(self.body.entry()).get(position).copied().unwrap_or(Value::NONE)
    }

    /// Inserts an instruction that is in no block.
    pub fn place(&mut self, value: Value) -> Value {
        if !self.has(value) || self.body.is_placed(value) || self.body[value].op.shape() == Shape::Leaf {
            self.misuse("places what is in a block already, or is not one of its instructions");
            return value;
        }
        self.insert(value)
    }

    #[inline]
    fn insert(&mut self, value: Value) -> Value {
        match self.position {
            Position::End(block) => self.body.append(block, value),
            Position::Before(anchor) => self.body.insert_before(anchor, value),
        }
        value
    }

    /// Inserts an instruction with at most three operands.
    #[inline]
    pub fn inst(&mut self, inst: Inst) -> Value {
        let value = self.body.create(inst, self.loc);
        self.insert(value)
    }

    /// Inserts an instruction of any opcode with at most one result.
    #[inline]
    pub fn op(&mut self, op: Op, ty: Type, operands: &[Value], imm: Imm) -> Value {
        match op.inline_operands() {
            Some(count) if operands.len() <= count => self.inst(Inst::new(op, ty, operands).with_imm(imm)),
            _ => self.op_with_results(op, &[ty], operands, imm),
        }
    }

    /// Inserts an instruction with any number of results; [`Body::results`] lists them.
    pub fn op_with_results(&mut self, op: Op, results: &[Type], operands: &[Value], imm: Imm) -> Value {
        if op.inline_operands().is_some_and(|count| operands.len() > count) {
            self.misuse("gives an instruction more operands than its opcode takes");
        }
        let value = self.body.create_with(Inst::new(op, Type::VOID, &[]).with_imm(imm), operands, results, self.loc);
        self.insert(value)
    }

    /// [`Op::Intrinsic`]. With one result, that is the returned value; [`Body::results`] lists any number.
    pub fn intrinsic(&mut self, id: Intrinsic, operands: &[Value]) -> Value {
        self.op_with_results(Op::Intrinsic, &intrinsic::row(id).results, operands, Imm::Intrinsic(id))
    }

    /// Adds flags to an instruction, and returns it.
    #[inline]
    pub fn flag(&mut self, value: Value, flags: Flags) -> Value {
        match self.has(value) {
            true => {
                let inst = &mut self.body[value];
                inst.flags |= flags & Flags::taken_by(inst.op);
            }
            false => self.misuse("sets flags on a value of another function"),
        }
        value
    }
}

impl Deref for Builder<'_> {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        self.body
    }
}

impl DerefMut for Builder<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Body {
        self.body
    }
}
