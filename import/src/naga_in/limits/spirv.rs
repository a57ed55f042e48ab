//! Measuring a SPIR-V binary by its opcodes.

use super::{MOST_COMPOSITES, MOST_LINKS, Nesting, too_many_composites};
use crate::naga_in::{Outcome, Places};
use naga::Span;

const HEADER_WORDS: usize = 5;
const TYPE_ARRAY: u16 = 28;
const TYPE_STRUCT: u16 = 30;
const FUNCTION: u16 = 54;
const LOOP_MERGE: u16 = 246;
const SELECTION_MERGE: u16 = 247;
const BRANCH_CONDITIONAL: u16 = 250;
const SWITCH: u16 = 251;

/// How deeply naga may recurse while it parses these little-endian words.
pub fn measure(bytes: &[u8], places: &Places) -> Outcome<Nesting> {
    let (words, mut nesting) = (bytes.as_chunks::<4>().0, Nesting::default());
    let (mut at, mut branches) = (HEADER_WORDS, 0);
    while let Some(&[a, b, c, d]) = words.get(at) {
        match u16::from_le_bytes([a, b]) {
            TYPE_ARRAY..=TYPE_STRUCT => nesting.composites += 1,
            FUNCTION => branches = 0,
            LOOP_MERGE | SELECTION_MERGE | BRANCH_CONDITIONAL | SWITCH => branches += 1,
            _ => {}
        }
        nesting.links = nesting.links.max(branches);
        at += usize::from(u16::from_le_bytes([c, d])).max(1);
    }
    if nesting.composites > MOST_COMPOSITES {
        return Err(too_many_composites(places, Span::UNDEFINED));
    }
    if nesting.links > MOST_LINKS {
        let message = format!("a function has more than {MOST_LINKS} branch and merge instructions");
        return Err(places.error(Span::UNDEFINED, message, "split it into several"));
    }
    Ok(nesting)
}
