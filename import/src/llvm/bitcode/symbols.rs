//! Gives each entity its symbol, and reads the definitions of those that have one.

use super::Reader;
use super::outline::Details;
use crate::llvm::code::Val;
use crate::llvm::error::{Result, bail};
use crate::llvm::translate::{EntityKind, LaunchBounds, Variable};
use crate::llvm::types::Ty;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use warpline_ir::{FuncId, GlobalId, Module, Space, Symbol, Type};

pub struct Symbols {
    /// By entity, for those that have been needed.
    known: Vec<Option<Symbol>>,
    /// The entities whose definitions are yet to be read.
    functions: VecDeque<(usize, FuncId)>,
    variables: VecDeque<(usize, GlobalId)>,
    is_reading_variables: bool,
    annotations: FxHashMap<u64, LaunchBounds>,
}

impl Symbols {
    pub fn new(entities: usize, annotations: FxHashMap<u64, LaunchBounds>) -> Self {
        let (functions, variables) = Default::default();
        Self { known: vec![None; entities], functions, variables, is_reading_variables: false, annotations }
    }
}

impl Reader<'_> {
    pub(super) fn read_all(mut self) -> Result<Module> {
        let entities = 0..self.outline.entities.len();
        entities.clone().try_for_each(|index| self.add_entity(index))?;
        self.finish(Vec::from_iter(entities))
    }

    pub(super) fn read_only(mut self, names: &[&str]) -> Result<Module> {
        // LLVM's own variables, such as the list of constructors, speak for the whole module.
        let outline = self.outline;
        for (index, _) in outline.entities.iter().enumerate().filter(|(_, entity)| entity.name.starts_with("llvm.")) {
            self.add_entity(index)?;
        }
        let wanted = Vec::from_iter(names.iter().filter_map(|&name| outline.by_name.get(name).copied()));
        for &index in &wanted {
            self.constant(index as u64)?;
        }
        self.finish(wanted)
    }

    /// Reads all definitions that have a symbol, and exports the aliases among the `wanted` entities.
    fn finish(mut self, wanted: Vec<usize>) -> Result<Module> {
        let entities = &self.outline.entities;
        self.read_variables()?;
        while let Some((index, func)) = self.symbols.functions.pop_front() {
            let annotations = self.symbols.annotations.get(&(index as u64)).copied().unwrap_or_default();
            let result = self.function_definition(&entities[index], func, annotations);
            result.map_err(|error| error.within(&entities[index].name))?;
        }
        for entity in wanted.into_iter().map(|index| &entities[index]) {
            if let Details::Alias { aliasee } = entity.details {
                let mut alias = Variable::new();
                alias.apply(entity.linkage)?;
                self.out.code.start(Default::default());
                let aliasee = self.constant(aliasee)?;
                self.out.export_alias(&entity.name, 0, alias.linkage, aliasee);
            }
        }
        self.out.finish(&self.metadata)
    }

    fn add_entity(&mut self, index: usize) -> Result<()> {
        let entity = &self.outline.entities[index];
        let has_entries = match entity.details {
            Details::Variable { initializer: Some(list), .. } => self.is_aggregate(list),
            _ => false,
        };
        match self.out.add_entity(&entity.name, entity.kind, 0, || has_entries)? {
            Some(symbol) => self.enqueue(index, symbol),
            None => Ok(()),
        }
    }

    fn enqueue(&mut self, index: usize, symbol: Symbol) -> Result<()> {
        let entity = &self.outline.entities[index];
        self.symbols.known[index] = Some(symbol);
        match (symbol, entity.kind) {
            (Symbol::Func(func), EntityKind::Function) => self.symbols.functions.push_back((index, func)),
            (Symbol::Func(_), EntityKind::DeclaredFunction) => {}
            (Symbol::Global(global), _) => self.symbols.variables.push_back((index, global)),
            (Symbol::Func(_), _) => {
                bail!("this needs the library function `{}`, but a variable has that name", entity.name)
            }
        }
        Ok(())
    }

    /// The symbol of a function or a variable.
    pub(super) fn symbol(&mut self, index: usize) -> Result<Symbol> {
        if let Some(symbol) = self.symbols.known[index] {
            return Ok(symbol);
        }
        let entity = &self.outline.entities[index];
        let (symbol, is_new) = self.out.declare(&entity.name, entity.kind, 0)?;
        self.enqueue(index, symbol)?;
        if let (Symbol::Func(func), EntityKind::DeclaredFunction, true) = (symbol, entity.kind, is_new) {
            let header = self.header(entity)?;
            self.out.declare_function(func, &header);
        }
        self.read_variables().map(|()| symbol)
    }

    /// A variable is read before the code that uses it, since a call to `vprintf` looks into its format.
    fn read_variables(&mut self) -> Result<()> {
        if self.symbols.is_reading_variables || self.symbols.variables.is_empty() {
            return Ok(());
        }
        self.symbols.is_reading_variables = true;
        let interrupted = self.out.code.interrupt();
        while let Some((index, global)) = self.symbols.variables.pop_front() {
            let entity = &self.outline.entities[index];
            self.global(entity, global).map_err(|error| error.within(&entity.name))?;
        }
        self.out.code.resume(interrupted);
        self.symbols.is_reading_variables = false;
        Ok(())
    }

    pub(super) fn address_of(&mut self, index: usize, space: Space) -> Result<Val> {
        if let Details::Alias { aliasee } = self.outline.entities[index].details {
            let (aliasee, code) = (self.nested(|reader| reader.constant(aliasee))?, &mut self.out.code);
            return Ok(Val::new(Ty::ptr(space), code.space_cast(code.pointer(aliasee)?, Type::ptr(space))));
        }
        let symbol = self.symbol(index)?;
        self.out.symbol_address(symbol, Type::ptr(space))
    }
}
