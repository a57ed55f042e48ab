//! Dumps, remarks and timings, all on standard error.

use crate::inputs::Sources;
use crate::report::{self, Style};
use clap::Args;
use clap::builder::PossibleValuesParser;
use std::time::{Duration, Instant};
use warpline::ir::{self, Module};
use warpline::{Build, Compiler, Diagnostic, Observer, Pass, Snapshot, Stage};

#[derive(Args)]
#[command(next_help_heading = "Looking inside")]
pub struct WatchFlags {
    /// Print the IR after this stage or pass (--timings lists those that run), or after `all`
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = step_names(), hide_possible_values = true)]
    dump_after: Vec<String>,
    /// Verify the IR after each pass, to find one that is at fault
    #[arg(long)]
    verify_each: bool,
    /// Explain the optimiser's decisions
    #[arg(long)]
    remarks: bool,
    /// Print how long each stage and pass took
    #[arg(long)]
    timings: bool,
}

fn step_names() -> PossibleValuesParser {
    let stages = Stage::ALL.iter().map(|stage| stage.name());
    PossibleValuesParser::new(["all"].into_iter().chain(stages).chain(Pass::ALL.iter().map(|pass| pass.name())))
}

impl WatchFlags {
    /// Whether they ask for something that a cached result cannot show.
    pub fn looks_inside(&self) -> bool {
        !self.dump_after.is_empty() || self.remarks || self.verify_each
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
    /// When the last stage ended, if steps are timed. It moves on by the time of each pass and dump, so that a stage
    /// counts only for what it does between them.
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
        let build = if self.flags.verify_each { build.verify_each_pass() } else { build };
        self.end_stage("read");
        let result = action(build.observer(self));
        self.end_stage("emit");
        self.style.print(&std::mem::take(&mut self.remarks), sources);
        result
    }

    /// Ends the last step, which has this name, and prints the timings.
    pub fn finish(mut self, last_step: &'static str) {
        let ran = |name: &str| name == "all" || self.times.iter().any(|&(step, _)| step == name);
        for name in self.flags.dump_after.iter().filter(|name| !ran(name)) {
            report::to_stderr(&format!("warning: `{name}` did not run in this build; --timings lists what does\n"));
        }
        if self.flags.timings {
            self.end_stage(last_step);
            let total = ("total", self.times.iter().map(|&(_, time)| time).sum());
            for (name, time) in self.times.into_iter().chain([total]) {
                report::to_stderr(&format!("{name:<24}{:>9.3} ms\n", time.as_secs_f64() * 1e3));
            }
        }
    }

    fn end_stage(&mut self, name: &'static str) {
        self.charge(name, self.since.map_or(Duration::ZERO, |since| since.elapsed()));
    }

    fn charge(&mut self, name: &'static str, elapsed: Duration) {
        match self.times.iter_mut().find(|(step, _)| *step == name) {
            Some((_, time)) => *time += elapsed,
            None => self.times.push((name, elapsed)),
        }
        self.since = self.since.map(|since| since + elapsed);
    }

    fn dump(&mut self, name: &str, text: impl FnOnce() -> String) {
        if self.flags.dump_after.iter().any(|wanted| wanted == name || wanted == "all") {
            let started = Instant::now();
            report::to_stderr(&format!("; after {name}\n{}\n", text()));
            self.since = self.since.map(|since| since + started.elapsed());
        }
    }
}

impl Observer for Watcher<'_> {
    fn after_stage(&mut self, stage: Stage, module: &Module) {
        self.end_stage(stage.name());
        self.dump(stage.name(), || ir::print(module));
    }

    fn snapshot(&mut self, snapshot: &Snapshot) {
        self.charge(snapshot.pass().name(), snapshot.time().unwrap_or_default());
        self.dump(snapshot.pass().name(), || snapshot.text());
    }

    fn wants_timings(&self) -> bool {
        self.flags.timings
    }

    fn wants_remarks(&self) -> bool {
        self.flags.remarks
    }

    fn remark(&mut self, remark: Diagnostic) {
        self.remarks.push(remark);
    }
}
