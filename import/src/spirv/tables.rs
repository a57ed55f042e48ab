//! Constants that are kept in memory, as the contents of globals.

use super::Reader;
use super::binary::Id;
use super::errors::{invalid, refusal};
use super::ids::{Constant, Def};
use super::pool::Size;
use super::types::{Kind, TypeId};
use crate::shader::Outcome;
use spirv::Decoration;
use warpline_ir::{Global, GlobalId, Init, Space};

impl Reader<'_> {
    /// The global that holds a constant in the layout of `ty`, unless a specialisation constant is in it.
    pub fn table(&mut self, constant: Id, ty: TypeId) -> Outcome<Option<GlobalId>> {
        if let Some(&known) = self.tables.get(&(constant, ty)) {
            return Ok(known);
        }
        let contents = self.contents(constant, ty)?.zip(self.pool.number(self.types[ty].size));
        let table =
            contents.map(|(init, size)| self.add_global(constant, Space::Global, (size, self.types[ty].align), init));
        self.tables.insert((constant, ty), table);
        Ok(table)
    }

    /// The table that a variable can be, if it is an array or the like and promises to keep its initial value.
    pub fn unwritten_table(&mut self, variable: Id, ty: TypeId, initializer: Option<Id>) -> Outcome<Option<GlobalId>> {
        let is_table = self.types[ty].leaves.is_none() && self.annotations.has(variable, Decoration::NonWritable);
        initializer.filter(|_| is_table).map_or(Ok(None), |constant| self.table(constant, ty))
    }

    /// A constant's bytes, if they are known now.
    pub fn contents(&mut self, constant: Id, ty: TypeId) -> Outcome<Option<Init>> {
        let Some(size) = self.pool.number(self.types[ty].size) else { return Ok(None) };
        if let Def::Constant(_, Constant::Zero) = self.ids.get(constant)? {
            return Ok(Some(Init::Zero));
        }
        self.contents_room = self.contents_room.checked_sub(size.into()).ok_or_else(|| {
            let message = format!("the shader's constants take more than {} MiB", Global::MAX_CONTENTS >> 20);
            refusal(message, "pass large data in a buffer")
        })?;
        let mut bytes = vec![0; size as usize];
        let mut pending = vec![(constant, ty, 0)];
        while let Some((constant, ty, start)) = pending.pop() {
            match self.ids.get(constant)? {
                Def::Constant(_, Constant::Zero) => {}
                Def::Constant(_, Constant::Lanes(span))
                    if self.ids.scalars(span).len() == self.types[ty].leaves().len() =>
                {
                    for (&value, &(leaf, offset)) in self.ids.scalars(span).iter().zip(self.types[ty].leaves()) {
                        let Some(bits) = self.pool.bits(value) else { return Ok(None) };
                        let place =
                            bytes.get_mut(start + offset as usize..).and_then(|it| it.get_mut(..leaf.bytes() as usize));
                        let place = place.ok_or_else(|| invalid("a constant's elements overlap"))?;
                        place.copy_from_slice(&bits.to_le_bytes()[..place.len()]);
                    }
                }
                Def::Constant(_, Constant::Parts(parts)) => {
                    self.check_part_count(ty, parts.len())?;
                    self.spend(parts.len())?;
                    for (position, &part) in (0..).zip(parts) {
                        let (ty, Size::Fixed(offset)) = self.part(ty, position)? else { return Ok(None) };
                        pending.push((part, ty, start + offset as usize));
                    }
                }
                _ => return Err(self.ids.is_not(constant, "a constant of the right type")),
            }
        }
        Ok(Some(Init::Bytes(self.module.add_data(&bytes))))
    }

    /// The type and the offset of the member or element at this position.
    pub fn part(&mut self, ty: TypeId, position: u32) -> Outcome<(TypeId, Size)> {
        let is_within = |length: Size| self.pool.number(length).is_none_or(|length| position < length);
        match self.types[ty].kind {
            Kind::Struct(ref members) if let Some(member) = members.get(position as usize) => {
                Ok((member.ty, member.offset))
            }
            Kind::Sequence(sequence) if sequence.length.is_some_and(is_within) => {
                Ok((sequence.element, self.pool.combine(warpline_ir::Op::Mul, sequence.stride, Size::Fixed(position))?))
            }
            _ => Err(invalid(format_args!("the composite has no part {position}"))),
        }
    }
}
