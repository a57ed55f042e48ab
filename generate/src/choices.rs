//! Choices from bytes, one byte each, so that cutting some out leaves the others' meaning alone.

use arbitrary::Unstructured;
use std::ops::Range;

pub struct Choices<'a> {
    bytes: Unstructured<'a>,
    length: usize,
    pub spans: Vec<Range<usize>>,
}

impl<'a> Choices<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes: Unstructured::new(bytes), length: bytes.len(), spans: Vec::new() }
    }

    pub fn byte(&mut self) -> u8 {
        self.bytes.arbitrary().unwrap_or(0)
    }

    pub fn position(&self) -> usize {
        self.length - self.bytes.len()
    }

    /// Notes that the bytes since `start` chose one part of the program.
    pub fn close_span(&mut self, start: usize) {
        if self.position() > start + 1 {
            self.spans.push(start..self.position());
        }
    }
}

/// Bits that look random and depend on nothing but `seed`.
pub fn scramble(seed: u64) -> u64 {
    let mixed = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 31).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed ^ mixed >> 29
}
