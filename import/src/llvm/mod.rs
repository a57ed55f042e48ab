//! LLVM IR text for NVPTX, as clang, rustc, Numba and Julia write it.
//!
//! There is no syntax tree. One quick scan notes where each top-level entity starts; then each definition is read
//! straight into IR. Types, declarations, attribute groups and metadata are read only when something refers to them.

mod code;
mod error;
mod intrinsics;
mod lexer;
mod read;
mod types;

use warpline_ir::{Diagnostic, Diagnostics, Module, Place};

/// Imports `source`. `file` names it in diagnostics and locations.
///
/// Syntax and operand types are checked here. Dominance, and whether a call fits its callee, are the verifier's.
pub fn import(file: &str, source: &str) -> Result<Module, Diagnostics> {
    if is_bitcode(source.as_bytes()) {
        return Err(bitcode_error(file).into());
    }
    read::module(file, source).map_err(|error| error.into_diagnostic(file, source).into())
}

/// As [`import`], for a file's bytes, which may be bitcode or not text at all.
pub fn import_bytes(file: &str, source: &[u8]) -> Result<Module, Diagnostics> {
    match std::str::from_utf8(source) {
        Ok(text) => import(file, text),
        Err(_) if is_bitcode(source) => Err(bitcode_error(file).into()),
        Err(invalid) => {
            let error = error::Error::new("this is not UTF-8 text").at(invalid.valid_up_to());
            Err(error.into_diagnostic(file, &String::from_utf8_lossy(source)).into())
        }
    }
}

/// Knows the magic number, also after a lossy conversion to text.
fn is_bitcode(bytes: &[u8]) -> bool {
    matches!(bytes, [b'B', b'C', 0x80..=0xff, ..] | [0xde, 0xc0, 0x17, 0x0b, ..])
}

fn bitcode_error(file: &str) -> Diagnostic {
    Diagnostic::error("this is LLVM bitcode, and Warpline reads LLVM IR as text")
        .at(Place::new(file, 0, 0))
        .help("disassemble it with `llvm-dis`, or compile with `-S -emit-llvm`")
}
