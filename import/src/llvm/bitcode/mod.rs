//! LLVM bitcode, as LLVM 7 to 22 write it and as NVIDIA's libdevice has it.
//!
//! The module's tables are decoded into an [`Outline`], which notes where each function's body is. A [`Reader`] then
//! has a [`Translator`] write the definitions that are wanted, and all that they refer to.

mod attributes;
mod calls;
mod codes;
mod constants;
mod function;
mod globals;
mod instructions;
mod memory;
mod metadata;
mod outline;
mod stream;
mod symbols;
mod types;
mod values;

use super::error::{Error, Result, bail};
use super::translate::Translator;
use super::types::{MAX_DEPTH, Ty};
use outline::Outline;
use std::sync::Arc;
use warpline_ir::{Diagnostics, Module};

/// How many operands of constants and attributes a module may visit, beyond [`STEPS_PER_BYTE`] for each of its bytes.
const MAX_STEPS: usize = 1 << 23;
const STEPS_PER_BYTE: usize = 64;

/// Imports all of a module's bitcode. `file` names it in diagnostics and locations.
pub fn import_bitcode(file: &str, bytes: &[u8]) -> std::result::Result<Module, Diagnostics> {
    let module = Outline::read(bytes).and_then(|outline| Reader::new(file, bytes, &outline)?.read_all());
    module.map_err(|error| error.in_file(file).into())
}

/// A module's bitcode, whose definitions are read only when they are asked for.
pub struct Bitcode {
    file: String,
    bytes: Arc<[u8]>,
    outline: Outline,
}

impl Bitcode {
    /// Reads the module's tables, and no function's body. `file` names it in diagnostics and locations.
    pub fn open(file: &str, bytes: Arc<[u8]>) -> std::result::Result<Self, Diagnostics> {
        let outline = Outline::read(&bytes).and_then(|outline| {
            // This refuses another target's module at once.
            Reader::new(file, &bytes, &outline)?;
            Ok(outline)
        });
        Ok(Self { outline: outline.map_err(|error| error.in_file(file))?, file: file.into(), bytes })
    }

    /// The name that it was opened with.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The bitcode itself.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The names of the definitions that other modules can see.
    pub fn exports(&self) -> impl Iterator<Item = &str> {
        self.outline.entities.iter().filter_map(|entity| entity.exported_name())
    }

    /// Imports the definitions that have these names, with all that they refer to. The module is not yet verified.
    pub fn import(&self, names: &[&str]) -> std::result::Result<Module, Diagnostics> {
        let module = Reader::new(&self.file, &self.bytes, &self.outline).and_then(|reader| reader.read_only(names));
        module.map_err(|error| error.in_file(&self.file).into())
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    outline: &'a Outline,
    out: Translator,
    /// By number, those that have been needed.
    types: Vec<Option<Ty>>,
    symbols: symbols::Symbols,
    locals: values::Locals,
    metadata: metadata::Nodes<'a>,
    /// How deep the reading of types and constants has recursed.
    depth: u32,
    steps_left: usize,
}

impl<'a> Reader<'a> {
    fn new(file: &str, bytes: &'a [u8], outline: &'a Outline) -> Result<Self> {
        // Bitcode is at most about eight times as dense as text.
        let mut out = Translator::new(file, bytes.len().saturating_mul(8));
        out.set_data_layout(&outline.data_layout)?;
        out.set_triple(&outline.triple)?;
        let metadata = metadata::Nodes::new(outline);
        Ok(Self {
            bytes: stream::without_wrapper(bytes)?,
            outline,
            out,
            types: vec![None; outline.types.len()],
            symbols: symbols::Symbols::new(outline.entities.len(), metadata.kernel_annotations()?),
            locals: Default::default(),
            metadata,
            depth: 0,
            steps_left: bytes.len().saturating_mul(STEPS_PER_BYTE).saturating_add(MAX_STEPS),
        })
    }

    /// Reads something that may contain itself.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            bail!("types or constants are nested more than {MAX_DEPTH} deep");
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// What bitcode states once may be used any number of times, so a limit on the uses bounds the work.
    fn spend(&mut self, steps: usize) -> Result<()> {
        let Some(left) = self.steps_left.checked_sub(steps) else {
            let error = Error::new("the module is too large once its shared constants are written out at each use");
            return Err(error.help("pass large data in a buffer"));
        };
        self.steps_left = left;
        Ok(())
    }
}

#[cold]
fn damaged(what: impl std::fmt::Display) -> Error {
    let help = "make the file again, with LLVM 7 to 22, and copy it as binary data";
    Error::new(format!("this bitcode is damaged: {what}")).help(help)
}

/// The entry of a table that the bitcode refers to by its number.
#[inline]
fn entry<'t, T>(table: &'t [T], number: u64, what: &str) -> Result<&'t T> {
    let found = usize::try_from(number).ok().and_then(|number| table.get(number));
    found.ok_or_else(|| damaged(format_args!("there is no {what} {number}")))
}
