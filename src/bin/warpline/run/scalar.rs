//! Numbers on the command line, and the element types of arrays.

use warpline_ir::{Type, eval};

/// An element type: the IR's, and for an integer whether it has a sign.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Element {
    pub ty: Type,
    pub signed: bool,
}

impl Element {
    /// Reads `f32`, `i64`, `u8`, `bool` and their kin.
    pub fn from_name(name: &str) -> Result<Self, String> {
        let ty = match name.strip_prefix('u') {
            Some(bits) => bits.parse().ok().and_then(Type::int),
            None if name == "bool" => Some(Type::I1),
            None => Type::from_name(name).filter(|ty| ty.is_int() || ty.is_float()),
        };
        let known = "i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 and bool";
        let ty =
            ty.filter(|ty| !ty.is_vector()).ok_or_else(|| format!("`{name}` is no type; the types are {known}"))?;
        Ok(Self { ty, signed: name.starts_with('i') && ty != Type::I1 })
    }

    /// The bits of a number of exactly this type.
    pub fn parse(self, text: &str) -> Result<u64, String> {
        let mask = i128::from(self.ty.mask());
        parse_within(self, text, if self.signed { -(mask + 1) / 2..=mask / 2 } else { 0..=mask })
    }

    /// The bits of this type's number nearest to `number`; integers wrap.
    pub fn counting(self, number: u64) -> u64 {
        if self.ty.is_float() { eval::float_bits(self.ty, number as f64) } else { number & self.ty.mask() }
    }

    /// Random bits as a number: any integer, or a float from 0 up to 1.
    pub fn random(self, bits: u64) -> u64 {
        let digits = match self.ty {
            Type::BF16 => 8,
            Type::F16 => 11,
            Type::F32 => f32::MANTISSA_DIGITS,
            Type::F64 => f64::MANTISSA_DIGITS,
            _ => return bits & self.ty.mask(),
        };
        eval::float_bits(self.ty, (bits >> (64 - digits)) as f64 / (1u64 << digits) as f64)
    }

    /// The bits of each number in an array's bytes.
    pub fn items(self, bytes: &[u8]) -> impl ExactSizeIterator<Item = u64> + Clone {
        let bits = |item: &[u8]| item.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        bytes.chunks_exact(self.ty.bytes() as usize).map(bits)
    }

    /// The nearest f64.
    pub fn value(self, bits: u64) -> f64 {
        match self.ty {
            ty if ty.is_float() => eval::float_value(ty, bits),
            ty if self.signed => ty.signed(bits) as f64,
            _ => bits as f64,
        }
    }

    pub fn show(self, bits: u64) -> String {
        match self.ty {
            Type::F64 => format!("{:?}", f64::from_bits(bits)),
            ty if ty.is_float() => format!("{:?}", eval::float_value(ty, bits) as f32),
            ty if self.signed => ty.signed(bits).to_string(),
            _ => bits.to_string(),
        }
    }

    pub fn bytes(self, bits: u64) -> impl Iterator<Item = u8> {
        bits.to_le_bytes().into_iter().take(self.ty.bytes() as usize)
    }
}

impl std::fmt::Display for Element {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.ty {
            Type::I1 => f.write_str("bool"),
            ty if ty.is_int() && !self.signed => write!(f, "u{}", ty.bits()),
            ty => ty.fmt(f),
        }
    }
}

/// The bytes of a scalar parameter. The IR's integers have no sign, so both readings are in range.
pub fn parse_parameter(ty: Type, text: &str) -> Result<Vec<u8>, String> {
    let (element, mask) = (Element { ty, signed: true }, i128::from(ty.mask()));
    let least = if ty == Type::I1 { 0 } else { -(mask + 1) / 2 };
    Ok(element.bytes(parse_within(element, text, least..=mask)?).collect())
}

fn parse_within(element: Element, text: &str, range: std::ops::RangeInclusive<i128>) -> Result<u64, String> {
    let (ty, text) = (element.ty, text.trim());
    let out_of_range = || format!("{text} is out of range for {element}");
    if ty.is_float() {
        // Straight to f32: by way of f64 it would round twice.
        let number = if ty == Type::F32 { text.parse::<f32>().map(f64::from) } else { text.parse() };
        let bits = eval::float_bits(ty, number.map_err(|_| format!("`{text}` is not a number"))?);
        let overflows = eval::float_value(ty, bits).is_infinite() && text.contains(|c: char| c.is_ascii_digit());
        return if overflows { Err(out_of_range()) } else { Ok(bits) };
    }
    let lower = text.to_ascii_lowercase();
    let (radix, digits) = match lower.split_once("0x") {
        Some((sign @ ("" | "+" | "-"), digits)) if !digits.starts_with(['+', '-']) => (16, format!("{sign}{digits}")),
        _ if lower == "true" || lower == "false" => (10, u8::from(lower == "true").to_string()),
        _ => (10, lower),
    };
    match i128::from_str_radix(&digits, radix) {
        Ok(number) if range.contains(&number) => Ok(number as u64 & ty.mask()),
        Ok(_) => Err(format!("{} ({} to {})", out_of_range(), range.start(), range.end())),
        Err(_) => Err(format!("`{text}` is not an integer")),
    }
}
