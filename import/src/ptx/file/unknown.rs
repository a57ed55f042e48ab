//! An instruction that the reader does not cover becomes inline PTX, which only the PTX target accepts.

use super::super::registers::Binding;
use super::super::syntax::{Instruction, Operand, Result};
use super::function::FunctionReader;
use std::fmt::Write;
use warpline_ir::{Imm, Op, Type, Value, Var};

/// How the special registers start that have no row in the table of intrinsics.
const OTHER_REGISTERS: [&str; 5] =
    ["%pm", "%clock_hi", "%globaltimer_hi", "%reserved_smem_offset", "%current_graph_exec"];

/// An `asm` while it is written. Its results come first, and so do their numbers.
#[derive(Default)]
struct Asm {
    template: String,
    /// The class and the variables of each register that may be written.
    results: Vec<(char, Vec<Var>)>,
    inputs: Vec<(char, Vec<Value>)>,
    /// The operands that stand for registers of eight bits, which have no class. Some instructions take no wider one.
    bytes: Vec<usize>,
}

impl Asm {
    /// The whole template, which copies each byte to and from a register of its own size.
    fn finish(&self) -> String {
        if self.bytes.is_empty() {
            return format!("{};", self.template);
        }
        let (mut before, mut after) = (String::new(), String::new());
        for &operand in &self.bytes {
            _ = write!(before, ".reg .b8 byte{operand}; cvt.u8.u16 byte{operand}, ${operand}; ");
            if operand < self.results.len() {
                _ = write!(after, "cvt.u16.u8 ${operand}, byte{operand}; ");
            }
        }
        format!("{{ {before}{}; {after}}}", self.template)
    }
}

fn class(ty: Type) -> char {
    match ty.bits() {
        1 => 'b',
        8 | 16 => 'h',
        32 => 'r',
        _ => 'l',
    }
}

impl<'a> FunctionReader<'a, '_> {
    /// PTX has an instruction's destinations in its first operand. They may be read as well, as an accumulator is.
    pub fn pass_through(&mut self, Instruction { mnemonic, operands, .. }: &Instruction<'a>) -> Result<()> {
        let mut asm = Asm { template: mnemonic.replace('$', "$$"), ..Asm::default() };
        self.reader.start_effect();
        for (position, operand) in operands.iter().enumerate() {
            asm.template += if position == 0 { " " } else { ", " };
            self.write_operand(&mut asm, operand, position == 0)?;
        }
        // These have addresses, labels or parameters that mean something else once the file is compiled again.
        let is_bound = |part| matches!(part, "local" | "const" | "param" | "cvta" | "bra" | "brx" | "ret");
        if mnemonic.split('.').any(is_bound) {
            return self.fail(format!("Warpline does not know `{mnemonic}` with these operands"));
        }

        let (template, b) = (asm.finish(), &mut self.reader.b);
        let mut classes = Vec::from_iter(asm.results.iter().map(|(class, _)| format!("={class}")));
        classes.extend(asm.inputs.iter().map(|(class, _)| class.to_string()));
        classes.extend((0..asm.results.len()).map(|tied| tied.to_string()).chain(["~{memory}".into()]));
        let written = Vec::from_iter(asm.results.into_iter().flat_map(|(_, variables)| variables));
        let mut values = Vec::from_iter(asm.inputs.into_iter().flat_map(|(_, values)| values));
        values.extend(written.iter().map(|&variable| b.get(variable)));
        let types = Vec::from_iter(written.iter().map(|&variable| b.vars[variable]));
        let [template, constraints] = [template, classes.join(",")].map(|text| self.unit.module.intern(&text));
        let site = b.op_with_results(Op::Asm, &types, &values, Imm::Asm { template, constraints });
        b.results(site).zip(written).for_each(|(result, variable)| b.set(variable, result));
        Ok(())
    }

    fn write_operand(&mut self, asm: &mut Asm, operand: &Operand<'a>, is_written: bool) -> Result<()> {
        let ([open, between, close], parts) = match operand {
            Operand::Not(predicate) => (["!", "", ""], std::slice::from_ref(&**predicate)),
            Operand::Sum(terms) => (["", "+", ""], &terms[..]),
            Operand::Pair(both) => (["", "|", ""], &both[..]),
            Operand::Vector(lanes) => (["{", ", ", "}"], &lanes[..]),
            Operand::Address(parts) => (["[", ", ", "]"], &parts[..]),
            Operand::List(items) => (["(", ", ", ")"], &items[..]),
            _ => return self.write_leaf(asm, operand, is_written),
        };
        asm.template += open;
        for (position, part) in parts.iter().enumerate() {
            asm.template += if position == 0 { "" } else { between };
            self.write_operand(asm, part, is_written && !matches!(operand, Operand::Address(_)))?;
        }
        asm.template += close;
        Ok(())
    }

    fn write_leaf(&mut self, asm: &mut Asm, operand: &Operand<'a>, is_written: bool) -> Result<()> {
        let (binding, b) = (self.reader.binding(operand), &mut self.reader.b);
        let registers = match binding {
            Some(Binding::Register(variable)) => Some((class(b.vars[variable]), vec![variable])),
            Some(Binding::Wide(halves)) => Some(('q', halves.to_vec())),
            _ => None,
        };
        let next = asm.results.len() + asm.inputs.len();
        let mut register = format!("${next}");
        if matches!(binding, Some(Binding::Register(variable)) if b.vars[variable].bits() == 8) {
            asm.bytes.push(next);
            register = format!("byte{next}");
        }
        _ = match (registers, operand) {
            (Some(registers), _) if is_written && asm.inputs.is_empty() => {
                asm.results.push(registers);
                asm.template.write_str(&register)
            }
            (Some((class, variables)), _) => {
                asm.inputs.push((class, variables.into_iter().map(|variable| b.get(variable)).collect()));
                asm.template.write_str(&register)
            }
            (None, &Operand::Name(name))
                if binding.is_none() && OTHER_REGISTERS.iter().any(|it| name.starts_with(it)) =>
            {
                write!(asm.template, "{}", name.replace('$', "$$"))
            }
            (None, Operand::Name(name)) => {
                let Some(value) = self.reader.own_value(operand) else {
                    return self.fail(format!("`{name}` is not a declared register or variable"));
                };
                let ty = self.reader.b.ty(value);
                asm.inputs.push((if ty.has_offsets() { 'r' } else { class(ty) }, vec![value]));
                write!(asm.template, "${next}")
            }
            (None, &Operand::Integer(number)) => write!(asm.template, "{}", number as i64),
            (None, Operand::Single(bits)) => write!(asm.template, "0f{bits:08X}"),
            (None, Operand::Double(bits)) => write!(asm.template, "0d{bits:016X}"),
            (None, _) => write!(asm.template, "_"),
        };
        Ok(())
    }
}
