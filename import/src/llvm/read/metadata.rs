//! Reads metadata nodes, each when it is needed.

use super::Reader;
use crate::llvm::error::{Result, bail};
use crate::llvm::lexer::{Lexer, Name, unescape_text};
use crate::llvm::translate::{DebugNode, Item, Metadata, annotations};
use rustc_hash::FxHashMap;

/// The number of the node that the cursor refers to, as in `!12`.
fn reference(mut lex: Lexer) -> Option<u32> {
    (lex.eat(b'!') && lex.peek().is_ascii_digit()).then(|| lex.number().ok())?
}

/// Shows `visit` a cursor at each item of `!{...}`, or at each field of `!DIThing(...)`.
fn for_each_item<'a>(mut lex: Lexer<'a>, mut visit: impl FnMut(Lexer<'a>) -> Result<()>) -> Result<()> {
    lex.eat_word("distinct");
    lex.expect(b'!')?;
    let (open, close) = if lex.word().is_empty() { (b'{', b'}') } else { (b'(', b')') };
    lex.expect(open)?;
    let mut is_first = true;
    while lex.next_item(close, std::mem::take(&mut is_first))? {
        visit(lex)?;
        lex.skip_to(b",")?;
    }
    Ok(())
}

/// The text of `!"text"`.
fn text(mut lex: Lexer<'_>) -> Option<&str> {
    (lex.eat(b'!') && lex.peek() == b'"').then(|| lex.string().ok())?
}

/// The number in `i32 12`.
fn integer(mut lex: Lexer) -> Option<u32> {
    lex.word().starts_with('i').then(|| lex.number().ok())?
}

/// Where each node starts.
pub struct Nodes<'a> {
    lex: Lexer<'a>,
    /// By number; 0 if there is none.
    dense: Vec<u32>,
    /// For numbers too large for a dense table.
    sparse: FxHashMap<u32, u32>,
    named: Vec<(&'a str, usize)>,
}

impl<'a> Nodes<'a> {
    pub fn new(lex: Lexer<'a>) -> Self {
        Self { lex, dense: Vec::new(), sparse: FxHashMap::default(), named: Vec::new() }
    }

    pub fn add(&mut self, name: Name<'a>, pos: usize) {
        match name {
            Name::Number(number) if (number as usize) < self.lex.text_len() / 8 => {
                self.dense.resize(self.dense.len().max(number as usize + 1), 0);
                self.dense[number as usize] = pos as u32;
            }
            Name::Number(number) => drop(self.sparse.insert(number, pos as u32)),
            Name::Text(name) => self.named.push((name, pos)),
        }
    }

    /// A cursor at a numbered node.
    fn node(&self, number: u32) -> Result<Lexer<'a>> {
        match self.dense.get(number as usize).or_else(|| self.sparse.get(&number)) {
            Some(&pos) if pos != 0 => Ok(self.lex.at(pos as usize)),
            _ => bail!("`!{number}` is not defined"),
        }
    }

    /// A cursor at each node of the named metadata `name`.
    fn list(&self, name: &str) -> Result<Vec<Lexer<'a>>> {
        let mut nodes = Vec::new();
        for &(_, pos) in self.named.iter().filter(|named| named.0 == name) {
            for_each_item(self.lex.at(pos), |item| {
                let node = reference(item).map_or(Ok(item), |number| self.node(number));
                nodes.push(node.map_err(|error| error.at(item.pos))?);
                Ok(())
            })?;
        }
        Ok(nodes)
    }
}

fn items(node: Lexer<'_>) -> Result<Vec<Item<'_>>> {
    let mut items = Vec::new();
    for_each_item(node, |item| {
        let known = text(item).map(|text| Item::Text(unescape_text(text)));
        items.push(
            known
                .or_else(|| integer(item).map(Item::Int))
                .or_else(|| reference(item).map(Item::Node))
                .unwrap_or(Item::Other),
        );
        Ok(())
    })?;
    Ok(items)
}

impl Metadata for Nodes<'_> {
    fn node_count(&self) -> usize {
        self.dense.len() + self.sparse.len()
    }

    fn items(&self, node: u32) -> Result<Vec<Item<'_>>> {
        items(self.node(node)?)
    }

    fn named(&self, name: &str) -> Result<Vec<Vec<Item<'_>>>> {
        self.list(name)?.into_iter().map(items).collect()
    }

    fn debug_node(&self, node: u32) -> Result<DebugNode<'_>> {
        let mut start = self.node(node)?;
        start.eat_word("distinct");
        let mut fields =
            DebugNode { is_subprogram: start.rest().starts_with(b"!DISubprogram"), ..DebugNode::default() };
        for_each_item(start, |mut field| {
            let key = field.word();
            field.eat(b':');
            match key {
                "name" | "filename" => fields.name = unescape_text(field.string()?),
                "directory" => fields.directory = unescape_text(field.string()?),
                "line" => fields.line = field.number()?,
                "column" => fields.column = field.number()?,
                "scope" => fields.scope = reference(field),
                "file" => fields.file = reference(field),
                "inlinedAt" => fields.inlined_at = reference(field),
                _ => {}
            }
            Ok(())
        })?;
        Ok(fields)
    }
}

impl<'a> Reader<'a> {
    /// Reads `!kind !12`. A node that is written in place has no number.
    #[inline]
    pub(super) fn attachment(&mut self) -> Result<(&'a str, Option<u32>)> {
        self.lex.expect(b'!')?;
        let kind = self.lex.word();
        self.lex.expect(b'!')?;
        if self.lex.peek().is_ascii_digit() {
            return Ok((kind, Some(self.lex.number()?)));
        }
        let close = if self.lex.word().is_empty() { b'}' } else { b')' };
        self.lex.skip_group(close).map(|()| (kind, None))
    }

    pub(super) fn read_kernel_annotations(&mut self) -> Result<()> {
        for node in self.outline.metadata.list("nvvm.annotations")? {
            self.annotation(node)?;
        }
        Ok(())
    }

    /// `!{ptr @function, !"key", i32 value, ...}`
    fn annotation(&mut self, node: Lexer<'a>) -> Result<()> {
        let bounds = annotations(&items(node)?).map_err(|error| error.at(node.pos))?;
        self.lex = node;
        self.lex.skip_to(b"{")?;
        self.lex.eat(b'{');
        self.lex.skip_to(b"@,")?;
        // The subject of an annotation is null once LLVM has deleted it.
        if self.lex.peek() == b'@' {
            let index = self.entity()?;
            self.outline.entities[index].annotations.merge(bounds);
        }
        Ok(())
    }
}
