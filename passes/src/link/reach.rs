//! Dropping what nothing reaches, and renumbering the rest.

use super::{linkage, symbols};
use warpline_ir::analysis::for_each_reference;
use warpline_ir::rewrite::*;
use warpline_ir::{Body, FuncId, GlobalId, Imm, Inst, Linkage, Module, Op, SecondaryMap, Symbol};

/// Whether a symbol stays even if nothing uses it: a kernel, or a definition that others can see.
pub fn is_root(module: &Module, symbol: Symbol) -> bool {
    let linkage = linkage(module, symbol);
    let for_the_host = match symbol {
        Symbol::Func(func) => {
            module[func].kernel.is_some() && (linkage != Linkage::Declaration || module[func].deferred.is_some())
        }
        Symbol::Global(global) => module[global].externally_initialized && linkage != Linkage::Internal,
    };
    for_the_host || matches!(linkage, Linkage::External | Linkage::Weak)
}

/// Removes every symbol that no root reaches. The others keep their order, but not their ids.
pub fn drop_unreachable(module: &mut Module, is_root: impl Fn(&Module, Symbol) -> bool) {
    let mut live = Live::default();
    symbols(module).filter(|&symbol| is_root(module, symbol)).for_each(|symbol| live.mark(symbol));
    let (mut next, all) = (0, module.functions().len() + module.globals().len());
    while let Some(&symbol) = live.found.get(next).filter(|_| live.found.len() < all) {
        next += 1;
        match symbol {
            Symbol::Func(func) => for_each_reference(&module[func].body, |used, _, _| live.mark(used)),
            Symbol::Global(global) => module[global].relocs.iter().for_each(|reloc| live.mark(reloc.target)),
        }
    }
    if live.found.len() == all {
        return;
    }
    let (functions, globals) = module.take_symbols();
    let mut new_funcs = SecondaryMap::<FuncId, FuncId>::with_capacity(functions.len());
    let mut new_globals = SecondaryMap::<GlobalId, GlobalId>::with_capacity(globals.len());
    for (func, function) in functions.into_iter().filter(|&(func, _)| live.funcs[func]) {
        new_funcs[func] = module.add_function(function);
    }
    for (id, global) in globals.into_iter().filter(|&(id, _)| live.globals[id]) {
        new_globals[id] = module.add_global(global);
    }
    renumber(module, |func| new_funcs[func], |global| new_globals[global]);
}

/// Makes every use of each pair's first function a use of its second.
pub fn redirect(module: &mut Module, pairs: &[(FuncId, FuncId)]) {
    if !pairs.is_empty() {
        let mut targets = SecondaryMap::<FuncId, FuncId>::new();
        pairs.iter().for_each(|&(from, to)| targets[from] = to);
        renumber(module, |func| targets[func].some().unwrap_or(func), |global| global);
    }
}

#[derive(Default)]
struct Live {
    funcs: SecondaryMap<FuncId, bool>,
    globals: SecondaryMap<GlobalId, bool>,
    found: Vec<Symbol>,
}

impl Live {
    fn mark(&mut self, symbol: Symbol) {
        let seen = match symbol {
            Symbol::Func(func) => &mut self.funcs[func],
            Symbol::Global(global) => &mut self.globals[global],
        };
        if !std::mem::replace(seen, true) {
            self.found.push(symbol);
        }
    }
}

/// The maps give `NONE` for a symbol that is gone.
fn renumber(module: &mut Module, func: impl Fn(FuncId) -> FuncId, global: impl Fn(GlobalId) -> GlobalId) {
    for (_, function) in module.functions_mut() {
        renumber_body(&mut function.body, |imm| match imm {
            Imm::Func(id) => func(id).some().map(Imm::Func),
            Imm::Global(id) => global(id).some().map(Imm::Global),
            other => Some(other),
        });
    }
    for id in module.globals().keys() {
        for reloc in &mut module[id].relocs {
            reloc.target = match reloc.target {
                Symbol::Func(id) => func(id).into(),
                Symbol::Global(id) => global(id).into(),
            };
        }
    }
}

fn renumber_body(body: &mut Body, map: impl Fn(Imm) -> Option<Imm>) {
    let mut changes = false;
    for value in body.values() {
        let inst = &body[value];
        if !matches!(inst.imm, Imm::Func(_) | Imm::Global(_)) {
            continue;
        }
        match map(inst.imm) {
            Some(imm) => changes |= imm != inst.imm,
            // Only a row that nothing uses any more can name a dropped symbol.
            None => (body[value], changes) = (Inst::new(Op::Undef, inst.ty, &[]), true),
        }
    }
    if changes {
        body.map_immediates(|imm| map(imm).unwrap_or(imm));
    }
}
