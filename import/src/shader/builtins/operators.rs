//! Operators and conversions, with a defined result wherever WGSL has one.

use super::{Lanes, Operand, ScalarKind, clamp, geometry};
use warpline_ir::{Builder, FloatCond, IntCond, Op, Type, Value, eval};

/// An operator with two operands. `Modulo` has the dividend's sign, and `And` and `Or` serve booleans too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Binary {
    Add, Subtract, Multiply, Divide, Modulo,
    And, Or, Xor, ShiftLeft, ShiftRight,
    Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual,
}

/// A test of a vector's lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    All,
    Any,
    IsNan,
    IsInf,
}

pub fn negate(b: &mut Builder, x: Value) -> Value {
    if b.ty(x).is_float() { b.unary(Op::FNeg, x) } else { b.neg(x) }
}

/// Works lane by lane, but for a product of a matrix and a vector or a matrix. The left operand gives the sign.
pub fn binary(b: &mut Builder, op: Binary, left: &Operand, right: &Operand) -> Lanes {
    let has_matrix = left.columns > 1 || right.columns > 1;
    if op == Binary::Multiply && has_matrix && left.lanes.len() > 1 && right.lanes.len() > 1 {
        return geometry::product(b, left, right);
    }
    let lanes = (0..left.lanes.len().max(right.lanes.len())).map(|at| (left.lane(at), right.lane(at)));
    match left.kind {
        ScalarKind::Float => lanes.map(|(x, y)| on_floats(b, op, x, y)).collect(),
        kind => lanes.map(|(x, y)| on_integers(b, op, kind == ScalarKind::Sint, x, y)).collect(),
    }
}

/// One lane of [`binary`].
pub fn on_floats(b: &mut Builder, op: Binary, x: Value, y: Value) -> Value {
    use Binary::*;
    match op {
        Add => b.fadd(x, y),
        Subtract => b.fsub(x, y),
        Multiply => b.fmul(x, y),
        Divide => b.fdiv(x, y),
        Modulo => {
            let quotient = b.fdiv(x, y);
            let whole = b.unary(Op::FTrunc, quotient);
            let multiple = b.fmul(y, whole);
            b.fsub(x, multiple)
        }
        Equal => b.fcmp(FloatCond::Oeq, x, y),
        NotEqual => b.fcmp(FloatCond::Une, x, y),
        Less => b.fcmp(FloatCond::Olt, x, y),
        LessEqual => b.fcmp(FloatCond::Ole, x, y),
        Greater => b.fcmp(FloatCond::Ogt, x, y),
        GreaterEqual => b.fcmp(FloatCond::Oge, x, y),
        _ => unreachable!("{op:?} takes no float"),
    }
}

/// One lane of [`binary`].
pub fn on_integers(b: &mut Builder, op: Binary, signed: bool, x: Value, y: Value) -> Value {
    use Binary::*;
    let by_sign = |if_signed, otherwise| if signed { if_signed } else { otherwise };
    match op {
        Add => b.add(x, y),
        Subtract => b.sub(x, y),
        Multiply => b.mul(x, y),
        Divide => divide(b, if signed { Op::SDiv } else { Op::UDiv }, x, y),
        Modulo => divide(b, if signed { Op::SRem } else { Op::URem }, x, y),
        And => b.and(x, y),
        Or => b.or(x, y),
        Xor => b.xor(x, y),
        ShiftLeft => shift(b, Op::Shl, x, y),
        ShiftRight => shift(b, if signed { Op::AShr } else { Op::LShr }, x, y),
        Equal => b.icmp(IntCond::Eq, x, y),
        NotEqual => b.icmp(IntCond::Ne, x, y),
        Less => b.icmp(by_sign(IntCond::Slt, IntCond::Ult), x, y),
        LessEqual => b.icmp(by_sign(IntCond::Sle, IntCond::Ule), x, y),
        Greater => b.icmp(by_sign(IntCond::Sgt, IntCond::Ugt), x, y),
        GreaterEqual => b.icmp(by_sign(IntCond::Sge, IntCond::Uge), x, y),
    }
}

/// A divisor of zero, or one that would overflow, counts as one.
fn divide(b: &mut Builder, op: Op, x: Value, y: Value) -> Value {
    let ty = b.ty(x);
    let divisor = if b.as_int(y).is_some_and(|y| y > 0) {
        y
    } else if matches!(op, Op::UDiv | Op::URem) {
        b.binary(Op::UMax, y, 1)
    } else {
        let (least, one) = (b.constant(ty, eval::sign_bit(ty)), b.int(ty, 1));
        let (is_least, negates) = (b.icmp(IntCond::Eq, x, least), b.icmp(IntCond::Eq, y, -1));
        let (overflows, is_zero) = (b.and(is_least, negates), b.icmp(IntCond::Eq, y, 0));
        let is_bad = b.or(overflows, is_zero);
        b.select(is_bad, one, y)
    };
    b.binary(op, x, divisor)
}

/// The amount counts modulo the width.
pub fn shift(b: &mut Builder, op: Op, x: Value, amount: Value) -> Value {
    let (ty, mask) = (b.ty(x), i64::from(b.ty(x).bits()) - 1);
    let amount = match b.as_int(amount) {
        Some(amount) => b.int(ty, amount & mask),
        None => {
            let resized = b.resize_unsigned(ty, amount);
            b.and(resized, mask)
        }
    };
    b.binary(op, x, amount)
}

pub fn relation(b: &mut Builder, function: Relation, lanes: &[Value]) -> Lanes {
    match function {
        Relation::All => lanes.iter().copied().reduce(|x, y| b.and(x, y)).into_iter().collect(),
        Relation::Any => lanes.iter().copied().reduce(|x, y| b.or(x, y)).into_iter().collect(),
        Relation::IsNan => lanes.iter().map(|&x| b.fcmp(FloatCond::Uno, x, x)).collect(),
        Relation::IsInf => Lanes::from_iter(lanes.iter().map(|&x| {
            let magnitude = b.unary(Op::FAbs, x);
            b.fcmp(FloatCond::Oeq, magnitude, f64::INFINITY)
        })),
    }
}

/// The same number, or the nearest, as a scalar of the type `to` and the kind `kind`.
pub fn convert(b: &mut Builder, x: Value, from: ScalarKind, to: Type, kind: ScalarKind) -> Value {
    use ScalarKind::{Bool, Float, Sint};
    match (from, kind) {
        (Bool, Bool) => x,
        (Float, Bool) => b.fcmp(FloatCond::Une, x, 0.0),
        (_, Bool) => b.icmp(IntCond::Ne, x, 0),
        (Bool, Float) => {
            let one = b.float(to, 1.0);
            b.select(x, one, 0.0)
        }
        (Float, Float) => b.convert(Op::FConvert, to, x),
        (Float, kind) => truncate(b, x, to, kind == Sint),
        (Sint, Float) => b.convert(Op::SIntToFloat, to, x),
        (_, Float) => b.convert(Op::UIntToFloat, to, x),
        (Sint, _) => b.resize_signed(to, x),
        _ => b.resize_unsigned(to, x),
    }
}

/// A float that is out of range gives the nearest integer that both types can hold.
fn truncate(b: &mut Builder, x: Value, to: Type, signed: bool) -> Value {
    let (digits, largest) = match b.ty(x) {
        Type::F16 => (11, 65504.0),
        Type::BF16 => (8, f64::MAX),
        Type::F32 => (f32::MANTISSA_DIGITS, f64::MAX),
        _ => (f64::MANTISSA_DIGITS, f64::MAX),
    };
    let bits = to.bits() - u32::from(signed);
    let (limit, step) = ((1u128 << bits) as f64, (1u64 << bits.saturating_sub(digits)) as f64);
    let low = if signed { -limit.min(largest) } else { 0.0 };
    let clamped = clamp(b, ScalarKind::Float, x, low, (limit - step).min(largest));
    b.convert(if signed { Op::FloatToSInt } else { Op::FloatToUInt }, to, clamped)
}

/// The same bits, in lanes that may be wider or narrower.
pub fn bitcast(b: &mut Builder, lanes: &[Value], to: Type) -> Lanes {
    let from = b.ty(lanes[0]);
    let mut result = Lanes::new();
    if from.bits() == to.bits() {
        result.extend(lanes.iter().map(|&lane| b.reinterpret(to, lane)));
    } else if from.bits() < to.bits() {
        for parts in lanes.chunks((to.bits() / from.bits()) as usize) {
            let parts = Lanes::from_iter(parts.iter().map(|&part| b.reinterpret(from.as_int(), part)));
            let parts = Lanes::from_iter(parts.into_iter().map(|part| b.resize_unsigned(to.as_int(), part)));
            let whole = join(b, &parts, from.bits());
            result.push(b.reinterpret(to, whole));
        }
    } else {
        for &lane in lanes {
            let whole = b.reinterpret(from.as_int(), lane);
            for start in (0..from.bits()).step_by(to.bits() as usize) {
                let shifted = b.lshr(whole, i64::from(start));
                let part = b.resize_unsigned(to.as_int(), shifted);
                result.push(b.reinterpret(to, part));
            }
        }
    }
    result
}

/// Puts fields that have nothing above their `bits` side by side, the first lowest.
pub fn join(b: &mut Builder, fields: &[Value], bits: u32) -> Value {
    (1..).zip(&fields[1..]).fold(fields[0], |whole, (position, &field)| {
        let placed = b.shl(field, i64::from(position * bits));
        b.or(whole, placed)
    })
}
