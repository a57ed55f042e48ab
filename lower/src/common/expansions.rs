//! Operations in terms of simpler ones.

use warpline_ir::{AtomicOp, Builder, Inst, IntCond, Op, Value};

/// What an `atomic_store`, `atomic_rmw` or `atomic_cas` leaves in memory that held `old`.
pub fn updated(b: &mut Builder, inst: Inst, old: Value) -> Value {
    let [_, operand, replacement] = inst.args;
    if inst.op == Op::AtomicCas {
        let matches = b.icmp(IntCond::Eq, old, operand);
        return b.select(matches, replacement, old);
    }
    b.combine(if inst.op == Op::AtomicStore { AtomicOp::Exchange } else { inst.mem().op }, old, operand)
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
