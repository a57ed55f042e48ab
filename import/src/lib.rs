//! Warpline's importers. Each is a cargo feature, but for the reader of inline PTX, which any input may hold.

#[cfg(feature = "llvm")]
pub mod llvm;
pub mod ptx;
#[cfg(any(feature = "wgsl", feature = "spirv"))]
pub mod shader;
#[cfg(feature = "spirv")]
pub mod spirv;
#[cfg(feature = "wgsl")]
pub mod wgsl;
