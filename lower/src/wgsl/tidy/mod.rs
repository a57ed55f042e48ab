//! From one statement for each instruction to what a person would write.

mod coalesce;
mod declare;
mod fold;
mod liveness;
mod shape;

use super::syntax::{Local, Stmts, Tree};
use declare::Mentions;
use warpline_ir::scratch::{Bump, Table};

/// Puts at most `max_operations` in one statement, and declares every local.
pub fn tidy<'a>(
    tree: &mut Tree,
    stmts: &mut Stmts,
    max_operations: u32,
    scratch: &'a Bump,
) -> Table<'a, Local, Mentions> {
    fold::fold_values(tree, stmts, max_operations, scratch);
    let mut liveness = liveness::Liveness::new(tree, stmts, scratch);
    coalesce::remove_copies(tree, stmts, &mut liveness, scratch);
    let mentions = declare::declare_variables(tree, stmts, &liveness, scratch);
    shape::shape_statements(tree, stmts, &mentions);
    mentions
}
