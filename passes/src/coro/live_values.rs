//! Which SSA values a coroutine needs after each suspension, and which of those it can compute again.

use super::points::Point;
use warpline_ir::analysis::{Cfg, users};
use warpline_ir::scratch::{Bump, Groups, List, Table};
use warpline_ir::{Block, Body, EntityRef, Op, Value};

/// A value that lives across one suspension.
#[derive(Clone, Copy)]
pub(super) struct Crossing {
    pub value: Value,
    /// Whether it is computed again from others, rather than kept in the frame.
    pub recomputed: bool,
}

/// Whether a block ends the code that a resume or a destroy runs. What follows belongs to the first entry alone.
pub(super) fn ends_coroutine(body: &Body, block: Block) -> bool {
    body.prev(body.terminator(block)).is_some_and(|last| body[last].op == Op::CoroEnd)
}

/// The crossings of each suspension, by its terminator, each after those that it is computed from. Values must be
/// numbered in dominance order. `handle` is known everywhere, and never crosses.
pub(super) fn find_crossings<'a>(
    body: &Body,
    cfg: &Cfg,
    points: &[Point],
    handle: Value,
    scratch: &'a Bump,
) -> Groups<'a, Value, Crossing> {
    let mut landing_of = Table::new(body.num_blocks(), Value::NONE, scratch);
    for point in points {
        point.landings(body).into_iter().for_each(|landing| landing_of[landing] = point.suspend);
    }
    let users = users(body, scratch);
    let mut live_in = Table::new(body.num_blocks(), Value::NONE, scratch);
    let mut last_crossing = Table::new(body.num_values(), Value::NONE, scratch);
    let (mut pairs, mut work) = (List::new_in(scratch), List::new_in(scratch));
    for value in body.values().filter(|&value| value != handle) {
        let Some(home) = body.block_of(value) else { continue };
        work.extend(users.get(value).iter().filter_map(|&user| body.block_of(user)));
        while let Some(block) = work.pop() {
            if block == home || std::mem::replace(&mut live_in[block], value) == value {
                continue;
            }
            if let Some(suspend) = landing_of[block].some()
                && std::mem::replace(&mut last_crossing[suspend], value) != value
            {
                pairs.push((suspend, value));
            }
            let sources = cfg.incoming(block).iter().map(|&edge| body.source(edge));
            work.extend(sources.filter(|&source| !ends_coroutine(body, source)));
        }
    }

    let live = Groups::new(body.num_values(), &pairs, scratch);
    let crossings = scratch.alloc_slice_fill_iter(pairs.iter().map(|&(suspend, value)| {
        let is_at_hand = |operand: &Value| {
            let earlier = || operand.index() < value.index() && live.get(suspend).binary_search(operand).is_ok();
            body.is_floating(*operand) || *operand == handle || earlier()
        };
        (suspend, Crossing { value, recomputed: is_cheap(body, value) && body.operands(value).iter().all(is_at_hand) })
    }));
    Groups::new(body.num_values(), crossings, scratch)
}

/// A thread index is not among these: another thread may be the one that resumes.
fn is_cheap(body: &Body, value: Value) -> bool {
    use Op::*;
    matches!(
        body[value].op,
        PtrAdd
            | SpaceCast
            | PtrToInt
            | IntToPtr
            | ZExt
            | SExt
            | Trunc
            | Bitcast
            | Add
            | Sub
            | Mul
            | And
            | Or
            | Xor
            | Shl
            | LShr
            | AShr
            | ICmp
            | FNeg
    )
}
