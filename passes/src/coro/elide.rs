//! Decides where the frames that a function creates will live, and calls their coroutines directly.
//!
//! An inlined ramp leaves a `frame_alloc` and a `frame_begin`. A frame moves to the stack if every way out of its
//! creator destroys it, or if its address goes nowhere. The stack of a coroutine is that coroutine's own frame.

use super::destroyed::Paths;
use super::header::{FIELD, ORIGIN};
use super::locals::FrameUses;
use super::owners::forward_handles;
use super::{Coroutines, Findings};
use crate::escape::Trace;
use warpline_ir::analysis::pointers::underlying_object;
use warpline_ir::analysis::{Cfg, Dominators};
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Body, Builder, Diagnostic, FuncId, Module, Op, Type, Value};

/// The frames of one function.
pub(crate) struct Frames<'a> {
    pub coroutines: &'a Coroutines,
    pub module: &'a Module,
    pub func: FuncId,
    pub findings: &'a mut Findings,
}

fn begins<'a>(body: &Body, scratch: &'a Bump) -> List<'a, Value> {
    List::from_iter_in(body.placed().filter(|&value| body[value].op == Op::FrameBegin), scratch)
}

fn is_undecided(body: &Body, begin: Value) -> bool {
    body[body[begin].args[1]].op == Op::FrameAlloc
}

fn is_elided(body: &Body, begin: Value) -> bool {
    body.as_const(body.resolve(body[begin].args[1])) == Some(0)
}

/// Which frames a step is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Haste {
    /// Those that can gain nothing by waiting.
    Patient,
    /// All but those that a caller could tell more about.
    EndOfCallee,
    /// All: no caller will inline this body.
    LastChance,
}

impl Frames<'_> {
    /// Elides the frames that are always destroyed here. Returns whether the body changed.
    fn elide_destroyed(&mut self, body: &mut Body, scratch: &Bump) -> bool {
        let mut undecided = begins(body, scratch);
        undecided.retain(|&begin| is_undecided(body, begin));
        if undecided.is_empty() {
            return false;
        }
        let cfg = Cfg::new(body, scratch);
        let dominators = Dominators::new(body, &cfg, scratch);
        let mut any = forward_handles(body, (&cfg, &dominators), &self.coroutines.summaries, scratch);
        let (mut paths, published) = (Paths::new(&dominators, scratch), published_handles(body, scratch));
        for begin in undecided {
            if !published[begin] && paths.all_destroy(body, begin) {
                self.elide(body, begin, "it is destroyed on every way out");
                any = true;
            }
        }
        any
    }

    /// Elides the frames that are always destroyed here, and makes each resume and destroy of a frame that was made
    /// here a direct call. Returns whether the body changed.
    pub fn call_directly(&mut self, body: &mut Body, haste: Haste, scratch: &Bump) -> bool {
        let mut any = self.elide_destroyed(body, scratch);
        for value in body.values() {
            let (op @ (Op::CoroResume | Op::CoroDestroy), handle) = (body[value].op, body[value].args[0]) else {
                continue;
            };
            if body[handle].op != Op::FrameBegin || !body.is_placed(value) {
                continue;
            }
            // A destroy is the evidence for an elision that may yet come.
            if op == Op::CoroDestroy && haste != Haste::LastChance && is_undecided(body, handle) {
                continue;
            }
            let coroutine = &self.coroutines.split[body[handle].number() as usize];
            let piece = if op == Op::CoroResume { coroutine.resume } else { coroutine.destroy };
            if repeats_itself(&self.module[piece].body, op) {
                continue;
            }
            let [memory, needs_memory, _] = body[handle].args;
            let mut b = Builder::before(body, value);
            let allocated = b.select(needs_memory, memory, 0);
            b.call(piece, &[handle, allocated], &[]);
            if op == Op::CoroDestroy && is_elided(&b, handle) {
                b.op(Op::LifetimeEnd, Type::VOID, &[], b[memory].imm);
            }
            body.remove(value);
            any = true;
        }
        body.resolve_aliases();
        any
    }

    /// Elides the frames whose address goes nowhere, and replaces the markers of those that are decided. At the last
    /// chance, the rest are allocated. Returns whether any changed.
    pub fn decide(&mut self, body: &mut Body, haste: Haste, scratch: &Bump) -> bool {
        let is_last_chance = haste == Haste::LastChance;
        let mut any = false;
        let begins = begins(body, scratch);
        if begins.is_empty() && !is_last_chance || body.is_empty() {
            return false;
        }
        let cfg = Cfg::new(body, scratch);
        let uses = FrameUses::new(body, &cfg, scratch);
        for batch in begins.chunks(64) {
            let seeds = batch.iter().enumerate().map(|(position, &begin)| (begin, 1 << position));
            let trace = Trace::new(body, &cfg, seeds, scratch);
            let captured =
                body.placed().fold(0, |bits, user| bits | trace.captured_by(body, user, &self.coroutines.summaries));
            // A frame that a loop carries on may still be in use when the next one is made.
            let carried =
                body.blocks().flat_map(|block| body.params(block)).fold(0, |bits, &param| bits | trace.sources(param));
            for (position, &begin) in batch.iter().enumerate() {
                let escapes = captured >> position & 1 != 0;
                if is_undecided(body, begin) && !escapes && carried >> position & 1 == 0 {
                    self.elide(body, begin, "its handle goes nowhere");
                } else if !is_elided(body, begin) {
                    if !is_last_chance {
                        continue;
                    }
                    self.allocate(body, begin);
                } else if haste == Haste::Patient && !uses.is_private(begin) {
                    continue;
                }
                let number = body[begin].number();
                self.findings.dispatched.extend((escapes && !uses.is_private(begin)).then_some(number));
                if is_elided(body, begin) && uses.is_private(begin) {
                    uses.move_to_slots(body, begin, &self.coroutines.split[number as usize]);
                } else {
                    uses.keep_in_frame(body, begin);
                }
                self.lower_begin(body, begin);
                any = true;
            }
            body.resolve_aliases();
        }
        // One whose `frame_begin` cannot be reached.
        for value in body.values().filter(|_| is_last_chance) {
            if body[value].op == Op::FrameAlloc && body.is_placed(value) {
                let yes = body.int(Type::I1, 1);
                body.replace(value, yes);
            }
        }
        body.resolve_aliases();
        any
    }

    fn elide(&mut self, body: &mut Body, begin: Value, why: &str) {
        let layout = self.coroutines.split[body[begin].number() as usize].frame;
        let mut b = Builder::before(body, begin);
        let (slot, no) = (b.slot(layout.size, layout.align), b.int(Type::I1, 0));
        b.op(Op::LifetimeStart, Type::VOID, &[], b[slot].imm);
        body[begin].args[0] = slot;
        body.replace(body[begin].args[1], no);
        self.remark(body, begin, format_args!("is elided into `{}`: {why}", self.module.name(self.func)));
    }

    fn allocate(&mut self, body: &mut Body, begin: Value) {
        let mut why = "the coroutine has no `coro_alloc`";
        if is_undecided(body, begin) {
            let yes = body.int(Type::I1, 1);
            body.replace(body[begin].args[1], yes);
            why = "its handle escapes, and it is not destroyed on every way out";
        }
        self.remark(body, begin, format_args!("is not elided into `{}`: {why}", self.module.name(self.func)));
    }

    fn remark(&mut self, body: &Body, begin: Value, verdict: std::fmt::Arguments) {
        if self.coroutines.wants_remarks {
            let name = &self.coroutines.split[body[begin].number() as usize].name;
            let remark = Diagnostic::remark(format!("the frame of `{name}` {verdict}"));
            self.findings.remarks.push(self.module.locate(remark, self.func, body, body.loc(begin)));
        }
    }

    /// Aligns the frame within its memory, and records where that was.
    fn lower_begin(&self, body: &mut Body, begin: Value) {
        let coroutine = &self.coroutines.split[body[begin].number() as usize];
        let (memory, is_elided) = (body[begin].args[0], is_elided(body, begin));
        let mut b = Builder::before(body, begin);
        let (handle, origin) = if is_elided || coroutine.slack == 0 {
            (memory, b.int(FIELD, (!is_elided).into()))
        } else {
            let address = b.convert(Op::PtrToInt, Type::I64, memory);
            let address = b.convert(Op::Trunc, Type::I32, address);
            let to_next = b.neg(address);
            let padding = b.and(to_next, i64::from(coroutine.frame.align - 1));
            let origin = b.add(padding, 1);
            (b.ptr_add(memory, padding, 1), b.convert(Op::Trunc, FIELD, origin))
        };
        b.store_with(handle, origin, ORIGIN);
        body.replace(begin, handle);
    }
}

/// Whether a resume function resumes its own coroutine again, or likewise for a destroy: inlining would never end.
fn repeats_itself(piece: &Body, op: Op) -> bool {
    let handle = piece.params(piece.entry())[0];
    piece.placed().any(|value| piece[value].op == op && piece[value].args[0] == handle)
}

/// The handles that may be meant for another thread, which could not reach this one's stack: those that are stored
/// elsewhere than in a local or a frame, by a function that synchronises.
fn published_handles<'a>(body: &Body, scratch: &'a Bump) -> Table<'a, Value, bool> {
    let object = |value: Value| match underlying_object(body, value) {
        local if body[local].op == Op::FrameLocal => underlying_object(body, body[local].args[0]),
        object => object,
    };
    let origin = |value: Value| object(if body[value].op == Op::PtrToInt { body[value].args[0] } else { value });
    let is_atomic_write = |op| matches!(op, Op::AtomicStore | Op::AtomicRmw | Op::AtomicCas);
    let synchronises = |op| matches!(op, Op::Barrier | Op::BarrierCount | Op::SubgroupBarrier | Op::Fence);
    let mut published = Table::new(0, false, scratch);
    if body.placed().any(|value| synchronises(body[value].op) || is_atomic_write(body[value].op)) {
        for write in body.placed().filter(|&value| body[value].op == Op::Store || is_atomic_write(body[value].op)) {
            if let &[address, .., stored] = body.operands(write)
                && !matches!(body[origin(address)].op, Op::SlotAddr | Op::FrameBegin | Op::CoroBegin)
            {
                published[origin(stored)] = true;
            }
        }
    }
    published
}
