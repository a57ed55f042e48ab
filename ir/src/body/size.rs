//! The size of code, for the budgets of passes that copy it.

use super::Body;
use crate::Value;

/// The cases, or pairs of operands, that an instruction may have and still count as one.
const ORDINARY_WIDTH: usize = 8;
/// So many arguments on its edges count as one case.
const ARGS_PER_CASE: usize = 16;
/// So many scopes take about the memory of one value.
const SCOPES_PER_VALUE: usize = 4;

/// Sizes for the budgets of passes that copy code.
#[easy_ext::ext(CodeSize)]
pub impl Body {
    /// How many more values a long switch or a long list of operands counts as. Most instructions have none.
    #[inline]
    fn extra_size_of(&self, value: Value) -> usize {
        let edges = self.edges_of(value);
        if edges.len() == 0 && self.nodes[value].operands.is_empty() {
            return 0;
        }
        let args: usize = edges.clone().map(|edge| self.edge_args(edge).len()).sum();
        (edges.len() + args / ARGS_PER_CASE + self.nodes[value].operands.len(&self.pool) / 2)
            .saturating_sub(ORDINARY_WIDTH)
    }

    /// How many values a copy of the whole body counts as, beyond those that it has. It walks the body.
    fn extra_size(&self) -> usize {
        let of_scopes = (self.scopes.len() / SCOPES_PER_VALUE).saturating_sub(self.num_values());
        of_scopes + self.placed().map(|value| self.extra_size_of(value)).sum::<usize>()
    }
}
