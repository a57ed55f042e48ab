//! Habits of the SPIR-V that real drivers need, and that neither spirv-val nor lavapipe asks for.

use crate::{compile_with, words};
use warpline::{OptLevel, Target, TargetOptions};

const FUNCTION: u32 = 7;
const STORAGE_BUFFER: u32 = 12;

const SOURCE: &str = "wir 1
kernel @bytes(%in: ptr, %out: ptr) {
  slot $bytes size(64) align(4)
  %i: i32 = load %in
  %at = ptr_add $bytes, %i
  store %at, i8 7
  %word: i32 = load $bytes
  store %out, %word
  return
}";

/// The operands of each `OpVariable` of a storage class: its type, id, class and any initialiser.
fn variables(class: u32) -> Vec<Vec<u32>> {
    const OP_VARIABLE: u32 = 59;
    let code = compile_with(SOURCE, TargetOptions::new(Target::SpirV), OptLevel::O2).unwrap().code;
    let words = words(&code);
    let mut rest = &words[5..];
    let instructions = std::iter::from_fn(|| rest.split_off(..(rest.first()? >> 16) as usize));
    let wanted = instructions.filter(|words| words[0] & 0xffff == OP_VARIABLE && words[3] == class);
    wanted.map(|words| words[1..].to_vec()).collect()
}

#[test]
fn a_word_that_a_byte_is_merged_into_is_never_undefined() {
    let locals = variables(FUNCTION);
    assert!(!locals.is_empty() && locals.iter().all(|operands| operands.len() == 4), "{locals:?}");
}

#[test]
fn a_writable_buffer_does_not_have_the_type_of_a_read_only_one() {
    let buffers = variables(STORAGE_BUFFER);
    assert_eq!(buffers.len(), 2);
    assert_ne!(buffers[0][0], buffers[1][0]);
}
