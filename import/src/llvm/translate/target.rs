//! The triple and the data layout. Sizes and address spaces are those of 64-bit NVPTX, so others are refused.

use super::Translator;
use crate::llvm::error::{Error, Result};
use warpline_ir::Space;

impl Translator {
    pub fn set_triple(&mut self, triple: &str) -> Result<()> {
        if triple.is_empty() { Ok(()) } else { check_triple(triple) }
    }

    pub fn set_data_layout(&mut self, layout: &str) -> Result<()> {
        if !layout.is_empty() {
            check_layout(layout)?;
            self.code.types.widest_int_align = widest_int_align(layout);
            layout.split('-').filter_map(short_pointer_space).for_each(|space| self.code.types.shorten_pointers(space));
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
    let has_other_size = |part: &str| {
        part.split_once(':').is_some_and(|(space, size)| {
            matches!(space, "p" | "p0" | "p1" | "p3" | "p4" | "p5") && !size.starts_with("64")
        })
    };
    if layout.split('-').any(|part| part == "E" || has_other_size(part) && short_pointer_space(part).is_none()) {
        let error = Error::new("this data layout is not little-endian with 64-bit pointers");
        return Err(error.help("compile for `nvptx64-nvidia-cuda`"));
    }
    Ok(())
}

/// The space whose pointers this part of a layout gives 32 bits, if NVPTX lets it.
fn short_pointer_space(part: &str) -> Option<Space> {
    Some(match part.strip_suffix(":32:32")? {
        "p3" => Space::Shared,
        "p4" => Space::Constant,
        "p5" => Space::Private,
        "p6" => Space::Tensor,
        "p7" => Space::Cluster,
        _ => return None,
    })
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
