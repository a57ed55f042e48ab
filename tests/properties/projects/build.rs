//! Handing a project to the compiler, and running what comes back.

use super::{FUEL, GROUP_SIZE, GROUPS, HOST_WORD, Name, Project, Role, STATE, THREADS};
use crate::common::{bytes, words};
use crate::{Explain, Outcome, interpreted};
use warpline::ir::{self, Module};
use warpline::run::Launch;
use warpline::{Artifact, Build, Compiler, Diagnostics, Hooks, Job, Options, Source, Target, TargetOptions};

/// The name of a kernel's hidden first parameter.
pub const KERNEL_STATE: &str = "kernel_state";

/// Makes the jobs and adds the late code, and notes what it is asked.
pub struct FrontEnd<'a> {
    project: &'a Project,
    pub jobs: Vec<Name>,
    pub linked_modules: usize,
    /// What `finish_ir` got.
    pub optimized_modules: Vec<Module>,
}

impl Hooks for FrontEnd<'_> {
    fn resolve_deferred(&mut self, job: &Job, module: &mut Module) -> Result<(), Diagnostics> {
        let name = job.key.parse().expect("a job's key is its function's number");
        self.jobs.push(name);
        let unit = self.project.units.iter().find(|unit| unit.role == Role::Job(name)).expect("it is deferred");
        *module = ir::parse(&unit.role.file(), &self.project.text(unit, Some(&job.name)))?;
        Ok(())
    }

    fn process_linked_module(&mut self, _: &mut Module) -> Result<(), Diagnostics> {
        self.linked_modules += 1;
        Ok(())
    }

    fn finish_ir(&mut self, module: &mut Module) -> Result<(), Diagnostics> {
        self.optimized_modules.push(module.clone());
        self.project.sources(|role| role == Role::Late).iter().try_for_each(|late| ir::link(module, late.parse()?))
    }
}

impl Project {
    fn sources(&self, has_role: impl Fn(Role) -> bool) -> Vec<Source> {
        let units = self.units.iter().filter(|unit| has_role(unit.role));
        units.map(|unit| Source::new(unit.role.file(), self.text(unit, None))).collect()
    }

    pub fn inputs(&self) -> Vec<Source> {
        self.sources(|role| matches!(role, Role::Input(_)))
    }

    pub fn options(&self, target: TargetOptions) -> Options {
        let mut options = self.settings.options(self.launch(0, false).specialize(target));
        (options.policy, options.keep) = (self.policy, self.keep.iter().map(|&name| self.name(name)).collect());
        options
    }

    /// Builds `inputs` with the project's libraries. Hooks change the compiler's course, so they come only if needed.
    pub fn build<T>(
        &self,
        inputs: &[Source],
        options: Options,
        finish: impl FnOnce(Build) -> Result<T, Diagnostics>,
    ) -> Outcome<(T, Option<FrontEnd<'_>>)> {
        let libraries = self.sources(|role| matches!(role, Role::Library(_)));
        let add = |compiler: Compiler, library: &Source| compiler.with_library(library.parse()?);
        let compiler = libraries.iter().try_fold(Compiler::new(options), add).during("adding a library")?;
        let needs_hooks = self.units.iter().any(|unit| matches!(unit.role, Role::Job(_) | Role::Late));
        let mut front_end = needs_hooks.then(|| FrontEnd {
            project: self,
            jobs: Vec::new(),
            linked_modules: 0,
            optimized_modules: Vec::new(),
        });
        let built = match &mut front_end {
            Some(hooks) => finish(compiler.build(inputs).verify_each_pass().hooks(hooks)),
            None => finish(compiler.build(inputs).verify_each_pass()),
        };
        Ok((built.during("building")?, front_end))
    }

    /// The module that a back end would get.
    pub fn optimized(&self) -> Outcome<(Module, Option<FrontEnd<'_>>)> {
        let built =
            self.build(&self.inputs(), self.options(TargetOptions::new(Target::Wir)), |build| build.optimized())?;
        ir::verify(&built.0).during("verifying").map(|()| built)
    }

    pub fn compile(&self, target: TargetOptions) -> Outcome<Artifact> {
        Ok(self.build(&self.inputs(), self.options(target), |build| build.compile())?.0)
    }

    fn launch(&self, kernel: Name, takes_state: bool) -> Launch {
        let mut launch = Launch::new(self.name(kernel), [GROUPS, 1, 1], [GROUP_SIZE, 1, 1]);
        if takes_state {
            launch.push_bytes(&bytes(STATE));
        }
        launch.push_buffer(bytes([0; THREADS as usize]));
        launch.push_bytes(&bytes([FUEL]));
        launch
    }

    /// Launches each kernel with `run`, and compares its result with the model's.
    fn check_results(
        &self,
        takes_state: impl Fn(&str) -> Option<bool>,
        has_global: impl Fn(&str) -> bool,
        mut run: impl FnMut(Launch) -> Outcome<Launch>,
    ) -> Outcome {
        let written = (0..self.symbols.len()).filter(|&name| self.kind(name).host_writes()).map(|name| self.name(name));
        let globals = Vec::from_iter(
            written.filter(|name| has_global(name)).map(|name| (name, bytes([HOST_WORD; THREADS as usize]))),
        );
        self.kernels().try_for_each(|kernel| {
            let name = self.name(kernel);
            let mut launch = self.launch(kernel, takes_state(&name).ok_or(format!("the kernel `{name}` is gone"))?);
            launch.globals.clone_from(&globals);
            let (got, expected) = (words(&run(launch)?.buffers[0]), self.result(kernel));
            ensure!(got == expected, "a result differs from the model's\n`{name}` gives {got:?}, not {expected:?}");
            Ok(())
        })
    }

    /// Checks that each kernel of a converted module computes what the model says.
    pub fn check_module(&self, module: &Module) -> Outcome {
        self.check_results(
            |kernel| Some(module.get_str(module[module.function_named(kernel)?].params[0].name) == Some(KERNEL_STATE)),
            |global| module.global_named(global).is_some(),
            |launch| interpreted(module, launch).during("running"),
        )
    }

    /// Checks that each kernel of an artifact computes what the model says, when `run` launches it.
    pub fn check_artifact(
        &self,
        artifact: &Artifact,
        mut run: impl FnMut(&Artifact, &mut Launch) -> Outcome,
    ) -> Outcome {
        let reflection = &artifact.reflection;
        self.check_results(
            |kernel| Some(reflection.kernel(kernel)?.params[0].name == KERNEL_STATE),
            |global| reflection.globals.iter().any(|info| info.name == global),
            |mut launch| run(artifact, &mut launch).map(|()| launch),
        )
    }
}
