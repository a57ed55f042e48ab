//! The default heap: a bump allocator over a global, which works on every target.

use super::{ALLOC, FREE, HEAP, HEAP_USED, OUT_OF_MEMORY, declare, define};
use warpline_ir::{
    AtomicOp, Diagnostic, Diagnostics, FuncId, Global, GlobalId, Init, Inline, IntCond, Linkage, Module, Op, Space,
    Type,
};

/// The largest default heap. Shaders address a binding with 32 bits.
pub const MAX_HEAP_BYTES: u32 = 1 << 30;

/// Allocations are counted in units of their alignment.
const UNIT: u32 = 16;

/// Defines one of the heap's functions that is only declared, and returns whether there was one. The caller links
/// again before it asks for the next, so that a library can still replace what this one calls.
pub fn define_heap(module: &mut Module, heap_bytes: u32) -> Result<bool, Diagnostics> {
    let is_declared = |name: &&str| module.function_named(name).is_some_and(|func| module[func].is_declaration());
    match [ALLOC, FREE, OUT_OF_MEMORY].into_iter().find(is_declared) {
        None => return Ok(false),
        Some(ALLOC) => {
            let func = declare(module, ALLOC, &[Type::I64], &[Type::PTR])?;
            define_alloc(module, func, heap_bytes)?;
        }
        Some(FREE) => {
            let func = declare(module, FREE, &[Type::PTR], &[])?;
            define(&mut module[func], Inline::Always).ret(&[]);
        }
        Some(_) => {
            let func = declare(module, OUT_OF_MEMORY, &[Type::I64], &[])?;
            let message =
                module.intern(&format!("out of memory: no room for %llu more bytes in a heap of {heap_bytes}"));
            let mut b = define(&mut module[func], Inline::Always);
            let bytes = b.arg(0);
            b.trap(message, &[bytes]);
        }
    }
    Ok(true)
}

fn add_global(module: &mut Module, name: &str, size: u32, align: u32) -> Result<GlobalId, Diagnostics> {
    if let Some(symbol) = module.symbol(name) {
        let error = Diagnostic::error(format!("the default heap needs the name `{name}`"));
        return Err(error.at(module.symbol_place(symbol)).help(format!("rename it, or define `{ALLOC}` too")).into());
    }
    let mut global = Global::new(module.intern(name), Linkage::LinkOnce, Space::Global, size.into(), align);
    (global.init, global.externally_initialized, global.host_clears_only) = (Init::Zero, true, true);
    Ok(module.add_global(global))
}

fn define_alloc(module: &mut Module, func: FuncId, heap_bytes: u32) -> Result<(), Diagnostics> {
    if !(UNIT..=MAX_HEAP_BYTES).contains(&heap_bytes) {
        let error = Diagnostic::error(format!("a heap of {heap_bytes} bytes is not possible"));
        return Err(error.help(format!("choose from {UNIT} to {MAX_HEAP_BYTES} bytes")).into());
    }
    let capacity = heap_bytes / UNIT;
    let (heap, used) = (add_global(module, HEAP, capacity * UNIT, UNIT)?, add_global(module, HEAP_USED, 4, 4)?);
    let out_of_memory = declare(module, OUT_OF_MEMORY, &[Type::I64], &[])?;
    let mut b = define(&mut module[func], Inline::Auto);
    let [take, give, undo, fail] = [(); 4].map(|()| b.add_block());
    let (bytes, capacity) = (b.arg(0), b.int(Type::I32, capacity.into()));
    let could_fit = b.icmp(IntCond::Ule, bytes, i64::from(heap_bytes / UNIT * UNIT));
    b.branch(could_fit, take, fail);

    b.switch_to(take);
    let narrow = b.convert(Op::Trunc, Type::I32, bytes);
    let padded = b.add(narrow, i64::from(UNIT - 1));
    let units = b.lshr(padded, i64::from(UNIT.ilog2()));
    // Even an empty allocation has an address of its own.
    let units = b.binary(Op::UMax, units, 1);
    let counter = b.global_addr(Type::ptr(Space::Global), used);
    let start = b.atomic_rmw(AtomicOp::Add, counter, units);
    let last_start = b.sub(capacity, units);
    let fits = b.icmp(IntCond::Ule, start, last_start);
    b.branch(fits, give, undo);

    b.switch_to(give);
    let base = b.global_addr(Type::PTR, heap);
    let memory = b.ptr_add(base, start, UNIT);
    b.ret(&[memory]);

    // Otherwise failed requests would in the end wrap the counter round to memory that is in use.
    b.switch_to(undo);
    b.atomic_rmw(AtomicOp::Exchange, counter, capacity);
    b.jump(fail, &[]);

    b.switch_to(fail);
    b.call(out_of_memory, &[bytes], &[]);
    let null = b.constant(Type::PTR, 0);
    b.ret(&[null]);
    Ok(())
}
