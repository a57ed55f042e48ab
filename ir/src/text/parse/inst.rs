//! Parsing one instruction. Its opcode's [`Shape`] gives the syntax.

use super::body::{Draft, Operand, PendingEdge, PendingInst};
use super::lexer::{Kind, Token};
use super::{Parsed, Parser};
use crate::rewrite::*;
use crate::text::implied::{ResultType, result_type};
use crate::{
    AtomicOp, Axis, Convention, Diagnostic, Flags, FloatCond, Imm, Inst, IntCond, Intrinsic, Level, Mem, MemScope, Op,
    Order, Passing, Precision, Scan, Shape, Symbol, TextureMode, TextureQuery, Traits, Type, intrinsic,
};
use smallvec::{SmallVec, smallvec};

type Definitions<'a> = SmallVec<[(Token<'a>, Option<Type>); 2]>;

fn flag_named(word: &str) -> Option<Flags> {
    let mut all = Flags::all().iter_names().chain([("FAST", Flags::FAST)]);
    all.find(|(name, _)| name.bytes().map(|byte| byte.to_ascii_lowercase()).eq(word.bytes())).map(|(_, flag)| flag)
}

impl<'a> Parser<'a> {
    pub(super) fn inst(&mut self, draft: &mut Draft<'a>) -> Parsed {
        let start = self.token;
        let definitions = self.definitions()?;
        let opcode = self.expect_kind(Kind::Word, "an instruction or a label")?;
        let mut inst = Inst::new(self.opcode(opcode)?, Type::VOID, &[]);
        self.modifiers(&mut inst)?;
        let first_operand = draft.operands.len();
        self.operands(draft, &mut inst)?;
        let operands = first_operand..draft.operands.len();
        let first_edge = draft.edges.len();
        self.edges(draft, inst.op.shape())?;
        if let Imm::Texture(mode) = &mut inst.imm {
            mode.channel = self.attribute("channel")?.unwrap_or(0);
            mode.offset = if self.eat_word("offset") { self.numbers()? } else { [0; 3] };
        }
        let states_alignment = self.alignment(&mut inst)?;
        let loc = if self.eat_word("at") { self.loc(draft)? } else { draft.own_loc(start) };
        self.end_of_line()?;

        let results = self.result_types(&inst, opcode, &definitions)?;
        let value = draft.body.create_with(inst, &[], &results, loc);
        draft.body.append(draft.block, value);
        draft.insts.push(PendingInst {
            value,
            opcode,
            operands,
            edges: first_edge..draft.edges.len(),
            states_alignment,
        });
        // A result whose type is still to be inferred is not among the body's results yet.
        let results = draft.body.results(value).chain([value]);
        definitions.into_iter().zip(results).try_for_each(|((name, _), result)| draft.values.define(self, name, result))
    }

    fn definitions(&mut self) -> Parsed<Definitions<'a>> {
        let mut definitions = Definitions::new();
        while let Some(name) = self.eat_kind(Kind::Value) {
            definitions.push((name, self.eat(b':').then(|| self.ty()).transpose()?));
            if !self.eat(b',') {
                return self.expect(b'=').map(|()| definitions);
            }
        }
        if definitions.is_empty() { Ok(definitions) } else { self.expected("a name that starts with `%`") }
    }

    fn opcode(&mut self, token: Token) -> Parsed<Op> {
        let help = match Op::from_name(token.text) {
            Some(op) if op.has(Traits::FLOATING) => "write constants and addresses where they are used: `add %x, 1`",
            Some(op) if op.has(Traits::INTERNAL) || op.shape() == Shape::Leaf => "it exists only inside the compiler",
            Some(op) => return Ok(op),
            None => "docs/ir.md lists the opcodes",
        };
        self.report(token, Diagnostic::error(format!("{token} is not an instruction")).help(help))
    }

    /// The types of the results; `VOID` for one that its operands will give.
    fn result_types(&mut self, inst: &Inst, opcode: Token, named: &Definitions) -> Parsed<SmallVec<[Type; 8]>> {
        let rule = result_type(inst);
        let mut types = match rule {
            ResultType::Is(Type::VOID) => smallvec![],
            ResultType::Is(ty) => smallvec![ty],
            ResultType::From(..) | ResultType::Stated => smallvec![Type::VOID],
            ResultType::Callee if let Imm::Intrinsic(id) = inst.imm => intrinsic::row(id).results[..].into(),
            ResultType::Callee => inst.func().map(|callee| self.module[callee].results[..].into()).unwrap_or_default(),
            ResultType::StatedList => smallvec![Type::VOID; named.len()],
        };
        if !named.is_empty() && named.len() != types.len() {
            let (count, plural) = (types.len(), if types.len() == 1 { "" } else { "s" });
            return self.fail(opcode, format!("{opcode} yields {count} value{plural} here, not {}", named.len()));
        }
        for (ty, (_, stated)) in types.iter_mut().zip(named) {
            *ty = stated.unwrap_or(*ty);
        }
        if types.contains(&Type::VOID) && !matches!(rule, ResultType::From(..)) {
            return self.needs_result_type(opcode);
        }
        Ok(types)
    }

    pub(super) fn needs_result_type<T>(&mut self, opcode: Token) -> Parsed<T> {
        let error = Diagnostic::error(format!("nothing gives the type of this {opcode}"));
        self.report(opcode, error.help(format!("state it, as in `%x: i32 = {} ...`", opcode.text)))
    }

    fn flags(&mut self, inst: &mut Inst) {
        // Where a label comes first, `final` is a flag only if a label follows it.
        let starts_with_label = matches!(inst.op.shape(), Shape::Jump | Shape::Suspend);
        while !starts_with_label || (inst.op == Op::CoroSuspend && self.second() == Kind::Word) {
            let Some(flag) = self.eat_named(flag_named) else { break };
            inst.flags |= flag & Flags::taken_by(inst.op);
        }
    }

    /// The words between the opcode and its operands.
    fn modifiers(&mut self, inst: &mut Inst) -> Parsed {
        use Shape::*;
        self.flags(inst);
        inst.imm = match inst.op.shape() {
            Index => Imm::Axis(self.choice(Axis::ALL, Axis::name)?),
            IntCompare => Imm::IntCond(self.choice(IntCond::ALL, IntCond::name)?),
            FloatCompare => Imm::FloatCond(self.choice(FloatCond::ALL, FloatCond::name)?),
            Reduce => Imm::Reduce(
                self.choice(AtomicOp::ALL, AtomicOp::name)?,
                self.eat_named(Scan::from_name).unwrap_or(Scan::All),
            ),
            Texture => {
                let (compare, level) = (self.eat_word("compare"), self.eat_named(Level::from_name));
                Imm::Texture(TextureMode { compare, level: level.unwrap_or(Level::Auto), ..TextureMode::default() })
            }
            Query => Imm::Query(self.choice(TextureQuery::ALL, TextureQuery::name)?),
            Derivative => Imm::Derivative(
                self.choice(Axis::ALL, Axis::name)?,
                self.eat_named(Precision::from_name).unwrap_or(Precision::Any),
            ),
            shape @ (Load | Store | Modify | CompareExchange | Fence | Copy | Fill) => {
                let mut mem = Mem::aligned(1);
                if shape == Modify {
                    mem.op = self.choice(AtomicOp::ALL, AtomicOp::name)?;
                }
                mem.order = self.eat_named(Order::from_name).unwrap_or(mem.order);
                mem.scope = self.eat_named(MemScope::from_name).unwrap_or(mem.scope);
                Imm::Mem(mem)
            }
            _ => Imm::None,
        };
        self.flags(inst);
        Ok(())
    }

    fn operands(&mut self, draft: &mut Draft<'a>, inst: &mut Inst) -> Parsed {
        match inst.op.shape() {
            Shape::Call | Shape::Await(_) => {
                let name = self.expect_kind(Kind::Symbol, "a function")?;
                let Symbol::Func(callee) = self.symbol(name)? else {
                    return self.fail(name, format!("{name} is a global, not a function"));
                };
                inst.imm = Imm::Func(callee);
                let first = draft.operands.len();
                self.arguments(draft)?;
                match inst.op.shape().arity().filter(|&arity| arity != draft.operands.len() - first) {
                    Some(arity) => self.fail(name, format!("`{}` takes {arity} arguments", inst.op)),
                    None => Ok(()),
                }
            }
            Shape::CallIndirect => {
                self.operand(draft).and_then(|()| self.arguments(draft))?;
                let convention = Convention { args: self.passings("passes")?, results: self.passings("receives")? };
                inst.imm = convention.to_imm(&mut self.module);
                Ok(())
            }
            Shape::Message => {
                inst.imm = Imm::Text(self.string()?);
                self.further_operands(draft)
            }
            Shape::Intrinsic => {
                let name = self.expect_kind(Kind::String, "an intrinsic's name, in quotes")?;
                let Some(id) = Intrinsic::named(name.text) else {
                    let error = Diagnostic::error(format!("there is no intrinsic `{}`", name.text.escape_debug()));
                    let help = match cfg!(feature = "intrinsics") {
                        true => "docs/intrinsics.md lists them",
                        false => "most need the cargo feature `intrinsics`, which this build of Warpline lacks",
                    };
                    return self.report(name, error.help(help));
                };
                inst.imm = Imm::Intrinsic(id);
                self.further_operands(draft)
            }
            Shape::Asm => {
                let template = self.string()?;
                self.expect(b',')?;
                inst.imm = Imm::Asm { template, constraints: self.string()? };
                self.further_operands(draft)
            }
            Shape::Lifetime => {
                let name = self.expect_kind(Kind::Slot, "a slot")?;
                inst.imm = Imm::Slot(draft.slots.find(self, name)?);
                Ok(())
            }
            shape => match shape.arity() {
                Some(arity) => self.fixed_operands(draft, inst, arity),
                None if self.at_end_of_line() || (self.token.kind, self.token.text) == (Kind::Word, "at") => Ok(()),
                None => self.operand(draft).and_then(|()| self.further_operands(draft)),
            },
        }
    }

    fn fixed_operands(&mut self, draft: &mut Draft<'a>, inst: &mut Inst, arity: usize) -> Parsed {
        for position in 0..arity {
            if position != 0 && !self.eat(b',') {
                return self.expected(&format!("`,` and more: `{}` takes {arity} operands", inst.op));
            }
            self.operand(draft)?;
            if let (0, Imm::Mem(mem)) = (position, &mut inst.imm) {
                mem.offset = self.offset()?;
            }
        }
        match inst.op.shape() {
            Shape::PtrAdd => inst.imm = Imm::Scale(if self.eat(b'*') { self.number()? } else { 1 }),
            Shape::Extract | Shape::Insert | Shape::FixedIndex(..) => {
                if arity != 0 {
                    self.expect(b',')?;
                }
                inst.imm = Imm::Index(self.number()?);
            }
            _ => {}
        }
        Ok(())
    }

    /// `name(word, signed, ...)`, if that comes next.
    fn passings(&mut self, name: &str) -> Parsed<Vec<Passing>> {
        let mut all = Vec::new();
        if self.eat_word(name) {
            self.expect(b'(')?;
            self.list(b')', |parser| {
                let passing = if parser.eat_word("word") { Some(Passing::Word) } else { parser.passing()? };
                all.extend(passing);
                passing.map_or_else(|| parser.expected("`word`, `signed`, `field` or `pointee`"), |_| Ok(()))
            })?;
        }
        Ok(all)
    }

    fn further_operands(&mut self, draft: &mut Draft<'a>) -> Parsed {
        while self.eat(b',') {
            self.operand(draft)?;
        }
        Ok(())
    }

    fn arguments(&mut self, draft: &mut Draft<'a>) -> Parsed {
        self.expect(b'(')?;
        self.list(b')', |parser| parser.operand(draft))
    }

    fn operand(&mut self, draft: &mut Draft<'a>) -> Parsed {
        let ty = self.eat_type();
        match (self.token.kind, self.token.text) {
            (Kind::Value | Kind::Symbol | Kind::Slot | Kind::Number, _)
            | (Kind::Word, "true" | "false" | "null" | "undef" | "inf" | "nan") => {
                draft.operands.push(Operand { ty, token: self.advance() });
                Ok(())
            }
            _ => self.expected("an operand"),
        }
    }

    fn edges(&mut self, draft: &mut Draft<'a>, shape: Shape) -> Parsed {
        let count = match shape {
            Shape::Jump | Shape::Switch => 1,
            Shape::Branch => 2,
            Shape::Suspend => 3,
            _ => return Ok(()),
        };
        for position in 0..count {
            if position != 0 || shape.arity() != Some(0) {
                self.expect(b',')?;
            }
            self.edge(draft, None)?;
        }
        while shape == Shape::Switch && self.eat(b',') {
            if !matches!(self.token.kind, Kind::Number | Kind::Word) || self.second() != Kind::Mark(b':') {
                return self.expected("a case, such as `1: label`");
            }
            let case = self.advance();
            self.advance();
            self.edge(draft, Some(case))?;
        }
        Ok(())
    }

    fn edge(&mut self, draft: &mut Draft<'a>, case: Option<Token<'a>>) -> Parsed {
        let label = self.expect_kind(Kind::Word, "a block's label")?;
        let first = draft.operands.len();
        if self.token.kind == Kind::Mark(b'(') {
            self.arguments(draft)?;
        }
        draft.edges.push(PendingEdge { case, label, args: first..draft.operands.len() });
        Ok(())
    }

    /// Whether one is stated.
    fn alignment(&mut self, inst: &mut Inst) -> Parsed<bool> {
        let (token, Imm::Mem(mem)) = (self.token, &mut inst.imm) else { return Ok(false) };
        match self.attribute::<u32>("align")? {
            Some(align) if align.is_power_of_two() => *mem = mem.with_align(align),
            Some(align) => return self.fail(token, format!("an alignment is a power of two, not {align}")),
            None => return Ok(false),
        }
        Ok(true)
    }
}
