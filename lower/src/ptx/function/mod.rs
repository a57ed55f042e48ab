//! Writes one legalised function.
//!
//! Every value has a register of its own, and `ptxas` allocates the real ones. A block parameter has two: edges write
//! the second, and the block copies it to the first. So the copies of an edge never overwrite each other's sources,
//! and can stand before a conditional branch. Only the operands that inline PTX ties are [coalesced](coalesce).

mod arithmetic;
mod asm;
mod calls;
mod coalesce;
mod control;
mod conversions;
mod memory;
mod subgroups;

use super::Context;
use super::lines::LineTable;
use super::text::{Arg, Class, Local, Reg, SHORT_NULL, Text, View, space_suffix, suffix};
use crate::common::outside_form;
use warpline_ir::analysis::pointers::Origins;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Diagnostic, FuncId, Function, Imm, Loc, Op, Shape, Space, Type, Value};

pub use calls::write_prototypes;

const UNASSIGNED: u32 = u32::MAX;

struct Writer<'a> {
    context: &'a Context<'a>,
    func: FuncId,
    function: &'a Function,
    body: &'a Body,
    text: &'a mut Text,
    scratch: &'a Bump,
    /// Each value's register, within its class.
    numbers: Table<'a, Value, u32>,
    /// How many registers of each class there are so far.
    counts: [u32; 4],
    /// The floating values that have a register, which the function's start must fill.
    floating: List<'a, Value>,
    /// Whether a pointer is into a by-value parameter, and so an address in the parameter space.
    in_params: Table<'a, Value, bool>,
    /// Whether a value shares its register. If it is a block parameter, edges write that one.
    is_coalesced: Table<'a, Value, bool>,
    /// Traced when a conversion first needs it.
    origins: Option<Origins<'a>>,
    /// How many labels there are so far; the first belong to the blocks.
    labels: u32,
    /// The first instruction that has no spelling.
    refused: Option<Value>,
}

/// Writes a function's definition, with its blocks in this order.
pub fn write(
    context: &Context,
    func: FuncId,
    order: &[Block],
    text: &mut Text,
    mut lines: Option<&mut LineTable>,
    scratch: &Bump,
) -> Result<(), Diagnostic> {
    let function = &context.module[func];
    let body = &function.body;
    calls::write_header(context, func, text.str("\n"));
    text.str("\n{\n");
    if let Some(lines) = &mut lines {
        lines.start_function();
        lines.locate(function, Loc::at(function.line, 0), text);
    }
    let start = text.len();
    let mut writer = Writer {
        context,
        func,
        function,
        body,
        text,
        scratch,
        numbers: Table::new(body.num_values(), UNASSIGNED, scratch),
        counts: [0; 4],
        floating: List::new_in(scratch),
        in_params: Table::new(0, false, scratch),
        is_coalesced: Table::new(0, false, scratch),
        origins: None,
        labels: body.num_blocks() as u32,
        refused: None,
    };
    if context.header.has_inline_ptx {
        writer.coalesce(order);
    }
    writer.receive_params();
    for (i, &block) in order.iter().enumerate() {
        writer.start_block(block);
        for value in body.insts(block) {
            if let Some(lines) = &mut lines {
                lines.locate(function, body.loc(value), writer.text);
            }
            writer.instruction(value, order.get(i + 1).copied())?;
        }
    }
    if let Some(value) = writer.refused {
        return Err(outside_form("PTX", (context.module, func, body), value, "has no spelling"));
    }
    // Only now is it known what the function must declare first.
    let end = writer.text.len();
    writer.declarations();
    writer.text.move_tail(end, start);
    writer.text.str("}\n");
    Ok(())
}

impl Writer<'_> {
    fn instruction(&mut self, value: Value, next: Option<Block>) -> Result<(), Diagnostic> {
        let inst = self.body[value];
        match inst.op.shape() {
            Shape::Load => self.load(value),
            Shape::Store => self.store(value),
            // A store names the lanes itself.
            Shape::Vector => {}
            _ if inst.ty.is_vector() => self.refuse(value),
            Shape::Extract => self.numbers[value] = self.register(inst.args[0]).lane(inst.number()).number,
            Shape::IntUnary | Shape::IntBinary | Shape::IntTernary => self.integer(value),
            Shape::FloatUnary | Shape::FloatBinary | Shape::FloatTernary | Shape::Approximate => self.float(value),
            Shape::IntCompare | Shape::FloatCompare => self.compare(value),
            Shape::Select => self.select(value),
            Shape::Convert => self.convert(value),
            Shape::PtrAdd => self.pointer_sum(value),
            Shape::Modify | Shape::CompareExchange => self.atomic(value),
            Shape::Fence => self.fence(inst.mem()),
            Shape::Lifetime => {}
            Shape::Shuffle => self.shuffle(value),
            Shape::Call | Shape::CallIndirect => self.call(value),
            Shape::Intrinsic if let Imm::Intrinsic(id) = inst.imm => {
                self.intrinsic(value, id).map_err(|error| self.locate(error, value))?
            }
            Shape::Asm => self.asm(value).map_err(|error| self.locate(error, value))?,
            Shape::Jump | Shape::Branch | Shape::Switch => self.branch(value, next),
            Shape::Return => self.give_results(value),
            _ if matches!(inst.op, Op::Trap | Op::Unreachable) => self.text.inst(&["trap"], &[]),
            _ => self.thread_operation(value).unwrap_or_else(|| self.refuse(value)),
        }
        Ok(())
    }

    fn locate(&self, error: Diagnostic, value: Value) -> Diagnostic {
        self.context.module.locate(error, self.func, self.body, self.body.loc(value))
    }

    fn refuse(&mut self, value: Value) {
        self.refused.get_or_insert(value);
    }

    fn temporaries(&mut self, class: Class, count: u32) -> Reg {
        let number = self.counts[class as usize];
        self.counts[class as usize] += count;
        Reg { class, number }
    }

    fn temporary(&mut self, class: Class) -> Arg<'static> {
        Arg::Reg(self.temporaries(class, 1))
    }

    /// A value's first register. A block parameter's lanes are followed by those that its edges write.
    #[inline]
    fn register(&mut self, value: Value) -> Reg {
        let class = Class::of(self.body.ty(value));
        match self.numbers[value] {
            UNASSIGNED => self.assign_register(value, class),
            number => Reg { class, number },
        }
    }

    #[inline(never)]
    fn assign_register(&mut self, value: Value, class: Class) -> Reg {
        let inst = &self.body[value];
        let first = self.temporaries(class, inst.ty.lanes() << u32::from(inst.op == Op::Param));
        self.numbers[value] = first.number;
        if self.body.is_floating(value) {
            self.floating.push(value);
        }
        first
    }

    fn reg(&mut self, value: Value) -> Arg<'static> {
        Arg::Reg(self.register(value))
    }

    /// A value as an operand: an immediate where PTX has one, else its register.
    fn arg(&mut self, value: Value) -> Arg<'static> {
        let ty = self.body.ty(value);
        match self.body.as_const(value) {
            Some(bits) if !matches!(ty, Type::F16 | Type::BF16) => immediate(ty, bits),
            _ => self.reg(value),
        }
    }

    /// Writes `opcode result, operands...`.
    fn plain(&mut self, opcode: &[&str], value: Value) {
        let mut args = [self.reg(value); 4];
        let operands = self.body.operands(value);
        for (arg, &operand) in args[1..].iter_mut().zip(operands) {
            *arg = self.arg(operand);
        }
        self.text.inst(opcode, &args[..=operands.len()]);
    }

    /// Writes `opcode temporary, operands...`, and returns the temporary.
    fn compute(&mut self, class: Class, opcode: &[&str], operands: &[Arg]) -> Arg<'static> {
        let result = self.temporary(class);
        let mut args = [result; 4];
        args[1..=operands.len()].copy_from_slice(operands);
        self.text.inst(opcode, &args[..=operands.len()]);
        result
    }

    fn copy(&mut self, to: Reg, from: Value) {
        let from = self.arg(from);
        if !matches!(from, Arg::Reg(from) if from == to) {
            self.text.inst(&["mov", to.class.suffix()], &[Arg::Reg(to), from]);
        }
    }

    /// Declares the registers and slots, and fills the registers of floating values.
    fn declarations(&mut self) {
        for (class, count) in Class::ALL.into_iter().zip(self.counts).filter(|&(_, count)| count != 0) {
            self.text
                .str("\t.reg ")
                .str(class.suffix())
                .str(" ")
                .str(class.prefix())
                .str("<")
                .number(count)
                .str(">;\n");
        }
        let mut is_declared = Table::new(self.body.slots.len(), false, self.scratch);
        for i in 0..self.floating.len() {
            let (inst, reg) = (self.body[self.floating[i]], self.register(self.floating[i]));
            let (name, home) = match inst.imm {
                Imm::Slot(slot) => {
                    let (name, layout) = (Arg::Local(Local("$slot", slot.as_u32())), self.body.slots[slot]);
                    if !std::mem::replace(&mut is_declared[slot], true) {
                        self.text.str("\t.local ").byte_array(name, layout.size.into(), layout.align).str(";\n");
                    }
                    (name, Space::Private)
                }
                Imm::Global(global) => (Arg::Name(self.context.names.get(global)), self.context.module[global].space),
                Imm::Func(func) => (Arg::Name(self.context.names.get(func)), Space::Generic),
                _ => {
                    let constant = immediate(inst.ty.lane(), self.body.as_const(self.floating[i]).unwrap_or(0));
                    for lane in 0..inst.ty.lanes() {
                        self.text.inst(&["mov", reg.class.suffix()], &[Arg::Reg(reg.lane(lane)), constant]);
                    }
                    continue;
                }
            };
            let opcode = if inst.ty.space() == Some(home) { ["mov", ""] } else { ["cvta", space_suffix(home)] };
            self.text.inst(&[opcode[0], opcode[1], suffix(inst.ty, View::Unsigned)], &[Arg::Reg(reg), name]);
        }
    }
}

fn immediate(ty: Type, bits: u64) -> Arg<'static> {
    match ty {
        Type::F32 => Arg::F32(bits as u32),
        Type::F64 => Arg::F64(bits),
        Type::I1 => Arg::Int(bits as i64),
        // Tensor memory has no null, and starts at 0.
        _ if ty.is_short_ptr() && ty != Type::ptr(Space::Tensor) => {
            Arg::Int(if bits == 0 { SHORT_NULL } else { Type::I32.signed(bits) })
        }
        _ => Arg::Int(ty.signed(bits)),
    }
}
