//! What the compiler's own passes may do to the IR, and its users may not: these methods can leave a body in a state
//! that the next call does not expect. The `warpline` crate does not export them.

pub use crate::body::{Aliases, Capacity, CodeSize, CopyCode, RewriteBlocks, RewriteEdges, RewriteValues};
pub use crate::inst::Primitives;
pub use crate::module::SymbolTable;
pub use crate::opcode::OperandStorage;
