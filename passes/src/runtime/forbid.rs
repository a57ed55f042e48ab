//! Checking that kernels do without what their front end forbids.

use super::{FUNCTIONS, heap};
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use warpline_ir::analysis::for_each_reference;
use warpline_ir::{Diagnostic, Diagnostics, FuncId, Imm, Inst, Module, Op, Symbol, Value};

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

/// A call chain is cut after this many functions.
const MAX_CALLERS: usize = 16;

/// Who first refers to a symbol, on a shortest way from a kernel: a global, or a function at an instruction.
type Referrers = FxHashMap<Symbol, Option<(Symbol, Value)>>;

/// Reports every offence that a kernel can reach, each with its call chain.
pub fn check_forbidden(module: &Module, forbid: Forbid) -> Result<(), Diagnostics> {
    if forbid == Forbid::default() { Ok(()) } else { find_offences(module, forbid) }
}

fn find_offences(module: &Module, forbid: Forbid) -> Result<(), Diagnostics> {
    let mut errors = Diagnostics::default();
    let mut found: Vec<Symbol> = module.kernels().map(Symbol::Func).collect();
    let mut referrers: Referrers = found.iter().map(|&kernel| (kernel, None)).collect();
    let mut next = 0;
    while let Some(&symbol) = found.get(next) {
        next += 1;
        let mut reach = |target, user| {
            if let Entry::Vacant(entry) = referrers.entry(target) {
                entry.insert(Some((symbol, user)));
                found.push(target);
            }
        };
        match symbol {
            Symbol::Global(global) => module[global].relocs.iter().for_each(|reloc| reach(reloc.target, Value::NONE)),
            Symbol::Func(func) => {
                let body = &module[func].body;
                for_each_reference(body, |target, user, _| reach(target, user));
                for value in body.blocks().flat_map(|block| body.insts(block)) {
                    if let Some(error) = offence(module, &body[value], forbid) {
                        errors.push(with_callers(
                            module,
                            module.locate(error, func, body, body.loc(value)),
                            func,
                            &referrers,
                        ));
                    }
                }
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

fn with_callers(module: &Module, mut error: Diagnostic, func: FuncId, referrers: &Referrers) -> Diagnostic {
    let mut symbol = Symbol::Func(func);
    for _ in 0..MAX_CALLERS {
        let Some((referrer, user)) = referrers[&symbol] else { return error };
        let name = module.name(symbol);
        match referrer {
            Symbol::Global(global) => {
                let note = format!("the address of `{name}` is in `{}`", module.name(global));
                error = error.note(note, module.symbol_place(global));
            }
            Symbol::Func(caller) => {
                let body = &module[caller].body;
                let mut verb =
                    if body[user].func().map(Symbol::Func) == Some(symbol) { "called from" } else { "used by" };
                let mut inner = name;
                for (outer, place) in module.call_chain(caller, body, body.loc(user)).take(MAX_CALLERS) {
                    error = error.note(format!("`{inner}` is {verb} `{outer}`"), place);
                    (inner, verb) = (outer, "called from");
                }
            }
        }
        symbol = referrer;
    }
    if referrers[&symbol].is_some() { error.note("further callers are left out", None) } else { error }
}
