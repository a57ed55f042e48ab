//! The comments by which WGSL links.

use crate::naga_in::{Extras, Outcome, Places};
use naga::Span;

/// Finds the functions that follow `// @import` and `// @export`.
pub(in crate::naga_in) fn read<'a>(text: &'a str, places: &Places) -> Outcome<Extras<'a>> {
    let mut extras = Extras { is_wgsl: true, ..Extras::default() };
    for (mark, names) in [("@import", &mut extras.imports), ("@export", &mut extras.exports)] {
        let mut rest = text;
        while let Some(found) = memchr::memmem::find(rest.as_bytes(), mark.as_bytes()) {
            let (at, before) = ((text.len() - rest.len() + found) as u32, rest[..found].trim_end_matches([' ', '\t']));
            rest = rest[found + mark.len()..].trim_start_matches([' ', '\t', '\r']);
            if !before.ends_with("//") || !(rest.is_empty() || rest.starts_with('\n')) {
                continue;
            }
            let is_code = |line: &str| !line.is_empty() && !line.starts_with("//") && line != "@must_use";
            let skipped = rest.split_inclusive('\n').take_while(|line| !is_code(line.trim()));
            rest = &rest[skipped.map(str::len).sum()..];
            let head = rest.lines().next().and_then(|line| line.split_once('(')).unwrap_or_default().0;
            match Vec::from_iter(head.split_whitespace())[..] {
                ["fn", name] | ["@must_use", "fn", name] => _ = names.insert(name),
                _ => {
                    let message = format!("no function follows `{mark}`");
                    return Err(places.error(Span::new(at, at + 1), message, "put it on the line above `fn`"));
                }
            }
        }
    }
    Ok(extras)
}
