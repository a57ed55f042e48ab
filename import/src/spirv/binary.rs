//! A module's words, as a list of instructions.
//!
//! rspirv's parser allocates for each instruction and searches the grammar for it, so only its tables of names are used.

use super::errors::{invalid, unsupported};
use crate::shader::Outcome;
use spirv::Op;

pub type Id = u32;

const HEADER_WORDS: usize = 5;
/// SPIR-V's own limit.
const MAX_BOUND: u32 = 0x3f_ffff;

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    /// All its words but the first.
    pub operands: &'a [u32],
    /// How many words of the file come before it.
    pub position: u32,
}

/// A number above every id, and the instructions.
pub fn decode(words: &[u32]) -> Outcome<(u32, Vec<Instruction<'_>>)> {
    let Some((&[spirv::MAGIC_NUMBER, version, _, bound, _], mut rest)) = words.split_first_chunk::<HEADER_WORDS>()
    else {
        return Err(invalid("this has no header of little-endian SPIR-V"));
    };
    if let [_, major @ (0 | 2..), minor, _] = version.to_be_bytes() {
        return Err(unsupported(format_args!("SPIR-V {major}.{minor}")));
    }
    if bound > MAX_BOUND {
        return Err(invalid(format_args!("the header allows {bound} ids, and SPIR-V at most {MAX_BOUND}")));
    }
    let mut instructions = Vec::with_capacity(words.len() / 4);
    while let Some(&first) = rest.first() {
        let (position, number) = ((words.len() - rest.len()) as u32, first & 0xffff);
        let byte = 4 * u64::from(position);
        let Some([_, operands @ ..]) = rest.split_off(..(first >> 16) as usize) else {
            return Err(invalid(format_args!("the instruction at byte {byte:#x} is cut short")));
        };
        let op = Op::from_u32(number).ok_or_else(|| unsupported(format_args!("opcode {number}, at byte {byte:#x}")))?;
        instructions.push(Instruction { op, operands, position });
    }
    Ok((bound, instructions))
}

/// The first operands, and the others.
#[inline]
pub fn take<const N: usize>(operands: &[u32]) -> Outcome<([u32; N], &[u32])> {
    let (&first, rest) = operands.split_first_chunk().ok_or_else(|| invalid("an operand is missing"))?;
    Ok((first, rest))
}

/// The string that these operands start with.
pub fn string(operands: &[u32]) -> String {
    let bytes = operands.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned()
}

/// The operands after the string that these start with.
pub fn after_string(operands: &[u32]) -> &[u32] {
    operands.iter().position(|word| word >> 24 == 0).map_or(&[], |last| &operands[last + 1..])
}

/// The variant of one of SPIR-V's enumerations that a word stands for.
pub fn variant<T>(word: u32, from_word: fn(u32) -> Option<T>, what: &str) -> Outcome<T> {
    from_word(word).ok_or_else(|| unsupported(format_args!("{what} {word}")))
}
