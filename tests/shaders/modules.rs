//! Whole modules: kernels whose names and sizes get in each other's way, and how their code grows.

use crate::{agrees_with_interpreter, bytes, compile_with, for_each_shader_gpu, run};
use warpline::run::Launch;
use warpline::{Artifact, OptLevel, Target, TargetOptions};

/// Each kernel writes a number that depends on its workgroup's size.
const SOURCE: &str = "wir 1
declare global @open shared size(0) align(4)
global @dynamic_shared shared size(128) align(4)
kernel @fn(%out: ptr) workgroup_size(16, 2, 1) {
  %x = local_id x
  %y = local_id y
  %row = ptr_add @dynamic_shared, %y * 64
  %cell = ptr_add %row, %x * 4
  store %cell, %x
  barrier
  %last: i32 = load @dynamic_shared + 124
  atomic_store %out, %last
  return
}
kernel @local_id(%out: ptr) {
  %t = local_id x
  %cell = ptr_add @open, %t * 4
  store %cell, %t
  barrier
  %size = group_size x
  %end = ptr_add @open, %size * 4
  %back = ptr_add %end, i32 -1 * 4
  %last: i32 = load %back
  atomic_store %out, %last
  return
}
kernel @main(%out: ptr) max_threads(128) {
  %size = group_size x
  atomic_store %out, %size
  return
}
";

fn compile(target: TargetOptions) -> Artifact {
    compile_with(SOURCE, target, OptLevel::O2).unwrap_or_else(|error| panic!("{error}"))
}

#[test]
fn each_kernel_of_one_artifact_runs_with_its_own_sizes() {
    for_each_shader_gpu(|gpu| {
        let artifact = compile(gpu.target_options());
        for (kernel, block, expected) in
            [("fn", [16, 2, 1], 15u32), ("local_id", [40, 1, 1], 39), ("main", [7, 1, 1], 7)]
        {
            let mut launch = Launch::new(kernel, [1; 3], block);
            launch.shared_bytes = if kernel == "local_id" { 160 } else { 0 };
            launch.push_buffer(vec![0; 4]);
            gpu.launch(&artifact, &mut launch).unwrap_or_else(|error| panic!("{error}"));
            assert_eq!(launch.buffers[0], expected.to_le_bytes(), "{kernel}");
        }
    });
}

#[test]
fn the_reflection_has_the_names_that_are_in_the_code() {
    for (target, keyword) in [(Target::Wgsl, "fn"), (Target::Msl, "kernel void")] {
        let artifact = compile(TargetOptions::new(target));
        let text = artifact.text().unwrap();
        for kernel in &artifact.reflection.kernels {
            let (_, code) = text.split_once(&format!("{keyword} {}(", kernel.entry_point)).unwrap();
            let code = code.split("\n}\n").next().unwrap();
            assert!(code.contains(&format!("&{}", kernel.bindings[0].name)), "{text}");
        }
    }
}

#[test]
fn msl_bounds_only_the_workgroups_that_the_source_does() {
    let artifact = compile(TargetOptions::new(Target::Msl));
    let text = artifact.text().unwrap();
    let heads = Vec::from_iter(text.lines().filter_map(|line| Some(line.split_once("kernel void")?.0)));
    let bound = |threads| format!("[[max_total_threads_per_threadgroup({threads})]] ");
    assert_eq!(heads, [bound(32), String::new(), bound(128)]);
    assert_eq!(text.matches("[[threadgroup(0)]]").count(), 1, "{text}");
}

/// The size of the WGSL for a kernel that makes `calls` calls of a recursive function.
fn size_with_recursion(calls: usize, stack_bytes: u32) -> usize {
    let steps = String::from_iter((0..60).map(|i| format!("  %x{} = mul %x{i}, %x{i}\n", i + 1)));
    let calls = String::from_iter((0..calls).map(|i| format!("  call @walk(%out, {i})\n")));
    let source = format!(
        "wir 1
internal func @walk(%out: ptr, %x0: i32) {{
  %next: i32 = load %out
  %done = icmp eq %next, %x0
  branch %done, end, deeper
deeper:
  call @walk(%out, %next)
{steps}  store %out, %x60
  jump end
end:
  return
}}
kernel @main(%out: ptr) {{
{calls}  return
}}"
    );
    let mut target = TargetOptions::new(Target::Wgsl);
    target.stack_bytes = stack_bytes;
    compile_with(&source, target, OptLevel::O2).unwrap_or_else(|error| panic!("{error}")).code.len()
}

#[test]
fn recursion_is_not_unrolled_to_the_end_of_its_stack() {
    assert!(size_with_recursion(1, 256) <= size_with_recursion(1, 1 << 16));
}

#[test]
fn many_calls_share_one_copy_of_a_recursive_function() {
    assert!(size_with_recursion(40, 1024) < 8 * size_with_recursion(1, 1024));
}

#[test]
fn a_global_may_have_the_name_of_the_stack() {
    let source = "wir 1
global @warpline.stack size(8) = zero
func @fibonacci(%n: i32) -> i32 {
  %is_small = icmp slt %n, 2
  branch %is_small, small, large
small:
  return %n
large:
  %previous = sub %n, 1
  %x = call @fibonacci(%previous)
  %earlier = sub %n, 2
  %y = call @fibonacci(%earlier)
  %sum = add %x, %y
  return %sum
}
kernel @k(%data: ptr) {
  %n: i32 = load %data
  %result = call @fibonacci(%n)
  store %data, %result
  return
}";
    let mut launch = Launch::new("k", [1; 3], [1; 3]);
    launch.push_buffer(bytes([7]));
    agrees_with_interpreter(source, &launch);
}

#[test]
fn a_narrow_remainder_by_zero_fits_its_type() {
    let source = "wir 1
kernel @k(%data: ptr) {
  %x: i8 = load %data
  %zero: i8 = load %data + 1
  %rest = urem %x, %zero
  %wide: i32 = zext %rest
  store %data, %wide
  return
}";
    let mut launch = Launch::new("k", [1; 3], [1; 3]);
    launch.push_buffer(bytes([7]));
    for_each_shader_gpu(|gpu| assert_eq!(run(gpu, source, &launch, OptLevel::O2)[0][1..], [0; 3]));
}
