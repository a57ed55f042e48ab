//! Rules for conversions.

use super::{As, Folder, Rewrite, Rules, To};
use warpline_ir::rewrite::*;
use warpline_ir::{Flags, Imm, Inst, Op, Space, Type, Value};

/// A conversion of `value` to `ty`, or the value itself if it has that type.
fn converted(folder: &Folder, op: Op, ty: Type, value: Value) -> Option<Rewrite> {
    Some(if folder.body.ty(value) == ty { To(value) } else { As(Inst::new(op, ty, &[value])) })
}

impl Folder<'_> {
    pub(super) fn conversion(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (ty, a) = (inst.ty, inst.args[0]);
        let inner = self.body[a];
        let x = inner.args[0];
        match (inst.op, inner.op) {
            (Op::Trunc, Op::ZExt | Op::SExt) if self.body.ty(x).bits() < ty.bits() => converted(self, inner.op, ty, x),
            (Op::Trunc, Op::ZExt | Op::SExt | Op::Trunc) => converted(self, Op::Trunc, ty, x),
            (Op::Trunc, _) => self.narrow_arithmetic(ty, a),
            (Op::ZExt, Op::ZExt) | (Op::SExt, Op::ZExt | Op::SExt) => converted(self, inner.op, ty, x),
            (Op::ZExt, Op::Trunc) if self.body.ty(x) == ty => Some(As(self.with_const(Op::And, x, inner.ty.mask()))),
            (Op::SExt, Op::Trunc) if self.body.ty(x) == ty && inner.flags.contains(Flags::NSW) => Some(To(x)),
            (Op::SExt, _) if self.is_non_negative(a) => converted(self, Op::ZExt, ty, a),
            (Op::SIntToFloat, Op::SExt) | (Op::UIntToFloat, Op::ZExt) if self.body.ty(x) == Type::I32 => {
                converted(self, inst.op, ty, x)
            }
            (Op::SIntToFloat, Op::ZExt) if self.body.ty(x) == Type::I32 => converted(self, Op::UIntToFloat, ty, x),
            (Op::Bitcast, Op::Bitcast)
            | (Op::PtrToInt, Op::IntToPtr)
            | (Op::IntToPtr, Op::PtrToInt)
            | (Op::PtrToOffset, Op::OffsetToPtr)
            | (Op::OffsetToPtr, Op::PtrToOffset)
                if self.body.ty(x) == ty =>
            {
                Some(To(x))
            }
            (Op::SpaceCast, Op::SpaceCast) if self.body.ty(x) == ty => Some(To(x)),
            (Op::SpaceCast | Op::PtrToOffset, Op::Const) if inner.imm == Imm::Bits(warpline_ir::Bits::new(0)) => {
                self.constant(ty, 0)
            }
            (Op::SpaceCast, Op::SlotAddr | Op::GlobalAddr) => {
                let home = self.home_of_address(a)?;
                (ty == Type::PTR || ty == Type::ptr(home)).then(|| To(self.body.intern(inner.op, ty, inner.imm)))
            }
            (Op::FConvert, _) if self.rules != Rules::KeepLegal && !inst.flags.contains(Flags::FTZ) => {
                self.narrow_float(ty, a)
            }
            _ => None,
        }
    }

    /// The space of a slot's or global's address.
    fn home_of_address(&self, address: Value) -> Option<Space> {
        match self.body[address].imm {
            Imm::Slot(_) => Some(Space::Private),
            Imm::Global(global) => Some(self.module[global].space),
            _ => None,
        }
    }

    /// Computes the low bits of wide arithmetic from the low bits of its operands, where those cost nothing.
    fn narrow_arithmetic(&mut self, ty: Type, wide: Value) -> Option<Rewrite> {
        if let Some(low) = self.without_high_part(wide, ty.bits()) {
            return converted(self, Op::Trunc, ty, low);
        }
        let Inst { op, args: [a, b, _], .. } = self.body[wide];
        let narrows = match op {
            Op::And if self.body.as_const(b).is_some_and(|mask| ty.mask() & !mask == 0) => {
                return converted(self, Op::Trunc, ty, a);
            }
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => true,
            Op::Shl => self.body.as_const(b).is_some_and(|by| by < ty.bits().into()),
            _ => false,
        };
        let is_free = |value: Value| matches!(self.body[value].op, Op::Const | Op::ZExt | Op::SExt);
        if !narrows || ty != Type::I32 || !is_free(a) || !is_free(b) {
            return None;
        }
        let operands = [a, b].map(|operand| self.emit_conversion(Op::Trunc, ty, operand));
        Some(As(Inst::new(op, ty, &operands)))
    }
}
