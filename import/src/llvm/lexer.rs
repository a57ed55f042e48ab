//! A cursor over the text. It always rests on the first byte of a token, and copying it is the way to look ahead.

use super::error::{Error, Result};
use memchr::{memchr, memchr_iter, memchr2, memmem, memrchr};
use std::borrow::Cow;

#[derive(Clone, Copy)]
pub struct Lexer<'a> {
    text: &'a str,
    pub pos: usize,
    /// Right as long as the cursor has not jumped.
    pub line: u32,
    line_start: usize,
}

/// What follows `%` or `@`, or comes before a label's colon.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name<'a> {
    Number(u32),
    /// Without its quotes, but still with its escapes.
    Text(&'a str),
}

impl std::fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Name::Number(number) => number.fmt(f),
            Name::Text(text) => text.fmt(f),
        }
    }
}

static IN_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+');
        byte += 1;
    }
    table
};

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        let start = if text.starts_with('\u{feff}') { 3 } else { 0 };
        let mut lexer = Self { text, pos: start, line: 1, line_start: 0 };
        lexer.skip_space();
        lexer
    }

    /// A cursor at a token that was seen before.
    pub fn at(self, pos: usize) -> Self {
        Self { pos, line_start: pos, ..self }
    }

    pub fn column(&self) -> u32 {
        (self.pos - self.line_start) as u32 + 1
    }

    pub fn text_len(&self) -> usize {
        self.text.len()
    }

    pub fn at_end(&self) -> bool {
        self.pos >= self.text.len()
    }

    /// The text from the cursor on.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.pos..).unwrap_or_default()
    }

    /// The token's first byte; 0 at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    #[inline]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.pos + ahead).copied().unwrap_or(0)
    }

    /// Moves past `len` bytes on this line, and on to the next token.
    #[inline]
    pub fn advance(&mut self, len: usize) {
        let (bytes, mut pos) = (self.text.as_bytes(), self.pos + len);
        let mut next = bytes.get(pos);
        if next == Some(&b' ') {
            pos += 1;
            next = bytes.get(pos);
        }
        self.pos = pos;
        if matches!(next, Some(0..=b' ' | b';' | b'/')) {
            self.skip_space();
        }
    }

    #[inline(never)]
    fn skip_space(&mut self) {
        // From one instruction to the next, as LLVM prints them.
        if let [b'\n', b' ', b' ', b'%' | b'a'..=b'z', ..] = self.rest() {
            (self.line, self.line_start, self.pos) = (self.line + 1, self.pos + 1, self.pos + 3);
            return;
        }
        self.skip_any_space();
    }

    #[inline(never)]
    fn skip_any_space(&mut self) {
        loop {
            match self.peek() {
                b' ' => self.pos += leading_spaces(self.window()),
                b'\t' | b'\r' => self.pos += 1,
                b'\n' => {
                    self.pos += 1;
                    self.line += 1;
                    self.line_start = self.pos;
                }
                b';' => self.pos += self.rest_of_line().len(),
                b'/' if self.peek_at(1) == b'*' => self.skip_block_comment(),
                _ => return,
            }
        }
    }

    /// One with no end takes the rest of the text.
    #[cold]
    fn skip_block_comment(&mut self) {
        let rest = self.rest();
        let len = memmem::find(&rest[2..], b"*/").map_or(rest.len(), |inner| inner + 4);
        self.line += count_lines(&rest[..len]);
        self.pos += len;
    }

    pub fn rest_of_line(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..memchr(b'\n', rest).unwrap_or(rest.len())]
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == byte;
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    /// Eats a comma that an operand follows, rather than a metadata attachment.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        match self.window() {
            [b',', b' ', b'!', ..] | [b',', b'!', ..] => false,
            [b',', b' ', b'a'..=b'z', ..] => self.eat(b','),
            _ => {
                let mut ahead = *self;
                ahead.eat(b',') && ahead.peek() != b'!' && self.eat(b',')
            }
        }
    }

    /// Whether a list that ends in `close` has another item. It eats the comma before that item, or `close`.
    #[inline]
    pub fn next_item(&mut self, close: u8, is_first: bool) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if is_first || self.eat(b',') { Ok(true) } else { Err(self.expected(&format!("`,` or `{}`", close as char))) }
    }

    /// The keyword, number or bare name at the cursor; empty if there is none.
    #[inline]
    pub fn peek_word(&self) -> &'a str {
        self.text.get(self.pos..self.pos + word_length(self.rest())).unwrap_or_default()
    }

    #[inline]
    pub fn word(&mut self) -> &'a str {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = self.rest().starts_with(word.as_bytes()) && !IN_WORD[usize::from(self.peek_at(word.len()))];
        if found {
            self.advance(word.len());
        }
        found
    }

    /// Eats exactly this text, which has no line end. It is a short cut through what LLVM usually prints.
    #[inline(always)]
    pub fn eat_text(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text.as_bytes());
        if found {
            self.advance(text.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_word(word)) }
    }

    /// The next eight bytes, with zeros past the end. Common tokens are matched on these without further checks.
    #[inline(always)]
    pub fn window(&self) -> [u8; 8] {
        self.rest().first_chunk().copied().unwrap_or_else(|| self.last_window())
    }

    #[cold]
    fn last_window(&self) -> [u8; 8] {
        std::array::from_fn(|ahead| self.peek_at(ahead))
    }

    /// Reads a number of up to seven digits, as nearly all are.
    #[inline(never)]
    pub fn short_number(&mut self) -> Option<u32> {
        let mut number = 0;
        for (len, byte) in self.window().into_iter().enumerate() {
            if !byte.is_ascii_digit() {
                if len == 0 || IN_WORD[usize::from(byte)] {
                    break;
                }
                self.advance(len);
                return Some(number);
            }
            number = number * 10 + u32::from(byte - b'0');
        }
        None
    }

    #[inline]
    pub fn number<N: From<u32> + std::str::FromStr>(&mut self) -> Result<N> {
        self.short_number().map_or_else(|| self.long_number(), |number| Ok(number.into()))
    }

    #[cold]
    fn long_number<N: std::str::FromStr>(&mut self) -> Result<N> {
        let start = *self;
        let word = self.word();
        if word.is_empty() || !word.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(start.expected("a number"));
        }
        word.parse().map_err(|_| start.error("this number is too large"))
    }

    /// A quoted string's contents, escapes and all.
    pub fn string(&mut self) -> Result<&'a str> {
        let [b'"', rest @ ..] = self.rest() else { return Err(self.expected("a string")) };
        let Some(len) = memchr(b'"', rest) else { return Err(self.error("this string has no end")) };
        let contents = &self.text[self.pos + 1..][..len];
        self.advance(len + 2);
        Ok(contents)
    }

    /// A name with no sigil.
    #[inline(always)]
    pub fn bare_name(&mut self) -> Result<Name<'a>> {
        match self.short_number() {
            Some(number) => Ok(Name::Number(number)),
            None => self.long_name(),
        }
    }

    fn long_name(&mut self) -> Result<Name<'a>> {
        match self.peek() {
            b'"' => self.string().map(Name::Text),
            b'0'..=b'9' => {
                let word = self.word();
                Ok(word.parse().map_or(Name::Text(word), Name::Number))
            }
            byte if IN_WORD[usize::from(byte)] => Ok(Name::Text(self.word())),
            _ => Err(self.expected("a name")),
        }
    }

    #[inline(always)]
    pub fn name(&mut self, sigil: u8) -> Result<Name<'a>> {
        if self.peek() != sigil {
            return Err(self.expected_byte(sigil));
        }
        self.pos += 1;
        self.bare_name()
    }

    /// Moves to the first of `stops` that is outside any brackets, strings and comments, or to a bracket that closes
    /// one opened before the cursor.
    pub fn skip_to(&mut self, stops: &[u8]) -> Result<()> {
        let (start, mut depth) = (*self, 0usize);
        loop {
            self.pos += self.rest().iter().take_while(|&&byte| IN_WORD[usize::from(byte)] || byte == b' ').count();
            match self.peek() {
                0 if self.at_end() && depth == 0 && stops.contains(&b'\n') => return Ok(()),
                0 if self.at_end() => return Err(start.error("the file ends in the middle of this")),

                byte if depth == 0 && stops.contains(&byte) => return Ok(()),
                b'(' | b'[' | b'{' => depth += 1,
                b')' | b']' | b'}' if depth == 0 => return Ok(()),
                b')' | b']' | b'}' => depth -= 1,
                b'\n' => self.line += 1,
                b'"' => {
                    let len = memchr(b'"', &self.rest()[1..]).map_or(self.rest().len() - 1, |len| len + 1);
                    self.line += count_lines(&self.rest()[..len]);
                    self.pos += len;
                }
                b';' => self.pos += self.rest_of_line().len() - 1,
                b'/' if self.peek_at(1) == b'*' => {
                    self.skip_block_comment();
                    continue;
                }
                _ => {}
            }
            self.pos += 1;
        }
    }

    /// Skips from an opening bracket past its partner, `close`.
    pub fn skip_group(&mut self, close: u8) -> Result<()> {
        self.pos += 1;
        self.skip_to(&[])?;
        self.expect(close)
    }

    /// Skips the rest of an entity that ends with its line, unless a bracket is still open there.
    pub fn skip_entity(&mut self) -> Result<()> {
        let line = self.rest_of_line();
        let surely_whole = matches!(line.last(), Some(b'}' | b')' | b'"' | b'0'..=b'9'))
            && !matches!(self.peek_at(line.len() + 1), b' ' | b'\t' | b']' | b'}');
        if surely_whole {
            self.advance(line.len());
        } else {
            self.skip_to(b"\n")?;
            self.advance(0);
        }
        Ok(())
    }

    /// Skips the rest of a variable, which may go on in indented lines.
    pub fn skip_variable(&mut self) -> Result<()> {
        loop {
            let start = self.pos;
            self.skip_entity()?;
            if self.column() == 1 || self.pos == start || self.starts_entity() {
                return Ok(());
            }
        }
    }

    fn starts_entity(mut self) -> bool {
        match self.peek() {
            sigil @ (b'@' | b'%' | b'!' | b'$' | b'^') => self.name(sigil).is_ok() && self.peek() == b'=',
            _ => matches!(self.peek_word(), "define" | "declare" | "attributes" | "target" | "module"),
        }
    }

    /// Skips from a function's opening brace past its closing one, and looks only at lines that have one.
    pub fn skip_body(&mut self) -> Result<()> {
        let mut probe = self.at(self.pos + 1);
        while let Some(brace) = memchr2(b'{', b'}', probe.rest()) {
            probe.line += count_lines(&probe.rest()[..brace]);
            probe.pos += memrchr(b'\n', &probe.rest()[..brace]).map_or(0, |newline| newline + 1);
            probe.skip_to(b"\n")?;
            match probe.peek() {
                b'}' => {
                    (self.pos, self.line) = (probe.pos, probe.line);
                    self.advance(1);
                    return Ok(());
                }
                b')' | b']' => return Err(probe.error("this bracket closes nothing")),
                _ => {}
            }
        }
        Err(self.error("this function has no closing `}`"))
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self.pos)
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Error {
        self.expected_word((byte as char).encode_utf8(&mut [0; 4]))
    }

    #[cold]
    fn expected_word(&self, word: &str) -> Error {
        self.expected(&format!("`{word}`"))
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let next = self.text.get(self.pos..).and_then(|rest| rest.chars().next());
        self.error(match (self.peek_word(), next) {
            (_, None) => format!("expected {what}, but the file ends"),
            ("", Some(next)) => format!("expected {what}, found `{}`", next.escape_debug()),
            (word, _) => format!("expected {what}, found `{word:.40}`"),
        })
    }
}

/// The bytes that a quoted string stands for.
pub fn unescape(text: &str) -> impl Iterator<Item = u8> {
    let mut rest = text.as_bytes();
    let digit = |byte: u8| (byte as char).to_digit(16).unwrap_or(0) as u8;
    std::iter::from_fn(move || {
        let (byte, len) = match *rest {
            [] => return None,
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {
                (digit(high) << 4 | digit(low), 3)
            }
            [byte, ..] => (byte, 1),
        };
        rest = &rest[len..];
        Some(byte)
    })
}

/// As [`unescape`], for text.
pub fn unescape_text(text: &str) -> Cow<'_, str> {
    match memchr(b'\\', text.as_bytes()) {
        None => text.into(),
        Some(_) => String::from_utf8_lossy(&unescape(text).collect::<Vec<_>>()).into_owned().into(),
    }
}

/// LLVM pads the comment after each label to column 50.
fn leading_spaces(window: [u8; 8]) -> usize {
    (u64::from_le_bytes(window) ^ u64::from_le_bytes([b' '; 8])).trailing_zeros() as usize / 8
}

/// The length of the word that starts the text. Chunks spare a test for the text's end at each byte.
#[inline(never)]
fn word_length(text: &[u8]) -> usize {
    let end_in = |bytes: &[u8]| bytes.iter().position(|&byte| !IN_WORD[usize::from(byte)]);
    let (chunks, tail) = text.as_chunks::<8>();
    let in_chunks = chunks.iter().enumerate().find_map(|(i, chunk)| Some(8 * i + end_in(chunk)?));
    in_chunks.unwrap_or_else(|| 8 * chunks.len() + end_in(tail).unwrap_or(tail.len()))
}

fn count_lines(text: &[u8]) -> u32 {
    memchr_iter(b'\n', text).count() as u32
}
