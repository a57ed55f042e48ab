//! Reads WGSL, and WESL, which adds imports and conditions to it.
//!
//! The text is parsed (`syntax`), its names are resolved (`resolve`, `wesl`), and every declaration is checked
//! (`check`, `uniformity`). Only the entry points that are asked for, and what they use, become IR (`translate`).

mod check;
mod code;
mod constants;
mod error;
mod resolve;
mod syntax;
mod translate;
mod types;
mod uniformity;
mod wesl;

pub use wesl::{Loader, Wesl};

use crate::shader::Options;
use error::{Lines, Outcome};
use syntax::Syntax;
use warpline_ir::scratch::Bump;
use warpline_ir::{Diagnostics, Module};

/// Imports a shader's text, which is WESL if `wesl` is given. The module is not yet verified.
pub fn import(file: &str, text: &str, options: &Options, wesl: Option<&Wesl>) -> Result<Module, Diagnostics> {
    let texts = Bump::new();
    let (mut syntax, mut modules) = (Syntax::default(), wesl::Modules::new(file, wesl, &texts));
    let mut read = || -> Outcome<Module> {
        syntax.parse(file, text, wesl.map(|wesl| wesl.features))?;
        let (order, mut module) = (resolve::resolve(&mut syntax, &mut modules)?, Module::new());
        let shader = check::check(&mut syntax, &order, &mut |name| options.fix(name, &mut module))?;
        uniformity::check(&shader)?;
        translate::translate(&shader, module, Lines::new(&syntax.files), options)
    };
    read().map_err(|error| error.located(&mut Lines::new(&syntax.files)).into())
}
