//! Modules.

use crate::boundary::{attempt, c_string, given, produce, produce_raw, string};
use crate::error::WarplineError;
use crate::input::WarplineInput;
use crate::record::WarplineRecord;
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

/// A module's functions and globals as a list, to be freed with `warpline_record_free`. Each has `name`, `is_function`
/// and `linkage`, which is a word of the text form such as "external" or "declare".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_module_symbols(
    module: Option<&WarplineModule>,
    out: *mut *mut WarplineRecord,
) -> Option<Box<WarplineError>> {
    unsafe { produce(out, || Ok(WarplineRecord::of(&given(module, "module")?.shared.symbols()?))) }
}

/// Gives a function or a global a name that no other has. Its uses follow it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_module_rename(
    module: Option<&mut WarplineModule>,
    name: *const c_char,
    new_name: *const c_char,
) -> Option<Box<WarplineError>> {
    attempt(|| unsafe { given(module, "module")?.shared.rename(string(name, "name")?, string(new_name, "new_name")?) })
}

/// Makes a declared function the deferred job `key`, whichever language declared it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_module_defer(
    module: Option<&mut WarplineModule>,
    name: *const c_char,
    key: *const c_char,
) -> Option<Box<WarplineError>> {
    attempt(|| unsafe { given(module, "module")?.shared.defer(string(name, "name")?, string(key, "key")?) })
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
