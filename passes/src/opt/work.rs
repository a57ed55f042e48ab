//! The passes over one body, in order.

use super::alias::Aliases;
use super::by_value::copy_assigned_params;
use super::clean_cfg::{Selects, clean_cfg};
use super::dead_code::remove_dead_code;
use super::flow::Flow;
use super::fold::Rules;
use super::forward::forward_memory;
use super::hoist::{guard_loops, hoist};
use super::promote::{Indexed, Untyped, promote};
use super::simplify::simplify;
use super::spaces::infer_spaces;
use super::thread::{Headers, thread_jumps};
use super::unroll::unroll_loops;
use super::{LoopCopies, OptLevel};
use crate::runner::{FunctionUnit, Pass, Runner};
use warpline_ir::analysis::Cfg;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{Diagnostics, Op};

/// Each round takes linear time, so this bounds the whole. Real code reaches its fixed point in a few.
const MAX_ROUNDS: u32 = 48;
/// Each round sees through one more pointer that was kept in memory.
const MAX_FORWARDING_ROUNDS: u32 = 3;
/// The instructions that unrolling and threading may add to one function beyond its own size, and to all that share.
const GROWTH: usize = 40_000;
const SHARED_GROWTH: usize = 1_000_000;
/// What a function may add for each of its values, however many others share.
const OWN_GROWTH: usize = 24;

/// How much is done to a function.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    pub level: OptLevel,
    pub copies: LoopCopies,
    /// How many functions share the module's budget with it, itself included.
    pub functions: usize,
}

/// The optimisation of one function.
pub(crate) struct Work<'a, 'r> {
    pub function: FunctionUnit<'a>,
    pub runner: &'a mut Runner<'r>,
    pub scratch: &'a mut Bump,
    pub level: OptLevel,
    copies: LoopCopies,
    pub rules: Rules,
    pub untyped: Untyped,
    budget: usize,
    /// Whether an indirect call has become direct since the inliner last looked.
    pub has_new_calls: bool,
    /// Whether the inliner has ever found that so.
    pub had_new_calls: bool,
}

impl<'a, 'r> Work<'a, 'r> {
    pub fn new(function: FunctionUnit<'a>, effort: Effort, runner: &'a mut Runner<'r>, scratch: &'a mut Bump) -> Self {
        let size = function.body.num_values();
        Self {
            function,
            runner,
            scratch,
            level: effort.level,
            copies: if effort.level == OptLevel::Os { LoopCopies::Free } else { effort.copies },
            rules: Rules::All,
            untyped: Untyped::Cut,
            budget: GROWTH.min(SHARED_GROWTH / effort.functions.max(1) + OWN_GROWTH * size) + size,
            has_new_calls: false,
            had_new_calls: false,
        }
    }

    /// Runs a pass that shares no analysis with another, with all of the scratch memory.
    pub fn run<R: Default>(
        &mut self,
        pass: Pass,
        run: impl FnOnce(&mut FunctionUnit, &mut Bump) -> R,
    ) -> Result<R, Diagnostics> {
        self.scratch.reset();
        self.runner.run(pass, &mut self.function, |f| run(f, self.scratch))
    }

    /// Promotes, folds, threads and unrolls until none of them finds more to do.
    pub fn simplify_to_fixed_point(&mut self) -> Result<(), Diagnostics> {
        self.fixed_point(Headers::Keep)
    }

    fn fixed_point(&mut self, headers: Headers) -> Result<(), Diagnostics> {
        let Self { function: ref mut f, ref mut runner, ref mut budget, level, copies, rules, untyped, .. } = *self;
        // A mirrored slot would be in a coroutine's frame twice, and a callee's indexes may be constant once inlined.
        let mirrors = level == OptLevel::O2 && rules == Rules::All && untyped == Untyped::Cut;
        let indexed = if mirrors { Indexed::Mirror } else { Indexed::Keep };
        let (mut has_slots, mut must_simplify) = (true, true);
        for _ in 0..MAX_ROUNDS {
            self.scratch.reset();
            let scratch = &*self.scratch;
            let mut flow = Flow::new(f.body, scratch);
            if has_slots {
                let promoted = runner.run(Pass::Promote, f, |f| {
                    let promoted = promote(f.body, &flow, (untyped, indexed), scratch);
                    if !promoted.slots_remain {
                        f.body.slots.clear();
                    }
                    promoted
                })?;
                has_slots = promoted.slots_remain;
                must_simplify |= promoted.any;
            }
            if must_simplify {
                let done = runner.run(Pass::Simplify, f, |f| simplify(f.module, f.body, &mut flow, rules, scratch))?;
                self.has_new_calls |= done.calls;
                runner.run(Pass::DeadCode, f, |f| remove_dead_code(f.body, &flow.cfg, scratch))?;
                let cleaned =
                    runner.run(Pass::CleanCfg, f, |f| clean_cfg(f.body, &flow.cfg, Selects::Make, scratch))?;
                must_simplify = cleaned || done.branches;
                if !has_slots && f.body.num_blocks() == 1 {
                    break;
                }
                continue;
            }
            // Blocks are copied only when all else is done. A coroutine's clean-up paths must be told apart at every
            // level, to see where a frame is destroyed.
            if level == OptLevel::O2 || rules == Rules::UnsplitCoroutine {
                must_simplify = runner.run(Pass::Thread, f, |f| {
                    thread_jumps(f.module, f.body, &flow, (rules, headers), budget, scratch)
                })?;
            }
            if level != OptLevel::O0 && !must_simplify {
                must_simplify = runner.run(Pass::Unroll, f, |f| {
                    unroll_loops(f.module, f.body, &flow, (rules, copies), budget, scratch)
                })?;
            }
            if !must_simplify {
                break;
            }
        }
        Ok(())
    }

    /// Threads the dispatch at the head of a loop, as a resumed coroutine has, unless that makes a cycle irreducible.
    pub fn thread_state_machines(&mut self) -> Result<(), Diagnostics> {
        if self.level == OptLevel::O0 {
            return Ok(());
        }
        let reducible = (!self.is_irreducible()).then(|| self.function.body.clone());
        self.fixed_point(Headers::Thread)?;
        if let Some(before) = reducible.filter(|_| self.is_irreducible()) {
            *self.function.body = before;
        }
        Ok(())
    }

    fn is_irreducible(&mut self) -> bool {
        self.scratch.reset();
        let body = &mut *self.function.body;
        Flow::new(body, self.scratch).loops(body, self.scratch).has_irreducible_cycle()
    }

    /// Gives each pointer the type of its address space, where that is known.
    fn infer_spaces(&mut self) -> Result<(), Diagnostics> {
        let had_casts = self.function.body.placed().any(|value| self.function.body[value].op == Op::SpaceCast);
        let has_new_casts = self.run(Pass::InferSpaces, |f, scratch| {
            let cfg = Cfg::new(f.body, scratch);
            infer_spaces(f.module, &f.module[f.func], f.body, &cfg, scratch)
        })?;
        if !(had_casts && has_new_casts) {
            return Ok(());
        }
        // The new casts cancel the old ones.
        let (f, runner, rules, scratch) = (&mut self.function, &mut *self.runner, self.rules, &*self.scratch);
        let mut flow = Flow::new(f.body, scratch);
        let done = runner.run(Pass::Simplify, f, |f| simplify(f.module, f.body, &mut flow, rules, scratch))?;
        if done.branches || done.calls {
            self.has_new_calls |= done.calls;
            self.simplify_to_fixed_point()
        } else {
            runner.run(Pass::DeadCode, f, |f| remove_dead_code(f.body, &flow.cfg, scratch))
        }
    }

    /// Removes needless memory accesses from a function that will be emitted, then moves invariant work out of its
    /// loops. That comes last, as the preheaders that it leaves are in no pass's way then. So if `may_return_to_inline`
    /// and a call has become direct, it stops before that and returns false.
    pub fn optimize_memory(&mut self, may_return_to_inline: bool) -> Result<bool, Diagnostics> {
        if self.run(Pass::CopyByValue, |f, scratch| copy_assigned_params(&f.module[f.func], f.body, scratch))? {
            self.simplify_to_fixed_point()?;
        }
        self.infer_spaces()?;
        let (mut forwarding_rounds, mut may_guard) = (MAX_FORWARDING_ROUNDS, self.copies == LoopCopies::Eager);
        loop {
            self.scratch.reset();
            let (f, runner, scratch) = (&mut self.function, &mut *self.runner, &*self.scratch);
            let flow = Flow::new(f.body, scratch);
            let loops = flow.loops(f.body, scratch);
            let aliases = Aliases::new(f.module, &f.module[f.func], f.body, &flow.cfg, scratch);
            if forwarding_rounds > 0
                && runner.run(Pass::Forward, f, |f| forward_memory(f.body, &flow, &loops, &aliases, scratch))?
            {
                forwarding_rounds -= 1;
            } else if may_return_to_inline && self.has_new_calls {
                return Ok(false);
            } else if !flow.cfg.has_cycle() {
                return Ok(true);
            } else {
                let to_guard = runner.run(Pass::Hoist, f, |f| {
                    hoist(f.module, f.body, (&flow, &loops, &aliases), may_guard, scratch).into_bump_slice()
                })?;
                if to_guard.is_empty() {
                    let cfg = Cfg::new(f.body, scratch);
                    runner.run(Pass::CleanCfg, f, |f| clean_cfg(f.body, &cfg, Selects::Avoid, scratch))?;
                    return Ok(true);
                }
                runner.run(Pass::GuardLoops, f, |f| guard_loops(f.module, f.body, to_guard, scratch))?;
                (forwarding_rounds, may_guard) = (0, false);
            }
            self.simplify_to_fixed_point()?;
        }
    }

    /// Drops what was removed, so that the body is dense and quick to copy.
    pub fn compact(&mut self) -> Result<(), Diagnostics> {
        self.run(Pass::Compact, |f, scratch| {
            let order = Cfg::new(f.body, scratch).order();
            f.body.compact(order, scratch);
        })
    }
}
