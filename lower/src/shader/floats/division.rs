//! Keeps divisors in the range where a shader's division is accurate, and spares it constant ones.
//!
//! A GPU multiplies by the reciprocal. That of an `f32` over 2^126 is subnormal and may be flushed to zero, and that of
//! a subnormal overflows. So Vulkan and WGSL promise nothing for such divisors, nor for their likes in `f16`.

use super::hazards::is_zero_in_division;
use warpline_ir::{Body, Builder, Flags, FloatCond, Inst, Op, Type, Value, eval};

/// The least divisor that is accurate. Its reciprocal is the greatest.
const LEAST: f64 = f32::MIN_POSITIVE as f64;

/// Scales both operands of each `f32` division whose divisor may be out of range, and divides `f16` in `f32`.
/// `keeps_subnormals` says whether an `f32` divisor can be subnormal at all.
pub fn scale_divisions(body: &mut Body, keeps_subnormals: bool) {
    for value in body.values() {
        let inst = body[value];
        if inst.op != Op::FDiv || inst.flags.intersects(Flags::ARCP | Flags::AFN | Flags::REASSOC) {
            continue;
        }
        let [x, y, _] = inst.args;
        if !body.is_placed(value)
            || inst.ty == Type::F64
            || is_zero_in_division(body, &inst, 0)
            || (inst.ty == Type::F32 && is_in_range(body, y))
        {
            continue;
        }
        let b = &mut Builder::before(body, value);
        if inst.ty == Type::F16 {
            let [x, y] = [x, y].map(|operand| b.convert(Op::FConvert, Type::F32, operand));
            let quotient = b.fdiv(x, y);
            b[value] = Inst::new(Op::FConvert, Type::F16, &[quotient]);
        } else {
            let scale = scale_for(b, y, keeps_subnormals);
            let is_one = b.as_const(x) == Some(1f32.to_bits().into());
            let operands = [if is_one { scale } else { b.fmul(x, scale) }, b.fmul(y, scale)];
            b.set_operands(value, &operands);
        }
    }
}

fn is_in_range(body: &Body, divisor: Value) -> bool {
    let inst = &body[divisor];
    match body.as_const(divisor).map(|bits| eval::float_value(inst.ty, bits).abs()) {
        Some(size) => size == 0.0 || !size.is_finite() || (LEAST..=LEAST.recip()).contains(&size),
        None if inst.op == Op::FConvert => body.ty(inst.args[0]) == Type::F16,
        None => matches!(inst.op, Op::SIntToFloat | Op::UIntToFloat | Op::Sqrt | Op::ApproxRsqrt),
    }
}

/// A power of two that brings a divisor into range. The dividend leaves its own range only if the quotient does.
fn scale_for(b: &mut Builder, divisor: Value, keeps_subnormals: bool) -> Value {
    let (size, mut scale) = (b.unary(Op::FAbs, divisor), b.float(Type::F32, 1.0));
    let ends = [(FloatCond::Ogt, LEAST.recip(), 0.25), (FloatCond::Olt, LEAST, f64::from(1 << f32::MANTISSA_DIGITS))];
    for (beyond, end, factor) in ends.into_iter().take(1 + usize::from(keeps_subnormals)) {
        let (is_beyond, factor) = (b.fcmp(beyond, size, end), b.float(Type::F32, factor));
        // Any scale is right for a NaN or an infinity, so the test needs no guard.
        [size, is_beyond].into_iter().for_each(|test| _ = b.flag(test, Flags::FAST));
        scale = b.select(is_beyond, factor, scale);
    }
    scale
}

/// Divides by each `f32` constant with a product and two `fma`, which is correctly rounded on a device that rounds to
/// nearest and fuses (Brisebarre, Muller and Raina, "Accelerating correctly rounded floating-point division when the
/// divisor is known in advance"). Asked to round to nearest, NVIDIA's driver takes several times as long to divide.
pub fn divide_by_constants(body: &mut Body) {
    for value in body.values() {
        let Inst { op, ty, args: [x, y, _], .. } = body[value];
        if op != Op::FDiv || ty != Type::F32 || !body.is_placed(value) {
            continue;
        }
        let divisor = body.as_const(y).map_or(f64::NAN, |bits| eval::float_value(ty, bits));
        if !(LEAST..=LEAST.recip()).contains(&divisor.abs()) {
            continue;
        }
        let b = &mut Builder::before(body, value);
        // With a positive divisor, a zero keeps its sign through the sums.
        let x = if divisor < 0.0 { b.unary(Op::FNeg, x) } else { x };
        let reciprocal = f64::from((divisor.abs() as f32).recip());
        let (estimate, negated) = (b.fmul(x, reciprocal), b.unary(Op::FNeg, x));
        let excess = b.ternary(Op::Fma, estimate, divisor.abs(), negated);
        let (corrected, size) = (b.ternary(Op::Fma, excess, -reciprocal, estimate), b.unary(Op::FAbs, estimate));
        let is_finite = b.fcmp(FloatCond::Ole, size, f64::from(f32::MAX));
        b[value] = Inst::new(Op::Select, ty, &[is_finite, corrected, estimate]);
    }
}
