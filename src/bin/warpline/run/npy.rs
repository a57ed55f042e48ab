//! NumPy's .npy files. Kernels see little-endian elements in C order, however the file has them.

use super::array::Array;
use super::scalar::Element;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};
use std::io::{self, Error};
use std::num::NonZeroUsize;
use warpline::ir::Type;

/// npyz's parser takes time that is exponential in the nesting of a header's brackets. This allows as many fields as
/// NumPy itself reads.
const MAX_PARSER_STEPS: usize = 200_000;

pub fn decode(mut file: Vec<u8>) -> io::Result<Array> {
    pest::set_call_limit(NonZeroUsize::new(MAX_PARSER_STEPS));
    let mut data = file.as_slice();
    let header = NpyHeader::from_reader(&mut data).map_err(|error| {
        // The rest is an excerpt of the header.
        let cause = error.to_string().split(": ").next().map(String::from).unwrap_or_default();
        Error::other(format!("it is not a .npy file as numpy.save writes them ({cause})"))
    })?;
    let (dtype, shape) = (header.dtype(), header.shape().to_vec());
    let width = dtype.num_bytes().ok_or_else(|| Error::other("it holds Python objects; give it a numeric dtype"))?;
    // An extent of 0 must not hide that the others overflow.
    let bound = shape.iter().try_fold(width.max(1) as u64, |size, &extent| size.checked_mul(extent.max(1)));
    bound.ok_or_else(|| Error::other("its shape is absurdly large"))?;
    let size = header.len() * width as u64;
    if size != data.len() as u64 {
        return Err(Error::other(format!("its header promises {size} bytes of data, but {} follow", data.len())));
    }
    file.drain(..file.len() - data.len());
    if header.order() == Order::Fortran && size != 0 {
        file = to_c_order(&file, &shape, width);
    }
    swap_big_endian(&dtype, &mut file);
    Ok(Array { dtype, shape, bytes: file })
}

pub fn encode(Array { dtype, shape, mut bytes }: Array) -> io::Result<Vec<u8>> {
    swap_big_endian(&dtype, &mut bytes);
    let header = WriteOptions::new_header_only().dtype(dtype).shape(&shape).writer(Vec::new()).write_header_only()?;
    Ok([header, bytes].concat())
}

/// NumPy has no bf16, so such an array is saved as its bits.
pub fn dtype(Element { ty, signed }: Element) -> DType {
    let kind = match ty {
        Type::I1 => 'b',
        _ if ty.is_float() && ty != Type::BF16 => 'f',
        _ if signed => 'i',
        _ => 'u',
    };
    let code = format!("{}{kind}{}", if ty.bytes() == 1 { '|' } else { '<' }, ty.bytes());
    DType::Plain(code.parse().expect("NumPy has each width of element"))
}

/// The type of a plain number.
pub fn element(dtype: &DType) -> Option<Element> {
    let DType::Plain(plain) = dtype else { return None };
    match plain.type_char() {
        TypeChar::Bool => Element::from_name("bool").ok(),
        kind @ (TypeChar::Int | TypeChar::Uint | TypeChar::Float) => {
            Element::from_name(&format!("{}{}", kind.to_str(), plain.size_field() * 8)).ok()
        }
        _ => None,
    }
}

/// Reverses the bytes of each big-endian number in a run of elements.
fn swap_big_endian(dtype: &DType, bytes: &mut [u8]) {
    let Some(width) = dtype.num_bytes().filter(|_| !bytes.is_empty()) else { return };
    match dtype {
        DType::Plain(plain) if plain.endianness() == Endianness::Big => {
            let number = match plain.type_char() {
                TypeChar::ByteStr | TypeChar::RawData => 1,
                TypeChar::UnicodeStr => 4,
                TypeChar::Complex => width / 2,
                _ => width,
            };
            bytes.chunks_exact_mut(number).for_each(<[u8]>::reverse);
        }
        DType::Plain(_) => {}
        DType::Array(_, item) => swap_big_endian(item, bytes),
        DType::Record(fields) => {
            for mut record in bytes.chunks_exact_mut(width) {
                for field in fields {
                    let own = field.dtype.num_bytes().and_then(|size| record.split_off_mut(..size));
                    swap_big_endian(&field.dtype, own.unwrap_or_default());
                }
            }
        }
    }
}

fn to_c_order(fortran: &[u8], shape: &[u64], width: usize) -> Vec<u8> {
    let extents: Vec<usize> = shape.iter().filter(|&&extent| extent > 1).map(|&extent| extent as usize).collect();
    let mut bytes = Vec::with_capacity(fortran.len());
    for mut rest in 0..fortran.len() / width {
        let mut source = 0;
        for extent in extents.iter().rev() {
            (source, rest) = (source * extent + rest % extent, rest / extent);
        }
        bytes.extend_from_slice(&fortran[source * width..][..width]);
    }
    bytes
}
