//! The triple and the data layout. Sizes and address spaces are those of 64-bit NVPTX, so others are refused.

use super::Translator;
use crate::llvm::error::{Error, Result};

impl Translator {
    pub fn set_triple(&mut self, triple: &str) -> Result<()> {
        if triple.is_empty() { Ok(()) } else { check_triple(triple) }
    }

    pub fn set_data_layout(&mut self, layout: &str) -> Result<()> {
        if !layout.is_empty() {
            check_layout(layout)?;
            self.code.types.widest_int_align = widest_int_align(layout);
        }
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
