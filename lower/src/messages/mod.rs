//! Traps and printed text: how code records them, and how a host reads them.
//!
//! All is in little-endian 32-bit words. A *record* is a message's position in
//! [`Reflection::messages`](crate::Reflection::messages) plus one, then its arguments: two words for one of 64 bits,
//! low half first; for a string, its length plus one (0 for null) and then its bytes, padded to a word; else one word.
//!
//! | Where | Words |
//! |---|---|
//! | [`TRAP_GLOBAL`], or at [`REPORT_SYMBOL`] | non-zero after a trap; local id (3); group id (3); the first trap's record |
//! | [`PRINT_GLOBAL`] | how many words were asked for; the records that had room |

#[cfg(feature = "ptx")]
mod cuda;
pub(crate) mod decode;
pub(crate) mod printf;
#[cfg(any(feature = "ptx", feature = "spirv", feature = "msl", feature = "wgsl"))]
mod record;
#[cfg(any(feature = "spirv", feature = "msl", feature = "wgsl"))]
mod shader;

#[cfg(feature = "ptx")]
pub(crate) use cuda::lower_for_cuda;
pub use decode::{Report, decode, decode_prints, decode_trap};
#[cfg(any(feature = "spirv", feature = "msl", feature = "wgsl"))]
pub(crate) use shader::{ShaderMessages, Traps};

/// The global in a state binding that describes a trap.
pub const TRAP_GLOBAL: &str = "__warpline_trap";
/// The global in a state binding that holds printed output.
pub const PRINT_GLOBAL: &str = "__warpline_print";
/// A `.u64` global in PTX that can trap. A trap ends the CUDA context, so a host that wants to know the cause writes
/// here the device address of [`REPORT_BYTES`] of mapped host memory, zeroed.
pub const REPORT_SYMBOL: &str = "__warpline_report";
/// How much memory [`REPORT_SYMBOL`] points to.
pub const REPORT_BYTES: usize = 4096;

/// In [`MessageInfo::args`](crate::reflection::MessageInfo::args), a string.
const STRING: &str = "string";
