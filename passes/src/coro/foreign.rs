//! Keeps frames of different layouts apart. LLVM's start with two function pointers, and the states in a module that
//! Warpline split earlier are numbered for that module alone.

use super::mentions_coroutines;
use super::split::RESUME_SUFFIX;
use warpline_ir::{Body, Diagnostic, Diagnostics, FuncId, Module, Op, Str, Type};

/// Fails if a module that uses coroutine operations also has code for frames that are already split.
#[inline(never)]
pub(super) fn refuse_other_layouts(module: &Module) -> Result<(), Diagnostics> {
    let unsplit: Vec<FuncId> =
        module.functions().keys().filter(|&func| mentions_coroutines(&module[func].body)).collect();
    let mut files: Vec<Str> = unsplit.iter().map(|&func| module[func].file).collect();
    files.sort_unstable();
    // LLVM lowers a whole file or none of it, so a look-alike in a file with coroutine operations is ordinary code.
    let is_split = |&func: &FuncId| {
        let (name, function) = (module.name(func), &module[func]);
        let is_piece = [".resume", ".destroy", "NoopCoro_ResumeDestroy"].iter().any(|suffix| name.ends_with(suffix))
            && function.param_types().eq([Type::PTR]);
        name.ends_with(RESUME_SUFFIX)
            || name.starts_with(super::dispatch::PREFIX)
            || (files.binary_search(&function.file).is_err() && (is_piece || resumes_as_llvm_does(&function.body)))
    };
    let (Some(split), Some(&unsplit)) = (module.functions().keys().find(is_split), unsplit.first()) else {
        return Ok(());
    };
    let error = Diagnostic::error(format!(
        "`{}` works on coroutine frames that were split earlier, whose layout differs from that of the coroutines to be split now",
        module.name(split)
    ));
    Err(error
        .at(module.symbol_place(split))
        .note(format!("`{}` uses coroutines that are not split", module.name(unsplit)), module.symbol_place(unsplit))
        .help("give all inputs in one form; for clang, `-Xclang -disable-llvm-passes` leaves coroutines unsplit")
        .into())
}

/// Whether a body calls the first or second word of an object, with that object as the only argument.
fn resumes_as_llvm_does(body: &Body) -> bool {
    body.placed().filter(|&value| matches!(body[value].op, Op::CallIndirect | Op::TailCallIndirect)).any(|call| {
        let &[callee, handle] = body.operands(call) else { return false };
        body[callee].op == Op::Load && body.results(call).len() == 0 && {
            let (base, offset) = crate::opt::split_offset(body, body[callee].args[0]);
            base == handle && matches!(offset.wrapping_add(body[callee].mem().offset.into()), 0 | 8)
        }
    })
}
