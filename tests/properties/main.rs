//! Properties of the whole compiler, on generated programs and projects. docs/fuzzing.md says how to run long campaigns.

/// Fails a property with this message unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

mod campaign;
#[path = "../common/mod.rs"]
mod common;
mod devices;
mod linking;
mod optimizer;
mod programs;
mod projects;
mod regressions;
mod reimport;
#[cfg(feature = "webgpu")]
mod rendering;
mod settings;
mod textures;
mod validators;

use campaign::Excuse;
use common::{clang, skip, tools, words};
use warpline::run::{Launch, Limits, interpret_with};
use warpline::{Compiler, Diagnostics, OptLevel, Options, Target, TargetOptions, ir};

/// The error's first line names the kind of failure, which shrinking keeps.
type Outcome<T = ()> = Result<T, String>;

const LEVELS: [OptLevel; 2] = [OptLevel::O0, OptLevel::O2];

/// Each word of a struct that may mix with addresses takes a binding.
const TOO_MANY_BINDINGS: Excuse =
    Excuse { cause: "more storage buffers than WebGPU binds", words: "device binds at most", per_thousand: 15 };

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
    (options.target, options.level, options.heap_bytes) = (target, level, warpline_generate::HEAP_BYTES);
    options
}

fn compiler(target: Target, level: OptLevel) -> Compiler {
    Compiler::new(options(TargetOptions::new(target), level))
}

fn legalized_for_ptx(mut module: ir::Module, target: &TargetOptions) -> Outcome<ir::Module> {
    warpline_lower::legalize_for_ptx(&mut module, target).during("legalising")?;
    ir::verify(&module).during("verifying the form for PTX").map(|()| module)
}

fn interpreted(module: &ir::Module, mut launch: Launch) -> Result<Launch, Diagnostics> {
    let mut limits = Limits::default();
    limits.steps = 1 << 25;
    interpret_with(module, &mut launch, limits).map(|()| launch)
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
