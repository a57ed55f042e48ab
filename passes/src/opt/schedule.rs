//! The order in which functions are optimised.
//!
//! Callees come first, and small ones are inlined bottom-up, so each is cleaned once however often it is used. Large
//! ones are inlined top-down, only into the functions that are emitted: a long chain of calls is then copied once.

use super::Settings;
use super::inliner::Inliner;
use super::sequences::Sequence;
use super::work::{Effort, Work};
use crate::coro::elide::{Frames, Haste};
use crate::coro::split::split;
use crate::coro::{self, Coroutine, Coroutines, Findings};
use crate::runner::{FunctionUnit, Pass, Runner};
use warpline_ir::analysis::{CallGraph, for_each_reference};
use warpline_ir::scratch::{Bump, sort_by_number};
use warpline_ir::{Body, Diagnostics, Dispatch, FuncId, Linkage, Module, SecondaryMap, Symbol};

/// With fewer values than this in a batch of functions, starting threads costs more than it saves.
const MIN_PARALLEL_VALUES: usize = 4000;

struct Schedule<'a, 'r> {
    inliner: Inliner,
    coroutines: Option<Coroutines>,
    /// Kernels have a budget apart, so that many small callees take nothing from them.
    kernel_effort: Effort,
    effort: Effort,
    runner: &'a mut Runner<'r>,
    scratch: &'a mut Bump,
    findings: Findings,
    /// Whether a callee's indirect call has become direct, which may close a cycle.
    has_new_calls: bool,
}

/// A function that will be emitted, while it is optimised beside others.
struct Job {
    func: FuncId,
    body: Body,
    findings: Findings,
    outcome: Result<(), Diagnostics>,
}

pub(super) fn optimize_module(
    module: &mut Module,
    settings: &Settings,
    runner: &mut Runner,
    scratch: &mut Bump,
) -> Result<Vec<Coroutine>, Diagnostics> {
    let wants_remarks = runner.wants_remarks();
    let coroutines = runner.try_run(Pass::LowerHandles, module, |module| Coroutines::find(module, wants_remarks))?;
    let shared_by = |functions| Effort { level: settings.level, copies: settings.copies, functions };
    let mut schedule = Schedule {
        inliner: Inliner::new(module, coroutines.is_some(), settings.level),
        coroutines,
        kernel_effort: shared_by(module.kernels().count()),
        effort: shared_by(module.functions().values().filter(|function| function.body.num_blocks() > 1).count()),
        runner,
        scratch,
        findings: Findings::default(),
        has_new_calls: false,
    };
    let graph_memory = Bump::new();
    let graph = CallGraph::new(module, &graph_memory);
    for &func in graph.callees_first() {
        for piece in schedule.split_if_coroutine(module, func)? {
            schedule.optimize_callee(module, piece, false)?;
        }
        if module[func].kernel.is_none() && !module[func].body.is_empty() {
            schedule.optimize_callee(module, func, graph.is_recursive(func))?;
        }
    }
    if schedule.has_new_calls {
        schedule.inliner.withdraw_recursive(module, &CallGraph::new(module, &graph_memory));
    }

    let mut roots = Roots::new(module);
    while !roots.next.is_empty() {
        schedule.optimize_roots(module, &mut roots)?;
        schedule.add_dispatch_targets(module, &mut roots);
    }
    let Schedule { coroutines: Some(coroutines), findings, runner, scratch, .. } = schedule else {
        return Ok(Vec::new());
    };
    runner.run(Pass::FinishCoroutines, module, |module| {
        finish_coroutines(module, &coroutines, &findings.dispatched, &roots, scratch);
    })?;
    findings.remarks.into_iter().for_each(|remark| runner.remark(remark));
    Ok(coroutines.split)
}

impl Schedule<'_, '_> {
    /// Returns the functions that a split added.
    fn split_if_coroutine(&mut self, module: &mut Module, func: FuncId) -> Result<Vec<FuncId>, Diagnostics> {
        let Some(coroutines) = self.coroutines.as_mut().filter(|_| coro::is_unsplit(&module[func].body)) else {
            return Ok(Vec::new());
        };
        module.with_body(func, |module, body| {
            let work = Work::new(FunctionUnit { module, func, body }, self.effort, self.runner, self.scratch);
            Sequence::new(work, &self.inliner, Some(coroutines), &mut self.findings).optimize_coroutine(coroutines)
        })?;
        self.scratch.reset();
        self.runner
            .try_run(Pass::Split, module, |module| split(coroutines, module, func, &mut self.findings, self.scratch))
    }

    fn optimize_callee(&mut self, module: &mut Module, func: FuncId, is_recursive: bool) -> Result<(), Diagnostics> {
        self.has_new_calls |= module.with_body(func, |module, body| {
            let work = Work::new(FunctionUnit { module, func, body }, self.effort, self.runner, self.scratch);
            Sequence::new(work, &self.inliner, self.coroutines.as_ref(), &mut self.findings).optimize_callee()
        })?;
        self.coroutines.iter_mut().for_each(|coroutines| coroutines.summarize(module, func, self.scratch));
        let calls_itself = |body: &Body| body.placed().any(|value| body[value].func() == Some(func));
        let is_recursive = is_recursive || (self.has_new_calls && calls_itself(&module[func].body));
        if !is_recursive {
            self.inliner.offer(module, func);
        }
        Ok(())
    }

    /// Optimises the roots that have been found so far, side by side, and finds those that they refer to.
    fn optimize_roots(&mut self, module: &mut Module, roots: &mut Roots) -> Result<(), Diagnostics> {
        let mut batch = Vec::from_iter(roots.next.drain(..).map(|func| {
            // A kernel is never inlined, so the module can do without its body meanwhile.
            let function = &mut module[func];
            let body =
                if function.kernel.is_some() { std::mem::take(&mut function.body) } else { function.body.clone() };
            Job { func, body, findings: Findings::default(), outcome: Ok(()) }
        }));
        let optimize = |job: &mut Job, runner: &mut Runner, scratch: &mut Bump| {
            let effort = if module[job.func].kernel.is_some() { self.kernel_effort } else { self.effort };
            let work = Work::new(FunctionUnit { module, func: job.func, body: &mut job.body }, effort, runner, scratch);
            job.outcome =
                Sequence::new(work, &self.inliner, self.coroutines.as_ref(), &mut job.findings).optimize_root();
        };
        let values: usize = batch.iter().map(|job| job.body.num_values()).sum();
        match self.runner.for_threads().filter(|_| batch.len() > 1 && values >= MIN_PARALLEL_VALUES) {
            Some(runner) => crate::parallel::for_each(&mut batch, |job, scratch| optimize(job, &mut runner(), scratch)),
            None => batch.iter_mut().for_each(|job| optimize(job, self.runner, self.scratch)),
        }
        for Job { func, body, findings, outcome } in batch {
            outcome?;
            module[func].body = body;
            self.inliner.measure(module, func);
            if !findings.dispatched.is_empty() {
                module[func].dispatch.get_or_insert(Dispatch::Frames);
            }
            self.findings.remarks.extend(findings.remarks);
            self.findings.dispatched.extend(findings.dispatched);
            roots.add_references(module, func);
        }
        Ok(())
    }

    /// Makes roots of the coroutine pieces that a dispatcher in use will call.
    fn add_dispatch_targets(&mut self, module: &Module, roots: &mut Roots) {
        let Some(coroutines) = &self.coroutines else { return };
        sort_by_number(&mut self.findings.dispatched, |&number| number);
        self.findings.dispatched.dedup();
        for (dispatcher, targets) in coroutines.dispatch_targets(&self.findings.dispatched) {
            if roots.found[dispatcher] {
                targets.into_iter().for_each(|target| roots.add(module, target.into()));
            }
        }
    }
}

/// Defines the dispatchers, and leaves no coroutine operation even in the functions that nothing uses.
fn finish_coroutines(
    module: &mut Module,
    coroutines: &Coroutines,
    dispatched: &[u32],
    roots: &Roots,
    scratch: &mut Bump,
) {
    coroutines.define_dispatchers(module, dispatched);
    for func in module.functions().keys().filter(|&func| !roots.found[func]) {
        scratch.reset();
        module.with_body(func, |module, body| {
            let mut frames = Frames { coroutines, module, func, findings: &mut Findings::default() };
            frames.decide(body, Haste::LastChance, scratch);
            coroutines.call_dispatchers(body);
        });
    }
    module.functions_mut().for_each(|(_, function)| coro::locals::keep_all_in_frames(&mut function.body));
}

/// The functions that will be emitted, as they are found.
struct Roots {
    found: SecondaryMap<FuncId, bool>,
    next: Vec<FuncId>,
}

impl Roots {
    fn new(module: &Module) -> Self {
        let mut roots = Self { found: SecondaryMap::new(), next: Vec::new() };
        for (func, function) in module.functions() {
            if function.kernel.is_some() || matches!(function.linkage, Linkage::External | Linkage::Weak) {
                roots.add(module, func.into());
            }
        }
        module.globals().values().flat_map(|global| &global.relocs).for_each(|reloc| roots.add(module, reloc.target));
        roots
    }

    fn add(&mut self, module: &Module, symbol: Symbol) {
        if let Symbol::Func(func) = symbol
            && !std::mem::replace(&mut self.found[func], true)
            && !module[func].is_declaration()
        {
            self.next.push(func);
        }
    }

    fn add_references(&mut self, module: &Module, func: FuncId) {
        for_each_reference(&module[func].body, |symbol, _, _| self.add(module, symbol));
    }
}
