//! The parser's state: its place among the tokens, and the names in scope.

use super::lexer::{Token, Tokens, tokenize, word_length};
use super::{Kind, ModuleScope, Node, Symbol, Syntax};
use crate::wgsl::error::{Error, File, Outcome, Position, error, fail};
use warpline_ir::EntityRef;

/// The most braces inside one another, as WGSL states it.
const MAX_BRACES: u32 = 127;
/// The most parentheses, square brackets and template lists inside one another.
const MAX_BRACKETS: u32 = 255;
const NO_LOCAL: u32 = u32::MAX;

pub(super) struct Parser<'a, 's> {
    pub syntax: &'s mut Syntax<'a>,
    pub file: File<'a>,
    pub tokens: Tokens,
    pub next: usize,
    pub scope: ModuleScope,
    /// The features that are on; `None` unless the file is WESL.
    pub features: Option<&'s [(&'s str, Option<&'s str>)]>,
    pub allows_derivatives: bool,
    /// The binary operators that wait for their right operands, each with its precedence.
    pub operators: Vec<(Node, u8)>,
    /// For each symbol, the local that it now names.
    locals: Vec<u32>,
    /// The locals in scope, each as its name and what that named before.
    shadowed: Vec<(Symbol, u32)>,
    pub local_count: u32,
    /// The first local of the innermost scope.
    first_local: u32,
    braces: u32,
    brackets: u32,
}

/// A state to go back to.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    pub nodes: usize,
    shadowed: usize,
    local_count: u32,
    first_local: u32,
    pub allows_derivatives: bool,
}

impl<'a> Syntax<'a> {
    /// Adds a file, and returns its number. With `features` it is WESL.
    pub fn parse(&mut self, name: &'a str, text: &'a str, features: Option<&[(&str, Option<&str>)]>) -> Outcome<u32> {
        let start = self.files.last().map_or(0, |last| last.start + last.text.len() as u32 + 1);
        if text.len() >= (1 << 31) - start as usize {
            self.files.push(File { name, text: "", start });
            fail!(start, "the shader's files take 2 GiB or more");
        }
        let file = File { name, text, start };
        self.files.push(file);
        self.symbols.reserve((text.len() / 64).min(4096));
        let tokens = tokenize(self, file)?;
        self.nodes.reserve(tokens.list.len());
        let first = self.declarations.len() as u32;
        let mut parser = Parser {
            locals: vec![NO_LOCAL; self.symbols.len()],
            allows_derivatives: self.allows_derivatives,
            syntax: self,
            file,
            tokens,
            next: 0,
            scope: ModuleScope::default(),
            features,
            operators: Vec::new(),
            shadowed: Vec::new(),
            local_count: 0,
            first_local: 0,
            braces: 0,
            brackets: 0,
        };
        parser.module()?;
        let scope = ModuleScope { declarations: first..parser.syntax.declarations.len() as u32, ..parser.scope };
        self.scopes.push(scope);
        Ok(self.scopes.len() as u32 - 1)
    }
}

impl<'a> Parser<'a, '_> {
    pub fn peek(&self) -> Token {
        self.tokens.list[self.next].0
    }

    pub fn at(&self) -> Position {
        self.tokens.list[self.next].1
    }

    pub fn accept(&mut self, token: Token) -> bool {
        let is_next = self.peek() == token;
        self.next += usize::from(is_next);
        is_next
    }

    pub fn accept_sign(&mut self, sign: u8) -> bool {
        self.accept(Token::Sign(sign))
    }

    pub fn expect(&mut self, sign: u8) -> Outcome {
        if self.accept_sign(sign) { Ok(()) } else { Err(self.expected_sign(sign)) }
    }

    #[cold]
    fn expected_sign(&self, sign: u8) -> Box<Error> {
        self.expected(&format!("`{}`", char::from(sign)))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Box<Error> {
        match (self.peek(), self.text()) {
            (Token::End, _) => error!(self.at(), "expected {what}, but the file ends"),
            (Token::Reserved(_), word) => error!(self.at(), "expected {what}, but `{word}` is a reserved word"),
            (_, found) => error!(self.at(), "expected {what}, found `{found}`"),
        }
    }

    /// The next token's text, or its first character if it is no word or number.
    pub fn text(&self) -> &'a str {
        let rest = &self.file.text[(self.at() - self.file.start) as usize..];
        &rest[..word_length(rest).max(1).min(rest.len())]
    }

    pub fn identifier(&mut self) -> Outcome<Symbol> {
        let Token::Identifier(symbol) = self.peek() else { return Err(self.expected("a name")) };
        self.next += 1;
        Ok(symbol)
    }

    /// An identifier, a keyword or a reserved word.
    pub fn word(&mut self) -> Outcome<&'a str> {
        if !matches!(self.peek(), Token::Identifier(_) | Token::Keyword(_) | Token::Reserved(_)) {
            return Err(self.expected("a name"));
        }
        let text = self.text();
        self.next += 1;
        Ok(text)
    }

    /// Whether a list with commas ends here, after an item.
    pub fn list_ends(&mut self, end: Token) -> Outcome<bool> {
        match (self.accept_sign(b','), self.accept(end), end) {
            (false, false, Token::Sign(sign)) => Err(self.expected(&format!("`,` or `{}`", char::from(sign)))),
            (false, false, _) => Err(self.expected("`,` or `>`")),
            (_, ends, _) => Ok(ends),
        }
    }

    pub fn push(&mut self, kind: Kind, at: Position) {
        self.syntax.nodes.push(Node { kind, at });
    }

    pub fn in_brackets<T>(&mut self, parse: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        if self.brackets == MAX_BRACKETS {
            fail!(self.at(), "brackets nest more than {MAX_BRACKETS} deep"; "name the parts with `let` or `alias`");
        }
        self.brackets += 1;
        let parsed = parse(self);
        self.brackets -= 1;
        parsed
    }

    pub fn open_brace(&mut self) -> Outcome {
        if self.braces == MAX_BRACES {
            fail!(self.at(), "braces nest more than {MAX_BRACES} deep"; "move the inner statements to a function");
        }
        self.braces += 1;
        self.expect(b'{')
    }

    pub fn close_brace(&mut self) -> bool {
        let closes = self.accept_sign(b'}');
        self.braces -= u32::from(closes);
        closes
    }

    pub fn checkpoint(&self) -> Checkpoint {
        let &Self { local_count, first_local, allows_derivatives, .. } = self;
        let (nodes, shadowed) = (self.syntax.nodes.len(), self.shadowed.len());
        Checkpoint { nodes, shadowed, local_count, first_local, allows_derivatives }
    }

    /// Forgets all that was parsed since.
    pub fn rewind(&mut self, to: Checkpoint) {
        self.leave_scope(to);
        self.syntax.nodes.truncate(to.nodes);
        self.local_count = to.local_count;
    }

    pub fn enter_scope(&mut self) -> Checkpoint {
        let outer = self.checkpoint();
        self.first_local = self.local_count;
        outer
    }

    pub fn leave_scope(&mut self, outer: Checkpoint) {
        for (name, before) in self.shadowed.drain(outer.shadowed..).rev() {
            self.locals[name.index()] = before;
        }
        (self.first_local, self.allows_derivatives) = (outer.first_local, outer.allows_derivatives);
    }

    pub fn declare_local(&mut self, name: Symbol, at: Position) -> Outcome {
        let before = std::mem::replace(&mut self.locals[name.index()], self.local_count);
        if before != NO_LOCAL && before >= self.first_local {
            fail!(at, "`{}` is declared twice in one scope", &self.syntax.symbols[name]);
        }
        self.shadowed.push((name, before));
        self.local_count += 1;
        Ok(())
    }

    pub fn local(&self, name: Symbol) -> Option<u32> {
        Some(self.locals[name.index()]).filter(|&local| local != NO_LOCAL)
    }
}
