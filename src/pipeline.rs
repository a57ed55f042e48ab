//! The way from inputs to code.

use crate::{Compiler, Input, Observer, OptLevel, Policy, Stage};
use warpline_ir::{Body, Diagnostic, Diagnostics, FuncId, Module, Symbol};
use warpline_lower::reflection::CoroutineInfo;
use warpline_lower::{Artifact, Reflection, Target};
use warpline_passes::{link, opt};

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
    pub observer: Option<&'a mut dyn Observer>,
    coroutines: Vec<CoroutineInfo>,
}

impl<'a> Pipeline<'a> {
    pub fn new(compiler: &'a Compiler) -> Self {
        Self { compiler, observer: None, coroutines: Vec::new() }
    }

    pub fn compile(mut self, inputs: Vec<Input>) -> Result<Artifact, Diagnostics> {
        let module = self.run(inputs, Goal::Optimized)?;
        let options = &self.compiler.options;
        let mut target = options.target.clone();
        target.optimize &= options.level != OptLevel::O0;
        let mut artifact = match target.target {
            Target::Wir => Artifact::new(crate::ir::print(&module).into(), Reflection::new(Target::Wir)),
            _ => warpline_lower::lower(module, &target)?,
        };
        artifact.reflection.coroutines = self.coroutines;
        Ok(artifact)
    }

    pub fn run(&mut self, inputs: Vec<Input>, goal: Goal) -> Result<Module, Diagnostics> {
        let mut module = self.load(inputs)?;
        while self.take_from_libraries(&mut module)? {}
        link::select_kernels(&mut module, &self.compiler.options.kernels)?;
        self.apply_policy(&mut module, goal)?;
        self.drop_unreachable(&mut module);
        if goal == Goal::Linked {
            return Ok(module);
        }
        self.show(Stage::Link, &module);
        if goal == Goal::Optimized {
            self.optimize(&mut module)?;
            self.drop_unreachable(&mut module);
            self.show(Stage::Optimize, &module);
        }
        link::check_defined(&module)?;
        Ok(module)
    }

    fn load(&mut self, inputs: Vec<Input>) -> Result<Module, Diagnostics> {
        let mut linked = None;
        for input in inputs {
            let module = match input {
                Input::Source(source) => source.parse()?,
                Input::Module(module) => *module,
            };
            self.show(Stage::Parse, &module);
            crate::ir::verify(&module)?;
            self.show(Stage::Verify, &module);
            match &mut linked {
                None => linked = Some(module),
                Some(linked) => link::merge(linked, module)?,
            }
        }
        Ok(linked.unwrap_or_default())
    }

    fn take_from_libraries(&self, module: &mut Module) -> Result<bool, Diagnostics> {
        for (position, library) in self.compiler.libraries.iter().enumerate() {
            if link::take_needed(module, library, &format!(".lib{position}"))? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn is_kept(&self, module: &Module, symbol: Symbol) -> bool {
        self.compiler.options.keep.iter().any(|name| name == module.name(symbol))
    }

    fn apply_policy(&self, module: &mut Module, goal: Goal) -> Result<(), Diagnostics> {
        let options = &self.compiler.options;
        let unknown = options.keep.iter().filter(|name| module.symbol(name).is_none());
        Diagnostics::from_iter(unknown.map(|name| Diagnostic::error(format!("there is no symbol `{name}` to keep"))))
            .into_result()?;
        let exports_functions = goal == Goal::Linked || matches!(options.target.target, Target::Ptx | Target::Wir);
        link::hide(module, |module, symbol| {
            let hidden =
                options.policy == Policy::Internalize || matches!(symbol, Symbol::Func(_)) && !exports_functions;
            hidden && !self.is_kept(module, symbol)
        });
        Ok(())
    }

    fn drop_unreachable(&self, module: &mut Module) {
        link::drop_unreachable(module, |module, symbol| link::is_root(module, symbol) || self.is_kept(module, symbol));
    }

    fn optimize(&mut self, module: &mut Module) -> Result<(), Diagnostics> {
        let options = &self.compiler.options;
        let remarks = self.observer.as_ref().is_some_and(|observer| observer.wants_remarks());
        let settings = opt::Settings { level: options.level, fast_math: options.fast_math, remarks };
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
        self.coroutines.extend(report.coroutines.into_iter().map(|(name, bytes)| CoroutineInfo::new(name, bytes)));
        Ok(())
    }

    fn show(&mut self, stage: Stage, module: &Module) {
        if let Some(observer) = &mut self.observer {
            observer.after_stage(stage, module);
        }
    }
}
