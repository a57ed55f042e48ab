//! A front end's callbacks.

use crate::artifact::WarplineArtifact;
use crate::boundary::{array, attempt, c_string, given};
use crate::builder::{WarplineBuilder, WarplineHandle};
use crate::error::WarplineError;
use crate::module::WarplineModule;
use crate::record::WarplineRecord;
use std::ffi::{c_char, c_void};
use warpline::ir::{Builder, Module, Str, Value};
use warpline::{Artifact, Hooks, Job};
use warpline_bindings::{Compiled, JobRecord, Outcome, SharedBuilder, SharedModule, no_resolver};

/// A hook that gets a module, and may change it.
pub type WarplineModuleHook =
    Option<unsafe extern "C" fn(user: *mut c_void, module: &mut WarplineModule) -> Option<Box<WarplineError>>>;

/// Defines a deferred function in `module`. `job` has `key`, `name`, `params`, `results`, `is_kernel`, and the `header`
/// to give `warpline_module_define`.
pub type WarplineJobHook = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        job: &WarplineRecord,
        module: &mut WarplineModule,
    ) -> Option<Box<WarplineError>>,
>;

/// Writes what a `raise` does. If the builder's block is left open, the runtime reports the message and traps.
pub type WarplineRaiseHook = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        module: &mut WarplineModule,
        builder: &mut WarplineBuilder,
        format: *const c_char,
        args: *const WarplineHandle,
        count: usize,
    ) -> Option<Box<WarplineError>>,
>;

/// Writes an `alloc`, and sets `*address` to a `ptr` that is aligned to 16. If that stays 0, the runtime allocates.
pub type WarplineAllocHook = Option<
    unsafe extern "C" fn(
        user: *mut c_void,
        module: &mut WarplineModule,
        builder: &mut WarplineBuilder,
        bytes: WarplineHandle,
        address: &mut WarplineHandle,
    ) -> Option<Box<WarplineError>>,
>;

/// A hook that gets the code.
pub type WarplineArtifactHook =
    Option<unsafe extern "C" fn(user: *mut c_void, artifact: &WarplineArtifact) -> Option<Box<WarplineError>>>;

/// A front end's callbacks. They run on the thread that compiles. Each returns NULL, or an error that ends the build
/// and is then no longer the hook's to free. None may throw or `longjmp` out. Setting one to NULL removes it.
#[derive(Default)]
pub struct WarplineHooks {
    user: *mut c_void,
    cache_key: Option<Vec<u8>>,
    setup_module: WarplineModuleHook,
    resolve_deferred: WarplineJobHook,
    finish_module: WarplineModuleHook,
    process_linked_module: WarplineModuleHook,
    emit_raise: WarplineRaiseHook,
    emit_alloc: WarplineAllocHook,
    finish_ir: WarplineModuleHook,
    activate: WarplineArtifactHook,
}

impl WarplineHooks {
    fn call(&self, hook: WarplineModuleHook, module: &mut Module) -> Outcome {
        let Some(hook) = hook else { return Ok(()) };
        lend(module, |module| unsafe { hook(self.user, module) })
    }
}

fn lend(module: &mut Module, hook: impl FnOnce(&mut WarplineModule) -> Option<Box<WarplineError>>) -> Outcome {
    SharedModule::lend(module, |module| WarplineError::outcome(hook(&mut WarplineModule::lent(module))))
}

/// `hook` gets a handle for each of `values`, and a place for the handle of its result.
fn lend_builder(
    module: &mut Module,
    builder: &mut Builder,
    values: &[Value],
    hook: impl FnOnce(
        &mut WarplineModule,
        &mut WarplineBuilder,
        &[WarplineHandle],
        &mut WarplineHandle,
    ) -> Option<Box<WarplineError>>,
) -> Outcome<Option<Value>> {
    SharedBuilder::lend(module, builder, values, |module, builder, values| {
        let (mut builder, mut result) = (WarplineBuilder::lent(builder), 0);
        WarplineError::outcome(hook(&mut WarplineModule::lent(module), &mut builder, values, &mut result))?;
        builder.so_far.map(|()| (result != 0).then_some(result))
    })
}

impl Hooks for &WarplineHooks {
    fn cache_key(&self) -> Option<Vec<u8>> {
        self.cache_key.clone()
    }

    fn setup_module(&mut self, module: &mut Module) -> Outcome {
        self.call(self.setup_module, module)
    }

    fn resolve_deferred(&mut self, job: &Job, module: &mut Module) -> Outcome {
        let hook = self.resolve_deferred.ok_or_else(|| no_resolver(job))?;
        let job = WarplineRecord::of(&JobRecord::from(job));
        lend(module, |module| unsafe { hook(self.user, &job, module) })
    }

    fn finish_module(&mut self, module: &mut Module) -> Outcome {
        self.call(self.finish_module, module)
    }

    fn process_linked_module(&mut self, module: &mut Module) -> Outcome {
        self.call(self.process_linked_module, module)
    }

    fn emit_raise(&mut self, module: &mut Module, builder: &mut Builder, format: Str, args: &[Value]) -> Outcome {
        let Some(hook) = self.emit_raise else { return Ok(()) };
        let format = c_string(&module[format]);
        lend_builder(module, builder, args, |module, builder, args, _| unsafe {
            hook(self.user, module, builder, format.as_ptr(), args.as_ptr(), args.len())
        })
        .map(drop)
    }

    fn emit_alloc(&mut self, module: &mut Module, builder: &mut Builder, bytes: Value) -> Outcome<Option<Value>> {
        let Some(hook) = self.emit_alloc else { return Ok(None) };
        lend_builder(module, builder, &[bytes], |module, builder, given, address| unsafe {
            hook(self.user, module, builder, given[0], address)
        })
    }

    fn finish_ir(&mut self, module: &mut Module) -> Outcome {
        self.call(self.finish_ir, module)
    }

    fn activate(&mut self, artifact: &Artifact) -> Outcome {
        let Some(hook) = self.activate else { return Ok(()) };
        let artifact = Compiled { artifact: artifact.clone(), remarks: Vec::new() }.into();
        WarplineError::outcome(unsafe { hook(self.user, &artifact) })
    }
}

/// Hooks that do nothing so far. Each callback gets `user`, which may be anything.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_hooks_new(user: *mut c_void) -> Box<WarplineHooks> {
    Box::new(WarplineHooks { user, ..WarplineHooks::default() })
}

/// Names all that decides what the hooks do. With a cache it is an error to have no key.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_hooks_set_cache_key(
    hooks: Option<&mut WarplineHooks>,
    key: *const c_void,
    size: usize,
) -> Option<Box<WarplineError>> {
    attempt(|| {
        given(hooks, "hooks")?.cache_key = Some(unsafe { array(key.cast(), size, "key") }?.to_vec());
        Ok(())
    })
}

fn set(hooks: Option<&mut WarplineHooks>, change: impl FnOnce(&mut WarplineHooks)) -> Option<Box<WarplineError>> {
    attempt(|| given(hooks, "hooks").map(change))
}

/// For each deferred job, on its empty module.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_hooks_on_setup_module(
    hooks: Option<&mut WarplineHooks>,
    hook: WarplineModuleHook,
) -> Option<Box<WarplineError>> {
    set(hooks, |hooks| hooks.setup_module = hook)
}

/// Once for each job key.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_hooks_on_resolve_deferred(
    hooks: Option<&mut WarplineHooks>,
    hook: WarplineJobHook,
) -> Option<Box<WarplineError>> {
    set(hooks, |hooks| hooks.resolve_deferred = hook)
}

/// For each input and each job's module, before it is linked.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_hooks_on_finish_module(
    hooks: Option<&mut WarplineHooks>,
    hook: WarplineModuleHook,
) -> Option<Box<WarplineError>> {
    set(hooks, |hooks| hooks.finish_module = hook)
}

/// Exactly once, with all jobs and libraries in, before optimisation.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_hooks_on_process_linked_module(
    hooks: Option<&mut WarplineHooks>,
    hook: WarplineModuleHook,
) -> Option<Box<WarplineError>> {
    set(hooks, |hooks| hooks.process_linked_module = hook)
}

/// For each `raise` that survives optimisation.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_hooks_on_emit_raise(
    hooks: Option<&mut WarplineHooks>,
    hook: WarplineRaiseHook,
) -> Option<Box<WarplineError>> {
    set(hooks, |hooks| hooks.emit_raise = hook)
}

/// For each `alloc` that survives optimisation.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_hooks_on_emit_alloc(
    hooks: Option<&mut WarplineHooks>,
    hook: WarplineAllocHook,
) -> Option<Box<WarplineError>> {
    set(hooks, |hooks| hooks.emit_alloc = hook)
}

/// Once, on the optimised module, before kernels are converted.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_hooks_on_finish_ir(
    hooks: Option<&mut WarplineHooks>,
    hook: WarplineModuleHook,
) -> Option<Box<WarplineError>> {
    set(hooks, |hooks| hooks.finish_ir = hook)
}

/// Once, with the code, on a cache hit too.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_hooks_on_activate(
    hooks: Option<&mut WarplineHooks>,
    hook: WarplineArtifactHook,
) -> Option<Box<WarplineError>> {
    set(hooks, |hooks| hooks.activate = hook)
}

/// Frees hooks, but not `user`.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_hooks_free(hooks: Option<Box<WarplineHooks>>) {
    drop(hooks);
}
