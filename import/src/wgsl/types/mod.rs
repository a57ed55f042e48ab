//! WGSL's types.

mod layout;
mod names;
mod scalar;

pub use layout::Facts;
pub use scalar::Scalar;

use super::code::{InstId, Io};
use super::syntax::Symbol;
use rustc_hash::FxHashMap;
use warpline_ir::{TextureKind, TextureType};

/// Equal types are equal values.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Ty {
    /// What a call gives that returns nothing.
    #[default]
    Void,
    Numbers(Shape),
    Atomic(Shape),
    /// An array, a struct or a buffer, by its position among the [`Types`].
    Composite(u32),
    /// With the position of what it points to.
    Pointer(Memory, u32),
    Texture(TextureType, TextureKind),
    Sampler {
        comparison: bool,
    },
}

/// A scalar, a vector (one column) or a matrix.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Shape {
    pub scalar: Scalar,
    pub columns: u8,
    pub rows: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Function,
    Private,
    Workgroup,
    Uniform,
    Storage,
    Immediate,
    Handle,
}

/// Where a reference or a pointer leads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Memory {
    pub space: Space,
    pub is_writable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Length {
    Fixed(u32),
    /// The bound buffer gives it.
    Runtime,
    /// This expression over overrides gives it.
    Override(InstId),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sequence {
    Array,
    /// Bytes that only `bufferView` reads. Its element is `Void`.
    Buffer,
    /// wgpu's `binding_array`.
    Bindings,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Elements {
    pub sequence: Sequence,
    pub ty: Ty,
    pub length: Length,
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub name: &'a str,
    pub ty: Ty,
    pub offset: u32,
    /// The position of its first scalar among the struct's.
    pub first_scalar: u32,
    pub io: Io,
}

enum Parts<'a> {
    Elements(Elements),
    Members(&'a str, Vec<Member<'a>>),
}

/// The types that do not fit in a [`Ty`].
#[derive(Default)]
pub struct Types<'a> {
    composites: Vec<(Facts, Parts<'a>)>,
    sequences: FxHashMap<Elements, Ty>,
    pointees: Vec<Ty>,
    pointee_positions: FxHashMap<Ty, u32>,
    /// The structs that built-in functions return: each with its name and the type of its first member.
    results: Vec<(&'a str, Ty, Ty)>,
    /// The position of each member of each declared struct.
    pub member_positions: FxHashMap<(Ty, Symbol), u32>,
}

impl Shape {
    pub fn lanes(self) -> usize {
        usize::from(self.columns * self.rows)
    }

    pub fn is_scalar(self) -> bool {
        self.rows == 1
    }

    pub fn is_matrix(self) -> bool {
        self.columns > 1
    }

    /// This shape, of another scalar.
    pub fn of(self, scalar: Scalar) -> Ty {
        Ty::Numbers(Self { scalar, ..self })
    }
}

impl Ty {
    pub const BOOL: Self = Self::vector(Scalar::Bool, 1);
    pub const I32: Self = Self::vector(Scalar::I32, 1);
    pub const U32: Self = Self::vector(Scalar::U32, 1);
    pub const F32: Self = Self::vector(Scalar::F32, 1);

    /// With one row, a scalar.
    pub const fn vector(scalar: Scalar, rows: u8) -> Self {
        Self::Numbers(Shape { scalar, columns: 1, rows })
    }

    pub fn numbers(self) -> Option<Shape> {
        if let Self::Numbers(shape) = self { Some(shape) } else { None }
    }

    /// The shape of what is known to be numbers or an atomic.
    pub fn shape(self) -> Shape {
        match self {
            Self::Numbers(shape) | Self::Atomic(shape) => shape,
            _ => Shape { scalar: Scalar::Bool, columns: 1, rows: 1 },
        }
    }

    pub fn scalar(self) -> Option<Scalar> {
        self.numbers().filter(|shape| shape.is_scalar()).map(|shape| shape.scalar)
    }

    pub fn is_handle(self) -> bool {
        matches!(self, Self::Texture(..) | Self::Sampler { .. })
    }
}

impl From<Scalar> for Ty {
    fn from(scalar: Scalar) -> Self {
        Self::vector(scalar, 1)
    }
}

impl Memory {
    /// With the space's default access mode.
    pub fn new(space: Space) -> Self {
        Self { space, is_writable: matches!(space, Space::Function | Space::Private | Space::Workgroup) }
    }
}

impl<'a> Types<'a> {
    fn add(&mut self, facts: Facts, parts: Parts<'a>) -> Ty {
        self.composites.push((facts, parts));
        Ty::Composite(self.composites.len() as u32 - 1)
    }

    pub fn sequence(&mut self, elements: Elements) -> Ty {
        if let Some(&known) = self.sequences.get(&elements) {
            return known;
        }
        let ty = self.add(self.sequence_facts(elements), Parts::Elements(elements));
        self.sequences.insert(elements, ty);
        ty
    }

    pub fn array(&mut self, ty: Ty, length: u32) -> Ty {
        self.sequence(Elements { sequence: Sequence::Array, ty, length: Length::Fixed(length) })
    }

    /// A new struct. Each member comes with its `@align` and `@size`, and is given its place.
    pub fn structure(&mut self, name: &'a str, members: &[(Member<'a>, Option<u32>, Option<u32>)]) -> Ty {
        let (facts, members) = self.place_members(members);
        self.add(facts, Parts::Members(name, members))
    }

    /// The struct that `modf`, `frexp` or `atomicCompareExchangeWeak` returns, as `name` says, for this type.
    pub fn result(&mut self, name: &'a str, first: Ty) -> Ty {
        if let Some(known) = self.results.iter().find(|known| (known.0, known.1) == (name, first)) {
            return known.2;
        }
        let exponent = if first.shape().scalar.is_abstract() { Scalar::AbstractInt } else { Scalar::I32 };
        let members = match name {
            Self::MODF => [("fract", first), ("whole", first)],
            Self::FREXP => [("fract", first), ("exp", first.shape().of(exponent))],
            _ => [("old_value", first), ("exchanged", Ty::BOOL)],
        };
        let ty = self.structure(name, &members.map(|(name, ty)| (Member::new(name, ty, Io::default()), None, None)));
        self.results.push((name, first, ty));
        ty
    }

    pub const MODF: &'static str = "__modf_result";
    pub const FREXP: &'static str = "__frexp_result";
    pub const EXCHANGE: &'static str = "__atomic_compare_exchange_result";

    pub fn pointer(&mut self, memory: Memory, pointee: Ty) -> Ty {
        let position = self.pointee_positions.entry(pointee).or_insert_with(|| {
            self.pointees.push(pointee);
            self.pointees.len() as u32 - 1
        });
        Ty::Pointer(memory, *position)
    }

    pub fn pointee(&self, ty: Ty) -> Option<(Memory, Ty)> {
        if let Ty::Pointer(memory, position) = ty { Some((memory, self.pointees[position as usize])) } else { None }
    }

    fn parts(&self, ty: Ty) -> Option<&Parts<'a>> {
        if let Ty::Composite(position) = ty { Some(&self.composites[position as usize].1) } else { None }
    }

    pub fn members(&self, ty: Ty) -> Option<&[Member<'a>]> {
        if let Parts::Members(_, members) = self.parts(ty)? { Some(members) } else { None }
    }

    /// What an index chooses from: an array's elements, a matrix's columns or a vector's lanes.
    pub fn elements(&self, ty: Ty) -> Option<Elements> {
        let (ty, length) = match ty {
            Ty::Numbers(Shape { rows: 1, .. }) => return None,
            Ty::Numbers(Shape { scalar, columns: 1, rows }) => (scalar.into(), rows),
            Ty::Numbers(Shape { scalar, columns, rows }) => (Ty::vector(scalar, rows), columns),
            _ => return if let &Parts::Elements(elements) = self.parts(ty)? { Some(elements) } else { None },
        };
        Some(Elements { sequence: Sequence::Array, ty, length: Length::Fixed(length.into()) })
    }

    /// The abstract scalar that a type is made of, if it is abstract.
    pub fn abstract_scalar(&self, ty: Ty) -> Option<Scalar> {
        Some(self.facts(ty).first_scalar).filter(|scalar| scalar.is_abstract())
    }

    /// An abstract type, made of another scalar.
    pub fn with_scalar(&mut self, ty: Ty, scalar: Scalar) -> Ty {
        match self.parts(ty) {
            None => ty.shape().of(scalar),
            Some(&Parts::Elements(elements)) => {
                let ty = self.with_scalar(elements.ty, scalar);
                self.sequence(Elements { ty, ..elements })
            }
            Some(&Parts::Members(name, ref members)) => self.result(name, members[0].ty.shape().of(scalar)),
        }
    }

    pub fn concrete(&mut self, ty: Ty) -> Ty {
        self.abstract_scalar(ty).map_or(ty, |scalar| self.with_scalar(ty, scalar.concrete()))
    }

    /// Whether a value of one type is taken where the other is wanted.
    pub fn converts(&mut self, from: Ty, to: Ty) -> bool {
        from == to || {
            let wanted = self.facts(to).first_scalar;
            self.abstract_scalar(from).is_some_and(|own| own.converts_to(wanted))
                && self.with_scalar(from, wanted) == to
        }
    }
}

impl<'a> Member<'a> {
    /// One that has no place yet.
    pub fn new(name: &'a str, ty: Ty, io: Io) -> Self {
        Self { name, ty, offset: 0, first_scalar: 0, io }
    }
}
