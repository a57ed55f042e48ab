//! The statements of PTX code: its words and punctuation, with no meaning yet.

/// How deep braces may nest.
const MAX_DEPTH: usize = 64;

pub enum Statement {
    /// `{`
    Open,
    /// `}`
    Close,
    /// `.reg .b32 name`, or with a count `name<4>`, which declares `name0` to `name3`.
    Register {
        ty: String,
        name: String,
        count: Option<u32>,
    },
    Label(String),
    Instruction(Instruction),
}

pub struct Instruction {
    /// The predicate after `@`.
    pub guard: Option<Operand>,
    /// The opcode with its modifiers, such as `ld.global.u32`.
    pub mnemonic: String,
    pub operands: Vec<Operand>,
}

#[derive(PartialEq)]
pub enum Operand {
    Integer(u64),
    /// The bits of an `f32`, which also stand for themselves where bits are wanted.
    Single(u32),
    Double(f64),
    /// A register, a special register or a label.
    Name(String),
    /// `$0`, `$1`...: a result or an operand of inline PTX.
    Argument(usize),
    /// `_`: a result that nothing keeps.
    Sink,
    /// `!p`
    Not(Box<Operand>),
    /// `base+offset`
    Sum(Box<[Operand; 2]>),
    /// `result|predicate`
    Pair(Box<[Operand; 2]>),
    /// `{a, b}`
    Vector(Vec<Operand>),
    /// `[address]`, or for a tensor or a texture `[handle, {x, y}]`.
    Address(Vec<Operand>),
}

/// The statements of a template of inline PTX; `None` if it has anything else.
pub fn parse(text: &str) -> Option<Vec<Statement>> {
    let (mut parser, mut statements, mut depth) = (Parser(text), Vec::new(), 0usize);
    while parser.peek().is_some() {
        if parser.eat('{') {
            depth = Some(depth + 1).filter(|&depth| depth <= MAX_DEPTH)?;
            statements.push(Statement::Open);
        } else if parser.eat('}') {
            depth = depth.checked_sub(1)?;
            statements.push(Statement::Close);
        } else if !parser.eat(';') {
            parser.statement(&mut statements)?;
        }
    }
    (depth == 0).then_some(statements)
}

/// What is left of the text.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    /// The next character after spaces and comments.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.0 = self.0.trim_start();
            let end = match self.0.as_bytes() {
                [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => return self.0.chars().next(),
            };
            self.0 = self.0[2..].split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn eat(&mut self, mark: char) -> bool {
        let found = self.peek() == Some(mark);
        self.0 = &self.0[usize::from(found)..];
        found
    }

    fn expect(&mut self, mark: char) -> Option<()> {
        self.eat(mark).then_some(())
    }

    /// A name, a mnemonic or a number. In a template, `$$` is a dollar sign, and `${:uid}` a number that makes a name
    /// unique.
    fn word(&mut self) -> Option<&'a str> {
        self.peek()?;
        let mut rest = self.0;
        loop {
            rest = rest
                .trim_start_matches(|letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.' | '%'));
            let Some(later) = ["::", "$$", "${:uid}"].iter().find_map(|part| rest.strip_prefix(part)) else { break };
            rest = later;
        }
        let word = &self.0[..self.0.len() - rest.len()];
        self.0 = rest;
        Some(word).filter(|word| !word.is_empty())
    }

    fn statement(&mut self, statements: &mut Vec<Statement>) -> Option<()> {
        let guard = if self.eat('@') { Some(self.term()?) } else { None };
        let word = self.word()?;
        if guard.is_none() && self.eat(':') {
            statements.push(Statement::Label(word.into()));
            return Some(());
        }
        if let Some(attached) = word.strip_prefix(".reg").filter(|_| guard.is_none()) {
            let ty = if attached.is_empty() { self.word()? } else { attached }.strip_prefix('.')?;
            statements.extend(self.list(';', |parser| parser.register(ty))?);
            return Some(());
        }
        let operands = if self.eat(';') { Vec::new() } else { self.list(';', Self::operand)? };
        statements.push(Statement::Instruction(Instruction { guard, mnemonic: word.into(), operands }));
        Some(())
    }

    fn register(&mut self, ty: &str) -> Option<Statement> {
        let (name, mut count) = (self.word()?.into(), None);
        if self.eat('<') {
            count = Some(self.word()?.parse().ok()?);
            self.expect('>')?;
        }
        Some(Statement::Register { ty: ty.into(), name, count })
    }

    fn list<T>(&mut self, end: char, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(',') {
            items.push(item(self)?);
        }
        self.expect(end).map(|()| items)
    }

    fn operand(&mut self) -> Option<Operand> {
        if self.eat('[') {
            return self.list(']', Self::data).map(Operand::Address);
        }
        let first = self.data()?;
        Some(if self.eat('|') { Operand::Pair(Box::new([first, self.term()?])) } else { first })
    }

    fn data(&mut self) -> Option<Operand> {
        if self.eat('{') {
            return self.list('}', Self::term).map(Operand::Vector);
        }
        let first = self.term()?;
        Some(if self.eat('+') { Operand::Sum(Box::new([first, self.term()?])) } else { first })
    }

    fn term(&mut self) -> Option<Operand> {
        if self.eat('!') {
            return self.atom().map(|predicate| Operand::Not(Box::new(predicate)));
        }
        if !self.eat('-') {
            return self.atom();
        }
        match self.atom()? {
            Operand::Integer(number) => Some(Operand::Integer(number.wrapping_neg())),
            Operand::Double(number) => Some(Operand::Double(-number)),
            _ => None,
        }
    }

    fn atom(&mut self) -> Option<Operand> {
        self.peek()?;
        if let [b'$', b'0'..=b'9', ..] | [b'$', b'{', b'0'..=b'9', ..] = self.0.as_bytes() {
            let is_braced = self.eat('$') && self.eat('{');
            let position = self.word()?.parse().ok()?;
            return (!is_braced || self.eat('}')).then_some(Operand::Argument(position));
        }
        Some(match self.word()? {
            "_" => Operand::Sink,
            word if word.starts_with(|first: char| first.is_ascii_digit()) => number(word)?,
            word => Operand::Name(word.into()),
        })
    }
}

fn number(word: &str) -> Option<Operand> {
    let integer = |digits: &str, radix| u64::from_str_radix(digits.trim_end_matches('U'), radix).ok();
    Some(match word.split_at_checked(2) {
        Some(("0f" | "0F", digits)) if digits.len() == 8 => Operand::Single(integer(digits, 16)? as u32),
        Some(("0d" | "0D", digits)) if digits.len() == 16 => Operand::Double(f64::from_bits(integer(digits, 16)?)),
        Some(("0x" | "0X", digits)) => Operand::Integer(integer(digits, 16)?),
        Some(("0b" | "0B", digits)) => Operand::Integer(integer(digits, 2)?),
        _ if word.contains('.') => Operand::Double(word.parse().ok()?),
        _ => Operand::Integer(integer(word, if word.starts_with('0') { 8 } else { 10 })?),
    })
}
