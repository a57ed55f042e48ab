//! The `printf` formats of `print`, `trap` and `raise`.

use crate::Type;

/// One part of a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    /// Text that is shown as it is; `%%` gives `%`.
    Literal(&'a str),
    /// A place for an argument.
    Conversion(Conversion<'a>),
    /// A `%` that starts no conversion, with the text up to where that became clear.
    Invalid(&'a str),
}

/// What a conversion shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `d` and `i`.
    Signed,
    /// `u`, `o`, `x` and `X`.
    Unsigned,
    /// `c`.
    Char,
    /// `f`, `e`, `g` and `a`, and their capitals.
    Float,
    /// `s`: the argument points to bytes that end in a zero.
    String,
    /// `p`.
    Pointer,
}

/// A width or a precision.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Count {
    /// A number in the format.
    Fixed(u32),
    /// `*`: an integer argument, which comes before the one that is shown.
    Argument,
}

/// `%`, flags, width, precision, length and letter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Conversion<'a> {
    /// All of it, as written.
    pub text: &'a str,
    /// Any of `-`, `+`, space, `#` and `0`.
    pub flags: &'a str,
    /// The least number of characters.
    pub width: Option<Count>,
    /// The number after the point.
    pub precision: Option<Count>,
    /// Empty, or one of `hh`, `h`, `l`, `ll`, `j`, `z`, `t` and `L`.
    pub length: &'a str,
    /// The last character.
    pub letter: char,
    /// What the letter shows.
    pub kind: Kind,
}

impl Conversion<'_> {
    /// The kind of each argument that it takes: one for each `*`, then its own.
    pub fn arguments(&self) -> impl Iterator<Item = Kind> + use<> {
        let stars = [self.width, self.precision].into_iter().filter(|&count| count == Some(Count::Argument));
        stars.map(|_| Kind::Signed).chain([self.kind])
    }
}

/// The types of the arguments that a format takes, after C's promotions.
pub fn promoted_types(format: &str) -> Vec<Type> {
    let mut types = Vec::new();
    for piece in pieces(format) {
        let Piece::Conversion(conversion) = piece else { continue };
        types.extend(conversion.arguments().skip(1).map(|_| Type::I32));
        types.push(match conversion.kind {
            Kind::Float => Type::F64,
            Kind::String | Kind::Pointer => Type::PTR,
            Kind::Signed | Kind::Unsigned if conversion.length.starts_with(['l', 'z', 'j', 't']) => Type::I64,
            _ => Type::I32,
        });
    }
    types
}

/// The parts of a format, in order.
pub fn pieces(mut format: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let (piece, length) = match format.find('%').unwrap_or(format.len()) {
            0 if format.is_empty() => return None,
            0 if format.starts_with("%%") => (Piece::Literal("%"), 2),
            0 => conversion(format),
            length => (Piece::Literal(&format[..length]), length),
        };
        format = &format[length..];
        Some(piece)
    })
}

/// The conversion that `format` starts with, and its length.
fn conversion(format: &str) -> (Piece<'_>, usize) {
    let mut rest = &format[1..];
    let flags = take_while(&mut rest, |letter| "-+ #0".contains(letter));
    let width = count(&mut rest);
    let precision = rest.strip_prefix('.').map(|after| {
        rest = after;
        count(&mut rest).unwrap_or(Count::Fixed(0))
    });
    let length = ["hh", "h", "ll", "l", "j", "z", "t", "L"].into_iter().find(|length| rest.starts_with(length));
    let length = length.unwrap_or_default();
    let mut letters = rest[length.len()..].chars();
    let letter = letters.next().unwrap_or_default();
    let text = &format[..format.len() - letters.as_str().len()];
    let kind = match letter {
        'd' | 'i' => Kind::Signed,
        'u' | 'o' | 'x' | 'X' => Kind::Unsigned,
        'c' => Kind::Char,
        'f' | 'F' | 'e' | 'E' | 'g' | 'G' | 'a' | 'A' => Kind::Float,
        's' => Kind::String,
        'p' => Kind::Pointer,
        _ => return (Piece::Invalid(text), text.len()),
    };
    (Piece::Conversion(Conversion { text, flags, width, precision, length, letter, kind }), text.len())
}

fn count(rest: &mut &str) -> Option<Count> {
    if let Some(after) = rest.strip_prefix('*') {
        *rest = after;
        return Some(Count::Argument);
    }
    let digits = take_while(rest, |letter| letter.is_ascii_digit());
    (!digits.is_empty()).then(|| Count::Fixed(digits.parse().unwrap_or(u32::MAX)))
}

fn take_while<'a>(rest: &mut &'a str, wanted: impl Fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|letter| !wanted(letter)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_conversion_is_taken_apart() {
        let all: Vec<_> = pieces("é %-+12.*lle%%").collect();
        let conversion = Conversion {
            text: "%-+12.*lle",
            flags: "-+",
            width: Some(Count::Fixed(12)),
            precision: Some(Count::Argument),
            length: "ll",
            letter: 'e',
            kind: Kind::Float,
        };
        assert_eq!(all, [Piece::Literal("é "), Piece::Conversion(conversion), Piece::Literal("%")]);
        assert!(conversion.arguments().eq([Kind::Signed, Kind::Float]));
    }

    #[test]
    fn what_is_no_conversion_is_invalid() {
        let all: Vec<_> = pieces("%n%5é!%").collect();
        assert_eq!(all, [Piece::Invalid("%n"), Piece::Invalid("%5é"), Piece::Literal("!"), Piece::Invalid("%")]);
    }
}
