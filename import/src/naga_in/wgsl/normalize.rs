//! Rewriting what naga misreads, or cannot read, in terms that it reads rightly.

use super::tokens::tokens;
use super::zero_values::{self, ZeroValues};
use std::borrow::Cow;

pub struct Normalized<'a> {
    pub text: Cow<'a, str>,
    /// Where it has a byte that the source has not, in order.
    pub insertions: Vec<u32>,
    /// Where it has a vector that naga may fold wrongly, and that cannot be rewritten.
    pub unspellable: Option<usize>,
}

pub fn normalize(source: &str) -> Normalized<'_> {
    spell_out_zero_vectors(without_subgroup_directive(source))
}

/// Blanks the extension that Chromium needs for subgroups, and naga refuses. Every other byte keeps its place.
fn without_subgroup_directive(source: &str) -> Cow<'_, str> {
    const REFUSED: &[u8] = b"subgroups";
    let (mut text, mut tokens) = (Cow::Borrowed(source), tokens(source.as_bytes()));
    while let Some(keyword @ (b"enable" | b"requires" | b"diagnostic")) = tokens.next() {
        let mut directive = vec![keyword];
        while !matches!(directive[..], [.., b";"])
            && let Some(token) = tokens.next()
        {
            directive.push(token);
        }
        if keyword != b"enable" || !directive.contains(&REFUSED) {
            continue;
        }
        let is_emptied = directive[1..].iter().all(|&token| matches!(token, REFUSED | b"," | b";"));
        for (position, &token) in directive.iter().enumerate() {
            if is_emptied || token == REFUSED || token == b"," && directive[position - 1] == REFUSED {
                let at = token.as_ptr().addr() - source.as_ptr().addr();
                text.to_mut().replace_range(at..at + token.len(), &" ".repeat(token.len()));
            }
        }
    }
    text
}

/// Makes `vec3f(0)` of `vec3f()`.
fn spell_out_zero_vectors(source: Cow<'_, str>) -> Normalized<'_> {
    let ZeroValues { vectors, unspellable } = zero_values::find(&source);
    if vectors.is_empty() || unspellable.is_some() {
        return Normalized { text: source, insertions: Vec::new(), unspellable };
    }
    let (mut text, mut insertions, mut copied) = (String::new(), Vec::new(), 0);
    for (at, zero) in vectors {
        text.push_str(&source[copied..at]);
        insertions.extend((text.len() as u32..).take(zero.len()));
        text.push_str(zero);
        copied = at;
    }
    Normalized { text: (text + &source[copied..]).into(), insertions, unspellable }
}
