//! The allocation functions of C, C++ and Rust, in terms of the operations on the heap.

use super::{declarations, define, has_signature, return_if, rust};
use warpline_ir::{Builder, Imm, Inline, IntCond, Mem, Module, Op, Type, Value};

const PTR: Type = Type::PTR;
const I64: Type = Type::I64;

/// The alignment of every block of the heap.
const BLOCK_ALIGN: u32 = 16;

/// What a function does. `align` is the position of the argument that gives the alignment, if there is one.
#[derive(Clone, Copy)]
enum Allocator {
    /// `(bytes, ...)`, by `alloc` or `try_alloc`.
    Allocate { op: Op, align: Option<usize> },
    /// `(block, ...)`
    Free { align: Option<usize> },
    /// `(count, size)`
    Calloc,
    /// `(block, bytes)`
    Realloc,
    /// `(bytes, align)`
    RustAllocZeroed,
    /// `(block, old_bytes, align, bytes)`
    RustRealloc,
    /// What rustc calls only so that a program with no allocator fails to link.
    RustMarker,
}

fn recognize(symbol: &str) -> Option<(Allocator, &'static [Type], &'static [Type])> {
    use Allocator::*;
    let path = symbol.starts_with("_R").then(|| rust::path_of(symbol)).flatten();
    Some(match path.as_deref().map_or(Some(symbol), |path| path.strip_prefix("__rustc::"))? {
        "malloc" => (Allocate { op: Op::TryAlloc, align: None }, &[I64], &[PTR]),
        "calloc" => (Calloc, &[I64, I64], &[PTR]),
        "realloc" => (Realloc, &[PTR, I64], &[PTR]),
        "free" | "_ZdlPv" | "_ZdaPv" => (Free { align: None }, &[PTR], &[]),

        "_Znwm" | "_Znam" | "_Znwy" | "_Znay" => (Allocate { op: Op::Alloc, align: None }, &[I64], &[PTR]),
        "_ZnwmRKSt9nothrow_t" | "_ZnamRKSt9nothrow_t" => {
            (Allocate { op: Op::TryAlloc, align: None }, &[I64, PTR], &[PTR])
        }
        "_ZnwmSt11align_val_t" | "_ZnamSt11align_val_t" => {
            (Allocate { op: Op::Alloc, align: Some(1) }, &[I64, I64], &[PTR])
        }
        "_ZnwmSt11align_val_tRKSt9nothrow_t" | "_ZnamSt11align_val_tRKSt9nothrow_t" => {
            (Allocate { op: Op::TryAlloc, align: Some(1) }, &[I64, I64, PTR], &[PTR])
        }
        "_ZdlPvm" | "_ZdaPvm" | "_ZdlPvy" | "_ZdaPvy" => (Free { align: None }, &[PTR, I64], &[]),
        "_ZdlPvSt11align_val_t" | "_ZdaPvSt11align_val_t" => (Free { align: Some(1) }, &[PTR, I64], &[]),
        "_ZdlPvmSt11align_val_t" | "_ZdaPvmSt11align_val_t" => (Free { align: Some(2) }, &[PTR, I64, I64], &[]),

        "__rust_alloc" => (Allocate { op: Op::TryAlloc, align: Some(1) }, &[I64, I64], &[PTR]),
        "__rust_alloc_zeroed" => (RustAllocZeroed, &[I64, I64], &[PTR]),
        "__rust_realloc" => (RustRealloc, &[PTR, I64, I64, I64], &[PTR]),
        "__rust_dealloc" => (Free { align: Some(2) }, &[PTR, I64, I64], &[]),
        "__rust_no_alloc_shim_is_unstable_v2" => (RustMarker, &[], &[]),
        _ => return None,
    })
}

/// Defines each of them that is still only declared.
pub(super) fn define_allocators(module: &mut Module) {
    let known: Vec<_> = declarations(module)
        .filter_map(|(func, name)| Some((func, recognize(name)?)))
        .filter(|&(func, (_, params, results))| has_signature(&module[func], params, results))
        .collect();
    for (func, (allocator, ..)) in known {
        write_body(&mut define(&mut module[func], Inline::Always), allocator);
    }
}

#[inline(never)]
fn write_body(b: &mut Builder, allocator: Allocator) {
    let result = match allocator {
        Allocator::Allocate { op, align } => Some(allocate(b, op, b.arg(0), align.map(|at| b.arg(at)))),
        Allocator::Free { align } => {
            if align.is_some() {
                let is_null = b.icmp(IntCond::Eq, b.arg(0), 0);
                return_if(b, is_null, &[]);
            }
            free(b, b.arg(0), align.map(|at| b.arg(at)));
            None
        }
        Allocator::Calloc => {
            let (count, size) = (b.arg(0), b.arg(1));
            let (bytes, excess) = (b.mul(count, size), b.binary(Op::UMulHi, count, size));
            let overflows = b.icmp(IntCond::Ne, excess, 0);
            return_null_if(b, overflows);
            Some(allocate_zeroed(b, bytes, None))
        }
        Allocator::Realloc => Some(realloc(b, b.arg(0), b.arg(1))),
        Allocator::RustAllocZeroed => Some(allocate_zeroed(b, b.arg(0), Some(b.arg(1)))),
        Allocator::RustRealloc => Some(relocate(b, (b.arg(0), b.arg(1)), b.arg(3), Some(b.arg(2)))),
        Allocator::RustMarker => None,
    };
    b.ret(result.as_slice());
}

fn return_null_if(b: &mut Builder, failed: Value) {
    let null = b.constant(PTR, 0);
    return_if(b, failed, &[null]);
}

fn return_if_null(b: &mut Builder, block: Value) {
    let is_null = b.icmp(IntCond::Eq, block, 0);
    return_null_if(b, is_null);
}

/// Chooses by whether `align` is over [`BLOCK_ALIGN`] between `plain` and what `over_aligned` makes of it.
fn if_over_aligned(
    b: &mut Builder,
    align: Value,
    plain: Value,
    over_aligned: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    let (over, join) = (b.add_block(), b.add_block());
    let (is_over, chosen) = (b.icmp(IntCond::Ugt, align, i64::from(BLOCK_ALIGN)), b.add_param(join, b.ty(plain)));
    b.branch_with(is_over, (over, &[]), (join, &[plain]));
    b.switch_to(over);
    let made = over_aligned(b);
    b.jump(join, &[made]);
    b.switch_to(join);
    chosen
}

/// An over-aligned object lies inside a larger block, and the word before it says how far.
fn allocate(b: &mut Builder, op: Op, bytes: Value, align: Option<Value>) -> Value {
    let Some(align) = align else { return b.op(op, PTR, &[bytes], Imm::None) };
    let padded = if_over_aligned(b, align, bytes, |b| {
        let largest = b.not(align);
        let bounded = b.binary(Op::UMin, bytes, largest);
        b.add(bounded, align)
    });
    let block = b.op(op, PTR, &[padded], Imm::None);
    if_over_aligned(b, align, block, |b| {
        return_if_null(b, block);
        let (address, low_bits) = (b.convert(Op::PtrToInt, I64, block), b.sub(align, 1));
        let misalignment = b.and(address, low_bits);
        let padding = b.sub(align, misalignment);
        let padding = b.convert(Op::Trunc, Type::I32, padding);
        let object = b.ptr_add(block, padding, 1);
        b.store_with(object, padding, Mem::aligned(BLOCK_ALIGN).advanced(-4));
        object
    })
}

fn free(b: &mut Builder, object: Value, align: Option<Value>) {
    let block = align.map_or(object, |align| {
        if_over_aligned(b, align, object, |b| {
            let padding = b.load_with(Type::I32, object, Mem::aligned(BLOCK_ALIGN).advanced(-4));
            let back = b.neg(padding);
            b.ptr_add(object, back, 1)
        })
    });
    b.op(Op::Free, Type::VOID, &[block], Imm::None);
}

fn allocate_zeroed(b: &mut Builder, bytes: Value, align: Option<Value>) -> Value {
    let (object, zero) = (allocate(b, Op::TryAlloc, bytes, align), b.int(Type::I8, 0));
    return_if_null(b, object);
    b.op(Op::MemSet, Type::VOID, &[object, zero, bytes], Imm::Mem(Mem::aligned(BLOCK_ALIGN)));
    object
}

fn realloc(b: &mut Builder, old: Value, bytes: Value) -> Value {
    let (fresh, resize, is_null) = (b.add_block(), b.add_block(), b.icmp(IntCond::Eq, old, 0));
    b.branch(is_null, fresh, resize);
    b.switch_to(fresh);
    let block = allocate(b, Op::TryAlloc, bytes, None);
    b.ret(&[block]);
    b.switch_to(resize);
    let old_bytes = b.op(Op::AllocSize, I64, &[old], Imm::None);
    relocate(b, (old, old_bytes), bytes, None)
}

/// Moves an object to a block of another size. If there is no room, the object stays, and the function returns null
/// unless the object was to shrink.
fn relocate(b: &mut Builder, (old, old_bytes): (Value, Value), bytes: Value, align: Option<Value>) -> Value {
    let new = allocate(b, Op::TryAlloc, bytes, align);
    let (failed, shrinks) = (b.icmp(IntCond::Eq, new, 0), b.icmp(IntCond::Ule, bytes, old_bytes));
    let fallback = b.select(shrinks, old, new);
    return_if(b, failed, &[fallback]);
    let kept = b.binary(Op::UMin, old_bytes, bytes);
    b.op(Op::MemCopy, Type::VOID, &[new, old, kept], Imm::Mem(Mem::aligned(BLOCK_ALIGN)));
    free(b, old, align);
    new
}
