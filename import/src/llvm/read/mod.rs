//! Reads the text, and has [`Code`] write what it means.

mod attributes;
mod calls;
mod constants;
mod control;
mod cuda_atomics;
mod debug_info;
mod function;
mod globals;
mod instructions;
mod literals;
mod locals;
mod memory;
mod metadata;
mod outline;
mod split_coroutines;
mod symbols;
mod target;
mod types;

use super::code::Code;
use super::error::{Result, bail};
use super::lexer::Lexer;
use super::types::MAX_DEPTH;
use warpline_ir::{Body, GlobalId, Module, Str};

struct Reader<'a> {
    lex: Lexer<'a>,
    module: Module,
    /// The name of the file being read.
    file: Str,
    outline: outline::Outline<'a>,
    code: Code,
    locals: locals::Locals<'a>,
    flow: control::Flow,
    debug: debug_info::DebugInfo,
    split_coroutines: split_coroutines::SplitCoroutines,
    orders: cuda_atomics::StatedOrders,
    /// Constants that hold addresses, and whose address space is ours to choose.
    address_tables: Vec<GlobalId>,
    /// The initial bytes of the globals so far.
    contents_bytes: u64,
    /// How deep the reading of types and constants has recursed.
    depth: u32,
}

pub(super) fn module(file: &str, source: &str) -> Result<Module> {
    if u32::try_from(source.len()).is_err() {
        bail!("the file is larger than 4 GiB");
    }
    let mut module = Module::new();
    let mut reader = Reader {
        lex: Lexer::new(source),
        file: module.intern(file),
        module,
        outline: Default::default(),
        code: Code::new(source.len()),
        locals: Default::default(),
        flow: Default::default(),
        debug: Default::default(),
        split_coroutines: Default::default(),
        orders: Default::default(),
        address_tables: Vec::new(),
        contents_bytes: 0,
        depth: 0,
    };
    reader.scan_outline()?;
    // Constant expressions outside functions are written to a body that is thrown away.
    reader.code.start(Body::default());
    reader.read_kernel_annotations()?;
    reader.read_definitions()?;
    reader.relax_cuda_atomics()?;
    reader.privatize_tables_of_shared_addresses();
    reader.split_coroutines.mark(&mut reader.module);
    Ok(reader.module)
}

impl Reader<'_> {
    /// Reads something that may contain itself.
    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(self.lex.error(format!("types or constants are nested more than {MAX_DEPTH} deep")));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads something elsewhere in the text, and comes back.
    fn read_at<T>(&mut self, pos: usize, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let here = self.lex;
        self.lex = here.at(pos);
        let result = self.nested(read).map_err(|error| error.at(pos));
        self.lex = here;
        result
    }
}
