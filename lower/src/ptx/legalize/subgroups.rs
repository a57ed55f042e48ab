//! Shuffles move 32 bits, and reductions are built from them.

use super::super::form::has_reduction;
use super::super::reflect::WARP_SIZE;
use crate::common::shuffle_in_words;
use warpline_ir::eval::identity;
use warpline_ir::{AtomicOp, Builder, Imm, IntCond, Op, Scan, Type, Value};

/// What takes the place of a shuffle or a reduction; `None` if it is legal.
pub fn rewrite(b: &mut Builder, value: Value, sm: u32) -> Option<Value> {
    let inst = b[value];
    match (inst.op, inst.imm) {
        (Op::SubgroupReduce, Imm::Reduce(op, scan)) if !has_reduction(op, scan, inst.ty, sm) => {
            Some(reduce(b, op, scan, inst.args[0], inst.args[1]))
        }
        (Op::Shuffle | Op::ShuffleXor | Op::ShuffleUp | Op::ShuffleDown, _) if inst.ty.bits() != 32 => {
            Some(shuffle_in_words(b, inst.op, b.operands(value).try_into().ok()?))
        }
        _ => None,
    }
}

fn reduce(b: &mut Builder, op: AtomicOp, scan: Scan, value: Value, members: Value) -> Value {
    let ty = b.ty(value);
    let (yes, whole_warp) = (b.int(Type::I1, 1), b.int(Type::I32, 0));
    // This leaves out lanes that have exited, or that a small workgroup never had.
    let members = b.op(Op::Ballot, Type::I32, &[yes, members], Imm::Index(0));
    let read =
        |b: &mut Builder, value, lane| b.op(Op::Shuffle, b.ty(value), &[value, lane, whole_warp, members], Imm::None);
    let highest = |b: &mut Builder, mask| {
        let (last, above) = (b.int(Type::I32, (WARP_SIZE - 1).into()), b.unary(Op::Clz, mask));
        b.sub(last, above)
    };
    let (lane, one) = (b.op(Op::LaneId, Type::I32, &[], Imm::None), b.int(Type::I32, 1));
    let own_bit = b.shl(one, lane);
    let lower_bits = b.sub(own_bit, 1);
    let lower_members = b.and(members, lower_bits);
    // The member before this one, or -1.
    let previous = highest(b, lower_members);
    let or_own = |b: &mut Builder, other| {
        let exists = b.icmp(IntCond::Sge, other, 0);
        (exists, b.select(exists, other, lane))
    };

    // `sum` covers the members after `before`, up to this one; each round doubles how many those are.
    let (mut sum, mut before) = (value, previous);
    for _ in 0..WARP_SIZE.ilog2() {
        let (exists, source) = or_own(b, before);
        let earlier = read(b, sum, source);
        let longer = b.combine(op, earlier, sum);
        sum = b.select(exists, longer, sum);
        before = read(b, before, source);
    }
    match scan {
        Scan::Inclusive => sum,
        Scan::All => {
            let last = highest(b, members);
            read(b, sum, last)
        }
        Scan::Exclusive => {
            let (exists, source) = or_own(b, previous);
            let (earlier, nothing) = (read(b, sum, source), b.constant(ty, identity(op, ty)));
            b.select(exists, earlier, nothing)
        }
    }
}
