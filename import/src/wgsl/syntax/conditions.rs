//! What WESL adds to the grammar: conditions, imports and qualified names.

use super::lexer::Token;
use super::parser::Parser;
use super::words::Keyword;
use super::{Kind, Symbol};
use crate::shader::builtins::operators::Binary;
use crate::wgsl::error::{Outcome, Position, fail};

/// The most names in one path.
const MAX_SEGMENTS: usize = 64;

/// What the conditions on the item before leave for `@elif` and `@else`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Chain {
    #[default]
    Closed,
    /// No condition has held so far.
    Open,
    Taken,
}

impl Parser<'_, '_> {
    fn require_wesl(&self, what: &str, at: Position) -> Outcome {
        if self.features.is_none() {
            fail!(at, "{what} is WESL, not WGSL"; "give the file the extension `.wesl`");
        }
        Ok(())
    }

    /// The rest of `@if`, `@elif` or `@else`. Returns whether what follows is kept.
    pub fn condition(&mut self, word: &str, before: Chain, after: &mut Chain, at: Position) -> Outcome<bool> {
        self.require_wesl("a condition", at)?;
        let before = if word == "if" { Chain::Open } else { before };
        if before == Chain::Closed {
            fail!(at, "`@{word}` follows nothing that has `@if` or `@elif`");
        }
        if word == "else" {
            return Ok(before == Chain::Open);
        }
        self.expect(b'(')?;
        let holds = self.features_hold()?;
        self.accept_sign(b',');
        self.expect(b')')?;
        *after = if holds { Chain::Taken } else { before };
        Ok(holds && before == Chain::Open)
    }

    fn features_hold(&mut self) -> Outcome<bool> {
        let (mut any, mut all) = (false, true);
        loop {
            let mut is_negated = false;
            while self.accept_sign(b'!') {
                is_negated = !is_negated;
            }
            let holds = if self.accept_sign(b'(') {
                let inner = self.in_brackets(Self::features_hold)?;
                self.expect(b')')?;
                inner
            } else {
                let (is_true, name) = (self.peek() == Token::Keyword(Keyword::True), self.word()?);
                let given = self.features.unwrap_or_default().iter().rfind(|feature| feature.0 == name);
                is_true || given.is_some_and(|feature| feature.1 != Some("false"))
            };
            all &= holds != is_negated;
            if self.accept(Token::Doubled(Binary::Or)) {
                (any, all) = (any | all, true);
            } else if !self.accept(Token::Doubled(Binary::And)) {
                return Ok(any | all);
            }
        }
    }

    /// Adds a name to a path. Modules are named by files, so a reserved word will do.
    fn segment(&mut self, path: &mut Vec<Symbol>) -> Outcome<Symbol> {
        let (Token::Identifier(name) | Token::Reserved(name)) = self.peek() else {
            return Err(self.expected("a name"));
        };
        if path.len() == MAX_SEGMENTS {
            fail!(self.at(), "this path has more than {MAX_SEGMENTS} names");
        }
        self.next += 1;
        path.push(name);
        Ok(name)
    }

    fn add_path(&mut self, path: Vec<Symbol>) -> u32 {
        self.syntax.paths.push(path);
        self.syntax.paths.len() as u32 - 1
    }

    pub fn qualified_name(&mut self) -> Outcome<Kind> {
        self.require_wesl("a name with `::`", self.at())?;
        let mut path = Vec::new();
        loop {
            self.segment(&mut path)?;
            if !self.accept(Token::PathSeparator) {
                return Ok(Kind::Path(self.add_path(path)));
            }
        }
    }

    pub fn import(&mut self, is_kept: bool) -> Outcome {
        self.require_wesl("`import`", self.at())?;
        self.next += 1;
        self.import_tree(Vec::new(), is_kept)?;
        self.expect(b';')
    }

    fn import_tree(&mut self, mut path: Vec<Symbol>, is_kept: bool) -> Outcome {
        while !self.accept_sign(b'{') {
            let (at, mut name) = (self.at(), self.segment(&mut path)?);
            if self.accept(Token::PathSeparator) {
                continue;
            }
            if self.text() == "as" {
                self.next += 1;
                name = self.identifier()?;
            }
            if is_kept {
                let path = self.add_path(path);
                let (paths, earlier) = (&self.syntax.paths, self.scope.imported.insert(name, path));
                if earlier.is_some_and(|earlier| paths[earlier as usize] != paths[path as usize]) {
                    fail!(at, "two imports are named `{}`", &self.syntax.symbols[name]; "rename one with `as`");
                }
            }
            return Ok(());
        }
        loop {
            self.in_brackets(|this| this.import_tree(path.clone(), is_kept))?;
            if self.list_ends(Token::Sign(b'}'))? {
                return Ok(());
            }
        }
    }
}
