//! What the IR spells out, and WGSL does by itself or has a word for.

use super::Translator;
use crate::wgsl::syntax::Expr;
use warpline_ir::{Axis, Flags, Imm, IntCond, Op, Type, Value, eval};

impl Translator<'_, '_> {
    /// The operands of a value that is this operation.
    fn operands_of(&self, value: Value, op: Op) -> Option<[Value; 3]> {
        (self.body[value].op == op).then_some(self.body[value].args)
    }

    /// The first operand of a value that is this operation with this constant.
    fn operand_with(&self, value: Value, op: Op, bits: u64) -> Option<Value> {
        let [operand, constant, _] = self.operands_of(value, op)?;
        (self.body.as_const(constant) == Some(bits)).then_some(operand)
    }

    /// WGSL takes a shift's amount modulo the width.
    pub(super) fn unmasked(&self, amount: Value) -> Value {
        self.operand_with(amount, Op::And, u64::from(self.body.ty(amount).bits()) - 1).unwrap_or(amount)
    }

    /// WGSL divides by 1 in place of a divisor that is zero or would overflow.
    pub(super) fn unguarded_divisor(&self, division: Value) -> Value {
        let [dividend, divisor, _] = self.body[division].args;
        if !self.body[division].reads_signs() {
            return self.operand_with(divisor, Op::UMax, 1).unwrap_or(divisor);
        }
        let Some([is_bad, one, given]) = self.operands_of(divisor, Op::Select) else { return divisor };
        let ty = self.body.ty(divisor);
        let is = |test: Value, value, bits| {
            self.body[test].imm == Imm::IntCond(IntCond::Eq) && self.operand_with(test, Op::ICmp, bits) == Some(value)
        };
        let overflows = |test| {
            let both = |a, b| is(a, dividend, eval::sign_bit(ty)) && is(b, given, ty.mask());
            self.operands_of(test, Op::And).is_some_and(|[a, b, _]| both(a, b) || both(b, a))
        };
        let [a, b, _] = self.operands_of(is_bad, Op::Or).unwrap_or([is_bad; 3]);
        let is_guard = [a, b].into_iter().all(|test| is(test, given, 0) || overflows(test));
        if is_guard && self.body.as_const(one) == Some(1) { given } else { divisor }
    }

    /// The number and the bounds of a minimum of a maximum, if the bounds are constants in order and nothing is NaN.
    fn as_clamp(&self, value: Value) -> Option<(Value, [f64; 2])> {
        let [raised, high, _] = self.operands_of(value, Op::FMin)?;
        let [number, low, _] = self.operands_of(raised, Op::FMax)?;
        let bound = |bound: Value| {
            let lanes = if self.body[bound].op == Op::Vector { self.body.operands(bound) } else { &[bound][..] };
            let bits = self.body.as_const(lanes[0]).filter(|_| lanes.iter().all(|&lane| lane == lanes[0]))?;
            Some(eval::float_value(self.body.ty(bound).lane(), bits))
        };
        let bounds = [bound(low)?, bound(high)?];
        let has_no_nan = (self.body[value].flags & self.body[raised].flags).contains(Flags::NNAN);
        (has_no_nan && bounds[0] <= bounds[1]).then_some((number, bounds))
    }

    /// WGSL converts a float that is out of range to the nearest integer that both types can hold.
    pub(super) fn unclamped(&self, conversion: Value) -> Value {
        let (inst, operand) = (&self.body[conversion], self.body[conversion].args[0]);
        let range = if inst.op == Op::FloatToSInt { [-2147483648.0, 2147483520.0] } else { [0.0, 4294967040.0] };
        let clamp = self.as_clamp(operand).filter(|&(_, bounds)| bounds == range && inst.ty == Type::I32);
        clamp.map_or(operand, |(number, _)| number)
    }

    /// A shorter way to say an instruction, if there is one.
    pub(super) fn idiom(&mut self, value: Value) -> Option<Expr> {
        let [a, b, _] = self.body[value].args;
        match self.body[value].op {
            Op::FMin => {
                let (number, bounds) = self.as_clamp(value)?;
                let arguments = [number, self.body[a].args[1], b].map(|operand| self.value(operand));
                Some(if bounds == [0.0, 1.0] {
                    self.call("saturate", &arguments[..1])
                } else {
                    self.call("clamp", &arguments)
                })
            }
            Op::Sqrt => {
                let [vector, _, _] = self.operands_of(a, Op::ShaderFunction).filter(|[x, y, _]| x == y)?;
                let vector = Some(self.value(vector)).filter(|_| self.body.ty(vector) != self.body.ty(a))?;
                Some(self.reduce("length", &[vector]))
            }
            _ => None,
        }
    }

    /// The axis, if a value is a thread's position in its workgroup, perhaps with a bound that always holds.
    pub(super) fn as_local_id(&self, value: Value) -> Option<Axis> {
        let id = self.operands_of(value, Op::UMin).map_or(value, |[id, ..]| id);
        let (Op::LocalId, Imm::Axis(axis)) = (self.body[id].op, self.body[id].imm) else { return None };
        let size = self.info.workgroup_size[axis as usize];
        let holds =
            || size.is_fixed() && self.body.as_const(self.body[value].args[1]) >= Some(u64::from(size.value) - 1);
        (!self.kernel.usage.uses_lanes && (id == value || holds())).then_some(axis)
    }

    /// The axis, if a value is a thread's position in the grid.
    pub(super) fn as_global_id(&self, value: Value) -> Option<Axis> {
        let [a, b, _] = self.operands_of(value, Op::Add)?;
        let (axis, first) = self.as_local_id(a).zip(Some(b)).or_else(|| self.as_local_id(b).zip(Some(a)))?;
        let size = self.info.workgroup_size[axis as usize];
        let is = |value: Value, op| (self.body[value].op, self.body[value].imm) == (op, Imm::Axis(axis));
        let is_size =
            |it: Value| is(it, Op::GroupSize) || size.is_fixed() && self.body.as_const(it) == Some(size.value.into());
        let is_power = size.is_fixed() && size.value.is_power_of_two();
        let shifted = self.operand_with(first, Op::Shl, size.value.trailing_zeros().into()).filter(|_| is_power);
        let is_product = |[x, y, _]: [Value; 3]| is(x, Op::GroupId) && is_size(y) || is(y, Op::GroupId) && is_size(x);
        (shifted.is_some_and(|it| is(it, Op::GroupId)) || self.operands_of(first, Op::Mul).is_some_and(is_product))
            .then_some(axis)
    }
}
