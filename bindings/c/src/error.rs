//! Diagnostics.

use crate::boundary::{c_string, string};
use crate::record::WarplineRecord;
use std::ffi::{CString, c_char};
use std::sync::OnceLock;
use warpline::{Diagnostic, Diagnostics, Place};
use warpline_bindings::Outcome;

/// Every error of one call.
pub struct WarplineError {
    diagnostics: Diagnostics,
    text: CString,
    record: OnceLock<WarplineRecord>,
}

impl WarplineError {
    pub fn new(diagnostics: Diagnostics) -> Box<Self> {
        Box::new(Self { text: c_string(&diagnostics.to_string()), diagnostics, record: OnceLock::new() })
    }

    /// What a callback returned.
    pub fn outcome(error: Option<Box<Self>>) -> Outcome {
        error.map_or(Ok(()), |error| Err(error.diagnostics))
    }
}

/// An error for a hook to return. `file` may be NULL; `line` and `column` count from 1, and 0 is unknown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_error_new(
    message: *const c_char,
    file: *const c_char,
    line: u32,
    column: u32,
) -> Box<WarplineError> {
    let place = unsafe { string(file, "file") }.ok().map(|file| Place::new(file, line, column));
    let error = unsafe { string(message, "message") }.map(|message| Diagnostic::error(message).at(place));
    WarplineError::new(error.map_or_else(|misuse| misuse, Diagnostics::from))
}

/// The errors written out, with their places, notes and help. NULL gives "".
#[unsafe(no_mangle)]
pub extern "C" fn warpline_error_text(error: Option<&WarplineError>) -> *const c_char {
    error.map_or(c"", |error| &error.text).as_ptr()
}

/// The errors as a list. Each has `severity`, `message`, `place` (`file`, `line`, `column`), `notes`, `help` and `text`.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_error_diagnostics(error: Option<&WarplineError>) -> Option<&WarplineRecord> {
    error.map(|error| error.record.get_or_init(|| WarplineRecord::of(&error.diagnostics)))
}

/// Frees an error.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_error_free(error: Option<Box<WarplineError>>) {
    drop(error);
}
