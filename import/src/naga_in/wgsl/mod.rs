//! Reading WGSL.

mod marks;
mod normalize;
pub mod tokens;
mod zero_values;

use super::{Options, Places, limits, translate};
use naga::Span;
use naga::front::wgsl::ParseError;
use warpline_ir::{Diagnostic, Diagnostics, Module};

/// Imports WGSL text. The module is not yet verified.
pub fn import_wgsl(file: &str, text: &str, options: &Options) -> Result<Module, Diagnostics> {
    let normalized = normalize::normalize(text);
    let (places, text) = (Places::new(file, Some(text)).with_insertions(normalized.insertions), &*normalized.text);
    let import = || {
        if let Some(at) = normalized.unspellable.map(|at| at as u32) {
            let message = "naga miscounts the lanes of a vector that is made from a zero struct, array or matrix";
            return Err(places.error(Span::new(at, at + 1), message, "take the part with `let` first"));
        }
        let (nesting, extras) = (limits::wgsl::measure(text, &places)?, marks::read(text, &places)?);
        let parse = || naga::front::wgsl::parse_str(text).map_err(|error| describe(&error, text, &places));
        nesting.import(&places, parse, |source| translate(source, &places, &extras, options))
    };
    import().map_err(|error| (*error).into())
}

fn describe(error: &ParseError, text: &str, places: &Places) -> Box<Diagnostic> {
    let mut labels = error.labels();
    let (span, label) = labels.next().unwrap_or((Span::UNDEFINED, ""));
    let at = span.to_range().and_then(|range| text.get(range.start..)).unwrap_or_default();
    if at.starts_with('#') {
        let directive = at.split_whitespace().next().unwrap_or_default();
        let help = "run the shader's preprocessor first; to call a function of another file, use `// @import`";
        return places.error(span, format!("`{directive}` is a preprocessor line, not WGSL"), help);
    }
    if error.notes().any(|note| note.contains("recursion limit")) {
        return places.error(
            span,
            "an expression or a type nests too deeply for naga",
            "name its parts with `let` or `alias`",
        );
    }
    let mut diagnostic = Diagnostic::error(error.message()).at(places.place(span));
    for (span, label) in [(span, label)].into_iter().chain(labels).filter(|(_, label)| !label.is_empty()) {
        if !error.message().contains(label) {
            diagnostic = diagnostic.note(label, places.place(span));
        }
    }
    error.notes().fold(diagnostic, |diagnostic, note| diagnostic.note(note, None)).into()
}
