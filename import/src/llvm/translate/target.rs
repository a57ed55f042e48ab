//! The triple and the data layout. Sizes and address spaces are those of 64-bit NVPTX, so others are refused.
//!
//! A host's triple passes if the layout has non-integral address spaces. Those are a garbage collector's, as in Julia,
//! whose JIT writes the triple of the process whatever the code is for, and keeps to no C calling convention.

use super::Translator;
use crate::llvm::error::{Error, Result};
use warpline_ir::Space;

impl Translator {
    /// The data layout comes first.
    pub fn set_triple(&mut self, triple: &str) -> Result<()> {
        if triple.is_empty() || self.has_collected_pointers { Ok(()) } else { check_triple(triple) }
    }

    pub fn set_data_layout(&mut self, layout: &str) -> Result<()> {
        if layout.is_empty() {
            return Ok(());
        }
        // An integer that is wider than any that the layout names is aligned as the widest of those.
        let mut widest_int_align = 8;
        for part in layout.as_bytes().split(|&byte| byte == b'-') {
            match part {
                b"p3:32:32" => self.code.types.shorten_pointers(Space::Shared),
                b"p4:32:32" => self.code.types.shorten_pointers(Space::Constant),
                b"p5:32:32" => self.code.types.shorten_pointers(Space::Private),
                b"p6:32:32" => self.code.types.shorten_pointers(Space::Tensor),
                b"p7:32:32" => self.code.types.shorten_pointers(Space::Cluster),
                [b'p', b':', size @ ..] | [b'p', b'0' | b'1' | b'3'..=b'5', b':', size @ ..]
                    if !size.starts_with(b"64") =>
                {
                    return Err(other_layout());
                }
                b"E" => return Err(other_layout()),
                [b'n', b'i', b':', ..] => self.has_collected_pointers = true,
                _ if part.starts_with(b"i256:256") => widest_int_align = 32,
                _ if part.starts_with(b"i128:128") => widest_int_align = widest_int_align.max(16),
                _ => {}
            }
        }
        self.code.types.widest_int_align = widest_int_align;
        Ok(())
    }
}

fn check_triple(triple: &str) -> Result<()> {
    if triple.starts_with("nvptx64") {
        return Ok(());
    }
    let error = Error::new(format!("this module is for `{triple}`, and Warpline reads LLVM IR for `nvptx64`"));
    Err(error.help("compile for `nvptx64-nvidia-cuda`; with CUDA, pass `--cuda-device-only`"))
}

fn other_layout() -> Error {
    Error::new("this data layout is not little-endian with 64-bit pointers").help("compile for `nvptx64-nvidia-cuda`")
}
