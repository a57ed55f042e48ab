//! Where an instruction came from, and through which calls it was inlined.

use crate::{Dispatch, Scope, Str};

/// A position in a source file. Lines and columns count from 1; 0 is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Loc {
    /// The file and function, in the body's table; [`Scope::NONE`] for the function's own.
    pub scope: Scope,
    /// The line.
    pub line: u32,
    /// The column, in bytes.
    pub column: u32,
}

impl Loc {
    /// A position in the function's own file.
    pub const fn at(line: u32, column: u32) -> Self {
        Self { scope: Scope::NONE, line, column }
    }
}

/// A source function whose code is in this body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct ScopeData {
    /// Its name.
    pub function: Str,
    /// Its file; [`Str::NONE`] if unknown.
    pub file: Str,
    /// The call that it was inlined at, if it was. That call's scope comes earlier in the table.
    pub inlined_at: Option<Loc>,
    /// The function's [`dispatch`](crate::Function::dispatch).
    pub dispatch: Option<Dispatch>,
}

impl ScopeData {
    /// A function of this name in this file.
    pub const fn new(function: Str, file: Str, inlined_at: Option<Loc>) -> Self {
        Self { function, file, inlined_at, dispatch: None }
    }
}
