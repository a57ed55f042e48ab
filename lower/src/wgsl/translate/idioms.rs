//! What the IR spells out, and WGSL does by itself or has a word for.

use super::Translator;
use crate::wgsl::syntax::{Effect, Expr, Kind, Ty};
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

    /// A float constant, or the one in every lane of a vector.
    fn as_number(&self, value: Value) -> Option<f64> {
        let lanes = if self.body[value].op == Op::Vector { self.body.operands(value) } else { &[value][..] };
        let bits = self.body.as_const(lanes[0]).filter(|_| lanes.iter().all(|&lane| lane == lanes[0]))?;
        Some(eval::float_value(self.body.ty(value).lane(), bits))
    }

    /// The first operand of float arithmetic with this constant, if a driver may regroup it.
    fn operand_with_number(&self, value: Value, op: Op, number: f64) -> Option<Value> {
        let [operand, constant, _] = self.operands_of(value, op)?;
        (self.as_number(constant) == Some(number) && self.body[value].flags.contains(Flags::REASSOC)).then_some(operand)
    }

    /// The word of which a value is this byte.
    fn word_of_byte(&self, value: Value, byte: u64) -> Option<Value> {
        match byte {
            0 => self.operand_with(value, Op::And, 255),
            3 => self.operand_with(value, Op::LShr, 24),
            _ => self.operand_with(self.operand_with(value, Op::LShr, 24)?, Op::Shl, 24 - 8 * byte),
        }
    }

    /// The word, if a vector is its four bytes over 255.
    fn as_unpacked(&self, value: Value) -> Option<Value> {
        let [bytes, ..] = self.operands_of(self.operand_with_number(value, Op::FDiv, 255.0)?, Op::SIntToFloat)?;
        let bytes =
            Some(self.body.operands(bytes)).filter(|lanes| self.body[bytes].op == Op::Vector && lanes.len() == 4)?;
        let word = self.word_of_byte(bytes[0], 0).filter(|&word| self.body.ty(word) == Type::I32)?;
        let is_whole = (1..4).all(|byte| self.word_of_byte(bytes[byte], byte as u64) == Some(word));
        (is_whole && self.body.ty(value).lane() == Type::F32).then_some(word)
    }

    /// The four floats, if a word has each as a byte, from 0 to 1.
    fn as_packed(&self, value: Value) -> Option<[Value; 4]> {
        let (mut floats, mut rest) = ([Value::NONE; 4], value);
        for byte in (0..4).rev() {
            let mut field = rest;
            if byte > 0 {
                let [a, b, _] = self.operands_of(rest, Op::Or)?;
                let shifted = |part| self.operand_with(part, Op::Shl, 8 * byte as u64);
                (field, rest) = shifted(b).zip(Some(a)).or(shifted(a).zip(Some(b)))?;
            }
            let [whole, ..] = self.operands_of(self.operand_with(field, Op::And, 255)?, Op::FloatToSInt)?;
            let scaled = self.operand_with_number(self.operands_of(whole, Op::Floor)?[0], Op::FAdd, 0.5)?;
            let clamp = self.as_clamp(self.operand_with_number(scaled, Op::FMul, 255.0)?);
            floats[byte] = clamp.filter(|&(_, bounds)| bounds == [0.0, 1.0])?.0;
        }
        (self.body.ty(value) == Type::I32 && floats.iter().all(|&it| self.body.ty(it) == Type::F32)).then_some(floats)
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
        let bounds = [self.as_number(low)?, self.as_number(high)?];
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
            Op::FDiv => {
                let word = self.value_as(self.as_unpacked(value)?, false);
                Some(self.operation(Kind::Call("unpack4x8unorm", Effect::None), self.body.ty(value).into(), &[word]))
            }
            Op::Or => {
                let floats = self.join(&self.as_packed(value)?, false);
                Some(self.operation(Kind::Call("pack4x8unorm", Effect::None), Ty::U32, &[floats]))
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
