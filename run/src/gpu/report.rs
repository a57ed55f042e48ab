//! What a kernel left for the host: its trap and its printed output.

use crate::Launch;
use warpline_ir::Diagnostics;
use warpline_lower::messages;
use warpline_lower::reflection::{KernelInfo, Reflection};

/// Reads a finished kernel's state binding, or on CUDA its report buffer.
pub(super) fn decode(
    reflection: &Reflection,
    kernel: &KernelInfo,
    state: &[u8],
    launch: &mut Launch,
) -> Result<(), Diagnostics> {
    let report = messages::decode(reflection, kernel, state);
    launch.printed = report.printed;
    report.trap.map_or(Ok(()), |trap| Err(trap.into()))
}
