//! What each `@name` stands for.

use super::Reader;
use crate::llvm::code::Val;
use crate::llvm::error::{Result, bail};
use crate::llvm::lexer::{Lexer, Name, unescape_text};
use crate::llvm::translate::{EntityKind, LaunchBounds, unnamed};
use crate::llvm::types::Ty;
use std::borrow::Cow;
use warpline_ir::{Linkage, Symbol};

#[derive(Clone, Copy)]
pub struct Entity<'a> {
    pub name: Name<'a>,
    pub kind: EntityKind,
    /// Just after `define`, `declare` or `=`.
    pub pos: usize,
    pub line: u32,
    /// How many lines a function's definition takes.
    pub lines: u32,
    /// A definition has one from the start, and a declaration from its first use.
    pub symbol: Option<Symbol>,
    /// What `!nvvm.annotations` says of it.
    pub annotations: LaunchBounds,
}

impl<'a> Entity<'a> {
    fn full_name(&self) -> Cow<'a, str> {
        match self.name {
            Name::Number(number) => unnamed(number).into(),
            Name::Text(text) => unescape_text(text),
        }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn add_entity(&mut self, name: Name<'a>, kind: EntityKind, start: Lexer) -> Result<()> {
        if self.outline.by_name.insert(name, self.outline.entities.len()).is_some() {
            return Err(start.error(format!("`@{name}` is defined twice")));
        }
        let (pos, line, lines) = (start.pos, start.line, self.lex.line - start.line);
        let mut entity = Entity { name, kind, pos, line, lines, symbol: None, annotations: LaunchBounds::default() };
        let holds_addresses = || start.rest().iter().take(self.lex.pos - pos).any(|&byte| byte == b'@');
        entity.symbol =
            self.out.add_entity(&entity.full_name(), kind, line, holds_addresses).map_err(|error| error.at(pos))?;
        self.outline.entities.push(entity);
        Ok(())
    }

    /// Reads `@name`, and gives its position in the outline.
    pub(super) fn entity(&mut self) -> Result<usize> {
        let start = self.lex;
        let name = self.lex.name(b'@')?;
        self.entity_named(name, start)
    }

    pub(super) fn entity_named(&self, name: Name<'a>, start: Lexer) -> Result<usize> {
        self.outline.by_name.get(&name).copied().ok_or_else(|| start.error(format!("`@{name}` is not declared")))
    }

    /// An entity's address, as a pointer of type `ty`.
    pub(super) fn address_of(&mut self, index: usize, ty: Ty) -> Result<Val> {
        let Some(pointer) = ty.scalar().filter(|scalar| scalar.is_ptr()) else {
            bail!("`@{}` is a pointer, not `{}`", self.outline.entities[index].name, self.out.code.types.show(ty));
        };
        if self.outline.entities[index].kind == EntityKind::Alias {
            let (_, aliasee) = self.read_at(self.outline.entities[index].pos, Self::alias)?;
            return Ok(Val::new(ty, self.out.code.space_cast(self.out.code.pointer(aliasee)?, pointer)));
        }
        let symbol = self.symbol(index)?;
        self.out.symbol_address(symbol, pointer)
    }

    /// The symbol of a function or a variable. A declaration is read now if this is its first use.
    pub(super) fn symbol(&mut self, index: usize) -> Result<Symbol> {
        let entity = self.outline.entities[index];
        if let Some(symbol) = entity.symbol {
            return Ok(symbol);
        }
        let (symbol, is_new) = self.out.declare(&entity.full_name(), entity.kind, entity.line)?;
        self.outline.entities[index].symbol = Some(symbol);
        match symbol {
            _ if !is_new => {}
            Symbol::Func(func) => {
                let (header, _) = self.read_at(entity.pos, Self::header)?;
                self.out.declare_function(func, &header);
            }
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
                    (EntityKind::Function, Some(Symbol::Func(func))) if wants_functions => {
                        self.function_definition(func, entity.annotations, entity.lines)
                    }
                    _ => Ok(()),
                };
                result.map_err(|error| error.at(entity.pos))?;
            }
        }
        for index in 0..self.outline.entities.len() {
            let entity = self.outline.entities[index];
            if entity.kind == EntityKind::Alias {
                self.out.code.start(Default::default());
                let (linkage, aliasee) = self.read_at(entity.pos, Self::alias)?;
                self.out.export_alias(&entity.full_name(), entity.line, linkage, aliasee);
            }
        }
        Ok(())
    }

    fn alias(&mut self) -> Result<(Linkage, Val)> {
        let linkage = self.variable_prefix()?.linkage;
        self.ty()?;
        self.lex.expect(b',')?;
        let is_bare_expression =
            matches!(self.lex.peek_word(), "getelementptr" | "bitcast" | "addrspacecast" | "inttoptr");
        Ok((linkage, if is_bare_expression { self.constant_expression()? } else { self.typed_operand()? }))
    }
}
