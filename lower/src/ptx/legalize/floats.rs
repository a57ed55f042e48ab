//! Float operations and conversions that PTX lacks for some type or architecture.

use super::with;
use crate::common::{copy_sign, round_to_odd};
use crate::ptx::form::has_float_operation;
use warpline_ir::eval::sign_bit;
use warpline_ir::{Builder, FloatCond, Imm, Inst, Op, Type, Value};

/// What takes the place of an arithmetic instruction or a comparison; `None` if it is legal.
pub fn rewrite(b: &mut Builder, inst: Inst, sm: u32) -> Option<Value> {
    if let Imm::FloatCond(cond @ (FloatCond::False | FloatCond::True)) = inst.imm {
        return Some(b.constant(Type::I1, (cond == FloatCond::True).into()));
    }
    let ty = b.ty(inst.args[0]);
    if has_float_operation(inst.op, ty, sm) {
        return None;
    }
    match inst.op {
        Op::FNeg | Op::FAbs => return Some(change_sign(b, inst)),
        Op::CopySign => return Some(copy_sign(b, inst.args[0], inst.args[1])),
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma | Op::FMin | Op::FMax | Op::FCmp => {}
        Op::Sqrt | Op::Floor | Op::Ceil | Op::FTrunc | Op::RoundEven => {}
        _ => return None,
    }
    if inst.op == Op::Fma {
        // The product is exact in f64.
        let [x, y, addend] = inst.args.map(|arg| b.convert(Op::FConvert, Type::F64, arg));
        let product = b.fmul(x, y);
        let sum = round_to_odd::add(b, product, addend);
        return Some(b.convert(Op::FConvert, ty, sum));
    }
    // f32 has over twice the digits, so rounding to it first changes no sum, product, quotient or root.
    let wide = inst.args.map(|arg| arg.some().map_or(arg, |arg| b.convert(Op::FConvert, Type::F32, arg)));
    if inst.op == Op::FCmp {
        return Some(b.inst(with(inst, Type::I1, &wide)));
    }
    let result = b.inst(with(inst, Type::F32, &wide));
    Some(b.convert(Op::FConvert, ty, result))
}

fn change_sign(b: &mut Builder, inst: Inst) -> Value {
    let sign = sign_bit(inst.ty) as i64;
    let bits = b.reinterpret(Type::I16, inst.args[0]);
    let bits = if inst.op == Op::FNeg { b.xor(bits, sign) } else { b.and(bits, !sign) };
    b.reinterpret(inst.ty, bits)
}

/// What takes the place of a conversion; `None` if it is legal.
pub fn rewrite_conversion(b: &mut Builder, inst: Inst, sm: u32) -> Option<Value> {
    let (source, to) = (inst.args[0], inst.ty);
    let from = b.ty(source);
    let through = |b: &mut Builder, first, between| {
        let between = b.convert(first, between, source);
        b.convert(inst.op, to, between)
    };
    Some(match (inst.op, from, to) {
        (Op::FConvert, Type::BF16, Type::F32) => {
            let bits = b.reinterpret(Type::I16, source);
            let wide = b.resize_unsigned(Type::I32, bits);
            let raised = b.shl(wide, 16);
            b.reinterpret(to, raised)
        }
        (Op::FConvert, Type::F32, Type::BF16) if sm < 80 => round_to_bf16(b, source),
        (Op::FConvert, Type::F64, Type::BF16) => {
            let odd = round_to_odd::narrow(b, source);
            b.convert(Op::FConvert, to, odd)
        }
        (Op::Bitcast, ..) => return None,
        (_, Type::BF16, _) | (Op::FConvert, Type::F16, Type::BF16) => through(b, Op::FConvert, Type::F32),
        (Op::SIntToFloat, Type::I1 | Type::I8 | Type::I16, _) => through(b, Op::SExt, Type::I32),
        (Op::UIntToFloat, Type::I1 | Type::I8 | Type::I16, _) => through(b, Op::ZExt, Type::I32),
        (Op::SIntToFloat | Op::UIntToFloat, _, Type::BF16) => {
            let short = round_to_odd::shorten(b, source, inst.reads_signs());
            let exact = b.convert(inst.op, Type::F32, short);
            b.convert(Op::FConvert, to, exact)
        }
        (Op::FloatToSInt | Op::FloatToUInt, ..) if to.bits() < 32 => {
            let wide = b.convert(inst.op, Type::I32, source);
            b.resize_unsigned(to, wide)
        }
        (Op::FloatToSIntSat | Op::FloatToUIntSat, ..) if to.bits() < 32 => saturate_narrow(b, inst),
        _ => return None,
    })
}

fn saturate_narrow(b: &mut Builder, inst: Inst) -> Value {
    let wide = b.convert(inst.op, Type::I32, inst.args[0]);
    let max = inst.ty.mask() as i64;
    let clamped = if inst.op == Op::FloatToSIntSat {
        let capped = b.binary(Op::SMin, wide, max >> 1);
        b.binary(Op::SMax, capped, !(max >> 1))
    } else {
        b.binary(Op::UMin, wide, max)
    };
    b.resize_unsigned(inst.ty, clamped)
}

fn round_to_bf16(b: &mut Builder, source: Value) -> Value {
    let bits = b.reinterpret(Type::I32, source);
    let kept = b.lshr(bits, 16);
    let is_odd = b.and(kept, 1);
    let half = b.add(is_odd, 0x7fff);
    let sum = b.add(bits, half);
    let rounded = b.lshr(sum, 16);
    let is_number = b.fcmp(FloatCond::Ord, source, source);
    let result = b.select(is_number, rounded, 0x7fff);
    let narrow = b.resize_unsigned(Type::I16, result);
    b.reinterpret(Type::BF16, narrow)
}
