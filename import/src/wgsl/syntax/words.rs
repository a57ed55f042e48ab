//! Identifiers, keywords and reserved words.

use super::lexer::Token;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Index;
use std::sync::LazyLock;
use warpline_ir::{PrimaryMap, entity_impl};

/// An identifier or a reserved word.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(u32);
entity_impl!(Symbol);

#[derive(Default)]
pub struct Symbols<'a> {
    texts: PrimaryMap<Symbol, &'a str>,
    tokens: FxHashMap<&'a str, Token>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Keyword {
    Alias, Break, Case, Const, ConstAssert, Continue, Continuing, Default, Diagnostic, Discard, Else, Enable, False,
    Fn, For, If, Let, Loop, Override, Requires, Return, Struct, Switch, True, Var, While,
}

static RESERVED: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    "NULL Self abstract active alignas alignof as asm asm_fragment async attribute auto await become cast catch class \
     co_await co_return co_yield coherent column_major common compile compile_fragment concept const_cast consteval \
     constexpr constinit crate debugger decltype delete demote demote_to_helper do dynamic_cast enum explicit export \
     extends extern external fallthrough filter final finally friend from fxgroup get goto groupshared highp impl \
     implements import inline instanceof interface layout lowp macro macro_rules match mediump meta mod module move \
     mut mutable namespace new nil noexcept noinline nointerpolation non_coherent noncoherent noperspective null \
     nullptr of operator package packoffset partition pass patch pixelfragment precise precision premerge priv \
     protected pub public readonly ref regardless register reinterpret_cast require resource restrict self set shared \
     sizeof smooth snorm static static_assert static_cast std subroutine super target template this thread_local throw \
     trait try type typedef typeid typename typeof union unless unorm unsafe unsized use using varying virtual \
     volatile wgsl where with writeonly yield"
        .split(' ')
        .collect()
});

impl<'a> Symbols<'a> {
    pub fn len(&self) -> usize {
        self.texts.len()
    }

    pub(super) fn reserve(&mut self, count: usize) {
        self.texts.reserve(count);
        self.tokens.reserve(count);
    }

    pub(super) fn token(&mut self, word: &'a str) -> Token {
        *self.tokens.entry(word).or_insert_with(|| match keyword(word) {
            Some(keyword) => Token::Keyword(keyword),
            None if word == "_" => Token::Underscore,
            None if word.starts_with("__") || RESERVED.contains(word) => Token::Reserved(self.texts.push(word)),
            None => Token::Identifier(self.texts.push(word)),
        })
    }

    /// The text, for as long as the file lives.
    pub fn text(&self, symbol: Symbol) -> &'a str {
        self.texts[symbol]
    }
}

impl Index<Symbol> for Symbols<'_> {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        self.texts[symbol]
    }
}

fn keyword(word: &str) -> Option<Keyword> {
    use Keyword::*;
    Some(match word {
        "alias" => Alias,
        "break" => Break,
        "case" => Case,
        "const" => Const,
        "const_assert" => ConstAssert,
        "continue" => Continue,
        "continuing" => Continuing,
        "default" => Default,
        "diagnostic" => Diagnostic,
        "discard" => Discard,
        "else" => Else,
        "enable" => Enable,
        "false" => False,
        "fn" => Fn,
        "for" => For,
        "if" => If,
        "let" => Let,
        "loop" => Loop,
        "override" => Override,
        "requires" => Requires,
        "return" => Return,
        "struct" => Struct,
        "switch" => Switch,
        "true" => True,
        "var" => Var,
        "while" => While,
        _ => return None,
    })
}
