//! Warpline's interpreter and its Vulkan, WebGPU and CUDA launchers.

mod launch;

pub use launch::{Arg, Launch};
