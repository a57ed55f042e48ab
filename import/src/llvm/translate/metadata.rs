//! The metadata that matters: kernel annotations, loop hints, debug locations, and what made the module.

use super::{LaunchBounds, Translator};
use crate::llvm::error::{Error, Result};
use std::borrow::Cow;
use std::ops::Range;
use warpline_ir::{Flags, FuncId, Loc, Op, Unroll, Value};

/// A module's metadata nodes, by number.
pub trait Metadata {
    /// No chain of nodes is longer than this, unless it is a cycle.
    fn node_count(&self) -> usize;

    fn items(&self, node: u32) -> Result<Vec<Item<'_>>>;

    /// The items of each node that the named metadata `name` lists.
    fn named(&self, name: &str) -> Result<Vec<Vec<Item<'_>>>>;

    fn debug_node(&self, node: u32) -> Result<DebugNode<'_>>;
}

/// An operand of a node.
pub enum Item<'a> {
    Text(Cow<'a, str>),
    Int(u32),
    Node(u32),
    Other,
}

/// The fields that we use, of any kind of debug node.
#[derive(Default)]
pub struct DebugNode<'a> {
    pub is_subprogram: bool,
    pub name: Cow<'a, str>,
    pub directory: Cow<'a, str>,
    pub line: u32,
    pub column: u32,
    pub scope: Option<u32>,
    pub file: Option<u32>,
    pub inlined_at: Option<u32>,
}

/// What an entry of `!nvvm.annotations` says of its first item.
pub fn annotations(entry: &[Item]) -> Result<LaunchBounds> {
    let mut bounds = LaunchBounds::default();
    for pair in entry.windows(2) {
        match pair {
            [Item::Text(key), Item::Int(1..)] if key == "managed" => {
                return Err(Error::new("managed variables are not supported").help("pass a pointer to managed memory"));
            }
            [Item::Text(key), Item::Int(value)] => bounds.annotate(key, *value),
            [Item::Text(key), Item::Node(list)] if key == "grid_constant" => bounds.grid_constants = Some(*list),
            _ => {}
        }
    }
    Ok(bounds)
}

/// The strings in the nodes that the named metadata `name` lists.
pub fn strings_of<'a>(metadata: &'a impl Metadata, name: &str) -> Result<Vec<Cow<'a, str>>> {
    let items = metadata.named(name)?.into_iter().flatten();
    Ok(items.filter_map(|item| if let Item::Text(text) = item { Some(text) } else { None }).collect())
}

/// What an `!llvm.loop` node says about unrolling.
fn unroll_hint(metadata: &impl Metadata, node: u32) -> Result<Unroll> {
    let mut unroll = Unroll::Auto;
    for item in metadata.items(node)? {
        let hint = match item {
            Item::Node(hint) if hint != node => metadata.items(hint)?,
            _ => continue,
        };
        let [Item::Text(name), arguments @ ..] = &hint[..] else { continue };
        unroll = match (&**name, arguments) {
            ("llvm.loop.unroll.disable", _) | ("llvm.loop.unroll.count", [Item::Int(..=1)]) => Unroll::Never,
            ("llvm.loop.unroll.enable" | "llvm.loop.unroll.full", _) => Unroll::Full,
            ("llvm.loop.unroll.count", &[Item::Int(count)]) => Unroll::Count(count.try_into().unwrap_or(u16::MAX)),
            _ => unroll,
        };
    }
    Ok(unroll)
}

impl Translator {
    /// Before LLVM 22, an annotation lists a kernel's grid constants.
    pub(super) fn mark_grid_constants(&mut self, metadata: &impl Metadata) -> Result<()> {
        for &(kernel, list) in &self.grid_constants {
            for item in metadata.items(list)? {
                if let Item::Int(number @ 1..) = item
                    && let Some(param) = self.module[kernel].params.get_mut(number as usize - 1)
                {
                    param.read_only = param.by_value.is_some();
                }
            }
        }
        Ok(())
    }

    pub fn attach_to_function(&mut self, metadata: &impl Metadata, func: FuncId, kind: &str, node: u32) -> Result<()> {
        if kind == "dbg" { self.enter_subprogram(metadata, func, node) } else { Ok(()) }
    }

    /// Takes an attachment of the last instruction, whose IR is the values with these numbers.
    pub fn attach(
        &mut self,
        metadata: &impl Metadata,
        values: Range<usize>,
        kind: &str,
        node: Option<u32>,
    ) -> Result<()> {
        match (kind, node) {
            ("dbg", Some(node)) if self.debug.is_active() => {
                let loc = self.debug_location(metadata, node)?;
                self.place(values, loc);
            }
            ("invariant.load", _) => {
                for index in values {
                    let inst = &mut self.code.body[Value::from_u32(index as u32)];
                    if inst.op == Op::Load && !inst.flags.contains(Flags::VOLATILE) {
                        inst.flags |= Flags::INVARIANT;
                    }
                }
            }
            ("llvm.loop", Some(node)) if self.flow.block_ended => {
                self.flow.note_latch(self.code.block, unroll_hint(metadata, node)?);
            }
            _ => {}
        }
        Ok(())
    }

    /// Gives a location to the values with these numbers, and to later ones that get none of their own.
    pub fn place(&mut self, values: Range<usize>, loc: Loc) {
        self.code.loc = loc;
        values.for_each(|index| self.code.body.set_loc(Value::from_u32(index as u32), loc));
    }
}
