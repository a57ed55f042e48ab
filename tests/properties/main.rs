//! Properties of the whole compiler, on generated programs. docs/fuzzing.md says how to run long campaigns.

mod campaign;
#[path = "../common/mod.rs"]
mod common;
mod devices;
mod linking;
mod optimizer;
mod regressions;
mod reimport;
mod validators;

use common::{clang, skip, tools, words};
use warpline::generate::Program;
use warpline::run::{Launch, Limits, interpret_with};
use warpline::{Artifact, Compiler, Diagnostics, OptLevel, Options, Target, TargetOptions, ir};

/// The error's first line names the kind of failure, which shrinking keeps.
type Outcome<T = ()> = Result<T, String>;

const LEVELS: [OptLevel; 2] = [OptLevel::O0, OptLevel::O2];

trait Explain<T> {
    fn during(self, step: impl std::fmt::Display) -> Outcome<T>;
}

impl<T> Explain<T> for Result<T, Diagnostics> {
    fn during(self, step: impl std::fmt::Display) -> Outcome<T> {
        self.map_err(|errors| format!("{step}: {}\n{errors}", errors[0].message))
    }
}

fn options(mut target: TargetOptions, level: OptLevel) -> Options {
    let mut options = Options::new(target.target);
    (target.stack_bytes, target.print_bytes) = (4 << 10, 4 << 10);
    (options.target, options.level, options.heap_bytes) = (target, level, 1 << 19);
    options
}

fn compiler(target: Target, level: OptLevel) -> Compiler {
    Compiler::new(options(TargetOptions::new(target), level))
}

fn compile(program: &Program, target: TargetOptions, level: OptLevel) -> Outcome<Artifact> {
    let step = format!("compiling to {} at {level:?}", target.target.name());
    Compiler::new(options(target, level)).compile([&program.source()]).during(step)
}

fn interpreted(module: &ir::Module, mut launch: Launch) -> Result<Launch, Diagnostics> {
    let mut limits = Limits::default();
    limits.steps = 1 << 25;
    interpret_with(module, &mut launch, limits).map(|()| launch)
}

/// The result of the program as it was written: no pass has touched it, and its coroutines are not split.
fn reference(program: &Program) -> Outcome<Launch> {
    let (module, mut launch) = (program.source().parse().during("parsing")?, program.launch());
    ir::verify(&module).during("verifying")?;
    // Until the kernel is converted, its state comes last.
    launch.args.rotate_left(module.kernel_state.is_some().into());
    interpreted(&module, launch).during("the reference")
}

fn agree(got: &Launch, expected: &Launch, who: impl std::fmt::Display) -> Outcome {
    for (buffer, (got, expected)) in got.buffers.iter().zip(&expected.buffers).enumerate() {
        let mut pairs = words(got).into_iter().zip(words(expected)).enumerate();
        if let Some((at, (got, expected))) = pairs.find(|(_, (got, expected))| got != expected) {
            return Err(format!("{who} differs\nword {at} of buffer {buffer} is {got:#x}, not {expected:#x}"));
        }
    }
    let [got, expected] = [got, expected].map(|launch| {
        let mut lines = Vec::from_iter(launch.printed.lines());
        lines.sort_unstable();
        lines
    });
    if got == expected { Ok(()) } else { Err(format!("{who} prints other lines\n{got:?}, not {expected:?}")) }
}
