//! The lengths of vectors, and their reciprocals.

use super::pair::Pair;
use warpline_ir::Type;
use warpline_ir::formula::{Expr, INFINITY, repeat};

/// The components of a vector.
#[derive(Clone, Copy)]
pub enum Sides<'a, 's> {
    Listed(&'s [Expr<'a>]),
    /// `count` floats of the type of `model`, which `load` gives by their `i32` index.
    Stored {
        count: Expr<'a>,
        model: Expr<'a>,
        load: &'s dyn Fn(Expr<'a>) -> Expr<'a>,
    },
}

impl<'a> Sides<'a, '_> {
    fn model(self) -> Expr<'a> {
        match self {
            Self::Listed(sides) => sides[0],
            Self::Stored { model, .. } => model,
        }
    }

    fn fold(self, start: [Expr<'a>; 2], step: impl Fn([Expr<'a>; 2], Expr<'a>) -> [Expr<'a>; 2]) -> [Expr<'a>; 2] {
        match self {
            Self::Listed(sides) => sides.iter().fold(start, |state, &side| step(state, side)),
            Self::Stored { count, load, .. } => {
                let [_, first, second] = repeat(
                    [count.like(0), start[0], start[1]],
                    |[index, ..]| index.less(count),
                    |[index, first, second]| {
                        let [first, second] = step([first, second], load(index));
                        [index + 1, first, second]
                    },
                );
                [first, second]
            }
        }
    }
}

/// What keeps the squares of a vector's components in range.
struct Extent<'a> {
    /// The bits of the largest magnitude, or of a NaN.
    largest: Expr<'a>,
    exponent: Expr<'a>,
    has_infinity: Expr<'a>,
}

impl<'a> Extent<'a> {
    fn of(sides: Sides<'a, '_>) -> Self {
        let x = sides.model();
        let [bits, has_infinity] = sides.fold([x.int(x.ty.as_int(), 0), x.int(Type::I1, 0)], |[bits, found], side| {
            [bits.max(side.magnitude_bits()), found | side.is_infinite()]
        });
        let exponent = ((bits >> x.fraction_bits()).resize(Type::I32) - x.bias()).clamp(1 - x.bias(), x.bias() - 1);
        Self { largest: bits, exponent, has_infinity }
    }

    /// An infinite component decides the result even beside a NaN.
    fn with_special_cases(&self, result: Expr<'a>, if_infinite: f64) -> Expr<'a> {
        let special = self.largest.unless(self.has_infinity, result.bits_of(if_infinite));
        special.as_float().unless(self.largest.less(result.bits_of(INFINITY)), result)
    }
}

pub fn length<'a>(sides: Sides<'a, '_>) -> Expr<'a> {
    let (extent, x) = (Extent::of(sides), sides.model());
    let shrink = x.power_of_two(-extent.exponent);
    let [sum, _] = sides.fold([x.like(0.0); 2], |[sum, _], side| {
        let side = side * shrink;
        [side.fma(side, sum); 2]
    });
    extent.with_special_cases(sum.sqrt() * x.power_of_two(extent.exponent), INFINITY)
}

/// The squares are summed in twice the precision, and a step of Newton's method makes good the root and the quotient.
pub fn reciprocal_length<'a>(sides: Sides<'a, '_>) -> Expr<'a> {
    let (extent, x) = (Extent::of(sides), sides.model());
    let shrink = x.power_of_two(-extent.exponent);
    let [high, low] = sides.fold([x.like(0.0); 2], |[high, low], side| {
        let side = side * shrink;
        let square = Pair::product(side, side);
        let sum = Pair::sum_of_any(high, square.high);
        [sum.high, low + (sum.low + square.low)]
    });
    let guess = 1.0 / high.sqrt();
    let one = Pair { high, low }.times(Pair::product(guess, guess));
    let reciprocal = (guess * 0.5).fma((1.0 - one.high) - one.low, guess) * shrink;
    extent.with_special_cases(reciprocal.unless(high.is_zero(), INFINITY), 0.0)
}
