//! `random()`: a generator for each thread, seeded from the kernel state and the thread's index.

use warpline::Diagnostics;
use warpline::ir::{self, Axis, Builder, FuncId, Global, Imm, Layout, Linkage, Module, Op, Space, Type, Value};

/// The kernel state is the host's seed.
pub const KERNEL_STATE: Layout = Layout { size: 4, align: 4 };
/// The key of the job that seeds a thread.
pub const SEED_JOB: &str = "seed_random";
const COUNTER: &str = "random_counter";

/// The thread's own counter. It is link-once, so every module that has one means the same.
fn counter(module: &mut Module, b: &mut Builder) -> Value {
    let global = module.global_named(COUNTER).unwrap_or_else(|| {
        let name = module.intern(COUNTER);
        module.add_global(Global::new(name, Linkage::LinkOnce, Space::Private, 4, 4))
    });
    b.global_addr(Type::PTR, global)
}

fn scramble(b: &mut Builder, mut bits: Value) -> Value {
    for _ in 0..3 {
        let high = b.lshr(bits, 16);
        let folded = b.xor(bits, high);
        bits = b.mul(folded, 0x2c1b_3c6d);
    }
    bits
}

/// A float from 0 up to 1.
pub fn next(module: &mut Module, b: &mut Builder) -> Value {
    let address = counter(module, b);
    let old = b.load(Type::I32, address);
    let new = b.add(old, 1);
    b.store(address, new);
    let bits = scramble(b, new);
    let top = b.lshr(bits, 8);
    let whole = b.convert(Op::UIntToFloat, Type::F32, top);
    b.fmul(whole, 1.0 / f64::from(1 << 24))
}

/// If the linked program draws any random number, makes each kernel seed its thread first.
pub fn seed_kernels(module: &mut Module) -> Result<(), Diagnostics> {
    if module.global_named(COUNTER).is_some() {
        let seed = ir::defer(module, SEED_JOB, &[], &[])?;
        for kernel in Vec::from_iter(module.kernels()) {
            let body = &mut module[kernel].body;
            if let Some(first) = body.first(body.entry()) {
                Builder::before(body, first).call(seed, &[], &[]);
            }
        }
    }
    Ok(())
}

/// An ordinary function, though it reads the thread's index and the kernel state.
pub fn define_seed(module: &mut Module, func: FuncId) {
    let mut function = module[func].clone();
    let b = &mut Builder::define(&mut function);
    let (state, thread) = (b.op(Op::KernelState, Type::PTR, &[], Imm::None), b.global_id(Axis::X));
    let (seed, stream) = (b.load(Type::I32, state), scramble(b, thread));
    let mixed = b.xor(seed, stream);
    let (address, start) = (counter(module, b), scramble(b, mixed));
    b.store(address, start);
    b.ret(&[]);
    module[func] = function;
}
