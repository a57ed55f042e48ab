//! Numbers, strings and names: each is written here next to the code that reads it back.

use crate::{Type, eval};
use std::fmt::{self, Write};

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$')
}

/// Whether a name can follow its sigil without quotes.
pub fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(is_name_byte)
}

/// Whether a value's name is a mere number, which is not kept as a parameter's name.
pub fn is_numbered(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_digit())
}

/// Displays bytes as a string literal, in ASCII.
pub struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for &byte in self.0 {
            match byte {
                b'"' | b'\\' => write!(f, "\\{}", char::from(byte))?,
                b'\n' => f.write_str("\\n")?,
                b'\t' => f.write_str("\\t")?,
                0 => f.write_str("\\0")?,
                b' '..=b'~' => f.write_char(char::from(byte))?,
                _ => write!(f, "\\x{byte:02x}")?,
            }
        }
        f.write_char('"')
    }
}

/// Appends the bytes that the inside of a string literal stands for. The error is the offset of a bad escape.
pub fn unescape(text: &str, out: &mut Vec<u8>) -> Result<(), usize> {
    let mut rest = text.as_bytes();
    let hex = |digit: &u8| char::from(*digit).to_digit(16);
    loop {
        let at = text.len() - rest.len();
        let (byte, length) = match rest {
            [] => return Ok(()),
            [b'\\', byte @ (b'"' | b'\\'), ..] => (*byte, 2),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b'r', ..] => (b'\r', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', b'0', ..] => (0, 2),
            [b'\\', b'x', high, low, ..] => ((hex(high).ok_or(at)? << 4 | hex(low).ok_or(at)?) as u8, 4),
            [b'\\', ..] => return Err(at),
            [byte, ..] => (*byte, 1),
        };
        out.push(byte);
        rest = &rest[length..];
    }
}

/// Displays one lane of a constant so that [`parse_constant`] gives the same bits.
pub struct Constant(pub Type, pub u64);

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ty, bits) = (self.0.lane(), self.1);
        match ty {
            Type::I1 => write!(f, "{}", bits != 0),
            _ if ty.is_ptr() && bits == 0 => f.write_str("null"),
            _ if !ty.is_float() => write!(f, "{}", ty.signed(bits)),
            _ => match eval::float_value(ty, bits) {
                _ if bits == quiet_nan(ty) => f.write_str("nan"),
                number if number.is_nan() => write!(f, "{bits:#x}"),
                number if ty == Type::F64 => write!(f, "{number:?}"),
                number => write!(f, "{:?}", number as f32),
            },
        }
    }
}

fn quiet_nan(ty: Type) -> u64 {
    let infinity = eval::float_bits(ty, f64::INFINITY);
    infinity | infinity >> 1
}

/// A decimal or hexadecimal integer, with or without a minus sign.
pub fn parse_integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |digits| (16, digits));
    Some(sign * i128::from(u64::from_str_radix(digits, radix).ok()?))
}

/// The bits of one lane of a constant; `None` if the text is no value of that type. For a float, a hexadecimal number
/// is its bits.
pub fn parse_constant(text: &str, ty: Type) -> Option<u64> {
    let ty = ty.lane();
    match text {
        "true" | "false" => (ty == Type::I1).then_some(u64::from(text == "true")),
        "null" => ty.is_ptr().then_some(0),
        "nan" => ty.is_float().then(|| quiet_nan(ty)),
        _ if ty.is_float() && !text.starts_with("0x") => {
            // Reading an `f32` through `f64` would round twice.
            let number = if ty == Type::F32 { text.parse::<f32>().ok()?.into() } else { text.parse().ok()? };
            let bits = eval::float_bits(ty, number);
            (eval::float_value(ty, bits).is_finite() || text.ends_with("inf")).then_some(bits)
        }
        _ => {
            let number = parse_integer(text)?;
            let fits = (-i128::from(eval::sign_bit(ty))..=ty.mask().into()).contains(&number);
            fits.then_some(number as u64 & ty.mask())
        }
    }
}
