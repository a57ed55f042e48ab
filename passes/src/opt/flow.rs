//! The analyses that nearly every pass wants, computed together.

use warpline_ir::analysis::{Cfg, Dominators, Loops, remove_unreachable_blocks};
use warpline_ir::scratch::Bump;
use warpline_ir::{Block, Body};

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

    /// Whether an edge leads back to this block from one that is no earlier.
    pub fn starts_cycle(&self, body: &Body, block: Block) -> bool {
        let latest = self.cfg.incoming(block).last();
        latest.is_some_and(|&edge| self.cfg.position(body.source(edge)) >= self.cfg.position(block))
    }

    pub fn has_cycle(&self, body: &Body) -> bool {
        self.cfg.order().iter().any(|&block| self.starts_cycle(body, block))
    }
}
