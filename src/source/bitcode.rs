//! LLVM bitcode as a library, of which a build reads only what it takes.

use std::fmt;
use std::hash::{Hash, Hasher};
use warpline_import::llvm::Bitcode;
use warpline_ir::{Diagnostics, Module};
use warpline_passes::link::LazyLibrary;

pub struct Library(Bitcode);

impl Library {
    pub fn open(name: &str, bytes: &[u8]) -> Result<Self, Diagnostics> {
        Bitcode::open(name, bytes.into()).map(Self)
    }
}

impl fmt::Debug for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Bitcode").field(&self.0.file()).finish()
    }
}

impl LazyLibrary for Library {
    fn names(&self) -> Vec<&str> {
        self.0.exports().collect()
    }

    fn load(&self, names: &[&str]) -> Result<Module, Diagnostics> {
        let module = self.0.import(names)?;
        crate::ir::verify(&module)?;
        Ok(module)
    }

    fn hash_contents(&self, mut state: &mut dyn Hasher) {
        (self.0.file(), self.0.bytes()).hash(&mut state);
    }
}
