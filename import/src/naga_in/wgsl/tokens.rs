//! As much of WGSL's lexical rules as it takes to look at a text before naga does.

/// Each word, each `.` with the word after it, each string, and each other byte that is no blank or comment.
pub fn tokens(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let start = skip_blanks(rest);
        rest = match start {
            [] => return None,
            [b'.', after @ ..] => skip_word(skip_blanks(after)),
            [b'"', after @ ..] => skip_string(after),
            _ if starts_word(start) => skip_word(start),
            [_, after @ ..] => after,
        };
        Some(&start[..start.len() - rest.len()])
    })
}

/// Whether a text starts with a name, a keyword or a number.
pub fn starts_word(text: &[u8]) -> bool {
    match text {
        [0x80..=0xff, ..] => skip_blanks(text).len() == text.len(),
        [first, ..] => first.is_ascii_alphanumeric() || *first == b'_',
        [] => false,
    }
}

fn skip_word(mut text: &[u8]) -> &[u8] {
    while starts_word(text) {
        text = &text[1..];
    }
    text
}

/// What follows a line end, if the text starts with one of those that WGSL has.
fn after_line_end(text: &[u8]) -> Option<&[u8]> {
    match text {
        [b'\n'..=b'\r', rest @ ..] | [0xc2, 0x85, rest @ ..] | [0xe2, 0x80, 0xa8 | 0xa9, rest @ ..] => Some(rest),
        _ => None,
    }
}

/// What follows any blanks and comments.
pub fn skip_blanks(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b' ' | b'\t', rest @ ..] | [0xe2, 0x80, 0x8e | 0x8f, rest @ ..] => rest,
            [b'/', b'/', rest @ ..] => (0..rest.len()).find_map(|at| after_line_end(&rest[at..])).unwrap_or_default(),
            [b'/', b'*', rest @ ..] => skip_block_comment(rest),
            _ => match after_line_end(text) {
                Some(rest) => rest,
                None => return text,
            },
        };
    }
}

/// Block comments nest.
fn skip_block_comment(mut text: &[u8]) -> &[u8] {
    let mut open = 1;
    while open > 0 {
        (open, text) = match text {
            [b'/', b'*', rest @ ..] => (open + 1, rest),
            [b'*', b'/', rest @ ..] => (open - 1, rest),
            [_, rest @ ..] => (open, rest),
            [] => (0, text),
        };
    }
    text
}

/// From just after the opening quote. naga has strings, for `debugPrintf`.
pub fn skip_string(mut text: &[u8]) -> &[u8] {
    loop {
        text = match text {
            [b'"', rest @ ..] => return rest,
            [b'\\', _, rest @ ..] | [_, rest @ ..] => rest,
            [] => return text,
        };
    }
}
