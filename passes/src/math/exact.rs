//! Functions whose result is exact or correctly rounded: remainders, exponents and rounding.

use warpline_ir::formula::{Expr, INFINITY, NAN, choose, repeat};
use warpline_ir::{Mem, Op, Type};

/// Rounds halves away from zero.
pub fn round(x: Expr) -> Expr {
    let whole = x.unary(Op::FTrunc);
    whole.unless((x - whole).abs().at_least(0.5), whole + x.like(1.0).with_sign_of(x))
}

/// A whole number as an `i64`. As in CUDA, it clamps, and NaN gives the least.
pub fn to_long(whole: Expr) -> Expr {
    whole.convert(Op::FloatToSIntSat, Type::I64).unless(whole.is_nan(), i64::MIN)
}

/// The fraction and the whole part.
pub fn modf(x: Expr) -> (Expr, Expr) {
    let whole = x.unary(Op::FTrunc);
    ((x - whole).unless(x.is_infinite(), 0.0).with_sign_of(x), whole)
}

pub fn frexp(x: Expr) -> (Expr, Expr) {
    let ((mantissa, exponent), is_ordinary) = (x.abs().decomposed(0.5), x.is_ordinary());
    (x.unless(is_ordinary, mantissa.with_sign_of(x)), exponent.like(0).unless(is_ordinary, exponent))
}

pub fn ldexp<'a>(x: Expr<'a>, shift: Expr<'a>) -> Expr<'a> {
    let (mantissa, exponent) = x.abs().decomposed(1.0);
    let limit = 2 * (x.bias() - 1);
    let exponent = (exponent + shift.clamp(-2 * limit, 2 * limit)).clamp(-limit, limit);
    x.unless(x.is_ordinary(), mantissa.scaled(exponent).with_sign_of(x))
}

pub fn ilogb(x: Expr) -> Expr {
    let exponent = x.abs().decomposed(1.0).1;
    let special = exponent.like(i64::from(i32::MIN)).unless(x.is_infinite(), i64::from(i32::MAX));
    special.unless(x.is_ordinary(), exponent)
}

pub fn logb(x: Expr) -> Expr {
    let size = x.abs();
    size.unless(x.is_zero(), -INFINITY).unless(x.is_ordinary(), size.decomposed(1.0).1.to_float(x))
}

pub fn fdim<'a>(x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    (x - y).unless(x.at_most(y), 0.0)
}

pub fn nextafter<'a>(x: Expr<'a>, toward: Expr<'a>) -> Expr<'a> {
    // Integers that are ordered as the floats are, with both zeros at 0.
    let [from, to] = [x, toward].map(|end| end.magnitude_bits().unless(end.has_sign_bit(), -end.magnitude_bits()));
    let next = from + from.like(1).unless(to.less(from), -1);
    let sign = x.unless(from.equals(0), toward).bits() & !((x.ty.mask() >> 1) as i64);
    (next.unary(Op::Abs) | sign).as_float().unless(from.equals(to), toward).unless(x.is_nan() | toward.is_nan(), NAN)
}

/// A quiet NaN of type `ty`. Its payload is the whole number that `tag` spells as C would, or else 0.
pub fn nan(tag: Expr, ty: Type) -> Expr {
    let int = |number| tag.int(Type::I32, number);
    let character = |index| tag.indexed(index, 1).load(Type::I8, Mem::aligned(1)).resize(Type::I32);
    let parse = || {
        let has_prefix = character(int(0)).equals(i64::from(b'0'));
        let is_hex = has_prefix & (character(has_prefix.resize(Type::I32)) | 0x20).equals(i64::from(b'x'));
        let base = int(10).unless(has_prefix, 8).unless(is_hex, 16);
        let digit = |index| {
            let (decimal, letter) = (character(index) - i64::from(b'0'), (character(index) | 0x20) - i64::from(b'a'));
            base.unless(decimal.below(10), decimal).unless(letter.below(6), letter + 10)
        };
        let [end, number] = repeat(
            [int(0).unless(is_hex, 2), tag.int(Type::I64, 0)],
            |[index, _]| digit(index).below(base),
            |[index, number]| {
                let [base, digit] = [base, digit(index)].map(|small| small.resize(Type::I64));
                let next = number * base + digit;
                [index + 1, next.unless(number.binary(Op::UMulHi, base).differs(0) | next.below(digit), -1)]
            },
        );
        number.unless(character(end).differs(0), 0)
    };
    let quiet = tag.code.emit(|builder| builder.float(ty, NAN));
    let payload = choose(tag.equals(0), || tag.int(Type::I64, 0), parse).resize(ty.as_int());
    (quiet.bits() | (payload & ((1 << quiet.fraction_bits()) - 1))).as_float()
}

/// `|x|` modulo `|y|`, and the low bits of the quotient: long division of the mantissas, a few bits at a time.
fn divide<'a>(x: Expr<'a>, y: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
    let fraction_bits = x.fraction_bits();
    let [(dividend, x_exponent), (divisor, y_exponent)] = [x, y].map(|number| {
        let bits = number.magnitude_bits();
        let exponent = (bits >> fraction_bits).max(1) - 1;
        (bits - (exponent << fraction_bits), exponent)
    });
    let (divisor, room) = (divisor.max(1), i64::from(x.ty.bits()) - fraction_bits - 1);
    let first = dividend / divisor;
    let [rest, quotient, _] = repeat(
        [dividend - first * divisor, first, x_exponent - y_exponent],
        |[.., left]| left.greater(0),
        |[rest, quotient, left]| {
            let step = left.min(room);
            let widened = rest << step;
            let digits = widened / divisor;
            [widened - digits * divisor, (quotient << step) + digits, left - step]
        },
    );
    let rest = rest.to_float(x).scaled(y_exponent.resize(Type::I32) + (1 - x.bias() - fraction_bits));
    let is_smaller = x.magnitude_bits().less(y.magnitude_bits());
    (rest.unless(is_smaller, x.abs()), quotient.resize(Type::I32).unless(is_smaller, 0))
}

fn if_divisible<'a>(result: Expr<'a>, x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    result.unless(!x.is_finite() | y.is_zero() | y.is_nan(), NAN)
}

pub fn fmod<'a>(x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    if_divisible(divide(x, y).0.with_sign_of(x), x, y)
}

/// The remainder of the nearest quotient, and that quotient's sign and three lowest bits.
pub fn remquo<'a>(x: Expr<'a>, y: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
    let (rest, quotient) = divide(x, y);
    let lacking = y.abs() - rest;
    let rounds_up = (rest.bits() + (quotient & 1).resize(x.ty.as_int())).greater(lacking.bits());
    let (rest, quotient) = (rest.unless(rounds_up, -lacking), (quotient + rounds_up.resize(Type::I32)) & 7);
    let signed = (rest.bits() ^ (x.bits() ^ x.magnitude_bits())).as_float();
    (if_divisible(signed, x, y), quotient.unless((x.bits() ^ y.bits()).less(0), -quotient))
}
