//! Turns any control-flow graph into nested `if`, `switch` and `loop` statements. No block is copied.
//!
//! Every cycle first gets one header ([`reducible`]). Each block is then given a place under its dominator
//! ([`plan`]), and the statements are nested ([`nest`]). Last, values that leave their scope are put in variables
//! ([`scopes`]), so that an emitter only translates.

mod nest;
mod plan;
mod scopes;
mod shape;

pub use shape::{give_loops_exits, separate_latches};

use crate::common::reducible;
use warpline_ir::analysis::{Cfg, Dominators, Loops};
use warpline_ir::scratch::{self, Bump, List, Table};
use warpline_ir::{Block, Body, Unroll, Value};

/// A statement. Every operand is defined earlier in the same list or in one around it; all else travels by `var_get`
/// and `var_set`. No list goes on after a `Break`, `Continue` or `Return`.
#[derive(Clone, Copy)]
pub enum Stmt<'a> {
    /// A block's instructions. It has no terminator any more.
    Code(Block),
    If {
        condition: Value,
        then: &'a [Stmt<'a>],
        otherwise: &'a [Stmt<'a>],
    },
    /// The last case is the default. No case falls into the next.
    Switch {
        selector: Value,
        cases: &'a [Case<'a, Stmt<'a>>],
    },
    /// Repeats when it gets to its end.
    Loop {
        body: &'a [Stmt<'a>],
        #[cfg_attr(not(feature = "spirv"), expect(dead_code, reason = "only SPIR-V can say it"))]
        unroll: Unroll,
    },
    /// Leaves the innermost loop. There is never a `Switch` between the two.
    Break,
    Continue,
    Return,
}

/// One arm of a switch.
#[derive(Clone, Copy)]
pub struct Case<'a, T> {
    /// Empty for the default.
    pub values: &'a [u32],
    pub body: &'a [T],
}

/// The parts of a graph where threads may go different ways between two barriers. Each has one way in and one out,
/// and becomes statements that are left only at their end, which is where WGSL takes threads to be together again.
pub struct Regions<'a> {
    /// An empty block that jumps into the region, and the block that all of its exits lead to.
    pub bounds: List<'a, (Block, Block)>,
    /// The blocks within regions, at least those with several predecessors.
    pub inside: Table<'a, Block, bool>,
}

impl<'a> Regions<'a> {
    /// No regions, as in a kernel without barriers.
    pub fn none(scratch: &'a Bump) -> Self {
        Self { bounds: List::new_in(scratch), inside: Table::new(0, false, scratch) }
    }
}

/// The statements of a body in which every block can reach a `return`. Afterwards the body is only their storage.
pub fn structure<'a>(body: &mut Body, regions: &Regions, scratch: &'a Bump) -> &'a [Stmt<'a>] {
    // Each repair happens at most once, and most graphs need none.
    let mut analyses = scratch::for_passes();
    loop {
        analyses.reset();
        let cfg = Cfg::new(body, &analyses);
        let dominators = Dominators::new(body, &cfg, &analyses);
        let loops = Loops::new(body, &cfg, &dominators, &analyses);
        if reducible::is_needed(&loops, &analyses) {
            reducible::give_cycles_headers(body, &cfg, &regions.inside, &analyses);
        } else if !shape::fit_statements(body, &cfg, &loops) {
            let plan = plan::Plan::new(body, &cfg, &dominators, &loops, regions, &analyses);
            let tree = nest::nest(body, &loops, &plan, scratch);
            return scopes::finish(body, &tree, &dominators, scratch);
        }
    }
}
