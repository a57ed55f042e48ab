//! Floats that the target lacks, held as `f32`.
//!
//! An `f16` or a `bf16` is the `f32` of the same value, and each result is rounded back to its format. As `f32` has
//! over twice their digits, that gives what rounding once would. A demoted `f64` is simply the nearest `f32`.

use super::float_formats::{decode, encode, round_to};
use super::retype::{Operand, Parts, Representation, repeat};
use crate::common::round_to_odd;
use warpline_ir::{Body, Builder, Flags, Inst, Op, Type, Value, eval};

/// Which of the types that a target may have are replaced. No target has `bf16`.
pub struct SoftFloats {
    pub f16: bool,
    pub f64: bool,
}

impl Representation for SoftFloats {
    const PART: Type = Type::F32;
    const PARTS: usize = 1;

    fn replaces(&self, ty: Type) -> bool {
        ty == Type::BF16 || (ty == Type::F16 && self.f16) || (ty == Type::F64 && self.f64)
    }

    fn constant(&self, ty: Type, bits: u64) -> [u64; 2] {
        let number = eval::float_value(ty, bits);
        let single = match ty {
            Type::BF16 => bits << 16,
            Type::F16 if number.is_nan() => (bits & 0x8000) << 16 | 0x7f80_0000 | (bits & 0x3ff) << 13,
            _ => eval::float_bits(Type::F32, number),
        };
        [single, 0]
    }

    fn rewrite(&self, b: &mut Builder, inst: Inst, operands: &[Operand]) -> Option<Parts> {
        let first = *operands.first()?;
        let (x, is_replaced) = (first.value(), self.replaces(inst.ty));
        let ty = if is_replaced { Type::F32 } else { inst.ty };
        let is_short = is_replaced && inst.ty != Type::F64;
        let same = |b: &mut Builder| repeat(b, inst, ty, operands.iter().map(|operand| operand.value()));
        let (result, may_be_inexact) = match inst.op {
            Op::Bitcast if is_replaced => (decode(b, inst.ty, x), false),
            Op::Bitcast => (encode(b, first.ty, x), false),
            Op::FConvert if is_short && b.ty(x) == Type::F64 => (round_to_odd::narrow(b, x), true),
            Op::FConvert => (b.convert(Op::FConvert, ty, x), true),
            Op::SIntToFloat | Op::UIntToFloat if inst.ty == Type::BF16 && first.ty.bits() > 16 => {
                let short = round_to_odd::shorten(b, x, inst.op == Op::SIntToFloat);
                (b.convert(inst.op, ty, short), true)
            }
            Op::Fma if is_short => {
                let product = b.fmul(x, operands[1].value());
                (round_to_odd::add(b, product, operands[2].value()), true)
            }
            Op::FNeg
            | Op::FAbs
            | Op::CopySign
            | Op::FMin
            | Op::FMax
            | Op::Select
            | Op::FCmp
            | Op::Floor
            | Op::Ceil
            | Op::FTrunc
            | Op::RoundEven => (same(b), false),
            Op::FAdd
            | Op::FSub
            | Op::FMul
            | Op::FDiv
            | Op::Fma
            | Op::Sqrt
            | Op::SIntToFloat
            | Op::UIntToFloat
            | Op::FloatToSInt
            | Op::FloatToUInt
            | Op::FloatToSIntSat
            | Op::FloatToUIntSat => (same(b), true),
            _ => return None,
        };
        let may_be_nan = !inst.flags.contains(Flags::NNAN) && !matches!(inst.op, Op::SIntToFloat | Op::UIntToFloat);
        Some([if is_short && may_be_inexact { round_to(b, inst.ty, result, may_be_nan) } else { result }, Value::NONE])
    }
}

/// For a device whose own conversion to `f16` may round either way: rounds first, so that the conversion is exact.
pub fn round_before_narrowing(body: &mut Body) {
    for value in body.values() {
        let Inst { op, ty, flags, args: [x, ..], .. } = body[value];
        if op == Op::FConvert && ty == Type::F16 && !flags.contains(Flags::AFN) && body.is_placed(value) {
            let b = &mut Builder::before(body, value);
            let single = match b.ty(x) {
                Type::F64 => round_to_odd::narrow(b, x),
                _ => b.convert(Op::FConvert, Type::F32, x),
            };
            b[value].args[0] = round_to(b, Type::F16, single, true);
        }
    }
}
