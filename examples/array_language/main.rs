//! A small array language, built on Warpline's public API alone. `docs/embedding.md` walks through it.
//!
//! `cargo run --example array_language -- [interp|vulkan|webgpu|cuda]`

mod front_end;
mod generate;
mod random;
mod syntax;
#[cfg(test)]
mod tests;

use front_end::FrontEnd;
use syntax::Program;
use warpline::run::{Gpu, GpuKind, Launch, interpret};
use warpline::{Compiler, Diagnostic, Diagnostics, Options, Target};

const DEMO: &str = include_str!("demo.arr");
const BLOCK: u32 = 64;

fn main() -> Result<(), Diagnostics> {
    let mut gpu = open(&std::env::args().nth(1).unwrap_or("interp".into()))?;
    let program = syntax::parse("demo.arr", DEMO)?;
    let squares = [0.0, 1.0, 4.0, 9.0, 16.0, 25.0, 36.0, 49.0];
    for name in ["blur", "jitter", "ahead"] {
        match map(&program, name, &squares, 2024, gpu.as_mut()) {
            Ok(result) => println!("{name}: {result:.2?}"),
            Err(errors) => println!("{name}: {errors}"),
        }
    }
    Ok(())
}

/// `None` is the interpreter.
fn open(device: &str) -> Result<Option<Gpu>, Diagnostics> {
    match GpuKind::ALL.iter().find(|kind| kind.name() == device) {
        Some(&kind) => Gpu::open(kind).map(Some),
        None if device == "interp" => Ok(None),
        None => Err(Diagnostic::error("the devices are interp, vulkan, webgpu and cuda").into()),
    }
}

/// Compiles the function `name`, and runs it for each index of `xs`.
fn map(program: &Program, name: &str, xs: &[f32], seed: u32, gpu: Option<&mut Gpu>) -> Result<Vec<f32>, Diagnostics> {
    let mut options = Options::new(Target::Wir);
    if let Some(gpu) = &gpu {
        options.target = gpu.target_options();
        options.target.workgroup_size = Some([BLOCK, 1, 1]);
    }
    let (compiler, mut hooks) = (Compiler::new(options), FrontEnd(program));
    let build = compiler.build([front_end::request(name)?]).hooks(&mut hooks);

    // Only a kernel that reaches the kernel state has it as its first parameter.
    let launch = |params: usize| {
        let length = xs.len() as u32;
        let mut launch = Launch::new(name, [length.div_ceil(BLOCK), 1, 1], [BLOCK, 1, 1]);
        if params > 4 {
            launch.push_bytes(&seed.to_le_bytes());
        }
        for buffer in [vec![0; 4 * xs.len()], xs.iter().flat_map(|x| x.to_le_bytes()).collect()] {
            launch.push_buffer(buffer);
            launch.push_bytes(&length.to_le_bytes());
        }
        launch
    };
    let launch = if let Some(gpu) = gpu {
        let artifact = build.compile()?;
        let mut launch = launch(artifact.reflection.kernels[0].params.len());
        gpu.launch(&artifact, &mut launch).map(|()| launch)?
    } else {
        let module = build.optimized()?;
        let mut launch = launch(module.kernels().map(|kernel| module[kernel].params.len()).sum());
        interpret(&module, &mut launch).map(|()| launch)?
    };
    Ok(launch.buffers[0].as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
}
