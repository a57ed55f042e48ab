//! Reads numbers.

use crate::llvm::error::Result;
use crate::llvm::lexer::Lexer;
use crate::llvm::types::MAX_BITS;
use warpline_ir::{Type, eval};

#[inline]
pub fn is_at_number(lex: &Lexer) -> bool {
    matches!(lex.rest(), [b'0'..=b'9' | b'-' | b'+', ..] | [b'f', b'0', b'x', ..])
}

/// The bits of a number of one of the IR's own types.
#[inline]
pub fn scalar_literal(lex: &mut Lexer, ty: Type) -> Result<u64> {
    if ty.is_int()
        && let Some(number) = lex.short_number()
    {
        return Ok(u64::from(number) & ty.mask());
    }
    let start = *lex;
    let word = lex.word();
    let (bits, what) = match ty {
        _ if ty.is_int() => {
            (word.parse::<i64>().map(|number| number as u64).or_else(|_| word.parse()).ok(), "an integer")
        }
        _ if ty.is_float() => (float_literal(word, ty).or_else(|| named_nan(word, lex, ty)), "a floating-point number"),
        _ => (None, "a pointer"),
    };
    bits.map(|bits| bits & ty.mask()).ok_or_else(|| start.expected(what))
}

/// `0x` and the bits of an f64 are the spelling up to LLVM 22, and `f0x` and the type's own bits the later one.
fn float_literal(word: &str, ty: Type) -> Option<u64> {
    let bits = match (word.as_bytes(), ty) {
        ([b'f', b'0', b'x', ..], _) | ([b'0', b'x', b'H', ..], Type::F16) | ([b'0', b'x', b'R', ..], Type::BF16) => {
            return u64::from_str_radix(&word[3..], 16).ok().filter(|&bits| bits <= ty.mask());
        }
        ([b'0', b'x', ..], _) => u64::from_str_radix(&word[2..], 16).ok()?,
        ([.., b'n'], _) => return None,
        // Through an f64 it would be rounded twice.
        (_, Type::F32) => return word.parse().ok().map(|number: f32| number.to_bits().into()),
        _ => word.parse::<f64>().ok()?.to_bits(),
    };
    if f64::from_bits(bits).is_nan() && ty == Type::F32 {
        // The host's own conversion need not keep the payload.
        return Some(bits >> 63 << 31 | 0x7f80_0000 | (bits >> 29 & 0x7f_ffff));
    }
    Some(eval::float_bits(ty, f64::from_bits(bits)))
}

/// `+qnan`, `-nan(0x1)` or `+snan(0x1)`, of which `word` has been read.
#[cold]
fn named_nan(word: &str, lex: &mut Lexer, ty: Type) -> Option<u64> {
    let infinity = eval::float_bits(ty, f64::INFINITY);
    let quiet = 1 << (infinity.trailing_zeros() - 1);
    let mut payload = || {
        let digits = lex.eat(b'(').then(|| lex.word())?.strip_prefix("0x")?;
        u64::from_str_radix(digits, 16).ok().filter(|&payload| payload < quiet && lex.eat(b')'))
    };
    let fraction = match word.strip_prefix(['+', '-'])? {
        "qnan" => quiet,
        "nan" => quiet | payload()?,
        "snan" => payload().filter(|&payload| payload != 0)?,
        _ => return None,
    };
    Some(if word.starts_with('-') { eval::sign_bit(ty) } else { 0 } | infinity | fraction)
}

/// The words of an integer of any width, lowest first.
pub fn wide_literal(word: &str) -> Option<[u64; MAX_BITS as usize / 64]> {
    let (digits, radix, negative) = match (word.strip_prefix("u0x"), word.strip_prefix('-')) {
        (Some(hex), _) => (hex, 16, false),
        (_, Some(decimal)) => (decimal, 10, true),
        _ => (word, 10, false),
    };
    let mut words = [0; MAX_BITS as usize / 64];
    for digit in digits.chars() {
        let digit = i128::from(digit.to_digit(radix)?);
        let mut carry = if negative { -digit } else { digit };
        for word in &mut words {
            carry += i128::from(*word) * i128::from(radix);
            (*word, carry) = (carry as u64, carry >> 64);
        }
    }
    (!digits.is_empty()).then_some(words)
}

/// The low and the high half of an `fp128`. `0xL` has them in that order, and `f0x` in the other.
pub fn quad_literal(word: &str) -> Option<[u64; 2]> {
    let bits = u128::from_str_radix(word.get(3..).filter(|digits| digits.len() == 32)?, 16).ok()?;
    let [first, second] = [(bits >> 64) as u64, bits as u64];
    word.starts_with("0xL").then_some([first, second]).or(word.starts_with("f0x").then_some([second, first]))
}
