//! Reads the triple and the data layout. Sizes and address spaces are those of 64-bit NVPTX, so others are refused.

use super::Reader;
use crate::llvm::error::{Error, Result};

impl Reader<'_> {
    /// From just after `target`.
    pub(super) fn target(&mut self) -> Result<()> {
        let is_triple = self.lex.eat_word("triple");
        if !is_triple {
            self.lex.expect_word("datalayout")?;
        }
        self.lex.expect(b'=')?;
        let (pos, text) = (self.lex.pos, self.lex.string()?);
        match text {
            "" => Ok(()),
            _ if is_triple => check_triple(text),
            _ => check_layout(text).map(|()| self.code.types.widest_int_align = widest_int_align(text)),
        }
        .map_err(|error| error.at(pos))
    }
}

fn check_triple(triple: &str) -> Result<()> {
    if triple.starts_with("nvptx64") {
        return Ok(());
    }
    let error = Error::new(format!("this module is for `{triple}`, and Warpline reads LLVM IR for `nvptx64`"));
    Err(error.help("compile for `nvptx64-nvidia-cuda`; with CUDA, pass `--cuda-device-only`"))
}

fn check_layout(layout: &str) -> Result<()> {
    let is_short_pointer = |part: &str| {
        part.split_once(':').is_some_and(|(space, size)| {
            matches!(space, "p" | "p0" | "p1" | "p3" | "p4" | "p5") && !size.starts_with("64")
        })
    };
    if layout.split('-').any(|part| part == "E" || is_short_pointer(part)) {
        let error = Error::new("this data layout is not little-endian with 64-bit pointers");
        return Err(error.help("compile for `nvptx64-nvidia-cuda`, without `-fcuda-short-ptr`"));
    }
    Ok(())
}

/// An integer that is wider than any that the layout names is aligned as the widest of those.
fn widest_int_align(layout: &str) -> u32 {
    let align = |part: &str| match part.get(..8) {
        Some("i256:256") => 32,
        Some("i128:128") => 16,
        _ => 8,
    };
    layout.split('-').map(align).fold(8, u32::max)
}
