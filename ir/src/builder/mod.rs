//! Writing instructions, for front ends and passes alike.

mod arithmetic;
mod control;
mod generator;
mod memory;

pub use arithmetic::Operand;
pub use generator::Generator;

use crate::scratch::Bump;
use crate::{Block, Body, Flags, Function, Imm, Inst, Loc, Op, Type, Value, Var};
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
pub struct Builder<'a> {
    body: &'a mut Body,
    position: Position,
    /// The location that new instructions get.
    pub loc: Loc,
}

impl<'a> Builder<'a> {
    /// Gives a function with no body its entry block and parameters, and starts there.
    pub fn define(function: &'a mut Function) -> Self {
        let entry = function.body.add_block();
        for param in &function.params {
            function.body.add_param(entry, param.ty);
        }
        Self::at_end(&mut function.body, entry)
    }

    /// Appends to a block.
    #[inline]
    pub fn at_end(body: &'a mut Body, block: Block) -> Self {
        Self { body, position: Position::End(block), loc: Loc::default() }
    }

    /// Inserts before an instruction, with its location.
    #[inline]
    pub fn before(body: &'a mut Body, anchor: Value) -> Self {
        Self { loc: body.loc(anchor), body, position: Position::Before(anchor) }
    }

    /// Goes on at the end of another block.
    #[inline]
    pub fn switch_to(&mut self, block: Block) {
        self.position = Position::End(block);
    }

    /// The block that new instructions go to.
    pub fn current_block(&self) -> Block {
        match self.position {
            Position::End(block) => block,
            Position::Before(anchor) => self.body.block_of(anchor).unwrap_or_default(),
        }
    }

    /// The function's argument at `position`.
    pub fn arg(&self, position: usize) -> Value {
        self.body.params(self.body.entry())[position]
    }

    /// Inserts an instruction that is in no block.
    #[inline]
    pub fn place(&mut self, value: Value) -> Value {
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
        self.place(value)
    }

    /// Inserts an instruction of any opcode with at most one result.
    #[inline]
    pub fn op(&mut self, op: Op, ty: Type, operands: &[Value], imm: Imm) -> Value {
        match op.inline_operands() {
            Some(_) => self.inst(Inst::new(op, ty, operands).with_imm(imm)),
            None => self.op_with_results(op, &[ty], operands, imm),
        }
    }

    /// Inserts an instruction with any number of results; [`Body::results`] lists them.
    pub fn op_with_results(&mut self, op: Op, results: &[Type], operands: &[Value], imm: Imm) -> Value {
        let value = self.body.create_with(Inst::new(op, Type::VOID, &[]).with_imm(imm), operands, results, self.loc);
        self.place(value)
    }

    /// Adds flags to an instruction, and returns it.
    #[inline]
    pub fn flag(&mut self, value: Value, flags: Flags) -> Value {
        self.body[value].flags |= flags;
        value
    }

    /// Declares a mutable variable.
    pub fn variable(&mut self, ty: Type) -> Var {
        self.body.vars.push(ty)
    }

    /// Reads a variable.
    pub fn get(&mut self, var: Var) -> Value {
        self.op(Op::VarGet, self.body.vars[var], &[], Imm::Var(var))
    }

    /// Assigns a variable.
    pub fn set(&mut self, var: Var, value: Value) {
        self.op(Op::VarSet, Type::VOID, &[value], Imm::Var(var));
    }

    /// Turns variables into SSA values. Every reachable block must have its terminator.
    pub fn finish(self) {
        crate::ssa::construct(self.body, &Bump::new());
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
