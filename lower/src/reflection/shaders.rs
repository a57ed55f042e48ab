//! What the reflection says of a source in WGSL or SPIR-V: its handles, varyings, members and open sizes.

use super::{KernelInfo, ParamRole, Setting};
use serde::{Deserialize, Serialize};
use warpline_ir::{Expression, Operator, OverrideKind, Term, Terms};

records! {
    /// A texture or a sampler that the host binds.
    HandleInfo {
        /// Its name in the source.
        name: String,
        /// The descriptor set or bind group; 0 for MSL.
        group: u32,
        /// The binding, or MSL's index among textures or among samplers.
        binding: u32,
        /// The position of its parameter, which has its type and its role.
        param: u32,
    }

    /// An input or an output of a vertex or a fragment stage.
    VaryingInfo {
        /// Its name in the source.
        name: String,
        /// `f32`, `f16`, `i32`, `u32` or `bool`, with a suffix such as `x4` for a vector.
        ty: String,
        /// Its built-in meaning, as WGSL names it.
        built_in: Option<String>,
        /// Its location, or the number of a clip distance.
        location: Option<u32>,
        /// Its source in dual-source blending.
        blend_source: Option<u32>,
        /// `perspective`, `linear`, `flat` or `flat_either`.
        interpolation: String,
        /// `center`, `centroid` or `sample`.
        sampling: String,
        /// Whether it is computed alike in every pipeline.
        invariant: bool,
    }

    /// A named part of a binding's contents.
    MemberInfo {
        /// Its name, after those of the structs around it and a dot.
        name: String,
        /// Its type, named as a varying's is.
        ty: String,
        /// Where it starts, in bytes.
        offset: u32,
        /// How many there are, for an array or a matrix's columns; 0 for as many as the buffer holds.
        count: u32,
        /// The bytes from one to the next.
        stride: u32,
    }

    /// One step in computing a size or a default from the overrides.
    TermInfo {
        /// `bool`, `i32`, `u32` or `f32`.
        ty: String,
        /// `number`, `override`, `convert`, `select`, or an operator of the text form such as `mul`.
        op: String,
        /// A number's bits, or an override's id. Otherwise the positions of earlier terms.
        operands: Vec<u32>,
    }
}

impl TermInfo {
    pub(crate) fn new(kind: OverrideKind, expression: Expression) -> Self {
        let terms = || expression.operands().map(Term::as_u32).collect();
        let (op, operands) = match expression {
            Expression::Number(bits) => ("number", vec![bits]),
            Expression::Override(id) => ("override", vec![id.into()]),
            Expression::Binary(operator, ..) => (operator.name(), terms()),
            Expression::Select(..) => ("select", terms()),
            _ => ("convert", terms()),
        };
        Self { ty: kind.name().into(), op: op.into(), operands }
    }

    /// `None` if it is not one that [`new`](Self::new) makes at this position.
    fn expression(&self, position: u32) -> Option<Expression> {
        let term = |number: u32| (number < position).then(|| Term::from_u32(number));
        Some(match (self.op.as_str(), &self.operands[..]) {
            ("number", &[bits]) => Expression::Number(bits),
            ("override", &[id]) => Expression::Override(id.try_into().ok()?),
            ("convert", &[a]) => Expression::Convert(term(a)?),
            ("select", &[a, b, c]) => Expression::Select(term(a)?, term(b)?, term(c)?),
            (name, &[a, b]) => Expression::Binary(Operator::from_name(name)?, term(a)?, term(b)?),
            _ => return None,
        })
    }
}

impl KernelInfo {
    /// The bits of each of its terms, when `given` has the bits of the overrides that the host sets, by id. A term is
    /// `None` if it needs an override that is neither given nor has a default.
    pub fn evaluate_terms(&self, given: impl Fn(u32) -> Option<u32>) -> Vec<Option<u32>> {
        let mut terms = Terms::default();
        for (position, term) in (0..).zip(&self.terms) {
            let Some((kind, expression)) = OverrideKind::from_name(&term.ty).zip(term.expression(position)) else {
                return vec![None; self.terms.len()];
            };
            terms.push(kind, expression);
        }
        terms.evaluate(|id, earlier| {
            given(id.into()).or_else(|| {
                let constant = self.params.iter().find_map(|param| match &param.role {
                    Some(ParamRole::Override(it)) if it.id == u32::from(id) => Some(it),
                    _ => None,
                })?;
                match constant.term {
                    Some(term) => *earlier.get(term as usize)?,
                    None => OverrideKind::from_name(&constant.ty)?.bits(constant.default?),
                }
            })
        })
    }
}

impl Setting {
    /// A number that no host can change.
    pub(crate) fn fixed(value: u32) -> Self {
        Self { value, id: None, term: None }
    }

    /// Whether no host can change it.
    pub fn is_fixed(&self) -> bool {
        self.id.is_none() && self.term.is_none()
    }

    /// The number, given the values that [`KernelInfo::evaluate_terms`] returns; `None` if its term has none.
    pub fn with_terms(&self, terms: &[Option<u32>]) -> Option<u32> {
        self.term.map_or(Some(self.value), |term| *terms.get(term as usize)?)
    }
}
