//! Cutting text into tokens.

use crate::text::literal::is_name_byte;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A keyword, an opcode, a type or a label.
    Word,
    /// Starts with a digit, or with a minus sign and more.
    Number,
    /// Its text is what is between the quotes.
    String,
    /// `%name`. Of this and the next three, the text is without the sigil.
    Value,
    /// `@name` or `@"name"`.
    Symbol,
    /// `$name`.
    Slot,
    /// `#name`.
    Scope,
    /// `->`.
    Arrow,
    /// Any other ASCII character.
    Mark(u8),
    /// A string that its line does not close.
    Unclosed,
    /// A character that is not ASCII.
    Foreign,
    Newline,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub line: u32,
    pub column: u32,
}

impl std::fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sigil = match self.kind {
            Kind::Newline => return f.write_str("the end of the line"),
            Kind::End => return f.write_str("the end of the file"),
            Kind::String => return f.write_str("a string"),
            Kind::Unclosed => return f.write_str("a string with no closing quote"),
            Kind::Value => "%",
            Kind::Symbol => "@",
            Kind::Slot => "$",
            Kind::Scope => "#",
            _ => "",
        };
        write!(f, "`{sigil}{}`", self.text.escape_debug())
    }
}

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    source: &'a str,
    at: usize,
    line: u32,
    line_start: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { source: source.trim_start_matches('\u{feff}'), at: 0, line: 1, line_start: 0 }
    }

    fn peek(&self) -> Option<u8> {
        self.source.as_bytes().get(self.at).copied()
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        while self.peek().is_some_and(&wanted) {
            self.at += 1;
        }
        &self.source[start..self.at]
    }

    pub fn next(&mut self) -> Token<'a> {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'));
        if self.peek() == Some(b';') {
            self.take_while(|byte| byte != b'\n');
        }
        let (line, column) = (self.line, (self.at - self.line_start + 1) as u32);
        let (kind, text) = self.scan();
        Token { kind, text, line, column }
    }

    fn scan(&mut self) -> (Kind, &'a str) {
        let start = self.at;
        let Some(first) = self.peek() else { return (Kind::End, "") };
        self.at += 1;
        let names = self.peek().is_some_and(is_name_byte);
        let kind = match first {
            b'\n' => {
                (self.line, self.line_start) = (self.line.saturating_add(1), self.at);
                Kind::Newline
            }
            b'"' => return self.string(Kind::String),
            b'@' if self.peek() == Some(b'"') => {
                self.at += 1;
                return self.string(Kind::Symbol);
            }
            b'%' if names => return (Kind::Value, self.take_while(is_name_byte)),
            b'@' if names => return (Kind::Symbol, self.take_while(is_name_byte)),
            b'$' if names => return (Kind::Slot, self.take_while(is_name_byte)),
            b'#' if names => return (Kind::Scope, self.take_while(is_name_byte)),
            b'-' if self.peek() == Some(b'>') => {
                self.at += 1;
                Kind::Arrow
            }
            b'-' if names => self.number(),
            b'0'..=b'9' => self.number(),
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                self.take_while(is_name_byte);
                Kind::Word
            }
            0x80.. => {
                self.at = self.source.ceil_char_boundary(self.at);
                Kind::Foreign
            }
            _ => Kind::Mark(first),
        };
        (kind, &self.source[start..self.at])
    }

    fn number(&mut self) -> Kind {
        if self.take_while(is_name_byte).ends_with(['e', 'E']) && matches!(self.peek(), Some(b'+' | b'-')) {
            self.at += 1;
            self.take_while(is_name_byte);
        }
        Kind::Number
    }

    fn string(&mut self, kind: Kind) -> (Kind, &'a str) {
        let start = self.at;
        let mut escaped = false;
        while let Some(byte) = self.peek().filter(|&byte| byte != b'\n') {
            self.at += 1;
            if byte == b'"' && !escaped {
                return (kind, &self.source[start..self.at - 1]);
            }
            escaped = byte == b'\\' && !escaped;
        }
        (Kind::Unclosed, "")
    }
}
