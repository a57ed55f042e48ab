//! Memory that holds now a pointer, now other bits. PTX keeps a pointer to private, shared or constant memory in 32
//! bits, which only CUDA would show, so these also check that no other bits pass through one.

use crate::support::{Program, launch};
use warpline::ir::{Op, Type};

const NUMBER: &str = "i64 0x123456789abcdef0";

/// `code` reads one union as `%loaded` and as `%bits`. It holds `%pointer` if `%is_pointer`, and else the number.
fn assert_keeps_the_number(code: &str) {
    let program = Program::new(&[&format!(
        "kernel @main(%n: i32, %out: ptr) {{
           slot $word size(8) align(4)
           slot $cell size(8) align(8)
           %is_pointer = icmp eq %n, 0
           store volatile $word, i32 7
           %pointer: ptr.private = space_cast $word
           {code}
           branch %is_pointer, follow, count
         follow:
           %word: i32 = load %loaded
           store %out, %word
           return
         count:
           store %out, %bits
           return
         }}"
    )]);
    program.assert_gives(&launch(1, &[&0u32.to_le_bytes()], 2), &[7, 0]);
    program.assert_gives(&launch(1, &[&1u32.to_le_bytes()], 2), &[0x9abc_def0, 0x1234_5678]);
    for function in program.optimized().functions().values() {
        let body = &function.body;
        for user in body.placed().filter(|&value| matches!(body[value].op, Op::PtrToInt | Op::Store)) {
            let source = body[body[user].args[usize::from(body[user].op == Op::Store)]];
            assert!(!source.ty.is_short_ptr() || source.op == Op::SlotAddr, "the bits come from a `{}`", source.op);
        }
    }
}

fn either() -> String {
    format!("store $cell, {NUMBER}\nbranch %is_pointer, point, join\npoint:\nstore $cell, %pointer\njump join\njoin:")
}

#[test]
fn a_promoted_union_keeps_all_its_bits() {
    assert_keeps_the_number(&format!("{}\n%loaded: ptr.private = load $cell\n%bits: i64 = load $cell", either()));
}

#[test]
fn a_copy_keeps_all_the_bits_of_a_union_that_is_read_as_a_pointer() {
    assert_keeps_the_number(&format!(
        "slot $copy size(8) align(8)
         slot $last size(8) align(8)
         {}
         store volatile %out, i32 0
         memcpy $copy, $cell, 8 align(8)
         %loaded: ptr.private = load $copy
         memcpy $last, $copy, 8 align(8)
         %bits: i64 = load volatile $last",
        either()
    ));
}

#[test]
fn a_loaded_pointer_does_not_stand_for_a_later_load_of_a_number() {
    assert_keeps_the_number(&format!(
        "{}
         %pinned: i64 = load volatile $cell
         %loaded: ptr.private = load $cell
         %bits: i64 = load $cell",
        either()
    ));
}

#[test]
fn a_tag_in_the_top_of_a_slots_address_is_not_put_in_a_short_pointer() {
    let module = Program::new(&["kernel @main(%tag: i64, %out: ptr) {
        slot $word size(4) align(4)
        store volatile $word, i32 7
        %high = shl %tag, 56
        %tagged = ptr_add $word, %high * 1
        store %out, %tagged
        return
    }"])
    .optimized();
    let body = &module.functions().values().next().unwrap().body;
    let sums = Vec::from_iter(body.placed().filter(|&value| body[value].op == Op::PtrAdd).map(|sum| body.ty(sum)));
    assert_eq!(sums, [Type::PTR]);
}

#[test]
fn an_integer_that_shares_its_place_with_a_double_survives_demotion() {
    let program = Program::new(&[&format!(
        "kernel @main(%n: i32, %out: ptr) {{
           slot $cell size(8) align(8)
           store $cell, {NUMBER}
           %is_double = icmp eq %n, 0
           branch %is_double, double, join
         double:
           store $cell, f64 1.5
           jump join
         join:
           %bits: i64 = load $cell
           store %out, %bits
           return
         }}"
    )]);
    let module = program.optimized();
    let body = &module.functions().values().next().unwrap().body;
    assert!(body.placed().all(|value| body.ty(value) != Type::F64));
    program.assert_gives(&launch(1, &[&1u32.to_le_bytes()], 2), &[0x9abc_def0, 0x1234_5678]);
}
