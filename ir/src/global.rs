//! Global variables and their initial contents.

use crate::{Data, Linkage, Space, Str, Symbol};

/// A global's initial bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Init {
    /// Unspecified: a declaration, or shared memory.
    Undefined,
    /// All zero, at no cost in memory here.
    Zero,
    /// These bytes, then zeros up to the size.
    Bytes(Data),
}

/// An address in a global's initial contents. It overwrites eight bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reloc {
    /// Where in the global it stands.
    pub offset: u64,
    /// Whose address it is.
    pub target: Symbol,
    /// Bytes added to that address.
    pub addend: i64,
    /// The pointer's space: generic, or the target's own.
    pub space: Space,
}

/// A variable that outlives calls: one for the grid, or for each workgroup (shared) or thread (private).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Global {
    pub(crate) name: Str,
    /// How it links.
    pub linkage: Linkage,
    /// Where it lives; never generic.
    pub space: Space,
    /// In bytes.
    pub size: u64,
    /// In bytes; a power of two.
    pub align: u32,
    /// No kernel writes it.
    pub read_only: bool,
    /// The host may write it before a launch, so its initial contents are never folded.
    pub externally_initialized: bool,
    /// For a declaration: nothing need define it, and its address is then null.
    pub extern_weak: bool,
    /// Its initial bytes.
    pub init: Init,
    /// The addresses among them, in order of offset.
    pub relocs: Vec<Reloc>,
    /// The file that it came from; [`Str::NONE`] if unknown.
    pub file: Str,
    /// The line that it is on; 0 if unknown.
    pub line: u32,
}

impl Global {
    /// The most initial bytes of one module's globals together. The zeros that follow a global's contents are free.
    pub const MAX_CONTENTS: u64 = 32 << 20;

    /// A writable global with undefined contents.
    pub fn new(name: Str, linkage: Linkage, space: Space, size: u64, align: u32) -> Self {
        Self {
            name,
            linkage,
            space,
            size,
            align,
            read_only: false,
            externally_initialized: false,
            extern_weak: false,
            init: Init::Undefined,
            relocs: Vec::new(),
            file: Str::NONE,
            line: 0,
        }
    }

    /// Its symbol's name. [`Module::rename`](crate::Module::rename) changes it.
    pub fn name(&self) -> Str {
        self.name
    }

    /// The same under another name, for moving it to another module.
    pub fn with_name(self, name: Str) -> Self {
        Self { name, ..self }
    }

    /// Whether the launch gives its size: a declaration in shared memory. All such globals have one address.
    pub fn is_dynamic_shared(&self) -> bool {
        self.space == Space::Shared && self.linkage == Linkage::Declaration
    }

    /// Whether, once the program is linked, every read sees the initial contents.
    pub fn has_fixed_contents(&self) -> bool {
        self.read_only && !self.externally_initialized && self.init != Init::Undefined
    }
}
