//! Subgroups that are smaller than the device's. Each is one segment of those.

use crate::common::{for_each_from_last, is_subgroup_op};
use crate::shader::expand::Reduction;
use warpline_ir::{Body, Builder, Imm, IntCond, Op, Type, Value};

/// Makes each operation keep to its own `lanes` lanes, of the device's `actual`.
pub fn cut_into_segments(body: &mut Body, lanes: u32, actual: u32) {
    for_each_from_last(
        body,
        |inst| inst.op == Op::SubgroupReduce,
        |body, value| {
            let (Imm::Reduce(op, scan), operand) = (body[value].imm, body[value].args[0]) else { return };
            let (mut b, rest) = Builder::split_before(body, value);
            let result = Reduction { operand, op, scan }.lane_by_lane(&mut b, None, Some(lanes));
            b.jump(rest, &[]);
            body.replace(value, result);
        },
    );
    body.resolve_aliases();

    let operations = Vec::from_iter(body.placed().filter(|&value| is_subgroup_op(body[value].op)));
    let b = &mut Builder::before(body, body.first(body.entry()).unwrap_or_default());
    let device_lane = b.op(Op::LaneId, Type::I32, &[], Imm::None);
    let lane = b.and(device_lane, i64::from(lanes - 1));
    let segment = Segment { lanes, actual, first: b.sub(device_lane, lane) };
    for value in operations {
        let (inst, b) = (body[value], &mut Builder::before(body, value));
        let result = match inst.op {
            Op::LaneId => lane,
            Op::Shuffle => {
                let within = b.and(b.operands(value)[1], i64::from(lanes - 1));
                b.operands_mut(value)[1] = b.add(segment.first, within);
                continue;
            }
            Op::Ballot if inst.number() != 0 => b.int(Type::I32, 0),
            Op::Ballot => segment.ballot(b, inst.args[0]),
            Op::VoteAll | Op::VoteAny => {
                let is_all = inst.op == Op::VoteAll;
                let vote = if is_all { b.not(inst.args[0]) } else { inst.args[0] };
                let votes = segment.ballot(b, vote);
                b.icmp(if is_all { IntCond::Eq } else { IntCond::Ne }, votes, 0)
            }
            // An exclusive or stays inside a segment, and a barrier for more lanes does no harm.
            _ => continue,
        };
        body.replace(value, result);
    }
    body.resolve_aliases();
}

struct Segment {
    lanes: u32,
    actual: u32,
    /// The device's number for its first lane.
    first: Value,
}

impl Segment {
    fn ballot(&self, b: &mut Builder, vote: Value) -> Value {
        let active = b.int(Type::I32, 0);
        let word = |b: &mut Builder, number| b.op(Op::Ballot, Type::I32, &[vote, active], Imm::Index(number));
        let mut votes = word(b, 0);
        for number in 1..self.actual.div_ceil(32).min(4) {
            let (is_later, later) = (b.icmp(IntCond::Uge, self.first, i64::from(32 * number)), word(b, number));
            votes = b.select(is_later, later, votes);
        }
        if self.lanes == 32 {
            return votes;
        }
        let shift = b.and(self.first, 31);
        let own = b.lshr(votes, shift);
        b.and(own, (1 << self.lanes) - 1)
    }
}
