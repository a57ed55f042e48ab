//! The attributes that wait for their declaration.

use super::{Checker, Operand};
use crate::wgsl::code::InstId;
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::syntax::{Attribute, Numeric};
use crate::wgsl::types::Scalar;

/// A declaration takes those that it can have, and any that is left is an error.
#[derive(Default)]
pub struct Attributes {
    /// Each with its number, if it has one.
    given: Vec<(Attribute, u32, Position)>,
    pub workgroup_size: Option<[InstId; 3]>,
}

impl Attributes {
    /// Takes the attribute that `read` makes something of.
    pub fn find<T>(&mut self, read: impl Fn(Attribute, u32) -> Option<T>) -> Option<T> {
        let found =
            self.given.iter().enumerate().find_map(|(position, given)| Some((position, read(given.0, given.1)?)));
        found.map(|(position, value)| (self.given.remove(position), value).1)
    }

    pub fn take(&mut self, wanted: Numeric) -> Option<u32> {
        self.find(|attribute, number| matches!(attribute, Attribute::Number(own) if own == wanted).then_some(number))
    }

    pub fn has(&mut self, wanted: Attribute) -> bool {
        self.find(|attribute, _| is_same(attribute, wanted).then_some(())).is_some()
    }

    pub fn finish(&self) -> Outcome {
        let Some(&(.., at)) = self.given.first() else { return Ok(()) };
        fail!(at, "this attribute does not apply here")
    }
}

/// Whether two are the same attribute, whatever their arguments. The stages count as one.
fn is_same(one: Attribute, other: Attribute) -> bool {
    match (one, other) {
        (Attribute::Number(one), Attribute::Number(other)) => one == other,
        _ => std::mem::discriminant(&one) == std::mem::discriminant(&other),
    }
}

impl Checker<'_, '_> {
    pub fn attribute(&mut self, attribute: Attribute, at: Position) -> Outcome {
        if self.attributes.given.iter().any(|given| is_same(given.0, attribute)) {
            fail!(at, "this repeats or contradicts an attribute before it");
        }
        let mut number = 0;
        if let Attribute::Number(which) = attribute {
            let operand = self.pop();
            let operand = self.concrete_integer(operand)?;
            let Some(Ok(given)) = self.integer(operand, 0).map(u32::try_from) else {
                fail!(operand.at, "`@{}` takes a constant that is not negative", Numeric::ALL[which as usize].1);
            };
            number = given;
        } else if let Attribute::WorkgroupSize(count) = attribute {
            let sides = self.pop_many(count.into());
            self.attributes.workgroup_size = Some(self.workgroup_size(&sides, at)?);
        }
        self.attributes.given.push((attribute, number, at));
        Ok(())
    }

    fn workgroup_size(&mut self, sides: &[Operand], at: Position) -> Outcome<[InstId; 3]> {
        let common = sides.iter().try_fold(Scalar::AbstractInt, |common, side| common.common(side.ty.scalar()?));
        let Some(scalar @ (Scalar::I32 | Scalar::U32)) = common.map(Scalar::concrete) else {
            return Err(self.no_overload("@workgroup_size", sides, at));
        };
        let one = self.number(scalar, 1, at);
        let mut size = [self.inst(one); 3];
        for (inst, &side) in size.iter_mut().zip(sides) {
            let side = self.coerce(side, scalar.into())?;
            if side.is_runtime() || self.has_lane(side, |threads| threads < 1) {
                fail!(side.at, "a workgroup's size must be positive, and made of constants and overrides");
            }
            *inst = self.inst(side);
        }
        Ok(size)
    }
}
