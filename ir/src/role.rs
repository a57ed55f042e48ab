//! Kernel parameters that a shader language declared: bindings, their sizes, and overrides.

use crate::Type;
use crate::inst::named_enum;

/// What a kernel's parameter is to a graphics API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// A pointer to the start of the buffer in this binding.
    Binding(Binding),
    /// An `i32`: the size in bytes of the buffer in a binding, perhaps rounded down to its granule.
    SizeOf {
        /// The binding's group.
        group: u32,
        /// Its number.
        binding: u32,
    },
    /// A number that the host may choose when it makes the pipeline.
    Override(Override),
}

/// A place in a bind group or a descriptor set. It is kept whether or not the kernel uses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    /// The bind group or descriptor set.
    pub group: u32,
    /// Its number in the group.
    pub binding: u32,
    /// What is bound there.
    pub kind: BindingKind,
    /// The buffer has at least this many bytes.
    pub min_size: u32,
    /// A power of two. The kernel needs no byte past the last multiple of this in the buffer.
    pub granule: u32,
}

named_enum! {
    /// What a binding holds.
    BindingKind {
        /** A storage buffer that is only read. */ Read "read",
        /** A storage buffer. */ ReadWrite "read_write",
        /** A uniform buffer. */ Uniform "uniform",
    }
}

/// WGSL's override, or SPIR-V's specialisation constant. It has its parameter's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Override {
    /// Its type to the host.
    pub kind: OverrideKind,
    /// Its number.
    pub id: u16,
    /// Whether the source gave it no number, so that a WebGPU host knows it by its name.
    pub by_name: bool,
    /// Its bits if the host gives none.
    pub default: Option<u32>,
}

named_enum! {
    /// The type of an override.
    OverrideKind {
        /** 0 or 1, in an `i32`. */ Bool "bool",
        /** A signed integer. */ I32 "i32",
        /** An unsigned integer. */ U32 "u32",
        /** A float. */ F32 "f32",
    }
}

impl OverrideKind {
    /// The type of its parameter.
    pub const fn ty(self) -> Type {
        if matches!(self, Self::F32) { Type::F32 } else { Type::I32 }
    }

    /// The bits of a number, if it is in range.
    pub fn bits(self, number: f64) -> Option<u32> {
        match self {
            Self::Bool => Some((number != 0.0).into()),
            Self::I32 => (f64::from(number as i32) == number).then_some(number as i32 as u32),
            Self::U32 => (f64::from(number as u32) == number).then_some(number as u32),
            Self::F32 => (number as f32).is_finite().then_some((number as f32).to_bits()),
        }
    }

    /// The number with these bits.
    pub fn number(self, bits: u32) -> f64 {
        match self {
            Self::Bool | Self::U32 => bits.into(),
            Self::I32 => (bits as i32).into(),
            Self::F32 => f32::from_bits(bits).into(),
        }
    }
}

impl Role {
    /// Whether a launch has an argument for it. Sizes and overrides follow all parameters that have one.
    pub const fn takes_argument(self) -> bool {
        matches!(self, Self::Binding(_))
    }
}
