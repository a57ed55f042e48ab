//! Warpline's linker, optimiser, coroutine lowering and runtime library.

pub mod convert;
pub mod link;
pub mod opt;
pub mod runtime;
