//! Warpline's interpreter and its Vulkan, WebGPU and CUDA launchers.

mod gpu;
mod interp;
mod launch;
mod supplied;
pub mod usage;

pub use gpu::{Bindings, Gpu, GpuKind};
pub use interp::{Limits, interpret, interpret_with};
pub use launch::{Arg, Launch};
