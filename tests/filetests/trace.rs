//! Watching a build: what the tested pass changed, and what the program computes after each pass.

use crate::file::Expectation;
use crate::launch::StatedLaunch;
use crate::tools::Outcome;
use std::collections::HashSet;
use warpline::ir::{self, Body, FuncId, Module};
use warpline::{Observer, Pass, Snapshot, Stage};
use warpline_ir::Traits;
use warpline_ir::text::print_without_locations;

/// One run of the tested pass.
struct Run {
    /// What it ran on, unless that was the whole module or a shader.
    func: Option<FuncId>,
    text: String,
    has_changed: bool,
}

pub struct Trace<'a> {
    pass: Pass,
    launch: Option<&'a StatedLaunch>,
    /// The text of the module and of each function, after each step so far.
    before: HashSet<String>,
    runs: Vec<Run>,
    /// Whether the program has given its result since the tested pass last left IR.
    is_confirmed: bool,
    /// The first wrong result.
    failure: Option<String>,
}

impl<'a> Trace<'a> {
    pub fn new(pass: Pass, launch: Option<&'a StatedLaunch>) -> Self {
        Self { pass, launch, before: HashSet::new(), runs: Vec::new(), is_confirmed: true, failure: None }
    }

    /// What the pass did, and for each thing that it changed, the text after its last run on that.
    pub fn effect(&self) -> (Expectation, String) {
        let is_last = |at: usize| self.runs[at + 1..].iter().all(|later| later.func != self.runs[at].func);
        let was_changed = |func| self.runs.iter().any(|run| run.func == func && run.has_changed);
        let shown = self.runs.iter().enumerate().filter(|&(at, run)| is_last(at) && was_changed(run.func));
        let texts = Vec::from_iter(shown.map(|(_, run)| run.text.trim_start_matches("wir 1\n\n")));
        match (self.runs.is_empty(), texts.is_empty()) {
            (true, _) => (Expectation::Skipped, String::new()),
            (false, true) => (Expectation::Unchanged, String::new()),
            (false, false) => (Expectation::Text, texts.join("\n")),
        }
    }

    pub fn check_results(self, was_refused: bool) -> Outcome {
        match self.failure {
            Some(failure) => Err(failure),
            None if self.is_confirmed || was_refused || self.launch.is_none() => Ok(()),
            None => Err("the program cannot run after this pass: add the passes that finish its work to `with`".into()),
        }
    }

    fn remember(&mut self, module: &Module) {
        self.before.insert(print_without_locations(module));
        self.before.extend(module.function_ids().map(|func| ir::print_function(module, func, &module[func].body)));
    }

    fn interpret(&mut self, module: &Module, after: Pass) {
        let Some(launch) = self.launch.filter(|_| !is_half_split(module)) else { return };
        let result = launch.run(module);
        if result == launch.result {
            self.is_confirmed = true;
        } else if !(result.starts_with("error") && lacks_definitions(module)) {
            let module = print_without_locations(module);
            self.failure.get_or_insert(format!("after `{}` the result is\n  {result}\nfrom\n{module}", after.name()));
        }
    }
}

impl Observer for Trace<'_> {
    fn after_stage(&mut self, _: Stage, module: &Module) {
        self.remember(module);
    }

    fn snapshot(&mut self, snapshot: &Snapshot) {
        let (text, module) = (snapshot.text(), snapshot.to_module());
        if snapshot.pass() == self.pass {
            self.runs.push(Run { func: None, has_changed: !self.before.contains(&text), text: text.clone() });
            self.is_confirmed &= crate::WRITERS.contains(&self.pass);
        }
        self.before.insert(text);
        if let Some(module) = module {
            self.remember(&module);
            self.interpret(&module, snapshot.pass());
        }
    }

    fn after_pass(&mut self, pass: &'static str, _: &Module, func: FuncId, _: &Body) {
        if let Some(run) = self.runs.last_mut().filter(|_| pass == self.pass.name()) {
            run.func = Some(func);
        }
    }
}

/// The interpreter runs coroutines before `lower-handles`, which declares their dispatchers, and after
/// `finish-coroutines`, which leaves none of their operations.
fn is_half_split(module: &Module) -> bool {
    let bodies = module.function_ids().map(|func| &module[func].body);
    let mut opcodes = bodies.flat_map(|body| body.placed().map(|value| body[value].op));
    lacks_definitions(module) && opcodes.any(|op| op.has(Traits::COROUTINE | Traits::INTERNAL))
}

fn lacks_definitions(module: &Module) -> bool {
    module.function_ids().any(|func| module[func].is_declaration())
}
