//! Addresses, and loads and stores of any type.

use super::{Code, Val};
use crate::llvm::error::{Result, bail};
use crate::llvm::types::{Kind, MAX_DEPTH, Ty};
use smallvec::SmallVec;
use warpline_ir::analysis::pointers::Step;
use warpline_ir::{Flags, Imm, Layout, Mem, Op, Symbol, Type, Value};

/// Where and how memory is reached.
#[derive(Clone, Copy)]
pub struct Access {
    pub pointer: Value,
    pub mem: Mem,
    pub flags: Flags,
}

impl Access {
    pub fn plain(pointer: Value, align: u32) -> Self {
        Self { pointer, mem: Mem::aligned(align), flags: Flags::empty() }
    }

    pub fn advanced(self, bytes: u64) -> Self {
        Self { mem: self.mem.advanced(bytes as i32), ..self }
    }
}

/// The offsets and types of the accesses that cover exactly the bytes of an integer of this width.
fn chunks(bits: u32) -> impl Iterator<Item = (u64, Type)> {
    let (size, mut offset) = (bits.div_ceil(8), 0);
    std::iter::from_fn(move || {
        let ty = [Type::I64, Type::I32, Type::I16, Type::I8].into_iter().find(|ty| offset + ty.bytes() <= size)?;
        offset += ty.bytes();
        Some((u64::from(offset - ty.bytes()), ty))
    })
}

impl Code {
    #[inline]
    pub fn pointer(&self, val: Val) -> Result<Value> {
        if !val.ty.is_ptr() {
            bail!("expected a pointer, found `{}`", self.types.show(val.ty));
        }
        Ok(val.first)
    }

    /// The layout of `count` values of a type, on the stack or among a kernel's parameters.
    pub fn layout(&self, ty: Ty, count: u64, align: Option<u32>) -> Result<Layout> {
        let data = &self.types[ty];
        match i32::try_from(data.size.saturating_mul(count)) {
            Ok(size) if data.is_sized => Ok(Layout { size: size as u32, align: align.unwrap_or(data.align) }),
            Ok(_) => bail!("`{}` has no size", self.types.show(ty)),
            Err(_) => bail!("a thread cannot hold 2 GiB or more of its own"),
        }
    }

    /// Room for `count` of `ty` on the stack; for one if there is no count.
    pub fn alloca(&mut self, pointer: Type, ty: Ty, count: Option<Val>, align: Option<u32>) -> Result<Value> {
        let fixed_count = count.map_or(Some(1), |count| self.as_const(count));
        let layout = self.layout(ty, fixed_count.unwrap_or(1), align)?;
        let bytes = match count.filter(|_| fixed_count.is_none()) {
            None if self.block == self.body.entry() => {
                let slot = self.body.add_slot(layout);
                return Ok(self.body.slot_addr(pointer, slot));
            }
            None => self.body.constant(Type::I64, layout.size.into()),
            Some(count) => {
                let count = self.resize(count, Ty::I64, false)?.first;
                let mut b = self.b();
                // No stack is this large, and the product must not wrap round to a size that fits.
                let count = b.binary(Op::UMin, count, i64::from(u32::MAX));
                b.mul(count, i64::from(layout.size))
            }
        };
        let address = self.stack_op(Op::StackAlloc, Type::PTR, &[bytes], Imm::Index(layout.align));
        Ok(self.space_cast(address, pointer))
    }

    /// `llvm.stacksave`, whose pointer only carries a mark.
    pub fn stack_save(&mut self, ty: Ty) -> Result<Val> {
        let mark = self.stack_op(Op::StackSave, Type::I32, &[], Imm::None);
        self.cast(Op::IntToPtr, Val::new(Ty::I32, mark), ty, Flags::empty())
    }

    /// `llvm.stackrestore`.
    pub fn stack_restore(&mut self, saved: Val) -> Result<Val> {
        let mark = self.cast(Op::PtrToInt, saved, Ty::I32, Flags::empty())?.first;
        self.stack_op(Op::StackRestore, Type::VOID, &[mark], Imm::None);
        Ok(Val::VOID)
    }

    fn stack_op(&mut self, op: Op, ty: Type, operands: &[Value], imm: Imm) -> Value {
        let value = self.emit(op, ty, operands, imm, Flags::empty());
        self.stack_ops.push(value);
        value
    }

    /// The width of a type that memory holds as a string of bits.
    fn packed_bits(&self, ty: Ty) -> Option<u32> {
        let is_packed = matches!(self.types[ty].kind, Kind::OddInt(_) | Kind::Quad) || self.types.is_bit_packed(ty);
        self.types.bits(ty).filter(|_| is_packed)
    }

    #[inline]
    fn load_scalar(&mut self, ty: Type, from: Access) -> Value {
        self.emit(Op::Load, ty, &[from.pointer], Imm::Mem(from.mem), from.flags)
    }

    #[inline]
    fn store_scalar(&mut self, value: Value, to: Access) {
        self.emit(Op::Store, Type::VOID, &[to.pointer, value], Imm::Mem(to.mem), to.flags);
    }

    pub fn load(&mut self, ty: Ty, from: Access) -> Result<Val> {
        if let Some(scalar) = ty.scalar() {
            if self.types.is_narrow_pointer(ty) {
                let offset = self.load_scalar(Type::I32, from);
                return self.receive_offset(offset, ty);
            }
            return Ok(Val::new(ty, self.load_scalar(scalar, from)));
        }
        if let Some(bits) = self.packed_bits(ty) {
            let load = |(offset, chunk)| (self.load_scalar(chunk, from.advanced(offset)), chunk.bits());
            let pieces: SmallVec<[_; 4]> = chunks(bits).map(load).collect();
            return Ok(self.join(&pieces, ty));
        }
        self.assemble(ty, |code, index, member| {
            code.load(member, from.advanced(code.types.member(ty, index.into())?.offset))
        })
    }

    /// The pointer of type `ty` that 32 bits of memory, or of a kernel's parameters, stand for.
    pub fn receive_offset(&mut self, offset: Value, ty: Ty) -> Result<Val> {
        self.has_received_offsets = true;
        self.cast(Op::IntToPtr, Val::new(Ty::I32, offset), ty, Flags::empty())
    }

    pub fn store(&mut self, val: Val, to: Access) -> Result<()> {
        if self.types.is_narrow_pointer(val.ty) {
            // Only a pointer that can be loaded again.
            if !self.body.ty(val.first).has_offsets() {
                self.types.check_pointer_bits(val.ty)?;
            }
            let offset = self.cast(Op::PtrToInt, val, Ty::I32, Flags::empty())?;
            self.store_scalar(offset.first, to);
        } else if val.ty.scalar().is_some() {
            self.store_scalar(val.first, to);
        } else if let Some(bits) = self.packed_bits(val.ty) {
            let widths: SmallVec<[_; 4]> = chunks(bits).map(|(_, chunk)| (chunk, chunk.bits())).collect();
            let pieces = self.pieces(val);
            for (chunk, (offset, _)) in self.regroup(&pieces, &widths).into_iter().zip(chunks(bits)) {
                self.store_scalar(chunk, to.advanced(offset));
            }
        } else if self.types[val.ty].leaves > 0 {
            for index in 0..self.types.member_count(val.ty) {
                let member = self.types.member(val.ty, index)?;
                self.store(self.part(val, member.ty, member.first_leaf), to.advanced(member.offset))?;
            }
        }
        Ok(())
    }

    /// `getelementptr` on one pointer. The constant part of the offset is added last.
    pub fn element_address(&mut self, source: Ty, base: Val, indexes: &[Val], lane: u32) -> Result<Val> {
        let (mut pointer, mut ty, mut offset) = (self.pointer(base)?, source, 0i64);
        for (position, &index) in indexes.iter().enumerate() {
            let mut index = self.lane(index, lane)?;
            if index.ty != Ty::I64 && index.ty != Ty::I32 {
                index = self.resize(index, if self.int_bits(index.ty)? < 32 { Ty::I32 } else { Ty::I64 }, true)?;
            }
            let known = self.body.as_int(index.first);
            match (&self.types[ty].kind, known) {
                _ if position == 0 && self.types[ty].is_sized => {}
                _ if position == 0 => bail!("`{}` has no size", self.types.show(ty)),
                (&(Kind::Array(element, _) | Kind::Vector(element, _)), _) => ty = element,
                (_, Some(field)) => {
                    let member = self.types.member(ty, field as u64)?;
                    (ty, offset) = (member.ty, offset.wrapping_add(member.offset as i64));
                    continue;
                }
                (_, None) => bail!("an index into `{}` must be a constant", self.types.show(ty)),
            }
            let size = self.types[ty].size;
            match (known, i32::try_from(size)) {
                (Some(count), _) => offset = offset.wrapping_add(count.wrapping_mul(size as i64)),
                (None, Ok(0)) => {}
                (None, Ok(scale)) => pointer = self.b().ptr_add(pointer, index.first, scale as u32),
                (None, Err(_)) => {
                    let index = self.resize(index, Ty::I64, true)?;
                    let bytes = self.b().mul(index.first, size as i64);
                    pointer = self.b().ptr_add(pointer, bytes, 1);
                }
            }
        }
        Ok(Val::new(base.ty, self.b().ptr_offset(pointer, offset)))
    }

    /// Follows casts and constant offsets back to a symbol's address or a constant. Gives that, and the offset.
    pub fn strip_offsets(&self, mut value: Value) -> (Value, i64) {
        let mut offset = 0i64;
        for _ in 0..MAX_DEPTH {
            let inst = &self.body[value];
            let step = match inst.op {
                Op::PtrToInt | Op::IntToPtr => Some(0),
                Op::Add if inst.ty == Type::I64 => self.body.as_int(inst.args[1]),
                Op::Sub if inst.ty == Type::I64 => self.body.as_int(inst.args[1]).map(i64::wrapping_neg),
                _ => Step::of(&self.body, value).and_then(|step| step.bytes(&self.body)),
            };
            let Some(step) = step else { break };
            (value, offset) = (inst.args[0], offset.wrapping_add(step));
        }
        (value, offset)
    }

    /// The symbol whose address this is.
    pub fn symbol_at(&self, value: Value) -> Option<Symbol> {
        match (self.body[value].op, self.body[value].imm) {
            (Op::GlobalAddr, Imm::Global(global)) => Some(global.into()),
            (Op::FuncAddr, Imm::Func(func)) => Some(func.into()),
            _ => None,
        }
    }
}
