//! From text to tokens, telling the brackets of template lists from comparisons on the way.

use super::words::{Keyword, Symbol};
use super::{Mark, Syntax, numbers};
use crate::shader::builtins::operators::Binary;
use crate::wgsl::constants::Constant;
use crate::wgsl::error::{File, Outcome, Position, fail};
use crate::wgsl::types::Scalar;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Token {
    Identifier(Symbol),
    Reserved(Symbol),
    Keyword(Keyword),
    Number(Scalar, Constant),
    Operator(Binary),
    /// An operator and `=`.
    Compound(Binary),
    /// `&&`, `||`, `++` or `--`.
    Doubled(Binary),
    /// One of `(){}[],.:;=!~@`.
    Sign(u8),
    TemplateStart,
    TemplateEnd,
    Arrow,
    PathSeparator,
    Underscore,
    End,
}

#[derive(Default)]
pub struct Tokens {
    /// The last is [`Token::End`].
    pub list: Vec<(Token, Position)>,
    /// Each with the index of the token that follows it.
    pub marks: Vec<(usize, Mark, Position)>,
}

struct Lexer<'a, 's> {
    syntax: &'s mut Syntax<'a>,
    file: File<'a>,
    tokens: Tokens,
    /// Each `<` that may start a template list: its index, and how many brackets were open.
    candidates: Vec<(usize, u32)>,
    depth: u32,
}

const CONTINUES_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

pub fn tokenize<'a>(syntax: &mut Syntax<'a>, file: File<'a>) -> Outcome<Tokens> {
    let mut lexer = Lexer { syntax, file, tokens: Tokens::default(), candidates: Vec::new(), depth: 0 };
    lexer.tokens.list.reserve((file.text.len() / 4).min(1 << 20));
    lexer.run().map(|()| lexer.tokens)
}

/// The length of the word that `text` starts with, whose first character is taken for granted.
pub fn word_length(text: &str) -> usize {
    let ascii = text.bytes().position(|byte| !CONTINUES_WORD[byte as usize]).unwrap_or(text.len());
    if text.as_bytes().get(ascii).is_none_or(u8::is_ascii) {
        return ascii;
    }
    text.find(|c| !unicode_ident::is_xid_continue(c)).unwrap_or(text.len())
}

fn breaks_line(c: char) -> bool {
    matches!(c, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

impl Lexer<'_, '_> {
    fn run(&mut self) -> Outcome {
        let (text, bytes) = (self.file.text, self.file.text.as_bytes());
        let mut offset = 0;
        while let Some(&byte) = bytes.get(offset) {
            if matches!(byte, b' ' | b'\t'..=b'\r') {
                offset += 1;
                continue;
            }
            let (at, rest) = (self.file.start + offset as u32, &text[offset..]);
            let next = bytes.get(offset + 1).copied().unwrap_or(0);
            let (token, length) = match byte {
                b'a'..=b'z' | b'A'..=b'Z' | b'_' => self.word(word_length(rest), offset),
                b'0'..=b'9' => self.number(rest, at)?,
                b'.' if next.is_ascii_digit() => self.number(rest, at)?,
                b'/' if next == b'/' => {
                    offset += self.line_comment(rest, at);
                    continue;
                }
                b'/' if next == b'*' => {
                    offset += block_comment(rest, at)?;
                    continue;
                }
                _ if let Some(found) = self.punctuation(byte, next, bytes.get(offset + 2) == Some(&b'=')) => found,
                _ => match rest.chars().next().unwrap_or_default() {
                    c if breaks_line(c) || matches!(c, '\u{200e}' | '\u{200f}') => {
                        offset += c.len_utf8();
                        continue;
                    }
                    c if unicode_ident::is_xid_start(c) => self.word(word_length(rest), offset),
                    '#' => fail!(at, "`#{}` is a preprocessor line, not WGSL", &rest[1..1 + word_length(&rest[1..])];
                        "run the shader's preprocessor first, or use WESL's `import` and `@if`"),
                    c => fail!(at, "WGSL has no use for the character U+{:04X}", u32::from(c)),
                },
            };
            self.tokens.list.push((token, at));
            offset += length;
        }
        self.tokens.list.push((Token::End, self.file.start + offset as u32));
        Ok(())
    }

    fn word(&mut self, length: usize, offset: usize) -> (Token, usize) {
        (self.syntax.symbols.token(&self.file.text[offset..offset + length]), length)
    }

    fn number(&mut self, text: &str, at: Position) -> Outcome<(Token, usize)> {
        let (scalar, bits, length) = numbers::read(text, at)?;
        Ok((Token::Number(scalar, Constant::push(&mut self.syntax.numbers, &[bits])), length))
    }

    fn line_comment(&mut self, text: &str, at: Position) -> usize {
        let mut line = &text[..memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len())];
        // Unlike `any`, this has no early exit, and so becomes vector instructions.
        if line.bytes().fold(false, |any, byte| any | (byte as i8 <= b'\r' as i8)) {
            line = line.split(breaks_line).next().unwrap_or(line);
        }
        let words = line.trim_start_matches(['/', ' ', '\t']);
        let mark = match words.trim_ascii_end() {
            "@import" => Mark::Import,
            "@export" => Mark::Export,
            _ => return line.len(),
        };
        self.tokens.marks.push((self.tokens.list.len(), mark, at + (line.len() - words.len()) as u32));
        line.len()
    }

    fn punctuation(&mut self, byte: u8, next: u8, then_equals: bool) -> Option<(Token, usize)> {
        use Binary::*;
        let operator = |op| if next == b'=' { (Token::Compound(op), 2) } else { (Token::Operator(op), 1) };
        let shift = |op| if then_equals { (Token::Compound(op), 3) } else { (Token::Operator(op), 2) };
        let found = match (byte, next) {
            (b'>', _) if let Some((start, _)) = self.candidates.pop_if(|&mut (_, depth)| depth == self.depth) => {
                self.tokens.list[start].0 = Token::TemplateStart;
                (Token::TemplateEnd, 1)
            }
            (b'<', b'<') => shift(ShiftLeft),
            (b'>', b'>') => shift(ShiftRight),
            (b'<', b'=') => (Token::Operator(LessEqual), 2),
            (b'>', b'=') => (Token::Operator(GreaterEqual), 2),
            (b'=', b'=') => (Token::Operator(Equal), 2),
            (b'!', b'=') => (Token::Operator(NotEqual), 2),
            (b'<', _) => (Token::Operator(Less), 1),
            (b'>', _) => (Token::Operator(Greater), 1),
            (b'&', b'&') => (Token::Doubled(And), 2),
            (b'|', b'|') => (Token::Doubled(Or), 2),
            (b'+', b'+') => (Token::Doubled(Add), 2),
            (b'-', b'-') => (Token::Doubled(Subtract), 2),
            (b'-', b'>') => (Token::Arrow, 2),
            (b':', b':') => (Token::PathSeparator, 2),
            (b'+', _) => operator(Add),
            (b'-', _) => operator(Subtract),
            (b'*', _) => operator(Multiply),
            (b'/', _) => operator(Divide),
            (b'%', _) => operator(Modulo),
            (b'&', _) => operator(And),
            (b'|', _) => operator(Or),
            (b'^', _) => operator(Xor),
            (b'(' | b')' | b'{' | b'}' | b'[' | b']' | b',' | b'.' | b':' | b';' | b'=' | b'!' | b'~' | b'@', _) => {
                (Token::Sign(byte), 1)
            }
            _ => return None,
        };
        self.track_templates(found.0);
        Some(found)
    }

    /// The rest of WGSL's template list discovery.
    fn track_templates(&mut self, token: Token) {
        match token {
            Token::Operator(Binary::Less) => {
                if let Some((Token::Identifier(_) | Token::Keyword(Keyword::Var), _)) = self.tokens.list.last() {
                    self.candidates.push((self.tokens.list.len(), self.depth));
                }
            }
            Token::Sign(b'(' | b'[') => self.depth += 1,
            Token::Sign(b')' | b']') | Token::Doubled(Binary::And | Binary::Or) => {
                while self.candidates.pop_if(|&mut (_, depth)| depth >= self.depth).is_some() {}
                self.depth = self.depth.saturating_sub(matches!(token, Token::Sign(_)).into());
            }
            Token::Sign(b'=' | b';' | b'{' | b':') | Token::Compound(_) => {
                self.candidates.clear();
                self.depth = 0;
            }
            _ => {}
        }
    }
}

fn block_comment(text: &str, at: Position) -> Outcome<usize> {
    let (mut depth, mut offset) = (0, 0);
    while let Some(pair) = text.as_bytes().get(offset..offset + 2) {
        (depth, offset) = match pair {
            b"/*" => (depth + 1, offset + 2),
            b"*/" if depth == 1 => return Ok(offset + 2),
            b"*/" => (depth - 1, offset + 2),
            _ => (depth, offset + 1),
        };
    }
    fail!(at, "this comment has no end"; "close it with `*/`; comments nest")
}
