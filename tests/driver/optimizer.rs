//! What the optimiser's passes achieve together on the idioms of real libraries.

use crate::support::{Program, assert_has, launch};
use warpline::run::interpret;
use warpline::{Options, Source, Target, ir};

fn optimized_text(program: &Program) -> String {
    ir::print(&program.optimized())
}

fn ptx(program: &Program) -> String {
    program.build(Options::new(Target::Ptx), |build| build.compile()).unwrap().text().unwrap().into()
}

#[test]
fn an_iterator_that_indexes_its_own_table_leaves_memory() {
    let step = |i: u32| {
        format!(
            "%at{i}: i32 = load $iterator + 12
             %entry{i}: ptr = ptr_add $iterator, %at{i} * 4
             %next{i}: i32 = load %entry{i}
             store $iterator + 12, %next{i}
             store %out + {}, %next{i}\n",
            4 * i
        )
    };
    let program = Program::new(&[&format!(
        "kernel @main(%out: ptr) {{
           slot $iterator size(16) align(4)
           memset $iterator, i8 0, 16
           store $iterator, i32 2
           store $iterator + 8, i32 1
           {}
           return
         }}",
        String::from_iter((0..7).map(step))
    )]);
    program.assert_gives(&launch(1, &[], 7), &[2, 1, 0, 2, 1, 0, 2]);
    assert!(!optimized_text(&program).contains("slot"));
}

#[test]
fn a_table_that_is_truly_indexed_sees_every_store_fill_and_copy() {
    let program = Program::new(&["
        kernel @main(%out: ptr) {
          slot $table size(16) align(4)
          slot $pair size(8) align(4)
          %i: i32 = local_id x
          memset $table, i8 1, 16
          store $pair, i32 20
          store $pair + 4, i32 30
          %middle: ptr = ptr_add $table, 4
          memcpy %middle, $pair, 8
          store $table + 12, %i
          %entry: ptr = ptr_add $table, %i * 4
          %indexed: i32 = load %entry
          %direct: i32 = load $table + 8
          %sum: i32 = add %indexed, %direct
          %mine: ptr = ptr_add %out, %i * 4
          store %mine, %sum
          return
        }"]);
    program.assert_gives(&launch(4, &[], 4), &[0x0101_0101 + 30, 50, 60, 33]);
    assert_eq!(optimized_text(&program).matches("load").count(), 1);
}

#[test]
fn a_by_value_parameter_that_is_assigned_to_stays_in_registers() {
    let program = Program::new(&["
        kernel @main(%range: ptr by_value(8, 4), %out: ptr) {
          jump b1
        b1:
          %at: i32 = load %range
          %end: i32 = load %range + 4
          %cell: ptr = ptr_add %out, %at * 4
          store %cell, %end
          %next: i32 = add %at, 1
          store %range, %next
          %more: i1 = icmp slt %next, %end
          branch %more, b1, b2
        b2:
          return
        }"]);
    program.assert_gives(&launch(1, &[&[1, 0, 0, 0, 3, 0, 0, 0]], 4), &[0, 3, 3, 0]);
    assert!(!ptx(&program).contains(".local"));
}

#[test]
fn a_shuffle_whose_width_is_an_argument_becomes_the_native_one() {
    for (mode, last_lane, op) in [("bfly", 31, "shuffle_xor"), ("down", 31, "shuffle_down"), ("up", 0, "shuffle_up")] {
        for (distance, width) in [(1, 32), (5, 32), (16, 32), (3, 8), (1, 4), (12, 8), (0, 32)] {
            let text = format!(
                "declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
                 declare i32 @llvm.nvvm.shfl.sync.{mode}.i32(i32, i32, i32, i32)
                 define internal i32 @shuffle(i32 %value, i32 %distance, i32 %bounds) {{
                   %r = call i32 @llvm.nvvm.shfl.sync.{mode}.i32(i32 -1, i32 %value, i32 %distance, i32 %bounds)
                   ret i32 %r
                 }}
                 define ptx_kernel void @main(ptr %out) {{
                   %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
                   %source = call i32 @shuffle(i32 %i, i32 {distance}, i32 {})
                   %mine = getelementptr i32, ptr %out, i32 %i
                   store i32 %source, ptr %mine
                   ret void
                 }}",
                (32 - width) << 8 | last_lane
            );
            let program = Program::of(vec![Source::new("shuffle.ll", text)]);
            let [written, optimized] = [program.linked(), program.optimized()].map(|module| {
                let mut launch = launch(32, &[], 32);
                interpret(&module, &mut launch).unwrap();
                launch.buffers
            });
            assert_eq!(written, optimized, "{mode} by {distance} in {width}");
            if (1..width).contains(&distance) {
                assert_has(&optimized_text(&program), &[op]);
            }
        }
    }
}

#[test]
fn a_switch_that_only_picks_values_becomes_selects() {
    let program = Program::new(&["
        kernel @main(%out: ptr) {
          %i: i32 = local_id x
          switch %i, b1(7, 100), 1: b1(%i, 100), 3: b1(7, 200), 4: b1(9, 300)
        b1(%a: i32, %b: i32):
          %sum: i32 = add %a, %b
          %mine: ptr = ptr_add %out, %i * 4
          store %mine, %sum
          return
        }"]);
    program.assert_gives(&launch(6, &[], 6), &[107, 101, 107, 207, 309, 107]);
    assert!(!optimized_text(&program).contains("switch"));
}

#[test]
fn a_shared_pointer_that_a_loop_moves_is_not_tested_for_null() {
    let ptx_from = |start: &str| {
        let program = Program::new(&[&format!(
            "internal global @tile shared size(1024)
             kernel @main(%n: i32) {{
               %is_empty: i1 = icmp eq %n, 0
               %start: ptr.shared = select %is_empty, {start}, ptr.shared @tile
               jump b1(%start, 0)
             b1(%at: ptr.shared, %i: i32):
               %address: i64 = ptr_to_int %at
               asm \"// $0\", \"l\", %address
               %further: ptr.shared = ptr_add %at, %n
               %next: i32 = add %i, 1
               %more: i1 = icmp slt %next, %n
               branch %more, b1(%further, %next), b2
             b2:
               return
             }}"
        )]);
        ptx(&program)
    };
    assert!(!ptx_from("ptr.shared @tile").contains("selp.b64"));
    assert_has(&ptx_from("ptr.shared null"), &["selp.b64"]);
}

#[test]
fn only_the_field_whose_address_is_merged_leaves_a_by_value_parameter() {
    let program = Program::new(&["
        kernel @main(%params: ptr by_value(32, 8), %out: ptr) {
          %i: i32 = local_id x
          %is_first: i1 = icmp eq %i, 0
          %field: ptr = ptr_add %params, 20
          %mine: ptr = ptr_add %out, %i * 8
          %either: ptr = select %is_first, %field, %mine
          %chosen: i32 = load %either + 4
          %other: i32 = load %params + 8
          %sum: i32 = add %chosen, %other
          store %mine, %sum
          return
        }"]);
    let params = Vec::from_iter((0..8u32).flat_map(u32::to_le_bytes));
    program.assert_gives(&launch(2, &[&params], 4), &[8, 0, 2, 0]);
    assert_has(&ptx(&program), &[".local .align 4 .b8 $slot0[8];"]);
}
