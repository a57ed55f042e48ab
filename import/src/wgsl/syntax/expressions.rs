//! Expressions. A type is written as one too.

use super::lexer::Token;
use super::parser::Parser;
use super::words::Keyword;
use super::{Call, Kind, Unary, spelling};
use crate::shader::builtins::operators::Binary::{self, *};
use crate::wgsl::constants::Constant;
use crate::wgsl::error::{Outcome, fail};
use crate::wgsl::types::Scalar;

impl Parser<'_, '_> {
    pub fn expression(&mut self) -> Outcome {
        self.unary()?;
        if !matches!(self.peek(), Token::Operator(_) | Token::Doubled(_)) {
            return Ok(());
        }
        if let token @ Token::Operator(op @ (And | Or | Xor)) = self.peek() {
            while self.peek() == token {
                self.right_operand(op)?;
            }
        } else {
            self.comparison()?;
            if let token @ Token::Doubled(op @ (And | Or)) = self.peek() {
                while let (at, true) = (self.at(), self.accept(token)) {
                    self.push(Kind::ShortCircuit(op), at);
                    self.unary()?;
                    self.comparison()?;
                    self.push(Kind::Logical(op), at);
                }
            }
        }
        let (op, times) = match self.peek() {
            Token::Operator(op) => (op, 1),
            Token::Doubled(op @ (And | Or)) => (op, 2),
            _ => return Ok(()),
        };
        fail!(self.at(), "`{}` cannot follow the operator before it", spelling(op).repeat(times);
            "add parentheses to show which comes first")
    }

    /// An operator, and the unary expression after it.
    fn right_operand(&mut self, op: Binary) -> Outcome {
        let at = self.at();
        self.next += 1;
        self.unary().map(|()| self.push(Kind::Binary(op), at))
    }

    /// This and the next two continue a unary expression that has been parsed.
    fn comparison(&mut self) -> Outcome {
        self.shift_or_sum()?;
        if let Token::Operator(op @ (Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)) = self.peek() {
            let at = self.at();
            self.next += 1;
            self.unary()?;
            self.shift_or_sum()?;
            self.push(Kind::Binary(op), at);
        }
        Ok(())
    }

    fn shift_or_sum(&mut self) -> Outcome {
        if let Token::Operator(op @ (ShiftLeft | ShiftRight)) = self.peek() {
            return self.right_operand(op);
        }
        self.product()?;
        loop {
            let at = self.at();
            let op = match self.peek() {
                Token::Operator(op @ (Add | Subtract)) => {
                    self.next += 1;
                    op
                }
                // `a--b` subtracts `-b`.
                Token::Doubled(Subtract) => {
                    self.tokens.list[self.next] = (Token::Operator(Subtract), at + 1);
                    Subtract
                }
                _ => return Ok(()),
            };
            self.unary()?;
            self.product()?;
            self.push(Kind::Binary(op), at);
        }
    }

    fn product(&mut self) -> Outcome {
        while let Token::Operator(op @ (Multiply | Divide | Modulo)) = self.peek() {
            self.right_operand(op)?;
        }
        Ok(())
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
