//! The language's syntax tree and parser.
//!
//! ```text
//! program = { name "(" [ name { "," name } ] ")" "=" sum ";" }
//! sum     = product { ("+" | "-") product }
//! product = atom { ("*" | "/") atom }
//! atom    = number | name | name "[" sum "]" | name "(" [ sum { "," sum } ] ")" | "(" sum ")"
//! ```

use std::collections::HashMap;
use warpline::{Diagnostic, Diagnostics, Place};

pub struct Program {
    pub file: String,
    pub functions: HashMap<String, Definition>,
}

pub struct Definition {
    pub params: Vec<String>,
    pub body: Expr,
}

pub struct Expr {
    pub kind: Kind,
    pub line: u32,
    pub column: u32,
}

pub enum Kind {
    Int(i32),
    Float(f32),
    Name(String),
    Index(String, Box<Expr>),
    /// Operators are calls too.
    Call(String, Vec<Expr>),
}

pub fn parse(file: &str, text: &str) -> Result<Program, Diagnostics> {
    let mut parser = Parser { file, tokens: tokenize(text), next: 0 };
    let mut functions = HashMap::new();
    while parser.next < parser.tokens.len() {
        let name = parser.name()?;
        parser.expect("(")?;
        let params = parser.list(Parser::name)?;
        parser.expect("=")?;
        functions.insert(name, Definition { params, body: parser.sum()? });
        parser.expect(";")?;
    }
    Ok(Program { file: file.into(), functions })
}

#[derive(Clone, Copy, Default)]
struct Token<'a> {
    text: &'a str,
    line: u32,
    column: u32,
}

fn tokenize(text: &str) -> Vec<Token<'_>> {
    let in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.';
    let mut tokens = Vec::new();
    for (line, whole) in (1..).zip(text.lines()) {
        let mut rest = whole.trim_start();
        while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
            let length =
                if in_word(first) { rest.find(|c| !in_word(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
            tokens.push(Token { text: &rest[..length], line, column: (whole.len() - rest.len()) as u32 + 1 });
            rest = rest[length..].trim_start();
        }
    }
    tokens
}

struct Parser<'a> {
    file: &'a str,
    tokens: Vec<Token<'a>>,
    next: usize,
}

type Rule<P, T> = fn(&mut P) -> Result<T, Diagnostics>;

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens.get(self.next).copied().unwrap_or_default()
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        self.next += usize::from(found);
        found
    }

    fn expected(&self, what: &str) -> Diagnostics {
        let Token { line, column, .. } = self.peek();
        Diagnostic::error(format!("expected {what}")).at(Place::new(self.file, line, column)).into()
    }

    fn expect(&mut self, text: &str) -> Result<(), Diagnostics> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn name(&mut self) -> Result<String, Diagnostics> {
        let text = self.peek().text;
        if text.starts_with(char::is_alphabetic) && self.eat(text) {
            Ok(text.into())
        } else {
            Err(self.expected("a name"))
        }
    }

    /// Items up to a closing parenthesis.
    fn list<T>(&mut self, item: Rule<Self, T>) -> Result<Vec<T>, Diagnostics> {
        let mut items = Vec::new();
        while !self.eat(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn sum(&mut self) -> Result<Expr, Diagnostics> {
        self.chain(["+", "-"], |parser| parser.chain(["*", "/"], Self::atom))
    }

    fn chain(&mut self, operators: [&str; 2], operand: Rule<Self, Expr>) -> Result<Expr, Diagnostics> {
        let mut left = operand(self)?;
        while let Token { text, line, column } = self.peek()
            && operators.contains(&text)
        {
            self.next += 1;
            left = Expr { kind: Kind::Call(text.into(), vec![left, operand(self)?]), line, column };
        }
        Ok(left)
    }

    fn atom(&mut self) -> Result<Expr, Diagnostics> {
        let Token { text, line, column } = self.peek();
        if self.eat("(") {
            let inner = self.sum()?;
            return self.expect(")").map(|()| inner);
        }
        if text.starts_with(|c: char| c.is_ascii_digit()) {
            let number = text.parse().map(Kind::Int).or_else(|_| text.parse().map(Kind::Float));
            let kind = number.map_err(|_| self.expected("a number"))?;
            self.next += 1;
            return Ok(Expr { kind, line, column });
        }
        let name = self.name()?;
        let kind = if self.eat("(") {
            Kind::Call(name, self.list(Self::sum)?)
        } else if self.eat("[") {
            let index = self.sum()?;
            self.expect("]")?;
            Kind::Index(name, Box::new(index))
        } else {
            Kind::Name(name)
        };
        Ok(Expr { kind, line, column })
    }
}
