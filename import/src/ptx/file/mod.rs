//! Whole files of PTX, as LLVM, nvcc, NVRTC and Warpline write them.

mod calls;
mod function;
mod parse;
mod pointers;
mod printing;
mod unknown;
mod variables;

use super::forms::Forms;
use super::registers::Symbols;
use super::statements::Context;
use super::syntax::{Result, fail};
use super::{Coverage, TRAP_MESSAGE};
use parse::{Definition, File};
use rustc_hash::FxHashMap;
use warpline_ir::scratch::Bump;
use warpline_ir::{Diagnostic, Diagnostics, Linkage, Loc, Module, Place, Str, Symbol, Type};

/// Reads a file of PTX. `name` is what diagnostics call it.
pub fn import(name: &str, text: &str, coverage: Coverage) -> std::result::Result<Module, Diagnostics> {
    let module = parse::parse(text).and_then(|file| translate(&file, name, text.len(), coverage));
    module.map_err(|error| Diagnostic::error(error.message).at(Place::new(name, error.at.line, error.at.column)).into())
}

/// What the functions of a file share while they are read.
struct Unit<'a> {
    module: Module,
    /// The file's name.
    name: Str,
    sources: FxHashMap<u32, Str>,
    /// By function, the declaration that counts.
    definitions: Vec<&'a Definition<'a>>,
    /// How many more values and edges may come of what is written once and used many times.
    budget: usize,
}

fn translate(file: &File, name: &str, bytes: usize, coverage: Coverage) -> Result<Module> {
    let mut module = Module::new();
    let (name, trap) = (module.intern(name), module.intern(TRAP_MESSAGE));
    let mut sources = Vec::from_iter(&file.sources);
    sources.sort();
    let sources = sources.into_iter().map(|(&number, path)| (number, module.intern(path))).collect();
    let mut unit = Unit { module, name, sources, definitions: Vec::new(), budget: (1 << 20) + bytes };
    let symbols = unit.declare_all(file)?;
    let (mut forms, mut scratch) = (Forms::default(), Bump::new());
    for func in unit.module.function_ids() {
        scratch.reset();
        let context = Context { coverage, forms: &mut forms, trap, symbols: Some(&symbols) };
        function::define(&mut unit, func, context, &scratch)?;
    }
    printing::decode_calls(&mut unit.module, &mut scratch);
    Ok(unit.module)
}

/// For each name, its definition, or else its first declaration; in the order in which the names first appear.
fn one_for_each_name<'a, T>(items: &'a [T], describe: impl Fn(&'a T) -> (&'a str, Loc, bool)) -> Result<Vec<&'a T>> {
    let (mut chosen, mut positions) = (Vec::new(), FxHashMap::default());
    for item in items {
        let (name, at, is_definition) = describe(item);
        let position = *positions.entry(name).or_insert(chosen.len());
        match chosen.get_mut(position) {
            None => chosen.push(item),
            Some(_) if !is_definition => {}
            Some(earlier) if describe(earlier).2 => return fail(at, format!("`{name}` is defined twice")),
            Some(earlier) => *earlier = item,
        }
    }
    Ok(chosen)
}

impl<'a> Unit<'a> {
    fn declare_all(&mut self, file: &'a File) -> Result<Symbols<'a>> {
        let mut symbols = Symbols::default();
        let aliases = FxHashMap::from_iter(file.aliases.iter().map(|&(_, alias, target)| (alias, target)));
        self.definitions = one_for_each_name(&file.functions, |it| (it.name, it.at, it.body.is_some()))?;
        self.definitions.retain(|definition| !aliases.contains_key(definition.name));
        for definition in self.definitions.clone() {
            let function = calls::declare(&mut self.module, definition, self.name)?;
            self.spend(function.results.len(), definition.at)?;
            symbols.insert(definition.name, (self.module.add_function(function).into(), Type::PTR));
        }
        for &(at, alias, target) in &file.aliases {
            let Some(&symbol) = symbols.get(target) else { return fail(at, format!("`{target}` is not declared")) };
            symbols.insert(alias, symbol);
        }
        let variables = one_for_each_name(&file.variables, |it| (it.name, it.at, it.linkage != Linkage::Declaration))?;
        for variable in &variables {
            let name = self.module.intern(variable.name);
            let (global, ty) = variable.to_global(&mut self.module, name, self.name);
            if symbols.insert(variable.name, (Symbol::Global(self.module.add_global(global)), ty)).is_some() {
                return fail(variable.at, format!("`{}` is both a variable and a function", variable.name));
            }
        }
        for (global, variable) in self.module.global_ids().zip(variables) {
            self.module[global].relocs = variable.relocs(&symbols)?;
        }
        Ok(symbols)
    }

    fn spend(&mut self, amount: usize, at: Loc) -> Result<()> {
        let Some(left) = self.budget.checked_sub(amount) else {
            return fail(
                at,
                "the branch tables and the results of functions have over 2^20 entries more than the file has bytes",
            );
        };
        self.budget = left;
        Ok(())
    }
}
