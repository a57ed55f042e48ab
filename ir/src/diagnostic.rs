//! Errors and remarks, as plain data that outlives the module.

use serde::ser::{Serialize, SerializeStruct, Serializer};
use std::fmt;

/// A position in a named file. Lines and columns count from 1; 0 is unknown.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The file's name, as it was given.
    pub file: String,
    /// The line.
    pub line: u32,
    /// The column, in bytes.
    pub column: u32,
}

impl Place {
    /// A position in `file`.
    pub fn new(file: impl Into<String>, line: u32, column: u32) -> Self {
        Self { file: file.into(), line, column }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        [self.line, self.column].iter().take_while(|&&n| n != 0).try_for_each(|n| write!(f, ":{n}"))
    }
}

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// The job failed.
    Error,
    /// A decision of the compiler, explained.
    Remark,
    /// The job went on, but the program may be at fault.
    Warning,
}

impl Severity {
    /// The word that starts its message.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Remark => "remark",
            Self::Warning => "warning",
        }
    }
}

/// A further fact about a diagnostic, such as one step of a call chain.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Note {
    /// The fact.
    pub message: String,
    /// Where it applies.
    pub place: Option<Place>,
}

/// One error, warning or remark: the place, the cause, and what to do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// The cause.
    pub message: String,
    /// Where.
    pub place: Option<Place>,
    /// Other places and facts.
    pub notes: Vec<Note>,
    /// The way out.
    pub help: Option<String>,
}

impl Diagnostic {
    /// An error with this cause.
    pub fn error(message: impl Into<String>) -> Self {
        Self { severity: Severity::Error, message: message.into(), place: None, notes: Vec::new(), help: None }
    }

    /// A remark.
    pub fn remark(message: impl Into<String>) -> Self {
        Self { severity: Severity::Remark, ..Self::error(message) }
    }

    /// Says where.
    pub fn at(mut self, place: impl Into<Option<Place>>) -> Self {
        self.place = place.into();
        self
    }

    /// Adds a fact, with its place if it has one.
    pub fn note(mut self, message: impl Into<String>, place: impl Into<Option<Place>>) -> Self {
        self.notes.push(Note { message: message.into(), place: place.into() });
        self
    }

    /// Says what to do.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = |place: &Option<Place>| place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default();
        write!(f, "{}{}: {}", prefix(&self.place), self.severity.name(), self.message)?;
        for note in &self.notes {
            write!(f, "\n  {}note: {}", prefix(&note.place), note.message)?;
        }
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

/// Its fields, and as `text` all of them written out. Every binding and the command line show this one shape.
impl Serialize for Diagnostic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut record = serializer.serialize_struct("Diagnostic", 6)?;
        record.serialize_field("severity", &self.severity)?;
        record.serialize_field("message", &self.message)?;
        record.serialize_field("place", &self.place)?;
        record.serialize_field("notes", &self.notes)?;
        record.serialize_field("help", &self.help)?;
        record.serialize_field("text", &self.to_string())?;
        record.end()
    }
}

/// Every error that a job found. This is the error type of the whole compiler.
#[derive(Clone, Default, PartialEq, Eq, serde::Serialize)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// Adds one.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        self.0.push(diagnostic);
    }

    /// `Ok` if there are none.
    pub fn into_result(self) -> Result<(), Diagnostics> {
        if self.0.is_empty() { Ok(()) } else { Err(self) }
    }
}

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl Extend<Diagnostic> for Diagnostics {
    fn extend<I: IntoIterator<Item = Diagnostic>>(&mut self, diagnostics: I) {
        self.0.extend(diagnostics);
    }
}

impl FromIterator<Diagnostic> for Diagnostics {
    fn from_iter<I: IntoIterator<Item = Diagnostic>>(diagnostics: I) -> Self {
        Self(Vec::from_iter(diagnostics))
    }
}

impl IntoIterator for Diagnostics {
    type Item = Diagnostic;
    type IntoIter = std::vec::IntoIter<Diagnostic>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(i, d)| write!(f, "{}{d}", if i == 0 { "" } else { "\n" }))
    }
}

/// As `Display`, so that `unwrap` and `?` in `main` show something readable.
impl fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostics {}
