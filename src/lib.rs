//! A GPU kernel compiler to embed: one IR in; PTX, SPIR-V, MSL and WGSL out.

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
