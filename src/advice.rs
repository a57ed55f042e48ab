//! An error's help names what to change as Rust has it, such as `Options::fast_math`. This rewords that for the users
//! of another interface.

use crate::{Diagnostic, Diagnostics};

/// How the caller gives its options.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Interface {
    /// As the flags of the `warpline` command.
    Command,
    /// By the names of the [settings](crate::settings), which the function spells as the caller's language does.
    Named(fn(&str) -> String),
}

/// What help can name: in Rust, as a flag, and as a named option if there is one.
const TERMS: [(&str, &str, Option<&str>); 11] = [
    ("Options::kernels", "--kernel", Some("kernels")),
    ("Options::fast_math", "--fast-math", Some("fast_math")),
    ("Options::specializations", "--specialize NAME=VALUE", Some("specialize")),
    ("Options::defines", "--define", Some("defines")),
    ("Options::packages", "--package NAME=FOLDER", Some("packages")),
    ("Profile::i64 = true", "--enable i64", Some("profile.i64: true")),
    ("Profile::f64 = false", "--disable f64", Some("profile.f64: false")),
    ("Launch::overrides", "--override NAME=VALUE", Some("overrides")),
    ("Launch::shared_bytes", "--shared-bytes", Some("shared_bytes")),
    ("Limits::steps", "--max-steps", Some("max_steps")),
    ("Limits::memory_bytes", "--max-memory", None),
];

/// The same errors, with their help in the words of this interface.
pub fn reword(errors: Diagnostics, interface: Interface) -> Diagnostics {
    let translate = |term: &str| {
        let &(_, flag, name) = TERMS.iter().find(|row| row.0 == term)?;
        match interface {
            Interface::Command => Some(flag.into()),
            Interface::Named(spell) => name.map(spell),
        }
    };
    let reword_help = |mut error: Diagnostic| {
        if let Some(help) = &mut error.help {
            *help = Vec::from_iter(help.split('`').map(|piece| translate(piece).unwrap_or(piece.into()))).join("`");
        }
        error
    };
    errors.into_iter().map(reword_help).collect()
}
