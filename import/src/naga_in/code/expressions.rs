//! Expressions.

use super::{Expr, Translator, Val};
use crate::naga_in::Outcome;
use crate::naga_in::builtins as names;
use crate::naga_in::types::{Ty, scalar_type};
use crate::shader::builtins::{self, operators};
use crate::shader::{Lanes, Operand};
use naga::Expression;
use smallvec::SmallVec;

impl Translator<'_, '_> {
    pub(super) fn expression(&mut self, expr: Expr) -> Outcome<Val> {
        let source = self.program.source;
        let arena = self.function.map_or(&source.global_expressions, |(function, _)| &function.expressions);
        Ok(match arena[expr] {
            Expression::Literal(literal) => self.literal(literal).into(),
            Expression::Constant(constant) => self.constant(constant)?,
            Expression::Override(constant) => self.override_value(constant)?.into(),
            Expression::ZeroValue(ty) => self.zero(self.program.types.of(ty)),
            Expression::Compose { ty, ref components } => self.compose(self.program.types.of(ty), components)?,
            Expression::AccessIndex { base, index } => self.access_at(base, index)?,
            Expression::Access { base, index } => {
                let index = self.scalar(index)?;
                self.access(base, index)?
            }
            Expression::FunctionArgument(position) => self.arguments[position as usize].clone(),
            Expression::GlobalVariable(variable) => Val::Memory(self.variable(variable)?),
            Expression::LocalVariable(variable) => self.locals[variable.index()].clone(),
            Expression::Load { pointer } => self.through(pointer, |this| this.load(pointer))?,
            Expression::ArrayLength(array) => {
                let address = self.address(array)?;
                self.array_length(address, self.ty(array)).into()
            }
            ref other => Val::Scalars(self.computation(other)?),
        })
    }

    /// An expression that makes numbers of numbers.
    fn computation(&mut self, expression: &Expression) -> Outcome<Lanes> {
        Ok(match *expression {
            Expression::Splat { size, value } => Lanes::from_elem(self.scalar(value)?, size as usize),
            Expression::Swizzle { size, vector, pattern } => {
                let lanes = self.lanes(vector)?;
                pattern[..size as usize].iter().map(|&lane| lanes[lane as usize]).collect()
            }
            Expression::Unary { op, expr } => {
                let operand = self.lanes(expr)?;
                let (b, negates) = (&mut self.b, op == naga::UnaryOperator::Negate);
                operand.into_iter().map(|lane| if negates { operators::negate(b, lane) } else { b.not(lane) }).collect()
            }
            Expression::Binary { op, left, right } => {
                let (left, right) = (self.operand(left)?, self.operand(right)?);
                operators::binary(&mut self.b, names::binary(op), &left, &right)
            }
            Expression::Select { condition, accept, reject } => {
                let (condition, accept, reject) = (self.operand(condition)?, self.lanes(accept)?, self.lanes(reject)?);
                (0..accept.len()).map(|i| self.b.select(condition.lane(i), accept[i], reject[i])).collect()
            }
            Expression::Relational { fun, argument } => {
                let lanes = self.lanes(argument)?;
                operators::relation(&mut self.b, names::relation(fun), &lanes)
            }
            Expression::As { expr, target } => {
                let Operand { lanes, kind: from, .. } = self.operand(expr)?;
                let (to, kind) = (scalar_type(target), names::kind(target.kind));
                lanes.into_iter().map(|lane| operators::convert(&mut self.b, lane, from, to, kind)).collect()
            }
            Expression::Bitcast { expr, ty } => {
                let lanes = self.lanes(expr)?;
                operators::bitcast(&mut self.b, &lanes, scalar_type(self.program.types.of(ty).shape().0))
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let given = [Some(arg), arg1, arg2, arg3].into_iter().flatten();
                let operands: SmallVec<[_; 4]> = given.map(|expr| self.operand(expr)).collect::<Outcome<_>>()?;
                builtins::call(&mut self.b, &mut self.program.module, names::math(fun), &operands)
            }
            Expression::Derivative { .. } => return Err(self.unsupported("derivatives")),
            Expression::ImageSample { .. } | Expression::ImageLoad { .. } | Expression::ImageQuery { .. } => {
                return Err(self.unsupported("textures"));
            }
            _ => return Err(self.unsupported("ray queries and cooperative matrices")),
        })
    }

    fn operand(&mut self, expr: Expr) -> Outcome<Operand> {
        let (scalar, columns, _) = self.ty(expr).shape();
        Ok(Operand { lanes: self.lanes(expr)?, kind: names::kind(scalar.kind), columns })
    }

    fn compose(&mut self, ty: Ty, components: &[Expr]) -> Outcome<Val> {
        if self.program.types.facts(ty).leaves.is_some() {
            let mut lanes = Lanes::new();
            for &component in components {
                lanes.extend(self.lanes(component)?);
            }
            return Ok(Val::Scalars(lanes));
        }
        let parts: Vec<_> = components.iter().map(|&component| self.value(component)).collect::<Outcome<_>>()?;
        Ok(self.compose_table(ty, &parts)?.unwrap_or_else(|| {
            let whole = self.new_slot(ty);
            for (position, value) in (0..).zip(&parts) {
                let part = self.program.types.part(ty, position);
                self.write(whole.advanced(part.offset), value, part.ty);
            }
            Val::Memory(whole)
        }))
    }
}
