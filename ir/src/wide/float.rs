//! Conversions between wide integers and floats.

use super::{Limbs, count_zeros, is_negative, is_sign_extended, is_zero, negate_if, select, shift};
use crate::{Builder, FloatCond, Op, Type, Value};

/// [`Op::SIntToFloat`] or [`Op::UIntToFloat`], rounded once. Limbs have 64 bits, or there are two of 32.
pub fn to_float(b: &mut Builder, to: Type, x: &[Value], signed: bool) -> Value {
    let convert = if signed { Op::SIntToFloat } else { Op::UIntToFloat };
    match *x {
        [x] => b.convert(convert, to, x),
        [low, high] if is_zero(b, high) => b.convert(Op::UIntToFloat, to, low),
        [low, _] if signed && is_sign_extended(b, x) => b.convert(convert, to, low),
        // Whatever f32 must round is beyond f16's range.
        _ if to == Type::F16 => {
            let single = to_float(b, Type::F32, x, signed);
            b.convert(Op::FConvert, to, single)
        }
        [low, high] if to == Type::F64 && b.ty(low) == Type::I32 => {
            let (low, high) = (b.convert(Op::UIntToFloat, to, low), b.convert(convert, to, high));
            let high = b.fmul(high, 1 << 32);
            b.fadd(high, low)
        }
        _ if signed => {
            let negative = is_negative(b, x);
            let magnitude = negate_if(b, negative, x);
            let positive = scale_top_limb(b, to, &magnitude);
            let negated = b.unary(Op::FNeg, positive);
            b.select(negative, negated, positive)
        }
        _ => scale_top_limb(b, to, x),
    }
}

/// Converts the leading limb's worth of bits, with a last bit that says whether any below it is set, and scales that.
fn scale_top_limb(b: &mut Builder, to: Type, x: &[Value]) -> Value {
    let (ty, below) = (b.ty(x[0]), x.len() - 1);
    let zeros = count_zeros(b, Op::Clz, x);
    let limbs = shift(b, Op::Shl, x, zeros);
    let rest = limbs[1..below].iter().fold(limbs[0], |rest, &limb| b.or(rest, limb));
    let sticky = b.binary(Op::UMin, rest, 1);
    let top = b.or(limbs[below], sticky);
    let top = b.convert(Op::UIntToFloat, to, top);

    let (scale_type, bias, fraction_bits) = if to == Type::F64 { (to, 1023, 52) } else { (Type::F32, 127, 23) };
    let largest = b.int(ty, bias + below as i64 * i64::from(ty.bits()));
    let exponent = b.sub(largest, zeros);
    let exponent = b.binary(Op::UMin, exponent, 2 * bias);
    let exponent = b.resize_unsigned(scale_type.as_int(), exponent);
    let scale = b.shl(exponent, fraction_bits);
    let scale = b.convert(Op::Bitcast, scale_type, scale);
    let scale = b.convert(Op::FConvert, to, scale);
    b.fmul(top, scale)
}

/// [`Op::FloatToSInt`] or [`Op::FloatToUInt`], as `len` limbs of type `limb`.
pub fn from_float(b: &mut Builder, limb: Type, len: usize, x: Value, signed: bool) -> Limbs {
    if len == 1 {
        return Limbs::from_slice(&[b.convert(if signed { Op::FloatToSInt } else { Op::FloatToUInt }, limb, x)]);
    }
    let work = if b.ty(x) == Type::F64 || len > 2 { Type::F64 } else { Type::F32 };
    let x = b.convert(Op::FConvert, work, x);
    let mut rest = b.unary(Op::FAbs, x);
    let mut limbs = Limbs::new();
    // Each step is exact: it scales by a power of two, or takes away leading digits.
    for i in (1..len as i32).rev() {
        let weight = libm::ldexp(1.0, i * limb.bits() as i32);
        let scaled = b.fmul(rest, weight.recip());
        let digit = b.unary(Op::Floor, scaled);
        limbs.push(b.convert(Op::FloatToUInt, limb, digit));
        let taken = b.fmul(digit, weight);
        rest = b.fsub(rest, taken);
    }
    limbs.push(b.convert(Op::FloatToUInt, limb, rest));
    limbs.reverse();
    if !signed {
        return limbs;
    }
    let negative = b.fcmp(FloatCond::Olt, x, 0.0);
    negate_if(b, negative, &limbs)
}

/// [`Op::FloatToSIntSat`] or [`Op::FloatToUIntSat`] to an integer of `bits` bits, in as many limbs as that takes.
pub fn from_float_saturating(b: &mut Builder, limb: Type, bits: u32, x: Value, signed: bool) -> Limbs {
    let (width, top_bit) = (limb.bits(), bits - 1);
    let x = if b.ty(x) == Type::F16 { b.convert(Op::FConvert, Type::F32, x) } else { x };
    let mut result = from_float(b, limb, bits.div_ceil(width) as usize, x, signed);
    // A power of two is exact in every float type, or else is infinite there.
    let limit = libm::ldexp(1.0, (bits - u32::from(signed)) as i32);
    let bounds = [(FloatCond::Oge, limit), (FloatCond::Ole, if signed { -limit } else { 0.0 }), (FloatCond::Uno, 0.0)];
    for (cond, bound) in bounds {
        let replacement = (0..=top_bit / width).map(|i| {
            let least = if signed && i == top_bit / width { u64::MAX << (top_bit % width) } else { 0 };
            match cond {
                FloatCond::Oge => b.constant(limb, !least),
                FloatCond::Ole => b.constant(limb, least),
                _ => b.constant(limb, 0),
            }
        });
        let (replacement, applies): (Limbs, _) = (replacement.collect(), b.fcmp(cond, x, bound));
        result = select(b, applies, &replacement, &result);
    }
    result
}
