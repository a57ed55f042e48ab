//! Warpline's importers. Each is a cargo feature.

#[cfg(feature = "llvm")]
pub mod llvm;
