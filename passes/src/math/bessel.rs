//! Bessel functions.
//!
//! Below [`FAR`], a polynomial about each zero keeps the error relative. From there on the functions are a sine and a
//! cosine with slowly changing weights, and the error is absolute.

use super::coefficients::*;
use super::exponential::Growth;
use super::logarithm::log;
use super::trigonometric::sincos;
use std::f64::consts::{FRAC_2_PI, FRAC_2_SQRT_PI};
use warpline_ir::formula::{Expr, INFINITY, NAN, Numbers, choose, repeat, two_to};
use warpline_ir::{Op, Type};

const FAR: f64 = 8.0;
/// From here on, the modified functions are `exp(x) / √x` times a polynomial.
const STEEP: f64 = 6.0;

/// A polynomial in the distance from `centre`, which holds from `start` to the start of the next piece.
pub struct Piece {
    pub start: f64,
    /// In two parts.
    pub centre: Numbers,
    pub coefficients: Numbers,
}

/// The functions of order 0, or those of order 1.
pub struct Order {
    is_odd: bool,
    j: (&'static Numbers, &'static [Piece]),
    y: (&'static Numbers, &'static [Piece]),
    hankel: [&'static Numbers; 2],
    i: [&'static Numbers; 2],
}

pub const ZERO: Order = Order {
    is_odd: false,
    j: (&J0, J0_PIECES),
    y: (&Y0, Y0_PIECES),
    hankel: [&HANKEL_0_REAL, &HANKEL_0_IMAGINARY],
    i: [&I0, &I0_TAIL],
};

pub const ONE: Order = Order {
    is_odd: true,
    j: (&J1, J1_PIECES),
    y: (&Y1, Y1_PIECES),
    hankel: [&HANKEL_1_REAL, &HANKEL_1_IMAGINARY],
    i: [&I1, &I1_TAIL],
};

/// The last of the pieces that starts at or before `x`, or else `near_origin`.
fn piecewise<'a>(x: Expr<'a>, pieces: &[Piece], near_origin: &dyn Fn() -> Expr<'a>) -> Expr<'a> {
    let Some((last, earlier)) = pieces.split_last() else { return near_origin() };
    let centre = x.numbers(&last.centre);
    choose(
        x.is_within(last.start),
        || piecewise(x, earlier, near_origin),
        || ((x - centre[0]) - centre[1]).polynomial(&last.coefficients),
    )
}

impl Order {
    fn series<'a>(&self, x: Expr<'a>, coefficients: &Numbers) -> Expr<'a> {
        let even = (x * x).polynomial(coefficients);
        if self.is_odd { x * even } else { even }
    }

    /// The value at `x`, given that at its magnitude.
    fn mirrored<'a>(&self, value: Expr<'a>, x: Expr<'a>) -> Expr<'a> {
        if self.is_odd { value.unless(x.has_sign_bit(), -value) } else { value }
    }

    /// `j` and `y`, from [`FAR`] on.
    fn wave<'a>(&self, x: Expr<'a>) -> [Expr<'a>; 2] {
        let ((sin, cos), inverse) = (sincos(x), 1.0 / x.min(two_to(60)));
        // The phase lags `x` by an eighth of a turn, or by three.
        let (sin, cos) = if self.is_odd { (-(sin + cos), sin - cos) } else { (sin - cos, sin + cos) };
        let [real, imaginary] = self.hankel.map(|coefficients| (inverse * inverse).polynomial(coefficients));
        let (imaginary, amplitude) = (imaginary * inverse, 0.5 * FRAC_2_SQRT_PI / x.sqrt());
        [real.fma(cos, -(imaginary * sin)), real.fma(sin, imaginary * cos)]
            .map(|wave| (wave * amplitude).unless(x.is_infinite(), 0.0))
    }

    /// The function of the first kind.
    pub fn j<'a>(&self, x: Expr<'a>) -> Expr<'a> {
        let (size, (series, pieces)) = (x.abs(), self.j);
        let near = || piecewise(size, pieces, &|| self.series(size, series));
        self.mirrored(choose(x.is_within(FAR), near, || self.wave(size)[0]), x).or_nan_of(x)
    }

    /// The function of the second kind.
    pub fn y<'a>(&self, x: Expr<'a>) -> Expr<'a> {
        let (size, (series, pieces)) = (x.abs(), self.y);
        let near_origin = || {
            let regular = (log(size) * FRAC_2_PI).fma(self.series(size, self.j.0), self.series(size, series));
            if self.is_odd { regular - FRAC_2_PI / size } else { regular }
        };
        let value = choose(x.is_within(FAR), || piecewise(size, pieces, &near_origin), || self.wave(size)[1]);
        value.unless(x.has_sign_bit() | x.is_nan(), NAN).unless(x.is_zero(), -INFINITY)
    }

    /// The modified function of the first kind.
    pub fn i<'a>(&self, x: Expr<'a>) -> Expr<'a> {
        let [series, tail] = self.i;
        let steep = || {
            let size = x.abs().min(1024.0);
            self.mirrored(Growth::of(size).times((STEEP / size - 0.5).polynomial(tail) / size.sqrt()), x)
        };
        choose(x.is_within(STEEP), || self.series(x, series), steep).or_nan_of(x)
    }
}

/// Twice an order, as a float of the type of `x`.
fn doubled<'a>(order: Expr<'a>, x: Expr<'a>) -> Expr<'a> {
    order.convert(Op::UIntToFloat, x.ty) * 2.0
}

/// The function of order `n` from those of orders 0 and 1, by the recurrence that both kinds obey.
fn ascend<'a>(n: Expr<'a>, x: Expr<'a>, [zeroth, first]: [Expr<'a>; 2]) -> Expr<'a> {
    let [.., last] = repeat(
        [n.like(1), zeroth, first],
        |[order, _, value]| order.less(n) & value.is_finite() & x.is_finite(),
        |[order, lower, value]| [order + 1, value, (doubled(order, x) / x).fma(value, -lower)],
    );
    last.unless(n.equals(0), zeroth)
}

/// The recurrence is stable only while the order is below `x`. The ratios of the later orders come from running it
/// downward, from an order so high that its start does not matter.
pub fn jn<'a>(n: Expr<'a>, x: Expr<'a>) -> Expr<'a> {
    let size = x.abs();
    let stable = n.min(size.convert(Op::FloatToSIntSat, Type::I32));
    let descend = || {
        let [_, _, product] = repeat(
            [n + n.lshr(3) + 32, x.like(0.0), x.like(1.0)],
            |[order, ..]| stable.below(order),
            |[order, higher, product]| {
                let ratio = size / size.fma(-higher, doubled(order, x));
                [order - 1, ratio, (product * ratio).unless(n.below(order), 1.0)]
            },
        );
        product
    };
    let ratio = choose(stable.less(n), descend, || x.like(1.0));
    let value = ascend(stable, size, [ZERO.j(size), ONE.j(size)]) * ratio;
    value.unless(x.has_sign_bit() & (n & 1).differs(0), -value).unless(n.less(0) | x.is_nan(), NAN)
}

pub fn yn<'a>(n: Expr<'a>, x: Expr<'a>) -> Expr<'a> {
    ascend(n, x, [ZERO.y(x), ONE.y(x)]).unless(n.less(0), NAN)
}
