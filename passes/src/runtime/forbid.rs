//! Checking that kernels do without what their front end forbids.

use super::callers::Callers;
use super::{FUNCTIONS, heap};
use warpline_ir::{Diagnostic, Diagnostics, Imm, Inst, Module, Op};

/// What no kernel may reach once it is optimised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Forbid {
    /// `raise`, which failed assertions and Rust's panics become too.
    pub exceptions: bool,
    /// `alloc`, which `malloc`, `new` and coroutine frames that are not elided become too.
    pub allocation: bool,
    /// Anything that needs the runtime or its host: `raise`, `trap`, `print`, `alloc`, `free` and the runtime's
    /// functions.
    pub runtime_calls: bool,
}

/// Reports every offence that a kernel can reach, each with its call chain.
pub fn check_forbidden(module: &Module, forbid: Forbid) -> Result<(), Diagnostics> {
    if forbid == Forbid::default() { Ok(()) } else { find_offences(module, forbid) }
}

fn find_offences(module: &Module, forbid: Forbid) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::default();
    let callers = Callers::of(module);
    for func in callers.functions() {
        let body = &module[func].body;
        for value in body.blocks().flat_map(|block| body.insts(block)) {
            if let Some(error) = offence(module, &body[value], forbid) {
                errors.push(callers.explain(module, module.locate(error, func, body, body.loc(value)), func));
            }
        }
    }
    errors.into_result()
}

fn offence(module: &Module, inst: &Inst, forbid: Forbid) -> Option<Diagnostic> {
    let callee = inst.func().map(|func| module.name(func));
    let rule = match inst.op {
        Op::Raise if forbid.exceptions => "exceptions are",
        Op::Alloc | Op::TryAlloc if forbid.allocation => "allocation is",
        Op::Raise | Op::Trap | Op::Print if forbid.runtime_calls => "runtime calls are",
        op if forbid.runtime_calls && heap::function_for(op).is_some() => "runtime calls are",
        _ if forbid.runtime_calls && callee.is_some_and(|name| FUNCTIONS.contains(&name)) => "runtime calls are",
        _ => return None,
    };
    let what = match (inst.imm, callee) {
        (Imm::Text(text), _) => format!("this `{}` of {:?}", inst.op, &module[text]),
        (_, Some(name)) => format!("this call of `{name}`"),
        _ => format!("this `{}`", inst.op),
    };
    let error = Diagnostic::error(format!("{rule} forbidden, but {what} is left after optimisation"));
    Some(error.help("remove it or make it provably unreachable, or lift the restriction"))
}
