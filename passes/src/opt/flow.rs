//! The analyses that nearly every pass wants, computed together.

use warpline_ir::Body;
use warpline_ir::analysis::{Cfg, Dominators, Loops, remove_unreachable_blocks};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;

/// A body's control-flow graph and dominator tree.
pub(crate) struct Flow<'a> {
    pub cfg: Cfg<'a>,
    pub dominators: Dominators<'a>,
}

impl<'a> Flow<'a> {
    /// Analyses a body that has no aliases, and removes its unreachable blocks.
    pub fn new(body: &mut Body, scratch: &'a Bump) -> Self {
        debug_assert!(!body.has_aliases(), "a pass has left aliases");
        let cfg = Cfg::new(body, scratch);
        remove_unreachable_blocks(body, &cfg);
        Self { dominators: Dominators::new(body, &cfg, scratch), cfg }
    }

    pub fn loops(&self, body: &Body, scratch: &'a Bump) -> Loops<'a> {
        Loops::new(body, &self.cfg, &self.dominators, scratch)
    }
}
