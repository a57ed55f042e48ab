//! What is done to one function, by its role: to be inlined, to be split, or to be emitted.

use super::fold::Rules;
use super::promote::Untyped;
use super::work::Work;
use super::{OptLevel, inline_call};
use crate::coro::elide::{Frames, Haste};
use crate::coro::{self, Coroutines, Findings, awaits};
use warpline_ir::analysis::CallGraph;
use warpline_ir::{Body, FuncId, Inline, Module, Op, SecondaryMap};

/// A function of at most this many values is inlined bottom-up.
const SMALL: usize = 300;
/// One of at most this many, with no slot, branch or call, is simplified only where it is inlined.
const TRIVIAL: usize = 12;
/// What inlining may add to one kernel, to any other function, and to all kernels together. Each kernel may also
/// take its share of the module's size, so that a function which is called once always fits.
const KERNEL_GROWTH: usize = 60_000;
const FUNCTION_GROWTH: usize = 4000;
const MODULE_GROWTH: usize = 1_000_000;
/// A function that asks to be inlined is inlined bottom-up if two copies fit in any caller. With a larger one, each
/// level of a deep call tree would spend its whole budget and keep the copies.
const SMALL_ON_REQUEST: usize = FUNCTION_GROWTH / 2;
/// How often calls that have become direct are looked at again.
const MAX_REVISITS: u32 = 16;
/// Each generator in a chain of adaptors takes about three rounds to dissolve.
const MAX_FRAME_ROUNDS: u32 = 48;

/// When a function is inlined.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Inlining {
    /// It is recursive, asks not to be, or has not been optimised yet.
    #[default]
    Never,
    /// Into the functions that are emitted, or split.
    Late,
    /// Into every caller.
    Early,
}

/// What the work on one function needs to know of the others.
pub(super) struct Recipes {
    inlining: SecondaryMap<FuncId, Inlining>,
    /// Each function's [`Body::extra_size`], which is too slow to find for each call.
    extra_size: SecondaryMap<FuncId, usize>,
    kernel_growth: usize,
    /// How many more values and scopes may be offered for inlining bottom-up. Each link of a chain copies the rest.
    early_room: usize,
    pub coroutines: Option<Coroutines>,
}

impl Recipes {
    pub fn new(module: &Module, coroutines: Option<Coroutines>) -> Self {
        let bodies = module.functions().values().map(|function| &function.body);
        let size: usize = bodies.map(|body| body.num_values() + body.extra_size()).sum();
        let kernels = module.kernels().count().max(1);
        let kernel_growth = (MODULE_GROWTH / kernels).clamp(FUNCTION_GROWTH, KERNEL_GROWTH) + size / kernels;
        let inlining = SecondaryMap::with_capacity(module.functions().len());
        let extra_size = SecondaryMap::with_capacity(module.functions().len());
        Self { inlining, extra_size, kernel_growth, early_room: MODULE_GROWTH + 2 * size, coroutines }
    }

    /// Lets callers inline a function that is optimised and not recursive.
    pub fn offer(&mut self, module: &Module, func: FuncId) {
        self.measure(module, func);
        let body = &module[func].body;
        let size = body.num_values() + self.extra_size[func];
        let is_urgent = || self.coroutines.is_some() && coro::handles_frames(body);
        let room = self.early_room.checked_sub(size + body.scopes.len());
        self.early_room = room.unwrap_or(0);
        self.inlining[func] = match module[func].inline {
            Inline::Never => Inlining::Never,
            _ if room.is_none() && !is_urgent() => Inlining::Late,
            Inline::Auto if size > SMALL && !is_urgent() => Inlining::Late,
            _ if size > SMALL_ON_REQUEST && !is_urgent() => Inlining::Late,
            _ => Inlining::Early,
        };
    }

    /// Notes the size of a function whose body has changed.
    pub fn measure(&mut self, module: &Module, func: FuncId) {
        if module[func].kernel.is_none() {
            self.extra_size[func] = module[func].body.extra_size();
        }
    }

    /// Takes back the offers of functions that have turned out to be recursive.
    pub fn withdraw_recursive(&mut self, module: &Module, graph: &CallGraph) {
        for func in module.functions().keys().filter(|&func| graph.is_recursive(func)) {
            self.inlining[func] = Inlining::Never;
        }
    }

    /// Prepares a function for being inlined.
    pub fn optimize_callee(&self, work: &mut Work, findings: &mut Findings) {
        if work.body.num_values() <= TRIVIAL
            && work.body.num_blocks() == 1
            && work.body.slots.is_empty()
            && !has_calls(work.body)
        {
            return;
        }
        let budget = &mut self.growth_of(work);
        work.untyped = Untyped::Keep;
        self.inline_and_settle(work, Inlining::Early, budget);
        self.resolve_frames(work, Haste::EndOfCallee, budget, findings);
        // The inliner skips removed instructions, but copies every slot and scope.
        if work.body.num_values() > SMALL / 2 || !work.body.slots.is_empty() || work.body.scopes.len() > 8 {
            work.compact();
        }
    }

    /// Prepares a coroutine for being split.
    pub fn optimize_coroutine(&self, coroutines: &Coroutines, work: &mut Work, findings: &mut Findings) {
        let budget = &mut self.growth_of(work);
        work.rules = Rules::UnsplitCoroutine;
        awaits::classify(coroutines, work.module, work.func, work.body, findings);
        awaits::sink_saves(coroutines, work.body, work.scratch);
        work.show("awaits");
        self.inline_and_settle(work, Inlining::Late, budget);
        self.resolve_frames(work, Haste::LastChance, budget, findings);
    }

    /// Prepares a function for being emitted.
    pub fn optimize_root(&self, work: &mut Work, findings: &mut Findings) {
        let budget = &mut self.growth_of(work);
        self.inline_and_settle(work, Inlining::Late, budget);
        self.resolve_frames(work, Haste::LastChance, budget, findings);
        if work.level == OptLevel::O2 && !work.optimize_memory(true) {
            self.inline_and_settle(work, Inlining::Late, budget);
            self.resolve_frames(work, Haste::LastChance, budget, findings);
            work.optimize_memory(false);
        }
        self.coroutines.iter().for_each(|coroutines| coroutines.call_dispatchers(work.body));
        work.compact();
    }

    fn growth_of(&self, work: &Work) -> usize {
        let base = if work.module[work.func].kernel.is_some() { self.kernel_growth } else { FUNCTION_GROWTH };
        base + 4 * work.body.num_values()
    }

    /// Inlines and settles until no new call turns up.
    fn inline_and_settle(&self, work: &mut Work, stage: Inlining, budget: &mut usize) {
        for _ in 0..MAX_REVISITS {
            self.inline(work, stage, budget);
            work.settle();
            if !work.has_new_calls {
                break;
            }
        }
    }

    /// Inlines the calls that are due at this stage, and the calls that those bring in.
    fn inline(&self, work: &mut Work, stage: Inlining, budget: &mut usize) {
        let (mut seen, mut has_inlined) = (0, false);
        while seen < work.body.num_values() {
            let fresh = work.body.values().skip(seen);
            seen = work.body.num_values();
            for call in fresh.rev() {
                let (Op::Call | Op::TailCall, Some(callee)) = (work.body[call].op, work.body[call].func()) else {
                    continue;
                };
                let cost = work.module[callee].body.num_values() + self.extra_size[callee];
                let is_due = [Inlining::Early, stage].contains(&self.inlining[callee]);
                if is_due && cost <= *budget && callee != work.func && work.body.is_placed(call) {
                    (*budget, has_inlined) = (*budget - cost, true);
                    work.scratch.reset();
                    inline_call(work.module, work.body, call, callee, work.scratch);
                }
            }
        }
        work.had_new_calls |= std::mem::take(&mut work.has_new_calls);
        if has_inlined {
            work.body.resolve_aliases();
            work.show("inline");
        }
    }

    /// Elides the coroutine frames that a function makes, and inlines their resumes.
    fn resolve_frames(&self, work: &mut Work, haste: Haste, budget: &mut usize, findings: &mut Findings) {
        let Some(coroutines) = self.coroutines.as_ref().filter(|_| coro::handles_frames(work.body)) else { return };
        let mut frames = Frames { coroutines, module: work.module, func: work.func, findings };
        let mut any_settled = false;
        for _ in 0..MAX_FRAME_ROUNDS {
            work.scratch.reset();
            if frames.call_directly(work.body, Haste::Patient, work.scratch) {
                self.inline_and_settle(work, Inlining::Late, budget);
            } else if frames.settle(work.body, Haste::Patient, work.scratch) {
                // A frame that becomes registers may give up the handles of others.
                work.show("elide");
                work.settle();
                any_settled = true;
            } else if haste == Haste::LastChance && frames.call_directly(work.body, haste, work.scratch) {
                self.inline_and_settle(work, Inlining::Late, budget);
            } else {
                break;
            }
        }
        if frames.settle(work.body, haste, work.scratch) {
            work.show("elide");
            work.settle();
            any_settled = true;
        }
        if any_settled {
            work.thread_state_machines();
        }
    }
}

fn has_calls(body: &Body) -> bool {
    body.values().any(|value| body[value].func().is_some())
}
