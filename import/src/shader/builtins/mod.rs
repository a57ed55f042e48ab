//! Operators and built-in functions, on lists of scalars. A reader checks the operands' types first.

mod bits;
mod floats;
mod geometry;
pub mod operators;
mod packing;

use super::{Lanes, Operand, ScalarKind};
use warpline_ir::{AtomicOp, Builder, Module, Value};

/// A built-in function of WGSL or of GLSL.std.450, with its operands in the order that both give them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Math {
    // On each integer or float.
    Abs, Sign, Min, Max, Clamp,
    // On each float. `Round` breaks ties to even, and the second operand of `Ldexp` is an integer.
    Ceil, Floor, Round, Trunc, Fract, Saturate, Sqrt, InverseSqrt, Fma, Mix, Step, SmoothStep, Radians, Degrees,
    Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
    Exp, Exp2, Log, Log2, Pow, Ldexp, QuantizeToF16,
    // These give all the fractions, and then all the whole parts or exponents.
    Modf, Frexp,
    // On each integer.
    CountLeadingZeros, CountTrailingZeros, CountOneBits, ReverseBits, FirstLeadingBit, FirstTrailingBit,
    ExtractBits, InsertBits,
    // On whole vectors and matrices. `Outer` has a column for each lane of its second operand.
    Dot, Length, Distance, Normalize, Cross, Outer, FaceForward, Reflect, Refract, Transpose, Determinant, Inverse,
    // Between a vector and a word.
    Pack4x8snorm, Pack4x8unorm, Pack2x16snorm, Pack2x16unorm, Pack2x16float,
    Pack4xI8, Pack4xU8, Pack4xI8Clamp, Pack4xU8Clamp,
    Unpack4x8snorm, Unpack4x8unorm, Unpack2x16snorm, Unpack2x16unorm, Unpack2x16float, Unpack4xI8, Unpack4xU8,
    Dot4I8Packed, Dot4U8Packed,
}

/// The minimum and the maximum for numbers of this kind.
pub fn extremes(kind: ScalarKind) -> (AtomicOp, AtomicOp) {
    match kind {
        ScalarKind::Float => (AtomicOp::FMin, AtomicOp::FMax),
        ScalarKind::Sint => (AtomicOp::SMin, AtomicOp::SMax),
        ScalarKind::Uint | ScalarKind::Bool => (AtomicOp::UMin, AtomicOp::UMax),
    }
}

fn clamp<T: warpline_ir::Operand>(b: &mut Builder, kind: ScalarKind, x: Value, low: T, high: T) -> Value {
    let raised = b.combine(extremes(kind).1, x, low);
    b.combine(extremes(kind).0, raised, high)
}

/// Calls a built-in function. The functions of the math library that it needs are declared in `module`.
pub fn call(b: &mut Builder, module: &mut Module, function: Math, operands: &[Operand]) -> Lanes {
    let (first, kind) = (&operands[0], operands[0].kind);
    if let Some(result) = geometry::call(b, function, operands).or_else(|| packing::call(b, function, operands)) {
        return result;
    }
    if matches!(function, Math::Modf | Math::Frexp) {
        let split = |&x: &Value| floats::split(b, module, function, x);
        let (fractions, rest): (Lanes, Lanes) = first.lanes.iter().map(split).unzip();
        return fractions.into_iter().chain(rest).collect();
    }
    let width = operands.iter().map(|operand| operand.lanes.len()).max().unwrap_or(1);
    Lanes::from_iter((0..width).map(|position| {
        let args @ [x, y, z, _] = [0, 1, 2, 3].map(|at| operands.get(at).unwrap_or(first).lane(position));
        match function {
            Math::Min => b.combine(extremes(kind).0, x, y),
            Math::Max => b.combine(extremes(kind).1, x, y),
            Math::Clamp => clamp(b, kind, x, y, z),
            _ if kind == ScalarKind::Float => floats::call(b, module, function, [x, y, z]),
            _ => bits::call(b, function, kind == ScalarKind::Sint, args),
        }
    }))
}
