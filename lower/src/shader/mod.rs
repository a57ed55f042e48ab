//! What SPIR-V, MSL and WGSL share: the way from a kernel with pointers, calls and any control flow to one without.

pub mod program;
mod traps;

use crate::{Reflection, TargetOptions};
use program::Shader;
use warpline_ir::{Diagnostic, Diagnostics, Module};

/// Turns each kernel into a shader, and adds its description to the reflection in the same order.
pub fn prepare(_: &mut Module, _: &TargetOptions, _: &mut Reflection) -> Result<Vec<Shader>, Diagnostics> {
    Err(Diagnostic::error("pointers cannot be resolved yet").into())
}
