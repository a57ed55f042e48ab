//! Textures: their types and formats, and the operands of the opcodes that use them.

use crate::inst::named_enum;
use crate::{Body, Builder, Imm, Op, Type, Value};
use smallvec::SmallVec;
use std::fmt;

named_enum! {
    /// How a texture's texels are arranged.
    #[non_exhaustive]
    Dimension {
        /** A row. */ D1 "1d",
        /** A plane. */ D2 "2d",
        /** A volume. */ D3 "3d",
        /** Six square faces, which a direction samples. */ Cube "cube",
    }
}

named_enum! {
    /// What each of a texel's four channels is to a shader.
    #[non_exhaustive]
    Channel {
        /** A float. */ F32 "f32",
        /** A signed integer. */ I32 "i32",
        /** An unsigned integer. */ U32 "u32",
    }
}

impl Channel {
    /// The type of one channel.
    pub const fn ty(self) -> Type {
        if matches!(self, Self::F32) { Type::F32 } else { Type::I32 }
    }
}

/// What a texture's [`Type`] says of it: all that decides the operands and results of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureType {
    /// How its texels are arranged.
    pub dimension: Dimension,
    /// What its channels are.
    pub channel: Channel,
    /// Whether it has layers.
    pub arrayed: bool,
    /// Whether it has samples in place of mip levels.
    pub multisampled: bool,
    /// Whether it is a storage texture, which has one level, is never sampled, and may be written.
    pub storage: bool,
}

impl TextureType {
    /// A sampled texture with no layers.
    pub const fn new(dimension: Dimension, channel: Channel) -> Self {
        Self { dimension, channel, arrayed: false, multisampled: false, storage: false }
    }

    /// How many coordinates name a place in one layer.
    pub const fn coordinates(self) -> usize {
        match self.dimension {
            Dimension::D1 => 1,
            Dimension::D2 => 2,
            Dimension::D3 | Dimension::Cube => 3,
        }
    }

    /// Whether an access names a mip level.
    pub const fn has_levels(self) -> bool {
        !self.multisampled && !self.storage
    }

    /// The vector of a texel's four channels.
    pub fn texel(self) -> Type {
        self.channel.ty().with_lanes(4).unwrap_or_default()
    }

    pub(crate) const fn pack(self) -> u16 {
        let flags = self.arrayed as u16 | (self.multisampled as u16) << 1 | (self.storage as u16) << 2;
        self.dimension as u16 | (self.channel as u16) << 2 | flags << 4
    }

    pub(crate) const fn unpack(bits: u16) -> Self {
        Self {
            dimension: Dimension::ALL[bits as usize & 3],
            channel: Channel::ALL[bits as usize >> 2 & 3],
            arrayed: bits & 16 != 0,
            multisampled: bits & 32 != 0,
            storage: bits & 64 != 0,
        }
    }

    /// Reads what follows `texture.` in a type's name, as `2d.array.f32`.
    pub(crate) fn from_name(name: &str) -> Option<Self> {
        let mut words = name.split('.').peekable();
        let dimension = Dimension::from_name(words.next()?)?;
        let [arrayed, multisampled, storage] =
            ["array", "multisampled", "storage"].map(|word| words.next_if_eq(&word).is_some());
        let channel = Channel::from_name(words.next()?)?;
        words.next().is_none().then_some(Self { dimension, channel, arrayed, multisampled, storage })
    }
}

impl fmt::Display for TextureType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.dimension.name())?;
        for (is_set, word) in [(self.arrayed, "array"), (self.multisampled, "multisampled"), (self.storage, "storage")]
        {
            if is_set {
                write!(f, ".{word}")?;
            }
        }
        write!(f, ".{}", self.channel.name())
    }
}

macro_rules! formats {
    ($($variant:ident $name:literal,)*) => {
        named_enum! {
            /// How a storage texture holds a texel. The names are WGSL's.
            #[non_exhaustive]
            TexelFormat { $(#[doc = concat!("`", $name, "`.")] $variant $name,)* }
        }
    };
}

formats! {
    R8Unorm "r8unorm", R8Snorm "r8snorm", R8Uint "r8uint", R8Sint "r8sint",
    Rg8Unorm "rg8unorm", Rg8Snorm "rg8snorm", Rg8Uint "rg8uint", Rg8Sint "rg8sint",
    Rgba8Unorm "rgba8unorm", Rgba8Snorm "rgba8snorm", Rgba8Uint "rgba8uint", Rgba8Sint "rgba8sint",
    Bgra8Unorm "bgra8unorm",
    R16Unorm "r16unorm", R16Snorm "r16snorm", R16Uint "r16uint", R16Sint "r16sint", R16Float "r16float",
    Rg16Unorm "rg16unorm", Rg16Snorm "rg16snorm", Rg16Uint "rg16uint", Rg16Sint "rg16sint", Rg16Float "rg16float",
    Rgba16Unorm "rgba16unorm", Rgba16Snorm "rgba16snorm", Rgba16Uint "rgba16uint", Rgba16Sint "rgba16sint",
    Rgba16Float "rgba16float",
    R32Uint "r32uint", R32Sint "r32sint", R32Float "r32float",
    Rg32Uint "rg32uint", Rg32Sint "rg32sint", Rg32Float "rg32float",
    Rgba32Uint "rgba32uint", Rgba32Sint "rgba32sint", Rgba32Float "rgba32float",
    Rgb10a2Unorm "rgb10a2unorm", Rgb10a2Uint "rgb10a2uint", Rg11b10Ufloat "rg11b10ufloat",
}

impl TexelFormat {
    /// What a shader sees in each channel.
    pub fn channel(self) -> Channel {
        match self.name() {
            name if name.ends_with("uint") => Channel::U32,
            name if name.ends_with("sint") => Channel::I32,
            _ => Channel::F32,
        }
    }
}

named_enum! {
    /// How `texture_sample` chooses its mip level.
    #[non_exhaustive]
    Level {
        /** From the derivatives of the coordinates. Fragment stages only. */ Auto "auto",
        /** As `auto`, plus an `f32`. */ Bias "bias",
        /** An `f32` gives it. */ Exact "level",
        /** From given derivatives: those along x, then those along y. */ Gradient "gradient",
        /** The first, with coordinates kept half a texel from the edge. */ BaseClamped "base_clamped",
    }
}

/// The fixed part of a `texture_sample`, `texture_gather`, `texture_load` or `texture_store`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextureMode {
    /// For a sample.
    pub level: Level,
    /// For a sample or a gather: whether each texel is compared with a reference.
    pub compare: bool,
    /// For a gather: which channel it takes.
    pub channel: u8,
    /// For a sample or a gather: texels that are added to each coordinate.
    pub offset: [i8; 3],
}

impl Default for TextureMode {
    fn default() -> Self {
        Self { level: Level::Auto, compare: false, channel: 0, offset: [0; 3] }
    }
}

named_enum! {
    /// What `texture_query` asks.
    #[non_exhaustive]
    TextureQuery {
        /** Texels in a row of the level. */ Width "width",
        /** Rows in a plane of the level. */ Height "height",
        /** Planes in the level of a volume. */ Depth "depth",
        /** Layers; for cubes, whole cubes. */ Layers "layers",
        /** Mip levels. */ Levels "levels",
        /** Samples in a texel. */ Samples "samples",
    }
}

impl TextureQuery {
    /// The size along each axis.
    pub const SIZES: [Self; 3] = [Self::Width, Self::Height, Self::Depth];

    /// Whether a texture of this type can be asked.
    pub fn suits(self, texture: TextureType) -> bool {
        match self {
            Self::Width => true,
            Self::Height => texture.dimension != Dimension::D1,
            Self::Depth => texture.dimension == Dimension::D3,
            Self::Layers => texture.arrayed,
            Self::Levels => texture.has_levels(),
            Self::Samples => texture.multisampled,
        }
    }
}

/// A sample, a gather, a load or a store, with its operands by name. An instruction has them in this order.
#[derive(Clone, Debug)]
pub struct TextureOperation {
    /// Which of the four it is.
    pub op: Op,
    /// Its fixed part.
    pub mode: TextureMode,
    /// The texture.
    pub texture: Value,
    /// For a sample or a gather.
    pub sampler: Option<Value>,
    /// `f32` for a sample or a gather, else `i32`.
    pub coordinates: Vec<Value>,
    /// An `i32`, if the texture is arrayed.
    pub layer: Option<Value>,
    /// An `f32`, if the mode compares.
    pub reference: Option<Value>,
    /// For a sample, what its [`Level`] takes. For a load, an `i32` level or sample, unless the texture is for storage.
    pub level: Vec<Value>,
    /// For a store, the four channels.
    pub texel: Vec<Value>,
}

/// The type and the number of each group of operands after the texture, in the order of [`TextureOperation`]'s fields.
fn groups(op: Op, mode: TextureMode, texture: TextureType) -> [(Type, usize); 6] {
    let is_filtered = matches!(op, Op::TextureSample | Op::TextureGather);
    let position = if is_filtered { Type::F32 } else { Type::I32 };
    let level = match (op, mode.level) {
        (Op::TextureSample, Level::Bias | Level::Exact) => 1,
        (Op::TextureSample, Level::Gradient) => 2 * texture.coordinates(),
        (Op::TextureLoad, _) => usize::from(!texture.storage || texture.multisampled),
        _ => 0,
    };
    [
        (Type::SAMPLER, is_filtered.into()),
        (position, texture.coordinates()),
        (Type::I32, texture.arrayed.into()),
        (Type::F32, mode.compare.into()),
        (position, level),
        (texture.channel.ty(), if op == Op::TextureStore { 4 } else { 0 }),
    ]
}

impl TextureOperation {
    /// An operation with only these operands, so far.
    pub fn new(op: Op, texture: Value, coordinates: &[Value]) -> Self {
        let (mode, coordinates) = (TextureMode::default(), coordinates.into());
        Self {
            op,
            mode,
            texture,
            sampler: None,
            coordinates,
            layer: None,
            reference: None,
            level: vec![],
            texel: vec![],
        }
    }

    /// The parts of an instruction; `None` unless it is such an operation, with enough operands.
    pub fn of(body: &Body, value: Value) -> Option<Self> {
        let (op, Imm::Texture(mode)) = (body[value].op, body[value].imm) else { return None };
        let (&texture, mut rest) = body.operands(value).split_first()?;
        let [sampler, coordinates, layer, reference, level, texel] =
            groups(op, mode, body.ty(texture).as_texture()?).map(|(_, count)| rest.split_off(..count));
        Some(Self {
            op,
            mode,
            texture,
            sampler: sampler?.first().copied(),
            coordinates: coordinates?.into(),
            layer: layer?.first().copied(),
            reference: reference?.first().copied(),
            level: level?.into(),
            texel: texel?.into(),
        })
    }

    /// Inserts the instruction.
    pub fn build(&self, b: &mut Builder) -> Value {
        let mut operands = SmallVec::<[Value; 16]>::from_iter([self.texture].into_iter().chain(self.sampler));
        operands.extend_from_slice(&self.coordinates);
        operands.extend(self.layer.into_iter().chain(self.reference));
        operands.extend(self.level.iter().chain(&self.texel).copied());
        let texture = b.ty(self.texture).as_texture();
        let ty = texture.map_or(Type::VOID, |texture| result_type(self.op, self.mode, texture));
        b.op(self.op, ty, &operands, Imm::Texture(self.mode))
    }
}

/// Whether an operation exists in this mode for such a texture.
pub(crate) fn can_do(op: Op, mode: TextureMode, texture: TextureType) -> bool {
    let (is_cube, is_float) = (texture.dimension == Dimension::Cube, texture.channel == Channel::F32);
    let is_flat = is_cube || texture.dimension == Dimension::D2;
    let offsets = if is_cube { 0 } else { texture.coordinates() };
    let is_sampled = texture.has_levels()
        && mode.offset[offsets..].iter().all(|&texels| texels == 0)
        && (!mode.compare || is_flat && is_float && mode.channel == 0);
    match op {
        Op::TextureSample if mode.level == Level::BaseClamped => {
            let is_plain = mode == TextureMode { level: mode.level, ..TextureMode::default() };
            is_plain && texture == TextureType::new(Dimension::D2, Channel::F32)
        }
        Op::TextureSample => is_sampled && mode.channel == 0,
        Op::TextureGather => is_sampled && is_flat && mode.channel < 4 && mode.level == Level::Auto,
        _ => mode == TextureMode::default() && !is_cube && (op == Op::TextureLoad || texture.storage),
    }
}

/// The types of an operation's operands after the texture.
pub(crate) fn operand_types(op: Op, mode: TextureMode, texture: TextureType) -> impl Iterator<Item = Type> {
    groups(op, mode, texture).into_iter().flat_map(|(ty, count)| std::iter::repeat_n(ty, count))
}

/// The type of an operation's result.
pub(crate) fn result_type(op: Op, mode: TextureMode, texture: TextureType) -> Type {
    match op {
        Op::TextureStore => Type::VOID,
        Op::TextureSample if mode.compare => Type::F32,
        _ => texture.texel(),
    }
}
