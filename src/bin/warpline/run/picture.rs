//! Arrays as PNG files.

use super::array::Array;
use super::npy;
use super::scalar::Element;
use png::{BitDepth, ColorType, Decoder, Encoder, Transformations};
use std::io::{self, Cursor};
use warpline::ir::Type;

/// The most bytes in a picture that is read.
const MAX_BYTES: usize = 1 << 30;

/// A file's rows, columns and channels, of 8 or 16 bits.
pub fn decode(file: Vec<u8>) -> io::Result<Array> {
    let mut decoder = Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let size = reader.output_buffer_size().filter(|&size| size <= MAX_BYTES);
    let mut bytes = vec![0; size.ok_or_else(|| io::Error::other("its pixels take over 1 GiB"))?];
    let frame = reader.next_frame(&mut bytes)?;
    bytes.truncate(frame.buffer_size());
    let ty = if frame.bit_depth == BitDepth::Sixteen { Type::I16 } else { Type::I8 };
    bytes.chunks_mut(ty.bytes() as usize).for_each(<[u8]>::reverse);
    let shape = vec![frame.height.into(), frame.width.into(), frame.color_type.samples() as u64];
    Ok(Array { dtype: npy::dtype(Element { ty, signed: false }), shape, bytes })
}

/// How an array's elements make up a picture.
#[derive(Clone, Copy)]
pub struct Picture {
    width: u32,
    height: u32,
    color: ColorType,
    element: Element,
}

impl Picture {
    /// Goes by the array's type and shape alone, so that a mistake shows before the launch.
    pub fn of(array: &Array) -> Result<Self, String> {
        let element = array.element().ok_or("its elements are not plain numbers")?;
        let no_picture = || format!("its shape is {:?}", array.shape);
        let (height, width, color) = match array.shape[..] {
            [height, width] | [height, width, 1] => (height, width, ColorType::Grayscale),
            [height, width, 3] => (height, width, ColorType::Rgb),
            [height, width, 4] => (height, width, ColorType::Rgba),
            _ => return Err(no_picture()),
        };
        let side = |pixels: u64| i32::try_from(pixels).ok().filter(|&pixels| pixels > 0).ok_or_else(no_picture);
        Ok(Self { width: side(width)? as u32, height: side(height)? as u32, color, element })
    }

    /// The file for the array's `bytes`.
    pub fn encode(self, bytes: &[u8]) -> Result<Vec<u8>, png::EncodingError> {
        let mut file = Vec::new();
        let mut encoder = Encoder::new(&mut file, self.width, self.height);
        encoder.set_color(self.color);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&self.samples(bytes))?;
        writer.finish()?;
        Ok(file)
    }

    fn samples(self, bytes: &[u8]) -> Vec<u8> {
        let Element { ty, signed } = self.element;
        let values = self.element.items(bytes).map(|bits| self.element.value(bits));
        let (dark, bright) = match self.color {
            _ if ty == Type::I8 && !signed => (0.0, 255.0),
            ColorType::Grayscale => {
                let finite = values.clone().filter(|value| value.is_finite());
                finite.fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), x| (least.min(x), most.max(x)))
            }
            _ if ty.is_float() => (0.0, 1.0),
            _ => (0.0, 255.0),
        };
        // The cast clamps, and makes NaN black.
        values.map(|value| ((value - dark) / (bright - dark) * 255.0).round() as u8).collect()
    }
}
