//! The sequence of passes for one function, by what it is for: to be inlined, to be split, or to be emitted.

use super::OptLevel;
use super::fold::Rules;
use super::inliner::{Inliner, Inlining, SMALL};
use super::promote::Untyped;
use super::work::Work;
use crate::coro::elide::{Frames, Haste};
use crate::coro::{self, Coroutines, Findings, awaits};
use crate::runner::Pass;
use warpline_ir::{Body, Diagnostics};

/// A function of at most this many values, with no slot, branch or call, is simplified only where it is inlined.
const TRIVIAL: usize = 12;
/// How often calls that have become direct are looked at again.
const MAX_REVISITS: u32 = 16;
/// Each generator in a chain of adaptors takes about three rounds to dissolve.
const MAX_FRAME_ROUNDS: u32 = 48;

/// The work on one function, with what it needs to know of the others.
pub(super) struct Sequence<'a, 'r> {
    work: Work<'a, 'r>,
    inliner: &'a Inliner,
    coroutines: Option<&'a Coroutines>,
    findings: &'a mut Findings,
    /// What inlining may still add.
    budget: usize,
}

impl<'a, 'r> Sequence<'a, 'r> {
    pub fn new(
        work: Work<'a, 'r>,
        inliner: &'a Inliner,
        coroutines: Option<&'a Coroutines>,
        findings: &'a mut Findings,
    ) -> Self {
        Self { budget: inliner.budget(&work.function), work, inliner, coroutines, findings }
    }

    /// Prepares a function for being inlined. Returns whether an indirect call has become direct.
    pub fn optimize_callee(&mut self) -> Result<bool, Diagnostics> {
        if is_trivial(self.work.function.body) {
            return Ok(false);
        }
        self.work.untyped = Untyped::Keep;
        self.inline_and_simplify(Inlining::Early)?;
        self.resolve_frames(Haste::EndOfCallee)?;
        // The inliner skips removed instructions, but copies every slot and scope.
        let body = &self.work.function.body;
        if body.num_values() > SMALL / 2 || !body.slots.is_empty() || body.scopes.len() > 8 {
            self.work.compact()?;
        }
        Ok(self.work.had_new_calls)
    }

    /// Prepares a coroutine for being split.
    pub fn optimize_coroutine(&mut self, coroutines: &Coroutines) -> Result<(), Diagnostics> {
        self.work.rules = Rules::UnsplitCoroutine;
        self.work.run(Pass::Awaits, |f, scratch| {
            awaits::classify(coroutines, f.module, f.func, f.body, self.findings);
            awaits::sink_saves(coroutines, f.body, scratch);
        })?;
        self.inline_and_simplify(Inlining::Late)?;
        self.resolve_frames(Haste::LastChance)
    }

    /// Prepares a function for being emitted.
    pub fn optimize_root(&mut self) -> Result<(), Diagnostics> {
        self.inline_and_simplify(Inlining::Late)?;
        self.resolve_frames(Haste::LastChance)?;
        if self.work.level != OptLevel::O0 && !self.work.optimize_memory(true)? {
            self.inline_and_simplify(Inlining::Late)?;
            self.resolve_frames(Haste::LastChance)?;
            self.work.optimize_memory(false)?;
        }
        if let Some(coroutines) = self.coroutines {
            self.work.run(Pass::CallDispatchers, |f, _| coroutines.call_dispatchers(f.body))?;
        }
        self.work.compact()
    }

    /// Inlines and simplifies until no new call turns up.
    fn inline_and_simplify(&mut self, stage: Inlining) -> Result<(), Diagnostics> {
        let work = &mut self.work;
        for _ in 0..MAX_REVISITS {
            work.run(Pass::Inline, |f, scratch| self.inliner.inline(f, stage, &mut self.budget, scratch))?;
            work.had_new_calls |= std::mem::take(&mut work.has_new_calls);
            work.simplify_to_fixed_point()?;
            if !work.has_new_calls {
                break;
            }
        }
        Ok(())
    }

    /// Elides the coroutine frames that a function makes, and inlines their resumes.
    fn resolve_frames(&mut self, haste: Haste) -> Result<(), Diagnostics> {
        let Some(coroutines) = self.coroutines.filter(|_| coro::handles_frames(self.work.function.body)) else {
            return Ok(());
        };
        let mut any_decided = false;
        for _ in 0..MAX_FRAME_ROUNDS {
            if self.resume_directly(coroutines, Haste::Patient)? {
                continue;
            }
            if self.elide(coroutines, Haste::Patient)? {
                any_decided = true;
            } else if haste != Haste::LastChance || !self.resume_directly(coroutines, haste)? {
                break;
            }
        }
        if self.elide(coroutines, haste)? || any_decided {
            self.work.thread_state_machines()?;
        }
        Ok(())
    }

    /// Calls the pieces of the coroutines that it can, and inlines them. Returns whether the body changed.
    fn resume_directly(&mut self, coroutines: &Coroutines, haste: Haste) -> Result<bool, Diagnostics> {
        let changed = self.work.run(Pass::ResumeDirectly, |f, scratch| {
            let mut frames = Frames { coroutines, module: f.module, func: f.func, findings: self.findings };
            frames.call_directly(f.body, haste, scratch)
        })?;
        if changed {
            self.inline_and_simplify(Inlining::Late)?;
        }
        Ok(changed)
    }

    /// Decides where frames live. Returns whether the body changed.
    fn elide(&mut self, coroutines: &Coroutines, haste: Haste) -> Result<bool, Diagnostics> {
        let changed = self.work.run(Pass::Elide, |f, scratch| {
            let mut frames = Frames { coroutines, module: f.module, func: f.func, findings: self.findings };
            frames.decide(f.body, haste, scratch)
        })?;
        // A frame that becomes registers may give up the handles of others.
        if changed {
            self.work.simplify_to_fixed_point()?;
        }
        Ok(changed)
    }
}

fn is_trivial(body: &Body) -> bool {
    let has_calls = || body.values().any(|value| body[value].func().is_some());
    body.num_values() <= TRIVIAL && body.num_blocks() == 1 && body.slots.is_empty() && !has_calls()
}
