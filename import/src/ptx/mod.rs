//! The PTX reader. It turns inline PTX and whole files into ordinary IR and intrinsics, which the optimiser, the
//! interpreter and every target understand. What it does not know stays inline PTX.

#[cfg(feature = "ptx")]
mod file;
mod forms;
mod inline;
mod memory;
mod moves;
mod registers;
mod statements;
mod syntax;

#[cfg(feature = "ptx")]
pub use file::import;
pub use inline::{has_inline_ptx, read_inline_ptx};

/// Which PTX to read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// Only what the PTX back end would write as well again. Cache hints stay as their author wrote them, and so does
    /// inline PTX with predicated accesses, carries or branches.
    Lossless,
    /// All that is understood, for a device that has no PTX.
    All,
}

/// What a launch reports of the instruction `trap`.
const TRAP_MESSAGE: &str = "the kernel ran PTX's `trap`";
