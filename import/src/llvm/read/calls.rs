//! Reads calls: to functions, through pointers, to intrinsics and to inline assembly.

use super::Reader;
use super::instructions::flag;
use super::symbols::Entity;
use crate::llvm::code::{Asm, Val};
use crate::llvm::error::Result;
use crate::llvm::lexer::{Name, unescape_text};
use crate::llvm::translate::{CallSite, EntityKind};
use crate::llvm::types::Ty;
use warpline_ir::Value;

enum Callee<'a> {
    /// By position in the outline.
    Entity(usize),
    /// It needs no declaration.
    Intrinsic(&'a str),
    Pointer(Value),
    Asm {
        template: &'a str,
        constraints: &'a str,
        has_effects: bool,
    },
}

impl<'a> Reader<'a> {
    pub(super) fn call(&mut self, must_be_tail: bool) -> Result<Val> {
        let mut site = CallSite::new(must_be_tail);
        self.words_before_type(|word| {
            site.flags |= flag(word).unwrap_or_default();
            site.apply(word);
        })?;
        site.result = self.type_before_parameters()?;
        self.out.code.types.check_value_type(site.result)?;
        site.fixed_count = if self.lex.peek() == b'(' { self.variadic_start()? } else { None };
        let callee = self.callee()?;
        self.arguments(&mut site)?;
        match callee {
            Callee::Asm { template, constraints, has_effects } => {
                self.out.call_asm(Asm { template: &unescape_text(template), constraints, has_effects }, &site)
            }
            Callee::Intrinsic(name) => {
                Ok(self.out.call_builtin(name, EntityKind::DeclaredFunction, &site)?.unwrap_or(Val::VOID))
            }
            Callee::Pointer(pointer) => self.out.call_pointer(pointer, &site),
            Callee::Entity(index) => {
                if let Entity { name: Name::Text(name), kind, .. } = self.outline.entities[index]
                    && let Some(val) = self.out.call_builtin(name, kind, &site)?
                {
                    return Ok(val);
                }
                let symbol = self.symbol(index)?;
                self.out.call_symbol(symbol, &site)
            }
        }
    }

    /// Reads a function type's parameters. If it is variadic, says how many come before the dots.
    fn variadic_start(&mut self) -> Result<Option<usize>> {
        self.lex.expect(b'(')?;
        let mut count = 0;
        while self.lex.next_item(b')', count == 0)? {
            if self.lex.eat_word("...") {
                return self.lex.expect(b')').map(|()| Some(count));
            }
            self.ty()?;
            count += 1;
        }
        Ok(None)
    }

    fn callee(&mut self) -> Result<Callee<'a>> {
        if self.lex.peek() == b'@' {
            let start = self.lex;
            let index = match self.lex.name(b'@')? {
                Name::Text(name) if name.starts_with("llvm.") => return Ok(Callee::Intrinsic(name)),
                name => self.entity_named(name, start)?,
            };
            return Ok(match self.outline.entities[index].kind {
                EntityKind::Alias => Callee::Pointer(self.address_of(index, Ty::PTR)?.first),
                _ => Callee::Entity(index),
            });
        }
        if !self.lex.eat_word("asm") {
            return Ok(Callee::Pointer(self.operand(Ty::PTR)?.first));
        }
        let mut has_effects = false;
        while self.lex.peek().is_ascii_lowercase() {
            has_effects |= self.lex.word() == "sideeffect";
        }
        let template = self.lex.string()?;
        self.lex.expect(b',')?;
        Ok(Callee::Asm { template, constraints: self.lex.string()?, has_effects })
    }

    /// Reads the arguments, and skips the attributes and operand bundles after them.
    fn arguments(&mut self, site: &mut CallSite) -> Result<()> {
        self.lex.expect(b'(')?;
        let mut line = self.lex.line;
        while self.lex.next_item(b')', site.args.is_empty())? {
            let ty = self.value_type()?;
            let (attributes, val) = if ty == Ty::METADATA {
                self.lex.skip_to(b",")?;
                (Default::default(), self.out.code.zero(ty))
            } else {
                (self.param_attributes()?, self.operand(ty)?)
            };
            site.push(&self.out.code, val, attributes)?;
            line = self.lex.line;
        }
        self.skip_call_attributes(line)
    }

    /// Skips what is left of a call on `line`, up to its attachments.
    fn skip_call_attributes(&mut self, line: u32) -> Result<()> {
        loop {
            match self.lex.peek() {
                b'#' if self.lex.peek_at(1).is_ascii_digit() => drop(self.lex.name(b'#')?),
                _ if self.lex.line != line => return Ok(()),
                b'[' => self.lex.skip_group(b']')?,
                b'(' => self.lex.skip_group(b')')?,
                b'"' => drop(self.lex.string()?),
                b'=' => self.lex.advance(1),
                b'a'..=b'z'
                    if !matches!(self.lex.peek_word(), "ret" | "br" | "unreachable" | "call" | "store" | "to") =>
                {
                    self.lex.word();
                }
                _ => return Ok(()),
            }
        }
    }
}
