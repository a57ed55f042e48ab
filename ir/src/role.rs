//! Kernel parameters that a shader language declared: bindings, their sizes, overrides and inputs.

use crate::inst::named_enum;
use crate::{Term, TexelFormat, Type, Varying};

/// What a kernel's parameter is to a graphics API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// A pointer to the start of the buffer in this binding.
    Binding(Binding),
    /// The texture in a binding.
    Texture {
        /// The binding's group.
        group: u32,
        /// Its number.
        binding: u32,
        /// What the host binds.
        kind: TextureKind,
    },
    /// The sampler in a binding. A texture may have the same one, as in Vulkan's combined image sampler.
    Sampler {
        /// The binding's group.
        group: u32,
        /// Its number.
        binding: u32,
        /// Whether it compares texels with a reference.
        comparison: bool,
    },
    /// An `i32`: the size in bytes of the buffer in a binding, perhaps rounded down to its granule.
    SizeOf {
        /// The binding's group.
        group: u32,
        /// Its number.
        binding: u32,
    },
    /// A number that the host may choose when it makes the pipeline.
    Override(Override),
    /// A pointer to shared or private memory whose size follows from overrides. It is aligned to 16.
    Array {
        /// Its size, a `u32`.
        bytes: Term,
        /// Whether it starts as zero, as only shared memory can. Otherwise it is uninitialised.
        zeroed: bool,
    },
    /// An input of a vertex or a fragment stage.
    Input(Varying),
}

/// What a texture's binding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TextureKind {
    /// Colours.
    Sampled,
    /// Depths. A texel reads as its depth, 0, 0 and 1.
    Depth,
    /// A frame of video. Outside WGSL it is a sampled texture.
    External,
    /// A storage texture. Only SPIR-V can leave its format open.
    Storage(TextureAccess, Option<TexelFormat>),
}

impl TextureKind {
    /// Its name in the text form.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Sampled => "sampled",
            Self::Depth => "depth",
            Self::External => "external",
            Self::Storage(access, _) => access.name(),
        }
    }
}

named_enum! {
    /// What a kernel may do with a storage texture.
    TextureAccess {
        /** Load. */ Read "read",
        /** Store. */ Write "write",
        /** Both. */ ReadWrite "read_write",
    }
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

impl Binding {
    /// The group and the number of push constants and of immediates, which are in no group.
    pub const PUSHED: (u32, u32) = (u32::MAX, 0);
}

named_enum! {
    /// What a binding holds.
    #[non_exhaustive]
    BindingKind {
        /** A storage buffer that is only read. */ Read "read",
        /** A storage buffer. */ ReadWrite "read_write",
        /** A uniform buffer. */ Uniform "uniform",
        /** Vulkan's push constants. In WGSL they become a uniform buffer. */ PushConstants "push_constants",
        /** WGSL's immediates, which are push constants in SPIR-V. */ Immediates "immediates",
    }
}

impl BindingKind {
    /// Whether the host puts its bytes among the commands, and binds no buffer.
    pub const fn is_pushed(self) -> bool {
        matches!(self, Self::PushConstants | Self::Immediates)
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
    /// The term that gives it if the host does not, in place of `default`. It comes before any term that reads it.
    pub derived: Option<Term>,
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

    /// The type of its value in code.
    pub const fn value_type(self) -> Type {
        if matches!(self, Self::Bool) { Type::I1 } else { self.ty() }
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
    /// Whether a launch has an argument for it. The parameters that have none follow all that have one.
    pub const fn takes_argument(self) -> bool {
        self.place().is_some()
    }

    /// The group and the number of the binding that it is.
    pub const fn place(self) -> Option<(u32, u32)> {
        match self {
            Self::Binding(Binding { group, binding, .. })
            | Self::Texture { group, binding, .. }
            | Self::Sampler { group, binding, .. } => Some((group, binding)),
            Self::SizeOf { .. } | Self::Override(_) | Self::Array { .. } | Self::Input(_) => None,
        }
    }
}
