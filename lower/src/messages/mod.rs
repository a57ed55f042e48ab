//! Traps and printed text: how code records them, and how a host reads them.

mod printf;

pub use printf::{Argument, conversions, format};

use warpline_ir::Diagnostic;

/// The error for a trap with this formatted message, in the same words on every device.
pub fn trap_error(message: &str) -> Diagnostic {
    match message.trim_end() {
        "" | "trap" => Diagnostic::error("the kernel trapped"),
        message => Diagnostic::error(format!("the kernel trapped: {message}")),
    }
}

/// The note that says which thread an error is about.
pub fn thread_note([x, y, z]: [u32; 3], workgroup: [u32; 3]) -> String {
    format!("in thread ({x}, {y}, {z}) of workgroup ({}, {}, {})", workgroup[0], workgroup[1], workgroup[2])
}
