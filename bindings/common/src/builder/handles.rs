//! Numbers that stand for a builder's values, blocks and strings.

use crate::{Outcome, refuse};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use warpline::ir::{Block, Value};
use warpline_ir::text::Placeholder;

/// A value, a block or a string of one builder. It is never 0.
pub type Handle = u64;

pub enum Item {
    Value(Value),
    Block(Block),
    Text(String),
}

/// A handle is a position in `items`, above which `owner` tells builders apart.
pub struct Handles {
    owner: u32,
    items: Vec<Item>,
}

impl Handles {
    pub fn new() -> Self {
        static BUILDERS: AtomicU32 = AtomicU32::new(0);
        Self { owner: BUILDERS.fetch_add(1, Relaxed) | 1 << 31, items: Vec::new() }
    }

    pub fn add(&mut self, item: Item) -> Handle {
        self.items.push(item);
        u64::from(self.owner) << 32 | (self.items.len() - 1) as u64
    }

    pub fn get(&self, handle: Handle) -> Outcome<Placeholder<'_>> {
        match self.items.get(handle as u32 as usize).filter(|_| handle >> 32 == u64::from(self.owner)) {
            Some(&Item::Value(value)) => Ok(Placeholder::Value(value)),
            Some(&Item::Block(block)) => Ok(Placeholder::Block(block)),
            Some(Item::Text(text)) => Ok(Placeholder::Text(text)),
            None => refuse("a handle is not from this builder", "values and blocks belong to one function"),
        }
    }

    pub fn value(&self, handle: Handle) -> Outcome<Value> {
        match self.get(handle)? {
            Placeholder::Value(value) => Ok(value),
            _ => refuse("expected a value, found a block or a string", "pass an argument, a constant or a result"),
        }
    }

    pub fn block(&self, handle: Handle) -> Outcome<Block> {
        match self.get(handle)? {
            Placeholder::Block(block) => Ok(block),
            _ => refuse("expected a block, found a value or a string", "pass what `add_block` gave"),
        }
    }
}
