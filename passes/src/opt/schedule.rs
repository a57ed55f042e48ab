//! The order in which functions are optimised, and what is inlined where.
//!
//! Small functions are optimised first and inlined bottom-up, so each is cleaned once however often it is used. Large
//! ones are inlined top-down, only into the functions that are emitted: a long chain of calls is then copied once.

use super::promote::Untyped;
use super::work::Work;
use super::{Observer, OptLevel, Report, Settings, inline_call};
use warpline_ir::analysis::{CallGraph, for_each_reference};
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Diagnostics, FuncId, Inline, Linkage, Module, Op, SecondaryMap, Symbol};

/// A function of at most this many values is inlined bottom-up.
const SMALL: usize = 300;
/// What inlining may add to one kernel, to any other function, and to all kernels together. Each may also take its
/// share of the module's size, so that a function which is called once always fits.
const KERNEL_GROWTH: usize = 60_000;
const FUNCTION_GROWTH: usize = 4000;
const MODULE_GROWTH: usize = 1_000_000;
/// How often calls that have become direct are looked at again.
const MOST_REVISITS: u32 = 16;
/// With fewer values than this in a batch of functions, starting threads costs more than it saves.
const LEAST_PARALLEL_VALUES: usize = 4000;

/// What the inliner knows of each function.
pub(crate) struct Inliner {
    /// Whether a function has been optimised, is not recursive, and may be inlined.
    pub ready: SecondaryMap<FuncId, bool>,
    kernel_growth: usize,
}

impl Inliner {
    /// Inlines the calls of functions with at most `largest` values, and the calls that those bring in.
    pub fn inline(&self, work: &mut Work, largest: usize, budget: &mut usize) {
        let (mut seen, size) = (0, work.body.num_values());
        while seen < work.body.num_values() {
            let fresh = work.body.values().skip(seen);
            seen = work.body.num_values();
            for call in fresh.rev() {
                let (Op::Call | Op::TailCall, Some(callee)) = (work.body[call].op, work.body[call].func()) else {
                    continue;
                };
                let cost = work.module[callee].body.num_values();
                let fits = cost <= *budget && (cost <= largest || work.module[callee].inline == Inline::Always);
                if fits && self.ready[callee] && callee != work.func && cost != 0 && work.body.is_placed(call) {
                    *budget -= cost;
                    work.scratch.reset();
                    inline_call(work.module, work.body, call, callee, work.scratch);
                }
            }
        }
        work.has_new_calls = false;
        if work.body.num_values() != size {
            work.body.resolve_aliases();
            work.show("inline");
        }
    }

    /// Inlines and settles until no new call turns up.
    fn inline_and_settle(&self, work: &mut Work, largest: usize, budget: &mut usize) {
        for _ in 0..MOST_REVISITS {
            self.inline(work, largest, budget);
            work.settle();
            if !work.has_new_calls {
                break;
            }
        }
    }

    fn growth_of(&self, work: &Work) -> usize {
        let base = if work.module[work.func].kernel.is_some() { self.kernel_growth } else { FUNCTION_GROWTH };
        base + 4 * work.body.num_values()
    }

    /// Prepares a function for being inlined.
    fn optimize_callee(&self, work: &mut Work) {
        work.untyped = Untyped::Keep;
        self.inline_and_settle(work, SMALL, &mut self.growth_of(work));
        work.compact();
    }

    /// Prepares a function for being emitted.
    fn optimize_root(&self, work: &mut Work) {
        let mut budget = self.growth_of(work);
        self.inline_and_settle(work, usize::MAX, &mut budget);
        if work.level == OptLevel::O2 {
            work.optimize_memory();
            if work.has_new_calls {
                self.inline_and_settle(work, usize::MAX, &mut budget);
                work.optimize_memory();
            }
            work.hoist();
        }
        work.compact();
    }
}

pub(super) fn optimize_module(
    module: &mut Module,
    settings: &Settings,
    mut observer: Option<Observer>,
    scratch: &mut Bump,
) -> Result<Report, Diagnostics> {
    let graph_memory = Bump::new();
    let graph = CallGraph::new(module, &graph_memory);
    let size: usize = module.functions().values().map(|function| function.body.num_values()).sum();
    let kernels = module.kernels().count().max(1);
    let kernel_growth = (MODULE_GROWTH / kernels).clamp(FUNCTION_GROWTH, KERNEL_GROWTH) + size / kernels;
    let mut inliner = Inliner { ready: SecondaryMap::with_capacity(module.functions().len()), kernel_growth };
    for &func in graph.callees_first() {
        if module[func].kernel.is_none() && !module[func].body.is_empty() {
            module.with_body(func, |module, body| {
                inliner.optimize_callee(&mut Work::new(
                    (module, func, body),
                    settings.level,
                    observer.as_mut(),
                    scratch,
                ));
            });
            inliner.ready[func] = !graph.is_recursive(func) && module[func].inline != Inline::Never;
        }
    }

    let mut roots = Roots::new(module);
    while !roots.next.is_empty() {
        // A kernel is never inlined, so the module can do without its body meanwhile.
        let take = |func: FuncId| match module[func].kernel {
            Some(_) => (func, std::mem::take(&mut module[func].body)),
            None => (func, module[func].body.clone()),
        };
        let mut batch: Vec<_> = roots.next.drain(..).map(take).collect();
        let optimize = |(func, body): &mut (FuncId, Body), observer: Option<&mut Observer>, scratch: &mut Bump| {
            inliner.optimize_root(&mut Work::new((module, *func, body), settings.level, observer, scratch));
        };
        let values: usize = batch.iter().map(|(_, body)| body.num_values()).sum();
        if observer.is_none() && values >= LEAST_PARALLEL_VALUES {
            crate::parallel::for_each(&mut batch, |job, scratch| optimize(job, None, scratch));
        } else {
            batch.iter_mut().for_each(|job| optimize(job, observer.as_mut(), scratch));
        }
        for (func, body) in batch {
            roots.add_references(module, &body);
            module[func].body = body;
        }
    }
    Ok(Report::default())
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
            && !module[func].body.is_empty()
            && !std::mem::replace(&mut self.found[func], true)
        {
            self.next.push(func);
        }
    }

    fn add_references(&mut self, module: &Module, body: &Body) {
        for_each_reference(body, |symbol, _, _| self.add(module, symbol));
    }
}
