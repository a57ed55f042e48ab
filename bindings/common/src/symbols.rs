//! Listing, renaming and deferring a module's symbols. A front end needs these when another compiler chose the names.

use crate::{Outcome, SharedModule, refuse};
use serde::Serialize;
use warpline::ir::{Linkage, Module, Symbol};

/// A function or a global, as other languages see it.
#[derive(Serialize)]
pub struct SymbolRecord {
    name: String,
    is_function: bool,
    /// Its word in the text form.
    linkage: &'static str,
}

impl SharedModule {
    /// Its functions, and then its globals.
    pub fn symbols(&self) -> Outcome<Vec<SymbolRecord>> {
        let module = &self.lock()?.module;
        let record = |symbol: Symbol, linkage: Linkage| SymbolRecord {
            name: module.name(symbol).into(),
            is_function: matches!(symbol, Symbol::Func(_)),
            linkage: linkage.name(),
        };
        let functions = module.functions().iter().map(|(id, function)| record(id.into(), function.linkage));
        let globals = module.globals().iter().map(|(id, global)| record(id.into(), global.linkage));
        Ok(functions.chain(globals).collect())
    }

    /// Gives a symbol a name that no other has. Its uses follow it.
    pub fn rename(&self, name: &str, new_name: &str) -> Outcome {
        let mut state = self.lock()?;
        state.check_closed()?;
        let module = &mut state.module;
        let symbol = find(module, name)?;
        if new_name.is_empty() || module.symbol(new_name).is_some_and(|other| other != symbol) {
            return refuse(format!("`{name}` cannot be renamed `{new_name}`"), "choose a name that no symbol has");
        }
        let new_name = module.intern(new_name);
        module.rename(symbol, new_name);
        Ok(())
    }

    /// Makes a declared function the deferred job `key`.
    pub fn defer(&self, name: &str, key: &str) -> Outcome {
        let mut state = self.lock()?;
        state.check_closed()?;
        let module = &mut state.module;
        match find(module, name)? {
            Symbol::Func(func) if module[func].is_declaration() => {
                module[func].deferred = Some(module.intern(key));
                Ok(())
            }
            _ => refuse(format!("`{name}` is not a declared function"), "defer only a function that has no body"),
        }
    }
}

fn find(module: &Module, name: &str) -> Outcome<Symbol> {
    let Some(symbol) = module.symbol(name) else {
        return refuse(format!("the module has no symbol `{name}`"), "give its name without the `@`");
    };
    Ok(symbol)
}
