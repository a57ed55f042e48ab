//! Gathers the calls to intrinsics that we do not have, so that one run names them all.

use super::{CallSite, Translator};
use crate::llvm::code::Val;
use crate::llvm::error::{Error, Result};
use rustc_hash::FxHashSet;
use warpline_ir::{Diagnostic, FuncId, Place};

#[derive(Default)]
pub struct UnknownIntrinsics {
    /// The function whose body is being read.
    pub caller: FuncId,
    seen: FxHashSet<String>,
    /// The first is its cause, and the others are its notes.
    error: Option<Diagnostic>,
}

impl UnknownIntrinsics {
    pub fn report(&mut self) -> Result<()> {
        let help = "docs/llvm.md lists those that are supported; on PTX, inline assembly can stand in";
        self.error.take().map_or(Ok(()), |error| Err(Error::placed(error).help(help)))
    }
}

impl Translator {
    /// Notes the first call to each, and gives a result with which reading can go on.
    #[cold]
    pub(super) fn call_unknown(&mut self, name: &str, site: &CallSite) -> Val {
        if self.unknown.seen.insert(name.into()) {
            let (count, caller) = (site.args.len(), demangled(self.module.name(self.unknown.caller)));
            let arguments = if count == 1 { "argument" } else { "arguments" };
            let message = format!("unknown intrinsic `{name}` with {count} {arguments}, in `{caller}`");
            // A call's own debug location is not read yet.
            let place = match self.debug.is_active() {
                true => self.module.symbol_place(self.unknown.caller),
                false => Some(Place::new(&self.module[self.file], self.code.loc.line, self.code.loc.column)),
            };
            self.unknown.error = Some(match self.unknown.error.take() {
                None => Diagnostic::error(message).at(place),
                Some(error) => error.note(message, place),
            });
        }
        self.code.undef(site.result)
    }
}

/// A symbol as its Rust or C++ source has it.
fn demangled(symbol: &str) -> String {
    let name = rustc_demangle::try_demangle(symbol).ok().map(|path| format!("{path:#}"));
    #[cfg(feature = "demangle")]
    let name = name.or_else(|| as_cpp(symbol));
    name.unwrap_or_else(|| symbol.into())
}

/// Substitutions can make a C++ name exponentially long, so it is written to a buffer that fills up.
#[cfg(feature = "demangle")]
fn as_cpp(symbol: &str) -> Option<String> {
    let mut name = arrayvec::ArrayString::<1024>::new();
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"))?;
    parsed.structured_demangle(&mut name, &Default::default()).ok().map(|()| name.to_string())
}
