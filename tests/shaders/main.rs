//! Pointers, the kernel ABI and subgroup operations on the targets that have no pointers.

mod abi;
mod modules;
#[path = "../acceptance/shapes.rs"]
mod shapes;
mod spirv;
mod structure;
mod subgroups;

use std::sync::{Mutex, OnceLock, PoisonError};
use warpline::run::{Gpu, GpuKind, Launch, interpret};
use warpline::{Artifact, Compiler, Diagnostics, OptLevel, Options, Source, Target, TargetOptions};

fn compile_with(source: &str, target: TargetOptions, level: OptLevel) -> Result<Artifact, Diagnostics> {
    let mut options = Options::new(target.target);
    (options.target, options.level) = (target, level);
    Compiler::new(options).compile([&Source::new("test.wir", source)])
}

/// Visits each shader device that this machine has. In CI it must have both.
fn for_each_device(mut visit: impl FnMut(&mut Gpu)) {
    static DEVICES: OnceLock<Mutex<Vec<Gpu>>> = OnceLock::new();
    let open = |kind| match Gpu::open(kind) {
        Ok(gpu) => Some(gpu),
        Err(error) if std::env::var_os("CI").is_some() => panic!("{error}"),
        Err(error) => {
            eprintln!("skipped: {error}");
            None
        }
    };
    let devices =
        DEVICES.get_or_init(|| Mutex::new([GpuKind::Vulkan, GpuKind::WebGpu].into_iter().filter_map(open).collect()));
    devices.lock().unwrap_or_else(PoisonError::into_inner).iter_mut().for_each(&mut visit);
}

/// The buffers after `launch` on a device.
fn run(gpu: &mut Gpu, source: &str, launch: &Launch, level: OptLevel) -> Vec<Vec<u8>> {
    let mut launch = launch.clone();
    let artifact = compile_with(source, gpu.options_for(&launch), level);
    artifact
        .and_then(|artifact| gpu.launch(&artifact, &mut launch))
        .unwrap_or_else(|error| panic!("{error}\n{source}"));
    launch.buffers
}

/// Checks that every device, at both levels, leaves the buffers as the interpreter does.
fn agrees_with_interpreter(source: &str, launch: &Launch) {
    let mut expected = launch.clone();
    let module = Compiler::new(Options::new(Target::Wir)).build([&Source::new("test.wir", source)]).unoptimized();
    module.and_then(|module| interpret(&module, &mut expected)).unwrap_or_else(|error| panic!("{error}\n{source}"));
    for_each_device(|gpu| {
        for level in [OptLevel::O0, OptLevel::O2] {
            let target = gpu.target_options().target;
            assert!(run(gpu, source, launch, level) == expected.buffers, "{target:?} differs at {level:?}:\n{source}");
        }
    });
}

fn bytes_of(words: impl IntoIterator<Item = u32>) -> Vec<u8> {
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
