//! Builder methods for arithmetic, comparisons, conversions and vectors.

use super::Builder;
use crate::{AtomicOp, Axis, FloatCond, Imm, IntCond, Op, Type, Value};

/// What can be an operand beside one of known type: a value, or a number that becomes a constant of that type.
pub trait Operand {
    /// The value, given the type that it should have.
    fn into_value(self, builder: &mut Builder, ty: Type) -> Value;
}

impl Operand for Value {
    #[inline]
    fn into_value(self, _: &mut Builder, _: Type) -> Value {
        self
    }
}

impl Operand for i64 {
    #[inline]
    fn into_value(self, builder: &mut Builder, ty: Type) -> Value {
        if ty.is_float() { builder.float(ty, self as f64) } else { builder.int(ty, self) }
    }
}

impl Operand for f64 {
    fn into_value(self, builder: &mut Builder, ty: Type) -> Value {
        // Beside an integer it stays a float, so that the verifier objects.
        builder.float(if ty.is_float() { ty } else { Type::F64 }, self)
    }
}

macro_rules! binary_methods {
    ($($method:ident $op:ident,)*) => {$(
        #[doc = concat!("[`Op::", stringify!($op), "`].")]
        #[inline]
        pub fn $method(&mut self, a: Value, b: impl Operand) -> Value {
            self.binary(Op::$op, a, b)
        }
    )*};
}

impl Builder<'_> {
    /// An operation whose result has its operand's type.
    #[inline]
    pub fn unary(&mut self, op: Op, a: Value) -> Value {
        self.op(op, self.ty(a), &[a], Imm::None)
    }

    /// An operation whose result has its two operands' type.
    #[inline]
    pub fn binary(&mut self, op: Op, a: Value, b: impl Operand) -> Value {
        let ty = self.ty(a);
        let b = b.into_value(self, ty);
        self.op(op, ty, &[a, b], Imm::None)
    }

    /// An operation whose result has its three operands' type.
    pub fn ternary(&mut self, op: Op, a: Value, b: impl Operand, c: impl Operand) -> Value {
        let ty = self.ty(a);
        let operands = [a, b.into_value(self, ty), c.into_value(self, ty)];
        self.op(op, ty, &operands, Imm::None)
    }

    binary_methods! {
        add Add, sub Sub, mul Mul, and And, or Or, xor Xor, shl Shl, lshr LShr, ashr AShr,
        fadd FAdd, fsub FSub, fmul FMul, fdiv FDiv,
    }

    /// Flips every bit.
    pub fn not(&mut self, a: Value) -> Value {
        self.xor(a, -1)
    }

    /// Zero minus an integer.
    pub fn neg(&mut self, a: Value) -> Value {
        let ty = self.ty(a);
        let zero = self.int(ty, 0);
        self.sub(zero, a)
    }

    /// [`Op::ICmp`].
    pub fn icmp(&mut self, cond: IntCond, a: Value, b: impl Operand) -> Value {
        self.compare(Op::ICmp, Imm::IntCond(cond), a, b)
    }

    /// [`Op::FCmp`].
    pub fn fcmp(&mut self, cond: FloatCond, a: Value, b: impl Operand) -> Value {
        self.compare(Op::FCmp, Imm::FloatCond(cond), a, b)
    }

    fn compare(&mut self, op: Op, cond: Imm, a: Value, b: impl Operand) -> Value {
        let ty = self.ty(a);
        let b = b.into_value(self, ty);
        self.op(op, ty.as_bool(), &[a, b], cond)
    }

    /// [`Op::Select`].
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: impl Operand) -> Value {
        let ty = self.ty(if_true);
        let if_false = if_false.into_value(self, ty);
        self.op(Op::Select, ty, &[condition, if_true, if_false], Imm::None)
    }

    /// What an `atomic_rmw` makes of `old` and its operand, as plain arithmetic.
    pub fn combine(&mut self, op: AtomicOp, old: Value, operand: impl Operand) -> Value {
        use AtomicOp::*;
        let operand = operand.into_value(self, self.ty(old));
        match op {
            Exchange => operand,
            Nand => {
                let both = self.and(old, operand);
                self.not(both)
            }
            Inc => {
                let (below, next) = (self.icmp(IntCond::Ult, old, operand), self.add(old, 1));
                self.select(below, next, 0)
            }
            // Zero wraps to the largest number, so one minimum covers both ways of starting again.
            Dec => {
                let previous = self.sub(old, 1);
                self.binary(Op::UMin, previous, operand)
            }
            Add | Sub | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul | FMin | FMax => {
                op.opcode().map_or(operand, |op| self.binary(op, old, operand))
            }
        }
    }

    /// A conversion; nothing if the value has that type already.
    #[inline]
    pub fn convert(&mut self, op: Op, to: Type, value: Value) -> Value {
        if self.ty(value) == to { value } else { self.op(op, to, &[value], Imm::None) }
    }

    /// An integer at another width: truncated, or extended with zeros.
    pub fn resize_unsigned(&mut self, to: Type, value: Value) -> Value {
        self.convert(if to.bits() < self.ty(value).bits() { Op::Trunc } else { Op::ZExt }, to, value)
    }

    /// An integer at another width: truncated, or extended with its sign.
    pub fn resize_signed(&mut self, to: Type, value: Value) -> Value {
        self.convert(if to.bits() < self.ty(value).bits() { Op::Trunc } else { Op::SExt }, to, value)
    }

    /// The same bits as a scalar of another type of the same width, pointers included.
    pub fn reinterpret(&mut self, to: Type, value: Value) -> Value {
        match (self.ty(value), to) {
            (from, to) if from == to => value,
            (from, to) if from.is_ptr() => {
                let bits = self.convert(Op::PtrToInt, Type::I64, value);
                self.reinterpret(to, bits)
            }
            (from, to) => {
                let bits = self.convert(Op::Bitcast, from.as_int(), value);
                self.convert(if to.is_ptr() { Op::IntToPtr } else { Op::Bitcast }, to, bits)
            }
        }
    }

    /// [`Op::Vector`].
    pub fn vector(&mut self, lanes: &[Value]) -> Value {
        let ty = lanes.first().and_then(|&lane| self.ty(lane).with_lanes(lanes.len() as u32));
        self.op(Op::Vector, ty.unwrap_or_default(), lanes, Imm::None)
    }

    /// [`Op::Extract`].
    pub fn extract(&mut self, vector: Value, lane: u32) -> Value {
        self.op(Op::Extract, self.ty(vector).lane(), &[vector], Imm::Index(lane))
    }

    /// [`Op::LocalId`], [`Op::GroupId`], [`Op::GroupSize`] or [`Op::GroupCount`].
    pub fn grid_index(&mut self, op: Op, axis: Axis) -> Value {
        self.op(op, Type::I32, &[], Imm::Axis(axis))
    }

    /// The thread's position in the whole grid.
    pub fn global_id(&mut self, axis: Axis) -> Value {
        let [group, size, local] = [Op::GroupId, Op::GroupSize, Op::LocalId].map(|op| self.grid_index(op, axis));
        let first = self.mul(group, size);
        self.add(first, local)
    }
}
