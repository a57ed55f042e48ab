//! How each type lies in memory, and which scalars make it up.
//!
//! A type has the layout that its decorations give, and otherwise WGSL's. A member that is decorated as a padded or a
//! row-major matrix gets a type of its own, so an address needs nothing but its type to be followed.

use super::annotations::Target;
use super::errors::{invalid, refusal};
use super::pool::{Pool, Size};
use crate::shader::{Outcome, ScalarKind};
use spirv::{ImageFormat, StorageClass};
use std::ops::Index;
use warpline_ir::{Op, PrimaryMap, TextureType, Type, entity_impl};

/// A struct with more scalars is kept in memory, as every array is.
const MAX_LEAVES: usize = 64;
/// SPIR-V's own limit for structs. It bounds every recursion over a type.
const MAX_DEPTH: u32 = 255;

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
    depth: u32,
}

impl Ty {
    /// A type that has no bytes.
    pub fn opaque(kind: Kind, leaves: &[Type]) -> Self {
        Self {
            kind,
            numbers: None,
            leaves: Some(leaves.iter().map(|&leaf| (leaf, 0)).collect()),
            size: Size::Fixed(0),
            least_size: 0,
            align: 1,
            scalar_align: 1,
            open_steps: 0,
            has_runtime_array: false,
            has_padding: false,
            has_volatile: false,
            depth: 0,
        }
    }

    pub fn unsupported(what: &'static str) -> Self {
        Self::opaque(Kind::Unsupported(what), &[])
    }

    /// A boolean takes a word, as in WGSL: a byte would need atomics in a shader's shared memory.
    pub fn scalar(lane: Type, kind: ScalarKind) -> Self {
        let bytes = if lane == Type::I1 { 4 } else { lane.bytes() };
        let numbers = Some(Numbers { lane, kind, rows: 1, columns: 1 });
        Self { numbers, ..Self::opaque(Kind::Scalar, &[lane]).with_bytes(bytes, bytes) }
    }

    fn with_bytes(self, size: u32, align: u32) -> Self {
        Self { size: Size::Fixed(size), least_size: size, align, scalar_align: align, ..self }
    }

    pub fn leaves(&self) -> &[(Type, u32)] {
        self.leaves.as_deref().unwrap_or_default()
    }

    pub fn members(&self) -> &[Member] {
        if let Kind::Struct(members) = &self.kind { members } else { &[] }
    }

    /// Takes on what follows from having `part` at a multiple of `step` bytes.
    fn contain(&mut self, part: &Ty, step: Size) -> Outcome {
        let granted = if let Size::Fixed(step) = step { 1 << (step | part.align).trailing_zeros() } else { part.align };
        if granted < part.scalar_align {
            return Err(invalid("an offset or a stride is no multiple of its scalars' size"));
        }
        (self.align, self.scalar_align) = (self.align.max(granted), self.scalar_align.max(part.scalar_align));
        self.open_steps |= part.open_steps;
        self.has_runtime_array |= part.has_runtime_array;
        self.has_padding |= part.has_padding;
        self.has_volatile |= part.has_volatile;
        self.depth = self.depth.max(part.depth + 1);
        if self.depth > MAX_DEPTH {
            return Err(refusal(format!("types nest more than {MAX_DEPTH} deep"), "flatten the innermost"));
        }
        Ok(())
    }

    /// What it makes of a type to have this one in it, if that cannot be read.
    fn obstacle(&self) -> Outcome<Option<&'static str>> {
        Ok(match self.kind {
            Kind::Nothing => return Err(invalid("a part of this type is void or a function")),
            Kind::Unsupported(what) => Some(what),
            _ if self.leaves().iter().any(|leaf| leaf.0.is_handle()) => {
                Some("arrays or structs of textures or samplers")
            }
            _ => None,
        })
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

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// As a value, a pointer to a handle is that handle. One to what ends in a run-time array comes with the bytes that
    /// are left in its buffer.
    pub fn pointer(&self, pointer: Pointer) -> Ty {
        let (kind, pointee) = (Kind::Pointer(pointer), &self[pointer.pointee]);
        match pointee.kind {
            Kind::Unsupported(what) => Ty::unsupported(what),
            Kind::Handle(_) => Ty { leaves: pointee.leaves.clone(), ..Ty::opaque(kind, &[]) },
            _ if pointee.has_runtime_array => {
                Ty { leaves: Some([(Type::PTR, 0), (Type::I32, 8)].into()), ..Ty::opaque(kind, &[]).with_bytes(16, 8) }
            }
            _ => Ty::opaque(kind, &[Type::PTR]).with_bytes(8, 8),
        }
    }

    /// A vector of `count` scalars or a matrix of as many vectors, which are `stride` bytes apart if that is given.
    pub fn numbers(&self, element: TypeId, count: u32, stride: Option<u32>) -> Outcome<Ty> {
        let part = &self[element];
        if let Some(what) = part.obstacle()? {
            return Ok(Ty::unsupported(what));
        }
        let numbers = match (part.numbers, count as usize) {
            (Some(it @ Numbers { rows: 1, .. }), rows @ 2..=4) => Numbers { rows, ..it },
            (Some(it @ Numbers { columns: 1, kind: ScalarKind::Float, .. }), columns @ 2..=4) => {
                Numbers { columns, ..it }
            }
            (Some(Numbers { rows: 1, .. }), 5..) => return Ok(Ty::unsupported("vectors of more than four lanes")),
            _ => return Err(invalid("a vector has two to four scalars, and a matrix as many vectors of floats")),
        };
        let stride = stride.unwrap_or(part.align);
        let size = stride.checked_mul(count - 1).and_then(|start| start.checked_add(part.least_size));
        let size =
            size.filter(|&size| size <= i32::MAX as u32).ok_or_else(|| invalid("a matrix's stride is too large"))?;
        let sequence = Sequence { element, stride: Size::Fixed(stride), length: Some(Size::Fixed(count)) };
        let leaves =
            (0..count).flat_map(|at| part.leaves().iter().map(move |&(ty, offset)| (ty, at * stride + offset)));
        let mut ty = Ty::opaque(Kind::Sequence(sequence), &[]).with_bytes(size, 1);
        ty.contain(part, sequence.stride)?;
        (ty.numbers, ty.leaves) = (Some(numbers), Some(leaves.collect()));
        ty.has_padding = size != numbers.count() as u32 * ty.scalar_align;
        if numbers.columns == 1 && !ty.has_padding {
            ty.align *= count.next_power_of_two();
        }
        Ok(ty)
    }

    pub fn array(&self, pool: &mut Pool, element: TypeId, length: Option<Size>, stride: Option<u32>) -> Outcome<Ty> {
        let part = &self[element];
        if part.has_runtime_array {
            return Ok(Ty::unsupported(super::variables::BINDING_ARRAYS));
        }
        if let Some(what) = part.obstacle()? {
            return Ok(Ty::unsupported(what));
        }
        if stride == Some(0) || length.is_none() && part.least_size == 0 {
            return Err(invalid("an array's stride is 0"));
        }
        let least_stride = stride.unwrap_or(part.least_size.next_multiple_of(part.align));
        let stride = match stride {
            Some(stride) => Size::Fixed(stride),
            None if matches!(part.kind, Kind::Sequence(_)) && part.numbers.is_none() => part.size,
            None => pool.round_up(part.size, part.align)?,
        };
        let mut ty = Ty::opaque(Kind::Sequence(Sequence { element, stride, length }), &[]);
        ty.contain(part, stride)?;
        (ty.leaves, ty.size) = (None, pool.combine(Op::Mul, stride, length.unwrap_or(Size::Fixed(1)))?);
        ty.has_padding |= stride != part.size;
        ty.has_runtime_array = length.is_none();
        match length {
            Some(Size::Fixed(length)) => ty.least_size = least_stride.saturating_mul(length).min(i32::MAX as u32),
            _ => (ty.least_size, ty.open_steps) = (least_stride, ty.open_steps | least_stride),
        }
        Ok(ty)
    }

    /// `members` have their offsets if `is_explicit`, and get them otherwise.
    pub fn structure(&self, pool: &mut Pool, mut members: Box<[Member]>, is_explicit: bool) -> Outcome<Ty> {
        let (mut ty, mut leaves) = (Ty::opaque(Kind::Nothing, &[]), Some(Vec::new()));
        for member in &mut members {
            let part = &self[member.ty];
            if let Some(what) = part.obstacle()? {
                return Ok(Ty::unsupported(what));
            }
            if ty.has_runtime_array {
                return Err(invalid("a run-time array is not its struct's last member"));
            }
            if !is_explicit {
                member.offset = pool.round_up(ty.size, part.align)?;
            }
            ty.contain(part, member.offset)?;
            ty.has_padding |= member.offset != ty.size;
            ty.has_volatile |= member.is_volatile;
            let end = pool.combine(Op::Add, member.offset, part.size)?;
            ty.size = if is_explicit { pool.combine(Op::UMax, ty.size, end)? } else { end };

            let start = if let Size::Fixed(offset) = member.offset { offset } else { ty.least_size };
            ty.least_size = ty.least_size.max(start.saturating_add(part.least_size).min(i32::MAX as u32));
            ty.open_steps |= if part.open_steps != 0 { start } else { 0 };
            leaves = leaves
                .filter(|leaves| part.leaves.as_ref().is_some_and(|more| leaves.len() + more.len() <= MAX_LEAVES));
            if let Some(leaves) = &mut leaves {
                member.first_leaf = leaves.len();
                leaves.extend(part.leaves().iter().map(|&(leaf, offset)| (leaf, start + offset)));
            }
        }
        Ok(Ty { kind: Kind::Struct(members), leaves: leaves.map(Vec::into), ..ty })
    }

    /// A matrix, or an array of them, with this stride between its columns or else its rows. Any other type stays.
    pub fn with_matrix_layout(&mut self, pool: &mut Pool, id: TypeId, stride: u32, by_rows: bool) -> Outcome<TypeId> {
        let Kind::Sequence(sequence) = self[id].kind else { return Ok(id) };
        let ty = match (self[id].numbers, &self[sequence.element].kind) {
            (Some(Numbers { columns: 1, .. }), _) => return Ok(id),
            (Some(numbers), &Kind::Sequence(Sequence { element: lane, .. })) if by_rows => {
                let column = self.numbers(lane, numbers.rows as u32, Some(stride))?;
                let column = self.add(column);
                self.numbers(column, numbers.columns as u32, Some(numbers.lane.bytes()))?
            }
            (Some(_), _) if sequence.stride == Size::Fixed(stride) => return Ok(id),
            (Some(numbers), _) => self.numbers(sequence.element, numbers.columns as u32, Some(stride))?,
            (None, _) => match self.with_matrix_layout(pool, sequence.element, stride, by_rows)? {
                element if element == sequence.element => return Ok(id),
                element => self.array(pool, element, sequence.length, pool.number(sequence.stride))?,
            },
        };
        Ok(self.add(ty))
    }
}
