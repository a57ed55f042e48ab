//! The entry point: a compiler, and one build with it.

use crate::cache::Digest;
use crate::pipeline::{Goal, Pipeline};
use crate::{Cache, Hooks, Input, Observer, Options, Pass, Source};
use std::sync::{Arc, OnceLock};
use warpline_ir::{Diagnostics, Module};
use warpline_lower::Artifact;
use warpline_passes::link::Libraries;
use warpline_passes::runner::Runner;

/// Options, libraries and a cache. It holds no state of any one build, so many threads can use it at once.
#[derive(Clone, Debug)]
pub struct Compiler {
    pub(crate) options: Options,
    pub(crate) libraries: Libraries,
    pub(crate) cache: Option<Arc<Cache>>,
    digest: OnceLock<Digest>,
}

impl Compiler {
    /// A compiler with no libraries and no cache.
    pub fn new(options: Options) -> Self {
        Self { options, libraries: Libraries::default(), cache: None, digest: OnceLock::new() }
    }

    /// Adds a library, from which each build takes only what it declares. Earlier libraries come first.
    pub fn with_library(mut self, library: impl Into<Arc<Module>>) -> Result<Self, Diagnostics> {
        let library = library.into();
        crate::ir::verify(&library)?;
        self.libraries.push(library);
        self.digest.take();
        Ok(self)
    }

    /// As [`with_library`](Self::with_library), from a source. Of LLVM bitcode, each build reads only the functions
    /// that it takes.
    pub fn with_library_source(mut self, library: &Source) -> Result<Self, Diagnostics> {
        let Some(lazy) = library.open_lazily()? else { return self.with_library(library.parse_library()?) };
        self.libraries.push_lazy(lazy);
        self.digest.take();
        Ok(self)
    }

    /// Looks each compile up in `cache` first. Compilers with different options can share one.
    pub fn with_cache(self, cache: impl Into<Arc<Cache>>) -> Self {
        Self { cache: Some(cache.into()), ..self }
    }

    /// Its part of every cache key.
    pub(crate) fn digest(&self) -> Digest {
        *self.digest.get_or_init(|| Digest::of(&(&self.options, &self.libraries)))
    }

    /// What it was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Links the inputs and compiles them.
    pub fn compile<'a>(&'a self, inputs: impl IntoIterator<Item: Into<Input<'a>>>) -> Result<Artifact, Diagnostics> {
        self.build(inputs).compile()
    }

    /// Starts a build that can have hooks or an observer, or stop early.
    pub fn build<'a>(&'a self, inputs: impl IntoIterator<Item: Into<Input<'a>>>) -> Build<'a> {
        let inputs = inputs.into_iter().map(Into::into).collect();
        Build { pipeline: Pipeline::new(self), runner: Runner::default(), inputs }
    }
}

/// One run of the pipeline, made by [`Compiler::build`].
#[must_use]
pub struct Build<'a> {
    pipeline: Pipeline<'a>,
    runner: Runner<'a>,
    inputs: Vec<Input<'a>>,
}

impl<'a> Build<'a> {
    /// Lets a front end take part in the build.
    pub fn hooks(mut self, hooks: &'a mut dyn Hooks) -> Self {
        self.pipeline.hooks = Some(hooks);
        self
    }

    /// Shows the build's progress to `observer`.
    pub fn observer(mut self, observer: &'a mut dyn Observer) -> Self {
        self.runner.observe(observer);
        self
    }

    /// Verifies the IR after each pass, so that a fault in the compiler is an error that names the pass. It makes the
    /// build several times slower.
    pub fn verify_each_pass(mut self) -> Self {
        self.runner.verify_each();
        self
    }

    /// Skips every pass but these, to test them alone: an [`Observer`] sees what each leaves. It is up to the caller
    /// that each gets what it [requires](Pass::description). The result is not cached, and has no code unless the
    /// target's writer is among them.
    pub fn only_passes(mut self, passes: &'a [Pass]) -> Self {
        self.runner.run_only(passes);
        self
    }

    /// Makes the target's code.
    pub fn compile(mut self) -> Result<Artifact, Diagnostics> {
        self.pipeline.compile(self.inputs, &mut self.runner)
    }

    /// Loads the program on a device. The options must be for its target, as [`Options::for_device`] gives them.
    ///
    /// A shader is finished when a launch needs it, so that is when its target's refusals come, and the hook
    /// [`activate`](Hooks::activate) is called only for PTX. The cache is not used: to use it, [`compile`](Self::compile)
    /// and [load the artifact](crate::run::Device::load_artifact).
    #[cfg(feature = "interp")]
    pub fn load(self, device: &crate::run::Device) -> Result<crate::run::Program, Diagnostics> {
        let Self { pipeline, mut runner, inputs } = self;
        pipeline.load_on(device, inputs, &mut runner)
    }

    /// Only links. The module may still declare symbols, and can be an input or a library of a later build.
    pub fn link(mut self) -> Result<Module, Diagnostics> {
        self.pipeline.run(self.inputs, Goal::Linked, &mut self.runner)
    }

    /// The whole program as it was written, for the interpreter: math and the runtime are linked and kernels are
    /// converted, but it is not optimised and its coroutines are not split. `alloc` and `free` stay, for the
    /// interpreter to check, unless hooks or a replaced runtime give them another meaning.
    ///
    /// It is optimised after all if the options forbid anything, or if it has both coroutines and a kernel state.
    pub fn unoptimized(mut self) -> Result<Module, Diagnostics> {
        self.pipeline.run(self.inputs, Goal::Unoptimized, &mut self.runner)
    }

    /// What `warpline run` interprets: the [unoptimised](Self::unoptimized) module at `-O0`, else the
    /// [optimised](Self::optimized) one. Its shaders also tell the interpreter of each index that they clamp.
    pub fn for_interpreter(mut self) -> Result<Module, Diagnostics> {
        self.pipeline.for_interpreter(self.inputs, &mut self.runner)
    }

    /// The module that a back end would get.
    pub fn optimized(mut self) -> Result<Module, Diagnostics> {
        self.pipeline.run(self.inputs, Goal::Optimized, &mut self.runner)
    }
}
