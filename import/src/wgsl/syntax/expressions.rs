//! Expressions. A type is written as one too.

use super::lexer::Token;
use super::parser::Parser;
use super::words::Keyword;
use super::{Call, Kind, Node, Unary};
use crate::shader::builtins::operators::Binary::*;
use crate::wgsl::constants::Constant;
use crate::wgsl::error::Outcome;
use crate::wgsl::types::Scalar;

impl Parser<'_, '_> {
    /// WGSL asks for parentheses where `&`, `<<` or `&&` meets another operator. Shaders for wgpu leave them out, and
    /// mean C's precedence.
    pub fn expression(&mut self) -> Outcome {
        let outer = self.operators.len();
        loop {
            self.unary()?;
            let (token, at) = (self.peek(), self.at());
            let own = precedence(token);
            while self.operators.len() > outer
                && let Some((node, _)) = self.operators.pop_if(|waiting| waiting.1 >= own)
            {
                self.syntax.nodes.push(node);
            }
            let kind = match token {
                Token::Operator(op) => Kind::Binary(op),
                Token::Doubled(op @ (And | Or)) => {
                    self.push(Kind::ShortCircuit(op), at);
                    Kind::Logical(op)
                }
                Token::Doubled(Subtract) => Kind::Binary(Subtract),
                _ => return Ok(()),
            };
            self.operators.push((Node { kind, at }, own));
            match token {
                // `a--b` subtracts `-b`.
                Token::Doubled(Subtract) => self.tokens.list[self.next] = (Token::Operator(Subtract), at + 1),
                _ => self.next += 1,
            }
        }
    }

    pub fn unary(&mut self) -> Outcome {
        let first = self.next;
        while prefix(self.peek()).is_some() {
            self.next += 1;
        }
        let prefixes = first..self.next;
        self.primary()?;
        self.suffixes()?;
        for index in prefixes.rev() {
            let (token, at) = self.tokens.list[index];
            let times = 1 + usize::from(token == Token::Doubled(Subtract));
            prefix(token).into_iter().cycle().take(times).for_each(|kind| self.push(kind, at));
        }
        Ok(())
    }

    fn primary(&mut self) -> Outcome {
        let at = self.at();
        let (scalar, constant) = match self.peek() {
            Token::Number(scalar, constant) => (scalar, constant),
            Token::Keyword(truth @ (Keyword::True | Keyword::False)) => {
                (Scalar::Bool, Constant::push(&mut self.syntax.numbers, &[(truth == Keyword::True).into()]))
            }
            Token::Sign(b'(') => {
                self.next += 1;
                self.in_brackets(Self::expression)?;
                return self.expect(b')');
            }
            _ => {
                self.name("an expression")?;
                if self.accept_sign(b'(') {
                    let count = if self.accept_sign(b')') { 0 } else { self.arguments(Token::Sign(b')'))? };
                    let call = Call { count, is_statement: false, allows_derivatives: self.allows_derivatives };
                    self.push(Kind::Call(call), at);
                }
                return Ok(());
            }
        };
        self.next += 1;
        self.push(Kind::Literal(scalar, constant), at);
        Ok(())
    }

    /// A name, with its template list if it has one.
    pub fn name(&mut self, what: &str) -> Outcome {
        let at = self.at();
        let kind = match self.peek() {
            Token::Identifier(_) | Token::Reserved(_) if self.tokens.list[self.next + 1].0 == Token::PathSeparator => {
                self.qualified_name()?
            }
            Token::Identifier(name) => {
                self.next += 1;
                self.local(name).map_or(Kind::Name(name), Kind::Local)
            }
            _ => return Err(self.expected(what)),
        };
        self.push(kind, at);
        if self.accept(Token::TemplateStart) {
            let count = self.arguments(Token::TemplateEnd)?;
            self.push(Kind::Template(count), at);
        }
        Ok(())
    }

    /// One or more expressions, and the bracket that ends them. Returns how many.
    pub fn arguments(&mut self, end: Token) -> Outcome<u32> {
        let mut count = 0;
        loop {
            self.in_brackets(Self::expression)?;
            count += 1;
            if self.list_ends(end)? {
                return Ok(count);
            }
        }
    }

    fn suffixes(&mut self) -> Outcome {
        loop {
            let at = self.at();
            if self.accept_sign(b'.') {
                let member = self.identifier()?;
                self.push(Kind::Member(member), at + 1);
            } else if self.accept_sign(b'[') {
                self.push(Kind::Subscript, at);
                self.in_brackets(Self::expression)?;
                self.expect(b']')?;
                self.push(Kind::Index, at);
            } else {
                return Ok(());
            }
        }
    }
}

fn prefix(token: Token) -> Option<Kind> {
    Some(match token {
        Token::Operator(Subtract) | Token::Doubled(Subtract) => Kind::Unary(Unary::Negate),
        Token::Sign(b'!') => Kind::Unary(Unary::Not),
        Token::Sign(b'~') => Kind::Unary(Unary::Complement),
        Token::Operator(Multiply) => Kind::Dereference,
        Token::Operator(And) => Kind::AddressOf,
        _ => return None,
    })
}

/// How tightly a binary operator binds; 0 for any other token.
fn precedence(token: Token) -> u8 {
    match token {
        Token::Doubled(Or) => 1,
        Token::Doubled(And) => 2,
        Token::Operator(Or) => 3,
        Token::Operator(Xor) => 4,
        Token::Operator(And) => 5,
        Token::Operator(Equal | NotEqual) => 6,
        Token::Operator(Less | LessEqual | Greater | GreaterEqual) => 7,
        Token::Operator(ShiftLeft | ShiftRight) => 8,
        Token::Operator(Add | Subtract) | Token::Doubled(Subtract) => 9,
        Token::Operator(Multiply | Divide | Modulo) => 10,
        _ => 0,
    }
}
