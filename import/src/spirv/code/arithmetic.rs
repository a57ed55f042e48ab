//! Arithmetic, comparisons and conversions. The opcode gives an integer's sign, whatever its type says.

use super::operands::Class::{self, Bool, Float, Int};
use super::operands::mismatch;
use super::{Operation, Translator};
use crate::shader::builtins::operators::{self, Binary, Relation, on_floats, on_integers};
use crate::shader::builtins::{self, Math};
use crate::shader::{Lanes, Operand, Outcome, ScalarKind};
use crate::spirv::binary::take;
use spirv::Op as Spv;
use warpline_ir::{Builder, FloatCond, IntCond, Op, Type, Value};

impl Translator<'_, '_> {
    /// `None` for any other opcode.
    pub(super) fn arithmetic(&mut self, it: Operation) -> Outcome<Option<Lanes>> {
        use ScalarKind::{Sint, Uint};
        let lanes = match it.op {
            Spv::IAdd => self.each(it, Int, |b, [x, y]| b.add(x, y)),
            Spv::ISub => self.each(it, Int, |b, [x, y]| b.sub(x, y)),
            Spv::IMul => self.each(it, Int, |b, [x, y]| b.mul(x, y)),
            Spv::UDiv => self.each(it, Int, |b, [x, y]| on_integers(b, Binary::Divide, false, x, y)),
            Spv::SDiv => self.each(it, Int, |b, [x, y]| on_integers(b, Binary::Divide, true, x, y)),
            Spv::UMod => self.each(it, Int, |b, [x, y]| on_integers(b, Binary::Modulo, false, x, y)),
            Spv::SRem => self.each(it, Int, |b, [x, y]| on_integers(b, Binary::Modulo, true, x, y)),
            Spv::SMod => self.each(it, Int, signed_modulo),
            Spv::SNegate => self.each(it, Int, |b, [x]| b.neg(x)),
            Spv::IAddCarry | Spv::ISubBorrow | Spv::UMulExtended | Spv::SMulExtended => self.extended(it),

            Spv::FAdd => self.each(it, Float, |b, [x, y]| b.fadd(x, y)),
            Spv::FSub => self.each(it, Float, |b, [x, y]| b.fsub(x, y)),
            Spv::FMul => self.each(it, Float, |b, [x, y]| b.fmul(x, y)),
            Spv::FDiv => self.each(it, Float, |b, [x, y]| b.fdiv(x, y)),
            Spv::FRem => self.each(it, Float, |b, [x, y]| on_floats(b, Binary::Modulo, x, y)),
            Spv::FMod => self.each(it, Float, float_modulo),
            Spv::FNegate => self.each(it, Float, |b, [x]| b.unary(Op::FNeg, x)),
            Spv::FmaKHR => self.each(it, Float, |b, [x, y, z]| b.ternary(Op::Fma, x, y, z)),

            Spv::BitwiseAnd => self.each(it, Int, |b, [x, y]| b.and(x, y)),
            Spv::BitwiseOr => self.each(it, Int, |b, [x, y]| b.or(x, y)),
            Spv::BitwiseXor => self.each(it, Int, |b, [x, y]| b.xor(x, y)),
            Spv::Not => self.each(it, Int, |b, [x]| b.not(x)),
            Spv::BitReverse => self.each(it, Int, |b, [x]| b.unary(Op::BitReverse, x)),
            Spv::BitCount => self.bit_count(it),
            Spv::ShiftLeftLogical => self.shift(it, Op::Shl),
            Spv::ShiftRightLogical => self.shift(it, Op::LShr),
            Spv::ShiftRightArithmetic => self.shift(it, Op::AShr),
            Spv::BitFieldUExtract => self.bit_field::<1>(it, Math::ExtractBits, Uint),
            Spv::BitFieldSExtract => self.bit_field::<1>(it, Math::ExtractBits, Sint),
            Spv::BitFieldInsert => self.bit_field::<2>(it, Math::InsertBits, Uint),

            Spv::LogicalAnd => self.each(it, Bool, |b, [x, y]| b.and(x, y)),
            Spv::LogicalOr => self.each(it, Bool, |b, [x, y]| b.or(x, y)),
            Spv::LogicalNotEqual => self.each(it, Bool, |b, [x, y]| b.xor(x, y)),
            Spv::LogicalEqual => self.each(it, Bool, |b, [x, y]| b.icmp(IntCond::Eq, x, y)),
            Spv::LogicalNot => self.each(it, Bool, |b, [x]| b.not(x)),
            Spv::All => self.relation(it, Bool, Relation::All),
            Spv::Any => self.relation(it, Bool, Relation::Any),
            Spv::IsNan => self.relation(it, Float, Relation::IsNan),
            Spv::IsInf => self.relation(it, Float, Relation::IsInf),

            Spv::UConvert => self.convert(it, Uint, Uint),
            Spv::SConvert => self.convert(it, Sint, Sint),
            Spv::FConvert => self.convert(it, ScalarKind::Float, ScalarKind::Float),
            Spv::ConvertUToF => self.convert(it, Uint, ScalarKind::Float),
            Spv::ConvertSToF => self.convert(it, Sint, ScalarKind::Float),
            Spv::ConvertFToU => self.convert(it, ScalarKind::Float, Uint),
            Spv::ConvertFToS => self.convert(it, ScalarKind::Float, Sint),
            Spv::QuantizeToF16 => self.each(it, Float, quantize),
            Spv::Bitcast => self.bitcast(it),

            op if let Some(cond) = int_condition(op) => self.each(it, Int, |b, [x, y]| b.icmp(cond, x, y)),
            op if let Some(cond) = float_condition(op) => self.each(it, Float, |b, [x, y]| b.fcmp(cond, x, y)),
            _ => return Ok(None),
        };
        lanes.map(Some)
    }

    /// An operation on each lane of operands that have one shape.
    pub(super) fn each<const N: usize>(
        &mut self,
        it: Operation,
        class: Class,
        operate: impl Fn(&mut Builder, [Value; N]) -> Value,
    ) -> Outcome<Lanes> {
        let operands = self.alike::<N>(it, class)?;
        Ok((0..operands[0].len()).map(|at| operate(&mut self.b, operands.each_ref().map(|lanes| lanes[at]))).collect())
    }

    /// The low halves of the results, and then the high halves or the carries.
    fn extended(&mut self, it: Operation) -> Outcome<Lanes> {
        let ([x, y], b) = (self.alike(it, Int)?, &mut self.b);
        let halves = x.into_iter().zip(y).map(|(x, y)| match it.op {
            Spv::UMulExtended => (b.mul(x, y), b.binary(Op::UMulHi, x, y)),
            Spv::SMulExtended => (b.mul(x, y), b.binary(Op::SMulHi, x, y)),
            _ => {
                let low = if it.op == Spv::IAddCarry { b.add(x, y) } else { b.sub(x, y) };
                let carries = b.icmp(IntCond::Ult, if it.op == Spv::IAddCarry { low } else { x }, y);
                (low, b.resize_unsigned(b.ty(x), carries))
            }
        });
        let (low, high): (Lanes, Lanes) = halves.unzip();
        Ok(low.into_iter().chain(high).collect())
    }

    fn bit_count(&mut self, it: Operation) -> Outcome<Lanes> {
        let (to, counts) = (self.result(it, Int)?.lane, self.each(it, Int, |b, [x]| b.unary(Op::PopCount, x))?);
        Ok(counts.into_iter().map(|count| self.b.resize_unsigned(to, count)).collect())
    }

    fn shift(&mut self, it: Operation, op: Op) -> Outcome<Lanes> {
        let [base, amount] = take(it.operands)?.0;
        let (_, base) = self.numbers(base, Int)?;
        let amount = self.vector(amount, Int, base.len())?;
        Ok(base.into_iter().zip(amount).map(|(x, amount)| operators::shift(&mut self.b, op, x, amount)).collect())
    }

    /// `N` operands of the result's type, then an offset and a count.
    fn bit_field<const N: usize>(&mut self, it: Operation, function: Math, kind: ScalarKind) -> Outcome<Lanes> {
        let (values, [offset, count]) = (self.alike::<N>(it, Int)?, take(&it.operands[N..])?.0);
        let field = [self.vector(offset, Int, 1)?, self.vector(count, Int, 1)?];
        Ok(self.built_in(function, kind, 1, values.into_iter().chain(field)))
    }

    /// Calls a built-in function on operands that have been checked.
    pub(super) fn built_in(
        &mut self,
        function: Math,
        kind: ScalarKind,
        columns: usize,
        operands: impl IntoIterator<Item = Lanes>,
    ) -> Lanes {
        let operands =
            smallvec::SmallVec::<[_; 4]>::from_iter(operands.into_iter().map(|lanes| Operand { lanes, kind, columns }));
        builtins::call(&mut self.b, &mut self.reader.module, function, &operands)
    }

    fn relation(&mut self, it: Operation, class: Class, relation: Relation) -> Outcome<Lanes> {
        let [lanes] = self.alike(it, class)?;
        Ok(operators::relation(&mut self.b, relation, &lanes))
    }

    fn convert(&mut self, it: Operation, from: ScalarKind, to: ScalarKind) -> Outcome<Lanes> {
        if let Some(lanes) = self.resize_matrix(it)? {
            return Ok(lanes);
        }
        let class = |kind| if kind == ScalarKind::Float { Float } else { Int };
        let (ty, [lanes]) = (self.result(it, class(to))?.lane, self.alike(it, class(from))?);
        Ok(lanes.into_iter().map(|lane| operators::convert(&mut self.b, lane, from, ty, to)).collect())
    }

    pub(super) fn bitcast(&mut self, it: Operation) -> Outcome<Lanes> {
        let (to, [lanes]) = (self.result(it, Class::Any)?, self.alike(it, Class::Any)?);
        let from = self.b.ty(lanes[0]);
        if [from, to.lane].contains(&Type::I1)
            || from.bits() as usize * lanes.len() != to.lane.bits() as usize * to.count()
        {
            return Err(mismatch(it.operands[0]));
        }
        Ok(operators::bitcast(&mut self.b, &lanes, to.lane))
    }
}

/// The remainder, plus the divisor if it is not zero and their signs differ.
fn signed_modulo(b: &mut Builder, [x, y]: [Value; 2]) -> Value {
    let remainder = on_integers(b, Binary::Modulo, true, x, y);
    let signs = b.xor(remainder, y);
    let (differs, is_some) = (b.icmp(IntCond::Slt, signs, 0), b.icmp(IntCond::Ne, remainder, 0));
    let (wraps, wrapped) = (b.and(differs, is_some), b.add(remainder, y));
    b.select(wraps, wrapped, remainder)
}

/// It has the divisor's sign. Vulkan defines its accuracy by this formula.
fn float_modulo(b: &mut Builder, [x, y]: [Value; 2]) -> Value {
    let quotient = b.fdiv(x, y);
    let whole = b.unary(Op::Floor, quotient);
    let multiple = b.fmul(y, whole);
    b.fsub(x, multiple)
}

/// Unlike WGSL's function, it must make zero of what would be subnormal.
fn quantize(b: &mut Builder, [x]: [Value; 1]) -> Value {
    let (ty, half) = (b.ty(x), b.convert(Op::FConvert, Type::F16, x));
    let (rounded, magnitude, zero) = (b.convert(Op::FConvert, ty, half), b.unary(Op::FAbs, x), b.float(ty, 0.0));
    let is_tiny = b.fcmp(FloatCond::Olt, magnitude, 1.0 / 16384.0);
    b.select(is_tiny, zero, rounded)
}

fn int_condition(op: Spv) -> Option<IntCond> {
    Some(match op {
        Spv::IEqual => IntCond::Eq,
        Spv::INotEqual => IntCond::Ne,
        Spv::ULessThan => IntCond::Ult,
        Spv::ULessThanEqual => IntCond::Ule,
        Spv::UGreaterThan => IntCond::Ugt,
        Spv::UGreaterThanEqual => IntCond::Uge,
        Spv::SLessThan => IntCond::Slt,
        Spv::SLessThanEqual => IntCond::Sle,
        Spv::SGreaterThan => IntCond::Sgt,
        Spv::SGreaterThanEqual => IntCond::Sge,
        _ => return None,
    })
}

fn float_condition(op: Spv) -> Option<FloatCond> {
    Some(match op {
        Spv::FOrdEqual => FloatCond::Oeq,
        Spv::FOrdNotEqual => FloatCond::One,
        Spv::FOrdLessThan => FloatCond::Olt,
        Spv::FOrdLessThanEqual => FloatCond::Ole,
        Spv::FOrdGreaterThan => FloatCond::Ogt,
        Spv::FOrdGreaterThanEqual => FloatCond::Oge,
        Spv::FUnordEqual => FloatCond::Ueq,
        Spv::FUnordNotEqual => FloatCond::Une,
        Spv::FUnordLessThan => FloatCond::Ult,
        Spv::FUnordLessThanEqual => FloatCond::Ule,
        Spv::FUnordGreaterThan => FloatCond::Ugt,
        Spv::FUnordGreaterThanEqual => FloatCond::Uge,
        _ => return None,
    })
}
