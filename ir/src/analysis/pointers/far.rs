//! Pointers whose value needs more than 32 bits of offset.
//!
//! PTX holds a pointer to shared, constant or private memory in 32 bits, which is enough for every access. But a program
//! may move a pointer far from its object, or put a tag or a number in it, and then compare it or keep it.

use super::{Facts, Step, Tracer, is_address, trace, with_sources};
use crate::Shape::{Call, CallIndirect, IntCompare, Modify, Return, Store};
use crate::analysis::Cfg;
use crate::scratch::{Bump, List, Table};
use crate::{Body, Op, Value};

/// A step forward of fewer bytes than this is near: it would take thousands in a row to leave 32 bits. A step back is
/// never near, since an object may be at offset 0.
const NEAR_BYTES: u64 = 1 << 20;

/// The pointers that may be far from any object, and whose upper bits may be seen: they are compared, stored, passed to
/// another function or made integers. Only those that pass `matters` are looked for; `None` if there is none.
pub fn far_and_seen<'a>(
    body: &Body,
    cfg: &Cfg,
    matters: impl Fn(Value) -> bool,
    scratch: &'a Bump,
) -> Option<Table<'a, Value, bool>> {
    if !body.values().any(&matters) {
        return None;
    }
    let (mut seen, mut has_casts) = (List::new_in(scratch), false);
    let mut see = |value: Value| seen.extend(body.ty(value).is_ptr().then_some(value));
    for user in cfg.order().iter().flat_map(|&block| body.insts(block)) {
        let op = body[user].op;
        if matches!(op.shape(), IntCompare | Store | Modify | Call | CallIndirect | Return) {
            let operands = body.operands(user).iter().enumerate();
            operands.filter(|&(position, _)| !is_address(op, position)).for_each(|(_, &used)| see(used));
        }
        // Inline PTX takes a shared address as its lower half.
        has_casts |= op == Op::PtrToInt;
        if has_casts && op != Op::Trunc {
            body.for_each_use(user, |used| {
                if body[used].op == Op::PtrToInt {
                    see(body[used].args[0]);
                }
            });
        }
    }
    if seen.is_empty() {
        return None;
    }
    let mut marks = with_sources(body, seen, scratch);
    if !body.values().any(|value| marks[value] && matters(value)) {
        return None;
    }
    let is_far = trace(&FarTracer, body, cfg, scratch);
    body.values().for_each(|value| marks[value] &= is_far[value] == Some(true) && matters(value));
    Some(marks)
}

struct FarTracer;

impl Tracer for FarTracer {
    type Fact = bool;

    fn source(&self, body: &Body, value: Value, _: &Facts<bool>) -> Option<bool> {
        Some(body[value].op == Op::IntToPtr || body.as_const(value).is_some_and(|bits| bits != 0))
    }

    fn step(&self, body: &Body, _: Value, step: Step, base: bool, _: &Facts<bool>) -> bool {
        let bytes = |index| bound(body, index, 4).saturating_mul(step.scale.into());
        step.index.is_some_and(|index| base || bytes(index) >= NEAR_BYTES)
    }

    fn join(&self, _: Value, a: bool, b: bool) -> bool {
        a || b
    }

    fn give_up(&self, _: &Body, _: Value, _: Option<bool>) -> bool {
        true
    }
}

/// A bound on an integer from the `depth` instructions before it. One that may be negative
/// has none.
fn bound(body: &Body, value: Value, depth: u32) -> u64 {
    let of = |position: usize| bound(body, body[value].args[position], depth - 1);
    let most = match body[value].op {
        _ if let Some(number) = body.as_const(value) => number,
        Op::LocalId | Op::GroupSize | Op::LaneId => 1 << 10,
        Op::ZExt if body.ty(body[value].args[0]).bits() <= 16 => body.ty(body[value].args[0]).mask(),
        _ if depth == 0 => u64::MAX,
        Op::SExt | Op::ZExt => of(0),
        Op::And | Op::URem => of(1),
        Op::Add => of(0).saturating_add(of(1)),
        Op::Mul => of(0).saturating_mul(of(1)),
        _ => u64::MAX,
    };
    if most > body.ty(value).mask() >> 1 { u64::MAX } else { most }
}
