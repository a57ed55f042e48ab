//! Makes a driver compute floats as the source does.
//!
//! A shader's driver simplifies float arithmetic as if it were exact and finite. SPIR-V can forbid that for an
//! instruction, but only together with fusing, so Warpline does the fusing itself ([`fuse_products`]). WGSL cannot
//! forbid anything, and Metal could not before 3.2. There an analysis finds the operands that a driver could simplify
//! ([`forms`], [`hazards`]), and each passes through a guard that hides how it was computed ([`guard_floats`]).
//!
//! An instruction with the `reassoc` flag allows all that a driver does, and is left as it is.

mod division;
mod forms;
mod fusion;
mod guards;
mod hazards;

pub use division::{divide_by_constants, scale_divisions};
pub use fusion::fuse_products;
pub use guards::{guard_floats, opaque_zero};

use warpline_ir::{Flags, Inst};

/// Whether an instruction lets a driver regroup it.
fn is_relaxed(inst: &Inst) -> bool {
    inst.flags.contains(Flags::REASSOC)
}
