//! What a build starts from.

use crate::Source;
use warpline_ir::Module;

/// One thing to compile, made from a [`&Source`](Source) or a [`Module`]. Text is parsed only if the cache misses.
#[derive(Clone, Debug, Hash)]
pub struct Input<'a>(pub(crate) Contents<'a>);

#[derive(Clone, Debug, Hash)]
pub(crate) enum Contents<'a> {
    Source(&'a Source),
    Module(Box<Module>),
}

impl<'a> Input<'a> {
    pub(crate) fn source(&self) -> Option<&'a Source> {
        if let Contents::Source(source) = self.0 { Some(source) } else { None }
    }
}

impl<'a> From<&'a Source> for Input<'a> {
    fn from(source: &'a Source) -> Self {
        Self(Contents::Source(source))
    }
}

impl From<Module> for Input<'_> {
    fn from(module: Module) -> Self {
        Self(Contents::Module(Box::new(module)))
    }
}
