//! Types as errors show them.

use super::{Length, Parts, Sequence, Shape, Space, Ty, Types};
use warpline_ir::{TextureKind, TextureType};

impl Space {
    pub const DECLARABLE: [Self; 6] =
        [Self::Function, Self::Private, Self::Workgroup, Self::Uniform, Self::Storage, Self::Immediate];

    pub fn name(self) -> &'static str {
        ["function", "private", "workgroup", "uniform", "storage", "immediate", "handle"][self as usize]
    }
}

impl Types<'_> {
    pub fn name(&self, ty: Ty) -> String {
        match ty {
            Ty::Void => "nothing".into(),
            Ty::Numbers(Shape { scalar, rows: 1, .. }) => scalar.name().into(),
            Ty::Numbers(Shape { scalar, columns: 1, rows }) => format!("vec{rows}<{}>", scalar.name()),
            Ty::Numbers(Shape { scalar, columns, rows }) => format!("mat{columns}x{rows}<{}>", scalar.name()),
            Ty::Atomic(shape) => format!("atomic<{}>", self.name(Ty::Numbers(shape))),
            Ty::Sampler { comparison } => if comparison { "sampler_comparison" } else { "sampler" }.into(),
            Ty::Texture(texture, kind) => texture_name(texture, kind),
            Ty::Pointer(memory, position) => {
                let access = if memory.space == Space::Storage && memory.is_writable { ", read_write" } else { "" };
                format!("ptr<{}, {}{access}>", memory.space.name(), self.name(self.pointees[position as usize]))
            }
            Ty::Composite(position) => match self.composites[position as usize].1 {
                Parts::Members(name, _) => name.into(),
                Parts::Elements(elements) => {
                    let length = match elements.length {
                        Length::Fixed(length) => format!(", {length}"),
                        Length::Runtime => String::new(),
                        Length::Override(_) => ", an override".into(),
                    };
                    match elements.sequence {
                        Sequence::Array => format!("array<{}{length}>", self.name(elements.ty)),
                        Sequence::Bindings => format!("binding_array<{}{length}>", self.name(elements.ty)),
                        Sequence::Buffer => length.get(2..).map_or("buffer".into(), |bytes| format!("buffer<{bytes}>")),
                    }
                }
            },
        }
    }
}

fn texture_name(texture: TextureType, kind: TextureKind) -> String {
    let (family, arguments) = match kind {
        TextureKind::External => return "texture_external".into(),
        TextureKind::Depth => ("depth_", String::new()),
        TextureKind::Storage(access, Some(format)) => ("storage_", format!("<{}, {}>", format.name(), access.name())),
        _ => ("", format!("<{}>", texture.channel.name())),
    };
    let multisampled = if texture.multisampled { "multisampled_" } else { "" };
    let arrayed = if texture.arrayed { "_array" } else { "" };
    format!("texture_{family}{multisampled}{}{arrayed}{arguments}", texture.dimension.name())
}
