//! Integer operations that PTX lacks at some width.

use super::{division, with};
use crate::common::{byte_swap_halves, funnel_shift};
use warpline_ir::{Builder, Flags, Imm, Inst, IntCond, Op, Type, Value};

/// What takes the place of `inst`; `None` if it is legal.
pub fn rewrite(b: &mut Builder, inst: Inst) -> Option<Value> {
    let [x, y, z] = inst.args;
    let ty = if inst.op == Op::ICmp { b.ty(x) } else { inst.ty };
    Some(match (inst.op, ty.bits()) {
        (Op::Select, 1) => {
            let not_x = b.not(x);
            let (if_true, if_false) = (b.and(x, y), b.and(not_x, z));
            b.or(if_true, if_false)
        }
        (Op::ICmp, 1) if inst.imm == Imm::IntCond(IntCond::Ne) => b.xor(x, y),
        (Op::ICmp, 1) if inst.imm == Imm::IntCond(IntCond::Eq) => {
            let differ = b.xor(x, y);
            b.not(differ)
        }
        (Op::UDiv | Op::SDiv | Op::URem | Op::SRem, 32 | 64) => division::by_constant(b, inst)?,
        (_, 32) | (Op::Select | Op::And | Op::Or | Op::Xor, _) => return None,
        (Op::Add | Op::Sub | Op::Mul, 8 | 16) | (Op::ICmp, 16) => return None,
        (Op::FunnelShl | Op::FunnelShr, _) => funnel_shift(b, inst.op == Op::FunnelShl, x, y, z),
        (Op::ByteSwap, 64) => byte_swap_halves(b, x, |b, half| b.unary(Op::ByteSwap, half)),
        (_, 64) => return None,
        _ => widen(b, inst, ty)?,
    })
}

/// Does the operation on `i32`; `None` if it is not known how.
fn widen(b: &mut Builder, inst: Inst, ty: Type) -> Option<Value> {
    let is_signed = inst.reads_signs();
    let wide = inst.args.map(|arg| match arg.some() {
        None => arg,
        Some(_) if is_signed => b.resize_signed(Type::I32, arg),
        Some(_) => b.resize_unsigned(Type::I32, arg),
    });
    let (bits, spare) = (i64::from(ty.bits()), i64::from(32 - ty.bits()));
    let same = with(inst, Type::I32, &wide).with_flags(Flags::empty());
    let result = match inst.op {
        Op::ICmp => return Some(b.inst(with(inst, Type::I1, &wide))),
        Op::SMulHi | Op::UMulHi => {
            let product = b.mul(wide[0], wide[1]);
            b.lshr(product, bits)
        }
        Op::Clz => {
            let zeros = b.inst(same);
            b.sub(zeros, spare)
        }
        Op::Ctz => {
            let bounded = b.or(wide[0], 1 << bits);
            b.unary(Op::Ctz, bounded)
        }
        Op::BitReverse | Op::ByteSwap => {
            let reversed = b.inst(same);
            b.lshr(reversed, if inst.op == Op::ByteSwap { spare.min(24) } else { spare })
        }
        Op::Add | Op::Sub | Op::Mul | Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::Abs | Op::PopCount => {
            b.inst(same)
        }
        Op::Shl | Op::LShr | Op::AShr | Op::SMin | Op::SMax | Op::UMin | Op::UMax => b.inst(same),
        _ => return None,
    };
    Some(b.resize_unsigned(ty, result))
}
