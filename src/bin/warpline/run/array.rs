//! Arrays for buffers: read from a file or generated, and shown in short.

use super::scalar::Element;
use super::{npy, picture};
use npyz::DType;
use std::path::PathBuf;

/// How many elements a preview shows from the start, and from the end.
const PREVIEWED: (usize, usize) = (8, 2);
const GENERATORS: [&str; 5] = ["zeros", "iota", "fill", "random", "list"];
/// The largest array that is generated, in bytes.
const LARGEST: u64 = 1 << 32;

pub struct Array {
    /// The file's own, whatever its byte order.
    pub dtype: DType,
    pub shape: Vec<u64>,
    /// Little-endian, in C order.
    pub bytes: Vec<u8>,
}

/// Makes the arrays that the command line names.
#[derive(Default)]
pub struct Loader {
    /// The files that it has read.
    pub files: Vec<PathBuf>,
}

impl Loader {
    /// The array that a generator or a file's name stands for.
    pub fn load(&mut self, text: &str) -> Result<Array, String> {
        if let Some((name, rest)) = generator(text) {
            return Array::generate(name, rest);
        }
        self.files.push(text.into());
        let decode = if Array::is_picture(text) { picture::decode } else { npy::decode };
        std::fs::read(text).and_then(decode).map_err(|error| format!("cannot read `{text}`: {error}"))
    }
}

impl Array {
    /// Whether `text` is meant as an array rather than a number.
    pub fn is_named_by(text: &str) -> bool {
        generator(text).is_some()
            || text.to_ascii_lowercase().ends_with(".npy")
            || Self::is_picture(text)
            || text.parse::<f64>().is_err() && std::path::Path::new(text).exists()
    }

    pub fn is_picture(text: &str) -> bool {
        text.to_ascii_lowercase().ends_with(".png")
    }

    fn generate(name: &str, rest: &str) -> Result<Self, String> {
        let usage = "write zeros:TYPE:SHAPE, iota:TYPE:SHAPE, fill:TYPE:SHAPE:VALUE, random:TYPE:SHAPE[:SEED] or \
                     list:TYPE:A,B,...";
        let parts: Vec<&str> = rest.split(':').collect();
        let [ty, shape, ref extra @ ..] = parts[..] else { return Err(usage.into()) };
        let element = Element::from_name(ty)?;
        let dtype = npy::dtype(element);
        if let ("list", []) = (name, extra) {
            let items = shape.split(',').map(|item| element.parse(item)).collect::<Result<Vec<_>, _>>()?;
            let bytes = items.iter().flat_map(|&bits| element.bytes(bits)).collect();
            return Ok(Self { dtype, shape: vec![items.len() as u64], bytes });
        }
        let sizes = shape.split('x').map(str::parse).collect::<Result<Vec<u64>, _>>();
        let shape = sizes.map_err(|_| format!("`{shape}` is no shape; write 1024 or 16x16"))?;
        let width = element.ty.bytes() as usize;
        let size = shape.iter().try_fold(width as u64, |size, &extent| size.checked_mul(extent));
        let size = size.filter(|&size| size <= LARGEST).ok_or("a generated array has at most 4 GiB")? as usize;
        let item: Box<dyn Fn(u64) -> u64> = match (name, extra) {
            ("zeros", []) => return Ok(Self { dtype, shape, bytes: vec![0; size] }),
            ("iota", []) => Box::new(|index| element.counting(index)),
            ("fill", [value]) => {
                let bits = element.parse(value)?;
                Box::new(move |_| bits)
            }
            ("random", [] | [_]) => {
                let seed = extra.first().map_or(Ok(0), |seed| seed.parse()).map_err(|_| "a seed is a whole number")?;
                Box::new(move |index| element.random(scatter(scatter(seed).wrapping_add(index))))
            }
            _ => return Err(usage.into()),
        };
        let mut bytes = vec![0; size];
        for (index, place) in (0..).zip(bytes.chunks_exact_mut(width)) {
            place.copy_from_slice(&item(index).to_le_bytes()[..width]);
        }
        Ok(Self { dtype, shape, bytes })
    }

    /// The type of its elements, if they are plain numbers.
    pub fn element(&self) -> Option<Element> {
        npy::element(&self.dtype)
    }

    pub fn len(&self) -> u64 {
        self.shape.iter().product()
    }

    /// Its type and shape, and its first and last elements. Records show as bytes.
    pub fn preview(&self) -> String {
        let element = self.element().unwrap_or(Element { ty: warpline::ir::Type::I8, signed: false });
        let items = element.items(&self.bytes);
        let show = |bits| element.show(bits);
        let (head, tail) = PREVIEWED;
        let shown: Vec<String> = match items.len().checked_sub(head + tail + 1) {
            None | Some(0) => items.map(show).collect(),
            Some(_) => {
                let last = items.clone().skip(items.len() - tail).map(show);
                items.take(head).map(show).chain(["...".into()]).chain(last).collect()
            }
        };
        let name = self.element().map_or("record".into(), |element| element.to_string());
        format!("{name}{:?} = {}", self.shape, shown.join(" "))
    }
}

fn generator(text: &str) -> Option<(&str, &str)> {
    text.split_once(':').filter(|(name, _)| GENERATORS.contains(name))
}

/// The SplitMix64 generator's output for one position in its stream.
fn scatter(position: u64) -> u64 {
    let mix = |bits: u64, shift: u32| bits ^ bits >> shift;
    let start = position.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    mix(mix(mix(start, 30).wrapping_mul(0xbf58_476d_1ce4_e5b9), 27).wrapping_mul(0x94d0_49bb_1331_11eb), 31)
}
