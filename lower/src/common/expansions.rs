//! Operations in terms of simpler ones.

use super::halves::{join_halves, split_halves};
use warpline_ir::{AtomicOp, Builder, Imm, Inst, IntCond, Op, Type, Value, eval};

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

/// The `byte_swap` of an `i64`, given how to swap the bytes of an `i32`.
pub fn byte_swap_halves(b: &mut Builder, x: Value, swap: impl Fn(&mut Builder, Value) -> Value) -> Value {
    let [low, high] = split_halves(b, x).map(|half| swap(b, half));
    join_halves(b, high, low)
}

/// `copysign` by integer operations.
pub fn copy_sign(b: &mut Builder, magnitude: Value, sign: Value) -> Value {
    let ty = b.ty(magnitude);
    let [magnitude, sign] = [magnitude, sign].map(|operand| b.convert(Op::Bitcast, ty.as_int(), operand));
    let (magnitude, sign) = (b.and(magnitude, !eval::sign_bit(ty) as i64), b.and(sign, eval::sign_bit(ty) as i64));
    let bits = b.or(magnitude, sign);
    b.convert(Op::Bitcast, ty, bits)
}

/// A shuffle of any scalar, as shuffles of 32 bits.
pub fn shuffle_in_words(b: &mut Builder, op: Op, [value, selector, width, members]: [Value; 4]) -> Value {
    let ty = b.ty(value);
    let shuffle = |b: &mut Builder, word| b.op(op, b.ty(word), &[word, selector, width, members], Imm::None);
    if ty.bits() == 32 {
        return shuffle(b, value);
    }
    let bits = b.reinterpret(ty.as_int(), value);
    let moved = if ty.bits() == 64 {
        let [low, high] = split_halves(b, bits).map(|half| shuffle(b, half));
        join_halves(b, low, high)
    } else {
        let word = b.resize_unsigned(Type::I32, bits);
        let moved = shuffle(b, word);
        b.resize_unsigned(ty.as_int(), moved)
    };
    b.reinterpret(ty, moved)
}
