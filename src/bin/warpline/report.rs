//! Showing diagnostics: to people with their source lines, and to programs as JSON.

use crate::inputs::Sources;
use clap::ValueEnum;
use serde_json::json;
use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use warpline::{Diagnostic, Place, Severity};

/// More errors than this are counted, not shown.
const MAX_ERRORS: usize = 50;
/// How many characters of a long line are shown on each side of the caret.
const CONTEXT: usize = 100;

/// Writes to standard error. If that is closed there is nobody to tell.
pub fn to_stderr(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Style {
    Text,
    Json,
}

impl Style {
    /// Writes diagnostics to standard error.
    pub fn print(self, diagnostics: &[Diagnostic], sources: &Sources) {
        match self {
            Self::Text => print_text(diagnostics, sources),
            Self::Json => diagnostics.iter().for_each(|diagnostic| to_stderr(&format!("{}\n", json!(diagnostic)))),
        }
    }
}

/// In colour if standard error is a terminal.
fn print_text(diagnostics: &[Diagnostic], sources: &Sources) {
    let colour = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut printer = Printer { sources, lines: BTreeMap::new(), colour };
    let mut errors = 0;
    for diagnostic in diagnostics {
        errors += usize::from(diagnostic.severity == Severity::Error);
        if errors <= MAX_ERRORS {
            printer.diagnostic(diagnostic);
        }
    }
    if errors > MAX_ERRORS {
        to_stderr(&format!("and {} more errors\n", errors - MAX_ERRORS));
    }
}

struct Printer<'a> {
    sources: &'a Sources,
    /// The lines of each source that has been shown.
    lines: BTreeMap<&'a str, Vec<&'a str>>,
    colour: bool,
}

impl Printer<'_> {
    fn diagnostic(&mut self, diagnostic: &Diagnostic) {
        let colour = match diagnostic.severity {
            Severity::Error => 31,
            Severity::Warning => 33,
            _ => 34,
        };
        let label = self.paint(diagnostic.severity.name(), colour);
        self.message(&label, &diagnostic.message, diagnostic.place.as_ref());
        for note in &diagnostic.notes {
            self.message(&self.paint("note", 36), &note.message, note.place.as_ref());
        }
        if let Some(help) = &diagnostic.help {
            self.message(&self.paint("help", 32), help, None);
        }
    }

    fn paint(&self, text: &str, ansi_colour: u8) -> String {
        if self.colour { format!("\x1b[1;{ansi_colour}m{text}\x1b[0m") } else { text.into() }
    }

    fn message(&mut self, label: &str, message: &str, place: Option<&Place>) {
        let prefix = place.map(|place| format!("{place}: ")).unwrap_or_default();
        to_stderr(&format!("{}{label}: {}\n", printable(&prefix), printable(message)));
        if let Some(excerpt) = place.and_then(|place| self.excerpt(place)) {
            to_stderr(&excerpt);
        }
    }

    /// The line, and a caret under the column. Only files that the command named are shown.
    fn excerpt(&mut self, place: &Place) -> Option<String> {
        let source = self.sources.named(&place.file)?;
        let lines = self.lines.entry(source.name()).or_insert_with(|| source.text().lines().collect());
        let line = *lines.get((place.line as usize).checked_sub(1)?)?;
        let indent = line.len() - line.trim_start().len();
        let column = (place.column as usize).checked_sub(1).unwrap_or(indent);
        let (before, after) = line.split_at(line.floor_char_boundary(column));
        let start = before.char_indices().rev().nth(CONTEXT).map_or(0, |(start, _)| start);
        let end = after.char_indices().nth(CONTEXT).map_or(after.len(), |(end, _)| end);
        let dots = |cut| if cut { "..." } else { "" };
        let before = printable(&format!("{}{}", dots(start > 0), &before[start..]));
        let after = printable(&format!("{}{}", &after[..end], dots(end < after.len())));
        let (padding, caret) = (" ".repeat(before.chars().count()), self.paint("^", 32));
        let gutter = format!("{:>5}", place.line);
        Some(format!("{gutter} | {before}{after}\n{} | {padding}{caret}\n", " ".repeat(gutter.len())))
    }
}

/// Keeps an input's control characters from reaching the terminal, and the caret in its column.
fn printable(text: &str) -> String {
    text.replace('\t', "    ").replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}
