//! The linker, hooks, runtime, kernel conversion, cache and command line, through the public API.

mod advice;
mod bitcode;
mod builder_misuse;
mod cache;
mod cli;
#[path = "../common/mod.rs"]
mod common;
mod conversion;
mod coroutines;
mod float_modes;
mod folder;
mod growth;
mod heap;
mod hooks;
mod libdevice;
mod limits;
mod line_tables;
mod linking;
mod llvm_coroutines;
mod manual;
mod names;
mod optimizer;
mod options;
mod outputs;
mod panics;
mod ptx_input;
mod reduce;
mod released;
mod run_command;
mod run_textures;
mod runtime;
mod saved_files;
mod stack;
mod support;
mod unions;
