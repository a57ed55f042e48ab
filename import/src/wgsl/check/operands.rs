//! Converting operands, and making instructions or constants of them.

use super::{Checker, Form, Operand};
use crate::wgsl::code::{InstId, Op};
use crate::wgsl::constants::{Constant, Fault, MAX_COPIED};
use crate::wgsl::error::{Error, Outcome, Position, error, fail};
use crate::wgsl::types::{Scalar, Ty};
use smallvec::SmallVec;

impl Operand {
    pub fn is_value(&self) -> bool {
        matches!(self.form, Form::Constant(_) | Form::Override(_) | Form::Runtime(_))
    }

    pub fn constant(&self) -> Option<Constant> {
        if let Form::Constant(constant) = self.form { Some(constant) } else { None }
    }

    pub fn is_constant(&self) -> bool {
        self.constant().is_some()
    }

    pub fn is_runtime(&self) -> bool {
        matches!(self.form, Form::Runtime(_))
    }
}

impl Checker<'_, '_> {
    pub fn name_of(&self, ty: Ty) -> String {
        self.shader.types.name(ty)
    }

    /// The error for an operand that is not `wanted`.
    #[cold]
    pub fn expected(&self, wanted: &str, found: Operand) -> Box<Error> {
        let what = match found.form {
            Form::Type => format!("the type `{}`", self.name_of(found.ty)),
            Form::Generator(_) => "a type that lacks its `<...>`".into(),
            Form::Function(_) | Form::Builtin(_) => "a function".into(),
            Form::Space(_) => "an address space".into(),
            Form::Access(_) => "an access mode".into(),
            Form::Format(_) => "a texel format".into(),
            _ => format!("a value of type `{}`", self.name_of(found.ty)),
        };
        error!(found.at, "expected {wanted}, found {what}")
    }

    pub fn value(&self, operand: Operand) -> Outcome<Operand> {
        if operand.is_value() { Ok(operand) } else { Err(self.expected("a value", operand)) }
    }

    pub fn pop_value(&mut self) -> Outcome<Operand> {
        let operand = self.pop();
        self.value(operand)
    }

    pub fn number(&mut self, scalar: Scalar, bits: u64, at: Position) -> Operand {
        Operand { form: Form::Constant(self.shader.constants.add(&[bits])), ty: scalar.into(), at }
    }

    /// A lane of a constant, as an integer.
    pub fn integer(&self, operand: Operand, lane: usize) -> Option<i128> {
        Some(operand.ty.shape().scalar.integer(self.shader.constants.get(operand.constant()?, lane)))
    }

    /// A value as the type that is wanted, if it is that or converts to it by itself.
    #[inline]
    pub fn coerce(&mut self, operand: Operand, to: Ty) -> Outcome<Operand> {
        if operand.ty == to && operand.is_value() { Ok(operand) } else { self.convert_abstract(operand, to) }
    }

    fn convert_abstract(&mut self, operand: Operand, to: Ty) -> Outcome<Operand> {
        let Some(constant) = operand.constant().filter(|_| self.shader.types.converts(operand.ty, to)) else {
            return Err(self.expected(&format!("a value of type `{}`", self.name_of(to)), operand));
        };
        let converted = self.shader.constants.convert(&self.shader.types, constant, operand.ty, to);
        self.folded(converted, to, operand.at)
    }

    /// A scalar, a vector or a matrix, made of this scalar.
    pub fn coerce_lanes(&mut self, operand: Operand, scalar: Scalar) -> Outcome<Operand> {
        self.coerce(operand, operand.ty.shape().of(scalar))
    }

    pub fn concretize(&mut self, operand: Operand) -> Outcome<Operand> {
        let ty = self.shader.types.concrete(operand.ty);
        self.coerce(operand, ty)
    }

    /// A scalar of a concrete integer type.
    pub fn concrete_integer(&mut self, operand: Operand) -> Outcome<Operand> {
        if !(operand.is_value() && operand.ty.scalar().is_some_and(Scalar::is_integer)) {
            return Err(self.expected("an integer", operand));
        }
        self.concretize(operand)
    }

    /// The instruction of a value or a reference.
    pub fn inst(&mut self, operand: Operand) -> InstId {
        match operand.form {
            Form::Constant(constant) => {
                self.shader.code.push(Op::Constant(constant), operand.ty, None, &[], operand.at)
            }
            Form::Override(inst) | Form::Runtime(inst) | Form::Reference(inst) | Form::Lanes(inst, _) => inst,
            _ => unreachable!("operands are checked to be values"),
        }
    }

    /// Adds an instruction that runs when the shader does.
    pub fn emit(&mut self, op: Op, ty: Ty, operands: &[Operand], at: Position) -> Operand {
        let mut insts = SmallVec::<[InstId; 8]>::new();
        operands.iter().for_each(|&operand| insts.push(self.inst(operand)));
        let (memory, held) = self.shader.types.pointee(ty).map_or((None, ty), |(memory, held)| (Some(memory), held));
        Operand { form: Form::Runtime(self.shader.code.push(op, held, memory, &insts, at)), ty, at }
    }

    /// A pure operation, evaluated as early as its operands allow.
    pub fn compute(&mut self, op: Op, ty: Ty, operands: &[Operand], at: Position) -> Outcome<Operand> {
        if operands.iter().all(Operand::is_constant) {
            let constants = operands.iter().filter_map(|operand| Some((operand.ty, operand.constant()?)));
            let constants = SmallVec::<[_; 4]>::from_iter(constants);
            let folded = self.shader.constants.fold(&self.shader.types, op, ty, &constants);
            return self.folded(folded, ty, at);
        }
        let mut result = self.emit(op, ty, operands, at);
        if !operands.iter().any(Operand::is_runtime) {
            result.form = Form::Override(self.inst(result));
        }
        Ok(result)
    }

    fn folded(&self, folded: Result<Constant, Fault>, ty: Ty, at: Position) -> Outcome<Operand> {
        let constant = match folded {
            Ok(constant) => constant,
            Err(Fault::TooLarge) => {
                fail!(at, "the shader's constants have more than {MAX_COPIED} scalars"; "pass large data in a buffer")
            }
            Err(_) if self.unevaluated > 0 => Constant::ZERO,
            Err(Fault::DivisionByZero) => fail!(at, "this divides by zero"),
            Err(Fault::OutOfRange) => fail!(at, "the value of this does not fit in `{}`", self.name_of(ty)),
        };
        Ok(Operand { form: Form::Constant(constant), ty, at })
    }

    /// Whether an operand is a constant that is evaluated, and an integer in it passes a test.
    pub fn has_lane(&self, operand: Operand, test: impl Fn(i128) -> bool) -> bool {
        let lanes = if operand.is_constant() && self.unevaluated == 0 { operand.ty.shape().lanes() } else { 0 };
        (0..lanes).any(|lane| self.integer(operand, lane).is_some_and(&test))
    }

    /// The error for operands that a function or an operator does not take.
    #[cold]
    pub fn no_overload(&self, name: &str, operands: &[Operand], at: Position) -> Box<Error> {
        let shown = Vec::from_iter(operands.iter().take(16).map(|operand| self.name_of(operand.ty)));
        error!(at, "`{name}` does not take ({}{})", shown.join(", "), if operands.len() > 16 { ", ..." } else { "" })
    }
}
