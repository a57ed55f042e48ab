//! Making composites, and taking them apart.

use super::operands::{Class, mismatch};
use super::{Exit, Operation, Translator, Val};
use crate::shader::{Lanes, Outcome};
use crate::spirv::binary::take;
use crate::spirv::errors::{invalid, unsupported};
use crate::spirv::ids::{Constant, Def};
use crate::spirv::pool::Size;
use crate::spirv::types::{Kind, Sequence, TypeId};
use std::ops::Range;
use warpline_ir::IntCond;

/// As a component of a shuffle.
const UNDEFINED_LANE: u32 = u32::MAX;

impl Translator<'_, '_> {
    pub(super) fn construct(&mut self, it: Operation) -> Outcome<Val> {
        let ty = self.ty(it.result_type)?;
        if self.reader.types[ty].leaves.is_none() {
            let slot = self.new_slot(ty, it.result_type)?;
            return self.write_parts(slot, it.operands).map(|()| Val::Memory(slot));
        }
        if let Some(fragment) = self.reader.types[ty].fragment {
            let element = self.exactly(take::<1>(it.operands)?.0[0], fragment.lane, 1)?[0];
            return Ok(Val::Lanes(smallvec::smallvec![element; self.reader.types[ty].leaves().len()]));
        }
        let mut lanes = Lanes::new();
        for (position, &part) in it.operands.iter().enumerate() {
            lanes.extend(match self.reader.types[ty].members().get(position) {
                Some(member) => self.lanes(part, member.ty)?,
                None => self.numbers(part, Class::Any)?.1,
            });
        }
        Ok(Val::Lanes(lanes))
    }

    /// The type of the part that these indexes lead to, and where its scalars are among those of `ty`.
    fn leaves_of_part(&self, mut ty: TypeId, indexes: &[u32]) -> Outcome<(TypeId, Range<usize>)> {
        let (types, mut first) = (&self.reader.types, 0);
        for &index in indexes {
            (ty, first) = match types[ty].kind {
                Kind::Struct(ref members) if let Some(it) = members.get(index as usize) => {
                    (it.ty, first + it.first_leaf)
                }
                Kind::Sequence(Sequence { element, length: Some(Size::Fixed(length)), .. }) if index < length => {
                    (element, first + index as usize * types[element].leaves().len())
                }
                _ => return Err(invalid(format_args!("the composite has no part {index}"))),
            };
        }
        Ok((ty, first..first + types[ty].leaves().len()))
    }

    pub(super) fn extract(&mut self, it: Operation) -> Outcome<Val> {
        let ([mut whole], mut indexes) = take(it.operands)?;
        // A part of a constant needs no table.
        while let (Def::Constant(_, Constant::Parts(parts)), [index, rest @ ..]) =
            (self.reader.ids.get(whole)?, indexes)
            && let Some(&part) = parts.get(*index as usize)
        {
            (whole, indexes) = (part, rest);
        }
        match self.value(whole)? {
            (ty, Val::Lanes(lanes)) => Ok(Val::Lanes(Lanes::from_slice(&lanes[self.leaves_of_part(ty, indexes)?.1]))),
            (_, Val::Memory(address)) => {
                let part = indexes.iter().try_fold(address, |address, &index| self.part(address, index))?;
                let is_scalarised = self.reader.types[part.ty].leaves.is_some();
                if is_scalarised { self.load_lanes(part).map(Val::Lanes) } else { Ok(Val::Memory(part)) }
            }
            (_, Val::Pointer(_)) => Err(mismatch(whole)),
        }
    }

    pub(super) fn insert(&mut self, it: Operation) -> Outcome<Val> {
        let (ty, ([part, whole], indexes)) = (self.ty(it.result_type)?, take(it.operands)?);
        if self.reader.types[ty].leaves.is_some() {
            let (mut lanes, (part_ty, range)) = (self.lanes(whole, ty)?, self.leaves_of_part(ty, indexes)?);
            lanes[range].copy_from_slice(&self.lanes(part, part_ty)?);
            return Ok(Val::Lanes(lanes));
        }
        self.need_memory()?;
        let slot = self.new_slot(ty, it.result_type)?;
        self.write(slot, whole)?;
        let place = indexes.iter().try_fold(slot, |address, &index| self.part(address, index))?;
        self.write(place, part).map(|()| Val::Memory(slot))
    }

    fn need_memory(&self) -> Outcome {
        if matches!(self.exit, Exit::Pool) {
            Err(unsupported("arrays in operations on specialisation constants"))
        } else {
            Ok(())
        }
    }

    pub(super) fn shuffle(&mut self, it: Operation) -> Outcome<Val> {
        let ([first, second], components) = take(it.operands)?;
        let mut lanes = self.numbers(first, Class::Any)?.1;
        lanes.extend(self.numbers(second, Class::Any)?.1);
        let lane = |&at: &u32| {
            let lane = lanes.get(if at == UNDEFINED_LANE { 0 } else { at as usize });
            lane.copied().ok_or_else(|| invalid(format_args!("the vectors have no lane {at}")))
        };
        components.iter().map(lane).collect::<Outcome<_>>().map(Val::Lanes)
    }

    /// An index that is out of bounds, or negative, chooses the last lane.
    pub(super) fn dynamic_lane(&mut self, it: Operation) -> Outcome<Lanes> {
        let ([vector, second], rest) = take(it.operands)?;
        let (shape, lanes) = self.numbers(vector, Class::Any)?;
        let last = lanes.len() - 1;
        if it.op == spirv::Op::VectorExtractDynamic {
            let index = self.scalar(second, Class::Int)?;
            let chosen = (0..last).fold(lanes[last], |chosen, at| {
                let is_this = self.b.icmp(IntCond::Eq, index, at as i64);
                self.b.select(is_this, lanes[at], chosen)
            });
            return Ok(smallvec::smallvec![chosen]);
        }
        let (new, index) = (self.exactly(second, shape.lane, 1)?[0], self.scalar(take::<1>(rest)?.0[0], Class::Int)?);
        Ok(Lanes::from_iter(lanes.iter().enumerate().map(|(at, &old)| {
            let is_this = self.b.icmp(if at == last { IntCond::Uge } else { IntCond::Eq }, index, at as i64);
            self.b.select(is_this, new, old)
        })))
    }

    pub(super) fn select(&mut self, it: Operation) -> Outcome<Val> {
        let (ty, [condition, yes, no]) = (self.ty(it.result_type)?, take(it.operands)?.0);
        let (_, tests) = self.numbers(condition, Class::Bool)?;
        if self.reader.types[ty].leaves.is_none() {
            self.need_memory()?;
            let [yes, no] = [self.in_memory(yes, ty)?, self.in_memory(no, ty)?];
            let chosen = self.b.select(tests[0], yes, no);
            return Ok(Val::Memory(self.local_address(chosen, ty)));
        }
        self.refuse_handles(ty)?;
        let (yes, no) = (self.lanes(yes, ty)?, self.lanes(no, ty)?);
        if tests.len() != 1 && tests.len() != yes.len() {
            return Err(mismatch(condition));
        }
        Ok(Val::Lanes((0..yes.len()).map(|at| self.b.select(tests[at % tests.len()], yes[at], no[at])).collect()))
    }
}
