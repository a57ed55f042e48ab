//! The statements of PTX code: its words and punctuation, with no meaning yet.

use warpline_ir::Loc;

/// How deep braces, and constant expressions, may nest.
pub const MAX_DEPTH: usize = 64;

pub enum Statement<'a> {
    /// `{`
    Open,
    /// `}`
    Close,
    /// `.reg .b32 a, b<4>`. With its count, `b` declares `b0` to `b3`.
    Registers {
        ty: &'a str,
        names: Vec<(&'a str, Option<u32>)>,
    },
    Label(&'a str),
    Instruction(Instruction<'a>),
}

pub struct Instruction<'a> {
    /// The predicate after `@`.
    pub guard: Option<Operand<'a>>,
    /// The opcode with its modifiers, such as `ld.global.u32`.
    pub mnemonic: &'a str,
    pub operands: Vec<Operand<'a>>,
}

#[derive(PartialEq)]
pub enum Operand<'a> {
    Integer(u64),
    /// The bits of an `f32`, which also stand for themselves where bits are wanted.
    Single(u32),
    /// The bits of an `f64`.
    Double(u64),
    /// A register, a special register, a variable, a function or a label.
    Name(&'a str),
    /// `$0`, `$1`...: a result or an operand of inline PTX.
    Argument(usize),
    /// `_`: a result that nothing keeps.
    Sink,
    /// `!p`
    Not(Box<Self>),
    /// `base+offset`
    Sum(Box<[Self; 2]>),
    /// `result|predicate`
    Pair(Box<[Self; 2]>),
    /// `{a, b}`
    Vector(Vec<Self>),
    /// `[address]`, or for a tensor or a texture `[handle, {x, y}]`.
    Address(Vec<Self>),
    /// `(a, b)`: the results or the arguments of a call.
    List(Vec<Self>),
}

/// What is wrong with some text, and where.
#[cfg_attr(not(feature = "ptx"), allow(dead_code, reason = "inline PTX with an error stays as it is"))]
pub struct Error {
    pub at: Loc,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Box<Error>>;

pub fn fail<T>(at: Loc, message: impl Into<String>) -> Result<T> {
    Err(Box::new(Error { at, message: message.into() }))
}

/// The statements of a template of inline PTX; `None` if it has anything else.
pub fn parse_template(text: &str) -> Option<Vec<Statement<'_>>> {
    let (mut parser, mut statements) = (Parser::new(text, true), Vec::new());
    while parser.peek().is_some() {
        if !parser.eat(b';') {
            statements.push(parser.statement().ok()?);
        }
    }
    (parser.depth == 0).then_some(statements)
}

/// A position in a text.
#[derive(Clone, Copy)]
pub struct Parser<'a> {
    text: &'a str,
    offset: usize,
    line: u32,
    line_start: usize,
    /// How many braces around statements are open.
    pub depth: usize,
    /// In a template, `$0` is an operand, `$$` a dollar sign, and `${:uid}` a number that makes a name unique.
    is_template: bool,
}

type Operator = (&'static str, u8, fn(i64, i64) -> Option<i64>);

/// Each with its precedence.
const OPERATORS: [Operator; 9] = [
    ("|", 1, |a, b| Some(a | b)),
    ("^", 2, |a, b| Some(a ^ b)),
    ("&", 3, |a, b| Some(a & b)),
    ("<<", 4, |a, b| a.checked_shl(b.try_into().ok()?)),
    (">>", 4, |a, b| a.checked_shr(b.try_into().ok()?)),
    ("+", 5, |a, b| Some(a.wrapping_add(b))),
    ("-", 5, |a, b| Some(a.wrapping_sub(b))),
    ("*", 6, |a, b| Some(a.wrapping_mul(b))),
    ("/", 6, i64::checked_div),
];

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, is_template: bool) -> Self {
        Self { text, offset: 0, line: 1, line_start: 0, depth: 0, is_template }
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    /// Passes some bytes, which may hold line ends.
    pub fn skip(&mut self, bytes: usize) -> &'a [u8] {
        let skipped = &self.rest()[..bytes];
        for newline in memchr::memchr_iter(b'\n', skipped) {
            (self.line, self.line_start) = (self.line + 1, self.offset + newline + 1);
        }
        self.offset += bytes;
        skipped
    }

    /// The next byte after spaces and comments.
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.rest() {
                [b'\n', ..] => {
                    (self.offset, self.line, self.line_start) = (self.offset + 1, self.line + 1, self.offset + 1)
                }
                [space, ..] if space.is_ascii_whitespace() => self.offset += 1,
                [b'/', b'/', ..] => self.offset += memchr::memchr(b'\n', self.rest()).unwrap_or(self.rest().len()),
                [b'/', b'*', ref later @ ..] => {
                    self.skip(memchr::memmem::find(later, b"*/").map_or(later.len() + 2, |end| end + 4));
                }
                _ => return self.rest().first().copied(),
            }
        }
    }

    /// Where the next word or mark is.
    pub fn here(&mut self) -> Loc {
        self.peek();
        Loc::at(self.line, (self.offset - self.line_start + 1) as u32)
    }

    pub fn expected<T>(&mut self, what: &str) -> Result<T> {
        let at = self.here();
        let found = self.text[self.offset..].split_ascii_whitespace().next();
        let found = found.map(|word| format!("`{}`", String::from_iter(word.chars().take(40)).escape_debug()));
        fail(at, format!("expected {what}, found {}", found.as_deref().unwrap_or("the end of the file")))
    }

    pub fn eat(&mut self, mark: u8) -> bool {
        let found = self.peek() == Some(mark);
        self.offset += usize::from(found);
        found
    }

    pub fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { self.expected(&format!("`{}`", char::from(mark))) }
    }

    /// A name, a mnemonic or a number, which may be empty.
    fn letters(&mut self, has_dots: bool) -> &'a str {
        let start = self.offset;
        loop {
            self.offset += match *self.rest() {
                [letter, ..] if letter.is_ascii_alphanumeric() || letter == b'_' || letter == b'%' => 1,
                [b'.', ..] if has_dots => 1,
                [b':', b':', ..] => 2,
                [b'$', ..] if !self.is_template => 1,
                [b'$', b'$', ..] => 2,
                [b'$', ..] if self.rest().starts_with(b"${:uid}") => 7,
                _ => return &self.text[start..self.offset],
            };
        }
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        let word = if self.peek() == Some(b'.') { "" } else { self.letters(true) };
        if word.is_empty() { self.expected(what) } else { Ok(word) }
    }

    /// The word after a dot, if one comes next.
    pub fn directive(&mut self) -> Option<&'a str> {
        self.eat(b'.').then(|| self.letters(false))
    }

    pub fn eat_directive(&mut self, wanted: &str) -> bool {
        let mut later = *self;
        let found = later.directive() == Some(wanted);
        if found {
            *self = later;
        }
        found
    }

    pub fn statement(&mut self) -> Result<Statement<'a>> {
        let at = self.here();
        if self.eat(b'{') {
            self.depth += 1;
            let too_deep = || fail(at, format!("braces nest more than {MAX_DEPTH} deep"));
            return if self.depth > MAX_DEPTH { too_deep() } else { Ok(Statement::Open) };
        }
        if self.depth > 0 && self.eat(b'}') {
            self.depth -= 1;
            return Ok(Statement::Close);
        }
        if self.eat_directive("reg") {
            let Some(ty) = self.directive() else { return self.expected("a type") };
            return Ok(Statement::Registers { ty, names: self.list(b';', Self::register)? });
        }
        let guard = if self.eat(b'@') { Some(self.term()?) } else { None };
        let mnemonic = self.word("an instruction")?;
        if guard.is_none() && self.eat(b':') {
            return Ok(Statement::Label(mnemonic));
        }
        let operand = if mnemonic.starts_with("call") { Self::operand_of_call } else { Self::operand };
        Ok(Statement::Instruction(Instruction { guard, mnemonic, operands: self.list(b';', operand)? }))
    }

    fn register(&mut self) -> Result<(&'a str, Option<u32>)> {
        let (name, mut count) = (self.word("a register's name")?, None);
        if self.eat(b'<') {
            count = Some(self.integer()?);
            self.expect(b'>')?;
        }
        Ok((name, count))
    }

    /// Any number of items with commas between them, and then `end`.
    pub fn list<T>(&mut self, end: u8, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() && !self.eat(b',') {
                return self.expected(&format!("`,` or `{}`", char::from(end)));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn operand_of_call(&mut self) -> Result<Operand<'a>> {
        if self.eat(b'(') { self.list(b')', Self::term).map(Operand::List) } else { self.term() }
    }

    fn operand(&mut self) -> Result<Operand<'a>> {
        if self.eat(b'[') {
            return self.list(b']', Self::data).map(Operand::Address);
        }
        let first = self.data()?;
        Ok(if self.eat(b'|') { Operand::Pair(Box::new([first, self.term()?])) } else { first })
    }

    fn data(&mut self) -> Result<Operand<'a>> {
        if self.eat(b'{') {
            return self.list(b'}', Self::term).map(Operand::Vector);
        }
        let first = self.term()?;
        let has_offset = self.eat(b'+') || self.peek() == Some(b'-');
        Ok(if has_offset { Operand::Sum(Box::new([first, self.term()?])) } else { first })
    }

    pub fn term(&mut self) -> Result<Operand<'a>> {
        if self.is_at_constant() {
            return self.expression(0, 0);
        }
        if self.eat(b'!') { Ok(Operand::Not(Box::new(self.name()?))) } else { self.name() }
    }

    fn name(&mut self) -> Result<Operand<'a>> {
        self.peek();
        if let ([b'$', b'0'..=b'9', ..] | [b'$', b'{', b'0'..=b'9', ..], true) = (self.rest(), self.is_template) {
            let is_braced = self.eat(b'$') && self.eat(b'{');
            let position = self.integer()?;
            return if is_braced { self.expect(b'}') } else { Ok(()) }.map(|()| Operand::Argument(position));
        }
        self.word("an operand").map(|word| if word == "_" { Operand::Sink } else { Operand::Name(word) })
    }

    fn is_at_constant(&mut self) -> bool {
        matches!(self.peek(), Some(b'0'..=b'9' | b'-' | b'~' | b'('))
    }

    /// A constant, with the operators that bind more tightly than `floor`.
    fn expression(&mut self, floor: u8, depth: usize) -> Result<Operand<'a>> {
        let at = self.here();
        if depth > MAX_DEPTH {
            return fail(at, format!("a constant nests more than {MAX_DEPTH} deep"));
        }
        let mut left = if self.eat(b'(') {
            let inner = self.expression(0, depth + 1)?;
            self.expect(b')').map(|()| inner)?
        } else if let Some(sign) = [b'-', b'~'].into_iter().find(|&sign| self.eat(sign)) {
            match (sign, self.expression(u8::MAX, depth + 1)?) {
                (b'~', Operand::Integer(number)) => Operand::Integer(!number),
                (b'-', Operand::Integer(number)) => Operand::Integer(number.wrapping_neg()),
                (b'-', Operand::Single(bits)) => Operand::Single(bits ^ 1 << 31),
                (b'-', Operand::Double(bits)) => Operand::Double(bits ^ 1 << 63),
                _ => return fail(at, "`~` needs an integer"),
            }
        } else {
            self.number()?
        };
        while let Operand::Integer(a) = left
            && !matches!(self.peek(), Some(b',' | b';' | b']' | b'}'))
            && let Some((mark, precedence, apply)) =
                OPERATORS.iter().find(|op| self.rest().starts_with(op.0.as_bytes()))
            && let mut later = (Self { offset: self.offset + mark.len(), ..*self })
            && *precedence > floor
            && later.is_at_constant()
        {
            let result = match later.expression(*precedence, depth + 1)? {
                Operand::Integer(b) => apply(a as i64, b as i64),
                _ => None,
            };
            let Some(result) = result else { return fail(at, format!("`{mark}` has no result for these numbers")) };
            (*self, left) = (later, Operand::Integer(result as u64));
        }
        Ok(left)
    }

    pub fn integer<T: TryFrom<u64>>(&mut self) -> Result<T> {
        let mut start = *self;
        match self.number()? {
            Operand::Integer(number) if let Ok(number) = number.try_into() => Ok(number),
            _ => start.expected("a smaller whole number"),
        }
    }

    fn number(&mut self) -> Result<Operand<'a>> {
        self.peek();
        let mut start = *self;
        let mut word = self.letters(true);
        let is_decimal = |digits: &str| digits.bytes().all(|digit| digit.is_ascii_digit() || digit == b'.');
        if word.strip_suffix(['e', 'E']).is_some_and(is_decimal) && matches!(self.rest(), [b'+' | b'-', ..]) {
            self.offset += 1;
            self.letters(false);
            word = &self.text[start.offset..self.offset];
        }
        number(word).map_or_else(|| start.expected("a number"), Ok)
    }
}

fn number(word: &str) -> Option<Operand<'static>> {
    let integer = |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('U'), radix).ok();
    Some(match word.split_at_checked(2) {
        Some(("0f" | "0F", digits)) if digits.len() == 8 => Operand::Single(integer(digits, 16)? as u32),
        Some(("0d" | "0D", digits)) if digits.len() == 16 => Operand::Double(integer(digits, 16)?),
        Some(("0x" | "0X", digits)) => Operand::Integer(integer(digits, 16)?),
        Some(("0b" | "0B", digits)) => Operand::Integer(integer(digits, 2)?),
        _ if word.contains(['.', 'e', 'E']) => Operand::Double(word.parse::<f64>().ok()?.to_bits()),
        _ => Operand::Integer(integer(word, if word.starts_with('0') { 8 } else { 10 })?),
    })
}
