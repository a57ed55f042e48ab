//! Where a shader in WESL gets its features and its imports from.

use super::{Purpose, Source};
use crate::Options;
use warpline_import::wgsl::{self, Wesl};
use warpline_ir::{Diagnostics, Module};

/// Gives the file of this name, if there is one.
type Load<'a> = &'a dyn Fn(&str) -> Result<Option<Source>, Diagnostics>;

impl Source {
    /// Parses the text as WESL, with the [`defines`](Options::defines) and the [`packages`](Options::packages) of
    /// `options`. `load` is asked by name for each file that an import may be in, and gives `None` if there is none.
    /// The module is not yet verified.
    pub fn parse_wesl(
        &self,
        options: &Options,
        load: impl Fn(&str) -> Result<Option<Source>, Diagnostics>,
    ) -> Result<Module, Diagnostics> {
        options.check()?;
        self.import_wesl(Purpose::Build { options, check_indexes: false, inputs: &[] }, &load)
    }

    /// Imports come from the build's inputs, or else from the file system if this source did.
    pub(super) fn parse_with_imports(&self, purpose: Purpose) -> Result<Module, Diagnostics> {
        let inputs = if let Purpose::Build { inputs, .. } = purpose { inputs } else { &[] };
        self.import_wesl(purpose, &|name| match inputs.iter().find(|input| input.name.trim_start_matches("./") == name)
        {
            Some(&input) => Ok(Some(input.clone())),
            None if self.is_file && std::path::Path::new(name).is_file() => Self::read(name).map(Some),
            None => Ok(None),
        })
    }

    fn import_wesl(&self, purpose: Purpose, load: Load) -> Result<Module, Diagnostics> {
        let (defines, packages) = match purpose {
            Purpose::Build { options, .. } => (&options.defines[..], &options.packages[..]),
            _ => Default::default(),
        };
        let features =
            defines.iter().map(|it| it.split_once('=').map_or((&**it, None), |(name, value)| (name, Some(value))));
        let wesl = Wesl {
            features: &Vec::from_iter(features),
            packages: &Vec::from_iter(packages.iter().filter_map(|package| package.split_once('='))),
            load: &|name| match load(name) {
                Ok(source) => Ok(source.map(|source| source.text)),
                Err(errors) => errors.into_iter().next().map_or(Ok(None), |error| Err(error.into())),
            },
        };
        wgsl::import(&self.name, &self.text, &purpose.shader_options(), Some(&wesl))
    }
}
