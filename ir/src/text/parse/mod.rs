//! The parser. It reads every header first and the bodies after, so symbols can be used before they are defined.
//!
//! After an error it goes on with the next line, and so reports many at once.

mod body;
mod inst;
mod interface;
mod items;
mod lexer;
mod migrate;
mod resolve;
mod template;

pub use template::{Placeholder, append_instruction};

use super::{VERSION, literal};
use crate::rewrite::*;
use crate::scratch::sort_by_number;
use crate::{Diagnostic, Diagnostics, Module, Place, Str, Symbol, Type};
use lexer::{Kind, Lexer, Token};

/// Reads a module from `source`, which came from `file`. It checks syntax and names; [`verify`](crate::verify())
/// checks the rest.
pub fn parse(file: &str, source: &str) -> Result<Module, Diagnostics> {
    let mut lexer = Lexer::new(source);
    let token = lexer.next();
    let mut parser = Parser { file, lexer, token, module: Module::new(), errors: Vec::new(), bytes: Vec::new() };
    if parser.version().is_ok() {
        parser.items();
    }
    sort_by_number(&mut parser.errors, |error| {
        error.place.as_ref().map_or(0, |place| u64::from(place.line) << 32 | u64::from(place.column))
    });
    Diagnostics::from_iter(parser.errors).into_result().map(|()| parser.module)
}

/// The error is in `Parser::errors` already.
struct Reported;

type Parsed<T = ()> = Result<T, Reported>;

/// A file with more errors than this is probably no `.wir` at all.
const MAX_ERRORS: usize = 100;

struct Parser<'a> {
    file: &'a str,
    lexer: Lexer<'a>,
    /// The next token to be read.
    token: Token<'a>,
    module: Module,
    errors: Vec<Diagnostic>,
    /// Room for a string without its escapes.
    bytes: Vec<u8>,
}

impl<'a> Parser<'a> {
    fn version(&mut self) -> Parsed {
        self.skip_newlines();
        if !self.eat_word("wir") {
            let error = Diagnostic::error(format!("expected `wir {VERSION}`, found {}", self.token));
            return self.report(self.token, error.help(format!("start the file with the line `wir {VERSION}`")));
        }
        let token = self.token;
        match self.number::<u32>()? {
            VERSION => self.end_of_line(),
            other => self.fail(token, format!("this file has version {other}, and only version {VERSION} can be read")),
        }
    }

    fn report<T>(&mut self, at: Token, error: Diagnostic) -> Parsed<T> {
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(error.at(Place::new(self.file, at.line, at.column)));
        }
        Err(Reported)
    }

    fn fail<T>(&mut self, at: Token, message: impl Into<String>) -> Parsed<T> {
        self.report(at, Diagnostic::error(message))
    }

    fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        self.fail(self.token, format!("expected {what}, found {}", self.token))
    }

    fn advance(&mut self) -> Token<'a> {
        std::mem::replace(&mut self.token, self.lexer.next())
    }

    /// The kind of the token after the next.
    fn second(&self) -> Kind {
        { self.lexer }.next().kind
    }

    fn eat_kind(&mut self, kind: Kind) -> Option<Token<'a>> {
        (self.token.kind == kind).then(|| self.advance())
    }

    fn expect_kind(&mut self, kind: Kind, what: &str) -> Parsed<Token<'a>> {
        self.eat_kind(kind).map_or_else(|| self.expected(what), Ok)
    }

    /// A line can break after a comma or an opening bracket.
    fn eat(&mut self, mark: u8) -> bool {
        let found = self.eat_kind(Kind::Mark(mark)).is_some();
        if found && matches!(mark, b',' | b'(' | b'[') {
            self.skip_newlines();
        }
        found
    }

    fn expect(&mut self, mark: u8) -> Parsed {
        if self.eat(mark) { Ok(()) } else { self.expected(&format!("`{}`", char::from(mark))) }
    }

    /// Reads the next token if it is a word that `meaning` knows.
    fn eat_named<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let found = Some(self.token.text).filter(|_| self.token.kind == Kind::Word).and_then(meaning)?;
        self.advance();
        Some(found)
    }

    fn expect_named<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>, what: &str) -> Parsed<T> {
        self.eat_named(meaning).map_or_else(|| self.expected(what), Ok)
    }

    /// One of `all`, by its name.
    fn choice<T: Copy>(&mut self, all: &[T], name: fn(T) -> &'static str) -> Parsed<T> {
        self.eat_named(|word| all.iter().copied().find(|&one| name(one) == word)).map_or_else(
            || self.expected(&format!("one of {}", all.iter().map(|&one| name(one)).collect::<Vec<_>>().join(", "))),
            Ok,
        )
    }

    fn eat_word(&mut self, word: &str) -> bool {
        self.eat_named(|text| (text == word).then_some(())).is_some()
    }

    fn skip_newlines(&mut self) {
        while self.eat_kind(Kind::Newline).is_some() {}
    }

    fn at_end_of_line(&self) -> bool {
        matches!(self.token.kind, Kind::Newline | Kind::End | Kind::Mark(b'}'))
    }

    fn end_of_line(&mut self) -> Parsed {
        if self.at_end_of_line() { Ok(()) } else { self.expected("the end of the line") }
    }

    /// Items with commas between them, up to and including `close`.
    fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        while !self.eat(close) {
            item(self)?;
            if !self.eat(b',') {
                self.skip_newlines();
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn in_parentheses<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(b'(')?;
        let result = inside(self)?;
        self.expect(b')').map(|()| result)
    }

    /// `name(number)`, if that comes next.
    fn attribute<T: TryFrom<i128>>(&mut self, name: &str) -> Parsed<Option<T>> {
        self.eat_word(name).then(|| self.in_parentheses(Self::number)).transpose()
    }

    /// Records the value of the attribute that starts at `start`. Stating it again is an error, unless they agree.
    fn state<T: PartialEq>(&mut self, start: Token, stated: &mut Option<T>, value: T) -> Parsed {
        if stated.as_ref().is_some_and(|earlier| *earlier != value) {
            let error = Diagnostic::error(format!("this {start} conflicts with an earlier attribute"));
            return self.report(start, error.help("keep only one of them"));
        }
        *stated = Some(value);
        Ok(())
    }

    fn number<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        self.signed_number(1)
    }

    fn signed_number<T: TryFrom<i128>>(&mut self, sign: i128) -> Parsed<T> {
        let token = self.expect_kind(Kind::Number, "a number")?;
        match literal::parse_integer(token.text).map(|number| T::try_from(sign * number)) {
            Some(Ok(number)) => Ok(number),
            _ => self
                .fail(token, format!("{token} is not a whole number in the range of {}", std::any::type_name::<T>())),
        }
    }

    /// `+ bytes`, `- bytes`, or nothing.
    fn offset<T: TryFrom<i128> + Default>(&mut self) -> Parsed<T> {
        if self.eat(b'-') {
            self.signed_number(-1)
        } else if self.eat(b'+') || (self.token.kind == Kind::Number && self.token.text.starts_with('-')) {
            self.number()
        } else {
            Ok(T::default())
        }
    }

    fn eat_type(&mut self) -> Option<Type> {
        self.eat_named(value_type)
    }

    fn ty(&mut self) -> Parsed<Type> {
        self.expect_named(value_type, "a type, such as i32, f32x4, ptr or ptr.shared")
    }

    /// Appends a string's or a symbol's bytes to `self.bytes`.
    fn unescape(&mut self, token: Token) -> Parsed {
        literal::unescape(token.text, &mut self.bytes).or_else(|offset| {
            let error = Diagnostic::error("unknown escape").help(r#"the escapes are \\ \" \n \r \t \0 and \xHH"#);
            self.report(Token { column: token.column.saturating_add(offset as u32 + 1), ..token }, error)
        })
    }

    fn intern(&mut self, token: Token) -> Parsed<Str> {
        self.bytes.clear();
        self.unescape(token)?;
        match str::from_utf8(&self.bytes) {
            Ok(text) => Ok(self.module.intern(text)),
            Err(_) => self.fail(token, "only a global's contents can be other than UTF-8"),
        }
    }

    fn string(&mut self) -> Parsed<Str> {
        let token = self.expect_kind(Kind::String, "a string")?;
        self.intern(token)
    }

    /// A string, or `?` for none.
    fn optional_string(&mut self) -> Parsed<Str> {
        if self.eat(b'?') { Ok(Str::NONE) } else { self.string() }
    }

    fn symbol(&mut self, token: Token) -> Parsed<Symbol> {
        let name = self.intern(token)?;
        self.module.symbol_of(name).map_or_else(
            || {
                let help = "define it, or declare it with `declare func` or `declare global`";
                self.report(token, Diagnostic::error(format!("{token} is not defined")).help(help))
            },
            Ok,
        )
    }

    fn constant(&mut self, token: Token, ty: Type) -> Parsed<u64> {
        let bits = literal::parse_constant(token.text, ty).filter(|_| matches!(token.kind, Kind::Word | Kind::Number));
        bits.map_or_else(|| self.fail(token, format!("{token} is not a value of type {ty}")), Ok)
    }
}

fn value_type(name: &str) -> Option<Type> {
    Type::from_name(name).filter(|&ty| ty != Type::VOID)
}
