//! The meaning of scalar operations, for constant folding and the interpreter alike.
//!
//! Values are their bits, zero-extended to 64. Where the opcode table says "unspecified", this picks one answer.

use crate::{AtomicOp, Flags, FloatCond, Imm, Inst, IntCond, Op, Type};
use half::{bf16, f16};

/// The result of a pure opcode on one lane; `None` if the opcode is not arithmetic, a comparison or a conversion.
/// `ty` is the result's lane type and `from` the first operand's. Pointers are plain 64-bit numbers.
#[inline]
pub fn scalar(op: Op, ty: Type, from: Type, imm: Imm, [a, b, c]: [u64; 3]) -> Option<u64> {
    let width = u64::from(ty.bits());
    let (signed_a, signed_b) = (from.signed(a), from.signed(b));
    let bits = match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::SMulHi => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        Op::UMulHi => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Op::SDiv | Op::UDiv if b == 0 => u64::MAX,
        Op::SRem | Op::URem if b == 0 => a,
        Op::SDiv => signed_a.wrapping_div(signed_b) as u64,
        Op::UDiv => a / b,
        Op::SRem => signed_a.wrapping_rem(signed_b) as u64,
        Op::URem => a % b,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl | Op::LShr if b >= width => 0,
        Op::Shl => a << b,
        Op::LShr => a >> b,
        Op::AShr => (signed_a >> b.min(63)) as u64,
        Op::FunnelShl => ((u128::from(a) << width | u128::from(b)) << (c % width) >> width) as u64,
        Op::FunnelShr => ((u128::from(a) << width | u128::from(b)) >> (c % width)) as u64,
        Op::SMin => signed_a.min(signed_b) as u64,
        Op::SMax => signed_a.max(signed_b) as u64,
        Op::UMin => a.min(b),
        Op::UMax => a.max(b),
        Op::Abs => signed_a.unsigned_abs(),
        Op::PopCount => a.count_ones().into(),
        Op::Clz => u64::from(a.leading_zeros()) - (64 - width),
        Op::Ctz => u64::from(a.trailing_zeros()).min(width),
        Op::BitReverse => a.reverse_bits() >> (64 - width),
        Op::ByteSwap => a.swap_bytes() >> (64 - width.max(8)),
        Op::ICmp | Op::FCmp => match imm {
            Imm::IntCond(cond) => compare_ints(cond, from, a, b).into(),
            Imm::FloatCond(cond) => compare_floats(cond, float_value(from, a), float_value(from, b)).into(),
            _ => return None,
        },
        Op::Select => [c, b][a as usize & 1],
        Op::Trunc | Op::ZExt | Op::Bitcast | Op::PtrToInt | Op::IntToPtr => a,
        Op::SExt => signed_a as u64,
        Op::FNeg => a ^ sign_bit(ty),
        Op::FAbs => a & !sign_bit(ty),
        Op::CopySign => a & !sign_bit(ty) | b & sign_bit(ty),
        Op::SIntToFloat => int_to_float(ty, signed_a.unsigned_abs()) | if signed_a < 0 { sign_bit(ty) } else { 0 },
        Op::UIntToFloat => int_to_float(ty, a),
        Op::FloatToSInt | Op::FloatToSIntSat => {
            let max = (ty.mask() >> 1) as i64;
            (float_value(from, a) as i64).clamp(-max - 1, max) as u64
        }
        Op::FloatToUInt | Op::FloatToUIntSat => (float_value(from, a) as u64).min(ty.mask()),
        _ => return float_arithmetic(op, ty, from, [a, b, c]),
    };
    Some(bits & ty.mask())
}

/// As [`scalar`], for an instruction with its flags. `None` too where flushing to zero could change the result.
#[inline]
pub fn instruction(inst: &Inst, from: Type, operands: [u64; 3]) -> Option<u64> {
    let result = scalar(inst.op, inst.ty, from, inst.imm, operands)?;
    let is_tiny =
        |ty, bits| ty == Type::F32 && (1..=f32::MIN_POSITIVE.to_bits().into()).contains(&(bits & !sign_bit(ty)));
    let meets_tiny = || is_tiny(inst.ty, result) || operands.into_iter().any(|bits| is_tiny(from, bits));
    (!(inst.flags.contains(Flags::FTZ) && meets_tiny())).then_some(result)
}

/// Works in f64, which has over twice the digits of the narrower types: rounding twice then equals rounding once.
#[inline]
fn float_arithmetic(op: Op, ty: Type, from: Type, operands: [u64; 3]) -> Option<u64> {
    if !ty.is_float() || !from.is_float() {
        return None;
    }
    let [a, b, c] = operands.map(|bits| float_value(from, bits));
    let result = match op {
        Op::FAdd => a + b,
        Op::FSub => a - b,
        Op::FMul => a * b,
        Op::FDiv => a / b,
        Op::Fma if ty == Type::F64 => libm::fma(a, b, c),
        Op::Fma => sum_rounded_to_odd(a * b, c),
        Op::FMin => [a, b][usize::from(a.is_nan() || b < a || (a == b && b.is_sign_negative()))],
        Op::FMax => [a, b][usize::from(a.is_nan() || b > a || (a == b && b.is_sign_positive()))],
        Op::Sqrt => a.sqrt(),
        Op::Floor => libm::floor(a),
        Op::Ceil => libm::ceil(a),
        Op::FTrunc => libm::trunc(a),
        Op::RoundEven => libm::rint(a),
        Op::ApproxRcp => 1.0 / a,
        Op::ApproxRsqrt => 1.0 / a.sqrt(),
        Op::ApproxExp2 => libm::exp2(a),
        Op::ApproxLog2 => libm::log2(a),
        Op::ApproxSin => libm::sin(a),
        Op::ApproxCos => libm::cos(a),
        Op::FConvert => a,
        _ => return None,
    };
    // Hosts differ in the NaNs that they make, and output must not depend on the host.
    Some(float_bits(ty, if result.is_nan() { f64::from_bits(0x7ff8 << 48) } else { result }))
}

/// What `atomic_rmw` stores, or `subgroup_reduce` makes of two values.
pub fn combine(op: AtomicOp, ty: Type, old: u64, operand: u64) -> u64 {
    use AtomicOp::*;
    match op {
        Exchange => operand,
        Nand => !(old & operand) & ty.mask(),
        Inc if old >= operand => 0,
        Inc => old + 1,
        Dec if old == 0 || old > operand => operand,
        Dec => old - 1,
        Add | Sub | Mul | And | Or | Xor | SMin | SMax | UMin | UMax | FAdd | FMul | FMin | FMax => {
            // Only a float operation on integers has no result, and the verifier refuses that.
            op.opcode().and_then(|op| scalar(op, ty, ty, Imm::None, [old, operand, 0])).unwrap_or(operand)
        }
    }
}

/// What a reduction gives for no lanes, and so an exclusive scan in its first.
pub fn identity(op: AtomicOp, ty: Type) -> u64 {
    match op {
        AtomicOp::Mul => 1,
        AtomicOp::And | AtomicOp::UMin => ty.mask(),
        AtomicOp::SMin => ty.mask() >> 1,
        AtomicOp::SMax => sign_bit(ty),
        AtomicOp::FMul => float_bits(ty, 1.0),
        AtomicOp::FMin => float_bits(ty, f64::INFINITY),
        AtomicOp::FMax => float_bits(ty, f64::NEG_INFINITY),
        AtomicOp::Add | AtomicOp::Or | AtomicOp::Xor | AtomicOp::UMax | AtomicOp::FAdd => 0,
        // These are no reductions.
        AtomicOp::Exchange | AtomicOp::Sub | AtomicOp::Nand | AtomicOp::Inc | AtomicOp::Dec => 0,
    }
}

/// Compares two integers or pointers of type `ty`.
#[inline]
pub fn compare_ints(cond: IntCond, ty: Type, a: u64, b: u64) -> bool {
    let order = if cond.is_signed() { ty.signed(a).cmp(&ty.signed(b)) } else { a.cmp(&b) };
    match cond {
        IntCond::Eq => order.is_eq(),
        IntCond::Ne => order.is_ne(),
        IntCond::Slt | IntCond::Ult => order.is_lt(),
        IntCond::Sle | IntCond::Ule => order.is_le(),
        IntCond::Sgt | IntCond::Ugt => order.is_gt(),
        IntCond::Sge | IntCond::Uge => order.is_ge(),
    }
}

fn compare_floats(cond: FloatCond, a: f64, b: f64) -> bool {
    let outcome = match a.partial_cmp(&b) {
        Some(std::cmp::Ordering::Equal) => FloatCond::Oeq,
        Some(std::cmp::Ordering::Greater) => FloatCond::Ogt,
        Some(std::cmp::Ordering::Less) => FloatCond::Olt,
        None => FloatCond::Uno,
    };
    cond as u8 & outcome as u8 != 0
}

/// The top bit of one lane.
#[inline]
pub const fn sign_bit(ty: Type) -> u64 {
    ty.mask() ^ ty.mask() >> 1
}

/// The number that a float of type `ty` stands for.
#[inline]
pub fn float_value(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::F32 => f32::from_bits(bits as u32).into(),
        Type::F16 => f16::from_bits(bits as u16).to_f64_const(),
        Type::BF16 => bf16::from_bits(bits as u16).to_f64_const(),
        _ => f64::from_bits(bits),
    }
}

/// The float of type `ty` nearest to `number`, ties to even.
#[inline]
pub fn float_bits(ty: Type, number: f64) -> u64 {
    match ty {
        Type::F32 => (number as f32).to_bits().into(),
        Type::F16 => f16::from_f32_const(narrow_rounded_to_odd(number)).to_bits().into(),
        Type::BF16 => bf16::from_f32_const(narrow_rounded_to_odd(number)).to_bits().into(),
        _ => number.to_bits(),
    }
}

// Rounding to odd keeps the fact that digits were lost, so a later rounding to fewer digits is still correct.

fn narrow_rounded_to_odd(number: f64) -> f32 {
    let nearest = number as f32;
    if number.is_nan() || f64::from(nearest) == number {
        return nearest;
    }
    f32::from_bits((nearest.to_bits() - u32::from(f64::from(nearest).abs() > number.abs())) | 1)
}

fn sum_rounded_to_odd(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let part_of_b = sum - a;
    let error = (a - (sum - part_of_b)) + (b - part_of_b);
    if !sum.is_finite() || error == 0.0 {
        return sum;
    }
    f64::from_bits((sum.to_bits() - u64::from((error < 0.0) != (sum < 0.0))) | 1)
}

fn int_to_float(ty: Type, magnitude: u64) -> u64 {
    const LOST: u64 = (1 << 11) - 1;
    let rounds_twice = ty != Type::F64 && magnitude >> 53 != 0 && magnitude & LOST != 0;
    float_bits(ty, (if rounds_twice { magnitude & !LOST | (LOST + 1) } else { magnitude }) as f64)
}
