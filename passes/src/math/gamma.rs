//! The gamma function and its logarithm.

use super::coefficients::{GAMMA, HALF_LN_2PI, LGAMMA_1, LGAMMA_2, STIRLING};
use super::exponential::Growth;
use super::logarithm::{log, log_pair};
use super::pair::Pair;
use super::trigonometric::sincospi;
use std::f64::consts::PI;
use warpline_ir::formula::{Expr, INFINITY, NAN, choose, repeat, two_to};

/// From here on, Stirling's series is precise enough.
const LARGE: f64 = 8.0;

fn stirling_rest(x: Expr) -> Expr {
    let inverse = 1.0 / x.min(two_to(60));
    (inverse * inverse).polynomial(&STIRLING) * inverse
}

/// The product of `first`, `first + 1` and so on, while they are less than `end`.
fn rising_product<'a>(first: Expr<'a>, end: Expr<'a>) -> Expr<'a> {
    repeat([first.like(1.0), first], |[_, next]| next.less(end), |[product, next]| [product * next, next + 1.0])[0]
}

pub fn tgamma(x: Expr) -> Expr {
    let whole = x.round_even();
    let by_recurrence = || {
        let fraction = x - whole;
        let reciprocal = fraction.polynomial(&GAMMA).fma(fraction, 1.0);
        choose(
            whole.greater(0.0),
            || rising_product(fraction + 1.0, x - 0.5) / reciprocal,
            || 1.0 / (rising_product(x, fraction + 0.5) * reciprocal),
        )
    };
    let by_series = || {
        let size = x.abs().min(256.0);
        let logarithm = log_pair(size).times_float(size - 0.5).plus_smaller_float(-size);
        let logarithm = logarithm.plus_smaller(Pair::constant(x, &HALF_LN_2PI)).plus_smaller_float(stirling_rest(size));
        let reflected = || Growth::of_pair(logarithm.scaled(-1.0)).times(PI / (size * sincospi(x).0));
        choose(x.less(0.0), reflected, || Growth::of_pair(logarithm).value())
    };
    let result = choose(x.is_within(LARGE), by_recurrence, by_series);
    let is_pole = x.at_most(-1.0) & whole.equals(x);
    result.unless(is_pole, NAN).unless(x.is_zero(), x.like(INFINITY).with_sign_of(x)).or_nan_of(x)
}

/// `lgamma` from 1/2 on.
fn lgamma_of_positive(x: Expr) -> Expr {
    let near_zeros = || {
        let near_one = || {
            let distance = x - 1.0;
            distance.fma(distance.polynomial(&LGAMMA_1), 0.0)
        };
        let from_two = || {
            let fraction = x - x.round_even();
            fraction.fma(fraction.polynomial(&LGAMMA_2), log(rising_product(fraction + 2.0, x - 0.5)))
        };
        choose(x.less(1.5), near_one, from_two)
    };
    let constant = x.numbers(&HALF_LN_2PI)[0] - 0.5;
    choose(x.is_within(LARGE), near_zeros, || (x - 0.5).fma(log(x) - 1.0, stirling_rest(x) + constant))
}

pub fn lgamma(x: Expr) -> Expr {
    let size = x.abs();
    let away_from_zero = || {
        let positive = lgamma_of_positive(size);
        let reflected = || {
            let sine = sincospi(x).0.abs();
            (log(PI / (size * sine)) - positive).unless(sine.is_zero(), INFINITY)
        };
        choose(x.less(0.0), reflected, || positive)
    };
    let result = choose(x.is_within(0.5), || x.fma(x.polynomial(&LGAMMA_1), -log(size)), away_from_zero);
    size.unless(x.is_finite(), result)
}
