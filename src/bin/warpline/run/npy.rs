//! NumPy's .npy files. Kernels see little-endian elements in C order, however the file has them.

use super::array::Array;
use super::scalar::Element;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use warpline::ir::Type;

const MAGIC: &[u8] = b"\x93NUMPY";
/// The header's parser recurses, so a deeper one is refused first.
const DEEPEST_HEADER: i32 = 10;

pub fn decode(mut file: Vec<u8>) -> Result<Array, String> {
    check_header(&file)?;
    let mut data = &file[..];
    let header = NpyHeader::from_reader(&mut data).map_err(|error| format!("its header is not understood: {error}"))?;
    let (dtype, shape) = (header.dtype(), header.shape().to_vec());
    let width = dtype.num_bytes().unwrap_or(usize::MAX);
    let size = shape.iter().fold(width as u64, |size, &extent| size.saturating_mul(extent));
    if size != data.len() as u64 {
        return Err(format!("its header promises {size} bytes of data, but {} follow", data.len()));
    }
    file.drain(..file.len() - data.len());
    if header.order() == Order::Fortran && size != 0 {
        file = to_c_order(&file, &shape, width);
    }
    swap_big_endian(&dtype, &mut file);
    Ok(Array { dtype, shape, bytes: file })
}

/// Refuses what would overflow the header parser's stack or its arithmetic.
fn check_header(file: &[u8]) -> Result<(), String> {
    let header = match file.strip_prefix(MAGIC) {
        Some(&[1, _, a, b, ref rest @ ..]) => rest.get(..u16::from_le_bytes([a, b]).into()),
        Some(&[_, _, a, b, c, d, ref rest @ ..]) => rest.get(..u32::from_le_bytes([a, b, c, d]) as usize),
        Some(_) => None,
        None if file.starts_with(b"PK") => return Err("it is a .npz archive; save one array with numpy.save".into()),
        None => return Err("it is not a .npy file; make one with numpy.save".into()),
    };
    let header = String::from_utf8_lossy(header.ok_or("it ends within its header")?);
    if header.contains("'|O'") {
        return Err("it holds Python objects; give the array a numeric dtype".into());
    }
    let mut depth = 0;
    let too_deep = header.chars().any(|character| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        depth > DEEPEST_HEADER
    });
    let shape = header.rsplit("shape").next().and_then(|rest| rest.split(')').next()).unwrap_or_default();
    let extents = shape.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    let count = extents.map(str::parse::<u64>).try_fold(1u64, |count, extent| count.checked_mul(extent.ok()?.max(1)));
    if too_deep || count.is_none() { Err("its dtype or its shape is absurdly large".into()) } else { Ok(()) }
}

pub fn encode(mut array: Array) -> Vec<u8> {
    swap_big_endian(&array.dtype, &mut array.bytes);
    let shape: String = array.shape.iter().map(|extent| format!("{extent}, ")).collect();
    let mut header = format!("{{'descr': {}, 'fortran_order': False, 'shape': ({shape}), }}", array.dtype.descr());
    let (version, length_bytes) = if header.is_ascii() && header.len() < 0xff00 { (1, 2) } else { (3, 4) };
    let unpadded = MAGIC.len() + 2 + length_bytes + header.len() + 1;
    header = header + &" ".repeat(unpadded.next_multiple_of(64) - unpadded) + "\n";
    [MAGIC, &[version, 0], &header.len().to_le_bytes()[..length_bytes], header.as_bytes(), &array.bytes].concat()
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

/// Reverses the bytes of each big-endian number in a run of elements.
fn swap_big_endian(dtype: &DType, bytes: &mut [u8]) {
    let width = dtype.num_bytes().unwrap_or(0);
    match dtype {
        _ if width == 0 => {}
        DType::Plain(ty) if ty.endianness() == Endianness::Big => {
            let number = match ty.type_char() {
                TypeChar::Complex => width / 2,
                TypeChar::UnicodeStr => 4,
                TypeChar::ByteStr | TypeChar::RawData => 1,
                _ => width,
            };
            bytes.chunks_exact_mut(number).for_each(<[u8]>::reverse);
        }
        DType::Plain(_) => {}
        DType::Array(_, inner) => swap_big_endian(inner, bytes),
        DType::Record(fields) => {
            for mut record in bytes.chunks_exact_mut(width) {
                for field in fields {
                    let own = record.split_off_mut(..field.dtype.num_bytes().unwrap_or(0));
                    swap_big_endian(&field.dtype, own.unwrap_or_default());
                }
            }
        }
    }
}

/// NumPy has no bf16, so such an array is saved as its bits.
pub fn dtype_of(element: Element) -> Result<DType, String> {
    let letter = match element.ty {
        Type::I1 => 'b',
        Type::F16 | Type::F32 | Type::F64 => 'f',
        _ if element.signed => 'i',
        _ => 'u',
    };
    let order = if element.ty.bytes() == 1 { '|' } else { '<' };
    format!("{order}{letter}{}", element.ty.bytes()).parse().map(DType::Plain).map_err(|error| format!("{error}"))
}

pub fn element_of(dtype: &DType) -> Option<Element> {
    let DType::Plain(ty) = dtype else { return None };
    match ty.type_char() {
        TypeChar::Bool => Element::from_name("bool"),
        letter @ (TypeChar::Int | TypeChar::Uint | TypeChar::Float) => {
            Element::from_name(&format!("{}{}", letter.to_str(), ty.size_field() * 8))
        }
        _ => return None,
    }
    .ok()
}
