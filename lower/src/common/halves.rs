//! An `i64` and its two `i32` halves.

use warpline_ir::{Body, Builder, Op, Type, Value};

/// The `i64` with these two `i32` halves.
pub fn join_halves(b: &mut Builder, low: Value, high: Value) -> Value {
    let [low, high] = [low, high].map(|half| b.convert(Op::ZExt, Type::I64, half));
    let high = b.shl(high, 32);
    b.or(low, high)
}

/// The two `i32` halves of an `i64`, low first.
pub fn split_halves(b: &mut Builder, value: Value) -> [Value; 2] {
    joined_halves(b, value).unwrap_or_else(|| {
        let high = b.lshr(value, 32);
        [value, high].map(|half| b.convert(Op::Trunc, Type::I32, half))
    })
}

/// Undoes [`join_halves`].
pub fn joined_halves(body: &Body, value: Value) -> Option<[Value; 2]> {
    let operands = |value: Value, op: Op| (body[value].op == op).then_some(body[value].args);
    let extended = |value| operands(value, Op::ZExt).map(|[half, ..]| half).filter(|&half| body.ty(half) == Type::I32);
    let [low, shifted, _] = operands(value, Op::Or)?;
    let [high, amount, _] = operands(shifted, Op::Shl)?;
    (body.as_const(amount)? == 32).then_some([extended(low)?, extended(high)?])
}
