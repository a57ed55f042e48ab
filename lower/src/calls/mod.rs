//! Calls, for targets that lack some kinds of them.
//!
//! PTX lacks only tail calls. A shader has no calls at all: it needs [`devirtualize`] and [`loop_tail_calls`] once for
//! the module, then [`flatten`] for each kernel.

mod flatten;
mod indirect;
mod plan;
mod routines;
mod tail;
#[cfg(test)]
mod tests;

pub use flatten::{MAX_GROWTH_IN_ALL, flatten};
pub use indirect::{devirtualize, expose_indirect_tail_calls};
pub use tail::{loop_tail_calls, untail};

use warpline_ir::{Block, Body, Type, Value};

/// Adds a block with parameters of these types, and returns it and them.
fn block_with_params(body: &mut Body, types: impl IntoIterator<Item = Type>) -> (Block, Vec<Value>) {
    let block = body.add_block();
    (block, types.into_iter().map(|ty| body.add_param(block, ty)).collect())
}
