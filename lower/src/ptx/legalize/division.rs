//! Division by a constant as a product with its reciprocal in fixed point, which `ptxas` does not find.

use warpline_ir::{Builder, Inst, Op, Value};

/// What takes the place of a quotient or remainder of words; `None` unless the divisor is a constant other than 0.
pub fn by_constant(b: &mut Builder, inst: Inst) -> Option<Value> {
    let [dividend, divisor, _] = inst.args;
    let bits = b.as_const(divisor).filter(|&bits| bits != 0)?;
    let quotient = if matches!(inst.op, Op::UDiv | Op::URem) {
        unsigned_quotient(b, dividend, bits)
    } else {
        let divisor = inst.ty.signed(bits);
        let quotient = signed_quotient(b, dividend, divisor.unsigned_abs());
        if divisor < 0 { b.neg(quotient) } else { quotient }
    };
    if matches!(inst.op, Op::UDiv | Op::SDiv) {
        return Some(quotient);
    }
    let multiple = b.mul(quotient, divisor);
    Some(b.sub(dividend, multiple))
}

/// `2^exponent / divisor` rounded up, for a divisor that is no power of two, and by how much `divisor` times that
/// exceeds `2^exponent`. A product with it gives exact quotients while the dividend times the excess is below
/// `2^exponent`.
fn reciprocal(divisor: u64, exponent: u32) -> (i64, u128) {
    let (divisor, almost) = (u128::from(divisor), u128::MAX >> (128 - exponent));
    ((almost / divisor + 1) as i64, divisor - 1 - almost % divisor)
}

fn unsigned_quotient(b: &mut Builder, dividend: Value, divisor: u64) -> Value {
    let (width, shift) = (b.ty(dividend).bits(), divisor.ilog2());
    if divisor.is_power_of_two() {
        return b.lshr(dividend, i64::from(shift));
    }
    let (factor, excess) = reciprocal(divisor, width + shift);
    let scaled = if excess <= 1 << shift {
        b.binary(Op::UMulHi, dividend, factor)
    } else {
        // One more bit is needed, and does not fit: adding the dividend stands for it, and halving undoes its scale.
        let high = b.binary(Op::UMulHi, dividend, reciprocal(divisor, width + shift + 1).0);
        let gap = b.sub(dividend, high);
        let half_gap = b.lshr(gap, 1);
        b.add(high, half_gap)
    };
    b.lshr(scaled, i64::from(shift))
}

fn signed_quotient(b: &mut Builder, dividend: Value, divisor: u64) -> Value {
    let (width, shift) = (b.ty(dividend).bits(), divisor.ilog2());
    if divisor == 1 {
        return dividend;
    }
    let sign = b.ashr(dividend, i64::from(width - 1));
    if divisor.is_power_of_two() {
        let bias = b.lshr(sign, i64::from(width - shift));
        let biased = b.add(dividend, bias);
        return b.ashr(biased, i64::from(shift));
    }
    let (factor, excess) = reciprocal(divisor, width + shift - 1);
    let rounded_down = if excess <= 1 << shift {
        let high = b.binary(Op::SMulHi, dividend, factor);
        b.ashr(high, i64::from(shift - 1))
    } else {
        // With one more bit the factor reads as negative, which adding the dividend puts right.
        let high = b.binary(Op::SMulHi, dividend, reciprocal(divisor, width + shift).0);
        let scaled = b.add(high, dividend);
        b.ashr(scaled, i64::from(shift))
    };
    b.sub(rounded_down, sign)
}
