//! NumPy's .npy files. Kernels see little-endian elements in C order, however the file has them.

mod dtype;
mod literal;

pub use dtype::DType;

use super::array::Array;
use literal::{Literal, NOT_UNDERSTOOD, Parsed};

const MAGIC: &[u8] = b"\x93NUMPY";

pub fn decode(mut file: Vec<u8>) -> Result<Array, String> {
    let (header, data_bytes) = split(&file)?;
    let header = Literal::read(&mut header.as_str(), 0)?;
    let (dtype, shape) = (DType::read(header.get("descr")?)?, header.get("shape")?.shape()?);
    let is_fortran = match header.get("fortran_order")?.text {
        "True" => true,
        "False" => false,
        _ => return Err(NOT_UNDERSTOOD.into()),
    };
    let size = shape.iter().fold(dtype.width as u64, |size, &extent| size.saturating_mul(extent));
    if size != data_bytes as u64 {
        return Err(format!("its header promises {size} bytes of data, but {data_bytes} follow"));
    }
    file.drain(..file.len() - data_bytes);
    if is_fortran && size != 0 {
        file = to_c_order(&file, &shape, dtype.width);
    }
    dtype.swap_big_endian(&mut file);
    Ok(Array { dtype, shape, bytes: file })
}

/// The header's text, and how many bytes follow it.
fn split(file: &[u8]) -> Parsed<(String, usize)> {
    let parts = match file.strip_prefix(MAGIC) {
        Some(&[1, _, a, b, ref rest @ ..]) => rest.split_at_checked(u16::from_le_bytes([a, b]).into()),
        Some(&[2 | 3, _, a, b, c, d, ref rest @ ..]) => {
            rest.split_at_checked(u32::from_le_bytes([a, b, c, d]) as usize)
        }
        Some([0 | 4.., ..]) => return Err("its version of the .npy format is unknown"),
        Some(_) => None,
        None if file.starts_with(b"PK") => return Err("it is a .npz archive; save one array with numpy.save"),
        None => return Err("it is not a .npy file; make one with numpy.save"),
    };
    let (header, data) = parts.ok_or("it ends within its header")?;
    let is_latin_1 = file[MAGIC.len()] < 3;
    let text = if is_latin_1 {
        header.iter().copied().map(char::from).collect()
    } else {
        String::from_utf8_lossy(header).into()
    };
    Ok((text, data.len()))
}

pub fn encode(mut array: Array) -> Vec<u8> {
    array.dtype.swap_big_endian(&mut array.bytes);
    let shape: String = array.shape.iter().map(|extent| format!("{extent}, ")).collect();
    let mut header = format!("{{'descr': {}, 'fortran_order': False, 'shape': ({shape}), }}", array.dtype.descr);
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
