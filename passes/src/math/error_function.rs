//! The error function, its complements and inverses, and the normal distribution.

use super::coefficients::{ERF, ERF_TAIL, ERFCX, ERFINV, ERFINV_FAR_TAIL, ERFINV_TAIL};
use super::exponential::{Growth, exp};
use super::logarithm::log;
use super::pair::Pair;
use std::f64::consts;
use warpline_ir::formula::{Expr, INFINITY, NAN, choose, two_to};

pub fn erf(x: Expr) -> Expr {
    let size = x.abs().min(6.0);
    let large = 1.0 - exp(size.fma(-size, (size - 1.0).polynomial(&ERF_TAIL)));
    let small = x.fma((x * x).polynomial(&ERF), x);
    large.with_sign_of(x).unless(x.is_within(1.0), small).or_nan_of(x)
}

/// `erfc(x) * exp(x²)`, for an `x` that is not negative and far from overflowing.
fn scaled_tail(x: Expr) -> Expr {
    (((x - 3.0) / (x + 3.0)).polynomial(&ERFCX) + 1.0) / x.fma(2.0, 1.0)
}

/// `erfc(x * √spread) * scale`. The square is taken of `x` itself, since `exp` would magnify any rounding.
fn tail(x: Expr, spread: f64, scale: f64) -> Expr {
    let size = x.abs().min(64.0);
    let decay = Growth::of_pair(Pair::product(size, size).scaled(-spread));
    let upper = decay.times(scaled_tail(size * spread.sqrt()) * scale);
    upper.unless(x.less(0.0), 2.0 * scale - upper).or_nan_of(x)
}

pub fn erfc(x: Expr) -> Expr {
    tail(x, 1.0, 1.0)
}

pub fn normcdf(x: Expr) -> Expr {
    tail(-x, 0.5, 0.5)
}

pub fn erfcx(x: Expr) -> Expr {
    let size = x.abs();
    let upper = (0.5 * consts::FRAC_2_SQRT_PI / size).unless(x.is_within(two_to(32)), scaled_tail(size));
    let reflected = || {
        let near = size.min(64.0);
        Growth::of_pair(Pair::product(near, near)).times(x.like(2.0)) - upper
    };
    choose(x.less(0.0), reflected, || upper).or_nan_of(x)
}

/// `erfinv(x)`, given `1 - x²`, which may be more precise than `x` is.
fn inverse<'a>(x: Expr<'a>, complement: Expr<'a>) -> Expr<'a> {
    let depth = -log(complement);
    let in_tail = || {
        let order = log(depth);
        let factor = choose(
            depth.less(40.0),
            || (order - 2.5).polynomial(&ERFINV_TAIL),
            || (order - 5.0).polynomial(&ERFINV_FAR_TAIL),
        );
        x.like(NAN).unless(complement.is_zero(), INFINITY).unless(depth.is_finite(), factor * depth.sqrt())
    };
    x * choose(depth.is_within(4.0), || (depth - 2.0).polynomial(&ERFINV), in_tail)
}

pub fn erfinv(x: Expr) -> Expr {
    inverse(x, (1.0 - x) * (1.0 + x)).or_nan_of(x)
}

pub fn erfcinv(x: Expr) -> Expr {
    inverse(1.0 - x, x * (2.0 - x)).or_nan_of(x)
}

pub fn normcdfinv(x: Expr) -> Expr {
    erfcinv(x + x).fma(-consts::SQRT_2, 0.0)
}
