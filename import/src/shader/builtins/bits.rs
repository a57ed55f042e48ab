//! The built-in functions that work on each integer by itself.

use super::operators::shift;
use super::{Math, ScalarKind, clamp};
use warpline_ir::{Builder, IntCond, Op, Value};

pub fn call(b: &mut Builder, function: Math, signed: bool, [x, y, z, w]: [Value; 4]) -> Value {
    use Math::*;
    let ty = b.ty(x);
    let width = b.int(ty, ty.bits().into());
    match function {
        Abs if signed => b.unary(Op::Abs, x),
        Abs => x,
        Sign => clamp(b, ScalarKind::Sint, x, -1, 1),
        CountTrailingZeros => b.unary(Op::Ctz, x),
        CountLeadingZeros => b.unary(Op::Clz, x),
        CountOneBits => b.unary(Op::PopCount, x),
        ReverseBits => b.unary(Op::BitReverse, x),
        FirstTrailingBit => {
            let (zeros, has_one) = (b.unary(Op::Ctz, x), b.icmp(IntCond::Ne, x, 0));
            b.select(has_one, zeros, -1)
        }
        FirstLeadingBit => {
            let sign = if signed { b.ashr(x, i64::from(ty.bits()) - 1) } else { b.int(ty, 0) };
            let differing = b.xor(x, sign);
            let (zeros, highest) = (b.unary(Op::Clz, differing), b.int(ty, i64::from(ty.bits()) - 1));
            b.sub(highest, zeros)
        }
        ExtractBits => {
            let (offset, count) = field(b, width, y, z);
            let below = b.sub(width, count);
            let above = b.sub(below, offset);
            let at_top = shift(b, Op::Shl, x, above);
            let extracted = shift(b, if signed { Op::AShr } else { Op::LShr }, at_top, below);
            let has_bits = b.icmp(IntCond::Ne, count, 0);
            b.select(has_bits, extracted, 0)
        }
        InsertBits => {
            let (offset, count) = field(b, width, z, w);
            let (ones, others) = (b.int(ty, -1), b.sub(width, count));
            let low_mask = shift(b, Op::LShr, ones, others);
            let (mask, placed) = (shift(b, Op::Shl, low_mask, offset), shift(b, Op::Shl, y, offset));
            let differences = b.xor(x, placed);
            let changes = b.and(differences, mask);
            let (inserted, has_bits) = (b.xor(x, changes), b.icmp(IntCond::Ne, count, 0));
            b.select(has_bits, inserted, x)
        }
        _ => unreachable!("{function:?} takes no integer"),
    }
}

/// A bit field's offset and count, cut to fit in `width`.
fn field(b: &mut Builder, width: Value, offset: Value, count: Value) -> (Value, Value) {
    let [offset, count] = [offset, count].map(|number| {
        let number = b.binary(Op::UMin, number, i64::from(b.ty(width).bits()));
        b.resize_unsigned(b.ty(width), number)
    });
    let room = b.sub(width, offset);
    (offset, b.binary(Op::UMin, count, room))
}
