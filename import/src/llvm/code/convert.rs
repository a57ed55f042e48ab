//! LLVM's casts.

use super::{Code, Val};
use crate::llvm::error::{Error, Result};
use crate::llvm::types::{Ty, limb_type};
use smallvec::SmallVec;
use warpline_ir::rewrite::*;
use warpline_ir::wide::{self, Limbs};
use warpline_ir::{Flags, Imm, Op, Type, Value};

/// Some low bits of an integer, whose other bits are zero.
pub(super) type Piece = (Value, u32);

impl Code {
    /// `op` is the IR's opcode for the same cast on scalars.
    pub fn cast(&mut self, op: Op, val: Val, to: Ty, flags: Flags) -> Result<Val> {
        if op == Op::Bitcast {
            return self.bitcast(val, to);
        }
        if self.types.lanes(val.ty).1 != self.types.lanes(to).1 {
            return Err(self.invalid_cast(val.ty, to));
        }
        self.lanewise(to, [val], |code, to, [val]| code.cast_lane(op, val, to, flags))
    }

    fn cast_lane(&mut self, op: Op, val: Val, to: Ty, flags: Flags) -> Result<Val> {
        let from = val.ty;
        let (from_int, to_int) = (self.types.is_int(from), self.types.is_int(to));
        let (from_bits, to_bits) = (self.types.bits(from).unwrap_or(0), self.types.bits(to).unwrap_or(0));
        let valid = match op {
            Op::Trunc => from_int && to_int && from_bits > to_bits,
            Op::ZExt | Op::SExt => from_int && to_int && from_bits < to_bits,
            Op::FConvert => from.is_float() && to.is_float() && from != to,
            Op::SIntToFloat | Op::UIntToFloat => from_int && to.is_float(),
            Op::FloatToSInt | Op::FloatToUInt => from.is_float() && to_int,
            Op::PtrToInt => from.is_ptr() && to_int,
            Op::IntToPtr => from_int && to.is_ptr(),
            _ => from.is_ptr() && to.is_ptr(),
        };
        if !valid {
            return Err(self.invalid_cast(from, to));
        }
        let result = match (op, from.scalar(), to.scalar()) {
            (Op::PtrToInt, Some(from), _) if from.has_offsets() => {
                let offset = self.b().convert(Op::PtrToOffset, Type::I32, val.first);
                return self.resize(Val::new(Ty::I32, offset), to, to_bits > 32);
            }
            (Op::IntToPtr, _, Some(to)) if to.has_offsets() => {
                let offset = self.resize(val, Ty::I32, false)?;
                self.b().convert(Op::OffsetToPtr, to, offset.first)
            }
            (Op::PtrToInt, ..) => {
                let address = self.b().convert(op, Type::I64, val.first);
                return self.resize(Val::new(Ty::I64, address), to, false);
            }
            (Op::IntToPtr, _, Some(pointer)) => {
                self.types.check_pointer_bits(to)?;
                let address = self.resize(val, Ty::I64, false)?;
                self.b().convert(op, pointer, address.first)
            }
            (Op::SpaceCast, _, Some(to)) => self.space_cast(val.first, to),
            (_, Some(_), Some(to)) => self.emit(op, to, &[val.first], Imm::None, flags),
            (Op::SIntToFloat | Op::UIntToFloat, _, Some(to)) => {
                let limbs = self.limbs(val, op == Op::SIntToFloat)?;
                wide::to_float(&mut self.b(), to, &limbs, op == Op::SIntToFloat)
            }
            (Op::FloatToSInt | Op::FloatToUInt, ..) => {
                let len = self.types[to].leaves as usize;
                let limbs = wide::from_float(&mut self.b(), limb_type(to_bits), len, val.first, op == Op::FloatToSInt);
                return self.masked(to, limbs);
            }
            _ => return self.resize(val, to, op == Op::SExt),
        };
        Ok(Val::new(to, result))
    }

    /// A pointer in any other space.
    pub fn space_cast(&mut self, pointer: Value, to: Type) -> Value {
        let inst = self.body[pointer];
        match inst.op {
            _ if inst.ty == to => pointer,
            Op::GlobalAddr | Op::SlotAddr if to == Type::PTR => self.body.intern(inst.op, to, inst.imm),
            _ => {
                let generic = self.b().convert(Op::SpaceCast, Type::PTR, pointer);
                self.b().convert(Op::SpaceCast, to, generic)
            }
        }
    }

    pub fn bitcast(&mut self, val: Val, to: Ty) -> Result<Val> {
        if val.ty == to {
            return Ok(val);
        }
        // LLVM itself refuses this, but clang 19 writes it for virtual bases.
        if val.ty.is_ptr() && to.is_ptr() {
            return self.cast(Op::SpaceCast, val, to, Flags::empty());
        }
        let has_pointers = self.types.lanes(val.ty).0.is_ptr() || self.types.lanes(to).0.is_ptr();
        if has_pointers || self.types.bits(to).is_none() || self.types.bits(to) != self.types.bits(val.ty) {
            return Err(self.invalid_cast(val.ty, to));
        }
        let pieces = self.pieces(val);
        Ok(self.join(&pieces, to))
    }

    /// The bits of a number or a vector of numbers, lowest first.
    pub(super) fn pieces(&mut self, val: Val) -> SmallVec<[Piece; 4]> {
        let widths = self.leaf_widths(val.ty);
        let leaves = self.copy_leaves(val).into_iter().zip(widths);
        leaves.map(|(leaf, (ty, bits))| (self.b().convert(Op::Bitcast, ty.as_int(), leaf), bits)).collect()
    }

    /// The number or vector that has these bits.
    pub(super) fn join(&mut self, pieces: &[Piece], ty: Ty) -> Val {
        let leaves = self.regroup(pieces, &self.leaf_widths(ty));
        self.pack(ty, &leaves)
    }

    fn leaf_widths(&self, ty: Ty) -> SmallVec<[(Type, u32); 4]> {
        let mut widths = SmallVec::new();
        self.types.for_each_leaf(ty, &mut |leaf, bits| widths.push((leaf, bits)));
        widths
    }

    /// Cuts a string of bits into values of these types, each with this many of the bits. Missing bits are zero.
    pub(super) fn regroup(&mut self, mut pieces: &[Piece], widths: &[(Type, u32)]) -> Limbs {
        let mut b = self.b();
        let mut used = 0;
        let next = |&(ty, bits): &(Type, u32)| {
            let (int, mut filled, mut whole) = (ty.as_int(), 0, None);
            while let [(piece, width), rest @ ..] = pieces
                && filled < bits
            {
                let taken = (width - used).min(bits - filled);
                let mut part = if used == 0 { *piece } else { b.lshr(*piece, i64::from(used)) };
                part = b.resize_unsigned(int, part);
                if filled != 0 {
                    part = b.shl(part, i64::from(filled));
                }
                if used + taken < *width && bits < int.bits() {
                    part = b.and(part, ((1u64 << bits) - 1) as i64);
                }
                whole = Some(whole.map_or(part, |low| b.or(low, part)));
                (filled, used) = (filled + taken, used + taken);
                if used == *width {
                    (pieces, used) = (rest, 0);
                }
            }
            let whole = whole.unwrap_or_else(|| b.constant(int, 0));
            b.convert(Op::Bitcast, ty, whole)
        };
        widths.iter().map(next).collect()
    }

    fn invalid_cast(&self, from: Ty, to: Ty) -> Error {
        Error::new(format!("this cast cannot turn `{}` into `{}`", self.types.show(from), self.types.show(to)))
    }
}
