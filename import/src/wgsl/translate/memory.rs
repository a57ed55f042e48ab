//! Variables, indexing, loads and stores.

use super::{Address, Translator, Val};
use crate::shader::Lanes;
use crate::wgsl::code::{GlobalKind, InstId, Op as Code};
use crate::wgsl::constants::Constant;
use crate::wgsl::error::Outcome;
use crate::wgsl::types::{Length, Scalar, Space, Ty};
use warpline_ir::{EntityRef, Flags, Imm, IntCond, Mem, Op, Type, Value, Var};

impl Translator<'_, '_> {
    pub fn new_slot(&mut self, ty: Ty) -> Address {
        let layout = self.shader.types.facts(ty).layout;
        Address::new(self.b.slot(layout.size, layout.align))
    }

    pub fn zero(&mut self, ty: Ty) -> Val {
        if self.shader.types.facts(ty).is_scalarised { self.constant_scalars(Constant::ZERO, ty) } else { Val::Zero }
    }

    pub fn local(&mut self, ty: Ty, initial: Option<InstId>, needs_address: bool) -> Val {
        let value = initial.map(|initial| self.value(initial)).unwrap_or_else(|| self.zero(ty));
        let variable = match value {
            Val::Scalars(start, count) if !needs_address => {
                let mut add = |lane: u32| self.b.variable(self.b.ty(self.program.scalars[lane as usize]));
                let first = add(start);
                (start + 1..start + count).for_each(|lane| _ = add(lane));
                Val::Variables(first)
            }
            _ => Val::Memory(self.new_slot(ty)),
        };
        self.assign(variable, value, ty);
        variable
    }

    /// Where a pointer leads, or where a value lies that is kept in memory.
    pub fn address(&mut self, inst: InstId) -> Outcome<Address> {
        match self.value(inst) {
            Val::Memory(address) => Ok(address),
            Val::Zero => self.table(Constant::ZERO, self.shader.code[inst].ty, self.shader.code[inst].at),
            _ => unreachable!("what needs an address is in memory"),
        }
    }

    pub fn pointer(&mut self, address: Address) -> Value {
        self.b.ptr_offset(address.pointer, address.offset.into())
    }

    /// The size in bytes of what lies at an address.
    pub fn room(&mut self, address: Address, ty: Ty) -> Value {
        match (self.shader.types.facts(ty), address.offset) {
            (facts, _) if !facts.is_open() => self.b.int(Type::I32, facts.layout.size.into()),
            (_, 0) => address.room,
            (_, offset) => self.b.sub(address.room, i64::from(offset)),
        }
    }

    pub fn length(&mut self, array: Address, ty: Ty) -> Value {
        let (room, stride) = (self.room(array, ty), self.shader.types.tail(ty).1);
        match stride.is_power_of_two() {
            true => self.b.lshr(room, i64::from(stride.trailing_zeros())),
            false => self.b.binary(Op::UDiv, room, i64::from(stride)),
        }
    }

    /// A member or an element. Part of a pointer is a pointer, and part of a value is a value.
    pub fn part(&mut self, whole: Val, ty: Ty, position: u32, is_pointer: bool) -> Val {
        let part = self.shader.types.part(ty, position);
        match whole {
            Val::Scalars(start, _) => Val::Scalars(start + part.first_scalar, self.shader.types.facts(part.ty).scalars),
            Val::Variables(first) => Val::Variables(Var::new(first.index() + part.first_scalar as usize)),
            Val::Memory(address) => self.in_memory(address.advanced(part.offset), part.ty, is_pointer),
            Val::Zero => self.zero(part.ty),
        }
    }

    fn in_memory(&mut self, address: Address, ty: Ty, is_pointer: bool) -> Val {
        match is_pointer || !self.shader.types.facts(ty).is_scalarised {
            true => Val::Memory(address),
            false => self.load_scalars(Op::Load, address, ty),
        }
    }

    /// An index that is out of bounds, or negative, chooses the last element.
    pub fn element(&mut self, whole: InstId, index: InstId, element: Ty) -> Val {
        let (ty, facts) = (self.shader.code[whole].ty, self.shader.types.facts(element));
        let (count, index) = (self.shader.types.part_count(ty), self.scalar(index));
        let index = self.b.resize_unsigned(Type::I32, index);
        let Val::Memory(address) = self.value(whole) else {
            let Val::Scalars(..) = self.value(whole) else { return self.zero(element) };
            let lanes = self.lanes(whole);
            if self.program.options.check_indexes {
                let last = self.b.int(Type::I32, i64::from(count) - 1);
                self.program.options.clamp_index(&mut self.b, index, last);
            }
            let mut choices = lanes.chunks(facts.scalars as usize).enumerate().rev();
            let mut chosen = choices.next().map(|(_, last)| Lanes::from_slice(last)).unwrap_or_default();
            for (position, choice) in choices {
                let is_this = self.b.icmp(IntCond::Eq, index, position as i64);
                chosen.iter_mut().zip(choice).for_each(|(lane, &own)| *lane = self.b.select(is_this, own, *lane));
            }
            return self.keep(&chosen);
        };
        let is_fixed = matches!(self.shader.types.facts(ty).length, Length::Fixed(_));
        // The output's own clamp keeps an index within its variable, but not within a part of that.
        let is_variable =
            matches!(self.shader.code[whole].op, Code::Global(_) | Code::Local { .. } | Code::Constant(_));
        let index = if self.program.options.stays_wgsl && matches!(ty, Ty::Composite(_)) && (is_variable || !is_fixed) {
            index
        } else {
            let last = if is_fixed {
                self.b.int(Type::I32, i64::from(count) - 1)
            } else {
                let length = self.length(address, ty);
                self.b.sub(length, 1)
            };
            self.program.options.clamp_index(&mut self.b, index, last)
        };
        let pointer = self.b.ptr_add(address.pointer, index, facts.stride());
        self.in_memory(Address { pointer, ..address }, element, self.shader.code[whole].memory.is_some())
    }

    pub fn mem(&self, address: Address, ty: Ty) -> Mem {
        Mem::aligned(self.shader.types.facts(ty).layout.align).with_offset(address.offset as i32)
    }

    pub fn load_scalars(&mut self, op: Op, address: Address, ty: Ty) -> Val {
        let (mem, leaves) = (self.mem(address, ty), self.shader.types.leaves(ty));
        self.build(leaves.len(), |this, position| {
            let (scalar, offset) = leaves[position];
            let held = if scalar == Scalar::Bool { Type::I32 } else { scalar.ir() };
            let value = this.b.op(op, held, &[address.pointer], Imm::Mem(mem.advanced(offset as i32)));
            if scalar == Scalar::Bool { this.b.icmp(IntCond::Ne, value, 0) } else { value }
        })
    }

    pub fn load(&mut self, pointer: InstId, ty: Ty) -> Val {
        let (facts, first_new) = (self.shader.types.facts(ty), self.b.num_values());
        let value = match self.value(pointer) {
            Val::Variables(first) => {
                self.build(facts.scalars as usize, |this, lane| this.b.get(Var::new(first.index() + lane)))
            }
            Val::Memory(address) if facts.is_scalarised => self.load_scalars(Op::Load, address, ty),
            whole => {
                let copy = self.new_slot(ty);
                self.write(copy, whole, ty);
                Val::Memory(copy)
            }
        };
        self.mark_volatile(pointer, first_new);
        value
    }

    pub fn store(&mut self, pointer: InstId, value: InstId) {
        let (inst, value, first_new) = (&self.shader.code[pointer], self.value(value), self.b.num_values());
        match self.value(pointer) {
            Val::Memory(to) if inst.memory.is_some_and(|memory| memory.space == Space::Storage) => {
                self.write_around_padding(to, value, inst.ty);
            }
            target => self.assign(target, value, inst.ty),
        }
        self.mark_volatile(pointer, first_new);
    }

    /// Marks the accesses from `first_new` on, if `pointer` may lead into a volatile buffer.
    fn mark_volatile(&mut self, pointer: InstId, first_new: usize) {
        let code = &self.shader.code;
        let is_volatile = self.program.has_volatile
            && code[pointer].memory.is_some_and(|memory| memory.space == Space::Storage && memory.is_writable)
            && match code[code.root(pointer)].op {
                Code::Global(id) => {
                    matches!(self.shader.globals[id].kind, GlobalKind::Variable { is_volatile: true, .. })
                }
                _ => true,
            };
        for value in (first_new..if is_volatile { self.b.num_values() } else { 0 }).map(Value::new) {
            if matches!(self.b[value].op, Op::Load | Op::Store | Op::MemCopy | Op::MemSet) {
                self.b.flag(value, Flags::VOLATILE);
            }
        }
    }

    fn assign(&mut self, target: Val, value: Val, ty: Ty) {
        match (target, value) {
            (Val::Variables(first), Val::Scalars(start, count)) => {
                let lanes = &self.program.scalars[start as usize..][..count as usize];
                lanes.iter().zip(first.index()..).for_each(|(&lane, variable)| self.b.set(Var::new(variable), lane));
            }
            (Val::Memory(to), _) => self.write(to, value, ty),
            _ => unreachable!("only a variable is assigned"),
        }
    }

    pub fn write(&mut self, to: Address, value: Val, ty: Ty) {
        let layout = self.shader.types.facts(ty).layout;
        match value {
            Val::Scalars(start, _) => {
                let (mem, mut lanes) = (self.mem(to, ty), self.program.scalars[start as usize..].iter());
                self.shader.types.each_leaf(ty, 0, &mut |scalar, offset| {
                    let lane = lanes.next().copied().unwrap_or(Value::NONE);
                    let held = if scalar == Scalar::Bool { self.b.convert(Op::ZExt, Type::I32, lane) } else { lane };
                    self.b.store_with(to.pointer, held, mem.advanced(offset as i32));
                });
            }
            Val::Zero => {
                let operands = [self.pointer(to), self.b.int(Type::I8, 0), self.b.int(Type::I64, layout.size.into())];
                self.b.op(Op::MemSet, Type::VOID, &operands, Imm::Mem(Mem::aligned(layout.align)));
            }
            Val::Memory(from) => {
                let (to, from) = (self.pointer(to), self.pointer(from));
                self.b.copy_bytes(to, from, layout);
            }
            Val::Variables(_) => unreachable!("a variable is loaded before it is stored"),
        }
    }

    /// The padding in a buffer is the host's, so a store leaves it as it is.
    fn write_around_padding(&mut self, to: Address, value: Val, ty: Ty) {
        let (types, facts) = (&self.shader.types, self.shader.types.facts(ty));
        if facts.is_scalarised || !facts.has_padding {
            return self.write(to, value, ty);
        }
        if let Some(members) = types.members(ty) {
            for (position, member) in (0..).zip(members) {
                let part = self.part(value, ty, position, false);
                self.write_around_padding(to.advanced(member.offset), part, member.ty);
            }
            return;
        }
        let (element, stride) = (types.part(ty, 0).ty, types.tail(ty).1);
        let (repeat, done, zero) = (self.b.add_block(), self.b.add_block(), self.b.int(Type::I32, 0));
        let index = self.b.add_param(repeat, Type::I32);
        self.b.jump(repeat, &[zero]);
        self.b.switch_to(repeat);
        let mut indexed = |array: Address| Address { pointer: self.b.ptr_add(array.pointer, index, stride), ..array };
        let (to, rest) = (indexed(to), if let Val::Memory(from) = value { Val::Memory(indexed(from)) } else { value });
        let part = self.part(rest, ty, 0, false);
        self.write_around_padding(to, part, element);
        let next = self.b.add(index, 1);
        let more = self.b.icmp(IntCond::Ult, next, i64::from(types.part_count(ty)));
        self.b.branch_with(more, (repeat, &[next]), (done, &[]));
        self.b.switch_to(done);
    }
}
