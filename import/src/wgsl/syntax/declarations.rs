//! A file, and the declarations in it.

use super::attributes::Filters;
use super::conditions::Chain;
use super::lexer::Token;
use super::parser::Parser;
use super::statements::Last;
use super::words::Keyword;
use super::{Declaration, Kind, Mark, Parts, Symbol};
use crate::wgsl::error::{Outcome, Position, error, fail};

/// What is known of a file so far.
struct Progress<'a> {
    filters: Filters<'a>,
    has_declaration: bool,
    /// The marks that no function has taken, the next one last.
    marks: Vec<(usize, Mark, Position)>,
}

impl<'a> Parser<'a, '_> {
    pub fn module(&mut self) -> Outcome {
        let marks = self.tokens.marks.drain(..).rev().collect();
        let (mut chain, mut progress) =
            (Chain::Closed, Progress { filters: Filters::default(), has_declaration: false, marks });
        while self.peek() != Token::End {
            self.item(&mut chain, &mut progress, true)?;
        }
        let Some((_, mark, at)) = progress.marks.pop() else { return Ok(()) };
        let word = if mark == Mark::Import { "import" } else { "export" };
        fail!(at, "no function follows `@{word}`"; "put it on the line above `fn`")
    }

    /// A directive, an import or a declaration, or WESL's group of them under a condition.
    fn item(&mut self, chain: &mut Chain, progress: &mut Progress<'a>, is_in_kept_group: bool) -> Outcome {
        let (start, first_token, extensions) = (self.checkpoint(), self.next, self.syntax.extensions);
        let prefix = self.attributes(chain)?;
        let (is_kept, is_function) = (prefix.is_kept && is_in_kept_group, self.peek() == Token::Keyword(Keyword::Fn));
        let mark = progress.marks.pop_if(|mark| is_function && (first_token..=self.next).contains(&mark.0));
        if !is_function {
            prefix.forbid_filter()?;
        }
        if !matches!(self.peek(), Token::Keyword(Keyword::Fn | Keyword::Override | Keyword::Var)) {
            prefix.forbid_others()?;
        }
        match self.peek() {
            Token::Sign(b';') => self.next += 1,
            Token::Sign(b'{') if prefix.is_conditional => {
                let mut inner = Chain::Closed;
                self.open_brace()?;
                while !self.close_brace() {
                    self.item(&mut inner, progress, is_kept)?;
                }
            }
            Token::Reserved(_) if self.text() == "import" => self.import(is_kept)?,
            Token::Keyword(keyword @ (Keyword::Enable | Keyword::Requires | Keyword::Diagnostic)) => {
                if progress.has_declaration {
                    fail!(self.at(), "`{}` must come before all declarations", self.text());
                }
                let mut ignored = Filters::default();
                self.directive(keyword, if is_kept { &mut progress.filters } else { &mut ignored })?;
                if self.syntax.files.len() == 1 && is_kept {
                    self.syntax.allows_derivatives = self.allows_derivatives;
                }
            }
            _ => {
                let (name, at) = self.declaration()?;
                self.leave_scope(start);
                (self.local_count, progress.has_declaration) = (0, true);
                if is_kept {
                    self.declare(name, at, start.nodes, mark.map(|mark| mark.1))?;
                }
            }
        }
        if !is_kept {
            self.rewind(start);
            self.syntax.extensions = extensions;
        }
        Ok(())
    }

    fn declare(&mut self, name: Option<Symbol>, at: Position, first_node: usize, mark: Option<Mark>) -> Outcome {
        let (file, nodes) = (self.syntax.scopes.len() as u32, first_node..self.syntax.nodes.len());
        let id = self.syntax.declarations.push(Declaration { name, at, file, nodes, mark });
        if let Some(name) = name
            && let Some(earlier) = self.scope.declared.insert(name, id)
        {
            let error = error!(at, "`{}` is declared twice", &self.syntax.symbols[name]);
            return Err(error.note(self.syntax.declarations[earlier].at, "it is first declared here"));
        }
        Ok(())
    }

    fn declaration(&mut self) -> Outcome<(Option<Symbol>, Position)> {
        use Keyword::*;
        let at = self.at();
        let Token::Keyword(keyword @ (Alias | Const | ConstAssert | Fn | Override | Struct | Var)) = self.peek() else {
            return Err(self.expected("a declaration"));
        };
        self.next += 1;
        let (name, at) = match keyword {
            ConstAssert => {
                self.expression()?;
                self.push(Kind::Assert, at);
                return self.expect(b';').map(|()| (None, at));
            }
            Const | Override | Var => self.value_declaration(keyword)?,
            _ => {
                let (at, name) = (self.at(), self.identifier()?);
                match keyword {
                    Fn => self.function(at)?,
                    Struct => self.structure(at)?,
                    _ => {
                        self.expect(b'=')?;
                        self.name("a type")?;
                        self.push(Kind::Alias, at);
                    }
                }
                (name, at)
            }
        };
        if !matches!(keyword, Fn | Struct) {
            self.expect(b';')?;
        }
        Ok((Some(name), at))
    }

    /// What follows `const`, `let`, `override` or `var`. Returns the name and its position.
    pub fn value_declaration(&mut self, keyword: Keyword) -> Outcome<(Symbol, Position)> {
        let is_qualified = keyword == Keyword::Var && self.accept(Token::TemplateStart);
        let qualifiers = if is_qualified { self.arguments(Token::TemplateEnd)? } else { 0 };
        let (at, name) = (self.at(), self.identifier()?);
        if qualifiers > 2 {
            fail!(at, "`var` takes an address space and an access mode, and no more");
        }
        let has_type = self.accept_sign(b':');
        if has_type {
            self.name("a type")?;
        }
        let has_value =
            !has_type || matches!(keyword, Keyword::Const | Keyword::Let) || self.peek() == Token::Sign(b'=');
        if has_value {
            self.expect(b'=')?;
            self.expression()?;
        }
        let parts = Parts { name, qualifiers: qualifiers as u8, has_type, has_value };
        let kind = match keyword {
            Keyword::Const => Kind::Const(parts),
            Keyword::Let => Kind::Let(parts),
            Keyword::Override => Kind::Override(parts),
            _ => Kind::Var(parts),
        };
        self.push(kind, at);
        Ok((name, at))
    }

    /// Members or parameters, up to the bracket that ends them. Returns their names and positions.
    fn typed_names(&mut self, end: u8, kind: fn(Symbol) -> Kind) -> Outcome<Vec<(Symbol, Position)>> {
        let (mut chain, mut names, mut ends) = (Chain::Closed, Vec::new(), self.accept_sign(end));
        while !ends {
            let (start, prefix) = (self.checkpoint(), self.attributes(&mut chain)?);
            prefix.forbid_filter()?;
            let (at, name) = (self.at(), self.identifier()?);
            self.expect(b':')?;
            self.name("a type")?;
            self.push(kind(name), at);
            if prefix.is_kept {
                names.push((name, at));
            } else {
                self.rewind(start);
            }
            ends = self.list_ends(Token::Sign(end))?;
        }
        Ok(names)
    }

    fn structure(&mut self, at: Position) -> Outcome {
        self.expect(b'{')?;
        self.typed_names(b'}', Kind::Field)?;
        self.push(Kind::Struct, at);
        Ok(())
    }

    fn function(&mut self, at: Position) -> Outcome {
        self.push(Kind::Function, at);
        self.expect(b'(')?;
        let parameters = self.typed_names(b')', Kind::Parameter)?;
        if self.accept(Token::Arrow) {
            self.attributes(&mut Chain::Closed)?.forbid_filter()?;
            let at = self.at();
            self.name("a type")?;
            self.push(Kind::Result, at);
        }
        self.push(Kind::Body, at);
        parameters.into_iter().try_for_each(|(name, at)| self.declare_local(name, at))?;
        self.braces(Last::None)?;
        self.push(Kind::EndOfFunction, self.tokens.list[self.next - 1].1);
        Ok(())
    }
}
