//! Compiling and linking.

use crate::diagnostics::{Thrown, thrown};
use warpline::Source;
use warpline_bindings::{Driver, Outcome, Unit, json, spelling};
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
        let (driver, inputs) = self.open(options).map_err(thrown)?;
        let warpline_bindings::Compiled { artifact, remarks } = driver.compile(&inputs, None).map_err(thrown)?;
        Ok(Compiled {
            reflection: json::write(&artifact.reflection),
            code: artifact.code,
            remarks: json::write(&remarks),
        })
    }

    /// Only links, and gives the text form.
    pub fn link(self, options: &str) -> Result<String, Thrown> {
        let (driver, inputs) = self.open(options).map_err(thrown)?;
        Ok(warpline::ir::print(&driver.build(&inputs, None).link().map_err(thrown)?))
    }

    fn open(self, options: &str) -> Outcome<(Driver, Vec<Unit>)> {
        let unit = |(name, contents): File| Source::from_bytes(name, contents).map(Unit::from);
        let mut driver = Driver::new(&spelling::read_settings(options)?)?;
        self.libraries.into_iter().try_for_each(|file| driver.add_library(unit(file)?))?;
        Ok((driver, self.inputs.into_iter().map(unit).collect::<Outcome<_>>()?))
    }
}
