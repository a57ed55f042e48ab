//! Warpline's interpreter and its Vulkan, WebGPU and CUDA launchers.

mod gpu;
mod interp;
mod launch;
mod overrides;
mod supplied;
mod texture;
pub mod usage;

pub use gpu::{Bindings, Gpu, GpuKind};
pub use interp::{Limits, interpret, interpret_with};
pub use launch::{Arg, Launch};
pub use texture::{AddressMode, Comparison, Filter, Sampler, Texture, TextureFormat};
