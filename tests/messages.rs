//! What a host learns of traps and printed output, on each device that this machine has.

#![cfg(all(feature = "vulkan", feature = "webgpu"))]

mod common;

use warpline::run::{Launch, interpret};
use warpline::{Compiler, Diagnostics, Options, Source, Target};

const CHECKED_WRITES: &str = r#"wir 1
func @check(%t: i32, %group: i32) {
  %both = mul %t, %group
  switch %both, fine, 6: fail
fail:
  trap "bad pair %u %u", %t, %group
fine:
  return
}
kernel @k(%out: ptr) {
  %t = local_id y
  %group = group_id z
  %own = ptr_add %out, %t * 4
  %old = atomic_rmw or %own, i32 1
  call @check(%t, %group)
  barrier
  %bit = shl i32 2, %group
  %older = atomic_rmw or %own, %bit
  return
}"#;

/// The outcome on each shader device, with `print_bytes` of room.
fn on_shader_devices(text: &str, launch: &Launch, print_bytes: u32) -> Vec<(Launch, Result<(), Diagnostics>)> {
    let mut outcomes = Vec::new();
    common::for_each_shader_gpu(|gpu| {
        let mut options = Options::new(Target::Wir);
        options.target = launch.specialize(gpu.target_options());
        options.target.print_bytes = print_bytes;
        let artifact = Compiler::new(options).compile(&[Source::new("k.wir", text)]).unwrap();
        let mut launch = launch.clone();
        let outcome = gpu.launch(&artifact, &mut launch);
        outcomes.push((launch, outcome));
    });
    outcomes
}

#[test]
fn a_trap_reads_the_same_everywhere_and_ends_its_threads_writes() {
    let mut launch = Launch::new("k", [1, 1, 3], [1, 4, 1]);
    launch.push_buffer(vec![0; 16]);
    let expected = interpret(&warpline::ir::parse("k.wir", CHECKED_WRITES).unwrap(), &mut launch.clone()).unwrap_err();
    let lines = [
        "k.wir:6:3: error: the kernel trapped: bad pair 3 2",
        "  note: in thread (0, 3, 0) of workgroup (0, 0, 2)",
        "  k.wir:15:3: note: `check` is called from `k`",
    ];
    assert_eq!(expected.to_string(), lines.join("\n"));
    for (launch, outcome) in on_shader_devices(CHECKED_WRITES, &launch, 0) {
        assert_eq!(outcome.unwrap_err(), expected);
        assert_eq!(launch.buffers[0], common::bytes([15, 15, 15, 7]));
    }
}

#[test]
fn output_without_room_is_cut_between_records_and_says_so() {
    let text = r#"wir 1
    kernel @k() {
      print "a%d\n", i32 1
      print "b%d\n", i32 2
      print "c%d\n", i32 3
      return
    }"#;
    let mut launch = Launch::new("k", [1; 3], [1; 3]);
    launch.printed = "from an earlier run".into();
    for (launch, outcome) in on_shader_devices(text, &launch, 20) {
        outcome.unwrap();
        assert_eq!(launch.printed, "a1\nb2\n\n[output is cut short: its records need 24 bytes, and have 20]\n");
    }
}
