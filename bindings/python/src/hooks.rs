//! A front end's methods as the compiler's hooks.

use crate::building;
use crate::errors::detached;
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use std::collections::HashMap;
use warpline::ir::{Builder, Module, Str, Value};
use warpline::{Artifact, Diagnostic, Hooks, Job};
use warpline_bindings::{Handle, JobRecord, Outcome, SharedBuilder, SharedModule, json, no_resolver};

/// The cache key, and by name the hooks that the front end has. The others never take the interpreter's lock.
#[derive(FromPyObject)]
pub struct Callbacks(Option<Vec<u8>>, HashMap<String, Py<PyAny>>);

struct FrontEnd {
    callbacks: Callbacks,
    /// The first exception. No hook is called after it, even where the cache would ask for a failed job again.
    raised: Option<PyErr>,
}

/// Runs a build while other Python threads run. An exception in a hook is raised as it is.
pub fn with_hooks<T: Send>(
    py: Python<'_>,
    callbacks: Option<Callbacks>,
    build: impl FnOnce(Option<&mut dyn Hooks>) -> Outcome<T> + Send,
) -> PyResult<T> {
    let mut front_end = callbacks.map(|callbacks| FrontEnd { callbacks, raised: None });
    let outcome = detached(py, || build(front_end.as_mut().map(|hooks| hooks as &mut dyn Hooks)));
    front_end.and_then(|front_end| front_end.raised).map_or(outcome, Err)
}

impl FrontEnd {
    fn has(&self, hook: &str) -> bool {
        self.callbacks.1.contains_key(hook)
    }

    fn call(&mut self, hook: &str, arguments: impl for<'py> PyCallArgs<'py>) -> Outcome<Option<Handle>> {
        if self.raised.is_none() {
            match Python::attach(|py| self.callbacks.1[hook].bind(py).call1(arguments)?.extract()) {
                Ok(result) => return Ok(result),
                Err(exception) => self.raised = Some(exception),
            }
        }
        Err(Diagnostic::error("a hook raised an exception").into())
    }

    fn show_module(&mut self, hook: &str, module: &mut Module) -> Outcome {
        if !self.has(hook) {
            return Ok(());
        }
        SharedModule::lend(module, |module| self.call(hook, (building::Module(module.clone()),)).map(drop))
    }
}

impl Hooks for FrontEnd {
    fn cache_key(&self) -> Option<Vec<u8>> {
        self.callbacks.0.clone()
    }

    fn setup_module(&mut self, module: &mut Module) -> Outcome {
        self.show_module("setup_module", module)
    }

    fn resolve_deferred(&mut self, job: &Job, module: &mut Module) -> Outcome {
        if !self.has("resolve_deferred") {
            return Err(no_resolver(job));
        }
        let job = json::write(&JobRecord::from(job));
        SharedModule::lend(module, |it| self.call("resolve_deferred", (job, building::Module(it.clone()))).map(drop))
    }

    fn finish_module(&mut self, module: &mut Module) -> Outcome {
        self.show_module("finish_module", module)
    }

    fn process_linked_module(&mut self, module: &mut Module) -> Outcome {
        self.show_module("process_linked_module", module)
    }

    fn emit_raise(&mut self, module: &mut Module, builder: &mut Builder, format: Str, args: &[Value]) -> Outcome {
        if !self.has("emit_raise") {
            return Ok(());
        }
        let format = module[format].to_owned();
        SharedBuilder::lend(module, builder, args, |module, builder, args| {
            let (module, builder) = (building::Module(module.clone()), building::Builder(builder.clone()));
            self.call("emit_raise", (module, builder, format, args.to_vec()))
        })
        .map(drop)
    }

    fn emit_alloc(&mut self, module: &mut Module, builder: &mut Builder, bytes: Value) -> Outcome<Option<Value>> {
        if !self.has("emit_alloc") {
            return Ok(None);
        }
        SharedBuilder::lend(module, builder, &[bytes], |module, builder, given| {
            self.call("emit_alloc", (building::Module(module.clone()), building::Builder(builder.clone()), given[0]))
        })
    }

    fn finish_ir(&mut self, module: &mut Module) -> Outcome {
        self.show_module("finish_ir", module)
    }

    fn activate(&mut self, artifact: &Artifact) -> Outcome {
        if !self.has("activate") {
            return Ok(());
        }
        self.call("activate", (artifact.code.clone(), json::write(&artifact.reflection))).map(drop)
    }
}
