//! Unary and binary operators.

use super::{Checker, Operand};
use crate::shader::ScalarKind;
use crate::shader::builtins::operators::Binary::{self, *};
use crate::wgsl::code::Op;
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::syntax::{Unary, spelling};
use crate::wgsl::types::{Scalar, Shape, Space, Ty};

/// The most instructions in a right operand of `&&` or `||` that are run whether needed or not.
const MAX_SPECULATED: usize = 12;

impl Checker<'_, '_> {
    pub fn unary(&mut self, op: Unary, at: Position) -> Outcome<Operand> {
        let operand = self.pop_value()?;
        let kind = operand.ty.numbers().filter(|shape| !shape.is_matrix()).map(|shape| shape.scalar.kind());
        match (op, kind) {
            (Unary::Negate, Some(ScalarKind::Sint | ScalarKind::Float))
            | (Unary::Not, Some(ScalarKind::Bool))
            | (Unary::Complement, Some(ScalarKind::Sint | ScalarKind::Uint)) => {
                self.compute(Op::Unary(op), operand.ty, &[operand], at)
            }
            _ => Err(self.no_overload(["-", "!", "~"][op as usize], &[operand], at)),
        }
    }

    pub fn binary(&mut self, op: Binary, at: Position) -> Outcome<Operand> {
        let (right, left) = (self.pop_value()?, self.pop_value()?);
        let is_constant = left.is_constant() && right.is_constant();
        let shapes = left.ty.numbers().zip(right.ty.numbers());
        let Some((scalars, ty)) = shapes.and_then(|(left, right)| overload(op, left, right, is_constant)) else {
            return Err(self.no_overload(spelling(op), &[left, right], at));
        };
        let operands = [self.coerce_lanes(left, scalars[0])?, self.coerce_lanes(right, scalars[1])?];
        let width = 8 * scalars[0].bytes();
        match op {
            Divide | Modulo if scalars[0].is_integer() && self.has_lane(operands[1], |divisor| divisor == 0) => {
                fail!(at, "this divides by zero");
            }
            ShiftLeft | ShiftRight
                if !scalars[0].is_abstract() && self.has_lane(operands[1], |by| by >= width.into()) =>
            {
                fail!(at, "this shifts `{}` by {width} bits or more", scalars[0].name());
            }
            _ => Ok(Operand { at: left.at, ..self.compute(Op::Binary(op), ty, &operands, at)? }),
        }
    }

    pub fn increment(&mut self, op: Binary, at: Position) -> Outcome<Operand> {
        let old = self.pop();
        let old = self.concrete_integer(old)?;
        let one = self.number(old.ty.shape().scalar, 1, at);
        Ok(self.emit(Op::Binary(op), old.ty, &[old, one], at))
    }

    /// Whether the left operand of `&&` or `||` is a constant that decides the result.
    fn decides(&self, op: Binary, left: Operand) -> bool {
        self.integer(left, 0) == Some((op == Or).into())
    }

    pub fn short_circuit(&mut self, op: Binary, at: Position) -> Outcome {
        let left = self.pop();
        let left = self.coerce(left, Ty::BOOL)?;
        self.stack.push(left);
        self.unevaluated += u32::from(self.decides(op, left));
        if !left.is_constant() {
            self.emit(Op::ShortCircuit(op), Ty::Void, &[left], at);
        }
        self.right_operands.push(self.shader.code.insts.len());
        Ok(())
    }

    pub fn logical(&mut self, op: Binary, at: Position) -> Outcome<Operand> {
        let (right, left) = (self.pop(), self.pop());
        let (right, start) = (self.coerce(right, Ty::BOOL)?, self.right_operands.pop().unwrap_or_default());
        if self.decides(op, left) {
            self.unevaluated -= 1;
            self.shader.code.truncate(start);
            return Ok(left);
        }
        if left.is_constant() {
            return Ok(right);
        }
        if right.is_runtime() && !self.can_speculate(start) {
            return Ok(Operand { at: left.at, ..self.emit(Op::Logical, Ty::BOOL, &[right], at) });
        }
        self.shader.code.insts[start - 1].op = Op::Nothing;
        Ok(Operand { at: left.at, ..self.compute(Op::Binary(op), Ty::BOOL, &[left, right], at)? })
    }

    /// Whether the instructions from `start` on are cheaper than a branch, and touch only the function's variables.
    fn can_speculate(&self, start: usize) -> bool {
        let insts = &self.shader.code.insts[start..];
        insts.len() <= MAX_SPECULATED
            && insts.iter().enumerate().all(|(offset, inst)| match inst.op {
                Op::Load => {
                    let load = warpline_ir::EntityRef::new(start + offset);
                    self.memory_of(self.shader.code.operands(load)[0]).space == Space::Function
                }
                Op::Binary(op) => !matches!(op, Divide | Modulo),
                op => matches!(
                    op,
                    Op::Constant(_) | Op::Global(_) | Op::Part(_) | Op::Unary(_) | Op::Convert | Op::Nothing
                ),
            })
    }
}

/// The scalar that each operand is converted to, and the type of the result.
fn overload(op: Binary, left: Shape, right: Shape, is_constant: bool) -> Option<([Scalar; 2], Ty)> {
    let has_matrix = left.is_matrix() || right.is_matrix();
    let is_same = (left.columns, left.rows) == (right.columns, right.rows);
    if matches!(op, ShiftLeft | ShiftRight) {
        let scalar = if is_constant { left.scalar } else { left.scalar.concrete() };
        let suits = is_same && scalar.is_integer() && right.scalar.converts_to(Scalar::U32);
        return suits.then_some(([scalar, Scalar::U32], left.of(scalar)));
    }
    let scalar = left.scalar.common(right.scalar)?;
    let (is_number, has_scalar) = (scalar != Scalar::Bool, left.is_scalar() || right.is_scalar());
    let wider = if left.is_scalar() { right } else { left }.of(scalar);
    let result = match op {
        Multiply if has_matrix && !has_scalar => match (left.is_matrix(), right.is_matrix()) {
            (false, _) => (left.rows == right.rows).then_some(Ty::vector(scalar, right.columns)),
            _ => (left.columns == right.rows).then_some(Shape { columns: right.columns, ..left }.of(scalar)),
        },
        Multiply if has_matrix => Some(wider),
        Add | Subtract if has_matrix => is_same.then_some(wider),
        _ if has_matrix => None,
        Add | Subtract | Multiply | Divide | Modulo => (is_number && (is_same || has_scalar)).then_some(wider),
        And | Or | Xor => (is_same && (scalar.is_integer() || !is_number && op != Xor)).then_some(wider),
        _ => (is_same && (is_number || matches!(op, Equal | NotEqual))).then_some(left.of(Scalar::Bool)),
    };
    Some(([scalar; 2], result?))
}
