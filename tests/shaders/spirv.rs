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

/// The operands of each instruction with this opcode.
pub fn operands_of(source: &str, opcode: u32) -> Vec<Vec<u32>> {
    let words = words(&compile_with(source, TargetOptions::new(Target::SpirV), OptLevel::O2).unwrap().code);
    let mut rest = &words[5..];
    let instructions = std::iter::from_fn(|| rest.split_off(..(rest.first()? >> 16) as usize));
    instructions.filter(|words| words[0] & 0xffff == opcode).map(|words| words[1..].to_vec()).collect()
}

/// The operands of each `OpVariable` of a storage class: its type, id, class and any initialiser.
fn variables(class: u32) -> Vec<Vec<u32>> {
    const OP_VARIABLE: u32 = 59;
    operands_of(SOURCE, OP_VARIABLE).into_iter().filter(|operands| operands[2] == class).collect()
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

#[test]
fn a_loop_with_a_load_that_cannot_leave_it_keeps_its_wish() {
    const OP_LOOP_MERGE: u32 = 246;
    const DONT_UNROLL: u32 = 2;
    let source = "wir 1
kernel @fill(%n: i32, %in: ptr noalias, %out: ptr noalias) {
  jump test(0)
test(%i: i32): unroll(never)
  %more = icmp ult %i, %n
  branch %more, work, end
work:
  %same: i32 = load %in
  %at = ptr_add %out, %i * 4
  store %at, %same
  %next = add %i, 1
  jump test(%next)
end:
  return
}";
    assert_eq!(Vec::from_iter(operands_of(source, OP_LOOP_MERGE).iter().map(|merge| merge[2])), [DONT_UNROLL]);
}
