//! The language's hooks: all that Warpline knows of it.

use crate::generate::{self, Instance};
use crate::random;
use crate::syntax::Program;
use warpline::ir::{self, Axis, Builder, Kernel, Module, Str, Type, Value};
use warpline::{Diagnostics, Hooks, Job};

/// The one input of a build: a deferred kernel that maps the function `name` over an array.
pub fn request(name: &str) -> Result<Module, Diagnostics> {
    let mut module = Module::new();
    let kernel = ir::defer(&mut module, name, &[Type::PTR, Type::I32, Type::PTR, Type::I32], &[])?;
    module[kernel].kernel = Some(Kernel::default());
    Ok(module)
}

pub struct FrontEnd<'a>(pub &'a Program);

impl Hooks for FrontEnd<'_> {
    /// The program's text reaches the build only through jobs, and the cache compares what those make.
    fn cache_key(&self) -> Option<Vec<u8>> {
        Some(b"array language 1".to_vec())
    }

    fn setup_module(&mut self, module: &mut Module) -> Result<(), Diagnostics> {
        module.kernel_state = Some(random::KERNEL_STATE);
        Ok(())
    }

    fn resolve_deferred(&mut self, job: &Job, module: &mut Module) -> Result<(), Diagnostics> {
        let func = job.add_function(module);
        match Instance::from_key(&job.key) {
            Some(instance) => generate::function(self.0, module, func, &instance)?,
            None if job.is_kernel => generate::kernel(module, func, &job.key)?,
            None => random::define_seed(module, func),
        }
        Ok(())
    }

    fn process_linked_module(&mut self, module: &mut Module) -> Result<(), Diagnostics> {
        random::seed_kernels(module)
    }

    fn emit_raise(
        &mut self,
        module: &mut Module,
        b: &mut Builder,
        format: Str,
        args: &[Value],
    ) -> Result<(), Diagnostics> {
        let message = module.intern(&format!("BoundsError in element %d: {}", &module[format]));
        let element = b.global_id(Axis::X);
        b.trap(message, &[&[element], args].concat());
        Ok(())
    }
}
