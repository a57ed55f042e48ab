//! Between `f32` and the bits of other formats. It is integer arithmetic, which no driver's fast math can change.

use crate::common::halves::{join_halves, split_halves};
use warpline_ir::{Builder, IntCond, Op, Type, Value};

const SIGN: i64 = 0x8000_0000;
const INFINITY: i64 = 0x7f80_0000;
const NAN: i64 = 0x7fc0_0000;

/// How many more fraction bits `f32` has than `f16`.
const F16_SHIFT: i64 = 13;
/// The difference of the two exponent biases, in the place of an `f32`'s exponent.
const F16_REBIAS: i64 = (127 - 15) << 23;
/// As `f32` bits: the least normal `f16`, and the first power of two beyond the greatest.
const F16_LEAST_NORMAL: i64 = (127 - 14) << 23;
const F16_OVERFLOW: i64 = (127 + 16) << 23;
/// The number of subnormal `f16` steps in 1.
const F16_STEPS: f64 = (1 << 24) as f64;

const F64_REBIAS: i64 = 1023 - 127;

/// The sign bit, and the other bits.
fn sign_and_magnitude(b: &mut Builder, x: Value) -> (Value, Value) {
    let bits = b.reinterpret(Type::I32, x);
    (b.and(bits, SIGN), b.and(bits, !SIGN))
}

fn with_sign(b: &mut Builder, magnitude: Value, sign: Value) -> Value {
    let bits = b.or(magnitude, sign);
    b.reinterpret(Type::F32, bits)
}

/// `x / 2^shift`, rounded to nearest even. `x` is below 2^31, and `shift` is from 1 to 31.
fn shift_rounding(b: &mut Builder, x: Value, shift: Value) -> Value {
    let (kept, max, distance) = (b.lshr(x, shift), b.int(Type::I32, SIGN - 1), b.int(Type::I32, 32));
    let distance = b.sub(distance, shift);
    let (is_odd, nearly_half) = (b.and(kept, 1), b.lshr(max, distance));
    let raised = b.add(x, nearly_half);
    let raised = b.add(raised, is_odd);
    b.lshr(raised, shift)
}

/// The nearest `f32` that `format`, `f16` or `bf16`, can hold.
pub fn round_to(b: &mut Builder, format: Type, x: Value, may_be_nan: bool) -> Value {
    let (sign, magnitude) = sign_and_magnitude(b, x);
    let shift = b.int(Type::I32, if format == Type::F16 { F16_SHIFT } else { 16 });
    let steps = shift_rounding(b, magnitude, shift);
    let mut rounded = b.shl(steps, shift);
    if format == Type::F16 {
        let fits = b.icmp(IntCond::Ult, rounded, F16_OVERFLOW);
        rounded = b.select(fits, rounded, INFINITY);
        let steps = subnormal_f16_steps(b, magnitude);
        let steps = b.unary(Op::RoundEven, steps);
        let subnormal = from_subnormal_f16_steps(b, steps);
        let is_subnormal = b.icmp(IntCond::Ult, magnitude, F16_LEAST_NORMAL);
        rounded = b.select(is_subnormal, subnormal, rounded);
    }
    if may_be_nan {
        let is_number = b.icmp(IntCond::Ule, magnitude, INFINITY);
        rounded = b.select(is_number, rounded, NAN);
    }
    with_sign(b, rounded, sign)
}

fn subnormal_f16_steps(b: &mut Builder, magnitude: Value) -> Value {
    let number = b.reinterpret(Type::F32, magnitude);
    b.fmul(number, F16_STEPS)
}

fn from_subnormal_f16_steps(b: &mut Builder, steps: Value) -> Value {
    let number = b.fmul(steps, F16_STEPS.recip());
    b.reinterpret(Type::I32, number)
}

/// The `f32` that stands for these bits of `format`.
pub fn decode(b: &mut Builder, format: Type, bits: Value) -> Value {
    if format == Type::F64 {
        return decode_f64(b, bits);
    }
    let word = b.convert(Op::ZExt, Type::I32, bits);
    let raised = b.shl(word, 16);
    if format == Type::BF16 {
        return b.reinterpret(Type::F32, raised);
    }
    let (sign, magnitude) = (b.and(raised, SIGN), b.and(word, 0x7fff));
    let aligned = b.shl(magnitude, F16_SHIFT);
    let (normal, special) = (b.add(aligned, F16_REBIAS), b.or(aligned, INFINITY));
    let steps = b.convert(Op::UIntToFloat, Type::F32, magnitude);
    let subnormal = from_subnormal_f16_steps(b, steps);
    let (is_finite, is_subnormal) = (b.icmp(IntCond::Ult, magnitude, 0x7c00), b.icmp(IntCond::Ult, magnitude, 0x400));
    let large = b.select(is_finite, normal, special);
    let magnitude = b.select(is_subnormal, subnormal, large);
    with_sign(b, magnitude, sign)
}

/// The bits in `format` of an `f32` that it can hold exactly.
pub fn encode(b: &mut Builder, format: Type, x: Value) -> Value {
    let word = match format {
        Type::F64 => return encode_f64(b, x),
        Type::BF16 => {
            let bits = b.reinterpret(Type::I32, x);
            b.lshr(bits, 16)
        }
        _ => {
            let (sign, magnitude) = sign_and_magnitude(b, x);
            let (is_finite, rebiased) = (b.icmp(IntCond::Ult, magnitude, INFINITY), b.sub(magnitude, F16_REBIAS));
            let special = b.sub(rebiased, F16_REBIAS);
            let large = b.select(is_finite, rebiased, special);
            let (large, steps) = (b.lshr(large, F16_SHIFT), subnormal_f16_steps(b, magnitude));
            let subnormal = b.convert(Op::FloatToUInt, Type::I32, steps);
            let is_subnormal = b.icmp(IntCond::Ult, magnitude, F16_LEAST_NORMAL);
            let (magnitude, sign) = (b.select(is_subnormal, subnormal, large), b.lshr(sign, 16));
            b.or(magnitude, sign)
        }
    };
    b.convert(Op::Trunc, Type::I16, word)
}

fn decode_f64(b: &mut Builder, bits: Value) -> Value {
    let [low, high] = split_halves(b, bits);
    let (sign, magnitude) = sign_and_magnitude(b, high);
    // The hidden bit at bit 30, the fraction's top bits under it, and last whether any other is set.
    let (fraction, rest) = (b.and(high, 0xf_ffff), b.and(low, 0x3f_ffff));
    let pieces = [b.shl(fraction, 10), b.lshr(low, 22), b.binary(Op::UMin, rest, 1)];
    let hidden = b.int(Type::I32, 1 << 30);
    let significand = pieces.into_iter().fold(hidden, |so_far, piece| b.or(so_far, piece));

    let exponent = b.lshr(magnitude, 20);
    // One less than the `f32`'s, since the hidden bit is added to it.
    let exponent = b.sub(exponent, F64_REBIAS + 1);
    let field = b.binary(Op::SMax, exponent, 0);
    let underflow = b.sub(field, exponent);
    let shift = b.add(underflow, 7);
    let is_visible = b.icmp(IntCond::Ult, shift, 32);
    let shift = b.binary(Op::UMin, shift, 31);
    let rounded = shift_rounding(b, significand, shift);
    let (rounded, field) = (b.select(is_visible, rounded, 0), b.binary(Op::UMin, field, 254));
    let field = b.shl(field, 23);
    let result = b.add(field, rounded);
    let result = b.binary(Op::UMin, result, INFINITY);

    let sticky = b.binary(Op::UMin, low, 1);
    let magnitude = b.or(magnitude, sticky);
    let is_number = b.icmp(IntCond::Ule, magnitude, 0x7ff0_0000);
    let result = b.select(is_number, result, NAN);
    with_sign(b, result, sign)
}

fn encode_f64(b: &mut Builder, x: Value) -> Value {
    let (sign, magnitude) = sign_and_magnitude(b, x);
    // A subnormal is shifted until its first bit is where the hidden one would be.
    let zeros = b.unary(Op::Clz, magnitude);
    let zeros = b.binary(Op::UMax, zeros, 8);
    let shift = b.sub(zeros, 8);
    let (normalised, rebias) = (b.shl(magnitude, shift), b.int(Type::I32, F64_REBIAS));
    let rebias = b.sub(rebias, shift);
    let is_finite = b.icmp(IntCond::Ult, magnitude, INFINITY);
    let rebias = b.select(is_finite, rebias, 2 * F64_REBIAS);
    let (top, rebias) = (b.lshr(normalised, 3), b.shl(rebias, 20));
    let (high, is_nonzero) = (b.add(top, rebias), b.icmp(IntCond::Ne, magnitude, 0));
    let high = b.select(is_nonzero, high, 0);
    let (low, high) = (b.shl(normalised, 29), b.or(high, sign));
    join_halves(b, low, high)
}
