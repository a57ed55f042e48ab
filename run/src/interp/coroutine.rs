//! Coroutines that are not split, run directly.
//!
//! A coroutine's values and slots are kept here, not in the memory that `coro_begin` is given: that only serves as its
//! handle. Each entry into the body (the first, then every resume and destroy) is a visit with its own registers, and
//! all visits share the slots. So one visit can still be on its way out of `await_suspend`, or in the first entry's
//! tail, while a later one finishes the coroutine.

use super::calls::frame_bytes;
use super::cannot_run;
use super::code::{Code, NO_STEP, Step};
use super::memory::{Memory, Origin};
use super::report::{Outcome, fault};
use super::thread::Turn;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;
use warpline_ir::{Flags, Imm, Op};

/// What `coro_size` and `coro_align` yield.
const HANDLE_BYTES: u64 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Running,
    /// At this step, a `coro_suspend`.
    Suspended(u32),
    Destroyed,
}

struct Coroutine {
    code: Rc<Code>,
    handle: u64,
    promise: u64,
    state: State,
    /// As they were when it was last suspended.
    registers: Vec<u64>,
    visits_begun: u64,
    visits_open: u32,
}

/// One entry into a coroutine's body.
pub struct Visit {
    coroutine: Rc<RefCell<Coroutine>>,
    /// 0 for the call that made the coroutine.
    number: u64,
    has_suspended: bool,
    /// The handle that `await_handle` chose.
    transfer: Option<u64>,
}

impl Visit {
    /// Whether nobody has resumed or destroyed the coroutine since this visit began.
    fn is_latest(&self) -> bool {
        let coroutine = self.coroutine.borrow();
        coroutine.visits_begun == self.number + 1 && coroutine.state != State::Destroyed
    }
}

/// The coroutines that are not destroyed.
pub struct Coroutines {
    by_handle: FxHashMap<u64, Rc<RefCell<Coroutine>>>,
    handle_of_promise: FxHashMap<u64, u64>,
    noop: u64,
    nowhere: u64,
    /// How many there must be for [`collect_abandoned`](Self::collect_abandoned) to look at them again.
    next_collection: usize,
}

impl Coroutines {
    /// Forgets them all, as their frames have been released.
    pub fn clear(&mut self) {
        self.by_handle.clear();
        self.handle_of_promise.clear();
    }

    pub fn new(memory: &mut Memory) -> Self {
        let [noop, nowhere] =
            [Origin::NoopCoroutine, Origin::NoCoroutine].map(|origin| memory.adopt(origin, Vec::new()));
        Self {
            by_handle: FxHashMap::default(),
            handle_of_promise: FxHashMap::default(),
            noop,
            nowhere,
            next_collection: 1,
        }
    }

    /// Ends a visit. If it was the latest and did not suspend, that is the coroutine's end.
    pub fn leave(&mut self, visit: &Visit, memory: &mut Memory) {
        if visit.is_latest() && !visit.has_suspended {
            let handle = visit.coroutine.borrow().handle;
            self.destroy(handle, memory);
        }
        let mut coroutine = visit.coroutine.borrow_mut();
        coroutine.visits_open -= 1;
        coroutine.release_if_over(memory);
    }

    fn destroy(&mut self, handle: u64, memory: &mut Memory) {
        if let Some(coroutine) = self.by_handle.remove(&handle) {
            let mut coroutine = coroutine.borrow_mut();
            self.handle_of_promise.remove(&coroutine.promise);
            coroutine.state = State::Destroyed;
            coroutine.release_if_over(memory);
        }
    }

    /// Ends the coroutines whose memory is gone, though nobody destroyed them.
    pub fn collect_abandoned(&mut self, memory: &mut Memory) {
        if self.by_handle.len() >= self.next_collection {
            let mut abandoned: Vec<u64> = self.by_handle.keys().copied().filter(|&at| !memory.is_live(at)).collect();
            abandoned.sort_unstable();
            abandoned.into_iter().for_each(|handle| self.destroy(handle, memory));
            self.next_collection = 2 * self.by_handle.len() + 1;
        }
    }
}

impl Coroutine {
    fn release_if_over(&mut self, memory: &mut Memory) {
        if self.state == State::Destroyed && self.visits_open == 0 {
            self.code.slots.iter().for_each(|slot| memory.release(self.registers[slot.register as usize]));
            memory.refund(frame_bytes(&self.code));
        }
    }

    fn is_done(&self) -> bool {
        matches!(self.state, State::Suspended(at) if self.code.steps[at as usize].flags.contains(Flags::FINAL))
    }
}

impl Turn<'_, '_> {
    /// A step that is part of a coroutine's own shape. `first` is its first operand.
    pub fn coroutine_step(&mut self, code: &Code, step: &Step, first: u64) -> Outcome {
        match (step.op, step.imm) {
            (Op::CoroId, _) => self.thread.frame_mut().promise = first,
            (Op::CoroAlloc, _) => self.thread.set(step.result, 1),
            (Op::CoroSize | Op::CoroAlign, _) => self.thread.set(step.result, HANDLE_BYTES),
            (Op::CoroBegin, _) => self.begin(step, first)?,
            (Op::CoroFree, _) => self.thread.set(step.result, first),
            (Op::CoroSave, _) if step.list.start == NO_STEP => {}
            (Op::CoroSave, _) => self.save(Some(step.list.start)),
            (Op::AwaitVoid | Op::AwaitBool | Op::AwaitHandle, Imm::Func(await_suspend)) => {
                self.save(None);
                self.send_operands(code, step);
                self.enter(await_suspend)?;
            }
            (Op::CoroSuspend, _) => self.suspend(code, step)?,
            (Op::CoroEnd, _) if self.thread.frame().visit.as_ref().is_some_and(|v| v.number != 0) => self.pop_frame(),
            (Op::CoroEnd, _) => {}
            (Op::CoroInRamp, _) => {
                let is_first_entry = self.thread.frame().visit.as_ref().is_none_or(|visit| visit.number == 0);
                self.thread.set(step.result, is_first_entry.into());
            }
            _ => return Err(cannot_run(step.op)),
        }
        Ok(())
    }

    fn begin(&mut self, step: &Step, handle: u64) -> Outcome {
        self.check_writable(handle, HANDLE_BYTES)?;
        self.thread.set(step.result, handle);
        let (frame, memory, all) = (self.thread.frame(), &mut self.machine.memory, &mut self.machine.coroutines);
        if frame.visit.is_some() {
            return fault("a coroutine begins twice");
        }
        memory.charge(frame_bytes(&frame.code))?;
        all.destroy(handle, memory);
        let coroutine = Rc::new(RefCell::new(Coroutine {
            code: Rc::clone(&frame.code),
            handle,
            promise: frame.promise,
            state: State::Running,
            registers: self.thread.registers[frame.base..].to_vec(),
            visits_begun: 1,
            visits_open: 1,
        }));
        all.by_handle.insert(handle, Rc::clone(&coroutine));
        all.handle_of_promise.insert(frame.promise, handle);
        self.thread.frame_mut().visit = Some(Visit { coroutine, number: 0, has_suspended: false, transfer: None });
        Ok(())
    }

    /// Keeps the registers for the next visit, which starts at the suspension `at`, or at the one already saved.
    fn save(&mut self, at: Option<u32>) {
        let frame = self.thread.frame();
        if let Some(visit) = frame.visit.as_ref().filter(|visit| visit.is_latest()) {
            let mut coroutine = visit.coroutine.borrow_mut();
            coroutine.registers.copy_from_slice(&self.thread.registers[frame.base..]);
            coroutine.state = at.map_or(coroutine.state, State::Suspended);
        }
    }

    /// `await_suspend` has returned a boolean or a handle.
    pub fn await_answered(&mut self, op: Op, answer: u64) {
        match &mut self.thread.frame_mut().visit {
            Some(visit) if op == Op::AwaitHandle => visit.transfer = Some(answer),
            Some(visit) if answer == 0 && visit.is_latest() => visit.coroutine.borrow_mut().state = State::Running,
            _ => {}
        }
    }

    fn suspend(&mut self, code: &Code, step: &Step) -> Outcome {
        self.save(Some(self.thread.frame().next - 1));
        let Some(visit) = &mut self.thread.frame_mut().visit else {
            return fault("a coroutine suspends before its `coro_begin`");
        };
        visit.has_suspended = true;
        let (transfer, is_first) = (visit.transfer.take(), visit.number == 0);
        let next = transfer.map(|handle| self.suspended(handle, Op::CoroResume)).transpose()?;
        if next.is_none() || is_first {
            self.take_edge(code, step, 2)?;
        } else {
            self.pop_frame();
        }
        next.flatten().map_or(Ok(()), |(coroutine, at)| self.visit(coroutine, at, 0))
    }

    /// A step that works on any coroutine, given its handle or its promise.
    pub fn use_handle(&mut self, step: &Step, operand: u64) -> Outcome {
        let all = &self.machine.coroutines;
        let result = match step.op {
            Op::CoroNoop => all.noop,
            Op::CoroPromise => all.by_handle.get(&operand).map_or(all.nowhere, |found| found.borrow().promise),
            Op::CoroFromPromise => all.handle_of_promise.get(&operand).copied().unwrap_or(all.nowhere),
            Op::CoroDone => self.coroutine(operand, step.op)?.is_some_and(|found| found.borrow().is_done()).into(),
            Op::CoroResume | Op::CoroDestroy => {
                let Some((coroutine, at)) = self.suspended(operand, step.op)? else { return Ok(()) };
                return self.visit(coroutine, at, usize::from(step.op == Op::CoroDestroy));
            }
            op => return Err(cannot_run(op)),
        };
        self.thread.set(step.result, result);
        Ok(())
    }

    /// The coroutine with this handle; `None` for the one that does nothing.
    fn coroutine(&mut self, handle: u64, op: Op) -> Outcome<Option<Rc<RefCell<Coroutine>>>> {
        match self.machine.coroutines.by_handle.get(&handle) {
            Some(found) if self.machine.memory.is_live(handle) => Ok(Some(Rc::clone(found))),
            Some(_) => fault(format!("`{op}` of a coroutine whose frame is in memory that is freed or dead")),
            None if handle == self.machine.coroutines.noop => Ok(None),
            None if handle == 0 => fault(format!("`{op}` of a null handle")),
            None => fault(format!("`{op}` of a destroyed frame, or of something that never was a coroutine")),
        }
    }

    /// As [`coroutine`](Self::coroutine), with its suspension, if `op` may go on from there.
    fn suspended(&mut self, handle: u64, op: Op) -> Outcome<Option<(Rc<RefCell<Coroutine>>, u32)>> {
        let Some(found) = self.coroutine(handle, op)? else { return Ok(None) };
        let coroutine = found.borrow();
        let problem = match coroutine.state {
            _ if op == Op::CoroResume && coroutine.is_done() => "has finished",
            State::Suspended(at) => return Ok(Some((Rc::clone(&found), at))),
            _ => "is running",
        };
        fault(format!("`{op}` of the coroutine `{}`, which {problem}", self.machine.module.name(coroutine.code.func)))
    }

    /// Enters a coroutine's body along one edge of the suspension `at`.
    fn visit(&mut self, entered: Rc<RefCell<Coroutine>>, at: u32, edge: usize) -> Outcome {
        let mut coroutine = entered.borrow_mut();
        self.push_frame(&coroutine.code, &coroutine.registers)?;
        let visit = Visit {
            coroutine: Rc::clone(&entered),
            number: coroutine.visits_begun,
            has_suspended: false,
            transfer: None,
        };
        self.thread.frame_mut().visit = Some(visit);
        coroutine.state = State::Running;
        coroutine.visits_begun += 1;
        coroutine.visits_open += 1;
        self.take_edge(&coroutine.code, &coroutine.code.steps[at as usize], edge)
    }
}
