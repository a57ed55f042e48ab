//! Facts about a body or a module. Each is a snapshot in scratch memory: it is stale once what it describes changes.

mod call_graph;
mod cfg;
mod dominators;
mod induction;
mod loops;
pub mod pointers;
mod uses;

pub use call_graph::{CallGraph, for_each_reference};
pub use cfg::{Cfg, remove_unreachable_blocks};
pub use dominators::Dominators;
pub use induction::{ExitTest, Increment, InductionVariable};
pub use loops::{Loop, Loops};
pub use uses::{use_counts, users};
