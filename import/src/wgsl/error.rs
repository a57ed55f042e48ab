//! Positions in a shader's files, and errors at them.

use std::fmt;
use warpline_ir::{Diagnostic, Loc, Place};

/// An offset in the texts of all the files, laid end to end.
pub type Position = u32;

pub type Outcome<T = ()> = Result<T, Box<Error>>;

pub struct Error {
    at: Position,
    diagnostic: Diagnostic,
    /// Where each of the diagnostic's notes applies.
    noted: Vec<Position>,
}

/// Makes an error at a position, from a format and perhaps `; help`.
macro_rules! error {
    ($at:expr, $format:literal $(, $argument:expr)* $(; $help:expr)?) => {
        $crate::wgsl::error::Error::new($at, format_args!($format $(, $argument)*))$(.help($help))?
    };
}

/// Returns such an error.
macro_rules! fail {
    ($($all:tt)*) => { return Err($crate::wgsl::error::error!($($all)*)) };
}

pub(super) use {error, fail};

impl Error {
    #[cold]
    #[inline(never)]
    pub fn new(at: Position, message: fmt::Arguments) -> Box<Self> {
        Self::of(at, Diagnostic::error(fmt::format(message)))
    }

    /// Gives a diagnostic its place.
    #[cold]
    #[inline(never)]
    pub fn of(at: Position, diagnostic: Diagnostic) -> Box<Self> {
        Box::new(Self { at, diagnostic, noted: Vec::new() })
    }

    #[inline(never)]
    pub fn help(mut self: Box<Self>, help: &str) -> Box<Self> {
        self.diagnostic.help = Some(help.into());
        self
    }

    #[inline(never)]
    pub fn note(mut self: Box<Self>, at: Position, message: &str) -> Box<Self> {
        self.diagnostic = self.diagnostic.note(message, None);
        self.noted.push(at);
        self
    }

    pub fn located(mut self, lines: &mut Lines) -> Diagnostic {
        for (note, &at) in self.diagnostic.notes.iter_mut().zip(&self.noted) {
            note.place = Some(lines.place(at));
        }
        self.diagnostic.at(lines.place(self.at))
    }
}

#[derive(Clone, Copy)]
pub struct File<'a> {
    pub name: &'a str,
    pub text: &'a str,
    pub start: Position,
}

/// Turns positions into lines and columns.
pub struct Lines<'a> {
    /// Each file's name, and the index of its first line.
    files: Vec<(&'a str, usize)>,
    /// Where every line starts, and then a position past all.
    starts: Vec<Position>,
    /// The line that was last asked for, as the next is often the same.
    latest: usize,
    first_of_file: usize,
}

impl<'a> Lines<'a> {
    pub fn new(files: &[File<'a>]) -> Self {
        let mut lines = Self { files: Vec::new(), starts: Vec::new(), latest: 0, first_of_file: 0 };
        for file in files {
            lines.files.push((file.name, lines.starts.len()));
            lines.starts.push(file.start);
            lines.starts.extend(memchr::memchr_iter(b'\n', file.text.as_bytes()).map(|at| file.start + at as u32 + 1));
        }
        lines.starts.push(Position::MAX);
        lines
    }

    pub fn loc(&mut self, at: Position) -> Loc {
        if !(self.starts[self.latest]..self.starts[self.latest + 1]).contains(&at) {
            self.latest = self.starts.partition_point(|&start| start <= at) - 1;
            self.first_of_file = self.latest_file().1;
        }
        Loc::at((self.latest - self.first_of_file) as u32 + 1, at - self.starts[self.latest] + 1)
    }

    fn latest_file(&self) -> (&'a str, usize) {
        self.files[self.files.partition_point(|&(_, first)| first <= self.latest) - 1]
    }

    /// The file's name and the line.
    pub fn line(&mut self, at: Position) -> (&'a str, u32) {
        let line = self.loc(at).line;
        (self.latest_file().0, line)
    }

    fn place(&mut self, at: Position) -> Place {
        let loc = self.loc(at);
        Place::new(self.latest_file().0, loc.line, loc.column)
    }
}
