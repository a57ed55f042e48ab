//! Errors, which are made without a place and get one from the loop over the instructions.

use super::Reader;
use super::binary::{Id, Instruction, string};
use super::ids::Def;
use std::fmt::Display;
use warpline_ir::{Diagnostic, Place};

pub type Error = Box<Diagnostic>;

#[cold]
pub fn invalid(problem: impl Display) -> Error {
    Diagnostic::error(format!("cannot read this SPIR-V: {problem}")).help("check it with `spirv-val`").into()
}

#[cold]
pub fn unsupported(what: impl Display) -> Error {
    refusal(format!("Warpline does not support {what}"), "build the shader without it, or choose another entry point")
}

#[cold]
pub fn refusal(message: impl Into<String>, help: &str) -> Error {
    Diagnostic::error(message).help(help).into()
}

/// A place in the source that the module was compiled from.
#[derive(Clone, Copy)]
pub struct Line {
    /// The `OpString` of the file's name.
    pub file: Id,
    pub line: u32,
    pub column: u32,
}

impl Reader<'_> {
    /// Says which instruction an error is in, unless it has a place already.
    #[cold]
    pub fn locate(&self, mut error: Error, instruction: Instruction, line: Option<Line>) -> Error {
        if error.place.is_some() {
            return error;
        }
        let binary = Place::new(self.file, 0, 0);
        let source = line.and_then(|line| match self.ids.get(line.file) {
            Ok(Def::String(name)) => Some(Place::new(string(name), line.line, line.column)),
            _ => None,
        });
        let note = format!("in the `Op{:?}` at byte {:#x}", instruction.op, 4 * u64::from(instruction.position));
        *error = error.note(note, source.is_some().then(|| binary.clone())).at(source.unwrap_or(binary));
        error
    }
}
