//! The math library, on each device that this machine has.
//!
//! `MATH_SAMPLES=100000 cargo test --test math -- on_vulkan --nocapture` prints one device's errors, and
//! `MATH_ONLY=sin,cos` chooses the functions.

mod accuracy;
#[path = "../common/mod.rs"]
mod common;
mod doubles;
mod exact;
mod reference;

use warpline::run::{Gpu, GpuKind, Launch, interpret};
use warpline::{Compiler, Diagnostics, Options, Source, Target};
use warpline_ir::Type;

struct Device {
    name: &'static str,
    /// `None` for the interpreter.
    gpu: Option<Gpu>,
    /// Whether it is used as if it lacked `f64`.
    hides_f64: bool,
}

const INTERPRETER: Device = Device { name: "interp", gpu: None, hides_f64: false };

impl Device {
    /// CI must have the shader devices.
    fn open(name: &'static str, kind: GpuKind) -> Option<Self> {
        match Gpu::open(kind) {
            Ok(gpu) => return Some(Self { name, gpu: Some(gpu), hides_f64: false }),
            Err(error) if kind == GpuKind::Cuda => eprintln!("skipped: {error}"),
            Err(error) => common::skip(error),
        }
        None
    }

    fn is_strict(&self, ty: Type) -> bool {
        let options = self.gpu.as_ref().map(Gpu::target_options);
        options.is_none_or(|options| options.target == Target::Ptx || (ty == Type::F64 && options.emulates_f64()))
    }

    fn launch(&mut self, source: &str, launch: &mut Launch) -> Result<(), Diagnostics> {
        let source = Source::new("math.wir", source);
        let Some(gpu) = &mut self.gpu else {
            return interpret(&Compiler::new(Options::new(Target::Wir)).build([&source]).optimized()?, launch);
        };
        let mut options = Options::new(gpu.target_options().target);
        options.target = gpu.options_for(launch);
        options.target.profile.f64 &= !self.hides_f64;
        gpu.launch(&Compiler::new(options).compile([&source])?, launch)
    }

    /// Runs `code` for each group of inputs at `%in`, of which it sees two as `%x` and `%y` of type `ty`. It has eight
    /// bytes at `%out`, and eight more at `%second`, for its results.
    fn map<const N: usize>(&mut self, declarations: &str, code: &str, ty: Type, inputs: &[[u64; N]]) -> Vec<[u64; 2]> {
        const THREADS: usize = 64;
        let stride = 8 * N;
        let source = format!(
            "wir 1
            {declarations}
            kernel @map(%inputs: ptr, %outputs: ptr) {{
              %group = group_id x
              %thread = local_id x
              %first = mul %group, {THREADS}
              %i = add %first, %thread
              %in = ptr_add %inputs, %i * {stride}
              %out = ptr_add %outputs, %i * 16
              %second = ptr_add %out, 8
              %x: {ty} = load %in
              %y: {ty} = load %in + 8
              {code}
              return
            }}"
        );
        let groups = inputs.len().div_ceil(THREADS);
        let mut bytes: Vec<u8> = inputs.as_flattened().iter().flat_map(|bits| bits.to_le_bytes()).collect();
        bytes.resize(groups * THREADS * stride, 0);
        let mut launch = Launch::new("map", [groups as u32, 1, 1], [THREADS as u32, 1, 1]);
        launch.push_buffer(bytes);
        let outputs = launch.push_buffer(vec![0; groups * THREADS * 16]);
        self.launch(&source, &mut launch).unwrap_or_else(|error| panic!("{error}\n{source}"));
        let words: Vec<u64> =
            launch.buffers[outputs].as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
        words.as_chunks().0[..inputs.len()].to_vec()
    }
}

fn check(device: &mut Device) {
    accuracy::check(device);
    exact::check_rounded_rsqrt(device);
}

fn check_gpu(name: &'static str, kind: GpuKind) {
    if let Some(mut device) = Device::open(name, kind) {
        check(&mut device);
    }
}

#[test]
fn errors_are_within_bounds_on_interp() {
    check(&mut { INTERPRETER });
}

#[test]
fn errors_are_within_bounds_on_vulkan() {
    check_gpu("vulkan", GpuKind::Vulkan);
}

#[test]
fn errors_are_within_bounds_on_webgpu() {
    check_gpu("webgpu", GpuKind::WebGpu);
}

#[test]
fn errors_are_within_bounds_on_cuda() {
    check_gpu("cuda", GpuKind::Cuda);
}
