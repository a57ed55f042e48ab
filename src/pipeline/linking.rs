//! Getting all code into one module, and deciding what stays visible.

use super::{Goal, Pipeline};
use crate::input::Contents;
use crate::source::Purpose;
use crate::{Format, Input, Pass, Policy, Stage};
use warpline_ir::{Diagnostic, Diagnostics, Linkage, Module, Symbol};
use warpline_passes::runner::Runner;
use warpline_passes::{link, runtime};

impl Pipeline<'_> {
    /// Parses, verifies and links the inputs.
    pub(super) fn load(&mut self, inputs: Vec<Input>, runner: &mut Runner) -> Result<Module, Diagnostics> {
        let (mut linked, mut has_wesl) = (None, false);
        let sources = Vec::from_iter(inputs.iter().filter_map(Input::source));
        for input in inputs {
            let mut module = match input.0 {
                // The first file of WESL is the shader, and the others are there for it to import.
                Contents::Source(source)
                    if source.format() == Format::Wesl && std::mem::replace(&mut has_wesl, true) =>
                {
                    continue;
                }
                Contents::Source(source) => source.parse_for(Purpose::Build {
                    options: self.options,
                    check_indexes: self.check_indexes,
                    inputs: &sources,
                })?,
                Contents::Module(module) => *module,
            };
            runner.end_stage(Stage::Parse, &module);
            crate::ir::verify(&module)?;
            self.hook(&mut module, "finish_module", |hooks, module| hooks.finish_module(module))?;
            runner.end_stage(Stage::Verify, &module);
            match &mut linked {
                None => linked = Some(module),
                Some(linked) => runner.try_run(Pass::Merge, linked, |linked| link::merge(linked, module).map(drop))?,
            }
        }
        Ok(linked.unwrap_or_default())
    }

    /// Brings in what the module declares, to a fixed point: deferred jobs first, then libraries in their order.
    pub(super) fn resolve(&mut self, module: &mut Module, runner: &mut Runner) -> Result<(), Diagnostics> {
        let libraries = &self.compiler.libraries;
        let (mut declared, mut needs) = (Vec::from_iter(link::declarations(module)), link::Needs::default());
        let mut aliases = Vec::new();
        loop {
            runner.try_run(Pass::DeferredJobs, module, |module| self.run_jobs(module, &mut declared, &mut aliases))?;
            let reserve = self.reserve.as_ref();
            needs.add(module, &declared, reserve, libraries);
            match runner.try_run(Pass::Libraries, module, |module| needs.take_next(module, reserve, libraries))? {
                Some(more) => declared = more,
                None => break,
            }
        }
        link::redirect(module, &aliases);
        Ok(())
    }

    /// Copies the module, if a hook or a library's runtime could later ask for a part of it.
    pub(super) fn keep_reserve(&mut self, module: &Module) {
        if self.hooks.is_some() || runtime::FUNCTIONS.iter().any(|name| self.compiler.libraries.offers(name)) {
            self.reserve = Some(module.clone());
        }
    }

    /// Whether the front end has its own version of one of the runtime's functions.
    pub(super) fn replaces(&self, module: &Module, name: &str) -> bool {
        defines(module, name) || self.compiler.libraries.offers(name)
    }

    fn is_kept(&self, module: &Module, symbol: Symbol) -> bool {
        self.kept.contains(module.name(symbol))
    }

    /// Gives `linkage` to the symbols that are not to be seen. Only PTX and the text form can export a function.
    pub(super) fn apply_policy(
        &self,
        module: &mut Module,
        linkage: Linkage,
        runner: &mut Runner,
    ) -> Result<(), Diagnostics> {
        let hides_all = self.options.policy == Policy::Internalize;
        let exports_functions = self.goal == Goal::Linked || !self.targets_shader();
        let is_hidden = |module: &Module, symbol| {
            (hides_all || matches!(symbol, Symbol::Func(_)) && !exports_functions) && !self.is_kept(module, symbol)
        };
        runner.run(Pass::ApplyPolicy, module, |module| link::hide(module, linkage, is_hidden))
    }

    /// A kept function is emitted even if nothing calls it, which is all that sets a weak one apart from a link-once one.
    pub(super) fn make_kept_functions_weak(&self, module: &mut Module) {
        for name in &self.options.keep {
            if let Some(func) = module.function_named(name).filter(|&func| module[func].linkage == Linkage::LinkOnce) {
                module[func].linkage = Linkage::Weak;
            }
        }
    }

    /// Drops the unreachable, except the runtime's functions: lowering may yet call them.
    pub(super) fn drop_unreachable(&self, module: &mut Module, runner: &mut Runner) -> Result<(), Diagnostics> {
        let runtime = runtime::FUNCTIONS.map(|name| module.symbol(name).filter(|_| defines(module, name)));
        // The reserve finds an internal variable again by its name, which late code's own must therefore not take.
        let holds_a_name = |module: &Module, symbol| {
            self.reserve.is_some() && matches!(symbol, Symbol::Global(global) if link::is_own_variable(&module[global]))
        };
        self.keep_reachable(module, runner, |module, symbol| {
            runtime.contains(&Some(symbol)) || holds_a_name(module, symbol)
        })
    }

    /// Keeps only what is reached from a root, from a kept symbol, or from one that `is_wanted`.
    fn keep_reachable(
        &self,
        module: &mut Module,
        runner: &mut Runner,
        is_wanted: impl Fn(&Module, Symbol) -> bool,
    ) -> Result<(), Diagnostics> {
        let is_root = |module: &Module, symbol| {
            link::is_root(module, symbol) || self.is_kept(module, symbol) || is_wanted(module, symbol)
        };
        runner.run(Pass::DropUnreachable, module, |module| link::drop_unreachable(module, is_root))
    }

    /// Applies the policy for good, now that no more code can come.
    pub(super) fn finish_symbols(&self, module: &mut Module, runner: &mut Runner) -> Result<(), Diagnostics> {
        let unknown = self.options.keep.iter().filter(|name| module.symbol(name).is_none());
        let errors = unknown.map(|name| Diagnostic::error(format!("there is no symbol `{name}` to keep")));
        Diagnostics::from_iter(errors).into_result()?;
        self.apply_policy(module, Linkage::Internal, runner)?;
        // A module that is only linked may become a library, whose users will want its link-once symbols.
        let keeps_all_visible = self.goal == Goal::Linked && self.options.kernels.is_empty();
        self.keep_reachable(module, runner, |module, symbol| {
            keeps_all_visible && link::linkage(module, symbol) == Linkage::LinkOnce
        })
    }
}

pub(super) fn defines(module: &Module, name: &str) -> bool {
    module.function_named(name).is_some_and(|func| !module[func].is_declaration())
}
