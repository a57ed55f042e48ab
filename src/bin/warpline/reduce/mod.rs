//! The `reduce` subcommand: tries edits in ever smaller batches, and keeps each after which the command still fails.

mod edits;
mod trial;

use crate::inputs::Sources;
use crate::output::Outputs;
use crate::{Failure, report};
use clap::Args;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use trial::Trial;
use warpline::ir::{self, Module};
use warpline::{Diagnostic, Diagnostics};
use warpline_ir::text::print_without_locations;

#[derive(Args)]
pub struct ReduceArgs {
    /// A module in any input language; `-` is standard input
    input: PathBuf,
    /// Where the smallest module so far goes, as Warpline IR
    #[arg(short, long, value_name = "FILE", default_value = "reduced.wir")]
    output: PathBuf,
    /// What the failing command must print [default: its first error, whatever the numbers in it]
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// Stop the command after this long; if that stops the first run, the hang is what is kept
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    /// The command that fails. `{}` stands for the module's file, which otherwise comes last
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn reduce(args: &ReduceArgs, sources: &mut Sources) -> Result<(), Failure> {
    let output = Outputs::new([&args.output], [&args.input])?;
    if args.output == Path::new("-") {
        return Err(Failure::Usage("`reduce` rewrites its output as it goes: name a file with -o".into()));
    }
    let module = sources.read_one(&args.input)?.parse()?;
    ir::verify(&module)?;
    let text = ir::print(&module);
    let trial = Trial::first(&args.command, args.message.clone(), args.timeout, &text)?;
    report::to_stderr(&format!("keeping {trial}\n"));

    let lines = text.lines().count();
    let mut reducer = Reducer { trial, module, text, print: ir::print, output };
    reducer.save()?;
    reducer.drop_places()?;
    while reducer.sweep()? {}
    let (left, runs, output) = (reducer.text.lines().count(), reducer.trial.runs, args.output.display());
    report::to_stderr(&format!("reduced {lines} lines to {left} in {runs} runs: {output}\n"));
    Ok(())
}

struct Reducer<'a> {
    trial: Trial<'a>,
    /// The smallest module that fails, and its text.
    module: Module,
    text: String,
    print: fn(&Module) -> String,
    output: Outputs,
}

impl Reducer<'_> {
    fn save(&self) -> Result<(), Diagnostics> {
        self.output.write(&[&self.text])
    }

    /// Source places stay only if the failure needs them.
    fn drop_places(&mut self) -> Result<(), Diagnostics> {
        if self.offer(print_without_locations(&self.module))? {
            self.print = print_without_locations;
        }
        Ok(())
    }

    /// Tries every edit everywhere, and returns whether one was kept.
    fn sweep(&mut self) -> Result<bool, Diagnostics> {
        let mut has_shrunk = false;
        for edit in edits::ALL {
            let mut sites = edit.count_sites(&self.module);
            for batch in std::iter::successors(Some(sites), |&batch| (batch > 1).then(|| batch.div_ceil(2))) {
                // From the end, so that uses go before what they use, and the sites still to come keep their numbers.
                let mut end = sites;
                while end > 0 {
                    let start = end.saturating_sub(batch);
                    let edited = edit.apply(&self.module, start..end);
                    if ir::verify(&edited).is_ok() && self.offer((self.print)(&edited))? {
                        (has_shrunk, sites) = (true, edit.count_sites(&self.module));
                    }
                    end = start.min(sites);
                }
            }
        }
        Ok(has_shrunk)
    }

    /// Keeps a text if it is smaller, which ends the search in time, and still fails.
    fn offer(&mut self, text: String) -> Result<bool, Diagnostics> {
        let size = |text: &str| (text.lines().count(), text.matches('%').count(), text.len());
        if size(&text) >= size(&self.text) || !self.trial.still_fails(&text)? {
            return Ok(false);
        }
        let blame = |errors| Diagnostic::error(format!("a reduced module cannot be read back: {errors}"));
        self.module = ir::parse(trial::FILE, &text).map_err(blame)?;
        self.text = text;
        self.save().map(|()| true)
    }
}
