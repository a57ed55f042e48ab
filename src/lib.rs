//! A GPU kernel compiler to embed: one IR in; PTX, SPIR-V, MSL and WGSL out.
//!
//! A [`Compiler`] takes [`Source`] text (LLVM IR or `.wir`), or modules built with [`ir::Builder`], and gives an
//! [`Artifact`]: the code, and a [`Reflection`] that tells a host how to launch it.
//!
//! ```
//! use warpline::ir::{Axis, Builder, Function, Kernel, Linkage, Module, Type};
//! use warpline::{Compiler, Options, Target};
//!
//! let mut module = Module::new();
//! let mut function = Function::new(module.intern("double"), Linkage::External, &[Type::PTR], &[]);
//! function.kernel = Some(Kernel::default());
//! let mut b = Builder::define(&mut function);
//! let (data, i) = (b.arg(0), b.global_id(Axis::X));
//! let address = b.ptr_add(data, i, 4);
//! let old = b.load(Type::F32, address);
//! let new = b.fmul(old, 2.0);
//! b.store(address, new);
//! b.ret(&[]);
//! module.add_function(function);
//!
//! let artifact = Compiler::new(Options::new(Target::Ptx)).compile([module])?;
//! assert!(artifact.text().is_some_and(|ptx| ptx.contains(".entry double")));
//! # Ok::<(), warpline::Diagnostics>(())
//! ```
//!
//! A language takes part in a build through [`Hooks`], and a [`Cache`] spares it repeated work.

mod cache;
mod compiler;
mod hooks;
pub mod ir;
mod observer;
mod options;
mod pipeline;
mod source;

pub use cache::{Cache, CacheStats};
pub use compiler::{Build, Compiler};
pub use hooks::{Hooks, Job};
pub use observer::{Observer, Stage};
pub use options::{Options, Policy};
pub use source::{Format, Input, Source};
pub use warpline_ir::{Diagnostic, Diagnostics, Note, Place, Severity};
pub use warpline_lower::{Artifact, Profile, Reflection, Target, TargetOptions, messages, reflection};
pub use warpline_passes::convert::{Constant, Specialization};
pub use warpline_passes::opt::OptLevel;
pub use warpline_passes::runtime::Forbid;
#[cfg(feature = "interp")]
pub use warpline_run as run;
