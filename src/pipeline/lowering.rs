//! The steps of one round of optimising and lowering.

use super::linking::defines;
use super::{Goal, Pipeline, verify_after_hook};
use crate::{Hooks, Pass, Target};
use warpline_import::ptx;
use warpline_ir::intrinsic::Row;
use warpline_ir::{Builder, Diagnostics, Module, Str, Value};
use warpline_passes::math::{self, Arithmetic};
use warpline_passes::runner::Runner;
use warpline_passes::runtime::{self, Emitter, Lowered};
use warpline_passes::{intrinsics, opt};

impl Pipeline<'_> {
    /// Defines the declared functions that Warpline has itself. Libraries have had their turn, so theirs win. Then
    /// reads inline PTX, and expands the intrinsics that the device lacks.
    pub(super) fn supply_builtins(&mut self, module: &mut Module, runner: &mut Runner) -> Result<(), Diagnostics> {
        let libraries = &self.compiler.libraries;
        let is_defined = |module: &Module, name: &str| defines(module, name) || libraries.offers(name);
        loop {
            runner.run(Pass::DefineExternals, module, runtime::define_externals)?;
            if !runner.try_run(Pass::DefineHeap, module, |module| self.heap.supply(module, is_defined))? {
                break;
            }
            self.resolve(module, runner)?;
        }
        self.fold_reflect(module, runner)?;
        let (target, is_shader) = (&self.options.target, self.targets_shader());
        let math = math::Options {
            arithmetic: if is_shader { Arithmetic::Loose } else { Arithmetic::Strict },
            demote_f64: target.demotes_f64(),
            emulate_f64: target.emulates_f64(),
        };
        if self.options.is_small_wgsl() {
            runner.run(Pass::ShaderFunctions, module, math::use_shader_functions)?;
        }
        runner.try_run(Pass::LinkMath, module, |module| math::link(module, &math))?;
        if cfg!(feature = "intrinsics") {
            let coverage = if is_shader { ptx::Coverage::All } else { ptx::Coverage::Lossless };
            runner.run(Pass::ReadInlinePtx, module, |module| ptx::read_inline_ptx(module, coverage))?;
        }
        let has_matrices = target.uses_matrix_hardware(module);
        let is_native = |row: &Row| match target.target {
            Target::SpirV => has_matrices && row.is_opaque,
            Target::Ptx => row.is_opaque || row.requires.is_met_by(target.profile.sm),
            _ => !is_shader,
        };
        runner.run(Pass::ExpandIntrinsics, module, |module| intrinsics::expand(module, math.arithmetic, is_native))
    }

    fn fold_reflect(&self, module: &mut Module, runner: &mut Runner) -> Result<bool, Diagnostics> {
        let (sm, modes, fast_math) = (self.options.target.profile.sm, self.options.floats, self.options.fast_math);
        runner.run(Pass::FoldReflect, module, |module| runtime::fold_reflect(module, sm, modes, fast_math))
    }

    pub(super) fn optimize(&mut self, module: &mut Module, runner: &mut Runner) -> Result<(), Diagnostics> {
        let copies = if self.targets_shader() { opt::LoopCopies::Sparing } else { opt::LoopCopies::Eager };
        let settings = opt::Settings { level: self.options.level, copies, fast_math: self.options.fast_math };
        self.make_kept_functions_weak(module);
        runner.run(Pass::MarkFailureWrappers, module, runtime::inline_failure_wrappers)?;
        let coroutines = opt::optimize(module, &settings, runner)?;
        self.coroutines.extend(
            coroutines.into_iter().map(|split| warpline_lower::describe::coroutine(split.name, split.frame.size)),
        );
        self.drop_unreachable(module, runner)
    }

    /// Lowers failures and allocations. Returns whether that left code to link and optimise.
    pub(super) fn lower_runtime(&mut self, module: &mut Module, runner: &mut Runner) -> Result<bool, Diagnostics> {
        let level = (self.goal == Goal::Optimized).then_some(self.options.level);
        if runner.try_run(Pass::DecodeFailures, module, |module| runtime::decode_failures(module, level))? {
            self.drop_unreachable(module, runner)?;
        }
        runner.try_run(Pass::CheckForbidden, module, |module| runtime::check_forbidden(module, self.options.forbid))?;
        let lowered = runner.try_run(Pass::LowerRuntime, module, |module| self.lower_raise_and_alloc(module))?;
        Ok(self.fold_reflect(module, runner)? || lowered == Lowered::Code)
    }

    fn lower_raise_and_alloc(&mut self, module: &mut Module) -> Result<Lowered, Diagnostics> {
        let on_raise = self.replaces(module, runtime::ON_RAISE);
        let heap = self.goal == Goal::Optimized
            || self.hooks.is_some()
            || runtime::HEAP_FUNCTIONS.iter().any(|name| self.replaces(module, name));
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
