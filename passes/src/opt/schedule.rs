//! The order in which functions are optimised.
//!
//! Callees come first, and small ones are inlined bottom-up, so each is cleaned once however often it is used. Large
//! ones are inlined top-down, only into the functions that are emitted: a long chain of calls is then copied once.

use super::recipes::Recipes;
use super::work::{Effort, Work};
use super::{Observer, Report, Settings};
use crate::coro::elide::{Frames, Haste};
use crate::coro::split::split;
use crate::coro::{self, Coroutines, Findings};
use warpline_ir::analysis::{CallGraph, for_each_reference};
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Diagnostics, FuncId, Linkage, Module, SecondaryMap, Symbol};

/// With fewer values than this in a batch of functions, starting threads costs more than it saves.
const LEAST_PARALLEL_VALUES: usize = 4000;

struct Schedule<'a, 'o> {
    recipes: Recipes,
    /// Kernels have a budget apart, so that many small callees take nothing from them.
    kernel_effort: Effort,
    effort: Effort,
    observer: Option<Observer<'o>>,
    scratch: &'a mut Bump,
    findings: Findings,
    /// Whether a callee's indirect call has become direct, which may close a cycle.
    has_new_calls: bool,
}

pub(super) fn optimize_module(
    module: &mut Module,
    settings: &Settings,
    observer: Option<Observer>,
    scratch: &mut Bump,
) -> Result<Report, Diagnostics> {
    let coroutines = Coroutines::find(module, settings.remarks)?;
    let recipes = Recipes::new(module, coroutines);
    let shared_by = |sharers| Effort { level: settings.level, copies: settings.copies, sharers };
    let mut schedule = Schedule {
        recipes,
        kernel_effort: shared_by(module.kernels().count()),
        effort: shared_by(module.functions().values().filter(|function| function.body.num_blocks() > 1).count()),
        observer,
        scratch,
        findings: Findings::default(),
        has_new_calls: false,
    };
    let graph_memory = Bump::new();
    let graph = CallGraph::new(module, &graph_memory);
    for &func in graph.callees_first() {
        for piece in schedule.split_if_coroutine(module, func)? {
            schedule.optimize_callee(module, piece, false);
        }
        if module[func].kernel.is_none() && !module[func].body.is_empty() {
            schedule.optimize_callee(module, func, graph.is_recursive(func));
        }
    }
    if schedule.has_new_calls {
        schedule.recipes.withdraw_recursive(module, &CallGraph::new(module, &graph_memory));
    }

    let mut roots = Roots::new(module);
    while !roots.next.is_empty() {
        schedule.optimize_roots(module, &mut roots);
        schedule.add_dispatch_targets(module, &mut roots);
    }
    schedule.finish_coroutines(module, &roots);
    let coroutines = schedule.recipes.coroutines.map(|coroutines| coroutines.split).unwrap_or_default();
    Ok(Report { remarks: schedule.findings.remarks, coroutines })
}

impl Schedule<'_, '_> {
    /// Returns the functions that a split added.
    fn split_if_coroutine(&mut self, module: &mut Module, func: FuncId) -> Result<Vec<FuncId>, Diagnostics> {
        let Some(coroutines) = self.recipes.coroutines.as_ref().filter(|_| coro::is_unsplit(&module[func].body)) else {
            return Ok(Vec::new());
        };
        module.with_body(func, |module, body| {
            let work = &mut Work::new((module, func, body), self.effort, self.observer.as_mut(), self.scratch);
            self.recipes.optimize_coroutine(coroutines, work, &mut self.findings);
        });
        self.scratch.reset();
        let Some(coroutines) = &mut self.recipes.coroutines else { return Ok(Vec::new()) };
        let pieces = split(coroutines, module, func, &mut self.findings, self.scratch)?;
        if let Some(observer) = &mut self.observer {
            pieces.iter().chain([&func]).for_each(|&piece| observer("split", module, piece, &module[piece].body));
        }
        Ok(pieces)
    }

    fn optimize_callee(&mut self, module: &mut Module, func: FuncId, is_recursive: bool) {
        module.with_body(func, |module, body| {
            let work = &mut Work::new((module, func, body), self.effort, self.observer.as_mut(), self.scratch);
            self.recipes.optimize_callee(work, &mut self.findings);
            self.has_new_calls |= work.had_new_calls;
        });
        self.recipes.coroutines.iter_mut().for_each(|coroutines| coroutines.summarize(module, func, self.scratch));
        let calls_itself = |body: &Body| body.placed().any(|value| body[value].func() == Some(func));
        let is_recursive = is_recursive || (self.has_new_calls && calls_itself(&module[func].body));
        if !is_recursive {
            self.recipes.offer(module, func);
        }
    }

    /// Optimises the roots that have been found so far, side by side, and finds those that they refer to.
    fn optimize_roots(&mut self, module: &mut Module, roots: &mut Roots) {
        // A kernel is never inlined, so the module can do without its body meanwhile.
        let take = |func: FuncId| match module[func].kernel {
            Some(_) => (func, std::mem::take(&mut module[func].body), Findings::default()),
            None => (func, module[func].body.clone(), Findings::default()),
        };
        let mut batch: Vec<_> = roots.next.drain(..).map(take).collect();
        let optimize = |(func, body, findings): &mut (FuncId, Body, Findings),
                        observer: Option<&mut Observer>,
                        scratch: &mut Bump| {
            let effort = if module[*func].kernel.is_some() { self.kernel_effort } else { self.effort };
            self.recipes.optimize_root(&mut Work::new((module, *func, body), effort, observer, scratch), findings);
        };
        let values: usize = batch.iter().map(|(_, body, _)| body.num_values()).sum();
        if self.observer.is_none() && batch.len() > 1 && values >= LEAST_PARALLEL_VALUES {
            crate::parallel::for_each(&mut batch, |job, scratch| optimize(job, None, scratch));
        } else {
            batch.iter_mut().for_each(|job| optimize(job, self.observer.as_mut(), self.scratch));
        }
        for (func, body, findings) in batch {
            module[func].body = body;
            self.recipes.measure(module, func);
            self.findings.remarks.extend(findings.remarks);
            self.findings.dispatched.extend(findings.dispatched);
            roots.add_references(module, func);
        }
    }

    /// Makes roots of the coroutine pieces that a dispatcher in use will call.
    fn add_dispatch_targets(&mut self, module: &Module, roots: &mut Roots) {
        let Some(coroutines) = &self.recipes.coroutines else { return };
        self.findings.dispatched.sort_unstable();
        self.findings.dispatched.dedup();
        for (dispatcher, targets) in coroutines.dispatch_targets(&self.findings.dispatched) {
            if roots.found[dispatcher] {
                targets.into_iter().for_each(|target| roots.add(module, target.into()));
            }
        }
    }

    /// Defines the dispatchers, and leaves no coroutine operation even in the functions that nothing uses.
    fn finish_coroutines(&mut self, module: &mut Module, roots: &Roots) {
        let Some(coroutines) = &self.recipes.coroutines else { return };
        coroutines.define_dispatchers(module, &self.findings.dispatched);
        for func in module.functions().keys().filter(|&func| !roots.found[func]) {
            self.scratch.reset();
            module.with_body(func, |module, body| {
                Frames { coroutines, module, func, findings: &mut Findings::default() }.settle(
                    body,
                    Haste::LastChance,
                    self.scratch,
                );
                coroutines.call_dispatchers(body);
            });
        }
        module.functions_mut().for_each(|(_, function)| coro::locals::keep_all_in_frames(&mut function.body));
    }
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
