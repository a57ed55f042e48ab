//! Logarithms and inverse hyperbolic functions.

use super::coefficients::{ATANH, LN_2, LN_2_SHORT, LOG, LOG2_E, LOG10_2_SHORT, LOG10_E, TWO_THIRDS};
use super::pair::Pair;
use std::f64::consts;
use warpline_ir::formula::{Expr, INFINITY, NAN, Numbers, two_to};
use warpline_ir::{Op, Type};

/// The logarithm of a positive, finite number, as `exponent * log(2) + lead + factor * rest`.
struct Parts<'a> {
    exponent: Expr<'a>,
    lead: Expr<'a>,
    factor: Expr<'a>,
    rest: Expr<'a>,
}

/// The exponent as a float, and the distance of the mantissa from 1.
fn reduce(x: Expr) -> (Expr, Expr) {
    let (mantissa, exponent) = x.decomposed(consts::FRAC_1_SQRT_2);
    (exponent.to_float(x), mantissa - 1.0)
}

impl<'a> Parts<'a> {
    fn of(x: Expr<'a>) -> Self {
        let (exponent, lead) = reduce(x);
        if x.ty == Type::F32 {
            return Self { exponent, lead, factor: lead * lead, rest: lead.polynomial(&LOG) };
        }
        // `log(1 + f) = 2 atanh(s)` for `s = f / (2 + f)`, and `2s = f - sf`.
        let ratio = lead / (lead + 2.0);
        let square = ratio * ratio;
        let series = square.polynomial(&ATANH).fma(square, 2.0 / 3.0);
        Self { exponent, lead, factor: ratio, rest: series.fma(square, -lead) }
    }

    /// The natural logarithm, with a small correction.
    fn natural(&self, correction: Option<Expr<'a>>) -> Expr<'a> {
        let Self { exponent, lead, factor, rest } = *self;
        let of_mantissa = match correction {
            Some(correction) => factor.fma(rest, correction) + lead,
            None => factor.fma(rest, lead),
        };
        // An `f32` happens to hold log 2 very well.
        if lead.has_fine_approximations() {
            return exponent.fma(lead.numbers(&LN_2)[0], of_mantissa);
        }
        self.plus_exponent(of_mantissa, &LN_2_SHORT)
    }

    fn plus_exponent(&self, of_mantissa: Expr<'a>, log_of_two: &Numbers) -> Expr<'a> {
        let parts = self.lead.numbers(log_of_two);
        self.exponent.fma(parts[0], self.exponent.fma(parts[1], of_mantissa))
    }

    /// The mantissa's logarithm to another base.
    fn rebased(&self, log_of_e: &Numbers) -> Expr<'a> {
        let parts = self.lead.numbers(log_of_e);
        self.lead.fma(parts[0], (self.factor * self.rest).fma(parts[0], self.lead * parts[1]))
    }
}

/// `logarithm`, where `x` is positive and finite.
fn with_special_cases<'a>(logarithm: Expr<'a>, x: Expr<'a>) -> Expr<'a> {
    let special = match x.has_fine_approximations() {
        // The factor keeps a negative subnormal from counting as zero.
        true => (x * two_to(23)).unary(Op::ApproxLog2),
        false => x.unless(x.has_sign_bit(), NAN).unless(x.is_zero(), -INFINITY),
    };
    special.unless((x.bits() - 1).below(x.bits_of(INFINITY) - 1), logarithm)
}

pub fn log(x: Expr) -> Expr {
    with_special_cases(Parts::of(x).natural(None), x)
}

pub fn log2(x: Expr) -> Expr {
    let parts = Parts::of(x);
    with_special_cases(parts.rebased(&LOG2_E) + parts.exponent, x)
}

pub fn log10(x: Expr) -> Expr {
    let parts = Parts::of(x);
    with_special_cases(parts.plus_exponent(parts.rebased(&LOG10_E), &LOG10_2_SHORT), x)
}

pub fn log1p(x: Expr) -> Expr {
    let sum = x + 1.0;
    let kept = sum - 1.0;
    let lost = (x - kept) / sum.min(two_to(64));
    with_special_cases(Parts::of(sum).natural(Some(lost)), sum).unless(x.is_within(two_to(-60)), x)
}

/// The logarithm of a positive, finite number, with about twelve more bits than its type has.
pub fn log_pair(x: Expr) -> Pair {
    let (exponent, lead) = reduce(x);
    let divisor = Pair::sum(x.like(2.0), lead);
    let reciprocal = 1.0 / divisor.high;
    let high = lead * reciprocal;
    let reached = divisor.times_float(high);
    let ratio = Pair { high, low: ((lead - reached.high) - reached.low) * reciprocal };
    let square = ratio.times(ratio);
    let series = Pair::constant(x, &TWO_THIRDS).plus_smaller_float(square.high * square.high.polynomial(&ATANH));
    let of_mantissa = ratio.scaled(2.0).plus_smaller(square.times(ratio).times(series));
    Pair::constant(x, &LN_2).times_float(exponent).plus_smaller(of_mantissa)
}

/// `log1p(moderate)`; but `log(2x)` for an `x` whose square would swallow a 1, or overflow.
fn log1p_or_doubled<'a>(moderate: Expr<'a>, x: Expr<'a>) -> Expr<'a> {
    let is_moderate = x.is_within(two_to(28));
    log1p((x - 1.0).unless(is_moderate, moderate)) + x.like(consts::LN_2).unless(is_moderate, 0.0)
}

pub fn asinh(x: Expr) -> Expr {
    let size = x.abs();
    log1p_or_doubled(size.fma(size / (size.fma(size, 1.0).sqrt() + 1.0), size), size).with_sign_of(x)
}

pub fn acosh(x: Expr) -> Expr {
    let excess = x - 1.0;
    log1p_or_doubled(excess + excess.fma(excess, excess + excess).sqrt(), x).unless(x.less(1.0), NAN)
}

pub fn atanh(x: Expr) -> Expr {
    let size = x.abs();
    let inside = log1p((size + size) / (1.0 - size)) * 0.5;
    x.like(NAN)
        .unless(x.magnitude_bits().equals(x.bits_of(1.0)), INFINITY)
        .unless(x.is_within(1.0), inside)
        .with_sign_of(x)
}
