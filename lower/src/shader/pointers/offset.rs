//! A pointer's distance from the start of its root, kept in a form from which an element's index falls out.

use crate::common::halves::joined_halves;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Builder, Flags, Op, Type, Value};

/// `index * scale + bytes`. The index is an `i32` and wraps, so the sum is right modulo `2^32 * scale`.
#[derive(Clone, Copy)]
pub struct Offset {
    index: Value,
    /// Zero if there is no index.
    scale: u32,
    bytes: i64,
}

/// The greatest common divisor.
pub fn gcd(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}

/// The largest power of two, up to `max`, that divides every number whose bits are among `bits`.
pub fn power_dividing(bits: u64, max: u32) -> u32 {
    1 << (bits | u64::from(max)).trailing_zeros()
}

impl Offset {
    pub const fn constant(bytes: i64) -> Self {
        Self { index: Value::NONE, scale: 0, bytes }
    }

    pub fn scaled(index: Value, scale: u32) -> Self {
        Self { index, scale, bytes: 0 }
    }

    pub fn advanced(self, bytes: i64) -> Self {
        Self { bytes: self.bytes.wrapping_add(bytes), ..self }
    }

    /// How many bytes it was advanced from `start`.
    pub fn past(self, start: Self) -> i64 {
        self.bytes.wrapping_sub(start.bytes)
    }

    /// The largest power of two, up to `max`, that is known to divide it.
    pub fn align(self, max: u32) -> u32 {
        power_dividing(u64::from(self.scale) | self.bytes as u64, max)
    }

    /// What is left after dividing by `unit`, a power of two, if that is the same for every index.
    pub fn remainder(self, unit: u32) -> Option<u32> {
        self.scale.is_multiple_of(unit).then_some(self.bytes as u32 & (unit - 1))
    }

    pub fn plus(self, other: Self, b: &mut Builder) -> Self {
        if self.scale == 0 || other.scale == 0 {
            return if self.scale == 0 { other.advanced(self.bytes) } else { self.advanced(other.bytes) };
        }
        let scale = gcd(self.scale.into(), other.scale.into()) as u32;
        let [left, right] = [self, other].map(|term| multiply(b, term.index, (term.scale / scale).into()));
        Self { index: b.add(left, right), scale, bytes: self.bytes.wrapping_add(other.bytes) }
    }

    pub fn times(self, factor: i64, b: &mut Builder) -> Self {
        let bytes = self.bytes.wrapping_mul(factor);
        let scale = i64::from(self.scale).wrapping_mul(factor);
        u32::try_from(scale).map(|scale| Self { index: self.index, scale, bytes }).unwrap_or_else(|_| {
            let unit = power_dividing(scale as u64, 1 << 31);
            Self { index: multiply(b, self.index, scale / i64::from(unit)), scale: unit, bytes }
        })
    }

    /// The offset divided by `unit`, a power of two, and rounded down. It may be negative only if nothing is rounded.
    pub fn in_units(self, unit: u32, b: &mut Builder) -> Value {
        let exact = if self.scale.is_multiple_of(unit) { unit } else { self.align(unit) };
        let steps = self.bytes >> exact.trailing_zeros();
        if self.scale == 0 {
            return b.int(Type::I32, steps);
        }
        let mut total = multiply(b, self.index, (self.scale / exact).into());
        if steps != 0 {
            total = b.add(total, steps);
        }
        if exact == unit { total } else { b.lshr(total, i64::from((unit / exact).trailing_zeros())) }
    }
}

fn multiply(b: &mut Builder, index: Value, factor: i64) -> Value {
    if factor == 1 { index } else { b.mul(index, factor) }
}

/// Redoes 64-bit index arithmetic in 32 bits, each step beside the original and only once.
pub struct Narrower<'a> {
    known: Table<'a, Value, Option<Offset>>,
}

/// Arithmetic further than this from an address stays wide, which bounds the recursion.
const MAX_DEPTH: u32 = 24;

impl<'a> Narrower<'a> {
    pub fn new(scratch: &'a Bump) -> Self {
        Self { known: Table::new(0, None, scratch) }
    }

    /// A signed `i32` or `i64`, as that many bytes.
    pub fn narrow(&mut self, body: &mut Body, value: Value) -> Offset {
        self.narrow_within(body, value, MAX_DEPTH)
    }

    fn narrow_within(&mut self, body: &mut Body, value: Value, depth: u32) -> Offset {
        let value = body.resolve(value);
        if body.is_floating(value) {
            return Offset::constant(body.as_int(value).unwrap_or(0));
        }
        if body.ty(value) == Type::I32 {
            return peel_constants(body, value, Flags::NSW);
        }
        if let Some(known) = self.known[value] {
            return known;
        }
        let offset = self.narrow_arithmetic(body, value, depth).unwrap_or_else(|| {
            let next = body.next(body.producer(value)).or_else(|| body.first(body.block_of(value)?));
            Offset::scaled(Builder::before(body, next.unwrap_or_default()).convert(Op::Trunc, Type::I32, value), 1)
        });
        self.known[value] = Some(offset);
        offset
    }

    fn narrow_arithmetic(&mut self, body: &mut Body, value: Value, depth: u32) -> Option<Offset> {
        let depth = depth.checked_sub(1)?;
        let inst = body[value];
        let [left, right, _] = inst.args;
        if let Some([low, _]) = joined_halves(body, value) {
            return Some(Offset::scaled(low, 1));
        }
        match inst.op {
            Op::SExt | Op::ZExt if body.ty(left) == Type::I32 => {
                Some(peel_constants(body, left, if inst.op == Op::SExt { Flags::NSW } else { Flags::NUW }))
            }
            Op::SExt | Op::ZExt => {
                Some(Offset::scaled(Builder::before(body, value).convert(inst.op, Type::I32, left), 1))
            }
            Op::Shl => {
                let amount = body.as_const(right).filter(|&amount| amount < 32)?;
                Some(self.narrow_within(body, left, depth).times(1 << amount, &mut Builder::before(body, value)))
            }
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => {
                let [left, right] = [left, right].map(|operand| self.narrow_within(body, operand, depth));
                let b = &mut Builder::before(body, value);
                Some(match inst.op {
                    Op::Add => left.plus(right, b),
                    Op::Sub if right.scale == 0 => left.advanced(right.bytes.wrapping_neg()),
                    Op::Mul if right.scale == 0 => left.times(right.bytes, b),
                    op => {
                        let unit = if op == Op::Mul { 1 } else { left.align(right.align(16)) };
                        let [left, right] = [left, right].map(|operand| operand.in_units(unit, b));
                        Offset::scaled(b.binary(op, left, right), unit)
                    }
                })
            }
            _ => None,
        }
    }
}

/// An `i32` with its outer constant terms and factors taken off, as far as they have the promise `no_wrap`.
fn peel_constants(body: &Body, index: Value, no_wrap: Flags) -> Offset {
    let number = |value| if no_wrap == Flags::NSW { body.as_int(value) } else { Some(body.as_const(value)? as i64) };
    let mut offset = Offset::scaled(index, 1);
    for _ in 0..4 {
        let inst = body[offset.index];
        if !matches!(inst.op, Op::Add | Op::Mul | Op::Shl) || !inst.flags.contains(no_wrap) {
            break;
        }
        let small = offset.scale < 1 << 15;
        match (inst.op, number(inst.args[1])) {
            (Op::Add, Some(term)) => offset.bytes += term * i64::from(offset.scale),
            (Op::Mul, Some(factor @ 1..0x8000)) if small => offset.scale *= factor as u32,
            (Op::Shl, Some(amount @ 0..15)) if small => offset.scale <<= amount,
            _ => break,
        }
        offset.index = inst.args[0];
    }
    offset
}
