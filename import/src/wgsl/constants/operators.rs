//! Operators and conversions, on constants.

use super::{Bits, Fault, Folded, Numbers, each_lane};
use crate::shader::builtins::operators::Binary::{self, *};
use crate::wgsl::syntax::Unary;
use crate::wgsl::types::{Scalar, Shape};
use warpline_ir::eval;

pub fn float(scalar: Scalar, number: f64) -> Folded<u64> {
    scalar.round(number).ok_or(Fault::OutOfRange)
}

/// A concrete integer wraps, and an abstract one must fit.
pub fn integer(scalar: Scalar, number: i128) -> Folded<u64> {
    if scalar.is_abstract() { exact(scalar, number) } else { Ok(scalar.wrap(number)) }
}

fn exact(scalar: Scalar, number: i128) -> Folded<u64> {
    if scalar.holds(number) { Ok(number as u64) } else { Err(Fault::OutOfRange) }
}

pub fn convert(bits: u64, from: Scalar, to: Scalar) -> Folded<u64> {
    let number = f64::from_bits(bits);
    match (from.is_float(), to) {
        (true, Scalar::Bool) => Ok((number != 0.0).into()),
        (false, Scalar::Bool) => Ok((bits != 0).into()),
        (true, _) if to.is_float() => float(to, number),
        (false, _) if to.is_float() => float(to, if from.is_signed() { bits as i64 as f64 } else { bits as f64 }),
        (true, _) => {
            // The nearest integer that both types can hold.
            let digits = if from == Scalar::F32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS };
            let width = 8 * to.bytes() - u32::from(to.is_signed());
            let (low, high) =
                (-i128::from(to.is_signed()) << width, (1 << width) - (1 << width.saturating_sub(digits)));
            let whole = if number < 0.0 { i128::from(number as i64) } else { i128::from(number as u64) };
            Ok(whole.clamp(low, high) as u64)
        }
        _ if from.is_abstract() => exact(to, from.integer(bits)),
        _ => Ok(to.wrap(from.integer(bits))),
    }
}

pub fn bitcast(from: &Numbers, to: Shape) -> Folded<Bits> {
    let (own, mut bytes) = (from.shape.scalar, Vec::new());
    from.bits.iter().for_each(|&bits| bytes.extend(&own.encode(bits).to_le_bytes()[..own.bytes() as usize]));
    each_lane(to.lanes(), &mut |lane| {
        let size = to.scalar.bytes() as usize;
        let bits = bytes[lane * size..][..size].iter().rfold(0, |bits, &byte: &u8| bits << 8 | u64::from(byte));
        match to.scalar.is_float() {
            true => float(to.scalar, eval::float_value(to.scalar.ir(), bits)),
            false => Ok(to.scalar.wrap(bits.into())),
        }
    })
}

pub fn unary(op: Unary, scalar: Scalar, bits: u64) -> u64 {
    match op {
        Unary::Negate if scalar.is_float() => (-f64::from_bits(bits)).to_bits(),
        Unary::Negate => scalar.wrap(-scalar.integer(bits)),
        Unary::Not => bits ^ 1,
        Unary::Complement => scalar.wrap((!bits).into()),
    }
}

pub fn binary(op: Binary, left: &Numbers, right: &Numbers, count: usize) -> Folded<Bits> {
    let scalar = left.shape.scalar;
    let has_matrix = left.shape.is_matrix() || right.shape.is_matrix();
    if op == Multiply && has_matrix && !left.shape.is_scalar() && !right.shape.is_scalar() {
        // A vector on the left is one row.
        let (inner, x, y) = (usize::from(right.shape.rows), left.floats(), right.floats());
        let rows = x.len() / inner;
        let term = |lane: usize, k: usize| x[k * rows + lane % rows] * y[lane / rows * inner + k];
        return each_lane(count, &mut |lane| float(scalar, (0..inner).map(|k| term(lane, k)).sum()));
    }
    each_lane(count, &mut |lane| match scalar.is_float() {
        true => on_floats(op, scalar, f64::from_bits(left.lane(lane)), f64::from_bits(right.lane(lane))),
        false => on_integers(op, scalar, left.integer(lane), right.integer(lane)),
    })
}

fn compare(op: Binary, is_less: bool, is_equal: bool) -> Folded<u64> {
    Ok(u64::from(match op {
        Equal => is_equal,
        NotEqual => !is_equal,
        Less => is_less,
        LessEqual => is_less || is_equal,
        Greater => !is_less && !is_equal,
        _ => !is_less,
    }))
}

fn on_floats(op: Binary, scalar: Scalar, x: f64, y: f64) -> Folded<u64> {
    let number = match op {
        Divide | Modulo if y == 0.0 => return Err(Fault::DivisionByZero),
        Add => x + y,
        Subtract => x - y,
        Multiply => x * y,
        Divide => x / y,
        Modulo => libm::fmod(x, y),
        _ => return compare(op, x < y, x == y),
    };
    float(scalar, number)
}

fn on_integers(op: Binary, scalar: Scalar, x: i128, y: i128) -> Folded<u64> {
    let number = match op {
        Divide | Modulo if y == 0 => return Err(Fault::DivisionByZero),
        Add => x + y,
        Subtract => x - y,
        Multiply => x.wrapping_mul(y),
        Divide => return exact(scalar, x / y),
        Modulo => return exact(scalar, x / y).map(|_| (x % y) as u64),
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        ShiftLeft => return exact(scalar, x << y.min(64)),
        ShiftRight => x >> y.min(64),
        _ => return compare(op, x < y, x == y),
    };
    integer(scalar, number)
}
