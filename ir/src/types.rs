//! Value types and address spaces.

use crate::TextureType;
use std::fmt;

/// Where a pointer points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Space {
    /// Any of the others but [`Tensor`](Self::Tensor).
    Generic,
    /// Device memory, seen by all threads and the host.
    Global,
    /// Memory shared by one workgroup.
    Shared,
    /// Device memory that kernels only read.
    Constant,
    /// One thread's own memory.
    Private,
    /// The tensor cores' memory, which only intrinsics access.
    Tensor,
    /// The shared memory of any workgroup in this one's cluster.
    Cluster,
}

impl Space {
    /// Every address space.
    pub const ALL: &[Space] =
        &[Self::Generic, Self::Global, Self::Shared, Self::Constant, Self::Private, Self::Tensor, Self::Cluster];

    /// The name in the text form.
    pub const fn name(self) -> &'static str {
        ["generic", "global", "shared", "constant", "private", "tensor", "cluster"][self as usize]
    }

    /// The space with this name in the text form.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|space| space.name() == name)
    }
}

/// A cooperative matrix of 16 by 16 floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MatrixType {
    /// Its place in a product.
    pub role: MatrixUse,
    /// Whether its elements are f32 and not f16.
    pub is_f32: bool,
}

impl MatrixType {
    /// The type of its elements.
    pub const fn element(self) -> Type {
        if self.is_f32 { Type::F32 } else { Type::F16 }
    }
}

/// Which operand of `a * b + sum` a matrix is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixUse {
    /// The left factor.
    A,
    /// The right factor.
    B,
    /// The accumulator.
    Sum,
}

/// A scalar, a pointer, a handle, or a vector of two to four scalars. Integers have no sign; operations do.
// From the lowest bit: five for the lane's `Kind`, two for the number of lanes less one, and nine for a parameter of
// the kind. A pointer's parameter is its space, and a texture's is its `TextureType`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(u16);

const KINDS: usize = 32;
const KIND_MASK: u16 = KINDS as u16 - 1;
const LANES_SHIFT: u32 = 5;
const LANES_MASK: u16 = 3 << LANES_SHIFT;
const PARAMETER_SHIFT: u32 = 7;

/// What one lane can be.
#[derive(Clone, Copy)]
struct Kind {
    name: &'static str,
    bits: u8,
    /// The integer of the same width.
    as_int: Type,
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $constant:ident = $number:literal, $name:literal, $bits:literal, $as_int:ident;)*) => {
        impl Type {$($(#[$doc])* pub const $constant: Type = Type($number);)*}

        const KIND_TABLE: &[Kind; KINDS] = &{
            let mut table = [Kind { name: "", bits: 0, as_int: Type::VOID }; KINDS];
            $(table[$number] = Kind { name: $name, bits: $bits, as_int: Type::$as_int };)*
            table
        };
    };
}

kinds! {
    /// The type of an instruction that yields no value, or several.
    VOID = 0, "void", 0, VOID;
    /// A boolean. In memory it is one byte, 0 or 1.
    I1 = 1, "i1", 1, I1;
    /// An 8-bit integer.
    I8 = 2, "i8", 8, I8;
    /// A 16-bit integer.
    I16 = 3, "i16", 16, I16;
    /// A 32-bit integer.
    I32 = 4, "i32", 32, I32;
    /// A 64-bit integer.
    I64 = 5, "i64", 64, I64;
    /// IEEE 754 binary16.
    F16 = 6, "f16", 16, I16;
    /// The top half of a binary32.
    BF16 = 7, "bf16", 16, I16;
    /// IEEE 754 binary32.
    F32 = 8, "f32", 32, I32;
    /// IEEE 754 binary64.
    F64 = 9, "f64", 64, I64;
    /// A generic pointer. Pointers of every space take eight bytes in memory.
    PTR = 10, "ptr", 64, I64;
    /// Internal: one lane's share of a matrix, on a device with cooperative matrices.
    MATRIX = 11, "matrix", 32, VOID;
    /// A sampler. Like a texture it is a handle: it can only be passed to a call or to a texture's opcode.
    SAMPLER = 12, "sampler", 32, VOID;
    /// A sampled one-dimensional texture of floats. [`Type::texture`] makes the others.
    TEXTURE = 13, "texture", 32, VOID;
}

/// Folding asks for a mask at nearly every instruction, so it is looked up.
const LANE_MASKS: &[u64; KINDS] = &{
    let (mut masks, mut kind) = ([0; KINDS], 0);
    while kind < KINDS {
        masks[kind] = ((1u128 << KIND_TABLE[kind].bits) - 1) as u64;
        kind += 1;
    }
    masks
};

impl Type {
    /// The most lanes a vector has.
    pub const MAX_LANES: u32 = 4;

    #[inline]
    const fn kind(self) -> usize {
        (self.0 & KIND_MASK) as usize
    }

    /// A pointer into `space`.
    pub const fn ptr(space: Space) -> Type {
        Type(Self::PTR.0 | (space as u16) << PARAMETER_SHIFT)
    }

    /// A texture.
    pub const fn texture(texture: TextureType) -> Type {
        Type(Self::TEXTURE.0 | texture.pack() << PARAMETER_SHIFT)
    }

    /// What is known of a texture.
    pub const fn as_texture(self) -> Option<TextureType> {
        if self.kind() == Self::TEXTURE.kind() { Some(TextureType::unpack(self.0 >> PARAMETER_SHIFT)) } else { None }
    }

    /// Internal: a matrix.
    pub const fn matrix(matrix: MatrixType) -> Type {
        Type(Self::MATRIX.0 | ((matrix.role as u16) << 1 | matrix.is_f32 as u16) << PARAMETER_SHIFT)
    }

    /// Internal: what is known of a matrix.
    pub const fn as_matrix(self) -> Option<MatrixType> {
        if self.kind() != Self::MATRIX.kind() {
            return None;
        }
        let bits = (self.0 >> PARAMETER_SHIFT) as usize;
        Some(MatrixType { role: [MatrixUse::A, MatrixUse::B, MatrixUse::Sum][bits >> 1], is_f32: bits & 1 != 0 })
    }

    /// Whether this is a texture or a sampler.
    #[inline]
    pub const fn is_handle(self) -> bool {
        self.kind() >= Self::SAMPLER.kind()
    }

    /// The integer type of this width, if there is one.
    pub const fn int(bits: u32) -> Option<Type> {
        match bits {
            1 => Some(Self::I1),
            8 => Some(Self::I8),
            16 => Some(Self::I16),
            32 => Some(Self::I32),
            64 => Some(Self::I64),
            _ => None,
        }
    }

    /// This type's lane, `lanes` times; one lane is the scalar. There are no vectors of pointers.
    pub const fn with_lanes(self, lanes: u32) -> Option<Type> {
        if lanes == 1 || (lanes > 1 && lanes <= Self::MAX_LANES && (self.is_int() || self.is_float())) {
            Some(Type(self.lane().0 | (lanes as u16 - 1) << LANES_SHIFT))
        } else {
            None
        }
    }

    /// The type of one lane; a scalar is its own.
    #[inline]
    pub const fn lane(self) -> Type {
        Type(self.0 & !LANES_MASK)
    }

    /// How many lanes; 1 for a scalar.
    #[inline]
    pub const fn lanes(self) -> u32 {
        ((self.0 & LANES_MASK) >> LANES_SHIFT) as u32 + 1
    }

    /// Whether there is more than one lane.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 & LANES_MASK != 0
    }

    /// Whether the lanes are integers, `i1` included.
    #[inline]
    pub const fn is_int(self) -> bool {
        Self::I1.kind() <= self.kind() && self.kind() <= Self::I64.kind()
    }

    /// Whether the lanes are floats.
    #[inline]
    pub const fn is_float(self) -> bool {
        Self::F16.kind() <= self.kind() && self.kind() <= Self::F64.kind()
    }

    /// Whether this is a pointer of any space.
    #[inline]
    pub const fn is_ptr(self) -> bool {
        self.kind() == Self::PTR.kind()
    }

    /// A pointer's address space.
    #[inline]
    pub const fn space(self) -> Option<Space> {
        if self.is_ptr() { Some(Space::ALL[(self.0 >> PARAMETER_SHIFT) as usize]) } else { None }
    }

    /// Whether this is a pointer that a target may hold as an offset into its space, and so cannot carry other bits.
    #[inline]
    pub const fn is_short_ptr(self) -> bool {
        self.is_ptr() && self.0 > Self::ptr(Space::Global).0
    }

    /// Whether this is a pointer that [`Op::PtrToOffset`](crate::Op::PtrToOffset) takes.
    pub const fn has_offsets(self) -> bool {
        matches!(self.space(), Some(Space::Shared | Space::Cluster | Space::Tensor))
    }

    /// The width of one lane in bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        KIND_TABLE[self.kind()].bits as u32
    }

    /// How many bytes a load or store of this type touches.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8) * self.lanes()
    }

    /// The integer type with this type's width and lanes.
    pub const fn as_int(self) -> Type {
        Type(KIND_TABLE[self.kind()].as_int.0 | self.0 & LANES_MASK)
    }

    /// The type of a comparison between values of this type.
    pub const fn as_bool(self) -> Type {
        Type(Self::I1.0 | self.0 & LANES_MASK)
    }

    /// All the bits of one lane.
    #[inline]
    pub const fn mask(self) -> u64 {
        LANE_MASKS[self.kind()]
    }

    /// Reads one lane's bits as a signed number.
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = (64 - self.bits()) & 63;
        (bits << unused) as i64 >> unused
    }

    /// The type that the text form spells this way: `i32`, `f32x4`, `ptr.shared`, `texture.2d.f32`.
    pub fn from_name(name: &str) -> Option<Type> {
        if let Some(space) = name.strip_prefix("ptr.") {
            return Space::from_name(space).filter(|&space| space != Space::Generic).map(Type::ptr);
        }
        if let Some(texture) = name.strip_prefix("texture") {
            return TextureType::from_name(texture.strip_prefix('.')?).map(Type::texture);
        }
        let (lane, lanes) = match name.as_bytes() {
            [.., b'x', lanes @ b'2'..=b'4'] => (&name[..name.len() - 2], u32::from(lanes - b'0')),
            _ => (name, 1),
        };
        let kind = KIND_TABLE.iter().take_while(|kind| !kind.name.is_empty()).position(|kind| kind.name == lane)?;
        Type(kind as u16).with_lanes(lanes).filter(|&ty| ty != Self::MATRIX)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(KIND_TABLE[self.kind()].name)?;
        match self.space() {
            Some(space) if space != Space::Generic => write!(f, ".{}", space.name()),
            _ if let Some(texture) = self.as_texture() => write!(f, ".{texture}"),
            _ if self.is_vector() => write!(f, "x{}", self.lanes()),
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
