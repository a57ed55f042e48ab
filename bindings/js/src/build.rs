//! Compiling and linking.

use crate::diagnostics::{self, Thrown, read, thrown};
use crate::options::Settings;
use warpline::{Compiler, Diagnostic, Observer, Options, Source, Target};
use wasm_bindgen::prelude::wasm_bindgen;

/// The files of one build.
#[wasm_bindgen]
#[derive(Default)]
pub struct Build {
    inputs: Vec<File>,
    libraries: Vec<File>,
}

/// A name and its contents.
type File = (String, Vec<u8>);

/// An artifact and its remarks.
#[wasm_bindgen(getter_with_clone)]
pub struct Compiled {
    /// UTF-8 text, or SPIR-V's words.
    pub code: Vec<u8>,
    /// The reflection's JSON.
    pub reflection: String,
    /// The JSON of a list of diagnostics.
    pub remarks: String,
}

struct Remarks(Vec<Diagnostic>);

impl Observer for Remarks {
    fn wants_remarks(&self) -> bool {
        true
    }

    fn remark(&mut self, remark: Diagnostic) {
        self.0.push(remark);
    }
}

#[wasm_bindgen]
impl Build {
    /// A build of nothing so far.
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an input, or a library.
    pub fn add(&mut self, name: String, contents: Vec<u8>, is_library: bool) {
        if is_library { &mut self.libraries } else { &mut self.inputs }.push((name, contents));
    }

    /// Makes a target's code.
    pub fn compile(self, options: &str) -> Result<Compiled, Thrown> {
        let settings: Settings = read("options", options)?;
        let wants_remarks = settings.remarks;
        let (compiler, sources) = self.open(settings.into_options().map_err(thrown)?)?;
        let mut remarks = Remarks(Vec::new());
        let build = compiler.build(&sources);
        let artifact = if wants_remarks { build.observer(&mut remarks) } else { build }.compile().map_err(thrown)?;
        let reflection = serde_json::to_string(&artifact.reflection);
        Ok(Compiled {
            code: artifact.code,
            reflection: reflection.map_err(|error| thrown(Diagnostic::error(error.to_string())))?,
            remarks: diagnostics::list(&remarks.0).to_string(),
        })
    }

    /// Only links, and gives the text form.
    pub fn link(self) -> Result<String, Thrown> {
        let (compiler, sources) = self.open(Options::new(Target::Wir))?;
        Ok(warpline::ir::print(&compiler.build(&sources).link().map_err(thrown)?))
    }

    fn open(self, options: Options) -> Result<(Compiler, Vec<Source>), Thrown> {
        let source = |(name, contents): File| Source::from_bytes(name, contents);
        let with_library = |compiler: Compiler, file| compiler.with_library(source(file)?.parse_library()?);
        let compiler = self.libraries.into_iter().try_fold(Compiler::new(options), with_library).map_err(thrown)?;
        Ok((compiler, self.inputs.into_iter().map(source).collect::<Result<_, _>>().map_err(thrown)?))
    }
}
