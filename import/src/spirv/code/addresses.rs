//! Variables' addresses, and the pointers that are made from them.

use super::operands::{Class, mismatch};
use super::{Operation, Translator, Val};
use crate::shader::builtins::operators::bitcast;
use crate::shader::resources::{ResourceId, Resources};
use crate::shader::{Lanes, Outcome};
use crate::spirv::binary::{Id, take};
use crate::spirv::errors::{invalid, refusal, unsupported};
use crate::spirv::pool::Size;
use crate::spirv::types::{Kind, Pointer, Sequence, TypeId};
use crate::spirv::variables::Home;
use spirv::{Op as Spv, StorageClass};
use warpline_ir::{IntCond, Op, Space, Type, Value};

/// All that a host, or an array of an open size, promises.
const MAX_ALIGN: u32 = 16;

/// Who else sees some memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    Private,
    /// A stage's input or output.
    Interface,
    Shared,
    Buffer,
}

#[derive(Clone, Copy)]
pub struct Address {
    pub base: Value,
    pub offset: u32,
    /// That of `base`.
    pub align: u32,
    /// For what ends in a run-time array, the bytes from `base` to the end of the buffer.
    pub room: Value,
    /// What is there, with its layout.
    pub ty: TypeId,
    pub region: Region,
    pub is_volatile: bool,
    pub is_read_only: bool,
    /// Whether it is made from a buffer address, so that a run-time array has no known end.
    pub is_physical: bool,
}

fn region(class: StorageClass) -> Region {
    match class {
        StorageClass::Function | StorageClass::Private => Region::Private,
        StorageClass::Input | StorageClass::Output => Region::Interface,
        StorageClass::Workgroup => Region::Shared,
        _ => Region::Buffer,
    }
}

impl Translator<'_, '_> {
    pub(super) fn local_address(&self, base: Value, ty: TypeId) -> Address {
        let (align, region) = (self.reader.types[ty].align.min(MAX_ALIGN), Region::Private);
        Address {
            base,
            offset: 0,
            align,
            room: Value::NONE,
            ty,
            region,
            is_volatile: false,
            is_read_only: false,
            is_physical: false,
        }
    }

    pub(super) fn resource(&mut self, id: ResourceId) -> Value {
        self.frame.get(&mut self.b, &self.reader.resources, id)
    }

    /// Private memory for a value of this type. If the host decides its size, it is named after `id`.
    pub(super) fn new_slot(&mut self, ty: TypeId, id: Id) -> Outcome<Address> {
        self.refuse_handles(ty)?;
        let own = &self.reader.types[ty];
        let base = match self.reader.pool.number(own.size) {
            _ if own.has_runtime_array => return Err(invalid("a run-time array is outside a buffer")),
            Some(size) => self.b.slot(size, own.align),
            None => {
                self.reader.add_open_array(id, Space::Private, own.size, false).map(|array| self.resource(array))?
            }
        };
        Ok(self.local_address(base, ty))
    }

    pub(super) fn refuse_handles(&self, ty: TypeId) -> Outcome {
        if self.reader.types[ty].leaves().first().is_some_and(|leaf| leaf.0.is_handle()) {
            let message = "a texture or a sampler is stored, or is chosen at run time";
            return Err(refusal(message, "use each variable directly, or run `spirv-opt --legalize-hlsl`"));
        }
        Ok(())
    }

    pub(super) fn variable(&mut self, position: usize) -> Outcome<Val> {
        let (home, variable) = (self.reader.home(position)?, self.reader.variables[position]);
        let Pointer { class, pointee, .. } = variable.pointer;
        let is_volatile = self.reader.annotations.is_volatile(variable.id);
        let mut address = Address { region: region(class), is_volatile, ..self.local_address(Value::NONE, pointee) };
        (address.base, address.is_read_only) = match home {
            Home::Global(global) => (self.b.global_addr(Type::PTR, global), false),
            Home::Table(table) => (self.b.global_addr(Type::PTR, table), true),
            Home::Passed(id) => (self.resource(id), false),
            Home::Buffer { address: id, is_read_only } => {
                if self.reader.types[pointee].has_runtime_array {
                    address.room = self.resource(Resources::size_of(id));
                }
                (self.resource(id), is_read_only)
            }
            Home::Handles(first, second) => {
                return Ok(Val::Lanes([first].into_iter().chain(second).map(|id| self.resource(id)).collect()));
            }
        };
        Ok(Val::Pointer(address))
    }

    pub(super) fn pointer(&mut self, id: Id) -> Outcome<Address> {
        if let (_, Val::Pointer(address)) = self.value(id)? {
            Ok(address)
        } else {
            Err(self.reader.ids.is_not(id, "a pointer"))
        }
    }

    /// An address as one value.
    pub(super) fn flatten(&mut self, address: Address) -> Value {
        self.b.ptr_offset(address.base, address.offset.into())
    }

    /// A pointer that is passed, merged or stored as a value of the pointer type `ty`.
    pub(super) fn pointer_lanes(&mut self, address: Address, ty: TypeId) -> Outcome<Lanes> {
        match self.reader.types[ty].kind {
            Kind::Pointer(pointer) if pointer.pointee == address.ty => {}
            Kind::Pointer(_) => {
                return Err(unsupported("passing a pointer whose type does not give its pointee's layout"));
            }
            _ => return Err(invalid("a pointer is given where none is needed")),
        }
        let mut lanes = smallvec::smallvec![self.flatten(address)];
        if self.reader.types[address.ty].has_runtime_array && !address.is_physical {
            Lanes::push(&mut lanes, self.room(address)?);
        }
        Ok(lanes)
    }

    /// Nothing is known of such a pointer but what its type says.
    pub(super) fn pointer_from_lanes(&self, pointer: Pointer, lanes: &[Value]) -> Address {
        let (mut address, region) = (self.local_address(lanes[0], pointer.pointee), region(pointer.class));
        if matches!(region, Region::Shared | Region::Buffer) {
            address.align = self.reader.types[pointer.pointee].scalar_align;
            address.is_volatile = self.reader.annotations.has_volatile;
        }
        Address {
            region,
            is_physical: pointer.is_physical(),
            room: lanes.get(1).copied().unwrap_or(Value::NONE),
            ..address
        }
    }

    /// The bytes from an address to the end of its buffer.
    fn room(&mut self, address: Address) -> Outcome<Value> {
        let room = address.room.some().ok_or_else(|| invalid("a run-time array is outside a buffer"))?;
        Ok(if address.offset == 0 { room } else { self.b.sub(room, i64::from(address.offset)) })
    }

    pub(super) fn length(&mut self, array: Address, sequence: Sequence) -> Outcome<Value> {
        match (sequence.length, sequence.stride) {
            (Some(length), _) => self.size(length),
            (None, Size::Fixed(stride)) if stride.is_power_of_two() => {
                self.room(array).map(|room| self.b.lshr(room, i64::from(stride.trailing_zeros())))
            }
            (None, stride) => {
                let (room, stride) = (self.room(array)?, self.size(stride)?);
                Ok(self.b.binary(Op::UDiv, room, stride))
            }
        }
    }

    pub(super) fn array_length(&mut self, it: Operation) -> Outcome<Value> {
        let [block, member] = take(it.operands)?.0;
        let array = self.pointer(block).and_then(|block| self.part(block, member))?;
        let Kind::Sequence(sequence) = self.reader.types[array.ty].kind else { return Err(mismatch(block)) };
        self.length(array, sequence)
    }

    /// The member or element at a position that is in bounds.
    pub(super) fn part(&mut self, mut address: Address, position: u32) -> Outcome<Address> {
        if let Some(member) = self.reader.types[address.ty].members().get(position as usize) {
            address.is_volatile |= member.is_volatile;
            if address.region == Region::Interface {
                self.reader.used_members.insert(member.target);
            }
        }
        let (ty, offset) = self.reader.part(address.ty, position)?;
        match offset {
            Size::Fixed(bytes) => Ok(Address { ty, offset: address.offset.wrapping_add(bytes), ..address }),
            open => {
                let one = self.b.int(Type::I32, 1);
                self.element(address, ty, one, open)
            }
        }
    }

    /// What is `index` times `stride` bytes further on, and has the type `ty`.
    pub(super) fn element(&mut self, address: Address, ty: TypeId, index: Value, stride: Size) -> Outcome<Address> {
        let (index, scale) = match self.reader.pool.number(stride) {
            Some(stride) => (index, stride),
            // Counting in the largest unit that is known spares a shader's target a division.
            None => {
                let (unit, stride) = (self.reader.types[ty].align, self.size(stride)?);
                let units = self.b.lshr(stride, i64::from(unit.trailing_zeros()));
                let units = self.b.resize_unsigned(self.b.ty(index), units);
                (self.b.mul(index, units), unit)
            }
        };
        let align = 1 << (address.align | scale).trailing_zeros();
        Ok(Address { base: self.b.ptr_add(address.base, index, scale), align, room: Value::NONE, ty, ..address })
    }

    /// As [`Self::element`], for a signed index of any width that nothing bounds.
    fn step(&mut self, address: Address, ty: TypeId, index: Value, stride: Size) -> Outcome<Address> {
        let is_wide = address.is_physical && self.b.ty(index) == Type::I64;
        let index = self.b.resize_signed(if is_wide { Type::I64 } else { Type::I32 }, index);
        self.element(address, ty, index, stride)
    }

    /// An index that is out of bounds, or negative, chooses the last element.
    fn index(&mut self, address: Address, id: Id) -> Outcome<Address> {
        let Kind::Sequence(sequence) = self.reader.types[address.ty].kind else {
            return self.part(address, self.reader.literal(id)?);
        };
        let index = self.scalar(id, Class::Int)?;
        if address.is_physical && sequence.length.is_none() {
            return self.step(address, sequence.element, index, sequence.stride);
        }
        let last = match (sequence.length.and_then(|length| self.reader.pool.number(length)), self.b.as_int(index)) {
            (_, Some(0)) => return Ok(Address { ty: sequence.element, ..address }),
            (Some(length), Some(index)) => return self.part(address, (index as u64).min(u64::from(length) - 1) as u32),
            (Some(length), None) => self.b.int(Type::I32, i64::from(length) - 1),
            (None, _) => self.length(address, sequence).map(|length| self.b.sub(length, 1))?,
        };
        let ty = if self.b.ty(index) == Type::I64 { Type::I64 } else { Type::I32 };
        let (index, last) = (self.b.resize_signed(ty, index), self.b.resize_unsigned(ty, last));
        let clamped = self.reader.options.clamp_index(&mut self.b, index, last);
        let clamped = self.b.resize_unsigned(Type::I32, clamped);
        self.element(address, sequence.element, clamped, sequence.stride)
    }

    pub(super) fn access_chain(&mut self, it: Operation) -> Outcome<Val> {
        let ([base], mut indexes) = take(it.operands)?;
        let (ty, mut address) = match self.value(base)? {
            (ty, Val::Pointer(address)) => (ty, address),
            (_, handles) if indexes.is_empty() => return Ok(handles),
            _ => return Err(self.reader.ids.is_not(base, "a pointer")),
        };
        if matches!(it.op, Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain) {
            let steps;
            ([steps], indexes) = take(indexes)?;
            let (steps, stride) = (self.scalar(steps, Class::Int)?, self.pointer_stride(ty)?);
            address = self.step(address, address.ty, steps, stride)?;
        }
        indexes.iter().try_fold(address, |address, &index| self.index(address, index)).map(Val::Pointer)
    }

    fn pointer_stride(&mut self, ty: TypeId) -> Outcome<Size> {
        let Kind::Pointer(Pointer { stride, pointee, .. }) = self.reader.types[ty].kind else {
            return Err(invalid("a pointer is needed here"));
        };
        let pointee = &self.reader.types[pointee];
        stride.map_or_else(|| self.reader.pool.round_up(pointee.size, pointee.align), |stride| Ok(Size::Fixed(stride)))
    }

    fn is_address(&self, ty: TypeId) -> bool {
        matches!(self.reader.types[ty].kind, Kind::Pointer(pointer) if pointer.is_physical())
    }

    /// Whether a bitcast is to or from a buffer address.
    pub(super) fn casts_address(&mut self, it: Operation) -> Outcome<bool> {
        if !self.reader.has_addresses {
            return Ok(false);
        }
        let from = self.value(take::<1>(it.operands)?.0[0])?.0;
        Ok(self.is_address(from) || self.is_address(self.ty(it.result_type)?))
    }

    /// Between a buffer address and an integer, a pair of words or another address.
    pub(super) fn convert_address(&mut self, it: Operation) -> Outcome<Val> {
        let (to, [source]) = (self.ty(it.result_type)?, take(it.operands)?.0);
        let bits = match self.value(source)? {
            (from, Val::Pointer(address)) if self.is_address(from) => {
                let pointer = self.flatten(address);
                if self.is_address(to) {
                    return Ok(pointer.into());
                }
                self.b.convert(Op::PtrToInt, Type::I64, pointer)
            }
            _ if it.op == Spv::Bitcast && self.numbers(source, Class::Int)?.0.rows == 2 => {
                let words = self.exactly(source, Type::I32, 2)?;
                bitcast(&mut self.b, &words, Type::I64)[0]
            }
            _ => self.scalar(source, Class::Int).map(|bits| self.b.resize_unsigned(Type::I64, bits))?,
        };
        if self.is_address(to) {
            let pointer = self.b.convert(Op::IntToPtr, Type::ptr(Space::Global), bits);
            return Ok(self.b.convert(Op::SpaceCast, Type::PTR, pointer).into());
        }
        let lane = self.result(it, Class::Int)?.lane;
        Ok(if it.op == Spv::Bitcast {
            Val::Lanes(bitcast(&mut self.b, &[bits], lane))
        } else {
            self.b.resize_unsigned(lane, bits).into()
        })
    }

    pub(super) fn compare_pointers(&mut self, it: Operation) -> Outcome<Value> {
        let [left, right] = take(it.operands)?.0;
        let (ty, _) = self.value(left)?;
        let [x, y] = [self.pointer(left)?, self.pointer(right)?].map(|address| self.flatten(address));
        if it.op != Spv::PtrDiff {
            return Ok(self.b.icmp(if it.op == Spv::PtrEqual { IntCond::Eq } else { IntCond::Ne }, x, y));
        }
        let [x, y] = [x, y].map(|pointer| self.b.convert(Op::PtrToInt, Type::I64, pointer));
        let (bytes, stride) = (self.b.sub(x, y), self.pointer_stride(ty).and_then(|stride| self.size(stride))?);
        let bytes = self.b.resize_signed(Type::I32, bytes);
        let (steps, to) = (self.b.binary(Op::SDiv, bytes, stride), self.result(it, Class::Int)?.lane);
        Ok(self.b.resize_signed(to, steps))
    }
}
