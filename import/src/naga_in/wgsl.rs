//! Reading WGSL, and the comments by which it links.

use super::{Extras, Options, Outcome, Places, limits, translate};
use naga::Span;
use naga::front::wgsl::ParseError;
use std::borrow::Cow;
use warpline_ir::{Diagnostic, Diagnostics, Module};

/// Imports WGSL text. The module is not yet verified.
pub fn import_wgsl(file: &str, text: &str, options: &Options) -> Result<Module, Diagnostics> {
    let places = Places::new(file, Some(text));
    let import = || {
        let (nesting, extras) = (limits::wgsl::measure(text, &places)?, read_marks(text, &places)?);
        let parse = || {
            let source = naga::front::wgsl::parse_str(&without_subgroup_directives(text));
            source.map_err(|error| describe(&error, text, &places))
        };
        nesting.import(&places, parse, |source| translate(source, &places, &extras, options))
    };
    import().map_err(|error| (*error).into())
}

/// Finds the functions that follow `// @import` and `// @export`.
fn read_marks<'a>(text: &'a str, places: &Places) -> Outcome<Extras<'a>> {
    let mut extras = Extras { is_wgsl: true, ..Extras::default() };
    for (mark, names) in [("@import", &mut extras.imports), ("@export", &mut extras.exports)] {
        for at in memchr::memmem::find_iter(text.as_bytes(), mark) {
            let (before, after) = (text[..at].trim_end_matches([' ', '\t']), &text[at + mark.len()..]);
            let (remark, rest) = after.split_once('\n').unwrap_or((after, ""));
            if !before.ends_with("//") || !remark.trim().is_empty() {
                continue;
            }
            let is_code = |line: &&str| !line.is_empty() && !line.starts_with("//") && *line != "@must_use";
            let header = rest.lines().map(str::trim).find(is_code).and_then(|line| line.split_once('('));
            match header.map(|(head, _)| Vec::from_iter(head.split_whitespace())).as_deref() {
                Some(["fn", name] | ["@must_use", "fn", name]) => names.push(*name),
                _ => {
                    let (span, message) =
                        (Span::new(at as u32, at as u32 + 1), format!("no function follows `{mark}`"));
                    return Err(places.error(span, message, "put it on the line above `fn`"));
                }
            }
        }
    }
    Ok(extras)
}

/// Blanks what Chromium needs for subgroups, and naga refuses. Every other byte keeps its place.
fn without_subgroup_directives(text: &str) -> Cow<'_, str> {
    let mut result = Cow::Borrowed(text);
    for at in memchr::memmem::find_iter(text.as_bytes(), "subgroups") {
        let start = text[..at].rfind(['\n', ';']).map_or(0, |at| at + 1);
        let Some(list) = text[start..].trim_start().strip_prefix("enable") else { continue };
        let Some((list, rest)) = list.split_once(';').filter(|_| list.starts_with([' ', '\t'])) else { continue };
        let others = Vec::from_iter(list.split(',').map(str::trim).filter(|name| !["subgroups", ""].contains(name)));
        let kept = if others.is_empty() { String::new() } else { format!("enable {};", others.join(",")) };
        let width = text.len() - rest.len() - start;
        result.to_mut().replace_range(start..start + width, &format!("{kept:width$}"));
    }
    result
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
