//! A GPU kernel compiler to embed: one IR in; PTX, SPIR-V, MSL and WGSL out.
//!
//! A [`Compiler`] takes each [`Source`] (LLVM IR, WGSL, SPIR-V or `.wir`), or modules built with [`ir::Builder`], and
//! gives an [`Artifact`]: the code, and a [`Reflection`] that tells a host how to launch it.
//!
//! ```
#![doc = include_str!("../examples/first_kernel.rs")]
//! ```
//!
//! From text, for another target:
//!
//! ```
//! use warpline::{Compiler, Options, Source, Target};
//!
//! let source = Source::new("one.wir", "wir 1\nkernel @one(%out: ptr) {\n  store %out, i32 1\n  return\n}");
//! let artifact = Compiler::new(Options::new(Target::Wgsl)).compile([&source])?;
//! assert_eq!(artifact.reflection.kernels[0].bindings.len(), 1);
//! # Ok::<(), warpline::Diagnostics>(())
//! ```
//!
//! A language takes part in a build through [`Hooks`], and a [`Cache`] spares it repeated work.
//!
//! # Cargo features
//!
//! All are on by default. The builder, `.wir` and the optimiser need none.
//!
//! | For | Features |
//! |---|---|
//! | Inputs | `llvm`, `ptx-in`, `wgsl-in`, `spirv-in` |
//! | Targets | `ptx`, `spirv`, `msl`, `wgsl` |
//! | The `run` module's devices | `interp`, `vulkan`, `webgpu`, `cuda` |
//! | The `generate` module's random programs | `generate` |
//! | The `warpline` command | `cli` |
//!
//! # Stability
//!
//! What these pages show is stable, but for the numbers behind handles, opcodes and [`ir::Flags`], and the traits of
//! `bitflags` and `cranelift-entity` that those implement. The enums of [`settings`] may gain variants.
//! The `warpline-*` crates under this one promise nothing.

pub mod advice;
mod cache;
mod compiler;
#[cfg(feature = "generate")]
pub mod generate;
mod hooks;
mod input;
pub mod ir;
mod options;
mod pipeline;
#[cfg(feature = "interp")]
pub mod run;
pub mod settings;
mod source;

pub use cache::{Cache, CacheStats};
pub use compiler::{Build, Compiler};
pub use hooks::{Hooks, Job};
pub use input::Input;
pub use options::{Options, Policy};
pub use source::{Format, Source};
pub use warpline_ir::{Diagnostic, Diagnostics, Note, Place, Severity};
pub use warpline_lower::{Artifact, Profile, Reflection, SmSuffix, Target, TargetOptions, messages, reflection};
pub use warpline_passes::convert::{Constant, Specialization};
pub use warpline_passes::float_modes::FloatModes;
pub use warpline_passes::opt::OptLevel;
pub use warpline_passes::runner::{Observer, Pass, Snapshot, Stage};
pub use warpline_passes::runtime::Forbid;
