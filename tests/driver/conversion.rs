//! Kernel state, private globals and specialisation.

use crate::support::{Program, assert_has, launch};
use warpline::{Constant, Specialization};

const STATEFUL: &str = "
kernel_state size(8) align(4)
internal global @choices read_only size(16) reloc(0, @biased) reloc(8, @plain) = zero
internal func @bias() -> i32 inline(never) {
  %state = kernel_state
  %v: i32 = load %state + 4
  return %v
}
internal func @biased(%x: i32) -> i32 inline(never) {
  %bias = call @bias()
  %sum = add %x, %bias
  return %sum
}
internal func @plain(%x: i32) -> i32 inline(never) {
  %twice = mul %x, 2
  return %twice
}
internal func @put(%out: ptr, %t: i32, %v: i32) inline(never) {
  %at = ptr_add %out, %t * 4
  store %at, %v
  return
}
internal func @dispatch(%out: ptr) inline(never) {
  %t = local_id x
  %which = and %t, 1
  %at = ptr_add @choices, %which * 8
  %f: ptr = load %at
  %v: i32 = call_indirect %f(%t)
  call @put(%out, %t, %v)
  return
}
kernel @main(%out: ptr) {
  tail_call @dispatch(%out)
}
kernel @stateless(%out: ptr) {
  %t = local_id x
  %v = call @plain(%t)
  call @put(%out, %t, %v)
  return
}";

#[test]
fn kernel_state_reaches_its_readers_through_indirect_calls() {
    let program = Program::new(&[STATEFUL]);
    program.assert_gives(&launch(4, &[&[0, 0, 0, 0, 100, 0, 0, 0]], 4), &[100, 2, 102, 6]);
    let mut stateless = launch(4, &[], 4);
    stateless.kernel = "stateless".into();
    program.assert_gives(&stateless, &[0, 2, 4, 6]);
}

#[test]
fn only_those_who_need_the_kernel_state_take_it() {
    let program = Program::new(&[STATEFUL]);
    let module = program.build(program.options.clone(), |build| build.unoptimized()).unwrap();
    let params = |name| module[module.function_named(name).unwrap()].params.len();
    // `plain` shares an indirect call with `biased`, so it has to have the same signature.
    assert_eq!(["main", "dispatch", "biased", "bias", "plain"].map(params), [2, 2, 2, 1, 2]);
    assert_eq!(["stateless", "put"].map(params), [1, 3]);
}

#[test]
fn each_thread_has_its_own_private_globals() {
    let text = "
internal global @count private = i32 [10]
internal global @zeroed private size(4) = zero
internal global @pointer private size(8) reloc(0, @count) = zero
internal func @bump(%by: i32) inline(never) {
  %at: ptr = load @pointer
  %old: i32 = load %at
  %new = add %old, %by
  store %at, %new
  return
}
kernel @main(%out: ptr) {
  %t = local_id x
  call @bump(%t)
  call @bump(%t)
  %count: i32 = load ptr.private @count
  %zero: i32 = load @zeroed
  %sum = add %count, %zero
  %at = ptr_add %out, %t * 4
  store %at, %sum
  return
}";
    Program::new(&[text]).assert_gives(&launch(3, &[], 3), &[10, 12, 14]);
    let leak = "global @mine private size(4) = zero\nglobal @ours size(8) reloc(0, @mine) = zero";
    assert_has(&Program::new(&[leak]).errors(), &["`ours`", "private"]);
}

const TUNABLE: &str = "
global @gain externally_initialized size(4) = zero
global @written size(4) = zero
kernel @main(%n: i32, %pair: ptr by_value(8, 4), %out: ptr) {
  %gain: f32 = load @gain
  %second: i32 = load %pair + 4
  store @written, %n
  store %out, %n
  store %out + 4, %gain
  store %out + 8, %second
  return
}";

#[test]
fn specialised_arguments_and_globals_are_fixed() {
    let pair = Constant::Bytes(vec![0, 0, 0, 0, 6, 0, 0, 0]);
    let fixed = [Specialization::new("n", -5), Specialization::new("gain", 2), Specialization::new("main:1", pair)];
    let program = Program::new(&[TUNABLE]).with(|options| options.specializations = fixed.into());
    program.assert_gives(&launch(1, &[&[9; 4], &[9; 8]], 3), &[-5i32 as u32, 2f32.to_bits(), 6]);
    assert!(!warpline::ir::print(&program.optimized()).contains("load"));
}

#[test]
fn a_specialised_global_is_folded_only_if_no_pointer_can_write_it() {
    let program = |touch: &str| {
        let text = format!(
            "global @gain externally_initialized size(4) = zero
            internal func @touch(%p: ptr, %out: ptr) inline(never) {{\n{touch}\nreturn\n}}
            kernel @main(%out: ptr) {{
              call @touch(@gain, %out)
              %gain: i32 = load @gain
              store %out, %gain
              return
            }}"
        );
        Program::new(&[&text]).with(|options| options.specializations = vec![Specialization::new("gain", 2)])
    };
    let through_memory = "slot $s size(8) align(8)\nstore volatile $s, %p\n%q: ptr = load volatile $s\nstore %q, i32 5";
    for write in ["store %p, i32 5", through_memory] {
        program(write).assert_gives(&launch(1, &[], 1), &[5]);
    }
    let reader = program("%x: i32 = load %p\nstore %out + 4, %x");
    reader.assert_gives(&launch(1, &[], 2), &[2, 2]);
    assert_eq!(warpline::ir::print(&reader.optimized()).matches("load").count(), 1);
}

#[test]
fn a_specialisation_that_cannot_hold_is_an_error() {
    let errors = |name: &str, value: Constant| {
        Program::new(&[TUNABLE])
            .with(|options| options.specializations = vec![Specialization::new(name, value)])
            .errors()
    };
    assert_has(&errors("m", 1.into()), &["no global or kernel parameter `m`"]);
    assert_has(&errors("n", 0.5.into()), &["parameter 0 of `main` does not fit an i32"]);
    assert_has(&errors("n", (1u64 << 32).into()), &["does not fit an i32"]);
    assert_has(&errors("pair", 1.into()), &["does not fit 8 bytes"]);
    assert_has(&errors("written", 1.into()), &["0.wir:7:3", "it is written here"]);
}
