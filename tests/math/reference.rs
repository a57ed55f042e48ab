//! Each function's correctly rounded value, the inputs worth trying, and the error that it is allowed.

use pxfm::*;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, FRAC_2_SQRT_PI, SQRT_2};

#[derive(Clone, Copy)]
pub enum Reference {
    Unary(fn(f64) -> f64),
    Binary(fn(f64, f64) -> f64),
    /// The second operand is an `i32`.
    WithInt(fn(f64, i32) -> f64),
    /// The first operand is this `i32`.
    OfOrder(i32, fn(i32, f64) -> f64),
    /// So many operands, which are the two inputs by turns.
    OfVector(usize, fn(&[f64]) -> f64),
}

use Reference::*;

pub struct Function {
    pub name: &'static str,
    pub reference: Reference,
    /// Where the function is most interesting. Inputs of every magnitude are tried as well.
    pub focus: (f64, f64),
    /// In units in the last place, for strict and for loose arithmetic.
    pub bounds: [u64; 2],
}

const fn function(name: &'static str, reference: Reference, focus: (f64, f64), bounds: [u64; 2]) -> Function {
    Function { name, reference, focus, bounds }
}

pub const FUNCTIONS: &[Function] = &[
    function("exp", Unary(f_exp), (-750.0, 750.0), [2, 2]),
    function("exp2", Unary(f_exp2), (-1100.0, 1100.0), [2, 2]),
    function("exp10", Unary(f_exp10), (-330.0, 330.0), [2, 2]),
    function("expm1", Unary(f_expm1), (-750.0, 750.0), [2, 2]),
    function("log", Unary(f_log), (0.0, 4.0), [1, 2]),
    function("log2", Unary(f_log2), (0.0, 4.0), [2, 2]),
    function("log10", Unary(f_log10), (0.0, 4.0), [2, 2]),
    function("log1p", Unary(f_log1p), (-1.0, 4.0), [2, 2]),
    function("pow", Binary(f_pow), (-40.0, 2000.0), [2, 2]),
    function("rsqrt", Unary(f_rsqrt), (0.0, 4.0), [2, 2]),
    function("cbrt", Unary(f_cbrt), (-64.0, 64.0), [1, 2]),
    function("rcbrt", Unary(f_rcbrt), (-64.0, 64.0), [2, 3]),
    function("hypot", Binary(f_hypot), (-8.0, 8.0), [1, 2]),
    function("norm3d", OfVector(3, |sides| length(sides, 1)), (-8.0, 8.0), [2, 2]),
    function("norm4d", OfVector(4, |sides| length(sides, 1)), (-8.0, 8.0), [2, 2]),
    function("rhypot", OfVector(2, |sides| length(sides, -1)), (-8.0, 8.0), [1, 1]),
    function("rnorm3d", OfVector(3, |sides| length(sides, -1)), (-8.0, 8.0), [1, 1]),
    function("rnorm4d", OfVector(4, |sides| length(sides, -1)), (-8.0, 8.0), [1, 1]),
    function("sin", Unary(f_sin), (-2e5, 2e5), [2, 2]),
    function("cos", Unary(f_cos), (-2e5, 2e5), [2, 2]),
    function("tan", Unary(f_tan), (-2e5, 2e5), [3, 4]),
    function("sinpi", Unary(f_sinpi), (-8.0, 8.0), [2, 2]),
    function("cospi", Unary(f_cospi), (-8.0, 8.0), [2, 2]),
    function("asin", Unary(f_asin), (-1.0, 1.0), [2, 3]),
    function("acos", Unary(f_acos), (-1.0, 1.0), [2, 3]),
    function("atan", Unary(f_atan), (-8.0, 8.0), [2, 2]),
    function("atan2", Binary(f_atan2), (-8.0, 8.0), [2, 3]),
    function("sinh", Unary(f_sinh), (-720.0, 720.0), [2, 3]),
    function("cosh", Unary(f_cosh), (-720.0, 720.0), [2, 2]),
    function("tanh", Unary(f_tanh), (-24.0, 24.0), [2, 2]),
    function("asinh", Unary(f_asinh), (-8.0, 8.0), [2, 3]),
    function("acosh", Unary(f_acosh), (0.9, 8.0), [3, 3]),
    function("atanh", Unary(f_atanh), (-1.0, 1.0), [2, 3]),
    function("erf", Unary(f_erf), (-6.5, 6.5), [2, 2]),
    function("erfc", Unary(f_erfc), (-6.0, 28.0), [5, 6]),
    function("erfcx", Unary(erfcx), (-28.0, 28.0), [4, 5]),
    function("erfinv", Unary(f_erfinv), (-1.0, 1.0), [4, 5]),
    function("erfcinv", Unary(f_erfcinv), (0.0, 2.0), [4, 5]),
    function("normcdf", Unary(normcdf), (-40.0, 9.0), [5, 6]),
    function("normcdfinv", Unary(|p| 0.0 - SQRT_2 * f_erfcinv(2.0 * p)), (0.0, 1.0), [6, 6]),
    function("tgamma", Unary(f_tgamma), (-190.0, 190.0), [6, 6]),
    function("lgamma", Unary(|x| if x.abs() > 1e290 { libm::lgamma(x) } else { f_lgamma(x) }), (-20.0, 20.0), [4, 4]),
    function("j0", Unary(f_j0), (-12.0, 12.0), [5, 6]),
    function("j1", Unary(|x| f_j1(x.abs()) * x.signum()), (-12.0, 12.0), [5, 6]),
    function("y0", Unary(f_y0), (0.0, 12.0), [5, 6]),
    function("y1", Unary(f_y1), (0.0, 12.0), [5, 6]),
    function("jn", OfOrder(3, libm::jn), (-12.0, 12.0), [16, 16]),
    function("jn", OfOrder(128, libm::jn), (0.0, 300.0), [128, 256]),
    function("yn", OfOrder(3, libm::yn), (0.0, 12.0), [10, 10]),
    function("yn", OfOrder(128, libm::yn), (0.0, 300.0), [128, 256]),
    function("cyl_bessel_i0", Unary(f_i0), (-100.0, 720.0), [6, 6]),
    function("cyl_bessel_i1", Unary(f_i1), (-100.0, 720.0), [6, 6]),
    function("fmod", Binary(libm::fmod), (-100.0, 100.0), [0, 0]),
    function("remainder", Binary(libm::remainder), (-100.0, 100.0), [0, 0]),
    function("ldexp", WithInt(libm::ldexp), (-2200.0, 2200.0), [0, 0]),
    function("logb", Unary(logb), (-8.0, 8.0), [0, 0]),
    function("round", Unary(f64::round), (-8.0, 8.0), [0, 0]),
    function("fdim", Binary(libm::fdim), (-8.0, 8.0), [0, 0]),
];

impl Function {
    /// Where the function crosses zero and its error is absolute, the number in whose last place that is counted.
    pub fn absolute_scale(&self, x: f64, wanted: f64) -> Option<f64> {
        let waves_from = match (self.name, self.reference) {
            ("lgamma", _) => return (x < 0.0 && wanted.abs() < 16.0).then_some(16.0),
            (_, OfOrder(order, _)) => order.into(),
            ("j0" | "j1" | "y0" | "y1", _) => 8.0,
            _ => return None,
        };
        (x.abs() >= waves_from && x.is_finite() && !wanted.is_nan()).then(|| (FRAC_2_PI / x.abs()).sqrt())
    }
}

/// A vector's length to the power of 1 or -1, by way of integers of 128 bits.
fn length(sides: &[f64], power: i32) -> f64 {
    let largest = sides.iter().fold(0f64, |largest, side| largest.max(side.abs()));
    if largest.is_finite() && sides.iter().any(|side| side.is_nan()) {
        return f64::NAN;
    } else if largest == 0.0 || largest.is_infinite() {
        return largest.powi(power);
    }
    let exponent = libm::ilogb(largest) - 61;
    let root = sides.iter().map(|side| (libm::ldexp(side.abs(), -exponent) as u128).pow(2)).sum::<u128>().isqrt();
    match power {
        1 => libm::ldexp(root as f64, exponent),
        _ => libm::ldexp(((1 << 127) / root) as f64, -127 - exponent),
    }
}

/// `erfc` magnifies the rounding of its argument, so that is made good by the derivative.
fn normcdf(x: f64) -> f64 {
    if x.is_nan() || x.abs() > 64.0 {
        return f_erfc(-x) / 2.0;
    }
    let root_excess = FRAC_1_SQRT_2.mul_add(FRAC_1_SQRT_2, -0.5) / SQRT_2;
    let rounded = -x * FRAC_1_SQRT_2;
    let lost = x.mul_add(-FRAC_1_SQRT_2, -rounded) + x * root_excess;
    (f_erfc(rounded) - lost * FRAC_2_SQRT_PI * f_exp(-rounded * rounded)) / 2.0
}

fn logb(x: f64) -> f64 {
    if x == 0.0 || !x.is_finite() { x.abs().ln() } else { libm::ilogb(x).into() }
}

/// `pxfm` gives NaN towards both ends, where simpler formulas do.
fn erfcx(x: f64) -> f64 {
    match x {
        ..-27.0 => f64::INFINITY,
        ..-26.0 => 2.0 * f_exp(x * x) * (1.0 + x.mul_add(x, -x * x)),
        1e20.. => FRAC_2_SQRT_PI / 2.0 / x,
        _ => f_erfcx(x),
    }
}
