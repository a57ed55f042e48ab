//! Gives subgroup operations the IR's meaning, where shader languages promise less.
//!
//! - An operation that names its member lanes waits for them, even if they come to another such operation in another
//!   branch. A shader's takes only the lanes that are there. [`merge_arms`] brings the lanes together where it can, and
//!   [`check_members`] traps where they still miss each other.
//! - A subgroup holds threads that follow one another in their workgroup. A device may put any threads in one, so
//!   [`number_threads`] takes each thread's position from its lane.
//! - Code may assume a size that the device's subgroups lack. [`fit_subgroups`] makes its subgroups of segments of larger
//!   ones, or of shared memory.

mod fit;
mod lockstep;
mod members;
mod merge;
mod numbering;
mod segments;
mod shared_memory;

pub use fit::{MAX_EMULATED_LANES, fit_subgroups, needs_emulation};
pub use members::check_members;
pub use merge::merge_arms;
pub use numbering::number_threads;
pub use shared_memory::widen_subgroup_barriers;

use crate::common::divergence::{Flow, Taint};
use crate::common::is_subgroup_op;
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Builder, Imm, Op, Traits, Type, Value};

/// The mask of a subgroup operation that names its members. One that takes the active lanes waits for nobody.
fn members_of(body: &Body, value: Value) -> Option<Value> {
    let op = body[value].op;
    let &mask = body.operands(value).last().filter(|_| is_subgroup_op(op))?;
    let is_zero = |value| body.as_const(value) == Some(0);
    let is_active_mask =
        body[mask].op == Op::Ballot && is_zero(body[mask].args[1]) && body.block_of(mask) == body.block_of(value);
    (!is_zero(mask) && !is_active_mask).then_some(mask)
}

/// Where the lanes of a subgroup part and meet again. `None` if no operation can miss a member.
fn divergence<'a>(body: &mut Body, scratch: &'a Bump) -> Option<(Flow<'a>, Taint<'a>)> {
    if body.num_blocks() == 1 || !body.placed().any(|value| members_of(body, value).is_some()) {
        return None;
    }
    let flow = Flow::toward(body, |op| op.has(Traits::CONVERGENT), scratch);
    let varying = Taint::of_lanes(body, &flow, scratch);
    Some((flow, varying))
}

/// The mask of the lanes that are here.
fn active_lanes(b: &mut Builder) -> Value {
    let operands = [b.int(Type::I1, 1), b.int(Type::I32, 0)];
    b.op(Op::Ballot, Type::I32, &operands, Imm::Index(0))
}
