//! The steps that write a function's body.

use super::SharedBuilder;
use super::handles::{Handle, Handles, Item};
use crate::{Outcome, refuse};
use warpline::ir::{Block, Body, Builder, FuncId, Layout, Loc, Module, Type, Value};
use warpline::{Constant, Diagnostic, Diagnostics};

pub(super) struct Code {
    pub body: Body,
    /// `NONE` in a hook, which is not told.
    pub func: FuncId,
    pub block: Block,
    pub loc: Loc,
    pub handles: Handles,
}

impl Code {
    fn name(&mut self, value: Value) -> Handle {
        self.handles.add(Item::Value(value))
    }

    fn emit(&mut self, module: &mut Module, template: &str, operands: &[Handle]) -> Outcome<Value> {
        if self.body.last(self.block).is_some_and(|last| self.body[last].op.is_terminator()) {
            return refuse("this block has ended", "add a block and switch to it");
        }
        let given = operands.iter().map(|&handle| self.handles.get(handle)).collect::<Outcome<Vec<_>>>()?;
        let mut builder = Builder::at_end(&mut self.body, self.block);
        builder.loc = self.loc;
        warpline_ir::text::append_instruction(module, &mut builder, self.func, template, &given)
    }
}

fn value_type(name: &str) -> Outcome<Type> {
    match Type::from_name(name) {
        Some(ty) if ty != Type::VOID => Ok(ty),
        _ => refuse(format!("`{name}` is not a type"), "write it as in the text form: i32, f32x4, ptr or ptr.shared"),
    }
}

fn nth(what: &str, position: usize, mut all: impl ExactSizeIterator<Item = Value>) -> Outcome<Value> {
    let count = all.len();
    let missing = || refuse(format!("there is no {what} {position} among {count}"), "positions count from 0");
    all.nth(position).map_or_else(missing, Ok)
}

impl SharedBuilder {
    /// Appends one instruction in the text form, in which `%0`, `%1`... are the operands. If it has one result, the
    /// handle is that value.
    pub fn emit(&self, template: &str, operands: &[Handle]) -> Outcome<Handle> {
        self.with(|code, module| match code.emit(module, template, operands) {
            Ok(value) => Ok(code.name(value)),
            Err(errors) => {
                let explain = |error: Diagnostic| error.note(format!("in the instruction `{template}`"), None);
                Err(errors.into_iter().map(explain).collect::<Diagnostics>())
            }
        })
    }

    /// One result of an instruction.
    pub fn result(&self, instruction: Handle, position: usize) -> Outcome<Handle> {
        self.with(|code, _| {
            let value = nth("result", position, code.body.results(code.handles.value(instruction)?))?;
            Ok(code.name(value))
        })
    }

    /// One of the function's arguments.
    pub fn arg(&self, position: usize) -> Outcome<Handle> {
        self.with(|code, _| {
            let value = nth("argument", position, code.body.params(code.body.entry()).iter().copied())?;
            Ok(code.name(value))
        })
    }

    /// A number as a constant of the named type, in every lane. An integer must fit, as signed or as unsigned.
    pub fn constant(&self, ty: &str, number: Constant) -> Outcome<Handle> {
        let ty = value_type(ty)?;
        let Some(bits) = number.bits(ty.lane()) else {
            return refuse(format!("the number is not a value of type {ty}"), "an integer must be whole, and fit");
        };
        self.with(|code, _| {
            let value = code.body.constant(ty, bits);
            Ok(code.name(value))
        })
    }

    /// A string, for a format, for inline assembly, or after `@` for a symbol's name.
    pub fn string(&self, text: &str) -> Outcome<Handle> {
        self.with(|code, _| Ok(code.handles.add(Item::Text(text.into()))))
    }

    /// The address of a new stack slot.
    pub fn slot(&self, size: u32, align: u32) -> Outcome<Handle> {
        if !align.is_power_of_two() {
            return refuse(format!("a slot cannot be aligned to {align}"), "give a power of two");
        }
        self.with(|code, _| {
            let slot = code.body.add_slot(Layout { size, align });
            let address = code.body.slot_addr(Type::PTR, slot);
            Ok(code.name(address))
        })
    }

    /// A new block.
    pub fn add_block(&self) -> Outcome<Handle> {
        self.with(|code, _| Ok(code.handles.add(Item::Block(code.body.add_block()))))
    }

    /// A new last parameter of a block.
    pub fn add_param(&self, block: Handle, ty: &str) -> Outcome<Handle> {
        self.with(|code, _| {
            let param = code.body.add_param(code.handles.block(block)?, value_type(ty)?);
            Ok(code.name(param))
        })
    }

    /// Goes on at the end of a block.
    pub fn switch_to(&self, block: Handle) -> Outcome {
        self.with(|code, _| code.handles.block(block).map(|block| code.block = block))
    }

    /// Gives the instructions that follow this place in the function's file.
    pub fn set_place(&self, line: u32, column: u32) -> Outcome {
        self.with(|code, _| {
            (code.loc.line, code.loc.column) = (line, column);
            Ok(())
        })
    }

    /// A value's type.
    pub fn type_of(&self, value: Handle) -> Outcome<Type> {
        self.with(|code, _| Ok(code.body.ty(code.handles.value(value)?)))
    }
}
