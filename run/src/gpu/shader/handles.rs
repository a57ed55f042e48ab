//! The textures and the samplers of a dispatch.

use super::Api;
use crate::{Sampler, Texture};
use warpline_ir::{Channel, TextureAccess, TextureKind, TextureType};

/// A texture that lasts for one dispatch. It is filled from its buffer before, and if it is written, copied back after.
pub struct Image<A: Api> {
    pub texture: Texture,
    pub ty: TextureType,
    pub kind: TextureKind,
    pub buffer: A::Buffer,
    /// Where its texels start. It is a multiple of any texel's size.
    pub offset: u64,
}

/// What is bound to one of a kernel's handles.
pub enum Handle<A: Api> {
    Image(Image<A>),
    Sampler(Sampler),
}

/// The largest texel's size.
pub const TEXEL_ALIGNMENT: u64 = 16;

pub fn is_written(kind: TextureKind) -> bool {
    matches!(kind, TextureKind::Storage(TextureAccess::Write | TextureAccess::ReadWrite, _))
}

/// Whether a sampler filters, or a texture can be filtered.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Filtering {
    Always,
    /// On a device that filters 32-bit floats.
    Optional,
    Never,
}

impl<A: Api> Image<A> {
    /// Where a level starts in the buffer.
    pub fn level_offset(&self, level: u32) -> u64 {
        self.offset + self.texture.level_bytes(level).start as u64
    }
}

impl<A: Api> Handle<A> {
    /// All about it that a pipeline's layout may depend on.
    pub fn filtering(&self) -> Filtering {
        match self {
            Self::Sampler(sampler) if sampler.is_filtering() => Filtering::Always,
            Self::Image(Image { texture: Texture { format, .. }, .. })
                if format.channel() == Channel::F32 && !format.is_depth() =>
            {
                if format.bytes() < 4 * format.channels() {
                    Filtering::Always
                } else {
                    Filtering::Optional
                }
            }
            _ => Filtering::Never,
        }
    }
}
