//! Arithmetic, comparisons, conversions and vectors.

use super::function::{Builder, Expr};
use super::types::{scalar, signed};
use naga::{BinaryOperator as Binary, Expression, Literal, MathFunction as Math, Scalar, UnaryOperator};
use smallvec::SmallVec;
use warpline_ir::{Flags, FloatCond, Imm, Inst, IntCond, Op, Type, Value};

fn operator(inst: &Inst) -> Option<Binary> {
    Some(match (inst.op, inst.imm) {
        (Op::Add | Op::FAdd, _) => Binary::Add,
        (Op::Sub | Op::FSub, _) => Binary::Subtract,
        (Op::Mul | Op::FMul, _) => Binary::Multiply,
        (Op::SDiv | Op::UDiv | Op::FDiv, _) => Binary::Divide,
        (Op::SRem | Op::URem, _) => Binary::Modulo,
        (Op::And, _) => Binary::And,
        (Op::Or, _) => Binary::InclusiveOr,
        (Op::Xor, _) if inst.ty == Type::I1 => Binary::NotEqual,
        (Op::Xor, _) => Binary::ExclusiveOr,
        (Op::Shl, _) => Binary::ShiftLeft,
        (Op::LShr | Op::AShr, _) => Binary::ShiftRight,
        (Op::ICmp, Imm::IntCond(IntCond::Eq)) => Binary::Equal,
        (Op::ICmp, Imm::IntCond(IntCond::Ne)) => Binary::NotEqual,
        (Op::ICmp, Imm::IntCond(IntCond::Slt | IntCond::Ult)) => Binary::Less,
        (Op::ICmp, Imm::IntCond(IntCond::Sle | IntCond::Ule)) => Binary::LessEqual,
        (Op::ICmp, Imm::IntCond(IntCond::Sgt | IntCond::Ugt)) => Binary::Greater,
        (Op::ICmp, Imm::IntCond(IntCond::Sge | IntCond::Uge)) => Binary::GreaterEqual,
        _ => return None,
    })
}

fn math_function(op: Op) -> Option<Math> {
    Some(match op {
        Op::SMin | Op::UMin | Op::FMin => Math::Min,
        Op::SMax | Op::UMax | Op::FMax => Math::Max,
        Op::Abs | Op::FAbs => Math::Abs,
        Op::PopCount => Math::CountOneBits,
        Op::Clz => Math::CountLeadingZeros,
        Op::Ctz => Math::CountTrailingZeros,
        Op::BitReverse => Math::ReverseBits,
        Op::Fma => Math::Fma,
        Op::Sqrt => Math::Sqrt,
        Op::Floor => Math::Floor,
        Op::Ceil => Math::Ceil,
        Op::FTrunc => Math::Trunc,
        Op::RoundEven => Math::Round,
        Op::ApproxRsqrt => Math::InverseSqrt,
        Op::ApproxExp2 => Math::Exp2,
        Op::ApproxLog2 => Math::Log2,
        Op::ApproxSin => Math::Sin,
        Op::ApproxCos => Math::Cos,
        _ => return None,
    })
}

impl Builder<'_> {
    pub fn arithmetic(&mut self, value: Value) -> Option<Expr> {
        let inst = &self.body[value];
        let (ty, from) = (inst.ty, self.body.ty(self.body.operands(value)[0]));
        self.emitter.has_strict_floats |= inst.op.takes_float_flags() && !inst.flags.contains(Flags::FAST);
        let operands = self.operands(value);
        let a = operands[0];
        let result = match (inst.op, inst.imm) {
            (Op::Xor, _) if ty == Type::I1 && self.body.as_const(inst.args[1]) == Some(1) => self.not(a),
            // Drivers disagree on the remainder of negative numbers.
            (Op::SRem, _) => {
                let quotient = self.binary(Binary::Divide, a, operands[1]);
                let product = self.binary(Binary::Multiply, quotient, operands[1]);
                self.binary(Binary::Subtract, a, product)
            }
            _ if let Some(operator) = operator(inst) => self.binary(operator, a, operands[1]),
            (op, _) if let Some(function) = math_function(op) => self.math(function, &operands),
            (Op::FCmp, Imm::FloatCond(cond)) => self.float_comparison(cond, from, a, operands[1]),
            (Op::FNeg, _) => self.add(Expression::Unary { op: UnaryOperator::Negate, expr: a }),
            (Op::ApproxRcp, _) => {
                let one = self.add(Expression::Literal(Literal::F32(1.0)));
                self.binary(Binary::Divide, one, a)
            }
            (Op::Select, _) => self.select(a, operands[1], operands[2]),
            (Op::Vector, _) => {
                let ty = self.emitter.ty(ty);
                self.add(Expression::Compose { ty, components: operands.to_vec() })
            }
            (Op::Extract, Imm::Index(index)) => self.add(Expression::AccessIndex { base: a, index }),
            (Op::Bitcast, _) => self.bitcast(ty, from, a),
            (op, _) => return self.conversion(op, ty, from, a),
        };
        Some(match inst.op {
            // With a NaN, the fast `min` and `max` that Metal defaults to may yield anything.
            Op::FMin | Op::FMax if !inst.flags.contains(Flags::NNAN) => self.pass_over_nans(inst, &operands, result),
            _ if inst.reads_signs() && ty != Type::I1 => self.convert(scalar(ty), result),
            _ => result,
        })
    }

    /// An instruction's operands, as its operator takes them.
    fn operands(&mut self, value: Value) -> SmallVec<[Expr; 4]> {
        let (body, inst) = (self.body, &self.body[value]);
        let is_constant = body.operands(value).iter().all(|&operand| body.is_floating(operand));
        let operand = |(position, &operand): (usize, &Value)| {
            let ty = body.ty(operand);
            let is_harmless = |bits| match (inst.op, position) {
                (Op::SDiv | Op::UDiv | Op::SRem | Op::URem, 1) => bits != 0,
                (_, 0) => !is_constant,
                _ => true,
            };
            match (inst.op, position, body.as_const(operand)) {
                (Op::Shl | Op::LShr | Op::AShr, 1, _) => self.shift_amount(operand),
                _ if !inst.reads_signs() || ty == Type::I1 => self.checked_value(operand, is_harmless),
                (.., Some(bits)) if is_harmless(bits) => {
                    let literal = if ty == Type::I64 { Literal::I64(bits as i64) } else { Literal::I32(bits as i32) };
                    self.add(Expression::Literal(literal))
                }
                _ => {
                    let unsigned = self.checked_value(operand, is_harmless);
                    self.convert(signed(ty), unsigned)
                }
            }
        };
        body.operands(value).iter().enumerate().map(operand).collect()
    }

    /// A `u32` below the width, since any other would be undefined behaviour.
    fn shift_amount(&mut self, amount: Value) -> Expr {
        let ty = self.body.ty(amount);
        if self.body.is_floating(amount) {
            return self.word(self.body.as_const(amount).unwrap_or(0) as u32 % ty.bits());
        }
        let mut amount = self.value(amount);
        if ty != Type::I32 {
            amount = self.convert(Scalar::U32, amount);
        }
        let mask = self.word(ty.bits() - 1);
        self.binary(Binary::And, amount, mask)
    }

    pub fn binary(&mut self, op: Binary, left: Expr, right: Expr) -> Expr {
        self.add(Expression::Binary { op, left, right })
    }

    pub fn not(&mut self, expr: Expr) -> Expr {
        self.add(Expression::Unary { op: UnaryOperator::LogicalNot, expr })
    }

    pub fn convert(&mut self, target: Scalar, expr: Expr) -> Expr {
        self.add(Expression::As { expr, target })
    }

    fn select(&mut self, condition: Expr, accept: Expr, reject: Expr) -> Expr {
        self.add(Expression::Select { condition, accept, reject })
    }

    fn math(&mut self, fun: Math, operands: &[Expr]) -> Expr {
        let arg = |position: usize| operands.get(position).copied();
        self.add(Expression::Math { fun, arg: operands[0], arg1: arg(1), arg2: arg(2), arg3: None })
    }

    fn conversion(&mut self, op: Op, to: Type, from: Type, value: Expr) -> Option<Expr> {
        Some(match op {
            Op::Trunc if to == Type::I1 => {
                let one = self.constant(from, 1);
                let lowest = self.binary(Binary::And, value, one);
                self.binary(Binary::Equal, lowest, one)
            }
            Op::SExt if from == Type::I1 => {
                let [set, clear] = [to.mask(), 0].map(|bits| self.constant(to, bits));
                self.select(value, set, clear)
            }
            Op::SExt | Op::FloatToSInt => {
                let converted = self.convert(signed(to), value);
                self.convert(scalar(to), converted)
            }
            Op::Trunc | Op::ZExt | Op::FConvert | Op::SIntToFloat | Op::UIntToFloat | Op::FloatToUInt => {
                self.convert(scalar(to), value)
            }
            _ => return None,
        })
    }

    /// An `f16` stands for the low half of an `i32`.
    pub fn bitcast(&mut self, to: Type, from: Type, mut expr: Expr) -> Expr {
        if from == Type::F16 {
            let (ty, components) = (self.emitter.vector(from, 2), vec![expr, self.constant(from, 0)]);
            expr = self.add(Expression::Compose { ty, components });
        }
        let ty = if to == Type::F16 { self.emitter.vector(to, 2) } else { self.emitter.ty(to) };
        let cast = self.add(Expression::Bitcast { expr, ty });
        if to == Type::F16 { self.add(Expression::AccessIndex { base: cast, index: 0 }) } else { cast }
    }

    /// It looks at the bits, since a compiler that assumes finite numbers folds `x != x`.
    fn is_nan(&mut self, ty: Type, mut number: Expr) -> Expr {
        if ty != Type::F32 {
            number = self.convert(Scalar::F32, number);
        }
        let bits = self.bitcast(Type::I32, Type::F32, number);
        let [all_but_sign, infinity] = [u32::MAX >> 1, f32::INFINITY.to_bits()].map(|bits| self.word(bits));
        let magnitude = self.binary(Binary::And, bits, all_but_sign);
        self.binary(Binary::Greater, magnitude, infinity)
    }

    fn pass_over_nans(&mut self, inst: &Inst, operands: &[Expr], mut result: Expr) -> Expr {
        for position in 0..2 {
            let bits = self.body.as_const(inst.args[position]);
            if bits.is_none_or(|bits| warpline_ir::eval::float_value(inst.ty, bits).is_nan()) {
                let is_nan = self.is_nan(inst.ty, operands[position]);
                result = self.select(is_nan, operands[1 - position], result);
            }
        }
        result
    }

    /// `!=` is not used: implementations differ on what it gives for a NaN.
    fn float_comparison(&mut self, cond: FloatCond, ty: Type, a: Expr, b: Expr) -> Expr {
        use FloatCond::*;
        match cond {
            Oeq => self.binary(Binary::Equal, a, b),
            Ogt => self.binary(Binary::Greater, a, b),
            Oge => self.binary(Binary::GreaterEqual, a, b),
            Olt => self.binary(Binary::Less, a, b),
            Ole => self.binary(Binary::LessEqual, a, b),
            One => {
                let [less, greater] = [Binary::Less, Binary::Greater].map(|op| self.binary(op, a, b));
                self.binary(Binary::InclusiveOr, less, greater)
            }
            Uno => {
                let [first, second] = [a, b].map(|number| self.is_nan(ty, number));
                self.binary(Binary::InclusiveOr, first, second)
            }
            False => {
                let never = self.constant(Type::I1, 0);
                self.hide(Type::I1, never)
            }
            Ord | Ueq | Ugt | Uge | Ult | Ule | Une | True => {
                let opposite = self.float_comparison(cond.inverse(), ty, a, b);
                self.not(opposite)
            }
        }
    }
}
