//! Textures and samplers as a host describes them, in WebGPU's terms.

mod arrays;
mod format;
mod sampler;

pub use format::TextureFormat;
pub use sampler::{AddressMode, Comparison, Filter, Sampler};

use std::ops::Range;
use warpline_ir::{Dimension, TextureKind, TextureType};

/// The most texels along one axis, and the most layers.
const MAX_EXTENT: u32 = 1 << 16;

/// How a buffer's bytes make a texture. They hold each mip level in turn, and in it each layer or plane, each row and
/// each texel's samples, with no padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Texture {
    /// How a texel is stored.
    pub format: TextureFormat,
    /// How its texels are arranged.
    pub dimension: Dimension,
    /// The first level's width and height, then its depth or its layers. A cube takes six layers: +X, -X, +Y, -Y, +Z
    /// and -Z.
    pub size: [u32; 3],
    /// Mip levels. Each has half the size of the one before it, rounded down.
    pub levels: u32,
    /// Samples in each texel.
    pub samples: u32,
}

impl Texture {
    /// A texture with one level, and one sample in each texel.
    pub fn new(format: TextureFormat, dimension: Dimension, size: [u32; 3]) -> Self {
        Self { format, dimension, size, levels: 1, samples: 1 }
    }

    /// How many of the three sizes shrink from level to level.
    fn axes(&self) -> usize {
        if self.dimension == Dimension::D3 { 3 } else { 2 }
    }

    /// How many levels it takes to come down to one texel.
    pub fn max_levels(&self) -> u32 {
        self.size[..self.axes()].iter().map(|extent| u32::BITS - extent.leading_zeros()).fold(1, u32::max)
    }

    /// The width, the height, and the depth or the layers of a level.
    pub fn level_size(&self, level: u32) -> [u32; 3] {
        let mut size = self.size;
        size[..self.axes()].iter_mut().for_each(|extent| *extent = extent.unbounded_shr(level).max(1));
        size
    }

    /// Where a level lies among the bytes.
    pub fn level_bytes(&self, level: u32) -> Range<usize> {
        let texel = self.format.bytes().saturating_mul(self.samples as usize);
        let bytes = |level| self.level_size(level).iter().fold(texel, |bytes, &n| bytes.saturating_mul(n as usize));
        let start = (0..level.min(u32::BITS)).map(bytes).fold(0, usize::saturating_add);
        start..start.saturating_add(bytes(level))
    }

    /// Where a sample of a texel starts among the bytes. The third index is a plane or a layer.
    pub fn texel_offset(&self, level: u32, [x, y, z]: [u32; 3], sample: u32) -> usize {
        let [width, height, _] = self.level_size(level).map(|extent| extent as usize);
        let texel = (z as usize * height + y as usize) * width + x as usize;
        self.level_bytes(level).start + (texel * self.samples as usize + sample as usize) * self.format.bytes()
    }

    /// The bytes of all levels.
    pub fn bytes(&self) -> usize {
        self.level_bytes(self.levels).start
    }

    /// Says why it cannot be bound, with a buffer of `bytes`, to a parameter of this type and kind.
    pub fn check(&self, ty: TextureType, kind: TextureKind, bytes: usize) -> Result<(), String> {
        let require = |holds: bool, cause: &dyn Fn() -> String| if holds { Ok(()) } else { Err(cause()) };
        let Self { format, dimension, size: [width, height, layers], levels, samples } = *self;
        require(dimension == ty.dimension, &|| format!("it is {}, not {}", dimension.name(), ty.dimension.name()))?;
        require(self.size.iter().all(|extent| (1..=MAX_EXTENT).contains(extent)), &|| {
            format!("it is {width}x{height}x{layers}, but each size must be from 1 to {MAX_EXTENT}")
        })?;
        require(dimension != Dimension::D1 || height == 1, &|| format!("it has {height} rows, not 1"))?;
        let faces = if dimension == Dimension::Cube { 6 } else { 1 };
        require(faces == 1 || width == height, &|| format!("its faces are {width}x{height}, which is not square"))?;
        require(dimension == Dimension::D3 || if ty.arrayed { layers % faces == 0 } else { layers == faces }, &|| {
            format!("it has {layers} layers, not {}{faces}", if ty.arrayed { "a multiple of " } else { "" })
        })?;
        let max = if ty.has_levels() { self.max_levels() } else { 1 };
        require((1..=max).contains(&levels), &|| format!("it has {levels} levels, but can have from 1 to {max}"))?;
        require(if ty.multisampled { matches!(samples, 2 | 4 | 8 | 16) } else { samples == 1 }, &|| {
            format!("it has {samples} samples in a texel, not {}", if ty.multisampled { "2, 4, 8 or 16" } else { "1" })
        })?;
        let (suits, wanted) = match kind {
            TextureKind::Storage(_, Some(stated)) => (format == stated.into(), stated.name().into()),
            TextureKind::Depth => (format.is_depth(), "a depth format".into()),
            _ => (
                format.channel() == ty.channel && (!ty.storage || matches!(format, TextureFormat::Plain(_))),
                format!("one with {} channels", ty.channel.name()),
            ),
        };
        require(suits, &|| format!("its format is {}, not {wanted}", format.name()))?;
        require(bytes == self.bytes(), &|| format!("it takes {} bytes, but its buffer has {bytes}", self.bytes()))
    }
}
