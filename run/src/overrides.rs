//! The values that a launch gives to a kernel's overrides, and to the terms over them.

use crate::usage::param_name;
use warpline_ir::{Diagnostic, EntityRef, FuncId, Module, Override, Role, Term};

/// Whether a launch's key for an override means the one with this name and id.
pub fn is_key_of(key: &str, name: &str, id: u32) -> bool {
    key == name || key.parse() == Ok(id)
}

pub fn unknown(kernel: &str, key: &str) -> Diagnostic {
    Diagnostic::error(format!("`{kernel}` has no open override `{key}`"))
        .help("one that `Options::specializations` names is fixed when compiling")
}

pub fn unset(name: &str, ty: &str) -> Diagnostic {
    Diagnostic::error(format!("the override `{name}` needs a value of type {ty}"))
        .help("give it one with `Launch::overrides`")
}

pub struct Overrides {
    /// Each override with its name, and the bits that the launch or its plain default gives it.
    declared: Vec<(Override, String, Option<u32>)>,
    terms: Vec<Option<u32>>,
}

impl Overrides {
    pub fn new(module: &Module, kernel: FuncId, given: &[(String, f64)]) -> Result<Self, Diagnostic> {
        let mut declared = Vec::new();
        for (position, param) in module[kernel].params.iter().enumerate() {
            let Some(Role::Override(constant)) = param.role else { continue };
            let name = param_name(module, kernel, position);
            let bits = match given.iter().rfind(|(key, _)| is_key_of(key, &name, constant.id.into())) {
                Some(&(_, number)) => {
                    Some(constant.kind.bits(number).ok_or_else(|| unset(&name, constant.kind.name()))?)
                }
                None => constant.default,
            };
            declared.push((constant, name, bits));
        }
        let is_known = |key: &str| declared.iter().any(|(it, name, _)| is_key_of(key, name, it.id.into()));
        if let Some((key, _)) = given.iter().find(|(key, _)| !is_known(key)) {
            return Err(unknown(module.name(kernel), key));
        }
        let mut overrides = Self { declared, terms: Vec::new() };
        if let Some(interface) = &module[kernel].interface {
            overrides.terms = interface.terms.evaluate(|id, terms| overrides.bits(id, terms));
        }
        Ok(overrides)
    }

    fn bits(&self, id: u16, terms: &[Option<u32>]) -> Option<u32> {
        let &(constant, _, bits) = self.declared.iter().find(|(constant, ..)| constant.id == id)?;
        bits.or_else(|| *terms.get(constant.derived?.index())?)
    }

    /// The bits of the override with this id.
    pub fn of_id(&self, id: u16) -> Result<u32, Diagnostic> {
        self.bits(id, &self.terms).ok_or_else(|| self.missing())
    }

    pub fn of_term(&self, term: Term) -> Result<u32, Diagnostic> {
        self.terms.get(term.index()).copied().flatten().ok_or_else(|| self.missing())
    }

    /// Blames an override that has neither a value nor a default, as all that lack a value depend on one.
    fn missing(&self) -> Diagnostic {
        let found = self.declared.iter().find(|(constant, _, bits)| bits.is_none() && constant.derived.is_none());
        found.map_or_else(|| Diagnostic::error("an override has no value"), |(it, name, _)| unset(name, it.kind.name()))
    }
}
