//! The built-in functions that pack numbers into a word, and unpack them.

use super::operators::{bitcast, join};
use super::{Lanes, Math, Operand, ScalarKind, clamp, geometry};
use warpline_ir::{Builder, Op, Type, Value};

/// `None` for any other function.
pub fn call(b: &mut Builder, function: Math, operands: &[Operand]) -> Option<Lanes> {
    use Math::*;
    let (lanes, word) = (&operands[0].lanes, operands[0].lanes[0]);
    let fields = match function {
        Pack4x8snorm | Pack2x16snorm => quantize(b, lanes, true),
        Pack4x8unorm | Pack2x16unorm => quantize(b, lanes, false),
        Pack4xI8 | Pack4xU8 => lanes.clone(),
        Pack4xI8Clamp => lanes.iter().map(|&x| clamp(b, ScalarKind::Sint, x, -128, 127)).collect(),
        Pack4xU8Clamp => lanes.iter().map(|&x| b.binary(Op::UMin, x, 255)).collect(),
        Pack2x16float => {
            let halves = Lanes::from_iter(lanes.iter().map(|&x| b.convert(Op::FConvert, Type::F16, x)));
            return Some(bitcast(b, &halves, Type::I32));
        }
        Unpack2x16float => {
            let halves = bitcast(b, lanes, Type::F16);
            return Some(halves.into_iter().map(|half| b.convert(Op::FConvert, Type::F32, half)).collect());
        }
        Unpack4xI8 | Unpack4xU8 => return Some(unpack(b, word, 8, function == Unpack4xI8)),
        Unpack4x8snorm | Unpack4x8unorm => return Some(normalize(b, word, 8, function == Unpack4x8snorm)),
        Unpack2x16snorm | Unpack2x16unorm => return Some(normalize(b, word, 16, function == Unpack2x16snorm)),
        Dot4I8Packed | Dot4U8Packed => {
            let [x, y] = [word, operands[1].lanes[0]].map(|word| unpack(b, word, 8, function == Dot4I8Packed));
            return Some(smallvec::smallvec![geometry::dot(b, &x, &y)]);
        }
        _ => return None,
    };
    let bits = 32 / fields.len() as u32;
    let fields = Lanes::from_iter(fields.into_iter().map(|field| b.and(field, (1 << bits) - 1)));
    Some(smallvec::smallvec![join(b, &fields, bits)])
}

/// The field that stands for 1.
fn full_scale(bits: u32, signed: bool) -> f64 {
    f64::from((1u32 << (bits - u32::from(signed))) - 1)
}

fn quantize(b: &mut Builder, lanes: &[Value], signed: bool) -> Lanes {
    Lanes::from_iter(lanes.iter().map(|&x| {
        let clamped = clamp(b, ScalarKind::Float, x, if signed { -1.0 } else { 0.0 }, 1.0);
        let scaled = b.fmul(clamped, full_scale(32 / lanes.len() as u32, signed));
        let raised = b.fadd(scaled, 0.5);
        let whole = b.unary(Op::Floor, raised);
        b.convert(Op::FloatToSInt, Type::I32, whole)
    }))
}

fn unpack(b: &mut Builder, word: Value, bits: u32, signed: bool) -> Lanes {
    Lanes::from_iter((1..=32 / bits).map(|count| {
        let at_top = b.shl(word, i64::from(32 - count * bits));
        b.binary(if signed { Op::AShr } else { Op::LShr }, at_top, i64::from(32 - bits))
    }))
}

fn normalize(b: &mut Builder, word: Value, bits: u32, signed: bool) -> Lanes {
    Lanes::from_iter(unpack(b, word, bits, signed).into_iter().map(|field| {
        let number = b.convert(Op::SIntToFloat, Type::F32, field);
        let ratio = b.fdiv(number, full_scale(bits, signed));
        if signed { b.binary(Op::FMax, ratio, -1.0) } else { ratio }
    }))
}
