//! C's `printf` formatting, for the interpreter and for hosts alike.

use std::ops::Range;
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

/// One `%` directive.
struct Directive<'a> {
    span: Range<usize>,
    flags: &'a str,
    width: &'a str,
    precision: Option<&'a str>,
    length: &'a str,
    conversion: char,
}

fn directives(format: &str) -> impl Iterator<Item = Directive<'_>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let start = at + format[at..].find('%')?;
            at = start + 1;
            let mut take = |set: &str, most: usize| {
                let count = format[at..].chars().take(most).take_while(|&c| set.contains(c)).count();
                at += count;
                &format[at - count..at]
            };
            let (flags, width) = (take("-+ #0", usize::MAX), take("*0123456789", usize::MAX));
            let precision = (take(".", 1) == ".").then(|| take("*0123456789", usize::MAX));
            let length = take("hlLjzt", 2);
            if let Some(conversion) = take("diuoxXcspfFeEgGaA%", 1).chars().next() {
                return Some(Directive { span: start..at, flags, width, precision, length, conversion });
            }
        }
    })
}

/// For each argument that `format` takes, its conversion's letter; `*` for a width or a precision.
pub fn conversions(format: &str) -> impl Iterator<Item = char> {
    directives(format).filter(|directive| directive.conversion != '%').flat_map(|directive| {
        let stars = usize::from(directive.width == "*") + usize::from(directive.precision == Some("*"));
        std::iter::repeat_n('*', stars).chain([directive.conversion])
    })
}

/// Formats as C's `printf` does. A directive that is unknown, or has no argument, stands for itself.
pub fn format(format: &str, arguments: &[Argument]) -> String {
    let mut arguments = arguments.iter();
    let (mut out, mut copied) = (String::new(), 0);
    for directive in directives(format) {
        let text = if directive.conversion == '%' { Some("%".into()) } else { directive.apply(&mut arguments) };
        if let Some(text) = text {
            out.push_str(&format[copied..directive.span.start]);
            out.push_str(&text);
            copied = directive.span.end;
        }
    }
    out + &format[copied..]
}

impl Directive<'_> {
    fn apply(&self, arguments: &mut std::slice::Iter<Argument>) -> Option<String> {
        let mut number = |text: &str| match text {
            "*" => arguments.next().map(|a| if let &Argument::Bits(ty, bits) = a { ty.signed(bits) } else { 0 }),
            "" => Some(0),
            _ => Some(text.parse().unwrap_or(i64::MAX)),
        };
        let width = number(self.width)?;
        let precision = self.precision.map_or(Some(-1), number)?;
        let precision = u64::try_from(precision).ok().map(|digits| digits.min(WIDEST as u64) as usize);
        let (prefix, body, may_pad_with_zeros) = match (arguments.next()?, self.conversion) {
            (Argument::Text(text), _) => {
                (String::new(), text[..text.floor_char_boundary(precision.unwrap_or(usize::MAX))].into(), false)
            }
            (&Argument::Bits(_, bits), 'c') => (String::new(), char::from(bits as u8).into(), false),
            (Argument::Bits(_, 0), 's') => (String::new(), "(null)".into(), false),
            (Argument::Bits(_, 0), 'p') => (String::new(), "(nil)".into(), false),
            (Argument::Bits(_, bits), 's' | 'p') => (String::new(), format!("{bits:#x}"), false),
            (&Argument::Bits(ty, bits), 'd' | 'i' | 'u' | 'o' | 'x' | 'X') => self.integer(ty, bits, precision),
            (&Argument::Bits(ty, bits), _) => self.float(eval::float_value(ty, bits), precision),
        };
        let padding = (width.unsigned_abs().min(WIDEST as u64) as usize).saturating_sub(prefix.len() + body.len());
        let text = if width < 0 || self.flags.contains('-') {
            prefix + &body + &" ".repeat(padding)
        } else if may_pad_with_zeros && self.flags.contains('0') {
            prefix + &"0".repeat(padding) + &body
        } else {
            " ".repeat(padding) + &prefix + &body
        };
        Some(if self.conversion.is_ascii_uppercase() { text.to_ascii_uppercase() } else { text })
    }

    fn sign(&self, negative: bool) -> String {
        let shown = if negative { Some('-') } else { ['+', ' '].into_iter().find(|&flag| self.flags.contains(flag)) };
        shown.into_iter().collect()
    }

    fn integer(&self, ty: Type, bits: u64, precision: Option<usize>) -> (String, String, bool) {
        let ty = match self.length {
            "hh" => Type::I8,
            "h" if ty.bits() > 16 => Type::I16,
            _ if ty == Type::I1 => Type::I8,
            _ => ty,
        };
        let (bits, alternate) = (bits & ty.mask(), self.flags.contains('#'));
        let (prefix, digits) = match self.conversion {
            'd' | 'i' => (self.sign(ty.signed(bits) < 0), ty.signed(bits).unsigned_abs().to_string()),
            'u' => (String::new(), bits.to_string()),
            'o' => (String::new(), format!("{bits:o}")),
            _ => (if alternate && bits != 0 { "0x" } else { "" }.into(), format!("{bits:x}")),
        };
        let digits = digits.trim_start_matches('0');
        let for_octal = if alternate && self.conversion == 'o' { digits.len() + 1 } else { 0 };
        let count = precision.unwrap_or(1).max(for_octal);
        (prefix, format!("{digits:0>count$}"), precision.is_none())
    }

    fn float(&self, number: f64, precision: Option<usize>) -> (String, String, bool) {
        let (mut prefix, number) = (self.sign(number.is_sign_negative()), number.abs());
        if !number.is_finite() {
            return (prefix, if number.is_nan() { "nan" } else { "inf" }.into(), false);
        }
        let (places, alternate) = (precision.unwrap_or(6), self.flags.contains('#'));
        let fixed = |places: usize| (format!("{number:.places$}"), String::new());
        let with_exponent = |(digits, exponent): (String, i32)| (digits, format!("e{exponent:+03}"));
        let conversion = self.conversion.to_ascii_lowercase();
        let (mut digits, exponent) = match conversion {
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
        if digits.contains('.') && (conversion == 'g' && !alternate || conversion == 'a' && precision.is_none()) {
            digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
        }
        if alternate && !digits.contains('.') {
            digits.push('.');
        }
        (prefix, digits + &exponent, true)
    }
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
        assert_eq!(conversions("%% %*.*f %y %s").collect::<String>(), "**fs");
    }
}
