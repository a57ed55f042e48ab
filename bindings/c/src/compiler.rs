//! Compiling and linking.

use crate::artifact::WarplineArtifact;
use crate::boundary::{array, attempt, given, produce, string};
use crate::error::WarplineError;
use crate::hooks::WarplineHooks;
use crate::input::WarplineInput;
use crate::module::WarplineModule;
use std::ffi::c_char;
use std::sync::Arc;
use warpline::{Cache, Hooks};
use warpline_bindings::{Driver, Outcome, Settings, Unit};

/// Options, libraries and a cache. It keeps no state of any one build.
pub struct WarplineCompiler(pub Driver);

/// Artifacts in memory, and optionally in a folder. Compilers with different options can share one.
pub struct WarplineCache(Arc<Cache>);

/// A compiler. `options` is a JSON object, such as `{"target": "ptx", "profile": {"sm": 90}}`; see docs/options.md.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_compiler_new(
    options: *const c_char,
    out: *mut *mut WarplineCompiler,
) -> Option<Box<WarplineError>> {
    unsafe { produce(out, || Ok(WarplineCompiler(Driver::new(&Settings::read(string(options, "options")?)?)?))) }
}

/// Adds a library, from which each build takes only what it declares. Earlier libraries come first.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_compiler_add_library(
    compiler: Option<&mut WarplineCompiler>,
    library: Option<&WarplineInput>,
) -> Option<Box<WarplineError>> {
    attempt(|| given(compiler, "compiler")?.0.add_library(given(library, "library")?.0.clone()))
}

/// Looks each compile up in `cache` first.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_compiler_set_cache(
    compiler: Option<&mut WarplineCompiler>,
    cache: Option<&WarplineCache>,
) -> Option<Box<WarplineError>> {
    attempt(|| {
        given(compiler, "compiler")?.0.set_cache(given(cache, "cache")?.0.clone());
        Ok(())
    })
}

pub unsafe fn units(inputs: *const *mut WarplineInput, count: usize) -> Outcome<Vec<Unit>> {
    let unit = |(position, input): (usize, &*mut WarplineInput)| {
        Ok(given(unsafe { input.as_ref() }, &format!("inputs[{position}]"))?.0.clone())
    };
    unsafe { array(inputs, count, "inputs") }?.iter().enumerate().map(unit).collect()
}

/// Links the inputs, which it does not change, and compiles them. `hooks` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_compile(
    compiler: Option<&WarplineCompiler>,
    inputs: *const *mut WarplineInput,
    count: usize,
    hooks: Option<&WarplineHooks>,
    out: *mut *mut WarplineArtifact,
) -> Option<Box<WarplineError>> {
    let mut hooks = hooks;
    let hooks = hooks.as_mut().map(|hooks| hooks as &mut dyn Hooks);
    unsafe { produce(out, || Ok(given(compiler, "compiler")?.0.compile(&units(inputs, count)?, hooks)?.into())) }
}

/// Only links. The module may still declare symbols. `hooks` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_link(
    compiler: Option<&WarplineCompiler>,
    inputs: *const *mut WarplineInput,
    count: usize,
    hooks: Option<&WarplineHooks>,
    out: *mut *mut WarplineModule,
) -> Option<Box<WarplineError>> {
    let mut hooks = hooks;
    let hooks = hooks.as_mut().map(|hooks| hooks as &mut dyn Hooks);
    unsafe {
        produce(out, || {
            let module = given(compiler, "compiler")?.0.build(&units(inputs, count)?, hooks).link()?;
            Ok(WarplineModule::owned(module.into()))
        })
    }
}

/// Frees a compiler.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_compiler_free(compiler: Option<Box<WarplineCompiler>>) {
    drop(compiler);
}

/// A cache that keeps at most `memory_bytes` in memory, and 1 GiB in `folder` unless that is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_cache_new(
    memory_bytes: usize,
    folder: *const c_char,
    out: *mut *mut WarplineCache,
) -> Option<Box<WarplineError>> {
    unsafe { warpline_cache_new_bounded(memory_bytes, folder, Cache::DEFAULT_FOLDER_BYTES, out) }
}

/// As `warpline_cache_new`, with at most `folder_bytes` in the folder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_cache_new_bounded(
    memory_bytes: usize,
    folder: *const c_char,
    folder_bytes: u64,
    out: *mut *mut WarplineCache,
) -> Option<Box<WarplineError>> {
    unsafe {
        produce(out, || {
            let cache = Cache::in_memory(memory_bytes);
            let cache = if folder.is_null() {
                cache
            } else {
                cache.with_bounded_folder(string(folder, "folder")?, folder_bytes)?
            };
            Ok(WarplineCache(cache.into()))
        })
    }
}

/// Frees a cache. Compilers that have it keep it.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_cache_free(cache: Option<Box<WarplineCache>>) {
    drop(cache);
}
