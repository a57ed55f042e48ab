//! Options in JavaScript's spelling: `workgroupSize` for `workgroup_size`.

use crate::{Outcome, Settings, json};
use serde_json::Value;
use warpline::{Diagnostic, Diagnostics};

/// As [`Settings::read`], with the errors in this spelling too.
pub fn read_settings(options: &str) -> Outcome<Settings> {
    let mut options: Value = json::read("options", options)?;
    respell_keys(&mut options);
    if let Some(profile) = options.get_mut("profile") {
        respell_keys(profile);
    }
    let respell = |errors: Diagnostics| Diagnostics::from_iter(errors.into_iter().map(respell_error));
    let mut settings = Settings::read(&options.to_string()).map_err(respell)?;
    settings.spell = Some(camel_case);
    Ok(settings)
}

fn respell_keys(record: &mut Value) {
    let snake_case = |key: String| {
        let marks =
            key.chars().flat_map(|letter| letter.is_ascii_uppercase().then_some('_').into_iter().chain([letter]));
        String::from_iter(marks).to_ascii_lowercase()
    };
    if let Value::Object(fields) = record {
        *fields = std::mem::take(fields).into_iter().map(|(key, value)| (snake_case(key), value)).collect();
    }
}

/// The names in an error are between backquotes.
fn respell_error(mut error: Diagnostic) -> Diagnostic {
    let pieces = error.message.split('`').enumerate();
    let pieces = pieces.map(|(position, piece)| if position % 2 == 1 { camel_case(piece) } else { piece.into() });
    error.message = Vec::from_iter(pieces).join("`");
    error
}

/// An option's name in JavaScript.
pub fn camel_case(name: &str) -> String {
    let mut words = name.split('_').map(String::from);
    let first = words.next().unwrap_or_default();
    words.fold(first, |name, mut word| {
        word.get_mut(..1).map(str::make_ascii_uppercase);
        name + &word
    })
}
