//! The size of code, for the budgets of passes that copy it.

use super::Body;
use crate::Value;

/// The cases, or pairs of operands, that an instruction may have and still count as one.
const ORDINARY_WIDTH: usize = 8;
/// So many scopes take about the memory of one value.
const SCOPES_PER_VALUE: usize = 4;

impl Body {
    /// How many more values a long switch or a long list of operands counts as. Most instructions have none.
    #[doc(hidden)]
    #[inline]
    pub fn excess_of(&self, value: Value) -> usize {
        (self.edge_numbers(value).len() + self[value].list.len(&self.pool) / 2).saturating_sub(ORDINARY_WIDTH)
    }

    /// How many values a copy of the whole body counts as, beyond those that it has. It walks the body.
    #[doc(hidden)]
    pub fn excess(&self) -> usize {
        let of_scopes = (self.scopes.len() / SCOPES_PER_VALUE).saturating_sub(self.num_values());
        of_scopes + self.placed().map(|value| self.excess_of(value)).sum::<usize>()
    }
}
