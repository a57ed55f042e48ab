//! The C and C++ library functions that compilers call of their own accord.

use super::{allocators, declarations, define, has_signature, return_if};
use warpline_ir::{Builder, Imm, Init, Inline, IntCond, Linkage, Mem, Module, Op, Space, Type, Value};

const PTR: Type = Type::PTR;
const I32: Type = Type::I32;
const I64: Type = Type::I64;

#[derive(Clone, Copy)]
enum External {
    Copy(Op),
    Fill,
    CompareBytes,
    CompareStrings,
    StringLength,
    Trap(&'static str),
}

fn external(name: &str) -> Option<(External, &'static [Type], &'static [Type])> {
    use External::*;
    Some(match name {
        "memcpy" => (Copy(Op::MemCopy), &[PTR, PTR, I64], &[PTR]),
        "memmove" => (Copy(Op::MemMove), &[PTR, PTR, I64], &[PTR]),
        "memset" => (Fill, &[PTR, I32, I64], &[PTR]),
        "memcmp" | "bcmp" => (CompareBytes, &[PTR, PTR, I64], &[I32]),
        "strcmp" => (CompareStrings, &[PTR, PTR], &[I32]),
        "strlen" => (StringLength, &[PTR], &[I64]),
        "abort" => (Trap("abort was called"), &[], &[]),
        "_ZSt9terminatev" => (Trap("std::terminate was called"), &[], &[]),
        "__cxa_pure_virtual" => (Trap("pure virtual function called"), &[], &[]),
        "__cxa_deleted_virtual" => (Trap("deleted virtual function called"), &[], &[]),
        _ => return None,
    })
}

/// Defines each known function that is still only declared, and each declared global that the host initialises.
pub fn define_externals(module: &mut Module) {
    allocators::define_allocators(module);
    let known: Vec<_> = declarations(module)
        .filter_map(|(func, name)| Some((func, external(name)?)))
        .filter(|&(func, (_, params, results))| has_signature(&module[func], params, results))
        .collect();
    for (func, (external, ..)) in known {
        let message = if let External::Trap(message) = external { module.intern(message) } else { Default::default() };
        let mut b = define(&mut module[func], Inline::Always);
        match external {
            External::Copy(op) => transfer(&mut b, op),
            External::Fill => transfer(&mut b, Op::MemSet),
            External::CompareBytes => compare(&mut b, true),
            External::CompareStrings => compare(&mut b, false),
            External::StringLength => string_length(&mut b),
            External::Trap(_) => b.trap(message, &[]),
        };
    }
    for id in module.globals().keys() {
        let global = &mut module[id];
        let is_device_memory = matches!(global.space, Space::Global | Space::Constant);
        if global.linkage == Linkage::Declaration
            && global.externally_initialized
            && is_device_memory
            && global.size > 0
        {
            (global.linkage, global.init) = (Linkage::External, Init::Zero);
        }
    }
}

fn transfer(b: &mut Builder, op: Op) -> Value {
    let [to, from, bytes] = [0, 1, 2].map(|position| b.arg(position));
    let from = if op == Op::MemSet { b.convert(Op::Trunc, Type::I8, from) } else { from };
    b.op(op, Type::VOID, &[to, from, bytes], Imm::Mem(Mem::aligned(1)));
    b.ret(&[to])
}

/// Starts a loop whose index counts from 0, and returns the index.
fn start_loop(b: &mut Builder) -> Value {
    let (header, zero) = (b.add_block(), b.int(I64, 0));
    b.jump(header, &[zero]);
    b.switch_to(header);
    b.add_param(header, I64)
}

fn repeat(b: &mut Builder, index: Value) -> Value {
    let (header, next) = (b.block_of(index).unwrap_or_default(), b.add(index, 1));
    b.jump(header, &[next])
}

fn byte_of_argument(b: &mut Builder, position: usize, index: Value) -> Value {
    let start = b.arg(position);
    let address = b.ptr_add(start, index, 1);
    let byte = b.load(Type::I8, address);
    b.convert(Op::ZExt, I32, byte)
}

/// `memcmp` if it is `counted`, else `strcmp`.
fn compare(b: &mut Builder, counted: bool) -> Value {
    let index = start_loop(b);
    if counted {
        let (count, equal) = (b.arg(2), b.int(I32, 0));
        let at_end = b.icmp(IntCond::Eq, index, count);
        return_if(b, at_end, &[equal]);
    }
    let (left, right) = (byte_of_argument(b, 0, index), byte_of_argument(b, 1, index));
    let difference = b.sub(left, right);
    let mut done = b.icmp(IntCond::Ne, difference, 0);
    if !counted {
        let at_end = b.icmp(IntCond::Eq, left, 0);
        done = b.or(done, at_end);
    }
    return_if(b, done, &[difference]);
    repeat(b, index)
}

fn string_length(b: &mut Builder) -> Value {
    let index = start_loop(b);
    let byte = byte_of_argument(b, 0, index);
    let at_end = b.icmp(IntCond::Eq, byte, 0);
    return_if(b, at_end, &[index]);
    repeat(b, index)
}
