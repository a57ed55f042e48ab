//! Warpline's interpreter and its Vulkan, WebGPU and CUDA launchers.

mod interp;
mod launch;

pub use interp::{Limits, interpret, interpret_with};
mod gpu;
mod launch;

pub use gpu::{Bindings, Gpu, GpuKind};
pub use launch::{Arg, Launch};
