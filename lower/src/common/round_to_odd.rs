//! Rounding to odd: toward zero, with the last bit set if digits were lost. That keeps the fact of the loss, so a later
//! rounding to at least two digits fewer gives what rounding once would.

use warpline_ir::{Builder, FloatCond, Op, Type, Value};

/// An `f64` as an `f32`.
pub fn narrow(b: &mut Builder, x: Value) -> Value {
    let nearest = b.convert(Op::FConvert, Type::F32, x);
    let restored = b.convert(Op::FConvert, Type::F64, nearest);
    let [exact, restored] = [x, restored].map(|number| b.unary(Op::FAbs, number));
    let (is_inexact, is_too_large) = (b.fcmp(FloatCond::One, restored, exact), b.fcmp(FloatCond::Ogt, restored, exact));
    from_nearest(b, nearest, is_inexact, is_too_large)
}

/// The sum of two floats.
pub fn add(b: &mut Builder, x: Value, y: Value) -> Value {
    let sum = b.fadd(x, y);
    let part_of_y = b.fsub(sum, x);
    let part_of_x = b.fsub(sum, part_of_y);
    let (rest_of_x, rest_of_y) = (b.fsub(x, part_of_x), b.fsub(y, part_of_y));
    // It is NaN if the sum is not finite, which then counts as exact.
    let error = b.fadd(rest_of_x, rest_of_y);
    let [error_negative, sum_negative] = [error, sum].map(|number| b.fcmp(FloatCond::Olt, number, 0.0));
    let (is_inexact, is_too_large) = (b.fcmp(FloatCond::One, error, 0.0), b.xor(error_negative, sum_negative));
    from_nearest(b, sum, is_inexact, is_too_large)
}

/// An `i32` or an `i64` with no more significant bits than an `f32` holds.
pub fn shorten(b: &mut Builder, x: Value, signed: bool) -> Value {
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

/// Corrects a result that was rounded to nearest, given whether that changed it and whether away from zero.
fn from_nearest(b: &mut Builder, nearest: Value, is_inexact: Value, is_too_large: Value) -> Value {
    let ty = b.ty(nearest);
    let (bits, excess) = (b.reinterpret(ty.as_int(), nearest), b.convert(Op::ZExt, ty.as_int(), is_too_large));
    let truncated = b.sub(bits, excess);
    let odd = b.or(truncated, 1);
    let bits = b.select(is_inexact, odd, bits);
    b.reinterpret(ty, bits)
}
