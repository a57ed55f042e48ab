//! Subgroup operations with segments, member masks and any type, in terms of the plain 32-bit ones of shaders.

use crate::Target;
use crate::common::shuffle_in_words;
use warpline_ir::rewrite::*;
use warpline_ir::{AtomicOp, Body, Builder, Imm, IntCond, Op, Scan, Type, Value, eval};

/// The most lanes that a subgroup has on any target.
const MAX_LANES: u32 = 128;

/// Replaces one subgroup operation, if it needs it. `lanes` is the subgroup's size, if that is known.
pub(super) fn expand(body: &mut Body, value: Value, lanes: Option<u32>, target: Target) {
    body.resolve_uses(value);
    let inst = body[value];
    // A mask of all lanes says no more than which lanes are active.
    let members = body.operands(value).last().copied();
    let members = members.filter(|&mask| !matches!(body.as_int(mask), Some(0 | -1)));
    let result = match (inst.op, inst.imm) {
        (Op::Shuffle | Op::ShuffleXor | Op::ShuffleUp | Op::ShuffleDown, _) => {
            let Some(moved) = shuffle(&mut Builder::before(body, value), value, lanes) else { return };
            moved
        }
        (Op::SubgroupReduce, Imm::Reduce(op, scan)) => {
            let sums = matches!(op, AtomicOp::Add | AtomicOp::Mul | AtomicOp::FAdd | AtomicOp::FMul);
            let reduction = Reduction { operand: inst.args[0], op, scan };
            let has_scan = scan == Scan::All || sums || target == Target::SpirV;
            if members.is_none() && matches!(inst.ty, Type::I32 | Type::F32) && has_scan {
                reduction.natively(&mut Builder::before(body, value))
            } else {
                let (mut b, rest) = Builder::split_before(body, value);
                let result = reduction.lane_by_lane(&mut b, members, lanes);
                b.jump(rest, &[]);
                result
            }
        }
        (Op::Ballot | Op::VoteAll | Op::VoteAny, _) => {
            let Some(members) = members else {
                body[value].args[1] = body.int(Type::I32, 0);
                return;
            };
            let b = &mut Builder::before(body, value);
            let predicate = if inst.op == Op::VoteAll { b.not(inst.args[0]) } else { inst.args[0] };
            let (votes, members) = (ballot(b, predicate, inst.number()), member_mask(b, members));
            let votes = b.and(votes, members);
            match inst.op {
                Op::VoteAll => b.icmp(IntCond::Eq, votes, 0),
                Op::VoteAny => b.icmp(IntCond::Ne, votes, 0),
                Op::Ballot => votes,
                _ => return,
            }
        }
        _ => return,
    };
    body.replace(value, result);
}

fn ballot(b: &mut Builder, predicate: Value, word: u32) -> Value {
    let active = b.int(Type::I32, 0);
    b.op(Op::Ballot, Type::I32, &[predicate, active], Imm::Index(word))
}

/// The mask, with zero read as every lane.
fn member_mask(b: &mut Builder, members: Value) -> Value {
    let is_given = b.icmp(IntCond::Ne, members, 0);
    b.select(is_given, members, -1)
}

fn lane_id(b: &mut Builder) -> Value {
    b.op(Op::LaneId, Type::I32, &[], Imm::None)
}

fn subgroup_size(b: &mut Builder, lanes: Option<u32>) -> Value {
    match lanes {
        Some(lanes) => b.int(Type::I32, lanes.into()),
        None => b.op(Op::SubgroupSize, Type::I32, &[], Imm::None),
    }
}

fn shuffle(b: &mut Builder, inst: Value, lanes: Option<u32>) -> Option<Value> {
    let (op, [value, selector, width]) = (b[inst].op, [0, 1, 2].map(|position| b.operands(inst)[position]));
    let width = match b.as_const(width) {
        Some(0) => subgroup_size(b, lanes),
        Some(_) => width,
        None => {
            let (is_given, all) = (b.icmp(IntCond::Ne, width, 0), subgroup_size(b, lanes));
            b.select(is_given, width, all)
        }
    };
    if op == Op::ShuffleXor && b.as_const(selector).zip(b.as_const(width)).is_some_and(|(mask, width)| mask < width) {
        return Some(move_between_lanes(b, Op::ShuffleXor, value, selector));
    }
    let (lane, last) = (lane_id(b), b.sub(width, 1));
    let within = b.and(lane, last);
    let (source, distance, room) = match op {
        Op::ShuffleXor => {
            let source = b.xor(lane, selector);
            (source, source, b.or(lane, last))
        }
        Op::ShuffleUp => (b.sub(lane, selector), selector, within),
        Op::ShuffleDown => (b.add(lane, selector), selector, b.sub(last, within)),
        Op::Shuffle => {
            let (first, wrapped) = (b.sub(lane, within), b.and(selector, last));
            let source = b.add(first, wrapped);
            return Some(move_between_lanes(b, Op::Shuffle, value, source));
        }
        _ => return None,
    };
    let fits = b.icmp(IntCond::Ule, distance, room);
    let source = b.select(fits, source, lane);
    Some(move_between_lanes(b, Op::Shuffle, value, source))
}

/// A shuffle of any scalar among the active lanes of the whole subgroup.
fn move_between_lanes(b: &mut Builder, op: Op, value: Value, selector: Value) -> Value {
    let zero = b.int(Type::I32, 0);
    shuffle_in_words(b, op, [value, selector, zero, zero])
}

/// A `subgroup_reduce`, less its members.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub operand: Value,
    pub op: AtomicOp,
    pub scan: Scan,
}

impl Reduction {
    fn natively(self, b: &mut Builder) -> Value {
        // Emitters hold integers as unsigned, and flipping the sign bit turns one order into the other.
        if let AtomicOp::SMin | AtomicOp::SMax = self.op {
            let op = if self.op == AtomicOp::SMin { AtomicOp::UMin } else { AtomicOp::UMax };
            let flipped = Self { operand: b.xor(self.operand, 1 << 31), op, ..self }.natively(b);
            return b.xor(flipped, 1 << 31);
        }
        let active = b.int(Type::I32, 0);
        b.op(Op::SubgroupReduce, b.ty(self.operand), &[self.operand, active], Imm::Reduce(self.op, self.scan))
    }

    /// A loop in which every lane looks at each lane in turn, so that lanes with different masks stay together.
    pub fn lane_by_lane(self, b: &mut Builder, members: Option<Value>, lanes: Option<u32>) -> Value {
        let always = b.int(Type::I1, 1);
        let words = lanes.unwrap_or(MAX_LANES).clamp(1, MAX_LANES).div_ceil(32);
        let mut masks: smallvec::SmallVec<[Value; 4]> = (0..words).map(|word| ballot(b, always, word)).collect();
        if let Some(members) = members {
            let members = member_mask(b, members);
            masks[0] = b.and(masks[0], members);
        }
        let place = (lane_id(b), subgroup_size(b, lanes));
        self.fold_lanes(b, &masks, place, |b, lane| move_between_lanes(b, Op::Shuffle, self.operand, lane))
    }

    /// That loop, over the lanes in `masks`, for lane `own` of `size`. `operand_of` gets a lane's operand.
    pub fn fold_lanes(
        self,
        b: &mut Builder,
        masks: &[Value],
        (own, size): (Value, Value),
        operand_of: impl FnOnce(&mut Builder, Value) -> Value,
    ) -> Value {
        let ty = b.ty(self.operand);
        let start = [b.int(Type::I32, 0), b.constant(ty, eval::identity(self.op, ty))];
        let (round, done) = (b.add_block(), b.add_block());
        let (lane, so_far) = (b.add_param(round, Type::I32), b.add_param(round, ty));
        b.jump(round, &start);

        b.switch_to(round);
        let theirs = operand_of(b, lane);
        let mut mask = masks[0];
        for (word, &later) in (1..).zip(&masks[1..]) {
            let is_later = b.icmp(IntCond::Uge, lane, 32 * word);
            mask = b.select(is_later, later, mask);
        }
        let bit = b.and(lane, 31);
        let mask = b.lshr(mask, bit);
        let mut counts = b.convert(Op::Trunc, Type::I1, mask);
        if self.scan != Scan::All {
            let is_earlier = b.icmp(if self.scan == Scan::Inclusive { IntCond::Ule } else { IntCond::Ult }, lane, own);
            counts = b.and(counts, is_earlier);
        }
        let combined = b.combine(self.op, so_far, theirs);
        let (total, next) = (b.select(counts, combined, so_far), b.add(lane, 1));
        let more = b.icmp(IntCond::Ult, next, size);
        b.branch_with(more, (round, &[next, total]), (done, &[]));
        b.switch_to(done);
        total
    }
}
