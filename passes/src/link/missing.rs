//! Reporting symbols that are used but that nothing defines.

use super::{is_root, is_undefined, symbols};
use rustc_hash::FxHashSet;
use warpline_ir::analysis::for_each_reference;
use warpline_ir::{Diagnostic, Diagnostics, Module, Symbol};

/// Reports the first use of each undefined symbol. Drop the unreachable first: dead code is no offence.
/// `on_cuda` allows `vprintf`, which CUDA's driver defines.
pub fn check_defined(module: &Module, on_cuda: bool) -> Result<(), Diagnostics> {
    let mut unreported: FxHashSet<Symbol> = symbols(module).filter(|&symbol| is_undefined(module, symbol)).collect();
    let vprintf = module.function_named("vprintf").map(Symbol::Func);
    unreported.retain(|&symbol| !on_cuda || Some(symbol) != vprintf);
    if unreported.is_empty() {
        return Ok(());
    }
    let mut errors = Diagnostics::default();
    let error = |symbol| Diagnostic::error(format!("`{}` is used but never defined", module.name(symbol)));
    let mut report = |error: Diagnostic, symbol: Symbol| {
        let help = match symbol {
            Symbol::Func(func) if module[func].deferred.is_some() => {
                "it is deferred: compile with the hooks of its front end"
            }
            _ if Some(symbol) == vprintf => "give `printf` a constant format: only PTX can read one at run time",
            _ => "add the module or library that defines it",
        };
        errors.push(error.note("it is declared here", module.symbol_place(symbol)).help(help));
    };
    for (func, function) in module.functions() {
        for_each_reference(&function.body, |symbol, user, _| {
            if unreported.remove(&symbol) {
                report(module.locate(error(symbol), func, &function.body, function.body.loc(user)), symbol);
            }
        });
    }
    for (id, global) in module.globals() {
        for reloc in global.relocs.iter().filter(|reloc| unreported.remove(&reloc.target)) {
            report(error(reloc.target).at(module.symbol_place(id)), reloc.target);
        }
    }
    for symbol in symbols(module).filter(|&symbol| unreported.contains(&symbol) && is_root(module, symbol)) {
        report(Diagnostic::error(format!("`{}` is never defined", module.name(symbol))), symbol);
    }
    errors.into_result()
}
