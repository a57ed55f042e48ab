//! What one thread computes.

use crate::{kernel, launch, module, run, words};
use warpline_run::{Arg, Launch, interpret};

#[test]
fn edges_pass_their_arguments_at_once() {
    let body = "jump round(1, 2, 0)
    round(%a: i32, %b: i32, %i: i32):
      %next = add %i, 1
      %more = icmp ult %i, 3
      branch %more, round(%b, %a, %next), done
    done:
      store %out, %a
      store %out + 4, %b
      return";
    assert_eq!(run(&kernel(body), 1, 1, 2), [2, 1]);
}

#[test]
fn vectors_go_lane_by_lane_through_calls_and_memory() {
    let twice = "func @twice(%tag: i32, %v: i32x4) -> i32x4, i32 {\n%w = add %v, %v\nreturn %w, %tag\n}\n";
    let body = "%v: i32x4 = vector %t, i32 1, i32 2, i32 3
      %w = insert %v, i32 50, 2
      %x: i32x4, %tag: i32 = call @twice(9, %w)
      store %out, %x
      %lane = extract %x, 3
      %sum = add %lane, %tag
      store %out + 16, %sum
      return";
    assert_eq!(run(&(kernel(body) + twice), 1, 1, 5), [0, 2, 100, 6, 15]);
}

#[test]
fn tail_calls_through_a_table_take_no_stack() {
    let rest = "global @table size(8) align(8) read_only reloc(0, ptr @count) = zero
    func @count(%left: i32, %sum: i32) -> i32 {
      switch %left, more, 0: done
    more:
      %f: ptr = load @table
      %fewer = sub %left, 1
      %greater = add %sum, %left
      tail_call_indirect %f(%fewer, %greater)
    done:
      return %sum
    }";
    assert_eq!(run(&(kernel("%r = call @count(10000, 0)\nstore %out, %r\nreturn") + rest), 1, 1, 1), [50_005_000]);
}

#[test]
fn pointers_survive_integers_and_the_heap() {
    let body = "%block = alloc 8
      %bits: i64 = ptr_to_int %out
      %before = sub %bits, 4000
      store %block, %before
      %back: ptr = load %block
      free %block
      store %back + 4004, i32 7
      return";
    assert_eq!(run(&kernel(body), 1, 1, 2), [0, 7]);
}

#[test]
fn each_thread_has_its_own_private_globals_parameters_and_state() {
    let module = module(
        "kernel_state size(4) align(4)
        global @mine private size(4) align(4) = i32 [100]
        global @host size(4) align(4) externally_initialized = zero
        kernel @k(%view: ptr by_value(16, 8)) {
          %t = local_id x
          %state = kernel_state
          %a = atomic_rmw add @mine, %t
          %b = atomic_rmw add %view + 8, %t
          %c = atomic_rmw add %state, %t
          %d: i32 = load @host
          %ab = add %a, %b
          %cd = add %c, %d
          %sum = add %ab, %cd
          %out: ptr = load %view
          %own = ptr_add %out, %t * 4
          store %own, %sum
          return
        }",
    );
    let mut launch = Launch::new("k", [1; 3], [3, 1, 1]);
    launch.buffers.push(vec![0; 12]);
    launch.args.push(Arg::Struct { bytes: [0, 20].map(u64::to_le_bytes).concat(), buffers: vec![(0, 0)] });
    launch.push_bytes(&3u32.to_le_bytes());
    launch.globals.push(("host".into(), 4000u32.to_le_bytes().into()));
    interpret(&module, &mut launch).unwrap();
    assert_eq!(words(&launch.buffers[0]), [4123; 3]);
}

#[test]
fn printed_text_and_earlier_writes_outlast_a_trap() {
    let body = r#"print "%s %d %.1f\n", @name, %t, f32 2.5
      store %own, i32 1
      switch %t, done, 1: fail
    fail:
      trap "index %u", %t
    done:
      return"#;
    let (launch, outcome) = launch(&(kernel(body) + r#"global @name size(4) align(1) read_only = "abc""#), 1, 3, 3);
    assert_eq!((launch.printed.as_str(), words(&launch.buffers[0])), ("abc 0 2.5\nabc 1 2.5\n", vec![1, 1, 0]));
    let error = &outcome.unwrap_err()[0];
    assert_eq!(error.message, "the kernel trapped: index 1");
    assert_eq!(error.place.as_ref().unwrap().line, 9);
    assert_eq!(error.notes[0].message, "in thread (1, 0, 0) of workgroup (0, 0, 0)");
}

#[test]
fn a_launch_must_suit_the_kernel() {
    let module = module("kernel @k(%n: i32) max_threads(8) {\nreturn\n}\nkernel @w() subgroup_size(64) {\nreturn\n}");
    let error = |name: &str, threads, arg: &[u8]| {
        let mut launch = Launch::new(name, [1; 3], [threads, 1, 1]);
        launch.push_bytes(arg);
        interpret(&module, &mut launch).unwrap_err()[0].message.clone()
    };
    assert_eq!(error("x", 1, &[]), "there is no kernel `x`");
    assert_eq!(error("k", 9, &[0; 4]), "a workgroup of `k` has from 1 to 8 threads, not 9");
    assert_eq!(error("k", 8, &[0; 8]), "argument 0 of `k` takes 4 bytes, not 8");
    assert!(error("w", 1, &[]).contains("subgroup size of 64"));
}
