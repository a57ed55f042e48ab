//! What each value's number stands for, and how an instruction names its operands.
//!
//! The numbers run through the entities, the module's constants, and then the current function's parameters, constants
//! and results. An instruction counts back from its own, and adds the type of an operand that is yet to be defined.

use super::constants::Constants;
use super::stream::Operands;
use super::{Reader, damaged, entry};
use crate::llvm::code::Val;
use crate::llvm::error::Result;
use crate::llvm::types::{Ty, address_space};
use rustc_hash::FxHashMap;
use warpline_ir::Block;

#[derive(Default)]
pub struct Locals {
    pub params: Vec<Val>,
    pub constants: Constants,
    results: Vec<Val>,
    /// Stand-ins for the results that were used before their definitions.
    expected: FxHashMap<u32, Val>,
    /// By number, those that have been mentioned.
    pub blocks: Vec<Option<Block>>,
}

pub enum Slot<'a> {
    Entity(usize),
    /// Its type, code and operands.
    Constant(u64, u64, &'a [u64]),
    Local(Val),
    Undefined,
}

/// A value for which no code has been written yet. That is done in the order of the text, so both give the same IR.
#[derive(Clone, Copy)]
pub struct Operand {
    pub id: u32,
    pub ty: Ty,
}

impl Reader<'_> {
    /// The number of the first parameter.
    pub(super) fn first_local(&self) -> usize {
        self.outline.entities.len() + self.outline.constants.len()
    }

    /// The number that the next result gets.
    #[inline]
    pub(super) fn next_id(&self) -> u32 {
        let Locals { params, constants, results, .. } = &self.locals;
        (self.first_local() + params.len() + constants.len() + results.len()) as u32
    }

    #[inline]
    pub(super) fn slot(&self, id: u64) -> Slot<'_> {
        let Locals { params, constants, results, .. } = &self.locals;
        let constant = |(ty, code, operands)| Slot::Constant(ty, code, operands);
        let Some(index) = id.checked_sub(self.outline.entities.len() as u64) else { return Slot::Entity(id as usize) };
        let slot = match index.checked_sub(self.outline.constants.len() as u64) {
            None => self.outline.constants.get(index).map(constant),
            Some(index) => match index.checked_sub(params.len() as u64) {
                None => Some(Slot::Local(params[index as usize])),
                Some(index) => match index.checked_sub(constants.len() as u64) {
                    None => constants.get(index).map(constant),
                    Some(index) => results.get(index as usize).copied().map(Slot::Local),
                },
            },
        };
        slot.unwrap_or(Slot::Undefined)
    }

    /// The type of a value, if it has been defined.
    #[inline]
    pub(super) fn type_of(&mut self, id: u32) -> Result<Option<Ty>> {
        Ok(match self.slot(id.into()) {
            Slot::Entity(index) => Some(Ty::ptr(address_space(self.outline.entities[index].space)?)),
            Slot::Constant(ty, ..) => Some(self.value_type(ty)?),
            Slot::Local(val) => Some(val.ty),
            Slot::Undefined => None,
        })
    }

    #[inline]
    pub(super) fn relative_id(&self, operands: &mut Operands) -> Result<u32> {
        Ok(self.next_id().wrapping_sub(operands.next()? as u32))
    }

    /// Reads an operand whose type the instruction implies.
    #[inline]
    pub(super) fn operand(&self, operands: &mut Operands, ty: Ty) -> Result<Operand> {
        Ok(Operand { id: self.relative_id(operands)?, ty })
    }

    /// Reads an operand of any type.
    #[inline]
    pub(super) fn typed_operand(&mut self, operands: &mut Operands) -> Result<Operand> {
        let id = self.relative_id(operands)?;
        let ty = match self.type_of(id)? {
            Some(ty) => ty,
            None => self.value_type(operands.next()?)?,
        };
        Ok(Operand { id, ty })
    }

    #[inline]
    pub(super) fn value(&mut self, Operand { id, ty }: Operand) -> Result<Val> {
        let val = match self.slot(id.into()) {
            Slot::Local(val) => val,
            Slot::Undefined => *self.locals.expected.entry(id).or_insert_with(|| self.out.code.stand_in(ty)),
            Slot::Entity(_) | Slot::Constant(..) => self.constant(id.into())?,
        };
        // One short record can name many large values.
        self.out.code.check_growth()?;
        self.out.code.expect_type(val.ty, ty).map(|()| val)
    }

    /// Reads an operand whose type the instruction implies, and gives its value.
    #[inline]
    pub(super) fn next_value(&mut self, operands: &mut Operands, ty: Ty) -> Result<Val> {
        self.value(self.operand(operands, ty)?)
    }

    /// Reads an operand of any type, and gives its value.
    #[inline]
    pub(super) fn typed_value(&mut self, operands: &mut Operands) -> Result<Val> {
        let operand = self.typed_operand(operands)?;
        self.value(operand)
    }

    /// Gives the next number to an instruction's result.
    #[inline]
    pub(super) fn define(&mut self, val: Val) -> Result<()> {
        if let Some(stand_in) = self.locals.expected.remove(&self.next_id()) {
            self.out.code.expect_type(val.ty, stand_in.ty)?;
            self.out.code.replace_stand_in(stand_in, val);
        }
        self.locals.results.push(val);
        Ok(())
    }

    pub(super) fn block(&mut self, number: u64) -> Result<Block> {
        entry(&self.locals.blocks, number, "block")?;
        Ok(*self.locals.blocks[number as usize].get_or_insert_with(|| self.out.code.body.add_block()))
    }
}

impl Locals {
    pub fn check_all_defined(&self) -> Result<()> {
        if self.expected.is_empty() { Ok(()) } else { Err(damaged("a value is used and not defined")) }
    }
}
