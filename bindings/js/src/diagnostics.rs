//! Diagnostics as exceptions.

use warpline::Diagnostics;
use warpline_bindings::json;

/// The JSON of a list of diagnostics, which JavaScript gets as an exception.
pub type Thrown = String;

pub fn thrown(diagnostics: impl Into<Diagnostics>) -> Thrown {
    json::write(&diagnostics.into())
}
