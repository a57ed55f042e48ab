//! Diagnostics as JSON.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use warpline::{Diagnostic, Diagnostics, Place, Severity};

/// The JSON of a list of diagnostics, which JavaScript gets as an exception.
pub type Thrown = String;

pub fn thrown(diagnostics: impl Into<Diagnostics>) -> Thrown {
    list(&diagnostics.into()).to_string()
}

pub fn list(diagnostics: &[Diagnostic]) -> Value {
    diagnostics.iter().map(diagnostic).collect()
}

fn diagnostic(diagnostic: &Diagnostic) -> Value {
    let notes = diagnostic.notes.iter().map(|note| json!({ "message": note.message, "place": place(&note.place) }));
    json!({
        "severity": if diagnostic.severity == Severity::Error { "error" } else { "remark" },
        "message": diagnostic.message,
        "place": place(&diagnostic.place),
        "notes": Value::from_iter(notes),
        "help": diagnostic.help,
        "text": diagnostic.to_string(),
    })
}

fn place(place: &Option<Place>) -> Option<Value> {
    place.as_ref().map(|place| json!({ "file": place.file, "line": place.line, "column": place.column }))
}

/// Reads a record that the user gave as `what`. They never saw its JSON, so an error has no position in that.
pub fn read<T: DeserializeOwned>(what: &str, json: &str) -> Result<T, Thrown> {
    serde_json::from_str(json).map_err(|error| {
        let (cause, position) = (error.to_string(), format!(" at line {} column {}", error.line(), error.column()));
        thrown(Diagnostic::error(format!("invalid {what}: {}", cause.trim_end_matches(&position))))
    })
}
