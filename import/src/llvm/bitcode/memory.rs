//! Reads the instructions that reach memory.

use super::codes::{UPDATES, constant};
use super::stream::{Operands, malformed, signed};
use super::values::{Operand, Slot};
use super::{Reader, entry};
use crate::llvm::code::{Access, Val};
use crate::llvm::error::{Error, Result};
use crate::llvm::translate::{Atomicity, Update};
use crate::llvm::types::{Ty, address_space, alignment};
use warpline_ir::{Flags, Op, Order, Type};

/// 0 stands for none, and other numbers for one more than the logarithm.
pub fn encoded_alignment(code: u64) -> Result<Option<u32>> {
    code.checked_sub(1).map(|log| alignment(1 << log.min(63))).transpose()
}

fn order(code: u64) -> Result<Order> {
    use Order::*;
    entry(&[Relaxed, Relaxed, Acquire, Release, AcqRel, SeqCst], code.wrapping_sub(1), "memory order").copied()
}

fn volatile(code: u64) -> Flags {
    if code == 0 { Flags::empty() } else { Flags::VOLATILE }
}

impl Reader<'_> {
    pub(super) fn alloca(&mut self, operands: &mut Operands) -> Result<Val> {
        let &[ty, count_type, count, bits, ref space @ ..] = operands.0 else { return Err(malformed()) };
        let (ty, count_type) = (self.ty(ty)?, self.value_type(count_type)?);
        let is_one = matches!(self.slot(count), Slot::Constant(_, constant::INTEGER, &[number]) if signed(number) == 1);
        let count = (!is_one).then(|| self.value(Operand { id: count as u32, ty: count_type })).transpose()?;
        // Three flags lie between the two parts of the alignment.
        let align = encoded_alignment(bits & 0x1f | (bits >> 8 & 7) << 5)?;
        let pointer = Type::ptr(address_space(space.first().copied().unwrap_or(0))?);
        Ok(Val::new(Ty::of(pointer), self.out.code.alloca(pointer, ty, count, align)?))
    }

    /// Reads the order and the scope, and for `cmpxchg` the order on failure.
    fn atomicity(&self, operands: &mut Operands, op: Op) -> Result<Atomicity> {
        let (success, scope) = (order(operands.next()?)?, entry(&self.outline.sync_scopes, operands.next()?, "scope")?);
        let on_failure = (op == Op::AtomicCas).then(|| order(operands.next()?)).transpose()?;
        Ok(Atomicity::new(op, scope, success, on_failure))
    }

    /// Reads what follows the operands of a load or a store.
    #[inline]
    fn access(&mut self, operands: &mut Operands, pointer: Val, ty: Ty, atomic: Option<Op>) -> Result<Access> {
        let (align, flags) = (encoded_alignment(operands.next()?)?, volatile(operands.next()?));
        let atomicity = atomic.map(|op| self.atomicity(operands, op)).transpose()?;
        self.out.access(pointer, ty, flags, align, atomicity)
    }

    /// Reads what follows the operands of `atomicrmw` or `cmpxchg`.
    fn update_access(&mut self, operands: &mut Operands, pointer: Val, ty: Ty, op: Op) -> Result<Access> {
        let (flags, atomicity) = (volatile(operands.next()?), self.atomicity(operands, op)?);
        let _is_weak = (op == Op::AtomicCas).then(|| operands.optional());
        let align = encoded_alignment(operands.optional().unwrap_or(0))?;
        self.out.access(pointer, ty, flags, align, Some(atomicity))
    }

    pub(super) fn load(&mut self, operands: &mut Operands, is_atomic: bool) -> Result<Val> {
        let (pointer, ty) = (self.typed_value(operands)?, self.value_type(operands.next()?)?);
        let from = self.access(operands, pointer, ty, is_atomic.then_some(Op::AtomicLoad))?;
        self.out.load(ty, from, is_atomic)
    }

    pub(super) fn store(&mut self, operands: &mut Operands, is_atomic: bool) -> Result<Val> {
        let (pointer, val) = (self.typed_operand(operands)?, self.typed_value(operands)?);
        let pointer = self.value(pointer)?;
        let to = self.access(operands, pointer, val.ty, is_atomic.then_some(Op::AtomicStore))?;
        self.out.store(val, to, is_atomic)
    }

    /// Before LLVM 13 the record has no type for its value, which is left to the pointer's.
    pub(super) fn atomic_rmw(&mut self, operands: &mut Operands, has_type: bool) -> Result<Val> {
        let pointer = self.typed_value(operands)?;
        if !has_type && self.type_of(self.relative_id(&mut Operands(operands.0))?)?.is_none() {
            let error = Error::new("an `atomicrmw` from before LLVM 13 cannot come before its value's definition");
            return Err(error.help("write the module again with a later LLVM's `opt`, or as text with `llvm-dis`"));
        }
        let val = self.typed_value(operands)?;
        let update = Update(entry(&UPDATES, operands.next()?, "atomic operation")?);
        let at = self.update_access(operands, pointer, val.ty, Op::AtomicRmw)?;
        self.out.atomic_rmw(update, val, at)
    }

    pub(super) fn compare_exchange(&mut self, operands: &mut Operands) -> Result<Val> {
        let (pointer, expected) = (self.typed_value(operands)?, self.typed_value(operands)?);
        let new = self.next_value(operands, expected.ty)?;
        let at = self.update_access(operands, pointer, expected.ty, Op::AtomicCas)?;
        self.out.compare_exchange(expected, new, at)
    }

    pub(super) fn fence(&mut self, operands: &mut Operands) -> Result<Val> {
        Ok(self.out.fence(self.atomicity(operands, Op::Fence)?))
    }
}
