//! Metadata: the module's, and the current function's after it.

use super::codes::{constant, node};
use super::damaged;
use super::outline::Outline;
use super::stream::{Bits, Records, malformed, signed, text};
use crate::llvm::error::Result;
use crate::llvm::translate::{DebugNode, Item, LaunchBounds, Metadata, annotations};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

enum Entry {
    Text(Box<str>),
    /// By its position among the records.
    Record(usize),
}

/// One block of metadata.
#[derive(Default)]
pub struct Table {
    records: Records,
    /// By number.
    entries: Vec<Entry>,
    /// Each name, and the position of the record that lists its nodes.
    named: FxHashMap<String, usize>,
}

impl Table {
    pub fn new(records: Records, bytes: &[u8]) -> Result<Self> {
        let (mut entries, mut named, mut name) = (Vec::new(), FxHashMap::default(), String::new());
        for (position, (code, operands)) in records.iter().enumerate() {
            match code {
                node::OLD_STRING => entries.push(Entry::Text(text(operands).into())),
                node::STRINGS => add_strings(operands, records.blob(position, bytes)?, &mut entries)?,
                node::NAME => name = text(operands),
                node::NAMED => drop(named.insert(std::mem::take(&mut name), position)),
                node::KIND | node::GLOBAL_ATTACHMENT | node::INDEX_OFFSET | node::INDEX => {}
                _ => entries.push(Entry::Record(position)),
            }
        }
        Ok(Self { records, entries, named })
    }
}

/// The blob has the strings' lengths, and then their bytes.
fn add_strings(operands: &[u64], blob: &[u8], entries: &mut Vec<Entry>) -> Result<()> {
    let &[count, offset] = operands else { return Err(malformed()) };
    let (lengths, mut bytes) = blob.split_at_checked(offset as usize).ok_or_else(malformed)?;
    let mut lengths = Bits::new(lengths);
    for _ in 0..count {
        let string = bytes.split_off(..lengths.variable(6)? as usize).ok_or_else(malformed)?;
        entries.push(Entry::Text(String::from_utf8_lossy(string).into()));
    }
    Ok(())
}

/// Bitcode numbers each function's nodes from the same start. Here they go on from the last function's, so that a
/// number stands for one node, as in the text.
pub struct Nodes<'a> {
    outline: &'a Outline,
    local: Table,
    /// How many the earlier functions had.
    earlier: u32,
}

impl<'a> Nodes<'a> {
    pub fn new(outline: &'a Outline) -> Self {
        Self { outline, local: Table::default(), earlier: 0 }
    }

    pub fn enter_function(&mut self, local: Table) {
        self.earlier = self.earlier.saturating_add(std::mem::replace(&mut self.local, local).entries.len() as u32);
    }

    /// Our number for the node that the bitcode calls `id`.
    pub fn number(&self, id: u64) -> u32 {
        let is_local = id >= self.outline.metadata.entries.len() as u64;
        id.saturating_add(if is_local { self.earlier.into() } else { 0 }).try_into().unwrap_or(u32::MAX)
    }

    /// The same for an operand in which 0 stands for no node.
    pub fn optional(&self, operand: u64) -> Option<u32> {
        operand.checked_sub(1).map(|id| self.number(id))
    }

    fn entry(&self, number: u32) -> Result<(&Table, &Entry)> {
        let global = &self.outline.metadata;
        let found = match (number as usize).checked_sub(global.entries.len()) {
            None => Some((global, &global.entries[number as usize])),
            Some(past) => (past.checked_sub(self.earlier as usize))
                .and_then(|index| Some((&self.local, self.local.entries.get(index)?))),
        };
        found.ok_or_else(|| damaged("a node of metadata is not defined"))
    }

    fn record(&self, number: u32) -> Result<(u64, &[u64])> {
        match self.entry(number)? {
            (table, &Entry::Record(position)) => Ok(table.records.get(position)),
            (_, Entry::Text(_)) => Err(damaged("a string of metadata is used as a node")),
        }
    }

    fn item(&self, operand: u64) -> Result<Item<'_>> {
        let Some(number) = self.optional(operand) else { return Ok(Item::Other) };
        if let (_, Entry::Text(text)) = self.entry(number)? {
            return Ok(Item::Text(Cow::Borrowed(text)));
        }
        let (node::VALUE, &[_, value]) = self.record(number)? else { return Ok(Item::Node(number)) };
        Ok(match self.constant(value) {
            Some((constant::NULL, _)) => Item::Int(0),
            Some((constant::INTEGER, &[number])) => signed(number).try_into().map_or(Item::Other, Item::Int),
            _ => Item::Other,
        })
    }

    fn constant(&self, value: u64) -> Option<(u64, &[u64])> {
        let index = value.checked_sub(self.outline.entities.len() as u64)?;
        self.outline.constants.get(index).map(|(_, code, operands)| (code, operands))
    }

    fn string(&self, operand: u64) -> Result<Cow<'_, str>> {
        Ok(if let Item::Text(text) = self.item(operand)? { text } else { Cow::default() })
    }

    /// The nodes that the named metadata `name` lists, each once.
    fn list(&self, name: &str) -> Vec<u32> {
        let table = &self.outline.metadata;
        let ids = table.named.get(name).map_or(&[][..], |&position| table.records.get(position).1);
        let mut seen = rustc_hash::FxHashSet::default();
        ids.iter().map(|&id| self.number(id)).filter(|&number| seen.insert(number)).collect()
    }

    /// What `!nvvm.annotations` says, by the number of the value that it is said of.
    pub fn kernel_annotations(&self) -> Result<FxHashMap<u64, LaunchBounds>> {
        let mut found = FxHashMap::<u64, LaunchBounds>::default();
        for entry in self.list("nvvm.annotations") {
            // The subject of an annotation is null once LLVM has deleted it.
            let Some(subject) = self.record(entry)?.1.first().and_then(|&first| self.optional(first)) else { continue };
            let Ok((node::VALUE, &[_, mut value])) = self.record(subject) else { continue };
            if let Some((constant::CAST, &[_, _, operand])) = self.constant(value) {
                value = operand;
            }
            found.entry(value).or_default().merge(annotations(&self.items(entry)?)?);
        }
        Ok(found)
    }
}

impl Metadata for Nodes<'_> {
    fn node_count(&self) -> usize {
        self.outline.metadata.entries.len() + self.local.entries.len()
    }

    fn items(&self, number: u32) -> Result<Vec<Item<'_>>> {
        match self.record(number)? {
            (node::TUPLE | node::DISTINCT_TUPLE, operands) => operands.iter().map(|&item| self.item(item)).collect(),
            _ => Ok(Vec::new()),
        }
    }

    fn named(&self, name: &str) -> Result<Vec<Vec<Item<'_>>>> {
        self.list(name).into_iter().map(|number| self.items(number)).collect()
    }

    fn debug_node(&self, number: u32) -> Result<DebugNode<'_>> {
        let mut fields = DebugNode::default();
        match self.record(number)? {
            (node::LOCATION, &[_, line, column, scope, inlined_at, ..]) => {
                (fields.line, fields.column) = (line as u32, column as u32);
                (fields.scope, fields.inlined_at) = (Some(self.number(scope)), self.optional(inlined_at));
            }
            (node::FILE, &[_, name, directory, ..]) => {
                (fields.name, fields.directory) = (self.string(name)?, self.string(directory)?);
            }
            (node::SUBPROGRAM, &[_, _, name, _, file, line, ..]) => {
                (fields.is_subprogram, fields.name) = (true, self.string(name)?);
                (fields.file, fields.line) = (self.optional(file), line as u32);
            }
            (node::LEXICAL_BLOCK | node::LEXICAL_BLOCK_FILE, &[_, scope, file, ..]) => {
                (fields.scope, fields.file) = (self.optional(scope), self.optional(file));
            }
            _ => {}
        }
        Ok(fields)
    }
}
