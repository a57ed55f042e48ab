//! The anatomy of `f32` and `f64`, so that each algorithm is written once for both.

use super::{Expr, Numbers, Term};
use crate::{FloatCond, Op, Type, eval};

/// Positive infinity.
pub const INFINITY: f64 = f64::INFINITY;
/// A NaN whose bits do not depend on the host.
pub const NAN: f64 = f64::from_bits(0x7ff8 << 48);

/// `2^exponent`, for the exponent of a normal `f64`.
pub const fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl<'a> Expr<'a> {
    /// The one for this float's type.
    pub fn pick<T>(self, single: T, double: T) -> T {
        if self.ty == Type::F32 { single } else { double }
    }

    /// The list for this float's type.
    pub fn numbers(self, numbers: &Numbers) -> &'static [f64] {
        self.pick(numbers.single, numbers.double)
    }

    /// How many bits are below the exponent.
    pub fn fraction_bits(self) -> i64 {
        self.pick(23, 52)
    }

    /// What is added to a stored exponent. It is also the largest exponent.
    pub fn bias(self) -> i64 {
        self.pick(127, 1023)
    }

    /// Whether the `approx_*` opcodes apply to this float and are good to about one unit in the last place.
    pub fn has_fine_approximations(self) -> bool {
        self.is_strict() && self.ty == Type::F32
    }

    /// The same bits as an integer.
    pub fn bits(self) -> Self {
        self.convert(Op::Bitcast, self.ty.as_int())
    }

    /// The bits of a constant of this float's type.
    pub fn bits_of(self, number: f64) -> i64 {
        eval::float_bits(self.ty, number) as i64
    }

    /// The bits without the sign. They are ordered as the magnitudes are, with NaN above infinity.
    pub fn magnitude_bits(self) -> Self {
        self.bits() & (self.ty.mask() >> 1) as i64
    }

    /// The float that these bits make.
    pub fn as_float(self) -> Self {
        self.convert(Op::Bitcast, if self.ty == Type::I32 { Type::F32 } else { Type::F64 })
    }

    /// This signed integer as a float of the type of `model`.
    pub fn to_float(self, model: Self) -> Self {
        self.convert(Op::SIntToFloat, model.ty)
    }

    /// A float without its sign.
    pub fn abs(self) -> Self {
        self.unary(Op::FAbs)
    }

    /// The square root.
    pub fn sqrt(self) -> Self {
        self.unary(Op::Sqrt)
    }

    /// The nearest whole number, ties to even.
    pub fn round_even(self) -> Self {
        self.unary(Op::RoundEven)
    }

    /// This magnitude with the sign of `other`.
    pub fn with_sign_of(self, other: Self) -> Self {
        self.binary(Op::CopySign, other)
    }

    /// `self * factor + addend`.
    pub fn fma(self, factor: impl Term<'a>, addend: impl Term<'a>) -> Self {
        self.ternary(Op::Fma, factor, addend)
    }

    // A driver may assume that no float is NaN, infinite or subnormal, so on loose arithmetic these look at the bits.

    /// Whether it is NaN.
    pub fn is_nan(self) -> Self {
        match self.is_strict() {
            true => self.code.emit(|builder| builder.fcmp(FloatCond::Uno, self.value, self.value)),
            false => self.magnitude_bits().greater(self.bits_of(INFINITY)),
        }
    }

    /// Whether it is either infinity.
    pub fn is_infinite(self) -> Self {
        if self.is_strict() {
            self.abs().equals(INFINITY)
        } else {
            self.magnitude_bits().equals(self.bits_of(INFINITY))
        }
    }

    /// Whether the magnitude is less than `limit`; false for NaN.
    pub fn is_within(self, limit: f64) -> Self {
        if self.is_strict() { self.abs().less(limit) } else { self.magnitude_bits().less(self.bits_of(limit)) }
    }

    /// Whether it is neither infinite nor NaN.
    pub fn is_finite(self) -> Self {
        self.is_within(INFINITY)
    }

    /// Whether it is either zero.
    pub fn is_zero(self) -> Self {
        if self.is_strict() { self.equals(0.0) } else { self.magnitude_bits().equals(0) }
    }

    /// Whether it is neither zero, nor infinite, nor NaN.
    pub fn is_ordinary(self) -> Self {
        (self.magnitude_bits() - 1).below(self.bits_of(INFINITY) - 1)
    }

    /// Whether the sign bit is set.
    pub fn has_sign_bit(self) -> Self {
        self.bits().less(0)
    }

    /// This result, or NaN if `input` is.
    pub fn or_nan_of(self, input: Self) -> Self {
        self.unless(input.is_nan(), input)
    }

    /// The polynomial with these coefficients, lowest first.
    pub fn polynomial(self, coefficients: &Numbers) -> Self {
        let mut highest_first = self.numbers(coefficients).iter().rev();
        let highest = self.like(highest_first.next().copied().unwrap_or_default());
        highest_first.fold(highest, |sum, &coefficient| sum.fma(self, coefficient))
    }

    /// `x + x³ p(x²)`, given `x²`.
    pub fn odd_series(self, square: Self, coefficients: &Numbers) -> Self {
        // Adding zero makes a zero positive, whatever its sign, so the sum below has the sign of `x`.
        let has_negative_start = self.numbers(coefficients)[0] < 0.0;
        let cube = if has_negative_start && self.is_strict() { self.fma(square, 0.0) } else { self * square };
        cube.fma(square.polynomial(coefficients), self)
    }

    /// The whole number nearest to `self * factor`, as a float and as an `i32`. It must be below 2²² for `f32`.
    pub fn nearest_multiple(self, factor: f64) -> (Self, Self) {
        let (whole, low_bits) = self.nearest_multiple_cyclic(factor);
        let has_shifter_bits = self.is_strict() && self.ty == Type::F32;
        (whole, if has_shifter_bits { low_bits - self.bits_of(self.shifter()) } else { low_bits })
    }

    /// As [`nearest_multiple`](Self::nearest_multiple), but only the low 22 bits of the `i32` are right.
    pub fn nearest_multiple_cyclic(self, factor: f64) -> (Self, Self) {
        if !self.is_strict() {
            let whole = (self * factor).round_even();
            return (whole, whole.convert(Op::FloatToSInt, Type::I32));
        }
        let shifted = self.fma(factor, self.shifter());
        (shifted - self.shifter(), shifted.bits().resize(Type::I32))
    }

    /// Adding this pushes a number's fraction out, which is quicker on a GPU than rounding and converting.
    pub fn shifter(self) -> f64 {
        1.5 * two_to(self.fraction_bits())
    }

    /// `self - count * constant`, for a constant in parts.
    pub fn minus_multiple(self, count: Self, parts: &Numbers) -> Self {
        self.numbers(parts).iter().fold(self, |rest, &part| count.fma(-part, rest))
    }

    /// `2^exponent` in this float's type, for the `i32` exponent of a normal number.
    pub fn power_of_two(self, exponent: Self) -> Self {
        ((exponent + self.bias()).resize(self.ty.as_int()) << self.fraction_bits()).as_float()
    }

    /// `self * 2^exponent` with one rounding, for a number near 1 and an exponent of up to twice the normal range.
    pub fn scaled(self, exponent: Self) -> Self {
        let half = exponent >> 1;
        (self * self.power_of_two(half)) * self.power_of_two(exponent - half)
    }

    /// For a positive number, a normal one and the exponent by which to scale it back.
    pub fn normalized(self) -> (Self, Self) {
        let is_small = self.is_within(two_to(1 - self.bias()));
        // Where subnormals are flushed, their bits still say what they are.
        let (enlarged, exponent) = match self.is_strict() {
            true => (self * two_to(self.fraction_bits()), -self.fraction_bits()),
            false => (self.bits().to_float(self), 1 - self.bias() - self.fraction_bits()),
        };
        (self.unless(is_small, enlarged), self.int(Type::I32, 0).unless(is_small, exponent))
    }

    /// For a positive, finite number, the `m` from `low` up to twice that and the `e` for which it is `m * 2^e`.
    pub fn decomposed(self, low: f64) -> (Self, Self) {
        let (normal, offset) = self.normalized();
        let excess = (normal.bits() - self.bits_of(low)) & (-1 << self.fraction_bits());
        ((normal.bits() - excess).as_float(), (excess >> self.fraction_bits()).resize(Type::I32) + offset)
    }
}
