//! Reading strings and records out of constant globals.

use super::base_and_offset;
use crate::{Body, Global, GlobalId, Imm, Init, Module, Symbol, Value};

/// A position in a global whose contents are known.
#[derive(Clone, Copy)]
pub struct ConstantData<'a> {
    module: &'a Module,
    global: GlobalId,
    offset: u64,
}

impl<'a> ConstantData<'a> {
    /// What `pointer` points to, if that is constant.
    pub fn at(module: &'a Module, body: &Body, pointer: Value) -> Option<Self> {
        let (base, offset) = base_and_offset(body, pointer);
        let Imm::Global(global) = body[base].imm else { return None };
        Self::inside(module, global, offset)
    }

    /// The position `offset` bytes into a global, if that is constant.
    pub fn inside(module: &'a Module, global: GlobalId, offset: i64) -> Option<Self> {
        let offset = u64::try_from(offset).ok().filter(|&offset| offset <= module[global].size)?;
        module[global].has_fixed_contents().then_some(Self { module, global, offset })
    }

    /// The global that it is in.
    pub fn global(self) -> &'a Global {
        &self.module[self.global]
    }

    /// The stored bytes from here on. Any after them are zero.
    pub fn bytes(self) -> &'a [u8] {
        match self.global().init {
            Init::Bytes(data) => self.module[data].get(self.offset as usize..).unwrap_or_default(),
            _ => &[],
        }
    }

    /// The little-endian number of `width` bytes that lies `offset` further on.
    pub fn number(self, offset: usize, width: usize) -> u64 {
        self.bytes().iter().skip(offset).take(width).rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    /// What the pointer that lies `offset` further on points to.
    pub fn follow(self, offset: u64) -> Option<Self> {
        let relocs = &self.global().relocs;
        let reloc = relocs[relocs.binary_search_by_key(&(self.offset + offset), |reloc| reloc.offset).ok()?];
        let Symbol::Global(target) = reloc.target else { return None };
        Self::inside(self.module, target, reloc.addend)
    }

    /// The text of this many bytes, or up to the first zero byte.
    pub fn text(self, length: u64) -> String {
        let bytes = self.bytes().split(|&byte| byte == 0).next().unwrap_or_default();
        String::from_utf8_lossy(&bytes[..length.min(bytes.len() as u64) as usize]).into_owned()
    }

    /// The text up to the first zero byte.
    pub fn c_string(self) -> String {
        self.text(u64::MAX)
    }
}
