//! The linker: joins modules, takes what they need from libraries, and drops what nothing reaches.
//!
//! The first input is the linked module, and later ones move into it, so a single input is never copied.

mod addresses;
mod libraries;
mod merge;
mod missing;
mod reach;
mod resolve;
mod results;
mod signatures;
pub(crate) mod untyped;
mod visibility;

pub use addresses::{replace_addresses, resolve_extern_weak};
pub use libraries::{LazyLibrary, Libraries, Needs};
pub use merge::merge;
pub(crate) use merge::{Copied, take};
pub use missing::check_defined;
pub use reach::{drop_unreachable, is_root, redirect};
pub(crate) use results::drop_unused_results;
pub use signatures::VisibleSignatures;
pub use visibility::{hide, select_kernels};

use warpline_ir::{Global, Linkage, Module, Symbol};

/// Every function, then every global. It does not borrow the module.
fn symbols(module: &Module) -> impl Iterator<Item = Symbol> + use<> {
    module.functions().keys().map(Symbol::Func).chain(module.globals().keys().map(Symbol::Global))
}

/// Whether it is internal and can change, so that a second copy of it would not do.
pub fn is_own_variable(global: &Global) -> bool {
    global.linkage == Linkage::Internal && !global.has_fixed_contents()
}

/// How a symbol links.
pub fn linkage(module: &Module, symbol: Symbol) -> Linkage {
    match symbol {
        Symbol::Func(func) => module[func].linkage,
        Symbol::Global(global) => module[global].linkage,
    }
}

/// The symbols that are only declared. A shared variable among them is dynamic shared memory only if nothing defines it.
pub fn declarations(module: &Module) -> impl Iterator<Item = Symbol> {
    symbols(module).filter(|&symbol| linkage(module, symbol) == Linkage::Declaration)
}

/// Whether a library would give this symbol to a module that declares it.
fn is_offered(library: &Module, symbol: Symbol) -> bool {
    !matches!(linkage(library, symbol), Linkage::Declaration | Linkage::Internal)
}

/// Whether another module must define it. The launch defines dynamic shared memory.
fn is_undefined(module: &Module, symbol: Symbol) -> bool {
    match symbol {
        Symbol::Func(func) => module[func].is_declaration(),
        Symbol::Global(global) => module[global].linkage == Linkage::Declaration && !module[global].is_dynamic_shared(),
    }
}
