//! The portable definition of a barrier in memory, `mbarrier`, which needs only atomics of 32 bits.
//!
//! The first word has the phase in its lowest bit. Above that is what the phase still waits for: the arrivals, plus
//! [`BYTE`] for each byte of copies. The second word has the arrivals that each phase starts with.

use crate::formula::{Expr, branch};
use crate::{AtomicOp, Imm, Mem, MemScope, Op, Order, Type};

/// Bytes are counted modulo 2²⁰, which is all that PTX allows. The two counts cancel only if 2,048 or more arrivals
/// are pending while as many bytes as they have multiples of 2,048 have come unannounced.
const BYTE: i64 = 1 << 11;
const MAX_ARRIVALS: i64 = (1 << 20) - 1;

const STATE: i32 = 0;
const EXPECTED: i32 = 4;

fn atomic<'a>(op: Op, operands: &[Expr<'a>], offset: i32, order: Order) -> Expr<'a> {
    let mem = Mem::aligned(4).with_offset(offset).with_op(AtomicOp::Add).with_order(order, MemScope::Workgroup);
    let ty = if op == Op::AtomicStore { Type::VOID } else { Type::I32 };
    operands[0].code.emit(|b| b.op(op, ty, &Vec::from_iter(operands.iter().map(|x| x.value)), Imm::Mem(mem)))
}

pub fn initialize<'a>(barrier: Expr<'a>, arrivals: Expr<'a>) {
    atomic(Op::AtomicStore, &[barrier, arrivals << 1], STATE, Order::Relaxed);
    atomic(Op::AtomicStore, &[barrier, arrivals], EXPECTED, Order::Relaxed);
}

/// Adds to what the phase waits for, and starts the next phase if that leaves nothing. Gives the state before.
pub fn add<'a>(barrier: Expr<'a>, arrivals: Expr<'a>, bytes: Expr<'a>) -> Expr<'a> {
    let change = (arrivals + bytes * BYTE) << 1;
    let before = atomic(Op::AtomicRmw, &[barrier, change], STATE, Order::AcqRel);
    let start_phase = || {
        let expected = atomic(Op::AtomicLoad, &[barrier], EXPECTED, Order::Relaxed);
        let flip = ((before & 1) ^ 1) - (before & 1);
        atomic(Op::AtomicRmw, &[barrier, (expected << 1) + flip], STATE, Order::Release);
        []
    };
    branch((before + change).below(2), start_phase, || []);
    before.resize(Type::I64)
}

/// Takes arrivals away from all later phases.
pub fn drop_arrivals<'a>(barrier: Expr<'a>, arrivals: Expr<'a>) {
    atomic(Op::AtomicRmw, &[barrier, -arrivals], EXPECTED, Order::Relaxed);
}

/// Whether the phase that a state or a parity names is over.
pub fn has_passed<'a>(barrier: Expr<'a>, phase: Expr<'a>) -> Expr<'a> {
    ((atomic(Op::AtomicLoad, &[barrier], STATE, Order::Acquire) ^ phase.resize(Type::I32)) & 1).differs(0)
}

pub fn pending_arrivals(state: Expr<'_>) -> Expr<'_> {
    state.resize(Type::I32).lshr(1) & MAX_ARRIVALS
}
