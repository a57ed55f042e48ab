//! The named parts of a block, for the reflection and for the code that a target writes.

use super::Reader;
use super::pool::Size;
use super::types::{Kind, Sequence, TypeId};
use crate::shader::{Outcome, ScalarKind};
use warpline_ir::{Member, Type};

impl Reader<'_> {
    /// Arrays of structs and of arrays are left out.
    pub fn members(&mut self, block: TypeId, binding: (u32, u32)) -> Outcome<Vec<Member>> {
        let (mut members, mut pending) = (Vec::new(), vec![(block, String::new(), 0)]);
        while let Some((ty, name, start)) = pending.pop() {
            self.spend((1 + name.len() / 8) * (1 + self.types[ty].members().len()))?;
            for (position, member) in self.types[ty].members().iter().enumerate().rev() {
                let Size::Fixed(offset) = member.offset else { continue };
                let own = self.annotations.name(member.target).unwrap_or_else(|| format!("member_{position}"));
                pending.push((member.ty, if ty == block { own } else { format!("{name}.{own}") }, start + offset));
            }
            if let Some((ty, kind, count, stride)) = self.run_of_vectors(ty) {
                members.push(Member {
                    binding,
                    name,
                    offset: start,
                    ty,
                    signed: kind == ScalarKind::Sint,
                    count,
                    stride,
                });
            }
        }
        Ok(members)
    }

    /// The type, the kind, the number and the stride of the scalars or vectors that a type is made of, if they are evenly
    /// spaced. A row-major matrix is made of its rows.
    fn run_of_vectors(&self, ty: TypeId) -> Option<(Type, ScalarKind, u32, u32)> {
        let own = &self.types[ty];
        if let Some(numbers) = own.numbers.filter(|numbers| numbers.kind != ScalarKind::Bool) {
            let offset_of = |leaf: usize| own.leaves().get(leaf).map_or(0, |leaf| leaf.1);
            let by_rows = numbers.columns > 1 && offset_of(1) != numbers.lane.bytes();
            let (lanes, count) =
                if by_rows { (numbers.columns, numbers.rows) } else { (numbers.rows, numbers.columns) };
            let stride = offset_of(if by_rows { 1 } else { numbers.rows });
            return Some((numbers.lane.with_lanes(lanes as u32)?, numbers.kind, count as u32, stride));
        }
        if matches!(own.kind, Kind::Pointer(pointer) if pointer.is_physical()) {
            return Some((Type::I64, ScalarKind::Uint, 1, 0));
        }
        let Kind::Sequence(Sequence { element, stride: Size::Fixed(stride), length }) = own.kind else { return None };
        let length = length.and_then(|length| self.pool.number(length)).unwrap_or(0);
        match self.types[element].numbers.and_then(|_| self.run_of_vectors(element))? {
            (ty, kind, _, 0) => Some((ty, kind, length, stride)),
            (ty, kind, count, step) => {
                (count.checked_mul(step)? == stride).then_some((ty, kind, count.checked_mul(length)?, step))
            }
        }
    }
}
