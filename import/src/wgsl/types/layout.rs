//! How each type lies in memory, and which scalars make it up.

use super::{Elements, Length, Member, Scalar, Sequence, Shape, Ty, Types};
use crate::wgsl::code::Io;
use smallvec::SmallVec;
use warpline_ir::Layout;

/// A larger struct is kept in memory, as every array is.
const MAX_SCALARISED_BYTES: u32 = 256;

/// What is known of any type. Counts saturate.
#[derive(Clone, Copy)]
pub struct Facts {
    /// With one element in an array whose length is not fixed. Its alignment is that of the numbers in it.
    pub layout: Layout,
    /// With `@align` heeded.
    pub align: u32,
    pub scalars: u32,
    pub first_scalar: Scalar,
    /// Its members, with those of its members.
    pub members: u32,
    pub depth: u16,
    /// Whether a value is a list of the IR's values, rather than bytes in memory.
    pub is_scalarised: bool,
    /// Whether it may be a member or an element.
    pub is_plain: bool,
    pub has_padding: bool,
    pub has_bool: bool,
    pub has_atomic: bool,
    pub has_array: bool,
    /// That of the array that it ends in, or else fixed.
    pub length: Length,
}

/// The type and offset of each scalar of a value.
pub type Leaves = SmallVec<[(Scalar, u32); 16]>;

impl Facts {
    const OPAQUE: Self = Self {
        layout: Layout { size: 0, align: 1 },
        align: 1,
        scalars: 0,
        first_scalar: Scalar::Bool,
        members: 0,
        depth: 0,
        is_scalarised: true,
        is_plain: false,
        has_padding: false,
        has_bool: false,
        has_atomic: false,
        has_array: false,
        length: Length::Fixed(1),
    };

    /// Whether its size is known only when the shader runs, or when its pipeline is made.
    pub fn is_open(&self) -> bool {
        !matches!(self.length, Length::Fixed(_))
    }

    /// Whether there are values of it, to make, load and store.
    pub fn is_constructible(&self) -> bool {
        self.is_plain && !self.has_atomic && !self.is_open()
    }

    /// The bytes from one element of this type to the next.
    pub fn stride(&self) -> u32 {
        round_up(self.layout.size, self.align)
    }
}

fn round_up(bytes: u32, align: u32) -> u32 {
    bytes.saturating_add(align - 1) & !(align - 1)
}

fn column_bytes(shape: Shape) -> u32 {
    shape.scalar.bytes() * u32::from(shape.rows + u8::from(shape.rows == 3))
}

impl<'a> Types<'a> {
    #[inline]
    pub fn facts(&self, ty: Ty) -> Facts {
        let shape = match ty {
            Ty::Composite(position) => return self.composites[position as usize].0,
            Ty::Numbers(shape) | Ty::Atomic(shape) => shape,
            _ => return Facts::OPAQUE,
        };
        let (align, scalars) = (column_bytes(shape), shape.lanes() as u32);
        let size = if shape.is_matrix() { align * u32::from(shape.columns) } else { shape.scalar.bytes() * scalars };
        Facts {
            layout: Layout { size, align },
            align,
            scalars,
            first_scalar: shape.scalar,
            is_plain: true,
            has_padding: shape.is_matrix() && shape.rows == 3,
            has_bool: shape.scalar == Scalar::Bool,
            has_atomic: matches!(ty, Ty::Atomic(_)),
            ..Facts::OPAQUE
        }
    }

    pub(super) fn sequence_facts(&self, Elements { sequence, ty, length }: Elements) -> Facts {
        let (element, count) = (self.facts(ty), if let Length::Fixed(count) = length { count } else { 1 });
        match sequence {
            Sequence::Bindings => Facts { depth: element.depth + 1, ..Facts::OPAQUE },
            Sequence::Buffer => {
                let size = if let Length::Fixed(bytes) = length { bytes } else { 4 };
                Facts { layout: Layout { size, align: 16 }, is_scalarised: false, length, ..Facts::OPAQUE }
            }
            Sequence::Array => Facts {
                layout: Layout { size: element.stride().saturating_mul(count), ..element.layout },
                scalars: element.scalars.saturating_mul(count),
                depth: element.depth + 1,
                is_scalarised: false,
                has_padding: element.has_padding || element.stride() != element.layout.size,
                has_array: true,
                length,
                ..element
            },
        }
    }

    pub(super) fn place_members(&self, members: &[(Member<'a>, Option<u32>, Option<u32>)]) -> (Facts, Vec<Member<'a>>) {
        let first_scalar = self.facts(members[0].0.ty).first_scalar;
        let mut facts = Facts { is_plain: true, first_scalar, ..Facts::OPAQUE };
        let (mut placed, mut filled) = (Vec::with_capacity(members.len()), 0);
        for &(member, align, size) in members {
            let own = self.facts(member.ty);
            let align = align.unwrap_or(own.align);
            let offset = round_up(facts.layout.size, align);
            placed.push(Member { offset, first_scalar: facts.scalars, ..member });
            facts.layout.size = offset.saturating_add(size.unwrap_or(own.layout.size));
            facts.layout.align = facts.layout.align.max(own.layout.align);
            facts.align = facts.align.max(align);
            facts.scalars = facts.scalars.saturating_add(own.scalars);
            facts.members = facts.members.saturating_add(own.members + 1);
            facts.depth = facts.depth.max(own.depth + 1);
            facts.is_scalarised &= own.is_scalarised;
            facts.has_padding |= own.has_padding || offset != filled;
            facts.has_bool |= own.has_bool;
            facts.has_atomic |= own.has_atomic;
            facts.has_array |= own.has_array;
            facts.length = own.length;
            filled = offset.saturating_add(own.layout.size);
        }
        facts.layout.size = facts.stride();
        facts.has_padding |= facts.layout.size != filled;
        facts.is_scalarised &= facts.layout.size <= MAX_SCALARISED_BYTES;
        (facts, placed)
    }

    /// The member or the element at a position that is in range.
    pub fn part(&self, ty: Ty, position: u32) -> Member<'a> {
        if let Some(members) = self.members(ty) {
            return members[position as usize];
        }
        let ty = self.elements(ty).map_or(Ty::Void, |elements| elements.ty);
        let facts = self.facts(ty);
        let (offset, first_scalar) = (position * facts.stride(), position * facts.scalars);
        Member { name: "", ty, offset, first_scalar, io: Io::default() }
    }

    /// How many members or elements a type of fixed size has.
    pub fn part_count(&self, ty: Ty) -> u32 {
        match self.elements(ty) {
            Some(Elements { length: Length::Fixed(length), .. }) => length,
            _ => self.members(ty).map_or(0, |members| members.len() as u32),
        }
    }

    /// Visits the type and the offset of each scalar of a constructible type, in order.
    pub fn each_leaf(&self, ty: Ty, start: u32, visit: &mut dyn FnMut(Scalar, u32)) {
        if let Ty::Numbers(shape) = ty {
            for column in (0..shape.columns.into()).map(|column: u32| start + column * column_bytes(shape)) {
                (0..shape.rows.into()).for_each(|row: u32| visit(shape.scalar, column + row * shape.scalar.bytes()));
            }
            return;
        }
        for position in 0..self.part_count(ty) {
            let part = self.part(ty, position);
            self.each_leaf(part.ty, start + part.offset, visit);
        }
    }

    pub fn leaves(&self, ty: Ty) -> Leaves {
        let mut leaves = Leaves::new();
        self.each_leaf(ty, 0, &mut |scalar, offset| leaves.push((scalar, offset)));
        leaves
    }

    /// The offset and the stride of the array that a type ends in. A buffer's elements count as single bytes.
    pub fn tail(&self, ty: Ty) -> (u32, u32) {
        let last = self.members(ty).and_then(|members| members.last());
        let (offset, array) = last.map_or((0, ty), |last| (last.offset, last.ty));
        (offset, self.elements(array).map_or(1, |elements| self.facts(elements.ty).stride().max(1)))
    }

    /// A power of two that divides every size at which a buffer of this type has whole elements.
    pub fn granule(&self, ty: Ty) -> u32 {
        let facts = self.facts(ty);
        let (offset, stride) = if facts.is_open() && facts.is_plain { self.tail(ty) } else { (0, 0) };
        1 << (facts.layout.size | offset | stride | 16).trailing_zeros()
    }
}
