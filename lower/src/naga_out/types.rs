//! naga's types. Integers are unsigned, and converted where an operation reads a sign.

use super::NagaEmitter;
use crate::shader::program::Field;
use naga::{ArraySize, Handle, Scalar, ScalarKind, Span, StructMember, TypeInner, VectorSize};
use std::num::NonZeroU32;
use warpline_ir::Type;

pub type TypeHandle = Handle<naga::Type>;

/// The type of one lane.
pub fn scalar(ty: Type) -> Scalar {
    match ty.lane() {
        Type::I1 => Scalar::BOOL,
        lane if lane.is_float() => Scalar { kind: ScalarKind::Float, width: lane.bytes() as u8 },
        lane => Scalar { kind: ScalarKind::Uint, width: lane.bytes() as u8 },
    }
}

pub fn signed(ty: Type) -> Scalar {
    Scalar { kind: ScalarKind::Sint, ..scalar(ty) }
}

pub fn vector_size(ty: Type) -> Option<VectorSize> {
    [None, Some(VectorSize::Bi), Some(VectorSize::Tri), Some(VectorSize::Quad)][ty.lanes() as usize - 1]
}

/// At least one element.
pub fn fixed_size(length: u32) -> ArraySize {
    ArraySize::Constant(NonZeroU32::new(length).unwrap_or(NonZeroU32::MIN))
}

impl NagaEmitter {
    pub(super) fn add_type(&mut self, inner: TypeInner) -> TypeHandle {
        self.module.types.insert(naga::Type { name: None, inner }, Span::UNDEFINED)
    }

    pub(super) fn ty(&mut self, ty: Type) -> TypeHandle {
        let scalar = scalar(ty);
        self.add_type(vector_size(ty).map_or(TypeInner::Scalar(scalar), |size| TypeInner::Vector { size, scalar }))
    }

    pub(super) fn vector(&mut self, lane: Type, lanes: u32) -> TypeHandle {
        self.ty(lane.with_lanes(lanes).unwrap_or(lane))
    }

    pub(super) fn array(&mut self, element: Type, is_atomic: bool, size: ArraySize) -> TypeHandle {
        let base = if is_atomic { self.add_type(TypeInner::Atomic(scalar(element))) } else { self.ty(element) };
        self.add_type(TypeInner::Array { base, size, stride: element.bytes() })
    }

    /// The uniform block's type.
    pub(super) fn uniform_block(&mut self, fields: &[Field]) -> TypeHandle {
        let member = |field: &Field| {
            let (name, ty) = (Some(self.name_unless_many(&field.name, "field")), self.ty(field.ty));
            StructMember { name, ty, binding: None, offset: field.offset }
        };
        let members = fields.iter().map(member).collect();
        let end = fields.last().map_or(0, |last| last.offset + last.ty.bytes());
        let inner = TypeInner::Struct { members, span: end.next_multiple_of(16) };
        self.module.types.insert(naga::Type { name: Some("Params".into()), inner }, Span::UNDEFINED)
    }
}
