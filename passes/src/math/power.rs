//! Powers and roots.

use super::coefficients::CBRT;
use super::exponential::Growth;
use super::logarithm::log_pair;
use warpline_ir::formula::{Expr, INFINITY, NAN, repeat, two_to};
use warpline_ir::{Op, Type};

pub fn pow<'a>(x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    // Beyond this, any base but ±1 overflows or vanishes. It is even, as every float that large is.
    let limit = two_to(x.fraction_bits() + 14);
    let near = y.clamp(-limit, limit);
    let at_ends = x.like(INFINITY).unless(x.is_zero() ^ y.has_sign_bit(), 0.0);
    let size = at_ends.unless(x.is_ordinary(), Growth::of_pair(log_pair(x.abs()).times_float(near)).value());
    let half = near * 0.5;
    let is_whole = near.round_even().equals(near) & !y.is_within(0.5);
    let is_odd = is_whole & half.round_even().differs(half);
    let result = size.unless(is_odd & x.has_sign_bit(), -size);
    let is_undefined = (x.has_sign_bit() & x.is_ordinary() & !is_whole) | x.is_nan() | y.is_nan();
    result.unless(is_undefined, NAN).unless(y.is_zero() | x.bits().equals(x.bits_of(1.0)), 1.0)
}

/// By repeated squaring, as LLVM's `powi` is: the error grows with the exponent.
pub fn powi<'a>(x: Expr<'a>, exponent: Expr<'a>) -> Expr<'a> {
    let [product, ..] = repeat(
        [x.like(1.0), x, exponent.unary(Op::Abs)],
        |[.., rest]| rest.differs(0),
        |[product, square, rest]| {
            [product.unless((rest & 1).differs(0), product * square), square * square, rest.lshr(1)]
        },
    );
    product.unless(exponent.less(0), 1.0 / product)
}

pub fn rsqrt(x: Expr) -> Expr {
    if x.ty != Type::F32 {
        return 1.0 / x.sqrt();
    }
    // Every target promises two units in the last place for this approximation.
    if !x.is_strict() {
        return x.unary(Op::ApproxRsqrt);
    }
    let is_small = x.is_within(two_to(-126));
    let root = x.unless(is_small, x * two_to(24)).unary(Op::ApproxRsqrt);
    root.unless(is_small, root * two_to(12))
}

/// The reciprocal square root of an `f32`, correctly rounded: the approximation, and a search near it in integers.
pub fn rounded_rsqrt(x: Expr) -> Expr {
    let (mantissa, exponent) = x.decomposed(1.0);
    let reduced = mantissa * x.power_of_two(exponent & 1);
    // Both are counted in steps of 2⁻²⁴, so the exact root's square times the operand is 2⁷².
    let [operand, guess] = [reduced, reduced.unary(Op::ApproxRsqrt)]
        .map(|number| (number * two_to(24)).convert(Op::FloatToSInt, Type::I32));
    let root = [8, 4, 2, 1].into_iter().fold(guess - 8, |root, step| {
        let halfway = ((root + step) * 2 - 1).resize(Type::I64);
        // The product is so near 2⁷⁴ that its low 64 bits show on which side it is.
        root.unless((halfway * halfway * operand.resize(Type::I64)).less(0), root + step)
    });
    let special = (1.0 / x).unless(x.has_sign_bit() & !x.is_zero(), NAN);
    special.unless(x.is_ordinary() & !x.has_sign_bit(), root.to_float(x) * x.power_of_two(-(exponent >> 1) - 24))
}

pub fn cbrt(x: Expr) -> Expr {
    // A multiple of three that makes every exponent positive.
    const LIFT: i64 = 1200;
    let (mantissa, exponent) = x.abs().decomposed(1.0);
    let third = ((exponent + LIFT) / 3) - LIFT / 3;
    let cube = mantissa * x.power_of_two(exponent - third * 3);
    let mut root = cube.polynomial(&CBRT);
    for _ in 0..x.pick(2, 3) {
        root = (cube / (root * root) - root).fma(1.0 / 3.0, root);
    }
    x.unless(x.is_ordinary(), (root * x.power_of_two(third)).with_sign_of(x))
}
