//! The host runtime, on every device that this machine has.
#![cfg(feature = "interp")]

mod common;

use common::bytes;
use std::sync::Arc;
use std::time::Duration;
use warpline::ir::Dimension;
use warpline::run::{Arg, Array, Device, DeviceKind, Dispatch, GpuKind, Kernel, Program, Texture, TextureFormat};
use warpline::{Compiler, Diagnostics, OptLevel, Options, Source};

const CUDA: DeviceKind = DeviceKind::Gpu(GpuKind::Cuda);

/// `to[t] += from[t]`
const ADD: &str = "kernel @add(%from: ptr, %to: ptr) {
  %t = local_id x
  %p = ptr_add %from, %t * 4
  %q = ptr_add %to, %t * 4
  %x: i32 = load %p
  %y: i32 = load %q
  %sum = add %x, %y
  store %q, %sum
  return
}";

fn devices() -> impl Iterator<Item = Device> {
    let kinds = DeviceKind::ALL.iter().filter(|&&kind| kind == DeviceKind::Interp || !common::is_quick_tier());
    let missing = |kind: DeviceKind, errors: Diagnostics| (kind != CUDA).then(|| common::skip(errors));
    kinds.filter_map(move |&kind| Device::open(kind).map_err(|errors| missing(kind, errors)).ok())
}

/// A trap ends CUDA for the whole process, and it prints by itself.
fn devices_that_report() -> impl Iterator<Item = Device> {
    devices().filter(|device| device.kind() != CUDA)
}

fn load_source(device: &Device, source: &Source, level: OptLevel) -> Program {
    let mut options = Options::for_device(device);
    options.level = level;
    Compiler::new(options).build([source]).load(device).unwrap()
}

fn load(device: &Device, text: &str) -> Program {
    load_source(device, &Source::new("k.wir", format!("wir 1\n{text}")), OptLevel::O2)
}

fn dispatch(threads: u32, arrays: &[&Array]) -> Dispatch {
    let mut dispatch = Dispatch::new([1; 3], [threads, 1, 1]);
    arrays.iter().for_each(|array| _ = dispatch.push_array(array));
    dispatch
}

fn launch(kernel: &Kernel, threads: u32, arrays: &[&Array]) {
    kernel.launch(&dispatch(threads, arrays)).unwrap();
}

fn array(device: &Device, words: impl IntoIterator<Item = u32>) -> Array {
    device.array(&bytes(words)).unwrap()
}

#[track_caller]
fn assert_holds(array: &Array, words: impl IntoIterator<Item = u32>) {
    assert_eq!(array.read().unwrap(), bytes(words), "{array:?}");
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T, Diagnostics>, words: &str) {
    let error = outcome.unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

#[test]
fn launches_and_writes_are_done_in_order() {
    for device in devices() {
        let add = load(&device, ADD).kernel("add").unwrap();
        let (step, sum) = (device.zeros(8).unwrap(), device.zeros(8).unwrap());
        for round in 1..=1500 {
            step.write(&bytes([round, 1])).unwrap();
            launch(&add, 2, &[&step, &sum]);
        }
        launch(&add, 1, &[&step, &sum]);
        assert_holds(&sum, [1500 * 1501 / 2 + 1500, 1500]);
    }
}

#[test]
fn views_are_read_and_written_at_any_byte() {
    for device in devices() {
        let mut expected = Vec::from_iter(0..23u8);
        let all = device.array(&expected).unwrap();
        for (offset, len) in [(0, 1), (1, 2), (3, 6), (5, 15), (8, 4), (21, 2), (23, 0)] {
            let (view, new) = (all.view(offset, len).unwrap(), vec![100 + offset as u8; len as usize]);
            view.write(&new).unwrap();
            expected[offset as usize..][..len as usize].copy_from_slice(&new);
            assert_eq!((view.read().unwrap(), all.read().unwrap()), (new, expected.clone()), "{device:?}");
        }
        assert_fails(all.view(20, 4), "do not fit in an array of 23");
        assert_fails(all.view(u64::MAX, 2), "do not fit");
        assert_fails(all.write(&[0; 24]), "do not fit");
    }
}

#[test]
fn an_array_larger_than_a_staging_buffer_comes_back_whole() {
    let contents = [bytes(0..1001), vec![7]].concat().repeat(4500);
    for device in devices() {
        assert!(device.array(&contents).unwrap().read().unwrap() == contents, "{device:?}");
    }
}

#[test]
fn arguments_may_be_views_and_may_overlap() {
    for device in devices() {
        let add = load(&device, ADD).kernel("add").unwrap();
        let (x, y) = (array(&device, 0..6), array(&device, [10, 20, 30]));
        launch(&add, 2, &[&y.view(4, 8).unwrap(), &x.view(12, 8).unwrap()]);
        assert_holds(&x, [0, 1, 2, 23, 34, 5]);
        launch(&add, 2, &[&x.view(16, 8).unwrap(), &x]);
        launch(&add, 3, &[&y, &y]);
        assert_holds(&x, [34, 6, 2, 23, 34, 5]);
        assert_holds(&y, [20, 40, 60]);
    }
}

#[test]
fn views_of_one_array_are_at_their_distance() {
    let text = "kernel @k(%begin: ptr, %end: ptr, %out: ptr) {
      %from: i64 = ptr_to_int %begin
      %to: i64 = ptr_to_int %end
      %distance = sub %to, %from
      %back = ptr_add %end, -4
      %last: i32 = load %back
      store %out, %distance
      store %out + 8, %last
      return
    }";
    for device in devices() {
        let (x, out) = (array(&device, 0..6), device.zeros(12).unwrap());
        launch(&load(&device, text).kernel("k").unwrap(), 1, &[&x.view(4, 4).unwrap(), &x.view(24, 0).unwrap(), &out]);
        assert_holds(&out, [20, 0, 5]);
    }
}

#[test]
fn a_struct_holds_the_addresses_of_views() {
    let text = "kernel @k(%pair: ptr by_value(16, 8)) {
      %from: ptr = load %pair
      %to: ptr = load %pair + 8
      %x: i32 = load %from
      store %to, %x
      return
    }";
    for device in devices() {
        let (x, y) = (array(&device, [1, 2]), array(&device, [3, 4, 5]));
        let mut dispatch = Dispatch::new([1; 3], [1; 3]);
        dispatch.args.push(Arg::Struct { bytes: vec![0; 16], buffers: vec![(0, 0), (8, 1)] });
        dispatch.arrays = vec![x.view(4, 4).unwrap(), y.view(8, 4).unwrap()];
        load(&device, text).kernel("k").unwrap().launch(&dispatch).unwrap();
        assert_holds(&y, [3, 4, 2]);
    }
}

#[test]
#[cfg(feature = "wgsl-in")]
fn a_declared_binding_is_just_its_view_and_overrides_choose_the_pipeline() {
    let text = "@group(0) @binding(0) var<storage, read> a: array<u32>;
        @group(1) @binding(0) var<storage, read_write> b: array<u32>;
        override step: u32 = 1;
        @compute @workgroup_size(1) fn main() { b[0] += a[0] * step + 1000 * arrayLength(&b); }";
    for device in devices() {
        let main = load_source(&device, &Source::new("k.wgsl", text), OptLevel::O2).kernel("main").unwrap();
        let all = array(&device, 1..=66);
        for (offset, step) in [(4, 10.0), (256, 100.0), (4, 10.0)] {
            let mut dispatch = dispatch(1, &[&all.view(0, 4).unwrap(), &all.view(offset, 8).unwrap()]);
            dispatch.overrides.push(("step".into(), step));
            main.launch(&dispatch).unwrap();
        }
        assert_holds(&all, [1, 4022].into_iter().chain(3..=64).chain([2165, 66]));
    }
}

#[test]
fn overrides_size_a_workgroup_and_its_array_and_constants_are_pushed() {
    let text = "kernel @k(%out: ptr binding(read_write, 0, 0, 4, 4), %push: ptr binding(push_constants, 4, 4),
        %n: i32 override(u32, 0), %tile: ptr.shared array(2)) terms(
        u32 override 0, u32 4, u32 mul 0 1, u32 1) workgroup_terms(0, 3, 3) {
      %t = local_id x
      %own = ptr_add %tile, %t * 4
      store %own, %t
      barrier
      %last = sub %n, 1
      %end = ptr_add %tile, %last * 4
      %theirs: i32 = load %end
      %pushed: i32 = load %push
      %sum = add %theirs, %pushed
      %to = ptr_add %out, %t * 4
      store %to, %sum
      return
    }";
    let immediates = text.replace("push_constants", "immediates");
    for (device, text) in devices().flat_map(|device| [(device.clone(), text), (device, &immediates)]) {
        let (k, out) = (load(&device, text).kernel("k").unwrap(), array(&device, [0; 4]));
        let (mut wide, mut narrow) = (dispatch(3, &[&out, &array(&device, [100])]), dispatch(2, &[&out]));
        narrow.push_bytes(&bytes([200]));
        (wide.overrides, narrow.overrides) = (vec![("n".into(), 3.0)], vec![("0".into(), 2.0)]);
        assert_eq!(k.block(&wide.overrides).unwrap(), Some([3, 1, 1]));
        [&wide, &narrow].into_iter().for_each(|dispatch| k.launch(dispatch).unwrap());
        assert_holds(&out, [201, 201, 102, 0]);
        wide.block[0] = 4;
        assert_fails(k.launch(&wide), "overrides that ask for 3 threads in x");
        narrow.args[1] = Arg::Bytes(vec![0; 2]);
        assert_fails(k.launch(&narrow), "`push` needs a buffer of at least 4 bytes");
    }
}

/// The devices that have textures.
fn shading_devices() -> impl Iterator<Item = Device> {
    devices().filter(|device| device.kind() != CUDA)
}

fn floats(array: &Array) -> Vec<f32> {
    array.read().unwrap().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

/// What `operation` yields on each device, for a texture whose channels count up from 0 in steps of 1/64.
fn assert_texel(ty: &str, (format, size, levels): (&str, [u32; 3], u32), sampler: &str, operation: &str, red: f32) {
    let (format, compares) = (TextureFormat::from_name(format).unwrap(), operation.contains("compare"));
    let (kind, filter, result) =
        if compares { ("depth", "comparison", "f32") } else { ("sampled", "filtering", "f32x4") };
    let text = format!(
        "kernel @k(%t: texture.{ty}.f32 texture({kind}, 0, 0), %s: sampler sampler({filter}, 1, 1),
           %out: ptr binding(read_write, 0, 2, 16, 4)) {{\n%x: {result} = {operation}\nstore %out, %x\nreturn\n}}"
    );
    let mut texture = Texture::new(format, Dimension::from_name(ty.trim_end_matches(".array")).unwrap(), size);
    texture.levels = levels;
    let mut texels = vec![0; texture.bytes()];
    for (position, texel) in texels.chunks_mut(format.bytes()).enumerate() {
        format.encode([(position as f32 / 64.0).to_bits(); 4], texel);
    }
    for device in shading_devices() {
        let (mut dispatch, out) = (Dispatch::new([1; 3], [1; 3]), array(&device, [0; 4]));
        dispatch
            .push_texture(texture, &device.array(&texels).unwrap())
            .args
            .push(Arg::Sampler(sampler.parse().unwrap()));
        load(&device, &text).kernel("k").unwrap().launch(dispatch.push_array(&out)).unwrap();
        let got = floats(&out)[0] * if compares { 1.0 } else { 64.0 };
        assert!((got - red).abs() < 0.2, "{got} for {operation} of {} on {device:?}", format.name());
    }
}

#[test]
fn textures_are_sampled() {
    let level = |operands| format!("texture_sample level %t, %s, {operands}");
    for format in ["r8unorm", "rgba8unorm-srgb", "rg16float", "r32float"] {
        assert_texel("2d", (format, [4, 4, 1], 3), "linear", &level("0.5, 0.25, 0.0"), 3.5);
    }
    assert_texel("2d", ("r16float", [4, 4, 1], 3), "mip=linear", &level("0.6, 0.3, 0.5"), 11.5);
    assert_texel("2d", ("r32float", [4, 4, 1], 1), "mirror-repeat", &level("1.3, -0.3, 0.0"), 6.0);
    assert_texel("2d.array", ("r32float", [3, 3, 2], 2), "nearest", "texture_load %t, 0, 0, 1, 1", 19.0);
    assert_texel("2d", ("rgba32float", [16, 2, 1], 1), "nearest", "texture_load %t, 3, 1, 0", 19.0);
    assert_texel("3d", ("r32float", [2, 2, 2], 1), "nearest", &level("0.9, 0.1, 0.9, 0.0"), 5.0);
    assert_texel("cube", ("r32float", [1, 1, 6], 1), "nearest", &level("0.0, -2.0, 0.0, 0.0"), 3.0);
    for format in ["depth16unorm", "depth32float"] {
        let operation = "texture_sample compare level %t, %s, 0.5, 0.25, 1, 0.3, 0.0";
        assert_texel("2d.array", (format, [4, 4, 2], 1), "linear,less", operation, 0.5);
    }
}

#[test]
fn a_storage_texture_is_written_back_to_its_array() {
    let text = "kernel @k(%t: texture.2d.storage.u32 texture(write r32uint, 0, 0)) {
      %x = local_id x
      texture_store %t, %x, 1, %x, 0, 0, 1
      return
    }";
    let texture = Texture::new(TextureFormat::from_name("r32uint").unwrap(), Dimension::D2, [3, 2, 1]);
    for device in shading_devices() {
        let (k, all) = (load(&device, text).kernel("k").unwrap(), array(&device, [9; 8]));
        k.launch(dispatch(2, &[]).push_texture(texture, &all.view(4, 24).unwrap())).unwrap();
        assert_holds(&all, [9, 9, 9, 9, 0, 1, 9, 9]);
        assert_fails(k.launch(dispatch(2, &[]).push_texture(texture, &all)), "takes 24 bytes, but its buffer has 32");
        assert_fails(k.launch(&dispatch(2, &[&all])), "it is no texture");
    }
}

#[test]
fn globals_and_the_heap_last_from_one_kernel_to_another() {
    let text = "global @step externally_initialized = i32 1
    global @unused externally_initialized = i32 [7, 8]
    global @count = i32 100
    global @kept size(8) = zero
    kernel @count_up() {
      %step: i32 = load @step
      %old = atomic_rmw add @count, %step
      return
    }
    kernel @keep() {
      %block = alloc i64 4
      %count: i32 = load @count
      store %block, %count
      store @kept, %block
      return
    }
    kernel @fetch(%out: ptr) {
      %block: ptr = load @kept
      %count: i32 = load %block
      store %out, %count
      return
    }";
    for (device, level) in devices().flat_map(|device| [(device.clone(), OptLevel::O0), (device, OptLevel::O2)]) {
        let source = Source::new("k.wir", format!("wir 1\n{text}"));
        let (program, other) = (load_source(&device, &source, level), load_source(&device, &source, level));
        let [count_up, keep, fetch] = ["count_up", "keep", "fetch"].map(|name| program.kernel(name).unwrap());
        assert_eq!(program.read_global("count").unwrap(), bytes([100]));
        program.write_global("step", &bytes([2])).unwrap();
        program.write_global("unused", &bytes([9])).unwrap();
        launch(&count_up, 3, &[]);
        program.write_global("step", &bytes([10])).unwrap();
        launch(&count_up, 4, &[]);
        launch(&other.kernel("count_up").unwrap(), 1, &[]);
        launch(&keep, 1, &[]);
        launch(&count_up, 3, &[]);
        let out = device.zeros(8).unwrap();
        launch(&fetch, 1, &[&out.view(4, 4).unwrap()]);
        assert_holds(&out, [0, 146]);
        assert_eq!(program.read_global("count").unwrap(), bytes([176]));
        assert_eq!(other.read_global("count").unwrap(), bytes([101]));
        assert_eq!(program.read_global("unused").unwrap(), bytes([9, 8]));
        assert_fails(program.read_global("none"), "no global `none`");
        assert_fails(program.write_global("step", &[0; 5]), "has 4 bytes");
    }
}

#[test]
fn a_stored_pointer_holds_for_as_long_as_its_array() {
    let text = "kernel @k(%cell: ptr, %data: ptr) {
      %old: ptr = load %cell
      %is_first = icmp eq %old, 0
      branch %is_first, keep, follow
    keep:
      store volatile %cell, %data
      jump follow
    follow:
      %p: ptr = load volatile %cell
      %before = atomic_rmw add %p, i32 7
      return
    }";
    for device in devices() {
        let (k, cell, data) = (load(&device, text).kernel("k").unwrap(), array(&device, [0; 2]), array(&device, [0]));
        (0..2).for_each(|_| launch(&k, 1, &[&cell, &data]));
        assert_holds(&data, [14]);
        let other = array(&device, [0]);
        if let Some(address) = other.address().filter(|_| [CUDA, DeviceKind::Interp].contains(&device.kind())) {
            cell.write(&address.to_le_bytes()).unwrap();
            launch(&k, 1, &[&cell, &data]);
            assert_holds(&other, [7]);
        }
        if device.kind() != CUDA {
            drop(other);
            launch(&k, 1, &[&cell, &array(&device, [0])]);
            assert!(device.synchronize().is_err(), "{device:?}");
        }
    }
}

#[test]
fn prints_and_the_first_trap_arrive_at_the_next_wait() {
    let text = r#"kernel @say(%n: i32) {
      print "say %d\n", %n
      return
    }
    kernel @stop(%n: i32) {
      print "stop %d\n", %n
      trap "bad %d", %n
    }"#;
    for device in devices_that_report() {
        let (program, kept) = (load(&device, text), array(&device, [5]));
        let call = |name, n| program.kernel(name).unwrap().launch(dispatch(1, &[]).push_bytes(&bytes([n]))).unwrap();
        for _ in 0..2 {
            for (name, n) in [("say", 1), ("say", 2), ("stop", 3), ("say", 4), ("stop", 5)] {
                call(name, n);
            }
            assert_fails(kept.read(), "k.wir:8:7: error: the kernel trapped: bad 3");
            assert_eq!(device.take_printed(), "say 1\nsay 2\nstop 3\nsay 4\nstop 5\n", "{device:?}");
            assert_holds(&kept, [5]);
        }
        call("say", 6);
        drop(program);
        device.synchronize().unwrap();
        assert_eq!(device.take_printed(), "say 6\n");
    }
}

#[test]
fn what_is_dropped_lasts_until_its_work_is_done() {
    for device in devices() {
        let sum = array(&device, [0; 64]);
        for round in 0..20 {
            launch(&load(&device, ADD).kernel("add").unwrap(), 64, &[&array(&device, [round; 64]), &sum]);
        }
        drop(device);
        assert_holds(&sum, [190; 64]);
    }
}

#[test]
fn a_refused_request_leaves_arrays_whole() {
    for (device, other) in devices().zip(devices()) {
        let (add, x) = (load(&device, ADD).kernel("add").unwrap(), array(&device, [1, 2]));
        launch(&add, 2, &[&x, &x]);
        assert_fails(add.launch(&dispatch(2, &[&x])), "takes 2 arguments, but the launch has 1");
        assert_fails(add.launch(dispatch(2, &[&x]).push_bytes(&[0; 4])), "takes 8 bytes, but was given 4");
        assert_fails(add.launch(&dispatch(1 << 20, &[&x, &x])), "allows at most");
        assert_fails(add.launch(&dispatch(2, &[&array(&other, [0; 2]), &x])), "parameter `from` is on another device");
        assert_fails(add.program().kernel("sub"), "the kernels are: `add`");
        for size in [1 << 50, u64::MAX] {
            assert_fails(device.zeros(size), "out of memory");
        }
        assert_holds(&x, [2, 4]);
    }
}

#[test]
fn a_shader_is_compiled_once_for_each_shape_of_launch() {
    for device in devices().filter(|device| ![CUDA, DeviceKind::Interp].contains(&device.kind())) {
        let (add, x, y) = (load(&device, ADD).kernel("add").unwrap(), array(&device, 0..4), array(&device, 0..8));
        let code = |threads, arrays: &[&Array]| add.compile(&dispatch(threads, arrays)).unwrap().unwrap();
        let first = code(2, &[&x, &y]);
        assert!(!Arc::ptr_eq(&first, &code(4, &[&x, &y])) && !Arc::ptr_eq(&first, &code(2, &[&x, &x])));
        assert!(Arc::ptr_eq(&first, &code(2, &[&y, &x])));
    }
}

#[test]
fn threads_share_a_device() {
    for device in devices() {
        let add = load(&device, ADD).kernel("add").unwrap();
        let work = |step| {
            let (x, sum) = (array(&device, [step]), array(&device, [0]));
            for round in 1..=10 {
                (0..10).for_each(|_| launch(&add, 1, &[&x, &sum]));
                assert_holds(&sum, [10 * round * step]);
            }
        };
        std::thread::scope(|scope| (1..4).for_each(|step| _ = scope.spawn(move || work(step))));
    }
}

#[test]
fn a_launch_does_not_wait_and_the_interpreter_s_can_be_cancelled() {
    let device = Device::open(DeviceKind::Interp).unwrap();
    let endless = load(&device, "kernel @k(%p: ptr) {\njump a\na:\nstore volatile %p, i32 1\njump a\n}");
    let x = array(&device, [1]);
    launch(&endless.kernel("k").unwrap(), 1, &[&x]);
    assert_eq!(device.wait(Duration::ZERO), Ok(false));
    device.cancel();
    assert_fails(device.synchronize(), "cancelled");
    launch(&load(&device, ADD).kernel("add").unwrap(), 1, &[&x, &x]);
    assert_holds(&x, [2]);
}
