//! A function's body: its variables, source places and branch tables, and the instructions that only a file has.

use super::super::moves::uses_carry;
use super::super::registers::Binding;
use super::super::statements::{Context, Reader};
use super::super::syntax::{Instruction, Operand, Result, Statement, fail};
use super::parse::{Definition, Line, SourcePlace};
use super::variables::Variable;
use super::{Unit, calls, pointers};
use rustc_hash::FxHashMap;
use warpline_ir::analysis::{Cfg, remove_unreachable_blocks};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Builder, EntityRef, FuncId, Imm, Loc, Op, Scope, ScopeData, Str, Type, Unroll, Value, ssa};

pub struct FunctionReader<'a, 'u> {
    pub reader: Reader<'a>,
    pub unit: &'a mut Unit<'u>,
    pub func: FuncId,
    pub definition: &'a Definition<'a>,
    /// Where the current line is in the file.
    pub at: Loc,
    /// The place that the last `.loc` gave.
    source: Option<Loc>,
    /// Each place so far with its scope, by which a later one finds the call that it was inlined at.
    places: FxHashMap<SourcePlace, Loc>,
    scopes: FxHashMap<(u32, Option<Loc>), Scope>,
    tables: FxHashMap<&'a str, &'a [&'a str]>,
    /// The layout of each variable that is passed as bytes, by its address.
    pub arrays: FxHashMap<Value, &'a Variable<'a>>,
    /// Where the results are until the function returns.
    pub results: Vec<Binding>,
    /// The top of the stack on entry, if the function takes from it.
    pub stack_mark: Option<Value>,
}

pub fn define(unit: &mut Unit, func: FuncId, context: Context, scratch: &Bump) -> Result<()> {
    let definition = unit.definitions[func.index()];
    let Some(lines) = &definition.body else { return Ok(()) };
    let statements =
        || lines.iter().filter_map(|(_, line)| if let Line::Statement(it) = line { Some(it) } else { None });
    let mut body = Body::with_capacity(6 * lines.len(), 1);
    let entry = body.add_block();
    unit.module[func].param_types().for_each(|ty| _ = body.add_param(entry, ty));

    let mut reader = Reader::new(Builder::at_end(&mut body, entry), context, statements());
    reader.b.loc = definition.at;
    reader.carry = statements().any(uses_carry).then(|| reader.b.slot(4, 4));
    let allocates = |it: &Statement| matches!(it, Statement::Instruction(it) if it.mnemonic.starts_with("alloca"));
    let stack_mark = statements().any(allocates).then(|| reader.b.op(Op::StackSave, Type::I32, &[], Imm::None));
    let mut function = FunctionReader {
        reader,
        unit: &mut *unit,
        func,
        definition,
        at: definition.at,
        source: None,
        places: FxHashMap::default(),
        scopes: FxHashMap::default(),
        tables: FxHashMap::default(),
        arrays: FxHashMap::default(),
        results: Vec::new(),
        stack_mark,
    };
    function.receive_params()?;
    for (at, line) in lines {
        (function.at, function.reader.b.loc) = (*at, function.source.unwrap_or(*at));
        function.line(line)?;
    }
    function.ret()?;

    let short_addresses = function.reader.registers.short_addresses;
    let cfg = Cfg::new(&body, scratch);
    remove_unreachable_blocks(&mut body, &cfg);
    ssa::construct(&mut body, scratch);
    let addresses = pointers::recover(&unit.module, &mut body, &short_addresses, scratch).or_else(|loc| {
        let cause =
            "cannot tell which variable this 32-bit local or constant address is in; compile without short pointers";
        fail(if loc.scope == Scope::NONE { loc } else { definition.at }, cause)
    })?;
    if definition.kernel.is_none() {
        calls::mark_tail_calls(&unit.module, &mut body, scratch);
    }
    unit.module[func].body = body;
    if definition.kernel.is_some() {
        pointers::retype_params(&mut unit.module[func], &addresses, scratch);
    }
    Ok(())
}

impl<'a> FunctionReader<'a, '_> {
    pub fn fail<T>(&self, message: impl Into<String>) -> Result<T> {
        fail(self.at, message)
    }

    fn line(&mut self, line: &'a Line<'a>) -> Result<()> {
        match line {
            Line::Statement(Statement::Instruction(instruction)) => self.guarded(instruction)?,
            Line::Statement(statement) => match (self.reader.statement(statement), statement) {
                (Some(()), _) => {}
                (None, Statement::Registers { ty, .. }) => self.fail(format!("Warpline has no `.{ty}` registers"))?,
                (None, _) => self.fail("this label's name is declared twice")?,
            },
            Line::Variable(variable) => _ = self.declare(variable)?,
            &Line::Place(place, call) => self.move_to(place, call),
            Line::BranchTargets(name, labels) => _ = self.tables.insert(name, labels),
            Line::NoUnroll => {
                let header = self.reader.b.current_block();
                self.reader.b.set_unroll(header, Unroll::Never);
            }
        }
        Ok(())
    }

    pub fn declare(&mut self, variable: &'a Variable<'a>) -> Result<Binding> {
        let b = &mut self.reader.b;
        let binding = match (variable.space, variable.scalar) {
            ("reg", Some(ty)) => Binding::Register(b.variable(ty.as_int())),
            ("param", Some(ty)) => Binding::Parameter(b.variable(ty.as_int())),
            ("reg" | "param" | "local", _) => {
                let slot = b.slot(variable.layout().size, variable.align);
                self.arrays.insert(slot, variable);
                Binding::Address(slot)
            }
            _ => {
                let Unit { module, name: file, .. } = &mut *self.unit;
                let name = module.unused_name(variable.name);
                let (mut global, ty) = variable.to_global(module, name, *file);
                global.relocs =
                    self.reader.context.symbols.map_or(Ok(Vec::new()), |symbols| variable.relocs(symbols))?;
                Binding::Address(b.global_addr(ty, module.add_global(global)))
            }
        };
        self.reader.registers.bind(variable.name, binding);
        Ok(binding)
    }

    fn move_to(&mut self, place @ [file, line, column]: SourcePlace, call: Option<SourcePlace>) {
        let call = call.and_then(|call| self.places.get(&call).copied());
        let scope = *self.scopes.entry((file, call)).or_insert_with(|| {
            let name = if call.is_some() { Str::NONE } else { self.unit.module.intern(self.definition.name) };
            self.reader.b.add_scope(ScopeData::new(
                name,
                self.unit.sources.get(&file).copied().unwrap_or(Str::NONE),
                call,
            ))
        });
        let loc = Loc { scope, line, column };
        self.places.insert(place, loc);
        self.source = Some(loc);
    }

    fn guarded(&mut self, instruction: &'a Instruction<'a>) -> Result<()> {
        match self.reader.enter_guard(instruction) {
            Some(true) => self.instruction(instruction)?,
            Some(false) => {}
            None => return self.fail("a guard must be a declared predicate"),
        }
        self.reader.leave_guard();
        Ok(())
    }

    fn instruction(&mut self, instruction: &'a Instruction<'a>) -> Result<()> {
        let (opcode, modifiers) = instruction.mnemonic.split_once('.').unwrap_or((instruction.mnemonic, ""));
        let understood = match (opcode, &instruction.operands[..]) {
            ("call", operands) => return self.call(operands),
            ("ret" | "exit", []) if opcode == "ret" || self.definition.kernel.is_some() => {
                self.reader.start_effect();
                self.ret()?;
                self.reader.end_block();
                return Ok(());
            }
            ("brx", [index, Operand::Name(table)]) => return self.branch_by_table(index, table),
            ("ld", [to, Operand::Address(from)]) if let Some(part) = self.part_of_parameter(modifiers, from) => {
                self.load_parameter(part, to)
            }
            ("st", [Operand::Address(to), from]) if let Some(part) = self.part_of_parameter(modifiers, to) => {
                self.store_parameter(part, from)
            }
            ("alloca" | "stacksave" | "stackrestore", operands) => self.stack(opcode, operands),
            _ => self.reader.instruction(instruction),
        };
        understood.map_or_else(|| self.pass_through(instruction), Ok)
    }

    fn branch_by_table(&mut self, index: &Operand<'a>, table: &str) -> Result<()> {
        let Some(&labels) = self.tables.get(table) else {
            return self.fail(format!("`{table}` is no `.branchtargets`"));
        };
        self.unit.spend(labels.len(), self.at)?;
        self.reader.start_effect();
        let cases: Option<Vec<_>> =
            (0..).zip(labels).map(|(case, label)| Some((case, self.reader.label(label)?))).collect();
        let (Some([cases @ .., (_, last)]), Some(index)) = (cases.as_deref(), self.reader.value(index, Type::I32))
        else {
            return self.fail("`brx` needs an index, and a table of labels that are declared");
        };
        self.reader.b.switch(index, *last, cases);
        self.reader.end_block();
        Ok(())
    }

    fn stack(&mut self, opcode: &str, operands: &[Operand<'a>]) -> Option<()> {
        let reader = &mut self.reader;
        reader.start_effect()?;
        match (opcode, operands) {
            ("alloca", [to, size, align @ ..]) => {
                let align = align.first().map_or(Some(8), |align| u32::try_from(reader.number(align)?).ok())?;
                let size = reader.value(size, Type::I64)?;
                let block = reader.b.op(Op::StackAlloc, Type::PTR, &[size], Imm::Index(align));
                reader.set(to, block, false)
            }
            // Code treats the mark as a local address.
            ("stacksave", [to]) => {
                let mark = reader.b.op(Op::StackSave, Type::I32, &[], Imm::None);
                let mark = reader.b.resize_unsigned(Type::I64, mark);
                let mark = reader.b.convert(Op::IntToPtr, Type::PTR, mark);
                reader.set(to, mark, false)
            }
            ("stackrestore", [from]) => {
                let mark = reader.value(from, Type::I32)?;
                reader.b.op(Op::StackRestore, Type::VOID, &[mark], Imm::None);
                Some(())
            }
            _ => None,
        }
    }
}
