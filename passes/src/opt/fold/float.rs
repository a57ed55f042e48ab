//! Rules for floats. None changes a result, except as an instruction's own flags allow.

use super::{As, Folder, Rewrite, Rules, To};
use warpline_ir::{Flags, Imm, Inst, Op, Type, Value, eval};

impl Folder<'_> {
    pub(super) fn float(&mut self, inst: &Inst) -> Option<Rewrite> {
        let ([a, b, _], ty) = (inst.args, inst.ty);
        let like =
            |op, operands: &[Value]| Some(As(Inst::new(op, ty, operands).with_flags(inst.flags & Flags::taken_by(op))));
        let constant = b.some().and_then(|b| self.body.as_const(b)).map(|bits| eval::float_value(ty, bits));
        let any_zero = inst.flags.contains(Flags::NSZ);
        match (inst.op, constant) {
            (Op::FCmp, _) if self.rules != Rules::KeepLegal => self.compare_narrower_floats(inst),
            (Op::FNeg, _) => self.match_op(a, Op::FNeg).map(|args| To(args[0])),
            (Op::FAbs, _) if matches!(self.body[a].op, Op::FNeg | Op::FAbs) => like(Op::FAbs, &self.body[a].args[..1]),
            // Even a product with 1 flushes its operand.
            (Op::FAdd | Op::FSub | Op::FMul, _) | (Op::FDiv, Some(1.0)) if inst.flags.contains(Flags::FTZ) => None,
            (Op::FAdd, Some(c)) if c == 0.0 && (any_zero || c.is_sign_negative()) => Some(To(a)),
            (Op::FSub, Some(c)) if c == 0.0 && (any_zero || c.is_sign_positive()) => Some(To(a)),
            (Op::FSub, _) if self.body.as_const(a) == Some(eval::sign_bit(ty)) => like(Op::FNeg, &[b]),
            (Op::FMul | Op::FDiv, Some(1.0)) => Some(To(a)),
            (Op::FMul, Some(-1.0)) => like(Op::FNeg, &[a]),
            (Op::FMul, Some(0.0)) if inst.flags.contains(Flags::NSZ | Flags::NNAN) => Some(To(b)),
            (Op::FDiv, Some(c)) => {
                let reciprocal = eval::float_value(ty, eval::float_bits(ty, 1.0 / c));
                let is_power_of_two = c.is_normal() && c.to_bits() << 12 == 0;
                // A subnormal factor would be flushed to zero on some devices.
                let least_normal = match ty {
                    Type::F16 => 2f64.powi(-14),
                    Type::F64 => f64::MIN_POSITIVE,
                    _ => f32::MIN_POSITIVE.into(),
                };
                let is_usable = reciprocal.is_finite()
                    && !(inst.flags.contains(Flags::FTZ) && c.abs() < least_normal)
                    && reciprocal.abs() >= least_normal;
                if !is_usable || !(is_power_of_two || inst.flags.contains(Flags::ARCP)) {
                    return None;
                }
                like(Op::FMul, &[a, self.body.float(ty, reciprocal)])
            }
            _ => None,
        }
    }

    /// The value of type `narrow` that `wide` is an exact extension of.
    fn exact_narrowing(&mut self, narrow: Type, wide: Value) -> Option<Value> {
        if let Some(bits) = self.body.as_const(wide) {
            let number = eval::float_value(self.body.ty(wide), bits);
            let narrowed = eval::float_bits(narrow, number);
            return (eval::float_value(narrow, narrowed) == number).then(|| self.body.constant(narrow, narrowed));
        }
        let source = self.match_op(wide, Op::FConvert).filter(|_| !self.body[wide].flags.contains(Flags::FTZ))?[0];
        (self.body.ty(source) == narrow && narrow.bits() < self.body.ty(wide).bits()).then_some(source)
    }

    /// A conversion to `ty` of what was extended from it, with at most one operation between. f64 has over twice
    /// f32's digits, so that operation rounds to the same result in f32.
    pub(super) fn narrow_float(&mut self, ty: Type, wide: Value) -> Option<Rewrite> {
        if let Some(source) = self.exact_narrowing(ty, wide) {
            return Some(To(source));
        }
        let inst = self.body[wide];
        let count = match inst.op {
            _ if (inst.ty, ty) != (Type::F64, Type::F32) => return None,
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FMin | Op::FMax => 2,
            Op::Sqrt | Op::FNeg | Op::FAbs | Op::Floor | Op::Ceil | Op::FTrunc | Op::RoundEven => 1,
            _ => return None,
        };
        let mut operands = inst.args;
        for operand in &mut operands[..count] {
            *operand = self.exact_narrowing(ty, *operand)?;
        }
        // The conversion kept it from being fused with what follows.
        Some(As(Inst::new(inst.op, ty, &operands[..count])
            .with_flags(inst.flags - Flags::CONTRACT - Flags::FTZ - Flags::ULP2)))
    }

    fn compare_narrower_floats(&mut self, inst: &Inst) -> Option<Rewrite> {
        let (Imm::FloatCond(_), [a, b, _]) = (inst.imm, inst.args) else { return None };
        let operands = [self.exact_narrowing(Type::F32, a)?, self.exact_narrowing(Type::F32, b)?];
        (self.body.ty(a) == Type::F64).then(|| As(Inst::new(Op::FCmp, Type::I1, &operands).with_imm(inst.imm)))
    }
}
