//! Which calls are inlined, and when.

use super::{OptLevel, inline_call};
use crate::coro;
use crate::runner::FunctionUnit;
use warpline_ir::analysis::CallGraph;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{FuncId, Inline, Module, Op, SecondaryMap};

/// A function of at most this many values is inlined bottom-up.
pub(super) const SMALL: usize = 300;
/// At `-Os` a function of more values than this is not copied into several callers.
const SMALL_FOR_SIZE: usize = 2 * SMALL;
/// What inlining may add to one kernel, to any other function, and to all kernels together. Each kernel may also
/// take its share of the module's size, so that a function which is called once always fits.
const KERNEL_GROWTH: usize = 60_000;
const FUNCTION_GROWTH: usize = 4000;
const MODULE_GROWTH: usize = 1_000_000;
/// A function that asks to be inlined is inlined bottom-up if two copies fit in any caller. With a larger one, each
/// level of a deep call tree would spend its whole budget and keep the copies.
const SMALL_ON_REQUEST: usize = FUNCTION_GROWTH / 2;

/// When a function is inlined.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Inlining {
    /// It is recursive, asks not to be, is too large to repeat, or has not been optimised yet.
    #[default]
    Never,
    /// Into the functions that are emitted, or split.
    Late,
    /// Into every caller.
    Early,
}

/// What the inliner knows of every function.
pub(super) struct Inliner {
    inlining: SecondaryMap<FuncId, Inlining>,
    /// Each function's [`Body::extra_size`], which is too slow to find for each call.
    extra_size: SecondaryMap<FuncId, usize>,
    kernel_growth: usize,
    /// How many more values and scopes may be offered for inlining bottom-up. Each link of a chain copies the rest.
    early_room: usize,
    has_coroutines: bool,
    /// How often each function is called, if that matters.
    calls: SecondaryMap<FuncId, usize>,
}

impl Inliner {
    pub fn new(module: &Module, has_coroutines: bool, level: OptLevel) -> Self {
        let bodies = module.functions().values().map(|function| &function.body);
        let size: usize = bodies.map(|body| body.num_values() + body.extra_size()).sum();
        let kernels = module.kernels().count().max(1);
        let kernel_growth = (MODULE_GROWTH / kernels).clamp(FUNCTION_GROWTH, KERNEL_GROWTH) + size / kernels;
        let inlining = SecondaryMap::with_capacity(module.functions().len());
        let extra_size = SecondaryMap::with_capacity(module.functions().len());
        let mut calls = SecondaryMap::new();
        for body in module.functions().values().map(|function| &function.body).filter(|_| level == OptLevel::Os) {
            body.placed().filter_map(|value| body[value].func()).for_each(|callee| calls[callee] += 1);
        }
        Self { inlining, extra_size, kernel_growth, early_room: MODULE_GROWTH + 2 * size, has_coroutines, calls }
    }

    /// Lets callers inline a function that is optimised and not recursive.
    pub fn offer(&mut self, module: &Module, func: FuncId) {
        self.measure(module, func);
        let body = &module[func].body;
        let size = body.num_values() + self.extra_size[func];
        let is_urgent = || self.has_coroutines && coro::handles_frames(body);
        let room = self.early_room.checked_sub(size + body.scopes.len());
        self.early_room = room.unwrap_or(0);
        self.inlining[func] = match module[func].inline {
            Inline::Never => Inlining::Never,
            Inline::Auto if size > SMALL_FOR_SIZE && self.calls[func] > 1 && !is_urgent() => Inlining::Never,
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

    /// What inlining may add to a function.
    pub fn budget(&self, f: &FunctionUnit) -> usize {
        let base = if f.module[f.func].kernel.is_some() { self.kernel_growth } else { FUNCTION_GROWTH };
        base + 4 * f.body.num_values()
    }

    /// Inlines the calls that are due at this stage, and the calls that those bring in.
    pub fn inline(&self, f: &mut FunctionUnit, stage: Inlining, budget: &mut usize, scratch: &mut Bump) {
        let (module, body) = (f.module, &mut *f.body);
        let (mut seen, mut has_inlined) = (0, false);
        while seen < body.num_values() {
            let fresh = body.values().skip(seen);
            seen = body.num_values();
            for call in fresh.rev() {
                let (Op::Call | Op::TailCall, Some(callee)) = (body[call].op, body[call].func()) else { continue };
                let cost = module[callee].body.num_values() + self.extra_size[callee];
                let is_due = [Inlining::Early, stage].contains(&self.inlining[callee]);
                if is_due && cost <= *budget && callee != f.func && body.is_placed(call) {
                    (*budget, has_inlined) = (*budget - cost, true);
                    scratch.reset();
                    inline_call(module, body, call, callee, scratch);
                }
            }
        }
        if has_inlined {
            body.resolve_aliases();
        }
    }
}
