//! A thread's state, and the view of the machine that it has during its turn.

use super::Machine;
use super::code::{Code, Reg, Step};
use super::coroutine::Visit;
use super::globals::Instances;
use super::primitives::NumberedBarriers;
use super::races::Order;
use std::rc::Rc;

/// One call in progress.
pub struct Frame {
    pub code: Rc<Code>,
    /// The step after the one that is being executed.
    pub next: u32,
    /// Where its registers start among the thread's.
    pub base: usize,
    /// Present once it runs a coroutine's body.
    pub visit: Option<Visit>,
    /// The promise that its `coro_id` gave.
    pub promise: u64,
}

impl Frame {
    /// The step that is being executed.
    pub fn step(&self) -> &Step {
        &self.code.steps[self.next.saturating_sub(1) as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Ready,
    /// Ready, but perhaps waiting for another thread to change memory.
    Polling,
    AtBarrier,
    /// At a barrier that PTX numbers, which only some threads may take part in.
    AtNumberedBarrier,
    /// At a subgroup operation, or where lanes meet at the end of a loop's round.
    AtSubgroup,
    Returned,
}

pub struct Thread {
    /// Its position in the workgroup's list.
    pub index: u32,
    pub id: [u32; 3],
    pub status: Status,
    pub frames: Vec<Frame>,
    pub registers: Vec<u64>,
    pub private: Instances,
    /// Its copies of by-value parameters and of the kernel state.
    pub copies: Vec<u64>,
    pub kernel_state: u64,
    /// What `stack_alloc` has yielded, and the bytes that count toward the limit up to and with each.
    pub stack: Vec<(u64, u64)>,
}

impl Thread {
    /// A thread that has not started.
    pub fn new(index: u32, id: [u32; 3]) -> Self {
        let (frames, registers, private, copies, stack) = Default::default();
        Self { index, id, status: Status::Ready, frames, registers, private, copies, kernel_state: 0, stack }
    }

    /// The innermost call of a thread that has not returned.
    #[inline]
    pub fn frame(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    #[inline]
    pub fn frame_mut(&mut self) -> &mut Frame {
        let innermost = self.frames.len() - 1;
        &mut self.frames[innermost]
    }

    #[inline]
    pub fn get(&self, register: Reg) -> u64 {
        self.registers[self.frame().base + register as usize]
    }

    #[inline]
    pub fn set(&mut self, register: Reg, bits: u64) {
        let at = self.frame().base + register as usize;
        self.registers[at] = bits;
    }

    /// An operand of the step that is being executed.
    pub fn operand(&self, position: usize) -> u64 {
        self.get(self.frame().step().args[position])
    }

    /// Gives the step that it waits at a result, and lets it go on.
    pub fn wake(&mut self, result: u64) {
        self.set(self.frame().step().result, result);
        self.status = Status::Ready;
    }

    pub fn can_run(&self) -> bool {
        matches!(self.status, Status::Ready | Status::Polling)
    }

    /// Where it is, outermost call first. Of two lanes in one round of a loop, the lesser is behind.
    pub fn position(&self) -> impl Iterator<Item = (u32, u32)> {
        self.frames.iter().map(|frame| (frame.code.func.as_u32(), frame.next))
    }
}

/// What the threads of one workgroup share.
pub struct Workgroup {
    pub id: [u32; 3],
    pub shared: Instances,
    pub order: Order,
    pub barriers: NumberedBarriers,
}

/// One thread, while it runs.
pub struct Turn<'t, 'm> {
    pub machine: &'t mut Machine<'m>,
    pub group: &'t mut Workgroup,
    pub thread: &'t mut Thread,
}
