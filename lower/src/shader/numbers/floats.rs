//! Floats that the target lacks, held as `f32`.
//!
//! An `f16` or a `bf16` is the `f32` of the same value, and each result is rounded back to its format. As `f32` has
//! over twice their digits, that gives what rounding once would. A demoted `f64` is simply the nearest `f32`.

use super::float_formats::{decode, encode, round_to};
use super::retype::{Operand, Parts, Representation, repeat};
use warpline_ir::{Builder, Flags, FloatCond, Inst, Op, Type, Value, eval};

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
            Op::FConvert if is_short && b.ty(x) == Type::F64 => (narrow_to_odd(b, x), true),
            Op::FConvert => (b.convert(Op::FConvert, ty, x), true),
            Op::SIntToFloat | Op::UIntToFloat if inst.ty == Type::BF16 && first.ty.bits() > 16 => {
                let short = shorten_to_odd(b, x, inst.op == Op::SIntToFloat);
                (b.convert(inst.op, ty, short), true)
            }
            Op::Fma if is_short => {
                let product = b.fmul(x, operands[1].value());
                (add_to_odd(b, product, operands[2].value()), true)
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

// Rounding to odd keeps the fact that digits were lost, so a later rounding to fewer digits is still correct.

/// `nearest` rounded to odd instead, given whether it is inexact and whether it was rounded away from zero.
fn make_odd(b: &mut Builder, nearest: Value, is_inexact: Value, is_too_large: Value) -> Value {
    let (bits, excess) = (b.reinterpret(Type::I32, nearest), b.convert(Op::ZExt, Type::I32, is_too_large));
    let truncated = b.sub(bits, excess);
    let odd = b.or(truncated, 1);
    let bits = b.select(is_inexact, odd, bits);
    b.reinterpret(Type::F32, bits)
}

fn narrow_to_odd(b: &mut Builder, x: Value) -> Value {
    let nearest = b.convert(Op::FConvert, Type::F32, x);
    let restored = b.convert(Op::FConvert, Type::F64, nearest);
    let [exact, restored] = [x, restored].map(|number| b.unary(Op::FAbs, number));
    let (is_inexact, is_too_large) = (b.fcmp(FloatCond::One, restored, exact), b.fcmp(FloatCond::Ogt, restored, exact));
    make_odd(b, nearest, is_inexact, is_too_large)
}

fn add_to_odd(b: &mut Builder, x: Value, y: Value) -> Value {
    let sum = b.fadd(x, y);
    let part_of_y = b.fsub(sum, x);
    let part_of_x = b.fsub(sum, part_of_y);
    let (rest_of_x, rest_of_y) = (b.fsub(x, part_of_x), b.fsub(y, part_of_y));
    let error = b.fadd(rest_of_x, rest_of_y);
    let [error_negative, sum_negative] = [error, sum].map(|number| b.fcmp(FloatCond::Olt, number, 0.0));
    let (is_inexact, is_too_large) = (b.fcmp(FloatCond::One, error, 0.0), b.xor(error_negative, sum_negative));
    make_odd(b, sum, is_inexact, is_too_large)
}

/// An integer with no more significant bits than `f32` holds.
fn shorten_to_odd(b: &mut Builder, x: Value, signed: bool) -> Value {
    let magnitude = if signed { b.unary(Op::Abs, x) } else { x };
    let (ty, excess) = (b.ty(x), b.lshr(magnitude, i64::from(f32::MANTISSA_DIGITS)));
    // A mask of the bits to lose, as many as `excess` has. The first shift keeps the second below the width.
    let (zeros, ones) = (b.unary(Op::Clz, excess), b.constant(ty, ty.mask() >> 1));
    let distance = b.sub(zeros, 1);
    let lost = b.lshr(ones, distance);
    let remainder = b.and(x, lost);
    let sticky = b.add(remainder, lost);
    let (marked, kept) = (b.or(x, sticky), b.not(lost));
    b.and(marked, kept)
}
