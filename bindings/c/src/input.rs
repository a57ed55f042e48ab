//! What is compiled.

use crate::boundary::{array, given, produce, string};
use crate::error::WarplineError;
use crate::module::WarplineModule;
use std::ffi::{c_char, c_void};
use warpline::Source;
use warpline_bindings::Unit;

/// Something to compile, link or use as a library. It never changes, and can be used many times.
pub struct WarplineInput(pub Unit);

/// LLVM IR, `.wir` or WGSL text, bitcode or SPIR-V. Diagnostics show `name`, whose extension gives the language; without
/// one the contents do. It is parsed when it is used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_input_from_bytes(
    name: *const c_char,
    bytes: *const c_void,
    size: usize,
    out: *mut *mut WarplineInput,
) -> Option<Box<WarplineError>> {
    unsafe {
        produce(out, || {
            let (name, bytes) = (string(name, "name")?, array(bytes.cast::<u8>(), size, "bytes")?);
            Ok(WarplineInput(Source::from_reader(name, bytes)?.into()))
        })
    }
}

/// The contents of a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_input_from_file(
    path: *const c_char,
    out: *mut *mut WarplineInput,
) -> Option<Box<WarplineError>> {
    unsafe { produce(out, || Ok(WarplineInput(Source::read(string(path, "path")?)?.into()))) }
}

/// A copy of a module as it is now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_input_from_module(
    module: Option<&WarplineModule>,
    out: *mut *mut WarplineInput,
) -> Option<Box<WarplineError>> {
    unsafe { produce(out, || given(module, "module")?.shared.to_unit().map(WarplineInput)) }
}

/// Frees an input.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_input_free(input: Option<Box<WarplineInput>>) {
    drop(input);
}
