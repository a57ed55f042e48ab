//! Code whose names are still open. They are chosen last, when all that they could clash with is known.

use super::syntax::{Local, Ty};
use rustc_hash::FxHashSet;
use warpline_ir::{Type, entity_impl};

/// A name at module scope.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Global(u32);
entity_impl!(Global, "global");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Symbol {
    Global(Global),
    Local(Local),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Text {
    pub code: String,
    /// Where each name goes in the code, in order.
    pub holes: Vec<(usize, Symbol)>,
}

impl Text {
    /// Where each of these offsets, which are in order, is once the names are in.
    pub fn filled_offsets<'a>(
        &self,
        offsets: impl Iterator<Item = usize>,
        name: impl Fn(Symbol) -> &'a str,
    ) -> impl Iterator<Item = usize> {
        let (mut holes, mut added) = (self.holes.iter().peekable(), 0);
        offsets.map(move |offset| {
            while let Some(&(_, symbol)) = holes.next_if(|&&(at, _)| at < offset) {
                added += name(symbol).len();
            }
            offset + added
        })
    }

    /// Appends the code, with its names, to `out`.
    pub fn fill<'a>(&self, out: &mut String, name: impl Fn(Symbol) -> &'a str) {
        let mut done = 0;
        for &(at, symbol) in &self.holes {
            out.extend([&self.code[done..at], name(symbol)]);
            done = at;
        }
        out.push_str(&self.code[done..]);
    }
}

/// The predeclared names that the code relies on. A declaration with one of them would shadow it.
pub type Words = FxHashSet<&'static str>;

/// Appends tokens to a text, and lays them out.
pub struct Writer<'a> {
    pub text: Text,
    words: &'a mut Words,
    pub minify: bool,
    indent: usize,
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Writer<'a> {
    pub fn new(words: &'a mut Words, minify: bool) -> Self {
        Self { text: Text::default(), words, minify, indent: 0 }
    }

    /// The byte that the text ends with, or will once its names are in.
    fn last(&self) -> u8 {
        match self.text.holes.last() {
            Some(&(at, _)) if at == self.text.code.len() => b'a',
            _ => self.text.code.bytes().next_back().unwrap_or(b' '),
        }
    }

    /// Adds a space if a token that starts with `next` would otherwise run into the last one.
    fn separate(&mut self, next: u8) {
        let last = self.last();
        if is_in_word(last) && is_in_word(next) || matches!([last, next], [b'-', b'-'] | [b'&', b'&'] | [b'>', b'=']) {
            self.text.code.push(' ');
        }
    }

    /// Adds keywords, numbers and punctuation. A space in them is left out of minified code, unless it parts two tokens.
    pub fn put(&mut self, tokens: &str) -> &mut Self {
        if !self.minify {
            self.text.code.push_str(tokens);
            return self;
        }
        for token in tokens.split(' ').filter(|token| !token.is_empty()) {
            self.separate(token.as_bytes()[0]);
            self.text.code.push_str(token);
        }
        self
    }

    /// Adds a predeclared name.
    pub fn word(&mut self, word: &'static str) -> &mut Self {
        self.words.insert(word);
        self.put(word)
    }

    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.put(itoa::Buffer::new().format(number))
    }

    pub fn symbol(&mut self, symbol: Symbol) -> &mut Self {
        self.separate(b'a');
        self.text.holes.push((self.text.code.len(), symbol));
        self
    }

    pub fn global(&mut self, global: Global) -> &mut Self {
        self.symbol(Symbol::Global(global))
    }

    pub fn local(&mut self, local: Local) -> &mut Self {
        self.symbol(Symbol::Local(local))
    }

    pub fn append(&mut self, text: &Text) -> &mut Self {
        let starts_with_name = text.holes.first().is_some_and(|&(at, _)| at == 0);
        self.separate(if starts_with_name { b'a' } else { text.code.bytes().next().unwrap_or(b' ') });
        let start = self.text.code.len();
        self.text.holes.extend(text.holes.iter().map(|&(at, symbol)| (start + at, symbol)));
        self.text.code.push_str(&text.code);
        self
    }

    /// Adds an attribute whose argument is a number.
    pub fn attribute(&mut self, name: &str, argument: u32) -> &mut Self {
        self.put("@").put(name).put("(").number(argument).put(") ")
    }

    pub fn ty(&mut self, ty: Ty) -> &mut Self {
        let [scalar, vectors @ ..] = match (ty.ir.lane(), ty.is_signed) {
            (Type::I32, false) => ["u32", "vec2u", "vec3u", "vec4u"],
            (Type::I32, true) => ["i32", "vec2i", "vec3i", "vec4i"],
            (Type::F32, _) => ["f32", "vec2f", "vec3f", "vec4f"],
            (Type::F16, _) => ["f16", "vec2h", "vec3h", "vec4h"],
            (Type::I64, false) => ["u64", "vec2", "vec3", "vec4"],
            (Type::I64, true) => ["i64", "vec2", "vec3", "vec4"],
            (Type::F64, _) => ["f64", "vec2", "vec3", "vec4"],
            _ => ["bool", "vec2", "vec3", "vec4"],
        };
        self.words.insert(scalar);
        match (ty.ir.lanes() as usize).checked_sub(2).map(|position| vectors[position]) {
            None => self.put(scalar),
            Some(generic @ ("vec2" | "vec3" | "vec4")) => self.word(generic).put("<").put(scalar).put(">"),
            Some(alias) => self.word(alias),
        }
    }

    /// Notes that the code has a predeclared name, or something that needs the same extension.
    pub fn rely_on(&mut self, word: &'static str) {
        self.words.insert(word);
    }

    pub fn new_line(&mut self) -> &mut Self {
        if !self.minify {
            self.text.code.push('\n');
            self.text.code.extend(std::iter::repeat_n("    ", self.indent));
        }
        self
    }

    pub fn open_brace(&mut self) -> &mut Self {
        self.indent += 1;
        self.put(" {")
    }

    pub fn close_brace(&mut self) -> &mut Self {
        self.indent -= 1;
        self.new_line().put("}")
    }
}
