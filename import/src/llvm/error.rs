//! The importer's error: one pointer wide, and placed by byte offset until it is reported.

use warpline_ir::{Diagnostic, Place};

pub type Result<T> = std::result::Result<T, Error>;

pub struct Error(Box<(Diagnostic, Option<usize>)>);

impl Error {
    #[cold]
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new((Diagnostic::error(message), None)))
    }

    /// One that already has its place.
    pub fn placed(diagnostic: Diagnostic) -> Self {
        Self(Box::new((diagnostic, None)))
    }

    /// Places it, unless something nearer to the cause already has.
    pub fn at(mut self, offset: usize) -> Self {
        self.0.1.get_or_insert(offset);
        self
    }

    pub fn help(mut self, help: &str) -> Self {
        self.0.0.help = Some(help.into());
        self
    }

    /// Names the function or the variable that it is in, for bitcode, which has no lines.
    pub fn within(mut self, name: &str) -> Self {
        self.0.0.message = format!("in `@{name}`: {}", self.0.0.message);
        self
    }

    pub fn in_file(self, file: &str) -> Diagnostic {
        self.0.0.at(Place::new(file, 0, 0))
    }

    pub fn into_diagnostic(self, file: &str, source: &str) -> Diagnostic {
        let (diagnostic, offset) = *self.0;
        if diagnostic.place.is_some() {
            return diagnostic;
        }
        let before = &source.as_bytes()[..offset.unwrap_or(0).min(source.len())];
        let line = memchr::memchr_iter(b'\n', before).count() + 1;
        let column = before.len() - memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1) + 1;
        diagnostic.at(Place::new(file, line as u32, column as u32))
    }
}

/// Returns an error with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::llvm::error::Error::new(format!($($message)*)))
    };
}
pub(super) use bail;
