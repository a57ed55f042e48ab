//! The float operands of PTX, and what its modifiers do to them. All of it works on the bits, since a shader's driver
//! may flush subnormals and assume that there is no NaN.

use super::softfloat::Format;
use crate::formula::Expr;
use crate::{Op, Type, eval};
use std::fmt;

/// One float, or two 16-bit ones in an `i32`, the first in its low half.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Float {
    pub lane: Type,
    pub is_packed: bool,
}

pub const F32: Float = Float { lane: Type::F32, is_packed: false };
pub const F64: Float = Float { lane: Type::F64, is_packed: false };
pub const F16: Float = Float { lane: Type::F16, is_packed: false };
pub const BF16: Float = Float { lane: Type::BF16, is_packed: false };
pub const F16X2: Float = Float { lane: Type::F16, is_packed: true };
pub const BF16X2: Float = Float { lane: Type::BF16, is_packed: true };
pub const HALVES: [Float; 4] = [F16, F16X2, BF16, BF16X2];
pub const FLOATS: [Float; 6] = [F32, F64, F16, F16X2, BF16, BF16X2];

impl Float {
    /// The type of the value that holds it.
    pub fn ty(self) -> Type {
        if self.is_packed { Type::I32 } else { self.lane }
    }

    pub fn is_half(self) -> bool {
        self.lane.bits() == 16
    }

    /// Whether arithmetic on it can have `.ftz` and `.sat`.
    pub fn has_ftz(self) -> bool {
        matches!(self.lane, Type::F32 | Type::F16)
    }

    /// How the names of NVVM's intrinsics end for it.
    pub fn nvvm_suffix(self) -> String {
        match self {
            F32 => "f".into(),
            F64 => "d".into(),
            _ => self.to_string(),
        }
    }

    /// How the names of LLVM's overloaded intrinsics end for it.
    pub fn overload(self) -> String {
        format!("{}{}", if self.is_packed { "v2" } else { "" }, self.lane)
    }

    /// Applies a formula to the operands, or to each of their lanes.
    pub fn lanewise<'a>(self, operands: &[Expr<'a>], formula: &dyn Fn(&[Expr<'a>]) -> Expr<'a>) -> Expr<'a> {
        if !self.is_packed {
            return formula(operands);
        }
        let [low, high] = [0, 1].map(|lane| {
            let result = formula(&Vec::from_iter(operands.iter().map(|&operand| unpack(operand, self.lane)[lane])));
            result.bits()
        });
        pack(low, high)
    }
}

impl fmt::Display for Float {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.lane, if self.is_packed { "x2" } else { "" })
    }
}

/// The low and the high half of an `i32`.
pub fn unpack(word: Expr, lane: Type) -> [Expr; 2] {
    [word, word.lshr(16)].map(|half| half.resize(Type::I16).reinterpret(lane))
}

/// Two integers of at most 16 bits in an `i32`.
pub fn pack<'a>(low: Expr<'a>, high: Expr<'a>) -> Expr<'a> {
    low.resize(Type::I32) | high.resize(Type::I32) << 16
}

pub fn sign_bit(x: Expr) -> i64 {
    eval::sign_bit(x.ty) as i64
}

pub fn is_nan(x: Expr) -> Expr {
    x.magnitude_bits().greater(Format::of(x.ty).infinity())
}

/// The NaN that NVIDIA's arithmetic gives.
pub fn canonical_nan(like: Expr) -> Expr {
    like.bits().like(!sign_bit(like)).reinterpret(like.ty)
}

/// `.ftz`, if `applies`: a subnormal becomes a zero of its sign.
pub fn flushed(x: Expr, applies: bool) -> Expr {
    if !applies {
        return x;
    }
    let is_subnormal = (x.bits() & Format::of(x.ty).infinity()).equals(0);
    x.bits().unless(is_subnormal, x.bits() & sign_bit(x)).reinterpret(x.ty)
}

/// `.ftz` for a rounded result. What would be subnormal even with all its digits is flushed too, though it rounds up to
/// the least normal number. `doubled` shows that: it is twice the exact result, rounded.
pub fn flushed_result<'a>(x: Expr<'a>, doubled: Expr<'a>) -> Expr<'a> {
    let is_tiny = doubled.magnitude_bits().less(2 << Format::of(x.ty).fraction_bits);
    flushed(x, true).unless(is_tiny, (x.bits() & sign_bit(x)).reinterpret(x.ty))
}

/// `.sat`, if `applies`: clamps to the range from 0 to 1, and NaN gives 0.
pub fn saturated(x: Expr, applies: bool) -> Expr {
    if !applies {
        return x;
    }
    x.bits().clamp(0, x.bits_of(1.0)).unless(is_nan(x), 0).reinterpret(x.ty)
}

/// `.relu`, if `applies`: what is negative becomes 0, and NaN stays.
pub fn rectified(x: Expr, applies: bool) -> Expr {
    if !applies {
        return x;
    }
    x.bits().max(0).reinterpret(x.ty).unless(is_nan(x), canonical_nan(x))
}

/// A formula for `f32`, applied to a float of any type.
pub fn through_f32<'a>(x: Expr<'a>, formula: impl FnOnce(Expr<'a>) -> Expr<'a>) -> Expr<'a> {
    formula(x.convert(Op::FConvert, Type::F32)).convert(Op::FConvert, x.ty)
}
