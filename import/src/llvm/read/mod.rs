//! Reads the text, and has a [`Translator`] write what it means.

mod attributes;
mod calls;
mod constants;
mod control;
mod function;
mod globals;
mod instructions;
mod literals;
mod locals;
mod memory;
mod metadata;
mod outline;
mod symbols;
mod types;
mod unwinding;

use super::error::{Result, bail};
use super::lexer::Lexer;
use super::translate::Translator;
use super::types::MAX_DEPTH;
use warpline_ir::Module;

struct Reader<'a> {
    lex: Lexer<'a>,
    out: Translator,
    outline: outline::Outline<'a>,
    locals: locals::Locals<'a>,
    /// How deep the reading of types and constants has recursed.
    depth: u32,
}

pub(super) fn module(file: &str, source: &str) -> Result<Module> {
    if u32::try_from(source.len()).is_err() {
        bail!("the file is larger than 4 GiB");
    }
    let (lex, out) = (Lexer::new(source), Translator::new(file, source.len()));
    let mut reader = Reader { lex, out, outline: outline::Outline::new(lex), locals: Default::default(), depth: 0 };
    reader.scan_outline()?;
    reader.read_kernel_annotations()?;
    reader.read_definitions()?;
    reader.out.finish(&reader.outline.metadata)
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
