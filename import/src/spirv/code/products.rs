//! Products of vectors and matrices.

use super::operands::{Class, mismatch};
use super::{Operation, Translator};
use crate::shader::builtins::Math;
use crate::shader::builtins::operators::{self, Binary};
use crate::shader::{Lanes, Operand, Outcome, ScalarKind};
use crate::spirv::binary::{Id, take};
use spirv::Op as Spv;
use warpline_ir::{Builder, IntCond, Op, Type, Value, eval};

impl Translator<'_, '_> {
    pub(super) fn product(&mut self, it: Operation) -> Outcome<Lanes> {
        let [left, right] = take(it.operands)?.0;
        let ((x, x_lanes), (y, y_lanes)) = (self.numbers(left, Class::Float)?, self.numbers(right, Class::Float)?);
        let fits = match it.op {
            Spv::VectorTimesScalar | Spv::MatrixTimesScalar => y.count() == 1,
            Spv::VectorTimesMatrix => x.columns == 1 && y.columns > 1 && x.rows == y.rows,
            _ => x.columns > 1 && x.columns == y.rows,
        };
        if !fits || x.lane != y.lane {
            return Err(mismatch(right));
        }
        let [x, y] =
            [(x, x_lanes), (y, y_lanes)].map(|(it, lanes)| Operand { lanes, kind: it.kind, columns: it.columns });
        Ok(operators::binary(&mut self.b, Binary::Multiply, &x, &y))
    }

    pub(super) fn geometry(&mut self, it: Operation) -> Outcome<Lanes> {
        let ([first], rest) = take(it.operands)?;
        let (x, x_lanes) = self.numbers(first, Class::Float)?;
        if it.op == Spv::Transpose {
            return Ok(self.built_in(Math::Transpose, x.kind, x.columns, [x_lanes]));
        }
        let (function, count) = match it.op {
            Spv::Dot => (Math::Dot, x.count()),
            _ => (Math::Outer, self.result(it, Class::Float)?.columns),
        };
        let y_lanes = self.exactly(take::<1>(rest)?.0[0], x.lane, count)?;
        Ok(self.built_in(function, x.kind, 1, [x_lanes, y_lanes]))
    }

    pub(super) fn integer_dot(&mut self, it: Operation) -> Outcome<Lanes> {
        let (ty, ([left, right], rest)) = (self.result(it, Class::Int)?.lane, take(it.operands)?);
        let is_signed = !matches!(it.op, Spv::UDot | Spv::UDotAccSat);
        let x = self.factors(left, ty, is_signed)?;
        let y = self.factors(right, ty, matches!(it.op, Spv::SDot | Spv::SDotAccSat))?;
        if x.len() != y.len() {
            return Err(mismatch(right));
        }
        let sum = self.built_in(Math::Dot, ScalarKind::Uint, 1, [x, y]);
        if matches!(it.op, Spv::SDot | Spv::UDot | Spv::SUDot) {
            return Ok(sum);
        }
        let start = self.exactly(take::<1>(rest)?.0[0], ty, 1)?[0];
        Ok(smallvec::smallvec![add_saturating(&mut self.b, is_signed, sum[0], start)])
    }

    /// The lanes of a vector, or the bytes of a word, as integers of type `ty`.
    fn factors(&mut self, id: Id, ty: Type, is_signed: bool) -> Outcome<Lanes> {
        let lanes = match self.numbers(id, Class::Int)? {
            (numbers, lanes) if numbers.rows > 1 => lanes,
            (numbers, word) if numbers.lane == Type::I32 => {
                self.built_in(if is_signed { Math::Unpack4xI8 } else { Math::Unpack4xU8 }, numbers.kind, 1, [word])
            }
            _ => return Err(mismatch(id)),
        };
        let resize = if is_signed { Builder::resize_signed } else { Builder::resize_unsigned };
        Ok(lanes.into_iter().map(|lane| resize(&mut self.b, ty, lane)).collect())
    }
}

fn add_saturating(b: &mut Builder, is_signed: bool, x: Value, y: Value) -> Value {
    if !is_signed {
        let room = b.not(y);
        let fitting = b.binary(Op::UMin, x, room);
        return b.add(fitting, y);
    }
    let (ty, sum) = (b.ty(x), b.add(x, y));
    let (fell, should_fall) = (b.icmp(IntCond::Slt, sum, x), b.icmp(IntCond::Slt, y, 0));
    let (least, most) = (b.constant(ty, eval::sign_bit(ty)), b.constant(ty, !eval::sign_bit(ty)));
    let (overflows, limit) = (b.xor(fell, should_fall), b.select(should_fall, least, most));
    b.select(overflows, limit, sum)
}
