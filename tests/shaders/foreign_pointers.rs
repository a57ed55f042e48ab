//! Addresses that a shader cannot follow: which are refused, and which trap.

use crate::abi::{bound_words, kernel, refusal};
use crate::{bytes, compile_with, for_each_shader_gpu};
use warpline::run::{Gpu, Launch};
use warpline::{Artifact, OptLevel, Target};

/// Addresses as Linux and macOS give them.
const HOST_ADDRESSES: [[u32; 2]; 2] = [[0x9000_0000, 0x7f12], [0, 1]];

/// Runs `k(table, out, flag)` with a host's address in the table, and returns `out`.
fn run(gpu: &mut Gpu, artifact: &Artifact, [low, high]: [u32; 2], flag: bool) -> Result<Vec<u8>, String> {
    let mut launch = Launch::new("k", [1; 3], [1; 3]);
    launch.push_buffer(bytes([low, high, 0, 0]));
    launch.push_buffer(vec![0; 4]);
    launch.push_bytes(&[flag.into()]);
    gpu.launch(artifact, &mut launch).map(|()| launch.buffers.remove(1)).map_err(|error| error.to_string())
}

fn runs_without_the_flag(source: &str, word: u32) {
    for_each_shader_gpu(|gpu| {
        for level in [OptLevel::O0, OptLevel::O2] {
            let artifact = compile_with(source, gpu.target_options(), level).unwrap();
            assert_eq!(run(gpu, &artifact, HOST_ADDRESSES[0], false), Ok(bytes([word])), "{source}");
        }
    });
}

fn traps_only_with_the_flag(gpu: &mut Gpu, artifact: &Artifact, word: u32) {
    assert_eq!(run(gpu, artifact, HOST_ADDRESSES[0], false), Ok(bytes([word])));
    for address in HOST_ADDRESSES {
        let error = run(gpu, artifact, address, true).unwrap_err();
        assert!(error.contains("does not come from the kernel's parameters"), "{error}");
    }
}

#[test]
fn a_kernel_that_can_leave_no_result_without_a_host_pointer_is_refused() {
    let follow = "kernel @k(%table: ptr) {\n  %p: ptr = load %table\n  store %p, i32 1\n  return\n}";
    let error = refusal(follow, Target::SpirV);
    assert!(error.starts_with("test.wir:4") && error.contains("stored by the host"), "{error}");
    let bounded = "kernel @k(%table: ptr, %wanted: i1, %out: ptr) {
  branch %wanted, follow, skip
follow:
  %p: ptr = load %table
  %word: i32 = load %p
  store %out, %word
  return
skip:
  return
}";
    assert!(refusal(bounded, Target::SpirV).starts_with("test.wir:6"));
    let staged = "global @stage shared size(64) align(8)
kernel @k(%table: ptr, %i: i32) {
  memcpy @stage, %table, i32 64 align(8)
  barrier
  %entry = ptr_add @stage, %i * 8
  %p: ptr = load %entry
  store %p, i32 1
  return
}";
    assert!(refusal(staged, Target::Wgsl).contains("stored by the host"));
    let kept = "kernel @k(%table: ptr) {
  slot $fields size(16) align(8)
  store volatile $fields + 8, %table
  %again: ptr = load volatile $fields + 8
  %p: ptr = load %again
  store %p, i32 1
  return
}";
    assert!(refusal(kept, Target::Msl).contains("stored by the host"));
    let copy = "kernel @k(%table: ptr) {\n  %p: ptr = load %table\n  store %table + 8, %p\n  return\n}";
    assert_eq!(bound_words(&kernel(copy)), [("table", 0, false)]);
}

#[test]
fn a_pointer_that_may_be_the_kernels_own_traps_if_it_is_the_hosts() {
    let chosen = "%word: i64 = load %table
  %own: i64 = ptr_to_int %out
  %either = select %from_host, %word, %own
  %p: ptr = int_to_ptr %either";
    let stored = "store %table + 8, %out
  %at = select %from_host, i32 0, i32 8
  %entry = ptr_add %table, %at * 1
  %p: ptr = load %entry";
    let staged = "slot $both size(16) align(8)
  memcpy $both, %table, i32 8 align(4)
  store $both + 8, %out
  %at = select %from_host, i32 0, i32 8
  %entry = ptr_add $both, %at * 1
  %p: ptr = load %entry";
    let relative = "%word: i64 = load %table
  %own: i64 = ptr_to_int %out
  %distance = sub %word, %own
  %step = select %from_host, %distance, 0
  %sum = add %own, %step
  %p: ptr = int_to_ptr %sum";
    for lines in [chosen, stored, staged, relative] {
        let source = format!(
            "wir 1\nkernel @k(%table: ptr, %out: ptr, %from_host: i1) {{\n  {lines}\n  store %p, i32 7\n  return\n}}"
        );
        for_each_shader_gpu(|gpu| {
            let artifact = compile_with(&source, gpu.target_options(), OptLevel::O2).unwrap();
            traps_only_with_the_flag(gpu, &artifact, 7);
        });
    }
}

#[test]
fn a_copy_of_host_data_beside_a_tag_traps_only_when_followed() {
    for pointer in ["ptr_add %stored, 4", "select %follows, %stored, %out"] {
        let source = format!(
            "wir 1
kernel @k(%table: ptr, %out: ptr, %follows: i1) {{
  slot $union size(24) align(8)
  %i = local_id x
  %at = ptr_add $union, %i * 8
  store %at, i32 5
  %payload = ptr_add %at, 8
  memcpy %payload, %table, i32 8 align(8)
  barrier
  %j = group_id x
  %again = ptr_add $union, %j * 8
  %stored: ptr = load %again + 8
  %p = {pointer}
  branch %follows, follow, keep
follow:
  store %p, i32 1
  return
keep:
  %tag: i32 = load %again
  store %out, %tag
  return
}}"
        );
        for_each_shader_gpu(|gpu| {
            let artifact = compile_with(&source, gpu.target_options(), OptLevel::O2).unwrap();
            traps_only_with_the_flag(gpu, &artifact, 5);
        });
    }
}

#[test]
fn a_null_link_beside_a_buffers_address_is_valid_where_it_is_not_followed() {
    let nodes = [
        "%node = alloc 16",
        "%node = ptr_add $large, i32 16",
        "%node = ptr_add %table, i32 0",
        "store volatile $link, $small\n  %node: ptr = load volatile $link",
    ];
    for node in nodes {
        let source = format!(
            "wir 1
kernel @k(%table: ptr, %out: ptr, %follows: i1) {{
  slot $large size(4104) align(8)
  slot $small size(16) align(8)
  slot $link size(8) align(8)
  {node}
  store volatile %node, %out
  store volatile %node + 8, ptr null
  store %out, i32 5
  %next: ptr = load volatile %node + 8
  branch %follows, follow, skip
follow:
  %data: ptr = load %next
  store %data, i32 1
  return
skip:
  return
}}"
        );
        runs_without_the_flag(&source, 5);
    }
}

#[test]
fn a_host_pointer_traps_if_its_table_was_found_through_the_heap() {
    let source = "wir 1
kernel @k(%table: ptr, %out: ptr, %follows: i1) {
  %node = alloc 8
  store volatile %node, %table
  store %out, i32 5
  branch %follows, follow, skip
follow:
  %again: ptr = load volatile %node
  %p: ptr = load %again
  store %p, i32 1
  return
skip:
  return
}";
    for_each_shader_gpu(|gpu| {
        traps_only_with_the_flag(gpu, &compile_with(source, gpu.target_options(), OptLevel::O2).unwrap(), 5);
    });
}

#[test]
fn an_element_of_a_null_array_is_valid_where_it_is_not_followed() {
    let elements = [
        "%at = ptr_add %array, %narrow * 1",
        "%at = ptr_add %array, %wide * 4",
        "%least = umin %wide, 9\n  %at = ptr_add %array, %least * 1",
        "%few = and %wide, 15\n  %at = ptr_add %array, %few * 1",
        "%base: i64 = ptr_to_int %array\n  %steps = mul %wide, 12\n  %sum = sub %base, %steps\n  %at: ptr = int_to_ptr %sum",
    ];
    for (element, absent) in elements.iter().flat_map(|element| [(element, "null"), (element, "undef")]) {
        let source = format!(
            "wir 1
internal func @put(%array: ptr, %wanted: i1, %narrow: i32, %wide: i64) {{
  branch %wanted, follow, skip
follow:
  {element}
  store %at, i32 1
  return
skip:
  return
}}
kernel @k(%table: ptr, %out: ptr, %wanted: i1) {{
  %narrow = local_id x
  %wide: i64 = load %table + 8
  store %out, i32 5
  call @put(ptr {absent}, %wanted, %narrow, %wide)
  return
}}"
        );
        runs_without_the_flag(&source, 5);
    }
}

#[test]
fn a_number_that_may_be_an_address_is_refused() {
    for lines in [
        "%high: i64 = zext %half\n  %up = shl %high, 32\n  %number = or %up, %high",
        "%index: i64 = zext %half\n  %number = add %index, 0x7f1290000000",
        "%stored: i64 = load %table\n  %index: i64 = zext %half\n  %number = add %stored, %index",
        "%packed = lshr %word, 4\n  store volatile %table, %packed\n  %again: i64 = load volatile %table\n  %number = shl %again, 4",
    ] {
        let source = format!(
            "kernel @k(%table: ptr, %half: i32, %word: i64) {{\n  {lines}\n  %p: ptr = int_to_ptr %number\n  store %p, i32 1\n  return\n}}"
        );
        assert!(refusal(&source, Target::Wgsl).contains("made from a plain number"), "{lines}");
    }
}

#[test]
fn an_address_that_the_kernel_spells_out_traps_when_followed() {
    for lines in [
        "%i = local_id x\n  %p = ptr_add ptr null, %i * 4",
        "%p: ptr = int_to_ptr i64 0x7f1290000000",
        "%literal: ptr = int_to_ptr i64 0x7f1290000000\n  %p = select %follows, %literal, %out",
        "%p: ptr = load volatile @known",
        "store volatile $pun, i64 0x7f1290000000\n  %p: ptr = load volatile $pun",
    ] {
        let source = format!(
            "wir 1
internal global @known size(8) align(8) read_only = i64 [0x7f1290000000]
kernel @k(%table: ptr, %out: ptr, %follows: i1) {{
  slot $pun size(8) align(8)
  store %out, i32 5
  {lines}
  branch %follows, follow, skip
follow:
  %word: i32 = load %p
  store %out, %word
  return
skip:
  return
}}"
        );
        for_each_shader_gpu(|gpu| {
            for level in [OptLevel::O0, OptLevel::O2] {
                traps_only_with_the_flag(gpu, &compile_with(&source, gpu.target_options(), level).unwrap(), 5);
            }
        });
    }
}

#[test]
fn a_host_address_that_is_passed_as_an_integer_traps() {
    let source = "wir 1
kernel @k(%base: i64, %step: i64) {
  %sum = add %base, %step
  %p: ptr = int_to_ptr %sum
  store %p, i32 7
  return
}";
    for_each_shader_gpu(|gpu| {
        let mut launch = Launch::new("k", [1; 3], [1; 3]);
        launch.push_bytes(&bytes(HOST_ADDRESSES[0]));
        launch.push_bytes(&bytes([0, 0]));
        let artifact = compile_with(source, gpu.target_options(), OptLevel::O2).unwrap();
        assert!(gpu.launch(&artifact, &mut launch).unwrap_err().to_string().contains("does not come from"));
    });
}

#[test]
fn a_host_address_is_no_function_though_its_lower_half_is() {
    let source = "wir 1
internal func @put(%out: ptr) {\n  store %out, i32 5\n  return\n}
kernel @k(%high: i64, %out: ptr) {
  %own: i64 = ptr_to_int @put
  %address = or %own, %high
  %callee: ptr = int_to_ptr %address
  call_indirect %callee(%out)
  return
}";
    for_each_shader_gpu(|gpu| {
        let artifact = compile_with(source, gpu.target_options(), OptLevel::O2).unwrap();
        let outcomes = [0, 0x7f12].map(|high| {
            let mut launch = Launch::new("k", [1; 3], [1; 3]);
            launch.push_bytes(&bytes([0, high]));
            launch.push_buffer(vec![0; 4]);
            gpu.launch(&artifact, &mut launch).map(|()| launch.buffers.remove(0)).ok()
        });
        assert_eq!(outcomes, [Some(bytes([5])), None]);
    });
}

#[test]
fn pointers_that_meet_no_data_from_outside_have_no_guard() {
    let kernel = kernel(
        "kernel @k(%a: ptr, %b: ptr, %steps: ptr) {
  slot $both size(16) align(8)
  store $both, %a
  store $both + 8, %b
  %t = local_id x
  %entry = ptr_add $both, %t * 8
  %chosen: ptr = load %entry
  %start: i64 = ptr_to_int %chosen
  %step: i64 = load %steps
  %sum = add %start, %step
  %rounded = and %sum, -4
  %p: ptr = int_to_ptr %rounded
  store %p, i32 1
  return
}",
    );
    assert!(kernel.state.is_none());
}
