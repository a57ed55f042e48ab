//! Flushing to zero on the core opcodes: where [`Flags::FTZ`] applies, and its portable definition.

use super::arithmetic::stem_of;
use super::number::{flushed, flushed_result};
use crate::formula::{Arithmetic, Code, Expr};
use crate::wide::Limbs;
use crate::{Body, Builder, Flags, Imm, Inst, Intrinsic, Op, Type, Value};

/// Whether the flag means anything on `inst`: it computes in `f32`, or converts between that and `f64`.
pub fn applies(body: &Body, inst: &Inst) -> bool {
    Flags::taken_by(inst.op).contains(Flags::FTZ)
        && match (body.ty(inst.args[0]).lane(), inst.ty.lane()) {
            (Type::F32, Type::F64) | (Type::F64, Type::F32) => true,
            (from, _) => from == Type::F32 && inst.op != Op::FConvert,
        }
}

/// Whether `inst` has the flag, and it applies.
#[inline]
pub fn is_on(body: &Body, inst: &Inst) -> bool {
    inst.flags.contains(Flags::FTZ) && applies(body, inst)
}

/// Gives the flag to all in `body` that it applies to, but for what is exact.
pub fn turn_on(body: &mut Body) {
    for value in body.values() {
        if applies(body, &body[value]) && !body[value].flags.contains(Flags::EXACT) {
            body[value].flags |= Flags::FTZ;
        }
    }
}

/// Has the scalar operations that the flag does not apply to flush too, as intrinsics: those on `f16`, and negations
/// and magnitudes. What is exact stays.
pub fn turn_on_for_halves_and_signs(body: &mut Body) {
    for value in body.values() {
        let inst = body[value];
        let is_covered = inst.op.takes_float_flags()
            && (body.ty(inst.args[0]) == Type::F16 || inst.ty == Type::F32 && matches!(inst.op, Op::FNeg | Op::FAbs));
        if is_covered
            && body.is_placed(value)
            && !inst.flags.contains(Flags::EXACT)
            && let Some(id) =
                stem_of(&inst).and_then(|stem| Intrinsic::named(&format!("{stem}.ftz.{}", body.ty(inst.args[0]))))
        {
            let operands = Limbs::from(body.operands(value));
            let flushing = Builder::before(body, value).intrinsic(id, &operands);
            body.replace(value, flushing);
        }
    }
    body.resolve_aliases();
}

/// Writes what `inst` computes from these operands, with no need of the flag.
pub fn expand(b: &mut Builder, inst: Inst, operands: &[Value]) -> Value {
    if !inst.ty.is_vector() {
        return scalar(b, inst, operands);
    }
    let lanes = Vec::from_iter((0..inst.ty.lanes()).map(|lane| {
        let operands = Vec::from_iter(operands.iter().map(|&vector| {
            let ty = b.ty(vector).lane();
            b.op(Op::Extract, ty, &[vector], Imm::Index(lane))
        }));
        scalar(b, inst, &operands)
    }));
    b.op(Op::Vector, inst.ty, &lanes, Imm::None)
}

fn scalar(b: &mut Builder, inst: Inst, operands: &[Value]) -> Value {
    Code::append(b, Arithmetic::Strict, |code| {
        let compute = |x: &[Expr]| {
            let values = Vec::from_iter(x.iter().map(|x| x.value));
            let plain = Inst::new(inst.op, inst.ty.lane(), &values).with_imm(inst.imm);
            code.emit(|b| b.inst(plain.with_flags(inst.flags - Flags::FTZ)))
        };
        let mut x = Vec::from_iter(operands.iter().map(|&x| code.expr(x)).map(|x| flushed(x, x.ty == Type::F32)));
        let result = compute(&x);
        match inst.op {
            Op::FAdd | Op::FSub => flushed(result, true),
            Op::FMul | Op::FDiv | Op::Fma | Op::FConvert if result.ty == Type::F32 => {
                // The first factor, and the addend if there is one.
                x.iter_mut().step_by(2).for_each(|x| *x = *x * 2.0);
                flushed_result(result, compute(&x))
            }
            // The rest make no subnormal of other numbers.
            _ => result,
        }
        .value
    })
}
