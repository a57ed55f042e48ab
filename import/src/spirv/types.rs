//! What is known of each type: how it lies in memory, and which scalars make it up.

use super::annotations::Target;
use super::matrices::Fragment;
use super::pool::Size;
use crate::shader::ScalarKind;
use spirv::{ImageFormat, StorageClass};
use std::ops::Index;
use warpline_ir::{PrimaryMap, TextureType, Type, entity_impl};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeId(u32);
entity_impl!(TypeId, "type");

/// The shape of a scalar, a vector (one column) or a matrix.
#[derive(Clone, Copy)]
pub struct Numbers {
    pub lane: Type,
    pub kind: ScalarKind,
    pub rows: usize,
    pub columns: usize,
}

impl Numbers {
    pub fn count(self) -> usize {
        self.rows * self.columns
    }
}

#[derive(Clone, Copy)]
pub struct Image {
    pub texture: TextureType,
    pub is_depth: bool,
    pub format: ImageFormat,
}

#[derive(Clone, Copy)]
pub struct Member {
    pub ty: TypeId,
    pub offset: Size,
    /// The position of its first scalar among the struct's.
    pub first_leaf: usize,
    /// What its name and decorations are found by.
    pub target: Target,
    pub is_volatile: bool,
}

/// The lanes of a vector, the columns of a matrix, or the elements of an array.
#[derive(Clone, Copy)]
pub struct Sequence {
    pub element: TypeId,
    pub stride: Size,
    /// `None` if the bound buffer gives it.
    pub length: Option<Size>,
}

#[derive(Clone, Copy)]
pub struct Pointer {
    pub class: StorageClass,
    pub pointee: TypeId,
    /// For stepping from one pointee to the next.
    pub stride: Option<u32>,
}

impl Pointer {
    /// Whether it is a buffer address, which a host can store and nothing bounds.
    pub fn is_physical(self) -> bool {
        self.class == StorageClass::PhysicalStorageBuffer
    }
}

pub enum Kind {
    /// Void, or a function's type.
    Nothing,
    Scalar,
    Sequence(Sequence),
    Struct(Box<[Member]>),
    Pointer(Pointer),
    /// An image, a sampler or both, as its leaves say.
    Handle(Option<Image>),
    /// It is an error only if it is used.
    Unsupported(&'static str),
}

pub struct Ty {
    pub kind: Kind,
    pub numbers: Option<Numbers>,
    /// What it is to `wmma`, if it is a cooperative matrix.
    pub fragment: Option<Fragment>,
    /// The type and offset of each scalar; `None` if a value is kept in memory.
    pub leaves: Option<Box<[(Type, u32)]>>,
    /// With one element in a run-time array.
    pub size: Size,
    /// The size if each open length is 1.
    pub least_size: u32,
    pub align: u32,
    /// That of its widest scalar, which is all that scalar layout keeps to.
    pub scalar_align: u32,
    /// The bitwise or of the strides and the offsets of its arrays whose lengths are not fixed.
    pub open_steps: u32,
    pub has_runtime_array: bool,
    pub has_padding: bool,
    pub has_volatile: bool,
    /// Whether a boolean, a cooperative matrix or a logical pointer is in it. No host sees such a type, so its
    /// decorations do not count.
    pub is_abstract: bool,
    /// An array's `ArrayStride`, which may suit only another layout of the matrices in it.
    pub stated_stride: Option<u32>,
    pub depth: u32,
}

impl Ty {
    /// A type that has no bytes.
    pub fn opaque(kind: Kind, leaves: &[Type]) -> Self {
        Self {
            numbers: None,
            fragment: None,
            leaves: Some(leaves.iter().map(|&leaf| (leaf, 0)).collect()),
            size: Size::Fixed(0),
            least_size: 0,
            align: 1,
            scalar_align: 1,
            open_steps: 0,
            has_runtime_array: false,
            has_padding: false,
            has_volatile: false,
            is_abstract: matches!(kind, Kind::Pointer(_)),
            stated_stride: None,
            depth: 0,
            kind,
        }
    }

    pub fn unsupported(what: &'static str) -> Self {
        Self::opaque(Kind::Unsupported(what), &[])
    }

    /// A boolean takes a word, as in WGSL: a byte would need atomics in a shader's shared memory.
    pub fn scalar(lane: Type, kind: ScalarKind) -> Self {
        let bytes = if lane == Type::I1 { 4 } else { lane.bytes() };
        let numbers = Some(Numbers { lane, kind, rows: 1, columns: 1 });
        Self { numbers, is_abstract: lane == Type::I1, ..Self::opaque(Kind::Scalar, &[lane]).with_bytes(bytes, bytes) }
    }

    pub fn with_bytes(self, size: u32, align: u32) -> Self {
        Self { size: Size::Fixed(size), least_size: size, align, scalar_align: align, ..self }
    }

    pub fn leaves(&self) -> &[(Type, u32)] {
        self.leaves.as_deref().unwrap_or_default()
    }

    pub fn members(&self) -> &[Member] {
        if let Kind::Struct(members) = &self.kind { members } else { &[] }
    }
}

#[derive(Default)]
pub struct Types(PrimaryMap<TypeId, Ty>);

impl Index<TypeId> for Types {
    type Output = Ty;

    #[inline]
    fn index(&self, id: TypeId) -> &Ty {
        &self.0[id]
    }
}

impl Types {
    pub fn add(&mut self, ty: Ty) -> TypeId {
        self.0.push(ty)
    }

    /// Gives a buffer address that was declared ahead its pointee. Returns whether it is one.
    pub fn complete(&mut self, id: TypeId, pointer: Pointer) -> bool {
        let is_waiting = matches!(self[id].kind, Kind::Pointer(it) if matches!(self[it.pointee].kind, Kind::Nothing) && it.is_physical());
        if is_waiting {
            self.0[id].kind = Kind::Pointer(pointer);
        }
        is_waiting
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}
