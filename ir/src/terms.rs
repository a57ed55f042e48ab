//! Expressions over overrides. They give the sizes that are known only when a host makes its pipeline.
//!
//! They are no instructions, since a target must write them outside any function, with few operators, and a host must
//! evaluate them from the reflection.

use crate::inst::named_enum;
use crate::{Builder, FloatCond, Imm, Inst, IntCond, Op, OverrideKind, PrimaryMap, Type, Value, entity_impl, eval};

/// One expression in a kernel's [`Terms`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(u32);
entity_impl!(Term, "term");

named_enum! {
    /// An operator between two terms of one type, which says whether it is signed. A shift's amount is a `u32`.
    Operator {
        /** `+` */ Add "add",
        /** `-` */ Sub "sub",
        /** `*` */ Mul "mul",
        /** `/` */ Div "div",
        /** `%`, of integers */ Rem "rem",
        /** `&` */ And "and",
        /** `|` */ Or "or",
        /** `^`, of integers */ Xor "xor",
        /** `<<` */ Shl "shl",
        /** `>>` */ Shr "shr",
        /** The lesser. */ Min "min",
        /** The greater. */ Max "max",
        /** `==` */ Eq "eq",
        /** `!=` */ Ne "ne",
        /** `<` */ Lt "lt",
        /** `<=` */ Le "le",
    }
}

impl Operator {
    /// Whether its result is a `bool`.
    pub fn is_comparison(self) -> bool {
        self >= Self::Eq
    }

    /// The opcode and the immediate that do the same to operands of this type, if it applies to them.
    pub fn opcode(self, operands: OverrideKind) -> Option<(Op, Imm)> {
        use Operator::*;
        let by_type = |signed, unsigned, float| match operands {
            OverrideKind::Bool => None,
            OverrideKind::I32 => Some((signed, Imm::None)),
            OverrideKind::U32 => Some((unsigned, Imm::None)),
            OverrideKind::F32 => Option::zip(float, Some(Imm::None)),
        };
        let compare = |int: IntCond, float| match operands {
            OverrideKind::Bool if self > Ne => None,
            OverrideKind::F32 => Some((Op::FCmp, Imm::FloatCond(float))),
            OverrideKind::I32 => Some((Op::ICmp, Imm::IntCond(int))),
            _ => Some((Op::ICmp, Imm::IntCond(int.unsigned()))),
        };
        match self {
            Add => by_type(Op::Add, Op::Add, Some(Op::FAdd)),
            Sub => by_type(Op::Sub, Op::Sub, Some(Op::FSub)),
            Mul => by_type(Op::Mul, Op::Mul, Some(Op::FMul)),
            Div => by_type(Op::SDiv, Op::UDiv, Some(Op::FDiv)),
            Rem => by_type(Op::SRem, Op::URem, None),
            And => (operands != OverrideKind::F32).then_some((Op::And, Imm::None)),
            Or => (operands != OverrideKind::F32).then_some((Op::Or, Imm::None)),
            Xor => by_type(Op::Xor, Op::Xor, None),
            Shl => by_type(Op::Shl, Op::Shl, None),
            Shr => by_type(Op::AShr, Op::LShr, None),
            Min => by_type(Op::SMin, Op::UMin, Some(Op::FMin)),
            Max => by_type(Op::SMax, Op::UMax, Some(Op::FMax)),
            Eq => compare(IntCond::Eq, FloatCond::Oeq),
            Ne => compare(IntCond::Ne, FloatCond::Une),
            Lt => compare(IntCond::Slt, FloatCond::Olt),
            Le => compare(IntCond::Sle, FloatCond::Ole),
        }
    }
}

/// How a term is computed. Its operands are earlier terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Expression {
    /// These bits.
    Number(u32),
    /// The kernel's override with this id.
    Override(u16),
    /// A term of another type, converted as WGSL does. It is no `bool`, nor converted to one: compare or select.
    Convert(Term),
    /// An operator.
    Binary(Operator, Term, Term),
    /// The second term if the first is true, else the third.
    Select(Term, Term, Term),
}

impl Expression {
    /// The terms that it is computed from.
    pub fn operands(self) -> impl Iterator<Item = Term> {
        let operands = match self {
            Self::Number(_) | Self::Override(_) => [None; 3],
            Self::Convert(a) => [Some(a), None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::Select(a, b, c) => [a, b, c].map(Some),
        };
        operands.into_iter().flatten()
    }
}

/// A kernel's expressions over its overrides, each with its type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Terms(PrimaryMap<Term, (OverrideKind, Expression)>);

impl Terms {
    /// Adds a term of this type.
    pub fn push(&mut self, kind: OverrideKind, expression: Expression) -> Term {
        self.0.push((kind, expression))
    }

    /// A term's type and expression, if it is one of these.
    pub fn get(&self, term: Term) -> Option<(OverrideKind, Expression)> {
        self.0.get(term).copied()
    }

    /// Every term, each after its operands.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Term, OverrideKind, Expression)> + ExactSizeIterator {
        self.0.iter().map(|(term, &(kind, expression))| (term, kind, expression))
    }

    /// The bits of every term, in order; `None` for one that needs an override which `value_of` lacks. That is also given
    /// the terms so far, for an override whose default is one of them. The terms must have been verified.
    pub fn evaluate(&self, mut value_of: impl FnMut(u16, &[Option<u32>]) -> Option<u32>) -> Vec<Option<u32>> {
        let mut values = Vec::<Option<u32>>::with_capacity(self.0.len());
        for (term, _, expression) in self.iter() {
            let value = match expression {
                Expression::Number(bits) => Some(bits),
                Expression::Override(id) => value_of(id, &values),
                _ => self.apply(term, &values),
            };
            values.push(value);
        }
        values
    }

    fn apply(&self, term: Term, values: &[Option<u32>]) -> Option<u32> {
        let mut operands = [0; 3];
        for (bits, operand) in operands.iter_mut().zip(self.0[term].1.operands()) {
            *bits = values[operand.0 as usize]?.into();
        }
        let Some((inst, from)) = self.instruction(term) else { return Some(operands[0] as u32) };
        eval::scalar(inst.op, inst.ty, from, inst.imm, operands).map(|bits| bits as u32)
    }

    /// Writes every term as code, and returns their values in order. A `bool` is an `i1`. `value_of` is as for
    /// [`evaluate`](Self::evaluate).
    pub fn build(&self, b: &mut Builder, mut value_of: impl FnMut(&mut Builder, u16, &[Value]) -> Value) -> Vec<Value> {
        let mut values = Vec::<Value>::with_capacity(self.0.len());
        for (term, kind, expression) in self.iter() {
            let operands = Vec::from_iter(expression.operands().map(|operand| values[operand.0 as usize]));
            let value = match (expression, self.instruction(term)) {
                (Expression::Number(bits), _) => b.constant(kind.value_type(), bits.into()),
                (Expression::Override(id), _) => value_of(b, id, &values),
                (_, Some((inst, _))) => b.op(inst.op, inst.ty, &operands, inst.imm),
                (_, None) => operands[0],
            };
            values.push(value);
        }
        values
    }

    /// The instruction that computes a term from its operands, and the type of the first; `None` if none is needed.
    pub fn instruction(&self, term: Term) -> Option<(Inst, Type)> {
        use OverrideKind::*;
        let (kind, expression) = self.0[term];
        let from = self.0[expression.operands().next()?].0;
        let (op, imm) = match (expression, from, kind) {
            (Expression::Binary(operator, ..), ..) => operator.opcode(from)?,
            (Expression::Select(..), ..) => (Op::Select, Imm::None),
            (_, I32, F32) => (Op::SIntToFloat, Imm::None),
            (_, U32, F32) => (Op::UIntToFloat, Imm::None),
            (_, F32, I32) => (Op::FloatToSIntSat, Imm::None),
            (_, F32, U32) => (Op::FloatToUIntSat, Imm::None),
            _ => return None,
        };
        Some((Inst::new(op, kind.value_type(), &[]).with_imm(imm), from.value_type()))
    }
}
