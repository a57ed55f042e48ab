//! A GPU kernel compiler to embed: one IR in; PTX, SPIR-V, MSL and WGSL out.

mod compiler;
pub mod ir;
mod observer;
mod options;
mod pending;
mod pipeline;
mod source;

pub use compiler::{Build, Compiler};
pub use observer::{Observer, Stage};
pub use options::{Options, Policy};
pub use source::{Format, Input, Source};
pub use warpline_ir::{Diagnostic, Diagnostics, Note, Place, Severity};
pub use warpline_lower::{Artifact, Profile, Reflection, Target, TargetOptions, reflection};
pub use warpline_passes::opt::OptLevel;
#[cfg(feature = "interp")]
pub use warpline_run as run;
