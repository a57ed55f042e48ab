//! Which overrides stay open for the host, and the values of those that cannot.

use super::program::{Program, start_of};
use super::types::{Ty, Types, scalar_type};
use super::usage::Usage;
use super::{Options, Outcome, code};
use naga::{ArraySize, Handle, ScalarKind, Span, TypeInner};
use rustc_hash::FxHashSet;
use warpline_ir::{Init, Override, OverrideKind, Space, Type, eval};

/// What becomes of one override.
#[derive(Clone, Copy)]
pub enum Setting {
    /// A kernel parameter.
    Open(Override),
    /// Computed from other overrides when the kernel starts.
    Derived,
    /// These bits.
    Fixed(u64),
}

impl Program<'_> {
    /// Decides on every override, sizes the arrays that depend on them, and returns each entry point's workgroup size.
    pub fn resolve_overrides(
        &mut self,
        entries: &[usize],
        usages: &[Usage],
        options: &Options,
    ) -> Outcome<Vec<[u32; 3]>> {
        let source = self.source;
        let mut sizes = Vec::from_iter(entries.iter().map(|&entry| source.entry_points[entry].workgroup_size));
        if source.overrides.is_empty() {
            return Ok(sizes);
        }
        self.settings = vec![Setting::Derived; source.overrides.len()];
        for (handle, constant) in source.overrides.iter() {
            if let Some(&(name, number)) =
                options.overrides.iter().rfind(|given| Some(given.0) == constant.name.as_deref())
            {
                self.fix(handle, name, number)?;
            }
        }
        for (size, entry) in sizes.iter_mut().zip(entries.iter().map(|&entry| &source.entry_points[entry])) {
            for (side, expression) in size.iter_mut().zip(entry.workgroup_size_overrides.unwrap_or_default()) {
                if let Some(expression) = expression {
                    let bits = code::evaluate(self, expression, true)?;
                    *side = self.count(bits, start_of(entry))?;
                }
            }
        }
        let library_globals = self.usages.iter().filter(|_| entries.is_empty());
        for &global in usages.iter().chain(library_globals).flat_map(|usage| &usage.globals) {
            let ty = &source.types[source.global_variables[global].ty].inner;
            if let TypeInner::Array { size: ArraySize::Pending(length), .. } = *ty {
                let bits = code::fix_override(self, length)?;
                self.count(bits, source.global_variables.get_span(global))?;
            }
        }
        let length_of = |length: Handle<_>| match self.settings[length.index()] {
            Setting::Fixed(bits) => (bits as u32).max(1),
            _ => 1,
        };
        self.types = Types::new(source, length_of);
        self.open_the_rest(usages).map(|()| sizes)
    }

    fn count(&self, bits: Option<u64>, span: Span) -> Outcome<u32> {
        bits.map(|bits| bits as u32).filter(|&count| count as i32 > 0).ok_or_else(|| {
            let help = "give the overrides that it depends on suitable values, with `Options::specializations`";
            self.places.error(span, "this size is not a positive number that is known at compile time", help)
        })
    }

    /// It also becomes a constant of its name, as what is specialised must be a symbol or a parameter.
    fn fix(&mut self, handle: Handle<naga::Override>, name: &str, number: f64) -> Outcome {
        let (ty, span) = (self.types.of(self.source.overrides[handle].ty), self.source.overrides.get_span(handle));
        let scalar = ty.shape().0;
        let bits = match kind_of(ty) {
            OverrideKind::F32 => Some(eval::float_bits(scalar_type(scalar), number)),
            kind => kind.bits(number).map(u64::from),
        };
        let message = || format!("the override `{name}` cannot be {number}");
        let bits = bits.ok_or_else(|| self.places.error(span, message(), "give a value of its type"))?;
        self.settings[handle.index()] = Setting::Fixed(bits);
        let (name, init) = (self.module.intern(name), Init::Bytes(self.module.add_data(&(bits as u32).to_le_bytes())));
        self.add_global(name, Space::Global, ty, init, span);
        Ok(())
    }

    fn open_the_rest(&mut self, usages: &[Usage]) -> Outcome {
        let source = self.source;
        let taken = FxHashSet::from_iter(source.overrides.iter().filter_map(|(_, constant)| constant.id));
        let mut used = FxHashSet::from_iter(usages.iter().flat_map(|usage| &usage.overrides).copied());
        used.extend(source.global_expressions.iter().filter_map(|(_, expression)| match *expression {
            naga::Expression::Override(constant) => Some(constant),
            _ => None,
        }));
        let mut free_ids = (0..=u16::MAX).filter(|id| !taken.contains(id));
        for (handle, constant) in source.overrides.iter() {
            let is_anonymous = constant.name.is_none() && constant.id.is_none();
            if is_anonymous || matches!(self.settings[handle.index()], Setting::Fixed(_)) {
                continue;
            }
            let ty = self.types.of(constant.ty);
            let (kind, held) = (kind_of(ty), scalar_type(ty.shape().0));
            if held.bits() > 32 || held == Type::I16 {
                let help = "fix it with `Options::specializations`";
                let message = "an override must be a bool, an i32, a u32, an f32 or an f16";
                return Err(self.places.error(source.overrides.get_span(handle), message, help));
            }
            let default = match constant.init {
                // A host need not give a value to one that nothing uses.
                None => (!used.contains(&handle)).then_some(0),
                Some(init) => match code::evaluate(self, init, false)? {
                    None => continue,
                    Some(bits) if held == Type::F16 => Some(eval::float_bits(Type::F32, eval::float_value(held, bits))),
                    bits => bits,
                },
            };
            let id = constant.id.or_else(|| free_ids.next()).unwrap_or_default();
            let default = default.map(|bits| bits as u32);
            self.settings[handle.index()] =
                Setting::Open(Override { kind, id, by_name: constant.id.is_none(), default, derived: None });
        }
        Ok(())
    }
}

fn kind_of(ty: Ty) -> OverrideKind {
    match ty.shape().0.kind {
        ScalarKind::Bool => OverrideKind::Bool,
        ScalarKind::Sint => OverrideKind::I32,
        ScalarKind::Uint => OverrideKind::U32,
        _ => OverrideKind::F32,
    }
}
