//! Turns a load, store or atomic operation through a pointer into operations on the elements of roots.

use super::offset::{Offset, power_dividing};
use super::rewrite::Pointer;
use crate::Target;
use crate::common::halves::{join_halves, split_halves};
use crate::shader::program::{Home, Length, Root, RootData};
use smallvec::SmallVec;
use warpline_ir::{AtomicOp, Body, Builder, Flags, Imm, Inst, Op, PrimaryMap, Shape, Type, Value};

/// One instruction that reads or writes memory.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub value: Value,
    pub inst: Inst,
    /// What it reads or writes.
    pub ty: Type,
    /// With the instruction's own offset added.
    pub pointer: Pointer,
    /// Whether the offset counts from the first address with the root's tag, and not from the root.
    pub is_opaque: bool,
    /// The better of what it promises and what its offset shows.
    pub align: u32,
    /// Where it may go.
    pub roots: &'a [Root],
    /// The root or the view through which it reaches each of those.
    pub views: &'a [Root],
    /// If its pointer is opaque: that pointer's address.
    pub address: Value,
    /// Whether it only moves data from one place to another.
    pub is_copy: bool,
    pub target: Target,
}

/// Whether an opcode reads or writes through its first operand.
pub fn is_access(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Load | Store | UniformLoad | AtomicLoad | AtomicStore | AtomicRmw | AtomicCas | MatrixLoad | MatrixStore
    )
}

/// Whether such an opcode writes.
pub fn writes(op: Op) -> bool {
    op.shape() != Shape::Load && op != Op::MatrixLoad
}

impl Access<'_> {
    pub fn writes(&self) -> bool {
        writes(self.inst.op)
    }

    pub fn is_atomic(&self) -> bool {
        !matches!(self.inst.op, Op::Load | Op::Store | Op::UniformLoad | Op::MatrixLoad | Op::MatrixStore)
    }

    pub fn is_plain_load(&self) -> bool {
        self.inst.op == Op::Load
    }

    /// Whether only an atomic element makes it reach memory every time: naga writes nothing else that is volatile.
    pub fn relies_on_atomics(&self) -> bool {
        self.target != Target::SpirV && self.inst.flags.contains(Flags::VOLATILE)
    }

    /// Replaces the instruction. `start_of` gives the lower half of a root's address. This may split the block, so for
    /// linear time a block's accesses are lowered from last to first.
    pub fn lower(
        &self,
        body: &mut Body,
        roots: &PrimaryMap<Root, RootData>,
        start_of: impl Fn(Root) -> u32,
        clamp: bool,
    ) {
        let (inst, loc) = (self.inst, body.loc(self.value));
        let lower_in = |b: &mut Builder, base: Root| {
            let id = self.views[self.roots.partition_point(|&other| other < base)];
            let is_addressed = matches!(roots[base].home, Home::Addresses);
            let kept = if is_addressed { Flags::VOLATILE | Flags::INVARIANT } else { Flags::VOLATILE };
            let flags = if inst.op == Op::AtomicLoad { Flags::VOLATILE } else { inst.flags & kept };
            let mut access = *self;
            if self.is_opaque {
                access.pointer.offset = self.pointer.offset.advanced(-i64::from(start_of(base)));
            }
            let addressed = is_addressed.then_some(&access);
            Port { b, id, root: &roots[id], addressed, clamp, flags, read_op: Op::ElemLoad }.lower(&access)
        };
        let result = match *self.roots {
            // Through null, or a pointer that was never set. A vector is built, so that its `extract`s fold away.
            [] => (inst.ty != Type::VOID).then(|| {
                let lanes: Lanes = (0..inst.ty.lanes()).map(|_| body.undef(inst.ty.lane())).collect();
                from_lanes(&mut Builder::before(body, self.value), &lanes)
            }),
            [only] if !self.needs_loop(&roots[self.views[0]]) => lower_in(&mut Builder::before(body, self.value), only),
            [ref others @ .., last] => {
                let head = body.block_of(self.value).unwrap_or_default();
                let tail = body.split_block(self.value);
                let b = &mut Builder::at_end(body, head);
                b.loc = loc;
                let mut arms: SmallVec<[_; 4]> = SmallVec::new();
                if others.is_empty() {
                    arms.push((last, head));
                } else {
                    arms.extend(self.roots.iter().map(|&id| (id, b.add_block())));
                    let cases: SmallVec<[_; 4]> = arms.iter().map(|&(id, arm)| (id.as_u32().into(), arm)).collect();
                    b.switch(self.pointer.root, cases[others.len()].1, &cases[..others.len()]);
                }
                // Lanes pass one by one, since no emitter takes a vector parameter.
                let lanes = if inst.ty == Type::VOID { 0 } else { inst.ty.lanes() };
                let params: Lanes = (0..lanes).map(|_| b.add_param(tail, inst.ty.lane())).collect();
                for (id, arm) in arms {
                    b.switch_to(arm);
                    let args = lower_in(b, id).map(|result| lanes_of(b, result)).unwrap_or_default();
                    b.jump(tail, &args);
                }
                (lanes != 0).then(|| from_lanes(&mut Builder::before(body, self.value), &params))
            }
        };
        match result {
            Some(result) => body.replace(self.value, result),
            None => body.remove(self.value),
        }
    }
}

type Lanes = SmallVec<[Value; 4]>;

fn lanes_of(b: &mut Builder, value: Value) -> Lanes {
    match b[value].op {
        Op::Vector => b.operands(value).into(),
        _ if b.ty(value).is_vector() => (0..b.ty(value).lanes()).map(|lane| b.extract(value, lane)).collect(),
        _ => smallvec::smallvec![value],
    }
}

fn from_lanes(b: &mut Builder, lanes: &[Value]) -> Value {
    if let [only] = lanes { *only } else { b.vector(lanes) }
}

/// Writes the operations on one root.
pub(super) struct Port<'p, 'b> {
    pub b: &'p mut Builder<'b>,
    id: Root,
    pub root: &'p RootData,
    /// The access, if the root is reached by device addresses.
    addressed: Option<&'p Access<'p>>,
    clamp: bool,
    flags: Flags,
    read_op: Op,
}

impl Port<'_, '_> {
    fn lower(&mut self, access: &Access) -> Option<Value> {
        let (inst, ty, offset, align) = (access.inst, access.ty, access.pointer.offset, access.align);
        match inst.op {
            Op::Load | Op::AtomicLoad => Some(self.load(ty, offset, align)),
            Op::UniformLoad => {
                self.read_op = Op::ElemUniformLoad;
                Some(self.load(ty, offset, align))
            }
            Op::MatrixLoad | Op::MatrixStore => self.move_matrix(inst, offset),
            _ if access.is_atomic() && self.root.atomic => self.modify_atomically(access),
            Op::Store | Op::AtomicStore => {
                self.store(inst.args[1], offset, align);
                None
            }
            // No other thread sees this memory.
            _ => {
                let old = self.load(ty, offset, align);
                let new = crate::common::updated(self.b, inst, old);
                self.store(new, offset, align);
                Some(old)
            }
        }
    }

    /// Any element will do for a matrix, whose address and stride are multiples of the largest.
    fn move_matrix(&mut self, inst: Inst, offset: Offset) -> Option<Value> {
        let [_, stride, stored] = inst.args;
        let matrix = stored.some().map_or(inst.ty, |stored| self.b.ty(stored)).as_matrix()?;
        let stride = Offset::scaled(stride, matrix.element().bytes()).in_units(self.root.element.bytes(), self.b);
        let args = [self.index(offset), stride, stored];
        let moved = self.b.inst(Inst { args, imm: self.imm(None, AtomicOp::Exchange), ..inst });
        (inst.op == Op::MatrixLoad).then_some(moved)
    }

    /// The index of the element that holds the byte at `offset`.
    pub fn index(&mut self, offset: Offset) -> Value {
        if let Some(access) = self.addressed {
            let bytes = i64::from(access.inst.mem().offset) + offset.past(access.pointer.offset);
            let (address, size) = (self.b.add(access.address, bytes), self.root.element.bytes());
            let is_aligned = power_dividing(offset.past(access.pointer.offset) as u64, access.align) >= size;
            return if is_aligned { address } else { self.b.and(address, -i64::from(size)) };
        }
        let index = offset.in_units(self.root.element.bytes(), self.b);
        if !self.clamp {
            return index;
        }
        let last = match self.root.length {
            Length::Fixed(length) => self.b.int(Type::I32, i64::from(length) - 1),
            _ => {
                let count = self.b.op(Op::ElemCount, Type::I32, &[], self.imm(None, AtomicOp::Exchange));
                self.b.sub(count, 1)
            }
        };
        self.b.binary(Op::UMin, index, last)
    }

    fn imm(&self, lane: Option<u8>, op: AtomicOp) -> Imm {
        Imm::Element { root: self.id.as_u32(), lane, op }
    }

    /// An `elem_*` operation on a whole element.
    pub fn element_op(&mut self, op: Op, combine: AtomicOp, operands: &[Value]) -> Value {
        let ty = if op == Op::ElemStore { Type::VOID } else { self.root.value_type() };
        self.b.inst(Inst::new(op, ty, operands).with_imm(self.imm(None, combine)).with_flags(self.flags))
    }

    pub fn read(&mut self, index: Value) -> Value {
        let read = self.element_op(self.read_op, AtomicOp::Exchange, &[index]);
        self.b.convert(Op::Trunc, self.root.element, read)
    }

    fn write(&mut self, index: Value, element: Value) {
        let written = self.b.convert(Op::ZExt, self.root.value_type(), element);
        self.element_op(Op::ElemStore, AtomicOp::Exchange, &[index, written]);
    }

    fn load(&mut self, ty: Type, offset: Offset, align: u32) -> Value {
        let (element, size) = (self.root.element, ty.lane().bytes());
        let mut lanes = Lanes::new();
        while let done = lanes.len() as u32
            && done < ty.lanes()
        {
            let at = offset.advanced((done * size).into());
            let align = power_dividing((done * size).into(), align);
            if !element.is_vector() {
                lanes.push(self.load_scalar(ty.lane(), at, align));
                continue;
            }
            let index = self.index(at);
            let whole = align >= element.bytes() && ty.lanes() - done >= element.lanes();
            let read = if whole {
                self.read(index)
            } else {
                let lane = at.remainder(element.bytes()).unwrap_or(0) / size;
                let inst = Inst::new(Op::ElemLoad, element.lane(), &[index]).with_flags(self.flags);
                self.b.inst(inst.with_imm(self.imm(Some(lane as u8), AtomicOp::Exchange)))
            };
            if self.b.ty(read) == ty {
                return read;
            }
            lanes.extend(lanes_of(self.b, read).into_iter().map(|lane| self.b.reinterpret(ty.lane(), lane)));
        }
        from_lanes(self.b, &lanes)
    }

    fn store(&mut self, value: Value, offset: Offset, align: u32) {
        let (element, ty) = (self.root.element, self.b.ty(value));
        if ty == element && align >= ty.bytes() {
            let index = self.index(offset);
            return self.write(index, value);
        }
        let chunk_bytes = ty.lane().bytes() * element.lanes();
        for (position, chunk) in (0..).zip(lanes_of(self.b, value).chunks(element.lanes() as usize)) {
            let at = offset.advanced((position * chunk_bytes).into());
            if let [lane] = *chunk {
                self.store_scalar(lane, at, power_dividing((position * chunk_bytes).into(), align));
            } else {
                let lanes: Lanes = chunk.iter().map(|&lane| self.b.reinterpret(element.lane(), lane)).collect();
                let (index, vector) = (self.index(at), self.b.vector(&lanes));
                self.write(index, vector);
            }
        }
    }

    /// The size of the parts in which a scalar is moved, so that none straddles two elements.
    fn part_bytes(&self, ty: Type, align: u32) -> u32 {
        ty.bytes().min(align).min(self.root.element.bytes())
    }

    fn load_scalar(&mut self, ty: Type, offset: Offset, align: u32) -> Value {
        let (part, size) = (self.part_bytes(ty, align), ty.bytes());
        if part < size {
            // By halves, so a 64-bit value is put together from 32-bit ones on any target.
            let half = Type::int(size * 4).unwrap_or_default();
            let [low, high] = [0, size / 2].map(|at| self.load_scalar(half, offset.advanced(at.into()), part));
            let bits = if size == 8 {
                join_halves(self.b, low, high)
            } else {
                let [low, high] = [low, high].map(|half| self.b.convert(Op::ZExt, ty.as_int(), half));
                let high = self.b.shl(high, i64::from(size * 4));
                self.b.or(low, high)
            };
            return self.b.reinterpret(ty, bits);
        }
        let index = self.index(offset);
        let element = self.read(index);
        if size == self.root.element.bytes() {
            return if ty == Type::I1 {
                self.b.convert(Op::Trunc, ty, element)
            } else {
                self.b.reinterpret(ty, element)
            };
        }
        let shift = self.shift(offset);
        self.extract_part(element, shift, ty)
    }

    fn store_scalar(&mut self, value: Value, offset: Offset, align: u32) {
        let ty = self.b.ty(value);
        let (part, size) = (self.part_bytes(ty, align), ty.bytes());
        if part < size {
            let bits = self.b.reinterpret(ty.as_int(), value);
            let halves = if size == 8 {
                split_halves(self.b, bits)
            } else {
                let high = self.b.lshr(bits, i64::from(size * 4));
                [bits, high].map(|half| self.b.convert(Op::Trunc, Type::int(size * 4).unwrap_or_default(), half))
            };
            self.store_scalar(halves[0], offset, part);
            return self.store_scalar(halves[1], offset.advanced((size / 2).into()), part);
        }
        let index = self.index(offset);
        if size == self.root.element.bytes() {
            let bits = if ty == Type::I1 { self.b.convert(Op::ZExt, Type::I8, value) } else { value };
            let element = self.b.reinterpret(self.root.element, bits);
            return self.write(index, element);
        }
        let shift = self.shift(offset);
        let (bits, others) = self.position_part(value, shift);
        if self.root.atomic {
            // Bits that keep their value never flicker, so threads that race to store the same value do no harm.
            let kept = self.b.or(others, bits);
            self.element_op(Op::ElemRmw, AtomicOp::And, &[index, kept]);
            self.element_op(Op::ElemRmw, AtomicOp::Or, &[index, bits]);
        } else {
            let old = self.read(index);
            let kept = self.b.and(old, others);
            let new = self.b.or(kept, bits);
            self.write(index, new);
        }
    }

    /// The position in its element of the first bit at `offset`.
    pub fn shift(&mut self, offset: Offset) -> Value {
        let element = self.root.element;
        if let Some(bytes) = offset.remainder(element.bytes()) {
            return self.b.int(element, (bytes * 8).into());
        }
        let unit = offset.align(element.bytes());
        let units = offset.in_units(unit, self.b);
        let within = self.b.and(units, i64::from(element.bytes() / unit - 1));
        let bits = self.b.shl(within, i64::from((unit * 8).trailing_zeros()));
        self.b.resize_unsigned(element, bits)
    }

    /// The `ty` that starts at bit `shift` of an element.
    pub fn extract_part(&mut self, element: Value, shift: Value, ty: Type) -> Value {
        let shifted = self.b.lshr(element, shift);
        let bits = self.b.convert(Op::Trunc, ty.as_int(), shifted);
        self.b.reinterpret(ty, bits)
    }

    /// An element that has `value` at bit `shift` and zeros elsewhere, and the mask of the other bits.
    pub fn position_part(&mut self, value: Value, shift: Value) -> (Value, Value) {
        let (element, ty) = (self.root.element, self.b.ty(value));
        let bits = self.b.reinterpret(ty.as_int(), value);
        let bits = self.b.resize_unsigned(element, bits);
        let mask = self.b.constant(element, u64::MAX >> (64 - ty.bytes() * 8));
        let mask = self.b.shl(mask, shift);
        (self.b.shl(bits, shift), self.b.not(mask))
    }
}
