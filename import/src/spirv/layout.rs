//! Making composite types, and laying them out.
//!
//! A type has the layout that its decorations give, and otherwise WGSL's. A member that is decorated as a padded or a
//! row-major matrix gets a type of its own, so an address needs nothing but its type to be followed.

use super::errors::{invalid, refusal};
use super::pool::{Pool, Size};
use super::types::{Kind, Member, Numbers, Pointer, Sequence, Ty, TypeId, Types};
use crate::shader::{Outcome, ScalarKind};
use warpline_ir::{Op, Type};

/// A struct with more scalars is kept in memory, as every array is.
const MAX_LEAVES: usize = 64;
/// SPIR-V's own limit for structs. It bounds every recursion over a type.
const MAX_DEPTH: u32 = 255;

impl Ty {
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
        self.is_abstract |= part.is_abstract;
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

impl Types {
    /// As a value, a pointer to a handle is that handle. One to what ends in a run-time array comes with the bytes that
    /// are left in its buffer.
    pub fn pointer(&self, pointer: Pointer) -> Ty {
        let (kind, pointee) = (Kind::Pointer(pointer), &self[pointer.pointee]);
        match pointee.kind {
            Kind::Unsupported(what) => Ty::unsupported(what),
            _ if pointer.is_physical() => Ty { is_abstract: false, ..Ty::opaque(kind, &[Type::PTR]).with_bytes(8, 8) },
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
            _ if part.fragment.is_some() => return Err(invalid("a cooperative matrix is in a vector or a matrix")),
            (Some(it @ Numbers { rows: 1, .. }), rows @ 2..=4) => Numbers { rows, ..it },
            (Some(it @ Numbers { columns: 1, kind: ScalarKind::Float, .. }), columns @ 2..=4) => {
                Numbers { columns, ..it }
            }
            (Some(Numbers { rows: 1, .. }), 5..) => return Ok(Ty::unsupported("vectors of more than four lanes")),
            _ => return Err(invalid("a vector has two to four scalars, and a matrix as many vectors of floats")),
        };
        self.lanes(element, numbers, count, stride)
    }

    /// The type of this shape that has `count` of `element`.
    pub fn lanes(&self, element: TypeId, numbers: Numbers, count: u32, stride: Option<u32>) -> Outcome<Ty> {
        let part = &self[element];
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
        let stated_stride = stride.filter(|_| !part.is_abstract);
        let stride = stated_stride.filter(|&stride| stride >= part.least_size.max(1));
        let may_hold_matrices = matches!(part.kind, Kind::Sequence(_)) && part.numbers.is_none_or(|it| it.columns > 1);
        if stride != stated_stride && !may_hold_matrices || length.is_none() && part.least_size == 0 {
            return Err(invalid("an array's elements overlap"));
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
        (ty.has_runtime_array, ty.stated_stride) = (length.is_none(), stated_stride);
        match length {
            Some(Size::Fixed(length)) => ty.least_size = least_stride.saturating_mul(length).min(i32::MAX as u32),
            _ => (ty.least_size, ty.open_steps) = (least_stride, ty.open_steps | least_stride),
        }
        Ok(ty)
    }

    /// `members` have their offsets if `is_explicit`, and get them otherwise.
    pub fn structure(&self, pool: &mut Pool, mut members: Box<[Member]>, is_explicit: bool) -> Outcome<Ty> {
        let (mut ty, mut leaves) = (Ty::opaque(Kind::Nothing, &[]), Some(Vec::new()));
        let is_explicit = is_explicit && !members.iter().any(|member| self[member.ty].is_abstract);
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
                element => self.array(pool, element, sequence.length, self[id].stated_stride)?,
            },
        };
        Ok(self.add(ty))
    }
}
