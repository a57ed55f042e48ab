//! Numbers of twice the precision, as the unevaluated sum of two floats.

use warpline_ir::formula::{Expr, Numbers, Term};

#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub high: Expr<'a>,
    pub low: Expr<'a>,
}

impl<'a> Pair<'a> {
    /// A constant in two parts, of the type of `model`.
    pub fn constant(model: Expr<'a>, parts: &Numbers) -> Self {
        let parts = model.numbers(parts);
        Self { high: model.like(parts[0]), low: model.like(parts[1]) }
    }

    /// The exact sum, if `larger` is zero or has at least the exponent of `smaller`.
    pub fn sum(larger: Expr<'a>, smaller: Expr<'a>) -> Self {
        let high = larger + smaller;
        Self { high, low: (larger - high) + smaller }
    }

    /// The exact sum, whichever is larger.
    pub fn sum_of_any(a: Expr<'a>, b: Expr<'a>) -> Self {
        let high = a + b;
        let share_of_b = high - a;
        Self { high, low: (a - (high - share_of_b)) + (b - share_of_b) }
    }

    /// The exact product.
    pub fn product(a: Expr<'a>, b: Expr<'a>) -> Self {
        let high = a * b;
        if a.is_strict() {
            return Self { high, low: a.fma(b, -high) };
        }
        // Products of halves are exact, fused or not.
        let [(a_high, a_low), (b_high, b_low)] = [a, b].map(|whole| {
            let upper = (whole.bits() & (-1 << whole.pick(12, 27))).as_float();
            (upper, whole - upper)
        });
        let parts = [(a_high, b_high), (a_high, b_low), (a_low, b_high), (a_low, b_low)];
        Self { high, low: parts.into_iter().fold(-high, |sum, (a, b)| a.fma(b, sum)) }
    }

    pub fn times(self, other: Self) -> Self {
        let Self { high, low } = self.times_float(other.high);
        Self { high, low: self.high.fma(other.low, low) }
    }

    pub fn times_float(self, factor: Expr<'a>) -> Self {
        let Self { high, low } = Self::product(self.high, factor);
        Self { high, low: self.low.fma(factor, low) }
    }

    pub fn plus_smaller(self, other: Self) -> Self {
        let Self { high, low } = self.plus_smaller_float(other.high);
        Self { high, low: low + other.low }
    }

    pub fn plus_smaller_float(self, other: Expr<'a>) -> Self {
        let Self { high, low } = Self::sum(self.high, other);
        Self { high, low: low + self.low }
    }

    /// Both parts times a power of two, or its negative.
    pub fn scaled(self, factor: impl Term<'a>) -> Self {
        Self { high: self.high * factor, low: self.low * factor }
    }
}
