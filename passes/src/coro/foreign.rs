//! Keeps frames of different layouts apart. LLVM's start with two function pointers, and the states in a module that
//! Warpline split earlier are numbered for that module alone.

use super::mentions_coroutines;
use warpline_ir::{Diagnostic, Diagnostics, Dispatch, FuncId, Module};

/// Fails if a module that uses coroutine operations also has code for frames that are already split.
pub(super) fn refuse_other_layouts(module: &Module) -> Result<(), Diagnostics> {
    let is_split = |&func: &FuncId| {
        let function = &module[func];
        // An inlined switch on states is no sign: it is also what a frame leaves behind when it is elided.
        let has_frames = |dispatch| matches!(dispatch, Some(Dispatch::Frames | Dispatch::LlvmFrames));
        function.dispatch == Some(Dispatch::States)
            || has_frames(function.dispatch)
            || function.body.scopes.values().any(|scope| has_frames(scope.dispatch))
    };
    let Some(split) = module.function_ids().find(is_split) else { return Ok(()) };
    let Some(unsplit) = module.function_ids().find(|&func| mentions_coroutines(&module[func].body)) else {
        return Ok(());
    };
    let error = Diagnostic::error(format!(
        "`{}` works on coroutine frames that were split earlier, whose layout differs from that of the coroutines to be split now",
        module.name(split)
    ));
    Err(error
        .at(module.symbol_place(split))
        .note(format!("`{}` uses coroutines that are not split", module.name(unsplit)), module.symbol_place(unsplit))
        .note("what a hook adds after `process_linked_module` comes after the split", None)
        .help("give all inputs in one form; for clang, `-Xclang -disable-llvm-passes` leaves coroutines unsplit")
        .into())
}
