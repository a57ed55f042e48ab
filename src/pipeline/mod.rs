//! The way from inputs to code. [`Pipeline::run`] spells it out; the files beside this one hold its steps.

mod caching;
mod jobs;
mod linking;
mod settling;

use crate::cache::Key;
use crate::{Compiler, Forbid, Hooks, Input, Observer, Options, Stage};
use rustc_hash::FxHashSet;
use warpline_ir::{Diagnostic, Diagnostics, Linkage, Module, Op};
use warpline_lower::reflection::CoroutineInfo;
use warpline_lower::{Artifact, Target};
use warpline_passes::{convert, link, runtime};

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
    pub observer: Option<&'a mut dyn Observer>,
    goal: Goal,
    jobs: jobs::Jobs,
    /// A copy of what was linked, from which code that is added late can take back what has since been dropped.
    reserve: Option<Module>,
    coroutines: Vec<CoroutineInfo>,
}

impl<'a> Pipeline<'a> {
    pub fn new(compiler: &'a Compiler) -> Self {
        Self {
            compiler,
            options: &compiler.options,
            kept: compiler.options.keep.iter().map(String::as_str).collect(),
            hooks: None,
            observer: None,
            goal: Goal::Optimized,
            jobs: jobs::Jobs::default(),
            reserve: None,
            coroutines: Vec::new(),
        }
    }

    pub fn compile(mut self, inputs: Vec<Input>) -> Result<Artifact, Diagnostics> {
        let artifact = self.cached(inputs, |pipeline, inputs| {
            let module = pipeline.run(inputs, Goal::Optimized)?;
            pipeline.emit(module)
        })?;
        self.hooks.map_or(Ok(()), |hooks| hooks.activate(&artifact))?;
        Ok(artifact)
    }

    pub fn run(&mut self, inputs: Vec<Input>, goal: Goal) -> Result<Module, Diagnostics> {
        self.goal = goal;
        let options = self.options;
        options.check()?;

        let mut module = self.load(inputs)?;
        self.resolve(&mut module)?;
        self.hook(&mut module, "process_linked_module", |hooks, module| hooks.process_linked_module(module))?;
        self.resolve(&mut module)?;
        link::select_kernels(&mut module, &options.kernels)?;
        convert::specialize(&mut module, &options.specializations)?;
        if goal == Goal::Linked {
            self.finish_symbols(&mut module)?;
            return Ok(module);
        }
        // Dead code is no offence. And an await has no room for a hidden argument, so coroutines must be split first.
        let forbids = options.forbid != Forbid::default();
        if goal == Goal::Unoptimized && (forbids || module.kernel_state.is_some() && has_coroutines(&module)) {
            self.goal = Goal::Optimized;
        }
        self.keep_reserve(&module);
        // What the policy hides can go once it is unused, but code that is added late can still link to it.
        self.apply_policy(&mut module, Linkage::LinkOnce);

        self.settle(&mut module)?;
        let settled = self.hooks.is_some().then(|| Key::of(&module));
        self.hook(&mut module, "finish_ir", |hooks, module| hooks.finish_ir(module))?;
        if settled.is_some_and(|settled| settled != Key::of(&module)) {
            self.resolve(&mut module)?;
            self.settle(&mut module)?;
        }
        self.finish_symbols(&mut module)?;
        runtime::stub_formatters(&mut module);
        link::check_defined(&module, options.target.target == Target::Ptx)?;

        convert::convert_kernel_state(&mut module)?;
        if self.goal == Goal::Optimized {
            convert::convert_private_globals(&mut module, options.level)?;
        }
        self.show(Stage::Convert, &module);
        Ok(module)
    }

    fn emit(&mut self, module: Module) -> Result<Artifact, Diagnostics> {
        if module.functions().is_empty() && module.globals().is_empty() {
            let error = Diagnostic::error("the inputs define nothing to compile");
            return Err(error.help("mark a function as a kernel; with clang, pass `--cuda-device-only`").into());
        }
        let mut artifact = warpline_lower::lower(module, &self.options.for_back_end())?;
        artifact.reflection.coroutines = std::mem::take(&mut self.coroutines);
        Ok(artifact)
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

    fn show(&mut self, stage: Stage, module: &Module) {
        if let Some(observer) = &mut self.observer {
            observer.after_stage(stage, module);
        }
    }
}

fn verify_after_hook(module: &Module, hook: &str) -> Result<(), Diagnostics> {
    let blame = |error: Diagnostic| error.note(format!("found after the front end's `{hook}`"), None);
    crate::ir::verify(module).map_err(|errors| errors.into_iter().map(blame).collect())
}

fn has_coroutines(module: &Module) -> bool {
    let mut bodies = module.functions().values().map(|function| &function.body);
    bodies.any(|body| body.placed().any(|value| body[value].op == Op::CoroBegin))
}
