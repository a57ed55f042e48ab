//! Warpline's importers. Each is a cargo feature.

#[cfg(feature = "llvm")]
pub mod llvm;
#[cfg(any(feature = "wgsl", feature = "spirv"))]
pub mod naga_in;
