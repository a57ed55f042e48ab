//! Warpline's pass runner, linker, optimiser, coroutine lowering and runtime library.

pub mod convert;
pub mod coro;
mod escape;
pub mod float_modes;
pub mod intrinsics;
pub mod link;
pub mod math;
pub mod opt;
pub mod parallel;
pub mod runner;
pub mod runtime;
mod stack_allocs;
pub mod windows;
