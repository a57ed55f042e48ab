//! What each part of an LLVM module means. The readers of text and of bitcode decode their form, and call this.
//!
//! Attributes, linkages and atomic operations are passed by their keywords in LLVM's language reference.

mod attributes;
mod calls;
mod control;
mod cuda_atomics;
mod debug_info;
mod function;
mod globals;
mod memory;
mod metadata;
mod passing;
mod split_coroutines;
mod subnormals;
mod symbols;
mod target;
mod unknown;

pub use attributes::{Attribute, FunctionAttributes, LaunchBounds, ParamAttributes};
pub use calls::CallSite;
pub use control::{BodyReader, finish_body};
pub use function::{Header, Parameter};
pub use globals::{Contents, Variable};
pub use memory::{Atomicity, Update};
pub use metadata::{DebugNode, Item, Metadata, annotations};
pub use split_coroutines::SplitCoroutines;
pub use symbols::{EntityKind, is_exported, module_assembly, symbol_name, unnamed};

use super::code::Code;
use super::error::Result;
use super::graph::compare_offsets;
use warpline_ir::{Body, FuncId, GlobalId, Module, Str};

pub struct Translator {
    pub module: Module,
    pub code: Code,
    pub flow: control::Flow,
    pub debug: debug_info::DebugInfo,
    /// The name of the file being read.
    file: Str,
    split_coroutines: SplitCoroutines,
    orders: cuda_atomics::StatedOrders,
    /// The functions that flush subnormals to zero.
    flushing: Vec<FuncId>,
    unknown: unknown::UnknownIntrinsics,
    /// Constants that hold addresses, and whose address space is ours to choose.
    address_tables: Vec<GlobalId>,
    /// Kernels, each with the node that lists its grid constants.
    grid_constants: Vec<(FuncId, u32)>,
    /// The initial bytes of the globals so far.
    contents_bytes: u64,
    /// Whether the data layout has non-integral address spaces.
    has_collected_pointers: bool,
}

impl Translator {
    /// `size` is that of the input, in bytes. It bounds how much code may come of it.
    pub fn new(file: &str, size: usize) -> Self {
        let (mut module, mut code) = (Module::new(), Code::new(size));
        // Constant expressions outside functions are written to a body that is thrown away.
        code.start(Body::default());
        Self {
            file: module.intern(file),
            module,
            code,
            flow: Default::default(),
            debug: Default::default(),
            split_coroutines: Default::default(),
            orders: Default::default(),
            flushing: Vec::new(),
            unknown: Default::default(),
            address_tables: Vec::new(),
            grid_constants: Vec::new(),
            contents_bytes: 0,
            has_collected_pointers: false,
        }
    }

    /// Applies what depends on the whole module.
    pub fn finish(mut self, metadata: &impl Metadata) -> Result<Module> {
        self.unknown.report()?;
        self.flush_subnormals(metadata)?;
        self.relax_cuda_atomics(metadata)?;
        self.mark_grid_constants(metadata)?;
        self.privatize_tables_of_shared_addresses();
        if self.code.has_received_offsets {
            self.module.functions_mut().for_each(|(_, function)| compare_offsets(&mut function.body));
        }
        self.split_coroutines.finish(&mut self.module);
        Ok(self.module)
    }
}
