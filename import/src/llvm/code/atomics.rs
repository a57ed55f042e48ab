//! Atomic accesses and fences.

use super::{Access, Code, Val};
use crate::llvm::error::{Result, bail};
use crate::llvm::types::Ty;
use smallvec::{SmallVec, smallvec};
use warpline_ir::intrinsic::wide_atomic;
use warpline_ir::wide::Limbs;
use warpline_ir::{AtomicOp, Imm, IntCond, Mem, MemScope, Op, Order, Type, Value};

impl Code {
    /// An atomic access of type `ty`. Operations that only move bits are done on integers.
    pub fn atomic(&mut self, op: Op, ty: Ty, operands: &[Val], at: Access) -> Result<Val> {
        if self.types.bits(ty) == Some(128) {
            return self.wide_atomic(op, ty, operands, at);
        }
        let Some(scalar) = ty.scalar().filter(|&scalar| scalar != Type::I1) else {
            bail!("atomics on `{}` are not supported: they take 8, 16, 32, 64 or 128 bits", self.types.show(ty));
        };
        self.types.check_pointer_bits(ty)?;
        let in_memory = if at.mem.op == AtomicOp::Exchange { scalar.as_int() } else { scalar };
        let mut args = SmallVec::<[Value; 3]>::from_slice(&[at.pointer]);
        for &operand in operands {
            self.expect_type(operand.ty, ty)?;
            args.push(self.b().reinterpret(in_memory, operand.first));
        }
        if op == Op::AtomicStore {
            self.emit(op, Type::VOID, &args, Imm::Mem(at.mem), at.flags);
            return Ok(Val::VOID);
        }
        let old = self.emit(op, in_memory, &args, Imm::Mem(at.mem), at.flags);
        Ok(Val::new(ty, self.b().reinterpret(scalar, old)))
    }

    pub fn fence(&mut self, order: Order, scope: MemScope) -> Val {
        self.b().op(Op::Fence, Type::VOID, &[], Imm::Mem(Mem::aligned(1).with_order(order, scope)));
        Val::VOID
    }

    /// Keeps the optimiser from moving accesses across it, and asks nothing of the device.
    pub fn compiler_fence(&mut self) -> Val {
        self.fence(Order::Relaxed, MemScope::Subgroup)
    }

    /// An access to 128 bits is an intrinsic, on a generic pointer and the halves of its operands.
    fn wide_atomic(&mut self, op: Op, ty: Ty, operands: &[Val], at: Access) -> Result<Val> {
        let (Mem { order, scope, offset, .. }, wide) = (at.mem, self.types.int(128)?);
        let Some(id) = wide_atomic(op, order, scope).filter(|_| at.mem.op == AtomicOp::Exchange) else {
            bail!("this atomic operation is not supported on `{}`", self.types.show(ty));
        };
        let pointer = self.space_cast(at.pointer, Type::PTR);
        let mut args: Limbs = smallvec![self.b().ptr_offset(pointer, offset.into())];
        for &operand in operands {
            self.expect_type(operand.ty, ty)?;
            let bits = self.bitcast(operand, wide)?;
            args.extend_from_slice(self.leaves(&bits));
        }
        if order == Order::SeqCst {
            self.fence(order, scope);
        }
        let access = self.b().intrinsic(id, &args);
        if op == Op::AtomicStore {
            return Ok(Val::VOID);
        }
        let old = self.pack(wide, &Limbs::from_iter(self.body.results(access)));
        self.bitcast(old, ty)
    }

    /// Replaces a number by what `update` makes of it, in a loop around a compare-exchange. Gives the old number.
    pub fn atomic_loop(
        &mut self,
        ty: Ty,
        at: Access,
        update: impl FnOnce(&mut Self, Val) -> Result<Val>,
    ) -> Result<Val> {
        let int = self.types.int(self.types.bits(ty).unwrap_or(0))?;
        let relaxed = Access { mem: at.mem.with_order(Order::Relaxed, at.mem.scope), ..at };
        let first = self.atomic(Op::AtomicLoad, int, &[], relaxed)?;
        let (retry, done, first) = (self.body.add_block(), self.body.add_block(), self.copy_leaves(first));
        self.b().jump(retry, &first);

        self.block = retry;
        let expected = self.fill(int, |body, leaf| body.add_param(retry, leaf));
        let old = self.bitcast(expected, ty)?;
        let new = update(self, old).and_then(|new| self.bitcast(new, int))?;
        let seen = self.atomic(Op::AtomicCas, int, &[expected, new], at)?;
        let (succeeded, seen) = (self.icmp(IntCond::Eq, seen, expected)?, self.copy_leaves(seen));
        self.b().branch_with(succeeded.first, (done, &[]), (retry, &seen));
        self.block = done;
        Ok(old)
    }
}
