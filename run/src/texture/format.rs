//! How each format packs a texel.

use warpline_ir::eval::{float_bits, float_value};
use warpline_ir::{Channel, TexelFormat, Type};

/// How a texture holds a texel. The names are WebGPU's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TextureFormat {
    /// One that a storage texture can have too.
    Plain(TexelFormat),
    /// `rgba8unorm-srgb`.
    Rgba8UnormSrgb,
    /// `bgra8unorm-srgb`.
    Bgra8UnormSrgb,
    /// `depth16unorm`.
    Depth16Unorm,
    /// `depth32float`.
    Depth32Float,
}

impl From<TexelFormat> for TextureFormat {
    fn from(format: TexelFormat) -> Self {
        Self::Plain(format)
    }
}

impl std::str::FromStr for TextureFormat {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::from_name(name).ok_or_else(|| format!("`{name}` is no format, as `rgba8unorm` and `r32float` are"))
    }
}

/// What a channel's bits stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Unorm,
    Snorm,
    Uint,
    Sint,
    /// With fewer than 16 bits it is the top of an `f16`, less the sign.
    Float,
}

impl Encoding {
    fn decode(self, width: u32, bits: u32) -> u32 {
        let signed = (bits << (32 - width)) as i32 >> (32 - width);
        let max = u32::MAX >> (32 - width);
        match self {
            Self::Unorm => (bits as f32 / max as f32).to_bits(),
            Self::Snorm => (signed as f32 / (max / 2) as f32).max(-1.0).to_bits(),
            Self::Sint => signed as u32,
            Self::Float if width <= 16 => {
                (float_value(Type::F16, (bits << 15u32.saturating_sub(width)).into()) as f32).to_bits()
            }
            Self::Uint | Self::Float => bits,
        }
    }

    fn encode(self, width: u32, value: u32) -> u32 {
        let (number, max) = (f64::from(f32::from_bits(value)), u32::MAX >> (32 - width));
        let half = (max / 2) as i32;
        max & match self {
            Self::Unorm => (number.clamp(0.0, 1.0) * f64::from(max)).round_ties_even() as u32,
            Self::Snorm => (number.clamp(-1.0, 1.0) * f64::from(half)).round_ties_even() as i32 as u32,
            Self::Uint => value.min(max),
            Self::Sint => (value as i32).clamp(!half, half) as u32,
            Self::Float if width == 32 => value,
            Self::Float if width == 16 => float_bits(Type::F16, number) as u32,
            Self::Float if number < 0.0 => 0,
            Self::Float => float_bits(Type::F16, number) as u32 >> (15 - width),
        }
    }
}

fn from_srgb(x: f32) -> f32 {
    if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) }
}

fn to_srgb(x: f32) -> f32 {
    if x <= 0.003_130_8 { x * 12.92 } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 }
}

impl TextureFormat {
    /// Every format.
    pub fn all() -> impl Iterator<Item = Self> {
        let others = [Self::Rgba8UnormSrgb, Self::Bgra8UnormSrgb, Self::Depth16Unorm, Self::Depth32Float];
        TexelFormat::ALL.iter().copied().map(Self::Plain).chain(others)
    }

    /// Its name in WebGPU.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain(format) => format.name(),
            Self::Rgba8UnormSrgb => "rgba8unorm-srgb",
            Self::Bgra8UnormSrgb => "bgra8unorm-srgb",
            Self::Depth16Unorm => "depth16unorm",
            Self::Depth32Float => "depth32float",
        }
    }

    /// The format with this name.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::all().find(|format| format.name() == name)
    }

    /// The format of a storage texture with the same bits.
    fn plain(self) -> TexelFormat {
        match self {
            Self::Plain(format) => format,
            Self::Rgba8UnormSrgb => TexelFormat::Rgba8Unorm,
            Self::Bgra8UnormSrgb => TexelFormat::Bgra8Unorm,
            Self::Depth16Unorm => TexelFormat::R16Unorm,
            Self::Depth32Float => TexelFormat::R32Float,
        }
    }

    /// The width of each channel from the lowest bits up, and what they stand for.
    fn layout(self) -> (&'static [u32], Encoding) {
        use TexelFormat::*;
        let widths: &[u32] = match self.plain() {
            R8Unorm | R8Snorm | R8Uint | R8Sint => &[8],
            Rg8Unorm | Rg8Snorm | Rg8Uint | Rg8Sint => &[8; 2],
            Rgba8Unorm | Rgba8Snorm | Rgba8Uint | Rgba8Sint | Bgra8Unorm => &[8; 4],
            R16Unorm | R16Snorm | R16Uint | R16Sint | R16Float => &[16],
            Rg16Unorm | Rg16Snorm | Rg16Uint | Rg16Sint | Rg16Float => &[16; 2],
            Rgba16Unorm | Rgba16Snorm | Rgba16Uint | Rgba16Sint | Rgba16Float => &[16; 4],
            R32Uint | R32Sint | R32Float => &[32],
            Rg32Uint | Rg32Sint | Rg32Float => &[32; 2],
            Rgba32Uint | Rgba32Sint | Rgba32Float => &[32; 4],
            Rgb10a2Unorm | Rgb10a2Uint => &[10, 10, 10, 2],
            Rg11b10Ufloat => &[11, 11, 10],
            format => unreachable!("{format:?} has no layout"),
        };
        let encoding = match self.plain() {
            R8Unorm | Rg8Unorm | Rgba8Unorm | Bgra8Unorm | R16Unorm | Rg16Unorm | Rgba16Unorm => Encoding::Unorm,
            Rgb10a2Unorm => Encoding::Unorm,
            R8Snorm | Rg8Snorm | Rgba8Snorm | R16Snorm | Rg16Snorm | Rgba16Snorm => Encoding::Snorm,
            R16Float | Rg16Float | Rgba16Float | R32Float | Rg32Float | Rgba32Float | Rg11b10Ufloat => Encoding::Float,
            R8Sint | Rg8Sint | Rgba8Sint | R16Sint | Rg16Sint | Rgba16Sint => Encoding::Sint,
            R32Sint | Rg32Sint | Rgba32Sint => Encoding::Sint,
            _ => Encoding::Uint,
        };
        (widths, encoding)
    }

    /// The bytes in one texel.
    pub fn bytes(self) -> usize {
        self.layout().0.iter().sum::<u32>() as usize / 8
    }

    /// How many channels it stores. The others read as 0, or alpha as 1.
    pub fn channels(self) -> usize {
        self.layout().0.len()
    }

    /// The type of the numbers that an array of its texels has, and whether they are signed integers. Channels of
    /// several widths are packed into one.
    pub fn element(self) -> (Type, bool) {
        let (widths, encoding) = self.layout();
        let ty = match (widths[0], encoding) {
            (16, Encoding::Float) => Type::F16,
            (32, Encoding::Float) => Type::F32,
            (8, _) => Type::I8,
            (16, _) => Type::I16,
            _ => Type::I32,
        };
        (ty, matches!(encoding, Encoding::Snorm | Encoding::Sint))
    }

    /// How many of those numbers make a texel.
    pub fn elements(self) -> usize {
        self.bytes() / self.element().0.bytes() as usize
    }

    /// The format with the same bits, in which colours are read as they are stored.
    pub fn without_srgb(self) -> Self {
        if self.is_srgb() { self.plain().into() } else { self }
    }

    /// What a shader sees in each channel.
    pub fn channel(self) -> Channel {
        self.plain().channel()
    }

    /// Whether it holds depths.
    pub fn is_depth(self) -> bool {
        matches!(self, Self::Depth16Unorm | Self::Depth32Float)
    }

    fn is_srgb(self) -> bool {
        matches!(self, Self::Rgba8UnormSrgb | Self::Bgra8UnormSrgb)
    }

    /// Turns the channels in memory into red, green, blue and alpha, or back. `transfer` is for sRGB's colours.
    fn swizzle(self, mut texel: [u32; 4], transfer: fn(f32) -> f32) -> [u32; 4] {
        if self.plain() == TexelFormat::Bgra8Unorm {
            texel.swap(0, 2);
        }
        if self.is_srgb() {
            texel[..3].iter_mut().for_each(|bits| *bits = transfer(f32::from_bits(*bits)).to_bits());
        }
        texel
    }

    /// The bits of the four channels that a shader reads from the texel at the start of `bytes`.
    pub fn decode(self, bytes: &[u8]) -> [u32; 4] {
        let (widths, encoding) = self.layout();
        let mut packed = bytes.iter().take(self.bytes()).rfold(0u128, |packed, &byte| packed << 8 | u128::from(byte));
        let mut texel = [0, 0, 0, if matches!(encoding, Encoding::Uint | Encoding::Sint) { 1 } else { 1f32.to_bits() }];
        for (channel, &width) in texel.iter_mut().zip(widths) {
            *channel = encoding.decode(width, packed as u32 & u32::MAX >> (32 - width));
            packed >>= width;
        }
        self.swizzle(texel, from_srgb)
    }

    /// Writes a texel over the start of `bytes`, as a shader's store does: each channel is clamped and rounded.
    pub fn encode(self, texel: [u32; 4], bytes: &mut [u8]) {
        let (widths, encoding) = self.layout();
        let channels = widths.iter().zip(self.swizzle(texel, to_srgb));
        let packed =
            channels.rfold(0u128, |packed, (&width, it)| packed << width | u128::from(encoding.encode(width, it)));
        bytes.iter_mut().zip(packed.to_le_bytes()).take(self.bytes()).for_each(|(byte, new)| *byte = new);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_keeps_its_texels() {
        for format in TextureFormat::all() {
            let bytes = &[0x12, 0x34, 0x56, 0x38].repeat(4)[..format.bytes()];
            let mut again = vec![0; bytes.len()];
            format.encode(format.decode(bytes), &mut again);
            assert_eq!(again, bytes, "{}", format.name());
            assert_eq!(TextureFormat::from_name(format.name()), Some(format));
        }
    }

    #[test]
    fn stores_clamp_and_round() {
        let stored = |name, texel| {
            let mut bytes = [0; 4];
            TextureFormat::from_name(name).unwrap().encode(texel, &mut bytes);
            bytes
        };
        let floats = [-2.0, 0.5, 0.25, 7.0].map(f32::to_bits);
        assert_eq!(stored("rgba8unorm", floats), [0, 128, 64, 255]);
        assert_eq!(stored("bgra8unorm-srgb", floats), [137, 188, 0, 255]);
        assert_eq!(stored("rgba8snorm", floats), [0x81, 64, 32, 127]);
        assert_eq!(stored("rg11b10ufloat", floats), (14u32 << 17 | 13 << 27).to_le_bytes());
        assert_eq!(stored("rgba8sint", [-300, -1, 5, 300].map(|n: i32| n as u32)), [0x80, 0xff, 5, 127]);
    }
}
