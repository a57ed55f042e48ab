//! Arithmetic, comparisons, conversions and vectors.

use super::Translator;
use crate::wgsl::syntax::{Binary, Expr, Ty, Unary};
use smallvec::SmallVec;
use warpline_ir::{Flags, FloatCond, Imm, Inst, IntCond, Op, Type, Value, eval};
use warpline_passes::math::ShaderFunction;

fn operator(inst: &Inst) -> Option<Binary> {
    Some(match (inst.op, inst.imm) {
        (Op::Add | Op::FAdd, _) => Binary::Add,
        (Op::Sub | Op::FSub, _) => Binary::Subtract,
        (Op::Mul | Op::FMul, _) => Binary::Multiply,
        (Op::SDiv | Op::UDiv | Op::FDiv, _) => Binary::Divide,
        (Op::URem, _) => Binary::Remainder,
        (Op::And, _) => Binary::And,
        (Op::Or, _) => Binary::Or,
        (Op::Xor, _) if inst.ty.lane() == Type::I1 => Binary::NotEqual,
        (Op::Xor, _) => Binary::Xor,
        (Op::Shl, _) => Binary::ShiftLeft,
        (Op::LShr | Op::AShr, _) => Binary::ShiftRight,
        (Op::ICmp, Imm::IntCond(cond)) => match cond {
            IntCond::Eq => Binary::Equal,
            IntCond::Ne => Binary::NotEqual,
            IntCond::Slt | IntCond::Ult => Binary::Less,
            IntCond::Sle | IntCond::Ule => Binary::LessEqual,
            IntCond::Sgt | IntCond::Ugt => Binary::Greater,
            IntCond::Sge | IntCond::Uge => Binary::GreaterEqual,
        },
        _ => return None,
    })
}

fn function(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::SMin | Op::UMin | Op::FMin => "min",
        Op::SMax | Op::UMax | Op::FMax => "max",
        Op::Abs | Op::FAbs => "abs",
        Op::PopCount => "countOneBits",
        Op::Clz => "countLeadingZeros",
        Op::Ctz => "countTrailingZeros",
        Op::BitReverse => "reverseBits",
        Op::Fma => "fma",
        Op::Sqrt => "sqrt",
        Op::Floor => "floor",
        Op::Ceil => "ceil",
        Op::FTrunc => "trunc",
        Op::RoundEven => "round",
        Op::ApproxRsqrt => "inverseSqrt",
        Op::ApproxExp2 => "exp2",
        Op::ApproxLog2 => "log2",
        Op::ApproxSin => "sin",
        Op::ApproxCos => "cos",
        _ => return None,
    })
}

impl Translator<'_, '_> {
    pub(super) fn arithmetic(&mut self, value: Value) -> Option<Expr> {
        let (inst, is_signed) = (&self.body[value], self.signs.is_signed(value));
        let ty = Ty::new(inst.ty, is_signed);
        if inst.op == Op::Vector {
            return Some(self.join(self.body.operands(value), is_signed));
        }
        let operands = self.operands(value, is_signed);
        let (a, last) = (operands[0], operands[operands.len() - 1]);
        let is_all_ones = self.tree.as_literal(last) == Some(inst.ty.lane().mask());
        Some(match (inst.op, inst.imm) {
            (Op::Xor, _) if is_all_ones && inst.ty.lane() == Type::I1 => self.not(a),
            (Op::Xor, _) if is_all_ones => self.unary(Unary::Complement, a),
            (Op::Sub, _) if is_signed && self.tree.as_literal(a) == Some(0) => self.unary(Unary::Negate, last),
            (Op::Add | Op::FAdd, _) if let Some(magnitude) = self.negated(last) => {
                let magnitude = self.constant(self.tree[last].ty, magnitude);
                self.binary(Binary::Subtract, a, magnitude)
            }
            // Drivers disagree on the remainder of negative numbers.
            (Op::SRem, _) => {
                let quotient = self.binary(Binary::Divide, a, last);
                let product = self.binary(Binary::Multiply, quotient, last);
                self.binary(Binary::Subtract, a, product)
            }
            _ if let Some(operator) = operator(inst) => self.binary(operator, a, last),
            (Op::FMin | Op::FMax, _) if !inst.flags.contains(Flags::NNAN) => {
                let result = self.call(function(inst.op)?, &operands);
                self.pass_over_nans([a, last], result)
            }
            (op, _) if let Some(name) = function(op) => self.call(name, &operands),
            (Op::FCmp, Imm::FloatCond(cond)) => self.float_comparison(cond, inst.flags, a, last),
            (Op::FNeg, _) => self.unary(Unary::Negate, a),
            (Op::ApproxRcp, _) => {
                let one = self.constant(ty.lane(), 1f32.to_bits().into());
                self.binary(Binary::Divide, one, a)
            }
            (Op::ShaderFunction, Imm::Index(position)) => match *ShaderFunction::ALL.get(position as usize)? {
                (ShaderFunction::Dot, name) => self.reduce(name, &operands),
                (function, name) => self.call(name, &operands[..function.arity()]),
            },
            (Op::Select, _) => self.select(a, operands[1], last),
            (Op::Bitcast, _) => self.bitcast(ty, a),
            (op, _) => return self.conversion(op, ty, a),
        })
    }

    /// An instruction's operands, as its operator takes them.
    fn operands(&mut self, value: Value, is_signed: bool) -> SmallVec<[Expr; 4]> {
        let body = self.body;
        // One operand of arithmetic on vectors may be a scalar.
        let repeats =
            |&it: &Value| body[it].op == Op::Vector && body.operands(it).windows(2).all(|pair| pair[0] == pair[1]);
        let scalar_side = body.operands(value).iter().position(repeats);
        let operand = |(position, &operand): (usize, &Value)| match (body[value].op, position) {
            (Op::Shl | Op::LShr | Op::AShr, 1) => self.shift_amount(self.unmasked(operand)),
            (Op::FloatToSInt | Op::FloatToUInt, _) => self.value(self.unclamped(value)),
            (Op::FAdd | Op::FSub | Op::FMul | Op::FDiv, _) | (Op::Select, 0) if Some(position) == scalar_side => {
                self.value(body.operands(operand)[0])
            }
            // A signed remainder multiplies by its divisor too, so that must stay guarded.
            (Op::SRem, 1) => {
                let divisor = self.value_as(operand, is_signed);
                self.checked(divisor, |bits| bits != 0)
            }
            (Op::SDiv | Op::UDiv | Op::URem, 1) => {
                let divisor = self.value_as(self.unguarded_divisor(value), is_signed);
                self.checked(divisor, |bits| bits != 0)
            }
            _ => self.value_as(operand, is_signed),
        };
        body.operands(value).iter().enumerate().map(operand).collect()
    }

    /// WGSL takes a `u32`, modulo the width.
    fn shift_amount(&mut self, amount: Value) -> Expr {
        let (ty, amount) = (self.body.ty(amount), self.value(amount));
        let words = Ty::U32.with_lanes(ty.lanes());
        match self.tree.as_literal(amount) {
            Some(bits) => self.constant(words, bits % u64::from(ty.lane().bits())),
            None => {
                let amount = self.convert(words, amount);
                self.checked(amount, |_| false)
            }
        }
    }

    /// The bits of the magnitude of a literal that reads better as one that is subtracted.
    fn negated(&self, operand: Expr) -> Option<u64> {
        let (bits, ty) = (self.tree.as_literal(operand)?, self.tree[operand].ty.ir.lane());
        let sign = eval::sign_bit(ty);
        (bits > sign).then(|| if ty.is_float() { bits ^ sign } else { bits.wrapping_neg() & ty.mask() })
    }

    fn conversion(&mut self, op: Op, to: Ty, operand: Expr) -> Option<Expr> {
        Some(match op {
            Op::Trunc if to.ir.lane() == Type::I1 => {
                let lowest = self.binary_with(Binary::And, operand, 1);
                self.binary_with(Binary::NotEqual, lowest, 0)
            }
            Op::SExt if self.tree[operand].ty.ir.lane() == Type::I1 => {
                let [set, clear] = [to.ir.lane().mask(), 0].map(|bits| self.constant(to, bits));
                self.select(operand, set, clear)
            }
            Op::Trunc | Op::ZExt | Op::SExt | Op::FConvert => self.convert(to, operand),
            Op::SIntToFloat | Op::UIntToFloat | Op::FloatToSInt | Op::FloatToUInt => self.convert(to, operand),
            _ => return None,
        })
    }

    /// It looks at the bits, since a compiler that assumes finite numbers folds `x != x`.
    fn is_nan(&mut self, number: Expr) -> Expr {
        let lanes = self.tree[number].ty.ir.lanes();
        let number = self.convert(Ty::F32.with_lanes(lanes), number);
        let bits = self.bitcast(Ty::U32.with_lanes(lanes), number);
        let magnitude = self.binary_with(Binary::And, bits, (u32::MAX >> 1).into());
        self.binary_with(Binary::Greater, magnitude, f32::INFINITY.to_bits().into())
    }

    /// With a NaN, WGSL's `min` and `max` may yield anything.
    fn pass_over_nans(&mut self, operands: [Expr; 2], mut result: Expr) -> Expr {
        for position in 0..2 {
            if self.tree.as_literal(operands[position]).is_none() {
                let is_nan = self.is_nan(operands[position]);
                result = self.select(is_nan, operands[1 - position], result);
            }
        }
        result
    }

    /// Implementations differ on what `!=` gives for a NaN, so it is used only where there is none.
    fn float_comparison(&mut self, cond: FloatCond, flags: Flags, a: Expr, b: Expr) -> Expr {
        use FloatCond::*;
        match cond {
            Oeq => self.binary(Binary::Equal, a, b),
            Ogt => self.binary(Binary::Greater, a, b),
            Oge => self.binary(Binary::GreaterEqual, a, b),
            Olt => self.binary(Binary::Less, a, b),
            Ole => self.binary(Binary::LessEqual, a, b),
            One | Une if flags.contains(Flags::NNAN) => self.binary(Binary::NotEqual, a, b),
            One => {
                let [less, greater] = [Binary::Less, Binary::Greater].map(|operator| self.binary(operator, a, b));
                self.binary(Binary::Or, less, greater)
            }
            Uno => {
                let [first, second] = [a, b].map(|number| self.is_nan(number));
                self.binary(Binary::Or, first, second)
            }
            False => self.constant(self.tree[a].ty.ir.as_bool().into(), 0),
            Ord | Ueq | Ugt | Uge | Ult | Ule | Une | True => {
                let opposite = self.float_comparison(cond.inverse(), flags, a, b);
                self.not(opposite)
            }
        }
    }
}
