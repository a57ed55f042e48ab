//! The optimiser.

mod alias;
mod clean_cfg;
mod dead_code;
mod flow;
mod fold;
mod forward;
mod hoist;
mod inline;
mod origins;
mod promote;
mod recipes;
mod rehearse;
mod replicate;
mod scalarize;
mod schedule;
mod simplify;
mod spaces;
mod strides;
mod thread;
mod unroll;
mod unroll_partially;
mod work;

pub(crate) use fold::split_offset;
pub use inline::inline_call;
pub use replicate::variable_for;
pub(crate) use spaces::is_address;

use crate::coro::Coroutine;
use flow::Flow;
use warpline_ir::scratch::{self, Bump};
use warpline_ir::{Body, Diagnostic, Diagnostics, Flags, FuncId, Module, Shape};

/// How hard the optimiser works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OptLevel {
    /// Only the inlining, folding and promotion to registers that targets need.
    O0,
    /// Everything.
    #[default]
    O2,
}

/// When loops are copied, to unroll or to guard them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LoopCopies {
    /// Wherever that makes the code faster.
    #[default]
    Eager,
    /// Only where the copies are few, or free an array from memory. A shader's driver does the rest itself.
    Sparing,
}

/// Is shown a function after each pass, with the pass's name. The module lacks that function's body meanwhile.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, &Module, FuncId, &Body);

/// What the optimiser may do.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// How hard it works.
    pub level: OptLevel,
    /// When it copies loops.
    pub copies: LoopCopies,
    /// Whether every float operation gets every fast-math flag.
    pub fast_math: bool,
    /// Whether to explain its decisions.
    pub remarks: bool,
}

/// What the optimiser has to tell.
#[derive(Debug, Default)]
pub struct Report {
    /// Its decisions, if the settings ask for them.
    pub remarks: Vec<Diagnostic>,
    /// The coroutines, as they were split.
    pub coroutines: Vec<Coroutine>,
}

/// Optimises a linked module, callees first, and splits its coroutines. No vector is left in it but in the
/// signatures of kernels. Functions that nothing uses any more stay, for the linker to drop.
pub fn optimize(module: &mut Module, settings: &Settings, observer: Option<Observer>) -> Result<Report, Diagnostics> {
    let mut scratch = scratch::for_passes();
    scalarize::scalarize(module, &mut scratch);
    if settings.fast_math {
        module.functions_mut().for_each(|(_, function)| allow_fast_math(&mut function.body));
    }
    schedule::optimize_module(module, settings, observer, &mut scratch)
}

fn allow_fast_math(body: &mut Body) {
    for value in body.values() {
        if matches!(body[value].op.shape(), Shape::FloatUnary | Shape::FloatBinary | Shape::FloatTernary) {
            body[value].flags |= Flags::FAST;
        }
    }
}

/// Optimises one body again, after a back end has inlined into it: promotes slots, folds and cleans up.
pub fn optimize_body(module: &Module, func: FuncId, body: &mut Body, level: OptLevel) {
    let mut scratch = scratch::for_passes();
    body.resolve_aliases();
    let effort = work::Effort { level, copies: LoopCopies::Sparing, sharers: module.functions().len() };
    let mut work = work::Work::new((module, func, body), effort, None, &mut scratch);
    work.settle();
    work.compact();
}

/// Makes counted loops run several rounds at a time. It is a back end's to call, as it pays only where the next
/// compiler does not do it, and makes the code harder to read. It resets `scratch`.
pub fn unroll_partially(module: &Module, body: &mut Body, scratch: &mut Bump) {
    scratch.reset();
    let mut flow = Flow::new(body, scratch);
    let mut loops = flow.loops(body, scratch);
    let has_new_pointers = strides::walk_with_pointers(body, &flow, &loops, scratch);
    if has_new_pointers {
        flow = Flow::new(body, scratch);
        loops = flow.loops(body, scratch);
    }
    if unroll_partially::unroll_counted_loops(module, body, &flow, &loops, scratch) || has_new_pointers {
        scratch.reset();
        let flow = Flow::new(body, scratch);
        let done = simplify::simplify(module, body, &flow, fold::Rules::All, scratch);
        let flow = if done.branches { Flow::new(body, scratch) } else { flow };
        dead_code::remove_dead_code(body, &flow.cfg, scratch);
    }
    scratch.reset();
}

/// Folds, numbers values and removes dead code. It never copies a block, and brings in no new type, nor any opcode
/// beyond plain integer arithmetic, so a legal body stays legal.
pub fn tidy(module: &Module, body: &mut Body, scratch: &Bump) {
    body.resolve_aliases();
    let flow = Flow::new(body, scratch);
    let done = simplify::simplify(module, body, &flow, fold::Rules::KeepLegal, scratch);
    let flow = if done.branches { Flow::new(body, scratch) } else { flow };
    dead_code::remove_dead_code(body, &flow.cfg, scratch);
    clean_cfg::clean_cfg(body, &flow.cfg, clean_cfg::Selects::Avoid, scratch);
}
