//! Pointers, the kernel ABI and subgroup operations on the targets that have no pointers.

mod abi;
mod addresses;
#[path = "../common/mod.rs"]
mod common;
mod device_addresses;
mod floats;
mod foreign_pointers;
mod matrices;
mod modules;
#[path = "../acceptance/shapes.rs"]
mod shapes;
mod sharing;
mod spirv;
mod stages;
mod structure;
mod subgroups;
mod warps;
mod wgsl_text;

use common::{bytes, for_each_shader_gpu, words};
use warpline::run::{Gpu, Launch, interpret};
use warpline::{Artifact, Compiler, Diagnostics, OptLevel, Options, Source, Target, TargetOptions};

fn compile_with(source: &str, target: TargetOptions, level: OptLevel) -> Result<Artifact, Diagnostics> {
    let mut options = Options::new(target.target);
    (options.target, options.level) = (target, level);
    Compiler::new(options).build([&Source::new("test.wir", source)]).verify_each_pass().compile()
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
    for_each_shader_gpu(|gpu| {
        for level in [OptLevel::O0, OptLevel::O2] {
            let target = gpu.target_options().target;
            assert!(run(gpu, source, launch, level) == expected.buffers, "{target:?} differs at {level:?}:\n{source}");
        }
    });
}
