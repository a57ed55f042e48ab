//! The scalar types. A constant holds an integer extended to 64 bits, and a float as an `f64`.

use crate::shader::ScalarKind;
use warpline_ir::{Type, eval};

/// In the order in which an abstract number prefers them. The last five are naga's extensions.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum Scalar {
    Bool, AbstractInt, I32, U32, AbstractFloat, F32, F16,
    F64, I64, U64, I16, U16,
}

use Scalar::*;

impl Scalar {
    pub const ALL: [Self; 12] = [Bool, AbstractInt, I32, U32, AbstractFloat, F32, F16, F64, I64, U64, I16, U16];

    pub fn name(self) -> &'static str {
        ["bool", "AbstractInt", "i32", "u32", "AbstractFloat", "f32", "f16", "f64", "i64", "u64", "i16", "u16"]
            [self as usize]
    }

    pub fn kind(self) -> ScalarKind {
        match self {
            Bool => ScalarKind::Bool,
            AbstractInt | I16 | I32 | I64 => ScalarKind::Sint,
            U16 | U32 | U64 => ScalarKind::Uint,
            AbstractFloat | F16 | F32 | F64 => ScalarKind::Float,
        }
    }

    pub fn ir(self) -> Type {
        match self {
            Bool => Type::I1,
            I16 | U16 => Type::I16,
            I32 | U32 => Type::I32,
            AbstractInt | I64 | U64 => Type::I64,
            F16 => Type::F16,
            F32 => Type::F32,
            AbstractFloat | F64 => Type::F64,
        }
    }

    /// A boolean takes a word, as WGSL says.
    pub fn bytes(self) -> u32 {
        match self {
            F16 | I16 | U16 => 2,
            Bool | I32 | U32 | F32 => 4,
            _ => 8,
        }
    }

    pub fn is_float(self) -> bool {
        self.kind() == ScalarKind::Float
    }

    pub fn is_integer(self) -> bool {
        matches!(self.kind(), ScalarKind::Sint | ScalarKind::Uint)
    }

    pub fn is_signed(self) -> bool {
        self.kind() == ScalarKind::Sint
    }

    pub fn is_abstract(self) -> bool {
        matches!(self, AbstractInt | AbstractFloat)
    }

    pub fn concrete(self) -> Self {
        match self {
            AbstractInt => I32,
            AbstractFloat => F32,
            _ => self,
        }
    }

    /// Whether it is `other`, or becomes that with no explicit conversion.
    pub fn converts_to(self, other: Self) -> bool {
        self == other || self == AbstractInt && other != Bool || self == AbstractFloat && other.is_float()
    }

    /// The one of the two that the other converts to.
    pub fn common(self, other: Self) -> Option<Self> {
        if self.converts_to(other) { Some(other) } else { other.converts_to(self).then_some(self) }
    }

    /// The integer with these bits.
    pub fn integer(self, bits: u64) -> i128 {
        if self.is_signed() { (bits as i64).into() } else { bits.into() }
    }

    /// The bits of an integer, modulo the type's range.
    pub fn wrap(self, number: i128) -> u64 {
        let unused = 64 - 8 * self.bytes();
        let high = (number as u64) << unused;
        if self.is_signed() { (high as i64 >> unused) as u64 } else { high >> unused }
    }

    pub fn holds(self, number: i128) -> bool {
        self.integer(self.wrap(number)) == number
    }

    /// The bits of the nearest float of this type, if the number is in its range.
    pub fn round(self, number: f64) -> Option<u64> {
        let rounded = match self {
            F32 => f64::from(number as f32),
            F16 => eval::float_value(Type::F16, eval::float_bits(Type::F16, number)),
            _ => number,
        };
        rounded.is_finite().then_some(rounded.to_bits())
    }

    /// A constant's bits as the IR has them.
    pub fn encode(self, bits: u64) -> u64 {
        if self.is_float() { eval::float_bits(self.ir(), f64::from_bits(bits)) } else { bits & self.ir().mask() }
    }
}
