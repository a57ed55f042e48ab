//! What a program expects to find on the device: a few C functions, failures that report themselves, and a heap.
//!
//! Each piece is supplied only where its symbol is still declared after linking, so a front end replaces any of
//! them by defining that name.

mod allocators;
mod callers;
mod externals;
mod failures;
mod forbid;
mod heap;
mod lowering;
mod reflect;
mod rust;

pub use externals::define_externals;
pub use failures::{decode_failures, inline_failure_wrappers};
pub use forbid::{Forbid, check_forbidden};
pub use heap::{DefaultHeap, MAX_HEAP_BYTES};
pub use lowering::{Emitter, Lowered, lower};
pub use reflect::fold_reflect;
pub use rust::stub_formatters;

use warpline_ir::{Builder, Diagnostic, Diagnostics, FuncId, Function, Inline, Linkage, Module, Symbol, Type, Value};

/// `(bytes: i64) -> ptr`, which `alloc` becomes.
pub const ALLOC: &str = "warpline_alloc";
/// `(bytes: i64) -> ptr`, which `try_alloc` becomes.
pub const TRY_ALLOC: &str = "warpline_try_alloc";
/// `(ptr) -> i64`, which `alloc_size` becomes.
pub const ALLOC_SIZE: &str = "warpline_alloc_size";
/// `(ptr)`, which `free` becomes.
pub const FREE: &str = "warpline_free";
/// `(bytes: i64)`, which the default heap calls when it is full. If it returns, the allocation yields null.
pub const OUT_OF_MEMORY: &str = "warpline_out_of_memory";
/// `()`, which a `raise` calls before it traps, if anything defines it.
pub const ON_RAISE: &str = "warpline_on_raise";
/// The default heap's bytes.
pub const HEAP: &str = "warpline_heap";

/// The functions that make up a heap.
pub const HEAP_FUNCTIONS: [&str; 5] = [ALLOC, TRY_ALLOC, ALLOC_SIZE, FREE, OUT_OF_MEMORY];
/// The functions that lowering may start to call.
pub const FUNCTIONS: [&str; 6] = [ALLOC, TRY_ALLOC, ALLOC_SIZE, FREE, OUT_OF_MEMORY, ON_RAISE];

/// The function with this name and signature, which is declared if the module lacks it.
pub fn declare(module: &mut Module, name: &str, params: &[Type], results: &[Type]) -> Result<FuncId, Diagnostics> {
    match module.symbol(name) {
        None => {
            let name = module.intern(name);
            Ok(module.add_function(Function::new(name, Linkage::Declaration, params, results)))
        }
        Some(Symbol::Func(func)) if has_signature(&module[func], params, results) => Ok(func),
        Some(symbol) => {
            let message = format!("`{name}` must be a function that takes {params:?} and returns {results:?}");
            Err(Diagnostic::error(message).at(module.symbol_place(symbol)).help("change its type or its name").into())
        }
    }
}

fn has_signature(function: &Function, params: &[Type], results: &[Type]) -> bool {
    function.results[..] == *results && function.param_types().eq(params.iter().copied())
}

/// Turns a declaration into a link-once definition, and starts its body.
fn define(function: &mut Function, inline: Inline) -> Builder<'_> {
    (function.linkage, function.inline, function.deferred) = (Linkage::LinkOnce, inline, None);
    // Its errors and traps belong to the place that calls it.
    (function.file, function.line) = Default::default();
    Builder::define(function)
}

/// The functions that are only declared, with their names.
fn declarations(module: &Module) -> impl Iterator<Item = (FuncId, &str)> {
    module.functions().iter().filter(|(_, function)| function.is_declaration()).map(|(id, _)| (id, module.name(id)))
}

/// Returns `results` if `done`; else goes on in a new block.
fn return_if(b: &mut Builder, done: Value, results: &[Value]) {
    let (exit, rest) = (b.add_block(), b.add_block());
    b.branch(done, exit, rest);
    b.switch_to(exit);
    b.ret(results);
    b.switch_to(rest);
}
