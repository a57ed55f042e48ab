//! Gives names in WGSL text their source's spelling again. naga changes one that ends in a digit, for example.

use rustc_hash::{FxHashMap, FxHashSet};

fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_allowed(name: &str) -> bool {
    name.chars().all(is_letter)
        && !name.starts_with(char::is_numeric)
        && !name.starts_with("__")
        && !["", "_"].contains(&name)
        && !naga::keywords::wgsl::RESERVED.contains(&name)
}

/// The changes to one text, which are all made in one pass.
pub struct Renames<'a> {
    text: &'a str,
    /// The words that the text will have. They are only collected once some name has to change.
    words: Option<FxHashSet<&'a str>>,
    changes: FxHashMap<String, &'a str>,
}

impl<'a> Renames<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, words: None, changes: FxHashMap::default() }
    }

    /// Says whether `written` ends up as `wanted`: WGSL must allow that name, and nothing else may have it.
    pub fn restore(&mut self, written: &str, wanted: &'a str) -> bool {
        if written == wanted || !is_allowed(wanted) {
            return written == wanted;
        }
        let words = self.words.get_or_insert_with(|| self.text.split(|c| !is_letter(c)).collect());
        let is_free = words.insert(wanted);
        if is_free {
            words.remove(written);
            self.changes.insert(written.into(), wanted);
        }
        is_free
    }

    /// The new text, if it differs.
    pub fn apply(self) -> Option<String> {
        let pieces = self.text.split_inclusive(|c| !is_letter(c)).flat_map(|piece| {
            let (word, rest) = piece.split_at(piece.trim_end_matches(|c| !is_letter(c)).len());
            [self.changes.get(word).copied().unwrap_or(word), rest]
        });
        (!self.changes.is_empty()).then(|| pieces.collect())
    }
}
