//! What a kernel left for the host: its trap and its printed output.

use crate::Launch;
use warpline_ir::Diagnostics;
use warpline_lower::reflection::{KernelInfo, Reflection};

/// Reads a finished kernel's state binding, or on CUDA its report buffer.
pub(super) fn decode(_: &Reflection, _: &KernelInfo, _state: &[u8], _: &mut Launch) -> Result<(), Diagnostics> {
    Ok(())
}
