//! The commonest arithmetic, decoded so that a step need not look at its types. [`eval::scalar`] is the definition, and
//! does the rest.

use warpline_ir::{Imm, IntCond, Op, Type, eval};

/// An operation on registers. [`Operator::apply`] says what each does with its constants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Move,
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    Trunc,
    SExt,
    Select,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    PtrAdd,
    F32Add,
    F32Sub,
    F32Mul,
    F32Fma,
    F64Add,
    F64Sub,
    F64Mul,
}

#[derive(Clone, Copy, Default)]
pub struct Constants {
    /// The result's mask; for a comparison what flips a signed number's sign; for `ptr_add` its scale.
    bits: u64,
    /// How many high bits the operand with a sign does not use.
    unused: u32,
}

impl Constants {
    #[inline(always)]
    fn signed(self, bits: u64) -> i64 {
        (bits.wrapping_shl(self.unused) as i64).wrapping_shr(self.unused)
    }
}

/// The short way to do an opcode, if there is one. `from` is the type of its first operand, or of `ptr_add`'s index.
pub fn decode(op: Op, ty: Type, from: Type, imm: Imm) -> Option<(Operator, Constants)> {
    use Operator::*;
    let (mut bits, unused) = (ty.mask(), 64 - from.bits());
    let operator = match (op, imm, ty) {
        (Op::Add, ..) => Add,
        (Op::Sub, ..) => Sub,
        (Op::Mul, ..) => Mul,
        (Op::And, ..) => And,
        (Op::Or, ..) => Or,
        (Op::Xor, ..) => Xor,
        (Op::Shl, ..) => Shl,
        (Op::LShr, ..) => LShr,
        (Op::AShr, ..) => AShr,
        (Op::Trunc, ..) => Trunc,
        (Op::SExt, ..) => SExt,
        (Op::Select, ..) => Select,
        (Op::ZExt | Op::Bitcast | Op::PtrToInt | Op::IntToPtr | Op::SpaceCast, ..) => Move,
        (Op::FAdd, _, Type::F32) => F32Add,
        (Op::FSub, _, Type::F32) => F32Sub,
        (Op::FMul, _, Type::F32) => F32Mul,
        (Op::Fma, _, Type::F32) => F32Fma,
        (Op::FAdd, _, Type::F64) => F64Add,
        (Op::FSub, _, Type::F64) => F64Sub,
        (Op::FMul, _, Type::F64) => F64Mul,
        (Op::PtrAdd, Imm::Scale(scale), _) => {
            bits = scale.into();
            PtrAdd
        }
        (Op::ICmp, Imm::IntCond(cond), _) => {
            bits = if cond.is_signed() { eval::sign_bit(from) } else { 0 };
            match cond {
                IntCond::Eq => Equal,
                IntCond::Ne => NotEqual,
                IntCond::Slt | IntCond::Ult => Less,
                IntCond::Sle | IntCond::Ule => LessOrEqual,
                IntCond::Sgt | IntCond::Ugt => Greater,
                IntCond::Sge | IntCond::Uge => GreaterOrEqual,
            }
        }
        _ => return None,
    };
    Some((operator, Constants { bits, unused }))
}

/// Hosts differ in the NaNs that they make.
#[inline(always)]
fn single(number: f32) -> u64 {
    if number.is_nan() { 0x7fc0_0000 } else { number.to_bits().into() }
}

#[inline(always)]
fn double(number: f64) -> u64 {
    if number.is_nan() { 0x7ff8 << 48 } else { number.to_bits() }
}

/// The product is exact in an `f64`, so the sum is rounded twice. That is right unless it falls midway between two
/// `f32`s, which its bits show if it is normal.
#[inline(always)]
fn fused(operands: [u64; 3]) -> u64 {
    let [a, b, c] = operands.map(|bits| eval::float_value(Type::F32, bits));
    let sum = a * b + c;
    if sum.to_bits() & 0x1fff_ffff != 0x1000_0000 && (sum.abs() >= f32::MIN_POSITIVE.into() || sum == 0.0) {
        return (sum as f32).to_bits().into();
    }
    exactly_fused(operands)
}

#[cold]
fn exactly_fused(operands: [u64; 3]) -> u64 {
    eval::scalar(Op::Fma, Type::F32, Type::F32, Imm::None, operands).unwrap_or_default()
}

impl Operator {
    #[inline(always)]
    pub fn apply(self, constants: &Constants, arg: impl Fn(usize) -> u64) -> u64 {
        let bits = constants.bits;
        let (as_single, as_double) = (|at| f32::from_bits(arg(at) as u32), |at| f64::from_bits(arg(at)));
        match self {
            Self::Move => arg(0),
            Self::Add => arg(0).wrapping_add(arg(1)) & bits,
            Self::Sub => arg(0).wrapping_sub(arg(1)) & bits,
            Self::Mul => arg(0).wrapping_mul(arg(1)) & bits,
            Self::And => arg(0) & arg(1),
            Self::Or => arg(0) | arg(1),
            Self::Xor => arg(0) ^ arg(1),
            Self::Shl => arg(0).unbounded_shl(arg(1).min(64) as u32) & bits,
            Self::LShr => arg(0).unbounded_shr(arg(1).min(64) as u32),
            Self::AShr => (constants.signed(arg(0)) >> arg(1).min(63)) as u64 & bits,
            Self::Trunc => arg(0) & bits,
            Self::SExt => constants.signed(arg(0)) as u64 & bits,
            Self::Select => arg(2 - (arg(0) & 1) as usize),
            Self::Equal => (arg(0) == arg(1)).into(),
            Self::NotEqual => (arg(0) != arg(1)).into(),
            Self::Less => (arg(0) ^ bits < arg(1) ^ bits).into(),
            Self::LessOrEqual => (arg(0) ^ bits <= arg(1) ^ bits).into(),
            Self::Greater => (arg(0) ^ bits > arg(1) ^ bits).into(),
            Self::GreaterOrEqual => (arg(0) ^ bits >= arg(1) ^ bits).into(),
            Self::PtrAdd => arg(0).wrapping_add((constants.signed(arg(1)) as u64).wrapping_mul(bits)),
            Self::F32Add => single(as_single(0) + as_single(1)),
            Self::F32Sub => single(as_single(0) - as_single(1)),
            Self::F32Mul => single(as_single(0) * as_single(1)),
            Self::F32Fma => fused([0, 1, 2].map(arg)),
            Self::F64Add => double(as_double(0) + as_double(1)),
            Self::F64Sub => double(as_double(0) - as_double(1)),
            Self::F64Mul => double(as_double(0) * as_double(1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operator_agrees_with_the_definition() {
        use Op::*;
        let integers = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64];
        let mut cases = Vec::new();
        for ty in integers {
            cases.extend([Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr].map(|op| (op, ty, ty, Imm::None)));
            cases.extend(IntCond::ALL.iter().map(|&cond| (ICmp, Type::I1, ty, Imm::IntCond(cond))));
            for narrow in integers.into_iter().filter(|narrow| narrow.bits() < ty.bits()) {
                cases.extend(
                    [(Trunc, narrow, ty), (SExt, ty, narrow), (ZExt, ty, narrow)]
                        .map(|(op, to, from)| (op, to, from, Imm::None)),
                );
            }
        }
        cases.extend(
            [Type::F32, Type::F64].into_iter().flat_map(|ty| [FAdd, FSub, FMul].map(|op| (op, ty, ty, Imm::None))),
        );
        cases.extend([(Select, Type::I1, Type::I1, Imm::None), (Fma, Type::F32, Type::F32, Imm::None)]);
        // The sum is just past a tie, and an `f64` has no room to show it.
        let past_a_tie = [4097.0f32, 4097.0, 1e-20].map(|number| number.to_bits().into());
        assert_eq!(fused(past_a_tie), 16_785_410f32.to_bits().into());
        let edges = [
            0,
            1,
            7,
            8,
            31,
            32,
            63,
            64,
            0x80,
            0x8000,
            0x7f80_0000,
            0xffc0_0001,
            0x3eaa_aaab,
            1 << 32,
            1 << 63,
            0x7ff << 52,
            !0,
        ];
        for (op, ty, from, imm) in cases {
            let (operator, constants) = decode(op, ty, from, imm).unwrap();
            for (a, b) in edges.into_iter().flat_map(|a: u64| edges.map(|b| (a, b))) {
                let operands = [a, b, !b].map(|bits| bits & from.mask());
                let wanted = eval::scalar(op, ty, from, imm, operands);
                assert_eq!(
                    Some(operator.apply(&constants, |at| operands[at])),
                    wanted,
                    "{op} {ty} of {from} {operands:x?}"
                );
            }
        }
    }
}
