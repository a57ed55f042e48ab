//! Constants, overrides and variables at module scope.

use super::{Checker, Form, Operand};
use crate::wgsl::code::{Accesses, Global, GlobalId, GlobalKind, Op, Override};
use crate::wgsl::constants::Constant;
use crate::wgsl::error::{Outcome, Position, error, fail};
use crate::wgsl::syntax::{Attribute, Numeric, Parts};
use crate::wgsl::types::{Memory, Scalar, Sequence, Space, Ty};

impl Checker<'_, '_> {
    /// A declaration's type, and its value as that type. One that is inferred is concrete unless `keeps_abstract`.
    pub fn typed_value(&mut self, parts: Parts, keeps_abstract: bool) -> Outcome<(Ty, Option<Operand>)> {
        let value = if parts.has_value { Some(self.pop_value()?) } else { None };
        let ty = match value.filter(|_| !parts.has_type) {
            None => self.pop_type()?,
            Some(value) if keeps_abstract => value.ty,
            Some(value) => self.shader.types.concrete(value.ty),
        };
        Ok((ty, value.map(|value| self.coerce(value, ty)).transpose()?))
    }

    /// The address space and the access mode of a `var`, if it states them.
    pub fn qualifiers(&mut self, parts: Parts) -> Outcome<Option<Memory>> {
        let given = self.pop_many(parts.qualifiers.into());
        given.first().map(|&space| self.memory(space, given.get(1).copied())).transpose()
    }

    pub fn constant(&mut self, parts: Parts, at: Position) -> Outcome<Operand> {
        let (value, name) =
            (self.typed_value(parts, true)?.1.unwrap_or_default(), self.syntax.symbols.text(parts.name));
        let Some(constant) = value.constant() else {
            fail!(at, "the value of `{name}` is not a constant expression"; "declare it with `let` or `override`");
        };
        if value.ty.numbers().is_none() && constant != Constant::ZERO {
            self.shader.table_names.entry(constant).or_insert(name);
        }
        Ok(value)
    }

    fn add_global(
        &mut self,
        parts: Parts,
        ty: Ty,
        value: Option<Operand>,
        kind: GlobalKind,
        at: Position,
    ) -> Outcome<Operand> {
        self.attributes.finish()?;
        let (name, initial) = (self.syntax.symbols.text(parts.name), value.map(|value| self.inst(value)));
        if value.is_some_and(|value| value.is_runtime()) {
            fail!(at, "the value of `{name}` must be made of constants and overrides");
        }
        Ok(Operand { form: Form::Global(self.shader.globals.push(Global { name, at, ty, initial, kind })), ty, at })
    }

    pub fn declare_override(&mut self, parts: Parts, at: Position) -> Outcome<Operand> {
        let ((ty, value), name) = (self.typed_value(parts, false)?, self.syntax.symbols.text(parts.name));
        let Some(scalar) = ty.scalar() else { fail!(at, "an override must be a scalar, not `{}`", self.name_of(ty)) };
        let id = self.attributes.take(Numeric::Id).map(u16::try_from).transpose();
        let id = id.map_err(|_| error!(at, "`@id` is at most 65535"))?;
        if let Some(earlier) = id.and_then(|id| self.override_ids.insert(id, at)) {
            return Err(error!(at, "two overrides have the same `@id`").note(earlier, "this is the other"));
        }
        let mut fixed = None;
        if let Some(number) = (self.fix)(name) {
            let bits = match scalar {
                Scalar::Bool => Some((number != 0.0).into()),
                _ if scalar.is_float() => scalar.round(number),
                _ => Some(number as i64)
                    .filter(|&whole| whole as f64 == number && scalar.holds(whole.into()))
                    .map(|whole| whole as u64),
            };
            let Some(bits) = bits else {
                fail!(at, "the override `{name}` cannot be {number}"; "give a value of its type")
            };
            fixed = Some(self.shader.constants.add(&[bits]));
        }
        let own = self.shader.code.push(Op::Global(self.shader.globals.next_key()), ty, None, &[], at);
        let setting = Override { id, fixed, value: own, is_read_at_module_scope: false };
        self.add_global(parts, ty, value, GlobalKind::Override(setting), at)
    }

    pub fn global_variable(&mut self, parts: Parts, at: Position) -> Outcome<Operand> {
        let ((ty, value), name) = (self.typed_value(parts, false)?, self.syntax.symbols.text(parts.name));
        let bindings = self.shader.types.elements(ty).filter(|elements| elements.sequence == Sequence::Bindings);
        let memory = match self.qualifiers(parts)? {
            None if bindings.map_or(ty, |bindings| bindings.ty).is_handle() => Memory::new(Space::Handle),
            None | Some(Memory { space: Space::Function, .. }) => {
                fail!(at, "`{name}` needs an address space of module scope"; "write `var<private>`, for example")
            }
            Some(memory) => self.check_held(memory, ty, false, at).map(|()| memory)?,
        };
        if value.is_some() && memory.space != Space::Private {
            fail!(at, "a variable in the address space `{}` cannot be given a value", memory.space.name());
        }
        let mut binding = None;
        if matches!(memory.space, Space::Uniform | Space::Storage | Space::Handle) {
            binding = self.attributes.take(Numeric::Group).zip(self.attributes.take(Numeric::Binding));
            if binding.is_none_or(|(group, _)| group == u32::MAX) {
                fail!(at, "`{name}` needs a `@group` and a `@binding`");
            }
        }
        let is_volatile = memory.space == Space::Storage && {
            self.attributes.has(Attribute::Coherent);
            self.attributes.has(Attribute::Volatile)
        };
        self.add_global(parts, ty, value, GlobalKind::Variable { memory, binding, is_volatile }, at)
    }

    /// A variable or an override, where it is named.
    pub fn global(&mut self, id: GlobalId, at: Position) -> Operand {
        if self.is_in_body {
            self.usage.note(id, Accesses::default());
        }
        let Global { ty, ref mut kind, .. } = self.shader.globals[id];
        let mut inst = |memory| self.shader.code.push(Op::Global(id), ty, memory, &[], at);
        let form = match kind {
            // In a body it stays an override, as a branch that it rules out may well divide by it.
            GlobalKind::Override(Override { fixed: Some(fixed), .. }) if !self.is_in_body => Form::Constant(*fixed),
            GlobalKind::Override(setting) => {
                setting.is_read_at_module_scope |= !self.is_in_body;
                Form::Override(inst(None))
            }
            GlobalKind::Variable { memory: Memory { space: Space::Handle, .. }, .. } => Form::Runtime(inst(None)),
            GlobalKind::Variable { memory, .. } => Form::Reference(inst(Some(*memory))),
        };
        Operand { form, ty, at }
    }
}
