//! `i8` and `i16` as `i32`, with the upper bits always zero. Arithmetic on `i1` goes the same way.

use super::retype::{Operand, Parts, Representation, repeat};
use warpline_ir::{Body, Builder, Flags, Imm, Inst, IntCond, Op, Shape, Type, Value};

pub struct Widened;

fn is_narrow(ty: Type) -> bool {
    matches!(ty, Type::I1 | Type::I8 | Type::I16)
}

fn unused_bits(ty: Type) -> i64 {
    32 - i64::from(ty.bits())
}

/// The operand as a word, with its sign or zeros above it. One that is not narrow stays as it is.
fn extended(b: &mut Builder, operand: Operand, signed: bool) -> Value {
    match operand.ty {
        Type::I1 => b.convert(if signed { Op::SExt } else { Op::ZExt }, Type::I32, operand.value()),
        Type::I8 | Type::I16 if signed => match b.as_const(operand.value()) {
            Some(bits) => b.int(Type::I32, operand.ty.signed(bits)),
            None => {
                let raised = b.shl(operand.value(), unused_bits(operand.ty));
                b.ashr(raised, unused_bits(operand.ty))
            }
        },
        _ => operand.value(),
    }
}

impl Representation for Widened {
    const PART: Type = Type::I32;
    const PARTS: usize = 1;

    fn replaces(&self, ty: Type) -> bool {
        ty == Type::I8 || ty == Type::I16
    }

    fn also_rewrites(&self, body: &Body, inst: &Inst) -> bool {
        let takes_bool = || body.ty(inst.args[0]) == Type::I1;
        match inst.op {
            Op::And | Op::Or | Op::Xor => false,
            Op::ICmp => !matches!(inst.imm, Imm::IntCond(IntCond::Eq | IntCond::Ne)) && takes_bool(),
            Op::SIntToFloat | Op::UIntToFloat | Op::Switch => takes_bool(),
            Op::FloatToSInt | Op::FloatToUInt => inst.ty == Type::I1,
            op => inst.ty == Type::I1 && matches!(op.shape(), Shape::IntUnary | Shape::IntBinary),
        }
    }

    fn constant(&self, _: Type, bits: u64) -> [u64; 2] {
        [bits, 0]
    }

    fn rewrite(&self, b: &mut Builder, inst: Inst, operands: &[Operand]) -> Option<Parts> {
        let (mut result, may_overflow) = compute(b, inst, operands)?;
        if inst.ty == Type::I1 {
            result = b.convert(Op::Trunc, Type::I1, result);
        } else if is_narrow(inst.ty) && may_overflow {
            result = b.and(result, inst.ty.mask() as i64);
        }
        Some([result, Value::NONE])
    }
}

/// The result, and whether bits above its width may be set.
fn compute(b: &mut Builder, mut inst: Inst, operands: &[Operand]) -> Option<(Value, bool)> {
    inst.flags -= Flags::NSW | Flags::NUW;
    let (&first, rest) = operands.split_first()?;
    let wide = if is_narrow(inst.ty) { Type::I32 } else { inst.ty };
    let unused = unused_bits(first.ty);
    let signed = inst.reads_signs();
    if inst.op == Op::Select {
        return Some((repeat(b, inst, wide, operands.iter().map(|operand| operand.value())), false));
    }
    let x = extended(b, first, signed);
    let with = |b: &mut Builder, x| repeat(b, inst, wide, [x]);
    Some(match inst.op {
        Op::Switch => (x, false),
        Op::ZExt => (b.resize_unsigned(wide, x), false),
        Op::SExt | Op::Trunc => (b.resize_signed(wide, x), true),
        Op::Bitcast | Op::SIntToFloat | Op::UIntToFloat | Op::PopCount | Op::Abs => (with(b, x), false),
        Op::FloatToSInt | Op::FloatToUInt => (with(b, x), true),
        Op::Clz => {
            let zeros = with(b, x);
            (b.sub(zeros, unused), false)
        }
        Op::Ctz => {
            let stopped = b.or(x, 1 << first.ty.bits());
            (with(b, stopped), false)
        }
        Op::BitReverse => {
            let reversed = with(b, x);
            (b.lshr(reversed, unused), false)
        }
        op @ (Op::Add
        | Op::Sub
        | Op::Mul
        | Op::SDiv
        | Op::UDiv
        | Op::SRem
        | Op::URem
        | Op::And
        | Op::Or
        | Op::Xor
        | Op::Shl
        | Op::LShr
        | Op::AShr
        | Op::SMin
        | Op::SMax
        | Op::UMin
        | Op::UMax
        | Op::ICmp) => {
            let y = extended(b, rest[0], signed && op != Op::AShr);
            let result = repeat(b, inst, if op == Op::ICmp { Type::I1 } else { wide }, [x, y]);
            (result, signed || matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::UDiv | Op::URem))
        }
        _ => return None,
    })
}
