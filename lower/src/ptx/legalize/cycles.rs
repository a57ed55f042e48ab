//! Gives each cycle one entry.
//!
//! `ptxas` does not bring a warp together again after its threads part in a cycle with several entries, yet goes on as
//! if it had: barriers then let threads through early, and a value kept once for the warp is updated by each part.

use crate::common::reducible::{give_cycles_headers, repair_dominance};
use warpline_ir::analysis::{Cfg, Dominators, Loops, remove_unreachable_blocks};
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, ssa};

/// Sends the entries of each such cycle through one header.
pub fn make_reducible(body: &mut Body, cfg: &Cfg, scratch: &Bump) {
    if Loops::new(body, cfg, &Dominators::new(body, cfg, scratch), scratch).has_irreducible_cycle() {
        remove_unreachable_blocks(body, cfg);
        give_cycles_headers(body, cfg, &Table::new(0, false, scratch), scratch);
        repair_dominance(body, scratch);
        ssa::construct(body, scratch);
    }
}
