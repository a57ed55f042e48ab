//! How each of a shader's types lies in memory, and which scalars make it up.

use naga::{ArraySize, Handle, Override, Scalar, ScalarKind, TypeInner};
use smallvec::SmallVec;
use warpline_ir::{Layout, Type};

/// A larger struct is kept in memory, as every array is.
const MAX_SCALARISED_BYTES: u32 = 256;
/// naga's limit on a type, so offsets fit an `i32`. Only a variable that no target has room for saturates here.
const MAX_BYTES: u32 = i32::MAX as u32;

/// The type of a value, or of what a pointer points to.
#[derive(Clone, Copy)]
pub enum Ty {
    /// A scalar, a vector (one column) or a matrix.
    Numbers { scalar: Scalar, columns: u32, rows: u32 },
    /// An array or a struct, by its position among the module's types.
    Composite(usize),
    /// A texture, a sampler or the like.
    Opaque,
}

pub enum Parts {
    None,
    /// With no length if the bound buffer gives it.
    Elements {
        ty: Ty,
        stride: u32,
        length: Option<u32>,
    },
    Members(Vec<Member>),
}

#[derive(Clone, Copy)]
pub struct Member {
    pub ty: Ty,
    pub offset: u32,
    /// The position of its first scalar among the struct's.
    pub first_leaf: u32,
}

/// What is known of any type.
#[derive(Clone, Copy)]
pub struct Facts {
    /// With one element in a run-time array.
    pub layout: Layout,
    /// How many scalars a value has; `None` if it is kept in memory.
    pub leaves: Option<u32>,
    pub has_padding: bool,
    pub has_bool: bool,
    /// The stride of the run-time array that it ends in.
    pub open_stride: Option<u32>,
}

/// The type and offset of each scalar of a value.
pub type Leaves = SmallVec<[(Type, u32); 16]>;

pub struct Types(Vec<(Ty, Facts, Parts)>);

pub fn scalar_type(scalar: Scalar) -> Type {
    match (scalar.kind, scalar.width) {
        (ScalarKind::Bool, _) => Type::I1,
        (ScalarKind::Float, 2) => Type::F16,
        (ScalarKind::Float, 4) => Type::F32,
        (ScalarKind::Float | ScalarKind::AbstractFloat, _) => Type::F64,
        (_, width) => Type::int(u32::from(width) * 8).unwrap_or(Type::I32),
    }
}

/// A boolean takes a word, as in WGSL: a byte would need atomics in a shader's shared memory.
fn scalar_bytes(scalar: Scalar) -> u32 {
    if scalar.kind == ScalarKind::Bool { 4 } else { scalar.width.into() }
}

fn column_bytes(scalar: Scalar, rows: u32) -> u32 {
    scalar_bytes(scalar) * rows.next_power_of_two()
}

impl Ty {
    pub fn vector(scalar: Scalar, rows: u32) -> Self {
        Self::Numbers { scalar, columns: 1, rows }
    }

    /// Any type but an array or a struct.
    pub fn simple(inner: &TypeInner) -> Self {
        match *inner {
            TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => Self::vector(scalar, 1),
            TypeInner::Vector { size, scalar } => Self::vector(scalar, size as u32),
            TypeInner::Matrix { columns, rows, scalar } => {
                Self::Numbers { scalar, columns: columns as u32, rows: rows as u32 }
            }
            _ => Self::Opaque,
        }
    }

    /// Of numbers: their scalar, columns and rows.
    pub fn shape(self) -> (Scalar, usize, usize) {
        match self {
            Self::Numbers { scalar, columns, rows } => (scalar, columns as usize, rows as usize),
            _ => (Scalar::U32, 1, 1),
        }
    }
}

impl Types {
    /// `length_of` gives the length of an array that an override sizes.
    pub fn new(module: &naga::Module, length_of: impl Fn(Handle<Override>) -> u32) -> Self {
        let mut types = Self(Vec::with_capacity(module.types.len()));
        for (handle, ty) in module.types.iter() {
            let composite = Ty::Composite(handle.index());
            let entry = match ty.inner {
                TypeInner::Array { base, size, stride } => {
                    let length = match size {
                        ArraySize::Constant(length) => Some(length.get()),
                        ArraySize::Pending(length) => Some(length_of(length)),
                        ArraySize::Dynamic => None,
                    };
                    let (facts, parts) = types.array(types.of(base), stride, length);
                    (composite, facts, parts)
                }
                TypeInner::Struct { ref members, span } => {
                    let (facts, parts) = types.structure(members, span);
                    (composite, facts, parts)
                }
                ref inner => (Ty::simple(inner), types.facts(Ty::simple(inner)), Parts::None),
            };
            types.0.push(entry);
        }
        types
    }

    fn array(&self, ty: Ty, stride: u32, length: Option<u32>) -> (Facts, Parts) {
        let element @ Facts { layout: Layout { size, align }, .. } = self.facts(ty);
        let stride = if element.has_bool { size.next_multiple_of(align) } else { stride };
        let facts = Facts {
            layout: Layout { size: stride.saturating_mul(length.unwrap_or(1)).min(MAX_BYTES), align },
            leaves: None,
            has_padding: element.has_padding || stride != size,
            has_bool: element.has_bool,
            open_stride: length.is_none().then_some(stride),
        };
        (facts, Parts::Elements { ty, stride, length })
    }

    /// No host sees a struct with a boolean, so that is laid out afresh.
    fn structure(&self, members: &[naga::StructMember], span: u32) -> (Facts, Parts) {
        let has_bool = members.iter().any(|member| self.facts(self.of(member.ty)).has_bool);
        let layout = Layout { size: 0, align: 1 };
        let mut facts = Facts { layout, leaves: Some(0), has_padding: false, has_bool, open_stride: None };
        let mut placed = Vec::with_capacity(members.len());
        for member in members {
            let (ty, end) = (self.of(member.ty), facts.layout.size);
            let own = self.facts(ty);
            let offset = if has_bool { end.next_multiple_of(own.layout.align) } else { member.offset };
            placed.push(Member { ty, offset, first_leaf: facts.leaves.unwrap_or(0) });
            facts.leaves = facts.leaves.zip(own.leaves).map(|(before, more)| before + more);
            facts.has_padding |= own.has_padding || offset != end;
            facts.open_stride = own.open_stride;
            facts.layout.size = offset.saturating_add(own.layout.size).min(MAX_BYTES);
            facts.layout.align = facts.layout.align.max(own.layout.align);
        }
        let end = facts.layout.size;
        facts.layout.size = if has_bool { end.next_multiple_of(facts.layout.align) } else { span.max(end) };
        facts.has_padding |= facts.layout.size != end;
        facts.leaves = facts.leaves.filter(|_| facts.layout.size <= MAX_SCALARISED_BYTES);
        (facts, Parts::Members(placed))
    }

    pub fn of(&self, handle: Handle<naga::Type>) -> Ty {
        self.0[handle.index()].0
    }

    pub fn facts(&self, ty: Ty) -> Facts {
        if let Ty::Composite(position) = ty {
            return self.0[position].1;
        }
        let (scalar, columns, rows) = ty.shape();
        let (columns, rows) = (columns as u32, rows as u32);
        let align = column_bytes(scalar, rows);
        Facts {
            layout: Layout { size: if columns == 1 { scalar_bytes(scalar) * rows } else { align * columns }, align },
            leaves: Some(columns * rows),
            has_padding: columns > 1 && rows == 3,
            has_bool: scalar.kind == ScalarKind::Bool,
            open_stride: None,
        }
    }

    pub fn members(&self, ty: Ty) -> Option<&[Member]> {
        let Ty::Composite(position) = ty else { return None };
        if let Parts::Members(members) = &self.0[position].2 { Some(members) } else { None }
    }

    /// Of an array, a matrix or a vector: the type, stride and number of what an index chooses.
    pub fn elements(&self, ty: Ty) -> (Ty, u32, Option<u32>) {
        match ty {
            Ty::Numbers { scalar, columns: 1, rows } => (Ty::vector(scalar, 1), scalar_bytes(scalar), Some(rows)),
            Ty::Numbers { scalar, columns, rows } => {
                (Ty::vector(scalar, rows), column_bytes(scalar, rows), Some(columns))
            }
            Ty::Composite(position) if let Parts::Elements { ty, stride, length } = self.0[position].2 => {
                (ty, stride, length)
            }
            _ => (Ty::Opaque, 0, Some(1)),
        }
    }

    /// The member or element at a constant position.
    pub fn part(&self, ty: Ty, position: u32) -> Member {
        if let Some(members) = self.members(ty) {
            return members[position as usize];
        }
        let (ty, stride, length) = self.elements(ty);
        let position = position.min(length.map_or(0, |length| length - 1));
        let first_leaf = position.saturating_mul(self.facts(ty).leaves.unwrap_or(0));
        Member { ty, offset: position.saturating_mul(stride).min(MAX_BYTES), first_leaf }
    }

    /// The scalars of a type that is not kept in memory.
    pub fn leaves(&self, ty: Ty) -> Leaves {
        let mut leaves = Leaves::new();
        let mut pending: SmallVec<[(Ty, u32); 8]> = smallvec::smallvec![(ty, 0)];
        while let Some((ty, start)) = pending.pop() {
            if let Ty::Numbers { scalar, columns, rows } = ty {
                for column in (0..columns).map(|column| start + column * column_bytes(scalar, rows)) {
                    leaves.extend((0..rows).map(|row| (scalar_type(scalar), column + row * scalar_bytes(scalar))));
                }
            }
            pending
                .extend(self.members(ty).unwrap_or_default().iter().rev().map(|part| (part.ty, start + part.offset)));
        }
        leaves
    }

    /// A power of two that divides every size at which a buffer of this type has whole elements.
    pub fn granule(&self, ty: Ty) -> u32 {
        let facts = self.facts(ty);
        let tail = self.members(ty).and_then(|members| members.last()).filter(|_| facts.open_stride.is_some());
        let sizes = facts.layout.size | facts.open_stride.unwrap_or(0) | tail.map_or(0, |tail| tail.offset);
        1 << (sizes | 16).trailing_zeros()
    }
}
