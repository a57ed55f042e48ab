//! The interpreter: the reference for what a module means, and a debugger.
//!
//! Functions are decoded on first use into steps over scalar registers. Threads are stacks of frames on the heap, and
//! take turns in a fixed order, so a launch always gives the same result.

mod access;
mod allocation;
mod arguments;
mod arithmetic;
mod calls;
mod code;
mod coroutine;
pub(crate) mod device;
mod execute;
mod globals;
mod memory;
mod primitives;
mod races;
mod report;
mod sampling;
mod schedule;
mod storage;
mod subgroup;
mod textures;
mod thread;
mod warnings;

use crate::Launch;
use arguments::{Argument, Buffer, find_kernel};
use calls::Entry;
use code::Code;
use coroutine::Coroutines;
use globals::Globals;
use memory::{Memory, Origin};
use races::Site;
use report::Outcome;
use std::rc::Rc;
use std::sync::{Arc, atomic::AtomicBool};
use textures::Resource;
use thread::Thread;
use warnings::Warnings;
use warpline_ir::{Diagnostic, Diagnostics, FuncId, Function, Module, Op, SecondaryMap};

const SUBGROUP_SIZE: usize = 32;

/// Where the interpreter gives up with an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// Instructions executed, by all threads together.
    pub steps: u64,
    /// Bytes of globals, stacks, heap and printed text at one time. The launch's buffers do not count.
    pub memory_bytes: u64,
    /// Calls in progress in one thread.
    pub call_depth: usize,
    /// Bytes of heap past which `try_alloc` yields null, in a module that still has that operation.
    pub heap_bytes: u64,
    /// Bytes of run-time size that one thread's `stack_alloc` can hold, in a module that still has that operation.
    pub stack_bytes: u64,
    /// Whether the first of the launch's [warnings](Launch::warnings) is an error instead.
    pub strict: bool,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            steps: 1 << 32,
            memory_bytes: 1 << 29,
            call_depth: 1 << 16,
            heap_bytes: 8 << 20,
            stack_bytes: 1024,
            strict: false,
        }
    }
}

/// Runs a kernel of a linked module that passes the verifier, with the default [`Limits`].
///
/// A trap, and any fault that the debugger finds, is an error with the thread, source place and call stack. The
/// launch's buffers and printed text are then as that moment left them.
pub fn interpret(module: &Module, launch: &mut Launch) -> Result<(), Diagnostics> {
    interpret_with(module, launch, Limits::default())
}

/// As [`interpret`], with other limits.
pub fn interpret_with(module: &Module, launch: &mut Launch, limits: Limits) -> Result<(), Diagnostics> {
    let module = &*primitives::with_definitions(module);
    let kernel = find_kernel(module, launch).map_err(|error| *error)?;
    let mut resident = Resident::new(module, limits).map_err(|error| *error)?;
    for (name, bytes) in &launch.globals {
        let global = globals::writable(module, name, bytes.len()).map_err(|error| *error)?;
        resident.globals.write(global, bytes, &mut resident.memory);
    }
    let mut machine = Machine::new(module, kernel, launch, limits, resident);
    let started = std::time::Instant::now();
    let buffers = std::mem::take(&mut launch.buffers);
    let adopt = |(position, bytes): (usize, Vec<u8>)| Buffer {
        len: bytes.len(),
        address: machine.memory.adopt(Origin::Buffer(position), bytes),
    };
    let buffers = Vec::from_iter(buffers.into_iter().enumerate().map(adopt));
    let outcome = machine.run(launch, &buffers);
    launch.elapsed = Some(started.elapsed());
    launch.buffers = buffers.iter().map(|buffer| machine.memory.take(buffer.address)).collect();
    (launch.printed, launch.warnings) = (machine.printed, machine.warnings.list);
    outcome.map_err(|error| (*error).into())
}

/// What a program keeps from one launch to the next.
struct Resident {
    reconverges: bool,
    code: SecondaryMap<FuncId, Option<Rc<Code>>>,
    memory: Memory,
    globals: Globals,
    coroutines: Coroutines,
    heap_held: u64,
}

impl Resident {
    fn new(module: &Module, limits: Limits) -> Outcome<Self> {
        let mut memory = Memory::new(limits.memory_bytes);
        let reconverges = module.functions().values().map(|function| &function.body).any(|body| {
            let for_active_lanes = |value| body.operands(value).last().and_then(|&mask| body.as_const(mask)) == Some(0);
            body.placed()
                .any(|value| subgroup::is_subgroup_op(body[value].op, body[value].imm) && for_active_lanes(value))
        });
        let (globals, coroutines) = (Globals::new(module, &mut memory)?, Coroutines::new(&mut memory));
        Ok(Self { reconverges, code: SecondaryMap::new(), memory, globals, coroutines, heap_held: 0 })
    }
}

/// What all threads of a launch share.
struct Machine<'m> {
    module: &'m Module,
    kernel: FuncId,
    grid: [u32; 3],
    block: [u32; 3],
    dynamic_shared_bytes: u32,
    limits: Limits,
    cancelled: Arc<AtomicBool>,
    steps: u64,
    args: Vec<Argument>,
    /// The kernel's code and first registers, as far as they are the same in every thread.
    entry: Option<Rc<Entry>>,
    /// Threads that have returned, whose memory new ones take over.
    spare_threads: Vec<Vec<Thread>>,
    resources: Vec<Resource>,
    /// The argument that leads to each buffer, for messages.
    buffer_args: Vec<Option<usize>>,
    kernel_state: Vec<u8>,
    /// Whether some subgroup operation works on "the active lanes", so that it matters where lanes meet again.
    reconverges: bool,
    code: SecondaryMap<FuncId, Option<Rc<Code>>>,
    /// The site of each function's first value.
    first_sites: Vec<Site>,
    memory: Memory,
    globals: Globals,
    coroutines: Coroutines,
    /// The bytes in blocks of the heap.
    heap_held: u64,
    printed: String,
    warnings: Warnings,
    /// Values on their way between frames, or along an edge.
    in_transit: Vec<u64>,
}

impl<'m> Machine<'m> {
    fn new(module: &'m Module, kernel: FuncId, launch: &Launch, limits: Limits, resident: Resident) -> Self {
        let Resident { reconverges, code, memory, mut globals, coroutines, heap_held } = resident;
        globals.begin_launch(launch.shared_bytes);
        let number_sites = |next: &mut Site, function: &Function| {
            Some(std::mem::replace(next, *next + function.body.num_values() as Site))
        };
        Self {
            module,
            kernel,
            grid: launch.grid,
            block: launch.block,
            dynamic_shared_bytes: launch.shared_bytes,
            limits,
            cancelled: launch.cancelled.clone(),
            steps: 0,
            args: Vec::new(),
            entry: None,
            spare_threads: Vec::new(),
            resources: Vec::new(),
            buffer_args: Vec::new(),
            kernel_state: Vec::new(),
            reconverges,
            code,
            memory,
            globals,
            coroutines,
            heap_held,
            printed: String::new(),
            warnings: Warnings::default(),
            first_sites: module.functions().values().scan(0, number_sites).collect(),
            in_transit: Vec::new(),
        }
    }

    fn run(&mut self, launch: &Launch, buffers: &[Buffer]) -> Outcome {
        self.bind(launch, buffers).map_err(|error| Box::new(error.at(self.module.symbol_place(self.kernel))))?;
        let mut watched = arguments::written(&self.module[self.kernel].params, &launch.args, buffers);
        watched.extend(self.globals.of_grid());
        self.memory.watch(&watched, true);
        let outcome = self.run_grid();
        self.memory.watch(&watched, false);
        outcome
    }

    /// What lasts, and what was printed.
    fn finish(self, has_succeeded: bool) -> (Resident, String) {
        let Self { reconverges, code, mut memory, globals, mut coroutines, heap_held, printed, .. } = self;
        if has_succeeded {
            memory.refund(printed.len() as u64);
        } else {
            coroutines.clear();
            memory.release_threads();
        }
        (Resident { reconverges, code, memory, globals, coroutines, heap_held }, printed)
    }
}

/// The position of the `index`th point of a box, the first dimension fastest.
fn position_in(size: [u32; 3], index: u128) -> [u32; 3] {
    let [x, y, _] = size.map(u128::from);
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}

/// The error for an opcode that has no meaning here.
fn cannot_run(op: Op) -> Box<Diagnostic> {
    Diagnostic::error(format!("the interpreter cannot run `{op}` here")).into()
}
