//! 64-bit atomics as pairs of 32-bit ones, for a device that has only those.
//!
//! Between the two halves of an update, memory holds a number that no order of whole updates gives. So this is right
//! only if no thread can look at it then, and all the updates commute.

use crate::common::halves::split_halves;
use warpline_ir::analysis::use_counts;
use warpline_ir::scratch::Bump;
use warpline_ir::{AtomicOp, Body, Builder, Flags, Imm, IntCond, Op, Type, Value};

/// Splits all of a kernel's 64-bit atomics, or else leaves them all to be refused. They are relaxed.
pub(super) fn split(body: &mut Body, scratch: &Bump) {
    let shares_eight_bytes = |&value: &Value| match body[value].op {
        Op::AtomicLoad | Op::AtomicRmw | Op::AtomicCas => body.ty(value).bytes() == 8,
        Op::AtomicStore => body.ty(body[value].args[1]).bytes() == 8,
        Op::Load => body[value].flags.contains(Flags::VOLATILE) && body.ty(value).lane().bytes() == 8,
        _ => false,
    };
    let accesses = Vec::from_iter(body.placed().filter(shares_eight_bytes));
    let Some(&first) = accesses.first() else { return };
    let uses = use_counts(body, scratch);
    let commuting_kind = |value: Value| match body[value].mem().op {
        _ if body[value].op != Op::AtomicRmw || uses[value] != 0 || body[value].mem().align() < 8 => None,
        AtomicOp::Add | AtomicOp::Sub => Some(AtomicOp::Add),
        op @ (AtomicOp::And | AtomicOp::Or | AtomicOp::Xor) => Some(op),
        _ => None,
    };
    if commuting_kind(first).is_some() && accesses.iter().all(|&other| commuting_kind(other) == commuting_kind(first)) {
        accesses.into_iter().for_each(|access| update_halves(body, access));
    }
}

fn update_halves(body: &mut Body, update: Value) {
    let (mem, [pointer, operand, _]) = (body[update].mem().with_align(4), body[update].args);
    let b = &mut Builder::before(body, update);
    let [low, mut high] = split_halves(b, operand);
    let old = b.op(Op::AtomicRmw, Type::I32, &[pointer, low], Imm::Mem(mem));
    if let AtomicOp::Add | AtomicOp::Sub = mem.op {
        let room = if mem.op == AtomicOp::Add { b.not(old) } else { old };
        let wraps = b.icmp(IntCond::Ult, room, low);
        let carry = b.convert(Op::ZExt, Type::I32, wraps);
        high = b.add(high, carry);
    }
    b.op(Op::AtomicRmw, Type::I32, &[pointer, high], Imm::Mem(mem.advanced(4)));
    body.remove(update);
}
