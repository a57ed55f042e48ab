//! Running kernels: on the interpreter, or through Vulkan, WebGPU or CUDA. One [`Launch`] serves them all.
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
pub use warpline_run::{Arg, Bindings, Gpu, GpuKind, Launch, Limits, interpret, interpret_with};
