//! Warpline's host runtime, and its devices: the interpreter, Vulkan, WebGPU and CUDA.

mod check;
mod gpu;
mod interp;
mod launch;
mod overrides;
mod request;
mod runtime;
mod supplied;
mod texture;
pub mod usage;

pub use gpu::{Bindings, Gpu, GpuKind};
pub use interp::{Limits, interpret, interpret_with};
pub use launch::{Arg, Launch};
pub use runtime::{Array, Device, DeviceKind, Dispatch, Kernel, Program};
pub use texture::{AddressMode, Comparison, Filter, Sampler, Texture, TextureFormat};
