//! Warpline's C API. `cbindgen.toml` has the rules that every function follows.
//!
//! So that it can grow, callers see no struct's layout: options and results are records with named fields, each hook
//! has a setter, and instructions are templates in the text form.

#![allow(unsafe_code)]
// One contract covers every pointer, and the header states it once.
#![allow(clippy::missing_safety_doc)]

mod artifact;
mod boundary;
mod builder;
mod compiler;
mod error;
mod hooks;
mod input;
mod module;
mod record;
#[cfg(feature = "interp")]
mod runtime;

use std::ffi::c_char;

/// The library's version, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn warpline_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
