//! Calls of types.

use super::predeclared::Generator;
use super::{Checker, Form, Operand};
use crate::wgsl::code::Op;
use crate::wgsl::constants::Constant;
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::types::{Scalar, Sequence, Shape, Ty};

impl Checker<'_, '_> {
    pub fn construct(&mut self, ty: Ty, arguments: &mut [Operand], at: Position) -> Outcome<Operand> {
        if !self.shader.types.facts(ty).is_constructible() {
            fail!(at, "there are no values of type `{}` to make", self.name_of(ty));
        }
        if arguments.is_empty() {
            return Ok(Operand { form: Form::Constant(Constant::ZERO), ty, at });
        }
        if let Ty::Numbers(shape) = ty {
            return self.construct_numbers(shape, arguments, at);
        }
        let count = self.shader.types.part_count(ty);
        if arguments.len() != count as usize {
            fail!(at, "`{}` is made of {count} values, and is given {}", self.name_of(ty), arguments.len());
        }
        for (position, argument) in (0..).zip(arguments.iter_mut()) {
            *argument = self.coerce(*argument, self.shader.types.part(ty, position).ty)?;
        }
        self.compute(Op::Compose, ty, arguments, at)
    }

    fn construct_numbers(&mut self, shape: Shape, arguments: &mut [Operand], at: Position) -> Outcome<Operand> {
        let (ty, given) = (Ty::Numbers(shape), || arguments.iter().map(|argument| argument.ty.numbers()));
        let op = match arguments[..] {
            [only] if only.ty == ty => return Ok(Operand { at, ..only }),
            [only] if only.ty.numbers().is_some_and(|own| own.of(shape.scalar) == ty) => {
                return self.compute(Op::Convert, ty, &[only], at);
            }
            [only] => (only.ty.scalar().is_some() && !shape.is_matrix()).then_some(Op::Splat),
            _ => {
                let all_have = |rows| given().all(|own| own.is_some_and(|own| (own.columns, own.rows) == (1, rows)));
                let lanes: Option<usize> = given().map(|own| own.filter(|it| !it.is_matrix()).map(Shape::lanes)).sum();
                let suits = lanes == Some(shape.lanes()) && (!shape.is_matrix() || all_have(1) || all_have(shape.rows));
                suits.then_some(Op::Compose)
            }
        };
        let Some(op) = op else { return Err(self.no_overload(&self.name_of(ty), arguments, at)) };
        for argument in arguments.iter_mut() {
            *argument = self.coerce_lanes(*argument, shape.scalar)?;
        }
        self.compute(op, ty, arguments, at)
    }

    /// A call of `vec3`, `mat2x2` or `array` with no template list, whose arguments give the type.
    pub fn construct_inferred(
        &mut self,
        generator: Generator,
        arguments: &mut [Operand],
        at: Position,
    ) -> Outcome<Operand> {
        let ty = match (generator, arguments.first()) {
            (Generator::Numbers { columns, rows }, first) if first.is_some() || columns == 1 => {
                let least = if columns == 1 { Scalar::AbstractInt } else { Scalar::AbstractFloat };
                let mut scalar = first.map_or(least, |first| first.ty.shape().scalar);
                let others = arguments.iter().map(|argument| argument.ty.shape().scalar);
                for other in others.chain((columns > 1).then_some(least)) {
                    let Some(common) = scalar.common(other) else {
                        let name = if columns == 1 { format!("vec{rows}") } else { format!("mat{columns}x{rows}") };
                        return Err(self.no_overload(&name, arguments, at));
                    };
                    scalar = common;
                }
                Ty::Numbers(Shape { scalar, columns, rows })
            }
            (Generator::Sequence(Sequence::Array), Some(first)) => {
                let types = &mut self.shader.types;
                let wider = |ty, other: &Operand| if types.converts(ty, other.ty) { other.ty } else { ty };
                let element = arguments.iter().fold(first.ty, wider);
                self.check_element(element, first.at)?;
                let ty = self.shader.types.array(element, arguments.len() as u32);
                self.check_limits(ty, at)?
            }
            _ => fail!(at, "this type needs its `<...>`"),
        };
        self.construct(ty, arguments, at)
    }
}
