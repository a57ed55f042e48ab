//! Indexing, loads, stores and atomics.

use super::{Address, Expr, Translator, Val};
use crate::naga_in::Outcome;
use crate::naga_in::builtins;
use crate::naga_in::types::Ty;
use crate::shader::{Lanes, builtins::extremes};
use naga::{AddressSpace, AtomicFunction, MemoryDecorations, ScalarKind, StorageAccess, TypeInner};
use warpline_ir::{AtomicOp, EntityRef, Flags, Imm, Init, IntCond, Mem, MemScope, Op, Order, Type, Value, Var};

impl Translator<'_, '_> {
    pub(super) fn new_slot(&mut self, ty: Ty) -> Address {
        let layout = self.program.types.facts(ty).layout;
        Address::new(self.b.slot(layout.size, layout.align))
    }

    pub(super) fn pointer(&mut self, address: Address) -> Value {
        self.b.ptr_offset(address.pointer, address.offset.into())
    }

    /// The bytes from an address to the end of its buffer.
    pub(super) fn room(&mut self, address: Address) -> Value {
        if address.offset == 0 { address.room } else { self.b.sub(address.room, i64::from(address.offset)) }
    }

    pub(super) fn array_length(&mut self, array: Address, ty: Ty) -> Value {
        let (room, stride) = (self.room(array), self.program.types.elements(ty).1);
        match stride.is_power_of_two() {
            true => self.b.lshr(room, i64::from(stride.trailing_zeros())),
            false => self.b.binary(Op::UDiv, room, i64::from(stride)),
        }
    }

    pub(super) fn access_at(&mut self, base: Expr, position: u32) -> Outcome<Val> {
        let (value, ty) = (self.value(base)?, self.ty(base));
        if self.program.types.members(ty).is_none() && self.program.types.elements(ty).2.is_none() && position != 0 {
            let index = self.b.int(Type::I32, position.into());
            return self.access(base, index);
        }
        let part = self.program.types.part(ty, position);
        let first = part.first_leaf as usize;
        Ok(match value {
            Val::Scalars(lanes) => {
                let count = self.program.types.facts(part.ty).leaves.unwrap_or(0) as usize;
                Val::Scalars(Lanes::from_slice(&lanes[first..first + count]))
            }
            Val::Variables(var) => Val::Variables(Var::new(var.index() + first)),
            Val::Memory(address) => self.part_in_memory(base, address.advanced(part.offset), part.ty),
        })
    }

    /// An index that is out of bounds, or negative, chooses the last element.
    pub(super) fn access(&mut self, base: Expr, index: Value) -> Outcome<Val> {
        let ty = self.ty(base);
        let (element, stride, length) = self.program.types.elements(ty);
        let index = self.b.resize_unsigned(Type::I32, index);
        if let Val::Scalars(lanes) = self.value(base)? {
            let mut choices = lanes.chunks(lanes.len() / length.unwrap_or(1) as usize).enumerate().rev();
            let mut chosen = choices.next().map(|(_, last)| Lanes::from_slice(last)).unwrap_or_default();
            for (position, choice) in choices {
                let is_this = self.b.icmp(IntCond::Eq, index, position as i64);
                chosen.iter_mut().zip(choice).for_each(|(lane, &own)| *lane = self.b.select(is_this, own, *lane));
            }
            return Ok(Val::Scalars(chosen));
        }
        let address = self.address(base)?;
        let last = match length {
            Some(length) => self.b.int(Type::I32, i64::from(length) - 1),
            None => {
                let length = self.array_length(address, ty);
                self.b.sub(length, 1)
            }
        };
        let index = self.b.binary(Op::UMin, index, last);
        let pointer = self.b.ptr_add(address.pointer, index, stride);
        Ok(self.part_in_memory(base, Address { pointer, ..address }, element))
    }

    /// Part of a pointer is a pointer, and part of a value is a value.
    fn part_in_memory(&mut self, whole: Expr, address: Address, ty: Ty) -> Val {
        if self.inner(whole).pointer_space().is_some() || self.program.types.facts(ty).leaves.is_none() {
            return Val::Memory(address);
        }
        Val::Scalars(self.load_scalars(Op::Load, address, ty))
    }

    fn mem(&self, address: Address, ty: Ty) -> Mem {
        Mem::aligned(self.program.types.facts(ty).layout.align).with_offset(address.offset as i32)
    }

    fn load_scalars(&mut self, op: Op, address: Address, ty: Ty) -> Lanes {
        let (mem, leaves) = (self.mem(address, ty), self.program.types.leaves(ty));
        Lanes::from_iter(leaves.into_iter().map(|(leaf, offset)| {
            let held = if leaf == Type::I1 { Type::I32 } else { leaf };
            let value = self.b.op(op, held, &[address.pointer], Imm::Mem(mem.advanced(offset as i32)));
            if leaf == held { value } else { self.b.icmp(IntCond::Ne, value, 0) }
        }))
    }

    /// How to access what `pointer` points to, if that is an atomic.
    fn atomic_mem(&self, pointer: Expr, address: Address) -> Option<Mem> {
        let TypeInner::Pointer { base, space } = *self.inner(pointer) else { return None };
        let scope = if space == AddressSpace::WorkGroup { MemScope::Workgroup } else { MemScope::Device };
        let is_atomic = matches!(self.program.source.types[base].inner, TypeInner::Atomic(_));
        is_atomic.then(|| self.mem(address, self.ty(pointer)).with_order(Order::Relaxed, scope))
    }

    /// Makes an access through `pointer`, and marks it if that leads into a volatile buffer.
    pub(super) fn through<T>(&mut self, pointer: Expr, access: impl FnOnce(&mut Self) -> T) -> T {
        let is_volatile = self.is_volatile(pointer);
        let before = self.b.num_values();
        let outcome = access(self);
        if is_volatile {
            for value in (before..self.b.num_values()).map(Value::new) {
                if matches!(self.b[value].op, Op::Load | Op::Store | Op::MemCopy | Op::MemSet) {
                    self.b.flag(value, Flags::VOLATILE);
                }
            }
        }
        outcome
    }

    fn is_volatile(&self, pointer: Expr) -> bool {
        let Some(AddressSpace::Storage { access }) = self.inner(pointer).pointer_space() else { return false };
        let variable = || self.function.and_then(|(function, _)| function.originating_global(pointer));
        let decorations = |global: naga::Handle<naga::GlobalVariable>| {
            self.program.source.global_variables[global].memory_decorations
        };
        access.contains(StorageAccess::STORE)
            && (self.program.has_volatile
                || variable().is_some_and(|it| decorations(it).contains(MemoryDecorations::VOLATILE)))
    }

    pub(super) fn load(&mut self, pointer: Expr) -> Outcome<Val> {
        let ty = self.ty(pointer);
        let leaves = self.program.types.facts(ty).leaves;
        if let Val::Variables(first) = self.value(pointer)? {
            let vars = (first.index()..).take(leaves.unwrap_or(0) as usize);
            return Ok(Val::Scalars(vars.map(|var| self.b.get(Var::new(var))).collect()));
        }
        let address = self.address(pointer)?;
        Ok(match (self.atomic_mem(pointer, address), leaves) {
            (Some(mem), _) => {
                let held = self.program.types.leaves(ty)[0].0;
                self.b.op(Op::AtomicLoad, held, &[address.pointer], Imm::Mem(mem)).into()
            }
            (None, Some(_)) => Val::Scalars(self.load_scalars(Op::Load, address, ty)),
            (None, None) => {
                let copy = self.new_slot(ty);
                self.write(copy, &Val::Memory(address), ty);
                Val::Memory(copy)
            }
        })
    }

    pub(super) fn uniform_load(&mut self, pointer: Expr) -> Outcome<Val> {
        let (address, ty) = (self.address(pointer)?, self.ty(pointer));
        if self.program.types.facts(ty).leaves.is_some() {
            return Ok(Val::Scalars(self.load_scalars(Op::UniformLoad, address, ty)));
        }
        self.b.barrier();
        let copy = self.load(pointer);
        self.b.barrier();
        copy
    }

    pub(super) fn store(&mut self, pointer: Expr, value: Expr) -> Outcome {
        let (target, ty, value) = (self.value(pointer)?, self.ty(pointer), self.value(value)?);
        let is_buffer = matches!(self.inner(pointer).pointer_space(), Some(AddressSpace::Storage { .. }));
        match (&target, &value) {
            (&Val::Memory(to), Val::Scalars(lanes)) if let Some(mem) = self.atomic_mem(pointer, to) => {
                self.b.op(Op::AtomicStore, Type::VOID, &[to.pointer, lanes[0]], Imm::Mem(mem));
            }
            (&Val::Memory(to), &Val::Memory(from)) if is_buffer => self.copy_around_padding(to, from, ty),
            _ => self.assign(&target, &value, ty),
        }
        Ok(())
    }

    pub(super) fn assign(&mut self, target: &Val, value: &Val, ty: Ty) {
        match (target, value) {
            (Val::Variables(first), Val::Scalars(lanes)) => {
                lanes.iter().zip(first.index()..).for_each(|(&lane, var)| self.b.set(Var::new(var), lane));
            }
            (&Val::Memory(to), _) => self.write(to, value, ty),
            _ => {}
        }
    }

    pub(super) fn write(&mut self, to: Address, value: &Val, ty: Ty) {
        let layout = self.program.types.facts(ty).layout;
        match value {
            Val::Scalars(lanes) => {
                let mem = self.mem(to, ty);
                for (&lane, (leaf, offset)) in lanes.iter().zip(self.program.types.leaves(ty)) {
                    let held = if leaf == Type::I1 { self.b.convert(Op::ZExt, Type::I32, lane) } else { lane };
                    self.b.store_with(to.pointer, held, mem.advanced(offset as i32));
                }
            }
            _ if self.table_of(value).is_some_and(|table| self.program.module[table].init == Init::Zero) => {
                let operands = [self.pointer(to), self.b.int(Type::I8, 0), self.b.int(Type::I64, layout.size.into())];
                self.b.op(Op::MemSet, Type::VOID, &operands, Imm::Mem(Mem::aligned(layout.align)));
            }
            &Val::Memory(from) => {
                let (to, from) = (self.pointer(to), self.pointer(from));
                self.b.copy_bytes(to, from, layout);
            }
            Val::Variables(_) => {}
        }
    }

    /// The padding in a buffer is the host's, so a store leaves it as it is.
    fn copy_around_padding(&mut self, to: Address, from: Address, ty: Ty) {
        let facts = self.program.types.facts(ty);
        if facts.leaves.is_some() {
            let value = Val::Scalars(self.load_scalars(Op::Load, from, ty));
            return self.write(to, &value, ty);
        }
        if !facts.has_padding {
            return self.write(to, &Val::Memory(from), ty);
        }
        if let Some(members) = self.program.types.members(ty).map(<[_]>::to_vec) {
            for member in members {
                self.copy_around_padding(to.advanced(member.offset), from.advanced(member.offset), member.ty);
            }
            return;
        }
        let (element, stride, length) = self.program.types.elements(ty);
        let (repeat, done, zero) = (self.b.add_block(), self.b.add_block(), self.b.int(Type::I32, 0));
        let index = self.b.add_param(repeat, Type::I32);
        self.b.jump(repeat, &[zero]);
        self.b.switch_to(repeat);
        let [to, from] =
            [to, from].map(|side| Address { pointer: self.b.ptr_add(side.pointer, index, stride), ..side });
        self.copy_around_padding(to, from, element);
        let next = self.b.add(index, 1);
        let more = self.b.icmp(IntCond::Ult, next, i64::from(length.unwrap_or(1)));
        self.b.branch_with(more, (repeat, &[next]), (done, &[]));
        self.b.switch_to(done);
    }

    pub(super) fn atomic(&mut self, pointer: Expr, function: AtomicFunction, operand: Expr) -> Outcome<Val> {
        let (address, value) = (self.address(pointer)?, self.scalar(operand)?);
        let mem = self.atomic_mem(pointer, address).ok_or_else(|| self.unsupported("an atomic on a plain variable"))?;
        let (ty, kind) = (self.b.ty(value), self.ty(pointer).shape().0.kind);
        let value =
            if ty.is_float() && function == AtomicFunction::Subtract { self.b.unary(Op::FNeg, value) } else { value };
        let op = match (function, kind) {
            (AtomicFunction::Exchange { compare: Some(expected) }, _) => {
                let expected = self.scalar(expected)?;
                let old = self.b.op(Op::AtomicCas, ty, &[address.pointer, expected, value], Imm::Mem(mem));
                return Ok(Val::Scalars(smallvec::smallvec![old, self.b.icmp(IntCond::Eq, old, expected)]));
            }
            (AtomicFunction::Exchange { compare: None }, _) => AtomicOp::Exchange,
            (AtomicFunction::Add | AtomicFunction::Subtract, ScalarKind::Float) => AtomicOp::FAdd,
            (AtomicFunction::Add, _) => AtomicOp::Add,
            (AtomicFunction::Subtract, _) => AtomicOp::Sub,
            (AtomicFunction::And, _) => AtomicOp::And,
            (AtomicFunction::InclusiveOr, _) => AtomicOp::Or,
            (AtomicFunction::ExclusiveOr, _) => AtomicOp::Xor,
            (AtomicFunction::Min, _) => extremes(builtins::kind(kind)).0,
            (AtomicFunction::Max, _) => extremes(builtins::kind(kind)).1,
        };
        Ok(self.b.op(Op::AtomicRmw, ty, &[address.pointer, value], Imm::Mem(mem.with_op(op))).into())
    }
}
