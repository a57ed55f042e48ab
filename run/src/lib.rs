//! Warpline's interpreter and its Vulkan, WebGPU and CUDA launchers.

mod interp;
mod launch;

pub use interp::{Limits, interpret, interpret_with};
pub use launch::{Arg, Launch};
