//! How a kernel reaches a function, for the notes of an error in it.

use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use warpline_ir::analysis::for_each_reference;
use warpline_ir::{Diagnostic, FuncId, Module, Symbol, Value};

/// A call chain is cut after this many functions.
const MAX_CALLERS: usize = 16;

pub(super) struct Callers {
    /// All that kernels reach, nearest first.
    found: Vec<Symbol>,
    /// Who first refers to a symbol, on a shortest way from a kernel: a global, or a function at an instruction.
    referrers: FxHashMap<Symbol, Option<(Symbol, Value)>>,
}

impl Callers {
    pub fn of(module: &Module) -> Self {
        let mut found: Vec<Symbol> = module.kernels().map(Symbol::Func).collect();
        let mut referrers: FxHashMap<_, _> = found.iter().map(|&kernel| (kernel, None)).collect();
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
                Symbol::Global(global) => {
                    module[global].relocs.iter().for_each(|reloc| reach(reloc.target, Value::NONE))
                }
                Symbol::Func(func) => for_each_reference(&module[func].body, |target, user, _| reach(target, user)),
            }
        }
        Self { found, referrers }
    }

    /// The kernels, and the functions that they reach.
    pub fn functions(&self) -> impl Iterator<Item = FuncId> {
        self.found.iter().filter_map(|&symbol| if let Symbol::Func(func) = symbol { Some(func) } else { None })
    }

    fn referrer(&self, symbol: Symbol) -> Option<(Symbol, Value)> {
        *self.referrers.get(&symbol)?
    }

    /// Adds a note for each call on the way to `func`.
    pub fn explain(&self, module: &Module, mut error: Diagnostic, func: FuncId) -> Diagnostic {
        let mut symbol = Symbol::Func(func);
        for _ in 0..MAX_CALLERS {
            let Some((referrer, user)) = self.referrer(symbol) else { return error };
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
        if self.referrer(symbol).is_some() { error.note("further callers are left out", None) } else { error }
    }
}
