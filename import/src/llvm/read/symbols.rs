//! What each `@name` stands for.

use super::Reader;
use super::attributes::LaunchBounds;
use crate::llvm::code::Val;
use crate::llvm::error::{Result, bail};
use crate::llvm::lexer::{Lexer, Name, unescape_text};
use crate::llvm::types::Ty;
use warpline_ir::{Builder, FuncId, Function, Global, Linkage, Op, Space, Str, Symbol, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntityKind {
    Function { lines: u32 },
    DeclaredFunction,
    Variable,
    DeclaredVariable,
    Alias,
}

#[derive(Clone, Copy)]
pub struct Entity<'a> {
    pub name: Name<'a>,
    pub kind: EntityKind,
    /// Just after `define`, `declare` or `=`.
    pub pos: usize,
    pub line: u32,
    /// A definition has one from the start, and a declaration from its first use.
    pub symbol: Option<Symbol>,
    /// What `!nvvm.annotations` says of it.
    pub annotations: LaunchBounds,
}

impl<'a> Entity<'a> {
    /// The rest of a name that starts with `llvm.`.
    pub fn reserved_name(&self) -> Option<&'a str> {
        if let Name::Text(name) = self.name { name.strip_prefix("llvm.") } else { None }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn add_entity(&mut self, name: Name<'a>, kind: EntityKind, start: Lexer) -> Result<()> {
        if self.outline.by_name.insert(name, self.outline.entities.len()).is_some() {
            return Err(start.error(format!("`@{name}` is defined twice")));
        }
        let (pos, line) = (start.pos, start.line);
        let mut entity = Entity { name, kind, pos, line, symbol: None, annotations: LaunchBounds::default() };
        match (kind, entity.reserved_name()) {
            (EntityKind::Variable, Some("global_ctors" | "global_dtors")) if self.has_constructors(start) => {
                let error = start.error("global constructors and destructors are not supported");
                return Err(error.help("give each global a constant initialiser, or set it up in a kernel"));
            }
            (EntityKind::Function { .. } | EntityKind::Variable, None) => {
                entity.symbol = Some(self.add_symbol(&entity))
            }
            (EntityKind::Function { .. }, Some(_)) => return Err(start.error("an intrinsic cannot be defined")),
            _ => {}
        }
        self.outline.entities.push(entity);
        Ok(())
    }

    fn has_constructors(&self, list: Lexer) -> bool {
        list.rest_of_line().contains(&b'@')
    }

    fn symbol_name(&mut self, name: Name) -> Str {
        match name {
            Name::Number(number) => self.module.intern(&format!("__unnamed_{number}")),
            // A leading 1 asks LLVM not to mangle the name.
            Name::Text(text) => self.module.intern(&unescape_text(text.strip_prefix("\\01").unwrap_or(text))),
        }
    }

    /// Adds a function or a global that is filled in later.
    fn add_symbol(&mut self, entity: &Entity) -> Symbol {
        let name = self.symbol_name(entity.name);
        if matches!(entity.kind, EntityKind::Variable | EntityKind::DeclaredVariable) {
            let mut global = Global::new(name, Linkage::Declaration, Space::Global, 0, 1);
            (global.file, global.line) = (self.file, entity.line);
            return self.module.add_global(global).into();
        }
        let mut function = Function::new(name, Linkage::Declaration, &[], &[]);
        (function.file, function.line) = (self.file, entity.line);
        self.module.add_function(function).into()
    }

    /// Reads `@name`, and gives its position in the outline.
    pub(super) fn entity(&mut self) -> Result<usize> {
        let start = self.lex;
        let name = self.lex.name(b'@')?;
        self.outline.by_name.get(&name).copied().ok_or_else(|| start.error(format!("`@{name}` is not declared")))
    }

    /// An entity's address, as a pointer of type `ty`.
    pub(super) fn address_of(&mut self, index: usize, ty: Ty) -> Result<Val> {
        let Some(pointer) = ty.scalar().filter(|scalar| scalar.is_ptr()) else {
            bail!("`@{}` is a pointer, not `{}`", self.outline.entities[index].name, self.code.types.show(ty));
        };
        if self.outline.entities[index].kind == EntityKind::Alias {
            let (_, aliasee) = self.read_at(self.outline.entities[index].pos, Self::alias)?;
            return Ok(Val::new(ty, self.code.space_cast(self.code.pointer(aliasee)?, pointer)));
        }
        Ok(match self.symbol(index)? {
            Symbol::Global(global) => Val::new(ty, self.code.body.global_addr(pointer, global)),
            Symbol::Func(func) => {
                self.code.expect_type(Ty::PTR, ty)?;
                self.split_coroutines.note_address(func);
                Val::new(ty, self.code.body.func_addr(func))
            }
        })
    }

    /// The symbol of a function or a variable. A declaration is read now if this is its first use.
    pub(super) fn symbol(&mut self, index: usize) -> Result<Symbol> {
        let entity = self.outline.entities[index];
        if let Some(symbol) = entity.symbol {
            return Ok(symbol);
        }
        if entity.reserved_name().is_some() {
            bail!("`@{}` has no address", entity.name);
        }
        // The expansion of an intrinsic may have declared the same library function.
        let name = self.symbol_name(entity.name);
        let known = self.module.symbol_of(name);
        let symbol = known.unwrap_or_else(|| self.add_symbol(&entity));
        self.outline.entities[index].symbol = Some(symbol);
        match symbol {
            _ if known.is_some() => {}
            Symbol::Func(func) => self.read_at(entity.pos, |reader| reader.function_declaration(func))?,
            Symbol::Global(global) => self.read_at(entity.pos, |reader| reader.global(global))?,
        }
        Ok(symbol)
    }

    /// Variables come first, since a call to `vprintf` looks into its format.
    pub(super) fn read_definitions(&mut self) -> Result<()> {
        for wants_functions in [false, true] {
            for index in 0..self.outline.entities.len() {
                let entity = self.outline.entities[index];
                self.lex = self.lex.at(entity.pos);
                self.lex.line = entity.line;
                let result = match (entity.kind, entity.symbol) {
                    (EntityKind::Variable, Some(Symbol::Global(global))) if !wants_functions => self.global(global),
                    (EntityKind::Function { lines }, Some(Symbol::Func(func))) if wants_functions => {
                        self.function_definition(func, entity.annotations, lines)
                    }
                    _ => Ok(()),
                };
                result.map_err(|error| error.at(entity.pos))?;
            }
        }
        for index in 0..self.outline.entities.len() {
            let entity = self.outline.entities[index];
            if entity.kind == EntityKind::Alias {
                self.code.start(Default::default());
                let (linkage, aliasee) = self.read_at(entity.pos, Self::alias)?;
                let target = self.code.scalar(aliasee).ok().and_then(|address| self.code.symbol_at(address));
                if let Some(Symbol::Func(target)) = target.filter(|_| linkage != Linkage::Internal) {
                    self.export_alias(&entity, linkage, target);
                }
            }
        }
        Ok(())
    }

    fn alias(&mut self) -> Result<(Linkage, Val)> {
        let linkage = self.variable_prefix()?.linkage;
        self.ty()?;
        self.lex.expect(b',')?;
        let is_bare_expression = matches!(self.lex.peek_word(), "getelementptr" | "bitcast" | "addrspacecast");
        Ok((linkage, if is_bare_expression { self.constant_expression()? } else { self.typed_operand()? }))
    }

    /// Lets other modules call a function by its alias.
    fn export_alias(&mut self, alias: &Entity, linkage: Linkage, target: FuncId) {
        let name = self.symbol_name(alias.name);
        let (params, results) =
            (self.module[target].param_types().collect::<Vec<Type>>(), &self.module[target].results);
        let mut function = Function::new(name, linkage, &params, results);
        (function.file, function.line) = (self.file, alias.line);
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
