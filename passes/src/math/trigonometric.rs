//! Circular functions and their inverses.

use super::coefficients::{ASIN, ATAN, COS, HALF_PI, HALF_PI_SHORT, PI, QUARTER_PI, SIN, TAN, TWO_OVER_PI};
use std::f64::consts;
use warpline_ir::formula::{Expr, NAN, branch, two_to};
use warpline_ir::{Mem, Op, Type};

/// An angle of `quadrant` right angles plus `rest`, which is within about ±π/4.
#[derive(Clone, Copy)]
struct Angle<'a> {
    rest: Expr<'a>,
    quadrant: Expr<'a>,
}

impl<'a> Angle<'a> {
    fn from_radians(x: Expr<'a>) -> Self {
        let (parts, bits) = if x.is_strict() { (&HALF_PI, x.pick(16, 30)) } else { (&HALF_PI_SHORT, x.pick(10, 20)) };
        let (count, quadrant) = x.nearest_multiple_cyclic(consts::FRAC_2_PI);
        let rest = x.minus_multiple(count, parts);
        let [rest, quadrant] =
            branch(x.is_within(two_to(bits)), || [rest, quadrant], || x.call_slow_path([x.ty, Type::I32]));
        Self { rest, quadrant }
    }

    /// Also gives whether the angle is a whole number of right angles.
    fn from_half_turns(x: Expr<'a>) -> (Self, Expr<'a>) {
        // Every larger float is even.
        let near = x.like(0.0).unless(x.is_within(two_to(x.fraction_bits() + 1)), x);
        let count = (near + near).round_even();
        let (turns, pi) = (count.fma(-0.5, near), x.numbers(&PI));
        let rest = x.like(NAN).unless(x.is_finite(), turns.fma(pi[0], turns * pi[1]));
        let quadrant = count.convert(Op::FloatToSInt, x.ty.as_int()).resize(Type::I32);
        (Self { rest, quadrant }, rest.is_zero())
    }

    fn is_odd(self) -> Expr<'a> {
        (self.quadrant & 1).differs(0)
    }

    /// The sine and cosine of `rest`.
    fn series(self) -> (Expr<'a>, Expr<'a>) {
        let square = self.rest * self.rest;
        (self.rest.odd_series(square, &SIN), square.polynomial(&COS).fma(square, 1.0))
    }

    fn sine(self, (sin, cos): (Expr<'a>, Expr<'a>)) -> Expr<'a> {
        let size = sin.unless(self.is_odd(), cos);
        size.unless((self.quadrant & 2).differs(0), -size)
    }

    fn cosine(self, series: (Expr<'a>, Expr<'a>)) -> Expr<'a> {
        Self { quadrant: self.quadrant + 1, ..self }.sine(series)
    }
}

pub fn sin(x: Expr) -> Expr {
    let angle = Angle::from_radians(x);
    angle.sine(angle.series())
}

pub fn cos(x: Expr) -> Expr {
    let angle = Angle::from_radians(x);
    angle.cosine(angle.series())
}

pub fn sincos(x: Expr) -> (Expr, Expr) {
    let angle = Angle::from_radians(x);
    let series = angle.series();
    (angle.sine(series), angle.cosine(series))
}

pub fn tan(x: Expr) -> Expr {
    let angle = Angle::from_radians(x);
    let tangent = angle.rest.odd_series(angle.rest * angle.rest, &TAN);
    tangent.unless(angle.is_odd(), -1.0 / tangent)
}

pub fn sincospi(x: Expr) -> (Expr, Expr) {
    let (angle, is_on_axis) = Angle::from_half_turns(x);
    let (series, is_odd) = (angle.series(), angle.is_odd());
    let sine = angle.sine(series).unless(is_on_axis & !is_odd, x.like(0.0).with_sign_of(x));
    (sine, angle.cosine(series).unless(is_on_axis & is_odd, 0.0))
}

/// The bits of 2/π that [`reduce_large_angle`] reads, in words as wide as `ty`. The first word is zero.
pub fn reduction_table(ty: Type) -> Vec<u8> {
    match ty {
        Type::F32 => {
            let words = TWO_OVER_PI.iter().flat_map(|&word| [(word >> 32) as u32, word as u32]);
            words.skip(1).take(8).flat_map(u32::to_le_bytes).collect()
        }
        _ => TWO_OVER_PI.iter().flat_map(|word| word.to_le_bytes()).collect(),
    }
}

/// Payne and Hanek's reduction, for any `x` from 1 on: the rest and the quadrant.
///
/// Bits of 2/π that would only add whole turns are skipped, and the next three words give the product two bits
/// before the point and all but two of two words after it. No float is near enough to a multiple of π/2 to cancel more
/// than the first of those words.
pub fn reduce_large_angle<'a>(x: Expr<'a>, table: Expr<'a>) -> [Expr<'a>; 2] {
    let (word, width, fraction_bits) = (x.ty.as_int(), i64::from(x.ty.bits()), x.fraction_bits());
    let magnitude = x.magnitude_bits();
    let mantissa = (magnitude & ((1 << fraction_bits) - 1)) | (1 << fraction_bits);
    let skipped = (magnitude >> fraction_bits) + (width - 2 - x.bias() - fraction_bits);
    let index = (skipped >> i64::from(width.ilog2())).resize(Type::I32);
    let first = x.code.emit(|builder| builder.ptr_add(table.value, index.value, word.bytes()));
    let words = [0, 1, 2, 3].map(|i| {
        let mem = Mem::natural(word).with_offset(i * word.bytes() as i32);
        x.code.emit(|builder| builder.load_with(word, first.value, mem))
    });
    let window = [0, 1, 2].map(|i| words[i].ternary(Op::FunnelShl, words[i + 1], skipped));

    let carried = mantissa.binary(Op::UMulHi, window[2]);
    let low = mantissa * window[1] + carried;
    let high = mantissa * window[0] + mantissa.binary(Op::UMulHi, window[1]) + low.below(carried).resize(word);

    // A fraction of a half or more counts back from the next quadrant.
    let fraction = high.ternary(Op::FunnelShl, low, 2);
    let flip = fraction >> (width - 1);
    let quadrant = (high.lshr(width - 2) - flip).resize(Type::I32);
    let (high, low) = (fraction ^ flip, (low << 2) ^ flip);
    let zeros = high.unary(Op::Clz);
    let radians = high.ternary(Op::FunnelShl, low, zeros).binary(Op::UMulHi, (QUARTER_PI >> (64 - width)) as i64);
    let size = radians.convert(Op::UIntToFloat, x.ty) * x.power_of_two(-zeros.resize(Type::I32) + (1 - width));
    let rest = size.unless((x.bits() ^ flip).less(0), -size);
    [x.like(NAN).unless(x.is_finite(), rest), quadrant.unless(x.has_sign_bit(), -quadrant)]
}

/// `turns * π - angle`, with the digits of π that one float lacks.
fn back_from<'a>(turns: f64, angle: Expr<'a>) -> Expr<'a> {
    let pi = angle.numbers(&PI);
    (turns * pi[1] - angle) + turns * pi[0]
}

/// Whether `x` is small. If so, `asin(|x|)`, and if not, `acos(|x|) / 2`.
fn arcsine_part(x: Expr) -> (Expr, Expr) {
    let (size, is_small) = (x.abs(), x.is_within(0.57));
    let square = size.fma(-0.5, 0.5).unless(is_small, size * size);
    (is_small, square.sqrt().unless(is_small, size).odd_series(square, &ASIN))
}

fn within_one<'a>(result: Expr<'a>, x: Expr<'a>) -> Expr<'a> {
    if x.is_strict() { result } else { result.unless(x.magnitude_bits().greater(x.bits_of(1.0)), NAN) }
}

pub fn asin(x: Expr) -> Expr {
    let (is_small, part) = arcsine_part(x);
    within_one(back_from(0.5, part + part).unless(is_small, part).with_sign_of(x), x)
}

pub fn acos(x: Expr) -> Expr {
    let (is_small, part) = arcsine_part(x);
    let twice = part + part;
    let large = twice.unless(x.less(0.0), back_from(1.0, twice));
    within_one(large.unless(is_small, back_from(0.5, part.with_sign_of(x))), x)
}

/// The angle whose tangent is `ratio`, which is at most 1; or whose cotangent is, if it `is_steep`.
fn arctangent<'a>(ratio: Expr<'a>, is_steep: Expr<'a>) -> Expr<'a> {
    let angle = ratio.odd_series(ratio * ratio, &ATAN);
    angle.unless(is_steep, back_from(0.5, angle))
}

pub fn atan(x: Expr) -> Expr {
    let (size, is_steep) = (x.abs(), !x.is_within(1.0));
    arctangent(size.unless(is_steep, 1.0 / size.min(two_to(64))), is_steep).with_sign_of(x).or_nan_of(x)
}

/// A shader may divide by way of the reciprocal, which for the largest floats is subnormal and becomes zero.
fn quotient<'a>(smaller: Expr<'a>, larger: Expr<'a>) -> Expr<'a> {
    if larger.is_strict() {
        return smaller / larger;
    }
    let shrink = larger.like(0.125).unless(larger.is_within(two_to(100)), 1.0);
    (smaller * shrink) / (larger * shrink)
}

pub fn atan2<'a>(y: Expr<'a>, x: Expr<'a>) -> Expr<'a> {
    let (rise, run) = (y.magnitude_bits(), x.magnitude_bits());
    let (smaller, larger) = (rise.min(run).as_float(), rise.max(run).as_float());
    let ratio = quotient(smaller, larger).unless(rise.equals(run), 1.0).unless(smaller.is_zero(), 0.0);
    let angle = arctangent(ratio, rise.greater(run));
    angle.unless(x.has_sign_bit(), back_from(1.0, angle)).with_sign_of(y).or_nan_of(larger)
}
