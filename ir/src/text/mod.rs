//! The text form, `.wir`. `docs/ir.md` has the grammar.
//!
//! ```
//! let source = "wir 1
//! func @twice(%x: i32) -> i32 {
//!   %y = mul %x, 2
//!   return %y
//! }";
//! let module = warpline_ir::text::parse("twice.wir", source)?;
//! warpline_ir::verify(&module)?;
//! assert!(warpline_ir::text::print(&module).contains("%0: i32 = mul %x, 2"));
//! # Ok::<(), warpline_ir::Diagnostics>(())
//! ```

mod implied;
mod literal;
mod parse;
mod print;

pub use parse::{Placeholder, append_instruction, parse};
pub use print::{Line, print, print_function, print_outline, print_without_locations};

/// The version that a file's first line states.
pub const VERSION: u32 = 1;
