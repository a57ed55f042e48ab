//! Compute shaders in WGSL and Vulkan SPIR-V. naga parses and validates them, and they are scalarised into the IR.
//!
//! An entry point becomes a kernel whose parameters are its bindings in order, then the sizes of those that end in a
//! run-time array, then the overrides. The code keeps WGSL's meaning wherever the IR leaves a result unspecified.

mod builtins;
mod code;
mod limits;
mod overrides;
mod places;
mod program;
mod types;
mod usage;
#[cfg(feature = "wgsl")]
mod wgsl;

#[cfg(feature = "wgsl")]
pub use wgsl::import_wgsl;

use crate::shader::{Options, Outcome};
use naga::valid::{Capabilities, FunctionError, ValidationError, ValidationFlags, Validator};
use places::Places;
use rustc_hash::FxHashSet;
use warpline_ir::{Diagnostic, Module};

/// What a source says that naga's module does not.
#[derive(Default)]
struct Extras<'a> {
    /// The functions that stand for ones that are defined elsewhere.
    imports: FxHashSet<&'a str>,
    /// The functions that other files may call.
    exports: FxHashSet<&'a str>,
    /// If so, workgroup variables start as zero without saying so.
    is_wgsl: bool,
    /// If so, every access to a writable buffer is volatile.
    has_volatile: bool,
}

fn translate(source: &naga::Module, places: &Places, extras: &Extras, options: &Options) -> Outcome<Module> {
    // naga's uniformity rules concern only derivatives, and Warpline repairs barriers itself.
    let checks = ValidationFlags::all() - ValidationFlags::CONTROL_FLOW_UNIFORMITY;
    let validate = |checks| Validator::new(checks, Capabilities::all()).validate(source);
    let info = match validate(checks) {
        // SPIR-V may store a whole variable that has atomics in it, which naga then takes for a clash of types.
        Err(error) if !extras.is_wgsl && is_store_clash(error.as_inner()) => validate(checks - ValidationFlags::BLOCKS),
        outcome => outcome,
    };
    let info = info.map_err(|error| {
        let innermost = error.spans().last().and_then(|(span, _)| places.place(*span));
        Diagnostic::error(explain(error.as_inner())).at(innermost.or_else(|| places.place(naga::Span::UNDEFINED)))
    })?;
    program::translate(source, &info, places, extras, options)
}

fn is_store_clash(error: &ValidationError) -> bool {
    matches!(error, ValidationError::Function { source: FunctionError::InvalidStoreTypes { .. }, .. })
}

/// One of naga's errors with its causes, less the handle numbers.
fn explain(error: &dyn std::error::Error) -> String {
    let causes = Vec::from_iter(std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string));
    let text = causes.join(": ");
    let mut pieces = text.split(" [");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once(']').filter(|(handle, _)| handle.parse::<u32>().is_ok()) {
            Some((_, rest)) => plain.push_str(rest),
            None => plain.extend([" [", piece]),
        }
    }
    plain
}
