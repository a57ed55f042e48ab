//! The verifier. It collects every error, takes linear time, and survives handles from other modules and bodies.

mod body;
mod coroutine;
mod symbols;
mod types;

use crate::scratch::Bump;
use crate::{Body, Diagnostics, FuncId, Module};

/// Checks everything that passes and back ends take for granted.
pub fn verify(module: &Module) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::default();
    let mut scratch = Bump::new();
    symbols::check(module, &mut errors);
    for (func, function) in module.functions().iter().filter(|(_, function)| !function.is_declaration()) {
        body::check(module, func, &function.body, Stage::Input, &scratch, &mut errors);
        scratch.reset();
    }
    errors.into_result()
}

/// Checks `body` as if it were `func`'s, and allows the opcodes that passes hand to each other.
pub fn verify_body(module: &Module, func: FuncId, body: &Body) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::default();
    body::check(module, func, body, Stage::Lowering, &Bump::new(), &mut errors);
    errors.into_result()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Input,
    Lowering,
}

/// What is wrong with one thing.
type Checked = Result<(), String>;

/// Leaves a function that returns [`Checked`] with this message, unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($crate::verify::problem(format_args!($($message)*)));
        }
    };
}
use require;

/// Being cold, it moves the code that fails out of the way of the code that checks.
#[cold]
fn problem(message: std::fmt::Arguments) -> String {
    message.to_string()
}

/// "1 argument", "2 arguments".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
