//! Modules.

use crate::boundary::{attempt, c_string, given, produce_raw};
use crate::error::WarplineError;
use crate::input::WarplineInput;
use std::ffi::{CString, c_char};
use warpline_bindings::SharedModule;

/// Functions and globals that can be added to.
pub struct WarplineModule {
    pub shared: SharedModule,
    is_lent: bool,
}

impl WarplineModule {
    pub fn owned(shared: SharedModule) -> Self {
        Self { shared, is_lent: false }
    }

    /// A hook's argument, which is not the caller's to free.
    pub fn lent(shared: &SharedModule) -> Self {
        Self { shared: shared.clone(), is_lent: true }
    }
}

/// An empty module.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_module_new() -> Box<WarplineModule> {
    Box::new(WarplineModule::owned(SharedModule::default()))
}

/// Links all of an input into a module. If the input does not parse or verify, the module is as it was. If linking
/// fails, the module is of no further use.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_module_add(
    module: Option<&mut WarplineModule>,
    input: Option<&WarplineInput>,
) -> Option<Box<WarplineError>> {
    attempt(|| given(module, "module")?.shared.add(given(input, "input")?.0.clone()))
}

/// Removes everything, so that a hook can add a rewritten text in its place.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_module_clear(module: Option<&mut WarplineModule>) -> Option<Box<WarplineError>> {
    attempt(|| given(module, "module")?.shared.clear())
}

/// A module's text form, to be freed with `warpline_string_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_module_print(
    module: Option<&WarplineModule>,
    out: *mut *mut c_char,
) -> Option<Box<WarplineError>> {
    unsafe { produce_raw(out, || Ok(c_string(&given(module, "module")?.shared.print()?).into_raw())) }
}

/// Frees a string that came through `out`, and whose length has not changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_string_free(string: *mut c_char) {
    if !string.is_null() {
        drop(unsafe { CString::from_raw(string) });
    }
}

/// Frees a module. It does nothing to a hook's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_module_free(module: *mut WarplineModule) {
    if unsafe { module.as_ref() }.is_some_and(|module| !module.is_lent) {
        drop(unsafe { Box::from_raw(module) });
    }
}
