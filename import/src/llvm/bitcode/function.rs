//! Reads a function's header, and drives the reading of its body.

use super::attributes::FUNCTION;
use super::codes::{block, inst};
use super::constants::Constants;
use super::metadata::Table;
use super::outline::{Details, Entity, value_names};
use super::stream::{Operands, Records, malformed, signed, text};
use super::values::{Locals, Operand};
use super::{Reader, damaged};
use crate::llvm::code::Val;
use crate::llvm::error::Result;
use crate::llvm::translate::{
    BodyReader, FunctionAttributes, Header, LaunchBounds, Parameter, Translator, finish_body,
};
use crate::llvm::types::Ty;
use rustc_hash::FxHashMap;
use std::ops::Range;
use warpline_ir::{Block, FuncId, Loc};

/// Reads one body.
struct Body<'r, 'a> {
    reader: &'r mut Reader<'a>,
    records: &'r Records,
    /// Pairs of a kind and a node, by the position of their instruction. The function's own have no position.
    attachments: FxHashMap<Option<u64>, &'r [u64]>,
    /// For each phi, its own number and its pairs of a value and a block.
    phis: Vec<(u32, &'r [[u64; 2]])>,
}

impl Reader<'_> {
    pub(super) fn header(&mut self, entity: &Entity) -> Result<Header> {
        let Details::Function { convention, attributes: list, .. } = entity.details else { return Err(malformed()) };
        let (mut header, signature) = (Header::new(), self.signature(entity.ty)?);
        header.apply(entity.linkage);
        header.apply(convention);
        self.result_attributes(list, |keyword| header.apply(keyword))?;
        (header.result, header.is_variadic) = (self.value_type(signature.result)?, signature.is_variadic);
        for (position, &id) in signature.params.iter().enumerate() {
            let (ty, mut attributes) = (self.value_type(id)?, self.param_attributes(list, position)?);
            self.spend(1 + self.out.code.types[ty].leaves as usize)?;
            if attributes.by_value == Some(Ty::VOID) {
                attributes.by_value = Some(self.pointee(id)?);
            }
            header.params.push(Parameter { ty, attributes });
        }
        Ok(header)
    }

    pub(super) fn function_definition(
        &mut self,
        entity: &Entity,
        func: FuncId,
        annotations: LaunchBounds,
    ) -> Result<()> {
        let Details::Function { attributes: list, body: Some(ref body), .. } = entity.details else {
            return Err(malformed());
        };
        let (bytes, info) = (self.bytes, &self.outline.info);
        let records = body.decode(bytes, info)?;
        let inner = |id| {
            let block = records.blocks.iter().find(|block| block.id == id);
            block.map_or_else(|| Ok(Records::default()), |block| block.decode(bytes, info))
        };
        self.locals = Locals::default();
        self.locals.constants = Constants::new(inner(block::CONSTANTS)?)?;
        self.metadata.enter_function(Table::new(inner(block::METADATA)?, bytes)?);
        let attachments = inner(block::ATTACHMENTS)?;
        let attachments = FxHashMap::from_iter(attachments.iter().map(|(_, operands)| match operands {
            [position, pairs @ ..] if pairs.len() % 2 == 0 => (Some(*position), pairs),
            pairs => (None, pairs),
        }));

        let (header, mut attributes) = (self.header(entity)?, FunctionAttributes::default());
        self.attributes(list, FUNCTION, |attribute| attributes.apply(attribute))?;
        attributes.bounds.merge(annotations);
        self.out.start_function(func, &header, attributes, records.len())?;
        for &[kind, node] in attachments.get(&None).map_or(&[][..], |pairs| pairs.as_chunks().0) {
            let kind = self.outline.metadata_kinds.get(&kind).map_or("", String::as_str);
            self.out.attach_to_function(&self.metadata, func, kind, self.metadata.number(node))?;
        }
        self.parameters(func, &header, &inner(block::VALUE_NAMES)?)?;

        let mut body = Body { reader: self, records: &records, attachments, phis: Vec::new() };
        body.blocks()?;
        finish_body(&mut body, func)
    }

    fn parameters(&mut self, func: FuncId, header: &Header, value_table: &Records) -> Result<()> {
        let mut names = vec![None; header.params.len()];
        for (value, name) in value_names(value_table) {
            if let Some(slot) = (value as usize).checked_sub(self.first_local()).and_then(|index| names.get_mut(index))
            {
                *slot = Some(text(name));
            }
        }
        for (param, name) in header.params.iter().zip(names) {
            self.locals.params.push(self.out.parameter(func, param, name.as_deref())?);
            self.out.code.check_growth()?;
        }
        self.out.end_parameters(func, header);
        Ok(())
    }
}

impl<'r> Body<'r, '_> {
    fn blocks(&mut self) -> Result<()> {
        let mut records = self.records.iter();
        let count = match records.next() {
            Some((inst::BLOCK_COUNT, &[count])) if (1..self.records.len() as u64).contains(&count) => count,
            _ => return Err(damaged("a function has a wrong count of blocks")),
        };
        let entry = self.reader.out.code.body.entry();
        self.reader.locals.blocks = vec![None; count as usize];
        self.reader.locals.blocks[0] = Some(entry);
        self.reader.out.start_block(entry);

        let (mut blocks, mut position, mut values, mut loc) = (1, 0, 0..0, Loc::default());
        for (code, operands) in records {
            match code {
                inst::LOCATION | inst::SAME_LOCATION if self.reader.out.debug.is_active() => {
                    if code == inst::LOCATION {
                        loc = self.location(operands)?;
                    }
                    self.reader.out.place(std::mem::take(&mut values), loc);
                }
                inst::LOCATION | inst::SAME_LOCATION | inst::OPERAND_BUNDLE | inst::BLOCK_ADDRESS_USERS => {}
                inst::FIRST_DEBUG_RECORD..=inst::LAST_DEBUG_RECORD => {}
                _ => {
                    if self.reader.out.flow.block_ended {
                        let block = self.reader.block(blocks)?;
                        self.reader.out.start_block(block);
                        blocks += 1;
                    }
                    values = self.statement(code, operands, position)?;
                    position += 1;
                }
            }
        }
        if blocks == count && self.reader.out.flow.block_ended {
            Ok(())
        } else {
            Err(damaged("a block has no terminator"))
        }
    }

    /// Reads the instruction at a position, with its attachments. Gives the numbers of the IR values that it became.
    fn statement(&mut self, code: u64, operands: &'r [u64], position: u64) -> Result<Range<usize>> {
        if !self.reader.out.debug.is_active() {
            // With no lines, this tells instructions apart as their places in the text would.
            self.reader.out.code.loc = Loc::at(0, position as u32 + 1);
        }
        let first_new = self.reader.out.code.body.num_values();
        let val =
            if code == inst::PHI { self.phi(operands)? } else { self.reader.instruction(code, Operands(operands))? };
        let reader = &mut *self.reader;
        reader.out.code.check_growth()?;
        let values = first_new..reader.out.code.body.num_values();
        for &[kind, node] in self.attachments.get(&Some(position)).map_or(&[][..], |pairs| pairs.as_chunks().0) {
            let kind = reader.outline.metadata_kinds.get(&kind).map_or("", String::as_str);
            reader.spend(values.len())?;
            reader.out.attach(&reader.metadata, values.clone(), kind, Some(reader.metadata.number(node)))?;
        }
        if val.ty != Ty::VOID {
            reader.define(val)?;
        }
        Ok(values)
    }

    fn location(&mut self, operands: &[u64]) -> Result<Loc> {
        let &[line, column, scope, inlined_at, ..] = operands else { return Err(malformed()) };
        let Reader { out, metadata, .. } = self.reader;
        let caller = metadata.optional(inlined_at).map(|node| out.debug_location(metadata, node)).transpose()?;
        out.location(metadata, line as u32, column as u32, metadata.optional(scope), caller)
    }

    fn phi(&mut self, operands: &'r [u64]) -> Result<Val> {
        // An odd operand at the end has its fast-math flags.
        let (&ty, incoming) = operands.split_first().ok_or_else(malformed)?;
        let ty = self.reader.value_type(ty)?;
        self.phis.push((self.reader.next_id(), incoming.as_chunks().0));
        self.reader.out.phi(ty, self.phis.len() - 1)
    }
}

impl BodyReader for Body<'_, '_> {
    fn out(&mut self) -> &mut Translator {
        &mut self.reader.out
    }

    fn check_all_defined(&mut self) -> Result<()> {
        self.reader.locals.check_all_defined()
    }

    fn incoming(&mut self, pos: usize, ty: Ty, mut visit: impl FnMut(Block, Val)) -> Result<()> {
        let (own, pairs) = self.phis[pos];
        for &[distance, block] in pairs {
            let val = self.reader.value(Operand { id: own.wrapping_sub(signed(distance) as u32), ty })?;
            visit(self.reader.block(block)?, val);
        }
        Ok(())
    }
}
