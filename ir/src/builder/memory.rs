//! Builder methods for addresses, memory and synchronisation.

use super::Builder;
use crate::{AtomicOp, Imm, Layout, Mem, Op, Type, Value};

impl Builder<'_> {
    /// Adds a stack slot, and returns its generic address.
    pub fn slot(&mut self, size: u32, align: u32) -> Value {
        let slot = self.slots.push(Layout { size, align });
        self.slot_addr(Type::PTR, slot)
    }

    /// [`Op::PtrAdd`].
    #[inline]
    pub fn ptr_add(&mut self, pointer: Value, index: Value, scale: u32) -> Value {
        self.op(Op::PtrAdd, self.ty(pointer), &[pointer, index], Imm::Scale(scale))
    }

    /// The pointer plus a constant number of bytes.
    pub fn ptr_offset(&mut self, pointer: Value, bytes: i64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.int(Type::I64, bytes);
        self.ptr_add(pointer, bytes, 1)
    }

    /// [`Op::Load`] from a naturally aligned address.
    pub fn load(&mut self, ty: Type, pointer: Value) -> Value {
        self.load_with(ty, pointer, Mem::natural(ty))
    }

    /// [`Op::Load`].
    #[inline]
    pub fn load_with(&mut self, ty: Type, pointer: Value, mem: Mem) -> Value {
        self.op(Op::Load, ty, &[pointer], Imm::Mem(mem))
    }

    /// [`Op::Store`] to a naturally aligned address.
    pub fn store(&mut self, pointer: Value, value: Value) -> Value {
        self.store_with(pointer, value, Mem::natural(self.ty(value)))
    }

    /// [`Op::Store`].
    #[inline]
    pub fn store_with(&mut self, pointer: Value, value: Value, mem: Mem) -> Value {
        self.op(Op::Store, Type::VOID, &[pointer, value], Imm::Mem(mem))
    }

    /// [`Op::AtomicRmw`], relaxed and at device scope.
    pub fn atomic_rmw(&mut self, op: AtomicOp, pointer: Value, value: Value) -> Value {
        let ty = self.ty(value);
        self.op(Op::AtomicRmw, ty, &[pointer, value], Imm::Mem(Mem::natural(ty).with_op(op)))
    }

    /// [`Op::MemCopy`] of a constant number of bytes.
    pub fn copy_bytes(&mut self, to: Value, from: Value, layout: Layout) -> Value {
        let size = self.int(Type::I64, layout.size.into());
        self.op(Op::MemCopy, Type::VOID, &[to, from, size], Imm::Mem(Mem::aligned(layout.align)))
    }

    /// [`Op::Barrier`].
    pub fn barrier(&mut self) -> Value {
        self.op(Op::Barrier, Type::VOID, &[], Imm::None)
    }
}
