//! The command line.

mod compile;
mod flags;
mod inputs;
mod output;
mod report;
#[cfg(feature = "interp")]
mod run;
mod watch;

use clap::{Parser, Subcommand};
use inputs::Sources;
use std::process::ExitCode;
use warpline::{Diagnostic, Diagnostics};

/// A GPU kernel compiler: LLVM IR text or Warpline IR in; PTX, SPIR-V, MSL or WGSL out.
#[derive(Parser)]
#[command(name = "warpline", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  warpline compile kernel.ll -o kernel.ptx --arch sm_90
  warpline compile kernel.ll -o kernel.wgsl --reflect kernel.json
  warpline run kernel.ll --grid 4 --block 64 --arg=256 --arg=x.npy --out-dir out
  warpline check kernel.ll --target msl
  warpline link main.ll helpers.wir -o whole.wir

Exit status: 0 on success, 1 for a diagnosed error or a trap, 2 for wrong usage.";

#[derive(Subcommand)]
enum Command {
    /// Link the inputs and compile them for one target
    Compile(compile::CompileArgs),
    /// Run a kernel, on the interpreter or a GPU
    #[cfg(feature = "interp")]
    Run(run::RunArgs),
    /// Report what `compile` would, and write nothing
    Check(compile::CheckArgs),
    /// Link the inputs into one .wir module, without optimising
    Link(compile::LinkArgs),
}

/// Why a command failed.
enum Failure {
    /// The inputs are at fault: exit status 1.
    Diagnosed(Diagnostics),
    /// The command line is: exit status 2.
    Usage(String),
}

impl From<Diagnostics> for Failure {
    fn from(diagnostics: Diagnostics) -> Self {
        Self::Diagnosed(diagnostics)
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Diagnosed(diagnostic.into())
    }
}

fn main() -> ExitCode {
    let mut sources = Sources::default();
    let result = match Cli::parse().command {
        Command::Compile(args) => compile::compile(&args, &mut sources),
        #[cfg(feature = "interp")]
        Command::Run(args) => run::run(&args, &mut sources),
        Command::Check(args) => compile::check(&args, &mut sources),
        Command::Link(args) => compile::link(&args, &mut sources),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Diagnosed(diagnostics)) => {
            report::print(&diagnostics, &sources);
            ExitCode::FAILURE
        }
        Err(Failure::Usage(message)) => {
            report::print(&[Diagnostic::error(message)], &sources);
            ExitCode::from(2)
        }
    }
}
