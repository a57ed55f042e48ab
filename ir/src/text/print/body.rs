//! Printing slots, scopes, blocks and instructions.

use super::{Line, Printer};
use crate::rewrite::*;
use crate::text::implied;
use crate::text::literal::Constant;
use crate::{
    Block, Body, Convention, Edge, Flags, Function, Imm, Inst, Layout, Level, Loc, Mem, Op, Passing, Precision, Scope,
    Shape, TextureMode, Type, Unroll, Value,
};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::fmt::{self, Write};

#[derive(Clone, Copy, Default)]
pub enum Name<'a> {
    /// Nothing in the body defines it.
    #[default]
    Missing,
    Number(u32),
    Text(&'a str),
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Name::Missing => f.write_str("%?"),
            Name::Number(number) => write!(f, "%{number}"),
            Name::Text(text) => write!(f, "%{text}"),
        }
    }
}

/// Values and blocks are numbered in the order of the text, so that equal code prints equally.
pub struct Names<'a> {
    arguments: std::slice::Iter<'a, Value>,
    values: SecondaryMap<Value, Name<'a>>,
    count: u32,
    blocks: SecondaryMap<Block, Option<u32>>,
}

impl<'a> Names<'a> {
    pub fn new(body: &'a Body) -> Self {
        let arguments = if body.is_empty() { &[] } else { body.params(body.entry()) };
        Self { arguments: arguments.iter(), values: SecondaryMap::new(), count: 0, blocks: SecondaryMap::new() }
    }

    fn next_number(&mut self) -> Name<'a> {
        self.count += 1;
        Name::Number(self.count - 1)
    }

    /// Names the function's next argument.
    pub fn add_argument(&mut self, text: Option<&'a str>) -> Name<'a> {
        let name = text.map_or_else(|| self.next_number(), Name::Text);
        if let Some(&value) = self.arguments.next() {
            self.values[value] = name;
        }
        name
    }

    fn add_blocks(&mut self, body: &Body) {
        let mut is_target = SecondaryMap::<Block, bool>::new();
        for edge in body.blocks().flat_map(|block| edges(body, body.terminator(block))) {
            if body[edge].to.index() < body.num_blocks() {
                is_target[body[edge].to] = true;
            }
        }
        let shown = |&block: &Block| block == body.entry() || is_target[block] || body.first(block).is_some();
        for (number, block) in body.block_ids().filter(shown).enumerate() {
            self.blocks[block] = Some(number as u32);
            self.add_values(body, own_params(body, block), block);
        }
    }

    fn add_values(&mut self, body: &Body, params: &[Value], block: Block) {
        let results = insts(body, block).flat_map(|value| body.results(value));
        for value in params.iter().copied().chain(results) {
            self.values[value] = self.next_number();
        }
    }
}

/// The entry block's parameters are in the function's header instead.
fn own_params(body: &Body, block: Block) -> &[Value] {
    if block == body.entry() { &[] } else { body.params(block) }
}

/// Ends even if an instruction that was inserted twice has made the list a ring.
fn insts(body: &Body, block: Block) -> impl Iterator<Item = Value> {
    body.insts(block).take(body.num_values())
}

fn edges(body: &Body, value: Value) -> impl Iterator<Item = Edge> {
    body.edges_of(value).take_while(|edge| edge.index() < body.num_edges())
}

pub fn print(printer: &mut Printer, function: &Function, body: &Body, mut names: Names) -> fmt::Result {
    names.add_blocks(body);
    let mut printer = BodyPrinter { printer, function, body, names };
    printer.tables()?;
    body.block_ids().try_for_each(|block| printer.block(block))
}

pub fn print_outline(
    printer: &mut Printer,
    function: &Function,
    body: &Body,
    names: Names,
    lines: &[(usize, Line)],
) -> fmt::Result {
    let mut printer = BodyPrinter { printer, function, body, names };
    printer.tables()?;
    for (depth, line) in lines {
        let indent = "  ".repeat(*depth);
        match line {
            &Line::Code(block) => {
                printer.names.add_values(body, &[], block);
                insts(body, block).try_for_each(|value| printer.write_str(&indent).and(printer.inst(value)))?;
            }
            Line::Words(words, operand) => {
                write!(printer, "  {indent}{words}")?;
                operand.iter().try_for_each(|&operand| printer.write_char(' ').and(printer.value(operand, None)))?;
                printer.write_char('\n')?;
            }
        }
    }
    Ok(())
}

struct BodyPrinter<'a, 'm> {
    printer: &'a mut Printer<'m>,
    function: &'a Function,
    body: &'a Body,
    names: Names<'a>,
}

impl Write for BodyPrinter<'_, '_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.printer.out.write_str(text)
    }
}

impl BodyPrinter<'_, '_> {
    fn tables(&mut self) -> fmt::Result {
        for (slot, Layout { size, align }) in &self.body.slots {
            writeln!(self, "  slot ${} size({size}) align({align})", slot.index())?;
        }
        for (var, ty) in &self.body.vars {
            writeln!(self, "  var({}): {ty}", var.index())?;
        }
        if !self.printer.locations {
            return Ok(());
        }
        for (scope, data) in &self.body.scopes {
            write!(self, "  scope #{} ", scope.index())?;
            self.printer.string(data.function)?;
            self.write_str(" in ")?;
            self.printer.string(data.file)?;
            self.printer.dispatch(data.dispatch)?;
            if let Some(call) = data.inlined_at {
                self.write_str(" inlined")?;
                self.loc(call)?;
            }
            self.write_char('\n')?;
        }
        Ok(())
    }

    fn loc(&mut self, loc: Loc) -> fmt::Result {
        self.write_str(" at ")?;
        if loc.scope != Scope::NONE {
            self.printer.numbered('#', loc.scope)?;
            self.write_char(':')?;
        }
        write!(self, "{}:{}", loc.line, loc.column)
    }

    fn block(&mut self, block: Block) -> fmt::Result {
        let body = self.body;
        let Some(number) = self.names.blocks[block] else { return Ok(()) };
        write!(self, "b{number}")?;
        let params = own_params(body, block);
        if !params.is_empty() {
            self.write_char('(')?;
            self.definitions(params.iter().copied())?;
            self.write_char(')')?;
        }
        match body.unroll(block) {
            Unroll::Auto => writeln!(self, ":"),
            Unroll::Never => writeln!(self, ": unroll(never)"),
            Unroll::Full => writeln!(self, ": unroll(full)"),
            Unroll::Count(count) => writeln!(self, ": unroll({count})"),
        }?;
        insts(body, block).try_for_each(|value| self.inst(value))
    }

    fn definitions(&mut self, values: impl Iterator<Item = Value>) -> fmt::Result {
        values.enumerate().try_for_each(|(i, value)| {
            let (name, ty) = (self.names.values[value], self.body.ty(value));
            write!(self, "{}{name}: {ty}", if i == 0 { "" } else { ", " })
        })
    }

    fn inst(&mut self, value: Value) -> fmt::Result {
        let (body, inst) = (self.body, &self.body[value]);
        self.write_str("  ")?;
        if body.results(value).len() != 0 {
            self.definitions(body.results(value))?;
            self.write_str(" = ")?;
        }
        self.write_str(inst.op.name())?;
        self.modifiers(inst);
        let start = self.printer.out.len();
        self.operands(value)?;
        for (i, edge) in edges(body, value).enumerate() {
            self.write_str(if self.printer.out.len() == start { " " } else { ", " })?;
            if let (Op::Switch, 1..) = (inst.op, i) {
                let ty = self.type_of(inst.args[0]).unwrap_or(Type::I64);
                write!(self, "{}: ", Constant(ty, body[edge].case))?;
            }
            self.edge(edge)?;
        }
        self.suffix(value)?;
        if self.printer.locations && body.loc(value) != Loc::default() {
            self.loc(body.loc(value))?;
        }
        self.write_char('\n')
    }

    /// The words between the opcode and its operands.
    fn modifiers(&mut self, inst: &Inst) {
        let printer = &mut *self.printer;
        match inst.imm {
            Imm::Axis(axis) => printer.word_if(true, axis.name()),
            Imm::IntCond(cond) => printer.word_if(true, cond.name()),
            Imm::FloatCond(cond) => printer.word_if(true, cond.name()),
            Imm::Reduce(op, scan) => {
                printer.word_if(true, op.name());
                printer.word_if(scan != crate::Scan::All, scan.name());
            }
            Imm::Mem(mem) => {
                let plain = Mem::aligned(1);
                printer.word_if(inst.op.shape() == Shape::Modify, mem.op.name());
                printer.word_if(mem.order != plain.order, mem.order.name());
                printer.word_if(mem.scope != plain.scope, mem.scope.name());
            }
            Imm::Texture(mode) => {
                printer.word_if(mode.compare, "compare");
                printer.word_if(mode.level != Level::Auto, mode.level.name());
            }
            Imm::Query(query) => printer.word_if(true, query.name()),
            Imm::Derivative(axis, precision) => {
                printer.word_if(true, axis.name());
                printer.word_if(precision != Precision::Any, precision.name());
            }
            Imm::Element { op, .. } => printer.word_if(inst.op == Op::ElemRmw, op.name()),
            _ => {}
        }
        let fast = inst.flags.contains(Flags::FAST);
        printer.word_if(fast, "fast");
        for (name, _) in (if fast { inst.flags - Flags::FAST } else { inst.flags }).iter_names() {
            printer.out.push(' ');
            printer.out.extend(name.chars().map(|letter| letter.to_ascii_lowercase()));
        }
    }

    fn operands(&mut self, value: Value) -> fmt::Result {
        let (inst, operands) = (&self.body[value], self.body.operands(value));
        let has_prefix =
            matches!(inst.imm, Imm::Func(_) | Imm::Slot(_) | Imm::Text(_) | Imm::Intrinsic(_) | Imm::Asm { .. });
        if has_prefix || !operands.is_empty() {
            self.write_char(' ')?;
        }
        match inst.imm {
            Imm::Func(func) => self.printer.symbol(func.into())?,
            Imm::Slot(slot) => self.printer.numbered('$', slot)?,
            Imm::Text(format) => self.printer.string(format)?,
            Imm::Intrinsic(id) => write!(self, "\"{}\"", id.name())?,
            Imm::Asm { template, constraints } => {
                self.printer.string(template)?;
                self.write_str(", ")?;
                self.printer.string(constraints)?;
            }
            _ => {}
        }
        let is_indirect = inst.op.shape() == Shape::CallIndirect && !operands.is_empty();
        let is_call = is_indirect || inst.func().is_some();
        let first = usize::from(is_indirect);
        if is_indirect {
            self.operand(value, 0)?;
        }
        self.write_str(if is_call { "(" } else { "" })?;
        for position in first..operands.len() {
            self.write_str(if position > first || (has_prefix && !is_call) { ", " } else { "" })?;
            self.operand(value, position)?;
            if position == 0 {
                self.printer.offset(inst.mem().offset.into())?;
            }
        }
        self.write_str(if is_call { ")" } else { "" })
    }

    fn suffix(&mut self, value: Value) -> fmt::Result {
        let (inst, operands) = (&self.body[value], self.body.operands(value));
        let last = operands.last().and_then(|&last| self.type_of(last)).unwrap_or_default();
        match inst.imm {
            Imm::Index(index) => write!(self, "{} {index}", if operands.is_empty() { "" } else { "," }),
            Imm::Scale(scale) if scale != 1 => write!(self, " * {scale}"),
            Imm::Mem(mem) if mem.align() != implied::alignment(inst, last) => write!(self, " align({})", mem.align()),
            Imm::Texture(TextureMode { channel, offset: offset @ [x, y, z], .. }) => {
                if channel != 0 {
                    write!(self, " channel({channel})")?;
                }
                if offset == [0; 3] { Ok(()) } else { write!(self, " offset({x}, {y}, {z})") }
            }
            Imm::Convention { .. } => {
                let Convention { args, results } = Convention::of(self.printer.module, inst.imm);
                self.passings("passes", &args).and_then(|()| self.passings("receives", &results))
            }
            Imm::Var(var) => write!(self, " var({})", var.index()),
            Imm::Element { root, lane: None, .. } => write!(self, " root({root})"),
            Imm::Element { root, lane: Some(lane), .. } => write!(self, " root({root}) lane({lane})"),
            _ => Ok(()),
        }
    }

    fn passings(&mut self, name: &str, list: &[Passing]) -> fmt::Result {
        for (position, &passing) in list.iter().enumerate() {
            if position == 0 { write!(self, " {name}(") } else { self.write_str(", ") }?;
            write!(self, "{passing}")?;
        }
        self.write_str(if list.is_empty() { "" } else { ")" })
    }

    fn edge(&mut self, edge: Edge) -> fmt::Result {
        let (body, to) = (self.body, self.body[edge].to);
        let params = match self.names.blocks[to] {
            Some(number) => write!(self, "b{number}").map(|()| body.params(to))?,
            None => self.write_char('?').map(|()| &[][..])?,
        };
        let args = body.edge_args(edge);
        for (i, &arg) in args.iter().enumerate() {
            self.write_str(if i == 0 { "(" } else { ", " })?;
            self.value(arg, params.get(i).map(|&param| body.ty(param)))?;
        }
        self.write_str(if args.is_empty() { "" } else { ")" })
    }

    fn operand(&mut self, user: Value, position: usize) -> fmt::Result {
        let operands = self.body.operands(user);
        // The parser gives constants their types from left to right.
        let is_known = |other: &Value| position == 1 || !self.body.is_floating(*other);
        let other = if self.body[user].op.shape() == Shape::Texture { 0 } else { position ^ 1 };
        let other = operands.get(other).and_then(|&other| self.resolve(other)).filter(is_known);
        let other = other.map(|other| self.body.ty(other));
        let implied =
            implied::operand_type(self.printer.module, &self.function.results, &self.body[user], position, other);
        self.value(operands[position], implied)
    }

    /// The value behind any aliases; `None` if the body has no such value.
    fn resolve(&self, value: Value) -> Option<Value> {
        let body = self.body;
        let exists = |value: &Value| value.index() < body.num_values();
        std::iter::successors(Some(value).filter(exists), |&alias| Some(body[alias].args[0]).filter(exists))
            .take(body.num_values())
            .find(|&value| body[value].op != Op::Alias)
    }

    fn type_of(&self, value: Value) -> Option<Type> {
        self.resolve(value).map(|value| self.body.ty(value))
    }

    fn value(&mut self, value: Value, implied: Option<Type>) -> fmt::Result {
        let Some(value) = self.resolve(value) else { return write!(self, "{}", Name::Missing) };
        let Inst { ty, imm, .. } = self.body[value];
        if !self.body.is_floating(value) {
            let name = self.names.values[value];
            return write!(self, "{name}");
        }
        let evident = match imm {
            Imm::Bits(_) if ty.lane() == Type::I1 => Some(Type::I1),
            Imm::Bits(bits) => (ty.is_ptr() && bits.get() == 0).then_some(Type::PTR),
            Imm::None => None,
            _ => Some(Type::PTR),
        };
        if implied.or(evident) != Some(ty) {
            write!(self, "{ty} ")?;
        }
        match imm {
            Imm::Bits(bits) => write!(self, "{}", Constant(ty, bits.get())),
            Imm::Slot(slot) => self.printer.numbered('$', slot),
            Imm::Global(global) => self.printer.symbol(global.into()),
            Imm::Func(func) => self.printer.symbol(func.into()),
            _ => self.write_str("undef"),
        }
    }
}
