//! Optimising and lowering in turn, until lowering adds no more code.

use super::{Goal, Pipeline, verify_after_hook};
use crate::{Hooks, Stage};
use warpline_ir::{Body, Builder, Diagnostic, Diagnostics, FuncId, Module, Str, Value};
use warpline_lower::reflection::CoroutineInfo;
use warpline_passes::math::{self, Arithmetic};
use warpline_passes::opt;
use warpline_passes::runtime::{self, Emitter, Lowered};

/// A raise may allocate, and that allocation raise again, but not for ever.
const MAX_ROUNDS: usize = 8;

impl Pipeline<'_> {
    /// Leaves the module optimised, with no `raise` or allocation. Most programs need one round.
    pub(super) fn settle(&mut self, module: &mut Module) -> Result<(), Diagnostics> {
        let level = (self.goal == Goal::Optimized).then_some(self.options.level);
        for _ in 0..MAX_ROUNDS {
            self.drop_unreachable(module);
            self.supply_builtins(module)?;
            self.show(Stage::Link, module);
            if level.is_some() {
                runtime::inline_failure_wrappers(module);
                self.optimize(module)?;
                self.drop_unreachable(module);
                self.show(Stage::Optimize, module);
            }
            if runtime::decode_failures(module, level) {
                self.drop_unreachable(module);
            }
            runtime::check_forbidden(module, self.options.forbid)?;
            let lowered = self.lower_runtime(module)?;
            let folded = self.fold_reflect(module);
            self.show(Stage::Runtime, module);
            if lowered < Lowered::Code && !folded {
                return Ok(());
            }
            self.resolve(module)?;
        }
        let error =
            Diagnostic::error(format!("`raise` and `alloc` are still there after {MAX_ROUNDS} rounds of lowering"));
        Err(error.help("the code that a hook writes for one of them must not lead back to it").into())
    }

    /// Defines the declared functions that Warpline has itself. Libraries have had their turn, so theirs win.
    fn supply_builtins(&mut self, module: &mut Module) -> Result<(), Diagnostics> {
        while runtime::define_heap(module, self.options.heap_bytes)? {
            self.resolve(module)?;
        }
        runtime::define_externals(module);
        self.fold_reflect(module);
        let (target, is_shader) = (&self.options.target, self.targets_shader());
        let arithmetic = if is_shader { Arithmetic::Loose } else { Arithmetic::Strict };
        math::link(
            module,
            &math::Options { arithmetic, demote_f64: is_shader && target.demote_f64 && !target.profile.f64 },
        )
    }

    fn fold_reflect(&self, module: &mut Module) -> bool {
        runtime::fold_reflect(module, self.options.target.profile.sm, self.options.fast_math)
    }

    fn optimize(&mut self, module: &mut Module) -> Result<(), Diagnostics> {
        let remarks = self.observer.as_ref().is_some_and(|observer| observer.wants_remarks());
        let copies = if self.targets_shader() { opt::LoopCopies::Sparing } else { opt::LoopCopies::Eager };
        let settings = opt::Settings { level: self.options.level, copies, fast_math: self.options.fast_math, remarks };
        let report = match &mut self.observer {
            None => opt::optimize(module, &settings, None)?,
            Some(observer) => {
                let mut show =
                    |pass, module: &Module, func: FuncId, body: &Body| observer.after_pass(pass, module, func, body);
                let mut report = opt::optimize(module, &settings, Some(&mut show))?;
                report.remarks.drain(..).for_each(|remark| observer.remark(remark));
                report
            }
        };
        self.coroutines
            .extend(report.coroutines.into_iter().map(|split| CoroutineInfo::new(split.name, split.frame.size)));
        Ok(())
    }

    fn lower_runtime(&mut self, module: &mut Module) -> Result<Lowered, Diagnostics> {
        let on_raise = self.replaces(module, runtime::ON_RAISE);
        let heap = self.goal == Goal::Optimized
            || self.hooks.is_some()
            || [runtime::ALLOC, runtime::FREE, runtime::OUT_OF_MEMORY].iter().any(|name| self.replaces(module, name));
        let Some(hooks) = &mut self.hooks else { return runtime::lower(module, None, heap, on_raise) };
        let lowered = runtime::lower(module, Some(&mut ByHooks(*hooks)), heap, on_raise)?;
        if lowered != Lowered::Nothing {
            verify_after_hook(module, "emit_raise` or `emit_alloc")?;
        }
        Ok(lowered)
    }
}

struct ByHooks<'a>(&'a mut dyn Hooks);

impl Emitter for ByHooks<'_> {
    fn raise(&mut self, module: &mut Module, b: &mut Builder, format: Str, args: &[Value]) -> Result<(), Diagnostics> {
        self.0.emit_raise(module, b, format, args)
    }

    fn alloc(&mut self, module: &mut Module, b: &mut Builder, bytes: Value) -> Result<Option<Value>, Diagnostics> {
        self.0.emit_alloc(module, b, bytes)
    }
}
