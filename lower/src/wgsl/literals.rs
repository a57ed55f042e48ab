//! How numbers are spelt.

use super::syntax::Ty;
use super::text::Writer;
use half::f16;
use warpline_ir::{Type, eval};

/// Whether a literal stands for these bits on every device. NaN and the infinities have none, and a compiler may turn
/// -0 and subnormals into 0.
pub fn has_literal(ty: Type, bits: u64) -> bool {
    bits == 0
        || match ty.lane() {
            Type::F16 => f16::from_bits(bits as u16).is_normal(),
            Type::F32 => f32::from_bits(bits as u32).is_normal(),
            Type::F64 => f64::from_bits(bits).is_normal(),
            _ => true,
        }
}

/// Whether the literal starts with a minus sign.
pub fn is_negative(ty: Ty, bits: u64) -> bool {
    (ty.is_signed || ty.ir.is_float()) && bits & eval::sign_bit(ty.ir.lane()) != 0
}

/// Whether a literal must say its type, or can leave it to the expression around it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    Explicit,
    Inferred,
}

impl Writer<'_> {
    /// A value with these bits in every lane.
    pub fn literal(&mut self, ty: Ty, bits: u64, typing: Typing) -> &mut Self {
        // The magnitude of the least integer is out of range, and so is a 64-bit one without a type.
        let is_least = ty.is_signed && bits == eval::sign_bit(ty.ir.lane());
        let is_explicit = typing == Typing::Explicit || ty.ir.bits() == 64;
        if ty.ir.is_vector() {
            return self.ty(ty).put("(").literal(ty.lane(), bits, Typing::Inferred).put(")");
        } else if is_least && is_explicit {
            return self.put("(").literal(ty, bits + 1, typing).put(" - 1)");
        }
        let (digits, suffix) = match (ty.ir, ty.is_signed) {
            (Type::I1, _) => return self.put(if bits == 0 { "false" } else { "true" }),
            (Type::I32, true) => (ty.ir.signed(bits).to_string(), "i"),
            (Type::I64, true) => (ty.ir.signed(bits).to_string(), "li"),
            (Type::I32, false) => (self.unsigned(bits), "u"),
            (Type::I64, false) => (self.unsigned(bits), "lu"),
            (Type::F16, _) => (self.float(ty.ir, bits), "h"),
            (Type::F32, _) => (self.float(ty.ir, bits), "f"),
            _ => (self.float(ty.ir, bits), "lf"),
        };
        if ty.ir == Type::F16 {
            self.rely_on("f16");
        }
        self.put(&if is_explicit { [digits.trim_end_matches('.'), suffix].concat() } else { digits })
    }

    /// Large numbers are mostly masks, unless they are round.
    fn unsigned(&self, number: u64) -> String {
        let is_mask = !self.minify && number >= 0xffff && !number.is_multiple_of(1000);
        if is_mask { format!("{number:#x}") } else { number.to_string() }
    }

    fn float(&self, ty: Type, bits: u64) -> String {
        let exact = eval::float_value(ty, bits);
        let mut digits = format!("{:?}", exact as f32);
        // A compiler reads an f64 and rounds that, which for a few numbers gives a neighbour or is out of range.
        let is_read_back = |read: f64| f64::from(read as f32) == exact && read.abs() <= f32::MAX.into();
        if ty == Type::F64 || !digits.parse().is_ok_and(is_read_back) {
            digits = format!("{exact:?}");
        }
        if !self.minify {
            return digits;
        }
        // Without its point a number is an abstract integer, and those are compared and chosen among as integers.
        let (sign, magnitude) = digits.split_at(usize::from(exact < 0.0));
        match (magnitude.strip_suffix(".0"), magnitude.strip_prefix("0.")) {
            (Some(whole), _) => format!("{sign}{whole}."),
            (None, Some(fraction)) => format!("{sign}.{fraction}"),
            (None, None) => digits,
        }
    }
}
