//! Zero values that naga would fold wrongly.
//!
//! In a constant such as `vec4f(vec3f(), 1).y`, naga counts the zero vector as one lane. It counts `vec3f(0)` rightly.

use super::tokens::tokens;
use rustc_hash::{FxHashMap, FxHashSet};

/// The longest chain of aliases that is followed, and the deepest template list that is passed over.
const MAX_DEPTH: usize = 64;

type Token<'a> = &'a [u8];

/// The places of a text that need attention, as byte offsets in order.
#[derive(Default)]
pub struct ZeroValues {
    /// Each `)` of a zero vector, and the lane to write before it.
    pub vectors: Vec<(usize, &'static str)>,
    /// A vector constructor that may be given part of a zero struct, array or matrix. No short text spells those.
    pub unspellable: Option<usize>,
}

enum Kind {
    Vector { lanes: usize, zero: &'static str },
    Aggregate,
}

/// An open parenthesis.
struct Call {
    /// If it constructs a vector: its first token, and the lanes.
    vector: Option<(usize, usize)>,
    arguments: usize,
    has_zero_aggregate: bool,
}

struct Text<'a> {
    tokens: Vec<Token<'a>>,
    /// The position of the keyword that declares each function, struct and alias.
    declared: FxHashMap<Token<'a>, usize>,
}

pub fn find(source: &str) -> ZeroValues {
    let tokens = Vec::from_iter(tokens(source.as_bytes()));
    let declarations = tokens.windows(2).zip(0..).filter(|(pair, _)| matches!(pair[0], b"fn" | b"struct" | b"alias"));
    let text = Text { declared: declarations.map(|(pair, at)| (pair[1], at)).collect(), tokens };
    let offset = |at: usize| text.tokens[at].as_ptr().addr() - source.as_ptr().addr();

    let mut found = ZeroValues::default();
    let mut aggregates = FxHashSet::default();
    for at in 0..text.tokens.len() {
        match text.constructor(at) {
            Some((Kind::Vector { zero, .. }, open)) if text.token(open + 1) == b")" => {
                found.vectors.push((offset(open + 1), zero));
            }
            Some((Kind::Aggregate, open)) if text.token(open + 1) == b")" => _ = aggregates.insert(at),
            _ => {}
        }
    }
    if !aggregates.is_empty() {
        found.unspellable = text.vector_made_of(&text.with_constants(aggregates)).map(offset);
    }
    found
}

impl Text<'_> {
    fn token(&self, at: usize) -> Token<'_> {
        self.tokens.get(at).copied().unwrap_or_default()
    }

    /// The position of the type that a name stands for.
    fn resolve(&self, at: usize) -> usize {
        let target =
            |&at: &usize| self.declared.get(self.token(at)).filter(|&&it| self.token(it) == b"alias").map(|it| it + 3);
        std::iter::successors(Some(at), target).take(MAX_DEPTH).last().unwrap_or(at)
    }

    /// What a constructor that starts here makes, and the position of its `(`.
    fn constructor(&self, start: usize) -> Option<(Kind, usize)> {
        if !matches!(self.token(start + 1), b"(" | b"<") {
            return None;
        }
        let at = self.resolve(start);
        let kind = match (self.declared.get(self.token(at)), self.token(at)) {
            (Some(&keyword), _) => (self.token(keyword) == b"struct").then_some(Kind::Aggregate)?,
            (None, b"array" | [b'm', b'a', b't', b'2'..=b'4', b'x', b'2'..=b'4', ..]) => Kind::Aggregate,
            (
                None,
                [b'v', b'e', b'c', lanes @ b'2'..=b'4']
                | [b'v', b'e', b'c', lanes @ b'2'..=b'4', b'f' | b'h' | b'i' | b'u'],
            ) => {
                let is_boolean = self.token(at + 1) == b"<" && self.token(self.resolve(at + 2)) == b"bool";
                Kind::Vector { lanes: usize::from(lanes - b'0'), zero: if is_boolean { "false" } else { "0" } }
            }
            _ => return None,
        };
        let mut depth = 0;
        let open = (start + 1..self.tokens.len()).take(8 * MAX_DEPTH).find(|&at| {
            let is_outside = depth == 0 && self.tokens[at] != b"<";
            depth += i32::from(self.tokens[at] == b"<") - i32::from(self.tokens[at] == b">");
            is_outside
        })?;
        (self.tokens[open] == b"(").then_some((kind, open))
    }

    /// Adds to some positions each use of a constant that is made from what stands at one of them.
    fn with_constants(&self, mut positions: FxHashSet<usize>) -> FxHashSet<usize> {
        let (mut uses, mut owners, mut constant) = (FxHashMap::<Token, Vec<usize>>::default(), Vec::new(), None);
        for (at, &token) in self.tokens.iter().enumerate() {
            match token {
                b"const" => constant = Some(self.token(at + 1)),
                b";" => constant = None,
                _ => uses.entry(token).or_default().push(at),
            }
            owners.push(constant);
        }
        let mut work = Vec::from_iter(positions.iter().copied());
        while let Some(at) = work.pop() {
            let more = owners[at].and_then(|constant| uses.remove(constant)).unwrap_or_default();
            work.extend(more.into_iter().filter(|&at| positions.insert(at)));
        }
        positions
    }

    /// The first constructor that joins a vector with other lanes, and has one of these positions in its arguments.
    fn vector_made_of(&self, positions: &FxHashSet<usize>) -> Option<usize> {
        let (mut calls, mut at) = (Vec::<Call>::new(), 0);
        while at < self.tokens.len() {
            if let Some(call) = calls.last_mut() {
                call.has_zero_aggregate |= positions.contains(&at);
                call.arguments += usize::from(self.tokens[at] == b"," && self.token(at + 1) != b")");
            }
            let mut vector = None;
            if let Some((kind, open)) = self.constructor(at) {
                vector = if let Kind::Vector { lanes, .. } = kind { Some((at, lanes)) } else { None };
                at = open;
            }
            if self.tokens[at] == b"(" {
                calls.push(Call { vector, arguments: 1, has_zero_aggregate: false });
            } else if self.tokens[at] == b")"
                && let Some(Call { vector, arguments, has_zero_aggregate: true }) = calls.pop()
            {
                match vector {
                    Some((start, lanes)) if (2..lanes).contains(&arguments) => return Some(start),
                    _ => calls.last_mut().into_iter().for_each(|outer| outer.has_zero_aggregate = true),
                }
            }
            at += 1;
        }
        None
    }
}
