//! Restating what naga misreads, or cannot read, in terms that it reads rightly.

use super::tokens::tokens;
use std::borrow::Cow;

pub struct Restated<'a> {
    pub text: Cow<'a, str>,
    /// Where it has a byte that the source has not, in order.
    pub insertions: Vec<u32>,
}

pub fn restate(source: &str) -> Restated<'_> {
    spell_out_zero_vectors(without_subgroup_directive(source))
}

/// Blanks the extension that Chromium needs for subgroups, and naga refuses. Every other byte keeps its place.
fn without_subgroup_directive(source: &str) -> Cow<'_, str> {
    const REFUSED: &[u8] = b"subgroups";
    let (mut text, mut tokens) = (Cow::Borrowed(source), tokens(source.as_bytes()));
    while let Some(keyword @ (b"enable" | b"requires" | b"diagnostic")) = tokens.next() {
        let mut directive = vec![keyword];
        while !matches!(directive[..], [.., b";"])
            && let Some(token) = tokens.next()
        {
            directive.push(token);
        }
        if keyword != b"enable" || !directive.contains(&REFUSED) {
            continue;
        }
        let is_emptied = directive[1..].iter().all(|&token| matches!(token, REFUSED | b"," | b";"));
        for (position, &token) in directive.iter().enumerate() {
            if is_emptied || token == REFUSED || token == b"," && directive[position - 1] == REFUSED {
                let at = token.as_ptr().addr() - source.as_ptr().addr();
                text.to_mut().replace_range(at..at + token.len(), &" ".repeat(token.len()));
            }
        }
    }
    text
}

/// Makes `vec3f(0)` of `vec3f()`. In a constant such as `vec4f(vec3f(), 1).y`, naga counts the latter as one lane.
fn spell_out_zero_vectors(source: Cow<'_, str>) -> Restated<'_> {
    let places = memchr::memmem::find_iter(source.as_bytes(), "()").filter(|&at| ends_in_vector_type(&source[..at]));
    let places = Vec::from_iter(places);
    if places.is_empty() || redeclares_vector_type(&source) {
        return Restated { text: source, insertions: Vec::new() };
    }
    let (mut text, mut insertions, mut copied) = (String::new(), Vec::new(), 0);
    for at in places {
        text.push_str(&source[copied..=at]);
        insertions.push(text.len() as u32);
        text.push('0');
        copied = at + 1;
    }
    Restated { text: (text + &source[copied..]).into(), insertions }
}

fn redeclares_vector_type(source: &str) -> bool {
    let mut pairs = tokens(source.as_bytes()).zip(tokens(source.as_bytes()).skip(1));
    pairs.any(|pair| {
        matches!(
            pair,
            (b"fn" | b"struct" | b"alias", [b'v', b'e', b'c', b'2'..=b'4'] | [b'v', b'e', b'c', b'2'..=b'4', _])
        )
    })
}

fn ends_in_vector_type(text: &str) -> bool {
    let lanes = ["f", "i", "u", "h", "<f32>", "<i32>", "<u32>", "<f16>"];
    let text = lanes.iter().find_map(|lane| text.strip_suffix(lane)).unwrap_or(text);
    let before = text.strip_suffix(['2', '3', '4']).and_then(|text| text.strip_suffix("vec"));
    before
        .is_some_and(|before| before.ends_with(|last: char| last.is_ascii() && !last.is_alphanumeric() && last != '_'))
}
