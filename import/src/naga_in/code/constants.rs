//! Literals, constants, overrides and the initial contents of variables.

use super::{Address, Expr, Translator, Val};
use crate::naga_in::Outcome;
use crate::naga_in::overrides::Setting;
use crate::naga_in::program::Program;
use crate::naga_in::types::{Ty, scalar_type};
use crate::shader::Lanes;
use naga::{AddressSpace, Constant, GlobalVariable, Handle, Literal, Override, Span};
use warpline_ir::{Function, Global, GlobalId, Imm, Init, Linkage, SecondaryMap, Space, Str, Type, Value, eval};

/// The bits of one of the module's scalar expressions, if they are known now. With `fixes_overrides`, the overrides in
/// it are fixed at their defaults; otherwise an open one makes it unknown.
pub fn evaluate(program: &mut Program, expr: Expr, fixes_overrides: bool) -> Outcome<Option<u64>> {
    let mut scratch = Function::new(Str::NONE, Linkage::Internal, &[], &[]);
    let mut translator = Translator::new(program, &mut scratch, None);
    translator.fixes_overrides = fixes_overrides;
    let result = translator.scalar(expr)?;
    let body = &scratch.body;
    let mut known = SecondaryMap::<Value, Option<u64>>::new();
    for value in body.insts(body.entry()) {
        let (inst, operands) = (body[value], body.operands(value));
        let mut bits = [0; 3];
        for (bits, &operand) in bits.iter_mut().zip(operands) {
            let Some(found) = body.as_const(operand).or(known[operand]) else { return Ok(None) };
            *bits = found;
        }
        known[value] =
            operands.first().and_then(|&first| eval::scalar(inst.op, inst.ty, body.ty(first), inst.imm, bits));
    }
    Ok(body.as_const(result).or(known[result]))
}

/// Fixes an override at its default, unless it is fixed already, and returns its bits.
pub fn fix_override(program: &mut Program, handle: Handle<Override>) -> Outcome<Option<u64>> {
    if let Setting::Fixed(bits) = program.settings[handle.index()] {
        return Ok(Some(bits));
    }
    let Some(init) = program.source.overrides[handle].init else { return Ok(None) };
    let bits = evaluate(program, init, true)?;
    program.settings[handle.index()] = bits.map_or(Setting::Derived, Setting::Fixed);
    Ok(bits)
}

impl Translator<'_, '_> {
    pub(super) fn literal(&mut self, literal: Literal) -> Value {
        let bits = match literal {
            Literal::Bool(truth) => truth.into(),
            Literal::F16(number) => number.to_bits().into(),
            Literal::F32(number) => number.to_bits().into(),
            Literal::F64(number) | Literal::AbstractFloat(number) => number.to_bits(),
            Literal::U16(number) => number.into(),
            Literal::I16(number) => (number as u16).into(),
            Literal::U32(number) => number.into(),
            Literal::I32(number) => (number as u32).into(),
            Literal::U64(number) => number,
            Literal::I64(number) | Literal::AbstractInt(number) => number as u64,
        };
        self.b.constant(scalar_type(literal.scalar()), bits)
    }

    /// The value of one of the module's expressions.
    pub(super) fn module_value(&mut self, expr: Expr) -> Outcome<Val> {
        let function = self.function.take();
        let value = self.value(expr);
        self.function = function;
        value
    }

    pub(super) fn constant(&mut self, handle: Handle<Constant>) -> Outcome<Val> {
        if let Some(&table) = self.program.tables.get(&handle) {
            return Ok(Val::Memory(self.address_of(table)));
        }
        let constant = &self.program.source.constants[handle];
        let value = self.module_value(constant.init)?;
        if let Some(table) = self.table_of(&value) {
            let name = self.program.private_name(constant.name.as_deref(), "table");
            self.program.module.rename(table.into(), name);
            self.program.tables.insert(handle, table);
        }
        Ok(value)
    }

    pub(super) fn override_value(&mut self, handle: Handle<Override>) -> Outcome<Value> {
        if self.fixes_overrides {
            fix_override(self.program, handle)?;
        }
        let ty = self.program.override_type(handle);
        Ok(match self.program.settings[handle.index()] {
            Setting::Fixed(bits) => self.b.constant(ty, bits),
            _ => self.overrides.get(&handle).copied().unwrap_or_else(|| self.b.undef(ty)),
        })
    }

    pub(super) fn zero(&mut self, ty: Ty) -> Val {
        match self.program.types.facts(ty).leaves {
            Some(_) => Val::Scalars(self.zeros(ty)),
            None => self.add_table(ty, Init::Zero),
        }
    }

    fn zeros(&mut self, ty: Ty) -> Lanes {
        self.program.types.leaves(ty).iter().map(|&(leaf, _)| self.b.constant(leaf, 0)).collect()
    }

    fn add_table(&mut self, ty: Ty, init: Init) -> Val {
        let name = self.program.module.unused_name("table.0");
        let table = self.program.add_global(name, Space::Global, ty, init, Span::UNDEFINED);
        Val::Memory(self.address_of(table))
    }

    fn address_of(&mut self, global: GlobalId) -> Address {
        Address::new(self.b.global_addr(Type::PTR, global))
    }

    /// The constant table that a value starts at.
    pub(super) fn table_of(&self, value: &Val) -> Option<GlobalId> {
        let Val::Memory(Address { pointer, offset: 0, .. }) = *value else { return None };
        let Imm::Global(global) = self.b[pointer].imm else { return None };
        self.program.module[global].read_only.then_some(global)
    }

    /// Writes a value of this type at the start of `bytes`, if it is constant.
    fn write_constant(&self, value: &Val, ty: Ty, bytes: &mut [u8]) -> Option<()> {
        if let Val::Scalars(lanes) = value {
            for (&lane, (leaf, offset)) in lanes.iter().zip(self.program.types.leaves(ty)) {
                let bits = self.b.as_const(lane)?.to_le_bytes();
                let size = leaf.bytes() as usize;
                bytes.get_mut(offset as usize..offset as usize + size)?.copy_from_slice(&bits[..size]);
            }
        } else if let Init::Bytes(data) = self.program.module[self.table_of(value)?].init {
            let size = self.program.types.facts(ty).layout.size as usize;
            bytes.get_mut(..size)?.copy_from_slice(self.program.module[data].get(..size)?);
        }
        Some(())
    }

    /// Zeros for a constant of this type, within the module's limit.
    fn blank_contents(&mut self, ty: Ty) -> Outcome<Vec<u8>> {
        let (size, max) = (self.program.types.facts(ty).layout.size, Global::MAX_CONTENTS >> 20);
        self.program.contents_room = self.program.contents_room.checked_sub(size.into()).ok_or_else(|| {
            self.error(format!("the shader's constants take more than {max} MiB"), "pass large data in a buffer")
        })?;
        Ok(vec![0; size as usize])
    }

    /// An array or a large struct of these parts as a table, if they are all constant.
    pub(super) fn compose_table(&mut self, ty: Ty, parts: &[Val]) -> Outcome<Option<Val>> {
        let is_constant = |value: &Val| match value {
            Val::Scalars(lanes) => lanes.iter().all(|&lane| self.b.as_const(lane).is_some()),
            _ => self.table_of(value).is_some(),
        };
        if !parts.iter().all(is_constant) {
            return Ok(None);
        }
        let mut bytes = self.blank_contents(ty)?;
        let written = (0..).zip(parts).try_for_each(|(position, value)| {
            let part = self.program.types.part(ty, position);
            self.write_constant(value, part.ty, bytes.get_mut(part.offset as usize..)?)
        });
        Ok(written.map(|()| {
            let init = Init::Bytes(self.program.module.add_data(&bytes));
            self.add_table(ty, init)
        }))
    }

    pub(super) fn variable(&mut self, handle: Handle<GlobalVariable>) -> Outcome<Address> {
        if let Some(&address) = self.globals.get(&handle) {
            return Ok(address);
        }
        if let Some(&global) = self.program.variables.get(&handle) {
            return Ok(self.address_of(global));
        }
        let variables = &self.program.source.global_variables;
        let (variable, ty) = (&variables[handle], self.program.types.of(variables[handle].ty));
        let (space, init) = match (variable.space, variable.init) {
            (AddressSpace::WorkGroup, None) if !self.program.zeroes_workgroup => (Space::Shared, Init::Undefined),
            (AddressSpace::WorkGroup, _) => (Space::Shared, Init::Zero),
            (_, None) => (Space::Private, Init::Zero),
            (_, Some(init)) => {
                let value = self.module_value(init)?;
                let mut bytes = self.blank_contents(ty)?;
                let what = "a private variable that starts as an override, in a file that exports functions";
                self.write_constant(&value, ty, &mut bytes).ok_or_else(|| self.unsupported(what))?;
                (Space::Private, Init::Bytes(self.program.module.add_data(&bytes)))
            }
        };
        let name = self.program.private_name(variable.name.as_deref(), "variable");
        let global = self.program.add_global(name, space, ty, init, variables.get_span(handle));
        self.program.variables.insert(handle, global);
        Ok(self.address_of(global))
    }
}

impl Program<'_> {
    pub(super) fn override_type(&self, handle: Handle<Override>) -> Type {
        scalar_type(self.types.of(self.source.overrides[handle].ty).shape().0)
    }
}
