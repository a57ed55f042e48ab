//! What a host sees of the launchers: the layout of bindings, and the refusal of launches that do not fit.
#![cfg(all(feature = "wgsl", feature = "interp"))]

mod common;

use common::bytes;
use warpline::reflection::BindingRole;
use warpline::run::{Arg, Bindings, Gpu, GpuKind, Launch};
use warpline::{Artifact, Compiler, Options, Source, Target, TargetOptions};

const SCALE: &str = "wir 1
global @bias constant externally_initialized = i32 [100]
kernel @scale(%by: i32, %from: ptr, %to: ptr) {
  %t = local_id x
  %p = ptr_add %from, %t * 4
  %x: i32 = load %p
  %scaled = mul %x, %by
  %bias: i32 = load @bias
  %y = add %scaled, %bias
  %q = ptr_add %to, %t * 4
  store %q, %y
  return
}";

fn compile(target: TargetOptions) -> Artifact {
    let mut options = Options::new(target.target);
    options.target = target;
    Compiler::new(options).compile([&Source::new("scale.wir", SCALE)]).unwrap()
}

fn scale() -> Launch {
    let mut launch = Launch::new("scale", [1; 3], [3, 1, 1]);
    launch.push_bytes(&bytes([2]));
    launch.push_buffer(bytes([1, 2, 3]));
    launch.push_buffer(bytes([0; 3]));
    launch
}

/// The devices that this machine has. A missing one must say how to go on.
fn gpus() -> impl Iterator<Item = Gpu> {
    [GpuKind::Vulkan, GpuKind::WebGpu, GpuKind::Cuda].into_iter().filter_map(|kind| {
        let missing = |error: &warpline::Diagnostics| {
            assert!(error[0].help.is_some(), "{error}");
            if kind != GpuKind::Cuda {
                common::skip(error);
            }
        };
        Gpu::open(kind).inspect_err(missing).ok()
    })
}

#[test]
fn bindings_hold_the_arguments_and_give_back_only_what_is_written() {
    let (artifact, mut launch) = (compile(TargetOptions::new(Target::Wgsl)), scale());
    launch.globals.push(("bias".into(), bytes([7])));
    let mut bindings = Bindings::new(&artifact.reflection, &launch).unwrap();
    let kernel = bindings.kernel;
    let of = |role| &bindings.contents[kernel.bindings.iter().position(|binding| binding.role == role).unwrap()];
    assert!(of(BindingRole::Uniforms)[kernel.params[0].uniform_offset.unwrap() as usize..].starts_with(&bytes([2])));
    assert!(of(BindingRole::State).starts_with(&bytes([7])));
    assert_eq!(*of(BindingRole::Buffer), bytes([1, 2, 3, 0]));
    assert_eq!(bindings.constants, [(0, 3), (1, 1), (2, 1)]);

    bindings.contents.iter_mut().for_each(|contents| contents.fill(9));
    bindings.finish(&mut launch).unwrap();
    assert_eq!(launch.buffers, [bytes([1, 2, 3]), vec![9; 12]]);
}

#[test]
fn a_launch_that_does_not_fit_its_kernel_is_refused() {
    type Mistake = fn(&mut Launch);
    let artifact = compile(scale().specialize(TargetOptions::new(Target::Wgsl)));
    let mistakes: [(Mistake, &str); 12] = [
        (|l| l.kernel = "other".into(), "the kernels are: `scale`"),
        (|l| l.args.truncate(2), "takes 3 arguments, but the launch has 2"),
        (|l| l.args[0] = Arg::Bytes(vec![0; 8]), "takes 4 bytes, but was given 8"),
        (|l| l.args[0] = Arg::Buffer(0), "`by` is i32, but was given a buffer"),
        (|l| l.args[1] = Arg::Buffer(5), "names buffer 5"),
        (|l| l.args[1] = Arg::Bytes(vec![1; 8]), "was given a number"),
        (|l| l.args[1] = Arg::Struct { bytes: vec![0; 8], buffers: vec![(4, 0)] }, "does not fit"),
        (|l| l.args[2] = Arg::Buffer(0), "sharing a binding"),
        (|l| l.grid[1] = 0, "the launch is empty"),
        (|l| l.block[0] = 4, "compiled for 3 threads in x"),
        (|l| l.globals.push(("gain".into(), vec![])), "globals are: `bias`"),
        (|l| l.globals.push(("bias".into(), vec![0; 5])), "has 4 bytes, but was given 5"),
    ];
    for (mistake, words) in mistakes {
        let mut launch = scale();
        mistake(&mut launch);
        let error = Bindings::new(&artifact.reflection, &launch).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_device_refuses_what_it_cannot_run_and_then_still_works() {
    for mut gpu in gpus() {
        let artifact = compile(gpu.target_options());
        let mut refusal = |artifact: &Artifact, mut launch: Launch| gpu.launch(artifact, &mut launch).unwrap_err();
        let mut huge = scale();
        huge.block = [64, 64, 1];
        assert!(refusal(&artifact, huge).to_string().contains("4096 threads in a block"));
        assert!(refusal(&compile(TargetOptions::new(Target::Wir)), scale()).to_string().contains("cannot run wir"));
        refusal(&Artifact::new(b"not code".into(), artifact.reflection.clone()), scale());

        let mut launch = scale();
        launch.buffers.push(Vec::new());
        gpu.launch(&artifact, &mut launch).unwrap();
        assert_eq!(launch.buffers[1], bytes([102, 104, 106]), "on {}", gpu.name());
    }
}

#[test]
#[cfg(feature = "ptx")]
fn only_ptx_takes_more_dynamic_shared_memory_than_it_was_compiled_for() {
    let text = "wir 1
        declare global @s shared size(0) align(4)
        kernel @k(%out: ptr) {
          %x: i32 = load @s
          store %out, %x
          return
        }";
    let mut launch = Launch::new("k", [1; 3], [1; 3]);
    launch.push_buffer(vec![0; 4]);
    launch.shared_bytes = 128;
    for (target, fits) in [(Target::Ptx, true), (Target::Wgsl, false)] {
        let mut options = Options::new(target);
        options.target.dynamic_shared_bytes = Some(64);
        let artifact = Compiler::new(options).compile([&Source::new("k.wir", text)]).unwrap();
        assert_eq!(Bindings::new(&artifact.reflection, &launch).is_ok(), fits);
    }
}

fn compile_for(gpu: &Gpu, text: &str) -> Artifact {
    let mut options = Options::new(Target::Wir);
    options.target = gpu.target_options();
    Compiler::new(options).compile([&Source::new("k.wir", format!("wir 1\n{text}"))]).unwrap()
}

#[test]
fn a_uniform_binding_past_the_device_s_range_is_refused() {
    let text = "kernel @k(%u: ptr binding(uniform, 0, 0, 16, 16), %out: ptr binding(read_write, 0, 1, 4, 4)) {
        %x: i32 = load %u
        store %out, %x
        return
    }";
    // Some drivers have no limit that a test can reach, but those on a processor do.
    for mut gpu in gpus().filter(|gpu| gpu.name().contains("llvmpipe")) {
        let mut launch = Launch::new("k", [1; 3], [1; 3]);
        launch.push_buffer(vec![0; 1 << 20]);
        launch.push_buffer(vec![0; 4]);
        let error = gpu.launch(&compile_for(&gpu, text), &mut launch).unwrap_err().to_string();
        assert!(error.contains("1048576 bytes in the uniform binding `u`"), "{error}");
    }
}

#[test]
fn a_device_is_not_held_to_webgpu_s_default_limits() {
    let params = Vec::from_iter((0..10).map(|param| format!("%p{param}: ptr"))).join(", ");
    let stores = String::from_iter((0..10).map(|param| format!("store %p{param}, i32 {param}\n")));
    for mut gpu in gpus() {
        let mut launch = Launch::new("k", [1; 3], [512, 1, 1]);
        (0..10).for_each(|_| _ = launch.push_buffer(vec![9; 4]));
        gpu.launch(&compile_for(&gpu, &format!("kernel @k({params}) {{\n{stores}return\n}}")), &mut launch).unwrap();
        assert_eq!(launch.buffers.concat(), bytes(0..10), "on {}", gpu.name());
    }
}
