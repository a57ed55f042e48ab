//! Opcodes that shader languages lack, in terms of plain arithmetic on the same types.

use super::Unsupported;
use crate::common::halves::{join_halves, split_halves};
use crate::common::{byte_swap_halves, copy_sign, funnel_shift};
use crate::shader::limits::Growth;
use warpline_ir::rewrite::*;
use warpline_ir::{Body, Builder, FloatCond, IntCond, Op, Type, Value, wide};

pub fn run(body: &mut Body, has_i64: bool) -> Result<(), Unsupported> {
    let growth = Growth::of(body);
    for value in body.values() {
        let inst = body[value];
        let is_lacking = match inst.op {
            Op::SMulHi | Op::UMulHi | Op::FunnelShl | Op::FunnelShr | Op::ByteSwap | Op::CopySign => true,
            Op::FloatToSIntSat | Op::FloatToUIntSat => true,
            Op::PopCount | Op::Clz | Op::Ctz | Op::BitReverse => inst.ty == Type::I64,
            Op::RoundEven | Op::Floor | Op::Ceil | Op::FTrunc => inst.ty == Type::F64,
            Op::Switch => body.ty(inst.args[0]) == Type::I64,
            _ => false,
        };
        if !is_lacking || !body.is_placed(value) {
            continue;
        }
        if growth.is_excessive(body) {
            return Err(Unsupported(value));
        }
        body.resolve_uses(value);
        let b = &mut Builder::before(body, value);
        if inst.op == Op::Switch {
            narrow_switch(b, value);
        } else {
            let result = expansion(b, value, has_i64).ok_or(Unsupported(value))?;
            body.replace(value, result);
        }
    }
    body.resolve_aliases();
    Ok(())
}

fn expansion(b: &mut Builder, value: Value, has_i64: bool) -> Option<Value> {
    let inst = b[value];
    let (op, ty, [x, y, z]) = (inst.op, inst.ty, inst.args);
    Some(match op {
        Op::SMulHi | Op::UMulHi => high_product(b, x, y, op == Op::SMulHi, has_i64),
        Op::FunnelShl | Op::FunnelShr => funnel_shift(b, op == Op::FunnelShl, x, y, z),
        Op::ByteSwap if ty == Type::I64 => byte_swap_halves(b, x, byte_swap),
        Op::ByteSwap => byte_swap(b, x),
        Op::CopySign => copy_sign(b, x, y),
        Op::RoundEven | Op::Floor | Op::Ceil | Op::FTrunc => round_double(b, op, x)?,
        Op::FloatToSIntSat | Op::FloatToUIntSat => {
            wide::from_float_saturating(b, ty, ty.bits(), x, op == Op::FloatToSIntSat)[0]
        }
        Op::PopCount | Op::Clz | Op::Ctz | Op::BitReverse => {
            let halves = split_halves(b, x);
            let limbs = wide::unary(b, op, &halves)?;
            join_halves(b, limbs[0], limbs[1])
        }
        _ => return None,
    })
}

/// By sums, because on some processors lavapipe gets an f64's ties wrong, and leaves one over 2^24 as it is.
fn round_double(b: &mut Builder, op: Op, x: Value) -> Option<Value> {
    /// From here on an f64 has no fraction.
    const WHOLE: f64 = (1u64 << 52) as f64;
    let size = b.unary(Op::FAbs, x);
    let (raised, has_fraction) = (b.fadd(size, WHOLE), b.fcmp(FloatCond::Olt, size, WHOLE));
    let lowered = b.fsub(raised, WHOLE);
    let nearest_size = b.select(has_fraction, lowered, size);
    let (nearest, exact) = match op {
        Op::RoundEven => return Some(copy_sign(b, nearest_size, x)),
        Op::FTrunc => (nearest_size, size),
        Op::Floor | Op::Ceil => (copy_sign(b, nearest_size, x), x),
        _ => return None,
    };
    let (wrong_side, step) = if op == Op::Ceil { (FloatCond::Olt, 1.0) } else { (FloatCond::Ogt, -1.0) };
    let (is_wrong, next) = (b.fcmp(wrong_side, nearest, exact), b.fadd(nearest, step));
    let rounded = b.select(is_wrong, next, nearest);
    Some(copy_sign(b, rounded, x))
}

fn high_product(b: &mut Builder, x: Value, y: Value, signed: bool, has_i64: bool) -> Value {
    let ty = b.ty(x);
    let bits = i64::from(ty.bits());
    if bits < 32 || (bits == 32 && has_i64) {
        let long = if bits < 32 { Type::I32 } else { Type::I64 };
        let [x, y] = [x, y].map(|operand| b.convert(if signed { Op::SExt } else { Op::ZExt }, long, operand));
        let product = b.mul(x, y);
        let high = b.lshr(product, bits);
        return b.convert(Op::Trunc, ty, high);
    }
    // From products of half words, none of which overflows.
    let (half, mask) = (bits / 2, (1 << (bits / 2)) - 1);
    let shift = if signed { Op::AShr } else { Op::LShr };
    let [(x_low, x_high), (y_low, y_high)] =
        [x, y].map(|operand| (b.and(operand, mask), b.binary(shift, operand, half)));
    let (lowest, first) = (b.mul(x_low, y_low), b.mul(x_high, y_low));
    let carried = b.lshr(lowest, half);
    let first = b.add(first, carried);
    let (second, kept) = (b.mul(x_low, y_high), b.and(first, mask));
    let second = b.add(second, kept);
    let highest = b.mul(x_high, y_high);
    [first, second].into_iter().fold(highest, |sum, middle| {
        let carried = b.binary(shift, middle, half);
        b.add(sum, carried)
    })
}

/// Of at most 32 bits: swaps neighbouring bytes, then halves.
fn byte_swap(b: &mut Builder, x: Value) -> Value {
    let bits = i64::from(b.ty(x).bits());
    [(8, 0x00ff_00ff), (16, 0xffff)].into_iter().filter(|&(distance, _)| distance < bits).fold(
        x,
        |x, (distance, mask)| {
            let (low, high) = (b.and(x, mask), b.lshr(x, distance));
            let (raised, lowered) = (b.shl(low, distance), b.and(high, mask));
            b.or(raised, lowered)
        },
    )
}

/// Makes a switch on `i64` one on `i32`.
fn narrow_switch(b: &mut Builder, switch: Value) {
    let (on, cases) = (b[switch].args[0], b.edges_of(switch).skip(1));
    let mut selector;
    if cases.clone().all(|edge| i32::try_from(b[edge].case as i64).is_ok()) {
        cases.clone().for_each(|edge| b[edge].case &= u64::from(u32::MAX));
        let mut taken: Vec<_> = cases.map(|edge| b[edge].case).collect();
        taken.sort_unstable();
        let no_case = taken.iter().zip(0..).position(|(&case, number)| case != number).unwrap_or(taken.len());
        selector = b.convert(Op::Trunc, Type::I32, on);
        let restored = b.convert(Op::SExt, Type::I64, selector);
        let fits = b.icmp(IntCond::Eq, restored, on);
        selector = b.select(fits, selector, no_case as i64);
    } else {
        selector = b.int(Type::I32, 0);
        for (edge, number) in cases.zip(1..) {
            let case = std::mem::replace(&mut b[edge].case, number);
            let differs = b.icmp(IntCond::Ne, on, case as i64);
            selector = b.select(differs, selector, number as i64);
        }
    }
    b.set_operands(switch, &[selector]);
}
