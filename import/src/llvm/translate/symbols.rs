//! The symbols that stand for a module's functions, variables and aliases.

use super::Translator;
use super::attributes::linkage;
use crate::llvm::code::Val;
use crate::llvm::error::{Error, Result, bail};
use crate::llvm::types::Ty;
use warpline_ir::rewrite::*;
use warpline_ir::{Builder, Function, Global, Linkage, Op, Space, Str, Symbol, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntityKind {
    Function,
    DeclaredFunction,
    Variable,
    DeclaredVariable,
    Alias,
}

/// The name of an entity that has only a number.
pub fn unnamed(number: u32) -> String {
    format!("__unnamed_{number}")
}

pub fn symbol_name(name: &str) -> &str {
    // A leading 1 asks LLVM not to mangle the name.
    name.strip_prefix('\x01').unwrap_or(name)
}

/// Whether other modules can see a definition that has this name and the linkage with this keyword.
pub fn is_exported(name: &str, keyword: &str) -> bool {
    !name.starts_with("llvm.") && linkage(keyword) != Some(Linkage::Internal)
}

pub fn module_assembly() -> Error {
    Error::new("module-level inline assembly is not supported")
}

impl Translator {
    /// Gives a definition its symbol, which is filled in later. `holds_addresses` tells of a variable's initialiser.
    pub fn add_entity(
        &mut self,
        name: &str,
        kind: EntityKind,
        line: u32,
        holds_addresses: impl Fn() -> bool,
    ) -> Result<Option<Symbol>> {
        match (kind, name.strip_prefix("llvm.")) {
            (EntityKind::Variable, Some("global_ctors" | "global_dtors")) if holds_addresses() => {
                let error = Error::new("global constructors and destructors are not supported");
                Err(error.help("give each global a constant initialiser, or set it up in a kernel"))
            }
            (EntityKind::Function | EntityKind::Variable, None) => {
                let name = self.module.intern(symbol_name(name));
                Ok(Some(self.add_symbol(name, kind, line)))
            }
            (EntityKind::Function, Some(_)) => bail!("an intrinsic cannot be defined"),
            _ => Ok(None),
        }
    }

    /// Gives a declaration its symbol at its first use, and says whether that is still to be filled in.
    pub fn declare(&mut self, name: &str, kind: EntityKind, line: u32) -> Result<(Symbol, bool)> {
        if name.starts_with("llvm.") {
            bail!("`@{name}` has no address");
        }
        // The expansion of an intrinsic may have declared the same library function.
        let name = self.module.intern(symbol_name(name));
        let known = self.module.symbol_of(name);
        Ok((known.unwrap_or_else(|| self.add_symbol(name, kind, line)), known.is_none()))
    }

    /// Adds a function or a global that is filled in later.
    fn add_symbol(&mut self, name: Str, kind: EntityKind, line: u32) -> Symbol {
        if matches!(kind, EntityKind::Variable | EntityKind::DeclaredVariable) {
            let mut global = Global::new(name, Linkage::Declaration, Space::Global, 0, 1);
            (global.file, global.line) = (self.file, line);
            return self.module.add_global(global).into();
        }
        let mut function = Function::new(name, Linkage::Declaration, &[], &[]);
        (function.file, function.line) = (self.file, line);
        self.module.add_function(function).into()
    }

    pub fn symbol_address(&mut self, symbol: Symbol, pointer: Type) -> Result<Val> {
        let ty = Ty::of(pointer);
        Ok(match symbol {
            Symbol::Global(global) => Val::new(ty, self.code.body.global_addr(pointer, global)),
            Symbol::Func(func) => {
                self.code.expect_type(Ty::PTR, ty)?;
                self.split_coroutines.note_address(func);
                Val::new(ty, self.code.body.func_addr(func))
            }
        })
    }

    /// Lets other modules call a function by its alias.
    pub fn export_alias(&mut self, name: &str, line: u32, linkage: Linkage, aliasee: Val) {
        let target = self.code.scalar(aliasee).ok().and_then(|address| self.code.symbol_at(address));
        let Some(Symbol::Func(target)) = target.filter(|_| linkage != Linkage::Internal) else { return };
        let name = self.module.intern(symbol_name(name));
        let (params, results) =
            (self.module[target].param_types().collect::<Vec<Type>>(), &self.module[target].results);
        let mut function = Function::new(name, linkage, &params, results);
        (function.file, function.line) = (self.file, line);
        function
            .params
            .iter_mut()
            .zip(&self.module[target].params)
            .for_each(|(own, other)| own.passing = other.passing);
        function.result_passing.clone_from(&self.module[target].result_passing);
        let mut b = Builder::define(&mut function);
        let args = b.params(b.entry()).to_vec();
        let call = b.op_with_results(Op::Call, results, &args, warpline_ir::Imm::Func(target));
        let returned: Vec<_> = b.results(call).collect();
        b.ret(&returned);
        if self.module[target].kernel.is_none() {
            self.module.add_function(function);
        }
    }
}
