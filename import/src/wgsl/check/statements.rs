//! Statements, and the other nodes that leave nothing on the stack.

use super::{Checker, Form, Operand};
use crate::wgsl::code::{Accesses, Op};
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::syntax::{Kind, Parts};
use crate::wgsl::types::{Memory, Space, Ty};
use warpline_ir::Stage;

impl Checker<'_, '_> {
    pub fn statement(&mut self, kind: Kind, at: Position) -> Outcome {
        match kind {
            Kind::Subscript => Ok(()),
            Kind::ShortCircuit(op) => self.short_circuit(op, at),
            Kind::Attribute(attribute) => self.attribute(attribute, at),
            Kind::Field(name) => self.field(name, at),
            Kind::Parameter(name) => self.parameter(name, at),
            Kind::Result => self.result(at),
            Kind::Body => self.begin_body(at),
            Kind::Const(parts) => self.constant(parts, at).map(|value| self.locals.push(value)),
            Kind::Let(parts) => self.declare_let(parts),
            Kind::Var(parts) => self.local_variable(parts, at),
            Kind::Target => self.check_target(self.stack[self.stack.len() - 1]),
            Kind::Assign => self.assign(at),
            Kind::Ignore => self.pop_value().map(drop),
            Kind::Assert => self.assert(at),
            Kind::Discard => {
                self.only_in(&[Stage::Fragment], at);
                self.emit(Op::Discard, Ty::Void, &[], at);
                Ok(())
            }
            _ => self.control_flow(kind, at),
        }
    }

    fn declare_let(&mut self, parts: Parts) -> Outcome {
        let value = self.typed_value(parts, false)?.1.unwrap_or_default();
        let form = Form::Runtime(self.inst(value));
        self.locals.push(Operand { form, ..value });
        Ok(())
    }

    fn local_variable(&mut self, parts: Parts, at: Position) -> Outcome {
        let ((ty, value), memory) = (self.typed_value(parts, false)?, Memory::new(Space::Function));
        if self.qualifiers(parts)?.is_some_and(|given| given != memory) {
            fail!(at, "a variable in a function is in the address space `function`"; "declare it outside the function");
        }
        if ty.numbers().is_none() {
            self.check_held(memory, ty, false, at)?;
        }
        let initial = value.map(|value| self.inst(value));
        let inst = self.shader.code.push(Op::Local { needs_address: false }, ty, Some(memory), initial.as_slice(), at);
        self.locals.push(Operand { form: Form::Reference(inst), ty, at });
        Ok(())
    }

    fn check_target(&self, target: Operand) -> Outcome {
        let (Form::Reference(inst) | Form::Lanes(inst, _)) = target.form else {
            fail!(target.at, "only a variable or a part of one can be assigned"; "declare it with `var`, or write `*` before a pointer");
        };
        if !self.memory_of(inst).is_writable {
            fail!(target.at, "this `{}` variable is read-only", self.memory_of(inst).space.name());
        }
        if target.ty.numbers().is_none() && !self.shader.types.facts(target.ty).is_constructible() {
            fail!(target.at, "a whole `{}` cannot be assigned", self.name_of(target.ty));
        }
        Ok(())
    }

    fn assign(&mut self, at: Position) -> Outcome {
        let (value, target) = (self.pop(), self.pop());
        let (value, inst) = (self.coerce(value, target.ty)?, self.inst(target));
        self.note_access(inst, Accesses::WRITE);
        let Form::Lanes(_, lanes) = target.form else {
            self.emit(Op::Store, Ty::Void, &[target, value], at);
            return Ok(());
        };
        let shape = target.ty.shape();
        for position in 0..shape.lanes() {
            if lanes[..position].contains(&lanes[position]) {
                fail!(at, "this assigns one lane twice");
            }
            let [to, lane] = [target, value].map(|whole| self.part(whole, position as u32, shape.scalar.into()));
            self.emit(Op::Store, Ty::Void, &[to?, lane?], at);
        }
        Ok(())
    }

    fn assert(&mut self, at: Position) -> Outcome {
        let condition = self.pop();
        let condition = self.coerce(condition, Ty::BOOL)?;
        match self.integer(condition, 0) {
            None => fail!(condition.at, "`const_assert` takes a constant expression"),
            Some(0) => fail!(at, "this assertion is false"),
            Some(_) => Ok(()),
        }
    }
}
