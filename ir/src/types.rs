//! Value types and address spaces.

use std::fmt;

/// Where a pointer points.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Space {
    /// Any of the others.
    Generic,
    /// Device memory, seen by all threads and the host.
    Global,
    /// Memory shared by one workgroup.
    Shared,
    /// Device memory that kernels only read.
    Constant,
    /// One thread's own memory.
    Private,
}

impl Space {
    /// Every address space.
    #[doc(hidden)]
    pub const ALL: [Space; 5] = [Space::Generic, Space::Global, Space::Shared, Space::Constant, Space::Private];

    /// The name in the text form.
    pub const fn name(self) -> &'static str {
        ["generic", "global", "shared", "constant", "private"][self as usize]
    }
}

/// A scalar, a pointer, or a vector of two to four scalars. Integers have no sign; operations do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type(u8);

// References, since an array that is indexed by value is first copied to the stack.
const LANE_BITS: &[u8; 16] = &[0, 1, 8, 16, 32, 64, 16, 16, 32, 64, 64, 64, 64, 64, 64, 0];
const LANE_BYTES: &[u8; 16] = &[0, 1, 1, 2, 4, 8, 2, 2, 4, 8, 8, 8, 8, 8, 8, 0];
const LANE_MASKS: &[u64; 16] = &{
    let (mut masks, mut lane) = ([0; 16], 0);
    while lane < masks.len() {
        masks[lane] = ((1u128 << LANE_BITS[lane]) - 1) as u64;
        lane += 1;
    }
    masks
};

impl Type {
    /// The type of an instruction that yields no value, or several.
    pub const VOID: Type = Type(0);
    /// A boolean. In memory it is one byte, 0 or 1.
    pub const I1: Type = Type(1);
    /// An 8-bit integer.
    pub const I8: Type = Type(2);
    /// A 16-bit integer.
    pub const I16: Type = Type(3);
    /// A 32-bit integer.
    pub const I32: Type = Type(4);
    /// A 64-bit integer.
    pub const I64: Type = Type(5);
    /// IEEE 754 binary16.
    pub const F16: Type = Type(6);
    /// The top half of a binary32.
    pub const BF16: Type = Type(7);
    /// IEEE 754 binary32.
    pub const F32: Type = Type(8);
    /// IEEE 754 binary64.
    pub const F64: Type = Type(9);
    /// A generic pointer. Pointers of every space take eight bytes in memory.
    pub const PTR: Type = Type(10);

    /// The most lanes a vector has.
    pub const MAX_LANES: u32 = 4;

    const NAMES: [&str; 15] = [
        "void",
        "i1",
        "i8",
        "i16",
        "i32",
        "i64",
        "f16",
        "bf16",
        "f32",
        "f64",
        "ptr",
        "ptr.global",
        "ptr.shared",
        "ptr.constant",
        "ptr.private",
    ];

    /// A pointer into `space`.
    pub const fn ptr(space: Space) -> Type {
        Type(Self::PTR.0 + space as u8)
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
            Some(Type(self.lane().0 | ((lanes as u8 - 1) << 4)))
        } else {
            None
        }
    }

    /// The type of one lane; a scalar is its own.
    #[inline]
    pub const fn lane(self) -> Type {
        Type(self.0 & 15)
    }

    /// How many lanes; 1 for a scalar.
    #[inline]
    pub const fn lanes(self) -> u32 {
        (self.0 >> 4) as u32 + 1
    }

    /// Whether there is more than one lane.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 > 15
    }

    /// Whether the lanes are integers, `i1` included.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self.lane().0, 1..=5)
    }

    /// Whether the lanes are floats.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.lane().0, 6..=9)
    }

    /// Whether this is a pointer of any space.
    #[inline]
    pub const fn is_ptr(self) -> bool {
        matches!(self.0, 10..=14)
    }

    /// A pointer's address space.
    #[inline]
    pub const fn space(self) -> Option<Space> {
        if self.is_ptr() { Some(Space::ALL[(self.0 - Self::PTR.0) as usize]) } else { None }
    }

    /// Whether this is a pointer that a target may hold as an offset into its space, and so cannot carry other bits.
    #[doc(hidden)]
    #[inline]
    pub const fn is_short_ptr(self) -> bool {
        matches!(self.space(), Some(Space::Shared | Space::Constant | Space::Private))
    }

    /// The width of one lane in bits.
    #[inline]
    pub const fn bits(self) -> u32 {
        LANE_BITS[self.lane().0 as usize] as u32
    }

    /// How many bytes a load or store of this type touches.
    #[inline]
    pub const fn bytes(self) -> u32 {
        LANE_BYTES[self.lane().0 as usize] as u32 * self.lanes()
    }

    /// The integer type with this type's width and lanes.
    pub const fn as_int(self) -> Type {
        Type([0, 1, 2, 3, 4, 5, 3, 3, 4, 5, 5, 5, 5, 5, 5, 0][self.lane().0 as usize] | (self.0 & !15))
    }

    /// The type of a comparison between values of this type.
    pub const fn as_bool(self) -> Type {
        Type(Self::I1.0 | (self.0 & !15))
    }

    /// All the bits of one lane.
    #[doc(hidden)]
    #[inline]
    pub const fn mask(self) -> u64 {
        LANE_MASKS[self.lane().0 as usize]
    }

    /// Reads one lane's bits as a signed number.
    #[doc(hidden)]
    #[inline]
    pub const fn signed(self, bits: u64) -> i64 {
        let unused = (64 - self.bits()) & 63;
        (bits << unused) as i64 >> unused
    }

    /// The type that the text form spells this way: `i32`, `f32x4`, `ptr.shared`.
    pub fn from_name(name: &str) -> Option<Type> {
        let (lane, lanes) = match name.as_bytes() {
            [.., b'x', lanes @ b'2'..=b'4'] => (&name[..name.len() - 2], u32::from(lanes - b'0')),
            _ => (name, 1),
        };
        Type(Self::NAMES.iter().position(|&known| known == lane)? as u8).with_lanes(lanes)
    }
}

impl Default for Type {
    fn default() -> Self {
        Self::VOID
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[self.lane().0 as usize])?;
        if self.is_vector() { write!(f, "x{}", self.lanes()) } else { Ok(()) }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
