//! What files that version 0.1.0 wrote leave unsaid.

use crate::{Dispatch, Function, Linkage};

/// The `dispatch` of a function that was written with its origin and no such attribute. Version 0.1.0 said by a name
/// that a function is part of a split coroutine; without the attribute, it would link with frames of another layout.
pub fn dispatch(name: &str, function: &Function) -> Option<Dispatch> {
    let is_internal = function.linkage == Linkage::Internal && function.results.is_empty();
    match (name.rsplit_once('.').filter(|_| is_internal)?, function.params.len()) {
        (("warpline.coro", "resume" | "destroy"), 1) | ((_, "on_resume" | "on_destroy"), 2) => Some(Dispatch::States),
        ((_, "resume" | "destroy"), 1) => Some(Dispatch::LlvmFrames),
        _ => None,
    }
}
