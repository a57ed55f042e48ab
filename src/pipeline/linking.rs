//! Getting all code into one module, and deciding what stays visible.

use super::{Goal, Pipeline};
use crate::input::Contents;
use crate::source::Purpose;
use crate::{Input, Policy, Stage};
use warpline_ir::{Diagnostic, Diagnostics, Linkage, Module, Symbol};
use warpline_passes::{link, runtime};

impl Pipeline<'_> {
    /// Parses, verifies and links the inputs.
    pub(super) fn load(&mut self, inputs: Vec<Input>) -> Result<Module, Diagnostics> {
        let mut linked = None;
        for input in inputs {
            let mut module = match input.0 {
                Contents::Source(source) => source.parse_for(Purpose::Build(self.options))?,
                Contents::Module(module) => *module,
            };
            self.show(Stage::Parse, &module);
            crate::ir::verify(&module)?;
            self.hook(&mut module, "finish_module", |hooks, module| hooks.finish_module(module))?;
            self.show(Stage::Verify, &module);
            match &mut linked {
                None => linked = Some(module),
                Some(linked) => link::merge(linked, module)?,
            }
        }
        Ok(linked.unwrap_or_default())
    }

    /// Brings in what the module declares, to a fixed point: deferred jobs first, then libraries in their order.
    pub(super) fn resolve(&mut self, module: &mut Module) -> Result<(), Diagnostics> {
        'changed: loop {
            self.run_jobs(module)?;
            if let Some(reserve) = &self.reserve
                && link::take_needed(module, reserve, "")?
            {
                continue;
            }
            for (position, library) in self.compiler.libraries.iter().enumerate() {
                if link::take_needed(module, library, &format!(".lib{position}"))? {
                    continue 'changed;
                }
            }
            return Ok(());
        }
    }

    /// Copies the module, if a hook or a library's runtime could later ask for a part of it.
    pub(super) fn keep_reserve(&mut self, module: &Module) {
        if self.hooks.is_some() || runtime::FUNCTIONS.iter().any(|name| self.is_in_a_library(name)) {
            self.reserve = Some(module.clone());
        }
    }

    /// Whether the front end has its own version of one of the runtime's functions.
    pub(super) fn replaces(&self, module: &Module, name: &str) -> bool {
        defines(module, name) || self.is_in_a_library(name)
    }

    fn is_in_a_library(&self, name: &str) -> bool {
        self.compiler.libraries.iter().any(|library| defines(library, name))
    }

    fn is_kept(&self, module: &Module, symbol: Symbol) -> bool {
        self.kept.contains(module.name(symbol))
    }

    /// Gives `linkage` to the symbols that are not to be seen. Only PTX and the text form can export a function.
    pub(super) fn apply_policy(&self, module: &mut Module, linkage: Linkage) {
        let hides_all = self.options.policy == Policy::Internalize;
        let exports_functions = self.goal == Goal::Linked || !self.targets_shader();
        link::hide(module, linkage, |module, symbol| {
            (hides_all || matches!(symbol, Symbol::Func(_)) && !exports_functions) && !self.is_kept(module, symbol)
        });
    }

    /// Drops the unreachable, except the runtime's functions: lowering may yet call them.
    pub(super) fn drop_unreachable(&self, module: &mut Module) {
        let runtime = runtime::FUNCTIONS.map(|name| module.symbol(name).filter(|_| defines(module, name)));
        link::drop_unreachable(module, |module, symbol| {
            link::is_root(module, symbol) || self.is_kept(module, symbol) || runtime.contains(&Some(symbol))
        });
    }

    /// Applies the policy for good, now that no more code can come.
    pub(super) fn finish_symbols(&self, module: &mut Module) -> Result<(), Diagnostics> {
        let unknown = self.options.keep.iter().filter(|name| module.symbol(name).is_none());
        let errors = unknown.map(|name| Diagnostic::error(format!("there is no symbol `{name}` to keep")));
        Diagnostics::from_iter(errors).into_result()?;
        self.apply_policy(module, Linkage::Internal);
        // A module that is only linked may become a library, whose users will want its link-once symbols.
        let keeps_all_visible = self.goal == Goal::Linked && self.options.kernels.is_empty();
        link::drop_unreachable(module, |module, symbol| {
            let is_offered = keeps_all_visible && link::linkage(module, symbol) == Linkage::LinkOnce;
            link::is_root(module, symbol) || self.is_kept(module, symbol) || is_offered
        });
        Ok(())
    }
}

fn defines(module: &Module, name: &str) -> bool {
    module.function_named(name).is_some_and(|func| !module[func].is_declaration())
}
