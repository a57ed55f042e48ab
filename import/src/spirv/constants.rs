//! Declaring constants.

use super::Reader;
use super::binary::{Id, take};
use super::errors::invalid;
use super::ids::{Constant, Def};
use super::pool::Size;
use super::types::{Kind, TypeId};
use crate::shader::{Lanes, Outcome};
use spirv::{BuiltIn, Decoration, Op};
use warpline_ir::{Builder, Type, Value};

impl<'a> Reader<'a> {
    /// An undefined value is zero too.
    pub fn declare_constant(&mut self, op: Op, operands: &'a [u32]) -> Outcome {
        let ([declared, id], rest) = take(operands)?;
        let ty = self.ids.ty(declared)?;
        if let Kind::Unsupported(what) = self.types[ty].kind {
            return self.ids.define(id, Def::Unsupported(what));
        }
        let constant = match op {
            Op::Undef | Op::ConstantNull => self.zero(ty),
            Op::ConstantComposite | Op::SpecConstantComposite => self.composite(ty, rest)?,
            Op::SpecConstantOp => super::code::specialization_operation(self, declared, rest)?,
            _ => self.scalar(op, id, ty, rest)?,
        };
        if let Constant::Lanes(span) = constant {
            let types = self.ids.scalars(span).iter().map(|&value| self.pool.body.ty(value));
            if self.types[ty].leaves.is_none() || !types.eq(self.types[ty].leaves().iter().map(|leaf| leaf.0)) {
                return Err(invalid(format_args!("%{id} does not have the scalars of its type")));
            }
            let is_size = || self.annotations.number(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32);
            if let &[x, y, z] = self.ids.scalars(span)
                && self.pool.body.ty(x) == Type::I32
                && is_size()
            {
                self.workgroup_size = Some([x, y, z].map(|side| self.size_of_value(side)));
            }
        }
        self.ids.define(id, Def::Constant(ty, constant))
    }

    pub fn zero(&mut self, ty: TypeId) -> Constant<'a> {
        let Some(leaves) = &self.types[ty].leaves else { return Constant::Zero };
        let zeros = Lanes::from_iter(leaves.iter().map(|&(leaf, _)| self.pool.body.constant(leaf, 0)));
        Constant::Lanes(self.ids.keep(&zeros))
    }

    fn scalar(&mut self, op: Op, id: Id, ty: TypeId, words: &[u32]) -> Outcome<Constant<'a>> {
        let numbers = self.types[ty].numbers.ok_or_else(|| invalid(format_args!("%{id} is no scalar")))?;
        let bits = match (op, numbers.lane.bits(), words) {
            (Op::ConstantTrue | Op::SpecConstantTrue, 1, []) => 1,
            (Op::ConstantFalse | Op::SpecConstantFalse, 1, []) => 0,
            (Op::Constant | Op::SpecConstant, 8..=32, &[low]) => u64::from(low) & numbers.lane.mask(),
            (Op::Constant | Op::SpecConstant, 64, &[low, high]) => u64::from(low) | u64::from(high) << 32,
            _ => return Err(invalid(format_args!("%{id} does not have the bits of its type"))),
        };
        let value = match op {
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse => self.pool.body.constant(numbers.lane, bits),
            _ => self.specialization_constant(id, numbers, bits)?,
        };
        Ok(Constant::Lanes(self.ids.keep(&[value])))
    }

    fn composite(&mut self, ty: TypeId, parts: &'a [Id]) -> Outcome<Constant<'a>> {
        let (is_scalarised, mut lanes) = (self.types[ty].leaves.is_some(), Lanes::new());
        for &part in parts {
            match self.ids.get(part)? {
                Def::Constant(_, Constant::Lanes(span)) if is_scalarised => {
                    lanes.extend_from_slice(self.ids.scalars(span))
                }
                Def::Constant(..) if !is_scalarised => {}
                _ => return Err(self.ids.is_not(part, "a constant of the right type")),
            }
        }
        if self.types[ty].fragment.is_some() {
            lanes = self.types[ty].leaves().iter().flat_map(|_| lanes.first().copied()).collect();
        }
        if !is_scalarised {
            self.check_part_count(ty, parts.len())?;
        }
        Ok(if is_scalarised { Constant::Lanes(self.ids.keep(&lanes)) } else { Constant::Parts(parts) })
    }

    /// That an array or a struct has this many parts.
    pub fn check_part_count(&self, ty: TypeId, count: usize) -> Outcome {
        let wanted = match self.types[ty].kind {
            Kind::Sequence(sequence) => {
                sequence.length.and_then(|length| self.pool.number(length)).map(|it| it as usize)
            }
            _ => Some(self.types[ty].members().len()),
        };
        if wanted == Some(count) { Ok(()) } else { Err(invalid("this has not as many parts as its type")) }
    }

    /// A constant's scalars in the pool, unless it is kept in memory or is no constant.
    pub fn constant_lanes(&self, id: Id) -> Option<&[Value]> {
        if let Ok(Def::Constant(_, Constant::Lanes(span))) = self.ids.get(id) {
            Some(self.ids.scalars(span))
        } else {
            None
        }
    }

    /// The bits of a scalar constant that no host can change.
    pub fn literal(&self, id: Id) -> Outcome<u32> {
        let bits = if let Some(&[value]) = self.constant_lanes(id) { self.pool.bits(value) } else { None };
        bits.and_then(|bits| bits.try_into().ok()).ok_or_else(|| self.ids.is_not(id, "a constant number"))
    }

    /// An integer constant as a length.
    pub fn size(&mut self, id: Id) -> Outcome<Size> {
        let Some(&[value]) =
            self.constant_lanes(id).filter(|lanes| lanes.iter().all(|&it| self.pool.body.ty(it).is_int()))
        else {
            return Err(self.ids.is_not(id, "an integer constant"));
        };
        Ok(self.size_of_value(value))
    }

    /// A size that specialisation makes 0 counts as 1, since such an array is often declared and then not used.
    pub fn size_of_value(&mut self, value: Value) -> Size {
        let entry = self.pool.body.entry();
        match self.pool.bits(value) {
            Some(bits) => Size::Fixed(bits.clamp(1, u32::MAX.into()) as u32),
            None => Size::Open(Builder::at_end(&mut self.pool.body, entry).resize_unsigned(Type::I32, value)),
        }
    }
}
