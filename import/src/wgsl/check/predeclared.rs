//! The names that WGSL declares: types, built-in functions, and the words of template lists.

use super::Form;
use super::builtins::CALLEES;
pub use super::builtins::Callee;
use crate::wgsl::types::{Scalar, Sequence, Shape, Space, Ty};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;
use warpline_ir::{Channel, Dimension, TexelFormat, TextureAccess, TextureKind, TextureType};

/// What makes a type of a template list.
#[derive(Clone, Copy)]
pub enum Generator {
    Numbers { columns: u8, rows: u8 },
    Sequence(Sequence),
    Atomic,
    Pointer,
    Texture(TextureType),
}

static BUILTINS: LazyLock<FxHashMap<&str, &Callee>> =
    LazyLock::new(|| CALLEES.iter().map(|callee| (callee.name, callee)).collect());

pub(super) fn find(name: &str) -> Option<(Form, Ty)> {
    let form = match name {
        _ if let Some(&callee) = BUILTINS.get(name) => Form::Builtin(callee),
        "array" => Form::Generator(Generator::Sequence(Sequence::Array)),
        "buffer" => Form::Generator(Generator::Sequence(Sequence::Buffer)),
        "binding_array" => Form::Generator(Generator::Sequence(Sequence::Bindings)),
        "atomic" => Form::Generator(Generator::Atomic),
        "ptr" => Form::Generator(Generator::Pointer),
        "sampler" | "sampler_comparison" => return Some((Form::Type, Ty::Sampler { comparison: name != "sampler" })),
        _ if let Some(found) = numbers(name).or_else(|| texture(name.strip_prefix("texture_")?)) => return Some(found),
        _ if let Some(&space) = Space::DECLARABLE.iter().find(|space| space.name() == name) => Form::Space(space),
        _ if let Some(access) = TextureAccess::from_name(name) => Form::Access(access),
        _ => Form::Format(TexelFormat::from_name(name)?),
    };
    Some((form, Ty::Void))
}

/// A name such as `u32`, `vec3` or `mat4x4f`.
fn numbers(name: &str) -> Option<(Form, Ty)> {
    let (columns, rows, suffix) = match *name.as_bytes() {
        [b'v', b'e', b'c', rows @ b'2'..=b'4', ref suffix @ ..] => (1, rows - b'0', suffix),
        [b'm', b'a', b't', columns @ b'2'..=b'4', b'x', rows @ b'2'..=b'4', ref suffix @ ..] => {
            (columns - b'0', rows - b'0', suffix)
        }
        _ => {
            let scalar = Scalar::ALL.into_iter().find(|scalar| scalar.name() == name && !scalar.is_abstract())?;
            return Some((Form::Type, scalar.into()));
        }
    };
    let scalar = match (suffix, columns) {
        ([], _) => return Some((Form::Generator(Generator::Numbers { columns, rows }), Ty::Void)),
        (b"f", _) => Scalar::F32,
        (b"h", _) => Scalar::F16,
        (b"i", 1) => Scalar::I32,
        (b"u", 1) => Scalar::U32,
        _ => return None,
    };
    Some((Form::Type, Ty::Numbers(Shape { scalar, columns, rows })))
}

/// What follows `texture_`.
fn texture(mut name: &str) -> Option<(Form, Ty)> {
    let mut texture = TextureType::new(Dimension::D2, Channel::F32);
    if name == "external" {
        return Some((Form::Type, Ty::Texture(texture, TextureKind::External)));
    }
    let [is_depth, storage, multisampled] =
        ["depth_", "storage_", "multisampled_"].map(|word| name.strip_prefix(word).map(|rest| name = rest).is_some());
    let layer = name.strip_suffix("_array");
    texture = TextureType {
        dimension: Dimension::from_name(layer.unwrap_or(name))?,
        arrayed: layer.is_some(),
        storage,
        multisampled,
        ..texture
    };
    let exists = match texture.dimension {
        Dimension::D2 => !(multisampled && (storage || texture.arrayed) || storage && is_depth),
        Dimension::Cube => !multisampled && !storage,
        _ => !multisampled && !is_depth && !texture.arrayed,
    };
    exists.then_some(match is_depth {
        true => (Form::Type, Ty::Texture(texture, TextureKind::Depth)),
        false => (Form::Generator(Generator::Texture(texture)), Ty::Void),
    })
}
