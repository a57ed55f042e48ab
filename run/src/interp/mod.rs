//! The interpreter: the reference for what a module means, and a debugger.
//!
//! Functions are decoded on first use into steps over scalar registers. Threads are stacks of frames on the heap, and
//! take turns in a fixed order, so a launch always gives the same result.

mod access;
mod allocation;
mod calls;
mod code;
mod coroutine;
mod execute;
mod globals;
mod memory;
mod primitives;
mod races;
mod report;
mod schedule;
mod subgroup;
mod thread;

use crate::{Arg, Launch, supplied};
use code::Code;
use coroutine::Coroutines;
use globals::Globals;
use memory::{Memory, Origin};
use report::Outcome;
use std::rc::Rc;
use std::sync::{Arc, atomic::AtomicBool};
use warpline_ir::{Diagnostic, Diagnostics, FuncId, Module, Op, SecondaryMap};

const SUBGROUP_SIZE: usize = 32;
const MAX_THREADS: u64 = 1024;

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
}

impl Default for Limits {
    fn default() -> Self {
        Self { steps: 1 << 32, memory_bytes: 1 << 29, call_depth: 1 << 16, heap_bytes: 8 << 20, stack_bytes: 1024 }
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
    let mut machine = Machine::new(module, launch, limits).map_err(|error| *error)?;
    let params = warpline_lower::describe::parameters(module, machine.kernel);
    let explicit = supplied::explicit(&params).len();
    if launch.args.len() != explicit && params.iter().any(|param| param.role.is_some()) {
        let (name, given) = (&launch.kernel, launch.args.len());
        return Err(
            Diagnostic::error(format!("`{name}` takes {explicit} arguments, but the launch has {given}")).into()
        );
    }
    let args = supplied::arguments(&params, launch)?;
    let started = std::time::Instant::now();
    let buffers = std::mem::take(&mut launch.buffers);
    let buffers: Vec<u64> =
        (0..).zip(buffers).map(|(i, bytes)| machine.memory.adopt(Origin::Buffer(i), bytes)).collect();
    let outcome = machine.bind(&args, &buffers).and_then(|()| machine.run_grid());
    launch.elapsed = Some(started.elapsed());
    launch.buffers = buffers.iter().map(|&buffer| machine.memory.take(buffer)).collect();
    launch.printed = machine.printed;
    outcome.map_err(|error| (*error).into())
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
    /// The bytes of each argument, addresses filled in.
    args: Vec<Vec<u8>>,
    /// The argument that leads to each buffer, for messages.
    buffer_args: Vec<Option<usize>>,
    kernel_state: Vec<u8>,
    /// Whether some subgroup operation works on "the active lanes", so that it matters where lanes meet again.
    reconverges: bool,
    code: SecondaryMap<FuncId, Option<Rc<Code>>>,
    memory: Memory,
    globals: Globals,
    coroutines: Coroutines,
    /// The bytes in blocks of the heap.
    heap_held: u64,
    printed: String,
    /// Values on their way between frames, or along an edge.
    in_transit: Vec<u64>,
}

impl<'m> Machine<'m> {
    fn new(module: &'m Module, launch: &Launch, limits: Limits) -> Outcome<Self> {
        let kernel = find_kernel(module, launch)?;
        let mut memory = Memory::new(limits.memory_bytes);
        let reconverges = module.functions().values().map(|function| &function.body).any(|body| {
            let for_active_lanes = |value| body.operands(value).last().and_then(|&mask| body.as_const(mask)) == Some(0);
            body.placed()
                .any(|value| subgroup::is_subgroup_op(body[value].op, body[value].imm) && for_active_lanes(value))
        });
        Ok(Self {
            module,
            kernel,
            grid: launch.grid,
            block: launch.block,
            dynamic_shared_bytes: launch.shared_bytes,
            limits,
            cancelled: launch.cancelled.clone(),
            steps: 0,
            args: Vec::new(),
            buffer_args: vec![None; launch.buffers.len()],
            kernel_state: Vec::new(),
            reconverges,
            code: SecondaryMap::new(),
            globals: Globals::new(module, launch, &mut memory)?,
            coroutines: Coroutines::new(&mut memory),
            memory,
            heap_held: 0,
            printed: String::new(),
            in_transit: Vec::new(),
        })
    }

    /// Checks the arguments against the kernel's parameters, and fills in the addresses of `buffers`.
    fn bind(&mut self, args: &[Arg], buffers: &[u64]) -> Outcome {
        let (params, name) = (&self.module[self.kernel].params, self.module.name(self.kernel));
        let refuse = |message: String| Box::new(Diagnostic::error(message).at(self.module.symbol_place(self.kernel)));
        let mut sizes: Vec<u32> = params.iter().map(|p| p.by_value.map_or(p.ty.bytes(), |bytes| bytes.size)).collect();
        sizes.extend(self.module.kernel_state.filter(|_| args.len() > params.len()).map(|state| state.size));
        if args.len() != sizes.len() {
            return Err(refuse(format!(
                "`{name}` takes {} arguments, but the launch has {}",
                params.len(),
                args.len()
            )));
        }
        for (position, (arg, size)) in args.iter().zip(sizes).enumerate() {
            let (mut bytes, addresses) = match arg {
                Arg::Bytes(bytes) => (bytes.clone(), &[][..]),
                Arg::Buffer(buffer) => (vec![0; 8], &[(0, *buffer)][..]),
                Arg::Struct { bytes, buffers } => (bytes.clone(), &buffers[..]),
            };
            if bytes.len() != size as usize {
                return Err(refuse(format!("argument {position} of `{name}` takes {size} bytes, not {}", bytes.len())));
            }
            for &(offset, buffer) in addresses {
                let word = bytes.get_mut(offset as usize..).and_then(|rest| rest.first_chunk_mut::<8>());
                let (Some(word), Some(address)) = (word, buffers.get(buffer)) else {
                    return Err(refuse(format!("argument {position} has no room for buffer {buffer}, or none exists")));
                };
                *word = address.to_le_bytes();
                self.buffer_args[buffer].get_or_insert(position);
            }
            self.args.push(bytes);
        }
        self.kernel_state = self.args.drain(params.len()..).next().unwrap_or_default();
        Ok(())
    }
}

/// The launch's kernel, if it may run with the launch's workgroup size.
fn find_kernel(module: &Module, launch: &Launch) -> Outcome<FuncId> {
    let name = &launch.kernel;
    let Some(func) = module.kernels().find(|&kernel| module.name(kernel) == name) else {
        let known: Vec<_> = module.kernels().map(|kernel| format!("`{}`", module.name(kernel))).collect();
        let error = Diagnostic::error(format!("there is no kernel `{name}`"));
        return Err(if known.is_empty() { error } else { error.help(format!("choose {}", known.join(" or "))) }.into());
    };
    let kernel = module[func].kernel.unwrap_or_default();
    let threads = launch.block.iter().fold(1u64, |product, &size| product.saturating_mul(size.into()));
    let max = kernel.max_threads.map_or(MAX_THREADS, |max| MAX_THREADS.min(max.into()));
    let problem = if let Some(size) = kernel.workgroup_size.filter(|&size| size != launch.block) {
        format!("`{name}` needs a workgroup of {size:?} threads, not {:?}", launch.block)
    } else if !(1..=max).contains(&threads) {
        format!("a workgroup of `{name}` has from 1 to {max} threads, not {threads}")
    } else if let Some(size) = kernel.cluster_size.filter(|&size| size != [1; 3]) {
        format!("`{name}` needs clusters of {size:?} workgroups, but in the interpreter a cluster is one")
    } else if let Some(size) = kernel.subgroup_size.filter(|&size| size as usize != SUBGROUP_SIZE) {
        format!("`{name}` needs a subgroup size of {size}, but the interpreter's is {SUBGROUP_SIZE}")
    } else {
        return Ok(func);
    };
    Err(Diagnostic::error(problem).at(module.symbol_place(func)).into())
}

/// The position of the `index`th point of a box, the first dimension fastest.
fn position_in(size: [u32; 3], index: u128) -> [u32; 3] {
    let [x, y, _] = size.map(u128::from);
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}

/// The error for an opcode that has no meaning here.
fn cannot_run(op: Op) -> Box<Diagnostic> {
    match op {
        Op::Asm => {
            Diagnostic::error("the interpreter cannot run this inline PTX").help("run this kernel on `cuda`").into()
        }
        _ => Diagnostic::error(format!("the interpreter cannot run `{op}` here")).into(),
    }
}
