//! Dumps, remarks and timings, all on standard error.

use crate::inputs::Sources;
use crate::report::{self, Style};
use clap::Args;
use std::time::{Duration, Instant};
use warpline::ir::{self, Body, FuncId, Module};
use warpline::{Build, Compiler, Diagnostic, Observer, Stage};

#[derive(Args, Debug, Default, PartialEq)]
#[command(next_help_heading = "Looking inside")]
pub struct WatchFlags {
    /// Print the IR after this stage or optimiser pass (--timings lists them), or after `all`
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    dump_after: Vec<String>,
    /// Explain the optimiser's decisions
    #[arg(long)]
    remarks: bool,
    /// Print how long each stage and pass took
    #[arg(long)]
    timings: bool,
}

impl WatchFlags {
    /// Whether they ask for something that a cached result cannot show.
    pub fn looks_inside(&self) -> bool {
        !self.dump_after.is_empty() || self.remarks
    }

    /// Starts the clock.
    pub fn start(&self, style: Style) -> Watcher<'_> {
        Watcher { flags: self, style, since: self.timings.then(Instant::now), times: Vec::new(), remarks: Vec::new() }
    }
}

/// Prints what the flags ask for.
pub struct Watcher<'a> {
    flags: &'a WatchFlags,
    style: Style,
    /// When the last step ended, if steps are timed.
    since: Option<Instant>,
    /// Each step that has run, in order of its first end.
    times: Vec<(&'static str, Duration)>,
    remarks: Vec<Diagnostic>,
}

impl Watcher<'_> {
    /// Gives `action` a build of the inputs, and watches it.
    pub fn watch<T>(&mut self, compiler: &Compiler, sources: &Sources, action: impl FnOnce(Build) -> T) -> T {
        let build = compiler.build(&sources.inputs);
        if !self.flags.looks_inside() && !self.flags.timings {
            return action(build);
        }
        self.step("read", None);
        let result = action(build.observer(self));
        self.step("emit", None);
        self.style.print(&std::mem::take(&mut self.remarks), sources);
        result
    }

    /// Ends the last step, which has this name, and prints the timings.
    pub fn finish(mut self, last_step: &'static str) {
        let ran = |name: &str| name == "all" || self.times.iter().any(|&(step, _)| step == name);
        for name in self.flags.dump_after.iter().filter(|name| !ran(name)) {
            report::to_stderr(&format!(
                "warning: no stage or pass called `{name}` ran; --timings lists those that do\n"
            ));
        }
        if self.flags.timings {
            self.step(last_step, None);
            let total = ("total", self.times.iter().map(|&(_, time)| time).sum());
            for (name, time) in self.times.into_iter().chain([total]) {
                report::to_stderr(&format!("{name:<20}{:>9.3} ms\n", time.as_secs_f64() * 1e3));
            }
        }
    }

    fn step(&mut self, name: &'static str, dump: Option<&dyn Fn() -> String>) {
        let elapsed = self.since.map_or(Duration::ZERO, |since| since.elapsed());
        match self.times.iter_mut().find(|(step, _)| *step == name) {
            Some((_, time)) => *time += elapsed,
            None => self.times.push((name, elapsed)),
        }
        if let Some(dump) = dump.filter(|_| self.flags.dump_after.iter().any(|pass| pass == name || pass == "all")) {
            report::to_stderr(&format!("; after {name}\n{}\n", dump()));
        }
        self.since = self.since.map(|_| Instant::now());
    }
}

impl Observer for Watcher<'_> {
    fn after_stage(&mut self, stage: Stage, module: &Module) {
        self.step(stage.name(), Some(&|| ir::print(module)));
    }

    fn after_pass(&mut self, pass: &'static str, module: &Module, func: FuncId, body: &Body) {
        self.step(pass, Some(&|| ir::print_function(module, func, body)));
    }

    fn wants_remarks(&self) -> bool {
        self.flags.remarks
    }

    fn remark(&mut self, remark: Diagnostic) {
        self.remarks.push(remark);
    }
}
