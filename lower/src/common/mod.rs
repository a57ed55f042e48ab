//! Steps that PTX and the shader targets share.

mod alignment;
mod bulk;
pub mod divergence;
mod expansions;
pub mod graph;
pub mod halves;
mod long_division;
mod overrides;
pub mod reducible;
pub mod round_to_odd;
pub mod spill;
mod vectorize;
mod zeroing;

pub use alignment::split_underaligned;
pub use bulk::expand_bulk_memory;
pub use expansions::{byte_swap_halves, copy_sign, funnel_shift, shuffle_in_words, updated};
pub use long_division::bypass_long_divisions;
pub use overrides::compute_overrides;
pub use vectorize::vectorize;
pub use zeroing::{place_in_workgroup, zero_shared_memory};

use warpline_ir::{Body, Builder, Diagnostic, FuncId, Inst, Module, Op, Shape, Type, Value};
use warpline_passes::runner::internal_error;

/// Whether only a device with subgroup operations has this opcode.
pub fn is_subgroup_op(op: Op) -> bool {
    matches!(op.shape(), Shape::Shuffle | Shape::Reduce)
        || matches!(op, Op::LaneId | Op::SubgroupSize | Op::SubgroupBarrier | Op::Ballot | Op::VoteAll | Op::VoteAny)
}

/// The error for an instruction that is not in the form which `target`'s writer takes.
#[cold]
pub fn outside_form(
    target: &str,
    (module, func, body): (&Module, FuncId, &Body),
    value: Value,
    problem: &str,
) -> Diagnostic {
    let (what, loc) = match value.some() {
        Some(value) => {
            let types = Vec::from_iter(body.operands(value).iter().map(|&operand| body.ty(operand).to_string()));
            (format!("`{}` ({}) -> {}", body[value].op, types.join(", "), body.ty(value)), body.loc(value))
        }
        None => ("the function's start".into(), Default::default()),
    };
    let error = module.locate(Diagnostic::error(format!("{what} {problem}")), func, body, loc);
    internal_error(error, format_args!("the code is not in the form that the {target} writer takes"))
}

/// Visits the instructions that `wanted` picks, each block's from the last, so that `visit` can split the block at
/// each in linear time.
pub fn for_each_from_last(body: &mut Body, wanted: impl Fn(&Inst) -> bool, mut visit: impl FnMut(&mut Body, Value)) {
    if !body.values().any(|value| wanted(&body[value])) {
        return;
    }
    for block in body.block_ids() {
        let mut next = body.last(block);
        while let Some(value) = next {
            next = body.prev(value);
            if wanted(&body[value]) {
                visit(body, value);
            }
        }
    }
}

/// The bytes that a `ptr_add` adds, as an `i64`.
pub fn scaled_index(b: &mut Builder, index: Value, scale: u32) -> Value {
    if let Some(index) = b.as_int(index) {
        return b.int(Type::I64, index.wrapping_mul(scale.into()));
    }
    let steps = b.resize_signed(Type::I64, index);
    if scale == 1 { steps } else { b.mul(steps, i64::from(scale)) }
}
