//! Constants. naga refuses an infinity, a constant divisor of zero and a constant index out of range, so such
//! constants are hidden from it.

use super::NagaEmitter;
use super::function::{Builder, Expr};
use super::types::{fixed_size, vector_size};
use half::f16;
use naga::{Constant, Expression, Handle, Literal, Span, Statement};
use warpline_ir::{Type, Value};

/// None for the floats that do not survive being written in decimal and read back: NaN, the infinities, -0,
/// subnormals, and the largest, whose shortest decimal form is above it.
fn literal(ty: Type, bits: u64) -> Option<Literal> {
    let (half, single, double) = (f16::from_bits(bits as u16), f32::from_bits(bits as u32), f64::from_bits(bits));
    match ty {
        Type::I1 => Some(Literal::Bool(bits != 0)),
        Type::I64 => Some(Literal::U64(bits)),
        Type::F16 => (bits == 0 || half.is_normal()).then_some(Literal::F16(half)),
        Type::F32 => (bits == 0 || (single.is_normal() && single.abs() < f32::MAX)).then_some(Literal::F32(single)),
        Type::F64 => (bits == 0 || (double.is_normal() && double.abs() < f64::MAX)).then_some(Literal::F64(double)),
        _ => Some(Literal::U32(bits as u32)),
    }
}

impl NagaEmitter {
    /// A constant array from the bits of each lane of each element, and whether it holds those bits as integers, since
    /// some floats have no literal.
    pub(super) fn table(&mut self, name: &str, element: Type, length: u32, lanes: &[u64]) -> (Handle<Constant>, bool) {
        let holds_bits = lanes.iter().any(|&bits| literal(element.lane(), bits).is_none());
        let word = if element.bits() == 64 { Type::I64 } else { Type::I32 };
        let element = if holds_bits { word.with_lanes(element.lanes()).unwrap_or(word) } else { element };
        let (element_type, width) = (self.ty(element), element.lanes() as usize);
        let mut components = Vec::with_capacity(length as usize);
        for first in (0..length.max(1) as usize).map(|position| position * width) {
            let lane = |this: &mut Self, at: usize| {
                let bits = lanes.get(at).copied().unwrap_or(0);
                this.global_expression(Expression::Literal(literal(element.lane(), bits).unwrap_or(Literal::U64(bits))))
            };
            components.push(if element.is_vector() {
                let components = (first..first + width).map(|at| lane(self, at)).collect();
                self.global_expression(Expression::Compose { ty: element_type, components })
            } else {
                lane(self, first)
            });
        }
        let ty = self.array(element, false, fixed_size(length));
        let init = self.global_expression(Expression::Compose { ty, components });
        let table = self.module.constants.append(Constant { name: Some(name.into()), ty, init }, Span::UNDEFINED);
        (table, holds_bits)
    }
}

impl Builder<'_> {
    /// A value's expression. `undef` becomes 0: it may be any value, but must be the same one at each use.
    pub fn value(&mut self, value: Value) -> Expr {
        if let Some(known) = self.values[value] {
            return known;
        }
        let (ty, bits) = (self.body.ty(value), self.body.as_const(value).unwrap_or(0));
        let lane = self.constant(ty.lane(), bits);
        match vector_size(ty) {
            Some(size) => self.add(Expression::Splat { size, value: lane }),
            // Only a literal is in scope everywhere.
            None if literal(ty, bits).is_some() => *self.values[value].insert(lane),
            None => lane,
        }
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Expr {
        if let Some(literal) = literal(ty, bits) {
            return self.add(Expression::Literal(literal));
        }
        let low = self.word(bits as u32);
        let low = self.hide(Type::I32, low);
        if ty != Type::F64 {
            return self.bitcast(ty, Type::I32, low);
        }
        let (pair, components) = (self.emitter.vector(Type::I32, 2), vec![low, self.word((bits >> 32) as u32)]);
        let halves = self.add(Expression::Compose { ty: pair, components });
        self.bitcast(ty, Type::I64, halves)
    }

    pub fn word(&mut self, number: u32) -> Expr {
        self.add(Expression::Literal(Literal::U32(number)))
    }

    /// A value's expression, which naga does not take as a constant unless `is_harmless` says so of its bits.
    pub fn checked_value(&mut self, value: Value, is_harmless: impl FnOnce(u64) -> bool) -> Expr {
        let expression = self.value(value);
        let is_safe = !self.body.is_floating(value) || is_harmless(self.body.as_const(value).unwrap_or(0));
        if is_safe { expression } else { self.hide(self.body.ty(value), expression) }
    }

    /// Passes a constant through a variable.
    pub fn hide(&mut self, ty: Type, constant: Expr) -> Expr {
        let known = self.hideouts.iter().find(|&&(other, _)| other == ty).map(|&(_, pointer)| pointer);
        let pointer = known.unwrap_or_else(|| {
            let handle = self.emitter.ty(ty);
            let pointer = self.local("opaque", handle);
            self.hideouts.push((ty, pointer));
            pointer
        });
        self.push(Statement::Store { pointer, value: constant });
        self.add(Expression::Load { pointer })
    }
}
