//! Loads, stores and copies.

use super::addresses::Region;
use super::operands::mismatch;
use super::{Address, Operation, Translator, Val};
use crate::shader::{Lanes, Outcome};
use crate::spirv::binary::{Id, take};
use crate::spirv::errors::invalid;
use crate::spirv::ids::{Constant, Def};
use crate::spirv::types::{Kind, Sequence, TypeId};
use spirv::{MemoryAccess, Scope};
use warpline_ir::{Flags, Imm, IntCond, Layout, Mem, Op, Type, Value};

impl Address {
    pub(super) fn mem(self) -> Mem {
        Mem::aligned(self.align).advanced(self.offset as i32)
    }

    pub(super) fn check_writable(self) -> Outcome {
        if self.is_read_only { Err(invalid("this writes to memory that is only for reading")) } else { Ok(()) }
    }
}

impl Translator<'_, '_> {
    pub(super) fn local_variable(&mut self, it: Operation, id: Id) -> Outcome<Val> {
        let Kind::Pointer(pointer) = self.reader.types[self.ty(it.result_type)?].kind else {
            return Err(self.reader.ids.is_not(it.result_type, "a pointer type"));
        };
        let initializer = it.operands.get(1).copied();
        if let Some(table) = self.reader.unwritten_table(id, pointer.pointee, initializer)? {
            let base = self.b.global_addr(Type::PTR, table);
            return Ok(Val::Pointer(Address { is_read_only: true, ..self.local_address(base, pointer.pointee) }));
        }
        self.initialized_slot(pointer.pointee, id, initializer).map(Val::Pointer)
    }

    /// A variable with no initialiser starts as zero.
    pub(super) fn initialized_slot(&mut self, ty: TypeId, id: Id, initializer: Option<Id>) -> Outcome<Address> {
        let slot = self.new_slot(ty, id)?;
        match initializer {
            Some(value) => self.write(slot, value).map(|()| slot),
            None => self.clear(slot).map(|()| slot),
        }
    }

    /// An address as an access with these memory operands uses it, and the operands after those.
    pub(super) fn with_access<'o>(&self, mut address: Address, operands: &'o [u32]) -> Outcome<(Address, &'o [u32])> {
        let Some((&mask, mut rest)) = operands.split_first() else { return Ok((address, operands)) };
        let access = MemoryAccess::from_bits_retain(mask);
        address.is_volatile |= access.contains(MemoryAccess::VOLATILE);
        if access.contains(MemoryAccess::ALIGNED) {
            rest = take::<1>(rest)?.1;
        }
        for _ in (access & (MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE)).iter() {
            let scope;
            ([scope], rest) = take(rest)?;
            // Within a workgroup, the IR's barriers make all accesses visible.
            let is_near =
                matches!(Scope::from_u32(self.reader.literal(scope)?), Some(Scope::Workgroup | Scope::Subgroup));
            address.is_volatile |= !is_near && address.region == Region::Buffer;
        }
        Ok((address, rest))
    }

    pub(super) fn load(&mut self, it: Operation) -> Outcome<Val> {
        let ([pointer], access) = take(it.operands)?;
        let from = match self.value(pointer)? {
            (_, Val::Pointer(address)) => self.with_access(address, access)?.0,
            (ty, handles) if matches!(self.reader.types[ty].kind, Kind::Pointer(_)) => return Ok(handles),
            _ => return Err(self.reader.ids.is_not(pointer, "a pointer")),
        };
        if self.reader.types[from.ty].leaves.is_some() {
            return self.load_lanes(from).map(Val::Lanes);
        }
        let copy = self.new_slot(from.ty, it.result_type)?;
        self.copy(copy, from).map(|()| Val::Memory(copy))
    }

    pub(super) fn store(&mut self, operands: &[u32]) -> Outcome {
        let ([pointer, value], access) = take(operands)?;
        let to = self.pointer(pointer)?;
        self.write(self.with_access(to, access)?.0, value)
    }

    pub(super) fn copy_memory(&mut self, operands: &[u32]) -> Outcome {
        let ([to, from], access) = take(operands)?;
        let (to, from) = (self.pointer(to)?, self.pointer(from)?);
        let (to, second) = self.with_access(to, access)?;
        self.copy(to, self.with_access(from, if second.is_empty() { access } else { second })?.0)
    }

    pub(super) fn is_volatile(&self, address: Address) -> bool {
        matches!(address.region, Region::Shared | Region::Buffer)
            && (address.is_volatile || self.reader.types[address.ty].has_volatile)
    }

    /// The flags of an access to all that is at an address.
    fn access_flags(&mut self, address: Address) -> Flags {
        let ty = &self.reader.types[address.ty];
        if address.region == Region::Interface {
            self.reader.used_members.extend(ty.members().iter().map(|member| member.target));
        }
        if self.is_volatile(address) { Flags::VOLATILE } else { Flags::empty() }
    }

    pub(super) fn load_lanes(&mut self, from: Address) -> Outcome<Lanes> {
        self.refuse_handles(from.ty)?;
        let (flags, b) = (self.access_flags(from), &mut self.b);
        Ok(Lanes::from_iter(self.reader.types[from.ty].leaves().iter().map(|&(leaf, offset)| {
            let held = if leaf == Type::I1 { Type::I32 } else { leaf };
            let value =
                b.load_with(held, from.base, Address { offset: from.offset.wrapping_add(offset), ..from }.mem());
            b.flag(value, flags);
            if leaf == held { value } else { b.icmp(IntCond::Ne, value, 0) }
        })))
    }

    pub(super) fn store_lanes(&mut self, to: Address, lanes: &[Value]) -> Outcome {
        to.check_writable().and_then(|()| self.refuse_handles(to.ty))?;
        if !self.fits(lanes, to.ty) {
            return Err(invalid("a value is stored through a pointer to another type"));
        }
        let (flags, b) = (self.access_flags(to), &mut self.b);
        for (&lane, &(leaf, offset)) in lanes.iter().zip(self.reader.types[to.ty].leaves()) {
            let held = if leaf == Type::I1 { b.convert(Op::ZExt, Type::I32, lane) } else { lane };
            let store = b.store_with(to.base, held, Address { offset: to.offset.wrapping_add(offset), ..to }.mem());
            b.flag(store, flags);
        }
        Ok(())
    }

    /// Stores the value with this id.
    pub(super) fn write(&mut self, to: Address, id: Id) -> Outcome {
        if self.reader.types[to.ty].leaves.is_some() {
            return self.lanes(id, to.ty).and_then(|lanes| self.store_lanes(to, &lanes));
        }
        match self.reader.ids.get(id)? {
            Def::Constant(_, Constant::Zero) => self.clear(to),
            Def::Constant(ty, Constant::Parts(parts)) => match self.table(id, ty)? {
                // Where spirv-opt inlines a function, it stores each variable's initialiser again.
                Some(table) if (table.base, table.offset) == (to.base, to.offset) => Ok(()),
                Some(table) => self.copy(to, table),
                None => self.write_parts(to, parts),
            },
            Def::Memory(from) => self.copy(to, from),
            _ => Err(mismatch(id)),
        }
    }

    pub(super) fn write_parts(&mut self, to: Address, parts: &[Id]) -> Outcome {
        self.reader.check_part_count(to.ty, parts.len())?;
        self.spend(parts.len())?;
        (0..).zip(parts).try_for_each(|(position, &part)| self.part(to, position).and_then(|to| self.write(to, part)))
    }

    fn table(&mut self, constant: Id, ty: TypeId) -> Outcome<Option<Address>> {
        let base = self.reader.table(constant, ty)?.map(|table| self.b.global_addr(Type::PTR, table));
        Ok(base.map(|base| self.local_address(base, ty)))
    }

    pub(super) fn constant_in_memory(&mut self, id: Id, ty: TypeId) -> Outcome<Address> {
        self.table(id, ty)?.map_or_else(|| self.initialized_slot(ty, id, Some(id)), Ok)
    }

    /// The address of a value that is kept in memory, in the layout of `ty`.
    pub(super) fn in_memory(&mut self, id: Id, ty: TypeId) -> Outcome<Value> {
        match self.value(id)?.1 {
            Val::Memory(address)
                if address.ty == ty && address.mem().align() >= self.local_address(address.base, ty).align =>
            {
                Ok(self.flatten(address))
            }
            _ => Ok(self.initialized_slot(ty, id, Some(id))?.base),
        }
    }

    /// How to write all the bytes at an address at once, if that can be done. Padding that others see is left as it is.
    fn whole_bytes(&self, to: Address) -> Option<Layout> {
        let ty = &self.reader.types[to.ty];
        let size = self.reader.pool.number(ty.size).filter(|_| to.region == Region::Private || !ty.has_padding)?;
        Some(Layout { size, align: to.mem().align() })
    }

    /// Copies between two types that differ at most in their layout.
    pub(super) fn copy(&mut self, to: Address, from: Address) -> Outcome {
        to.check_writable().and_then(|()| self.spend(1))?;
        let (own, other) = (&self.reader.types[to.ty], &self.reader.types[from.ty]);
        match (&own.kind, &other.kind, self.whole_bytes(to)) {
            _ if own.has_runtime_array || other.has_runtime_array => Err(invalid("a run-time array is copied")),
            _ if other.leaves.is_some() => self.load_lanes(from).and_then(|lanes| self.store_lanes(to, &lanes)),
            (_, _, Some(Layout { size, align })) if to.ty == from.ty => {
                let flags = self.access_flags(to) | self.access_flags(from);
                let (layout, [to, from]) =
                    (Layout { size, align: align.min(from.mem().align()) }, [to, from].map(|it| self.flatten(it)));
                let copy = self.b.copy_bytes(to, from, layout);
                self.b.flag(copy, flags);
                Ok(())
            }
            (Kind::Struct(own), Kind::Struct(other), _) if own.len() == other.len() => (0..own.len() as u32)
                .try_for_each(|at| {
                    let (to, from) = (self.part(to, at)?, self.part(from, at)?);
                    self.copy(to, from)
                }),
            (&Kind::Sequence(own), &Kind::Sequence(other), _) if own.length == other.length => {
                self.repeat(to, own, |this, to, index| {
                    let from = this.element(from, other.element, index, other.stride)?;
                    this.copy(to, from)
                })
            }
            _ => Err(invalid("a value is copied to memory of another type")),
        }
    }

    fn clear(&mut self, to: Address) -> Outcome {
        to.check_writable().and_then(|()| self.spend(1))?;
        let ty = &self.reader.types[to.ty];
        match (&ty.kind, self.whole_bytes(to)) {
            _ if ty.has_runtime_array => Err(invalid("a run-time array is stored")),
            _ if ty.leaves.is_some() => {
                let zeros = Lanes::from_iter(ty.leaves().iter().map(|&(leaf, _)| self.b.constant(leaf, 0)));
                self.store_lanes(to, &zeros)
            }
            (_, Some(Layout { size, align })) => {
                let operands = [self.flatten(to), self.b.int(Type::I8, 0), self.b.int(Type::I64, size.into())];
                let (fill, flags) = (
                    self.b.op(Op::MemSet, Type::VOID, &operands, Imm::Mem(Mem::aligned(align))),
                    self.access_flags(to),
                );
                self.b.flag(fill, flags);
                Ok(())
            }
            (&Kind::Sequence(sequence), _) => self.repeat(to, sequence, |this, element, _| this.clear(element)),
            _ => (0..ty.members().len() as u32)
                .try_for_each(|at| self.part(to, at).and_then(|member| self.clear(member))),
        }
    }

    /// Writes a loop over an array. `body` gets each element and its index.
    fn repeat(
        &mut self,
        array: Address,
        sequence: Sequence,
        body: impl FnOnce(&mut Self, Address, Value) -> Outcome,
    ) -> Outcome {
        let (length, zero) = (self.length(array, sequence)?, self.b.int(Type::I32, 0));
        let (again, done) = (self.b.add_block(), self.b.add_block());
        let index = self.b.add_param(again, Type::I32);
        self.b.jump(again, &[zero]);
        self.b.switch_to(again);
        let element = self.element(array, sequence.element, index, sequence.stride)?;
        body(self, element, index)?;
        let next = self.b.add(index, 1);
        let has_more = self.b.icmp(IntCond::Ult, next, length);
        self.b.branch_with(has_more, (again, &[next]), (done, &[]));
        self.b.switch_to(done);
        Ok(())
    }
}
