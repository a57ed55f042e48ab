//! The default runtime, its replacement, the C functions that are supplied, and forbidding them all.

use crate::support::{Program, assert_has, launch};
use warpline::{Options, Target};

/// Each thread sums a list of the numbers up to its index plus one, which it builds on the heap.
const LISTS: &str = "
declare func @malloc(i64) -> ptr
declare func @free(ptr)
kernel @main(%out: ptr) {
  %t = local_id x
  %count = add %t, 1
  jump build(%count, null)
build(%n: i32, %head: ptr):
  %node = call @malloc(12)
  store %node, %head
  store %node + 8, %n
  %less = sub %n, 1
  %more = icmp ne %less, 0
  branch %more, build(%less, %node), walk(%node, 0)
walk(%at: ptr, %sum: i32):
  %v: i32 = load %at + 8
  %next: ptr = load %at
  call @free(%at)
  %total = add %sum, %v
  %end = icmp eq %next, null
  branch %end, done, walk(%next, %total)
done:
  %place = ptr_add %out, %t * 4
  store %place, %total
  return
}";

#[test]
fn the_default_heap_serves_every_device_to_its_last_byte() {
    let program = Program::new(&[LISTS]).with(|options| options.heap_bytes = 10 * 16);
    program.assert_gives(&launch(4, &[], 4), &[1, 3, 6, 10]);
    // The thread that is unlucky follows what `malloc` yields with no test, so it traps.
    program.assert_traps(&launch(11, &[], 11), &["out of memory", "12 more bytes", "0.wir:9"]);
}

#[test]
fn a_request_beyond_32_bits_is_out_of_memory() {
    let text = "kernel @main(%bytes: i64, %out: ptr) {\n  %p = alloc %bytes\n  atomic_store %p, i32 1\n  store %out, i32 1\n  return\n}";
    let bytes = (1u64 << 32) + 16;
    let program = Program::new(&[text]).with(|options| options.heap_bytes = 64);
    program.assert_traps(&launch(1, &[&bytes.to_le_bytes()], 1), &["4294967312 more bytes"]);
}

#[test]
fn the_reflection_shows_the_heap() {
    for target in [Target::Ptx, Target::SpirV, Target::Msl, Target::Wgsl] {
        let mut options = Options::new(target);
        options.heap_bytes = 4096;
        let globals = Program::new(&[LISTS]).build(options, |build| build.compile()).unwrap().reflection.globals;
        let heap = globals.iter().filter(|global| global.name.starts_with("warpline_heap"));
        let sizes = Vec::from_iter(heap.map(|global| (global.name.as_str(), global.size)));
        assert_eq!(sizes, [("warpline_heap", 4096), ("warpline_heap_used", 4)], "{target:?}");
    }
}

#[test]
fn one_symbol_of_the_runtime_can_be_replaced() {
    let own = "func @warpline_out_of_memory(%bytes: i64) {\n  %t = local_id x\n  raise \"thread %d starves\", %t\n}";
    for program in [Program::new(&[LISTS, own]), Program::new(&[LISTS]).with_library(own)] {
        program.with(|options| options.heap_bytes = 16).assert_traps(&launch(2, &[], 2), &["starves"]);
    }
    let wrong = "func @warpline_alloc(%bytes: i32) -> ptr {\n  return null\n}";
    assert_has(
        &Program::new(&[LISTS, wrong]).errors(),
        &["1.wir:2", "`warpline_alloc` must be a function that takes [i64]"],
    );
}

#[test]
fn a_raise_reports_its_message_after_the_front_ends_handler() {
    let raises = "kernel @main(%out: ptr) {\n  %t = local_id x\n  raise \"thread %d objects\", %t\n}";
    Program::new(&[raises]).assert_traps(&launch(1, &[], 1), &["0.wir:4", "thread 0 objects"]);
    let handler = "func @warpline_on_raise() {\n  trap \"the handler came first\"\n}";
    Program::new(&[raises]).with_library(handler).assert_traps(&launch(1, &[], 1), &["the handler came first"]);
}

#[test]
fn the_c_functions_that_compilers_call_are_supplied() {
    let text = r#"
internal global @abc constant read_only = "abc\0"
internal global @abz constant read_only = "abz\0"
declare func @memcmp(ptr, ptr, i64) -> i32
declare func @strcmp(ptr, ptr) -> i32
declare func @strlen(ptr) -> i64
declare func @memcpy(ptr, ptr, i64) -> ptr
declare func @memset(ptr, i32, i64) -> ptr
kernel @main(%out: ptr) {
  %same = call @memcmp(@abc, @abz, 2)
  %less = call @memcmp(@abc, @abz, 3)
  %more = call @strcmp(@abz, @abc)
  %equal = call @strcmp(@abz, @abz)
  %length = call @strlen(@abc)
  %short: i32 = trunc %length
  store %out, %same
  store %out + 4, %less
  store %out + 8, %more
  store %out + 12, %equal
  store %out + 16, %short
  %rest = ptr_add %out, i32 5 * 4
  %filled = call @memset(%rest, 255, 4)
  %copied = call @memcpy(%filled, @abc, 2)
  return
}"#;
    Program::new(&[text]).assert_gives(&launch(1, &[], 6), &[0, -23i32 as u32, 23, 0, 3, 0xffff_6261]);
}

const OFFENDS: &str = r#"
internal func @deep(%n: i32) inline(always) {
  switch %n, fine, 7: bad
bad:
  raise "unlucky"
fine:
  return
}
internal func @middle(%n: i32, %out: ptr) inline(never) {
  call @deep(%n)
  %p = alloc 8
  store %out, %p
  return
}
kernel @main(%n: i32, %out: ptr) {
  call @deep(1)
  call @middle(%n, %out)
  print "done"
  return
}"#;

#[test]
fn every_offence_is_reported_with_its_chain_but_dead_code_is_none() {
    let errors = Program::new(&[OFFENDS])
        .with(|options| (options.forbid.exceptions, options.forbid.allocation) = (true, true))
        .errors();
    assert_eq!(errors.matches("error:").count(), 2, "{errors}");
    assert_has(&errors, &["0.wir:5:3: error: exceptions are forbidden", "0.wir:11:3: error: allocation is forbidden"]);
    assert_has(&errors, &["0.wir:10:3: note: `deep` is called from `middle`"]);
    assert_eq!(errors.matches("0.wir:17:3: note: `middle` is called from `main`").count(), 2, "{errors}");

    let errors = Program::new(&[OFFENDS]).with(|options| options.forbid.runtime_calls = true).errors();
    assert_eq!(errors.matches("error: runtime calls are forbidden").count(), 3, "{errors}");
}
