//! Operations among the active lanes of a subgroup.

use super::Lanes;
use super::threads::{lane_id, subgroup_size};
use warpline_ir::{AtomicOp, Builder, Imm, IntCond, Op, Scan, Type, Value};

/// The most that a ballot has room for.
const MAX_LANES: i64 = 128;

/// Which lane each lane reads from.
#[derive(Clone, Copy)]
pub enum Source {
    /// The lowest active one.
    First,
    Lane(Value),
    Xor(Value),
    Up(Value),
    Down(Value),
    /// This one of its quad.
    Quad(Value),
    /// The one this far up, wrapping in a cluster of this many lanes, or else in the subgroup.
    Rotate(Value, Option<Value>),
}

/// As a mask of members, this means the active lanes; as a width, the whole subgroup.
fn whole(b: &mut Builder) -> Value {
    b.int(Type::I32, 0)
}

pub fn barrier(b: &mut Builder) {
    let members = whole(b);
    b.op(Op::SubgroupBarrier, Type::VOID, &[members], Imm::None);
}

/// `op` is [`Op::VoteAll`] or [`Op::VoteAny`].
pub fn vote(b: &mut Builder, op: Op, predicate: Value) -> Value {
    let members = whole(b);
    b.op(op, Type::I1, &[predicate, members], Imm::None)
}

/// The four words of the mask of lanes whose predicate is true.
pub fn ballot(b: &mut Builder, predicate: Value) -> Lanes {
    let operands = [predicate, whole(b)];
    (0..4).map(|word| b.op(Op::Ballot, Type::I32, &operands, Imm::Index(word))).collect()
}

pub fn reduce(b: &mut Builder, op: AtomicOp, scan: Scan, value: Value) -> Value {
    let operands = [value, whole(b)];
    b.op(Op::SubgroupReduce, b.ty(value), &operands, Imm::Reduce(op, scan))
}

fn first_lane(b: &mut Builder) -> Value {
    let lane = lane_id(b);
    reduce(b, AtomicOp::UMin, Scan::All, lane)
}

/// Whether this is the lowest active lane.
pub fn elect(b: &mut Builder) -> Value {
    let (lane, first) = (lane_id(b), first_lane(b));
    b.icmp(IntCond::Eq, lane, first)
}

/// Another lane's `values`. The operand of `source` is an `i32`.
pub fn gather(b: &mut Builder, source: Source, values: &[Value]) -> Lanes {
    let members = whole(b);
    let (op, selector, width) = match source {
        Source::First => (Op::Shuffle, first_lane(b), members),
        Source::Lane(lane) => (Op::Shuffle, lane, members),
        Source::Xor(mask) => (Op::ShuffleXor, mask, members),
        Source::Up(delta) => (Op::ShuffleUp, delta, members),
        Source::Down(delta) => (Op::ShuffleDown, delta, members),
        Source::Quad(position) => {
            let lane = lane_id(b);
            let first = b.and(lane, !3);
            (Op::Shuffle, b.add(first, position), members)
        }
        Source::Rotate(delta, cluster) => {
            let lane = lane_id(b);
            (Op::Shuffle, b.add(lane, delta), cluster.unwrap_or(members))
        }
    };
    values.iter().map(|&value| b.op(op, b.ty(value), &[value, selector, width, members], Imm::None)).collect()
}

/// The four words of the mask of the lanes before `end`.
pub fn lanes_before(b: &mut Builder, end: Value) -> [Value; 4] {
    let ones = b.int(Type::I32, -1);
    [0, 32, 64, 96].map(|first| {
        let remaining = b.sub(end, first);
        let count = b.binary(Op::SMax, remaining, 0);
        let (is_full, amount) = (b.icmp(IntCond::Sge, remaining, 32), b.and(count, 31));
        let beyond = b.shl(ones, amount);
        let within = b.not(beyond);
        b.select(is_full, ones, within)
    })
}

/// The lowest or the highest lane of the subgroup that is in a ballot.
pub fn find_lane(b: &mut Builder, lowest: bool, words: &[Value]) -> Value {
    let size = subgroup_size(b);
    let (masks, mut found) = (lanes_before(b, size), b.int(Type::I32, -1));
    for position in if lowest { [3, 2, 1, 0] } else { [0, 1, 2, 3] } {
        let (first, word) = (32 * position as i64, b.and(words[position], masks[position]));
        let zeros = b.unary(if lowest { Op::Ctz } else { Op::Clz }, word);
        let lane = b.xor(zeros, if lowest { first } else { first + 31 });
        let is_set = b.icmp(IntCond::Ne, word, 0);
        found = b.select(is_set, lane, found);
    }
    found
}

/// A ballot's bits from that of `lane` up to the end of its word.
pub fn bits_from(b: &mut Builder, words: &[Value], lane: Value) -> Value {
    let word = (1..4).fold(words[0], |word, position| {
        let is_reached = b.icmp(IntCond::Uge, lane, 32 * position as i64);
        b.select(is_reached, words[position], word)
    });
    let amount = b.and(lane, 31);
    b.lshr(word, amount)
}

/// Combines the active lanes' values within each cluster of `size` lanes, which is a power of two.
///
/// Each round joins two halves. All active lanes of a half agree by then, so a lane asks the first of the other half.
pub fn reduce_clusters(b: &mut Builder, op: AtomicOp, size: Value, mut values: Lanes) -> Lanes {
    let (always, lane) = (b.int(Type::I1, 1), lane_id(b));
    let (active, limit) = (ballot(b, always), b.as_int(size).unwrap_or(MAX_LANES).min(MAX_LANES));
    for half in (0..).map(|round| 1 << round).take_while(|&half| half < limit) {
        let opposite = b.xor(lane, half);
        let start = b.and(opposite, -half);
        let (mut source, mut is_there) = (start, b.int(Type::I1, 0));
        for word in (0..(half + 31) / 32).rev() {
            let first = b.add(start, 32 * word);
            let bits = bits_from(b, &active, first);
            let bits = b.and(bits, (1 << half.min(32)) - 1);
            let (has_one, zeros) = (b.icmp(IntCond::Ne, bits, 0), b.unary(Op::Ctz, bits));
            let found = b.add(first, zeros);
            (source, is_there) = (b.select(has_one, found, source), b.or(is_there, has_one));
        }
        let is_needed = b.icmp(IntCond::Ugt, size, half);
        let (joins, others) = (b.and(is_there, is_needed), gather(b, Source::Lane(source), &values));
        for (value, other) in values.iter_mut().zip(others) {
            let both = b.combine(op, *value, other);
            *value = b.select(joins, both, *value);
        }
    }
    values
}
