//! Measuring WGSL text in one pass over its bytes. A bound may be too high, but never too low.

use super::constants::Constants;
use super::{MAX_COMPOSITES, MAX_LEVELS, MAX_LINKS, Nesting, too_deep, too_many_composites};
use crate::naga_in::wgsl::tokens::{skip_blanks, skip_string};
use crate::naga_in::{Outcome, Places};
use naga::Span;

/// The most operators in one function, or outside all of them. naga takes time for them that is quadratic.
const MAX_OPERATORS: usize = 50_000;

/// The inside of a pair of brackets or braces, or the whole text. It is a list of items: arguments or statements.
#[derive(Clone, Copy, Default)]
struct Group {
    /// The depth of the deepest item that has ended.
    deepest: usize,
    /// The current item's operators, each of which may hold all the others.
    operators: usize,
    /// The depth of the deepest group in the current item.
    inner: usize,
    /// How many `else` have led to the current item.
    elses: usize,
    /// How many `<` are open. Commas between them part a type's arguments, and end no item.
    templates: usize,
}

impl Group {
    fn depth(&self) -> usize {
        self.deepest.max(self.elses + self.operators + self.inner)
    }

    fn end_item(&mut self) {
        *self = Self { deepest: self.depth(), ..Self::default() };
    }
}

/// How deeply naga may recurse for this text. It is an error if that, or any other limit, is exceeded.
pub fn measure(text: &str, places: &Places) -> Outcome<Nesting> {
    let (mut nesting, mut group, mut outer) = (Nesting::default(), Group::default(), Vec::new());
    // Arrays side by side in one statement add only one level of type, so each depth counts once there.
    let mut array_depths = 0u128;
    let (mut outside, mut in_function) = (0, 0);
    let mut constants = Constants::default();
    let mut rest = skip_blanks(text.as_bytes());
    while let [first, ref after @ ..] = *rest {
        let (mut after, at) = (after, (text.len() - rest.len()) as u32);
        match first {
            b'a' if is_keyword(rest, b"array") => {
                let bit = 1u128.checked_shl((outer.len() + group.templates) as u32).unwrap_or(0);
                nesting.composites += usize::from(array_depths & bit == 0);
                array_depths |= bit;
            }
            b's' if is_keyword(rest, b"struct") => {
                nesting.composites += 1;
                constants.note_type(&rest["struct".len()..]);
            }
            b'a' if is_keyword(rest, b"alias") => constants.note_type(&rest["alias".len()..]),
            b'c' if is_keyword(rest, b"const") => constants.note(&rest["const".len()..], outer.is_empty()),
            b'f' if outer.is_empty() && is_keyword(rest, b"fn") => in_function = 0,
            b'/' if matches!(after, [b'/' | b'*', ..]) => after = skip_blanks(rest),
            b'"' => after = skip_string(after),
            b'{' | b'(' | b'[' => outer.push(std::mem::take(&mut group)),
            b'}' | b')' | b']' => {
                let inner = group.depth() + 1;
                group = outer.pop().unwrap_or(group);
                group.inner = group.inner.max(inner);
                group.operators += usize::from(first == b']');
                if first == b'}' {
                    after = skip_blanks(after);
                    let elses = if after.starts_with(b"else") { group.elses + 1 } else { 0 };
                    group.end_item();
                    group.elses = elses;
                    nesting.links += usize::from(outer.is_empty());
                }
            }
            b',' if group.templates == 0 => group.end_item(),
            b';' => {
                group.end_item();
                array_depths = 0;
                nesting.links += usize::from(outer.is_empty());
            }
            b'<' => (group.operators, group.templates) = (group.operators + 1, group.templates + 1),
            b'>' => (group.operators, group.templates) = (group.operators + 1, group.templates.saturating_sub(1)),
            b'.' if after.first().is_some_and(u8::is_ascii_digit) => {}
            b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'!' | b'~' | b'=' | b'.' => {
                group.operators += 1;
                *if outer.is_empty() { &mut outside } else { &mut in_function } += 1;
                if outside.max(in_function) > MAX_OPERATORS {
                    let message =
                        format!("there are more than {MAX_OPERATORS} operators in one function, or outside any");
                    return Err(places.error(Span::new(at, at + 1), message, "split it into functions or files"));
                }
            }
            _ => {
                rest = after;
                continue;
            }
        }
        nesting.levels = nesting.levels.max(outer.len() + group.depth());
        check(nesting, Span::new(at, at + 1), places)?;
        rest = after;
    }
    constants.check(text, places)?;
    Ok(nesting)
}

#[inline]
fn check(nesting: Nesting, span: Span, places: &Places) -> Outcome {
    if nesting.levels > MAX_LEVELS {
        Err(too_deep(places, span))
    } else if nesting.composites > MAX_COMPOSITES {
        Err(too_many_composites(places, span))
    } else if nesting.links > MAX_LINKS {
        Err(places.error(span, format!("there are more than {MAX_LINKS} declarations"), "split the shader into files"))
    } else {
        Ok(())
    }
}

fn is_keyword(text: &[u8], word: &[u8]) -> bool {
    text.strip_prefix(word).and_then(<[u8]>::first).is_some_and(|&next| !next.is_ascii_alphanumeric() && next != b'_')
}
