//! Which bindings a kernel gets, what its code looks like on the fast path, and what is refused.

use crate::{agrees_with_interpreter, bytes, compile_with, for_each_shader_gpu};
use warpline::reflection::{BindingRole, KernelInfo};
use warpline::run::{Arg, Launch, interpret};
use warpline::{Artifact, Compiler, Diagnostics, OptLevel, Options, Source, Target, TargetOptions};

fn compile(source: &str, target: Target) -> Result<Artifact, Diagnostics> {
    compile_with(&format!("wir 1\n{source}"), TargetOptions::new(target), OptLevel::O2)
}

pub fn kernel(source: &str) -> KernelInfo {
    compile(source, Target::Wgsl).unwrap().reflection.kernels.remove(0)
}

pub fn refusal(source: &str, target: Target) -> String {
    compile(source, target).unwrap_err().to_string()
}

/// Each word that is a binding, as its parameter and offset, and whether that binding is read-only.
pub fn bound_words(kernel: &KernelInfo) -> Vec<(&str, u32, bool)> {
    let words = kernel.params.iter().flat_map(|param| param.addresses.iter().map(move |address| (param, address)));
    words.map(|(param, at)| (param.name.as_str(), at.offset, kernel.bindings[at.binding as usize].read_only)).collect()
}

const SAXPY: &str = "
kernel @saxpy(%unused: ptr, %n: i32, %a: f32, %x: ptr, %y: ptr) {
  %i = local_id x
  %inside = icmp slt %i, %n
  branch %inside, work, done
work:
  %wide: i64 = sext %i
  %from = ptr_add %x, %wide * 4
  %to = ptr_add %y, %wide * 4
  %u: f32 = load %from
  %v: f32 = load %to
  %sum = fma %a, %u, %v
  store %to, %sum
  jump done
done:
  return
}";

#[test]
fn only_used_pointers_are_bound_and_only_used_scalars_passed() {
    let kernel = kernel(SAXPY);
    assert_eq!(bound_words(&kernel), [("x", 0, true), ("y", 0, false)]);
    let offsets = Vec::from_iter(kernel.params.iter().map(|param| param.uniform_offset));
    assert_eq!(offsets, [None, Some(0), Some(4), None, None]);
    let roles = Vec::from_iter(kernel.bindings.iter().map(|binding| binding.role));
    assert_eq!(roles, [BindingRole::Buffer, BindingRole::Buffer, BindingRole::Uniforms]);
}

#[test]
fn plain_indexing_is_typed_and_needs_no_wide_integers() {
    let artifact = compile(SAXPY, Target::Wgsl).unwrap();
    let code = artifact.text().unwrap();
    assert_eq!(code.matches("array<f32>").count(), 2, "{code}");
    assert!(!["bitcast<f32>", ">>", "<<", "switch"].iter().any(|noise| code.contains(noise)), "{code}");
    assert!(compile(SAXPY, Target::SpirV).unwrap().reflection.requires.is_empty());
}

#[test]
fn copies_take_the_type_of_their_data() {
    let source = "global @tile shared size(1024) align(16)
kernel @stage(%in: ptr, %out: ptr) {
  %t = local_id x
  %from = ptr_add %in, %t * 16
  %own = ptr_add @tile, %t * 16
  memcpy %own, %from, i32 16 align(16)
  barrier
  %x: f32 = load @tile + 4
  %y = fadd %x, %x
  store %out, %y
  return
}";
    let artifact = compile(source, Target::Wgsl).unwrap();
    let code = artifact.text().unwrap();
    assert!(code.matches("array<vec4f").count() == 2 && !code.contains("bitcast"), "{code}");
}

#[test]
fn lengths_and_strides_are_not_addresses() {
    let kernel = kernel(
        "kernel @views(%slices: ptr by_value(32, 8), %base: i64, %stride: i64, %start: i64, %out: ptr) {
  %t = local_id x
  %which = and %t, 1
  %slice = ptr_add %slices, %which * 16
  %data: ptr = load %slice
  %length: i64 = load %slice + 8
  %end = ptr_add %data, %length * 4
  %last: i32 = load %end + -4
  %step = mul %length, %stride
  %address = add %step, %base
  %strided: ptr = int_to_ptr %address
  %other: i32 = load %strided
  %out_address: i64 = ptr_to_int %out
  %shifted = add %out_address, %start
  %to: ptr = int_to_ptr %shifted
  %sum = add %last, %other
  store %to, %sum
  return
}",
    );
    assert_eq!(bound_words(&kernel), [("slices", 0, true), ("slices", 16, true), ("base", 0, true), ("out", 0, false)]);
}

#[test]
fn addresses_survive_a_copy_of_their_struct() {
    for align in [4, 8, 16] {
        let source = format!(
            "kernel @copied(%slices: ptr by_value(32, 16)) {{
  slot $own size(32) align(16)
  memcpy $own, %slices, i32 32 align({align})
  %t = local_id x
  %slice = ptr_add $own, %t * 16
  %data: ptr = load %slice
  %length: i32 = load %slice + 8
  store %data, %length
  return
}}"
        );
        assert_eq!(bound_words(&kernel(&source)), [("slices", 0, false), ("slices", 16, false)]);
        let mut launch = Launch::new("copied", [1; 3], [2, 1, 1]);
        launch.buffers = vec![vec![0; 4]; 2];
        launch.args = vec![Arg::Struct { bytes: bytes([0, 0, 5, 0, 0, 0, 9, 0]), buffers: vec![(0, 0), (16, 1)] }];
        agrees_with_interpreter(&format!("wir 1\n{source}"), &launch);
    }
}

#[test]
fn either_of_two_added_integers_may_be_the_address() {
    let source = "wir 1
kernel @either(%a: i64, %b: i64) {
  %sum = add %a, %b
  %p: ptr = int_to_ptr %sum
  store %p, i32 7
  return
}";
    for swap in [false, true] {
        let mut launch = Launch::new("either", [1; 3], [1; 3]);
        launch.push_buffer(vec![0; 16]);
        launch.push_bytes(&8u64.to_le_bytes());
        launch.args.rotate_left(usize::from(swap));
        agrees_with_interpreter(source, &launch);
    }
}

#[test]
fn parameters_can_be_null_or_name_one_buffer() {
    let source = "wir 1
kernel @aliases(%a: ptr, %b: ptr, %only_compared: ptr, %out: ptr) {
  %absent = icmp eq %b, 0
  %same = icmp eq %a, %b
  %also = icmp eq %a, %only_compared
  store %out, %absent
  store %out + 1, %same
  store %out + 2, %also
  store %a, i32 5
  %from = select %absent, %a, %b
  %seen: i32 = load %from
  store %out + 4, %seen
  return
}";
    for other in [Arg::Bytes(vec![0; 8]), Arg::Buffer(0), Arg::Buffer(1)] {
        let mut launch = Launch::new("aliases", [1; 3], [1; 3]);
        launch.buffers = vec![bytes([1]), bytes([2]), vec![0; 8]];
        launch.args = vec![Arg::Buffer(0), other.clone(), other, Arg::Buffer(2)];
        agrees_with_interpreter(source, &launch);
    }
}

#[test]
fn too_many_buffers_fit_once_they_share_a_binding() {
    let params = Vec::from_iter((0..9).map(|i| format!("%p{i}: ptr"))).join(", ");
    let stores = String::from_iter((0..9).map(|i| format!("  store %p{i}, i32 {i}\n")));
    let source = format!("kernel @many({params}) {{\n{stores}  return\n}}");
    assert!(refusal(&source, Target::Wgsl).contains("needs 9 storage buffers"));

    let mut options = TargetOptions::new(Target::Wgsl);
    options.shared_bindings = vec![vec![2, 8]];
    let artifact = compile_with(&format!("wir 1\n{source}"), options, OptLevel::O2).unwrap();
    let [third, ninth] = [2, 8].map(|position| &artifact.reflection.kernels[0].params[position].addresses[0]);
    assert_eq!((third.binding, third.offset_at, ninth.binding, ninth.offset_at), (2, Some(0), 2, Some(8)));
}

#[test]
fn hundreds_of_variables_are_reached_through_one_table() {
    const COUNT: u32 = 400;
    let variables = String::from_iter((0..COUNT).map(|i| {
        format!(
            "internal global @v{i} {} align(4) = i32 [{}]\n",
            ["constant read_only", "global"][i as usize % 2],
            i * i
        )
    }));
    let relocs = String::from_iter((0..COUNT).map(|i| format!(" reloc({}, @v{i})", 8 * i)));
    let source = format!(
        "wir 1\n{variables}internal global @all constant read_only size({}){relocs} = zero
kernel @gather(%out: ptr) {{
  %g = group_id x
  %entry = ptr_add @all, %g * 8
  %variable: ptr = load %entry
  %number: i32 = load %variable
  %to = ptr_add %out, %g * 4
  store %to, %number
  return
}}",
        8 * COUNT
    );
    let mut launch = Launch::new("gather", [COUNT, 1, 1], [1; 3]);
    launch.push_buffer(vec![0; 4 * COUNT as usize]);
    agrees_with_interpreter(&source, &launch);
}

#[test]
fn neighbouring_bytes_are_stored_as_one_word() {
    let stores = String::from_iter((0..4).map(|i| format!("  %b{i} = add %low, {i}\n  store %pixel + {i}, %b{i}\n")));
    let source = format!(
        "kernel @paint(%image: ptr) {{
  %t = local_id x
  %low: i8 = trunc %t
  %pixel = ptr_add %image, %t * 4
{stores}  return
}}"
    );
    assert!(!compile(&source, Target::Wgsl).unwrap().text().unwrap().contains("atomic"));
    let mut launch = Launch::new("paint", [1; 3], [256, 1, 1]);
    launch.push_buffer(vec![0; 1024]);
    agrees_with_interpreter(&format!("wir 1\n{source}"), &launch);
}

#[test]
fn the_host_can_size_dynamic_shared_memory() {
    let source = "wir 1
declare global @open shared align(16)
kernel @reverse(%out: ptr) {
  %t = local_id x
  %own = ptr_add @open, %t * 400
  store %own, %t
  barrier
  %mirror = sub i32 7, %t
  %other = ptr_add @open, %mirror * 400
  %theirs: i32 = load %other
  %to = ptr_add %out, %t * 4
  store %to, %theirs
  return
}";
    for_each_shader_gpu(|gpu| {
        let artifact = compile_with(source, gpu.target_options(), OptLevel::O2).unwrap();
        assert_eq!(artifact.reflection.kernels[0].dynamic_shared_bytes.unwrap().id, Some(3));
        let mut launch = Launch::new("reverse", [1; 3], [8, 1, 1]);
        launch.shared_bytes = 3200;
        launch.push_buffer(vec![0; 32]);
        gpu.launch(&artifact, &mut launch).unwrap();
        assert_eq!(launch.buffers[0], bytes((0..8).rev()));
    });
}

#[test]
fn a_global_has_one_offset_in_every_kernel() {
    let source = "global @first global size(4) align(4) = zero
global @second global size(4) align(4) = zero
kernel @one() {\n  store @second, i32 1\n  return\n}
kernel @two() {\n  store @first, i32 2\n  store @second, i32 3\n  return\n}";
    let kernels = compile(source, Target::SpirV).unwrap().reflection.kernels;
    let offset = |kernel: usize, name: &str| {
        kernels[kernel]
            .state
            .as_ref()
            .unwrap()
            .globals
            .iter()
            .find(|global| global.name == name)
            .map(|global| global.offset)
    };
    assert_eq!([offset(0, "first"), offset(0, "second")], [None, Some(0)]);
    assert_eq!([offset(1, "first"), offset(1, "second")], [Some(16), Some(0)]);
}

#[test]
fn a_pointer_passes_between_two_names_for_dynamic_shared_memory() {
    let source = "wir 1
declare global @pointers shared align(8)
declare global @words shared align(8)
kernel @k(%out: ptr) {
  store @pointers, %out
  barrier
  %p: ptr = load @words
  store %p, i32 7
  return
}";
    let mut launch = Launch::new("k", [1; 3], [1; 3]);
    launch.shared_bytes = 8;
    launch.push_buffer(vec![0; 4]);
    agrees_with_interpreter(source, &launch);
}

#[test]
fn what_a_device_lacks_is_named() {
    let body =
        |line: &str| format!("global @big shared size(20000) align(4)\nkernel @k(%p: ptr) {{\n  {line}\n  return\n}}");
    for (line, cause) in [
        ("%old = atomic_rmw add %p, i64 1\nstore %p + 8, %old", "64-bit atomics"),
        ("atomic_rmw add %p, i64 1\natomic_rmw xor %p, i64 1", "64-bit atomics"),
        ("atomic_rmw add %p, i64 1\n%seen: i64 = load volatile %p", "64-bit atomics"),
        ("store volatile @big, i32 1", "20000 bytes of shared memory"),
        ("asm \"pmevent.unknown 1;\", \"\"", "inline PTX"),
    ] {
        let error = refusal(&body(line), Target::Wgsl);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_kernel_may_only_return() {
    assert!(kernel("kernel @k() {\n  return\n}").bindings.is_empty());
}

#[test]
fn code_for_32_lanes_states_the_size_that_it_needs() {
    let source = "kernel @k(%p: ptr) {\n  %lane = lane_id warp32\n  store %p, %lane\n  return\n}";
    for (device, needed) in [(None, Some(32)), (Some(64), Some(64)), (Some(8), None)] {
        let mut options = TargetOptions::new(Target::SpirV);
        options.profile.subgroup_size = device;
        let artifact = compile_with(&format!("wir 1\n{source}"), options, OptLevel::O2).unwrap();
        assert_eq!(artifact.reflection.kernels[0].subgroup_size, needed);
    }
}

#[test]
fn wgsl_refuses_only_the_memory_orders_that_matter() {
    let ticket = "kernel @k(%counter: ptr, %data: ptr) {
  %ticket = atomic_rmw add seq_cst device %counter, i32 1
  %to = ptr_add %data, %ticket * 4
  store %to, i32 1
  return
}";
    assert!(compile(ticket, Target::Wgsl).is_ok());
    let hand_over = ticket.replace("  %ticket =", "  store %data + 4, i32 2\n  %ticket =");
    assert!(refusal(&hand_over, Target::Wgsl).contains("cannot be kept for `data`"));
    assert!(compile(&hand_over, Target::SpirV).is_ok());
}

#[test]
fn msl_counts_buffers_of_all_kinds_against_metals_one_table() {
    let source = |uniforms: u32, last: &str| {
        let params = String::from_iter((1..=uniforms).map(|i| format!(", %u{i}: ptr binding(uniform, 1, {i}, 4, 4)")));
        let copies =
            String::from_iter((1..=uniforms).map(|i| format!("%x{i}: i32 = load %u{i}\nstore volatile %out, %x{i}\n")));
        format!(
            "wir 1
            kernel @k(%out: ptr binding(read_write, 0, 0, 4, 4){params}, %size: i32 size_of(0, 0)) workgroup_size(1, 1, 1) {{
              {copies} {last}
              return
            }}"
        )
    };
    for (uniforms, last) in [(30, ""), (29, "store volatile %out, %size")] {
        let compile = |uniforms| compile_with(&source(uniforms, last), TargetOptions::new(Target::Msl), OptLevel::O2);
        let fits = compile(uniforms).unwrap();
        assert!(fits.text().unwrap().contains("[[buffer(30)]]") && fits.reflection.kernels[0].bindings.len() == 31);
        let error = compile(uniforms + 1).unwrap_err().to_string();
        assert!(error.starts_with("test.wir:2") && error.contains("needs 32 buffers"), "{error}");
    }
}

#[test]
fn msl_reads_volatile_memory_atomically_though_the_kernel_never_writes_it() {
    for (ty, flag) in [("i32", "%flag"), ("i8", "%flag"), ("i64", "%flag"), ("f32x4", "%flag"), ("i32", "@flag")] {
        let source = format!(
            "wir 1
            global @flag size(4) externally_initialized = zero
            kernel @k(%flag: ptr, %out: ptr) {{\n%seen: {ty} = load volatile {flag}\nstore %out, %seen\nreturn\n}}"
        );
        let compile = |target| compile_with(&source, TargetOptions::new(target), OptLevel::O2).unwrap();
        assert!(compile(Target::Msl).text().unwrap().contains("atomic_load_explicit"), "{source}");
        // Nothing can write a buffer that WebGPU binds as read-only.
        assert!(compile(Target::Wgsl).reflection.kernels[0].bindings.iter().any(|binding| binding.read_only));
    }
}

#[test]
fn tables_longer_than_a_wgsl_constructor_give_every_element() {
    // Both tables are in one root, which is longer than either. A NaN makes the root hold bits.
    for (length, ty, first) in [(1023, "i32", "7"), (1024, "i32", "7"), (4096, "f32", "nan"), (2047, "i64", "7")] {
        let numbers = |start: u32| String::from_iter((start + 1..start + length).map(|number| format!(", {number}")));
        let (low, high, size) = (numbers(0), numbers(length), if ty == "i64" { 8 } else { 4 });
        let source = format!(
            "wir 1
            internal global @low read_only = {ty} [{first}{low}]
            internal global @high read_only = {ty} [0{high}]
            kernel @k(%out: ptr) workgroup_size(1, 1, 1) {{
              %i = group_id x
              %is_high: i1 = trunc %i
              %table = select %is_high, @high, @low
              %half = lshr %i, 1
              %step = mul %half, 31
              %position = sub i32 {length}, %step
              %from = ptr_add %table, %position * {size}
              %number: {ty} = load %from - {size}
              %to = ptr_add %out, %i * {size}
              store %to, %number
              return
            }}"
        );
        let groups = length / 31 * 2;
        let mut launch = Launch::new("k", [groups, 1, 1], [1; 3]);
        launch.push_buffer(vec![0; size * groups as usize]);
        // A driver takes many seconds over such a table, so the code is read back by wgpu's parser and interpreted.
        let wgsl = compile_with(&source, TargetOptions::new(Target::Wgsl), OptLevel::O2).unwrap();
        let [expected, actual] = [("test.wir", &*source), ("test.wgsl", wgsl.text().unwrap())].map(|(name, text)| {
            let (compiler, mut launch) = (Compiler::new(Options::new(Target::Wir)), launch.clone());
            let module = compiler.build([&Source::new(name, text)]).unoptimized().unwrap();
            interpret(&module, &mut launch).map(|()| launch.buffers).unwrap()
        });
        assert!(actual == expected, "{length} of {ty}");
    }
}

/// Facts about pointers go round a loop only so often, and are then given up.
#[test]
fn pointers_that_rotate_through_many_parameters_reach_their_objects() {
    let list = |item: fn(u32) -> String| String::from_iter((1..20).map(item));
    let (params, rotated, starts) =
        (list(|i| format!(", %p{i}: ptr")), list(|i| format!(", %p{i}")), ", %out".repeat(20));
    for last in ["ptr_add %other, 1 * 4", "load volatile $cell"] {
        let source = format!(
            "wir 1
            kernel @k(%out: ptr, %other: ptr, %count: i32) {{
              slot $cell size(8)
              store volatile $cell, %other
              %last: ptr = {last}
              jump head(0{starts})
            head(%i: i32, %p0: ptr{params}):
              %next = add %i, 1
              store %p0, %next
              %more = icmp ult %next, %count
              branch %more, head(%next{rotated}, %last), done
            done:
              return
            }}"
        );
        let mut launch = Launch::new("k", [1; 3], [1; 3]);
        (0..2).for_each(|_| _ = launch.push_buffer(vec![0; 8]));
        launch.push_bytes(&25u32.to_le_bytes());
        agrees_with_interpreter(&source, &launch);
    }
}

#[test]
fn a_union_in_a_struct_can_hold_a_number_in_place_of_its_pointer() {
    let source = "wir 1
kernel @main(%input: ptr by_value(16, 8), %out: ptr) {
  %is_pointer: i32 = load %input
  %union = ptr_add %input, 8
  %follows = icmp ne %is_pointer, 0
  branch %follows, follow, take
follow:
  %pointer: ptr = load %union
  %far: i32 = load %pointer
  store %out, %far
  return
take:
  %near: i32 = load %union
  store %out, %near
  return
}";
    let mut launch = Launch::new("main", [1; 3], [1; 3]);
    launch.push_bytes(&bytes([0, 0, 42, 0x7ffe]));
    launch.push_buffer(vec![0; 4]);
    agrees_with_interpreter(source, &launch);
}

#[test]
fn unrolled_loops_and_shortened_divisions_keep_their_results() {
    let source = "wir 1
kernel @main(%numbers: ptr, %out: ptr) {
  %t = local_id x
  jump head(0, 0)
head(%i: i32, %sum: i64):
  %more = icmp ult %i, %t
  branch %more, body, done
body:
  %at = ptr_add %numbers, %i * 8
  %next = ptr_add %at, 8
  %x: i64 = load %at
  %y: i64 = load %next
  %quotient = sdiv %x, %y
  %remainder = urem %y, %x
  %both = xor %quotient, %remainder
  %total = add %sum, %both
  %j = add %i, 1
  jump head(%j, %total)
done:
  %own = ptr_add %out, %t * 8
  store %own, %sum
  return
}";
    let numbers: [i64; 12] = [1000, 7, 0xffff_ffff, 3, 1 << 32, 5, -9, 2, 0x8000_0000, 0x7fff_ffff, i64::MAX, -3];
    let mut launch = Launch::new("main", [1; 3], [12, 1, 1]);
    launch.push_buffer(numbers.iter().flat_map(|number| number.to_le_bytes()).collect());
    launch.push_buffer(vec![0; 96]);
    agrees_with_interpreter(source, &launch);
}
