//! The first scan: where each top-level entity starts. Bodies and metadata are skipped, not read.

use super::Reader;
use super::metadata::Nodes;
use super::symbols::Entity;
use crate::llvm::error::Result;
use crate::llvm::lexer::{Lexer, Name};
use crate::llvm::translate::{EntityKind, FunctionAttributes, module_assembly};
use crate::llvm::types::Ty;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Something that is read when it is first needed.
#[derive(Clone, Copy)]
pub enum Lazy<T> {
    At(usize),
    Read(T),
}

pub struct Outline<'a> {
    /// Functions, variables and aliases, in the file's order.
    pub entities: Vec<Entity<'a>>,
    pub by_name: FxHashMap<Name<'a>, usize>,
    pub types: FxHashMap<Name<'a>, Lazy<Ty>>,
    pub attribute_groups: FxHashMap<u32, Lazy<FunctionAttributes>>,
    pub metadata: Nodes<'a>,
}

impl<'a> Outline<'a> {
    pub fn new(lex: Lexer<'a>) -> Self {
        // Growing these tables is a good part of a small file's time.
        let room = (lex.text_len() / 400).min(1024);
        let (entities, by_name) = (Vec::with_capacity(room), FxHashMap::with_capacity_and_hasher(room, FxBuildHasher));
        let (types, attribute_groups) = (FxHashMap::default(), FxHashMap::with_capacity_and_hasher(14, FxBuildHasher));
        Self { entities, by_name, types, attribute_groups, metadata: Nodes::new(lex) }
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
                    let (start, kind) = (self.lex, variable_kind(self.lex)?);
                    self.lex.skip_variable()?;
                    self.add_entity(name, kind, start)?;
                    continue;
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
                    "module" => return Err(module_assembly().at(start.pos)),
                    _ => return Err(start.expected("a function, a global, a type or metadata")),
                },
            }
            self.lex.skip_entity()?;
        }
        Ok(())
    }

    /// From just after `target`.
    fn target(&mut self) -> Result<()> {
        let is_triple = self.lex.eat_word("triple");
        if !is_triple {
            self.lex.expect_word("datalayout")?;
        }
        self.lex.expect(b'=')?;
        let (pos, text) = (self.lex.pos, self.lex.string()?);
        if is_triple { self.out.set_triple(text) } else { self.out.set_data_layout(text) }
            .map_err(|error| error.at(pos))
    }

    fn scan_metadata(&mut self) -> Result<()> {
        let name = self.lex.name(b'!')?;
        self.lex.expect(b'=')?;
        self.outline.metadata.add(name, self.lex.pos);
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
        self.add_entity(name, EntityKind::Function, start)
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
