//! Statements.

use super::conditions::Chain;
use super::lexer::Token;
use super::parser::Parser;
use super::words::Keyword;
use super::{Kind, Node};
use crate::shader::builtins::operators::Binary;
use crate::wgsl::error::{Outcome, Position, fail};

/// The statement that may come last in some braces, and nowhere else.
#[derive(Clone, Copy, PartialEq)]
pub enum Last {
    None,
    Continuing,
    BreakIf,
}

impl Parser<'_, '_> {
    /// Statements in braces, in the scope that is open. Returns whether they end in the one that `last` allows.
    pub fn braces(&mut self, last: Last) -> Outcome<bool> {
        self.attributes(&mut Chain::Closed)?.forbid_others()?;
        self.open_brace()?;
        let (mut chain, mut has_last) = (Chain::Closed, false);
        while !self.close_brace() {
            let (start, prefix) = (self.checkpoint(), self.attributes(&mut chain)?);
            prefix.forbid_others()?;
            let at = self.at();
            if has_last && prefix.is_kept {
                fail!(at, "no statement may follow `continuing` or `break if`");
            }
            match self.peek() {
                Token::Sign(b'{') if prefix.is_conditional && prefix.is_kept => _ = self.braces(Last::None)?,
                Token::Sign(b'{') => self.block(Last::None)?,
                Token::Keyword(Keyword::If) => self.choice()?,
                Token::Keyword(Keyword::Switch) => self.switch(at)?,
                Token::Keyword(keyword @ (Keyword::For | Keyword::While | Keyword::Loop)) => {
                    self.repeat(keyword, at)?
                }
                Token::Keyword(Keyword::Continuing) if last == Last::Continuing => {
                    prefix.forbid_filter()?;
                    self.next += 1;
                    self.push(Kind::Continuing, at);
                    self.block(Last::BreakIf)?;
                    has_last |= prefix.is_kept;
                }
                Token::Keyword(Keyword::Break) if self.tokens.list[self.next + 1].0 == Token::Keyword(Keyword::If) => {
                    if last != Last::BreakIf {
                        fail!(at, "`break if` must be the last statement of `continuing`");
                    }
                    self.next += 2;
                    self.expression()?;
                    self.push(Kind::BreakIf, at);
                    self.expect(b';')?;
                    has_last |= prefix.is_kept;
                }
                _ => {
                    prefix.forbid_filter()?;
                    self.simple_statement(at, prefix.is_kept)?;
                    self.expect(b';')?;
                }
            }
            self.allows_derivatives = start.allows_derivatives;
            if !prefix.is_kept {
                self.rewind(start);
            }
        }
        Ok(has_last)
    }

    fn block(&mut self, last: Last) -> Outcome {
        let outer = self.enter_scope();
        self.braces(last).map(|_| self.leave_scope(outer))
    }

    /// An `if`. Each `else if` opens one more, and all end together.
    fn choice(&mut self) -> Outcome {
        let mut open = 0;
        loop {
            let at = self.at();
            if !self.accept(Token::Keyword(Keyword::If)) {
                self.block(Last::None)?;
                break;
            }
            open += 1;
            self.expression()?;
            self.push(Kind::If, at);
            self.block(Last::None)?;
            if !self.accept(Token::Keyword(Keyword::Else)) {
                break;
            }
            self.push(Kind::Else, at);
        }
        (0..open).for_each(|_| self.end());
        Ok(())
    }

    fn end(&mut self) {
        self.push(Kind::End, self.tokens.list[self.next - 1].1);
    }

    fn switch(&mut self, at: Position) -> Outcome {
        self.next += 1;
        self.expression()?;
        self.push(Kind::Switch, at);
        self.attributes(&mut Chain::Closed)?.forbid_others()?;
        self.expect(b'{')?;
        let mut chain = Chain::Closed;
        while !self.accept_sign(b'}') {
            let (start, prefix) = (self.checkpoint(), self.attributes(&mut chain)?);
            prefix.forbid_others().and(prefix.forbid_filter())?;
            self.selectors()?;
            self.block(Last::None)?;
            if !prefix.is_kept {
                self.rewind(start);
            }
        }
        self.end();
        Ok(())
    }

    fn selectors(&mut self) -> Outcome {
        let (at, default) = (self.at(), Token::Keyword(Keyword::Default));
        let (mut count, mut is_default) = (0, self.accept(default));
        let mut goes_on = !is_default;
        if goes_on && !self.accept(Token::Keyword(Keyword::Case)) {
            return Err(self.expected("`case` or `default`"));
        }
        while goes_on {
            if !is_default && self.accept(default) {
                is_default = true;
            } else {
                self.expression()?;
                count += 1;
            }
            goes_on = self.accept_sign(b',') && !matches!(self.peek(), Token::Sign(b':' | b'{' | b'@'));
        }
        self.accept_sign(b':');
        self.push(Kind::Case { count, is_default }, at);
        Ok(())
    }

    fn repeat(&mut self, keyword: Keyword, at: Position) -> Outcome {
        self.next += 1;
        let (outer, mut update) = (self.enter_scope(), Vec::new());
        if keyword == Keyword::For {
            update = self.for_header(at)?;
        } else {
            self.push(Kind::Loop, at);
        }
        if keyword == Keyword::While {
            self.loop_condition()?;
        }
        let inner = self.enter_scope();
        if !self.braces(if keyword == Keyword::Loop { Last::Continuing } else { Last::None })? {
            self.push(Kind::Continuing, at);
            self.syntax.nodes.append(&mut update);
        }
        self.leave_scope(inner);
        self.leave_scope(outer);
        self.end();
        Ok(())
    }

    /// Returns the nodes of the update, which belong after the body.
    fn for_header(&mut self, at: Position) -> Outcome<Vec<Node>> {
        self.expect(b'(')?;
        if self.peek() != Token::Sign(b';') {
            self.declaration_or_effect(true)?;
        }
        self.expect(b';')?;
        self.push(Kind::Loop, at);
        if self.peek() != Token::Sign(b';') {
            self.loop_condition()?;
        }
        self.expect(b';')?;
        let start = self.syntax.nodes.len();
        if self.peek() != Token::Sign(b')') {
            self.effect()?;
        }
        self.expect(b')').map(|()| self.syntax.nodes.split_off(start))
    }

    fn loop_condition(&mut self) -> Outcome {
        let at = self.at();
        self.expression().map(|()| self.push(Kind::BreakUnless, at))
    }

    /// A statement that a semicolon ends.
    #[inline(never)]
    fn simple_statement(&mut self, at: Position, is_kept: bool) -> Outcome {
        use Keyword::*;
        let keyword = match self.peek() {
            Token::Sign(b';') => return Ok(()),
            Token::Keyword(keyword @ (Break | Continue | Return | Discard | ConstAssert)) => keyword,
            _ => return self.declaration_or_effect(is_kept),
        };
        self.next += 1;
        let kind = match keyword {
            Break => Kind::Break,
            Continue => Kind::Continue,
            Return => Kind::Return { has_value: self.peek() != Token::Sign(b';') },
            Discard => Kind::Discard,
            _ => Kind::Assert,
        };
        if matches!(kind, Kind::Return { has_value: true } | Kind::Assert) {
            self.expression()?;
        }
        self.push(kind, at);
        Ok(())
    }

    fn declaration_or_effect(&mut self, is_kept: bool) -> Outcome {
        let Token::Keyword(keyword @ (Keyword::Const | Keyword::Let | Keyword::Var)) = self.peek() else {
            return self.effect();
        };
        self.next += 1;
        let (name, at) = self.value_declaration(keyword)?;
        if is_kept { self.declare_local(name, at) } else { Ok(()) }
    }

    /// An assignment or a call.
    fn effect(&mut self) -> Outcome {
        let (start, is_bare) = (self.at(), self.peek() != Token::Sign(b'('));
        if self.accept(Token::Underscore) {
            self.expect(b'=')?;
            return self.expression().map(|()| self.push(Kind::Ignore, start));
        }
        if matches!(self.peek(), Token::Keyword(_) | Token::End) {
            return Err(self.expected("a statement"));
        }
        self.unary()?;
        if is_bare && let Some(Node { kind: Kind::Call(call), .. }) = self.syntax.nodes.last_mut() {
            call.is_statement = true;
            return Ok(());
        }
        let (token, at) = (self.peek(), self.at());
        if !matches!(token, Token::Sign(b'=') | Token::Compound(_) | Token::Doubled(Binary::Add | Binary::Subtract)) {
            return Err(self.expected("an assignment or a call"));
        }
        self.next += 1;
        self.push(Kind::Target, start);
        if token != Token::Sign(b'=') {
            self.push(Kind::Reload, start);
        }
        match token {
            Token::Doubled(op) => self.push(Kind::Increment(op), at),
            Token::Compound(op) => self.expression().map(|()| self.push(Kind::Binary(op), at))?,
            _ => self.expression()?,
        }
        self.push(Kind::Assign, start);
        Ok(())
    }
}
