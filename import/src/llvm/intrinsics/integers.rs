//! Integer intrinsics, at any width and on vectors.

use super::{Call, Context, Expansion};
use crate::llvm::code::{Code, Val};
use crate::llvm::error::Result;
use crate::llvm::types::Ty;
use warpline_ir::{IntCond, Op};

fn unary_opcode(name: &str) -> Option<Op> {
    Some(match name {
        "abs" => Op::Abs,
        "ctpop" => Op::PopCount,
        "ctlz" => Op::Clz,
        "cttz" => Op::Ctz,
        "bitreverse" => Op::BitReverse,
        "bswap" => Op::ByteSwap,
        _ => return None,
    })
}

fn binary_opcode(name: &str) -> Option<Op> {
    let is_binary = matches!(name, "smin" | "smax" | "umin" | "umax" | "add" | "mul" | "and" | "or" | "xor");
    Op::from_name(name).filter(|_| is_binary)
}

/// The opcode and signedness in a name such as `sadd`.
fn checked_opcode(name: &str) -> Option<(Op, bool)> {
    let op = match name.get(1..)? {
        "add" => Op::Add,
        "sub" => Op::Sub,
        "mul" => Op::Mul,
        "shl" => Op::Shl,
        _ => return None,
    };
    name.starts_with(['s', 'u']).then_some((op, name.starts_with('s')))
}

impl Context<'_> {
    pub(super) fn integer(&mut self, name: &str, call: Call) -> Expansion {
        let Call { result, args, .. } = call;
        let Some(&x) = args.first() else { return Ok(None) };
        if let Some(op) = unary_opcode(name) {
            return self.code.lanewise(x.ty, [x], |code, _, [x]| code.int_unary(op, x)).map(Some);
        }
        if let Some(op) = name.strip_prefix("vector.reduce.").and_then(binary_opcode) {
            let (count, code) = (self.code.types.lanes(x.ty).1, &mut *self.code);
            let first = code.lane(x, 0)?;
            return (1..count).try_fold(first, |so_far, lane| code.int(op, so_far, code.lane(x, lane)?)).map(Some);
        }
        if !self.code.types.is_int(self.code.types.lanes(x.ty).0) || args.iter().any(|arg| arg.ty != x.ty) {
            return Ok(None);
        }
        let code = &mut *self.code;
        let checked = |suffix| name.strip_suffix(suffix).and_then(checked_opcode);
        let val = match (name, args) {
            ("fshl" | "fshr", &[x, y, amount]) => {
                code.lanewise(x.ty, [x, y, amount], |code, _, operands| funnel_shift(code, name == "fshl", operands))?
            }
            ("scmp" | "ucmp", &[x, y]) => {
                let less = if name == "scmp" { IntCond::Slt } else { IntCond::Ult };
                code.lanewise(result, [x, y], |code, ty, [x, y]| {
                    let (below, above) = (code.icmp(less, x, y)?, code.icmp(less, y, x)?);
                    let (below, above) = (code.resize(below, ty, false)?, code.resize(above, ty, false)?);
                    code.int(Op::Sub, above, below)
                })?
            }
            (_, &[x, y]) => match (binary_opcode(name), checked(".with.overflow"), checked(".sat")) {
                (Some(op), ..) => code.int(op, x, y)?,
                (_, Some((op, signed)), _) => {
                    let (wrapped, flags) = (code.int(op, x, y)?, code.types.shaped_like(x.ty, Ty::I1)?);
                    let flags =
                        code.lanewise(flags, [x, y, wrapped], |code, _, lanes| overflows(code, op, signed, lanes))?;
                    code.pair(wrapped, flags)?
                }
                (.., Some((op, signed))) => {
                    code.lanewise(x.ty, [x, y], |code, _, lanes| saturate(code, op, signed, lanes))?
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        Ok(Some(val))
    }
}

fn funnel_shift(code: &mut Code, left: bool, [high, low, amount]: [Val; 3]) -> Result<Val> {
    if high.ty.scalar().is_some() {
        let op = if left { Op::FunnelShl } else { Op::FunnelShr };
        return Ok(Val::new(high.ty, code.b().ternary(op, high.first, low.first, amount.first)));
    }
    let bits = i64::from(code.int_bits(high.ty)?);
    let amount = match bits.count_ones() {
        1 => code.int_imm(Op::And, amount, bits - 1)?,
        _ => code.int_imm(Op::URem, amount, bits)?,
    };
    let (own, toward, other, against) =
        if left { (high, Op::Shl, low, Op::LShr) } else { (low, Op::LShr, high, Op::Shl) };
    let last = code.int_const(high.ty, bits - 1);
    let (rest, other) = (code.int(Op::Sub, last, amount)?, code.int_imm(against, other, 1)?);
    let (own, other) = (code.int(toward, own, amount)?, code.int(against, other, rest)?);
    code.int(Op::Or, own, other)
}

/// Whether `wrapped`, the result of `op` on `x` and `y`, differs from the true one.
fn overflows(code: &mut Code, op: Op, signed: bool, [x, y, wrapped]: [Val; 3]) -> Result<Val> {
    match (op, signed) {
        (Op::Add, false) => code.icmp(IntCond::Ult, wrapped, x),
        (Op::Sub, false) => code.icmp(IntCond::Ult, x, y),
        (Op::Add | Op::Sub, true) => {
            let fell = code.icmp(IntCond::Slt, wrapped, x)?;
            let should_fall = code.icmp_imm(if op == Op::Add { IntCond::Slt } else { IntCond::Sgt }, y, 0)?;
            code.int(Op::Xor, fell, should_fall)
        }
        (Op::Shl, _) => {
            let undone = code.int(if signed { Op::AShr } else { Op::LShr }, wrapped, y)?;
            code.icmp(IntCond::Ne, undone, x)
        }
        _ if matches!(x.ty, Ty::I32 | Ty::I64) => {
            let high = code.int(if signed { Op::SMulHi } else { Op::UMulHi }, x, y)?;
            let top_bit = i64::from(code.int_bits(x.ty)?) - 1;
            let fitting = if signed { code.int_imm(Op::AShr, wrapped, top_bit)? } else { code.zero(x.ty) };
            code.icmp(IntCond::Ne, high, fitting)
        }
        _ => {
            let long = code.types.int((2 * code.int_bits(x.ty)?).next_power_of_two())?;
            let (x, y) = (code.resize(x, long, signed)?, code.resize(y, long, signed)?);
            let (exact, wrapped) = (code.int(Op::Mul, x, y)?, code.resize(wrapped, long, signed)?);
            code.icmp(IntCond::Ne, exact, wrapped)
        }
    }
}

fn saturate(code: &mut Code, op: Op, signed: bool, [x, y]: [Val; 2]) -> Result<Val> {
    let wrapped = code.int(op, x, y)?;
    let overflowed = overflows(code, op, signed, [x, y, wrapped])?;
    let (least, greatest) = code.int_range(x.ty, signed)?;
    let limit = match (op, signed) {
        (Op::Sub, false) => least,
        (_, false) => greatest,
        (_, true) => {
            let negative = code.icmp_imm(IntCond::Slt, x, 0)?;
            code.select(negative, least, greatest)
        }
    };
    Ok(code.select(overflowed, limit, wrapped))
}
