//! Reads the instructions that address or reach memory.

use super::Reader;
use crate::llvm::code::{Access, Val};
use crate::llvm::error::Result;
use crate::llvm::translate::{Atomicity, Update};
use crate::llvm::types::Ty;
use smallvec::SmallVec;
use warpline_ir::{Flags, Op, Order, Type};

impl Reader<'_> {
    pub(super) fn alloca(&mut self) -> Result<Val> {
        let ty = self.ty()?;
        let (mut count, mut align, mut pointer) = (None, None, Type::PTR);
        while self.lex.eat_operand_comma() {
            if self.lex.eat_word("align") {
                align = Some(self.alignment()?);
            } else if let Some(space) = self.address_space()? {
                pointer = Type::ptr(space);
            } else {
                count = Some(self.typed_operand()?);
            }
        }
        Ok(Val::new(Ty::of(pointer), self.out.code.alloca(pointer, ty, count, align)?))
    }

    /// From the source type on.
    pub(super) fn getelementptr(&mut self) -> Result<Val> {
        let (source, base) = (self.ty()?, self.next_operand()?);
        let mut indexes = SmallVec::<[Val; 4]>::new();
        while self.lex.eat_operand_comma() {
            self.lex.eat_word("inrange");
            indexes.push(self.typed_operand()?);
        }
        self.out.code.getelementptr(source, base, &indexes)
    }

    #[inline]
    fn volatile(&mut self) -> Flags {
        if self.lex.eat_word("volatile") { Flags::VOLATILE } else { Flags::empty() }
    }

    /// Reads what follows the operands of an access of type `ty`: the orders of an atomic one, and the alignment.
    #[inline]
    fn access(&mut self, pointer: Val, ty: Ty, flags: Flags, atomic: Option<Op>) -> Result<Access> {
        let atomicity = atomic.map(|op| self.atomicity(op)).transpose()?;
        let mut align = None;
        if self.lex.eat_text(", align ") {
            align = Some(self.alignment()?);
        } else if self.lex.eat_operand_comma() {
            self.lex.expect_word("align")?;
            align = Some(self.alignment()?);
        }
        self.out.access(pointer, ty, flags, align, atomicity)
    }

    fn atomicity(&mut self, op: Op) -> Result<Atomicity> {
        let mut scope = "";
        if self.lex.eat_word("syncscope") {
            self.lex.expect(b'(')?;
            scope = self.lex.string()?;
            self.lex.expect(b')')?;
        }
        let (order, on_failure) = (self.order()?, (op == Op::AtomicCas).then(|| self.order()).transpose()?);
        Ok(Atomicity::new(op, scope, order, on_failure))
    }

    fn order(&mut self) -> Result<Order> {
        let start = self.lex;
        match self.lex.word() {
            "unordered" | "monotonic" => Ok(Order::Relaxed),
            word => Order::from_name(word).ok_or_else(|| start.expected("a memory order")),
        }
    }

    pub(super) fn load(&mut self) -> Result<Val> {
        let (is_atomic, flags) = (self.lex.eat_word("atomic"), self.volatile());
        let (ty, pointer) = (self.value_type()?, self.next_operand()?);
        let from = self.access(pointer, ty, flags, is_atomic.then_some(Op::AtomicLoad))?;
        self.out.load(ty, from, is_atomic)
    }

    pub(super) fn store(&mut self) -> Result<Val> {
        let (is_atomic, flags) = (self.lex.eat_word("atomic"), self.volatile());
        let (val, pointer) = (self.typed_operand()?, self.next_operand()?);
        let to = self.access(pointer, val.ty, flags, is_atomic.then_some(Op::AtomicStore))?;
        self.out.store(val, to, is_atomic)
    }

    pub(super) fn atomic_rmw(&mut self) -> Result<Val> {
        let flags = self.volatile();
        let update = Update(self.lex.word());
        let (pointer, val) = (self.typed_operand()?, self.next_operand()?);
        let at = self.access(pointer, val.ty, flags, Some(Op::AtomicRmw))?;
        self.out.atomic_rmw(update, val, at)
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Val> {
        self.lex.eat_word("weak");
        let flags = self.volatile();
        let (pointer, expected, new) = (self.typed_operand()?, self.next_operand()?, self.next_operand()?);
        let at = self.access(pointer, expected.ty, flags, Some(Op::AtomicCas))?;
        self.out.compare_exchange(expected, new, at)
    }

    pub(super) fn fence(&mut self) -> Result<Val> {
        let atomicity = self.atomicity(Op::Fence)?;
        Ok(self.out.fence(atomicity))
    }

    pub(super) fn va_arg(&mut self) -> Result<Val> {
        let list = self.typed_operand()?;
        self.lex.expect(b',')?;
        let ty = self.value_type()?;
        self.out.code.va_arg(list, ty)
    }
}
