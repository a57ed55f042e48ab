//! LLVM IR for NVPTX, as clang, rustc, Numba and Julia write it, in text or in bitcode.
//!
//! There is no syntax tree. One quick scan notes where each top-level entity starts; then each definition is read
//! straight into IR. Types, declarations, attribute groups and metadata are read only when something refers to them.
//! `read` parses text and `bitcode` decodes records. What either means is written once, in `translate`, `code` and
//! `intrinsics`.

mod bitcode;
mod code;
mod error;
mod graph;
mod intrinsics;
mod lexer;
mod read;
mod translate;
mod types;

pub use bitcode::{Bitcode, import_bitcode};

use warpline_ir::{Diagnostic, Diagnostics, Module, Place};

/// Imports `source`. `file` names it in diagnostics and locations.
///
/// Syntax and operand types are checked here. Dominance, and whether a call fits its callee, are the verifier's.
pub fn import(file: &str, source: &str) -> Result<Module, Diagnostics> {
    // Bitcode's magic number is not UTF-8, but this much of it survives a lossy conversion.
    if matches!(source.as_bytes(), [b'B', b'C', 0x80..=0xff, ..]) {
        let error = Diagnostic::error("this is LLVM bitcode, not text").at(Place::new(file, 0, 0));
        return Err(error.help("give its bytes or its path, without decoding it as text").into());
    }
    read::module(file, source).map_err(|error| error.into_diagnostic(file, source).into())
}
