//! A compiler that is set up by name, and whose inputs it owns.

use crate::settings::Spell;
use crate::{Outcome, Settings};
use std::sync::Arc;
use warpline::advice::{self, Interface};
use warpline::ir::Module;
use warpline::{
    Artifact, Build, Cache, Compiler, Diagnostic, Diagnostics, Hooks, Input, Observer, Source, TargetOptions,
};

/// An input or a library.
#[derive(Clone)]
pub enum Unit {
    /// Text, SPIR-V or bitcode, not yet parsed.
    Source(Arc<Source>),
    /// A module.
    Module(Arc<Module>),
}

impl From<Source> for Unit {
    fn from(source: Source) -> Self {
        Self::Source(source.into())
    }
}

/// Code, and the optimiser's remarks if they were asked for.
pub struct Compiled {
    /// The code and its reflection.
    pub artifact: Artifact,
    /// The remarks.
    pub remarks: Vec<Diagnostic>,
}

/// A [`Compiler`], and whether its builds collect remarks.
#[derive(Clone)]
pub struct Driver {
    compiler: Compiler,
    wants_remarks: bool,
    spell: Spell,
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

impl Driver {
    /// For the baseline profile of the settings' target.
    pub fn new(settings: &Settings) -> Outcome<Self> {
        Self::for_device(TargetOptions::new(settings.target()), settings)
    }

    /// For a device that is already described, whatever the settings' target.
    pub fn for_device(device: TargetOptions, settings: &Settings) -> Outcome<Self> {
        Ok(Self {
            wants_remarks: settings.wants_remarks(),
            spell: settings.spell.unwrap_or(str::to_owned),
            compiler: Compiler::new(settings.options_over(device)?),
        })
    }

    /// Adds a library. After an error the driver is as it was.
    pub fn add_library(&mut self, library: Unit) -> Outcome {
        let compiler = self.compiler.clone();
        self.compiler = match library {
            Unit::Source(source) => compiler.with_library_source(&source)?,
            Unit::Module(module) => compiler.with_library(module)?,
        };
        Ok(())
    }

    /// Looks each compile up in `cache` first.
    pub fn set_cache(&mut self, cache: Arc<Cache>) {
        self.compiler = self.compiler.clone().with_cache(cache);
    }

    /// Starts a build.
    pub fn build<'a>(&'a self, inputs: &'a [Unit], hooks: Option<&'a mut (dyn Hooks + '_)>) -> Build<'a> {
        let build = self.compiler.build(inputs.iter().map(|input| match input {
            Unit::Source(source) => Input::from(&**source),
            Unit::Module(module) => Module::clone(module).into(),
        }));
        match hooks {
            Some(hooks) => build.hooks(hooks),
            None => build,
        }
    }

    /// Links the inputs and compiles them.
    pub fn compile(&self, inputs: &[Unit], hooks: Option<&mut (dyn Hooks + '_)>) -> Outcome<Compiled> {
        let mut remarks = Remarks(Vec::new());
        let build = self.build(inputs, hooks);
        let artifact = if self.wants_remarks { build.observer(&mut remarks) } else { build }
            .compile()
            .map_err(|errors| self.advise(errors))?;
        Ok(Compiled { artifact, remarks: remarks.0 })
    }

    /// Has the errors of a [build](Self::build) name the caller's options, and not Rust's.
    pub fn advise(&self, errors: Diagnostics) -> Diagnostics {
        advice::reword(errors, Interface::Named(self.spell))
    }

    /// The options that it compiles with.
    pub fn options(&self) -> &warpline::Options {
        self.compiler.options()
    }
}
