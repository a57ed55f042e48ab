//! Reading the files that a command names.

use crate::Failure;
use crate::flags::LinkFlags;
use std::path::PathBuf;
use warpline::{Compiler, Diagnostics, Options, Source};

/// The texts that a command has read. They outlive it, so that its errors can show their lines.
#[derive(Default)]
pub struct Sources {
    /// The modules to link whole.
    pub inputs: Vec<Source>,
    libraries: Vec<Source>,
}

impl Sources {
    /// Reads the inputs and libraries.
    pub fn read(&mut self, flags: &LinkFlags) -> Result<(), Failure> {
        if flags.files().filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err(Failure::Usage("standard input (`-`) can be read only once".into()));
        }
        self.inputs = read_all(&flags.inputs)?;
        self.libraries = read_all(&flags.libraries)?;
        Ok(())
    }

    /// Reads a command's only input.
    pub fn read_one(&mut self, path: &PathBuf) -> Result<&Source, Diagnostics> {
        self.inputs = read_all(std::slice::from_ref(path))?;
        Ok(&self.inputs[0])
    }

    /// A compiler that has the libraries.
    pub fn compiler(&self, options: Options) -> Result<Compiler, Diagnostics> {
        self.libraries.iter().try_fold(Compiler::new(options), Compiler::with_library_source)
    }

    /// The text that diagnostics call `name`, if it was read.
    pub fn named(&self, name: &str) -> Option<&Source> {
        self.inputs.iter().chain(&self.libraries).find(|source| source.name() == name)
    }
}

fn read_all(paths: &[PathBuf]) -> Result<Vec<Source>, Diagnostics> {
    let read = |path: &PathBuf| match path.to_str() {
        Some("-") => Source::from_reader("<stdin>", std::io::stdin().lock()),
        _ => Source::read(path),
    };
    paths.iter().map(read).collect()
}
