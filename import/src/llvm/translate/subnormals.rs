//! A function's mode for subnormal floats, and the module's flag that tells it to libdevice.
//!
//! As in LLVM's back end, the mode of `float` decides, and it holds for `half` and for changes of sign too.

use super::{Item, Metadata, Translator};
use crate::llvm::error::{Error, Result};
use warpline_ir::intrinsic::flush;

/// Whether each attribute asks for flushing, if it is there.
#[derive(Clone, Copy, Default)]
pub struct SubnormalMode {
    all_types: Option<bool>,
    single: Option<bool>,
}

impl SubnormalMode {
    /// Takes a string attribute, which may be about something else.
    pub fn apply(&mut self, key: &str, value: &str) -> Result<()> {
        match key {
            "denormal-fp-math" => self.all_types = Some(flushes(key, value)?),
            "denormal-fp-math-f32" => self.single = Some(flushes(key, value)?),
            // Its name up to LLVM 10.
            "nvptx-f32ftz" => self.single = Some(value == "true"),
            _ => {}
        }
        Ok(())
    }

    pub fn merge(&mut self, other: Self) {
        *self = Self { all_types: self.all_types.or(other.all_types), single: self.single.or(other.single) };
    }

    pub fn flushes(self) -> bool {
        self.single.or(self.all_types) == Some(true)
    }
}

/// The mode of results allows flushing, and that of operands demands it.
fn flushes(key: &str, value: &str) -> Result<bool> {
    match value.split_once(',').unwrap_or((value, value)) {
        ("preserve-sign", "preserve-sign" | "ieee" | "dynamic" | "") => Ok(true),
        ("ieee" | "dynamic" | "positive-zero" | "", "ieee" | "dynamic" | "") => Ok(false),
        _ => Err(Error::new(format!("a GPU has no mode `{value}` for `{key}`")).help("use `ieee` or `preserve-sign`")),
    }
}

impl Translator {
    pub(super) fn flush_subnormals(&mut self, metadata: &impl Metadata) -> Result<()> {
        for &func in &self.flushing {
            flush::turn_on(&mut self.module[func].body);
            flush::turn_on_for_halves_and_signs(&mut self.module[func].body);
        }
        self.module.reflect_ftz = (metadata.named("llvm.module.flags")?.iter())
            .any(|flag| matches!(&flag[..], [_, Item::Text(name), Item::Int(1..)] if name == "nvvm-reflect-ftz"));
        Ok(())
    }
}
