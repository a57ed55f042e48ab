//! What the C, Python and JavaScript bindings share, so that they take the same options and give the same errors.
//!
//! It is no stable interface. Nothing here trusts its caller: a wrong or stale handle is a diagnostic.

mod builder;
mod driver;
mod job;
pub mod json;
mod module;
mod settings;
pub mod spelling;
mod state;
mod symbols;

pub use builder::{Handle, SharedBuilder};
pub use driver::{Compiled, Driver, Unit};
pub use job::{JobRecord, no_resolver};
pub use module::SharedModule;
pub use settings::Settings;
pub use state::read_state;
pub use symbols::SymbolRecord;

use std::panic::{AssertUnwindSafe, catch_unwind};
use warpline::{Diagnostic, Diagnostics};

/// A value, or every error.
pub type Outcome<T = ()> = Result<T, Diagnostics>;

/// Turns a panic into an error, as no other language can unwind through Rust's frames.
pub fn without_panic<T>(work: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
        let error = Diagnostic::error(format!("internal error: {}", cause.unwrap_or("a panic")));
        Err(error.help("this is a bug in Warpline; please report it with the inputs").into())
    })
}

/// An error with a cause and a way out.
pub fn refuse<T>(cause: impl Into<String>, help: impl Into<String>) -> Outcome<T> {
    Err(Diagnostic::error(cause).help(help).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_is_an_error_and_so_is_any_later_use_of_the_module_that_it_left() {
        let module = SharedModule::default();
        let outcome: Outcome = without_panic(|| module.lock().map(|_held| panic!("lost")));
        assert_eq!(outcome.unwrap_err()[0].message, "internal error: lost");
        assert_eq!(module.print().unwrap_err()[0].message, "an internal error has damaged this module");
    }
}
