//! Keeping a shader from overflowing the stack or filling the memory.
//!
//! naga recurses on the shape of its input, and so does the translation. The source is therefore measured before it is
//! parsed, and naga's module before it is validated. What is too deep is refused, and the rest gets a stack that fits.

#[cfg(feature = "wgsl")]
mod constants;
mod module;
#[cfg(feature = "wgsl")]
pub mod wgsl;

use super::{Outcome, Places};
use naga::Span;
use std::panic::{AssertUnwindSafe, catch_unwind};
use warpline_ir::Module;

/// The most statements and expressions inside one another.
const MAX_LEVELS: usize = 8192;
/// The most declarations of arrays and structs. naga takes time for each that is linear in its depth.
const MAX_COMPOSITES: usize = 8192;
/// The most links in what may be one chain.
const MAX_LINKS: usize = 1 << 16;
/// What may be taken of the caller's stack, which is assumed to have 1 MB.
const CALLERS_BYTES: usize = 640 << 10;
/// A module's own nesting up to here fits in the slack of any stack.
const SHALLOW: usize = 16;

/// Upper bounds on how deeply naga recurses for a source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Nesting {
    /// Statements and expressions inside one another.
    levels: usize,
    /// Arrays and structs that may be inside one another.
    composites: usize,
    /// What naga follows with small frames: WGSL's declarations, or the branches of one function of SPIR-V.
    links: usize,
}

impl Nesting {
    fn stack_bytes(self) -> usize {
        let [level, composite, link] = if cfg!(debug_assertions) { [96, 16, 4] } else { [8, 2, 1] };
        (self.levels * level + self.composites * composite).max(self.links * link) << 10
    }

    /// Parses a source of this nesting and translates it, on a stack with room for both.
    pub fn import(
        self,
        places: &Places,
        parse: impl FnOnce() -> Outcome<naga::Module> + Send,
        translate: impl FnOnce(&naga::Module) -> Outcome<Module> + Send,
    ) -> Outcome<Module> {
        self.with_stack(places, || {
            let source = parse()?;
            match module::levels(&source, places, self.levels == 0)? {
                ..=SHALLOW => translate(&source),
                more => Self { levels: self.levels + more, ..self }.with_stack(places, || translate(&source)),
            }
        })
    }

    fn with_stack(self, places: &Places, work: impl FnOnce() -> Outcome<Module> + Send) -> Outcome<Module> {
        // naga panics on some damaged inputs. Nothing that `work` changes outlives it.
        let guarded = || {
            let help = "check that it is valid; if it is, this is a fault in naga or Warpline";
            catch_unwind(AssertUnwindSafe(work))
                .unwrap_or_else(|_| Err(places.error(Span::UNDEFINED, "this shader could not be read", help)))
        };
        if cfg!(target_family = "wasm") || self.stack_bytes() <= CALLERS_BYTES {
            return guarded();
        }
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(self.stack_bytes() + (2 << 20));
            thread.spawn_scoped(scope, guarded).ok().and_then(|thread| thread.join().ok()).unwrap_or_else(|| {
                let message = "this shader needs a larger stack than can be had";
                Err(places.error(Span::UNDEFINED, message, "split its longest expression"))
            })
        })
    }
}

fn too_deep(places: &Places, span: Span) -> Box<warpline_ir::Diagnostic> {
    let message = format!("this nests more than {MAX_LEVELS} deep");
    places.error(span, message, "split the longest expression, or chain of branches or of constants")
}

fn too_many_composites(places: &Places, span: Span) -> Box<warpline_ir::Diagnostic> {
    let message = format!("arrays and structs are declared more than {MAX_COMPOSITES} times");
    places.error(span, message, "name each type once, or split the shader into files")
}
