//! Memory that holds now a pointer, now other bits. PTX keeps a pointer to private, shared or constant memory in 32
//! bits, which only CUDA would show, so these also check that no other bits pass through one.

use crate::common::words;
use crate::support::{Program, launch};
use warpline::ir::{Builder, Module, Op, Type};
use warpline::run::interpret;
use warpline::{Target, TargetOptions};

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

/// Makes the interpreter lose what PTX's 32-bit registers do: all but the low bits of each step of a short pointer, and
/// any number that is put in one.
fn drop_upper_bits(module: &mut Module) {
    for (_, function) in module.functions_mut() {
        let body = &mut function.body;
        for value in Vec::from_iter(body.placed().filter(|&value| body.ty(value).is_short_ptr())) {
            let (inst, b) = (body[value], &mut Builder::before(body, value));
            let replacement = match inst.op {
                Op::PtrAdd => {
                    let steps = b.resize_signed(Type::I32, inst.args[1]);
                    let bytes = b.mul(steps, i64::from(inst.number()));
                    b.ptr_add(inst.args[0], bytes, 1)
                }
                Op::IntToPtr => b.constant(inst.ty, 0),
                _ => continue,
            };
            body.replace(value, replacement);
        }
        body.resolve_aliases();
    }
}

#[test]
fn a_short_pointer_keeps_its_value_however_far_it_goes() {
    for pointer in ["ptr", "ptr.shared"] {
        let program = Program::new(&[&format!(
            "internal global @tile shared size(64) align(4)
             internal func @advance(%p: {pointer}) -> {pointer} inline(never) {{
               %next = ptr_add %p, 4
               return %next
             }}
             kernel @main(%count: i32, %out: ptr) {{
               slot $cell size(8) align(8)
               %wide: i64 = zext %count
               %end = ptr_add {pointer} @tile, %wide * 4
               jump loop(%end, 0)
             loop(%p: {pointer}, %round: i32):
               %further = ptr_add %p, %wide * 4
               %next = add %round, 1
               %more = icmp ult %round, %count
               %again = icmp eq %round, 0
               %both = and %more, %again
               branch %both, loop(%further, %next), done
             done:
               %is_after = icmp ugt %end, {pointer} @tile
               store %out, %is_after
               store volatile $cell, %further
               %kept: {pointer} = load volatile $cell
               %last = call @advance(%kept)
               %from: i64 = ptr_to_int {pointer} @tile
               %to: i64 = ptr_to_int %last
               %distance = sub %to, %from
               store %out + 8, %distance
               return
             }}"
        )]);
        let (mut launch, expected) = (launch(1, &[&(1u32 << 30).to_le_bytes()], 4), [1, 0, 4, 3]);
        program.assert_gives(&launch, &expected);
        let mut module = program.optimized();
        warpline_lower::legalize_for_ptx(&mut module, &TargetOptions::new(Target::Ptx)).unwrap();
        warpline::ir::verify(&module).unwrap();
        drop_upper_bits(&mut module);
        interpret(&module, &mut launch).unwrap();
        assert_eq!(words(&launch.buffers[0]), expected, "{pointer}");
    }
}
