//! The optimiser.

mod alias;
mod by_value;
mod clean_cfg;
mod dead_code;
mod flow;
mod fold;
mod forward;
mod hoist;
mod inline;
mod inliner;
mod partial_eval;
mod promote;
mod replicate;
mod scalarize;
mod schedule;
mod sequences;
mod simplify;
mod spaces;
mod strength_reduce;
mod thread;
mod unroll;
mod unroll_partially;
mod work;

pub use by_value::copy_by_value_params;
pub use inline::inline_call;
pub use replicate::variable_for;
pub use spaces::answer_space_tests;

use crate::coro::Coroutine;
use crate::runner::{FunctionUnit, Pass, Runner};
use flow::Flow;
use warpline_ir::analysis::{Cfg, remove_unreachable_blocks};
use warpline_ir::scratch::{self, Bump};
use warpline_ir::{Body, Diagnostics, Flags, Module};

/// How hard the optimiser works.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OptLevel {
    /// Only the inlining, folding and promotion to registers that targets need.
    O0,
    /// Everything.
    #[default]
    O2,
    /// All that makes the code no larger, so that a driver compiles it sooner.
    Os,
}

/// When loops are copied, to unroll or to guard them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LoopCopies {
    /// Wherever that makes the code faster.
    #[default]
    Eager,
    /// Only where the copies are few, or free an array from memory. A shader's driver does the rest itself.
    Sparing,
    /// Only where the code becomes no larger.
    Free,
}

/// What the optimiser may do.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// How hard it works.
    pub level: OptLevel,
    /// When it copies loops.
    pub copies: LoopCopies,
    /// Whether every float operation gets every fast-math flag.
    pub fast_math: bool,
}

/// Optimises a linked module, callees first, and returns its coroutines as they were split. No vector is left in it but
/// in the signatures of kernels. Functions that nothing uses any more stay, for the linker to drop.
pub fn optimize(module: &mut Module, settings: &Settings, runner: &mut Runner) -> Result<Vec<Coroutine>, Diagnostics> {
    let mut scratch = scratch::for_passes();
    runner.run(Pass::Scalarize, module, |module| scalarize::scalarize(module, &mut scratch))?;
    if settings.fast_math {
        runner.run(Pass::FastMath, module, |module| {
            module.functions_mut().for_each(|(_, function)| allow_fast_math(&mut function.body));
        })?;
    }
    schedule::optimize_module(module, settings, runner, &mut scratch)
}

fn allow_fast_math(body: &mut Body) {
    for value in body.values() {
        let inst = &mut body[value];
        if inst.op.takes_float_flags() {
            let is_exact = inst.flags.contains(Flags::EXACT);
            inst.flags |= if is_exact { Flags::FAST - Flags::REASSOC - Flags::CONTRACT } else { Flags::FAST };
        }
    }
}

/// Optimises one body again, after a later step has changed much of it: promotes slots, folds and cleans up.
pub fn optimize_body(function: FunctionUnit, level: OptLevel, runner: &mut Runner) -> Result<(), Diagnostics> {
    let mut scratch = scratch::for_passes();
    function.body.resolve_aliases();
    let effort = work::Effort { level, copies: LoopCopies::Sparing, functions: function.module.functions().len() };
    let mut work = work::Work::new(function, effort, runner, &mut scratch);
    work.simplify_to_fixed_point()?;
    work.compact()
}

/// Makes counted loops run several iterations at a time. It is a back end's to call, as it pays only where the next
/// compiler does not do it, and makes the code harder to read. It resets `scratch`.
pub fn unroll_partially(f: &mut FunctionUnit, runner: &mut Runner, scratch: &mut Bump) -> Result<(), Diagnostics> {
    scratch.reset();
    let mut flow = Flow::new(f.body, scratch);
    let mut loops = flow.loops(f.body, scratch);
    let has_new_pointers =
        runner.run(Pass::StrengthReduce, f, |f| strength_reduce::reduce_addresses(f.body, &flow, &loops, scratch))?;
    if has_new_pointers {
        flow = Flow::new(f.body, scratch);
        loops = flow.loops(f.body, scratch);
    }
    let has_unrolled = runner.run(Pass::UnrollPartially, f, |f| {
        unroll_partially::unroll_counted_loops(f.module, f.body, &flow, &loops, |_, _, _| true, scratch)
    })?;
    if has_unrolled || has_new_pointers {
        scratch.reset();
        fold_copies(f, runner, scratch)?;
    }
    scratch.reset();
    Ok(())
}

/// Unrolls only the loops that read buffers for a number of iterations which a shader's driver cannot know.
pub fn overlap_loads(f: &mut FunctionUnit, runner: &mut Runner, scratch: &Bump) -> Result<(), Diagnostics> {
    let flow = Flow::new(f.body, scratch);
    let loops = flow.loops(f.body, scratch);
    let has_unrolled = runner.run(Pass::UnrollPartially, f, |f| {
        let is_wanted = |body: &Body, this, test: &_| unroll_partially::waits_on_buffers(body, &loops, this, test);
        unroll_partially::unroll_counted_loops(f.module, f.body, &flow, &loops, is_wanted, scratch)
    })?;
    if has_unrolled {
        fold_copies(f, runner, scratch)?;
        let cfg = Cfg::new(f.body, scratch);
        remove_unreachable_blocks(f.body, &cfg);
    }
    Ok(())
}

fn fold_copies(f: &mut FunctionUnit, runner: &mut Runner, scratch: &Bump) -> Result<(), Diagnostics> {
    let mut flow = Flow::new(f.body, scratch);
    runner.run(Pass::Simplify, f, |f| simplify::simplify(f.module, f.body, &mut flow, fold::Rules::All, scratch))?;
    runner.run(Pass::DeadCode, f, |f| dead_code::remove_dead_code(f.body, &flow.cfg, scratch))?;
    Ok(())
}

/// Folds, numbers values and removes dead code. It never copies a block, and brings in no new type, nor any opcode
/// beyond plain integer arithmetic, so a legal body stays legal.
pub fn tidy(module: &Module, body: &mut Body, scratch: &Bump) {
    body.resolve_aliases();
    let mut flow = Flow::new(body, scratch);
    simplify::simplify(module, body, &mut flow, fold::Rules::KeepLegal, scratch);
    dead_code::remove_dead_code(body, &flow.cfg, scratch);
    clean_cfg::clean_cfg(body, &flow.cfg, clean_cfg::Selects::Avoid, scratch);
}
