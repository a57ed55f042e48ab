//! The passes over one body, in order.

use super::alias::Aliases;
use super::clean_cfg::{Selects, clean_cfg};
use super::dead_code::remove_dead_code;
use super::flow::Flow;
use super::fold::Rules;
use super::forward::forward_memory;
use super::hoist::{guard_loops, hoist};
use super::promote::{Untyped, promote};
use super::simplify::simplify;
use super::spaces::infer_spaces;
use super::thread::{Headers, thread_jumps};
use super::unroll::unroll_loops;
use super::{LoopCopies, Observer, OptLevel};
use warpline_ir::analysis::Cfg;
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, FuncId, Module, Op};

/// Each round takes linear time, so this bounds the whole. Real code settles in a few.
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
    pub sharers: usize,
}

/// The optimisation of one function.
pub(crate) struct Work<'a, 'o> {
    pub module: &'a Module,
    pub func: FuncId,
    pub body: &'a mut Body,
    pub scratch: &'a mut Bump,
    pub level: OptLevel,
    copies: LoopCopies,
    pub rules: Rules,
    pub untyped: Untyped,
    observer: Option<&'a mut Observer<'o>>,
    budget: usize,
    /// Whether an indirect call has become direct since the inliner last looked.
    pub has_new_calls: bool,
    /// Whether the inliner has ever found that so.
    pub had_new_calls: bool,
}

/// Shows the body to the observer, if there is one. A macro, so that it borrows only the fields it needs.
macro_rules! show {
    ($work:ident, $pass:literal) => {
        if let Some(observer) = &mut $work.observer {
            observer($pass, $work.module, $work.func, $work.body);
        }
    };
}

impl<'a, 'o> Work<'a, 'o> {
    pub fn new(
        (module, func, body): (&'a Module, FuncId, &'a mut Body),
        Effort { level, copies, sharers }: Effort,
        observer: Option<&'a mut Observer<'o>>,
        scratch: &'a mut Bump,
    ) -> Self {
        let size = body.num_values();
        let budget = GROWTH.min(SHARED_GROWTH / sharers.max(1) + OWN_GROWTH * size) + size;
        let (rules, untyped) = (Rules::All, Untyped::Cut);
        Self {
            module,
            func,
            body,
            scratch,
            level,
            copies,
            rules,
            untyped,
            observer,
            budget,
            has_new_calls: false,
            had_new_calls: false,
        }
    }

    pub fn show(&mut self, pass: &'static str) {
        if let Some(observer) = &mut self.observer {
            observer(pass, self.module, self.func, self.body);
        }
    }

    /// Promotes, folds, threads and unrolls until none of them finds more to do.
    pub fn settle(&mut self) {
        self.settle_with(Headers::Keep);
    }

    fn settle_with(&mut self, headers: Headers) {
        let (mut has_slots, mut must_simplify) = (true, true);
        // A coroutine's clean-up paths must be told apart at every level, to see where a frame is destroyed.
        let threads = self.level == OptLevel::O2 || self.rules == Rules::UnsplitCoroutine;
        for _ in 0..MAX_ROUNDS {
            self.scratch.reset();
            let scratch = &*self.scratch;
            let flow = Flow::new(self.body, scratch);
            if has_slots {
                let promoted = promote(self.body, &flow, self.untyped, scratch);
                has_slots = promoted.slots_remain;
                if !has_slots {
                    self.body.slots.clear();
                }
                if promoted.any {
                    must_simplify = true;
                    show!(self, "promote");
                }
            }
            if must_simplify {
                let done = simplify(self.module, self.body, &flow, self.rules, scratch);
                self.has_new_calls |= done.calls;
                let flow = if done.branches { Flow::new(self.body, scratch) } else { flow };
                show!(self, "simplify");
                remove_dead_code(self.body, &flow.cfg, scratch);
                show!(self, "dead-code");
                must_simplify = clean_cfg(self.body, &flow.cfg, Selects::Make, scratch) || done.branches;
                show!(self, "clean-cfg");
                if !has_slots && self.body.num_blocks() == 1 {
                    return;
                }
            } else if threads
                && thread_jumps(self.module, self.body, &flow, (self.rules, headers), &mut self.budget, scratch)
            {
                must_simplify = true;
                show!(self, "thread");
            } else if self.level == OptLevel::O2
                && unroll_loops(self.module, self.body, &flow, (self.rules, self.copies), &mut self.budget, scratch)
            {
                must_simplify = true;
                show!(self, "unroll");
            } else {
                return;
            }
        }
    }

    /// Threads the dispatch at the head of a loop, as a resumed coroutine has, unless that tangles the control flow.
    pub fn thread_state_machines(&mut self) {
        if self.level == OptLevel::O0 {
            return;
        }
        let untangled = (!self.is_irreducible()).then(|| self.body.clone());
        self.settle_with(Headers::Thread);
        if let Some(before) = untangled.filter(|_| self.is_irreducible()) {
            *self.body = before;
        }
    }

    fn is_irreducible(&mut self) -> bool {
        self.scratch.reset();
        Flow::new(self.body, self.scratch).loops(self.body, self.scratch).has_irreducible_cycle()
    }

    /// Gives each pointer the type of its address space, where that is known.
    fn infer_spaces(&mut self) {
        self.scratch.reset();
        let cfg = Cfg::new(self.body, self.scratch);
        let had_casts = self.body.placed().any(|value| self.body[value].op == Op::SpaceCast);
        if !infer_spaces(self.module, &self.module[self.func], self.body, &cfg, self.scratch) {
            return;
        }
        show!(self, "infer-spaces");
        // The new casts cancel the old ones.
        if had_casts {
            let flow = Flow::new(self.body, self.scratch);
            let done = simplify(self.module, self.body, &flow, self.rules, self.scratch);
            if done.branches || done.calls {
                self.has_new_calls |= done.calls;
                self.settle();
            } else {
                remove_dead_code(self.body, &flow.cfg, self.scratch);
            }
        }
    }

    /// Removes needless memory accesses from a function that will be emitted, then moves invariant work out of its
    /// loops. That comes last, as the preheaders that it leaves are in no pass's way then. So if `may_return_to_inline`
    /// and a call has become direct, it stops before that and returns false.
    pub fn optimize_memory(&mut self, may_return_to_inline: bool) -> bool {
        self.infer_spaces();
        let (mut forwarding_rounds, mut may_guard) = (MAX_FORWARDING_ROUNDS, self.copies == LoopCopies::Eager);
        loop {
            self.scratch.reset();
            let scratch = &*self.scratch;
            let flow = Flow::new(self.body, scratch);
            let loops = flow.loops(self.body, scratch);
            let aliases = Aliases::new(self.module, &self.module[self.func], self.body, &flow.cfg, scratch);
            if forwarding_rounds > 0 && forward_memory(self.body, &flow, &loops, &aliases, scratch) {
                forwarding_rounds -= 1;
                show!(self, "forward");
            } else if may_return_to_inline && self.has_new_calls {
                return false;
            } else if !flow.cfg.has_cycle() {
                return true;
            } else {
                let to_guard = hoist(self.module, self.body, (&flow, &loops, &aliases), may_guard, scratch);
                show!(self, "hoist");
                if to_guard.is_empty() {
                    clean_cfg(self.body, &Cfg::new(self.body, scratch), Selects::Avoid, scratch);
                    return true;
                }
                guard_loops(self.module, self.body, to_guard.into_bump_slice(), scratch);
                (forwarding_rounds, may_guard) = (0, false);
                show!(self, "guard-loops");
            }
            self.settle();
        }
    }

    /// Drops what was removed, so that the body is dense and quick to copy.
    pub fn compact(&mut self) {
        self.scratch.reset();
        let order = Cfg::new(self.body, self.scratch).order();
        self.body.compact(order, self.scratch);
    }
}
