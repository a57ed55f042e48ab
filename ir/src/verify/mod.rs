//! The verifier. It collects every error, takes linear time, and survives handles from other modules and bodies.

mod body;
mod coroutine;
mod interface;
mod symbols;
mod types;

use crate::scratch::Bump;
use crate::{Body, Diagnostics, FuncId, Module};

bitflags::bitflags! {
    /// What the compiler's own forms of the IR may have, and a front end's may not.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Allow: u8 {
        /// The opcodes that passes hand to each other.
        const INTERNAL_OPCODES = 1 << 0;
        /// What a shader has: variables, no parameters though its kernel has some, handles that are constants, and
        /// `bitcast` between an `f16` and the low half of an `i32`.
        const SHADER = 1 << 1;
        /// Uses that their definitions do not dominate, which the structuriser repairs.
        const UNDOMINATED_USES = 1 << 2;
    }
}

/// Checks everything that passes and back ends take for granted.
pub fn verify(module: &Module) -> Result<(), Diagnostics> {
    verify_with(module, Allow::empty())
}

/// As [`verify`], for a module between two passes.
pub fn verify_with(module: &Module, allow: Allow) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::default();
    let mut scratch = Bump::new();
    symbols::check(module, &mut errors);
    for (func, function) in module.functions().iter().filter(|(_, function)| !function.is_declaration()) {
        body::check(module, func, &function.body, allow, &scratch, &mut errors);
        scratch.reset();
    }
    errors.into_result()
}

/// Checks `body` as if it were `func`'s, and allows the opcodes that passes hand to each other.
pub fn verify_body(module: &Module, func: FuncId, body: &Body) -> Result<(), Diagnostics> {
    verify_body_with(module, func, body, Allow::INTERNAL_OPCODES)
}

/// As [`verify_body`], for any of the compiler's forms.
pub fn verify_body_with(module: &Module, func: FuncId, body: &Body, allow: Allow) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::default();
    body::check(module, func, body, allow, &Bump::new(), &mut errors);
    errors.into_result()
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
