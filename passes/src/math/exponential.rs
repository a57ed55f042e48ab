//! Exponentials and hyperbolic functions.

use super::coefficients::{EXP, LN_2_SHORT, LOG2_E, LOG10_2_SHORT, SINH, TANH};
use super::pair::Pair;
use std::f64::consts;
use warpline_ir::Op;
use warpline_ir::formula::{Expr, two_to};

/// `(1 + excess) * 2^exponent`, which may be out of range until a factor has gone in.
pub struct Growth<'a> {
    excess: Expr<'a>,
    exponent: Expr<'a>,
}

/// Far enough to overflow or vanish whatever factor follows, and near enough for `Expr::scaled`.
fn bounded(x: Expr, per_doubling: f64) -> Expr {
    let limit = (x.bias() - 8) as f64 * 2.0 * per_doubling;
    x.clamp(-limit, limit)
}

impl<'a> Growth<'a> {
    fn reduced(rest: Expr<'a>, exponent: Expr<'a>) -> Self {
        Self { excess: (rest * rest).fma(rest.polynomial(&EXP), rest), exponent }
    }

    fn reduce(x: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
        let x = bounded(x, consts::LN_2);
        let (count, exponent) = x.nearest_multiple(consts::LOG2_E);
        (x.minus_multiple(count, &LN_2_SHORT), exponent)
    }

    /// `e^x`; unspecified for NaN.
    pub fn of(x: Expr<'a>) -> Self {
        let (rest, exponent) = Self::reduce(x);
        Self::reduced(rest, exponent)
    }

    /// As [`of`](Self::of), for an argument of twice the precision.
    pub fn of_pair(x: Pair<'a>) -> Self {
        let (rest, exponent) = Self::reduce(x.high);
        // The low part is only this large when the high one is out of range.
        Self::reduced(rest + x.low.clamp(-0.01, 0.01), exponent)
    }

    pub fn value(&self) -> Expr<'a> {
        (self.excess + 1.0).scaled(self.exponent)
    }

    pub fn times(&self, factor: Expr<'a>) -> Expr<'a> {
        self.excess.fma(factor, factor).scaled(self.exponent)
    }
}

pub fn exp(x: Expr) -> Expr {
    if !x.has_fine_approximations() {
        return Growth::of(x).value().or_nan_of(x);
    }
    // The exponent lands, biased, in the low bits of `shifted`. What the clamp cuts off stays in `rest`, where the
    // hardware makes zero, infinity or NaN of it.
    let (shifter, log2_e) = (x.shifter() + 127.0, x.numbers(&LOG2_E));
    let shifted = x.fma(log2_e[0], shifter).clamp(shifter - 126.0, shifter + 127.0);
    let rest = x.fma(log2_e[1], x.fma(log2_e[0], shifter - shifted));
    rest.unary(Op::ApproxExp2) * (shifted.bits() << 23).as_float()
}

pub fn exp2(x: Expr) -> Expr {
    if x.has_fine_approximations() {
        let is_subnormal = x.less(-126.0);
        let power = x.unless(is_subnormal, x + 64.0).unary(Op::ApproxExp2);
        return power.unless(is_subnormal, power * two_to(-64));
    }
    let near = bounded(x, 1.0);
    let (count, exponent) = near.nearest_multiple(1.0);
    Growth::reduced((near - count) * consts::LN_2, exponent).value().or_nan_of(x)
}

pub fn exp10(x: Expr) -> Expr {
    let near = bounded(x, consts::LOG10_2);
    let (count, exponent) = near.nearest_multiple(consts::LOG2_10);
    Growth::reduced(near.minus_multiple(count, &LOG10_2_SHORT) * consts::LN_10, exponent).value().or_nan_of(x)
}

pub fn expm1(x: Expr) -> Expr {
    let growth = Growth::of(x.max(-40.0));
    let scale = x.power_of_two(growth.exponent);
    let moderate = growth.excess.fma(scale, scale - 1.0);
    moderate.unless(x.greater(40.0), growth.value()).unless(x.is_zero() | x.is_nan(), x)
}

/// `e^|x| / 2`, which is finite for somewhat longer than `e^|x|`.
fn half_growth(x: Expr) -> Expr {
    let growth = Growth::of(x.abs());
    Growth { exponent: growth.exponent - 1, ..growth }.value()
}

pub fn cosh(x: Expr) -> Expr {
    let half = half_growth(x);
    (half + 0.25 / half.min(two_to(64))).or_nan_of(x)
}

pub fn sinh(x: Expr) -> Expr {
    let half = half_growth(x);
    let large = (half - 0.25 / half.min(two_to(64))).with_sign_of(x);
    large.unless(x.is_within(1.0), x.odd_series(x * x, &SINH)).or_nan_of(x)
}

pub fn tanh(x: Expr) -> Expr {
    let small = x.odd_series(x * x, &TANH);
    let large = if x.has_fine_approximations() {
        let growth = (x.abs() * (2.0 * consts::LOG2_E)).unary(Op::ApproxExp2);
        (growth + 1.0).unary(Op::ApproxRcp).fma(-2.0, 1.0)
    } else {
        (1.0 - 2.0 / (Growth::of(x.abs().min(20.0) * 2.0).value() + 1.0)).or_nan_of(x)
    };
    large.with_sign_of(x).unless(x.is_within(0.625), small)
}
