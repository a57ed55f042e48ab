//! The command line.

mod compile;
#[cfg(feature = "interp")]
mod devices;
mod examples;
mod flags;
mod inputs;
mod output;
mod reduce;
mod report;
#[cfg(feature = "interp")]
mod run;
mod values;
mod watch;

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use inputs::Sources;
use std::process::ExitCode;
use warpline::{Diagnostic, Diagnostics, advice};

/// A GPU kernel compiler: LLVM IR, WGSL, SPIR-V or Warpline IR in; PTX, SPIR-V, MSL or WGSL out.
#[derive(Parser)]
#[command(name = "warpline", version, after_help = examples::OVERVIEW)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How errors and remarks are written to standard error
    #[arg(long, global = true, value_name = "FORMAT", default_value = "text", help_heading = "Messages")]
    diagnostics: report::Style,
}

#[derive(Subcommand)]
enum Command {
    /// Link the inputs and compile them for one target
    #[command(after_help = examples::COMPILE)]
    Compile(compile::CompileArgs),
    /// Run a kernel, on the interpreter or a GPU
    #[cfg(feature = "interp")]
    #[command(after_help = examples::RUN)]
    Run(run::RunArgs),
    /// Report what `compile` would, and write nothing
    #[command(after_help = examples::CHECK)]
    Check(compile::CheckArgs),
    /// Link the inputs into one .wir module, without optimising
    #[command(after_help = examples::LINK)]
    Link(compile::LinkArgs),
    /// Shrink a module while a command keeps failing on it
    #[command(after_help = examples::REDUCE)]
    Reduce(reduce::ReduceArgs),
    /// List the devices that `run --on` can use, and what each has
    #[cfg(feature = "interp")]
    Devices,
    /// Print a script that completes this command in a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions {
        /// The shell
        shell: Shell,
    },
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
        Self::Diagnosed(advice::reword(diagnostics, advice::Interface::Command))
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Diagnostics::from(diagnostic).into()
    }
}

fn print_completions(shell: Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "warpline", &mut script);
    Ok(output::print(script)?)
}

/// Shows help or what is wrong with the flags, and exits.
fn refuse(error: &clap::Error) -> ! {
    let words = Vec::from_iter(std::env::args_os().take_while(|word| word != "--"));
    let wants_json = words.iter().any(|word| word == "--diagnostics=json")
        || words.windows(2).any(|pair| pair == ["--diagnostics", "json"]);
    if !wants_json || !error.use_stderr() {
        error.exit()
    }
    let text = error.to_string();
    let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
    report::Style::Json.print(&[Diagnostic::error(cause)], &Sources::default());
    std::process::exit(2)
}

fn main() -> ExitCode {
    let Cli { command, diagnostics: style } = Cli::try_parse().unwrap_or_else(|error| refuse(&error));
    let sources = &mut Sources::default();
    let result = match command {
        Command::Compile(args) => compile::compile(&args, sources, style),
        #[cfg(feature = "interp")]
        Command::Run(args) => run::run(&args, sources, style),
        Command::Check(args) => compile::check(&args, sources, style),
        Command::Link(args) => compile::link(&args, sources),
        Command::Reduce(args) => reduce::reduce(&args, sources),
        #[cfg(feature = "interp")]
        Command::Devices => devices::list(),
        Command::Completions { shell } => print_completions(shell),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Diagnosed(diagnostics)) => {
            style.print(&diagnostics, sources);
            ExitCode::FAILURE
        }
        Err(Failure::Usage(message)) => {
            style.print(&[Diagnostic::error(message)], sources);
            ExitCode::from(2)
        }
    }
}
