//! Parsing a body's slots, scopes and labels. Operands stay text until the whole body is read.

use super::lexer::{Kind, Lexer, Token};
use super::{Parsed, Parser};
use crate::{Block, Body, Diagnostic, FuncId, Loc, Scope, ScopeData, Slot, Type, Unroll, Value};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A function whose body is still to be read.
pub struct Header<'a> {
    pub func: FuncId,
    pub arguments: Vec<Option<Token<'a>>>,
    /// The parser's position after the opening brace.
    pub start: (Lexer<'a>, Token<'a>),
    /// No other source is named, so an instruction's place is where it stands in this file.
    pub is_own_source: bool,
}

/// An operand or an edge's argument, as written.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub ty: Option<Type>,
    pub token: Token<'a>,
}

pub struct PendingEdge<'a> {
    pub case: Option<Token<'a>>,
    pub label: Token<'a>,
    /// In `Draft::operands`.
    pub args: Range<usize>,
}

/// An instruction that is in its block, and still lacks its operands, its edges and perhaps its type.
pub struct PendingInst<'a> {
    pub value: Value,
    pub opcode: Token<'a>,
    /// In `Draft::operands`.
    pub operands: Range<usize>,
    /// In `Draft::edges`.
    pub edges: Range<usize>,
    pub states_alignment: bool,
}

/// The names of one kind of thing in a body.
pub struct Names<'a, T>(FxHashMap<&'a str, T>);

impl<T> Default for Names<'_, T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<'a, T: Copy> Names<'a, T> {
    pub fn define(&mut self, parser: &mut Parser, name: Token<'a>, thing: T) -> Parsed {
        self.0.insert(name.text, thing).map_or(Ok(()), |_| parser.fail(name, format!("{name} is defined twice")))
    }

    pub fn find(&self, parser: &mut Parser, name: Token) -> Parsed<T> {
        let error = match (self.0.get(name.text), name.kind) {
            (Some(&thing), _) => return Ok(thing),
            (None, Kind::Word) => Diagnostic::error(format!("this function has no block {name}")),
            (None, Kind::Value) => Diagnostic::error(format!("{name} is not defined")),
            (None, _) => Diagnostic::error(format!("{name} is not defined"))
                .help("slots and scopes are defined before their first use"),
        };
        parser.report(name, error)
    }
}

/// A body while it is read.
#[derive(Default)]
pub struct Draft<'a> {
    pub body: Body,
    pub func: FuncId,
    pub is_own_source: bool,
    /// Where instructions go; `NONE` before the first label or instruction.
    pub block: Block,
    pub values: Names<'a, Value>,
    pub blocks: Names<'a, Block>,
    pub slots: Names<'a, Slot>,
    pub scopes: Names<'a, Scope>,
    pub insts: Vec<PendingInst<'a>>,
    pub operands: Vec<Operand<'a>>,
    pub edges: Vec<PendingEdge<'a>>,
}

impl Draft<'_> {
    pub fn own_loc(&self, token: Token) -> Loc {
        if self.is_own_source { Loc::at(token.line, token.column) } else { Loc::default() }
    }
}

impl<'a> Parser<'a> {
    pub(super) fn body(&mut self, header: Header<'a>) {
        let Header { func, arguments, start, is_own_source } = header;
        (self.lexer, self.token) = start;
        let mut draft = Draft { func, is_own_source, ..Draft::default() };
        let entry = draft.body.add_block();
        let mut sound = true;
        for (position, name) in arguments.into_iter().enumerate() {
            let param = draft.body.add_param(entry, self.module[func].params[position].ty);
            sound &= name.is_none_or(|name| draft.values.define(self, name, param).is_ok());
        }
        self.skip_newlines();
        while !self.at_end_of_line() {
            if self.line(&mut draft).and_then(|()| self.end_of_line()).is_err() {
                sound = false;
                while !self.at_end_of_line() {
                    self.advance();
                }
            }
            self.skip_newlines();
        }
        if sound {
            self.resolve(&mut draft);
            self.module[func].body = draft.body;
        }
    }

    fn line(&mut self, draft: &mut Draft<'a>) -> Parsed {
        if self.token.kind == Kind::Word && matches!(self.second(), Kind::Mark(b':' | b'(')) {
            self.label(draft)
        } else if self.eat_word("slot") {
            let name = self.expect_kind(Kind::Slot, "a name that starts with `$`")?;
            let slot = draft.body.slots.push(self.layout()?);
            draft.slots.define(self, name, slot)
        } else if self.eat_word("scope") {
            self.scope(draft)
        } else {
            draft.block = draft.block.some().unwrap_or(draft.body.entry());
            self.inst(draft)
        }
    }

    fn scope(&mut self, draft: &mut Draft<'a>) -> Parsed {
        let name = self.expect_kind(Kind::Scope, "a name that starts with `#`")?;
        let function = self.optional_string()?;
        self.choice(&["in"], |word| word)?;
        let file = self.optional_string()?;
        let dispatch = self.dispatch()?;
        let mut inlined_at = None;
        if self.eat_word("inlined") {
            self.choice(&["at"], |word| word)?;
            inlined_at = Some(self.loc(draft)?);
        }
        let scope = draft.body.scopes.push(ScopeData { function, file, inlined_at, dispatch });
        draft.scopes.define(self, name, scope)
    }

    /// `#scope:line:column`, of which the scope is optional.
    pub(super) fn loc(&mut self, draft: &Draft) -> Parsed<Loc> {
        let mut scope = Scope::NONE;
        if let Some(name) = self.eat_kind(Kind::Scope) {
            scope = draft.scopes.find(self, name)?;
            self.expect(b':')?;
        }
        let line = self.number()?;
        self.expect(b':')?;
        Ok(Loc { scope, line, column: self.number()? })
    }

    fn label(&mut self, draft: &mut Draft<'a>) -> Parsed {
        let label = self.advance();
        let is_entry = draft.block == Block::NONE;
        let block = if is_entry { draft.body.entry() } else { draft.body.add_block() };
        draft.block = block;
        draft.blocks.define(self, label, block)?;
        if self.eat(b'(') {
            if is_entry {
                let error = Diagnostic::error("the first block's parameters are the function's");
                return self.report(label, error.help("to start with a loop, jump to it from a block before it"));
            }
            self.list(b')', |parser| {
                let name = parser.expect_kind(Kind::Value, "a name that starts with `%`")?;
                parser.expect(b':')?;
                let param = draft.body.add_param(block, parser.ty()?);
                draft.body.set_loc(param, draft.own_loc(name));
                draft.values.define(parser, name, param)
            })?;
        }
        self.expect(b':')?;
        if self.eat_word("unroll") {
            draft.body.set_unroll(block, self.in_parentheses(Self::unroll)?);
        }
        Ok(())
    }

    fn unroll(&mut self) -> Parsed<Unroll> {
        if self.token.kind == Kind::Number {
            return self.number().map(Unroll::Count);
        }
        Ok(if self.choice(&["never", "full"], |word| word)? == "full" { Unroll::Full } else { Unroll::Never })
    }
}
