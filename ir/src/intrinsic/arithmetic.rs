//! Float arithmetic with PTX's modifiers: directed rounding, `.ftz`, `.sat`, `.relu`, packed halves, approximations.

use super::Family;
use super::number::*;
use super::row::{Rows, for_each, optional, optional_if};
use super::scalars::FLOAT_CONDITIONS;
use super::softfloat::{Rounding, Unpacked};
use crate::formula::{Expr, two_to};
use crate::{Flags, Imm, Inst, Op, Type};
use std::f64::consts::LOG2_E;

pub const ROUNDED: Family = Family { stems: &["add", "sub", "mul", "fma", "div", "rcp", "sqrt"], describe: rounded };

pub const EXACT: Family = Family { stems: &["min", "max", "fmin", "fmax", "abs", "fabs", "neg"], describe: exact };

pub const APPROXIMATE: Family =
    Family { stems: &["div", "rcp", "sqrt", "rsqrt", "ex2", "lg2", "sin", "cos", "tanh"], describe: approximate };

/// How the names start of the rows that do as a core instruction does, up to their `.ftz` and their type.
pub fn stem_of(inst: &Inst) -> Option<String> {
    let rounding = if inst.flags.contains(Flags::CONTRACT) { "" } else { ".rn" };
    let parts = match (inst.op, inst.imm) {
        (Op::FAdd, _) => ["add", rounding],
        (Op::FSub, _) => ["sub", rounding],
        (Op::FMul, _) => ["mul", rounding],
        (Op::Fma, _) => ["fma", ".rn"],
        (Op::FMin, _) => ["min", ""],
        (Op::FMax, _) => ["max", ""],
        (Op::FNeg, _) => ["neg", ""],
        (Op::FAbs, _) => ["abs", ""],
        (_, Imm::FloatCond(cond)) => ["setp.", FLOAT_CONDITIONS.get((cond as usize).checked_sub(1)?)?],
        _ => return None,
    };
    Some(parts.concat())
}

/// An operation of IEEE 754, or the reciprocal.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Add,
    Sub,
    Mul,
    Fma,
    Div,
    Rcp,
    Sqrt,
}

impl Operation {
    /// Rounded to nearest by the core opcodes.
    fn nearest<'a>(self, x: &[Expr<'a>], flushes: bool) -> Expr<'a> {
        let (result, doubled): (_, &dyn Fn() -> Expr<'a>) = match self {
            // These are exact, or far from subnormal.
            Self::Add => return flushed(x[0] + x[1], flushes),
            Self::Sub => return flushed(x[0] - x[1], flushes),
            Self::Sqrt => return x[0].sqrt(),
            Self::Mul => (x[0] * x[1], &|| x[0] * 2.0 * x[1]),
            Self::Fma => (x[0].fma(x[1], x[2]), &|| (x[0] * 2.0).fma(x[1], x[2] * 2.0)),
            Self::Div => (x[0] / x[1], &|| x[0] * 2.0 / x[1]),
            Self::Rcp => (1.0 / x[0], &|| 2.0 / x[0]),
        };
        if flushes { flushed_result(result, doubled()) } else { result }
    }

    fn directed<'a>(self, operands: &[Expr<'a>], rounding: Rounding, flushes: bool) -> Expr<'a> {
        let x = Vec::from_iter(operands.iter().copied().map(Unpacked::float));
        let one = || Unpacked::float(operands[0].like(1.0));
        let exact = match self {
            Self::Add => x[0].plus(x[1], rounding),
            Self::Sub => x[0].plus(x[1].negated(), rounding),
            Self::Mul => x[0].times(x[1]),
            Self::Fma => x[0].fused(x[1], x[2], rounding),
            Self::Div => x[0].divided(x[1]),
            Self::Rcp => one().divided(x[0]),
            Self::Sqrt => x[0].root(),
        };
        exact.rounded_with_ftz(operands[0].ty, rounding, flushes)
    }
}

fn rounded(rows: &mut Rows) {
    use Operation::*;
    let operations = [
        (Add, "add", 2),
        (Sub, "sub", 2),
        (Mul, "mul", 2),
        (Fma, "fma", 3),
        (Div, "div", 2),
        (Rcp, "rcp", 1),
        (Sqrt, "sqrt", 1),
    ];
    for (operation, stem, arity) in operations {
        let is_basic = matches!(operation, Add | Sub | Mul | Fma);
        for_each! {
            float in FLOATS.into_iter().filter(|float| is_basic || !float.is_half()),
            // With no rounding stated, it is to nearest, and may be fused with a neighbour.
            (rounding, mode) in Rounding::ALL.into_iter().take(if float.is_half() { 1 } else { 4 })
                .chain(matches!(operation, Add | Sub | Mul).then_some((Rounding::NearestEven, ""))),
            (flushes, ftz) in optional_if(float.has_ftz(), ".ftz"),
            (saturates, sat) in optional_if(float.has_ftz() && is_basic, ".sat"),
            (rectifies, relu) in optional_if(float.is_half() && operation == Fma && !saturates, ".relu") => {
                let name = format!("{stem}{mode}{ftz}{sat}{relu}");
                let is_nearest = rounding == Rounding::NearestEven;
                rows
                    .add(format!("{name}.{float}"), &[float.ty(); 3][..arity], &[float.ty()])
                    .nvvm(format!("{name}.{}", float.nvvm_suffix()))
                    .core_if(is_nearest && !(flushes || saturates || rectifies || float.is_packed))
                    .since_if(rectifies || float.lane == Type::BF16, 80, 70)
                    .since_if(operation != Fma && float.lane == Type::BF16, 90, 78)
                    .define(move |operands| {
                        float.lanewise(operands, &|x| {
                            let x = Vec::from_iter(x.iter().map(|&x| flushed(x, flushes)));
                            let result = if is_nearest { operation.nearest(&x, flushes) } else { operation.directed(&x, rounding, flushes) };
                            let result = if mode.is_empty() && !flushes { result.with_flags(Flags::CONTRACT) } else { result };
                            rectified(saturated(result, saturates), rectifies)
                        })
                    });
            }
        }
    }
}

fn exact(rows: &mut Rows) {
    for_each! {
        float in FLOATS,
        (flushes, ftz) in optional_if(float.has_ftz(), ".ftz") => {
            let (ty, suffix) = (float.ty(), float.nvvm_suffix());
            for (stem, op) in [("abs", Op::FAbs), ("neg", Op::FNeg)] {
                let row = rows
                    .add(format!("{stem}{ftz}.{float}"), &[ty], &[ty])
                    .nvvm(format!("{stem}{ftz}.{suffix}"))
                    .core_if(!flushes && !float.is_packed)
                    .since_if(float.lane == Type::BF16, 80, 70)
                    .define(move |x| float.lanewise(x, &|x| flushed(x[0], flushes).unary(op)));
                if op == Op::FAbs {
                    row.nvvm(format!("fabs{ftz}.{suffix}")).nvvm(format!("fabs{ftz}.{}", float.overload()));
                }
            }
            for_each! {
                (stem, op) in [("min", Op::FMin), ("max", Op::FMax)],
                (keeps_nan, nan) in optional_if(float != F64, ".NaN"),
                (xors_signs, xorsign) in optional_if(float != F64, ".xorsign.abs") => {
                    let is_core = !(flushes || keeps_nan || xors_signs || float.is_packed);
                    rows.add(format!("{stem}{ftz}{nan}{xorsign}.{float}"), &[ty, ty], &[ty])
                        .nvvm(format!("f{stem}{ftz}{}{xorsign}.{suffix}", nan.to_lowercase()))
                        .core_if(is_core)
                        .since_if(keeps_nan || float.is_half(), 80, 70)
                        .since_if(xors_signs, 86, 72)
                        .define(move |x| match is_core {
                            true => x[0].binary(op, x[1]),
                            false => float.lanewise(x, &|x| {
                                extremum(op, [x[0], x[1]].map(|x| flushed(x, flushes)), keeps_nan, xors_signs)
                            }),
                        });
                }
            }
        }
    }
}

/// PTX's minimum or maximum, to which -0 is less than 0.
fn extremum<'a>(op: Op, operands: [Expr<'a>; 2], keeps_nan: bool, xors_signs: bool) -> Expr<'a> {
    let [a, b] = operands.map(|x| if xors_signs { x.magnitude_bits() } else { x.bits() });
    let [a_is_nan, b_is_nan] = operands.map(is_nan);
    // Integers that are ordered as the floats are.
    let [a_rank, b_rank] = [a, b].map(|bits| bits.unless(bits.less(0), bits ^ !sign_bit(bits)));
    let b_wins = if op == Op::FMin { b_rank.less(a_rank) } else { b_rank.greater(a_rank) };
    let mut result = a.unless((b_wins & !b_is_nan) | a_is_nan, b);
    if xors_signs {
        result = result | ((operands[0].bits() ^ operands[1].bits()) & sign_bit(a));
    }
    let gives_nan = if keeps_nan { a_is_nan | b_is_nan } else { a_is_nan & b_is_nan };
    result.reinterpret(operands[0].ty).unless(gives_nan, canonical_nan(operands[0]))
}

fn approximate(rows: &mut Rows) {
    let functions = [
        ("rcp", Op::ApproxRcp),
        ("rsqrt", Op::ApproxRsqrt),
        ("ex2", Op::ApproxExp2),
        ("lg2", Op::ApproxLog2),
        ("sin", Op::ApproxSin),
        ("cos", Op::ApproxCos),
    ];
    let (single, double) = (Type::F32, Type::F64);
    for (flushes, ftz) in optional(".ftz") {
        for (stem, op) in functions {
            rows.add(format!("{stem}.approx{ftz}.f32"), &[single], &[single])
                .nvvm(format!("{stem}.approx{ftz}.f"))
                .nvvm(format!("{stem}.approx{ftz}.f32"))
                .core_if(flushes)
                .define(move |x| if flushes { x[0].unary(op) } else { with_subnormals(op, x[0]) });
        }
        rows.add(format!("sqrt.approx{ftz}.f32"), &[single], &[single])
            .nvvm(format!("sqrt.approx{ftz}.f"))
            .core_if(!flushes)
            .define(move |x| flushed(x[0], flushes).sqrt().with_flags(Flags::AFN));
        rows.add(format!("div.approx{ftz}.f32"), &[single; 2], &[single])
            .nvvm(format!("div.approx{ftz}.f"))
            .core_if(!flushes)
            .define(move |x| {
                flushed((flushed(x[0], flushes) / flushed(x[1], flushes)).with_flags(Flags::AFN), flushes)
            });
        rows.add(format!("div.full{ftz}.f32"), &[single; 2], &[single])
            .nvvm(format!("div.full{ftz}"))
            .define(move |x| Operation::Div.nearest(&[x[0], x[1]].map(|x| flushed(x, flushes)), flushes));
        rows.add(format!("rsqrt.approx{ftz}.f64"), &[double], &[double])
            .nvvm(format!("rsqrt.approx{ftz}.d"))
            .define(move |x| 1.0 / if flushes { high_word(x[0]) } else { x[0] }.sqrt());
    }
    rows.add("rcp.approx.ftz.f64", &[double], &[double])
        .nvvm("rcp.approx.ftz.d")
        .define(|x| flushed(1.0 / high_word(x[0]), true));
    for float in HALVES {
        let is_bf16 = float.lane == Type::BF16;
        let name = if is_bf16 { "ex2.approx.ftz" } else { "ex2.approx" };
        let row = rows
            .add(format!("{name}.{float}"), &[float.ty()], &[float.ty()])
            .nvvm(format!("{name}.{}", float.overload()))
            .since(75, 70)
            .since_if(is_bf16, 90, 78)
            .define(move |x| float.lanewise(x, &|x| flushed(through_f32(x[0], |x| x.unary(Op::ApproxExp2)), is_bf16)));
        if float.is_packed {
            row.nvvm(format!("{name}.{float}"));
        }
    }
    for float in HALVES.into_iter().chain([F32]) {
        rows.add(format!("tanh.approx.{float}"), &[float.ty()], &[float.ty()])
            .nvvm(format!("tanh.approx.{float}"))
            .since(75, 70)
            .since_if(float.lane == Type::BF16, 90, 78)
            .define(move |x| float.lanewise(x, &|x| through_f32(x[0], tanh)));
    }
}

/// All that the quick approximations read of an `f64`.
fn high_word(x: Expr) -> Expr {
    (flushed(x, true).bits() & (-1 << 32)).as_float()
}

/// An approximation that scales a subnormal operand or result out of the way of hardware that flushes them.
fn with_subnormals(op: Op, x: Expr) -> Expr {
    const SCALE: i64 = 24;
    let is_subnormal = x.is_within(f32::MIN_POSITIVE.into());
    let scaled = || x.unless(is_subnormal, x * two_to(SCALE)).unary(op);
    match op {
        Op::ApproxExp2 => {
            let underflows = x.less(-126.0);
            let root = x.unless(underflows, x * 0.5).unary(op);
            root.unless(underflows, root * root)
        }
        Op::ApproxLog2 => scaled() - x.like(0.0).unless(is_subnormal, SCALE as f64),
        Op::ApproxRsqrt => scaled() * x.like(1.0).unless(is_subnormal, two_to(SCALE / 2)),
        Op::ApproxRcp => 1.0 / x,
        _ => x.unary(op),
    }
}

/// Within PTX's relative error of 2⁻¹¹.
fn tanh(x: Expr) -> Expr {
    let growth = (x.abs() * (2.0 * LOG2_E)).unary(Op::ApproxExp2);
    let magnitude = 1.0 - 2.0 * (growth + 1.0).unary(Op::ApproxRcp);
    magnitude.with_sign_of(x).unless(x.is_within(1.0 / 32.0), x)
}
