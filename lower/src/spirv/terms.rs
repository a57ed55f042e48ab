//! Overrides, and the sizes that follow from them, as specialisation constants.

use super::declarations::{Declarations, Key};
use crate::reflection::Setting;
use crate::shader::program::{Home, Shader};
use rspirv::dr::Operand;
use rspirv::spirv::{Decoration, Op as Spv, Word};
use warpline_ir::{EntityRef, Expression, Operator, Override, OverrideKind, Term, Type};

impl Declarations {
    /// A constant, or a specialisation constant if the setting is open.
    pub fn setting(&mut self, shader: &Shader, setting: Setting) -> Word {
        match (setting.term, setting.id) {
            (Some(term), _) => self.term(shader, Term::from_u32(term)),
            (None, None) => self.word(setting.value),
            (None, Some(spec_id)) => self.once(Key::Setting(spec_id), |this, id| {
                let ty = this.ty(Type::I32);
                this.builder.decorate(id, Decoration::SpecId, [Operand::LiteralBit32(spec_id)]);
                this.declare(Spv::SpecConstant, ty, id, vec![Operand::LiteralBit32(setting.value)])
            }),
        }
    }

    fn override_constant(&mut self, name: &str, constant: Override) -> Word {
        self.once(Key::Override(constant.id), |this, id| {
            let (ty, bits) = (this.ty(constant.kind.value_type()), constant.default.unwrap_or(0));
            this.builder.decorate(id, Decoration::SpecId, [Operand::LiteralBit32(constant.id.into())]);
            this.builder.name(id, name);
            match (constant.kind, bits) {
                (OverrideKind::Bool, 0) => this.declare(Spv::SpecConstantFalse, ty, id, Vec::new()),
                (OverrideKind::Bool, _) => this.declare(Spv::SpecConstantTrue, ty, id, Vec::new()),
                _ => this.declare(Spv::SpecConstant, ty, id, vec![Operand::LiteralBit32(bits)]),
            }
        })
    }

    /// An override's specialisation constant; for a boolean one, that as 0 or 1.
    pub fn override_value(&mut self, name: &str, constant: Override) -> Word {
        let id = self.override_constant(name, constant);
        if constant.kind != OverrideKind::Bool {
            return id;
        }
        let (one, zero) = (self.word(1), self.word(0));
        self.derive(Spv::Select, Type::I32, &[id, one, zero])
    }

    /// Declares a term, and the others that it needs.
    pub fn term(&mut self, shader: &Shader, wanted: Term) -> Word {
        let terms = &shader.interface.terms;
        let mut is_needed = vec![false; terms.iter().len()];
        is_needed[wanted.index()] = true;
        for (term, _, expression) in terms.iter().rev() {
            if is_needed[term.index()] {
                expression.operands().for_each(|operand| is_needed[operand.index()] = true);
            }
        }
        let mut ids = vec![0; is_needed.len()];
        for (term, kind, expression) in terms.iter().filter(|(term, ..)| is_needed[term.index()]) {
            let operands = Vec::from_iter(expression.operands().map(|operand| ids[operand.index()]));
            let from = expression.operands().next().and_then(|first| terms.get(first)).map_or(kind, |(kind, _)| kind);
            self.has_float_size |= kind == OverrideKind::F32;
            ids[term.index()] = match expression {
                Expression::Number(bits) => self.constant(kind.value_type(), bits.into()),
                Expression::Override(id) => {
                    let declared = shader.roots.values().find_map(|root| match root.home {
                        Home::Override(constant) if constant.id == id => Some((&root.name, constant)),
                        _ => None,
                    });
                    declared.map_or(0, |(name, constant)| self.override_constant(name, constant))
                }
                Expression::Binary(operator, ..) => self.operator(operator, from, [operands[0], operands[1]]),
                Expression::Select(..) => self.derive(Spv::Select, kind.value_type(), &operands),
                _ => operands[0],
            };
        }
        ids[wanted.index()]
    }

    fn operator(&mut self, operator: Operator, kind: OverrideKind, [a, b]: [Word; 2]) -> Word {
        let by_kind = |signed, unsigned| if kind == OverrideKind::I32 { signed } else { unsigned };
        let by_truth = |logical, bitwise| if kind == OverrideKind::Bool { logical } else { bitwise };
        let op = match operator {
            Operator::Add => Spv::IAdd,
            Operator::Sub => Spv::ISub,
            Operator::Mul => Spv::IMul,
            Operator::Div => by_kind(Spv::SDiv, Spv::UDiv),
            // Vulkan's signed remainder is undefined for negative operands.
            Operator::Rem => {
                let quotient = self.operator(Operator::Div, kind, [a, b]);
                let product = self.operator(Operator::Mul, kind, [quotient, b]);
                return self.operator(Operator::Sub, kind, [a, product]);
            }
            Operator::And => by_truth(Spv::LogicalAnd, Spv::BitwiseAnd),
            Operator::Or => by_truth(Spv::LogicalOr, Spv::BitwiseOr),
            Operator::Xor => Spv::BitwiseXor,
            Operator::Shl => Spv::ShiftLeftLogical,
            Operator::Shr => by_kind(Spv::ShiftRightArithmetic, Spv::ShiftRightLogical),
            Operator::Min | Operator::Max => {
                let is_less = self.operator(Operator::Lt, kind, [a, b]);
                let [yes, no] = if operator == Operator::Min { [a, b] } else { [b, a] };
                return self.derive(Spv::Select, Type::I32, &[is_less, yes, no]);
            }
            Operator::Eq => by_truth(Spv::LogicalEqual, Spv::IEqual),
            Operator::Ne => by_truth(Spv::LogicalNotEqual, Spv::INotEqual),
            Operator::Lt => by_kind(Spv::SLessThan, Spv::ULessThan),
            Operator::Le => by_kind(Spv::SLessThanEqual, Spv::ULessThanEqual),
        };
        self.derive(op, if operator.is_comparison() { Type::I1 } else { kind.value_type() }, &[a, b])
    }

    /// How many elements of this size cover `bytes` and the rest of their last word; at least one.
    pub fn elements_in(&mut self, shader: &Shader, bytes: Setting, size: u32) -> Word {
        let unit = size.max(4);
        if bytes.is_fixed() {
            return self.word(bytes.value.div_ceil(unit).max(1) * (unit / size));
        }
        let [one, slack, per_unit, unit] = [1, unit - 1, unit / size, unit].map(|number| self.word(number));
        let steps = [(Operator::Add, slack), (Operator::Div, unit), (Operator::Max, one), (Operator::Mul, per_unit)];
        let bytes = self.setting(shader, bytes);
        let steps = &steps[..if per_unit == one { 3 } else { 4 }];
        steps.iter().fold(bytes, |count, &(operator, by)| self.operator(operator, OverrideKind::U32, [count, by]))
    }

    fn derive(&mut self, op: Spv, ty: Type, from: &[Word]) -> Word {
        self.once(Key::Derived(op, [0, 1, 2].map(|at| from.get(at).copied().unwrap_or(0))), |this, id| {
            let (ty, op) = (this.ty(ty), [Operand::LiteralSpecConstantOpInteger(op)]);
            let operands = op.into_iter().chain(from.iter().copied().map(Operand::IdRef));
            this.declare(Spv::SpecConstantOp, ty, id, operands.collect())
        })
    }
}
