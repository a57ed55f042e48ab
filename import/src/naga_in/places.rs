//! From naga's byte spans to lines and columns.

use naga::Span;
use warpline_ir::{Diagnostic, Loc, Place};

pub struct Places<'a> {
    pub file: &'a str,
    /// Empty for a binary.
    line_starts: Vec<u32>,
    /// Where the text that spans refer to has a byte that the file has not, in order.
    insertions: Vec<u32>,
}

impl<'a> Places<'a> {
    pub fn new(file: &'a str, text: Option<&str>) -> Self {
        let mut line_starts = Vec::new();
        if let Some(text) = text {
            line_starts.push(0);
            line_starts.extend(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at as u32 + 1));
        }
        Self { file, line_starts, insertions: Vec::new() }
    }

    #[cfg(feature = "wgsl")]
    pub fn with_insertions(self, insertions: Vec<u32>) -> Self {
        Self { insertions, ..self }
    }

    pub fn loc(&self, span: Span) -> Option<Loc> {
        let offset = span.to_range()?.start as u32;
        let offset = offset - self.insertions.partition_point(|&at| at < offset) as u32;
        let line = self.line_starts.partition_point(|&start| start <= offset);
        Some(Loc::at(line as u32, offset - self.line_starts.get(line.checked_sub(1)?)? + 1))
    }

    pub fn line(&self, span: Span) -> u32 {
        self.loc(span).unwrap_or_default().line
    }

    pub fn place(&self, span: Span) -> Option<Place> {
        let loc = self.loc(span).unwrap_or_default();
        Some(Place::new(self.file, loc.line, loc.column))
    }

    pub fn error(&self, span: Span, message: impl Into<String>, help: &str) -> Box<Diagnostic> {
        Diagnostic::error(message).at(self.place(span)).help(help).into()
    }
}
