//! The linker, hooks, runtime, kernel conversion, cache and command line, through the public API.

mod cache;
mod cli;
mod conversion;
mod coroutines;
mod hooks;
mod libdevice;
mod linking;
mod panics;
mod runtime;
mod support;
