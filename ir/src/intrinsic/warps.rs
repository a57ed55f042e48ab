//! What the 32 lanes of a warp do together, beyond the core's shuffles, votes and reductions.

use super::Family;
use super::registers::lane_id;
use super::row::{Rows, for_each, optional};
use crate::formula::{Expr, repeat};
use crate::{Flags, Imm, Op, Type};

pub const WARPS: Family = Family { stems: &["match", "elect", "redux"], describe };

fn describe(rows: &mut Rows) {
    let (mask, truth) = (Type::I32, Type::I1);
    for ty in [Type::I32, Type::I64] {
        rows.add(format!("match.any.sync.b{}", ty.bits()), &[mask, ty], &[mask])
            .nvvm(format!("match.any.sync.{ty}"))
            .operands("$0, $2, $1")
            .convergent()
            .define(|x| matching_lanes(x[0], x[1]));
        rows.add(format!("match.all.sync.b{}", ty.bits()), &[mask, ty], &[mask, truth])
            .nvvm(format!("match.all.sync.{ty}p"))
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
    for_each! {
        operation in ["min", "max"],
        (_, abs) in optional(".abs"),
        (_, nan) in optional(".NaN") => {
            rows.add(format!("redux.sync.{operation}{abs}{nan}.f32"), &[Type::F32, mask], &[Type::F32])
                .nvvm(format!("redux.sync.f{operation}{abs}{nan}"))
                .convergent()
                .only_on(&[100, 103], 86);
        }
    }
}

fn ballot<'a>(members: Expr<'a>, vote: Expr<'a>) -> Expr<'a> {
    let operands = [vote.value, members.value];
    vote.code.emit(|b| b.op(Op::Ballot, Type::I32, &operands, Imm::Index(0))).with_flags(Flags::WARP32)
}

/// The members, less those that have exited.
fn live_members(members: Expr) -> Expr {
    ballot(members, members.int(Type::I1, 1))
}

/// The mask of the members that have this thread's value. Each round finds those that have the first one's that is left.
fn matching_lanes<'a>(members: Expr<'a>, value: Expr<'a>) -> Expr<'a> {
    let round = |[left, own]: [Expr<'a>; 2]| {
        let operands = [value, left.unary(Op::Ctz), left.like(0), members].map(|operand| operand.value);
        let first = value.code.emit(|b| b.op(Op::Shuffle, value.ty, &operands, Imm::None)).with_flags(Flags::WARP32);
        let is_equal = first.equals(value);
        let equal = ballot(members, is_equal);
        [left & !equal, own.unless(is_equal, equal)]
    };
    repeat([live_members(members), members.like(0)], |[left, _]| left.differs(0), round)[1]
}
