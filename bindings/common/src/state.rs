//! What a kernel left for a host that launched it itself.

use crate::{Outcome, refuse};
use warpline::Reflection;
use warpline::messages::{Report, decode};
use warpline::reflection::BindingRole;

/// Reads the state binding of the kernel with this name in the source.
pub fn read_state(reflection: &Reflection, kernel: &str, state: &[u8]) -> Outcome<Report> {
    let Some(info) = reflection.kernel(kernel) else {
        return refuse(format!("there is no kernel `{kernel}`"), "give its `name` in the reflection");
    };
    // A binding that is cut short would read as one with no trap.
    match info.bindings.iter().find(|binding| binding.role == BindingRole::State) {
        Some(binding) if (state.len() as u64) < binding.min_size => {
            let cause = format!("the state of `{kernel}` has {} bytes, not {}", binding.min_size, state.len());
            refuse(cause, "pass all of its state binding")
        }
        _ => Ok(decode(reflection, info, state)),
    }
}
