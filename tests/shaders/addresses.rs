//! Pointers as numbers: far from their objects, equal across parameters, and kept from one launch to the next.

use crate::abi::refusal;
use crate::{agrees_with_interpreter, bytes, compile_with, for_each_shader_gpu, words};
use warpline::run::{Arg, Gpu, Launch};
use warpline::{Artifact, OptLevel, Target};

/// Launches a kernel with these buffers as its arguments, and returns them.
fn launch(gpu: &mut Gpu, artifact: &Artifact, kernel: &str, buffers: &[&[u8]]) -> Result<Vec<Vec<u8>>, String> {
    let mut launch = Launch::new(kernel, [1; 3], [1; 3]);
    for buffer in buffers {
        launch.push_buffer(buffer.to_vec());
    }
    gpu.launch(artifact, &mut launch).map(|()| launch.buffers).map_err(|error| error.to_string())
}

#[test]
fn a_pointer_keeps_its_value_however_far_it_goes() {
    let source = "wir 1
kernel @k(%data: ptr, %other: ptr, %distances: ptr, %out: ptr) {
  slot $own size(4) align(4)
  slot $cell size(8) align(8)
  store $own, i32 7
  %t = local_id x
  %g = group_id x
  %is_own = icmp eq %g, 0
  %is_other = icmp eq %g, 1
  %buffer = select %is_other, %other, %data
  %start = select %is_own, $own, %buffer
  %at = ptr_add %distances, %t * 8
  %distance: i64 = load %at
  %far = ptr_add %start, %distance * 1
  store volatile $cell, %far
  %kept: ptr = load volatile $cell
  %from: i64 = ptr_to_int %start
  %to: i64 = ptr_to_int %kept
  %difference = sub %to, %from
  %back = sub i64 0, %distance
  %home = ptr_add %kept, %back * 1
  %word: i32 = load %home
  %row = ptr_add %out, %g * 128
  %own = ptr_add %row, %t * 16
  store %own, %difference
  store %own + 8, %word
  %is_after = icmp ugt %far, %start
  %is_same = icmp eq %far, %start
  %is_still_after = icmp ugt %kept, %start
  store %own + 12, %is_after
  store %own + 13, %is_same
  store %own + 14, %is_still_after
  return
}";
    let distances = [0, -4, 1 << 31, 3_000_000_000, -3_000_000_000, 1 << 32, -1 << 32, 5 << 32i64];
    let mut launch = Launch::new("k", [3, 1, 1], [8, 1, 1]);
    launch.push_buffer(bytes([1]));
    launch.push_buffer(bytes([2]));
    launch.push_buffer(distances.into_iter().flat_map(i64::to_le_bytes).collect());
    launch.push_buffer(vec![0; 3 * 128]);
    let expected = (0..3).flat_map(|group| {
        distances.into_iter().flat_map(move |distance| {
            let flags = u32::from_le_bytes([distance > 0, distance == 0, distance > 0, false].map(u8::from));
            [distance as u32, (distance >> 32) as u32, [7, 2, 1][group], flags]
        })
    });
    let expected = bytes(expected);
    for_each_shader_gpu(|gpu| {
        for level in [OptLevel::O0, OptLevel::O2] {
            assert_eq!(words(&crate::run(gpu, source, &launch, level)[3]), words(&expected));
        }
    });
}

#[test]
fn the_top_of_an_address_can_carry_a_number() {
    let source = "wir 1
internal global @variable = i32 3
kernel @k(%data: ptr, %out: ptr) {
  slot $own size(4) align(4)
  slot $cell size(8) align(8)
  store $own, i32 7
  %t = local_id x
  %is_own = icmp eq %t, 0
  %is_data = icmp eq %t, 1
  %lasting = select %is_data, %data, @variable
  %pointer = select %is_own, $own, %lasting
  %address: i64 = ptr_to_int %pointer
  %packed = or %address, 0xabcd000000000000
  store volatile $cell, %packed
  %kept: i64 = load volatile $cell
  %up = shl %kept, 16
  %down = ashr %up, 16
  %again: ptr = int_to_ptr %down
  %word: i32 = load %again
  %to = ptr_add %out, %t * 4
  store %to, %word
  return
}";
    let mut launch = Launch::new("k", [1; 3], [3, 1, 1]);
    launch.push_buffer(bytes([1]));
    launch.push_buffer(vec![0; 12]);
    for_each_shader_gpu(|gpu| assert_eq!(crate::run(gpu, source, &launch, OptLevel::O2)[1], bytes([7, 1, 3])));
}

#[test]
fn one_buffer_has_one_address_in_all_its_bindings() {
    let source = "wir 1
kernel @k(%a: ptr, %b: ptr, %out: ptr) {
  slot $cell size(8) align(8)
  %next = ptr_add %b, 4
  %from: i64 = ptr_to_int %a
  %to: i64 = ptr_to_int %next
  %difference = sub %to, %from
  %is_same = icmp eq %a, %b
  %is_before = icmp ult %a, %next
  %is_after = icmp ugt %a, %b
  store %out, %is_same
  store %out + 1, %is_before
  store %out + 2, %is_after
  %is_four = icmp eq %difference, 4
  store %out + 3, %is_four
  store volatile $cell, %a
  store volatile $cell, %next
  %kept: ptr = load volatile $cell
  %word: i32 = load %kept
  store %out + 4, %word
  return
}";
    for_each_shader_gpu(|gpu| {
        let artifact = compile_with(source, gpu.target_options(), OptLevel::O2).unwrap();
        let mut launch = Launch::new("k", [1; 3], [1; 3]);
        launch.buffers = vec![bytes([5, 6]), vec![0; 8]];
        launch.args = vec![Arg::Buffer(0), Arg::Buffer(0), Arg::Buffer(1)];
        gpu.launch(&artifact, &mut launch).unwrap();
        assert_eq!(launch.buffers[1], [1, 1, 0, 1, 6, 0, 0, 0]);
    });
}

#[test]
fn a_pointer_passes_between_two_names_for_one_buffer() {
    let source = "wir 1
kernel @k(%a: ptr, %b: ptr, %out: ptr) {
  store %a, %out
  %p: ptr = load %b
  store %p, i32 7
  store %a, ptr null
  return
}";
    let mut launch = Launch::new("k", [1; 3], [1; 3]);
    launch.buffers = vec![vec![0; 8], vec![0; 4]];
    launch.args = vec![Arg::Buffer(0), Arg::Buffer(0), Arg::Buffer(1)];
    agrees_with_interpreter(source, &launch);
}

#[test]
fn a_pointer_is_copied_between_globals() {
    let source = "wir 1
internal global @value = i32 7
internal global @current size(8) = zero
internal global @spare size(8) = zero
kernel @k(%out: ptr) {
  store volatile @current, @value
  %p: ptr = load volatile @current
  %x: i32 = load %p
  store %out, %x
  %next: ptr = load volatile @spare
  store volatile @current, %next
  return
}";
    let mut launch = Launch::new("k", [1; 3], [1; 3]);
    launch.push_buffer(vec![0; 4]);
    agrees_with_interpreter(source, &launch);
}

#[test]
fn a_pointer_to_a_global_holds_in_another_kernel() {
    let source = "wir 1
internal global @small read_only = i32 [1, 2]
internal global @large read_only = i32 [100, 200]
internal global @huge read_only size(20000) = i32 [30, 40]
global @writable = i32 [5, 6]
global @current size(8) reloc(0, @small) = zero
internal func @double(%x: i32) -> i32 {\n  %y = add %x, %x\n  return %y\n}
kernel @choose(%table: ptr) {
  %first: ptr = load @current
  store %table, %first
  store %table + 8, @large
  store %table + 16, @huge
  store %table + 24, @writable
  store %table + 32, @double
  return
}
kernel @use(%table: ptr, %out: ptr) {
  %operation: ptr = load %table + 32
  jump loop(0)
loop(%i: i32):
  %entry = ptr_add %table, %i * 8
  %chosen: ptr = load %entry
  %x: i32 = load %chosen + 4
  %y: i32 = call_indirect %operation(%x)
  %is_large = icmp eq %chosen, @large
  %z = select %is_large, %x, %y
  %to = ptr_add %out, %i * 4
  store %to, %z
  %next = add %i, 1
  %more = icmp slt %next, 4
  branch %more, loop(%next), done
done:
  return
}";
    for_each_shader_gpu(|gpu| {
        for level in [OptLevel::O0, OptLevel::O2] {
            let artifact = compile_with(source, gpu.target_options(), level).unwrap();
            let table = launch(gpu, &artifact, "choose", &[&[0; 40]]).unwrap().remove(0);
            assert_eq!(words(&launch(gpu, &artifact, "use", &[&table, &[0; 16]]).unwrap()[1]), [4, 200, 80, 12]);
        }
    });
}

#[test]
fn a_pointer_to_the_buffer_of_an_earlier_launch_traps() {
    let source = "wir 1
kernel @k(%cell: ptr, %data: ptr) {
  %old: ptr = load %cell
  %is_first = icmp eq %old, 0
  branch %is_first, keep, follow
keep:
  store volatile %cell, %data
  jump follow
follow:
  %p: ptr = load volatile %cell
  store %p, i32 7
  return
}";
    for_each_shader_gpu(|gpu| {
        let artifact = compile_with(source, gpu.target_options(), OptLevel::O2).unwrap();
        let first = launch(gpu, &artifact, "k", &[&[0; 8], &[0; 4]]).unwrap();
        assert_eq!(first[1], bytes([7]));
        let error = launch(gpu, &artifact, "k", &[&first[0], &[0; 4]]).unwrap_err();
        assert!(error.contains("does not come from the kernel's parameters"), "{error}");
    });
}

#[test]
fn a_pointer_to_the_heap_holds_in_another_kernel() {
    let source = "wir 1
kernel @make(%cell: ptr) {
  %block = alloc 16
  store %cell, %block
  return
}
kernel @read(%cell: ptr, %out: ptr) {
  %block: ptr = load %cell
  %word: i32 = load %block + 4
  store %out, %word
  return
}";
    for_each_shader_gpu(|gpu| {
        let artifact = compile_with(source, gpu.target_options(), OptLevel::O2).unwrap();
        let mut later = Launch::new("read", [1; 3], [1; 3]);
        later.push_buffer(launch(gpu, &artifact, "make", &[&[0; 8]]).unwrap().remove(0));
        later.push_buffer(vec![0; 4]);
        // Each launch here has its own state, so the host fills every block as `make` might have.
        let heap = artifact.reflection.globals.iter().find(|global| global.name == "warpline_heap").unwrap();
        later.globals.push((heap.name.clone(), bytes([8, 9, 10, 11]).repeat(heap.size as usize / 16)));
        gpu.launch(&artifact, &mut later).unwrap();
        assert_eq!(later.buffers[1], bytes([9]));
    });
}

#[test]
fn too_many_kernels_that_can_each_reach_many_globals_are_refused() {
    const GLOBALS: usize = 1 << 15;
    let globals = String::from_iter((0..GLOBALS).map(|i| format!("internal global @v{i} size(4) = zero\n")));
    let relocs = String::from_iter((0..GLOBALS).map(|i| format!(" reloc({}, @v{i})", 8 * i)));
    let kernels = String::from_iter(
        (0..100).map(|i| format!("kernel @k{i}(%cell: ptr) {{\n%p: ptr = load %cell\nstore %p, i32 1\nreturn\n}}\n")),
    );
    let source = format!("{globals}global @all size({}){relocs} = zero\n{kernels}", 8 * GLOBALS);
    assert_eq!(refusal(&source, Target::SpirV).matches("compile fewer kernels at a time").count(), 1);
}
