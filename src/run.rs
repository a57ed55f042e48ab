//! Running kernels: on the interpreter, or through Vulkan, WebGPU or CUDA.
//!
//! A [`Device`] keeps arrays and programs, and queues launches:
//!
//! ```
//! use warpline::run::{Device, DeviceKind, Dispatch};
//! use warpline::{Compiler, Options, Source};
//!
//! let text = "wir 1\nkernel @add(%n: i32, %sum: ptr) {\n  %old = atomic_rmw add %sum, %n\n  return\n}";
//! let device = Device::open(DeviceKind::Interp)?;
//! let compiler = Compiler::new(Options::for_device(&device));
//! let add = compiler.build([&Source::new("add.wir", text)]).load(&device)?.kernel("add")?;
//!
//! let sum = device.zeros(4)?;
//! let mut dispatch = Dispatch::new([2, 1, 1], [32, 1, 1]);
//! dispatch.push_bytes(&3i32.to_le_bytes()).push_array(&sum);
//! add.launch(&dispatch)?;
//! add.launch(&dispatch)?;
//! assert_eq!(sum.read()?, 384i32.to_le_bytes());
//! # Ok::<(), warpline::Diagnostics>(())
//! ```
//!
//! To run a kernel just once on the host's own buffers, describe a [`Launch`]:
//!
//! ```
//! use warpline::run::{Gpu, GpuKind, Launch, interpret};
//! use warpline::{Compiler, Options, Source, Target};
//!
//! let source = Source::new("seven.wir", "wir 1\nkernel @seven(%out: ptr) {\n  store %out, i32 7\n  return\n}");
//! let mut launch = Launch::new("seven", [1, 1, 1], [1, 1, 1]);
//! let out = launch.push_buffer(vec![0; 4]);
//!
//! let mut options = Options::new(Target::Wir);
//! if let Ok(mut gpu) = Gpu::open(GpuKind::Vulkan) {
//!     options.target = gpu.options_for(&launch);
//!     gpu.launch(&Compiler::new(options).compile([&source])?, &mut launch)?;
//! } else {
//!     interpret(&Compiler::new(options).build([&source]).optimized()?, &mut launch)?;
//! }
//! assert_eq!(launch.buffers[out], 7i32.to_le_bytes());
//! # Ok::<(), warpline::Diagnostics>(())
//! ```

pub use warpline_run::{AddressMode, Comparison, Filter, Sampler, Texture, TextureFormat};
pub use warpline_run::{
    Arg, Array, Bindings, Device, DeviceKind, Dispatch, Gpu, GpuKind, Kernel, Launch, Limits, Program, interpret,
    interpret_with,
};
