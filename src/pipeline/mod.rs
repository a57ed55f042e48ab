//! The way from inputs to code. [`Pipeline::run`] spells it out; the files beside this one hold its steps.

mod caching;
mod jobs;
mod linking;
mod lowering;

use crate::cache::Key;
use crate::{Compiler, FloatModes, Forbid, Hooks, Input, OptLevel, Options, Pass, Stage};
use rustc_hash::FxHashSet;
use warpline_ir::{Diagnostic, Diagnostics, Linkage, Module, Op};
use warpline_lower::reflection::CoroutineInfo;
use warpline_lower::{Artifact, Target};
use warpline_passes::runner::Runner;
use warpline_passes::{convert, float_modes, link, runtime};

/// A raise may allocate, and that allocation raise again, but not for ever.
const MAX_ROUNDS: usize = 8;

/// How far a build goes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    Linked,
    Unoptimized,
    Optimized,
}

/// The state of one build.
pub(crate) struct Pipeline<'a> {
    compiler: &'a Compiler,
    options: &'a Options,
    /// The names in `options.keep`.
    kept: FxHashSet<&'a str>,
    pub hooks: Option<&'a mut dyn Hooks>,
    /// Whether shaders are read so that the interpreter can report the indexes that they clamp.
    check_indexes: bool,
    goal: Goal,
    jobs: jobs::Jobs,
    /// A copy of what was linked, from which code that is added late can take back what has since been dropped.
    reserve: Option<Module>,
    heap: runtime::DefaultHeap,
    coroutines: Vec<CoroutineInfo>,
}

impl<'a> Pipeline<'a> {
    pub fn new(compiler: &'a Compiler) -> Self {
        Self {
            compiler,
            options: &compiler.options,
            kept: compiler.options.keep.iter().map(String::as_str).collect(),
            hooks: None,
            check_indexes: false,
            goal: Goal::Optimized,
            jobs: jobs::Jobs::default(),
            reserve: None,
            // WGSL has no fences, Metal has them only since 3.2, and the text form may be compiled to either.
            heap: runtime::DefaultHeap::new(
                compiler.options.heap_bytes,
                matches!(compiler.options.target.target, Target::Ptx | Target::SpirV),
            ),
            coroutines: Vec::new(),
        }
    }

    pub fn compile(mut self, inputs: Vec<Input>, runner: &mut Runner) -> Result<Artifact, Diagnostics> {
        let may_cache = !runner.skips_passes();
        let mut compile = |pipeline: &mut Self, inputs: Vec<Input>| {
            let module = pipeline.run(inputs, Goal::Optimized, runner)?;
            pipeline.emit(module, runner)
        };
        let artifact = if may_cache { self.cached(inputs, compile) } else { compile(&mut self, inputs) }?;
        self.hooks.map_or(Ok(()), |hooks| hooks.activate(&artifact))?;
        Ok(artifact)
    }

    #[cfg(feature = "interp")]
    pub fn load_on(
        mut self,
        device: &crate::run::Device,
        inputs: Vec<Input>,
        runner: &mut Runner,
    ) -> Result<crate::run::Program, Diagnostics> {
        let options = self.options;
        let module = match options.target.target {
            Target::Wir => self.for_interpreter(inputs, runner),
            _ => self.run(inputs, Goal::Optimized, runner),
        }?;
        let mut limits = crate::run::Limits::default();
        (limits.heap_bytes, limits.stack_bytes) = (options.heap_bytes.into(), options.target.stack_bytes.into());
        let program = device.load_module(module, options.for_back_end(), limits)?;
        self.hooks.zip(program.artifact()).map_or(Ok(()), |(hooks, artifact)| hooks.activate(artifact))?;
        Ok(program)
    }

    pub fn for_interpreter(&mut self, inputs: Vec<Input>, runner: &mut Runner) -> Result<Module, Diagnostics> {
        self.check_indexes = true;
        let goal = if self.options.level == OptLevel::O0 { Goal::Unoptimized } else { Goal::Optimized };
        self.run(inputs, goal, runner)
    }

    pub fn run(&mut self, inputs: Vec<Input>, goal: Goal, runner: &mut Runner) -> Result<Module, Diagnostics> {
        self.goal = goal;
        let options = self.options;
        options.check()?;
        let is_relocatable = self.is_relocatable();

        let is_cuda = options.target.target == Target::Ptx;

        // Link.
        let mut module = self.load(inputs, runner)?;
        self.resolve(&mut module, runner)?;
        self.hook(&mut module, "process_linked_module", |hooks, module| hooks.process_linked_module(module))?;
        self.resolve(&mut module, runner)?;
        runner.try_run(Pass::SelectKernels, &mut module, |module| {
            link::select_kernels(module, &options.kernels, is_cuda)
        })?;
        runner
            .try_run(Pass::Specialize, &mut module, |module| convert::specialize(module, &options.specializations))?;
        if goal == Goal::Linked {
            self.finish_symbols(&mut module, runner)?;
            return Ok(module);
        }
        // Dead code is no offence. And an await has no room for a hidden argument, so coroutines must be split first.
        let forbids = options.forbid != Forbid::default();
        if goal == Goal::Unoptimized && (forbids || module.kernel_state.is_some() && has_coroutines(&module)) {
            self.goal = Goal::Optimized;
        }
        // Before the math library comes in, which depends on the precision of its own steps.
        if options.floats != FloatModes::default() {
            runner.run(Pass::FloatModes, &mut module, |module| float_modes::apply(module, options.floats))?;
        }
        self.keep_reserve(&module);
        // What the policy hides can go once it is unused, but code that is added late can still link to it.
        self.apply_policy(&mut module, Linkage::LinkOnce, runner)?;

        // Optimise and lower to a fixed point: lowering and `finish_ir` add code, which needs the same in turn.
        // Most programs take one round.
        let (mut rounds, mut has_finished_ir) = (0, false);
        'fixed_point: loop {
            self.drop_unreachable(&mut module, runner)?;
            self.supply_builtins(&mut module, runner)?;
            if !is_relocatable {
                runner.run(Pass::ResolveExternWeak, &mut module, link::resolve_extern_weak)?;
            }
            runner.end_stage(Stage::Link, &module);
            if self.goal == Goal::Optimized {
                self.optimize(&mut module, runner)?;
                runner.end_stage(Stage::Optimize, &module);
            }
            let has_new_code = self.lower_runtime(&mut module, runner)?;
            runner.end_stage(Stage::Runtime, &module);

            if has_new_code {
                rounds += 1;
            } else if !has_finished_ir && self.finish_ir(&mut module)? {
                (rounds, has_finished_ir) = (0, true);
            } else {
                break 'fixed_point;
            }
            if rounds == MAX_ROUNDS {
                return Err(endless_lowering());
            }
            self.resolve(&mut module, runner)?;
        }

        // Convert, now that all code is in.
        self.finish_symbols(&mut module, runner)?;
        runner.run(Pass::StubFormatters, &mut module, runtime::stub_formatters)?;
        if !is_relocatable {
            runner.try_run(Pass::CheckDefined, &mut module, |module| link::check_defined(module, is_cuda))?;
        }
        let signatures = is_relocatable.then(|| link::VisibleSignatures::of(&module));
        runner.try_run(Pass::KernelState, &mut module, convert::convert_kernel_state)?;
        if self.goal == Goal::Optimized {
            if convert::uses_stack(&module) {
                runner.try_run(Pass::AssignSlots, &mut module, |module| {
                    convert::assign_stack_slots(module, options.level)
                })?;
                runner.try_run(Pass::Stack, &mut module, |module| {
                    convert::convert_stack(module, options.target.stack_bytes, options.level)
                })?;
            }
            runner.try_run(Pass::PrivateGlobals, &mut module, |module| {
                convert::convert_private_globals(module, options.level)
            })?;
        }
        signatures.map_or(Ok(()), |signatures| signatures.check_unchanged(&module))?;
        runner.end_stage(Stage::Convert, &module);
        Ok(module)
    }

    fn is_relocatable(&self) -> bool {
        self.options.target.relocatable && !self.targets_shader()
    }

    fn emit(&mut self, module: Module, runner: &mut Runner) -> Result<Artifact, Diagnostics> {
        // One of many modules that are linked later may well have no device code.
        if module.functions().is_empty() && module.globals().is_empty() && !self.is_relocatable() {
            let error = Diagnostic::error("the inputs define nothing to compile");
            return Err(error.help("mark a function as a kernel; with clang, pass `--cuda-device-only`").into());
        }
        let mut artifact = warpline_lower::lower(module, &self.options.for_back_end(), runner)?;
        artifact.reflection.coroutines = std::mem::take(&mut self.coroutines);
        Ok(artifact)
    }

    /// Calls the hook of that name, and returns whether it changed the module.
    fn finish_ir(&mut self, module: &mut Module) -> Result<bool, Diagnostics> {
        let before = self.hooks.is_some().then(|| Key::of(module));
        self.hook(module, "finish_ir", |hooks, module| hooks.finish_ir(module))?;
        Ok(before.is_some_and(|before| before != Key::of(module)))
    }

    /// Calls a hook that gets a module, and verifies what it leaves.
    fn hook(
        &mut self,
        module: &mut Module,
        name: &str,
        call: impl FnOnce(&mut dyn Hooks, &mut Module) -> Result<(), Diagnostics>,
    ) -> Result<(), Diagnostics> {
        let Some(hooks) = &mut self.hooks else { return Ok(()) };
        call(*hooks, module)?;
        verify_after_hook(module, name)
    }

    fn targets_shader(&self) -> bool {
        !matches!(self.options.target.target, Target::Ptx | Target::Wir)
    }
}

fn endless_lowering() -> Diagnostics {
    let error = Diagnostic::error(format!("`raise` and `alloc` are still there after {MAX_ROUNDS} rounds of lowering"));
    error.help("the code that a hook writes for one of them must not lead back to it").into()
}

fn verify_after_hook(module: &Module, hook: &str) -> Result<(), Diagnostics> {
    let blame = |error: Diagnostic| error.note(format!("found after the front end's `{hook}`"), None);
    crate::ir::verify(module).map_err(|errors| errors.into_iter().map(blame).collect())
}

fn has_coroutines(module: &Module) -> bool {
    let mut bodies = module.functions().values().map(|function| &function.body);
    bodies.any(|body| body.placed().any(|value| body[value].op == Op::CoroBegin))
}
