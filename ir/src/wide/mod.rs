//! Integers wider than a target has, as limbs of one integer type, least significant first.
//!
//! Everything here is straight-line code, so it can go anywhere in a block and keeps uniform control flow uniform.
//! The operands of one operation have equally many limbs, and at least one.

mod divide;
mod float;

pub use float::{from_float, from_float_saturating, to_float};

use crate::{Builder, IntCond, Op, Type, Value};
use smallvec::{SmallVec, smallvec};

/// The limbs of one integer.
pub type Limbs = SmallVec<[Value; 4]>;

/// An opcode of shape `IntBinary`; `None` for any other.
pub fn binary(b: &mut Builder, op: Op, x: &[Value], y: &[Value]) -> Option<Limbs> {
    if let (&[x], &[y]) = (x, y) {
        return Some(smallvec![b.binary(op, x, y)]);
    }
    Some(match op {
        Op::And | Op::Or | Op::Xor => x.iter().zip(y).map(|(&x, &y)| bitwise(b, op, x, y)).collect(),
        Op::Add | Op::Sub => carry_chain(b, op, x, y),
        Op::Mul => multiply(b, x, y),
        Op::SMulHi | Op::UMulHi => {
            let [long_x, long_y] = [x, y].map(|limbs| resize(b, limbs, 2 * x.len(), op == Op::SMulHi));
            multiply(b, &long_x, &long_y)[x.len()..].into()
        }
        Op::UDiv => divide::unsigned(b, x, y).0,
        Op::URem => divide::unsigned(b, x, y).1,
        Op::SDiv => divide::signed(b, x, y).0,
        Op::SRem => divide::signed(b, x, y).1,
        Op::Shl | Op::LShr | Op::AShr => shift(b, op, x, y[0]),
        Op::SMin => pick(b, IntCond::Slt, x, y),
        Op::SMax => pick(b, IntCond::Sgt, x, y),
        Op::UMin => pick(b, IntCond::Ult, x, y),
        Op::UMax => pick(b, IntCond::Ugt, x, y),
        _ => return None,
    })
}

/// An opcode of shape `IntUnary`; `None` for any other.
pub fn unary(b: &mut Builder, op: Op, x: &[Value]) -> Option<Limbs> {
    if let &[x] = x {
        return Some(smallvec![b.unary(op, x)]);
    }
    let count = match op {
        Op::Abs => {
            let negative = is_negative(b, x);
            return Some(negate_if(b, negative, x));
        }
        Op::BitReverse | Op::ByteSwap => return Some(x.iter().rev().map(|&limb| b.unary(op, limb)).collect()),
        Op::PopCount => {
            let first = b.unary(op, x[0]);
            x[1..].iter().fold(first, |sum, &limb| {
                let ones = b.unary(op, limb);
                b.add(sum, ones)
            })
        }
        Op::Clz => count_zeros(b, op, x),
        Op::Ctz => count_zeros(b, op, &x.iter().rev().copied().collect::<Limbs>()),
        _ => return None,
    };
    Some(resize(b, &[count], x.len(), false))
}

/// [`Op::ICmp`].
pub fn compare(b: &mut Builder, cond: IntCond, x: &[Value], y: &[Value]) -> Value {
    use IntCond::*;
    let unsigned = cond.unsigned();
    if is_sign_extended(b, x) && is_sign_extended(b, y) {
        return b.icmp(cond, x[0], y[0]);
    }
    let top = x.len() - 1;
    if top > 0 && x[top] == y[top] {
        return compare(b, unsigned, &x[..top], &y[..top]);
    }
    let limb_cond = |i| if i == top { cond } else { unsigned };
    let mut result = b.icmp(limb_cond(0), x[0], y[0]);
    for i in 1..=top {
        let here = b.icmp(limb_cond(i), x[i], y[i]);
        result = match cond {
            Eq => b.and(result, here),
            Ne => b.or(result, here),
            _ => {
                let same = b.icmp(Eq, x[i], y[i]);
                b.select(same, result, here)
            }
        };
    }
    result
}

/// [`Op::Select`].
pub fn select(b: &mut Builder, condition: Value, x: &[Value], y: &[Value]) -> Limbs {
    x.iter().zip(y).map(|(&x, &y)| if x == y { x } else { b.select(condition, x, y) }).collect()
}

/// The same number with `len` limbs: cut, or extended with its sign or with zeros.
pub fn resize(b: &mut Builder, x: &[Value], len: usize, signed: bool) -> Limbs {
    let mut limbs = Limbs::from_slice(&x[..len.min(x.len())]);
    if len > x.len() {
        limbs.resize(len, filler(b, x, signed));
    }
    limbs
}

/// The limb that stands above the top one.
fn filler(b: &mut Builder, x: &[Value], signed: bool) -> Value {
    let top = x[x.len() - 1];
    let ty = b.ty(top);
    if signed && !is_zero(b, top) { b.ashr(top, i64::from(ty.bits()) - 1) } else { b.int(ty, 0) }
}

/// Keeps a zero limb plainly so, since later operations are cheaper for it.
fn bitwise(b: &mut Builder, op: Op, x: Value, y: Value) -> Value {
    match [(x, y), (y, x)].into_iter().find(|&(zero, _)| is_zero(b, zero)) {
        Some((zero, _)) if op == Op::And => zero,
        Some((_, other)) => other,
        None => b.binary(op, x, y),
    }
}

fn is_zero(b: &Builder, limb: Value) -> bool {
    b.as_const(limb) == Some(0)
}

/// Whether these are two limbs, of which the upper plainly only repeats the sign of the lower.
fn is_sign_extended(b: &Builder, x: &[Value]) -> bool {
    let &[low, high] = x else { return false };
    let (inst, top_bit) = (b[high], b.ty(high).bits() - 1);
    match (b.as_int(low), b.as_int(high)) {
        (Some(low), Some(high)) => high == low >> top_bit,
        _ => inst.op == Op::AShr && inst.args[0] == low && b.as_const(inst.args[1]) == Some(top_bit.into()),
    }
}

fn is_negative(b: &mut Builder, x: &[Value]) -> Value {
    b.icmp(IntCond::Slt, x[x.len() - 1], 0)
}

fn negate_if(b: &mut Builder, condition: Value, x: &[Value]) -> Limbs {
    let zero: Limbs = smallvec![filler(b, x, false); x.len()];
    let negated = carry_chain(b, Op::Sub, &zero, x);
    select(b, condition, &negated, x)
}

fn pick(b: &mut Builder, cond: IntCond, x: &[Value], y: &[Value]) -> Limbs {
    let first = compare(b, cond, x, y);
    select(b, first, x, y)
}

/// A sum or a difference.
fn carry_chain(b: &mut Builder, op: Op, x: &[Value], y: &[Value]) -> Limbs {
    let ty = b.ty(x[0]);
    let mut limbs = Limbs::new();
    let mut carry = None;
    for (i, (&x_limb, &y_limb)) in x.iter().zip(y).enumerate() {
        let carried = carry.take().map(|carry| b.convert(Op::ZExt, ty, carry));
        let (mut total, terms) = match op == Op::Add && is_zero(b, x_limb) {
            true => (y_limb, [None, carried]),
            false => (x_limb, [Some(y_limb).filter(|&y| !is_zero(b, y)), carried]),
        };
        for term in terms.into_iter().flatten() {
            let next = b.binary(op, total, term);
            if i + 1 < x.len() {
                let wrapped = b.icmp(IntCond::Ult, if op == Op::Add { next } else { total }, term);
                carry = Some(carry.map_or(wrapped, |carry| b.or(carry, wrapped)));
            }
            total = next;
        }
        limbs.push(total);
    }
    limbs
}

/// The low half of the product.
fn multiply(b: &mut Builder, x: &[Value], y: &[Value]) -> Limbs {
    if is_sign_extended(b, x) && is_sign_extended(b, y) {
        return smallvec![b.mul(x[0], y[0]), b.binary(Op::SMulHi, x[0], y[0])];
    }
    let zero = filler(b, x, false);
    let mut product: Limbs = smallvec![zero; x.len()];
    for (i, &factor) in y.iter().enumerate() {
        for (op, start) in [(Op::Mul, i), (Op::UMulHi, i + 1)] {
            if start < x.len() && !is_zero(b, factor) {
                let part = |&limb| if is_zero(b, limb) { zero } else { b.binary(op, limb, factor) };
                let row: Limbs = x[..x.len() - start].iter().map(part).collect();
                let sum = carry_chain(b, Op::Add, &product[start..], &row);
                product[start..].copy_from_slice(&sum);
            }
        }
    }
    product
}

/// Shifts by `amount`, one limb. Only as many of its bits count as the width needs.
fn shift(b: &mut Builder, op: Op, x: &[Value], amount: Value) -> Limbs {
    let width = u64::from(b.ty(amount).bits());
    let fill = filler(b, x, op == Op::AShr);
    // The limb that a shift by `distance` whole limbs brings to position `i`.
    let from = |limbs: &[Value], i: usize, distance: usize| {
        let source = if op == Op::Shl { i.checked_sub(distance) } else { i.checked_add(distance) };
        source.and_then(|source| limbs.get(source)).copied().unwrap_or(fill)
    };
    let moved = |limbs: &[Value], distance| (0..x.len()).map(|i| from(limbs, i, distance)).collect::<Limbs>();
    let (toward, against) = if op == Op::Shl { (Op::Shl, Op::LShr) } else { (Op::LShr, Op::Shl) };
    let outermost = if op == Op::Shl { 0 } else { x.len() - 1 };

    let known = b.as_const(amount);
    let bits = match known {
        Some(amount) if amount % width == 0 => return moved(x, (amount / width) as usize),
        Some(known) => {
            let ty = b.ty(amount);
            b.constant(ty, known % width)
        }
        None => b.and(amount, width as i64 - 1),
    };
    let within_limbs = |i: usize| {
        let own = if is_zero(b, x[i]) { x[i] } else { b.binary(if i == outermost { op } else { toward }, x[i], bits) };
        let neighbour = from(x, i, 1);
        let brought = match known {
            _ if i == outermost || is_zero(b, neighbour) => return own,
            Some(amount) => b.binary(against, neighbour, (width - amount % width) as i64),
            // In two steps, as one would be by the whole width where `bits` is 0.
            None => {
                let (first, rest) = (b.binary(against, neighbour, 1), b.xor(bits, width as i64 - 1));
                b.binary(against, first, rest)
            }
        };
        bitwise(b, Op::Or, own, brought)
    };
    let mut limbs: Limbs = (0..x.len()).map(within_limbs).collect();
    if let Some(amount) = known {
        return moved(&limbs, (amount / width) as usize);
    }
    for distance in (0..).map(|step| 1 << step).take_while(|&distance| distance < x.len()) {
        let bit = b.and(amount, distance as i64 * width as i64);
        let is_set = b.icmp(IntCond::Ne, bit, 0);
        limbs = select(b, is_set, &moved(&limbs, distance), &limbs);
    }
    limbs
}

/// Leading or trailing zeros, as one limb. The count starts at the last of `x`.
fn count_zeros(b: &mut Builder, op: Op, x: &[Value]) -> Value {
    let ty: Type = b.ty(x[0]);
    let first = b.unary(op, x[0]);
    x[1..].iter().fold(first, |rest, &limb| {
        let (own, past) = (b.unary(op, limb), b.add(rest, i64::from(ty.bits())));
        let empty = b.icmp(IntCond::Eq, limb, 0);
        b.select(empty, past, own)
    })
}
