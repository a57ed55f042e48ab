//! NumPy's dtypes, as far as a kernel cares: their size and their byte order.

use super::literal::{Literal, NOT_UNDERSTOOD, Parsed, TOO_LARGE};
use crate::run::scalar::Element;
use warpline::ir::Type;

pub struct DType {
    /// As a header has it.
    pub descr: String,
    /// The size of one element.
    pub width: usize,
    /// Its type, if it is a plain number.
    pub element: Option<Element>,
    contents: Contents,
}

enum Contents {
    /// Each run of this many bytes is a big-endian number; 1 if there are none.
    Numbers(usize),
    /// Each field's dtype, and its size: a field may be an array.
    Fields(Vec<(DType, usize)>),
}

/// NumPy has no bf16, so such an array is saved as its bits.
impl From<Element> for DType {
    fn from(element: Element) -> Self {
        let (letter, element) = match element.ty {
            Type::I1 => ('b', element),
            Type::BF16 => ('u', Element { ty: Type::I16, signed: false }),
            ty if ty.is_float() => ('f', element),
            _ => (if element.signed { 'i' } else { 'u' }, element),
        };
        let width = element.ty.bytes() as usize;
        let descr = format!("'{}{letter}{width}'", if width == 1 { '|' } else { '<' });
        Self { descr, width, element: Some(element), contents: Contents::Numbers(1) }
    }
}

impl DType {
    pub(super) fn read(descr: &Literal) -> Parsed<Self> {
        let (width, element, contents) = match descr.string() {
            Some(code) => plain(code)?,
            None if descr.text.starts_with('[') => {
                let fields = descr.items.iter().map(field).collect::<Parsed<Vec<_>>>()?;
                let width = fields.iter().try_fold(0usize, |width, &(_, size)| width.checked_add(size));
                (width.ok_or(TOO_LARGE)?, None, Contents::Fields(fields))
            }
            None => return Err(NOT_UNDERSTOOD),
        };
        Ok(Self { descr: descr.text.into(), width, element, contents })
    }

    /// Reverses the bytes of each big-endian number in a run of elements.
    pub(super) fn swap_big_endian(&self, bytes: &mut [u8]) {
        match &self.contents {
            _ if bytes.is_empty() => {}
            Contents::Numbers(0 | 1) => {}
            &Contents::Numbers(size) => bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse),
            Contents::Fields(fields) => {
                for mut record in bytes.chunks_exact_mut(self.width) {
                    for (dtype, size) in fields {
                        dtype.swap_big_endian(record.split_off_mut(..*size).unwrap_or_default());
                    }
                }
            }
        }
    }
}

/// Reads a code such as `<f4`, or `>M8[ns]` for a time.
fn plain(code: &str) -> Parsed<(usize, Option<Element>, Contents)> {
    let unordered = code.trim_start_matches(['<', '>', '|', '=']);
    let (kind, digits) = unordered.split('[').next().and_then(|it| it.split_at_checked(1)).ok_or(NOT_UNDERSTOOD)?;
    if kind == "O" {
        return Err("it holds Python objects; give the array a numeric dtype");
    }
    let count = digits.parse::<u32>().map_err(|_| NOT_UNDERSTOOD)? as usize;
    let (width, number) = match kind {
        "b" | "i" | "u" | "f" | "m" | "M" => (count, count),
        "c" => (count, count / 2),
        "U" => (count.checked_mul(4).ok_or(TOO_LARGE)?, 4),
        "S" | "a" | "V" => (count, 1),
        _ => return Err(NOT_UNDERSTOOD),
    };
    let element = match kind {
        "b" if width == 1 => Element::from_name("bool").ok(),
        "i" | "u" | "f" => Element::from_name(&format!("{kind}{}", width as u64 * 8)).ok(),
        _ => None,
    };
    Ok((width, element, Contents::Numbers(if code.starts_with('>') { number } else { 1 })))
}

/// Reads `(name, descr)` or `(name, descr, shape)`.
fn field(field: &Literal) -> Parsed<(DType, usize)> {
    let (descr, count) = match &field.items[..] {
        [_, descr] => (descr, 1),
        [_, descr, shape] => (descr, shape.shape()?.iter().product()),
        _ => return Err(NOT_UNDERSTOOD),
    };
    let dtype = DType::read(descr)?;
    let size = usize::try_from(count).ok().and_then(|count| count.checked_mul(dtype.width)).ok_or(TOO_LARGE)?;
    Ok((dtype, size))
}
