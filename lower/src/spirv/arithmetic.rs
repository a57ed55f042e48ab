//! Arithmetic, comparisons, conversions and vectors.

use super::function::Writer;
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Spv, Word};
use smallvec::SmallVec;
use warpline_ir::{Flags, FloatCond, Imm, IntCond, Op, Type, Value};

/// The core instruction that means the same as an opcode.
fn core_instruction(op: Op, is_boolean: bool) -> Option<Spv> {
    Some(match op {
        Op::And if is_boolean => Spv::LogicalAnd,
        Op::Or if is_boolean => Spv::LogicalOr,
        Op::Xor if is_boolean => Spv::LogicalNotEqual,
        Op::Add => Spv::IAdd,
        Op::Sub => Spv::ISub,
        Op::Mul => Spv::IMul,
        Op::SDiv => Spv::SDiv,
        Op::UDiv => Spv::UDiv,
        Op::URem => Spv::UMod,
        Op::And => Spv::BitwiseAnd,
        Op::Or => Spv::BitwiseOr,
        Op::Xor => Spv::BitwiseXor,
        Op::Shl => Spv::ShiftLeftLogical,
        Op::LShr => Spv::ShiftRightLogical,
        Op::AShr => Spv::ShiftRightArithmetic,
        Op::PopCount => Spv::BitCount,
        Op::BitReverse => Spv::BitReverse,
        Op::FAdd => Spv::FAdd,
        Op::FSub => Spv::FSub,
        Op::FMul => Spv::FMul,
        Op::FDiv => Spv::FDiv,
        Op::FNeg => Spv::FNegate,
        Op::Select => Spv::Select,
        Op::Trunc | Op::ZExt if !is_boolean => Spv::UConvert,
        Op::SExt if !is_boolean => Spv::SConvert,
        Op::FConvert => Spv::FConvert,
        Op::SIntToFloat => Spv::ConvertSToF,
        Op::UIntToFloat => Spv::ConvertUToF,
        Op::FloatToSInt => Spv::ConvertFToS,
        Op::FloatToUInt => Spv::ConvertFToU,
        Op::Vector => Spv::CompositeConstruct,
        _ => return None,
    })
}

/// The GLSL.std.450 instruction that means the same as an opcode.
fn extended_instruction(op: Op) -> Option<Glsl> {
    Some(match op {
        Op::SMin => Glsl::SMin,
        Op::SMax => Glsl::SMax,
        Op::UMin => Glsl::UMin,
        Op::UMax => Glsl::UMax,
        Op::Abs => Glsl::SAbs,
        Op::Fma => Glsl::Fma,
        Op::FMin => Glsl::NMin,
        Op::FMax => Glsl::NMax,
        Op::FAbs => Glsl::FAbs,
        Op::Sqrt => Glsl::Sqrt,
        Op::Floor => Glsl::Floor,
        Op::Ceil => Glsl::Ceil,
        Op::FTrunc => Glsl::Trunc,
        Op::RoundEven => Glsl::RoundEven,
        Op::ApproxRsqrt => Glsl::InverseSqrt,
        Op::ApproxExp2 => Glsl::Exp2,
        Op::ApproxLog2 => Glsl::Log2,
        Op::ApproxSin => Glsl::Sin,
        Op::ApproxCos => Glsl::Cos,
        _ => return None,
    })
}

fn int_comparison(cond: IntCond, is_boolean: bool) -> Spv {
    match cond {
        IntCond::Eq if is_boolean => Spv::LogicalEqual,
        IntCond::Ne if is_boolean => Spv::LogicalNotEqual,
        IntCond::Eq => Spv::IEqual,
        IntCond::Ne => Spv::INotEqual,
        IntCond::Slt => Spv::SLessThan,
        IntCond::Sge => Spv::SGreaterThanEqual,
        IntCond::Sgt => Spv::SGreaterThan,
        IntCond::Sle => Spv::SLessThanEqual,
        IntCond::Ult => Spv::ULessThan,
        IntCond::Uge => Spv::UGreaterThanEqual,
        IntCond::Ugt => Spv::UGreaterThan,
        IntCond::Ule => Spv::ULessThanEqual,
    }
}

impl Writer<'_> {
    pub fn arithmetic(&mut self, value: Value) -> Option<Word> {
        let (body, inst) = (self.body, &self.body[value]);
        let operands: SmallVec<[Word; 4]> = body.operands(value).iter().map(|&operand| self.id(operand)).collect();
        let (ty, from, a) = (inst.ty, body.ty(body.operands(value)[0]), operands[0]);
        for float in [ty, from].into_iter().filter(|ty| ty.is_float()) {
            self.written.float_widths |= float.bits();
        }
        let is_boolean = ty == Type::I1 || from == Type::I1;
        let result = match (inst.op, inst.imm) {
            (op, _) if let Some(core) = core_instruction(op, is_boolean) => self.compute(core, ty, &operands),
            (op, _) if let Some(extended) = extended_instruction(op) => self.extended(extended, ty, &operands),
            (Op::ICmp, Imm::IntCond(cond)) => self.compute(int_comparison(cond, from == Type::I1), ty, &operands),
            (Op::FCmp, Imm::FloatCond(cond)) => self.float_comparison(cond, a, operands[1]),
            (Op::Extract, Imm::Index(lane)) => self.compute(Spv::CompositeExtract, ty, &[a, lane]),
            (Op::Bitcast, _) => self.bitcast(ty, from, a),
            (op, _) => self.compound(op, ty, from, &operands)?,
        };
        // Without the decoration a driver may regroup as well as fuse.
        let rounds = matches!(inst.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma);
        if rounds && !inst.flags.contains(Flags::CONTRACT | Flags::REASSOC) {
            self.declarations.builder.decorate(result, Decoration::NoContraction, []);
        }
        Some(result)
    }

    fn extended(&mut self, op: Glsl, ty: Type, operands: &[Word]) -> Word {
        let mut words = SmallVec::<[Word; 5]>::from_slice(&[self.declarations.glsl, op as u32]);
        words.extend_from_slice(operands);
        self.compute(Spv::ExtInst, ty, &words)
    }

    /// The operations that take several instructions.
    fn compound(&mut self, op: Op, ty: Type, from: Type, operands: &[Word]) -> Option<Word> {
        let a = operands[0];
        Some(match op {
            // Vulkan leaves `OpSRem` undefined for negative operands.
            Op::SRem => {
                let quotient = self.compute(Spv::SDiv, ty, operands);
                let product = self.compute(Spv::IMul, ty, &[quotient, operands[1]]);
                self.compute(Spv::ISub, ty, &[a, product])
            }
            // Both searches give -1 for 0.
            Op::Clz => {
                let (highest, last) = (self.extended(Glsl::FindUMsb, ty, operands), self.declarations.word(31));
                self.compute(Spv::ISub, ty, &[last, highest])
            }
            Op::Ctz => {
                let (lowest, width) = (self.extended(Glsl::FindILsb, ty, operands), self.declarations.word(32));
                self.extended(Glsl::UMin, ty, &[lowest, width])
            }
            Op::ApproxRcp => {
                let one = self.declarations.constant(ty, 1f32.to_bits().into());
                self.compute(Spv::FDiv, ty, &[one, a])
            }
            Op::ZExt | Op::SExt => {
                let set = if op == Op::ZExt { 1 } else { ty.mask() };
                let [set, clear] = [set, 0].map(|bits| self.declarations.constant(ty, bits));
                self.compute(Spv::Select, ty, &[a, set, clear])
            }
            Op::Trunc => {
                let one = self.declarations.constant(from, 1);
                let lowest = self.compute(Spv::BitwiseAnd, from, &[a, one]);
                self.compute(Spv::IEqual, ty, &[lowest, one])
            }
            _ => return None,
        })
    }

    /// An `f16` stands for the low half of an `i32`.
    fn bitcast(&mut self, to: Type, from: Type, value: Word) -> Word {
        if to.bits() == from.bits() {
            return self.compute(Spv::Bitcast, to, &[value]);
        }
        let pair = self.declarations.vector(Type::F16, 2);
        if to == Type::F16 {
            let halves = self.put_typed(Spv::Bitcast, pair, &[value]);
            return self.compute(Spv::CompositeExtract, to, &[halves, 0]);
        }
        let zero = self.declarations.constant(Type::F16, 0);
        let halves = self.put_typed(Spv::CompositeConstruct, pair, &[value, zero]);
        self.compute(Spv::Bitcast, to, &[halves])
    }

    fn float_comparison(&mut self, cond: FloatCond, a: Word, b: Word) -> Word {
        let op = match cond {
            FloatCond::False | FloatCond::True => {
                return self.declarations.constant(Type::I1, (cond == FloatCond::True).into());
            }
            FloatCond::Uno | FloatCond::Ord => {
                let nans = [a, b].map(|operand| self.compute(Spv::IsNan, Type::I1, &[operand]));
                let either = self.compute(Spv::LogicalOr, Type::I1, &nans);
                return if cond == FloatCond::Uno {
                    either
                } else {
                    self.compute(Spv::LogicalNot, Type::I1, &[either])
                };
            }
            FloatCond::Oeq => Spv::FOrdEqual,
            FloatCond::Ogt => Spv::FOrdGreaterThan,
            FloatCond::Oge => Spv::FOrdGreaterThanEqual,
            FloatCond::Olt => Spv::FOrdLessThan,
            FloatCond::Ole => Spv::FOrdLessThanEqual,
            FloatCond::One => Spv::FOrdNotEqual,
            FloatCond::Ueq => Spv::FUnordEqual,
            FloatCond::Ugt => Spv::FUnordGreaterThan,
            FloatCond::Uge => Spv::FUnordGreaterThanEqual,
            FloatCond::Ult => Spv::FUnordLessThan,
            FloatCond::Ule => Spv::FUnordLessThanEqual,
            FloatCond::Une => Spv::FUnordNotEqual,
        };
        self.compute(op, Type::I1, &[a, b])
    }
}
