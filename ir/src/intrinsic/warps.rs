//! What the 32 lanes of a warp do together. The first operand of most is the mask of the lanes that take part.

use super::Family;
use super::registers::lane_id;
use super::row::{Rows, for_each, optional};
use crate::formula::{Expr, repeat};
use crate::{AtomicOp, Flags, Imm, Op, Scan, Type};

pub const WARPS: Family = Family {
    stems: &["shfl", "vote", "activemask", "redux", "match", "elect"],
    describe: |rows| {
        shuffles(rows);
        votes(rows);
        reductions(rows);
        matches(rows);
    },
};

/// A subgroup opcode, in code that assumes 32 lanes.
pub fn collective<'a>(op: Op, ty: Type, operands: &[Expr<'a>], imm: Imm) -> Expr<'a> {
    let values = Vec::from_iter(operands.iter().map(|operand| operand.value));
    operands[0].code.emit(|b| b.op(op, ty, &values, imm)).with_flags(Flags::WARP32)
}

fn shuffles(rows: &mut Rows) {
    let modes = [("idx", Op::Shuffle), ("up", Op::ShuffleUp), ("down", Op::ShuffleDown), ("bfly", Op::ShuffleXor)];
    for_each! {
        (mode, op) in modes,
        // Rows for floats spare the casts. A mnemonic alone finds the first.
        (ty, form) in [(Type::I32, ""), (Type::F32, " float")] => {
            let (name, params) = (format!("shfl.sync.{mode}.b32{form}"), [Type::I32, ty, Type::I32, Type::I32]);
            let row = rows.add(&name, &params, &[ty]).nvvm(format!("shfl.sync.{mode}.{ty}")).operands("$0, $2, $3, $4, $1");
            row.convergent().core().define(move |x| shuffle(op, x));
            let row = rows.add(name + " predicate", &params, &[ty, Type::I1]).nvvm(format!("shfl.sync.{mode}.{ty}p"));
            row.operands("$0|$1, $3, $4, $5, $2").convergent();
            row.define_all(move |_, x| vec![shuffle(op, x), source_lane(op, x[2] & 31, x[3]).1]);
        }
    }
}

/// The last operand packs a mask that cuts the warp into segments, above a limit on the lane within a segment.
fn shuffle<'a>(op: Op, x: &[Expr<'a>]) -> Expr<'a> {
    let (members, value, bounds) = (x[0], x[1], x[3]);
    let selector = x[2].as_const().map_or_else(|| x[2] & 31, |known| x[2].like(known as i64 & 31));
    let width = bounds.as_const().and_then(|bounds| {
        let width = 32 - (bounds >> 8 & 31);
        let whole_segment = if op == Op::ShuffleUp { 0 } else { width - 1 };
        (width.is_power_of_two() && bounds & (width - 1) == whole_segment).then_some(width as i64)
    });
    let (op, selector) =
        if width.is_some() { (op, selector) } else { (Op::Shuffle, source_lane(op, selector, bounds).0) };
    collective(op, value.ty, &[value, selector, members.like(width.unwrap_or(32)), members], Imm::None)
}

/// The lane that `shfl` reads, and whether that is the one that was asked for.
fn source_lane<'a>(op: Op, selector: Expr<'a>, bounds: Expr<'a>) -> (Expr<'a>, Expr<'a>) {
    let (lane, segment_mask) = (lane_id(bounds.code), bounds.lshr(8) & 31);
    let (first, inner_mask) = (lane & segment_mask, segment_mask ^ 31);
    let limit = first | (bounds & inner_mask);
    let wanted = match op {
        Op::ShuffleUp => lane - selector,
        Op::ShuffleDown => lane + selector,
        Op::ShuffleXor => lane ^ selector,
        _ => first | (selector & inner_mask),
    };
    let in_range = if op == Op::ShuffleUp { wanted.at_least(limit) } else { wanted.at_most(limit) };
    (lane.unless(in_range, wanted), in_range)
}

fn votes(rows: &mut Rows) {
    fn poll<'a>(op: Op, x: &[Expr<'a>]) -> Expr<'a> {
        collective(op, Type::I1, &[x[1], x[0]], Imm::None)
    }
    let mut add = |kind: &str, suffix: &str, ty, definition: for<'a> fn(&[Expr<'a>]) -> Expr<'a>| {
        let row = rows.add(format!("vote.sync.{kind}.{suffix}"), &[Type::I32, Type::I1], &[ty]);
        row.nvvm(format!("vote.{kind}.sync")).operands("$0, $2, $1").convergent().core().define(definition);
    };
    add("all", "pred", Type::I1, |x| poll(Op::VoteAll, x));
    add("any", "pred", Type::I1, |x| poll(Op::VoteAny, x));
    add("uni", "pred", Type::I1, |x| poll(Op::VoteAll, x).equals(poll(Op::VoteAny, x)));
    add("ballot", "b32", Type::I32, |x| ballot(x[0], x[1]));
    let row = rows.add("activemask.b32", &[], &[Type::I32]).nvvm("activemask").convergent().core();
    row.define_all(|code, _| vec![live_members(code.int(Type::I32, 0))]);
}

fn reductions(rows: &mut Rows) {
    use AtomicOp::*;
    let operations = [
        ("add.s32", "add", Add),
        ("add.u32", "", Add),
        ("min.s32", "min", SMin),
        ("max.s32", "max", SMax),
        ("min.u32", "umin", UMin),
        ("max.u32", "umax", UMax),
        ("and.b32", "and", And),
        ("or.b32", "or", Or),
        ("xor.b32", "xor", Xor),
    ];
    for (name, nvvm, op) in operations {
        let row =
            rows.add(format!("redux.sync.{name}"), &[Type::I32; 2], &[Type::I32]).convergent().core().since(80, 70);
        row.define(move |x| collective(Op::SubgroupReduce, Type::I32, x, Imm::Reduce(op, Scan::All)));
        if !nvvm.is_empty() {
            row.nvvm(format!("redux.sync.{nvvm}"));
        }
    }
    for_each! {
        operation in ["min", "max"],
        (_, abs) in optional(".abs"),
        (_, nan) in optional(".NaN") => {
            rows.add(format!("redux.sync.{operation}{abs}{nan}.f32"), &[Type::F32, Type::I32], &[Type::F32])
                .nvvm(format!("redux.sync.f{operation}{abs}{nan}"))
                .convergent()
                .only_on(&[100, 103], 86);
        }
    }
}

fn matches(rows: &mut Rows) {
    let (mask, truth) = (Type::I32, Type::I1);
    for ty in [Type::I32, Type::I64] {
        rows.add(format!("match.any.sync.b{}", ty.bits()), &[mask, ty], &[mask])
            .nvvm(format!("match.any.sync.{ty}"))
            .operands("$0, $2, $1")
            .convergent()
            .define(|x| matching_lanes(x[0], x[1]));
        rows.add(format!("match.all.sync.b{}", ty.bits()), &[mask, ty], &[mask, truth])
            .nvvm(format!("match.all.sync.{ty}p"))
            .nvvm(format!("match.all.sync.{ty}"))
            .operands("$0|$1, $3, $2")
            .convergent()
            .define_all(|_, x| {
                let members = live_members(x[0]);
                let all_match = matching_lanes(x[0], x[1]).equals(members);
                vec![members.unless(!all_match, 0), all_match]
            });
    }
    let row = rows.add("elect.sync", &[mask], &[mask, truth]).nvvm("elect.sync").operands("$0|$1, $2");
    row.convergent().since(90, 80).define_all(|code, x| {
        let leader = live_members(x[0]).unary(Op::Ctz);
        vec![leader, leader.equals(lane_id(code))]
    });
}

fn ballot<'a>(members: Expr<'a>, vote: Expr<'a>) -> Expr<'a> {
    collective(Op::Ballot, Type::I32, &[vote, members], Imm::Index(0))
}

/// The members, less those that have exited.
fn live_members(members: Expr) -> Expr {
    ballot(members, members.int(Type::I1, 1))
}

/// The mask of the members that have this thread's value. Each round finds those that have the first one's that is left.
fn matching_lanes<'a>(members: Expr<'a>, value: Expr<'a>) -> Expr<'a> {
    let round = |[left, own]: [Expr<'a>; 2]| {
        let first = collective(Op::Shuffle, value.ty, &[value, left.unary(Op::Ctz), left.like(0), members], Imm::None);
        let is_equal = first.equals(value);
        let equal = ballot(members, is_equal);
        [left & !equal, own.unless(is_equal, equal)]
    };
    repeat([live_members(members), members.like(0)], |[left, _]| left.differs(0), round)[1]
}
