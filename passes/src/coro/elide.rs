//! Decides where the frames that a function creates will live, and calls their coroutines directly.
//!
//! An inlined ramp leaves a `frame_alloc` and a `frame_begin`. A frame moves to the stack if every way out of its
//! creator destroys it, or if its address goes nowhere. The stack of a coroutine is that coroutine's own frame.

use super::escape::Trace;
use super::header::{FIELD, ORIGIN};
use super::{Coroutines, Findings};
use warpline_ir::analysis::Cfg;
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

impl Frames<'_> {
    /// Elides the frames that are always destroyed here, and makes each resume and destroy of a frame that was made
    /// here a direct call. Returns whether there was any.
    pub fn call_directly(&mut self, body: &mut Body, scratch: &Bump) -> bool {
        let mut searched_for = Table::new(body.num_blocks(), Value::NONE, scratch);
        for begin in begins(body, scratch) {
            if is_undecided(body, begin) && is_always_destroyed(body, begin, &mut searched_for, scratch) {
                self.elide(body, begin, "it is destroyed on every way out");
            }
        }
        let mut any = false;
        for value in body.values() {
            let (op @ (Op::CoroResume | Op::CoroDestroy), handle) = (body[value].op, body[value].args[0]) else {
                continue;
            };
            if body[handle].op != Op::FrameBegin || !body.is_placed(value) {
                continue;
            }
            let coroutine = &self.coroutines.split[body[handle].number() as usize];
            let [memory, needs_memory, _] = body[handle].args;
            let mut b = Builder::before(body, value);
            let allocated = b.select(needs_memory, memory, 0);
            b.call(if op == Op::CoroResume { coroutine.resume } else { coroutine.destroy }, &[handle, allocated], &[]);
            if op == Op::CoroDestroy && is_elided(&b, handle) {
                b.op(Op::LifetimeEnd, Type::VOID, &[], b[memory].imm);
            }
            body.remove(value);
            any = true;
        }
        body.resolve_aliases();
        any
    }

    /// Elides the frames whose address goes nowhere, and replaces the markers of those that are decided. If
    /// `is_last_chance`, no caller will inline this body, so the rest are allocated. Returns whether any changed.
    pub fn settle(&mut self, body: &mut Body, is_last_chance: bool, scratch: &Bump) -> bool {
        let mut any = false;
        let begins = begins(body, scratch);
        for batch in begins.chunks(64) {
            let seeds = batch.iter().enumerate().map(|(position, &begin)| (begin, 1 << position));
            let trace = Trace::new(body, &Cfg::new(body, scratch), seeds, scratch);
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
                }
                self.findings.dispatched.extend(escapes.then_some(body[begin].number()));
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

/// Whether every path from a `frame_begin` destroys that frame before it returns or makes the next one.
fn is_always_destroyed(
    body: &Body,
    begin: Value,
    searched_for: &mut Table<warpline_ir::Block, Value>,
    scratch: &Bump,
) -> bool {
    let mut work = List::from_iter_in(body.next(begin), scratch);
    'paths: while let Some(start) = work.pop() {
        for value in std::iter::successors(Some(start), |&value| body.next(value)) {
            match body[value].op {
                Op::CoroDestroy if body[value].args[0] == begin => continue 'paths,
                Op::Return | Op::TailCall | Op::TailCallIndirect | Op::CoroEnd => return false,
                _ if value == begin => return false,
                op => {
                    // A creator that is suspended has not left: its own frame holds this one.
                    let edges = body.edges_of(value).take(if op == Op::CoroSuspend { 2 } else { usize::MAX });
                    for to in edges.map(|edge| body[edge].to) {
                        work.extend(
                            body.first(to).filter(|_| std::mem::replace(&mut searched_for[to], begin) != begin),
                        );
                    }
                }
            }
        }
    }
    true
}
