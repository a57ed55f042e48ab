//! Operations in terms of simpler ones.

use warpline_ir::{AtomicOp, Builder, Inst, IntCond, Op, Value};

/// What an atomic instruction leaves in memory that held `old`.
pub fn updated(b: &mut Builder, inst: Inst, old: Value) -> Value {
    let [_, operand, replacement] = inst.args;
    match (inst.op, inst.mem().op) {
        (Op::AtomicCas, _) => {
            let matches = b.icmp(IntCond::Eq, old, operand);
            b.select(matches, replacement, old)
        }
        (Op::AtomicRmw, AtomicOp::Nand) => {
            let both = b.and(old, operand);
            b.not(both)
        }
        (Op::AtomicRmw, AtomicOp::Inc) => {
            let (below, next) = (b.icmp(IntCond::Ult, old, operand), b.add(old, 1));
            b.select(below, next, 0)
        }
        (Op::AtomicRmw, AtomicOp::Dec) => {
            // Zero wraps to the largest number, so one minimum covers both ways of starting again.
            let previous = b.sub(old, 1);
            b.binary(Op::UMin, previous, operand)
        }
        (Op::AtomicRmw, op) => op.opcode().map_or(operand, |op| b.binary(op, old, operand)),
        _ => operand,
    }
}

/// `fshl` or `fshr` from plain shifts.
pub fn funnel_shift(b: &mut Builder, left: bool, high: Value, low: Value, amount: Value) -> Value {
    let bits = i64::from(b.ty(high).bits());
    let (own, toward, other, against) =
        if left { (high, Op::Shl, low, Op::LShr) } else { (low, Op::LShr, high, Op::Shl) };
    let (own, other) = match b.as_const(amount).map(|amount| (amount % bits as u64) as i64) {
        _ if bits == 1 => return own,
        Some(0) => return own,
        Some(amount) => (b.binary(toward, own, amount), b.binary(against, other, bits - amount)),
        // In two steps, as one would be by the whole width where the amount is 0.
        None => {
            let (amount, other) = (b.and(amount, bits - 1), b.binary(against, other, 1));
            let rest = b.xor(amount, bits - 1);
            (b.binary(toward, own, amount), b.binary(against, other, rest))
        }
    };
    b.or(own, other)
}
