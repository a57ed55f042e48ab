//! Entry points whose crates are not in yet. Replace each with a `pub use` as it lands.
#![allow(missing_docs)]
use warpline_ir::{Body, Diagnostic, Diagnostics, FuncId, Module};

pub fn parse(_: &str, _: &str) -> Result<Module, Diagnostics> {
    Err(Diagnostic::error("no parser yet").into())
}
pub fn import(_: &str, _: &str) -> Result<Module, Diagnostics> {
    Err(Diagnostic::error("no importer yet").into())
}
pub fn verify(_: &Module) -> Result<(), Diagnostics> {
    Ok(())
}
pub fn print(_: &Module) -> String {
    String::new()
}
pub fn print_function(_: &Module, _: FuncId, _: &Body) -> String {
    String::new()
}
