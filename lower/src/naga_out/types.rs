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

    /// The uniform block's type, and each field's position among its members. naga's WGSL states no offsets, so
    /// members fill the gaps.
    pub(super) fn uniform_block(&mut self, fields: &[Field]) -> (TypeHandle, Vec<u32>) {
        let (mut members, mut positions) = (Vec::new(), Vec::new());
        let mut end = 0u32;
        for field in fields {
            while self.is_wgsl && end.next_multiple_of(field.ty.bytes()) < field.offset {
                let gap = field.offset - end;
                let (ty, size) = match (end % 16, end % 4) {
                    (0, _) if gap >= 16 => {
                        let quad = Type::I32.with_lanes(4).unwrap_or_default();
                        (self.array(quad, false, fixed_size(gap / 16)), gap / 16 * 16)
                    }
                    (_, 0) if gap >= 4 => (self.ty(Type::I32), 4),
                    _ => (self.ty(Type::F16), 2),
                };
                members.push(StructMember { name: Some("padding".into()), ty, binding: None, offset: end });
                end += size;
            }
            positions.push(members.len() as u32);
            let (name, ty) = (Some(self.name_unless_many(&field.name, "field")), self.ty(field.ty));
            members.push(StructMember { name, ty, binding: None, offset: field.offset });
            end = field.offset + field.ty.bytes();
        }
        let inner = TypeInner::Struct { members, span: end.next_multiple_of(16) };
        (self.module.types.insert(naga::Type { name: Some("Params".into()), inner }, Span::UNDEFINED), positions)
    }
}
