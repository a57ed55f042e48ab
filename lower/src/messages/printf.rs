//! C's `printf` formatting, for the interpreter and for hosts alike.

use warpline_ir::format::{Conversion, Count, Kind, Piece, pieces};
use warpline_ir::{Type, eval};

/// Widths and precisions are cut to this, so that a wild `%*d` cannot exhaust the host's memory.
const WIDEST: usize = 4096;

/// One argument of a message.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Argument {
    /// A scalar's or a pointer's type and bits.
    Bits(Type, u64),
    /// The string that a `%s` argument points to.
    Text(String),
}

/// Formats as C's `printf` does. A conversion that is unknown, or has no argument, stands for itself.
pub fn format(format: &str, arguments: &[Argument]) -> String {
    substitute(format, arguments, str::to_owned, show)
}

/// Joins what `literal` makes of plain text, and `convert` of each conversion and its arguments.
pub(super) fn substitute<T>(
    format: &str,
    mut arguments: &[T],
    literal: fn(&str) -> String,
    mut convert: impl FnMut(&Conversion, &[T]) -> String,
) -> String {
    let text = |piece| match piece {
        Piece::Literal(text) | Piece::Invalid(text) => literal(text),
        Piece::Conversion(conversion) => match arguments.split_off(..conversion.arguments().count()) {
            Some(own) => convert(&conversion, own),
            None => literal(conversion.text),
        },
    };
    pieces(format).map(text).collect()
}

/// The type that an integer conversion reads an argument of type `ty` as.
pub(super) fn integer_type(conversion: &Conversion, ty: Type) -> Type {
    match conversion.length {
        "hh" => Type::I8,
        "h" if ty.bits() > 16 => Type::I16,
        _ if ty == Type::I1 => Type::I8,
        _ => ty,
    }
}

/// A converted argument, before it is padded.
struct Shown {
    /// The sign and the base, which come before any zeros.
    prefix: String,
    body: String,
    takes_zeros: bool,
}

fn show(conversion: &Conversion, arguments: &[Argument]) -> String {
    let mut stars = arguments.iter();
    let mut number = |count| match count {
        Count::Fixed(number) => i64::from(number),
        Count::Argument if let Some(&Argument::Bits(ty, bits)) = stars.next() => ty.signed(bits),
        Count::Argument => 0,
    };
    let width = conversion.width.map_or(0, &mut number);
    let precision = conversion.precision.and_then(|count| usize::try_from(number(count)).ok());
    let digits = precision.map(|digits| digits.min(WIDEST));
    let plain = |body: String| Shown { prefix: String::new(), body, takes_zeros: false };
    let Shown { prefix, body, takes_zeros } = match (&arguments[arguments.len() - 1], conversion.kind) {
        (Argument::Text(text), _) => plain(text[..text.floor_char_boundary(precision.unwrap_or(usize::MAX))].into()),
        (&Argument::Bits(_, bits), Kind::Char) => plain(char::from(bits as u8).into()),
        (Argument::Bits(_, 0), Kind::String) => plain("(null)".into()),
        (Argument::Bits(_, 0), Kind::Pointer) => plain("(nil)".into()),
        (Argument::Bits(_, bits), Kind::String | Kind::Pointer) => plain(format!("{bits:#x}")),
        (&Argument::Bits(ty, bits), Kind::Signed | Kind::Unsigned) => show_integer(conversion, ty, bits, digits),
        (&Argument::Bits(ty, bits), Kind::Float) => show_float(conversion, eval::float_value(ty, bits), digits),
    };
    let padding = (width.unsigned_abs().min(WIDEST as u64) as usize).saturating_sub(prefix.len() + body.len());
    let text = if width < 0 || conversion.flags.contains('-') {
        prefix + &body + &" ".repeat(padding)
    } else if takes_zeros && conversion.flags.contains('0') {
        prefix + &"0".repeat(padding) + &body
    } else {
        " ".repeat(padding) + &prefix + &body
    };
    if conversion.letter.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text }
}

fn sign(conversion: &Conversion, negative: bool) -> String {
    let shown = if negative { Some('-') } else { ['+', ' '].into_iter().find(|&flag| conversion.flags.contains(flag)) };
    shown.into_iter().collect()
}

fn show_integer(conversion: &Conversion, ty: Type, bits: u64, precision: Option<usize>) -> Shown {
    let ty = integer_type(conversion, ty);
    let (bits, alternate) = (bits & ty.mask(), conversion.flags.contains('#'));
    let (prefix, digits) = match conversion.letter {
        'd' | 'i' => (sign(conversion, ty.signed(bits) < 0), ty.signed(bits).unsigned_abs().to_string()),
        'u' => (String::new(), bits.to_string()),
        'o' => (String::new(), format!("{bits:o}")),
        _ => (if alternate && bits != 0 { "0x" } else { "" }.into(), format!("{bits:x}")),
    };
    let digits = digits.trim_start_matches('0');
    let for_octal = if alternate && conversion.letter == 'o' { digits.len() + 1 } else { 0 };
    let count = precision.unwrap_or(1).max(for_octal);
    Shown { prefix, body: format!("{digits:0>count$}"), takes_zeros: precision.is_none() }
}

fn show_float(conversion: &Conversion, number: f64, precision: Option<usize>) -> Shown {
    let (mut prefix, number) = (sign(conversion, number.is_sign_negative()), number.abs());
    if !number.is_finite() {
        return Shown { prefix, body: if number.is_nan() { "nan" } else { "inf" }.into(), takes_zeros: false };
    }
    let (places, alternate) = (precision.unwrap_or(6), conversion.flags.contains('#'));
    let fixed = |places: usize| (format!("{number:.places$}"), String::new());
    let with_exponent = |(digits, exponent): (String, i32)| (digits, format!("e{exponent:+03}"));
    let letter = conversion.letter.to_ascii_lowercase();
    let (mut digits, exponent) = match letter {
        'f' => fixed(places),
        'e' => with_exponent(scientific(number, places)),
        'g' => match scientific(number, places.max(1) - 1) {
            (_, exponent) if (-4..places.max(1) as i32).contains(&exponent) => {
                fixed((places.max(1) as i32 - 1 - exponent) as usize)
            }
            other => with_exponent(other),
        },
        _ => {
            prefix += "0x";
            hexadecimal(number, precision)
        }
    };
    if digits.contains('.') && (letter == 'g' && !alternate || letter == 'a' && precision.is_none()) {
        digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
    }
    if alternate && !digits.contains('.') {
        digits.push('.');
    }
    Shown { prefix, body: digits + &exponent, takes_zeros: true }
}

fn scientific(number: f64, places: usize) -> (String, i32) {
    let text = format!("{number:.places$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().unwrap_or(0))
}

fn hexadecimal(number: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let biased = (number.to_bits() >> 52) as i32;
    let exponent = if number == 0.0 { 0 } else { biased.max(1) - 1023 };
    let significand = number.to_bits() & ((1 << 52) - 1) | u64::from(biased != 0) << 52;
    let places = precision.unwrap_or(DIGITS);
    let kept = places.min(DIGITS);
    let rounded = (significand as f64 / (1u64 << (4 * (DIGITS - kept))) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:0count$x}", count = kept + 1) + &"0".repeat(places - kept);
    if places > 0 {
        digits.insert(1, '.');
    }
    (digits, format!("p{exponent:+}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn int(number: i32) -> Argument {
        Argument::Bits(Type::I32, u64::from(number as u32))
    }

    fn float(number: f64) -> Argument {
        Argument::Bits(Type::F64, number.to_bits())
    }

    #[test]
    fn integers_follow_c() {
        let all = |text: &str, number| format(text, &vec![int(number); 8]);
        assert_eq!(all("%d %u %x %hhu %hd", -2), "-2 4294967294 fffffffe 254 -2");
        assert_eq!(all("%5d|%-5d|%05d|%+d|% d|%.4d|%#X|%#o", 42), "   42|42   |00042|+42| 42|0042|0X2A|052");
        assert_eq!(all("%d|%.0d|%#x|%#o", 0), "0||0|0");
        assert_eq!(format("%lld", &[Argument::Bits(Type::I64, 1 << 63)]), "-9223372036854775808");
        assert_eq!(format("%*d|%*d|", &[int(4), int(7), int(-3), int(8)]), "   7|8  |");
    }

    #[test]
    fn floats_follow_c() {
        let all = |text: &str, number| format(text, &vec![float(number); 8]);
        assert_eq!(all("%f %.0f %e %g %08.2f %a", -2.5), "-2.500000 -2 -2.500000e+00 -2.5 -0002.50 -0x1.4p+1");
        assert_eq!(all("%g %G %#g %.3g", 1e-5), "1e-05 1E-05 1.00000e-05 1e-05");
        assert_eq!(all("%g %.7g %.1a", 999999.5), "1e+06 999999.5 0x1.fp+19");
        assert_eq!(all("%g %a %#.0f", 0.0), "0 0x0p+0 0.");
        assert_eq!(all("%05f %F", f64::INFINITY), "  inf INF");
    }

    #[test]
    fn strings_and_faulty_directives() {
        let text = Argument::Text("héllo".into());
        assert_eq!(format("%.2s|%7s|%c %% %y %d %", &[text.clone(), text, int(65)]), "h| héllo|A % %y %d %");
    }
}
