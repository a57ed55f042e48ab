//! The first scan: where each top-level entity starts. Bodies and metadata are skipped, not read.

use super::Reader;
use super::attributes::FunctionAttributes;
use super::symbols::{Entity, EntityKind};
use crate::llvm::error::Result;
use crate::llvm::lexer::{Lexer, Name};
use crate::llvm::types::Ty;
use rustc_hash::FxHashMap;

/// Something that is read when it is first needed.
#[derive(Clone, Copy)]
pub enum Lazy<T> {
    At(usize),
    Read(T),
}

#[derive(Default)]
pub struct Outline<'a> {
    /// Functions, variables and aliases, in the file's order.
    pub entities: Vec<Entity<'a>>,
    pub by_name: FxHashMap<Name<'a>, usize>,
    pub types: FxHashMap<Name<'a>, Lazy<Ty>>,
    pub attribute_groups: FxHashMap<u32, Lazy<FunctionAttributes>>,
    /// Where each numbered metadata node starts; 0 if there is none.
    nodes: Vec<u32>,
    /// The same for numbers too large for a dense table.
    sparse_nodes: FxHashMap<u32, u32>,
    /// Where each `!nvvm.annotations` list starts.
    pub annotations: Vec<usize>,
    /// The same for `!llvm.module.flags`.
    pub module_flags: Vec<usize>,
    /// The same for `!llvm.ident`.
    pub producers: Vec<usize>,
}

impl Outline<'_> {
    pub fn node(&self, number: u32) -> Option<usize> {
        let pos = self.nodes.get(number as usize).or_else(|| self.sparse_nodes.get(&number));
        pos.filter(|&&pos| pos != 0).map(|&pos| pos as usize)
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len() + self.sparse_nodes.len()
    }
}

impl Reader<'_> {
    pub(super) fn scan_outline(&mut self) -> Result<()> {
        while !self.lex.at_end() {
            let start = self.lex;
            match self.lex.peek() {
                b'!' => self.scan_metadata()?,
                b'%' => {
                    let name = self.lex.name(b'%')?;
                    self.lex.expect(b'=')?;
                    self.lex.expect_word("type")?;
                    self.outline.types.insert(name, Lazy::At(self.lex.pos));
                }
                b'@' => {
                    let name = self.lex.name(b'@')?;
                    self.lex.expect(b'=')?;
                    self.add_entity(name, variable_kind(self.lex)?, self.lex)?;
                }
                b'$' | b'^' => {}
                _ => match self.lex.word() {
                    keyword @ ("define" | "declare") => {
                        self.scan_function(keyword == "define")?;
                        continue;
                    }
                    "attributes" => {
                        self.lex.expect(b'#')?;
                        let number = self.lex.number()?;
                        self.lex.expect(b'=')?;
                        self.outline.attribute_groups.insert(number, Lazy::At(self.lex.pos));
                    }
                    "target" => {
                        self.target()?;
                        continue;
                    }
                    "source_filename" | "uselistorder" | "uselistorder_bb" => {}
                    "module" => return Err(start.error("module-level inline assembly is not supported")),
                    _ => return Err(start.expected("a function, a global, a type or metadata")),
                },
            }
            self.lex.skip_entity()?;
        }
        Ok(())
    }

    fn scan_metadata(&mut self) -> Result<()> {
        let name = self.lex.name(b'!')?;
        self.lex.expect(b'=')?;
        let (outline, pos) = (&mut self.outline, self.lex.pos);
        match name {
            Name::Number(number) if (number as usize) < self.lex.text_len() / 8 => {
                outline.nodes.resize(outline.nodes.len().max(number as usize + 1), 0);
                outline.nodes[number as usize] = pos as u32;
            }
            Name::Number(number) => drop(outline.sparse_nodes.insert(number, pos as u32)),
            Name::Text("nvvm.annotations") => outline.annotations.push(pos),
            Name::Text("llvm.module.flags") => outline.module_flags.push(pos),
            Name::Text("llvm.ident") => outline.producers.push(pos),
            Name::Text(_) => {}
        }
        Ok(())
    }

    fn scan_function(&mut self, is_definition: bool) -> Result<()> {
        let start = self.lex;
        self.lex.skip_to(b"@")?;
        let name = self.lex.name(b'@')?;
        if self.lex.peek() != b'(' {
            return Err(self.lex.expected("`(`"));
        }
        if !is_definition {
            self.lex.skip_entity()?;
            return self.add_entity(name, EntityKind::DeclaredFunction, start);
        }
        self.lex.skip_to(b"{")?;
        if self.lex.peek() != b'{' {
            return Err(self.lex.expected("the function's body"));
        }
        self.lex.skip_body()?;
        self.add_entity(name, EntityKind::Function { lines: self.lex.line - start.line }, start)
    }
}

/// Looks at the words after `@name =`.
fn variable_kind(mut lex: Lexer) -> Result<EntityKind> {
    let mut kind = EntityKind::Variable;
    loop {
        let start = lex;
        match lex.word() {
            "global" | "constant" => return Ok(kind),
            "alias" => return Ok(EntityKind::Alias),
            "external" | "extern_weak" => kind = EntityKind::DeclaredVariable,
            "externally_initialized" => kind = EntityKind::Variable,
            "" | "ifunc" => return Err(start.expected("`global`, `constant` or `alias`")),
            _ if lex.peek() == b'(' => lex.skip_group(b')')?,
            _ => {}
        }
    }
}
