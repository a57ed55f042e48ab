//! A function's header in the text form, such as `kernel @scale(%data: ptr) workgroup_size(64, 1, 1)`.

use crate::{Outcome, refuse};
use warpline::Diagnostic;
use warpline::ir::{self, Function, Module, Str};

/// The name of the text that is parsed. No header's origin can be taken for it.
const NO_FILE: &str = "\0";

/// The function that `header` describes, with no body, and with its strings in `module`.
pub fn parse(module: &mut Module, header: &str) -> Outcome<Function> {
    let explain = |error: Diagnostic| error.at(None).note(format!("in the header `{header}`"), None);
    let text = format!("wir 1\n{} {{\nunreachable\n}}", header.trim());
    let parsed = ir::parse(NO_FILE, &text).and_then(|parsed| ir::verify(&parsed).map(|()| parsed));
    let parsed = parsed.map_err(|errors| errors.into_iter().take(1).map(explain).collect::<warpline::Diagnostics>())?;
    let (&[func], None) = (&Vec::from_iter(parsed.function_ids())[..], parsed.global_ids().next()) else {
        return refuse(format!("`{header}` is not one function's header"), "write it as `func @f(i32) -> i32`");
    };
    let mut copy =
        |text| parsed.get_str(text).filter(|&text| text != NO_FILE).map_or(Str::NONE, |it| module.intern(it));
    let mut function = parsed[func].clone().with_name(copy(parsed[func].name()));
    function.params.iter_mut().for_each(|param| param.name = copy(param.name));
    function.file = copy(function.file);
    function.line = function.file.some().map_or(0, |_| function.line);
    function.body = Default::default();
    Ok(function)
}
