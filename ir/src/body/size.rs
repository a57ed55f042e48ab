//! The size of code, for the budgets of passes that copy it.

use super::Body;
use crate::Value;
use crate::opcode::OperandStorage;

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
        let has_lists = self[value].op.is_terminator() || self[value].op.inline_operands().is_none();
        if has_lists { size_of_lists(self, value) } else { 0 }
    }

    /// How many values a copy of the whole body counts as, beyond those that it has. It walks the body.
    fn extra_size(&self) -> usize {
        let of_scopes = (self.scopes.len() / SCOPES_PER_VALUE).saturating_sub(self.num_values());
        of_scopes + self.placed().map(|value| self.extra_size_of(value)).sum::<usize>()
    }
}

#[inline(never)]
fn size_of_lists(body: &Body, value: Value) -> usize {
    let edges = body.edges_of(value);
    let args: usize = edges.clone().map(|edge| body.edge_args(edge).len()).sum();
    (edges.len() + args / ARGS_PER_CASE + body.nodes[value].operands.len(&body.pool) / 2).saturating_sub(ORDINARY_WIDTH)
}
