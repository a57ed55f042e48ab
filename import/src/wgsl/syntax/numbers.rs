//! Numeric literals.

use super::lexer::word_length;
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::types::Scalar;

/// The type, the bits and the length of the number that `text` starts with.
pub fn read(text: &str, at: Position) -> Outcome<(Scalar, u64, usize)> {
    let bytes = text.as_bytes();
    let byte = |offset: usize| bytes.get(offset).copied().unwrap_or(0);
    let skip = |from: usize, radix| from + bytes[from..].iter().take_while(|&&b| char::from(b).is_digit(radix)).count();
    let (radix, start, marker) = if byte(0) == b'0' && byte(1) | 32 == b'x' { (16, 2, b'p') } else { (10, 0, b'e') };

    let point = skip(start, radix);
    let mantissa_end = if byte(point) == b'.' { skip(point + 1, radix) } else { point };
    let exponent_digits = mantissa_end + 1 + usize::from(matches!(byte(mantissa_end + 1), b'+' | b'-'));
    let has_exponent = byte(mantissa_end) | 32 == marker && byte(exponent_digits).is_ascii_digit();
    let end = if has_exponent { skip(exponent_digits, 10) } else { mantissa_end };
    let length = end + word_length(&text[end..]);

    let (is_whole, literal) = (end == point, &text[..length]);
    let has_digits = mantissa_end - start > usize::from(mantissa_end != point);
    let scalar = match &text[end..length] {
        _ if !has_digits => fail!(at, "`{literal}` is not a number"),
        _ if radix == 10 && is_whole && end > 1 && byte(0) == b'0' => {
            fail!(at, "`{literal}` starts with a zero"; "WGSL has no octal numbers: drop the zero")
        }
        "" if is_whole => Scalar::AbstractInt,
        "" => Scalar::AbstractFloat,
        "i" if is_whole => Scalar::I32,
        "u" if is_whole => Scalar::U32,
        "li" if is_whole => Scalar::I64,
        "lu" if is_whole => Scalar::U64,
        "f" => Scalar::F32,
        "h" if radix == 10 || has_exponent => Scalar::F16,
        "lf" => Scalar::F64,
        _ => fail!(at, "`{literal}` is not a number"),
    };
    let bits = if !scalar.is_float() {
        u64::from_str_radix(&text[start..end], radix).ok().filter(|&number| scalar.holds(number.into()))
    } else if radix == 10 {
        text[..end].parse().ok().and_then(|number| scalar.round(number))
    } else {
        scalar.round(hexadecimal(&text[start..mantissa_end], text.get(mantissa_end + 1..end).unwrap_or("0")))
    };
    let Some(bits) = bits else { fail!(at, "`{literal}` is out of range for {}", scalar.name()) };
    Ok((scalar, bits, length))
}

fn hexadecimal(digits: &str, exponent: &str) -> f64 {
    let far = if exponent.starts_with('-') { i32::MIN } else { i32::MAX };
    let (mut mantissa, mut scale, mut is_fraction) = (0u64, i64::from(exponent.parse().unwrap_or(far)), false);
    for digit in digits.chars().map(|c| c.to_digit(16)) {
        match digit {
            None => is_fraction = true,
            Some(digit) if mantissa >> 60 == 0 => {
                mantissa = mantissa << 4 | u64::from(digit);
                scale -= if is_fraction { 4 } else { 0 };
            }
            // A digit that does not fit still breaks a tie.
            Some(digit) => {
                mantissa |= u64::from(digit != 0);
                scale += if is_fraction { 0 } else { 4 };
            }
        }
    }
    libm::ldexp(mantissa as f64, scale.clamp(-4096, 4096) as i32)
}
