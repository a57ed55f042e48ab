//! Calls of the built-in functions that take numbers.

use super::builtins::{Callee, Rule};
use super::{Checker, Operand, Operands};
use crate::shader::builtins::Math;
use crate::wgsl::code::{Builtin, Gather, Op};
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::syntax::Call;
use crate::wgsl::types::{Scalar, Shape, Ty, Types};
use warpline_ir::Stage;

/// All the overloads of one function, in terms of one type that a call chooses.
pub struct Signature {
    /// The scalars that the type may be made of, as a set.
    pub scalars: u16,
    pub shapes: Shapes,
    pub parameters: &'static [Pattern],
    pub result: Pattern,
}

#[derive(Clone, Copy)]
pub enum Shapes {
    /// Scalars and vectors.
    Any,
    Vectors,
    Triples,
    Matrices,
    Squares,
}

/// The type of a parameter or a result, given the type that the call has chosen.
#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    Same,
    Lane,
    SameOrLane,
    /// A `bool` for each lane, or one for all.
    Condition,
    /// A signed integer for each lane.
    Exponent,
    /// An `i32` or a `u32`.
    Index,
    /// This many of this scalar.
    Fixed(Scalar, u8),
    Transposed,
    /// The struct of `modf` or `frexp`.
    Split,
    Nothing,
}

impl Signature {
    /// The type that these arguments choose. It is abstract only if `may_be_abstract`.
    fn choose(&self, arguments: &[Operand], mut may_be_abstract: bool) -> Option<Shape> {
        if arguments.len() != self.parameters.len() {
            return None;
        }
        if self.parameters.first() != Some(&Pattern::Same) {
            return Some(Ty::BOOL.shape());
        }
        let mut shape = arguments[0].ty.numbers()?;
        for (&pattern, argument) in self.parameters.iter().zip(arguments) {
            match (pattern, argument.ty.numbers()?.scalar) {
                (Pattern::Same | Pattern::Lane | Pattern::SameOrLane, own) => {
                    shape.scalar = shape.scalar.common(own)?
                }
                (Pattern::Exponent, own) => may_be_abstract &= own.is_abstract(),
                _ => {}
            }
        }
        let suits =
            |scalar: &Scalar| self.scalars >> *scalar as u16 & 1 != 0 && (may_be_abstract || !scalar.is_abstract());
        shape.scalar = Scalar::ALL.into_iter().filter(suits).find(|&scalar| shape.scalar.converts_to(scalar))?;
        Some(shape).filter(|shape| match self.shapes {
            Shapes::Any => !shape.is_matrix(),
            Shapes::Vectors => !shape.is_matrix() && !shape.is_scalar(),
            Shapes::Triples => shape.lanes() == 3,
            Shapes::Matrices => shape.is_matrix(),
            Shapes::Squares => shape.is_matrix() && shape.columns == shape.rows,
        })
    }
}

impl Pattern {
    /// `given` is the type of the argument, which picks among the pattern's alternatives.
    fn ty(self, chosen: Shape, given: Ty) -> Ty {
        let or_scalar = if given.scalar().is_some() { Shape { rows: 1, ..chosen } } else { chosen };
        match self {
            Self::Same | Self::Split => Ty::Numbers(chosen),
            Self::Lane => chosen.scalar.into(),
            Self::SameOrLane => Ty::Numbers(or_scalar),
            Self::Condition => or_scalar.of(Scalar::Bool),
            Self::Exponent => chosen.of(if chosen.scalar.is_abstract() { Scalar::AbstractInt } else { Scalar::I32 }),
            Self::Index if given == Ty::U32 => given,
            Self::Index => Ty::I32,
            Self::Fixed(scalar, rows) => Ty::vector(scalar, rows),
            Self::Transposed => Ty::Numbers(Shape { columns: chosen.rows, rows: chosen.columns, ..chosen }),
            Self::Nothing => Ty::Void,
        }
    }
}

impl Checker<'_, '_> {
    /// `template` is `Void` if the call has no template list.
    pub fn call_builtin(
        &mut self,
        callee: &Callee,
        template: Ty,
        arguments: &mut Operands,
        call: Call,
        at: Position,
    ) -> Outcome<Operand> {
        if callee.takes_type() && template == Ty::Void {
            fail!(at, "`{}` needs the type of its result, as in `{0}<u32>`", callee.name);
        }
        let given = arguments.clone();
        let result = match callee.rule {
            Rule::Overloaded(op, signature) => self.call_overloaded(op, signature, arguments, call, at)?,
            Rule::Bitcast => self.bitcast(template, arguments, at)?,
            Rule::Pointer(function) => self.call_on_pointer(function, template, arguments, at)?,
            Rule::Texture(function) => self.call_on_texture(function, arguments, call, at)?,
        };
        result.ok_or_else(|| self.no_overload(callee.name, &given, at))
    }

    /// `None` if no overload takes the arguments.
    fn call_overloaded(
        &mut self,
        op: Op,
        signature: &Signature,
        arguments: &mut Operands,
        call: Call,
        at: Position,
    ) -> Outcome<Option<Operand>> {
        // Shaders for wgpu may leave the predicate out.
        if matches!(op, Op::Builtin(Builtin::Ballot)) && arguments.is_empty() {
            arguments.push(self.number(Scalar::Bool, 1, at));
        }
        let is_constant = !matches!(op, Op::Builtin(_)) && arguments.iter().all(Operand::is_constant);
        let Some(chosen) = signature.choose(arguments, is_constant) else { return Ok(None) };
        for (pattern, argument) in signature.parameters.iter().zip(arguments.iter_mut()) {
            let ty = pattern.ty(chosen, argument.ty);
            if !self.shader.types.converts(argument.ty, ty) {
                return Ok(None);
            }
            *argument = self.coerce(*argument, ty)?;
        }
        let mut ty = signature.result.ty(chosen, Ty::Void);
        if signature.result == Pattern::Split {
            ty = self
                .shader
                .types
                .result(if matches!(op, Op::Math(Math::Modf)) { Types::MODF } else { Types::FREXP }, ty);
        }
        self.check_constant_arguments(op, chosen, arguments, at)?;
        match op {
            Op::Builtin(Builtin::Derivative(..)) => self.take_derivative(call, at),
            Op::Builtin(Builtin::Barrier { .. } | Builtin::SubgroupBarrier) => self.only_in(&[Stage::Compute], at),
            Op::Builtin(_) => self.only_in(&[Stage::Compute, Stage::Fragment], at),
            _ => return self.compute(op, ty, arguments, at).map(Some),
        }
        Ok(Some(self.emit(op, ty, arguments, at)))
    }

    /// Notes that the call which comes next needs the neighbouring fragments.
    pub fn take_derivative(&mut self, call: Call, at: Position) {
        self.only_in(&[Stage::Fragment], at);
        if !call.allows_derivatives {
            self.function.requires_uniformity = true;
            self.emit(Op::RequireUniform, Ty::Void, &[], at);
        }
    }

    /// Some arguments are checked if they are constants, even though others are not.
    fn check_constant_arguments(&self, op: Op, chosen: Shape, arguments: &[Operand], at: Position) -> Outcome {
        let any_pair = |position: usize, test: fn(f64, f64) -> bool| {
            let lane = |operand: Operand, lane| {
                let bits = self.shader.constants.get(operand.constant()?, lane);
                let scalar = operand.ty.shape().scalar;
                Some(if scalar.is_float() {
                    f64::from_bits(bits)
                } else if scalar.is_signed() {
                    bits as i64 as f64
                } else {
                    bits as f64
                })
            };
            let (one, other) = (arguments[position], arguments[position + 1]);
            (0..one.ty.shape().lanes()).any(|at| lane(one, at).zip(lane(other, at)).is_some_and(|(x, y)| test(x, y)))
        };
        let width = i128::from(8 * chosen.scalar.bytes());
        let cause = match op {
            _ if self.unevaluated > 0 => return Ok(()),
            Op::Math(Math::Clamp) if any_pair(1, |low, high| low > high) => "the lower bound is above the upper",
            Op::Math(Math::SmoothStep) if any_pair(0, |low, high| low == high) => "the two edges are equal",
            Op::Math(Math::ExtractBits | Math::InsertBits)
                if let [.., offset, count] = *arguments
                    && self
                        .integer(offset, 0)
                        .is_some_and(|offset| self.has_lane(count, |count| offset + count > width)) =>
            {
                "the field reaches past the end of the integer"
            }
            Op::Math(Math::Ldexp)
                if self.has_lane(arguments[1], |exponent| exponent > [16, 128, 1024][width as usize / 32]) =>
            {
                "the exponent is out of range"
            }
            Op::Builtin(Builtin::Gather(from)) if let Some(&lane) = arguments.get(1) => {
                let lanes = if from == Gather::QuadBroadcast { 4 } else { 128 };
                if !self.has_lane(lane, |lane| !(0..lanes).contains(&lane)) {
                    return Ok(());
                }
                "no lane has this number"
            }
            _ => return Ok(()),
        };
        fail!(at, "{cause}")
    }

    fn bitcast(&mut self, to: Ty, arguments: &[Operand], at: Position) -> Outcome<Option<Operand>> {
        let &[operand] = arguments else { return Ok(None) };
        let is_unsigned = operand.ty.shape().scalar == Scalar::AbstractInt
            && to.shape().scalar == Scalar::U32
            && !self.has_lane(operand, |lane| lane < 0);
        let operand = if is_unsigned { self.coerce_lanes(operand, Scalar::U32) } else { self.concretize(operand) }?;
        let [given, wanted] = [operand.ty, to].map(|ty| {
            let shape = ty.numbers().filter(|shape| !shape.is_matrix() && shape.scalar != Scalar::Bool)?;
            Some(shape.scalar.bytes() * u32::from(shape.rows))
        });
        if given.is_none() || given != wanted {
            fail!(at, "`{}` cannot be cast to `{}`", self.name_of(operand.ty), self.name_of(to); "both must be numbers of one size");
        }
        self.compute(Op::Bitcast, to, &[operand], at).map(Some)
    }
}
