//! How a front end takes part in a build.

use warpline_ir::{Builder, Diagnostic, Diagnostics, FuncId, Function, Kernel, Linkage, Module, Str, Type, Value};
use warpline_lower::Artifact;

/// A front end's steps in the pipeline, in the order in which they come. Each has a default and can fail.
///
/// What a hook adds is verified, linked and optimised like any other code. It may use thread indices, the kernel
/// state, deferred jobs, libraries and the runtime. A [`FuncId`] or other handle is good only during one call.
///
/// ```
/// use warpline::ir::{Builder, Module, Type};
/// use warpline::{Compiler, Diagnostics, Hooks, Job, Options, Source, Target};
///
/// /// Each job is a function that returns the length of its key.
/// struct Lengths;
///
/// impl Hooks for Lengths {
///     fn resolve_deferred(&mut self, job: &Job, module: &mut Module) -> Result<(), Diagnostics> {
///         let func = job.add_function(module);
///         let mut b = Builder::define(&mut module[func]);
///         let length = b.int(Type::I32, job.key.len() as i64);
///         b.ret(&[length]);
///         Ok(())
///     }
/// }
///
/// let text = r#"wir 1
/// declare func @f() -> i32 deferred("four")
/// kernel @k(%out: ptr) {
///   %length = call @f()
///   store %out, %length
///   return
/// }"#;
/// let (source, compiler) = (Source::new("k.wir", text), Compiler::new(Options::new(Target::Wir)));
/// let artifact = compiler.build([&source]).hooks(&mut Lengths).compile()?;
/// assert!(artifact.text().is_some_and(|text| text.contains(", i32 4")));
/// # Ok::<(), Diagnostics>(())
/// ```
pub trait Hooks {
    /// Names all that decides what these hooks do, custom parameters included. With a cache it is an error to have
    /// none. The modules that deferred jobs make need not be named: their contents are compared.
    fn cache_key(&self) -> Option<Vec<u8>> {
        None
    }

    /// Prepares the empty module that a deferred job is about to fill.
    fn setup_module(&mut self, _module: &mut Module) -> Result<(), Diagnostics> {
        Ok(())
    }

    /// Defines the function [`job.name`](Job::name) in `module`. It is asked once for each key.
    fn resolve_deferred(&mut self, job: &Job, _module: &mut Module) -> Result<(), Diagnostics> {
        let error = Diagnostic::error(format!("the front end cannot make the deferred job `{}`", job.key));
        Err(error.help("implement `Hooks::resolve_deferred`").into())
    }

    /// Gets each input and each job's module, before it is linked.
    fn finish_module(&mut self, _module: &mut Module) -> Result<(), Diagnostics> {
        Ok(())
    }

    /// Gets the whole program exactly once: every job and library is in, and nothing is optimised or dropped.
    fn process_linked_module(&mut self, _module: &mut Module) -> Result<(), Diagnostics> {
        Ok(())
    }

    /// Writes what a `raise` that survived optimisation does. `format` and `args` are its message. If the builder's
    /// block is left open, the runtime goes on to report the message and trap.
    fn emit_raise(
        &mut self,
        _module: &mut Module,
        _builder: &mut Builder,
        _format: Str,
        _args: &[Value],
    ) -> Result<(), Diagnostics> {
        Ok(())
    }

    /// Writes an `alloc` that survived optimisation, and returns a generic pointer that is aligned to 16. The
    /// builder's block must be left open. `None` leaves it to the runtime's `warpline_alloc`.
    fn emit_alloc(
        &mut self,
        _module: &mut Module,
        _builder: &mut Builder,
        _bytes: Value,
    ) -> Result<Option<Value>, Diagnostics> {
        Ok(None)
    }

    /// Gets the optimised program, just before its kernels are converted.
    fn finish_ir(&mut self, _module: &mut Module) -> Result<(), Diagnostics> {
        Ok(())
    }

    /// Gets the code, whether it was just compiled or came from the cache: the place to load it onto a device.
    fn activate(&mut self, _artifact: &Artifact) -> Result<(), Diagnostics> {
        Ok(())
    }
}

/// A function that a module has declared as deferred.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Job {
    /// What the front end called the job.
    pub key: String,
    /// The name that the function must have.
    pub name: String,
    /// The types that it must take.
    pub params: Vec<Type>,
    /// The types that it must return.
    pub results: Vec<Type>,
    /// Whether it was declared as a kernel.
    pub is_kernel: bool,
}

impl Job {
    /// Adds the function to `module`, ready for [`Builder::define`].
    pub fn add_function(&self, module: &mut Module) -> FuncId {
        let linkage = if self.is_kernel { Linkage::External } else { Linkage::LinkOnce };
        let mut function = Function::new(module.intern(&self.name), linkage, &self.params, &self.results);
        function.kernel = self.is_kernel.then(Kernel::default);
        module.add_function(function)
    }
}
