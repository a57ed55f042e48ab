//! Moving symbols from one module into another.

use super::resolve::{Winner, choose, merge_kernels};
use super::{is_offered, is_own_variable, linkage, symbols, untyped};
use smallvec::SmallVec;
use warpline_ir::rewrite::*;
use warpline_ir::{
    Body, Convention, Diagnostics, FuncId, Function, Global, GlobalId, Imm, Init, Linkage, Module, SecondaryMap, Str,
    Symbol, Type,
};

/// Links all of `from` into `into`, in time proportional to `from`. Returns the symbols of `into` that `from` only
/// declares. After an error `into` is of no further use.
pub fn merge(into: &mut Module, mut from: Module) -> Result<Vec<Symbol>, Diagnostics> {
    let mut bodies = SecondaryMap::<FuncId, Body>::new();
    for (func, function) in from.functions_mut() {
        bodies[func] = std::mem::take(&mut function.body);
    }
    let mut copied = Copied::default();
    let mut merger = Merger::new(into, &from, None, &mut copied);
    for symbol in symbols(&from) {
        merger.symbol(symbol);
    }
    merger.finish(|func, function| function.body = std::mem::take(&mut bodies[func]))
}

/// Copies from `library` the definitions of the symbols that are `wanted`, and all that they need. Returns the symbols
/// of `into` that those only declare.
///
/// The functions become link-once, so they go again when nothing uses them. A writable global that is internal to
/// the library gets `suffix` on its name, by which it is found again even when `copied` is gone. A name that
/// `is_offered_earlier` is only declared, since the earlier library's definition wins.
pub(crate) fn take(
    into: &mut Module,
    wanted: &[Symbol],
    (library, suffix): (&Module, &str),
    is_offered_earlier: &dyn Fn(&str) -> bool,
    copied: &mut Copied,
) -> Result<Vec<Symbol>, Diagnostics> {
    let definitions = Vec::from_iter(wanted.iter().filter_map(|&symbol| library.symbol(into.name(symbol))));
    let mut merger = Merger { is_offered_earlier, ..Merger::new(into, library, Some(suffix), copied) };
    for symbol in definitions {
        merger.symbol(symbol);
    }
    merger.finish(|_, _| {})
}

/// What the handles of one module have become in another.
#[derive(Default)]
pub(crate) struct Copied {
    funcs: SecondaryMap<FuncId, FuncId>,
    globals: SecondaryMap<GlobalId, GlobalId>,
    strings: SecondaryMap<Str, Str>,
}

struct Merger<'a> {
    into: &'a mut Module,
    from: &'a Module,
    /// Present if `from` is a library.
    suffix: Option<&'a str>,
    is_offered_earlier: &'a dyn Fn(&str) -> bool,
    copied: &'a mut Copied,
    /// The symbols of `from` that it only declares.
    declared: Vec<Symbol>,
    /// The symbols of `from` whose contents are to fill their places in `into`.
    to_copy: Vec<Symbol>,
    errors: Diagnostics,
}

impl<'a> Merger<'a> {
    fn new(into: &'a mut Module, from: &'a Module, suffix: Option<&'a str>, copied: &'a mut Copied) -> Self {
        let (declared, to_copy, errors) = Default::default();
        Self { into, from, suffix, is_offered_earlier: &|_| false, copied, declared, to_copy, errors }
    }

    /// Copies everything that is queued, and what that refers to. `supply_body` completes each copied function.
    fn finish(mut self, mut supply_body: impl FnMut(FuncId, &mut Function)) -> Result<Vec<Symbol>, Diagnostics> {
        let mut next = 0;
        while let Some(&symbol) = self.to_copy.get(next) {
            next += 1;
            match symbol {
                Symbol::Func(func) => {
                    let mut function = self.from[func].clone();
                    supply_body(func, &mut function);
                    self.copy_function(self.copied.funcs[func], function);
                }
                Symbol::Global(global) => self.copy_global(self.copied.globals[global], self.from[global].clone()),
            }
        }
        self.into.reflect_ftz |= self.from.reflect_ftz;
        self.errors.extend(super::resolve::merge_kernel_state(self.into, self.from));
        let declared = std::mem::take(&mut self.declared).into_iter().map(|symbol| self.symbol(symbol)).collect();
        self.errors.into_result().map(|()| declared)
    }

    /// What a symbol of `from` is in `into`.
    fn symbol(&mut self, symbol: Symbol) -> Symbol {
        match symbol {
            Symbol::Func(func) => self.func(func).into(),
            Symbol::Global(global) => self.global(global).into(),
        }
    }

    fn func(&mut self, func: FuncId) -> FuncId {
        if self.copied.funcs[func] == FuncId::NONE {
            self.copied.funcs[func] = match self.find_place(func.into()) {
                Ok(Symbol::Func(place)) => place,
                found => {
                    let name = self.name_for(func.into(), found.err());
                    let (source, linkage) = (&self.from[func], self.linkage(func.into()));
                    let params: SmallVec<[Type; 16]> = source.param_types().collect();
                    let mut place = Function::new(name, linkage, &params, &source.results);
                    place.extern_weak = source.extern_weak;
                    self.into.add_function(place)
                }
            };
        }
        self.copied.funcs[func]
    }

    fn global(&mut self, global: GlobalId) -> GlobalId {
        if self.copied.globals[global] == GlobalId::NONE {
            self.copied.globals[global] = match self.find_place(global.into()) {
                Ok(Symbol::Global(place)) => place,
                found => {
                    let (name, source) = (self.name_for(global.into(), found.err()), &self.from[global]);
                    let linkage = self.linkage(global.into());
                    let mut place = Global::new(name, linkage, source.space, source.size, source.align);
                    place.extern_weak = source.extern_weak;
                    self.into.add_global(place)
                }
            };
        }
        self.copied.globals[global]
    }

    /// Whether an earlier library's definition wins over this symbol of `from`.
    fn is_overridden(&self, symbol: Symbol) -> bool {
        is_offered(self.from, symbol) && (self.is_offered_earlier)(self.from.name(symbol))
    }

    /// The linkage with which a symbol of `from` comes into `into`.
    fn linkage(&self, symbol: Symbol) -> Linkage {
        if self.is_overridden(symbol) { Linkage::Declaration } else { linkage(self.from, symbol) }
    }

    /// The symbol of `into` that this one joins, or else the name that a new one would like.
    fn find_place(&mut self, symbol: Symbol) -> Result<Symbol, Str> {
        let name = self.from.name(symbol);
        self.declared.extend((self.linkage(symbol) == Linkage::Declaration).then_some(symbol));
        if linkage(self.from, symbol) == Linkage::Internal {
            let name = match (symbol, self.suffix) {
                (Symbol::Global(global), Some(suffix)) if is_own_variable(&self.from[global]) => {
                    let name = format!("{name}{suffix}");
                    if let Some(taken_before) =
                        self.into.global_named(&name).filter(|&id| is_own_variable(&self.into[id]))
                    {
                        return Ok(taken_before.into());
                    }
                    self.into.intern(&name)
                }
                _ => self.into.intern(name),
            };
            self.to_copy.push(symbol);
            return Err(name);
        }
        if let Some(mut old) = self.into.symbol(name) {
            if linkage(self.into, old) == Linkage::Internal {
                let other = self.into.unused_name(name);
                self.into.rename(old, other);
            } else {
                if let (Symbol::Func(old), Symbol::Func(new)) = (old, symbol)
                    && self.from[new].results.is_empty()
                {
                    super::drop_unused_results(self.into, old);
                }
                if let (Symbol::Func(existing), Symbol::Func(new)) = (old, symbol)
                    && let (earlier, later) = (&self.into[existing], &self.from[new])
                    && untyped::can_adapt(earlier, later)
                {
                    if earlier.is_declaration() && (earlier.untyped || !later.is_declaration()) {
                        old = untyped::redeclare(self.into, existing, later).into();
                    } else if later.is_declaration() {
                        return Ok(untyped::add_adapter(self.into, later, existing).into());
                    }
                }
                match choose((self.into, old), (self.from, symbol), self.suffix.is_some()) {
                    Ok(winner) => {
                        self.join(old, symbol, if self.is_overridden(symbol) { Winner::Old } else { winner });
                        return Ok(old);
                    }
                    Err(error) => self.errors.push(*error),
                }
            }
        }
        if !self.is_overridden(symbol) {
            self.to_copy.push(symbol);
        }
        Err(self.into.intern(name))
    }

    fn name_for(&mut self, symbol: Symbol, preferred: Option<Str>) -> Str {
        let free = preferred.filter(|&name| self.into.symbol_of(name).is_none());
        free.unwrap_or_else(|| self.into.unused_name(self.from.name(symbol)))
    }

    /// Queues `new` if it won. If it lost, `old` still takes on what its module knows of the symbol.
    fn join(&mut self, old: Symbol, new: Symbol, winner: Winner) {
        match (old, new) {
            _ if winner == Winner::New => self.to_copy.push(new),
            (Symbol::Func(old), Symbol::Func(new)) => {
                let deferred = self.from[new].deferred.map(|key| self.string(key));
                absorb_function(&mut self.into[old], &self.from[new], deferred);
            }
            (Symbol::Global(old), Symbol::Global(new)) => absorb_global(&mut self.into[old], &self.from[new]),
            _ => {}
        }
    }

    fn copy_function(&mut self, place: FuncId, function: Function) {
        let mut function = function.with_name(self.into[place].name());
        if self.suffix.is_some() && matches!(function.linkage, Linkage::External | Linkage::Weak) {
            function.linkage = Linkage::LinkOnce;
        }
        function.file = self.string(function.file);
        function.deferred = function.deferred.map(|key| self.string(key));
        function.params.iter_mut().for_each(|param| param.name = self.string(param.name));
        for scope in function.body.scopes.values_mut() {
            (scope.function, scope.file) = (self.string(scope.function), self.string(scope.file));
        }
        function.body.map_immediates(|imm| match imm {
            Imm::Func(func) => Imm::Func(self.func(func)),
            Imm::Global(global) => Imm::Global(self.global(global)),
            Imm::Text(text) => Imm::Text(self.string(text)),
            Imm::Asm { template, constraints } => {
                Imm::Asm { template: self.string(template), constraints: self.string(constraints) }
            }
            Imm::Convention { .. } => Convention::of(self.from, imm).to_imm(self.into),
            other => other,
        });
        absorb_function(&mut function, &self.into[place], self.into[place].deferred);
        self.into[place] = function;
    }

    fn copy_global(&mut self, place: GlobalId, global: Global) {
        let mut global = global.with_name(self.into[place].name());
        global.file = self.string(global.file);
        if let Init::Bytes(data) = global.init {
            global.init = Init::Bytes(self.into.add_data(&self.from[data]));
        }
        global.relocs.iter_mut().for_each(|reloc| reloc.target = self.symbol(reloc.target));
        absorb_global(&mut global, &self.into[place]);
        self.into[place] = global;
    }

    fn string(&mut self, handle: Str) -> Str {
        let Some(text) = self.from.get_str(handle) else { return Str::NONE };
        if self.copied.strings[handle] == Str::NONE {
            self.copied.strings[handle] = self.into.intern(text);
        }
        self.copied.strings[handle]
    }
}

/// `deferred` is the loser's job key, as a string of the winner's module.
fn absorb_function(winner: &mut Function, loser: &Function, deferred: Option<Str>) {
    if winner.is_declaration() {
        winner.deferred = winner.deferred.or(deferred);
        winner.extern_weak &= loser.extern_weak;
    }
    match (winner.kernel, loser.kernel) {
        (Some(own), Some(other)) if loser.is_declaration() => winner.kernel = Some(merge_kernels(own, other)),
        (None, Some(other)) => {
            winner.kernel = Some(other);
            winner.params.iter_mut().zip(&loser.params).for_each(|(own, other)| own.by_value = other.by_value);
        }
        _ => {}
    }
}

fn absorb_global(winner: &mut Global, loser: &Global) {
    winner.align = winner.align.max(loser.align);
    winner.size = winner.size.max(loser.size);
    winner.externally_initialized |= loser.externally_initialized;
    winner.extern_weak &= loser.extern_weak;
}
