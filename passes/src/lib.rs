//! Warpline's linker, optimiser, coroutine lowering and runtime library.

pub mod link;
pub mod opt;
