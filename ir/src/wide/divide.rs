//! Long division, with selects where the textbook has branches.

use super::{
    Limbs, carry_chain, count_zeros, filler, is_negative, is_zero, multiply, negate_if, resize, select, shift,
};
use crate::{Builder, IntCond, Op, Value};
use smallvec::smallvec;

/// The quotient, rounded toward zero, and the remainder, which has the dividend's sign.
pub(super) fn signed(b: &mut Builder, x: &[Value], y: &[Value]) -> (Limbs, Limbs) {
    let x_negative = is_negative(b, x);
    let dividend = negate_if(b, x_negative, x);
    // A divisor that is plainly short stays so.
    let (divisor, signs_differ) = if is_zero(b, y[y.len() - 1]) {
        (y.into(), x_negative)
    } else {
        let y_negative = is_negative(b, y);
        (negate_if(b, y_negative, y), b.xor(x_negative, y_negative))
    };
    let (quotient, remainder) = unsigned(b, &dividend, &divisor);
    (negate_if(b, signs_differ, &quotient), negate_if(b, x_negative, &remainder))
}

/// The quotient and the remainder.
pub(super) fn unsigned(b: &mut Builder, x: &[Value], y: &[Value]) -> (Limbs, Limbs) {
    let used = |limbs: &[Value]| limbs.iter().rposition(|&limb| !is_zero(b, limb)).map_or(1, |top| top + 1);
    let (dividend, divisor) = (&x[..used(x)], &y[..used(y)]);
    let (quotient, remainder) = match (dividend, divisor) {
        (&[x], &[y]) => (smallvec![b.binary(Op::UDiv, x, y)], smallvec![b.binary(Op::URem, x, y)]),
        _ => long_division(b, dividend, divisor),
    };
    (resize(b, &quotient, x.len(), false), resize(b, &remainder, x.len(), false))
}

/// Once the divisor's top bit is set, a guess at a digit from the top limbs alone is at most two too large.
fn long_division(b: &mut Builder, x: &[Value], y: &[Value]) -> (Limbs, Limbs) {
    let (ty, len) = (b.ty(x[0]), y.len());
    let spare_bits = match (y, b.as_const(y[0])) {
        ([_], Some(divisor)) => b.constant(ty, (divisor.leading_zeros() - (64 - ty.bits())).into()),
        _ => count_zeros(b, Op::Clz, y),
    };
    let mut divisor = shift(b, Op::Shl, y, spare_bits);
    divisor.push(filler(b, y, false));
    let long_x = resize(b, x, x.len() + len, false);
    let mut rest = shift(b, Op::Shl, &long_x, spare_bits);
    let mut quotient = Limbs::from_slice(x);
    for i in (0..x.len()).rev() {
        let window = &mut rest[i..=i + len];
        let (mut digit, left) = divide_two_limbs(b, window[len], window[len - 1], divisor[len - 1]);
        if len == 1 {
            window[0] = left;
        } else {
            let too_large = b.icmp(IntCond::Uge, window[len], divisor[len - 1]);
            let largest = b.int(ty, -1);
            digit = b.select(too_large, largest, digit);
            let factor = resize(b, &[digit], len + 1, false);
            let product = multiply(b, &divisor, &factor);
            let mut left = carry_chain(b, Op::Sub, window, &product);
            for _ in 0..2 {
                let overdrawn = is_negative(b, &left);
                let (restored, smaller) = (carry_chain(b, Op::Add, &left, &divisor), b.sub(digit, 1));
                left = select(b, overdrawn, &restored, &left);
                digit = b.select(overdrawn, smaller, digit);
            }
            window.copy_from_slice(&left);
        }
        quotient[i] = digit;
    }
    (quotient, shift(b, Op::LShr, &rest[..len], spare_bits))
}

/// The quotient and remainder of `high:low` by a divisor that has its top bit set and exceeds `high`.
/// It is the same long division, with half limbs for digits.
fn divide_two_limbs(b: &mut Builder, high: Value, low: Value, divisor: Value) -> (Value, Value) {
    let half = i64::from(b.ty(low).bits() / 2);
    let mask = (1 << half) - 1;
    let (divisor_high, divisor_low) = (b.lshr(divisor, half), b.and(divisor, mask));
    let mut rest = high;
    let [upper, lower] = [b.lshr(low, half), b.and(low, mask)].map(|next| {
        let mut digit = b.binary(Op::UDiv, rest, divisor_high);
        let taken = b.mul(digit, divisor_high);
        let left = b.sub(rest, taken);
        let left = b.shl(left, half);
        let have = b.or(left, next);
        let owed = b.mul(digit, divisor_low);
        let mut overdrawn = b.icmp(IntCond::Ult, have, owed);
        rest = b.sub(have, owed);
        for _ in 0..2 {
            let (restored, smaller) = (b.add(rest, divisor), b.sub(digit, 1));
            rest = b.select(overdrawn, restored, rest);
            digit = b.select(overdrawn, smaller, digit);
            // The debt is paid when the sum wraps round.
            let unpaid = b.icmp(IntCond::Uge, restored, divisor);
            overdrawn = b.and(overdrawn, unpaid);
        }
        digit
    });
    let upper = b.shl(upper, half);
    (b.or(upper, lower), rest)
}
