//! What keeps a shader's WGSL interchangeable with its source: overrides and unused bindings.

use super::NagaEmitter;
use super::function::{Builder, Expr};
use crate::shader::program::{Home, Root};
use naga::{Expression, Handle, Literal, Scalar, Span, TypeInner};
use warpline_ir::{Override, OverrideKind, Type};

impl NagaEmitter {
    /// The override of this name, which is declared if it is new.
    fn declared_override(&mut self, name: &str, constant: Override) -> Handle<naga::Override> {
        if let Some(&(_, known)) = self.overrides.iter().find(|(id, _)| *id == constant.id) {
            return known;
        }
        let bits = constant.default.unwrap_or(0);
        let literal = match constant.kind {
            OverrideKind::Bool => Literal::Bool(bits != 0),
            OverrideKind::I32 => Literal::I32(bits as i32),
            OverrideKind::U32 => Literal::U32(bits),
            OverrideKind::F32 => Literal::F32(f32::from_bits(bits)),
        };
        let ty = self.add_type(TypeInner::Scalar(literal.scalar()));
        let init = constant.default.map(|_| self.global_expression(Expression::Literal(literal)));
        let id = (!constant.by_name).then_some(constant.id);
        let handle =
            self.module.overrides.append(naga::Override { name: Some(name.into()), id, ty, init }, Span::UNDEFINED);
        self.overrides.push((constant.id, handle));
        handle
    }
}

impl Builder<'_> {
    /// An override's value, hidden so that no arithmetic on it is checked when the pipeline is made.
    pub fn override_value(&mut self, root: Root, constant: Override) -> Expr {
        let handle = self.emitter.declared_override(&self.kernel.shader.roots[root].name, constant);
        if !self.kernel.usage.roots[root].is_read {
            return self.word(0);
        }
        let mut value = self.add(Expression::Override(handle));
        if constant.kind == OverrideKind::Bool {
            value = self.add(Expression::As { expr: value, target: Scalar::U32 });
        } else if constant.kind == OverrideKind::I32 {
            let ty = self.emitter.ty(Type::I32);
            value = self.add(Expression::Bitcast { expr: value, ty });
        }
        self.hide(constant.kind.ty(), value)
    }

    /// Names a binding that the code does not use, since an automatic layout has only those that are named.
    pub fn mention_if_unused(&mut self, root: Root, base: Expr) {
        let usage = self.kernel.usage.roots[root];
        let mention = match self.kernel.shader.roots[root].home {
            _ if usage.is_read || usage.is_written || !self.emitter.is_wgsl => return,
            Home::Storage { .. } => Expression::ArrayLength(base),
            Home::Uniforms { .. } | Home::UniformArray { .. } => {
                Expression::Load { pointer: self.add(Expression::AccessIndex { base, index: 0 }) }
            }
            _ => return,
        };
        let mention = self.add(mention);
        self.name(mention, "unused");
    }
}
