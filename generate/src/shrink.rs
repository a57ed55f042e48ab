//! Making a failing program smaller through its bytes, so that it stays valid and defined.

use crate::{Program, Request};
use std::cmp::Reverse;
use std::ops::Range;

/// How many of an expression's or a statement's own parts are tried in its place.
const MAX_PARTS: usize = 4;

/// Proposes smaller and smaller programs, as its caller tells it which of them still fail.
#[derive(Clone, Debug)]
pub struct Shrinker {
    request: Request,
    best: Vec<u8>,
    /// The length of the best program's text.
    size: usize,
    /// The places to cut at: statements and expressions, largest first, and then single bytes.
    spans: Vec<Range<usize>>,
    next_span: usize,
    /// What is still to be tried in the place of the span before that one, last first.
    replacements: Vec<Vec<u8>>,
    /// Whether this round over the spans has found something, so that another may find more.
    has_shrunk: bool,
}

impl Shrinker {
    /// Starts from the program that `bytes` choose.
    pub fn new(bytes: Vec<u8>, request: impl Into<Request>) -> Self {
        let request = request.into();
        let program = Program::new(&bytes, request);
        let (size, mut spans) = (program.text().len(), program.spans);
        spans.sort_by_key(|span| Reverse(span.len()));
        spans.extend((0..bytes.len()).filter(|&at| bytes[at] != 0).map(|at| at..at + 1));
        Self { request, best: bytes, size, spans, next_span: 0, replacements: Vec::new(), has_shrunk: false }
    }

    /// The bytes of the smallest program that is known to fail.
    pub fn best(&self) -> &[u8] {
        &self.best
    }

    /// The bytes of the next smaller program to try.
    pub fn propose(&mut self) -> Option<Vec<u8>> {
        loop {
            while let Some(middle) = self.replacements.pop() {
                let span = &self.spans[self.next_span - 1];
                let bytes = [&self.best[..span.start], &middle, &self.best[span.end..]].concat();
                if Program::new(&bytes, self.request).text().len() < self.size {
                    return Some(bytes);
                }
            }
            if self.next_span >= self.spans.len() && std::mem::take(&mut self.has_shrunk) {
                self.next_span = 0;
            }
            self.replacements = self.replacements_for(self.next_span)?;
            self.next_span += 1;
        }
    }

    /// Goes on from the last proposal, which still fails.
    pub fn accept(&mut self, bytes: Vec<u8>) {
        *self =
            Self { next_span: self.next_span.saturating_sub(1), has_shrunk: true, ..Self::new(bytes, self.request) };
    }

    /// Nothing, the simplest choice, or one of its own parts may take a span's place.
    fn replacements_for(&self, position: usize) -> Option<Vec<Vec<u8>>> {
        let (span, smaller) = self.spans.get(position..)?.split_first()?;
        if span.len() == 1 {
            return Some(vec![vec![0]]);
        }
        let parts = smaller.iter().filter(|part| part.len() > 1 && span.start <= part.start && part.end <= span.end);
        let mut replacements = vec![vec![], vec![0], vec![0; 3]];
        replacements.extend(parts.take(MAX_PARTS).map(|part| self.best[part.clone()].to_vec()));
        replacements.reverse();
        Some(replacements)
    }
}

/// Bytes for a program that is as small as can be found, and for which `fails` still holds.
pub fn shrink(bytes: &[u8], request: impl Into<Request>, mut fails: impl FnMut(&[u8]) -> bool) -> Vec<u8> {
    let mut shrinker = Shrinker::new(bytes.to_vec(), request);
    while let Some(smaller) = shrinker.propose() {
        if fails(&smaller) {
            shrinker.accept(smaller);
        }
    }
    shrinker.best
}
