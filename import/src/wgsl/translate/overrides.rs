//! Overrides, and the terms of the sizes and defaults that depend on them.

use super::Program;
use super::globals::Home;
use crate::shader::builtins::Math;
use crate::shader::builtins::operators::Binary;
use crate::wgsl::code::{GlobalId, GlobalKind, InstId, Op};
use crate::wgsl::constants::Constant;
use crate::wgsl::error::{Outcome, error, fail};
use crate::wgsl::syntax::Unary;
use crate::wgsl::types::Scalar;
use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::OverrideKind::{self, Bool, F32, I32, U32};
use warpline_ir::{Expression, Operator, Override, Term, Terms};

/// The type that a host knows a scalar by.
fn kind_of(scalar: Scalar) -> Option<OverrideKind> {
    Some(match scalar {
        Scalar::Bool => Bool,
        Scalar::I32 => I32,
        Scalar::U32 => U32,
        Scalar::F32 | Scalar::F16 => F32,
        _ => return None,
    })
}

impl Program<'_> {
    pub fn place_overrides(&mut self, is_used: &dyn Fn(GlobalId) -> bool) -> Outcome {
        let shader = self.shader;
        let overrides = || {
            shader.globals.iter().filter_map(|(id, global)| match global.kind {
                GlobalKind::Override(setting) => Some((id, global, setting)),
                GlobalKind::Variable { .. } => None,
            })
        };
        let taken = FxHashSet::from_iter(overrides().filter_map(|(.., setting)| setting.id));
        let (mut free_ids, mut named) = ((0..=u16::MAX).filter(|id| !taken.contains(id)), FxHashMap::default());
        for (id, global, setting) in overrides() {
            if let Some(fixed) = setting.fixed {
                self.homes[id] = Home::Fixed(fixed);
                continue;
            }
            let (scalar, at) = (global.ty.shape().scalar, global.at);
            let Some(kind) = kind_of(scalar) else {
                fail!(at, "an override must be a bool, an i32, a u32, an f32 or an f16"; "fix it with `Options::specializations`");
            };
            let (default, derived) = match global.initial.map(|initial| (initial, shader.code[initial].op)) {
                // A host need not give a value to one that nothing uses.
                None => ((!is_used(id) && !setting.is_read_at_module_scope).then_some(0), None),
                Some((_, Op::Constant(constant))) => (Some(self.bits(constant, kind)), None),
                Some((initial, _)) if let Some(term) = self.term(initial) => (None, Some(term)),
                Some(_) => {
                    self.homes[id] = Home::Value(self.resources.add_local(scalar.ir()));
                    self.computed.push(id);
                    continue;
                }
            };
            if let Some(other) = named.insert(global.name, at) {
                return Err(
                    error!(at, "two modules have an override named `{}`", global.name).note(other, "this is the other")
                );
            }
            let Some(number) = setting.id.or_else(|| free_ids.next()) else {
                fail!(at, "there are more than 65,536 overrides")
            };
            let open = Override { kind, id: number, by_name: setting.id.is_none(), default, derived };
            self.homes[id] =
                Home::Open(self.resources.add_override(self.module.intern(global.name), open, scalar.ir()), number);
        }
        Ok(())
    }

    fn bits(&self, constant: Constant, kind: OverrideKind) -> u32 {
        let bits = self.shader.constants.get(constant, 0);
        (if kind == F32 { Scalar::F32.encode(bits) } else { bits }) as u32
    }

    /// A side of a workgroup or the length of an array, as a `u32`.
    pub fn size_term(&mut self, size: InstId) -> Outcome<Term> {
        let Some(term) = self.term(size) else {
            fail!(self.shader.code[size].at, "a pipeline cannot compute this size from the overrides";
                "keep to arithmetic, comparisons and rounding on scalars, or fix them with `Options::specializations`");
        };
        Ok(convert(&mut self.resources.terms, term, U32))
    }

    /// The size of an array, which is at least `least` bytes.
    pub fn array_bytes(&mut self, length: InstId, stride: u32, least: u32) -> Outcome<Term> {
        let (length, terms) = (self.size_term(length)?, &mut self.resources.terms);
        let bytes = with_number(terms, Operator::Mul, length, stride);
        Ok(if least > 0 { with_number(terms, Operator::Max, bytes, least) } else { bytes })
    }

    /// An expression over overrides as a term, if there is one for it.
    fn term(&mut self, root: InstId) -> Option<Term> {
        let (code, mut made) = (&self.shader.code, FxHashMap::default());
        for inst in code.expression(root) {
            let kind = kind_of(code[inst].ty.scalar().filter(|&scalar| scalar != Scalar::F16)?)?;
            let leaf = match code[inst].op {
                Op::Constant(constant) => Some(Expression::Number(self.bits(constant, kind))),
                Op::Global(id) if let Home::Open(_, number) = self.homes[id] => Some(Expression::Override(number)),
                _ => None,
            };
            let (terms, operands) =
                (&mut self.resources.terms, Vec::from_iter(code.operands(inst).iter().map(|it| made[it])));
            let term = match leaf {
                Some(leaf) => terms.push(kind, leaf),
                None => operation(terms, code[inst].op, kind, &operands)?,
            };
            made.insert(inst, term);
        }
        made.remove(&root)
    }
}

fn kind(terms: &Terms, term: Term) -> OverrideKind {
    terms.get(term).map_or(U32, |(kind, _)| kind)
}

fn binary(terms: &mut Terms, operator: Operator, x: Term, y: Term) -> Term {
    terms.push(if operator.is_comparison() { Bool } else { kind(terms, x) }, Expression::Binary(operator, x, y))
}

/// A whole number, as a term of this type.
fn number(terms: &mut Terms, kind: OverrideKind, number: u32) -> Term {
    terms.push(kind, Expression::Number(if kind == F32 { (number as f32).to_bits() } else { number }))
}

fn with_number(terms: &mut Terms, operator: Operator, x: Term, y: u32) -> Term {
    let y = number(terms, kind(terms, x), y);
    binary(terms, operator, x, y)
}

fn select(terms: &mut Terms, test: Term, if_true: Term, if_false: Term) -> Term {
    terms.push(kind(terms, if_true), Expression::Select(test, if_true, if_false))
}

fn convert(terms: &mut Terms, x: Term, to: OverrideKind) -> Term {
    match (terms.get(x), to) {
        (Some((from, _)), _) if from == to => x,
        (Some((I32, Expression::Number(bits))), U32) => number(terms, U32, bits),
        (_, Bool) => with_number(terms, Operator::Ne, x, 0),
        (Some((Bool, _)), _) => {
            let [one, zero] = [1, 0].map(|whole| number(terms, to, whole));
            select(terms, x, one, zero)
        }
        _ => terms.push(to, Expression::Convert(x)),
    }
}

fn negate(terms: &mut Terms, x: Term) -> Term {
    let zero = number(terms, kind(terms, x), 0);
    binary(terms, Operator::Sub, zero, x)
}

fn magnitude(terms: &mut Terms, x: Term) -> Term {
    let negated = negate(terms, x);
    binary(terms, Operator::Max, x, negated)
}

/// `ceil`, `floor` or `trunc`. A float that is too large for an integer is whole already.
fn round(terms: &mut Terms, function: Math, x: Term) -> Term {
    let size = magnitude(terms, x);
    let (is_small, integer) = (with_number(terms, Operator::Lt, size, 1 << 24), convert(terms, x, I32));
    let mut whole = convert(terms, integer, F32);
    if function != Math::Trunc {
        let (step, low, high) =
            if function == Math::Ceil { (Operator::Add, whole, x) } else { (Operator::Sub, x, whole) };
        let (falls_short, next) = (binary(terms, Operator::Lt, low, high), with_number(terms, step, whole, 1));
        whole = select(terms, falls_short, next, whole);
    }
    select(terms, is_small, whole, x)
}

fn operation(terms: &mut Terms, op: Op, result: OverrideKind, operands: &[Term]) -> Option<Term> {
    use Operator::*;
    Some(match (op, operands) {
        (Op::Convert, &[x]) => convert(terms, x, result),
        (Op::Unary(Unary::Negate), &[x]) => negate(terms, x),
        (Op::Unary(Unary::Not), &[x]) => with_number(terms, Eq, x, 0),
        (Op::Unary(Unary::Complement), &[x]) => with_number(terms, Xor, x, u32::MAX),
        (Op::Binary(Binary::Greater), &[x, y]) => binary(terms, Lt, y, x),
        (Op::Binary(Binary::GreaterEqual), &[x, y]) => binary(terms, Le, y, x),
        (Op::Binary(op), &[x, y]) => {
            let operator = [Add, Sub, Mul, Div, Rem, And, Or, Xor, Shl, Shr, Eq, Ne, Lt, Le][op as usize];
            operator.opcode(kind(terms, x))?;
            binary(terms, operator, x, y)
        }
        (Op::Select, &[if_false, if_true, test]) => select(terms, test, if_true, if_false),
        (Op::Math(Math::Abs), &[x]) if result == U32 => x,
        (Op::Math(Math::Abs), &[x]) => magnitude(terms, x),
        (Op::Math(Math::Min), &[x, y]) => binary(terms, Min, x, y),
        (Op::Math(Math::Max), &[x, y]) => binary(terms, Max, x, y),
        (Op::Math(Math::Clamp), &[x, low, high]) => {
            let raised = binary(terms, Max, x, low);
            binary(terms, Min, raised, high)
        }
        (Op::Math(function @ (Math::Ceil | Math::Floor | Math::Trunc)), &[x]) => round(terms, function, x),
        _ => return None,
    })
}
