//! A short way to write a generator: a coroutine that yields values of one type and allocates its frame with `alloc`.

use super::Builder;
use crate::{Block, Flags, Imm, IntCond, Op, Type, Value};

/// The alignment that `alloc` promises.
const HEAP_ALIGN: u32 = 16;

/// A generator that is being written. Its function returns one `ptr`, the handle.
///
/// It starts suspended. A consumer calls [`Builder::generator_next`] and [`Builder::generator_value`] in turn, and
/// at last [`Builder::generator_destroy`]; the frame is then elided and the generator costs what a loop does.
#[derive(Clone, Copy, Debug)]
pub struct Generator {
    promise: Value,
    handle: Value,
    clean_up: Block,
    suspended: Block,
}

impl Generator {
    /// Starts a generator of values of type `ty`. The builder is left where the first resume continues.
    pub fn begin(b: &mut Builder, ty: Type) -> Self {
        let [allocate, begin, clean_up, release, suspended] = [(); 5].map(|()| b.add_block());
        let promise = b.slot(ty.bytes(), ty.lane().bytes());
        let (memory, null) = (b.add_param(begin, Type::PTR), b.int(Type::PTR, 0));
        b.op(Op::CoroId, Type::VOID, &[promise], Imm::Index(HEAP_ALIGN));
        let needs_memory = b.op(Op::CoroAlloc, Type::I1, &[], Imm::None);
        b.branch_with(needs_memory, (allocate, &[]), (begin, &[null]));

        b.switch_to(allocate);
        let size = b.op(Op::CoroSize, Type::I64, &[], Imm::None);
        let allocated = b.op(Op::Alloc, Type::PTR, &[size], Imm::None);
        b.jump(begin, &[allocated]);

        b.switch_to(begin);
        let handle = b.op(Op::CoroBegin, Type::PTR, &[memory], Imm::None);

        b.switch_to(clean_up);
        let allocation = b.op(Op::CoroFree, Type::PTR, &[handle], Imm::None);
        let was_allocated = b.icmp(IntCond::Ne, allocation, null);
        b.branch(was_allocated, release, suspended);

        b.switch_to(release);
        b.op(Op::Free, Type::VOID, &[allocation], Imm::None);
        b.jump(suspended, &[]);

        b.switch_to(suspended);
        b.op(Op::CoroEnd, Type::VOID, &[], Imm::None);
        b.ret(&[handle]);

        b.switch_to(begin);
        let generator = Self { promise, handle, clean_up, suspended };
        generator.suspend(b, Flags::empty());
        generator
    }

    /// The generator's own handle.
    pub fn handle(&self) -> Value {
        self.handle
    }

    /// Hands a value to the consumer. The builder is left where the next resume continues.
    pub fn yield_value(&self, b: &mut Builder, value: Value) {
        b.store(self.promise, value);
        self.suspend(b, Flags::empty());
    }

    /// Ends the current block: the generator has no more values.
    pub fn end(&self, b: &mut Builder) {
        self.suspend(b, Flags::FINAL);
        b.unreachable();
    }

    fn suspend(&self, b: &mut Builder, flags: Flags) {
        let resumed = b.add_block();
        b.op(Op::CoroSave, Type::VOID, &[], Imm::None);
        let suspend = b.op(Op::CoroSuspend, Type::VOID, &[], Imm::None);
        b.flag(suspend, flags);
        for to in [resumed, self.clean_up, self.suspended] {
            b.add_edge(suspend, to, &[], 0);
        }
        b.switch_to(resumed);
    }
}

impl Builder<'_> {
    /// Runs a [`Generator`] to its next value, and yields whether there is one.
    pub fn generator_next(&mut self, handle: Value) -> Value {
        self.op(Op::CoroResume, Type::VOID, &[handle], Imm::None);
        let done = self.op(Op::CoroDone, Type::I1, &[handle], Imm::None);
        self.not(done)
    }

    /// The value that a [`Generator`] of type `ty` last yielded.
    pub fn generator_value(&mut self, ty: Type, handle: Value) -> Value {
        let promise = self.op(Op::CoroPromise, Type::PTR, &[handle], Imm::Index(ty.lane().bytes()));
        self.load(ty, promise)
    }

    /// Destroys a [`Generator`], finished or not.
    pub fn generator_destroy(&mut self, handle: Value) {
        self.op(Op::CoroDestroy, Type::VOID, &[handle], Imm::None);
    }
}
