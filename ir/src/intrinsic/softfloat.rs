//! Float arithmetic in integers, correctly rounded in any direction and to any binary format.
//!
//! A float is taken apart into an [`Unpacked`], whose significand is as wide as it is, and at least 32 bits. An
//! operation gives an exact result, or one whose lowest bit is sticky: set if any bit below it would be.
//! [`Unpacked::rounded`] then rounds once.

use super::number::flushed_result;
use crate::formula::{Expr, repeat};
use crate::{IntCond, Op, Type, Value, wide};

/// Which of the two floats around a number stands for it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    /// The nearer, or in a tie the even one.
    NearestEven,
    /// The nearer, or in a tie the one further from zero.
    NearestAway,
    /// The one nearer to zero.
    TowardZero,
    /// The lesser.
    Down,
    /// The greater.
    Up,
}

impl Rounding {
    /// Those of IEEE 754 arithmetic, with PTX's modifiers.
    pub const ALL: [(Self, &str); 4] =
        [(Self::NearestEven, ".rn"), (Self::TowardZero, ".rz"), (Self::Down, ".rm"), (Self::Up, ".rp")];
}

/// What a format does with its largest exponent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Specials {
    InfinityAndNan,
    /// All ones is NaN, and the rest are numbers.
    Nan,
    None,
}

/// A binary float format.
#[derive(Clone, Copy)]
pub(super) struct Format {
    pub exponent_bits: i64,
    pub fraction_bits: i64,
    pub specials: Specials,
}

/// `±significand * 2^exponent`, unless it is NaN or infinite.
#[derive(Clone, Copy)]
pub struct Unpacked<'a> {
    pub(super) is_negative: Expr<'a>,
    significand: Expr<'a>,
    /// An `i32`.
    exponent: Expr<'a>,
    is_infinite: Expr<'a>,
    pub(super) is_nan: Expr<'a>,
}

impl Format {
    pub const fn ieee(exponent_bits: i64, fraction_bits: i64) -> Self {
        Self { exponent_bits, fraction_bits, specials: Specials::InfinityAndNan }
    }

    pub fn of(ty: Type) -> Self {
        match ty {
            Type::F16 => Self::ieee(5, 10),
            Type::BF16 => Self::ieee(8, 7),
            Type::F32 => Self::ieee(8, 23),
            _ => Self::ieee(11, 52),
        }
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn sign_position(self) -> i64 {
        self.exponent_bits + self.fraction_bits
    }

    /// Every bit but the sign. It is NaN if the format has one, and else its largest number.
    fn all_ones(self) -> i64 {
        i64::MAX >> (63 - self.sign_position())
    }

    /// The bits of the exponent, which are also those of infinity.
    pub fn infinity(self) -> i64 {
        self.all_ones() & (-1 << self.fraction_bits)
    }

    fn largest(self) -> i64 {
        match self.specials {
            Specials::InfinityAndNan => self.infinity() - 1,
            Specials::Nan => self.all_ones() - 1,
            Specials::None => self.all_ones(),
        }
    }

    /// Takes apart the low bits of an `i32` or an `i64`.
    pub fn decode(self, bits: Expr) -> Unpacked {
        let magnitude = bits & self.all_ones();
        let scale = magnitude.lshr(self.fraction_bits).resize(Type::I32).max(1) - 1;
        let has_infinity = self.specials == Specials::InfinityAndNan;
        Unpacked {
            is_negative: (bits.lshr(self.sign_position()) & 1).differs(0),
            significand: magnitude - (scale.resize(bits.ty) << self.fraction_bits),
            exponent: scale + (1 - self.bias() - self.fraction_bits),
            is_infinite: if has_infinity { magnitude.equals(self.infinity()) } else { bits.int(Type::I1, 0) },
            is_nan: magnitude.greater(self.largest() + i64::from(has_infinity)),
        }
    }

    /// The bits of the rounded number, in an integer as wide as its parts. If `saturates`, the largest number stands
    /// in for infinity.
    pub fn encode(self, x: Unpacked, rounding: Rounding, saturates: bool) -> Expr {
        let (width, word) = (x.width(), x.significand.ty);
        let Unpacked { significand, exponent, .. } = x.normalized(width - 1);
        let biased = (exponent + (width - 1 + self.bias())).min(1 << self.exponent_bits);
        let dropped = (biased.like(1) - biased).max(0) + (width - 1 - self.fraction_bits);
        let kept = significand.lshr(dropped.min(width - 1).resize(word)).unless(dropped.at_least(width), 0);
        // What is dropped, as a fraction of the last place that is kept.
        let rest =
            (significand << (dropped.like(width) - dropped).max(0).resize(word)).unless(dropped.greater(width), 1);
        let truth = |holds: bool| rest.int(Type::I1, holds.into());
        let (grows, may_overflow) = match rounding {
            Rounding::NearestEven => (rest.like(-1 << (width - 1)).below(rest | (kept & 1)), truth(true)),
            Rounding::NearestAway => (rest.less(0), truth(true)),
            Rounding::TowardZero => (truth(false), truth(false)),
            Rounding::Down => (rest.differs(0) & x.is_negative, x.is_negative),
            Rounding::Up => (rest.differs(0) & !x.is_negative, !x.is_negative),
        };
        // The leading one, and a carry out of the fraction, add to the exponent.
        let magnitude = ((biased.max(1) - 1).resize(word) << self.fraction_bits) + kept + grows.resize(kept.ty);
        let infinity = self.largest() + i64::from(!saturates);
        let limit = kept.like(self.largest()).unless(may_overflow, infinity);
        let magnitude = magnitude.binary(Op::UMin, limit).unless(x.is_zero(), 0).unless(x.is_infinite, infinity);
        (magnitude | x.is_negative.resize(kept.ty) << self.sign_position()).unless(x.is_nan, self.all_ones())
    }
}

impl<'a> Unpacked<'a> {
    /// A float, taken apart.
    pub fn float(x: Expr<'a>) -> Self {
        Format::of(x.ty).decode(x.bits().resize(if x.ty == Type::F64 { Type::I64 } else { Type::I32 }))
    }

    /// An integer, in parts of the type `word`, which is at least as wide.
    pub fn integer(x: Expr<'a>, is_signed: bool, word: Type) -> Self {
        let (x, no) = (x.extend(word, is_signed), x.int(Type::I1, 0));
        let (is_negative, significand) = if is_signed { (x.less(0), x.unary(Op::Abs)) } else { (no, x) };
        Self { is_negative, significand, exponent: x.int(Type::I32, 0), is_infinite: no, is_nan: no }
    }

    /// The float of type `ty`, which is no wider than the parts.
    pub fn rounded(self, ty: Type, rounding: Rounding) -> Expr<'a> {
        Format::of(ty).encode(self, rounding, false).resize(ty.as_int()).reinterpret(ty)
    }

    /// As [`rounded`](Self::rounded), with `.ftz` if `flushes`.
    pub fn rounded_with_ftz(self, ty: Type, rounding: Rounding, flushes: bool) -> Expr<'a> {
        let result = self.rounded(ty, rounding);
        if flushes {
            flushed_result(result, Self { exponent: self.exponent + 1, ..self }.rounded(ty, rounding))
        } else {
            result
        }
    }

    /// `-self`.
    pub fn negated(self) -> Self {
        Self { is_negative: !self.is_negative, ..self }
    }

    fn width(self) -> i64 {
        self.significand.ty.bits().into()
    }

    fn is_zero(self) -> Expr<'a> {
        self.significand.equals(0)
    }

    /// The same number with the leading one at bit `top`, which is not below where it was.
    fn normalized(self, top: i64) -> Self {
        self.raised((self.significand | 1).unary(Op::Clz).resize(Type::I32) - (self.width() - 1 - top))
    }

    /// The same number with its significand shifted left by an `i32`.
    fn raised(self, shift: Expr<'a>) -> Self {
        let significand = self.significand << shift.resize(self.significand.ty);
        Self { significand, exponent: self.exponent - shift, ..self }
    }

    /// `self * factor`.
    pub fn times(self, factor: Self) -> Self {
        let [a, b] = [self, factor].map(|x| x.normalized(x.width() - 1));
        let is_inexact = (a.significand * b.significand).differs(0);
        Self {
            is_negative: a.is_negative ^ b.is_negative,
            significand: a.significand.binary(Op::UMulHi, b.significand) | is_inexact.resize(a.significand.ty),
            exponent: a.exponent + b.exponent + a.width(),
            is_infinite: a.is_infinite | b.is_infinite,
            is_nan: a.is_nan | b.is_nan | (a.is_infinite & b.is_zero()) | (a.is_zero() & b.is_infinite),
        }
    }

    /// `self + other`, for numbers as [`float`](Self::float) gives them. The rounding decides the sign of a sum that
    /// cancels.
    pub fn plus(self, other: Self, rounding: Rounding) -> Self {
        /// These fit below any format's significand, and leave room above it for the carry and the sign of a sum.
        const GUARD_BITS: i64 = 5;
        let terms = [self, other].map(|x| x.raised(x.exponent.like(GUARD_BITS)));
        let (sum, Words([significand])) = Self::sum(terms.map(|x| (x, Words([x.significand]))), rounding);
        Self { significand, ..sum }
    }

    /// `self * factor + addend`. The rounding is as for [`plus`](Self::plus).
    pub fn fused(self, factor: Self, addend: Self, rounding: Rounding) -> Self {
        /// Below that of any number, so that a zero never decides how the terms are aligned.
        const EXPONENT_OF_ZERO: i64 = -(1 << 20);
        let (width, zero) = (self.width(), self.significand.like(0));
        // Both terms take two words, with room for the carry and the sign of their sum.
        let [a, b, c] = [(self, 2), (factor, 2), (addend, 3)].map(|(x, room)| x.normalized(width - room));
        let exact = Words([a.significand * b.significand, a.significand.binary(Op::UMulHi, b.significand)]);
        let exponent = (a.exponent + b.exponent).unless(self.is_zero() | factor.is_zero(), EXPONENT_OF_ZERO);
        let product = Self { exponent, ..self.times(factor) };
        let addend = Self { exponent: (c.exponent - width).unless(addend.is_zero(), EXPONENT_OF_ZERO), ..c };
        let (sum, digits) = Self::sum([(product, exact), (addend, Words([zero, c.significand]))], rounding);
        let shift = digits.0[1].unary(Op::Clz);
        let [low, high] = digits.binary(Op::Shl, Words::low(shift)).0;
        let significand = high | low.differs(0).resize(low.ty);
        Self { significand, exponent: sum.exponent + width - shift.resize(Type::I32), ..sum }
    }

    /// Adds two numbers whose significands stand beside them, as that of the result does.
    fn sum<const N: usize>(terms: [(Self, Words<'a, N>); 2], rounding: Rounding) -> (Self, Words<'a, N>) {
        let [(a, a_digits), (b, b_digits)] = terms;
        let (b_leads, subtracts) = (b.exponent.greater(a.exponent), a.is_negative ^ b.is_negative);
        let aligned = b_digits.unless(b_leads, a_digits).shifted_sticky((a.exponent - b.exponent).unary(Op::Abs));
        let total = a_digits.unless(b_leads, b_digits).binary(Op::Add, aligned.negated_if(subtracts));
        let is_overdrawn = total.0[N - 1].less(0);
        let zero_is_negative = match rounding {
            Rounding::Down => a.is_negative | b.is_negative,
            _ => a.is_negative & b.is_negative,
        };
        let sum = Self {
            is_negative: (a.is_negative.unless(b_leads, b.is_negative) ^ is_overdrawn)
                .unless(total.equals(Words::low(a.significand.like(0))), zero_is_negative)
                .unless(b.is_infinite, b.is_negative)
                .unless(a.is_infinite, a.is_negative),
            exponent: a.exponent.max(b.exponent),
            is_infinite: a.is_infinite | b.is_infinite,
            is_nan: a.is_nan | b.is_nan | (a.is_infinite & b.is_infinite & subtracts),
            ..a
        };
        (sum, total.negated_if(is_overdrawn))
    }

    /// `self / divisor`, by long division.
    pub fn divided(self, divisor: Self) -> Self {
        let digits = self.width() - 2;
        let [a, b] = [self, divisor].map(|x| x.normalized(x.width() - 2));
        let [rest, quotient] = for_digits(digits, [a.significand, a.significand.like(0)], |[rest, quotient]| {
            let fits = !rest.below(b.significand);
            [rest.unless(fits, rest - b.significand) << 1, quotient << 1 | fits.resize(rest.ty)]
        });
        Self {
            is_negative: a.is_negative ^ b.is_negative,
            significand: with_sticky_bit(quotient, rest).unless(b.is_infinite, 0),
            exponent: a.exponent - b.exponent - digits,
            is_infinite: a.is_infinite | b.is_zero(),
            is_nan: a.is_nan | b.is_nan | (a.is_infinite & b.is_infinite) | (a.is_zero() & b.is_zero()),
        }
    }

    /// The square root, digit by digit.
    pub fn root(self) -> Self {
        let (width, x) = (self.width(), self.normalized(self.width() - 2));
        let (digits, odd, zero) = (width - 4, (x.exponent & 1).resize(x.significand.ty), x.significand.like(0));
        let [_, rest, root] = for_digits(digits, [x.significand << odd, zero, zero], |[unread, rest, root]| {
            let (rest, trial) = (rest << 2 | unread.lshr(width - 2), root << 2 | 1);
            let fits = !rest.below(trial);
            [unread << 2, rest.unless(fits, rest - trial), root << 1 | fits.resize(rest.ty)]
        });
        Self {
            significand: with_sticky_bit(root, rest),
            exponent: (x.exponent >> 1) + (width / 2 - digits - 1),
            is_nan: x.is_nan | (x.is_negative & !x.is_zero()),
            ..x
        }
    }
}

/// One more digit, which says whether anything is left over.
fn with_sticky_bit<'a>(digits: Expr<'a>, rest: Expr<'a>) -> Expr<'a> {
    digits << 1 | rest.differs(0).resize(rest.ty)
}

/// Applies `step` to a state of at most three words `count` times.
fn for_digits<'a, const N: usize>(
    count: i64,
    start: [Expr<'a>; N],
    step: impl FnOnce([Expr<'a>; N]) -> [Expr<'a>; N],
) -> [Expr<'a>; N] {
    let counted =
        |state: [Expr<'a>; N], left| -> [Expr<'a>; 4] { std::array::from_fn(|i| *state.get(i).unwrap_or(&left)) };
    let state = |counted: [Expr<'a>; 4]| std::array::from_fn(|i| counted[i]);
    let start = counted(start, start[0].int(Type::I32, count));
    state(repeat(start, |[.., left]| left.differs(0), |now| counted(step(state(now)), now[3] - 1)))
}

/// An integer of one or more words, the low one first.
#[derive(Clone, Copy)]
struct Words<'a, const N: usize>([Expr<'a>; N]);

impl<'a, const N: usize> Words<'a, N> {
    fn low(word: Expr<'a>) -> Self {
        Self(std::array::from_fn(|i| if i == 0 { word } else { word.like(0) }))
    }

    fn limbs(self) -> [Value; N] {
        self.0.map(|word| word.value)
    }

    fn binary(self, op: Op, other: Self) -> Self {
        let code = self.0[0].code;
        let limbs = code.with_builder(|b| wide::binary(b, op, &self.limbs(), &other.limbs())).unwrap_or_default();
        Self(std::array::from_fn(|i| code.expr(limbs[i])))
    }

    fn equals(self, other: Self) -> Expr<'a> {
        self.0[0].code.emit(|b| wide::compare(b, IntCond::Eq, &self.limbs(), &other.limbs()))
    }

    fn unless(self, condition: Expr<'a>, other: Self) -> Self {
        Self(std::array::from_fn(|i| self.0[i].unless(condition, other.0[i])))
    }

    fn negated_if(self, condition: Expr<'a>) -> Self {
        self.unless(condition, Self::low(self.0[0].like(0)).binary(Op::Sub, self))
    }

    /// Shifted right by any `i32` that is not negative, with a sticky lowest bit.
    fn shifted_sticky(self, amount: Expr<'a>) -> Self {
        let word = self.0[0].ty;
        let amount = Self::low(amount.min(N as i64 * i64::from(word.bits()) - 1).resize(word));
        let mut shifted = self.binary(Op::LShr, amount);
        shifted.0[0] = shifted.0[0] | (!shifted.binary(Op::Shl, amount).equals(self)).resize(word);
        shifted
    }
}
