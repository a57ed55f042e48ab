//! The built-in functions that take integers, on constants.

use super::operators::{float, integer};
use super::{Bits, Folded, Numbers, each_lane};
use crate::shader::builtins::Math::{self, *};
use crate::wgsl::types::{Scalar, Shape};
use warpline_ir::{Type, eval};

pub fn call(function: Math, operands: &[Numbers], result: Shape) -> Folded<Bits> {
    let (first, scalar) = (&operands[0], result.scalar);
    let (width, count) = (8 * scalar.bytes(), result.lanes());
    let argument = |position: usize, lane| operands.get(position).map_or(0, |operand| operand.integer(lane));
    each_lane(count, &mut |lane| {
        let [x, y, z, w] = [0, 1, 2, 3].map(|position| argument(position, lane));
        let bits = x as u64 & scalar.ir().mask();
        let byte = |word, position, signed| field(word, 8 * position, 8, signed);
        let pack =
            |low: i128, high| (0..4).map(|lane| (first.integer(lane).clamp(low, high) & 255) << (8 * lane)).sum();
        let number = match function {
            Abs => return Ok(scalar.wrap(x.abs())),
            Sign => x.signum(),
            Min => x.min(y),
            Max => x.max(y),
            Clamp => x.max(y).min(z),
            CountLeadingZeros => (bits.leading_zeros() - (64 - width)).into(),
            CountTrailingZeros => bits.trailing_zeros().min(width).into(),
            CountOneBits => bits.count_ones().into(),
            ReverseBits => (bits.reverse_bits() >> (64 - width)).into(),
            FirstLeadingBit => 127 - i128::from(x.max(!x).leading_zeros()),
            FirstTrailingBit if bits == 0 => -1,
            FirstTrailingBit => bits.trailing_zeros().into(),
            ExtractBits => field(x, y.min(64) as usize, z.min(64) as usize, scalar.is_signed()),
            InsertBits => x ^ (x ^ y << z.min(64)) & ((1 << w.min(64)) - 1) << z.min(64),
            Dot => (0..first.bits.len()).try_fold(0, |sum, lane| {
                let product = integer(scalar, first.integer(lane).wrapping_mul(argument(1, lane)))?;
                integer(scalar, sum + scalar.integer(product)).map(|sum| scalar.integer(sum))
            })?,
            Dot4I8Packed | Dot4U8Packed => {
                (0..4).map(|lane| byte(x, lane, scalar.is_signed()) * byte(y, lane, scalar.is_signed())).sum()
            }
            Pack4xI8 | Pack4xU8 => pack(i128::MIN, i128::MAX),
            Pack4xI8Clamp => pack(-128, 127),
            Pack4xU8Clamp => pack(0, 255),
            Unpack4xI8 | Unpack4xU8 => byte(x, lane, scalar.is_signed()),
            Unpack2x16float => {
                return float(scalar, eval::float_value(Type::F16, field(x, 16 * lane, 16, false) as u64));
            }
            Unpack4x8snorm | Unpack4x8unorm | Unpack2x16snorm | Unpack2x16unorm => {
                let (bits, signed) = (32 / count, matches!(function, Unpack4x8snorm | Unpack2x16snorm));
                let full = f64::from((1 << (bits - usize::from(signed))) - 1);
                return float(Scalar::F32, (f64::from(field(x, bits * lane, bits, signed) as i32) / full).max(-1.0));
            }
            _ => unreachable!("this function takes no integer"),
        };
        integer(scalar, number)
    })
}

fn field(word: i128, offset: usize, count: usize, signed: bool) -> i128 {
    let bits = word >> offset & ((1 << count) - 1);
    if signed && count > 0 && bits >> (count - 1) != 0 { bits - (1 << count) } else { bits }
}
