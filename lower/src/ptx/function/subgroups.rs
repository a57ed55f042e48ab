//! A thread's position, and what threads do together.

use super::super::reflect::WARP_SIZE;
use super::super::text::{Arg, Class, suffix};
use super::Writer;
use super::memory::combining_operation;
use warpline_ir::{Imm, Op, Value};

const LAST_LANE: i64 = WARP_SIZE as i64 - 1;

impl Writer<'_> {
    /// Writes a read of a special register, a barrier, a vote or a reduction. `None` if `value` is none of those.
    pub(super) fn thread_operation(&mut self, value: Value) -> Option<()> {
        let inst = self.body[value];
        let [operand, members, _] = inst.args;
        match (inst.op, inst.imm) {
            (Op::LocalId, Imm::Axis(axis)) => self.special(value, "%tid.", axis.name()),
            (Op::GroupId, Imm::Axis(axis)) => self.special(value, "%ctaid.", axis.name()),
            (Op::GroupSize, Imm::Axis(axis)) => self.special(value, "%ntid.", axis.name()),
            (Op::GroupCount, Imm::Axis(axis)) => self.special(value, "%nctaid.", axis.name()),
            (Op::LaneId, _) => self.special(value, "%laneid", ""),
            (Op::SubgroupSize, _) => self.special(value, "WARP_SZ", ""),
            (Op::Barrier, _) => self.barrier(),
            (Op::BarrierCount, _) => {
                let args = [self.reg(value), Arg::Int(0), self.reg(operand)];
                self.text.inst(&["bar.red.popc.u32"], &args);
            }
            (Op::SubgroupBarrier, _) => {
                let members = self.members(operand);
                self.text.inst(&["bar.warp.sync"], &[members]);
            }
            (Op::Ballot, Imm::Index(1..)) => self.special(value, "0", ""),
            (Op::Ballot, _) => self.collective(&["vote.sync.ballot.b32"], value, members),
            (Op::VoteAll, _) => self.collective(&["vote.sync.all.pred"], value, members),
            (Op::VoteAny, _) => self.collective(&["vote.sync.any.pred"], value, members),
            (Op::SubgroupReduce, Imm::Reduce(op, _)) => {
                let (operation, view) = combining_operation(op)?;
                self.collective(&["redux.sync", operation, suffix(inst.ty, view)], value, members);
            }
            _ => return None,
        }
        Some(())
    }

    pub(super) fn barrier(&mut self) {
        self.text.inst(&["bar.sync"], &[Arg::Int(0)]);
    }

    fn special(&mut self, value: Value, name: &str, component: &str) {
        let result = self.reg(value);
        self.text.str("\tmov.u32 ").arg(result).str(", ").str(name).str(component).str(";\n");
    }

    fn collective(&mut self, opcode: &[&str], value: Value, members: Value) {
        let args = [self.reg(value), self.reg(self.body[value].args[0]), self.members(members)];
        self.text.inst(opcode, &args);
    }

    /// A lane mask, in which 0 stands for the active lanes.
    fn members(&mut self, mask: Value) -> Arg<'static> {
        let given = self.arg(mask);
        if matches!(given, Arg::Int(bits) if bits != 0) || self.body[mask].op == Op::Ballot && self.is_all_members(mask)
        {
            return given;
        }
        let active = self.compute(Class::B32, &["activemask.b32"], &[]);
        if matches!(given, Arg::Int(_)) {
            return active;
        }
        let is_given = self.compute(Class::Pred, &["setp.ne.b32"], &[given, Arg::Int(0)]);
        self.compute(Class::B32, &["selp.b32"], &[given, active, is_given])
    }

    /// Whether a ballot has a bit for each of its members, so that it is not 0.
    fn is_all_members(&self, ballot: Value) -> bool {
        let inst = self.body[ballot];
        inst.number() == 0 && self.body.as_const(inst.args[0]) == Some(1)
    }

    pub(super) fn shuffle(&mut self, value: Value) {
        let &[source, selector, width, members] = self.body.operands(value) else { return self.refuse(value) };
        let op = self.body[value].op;
        let (mode, limit) = match op {
            Op::ShuffleXor => (".bfly", LAST_LANE),
            Op::ShuffleUp => (".up", 0),
            Op::ShuffleDown => (".down", LAST_LANE),
            Op::Shuffle => (".idx", LAST_LANE),
            _ => return self.refuse(value),
        };
        // `shfl` reads five bits of the selector, but a larger distance must leave each lane its own value.
        let selector = match self.arg(selector) {
            any if op == Op::Shuffle => any,
            Arg::Int(distance) => Arg::Int(if (0..=LAST_LANE).contains(&distance) { distance } else { 0 }),
            distance => {
                let is_near = self.compute(Class::Pred, &["setp.le.u32"], &[distance, Arg::Int(LAST_LANE)]);
                self.compute(Class::B32, &["selp.b32"], &[distance, Arg::Int(0), is_near])
            }
        };
        // Its second byte masks the bits of a lane's number that name its segment; a width of 0 or 32 masks none.
        let control = match self.arg(width) {
            Arg::Int(width) => Arg::Int((-width & LAST_LANE) << 8 | limit),
            width => {
                let negated = self.compute(Class::B32, &["neg.s32"], &[width]);
                let segment = self.compute(Class::B32, &["and.b32"], &[negated, Arg::Int(LAST_LANE)]);
                self.compute(Class::B32, &["mad.lo.s32"], &[segment, Arg::Int(1 << 8), Arg::Int(limit)])
            }
        };
        let args = [self.reg(value), self.reg(source), selector, control, self.members(members)];
        self.text.inst(&["shfl.sync", mode, ".b32"], &args);
    }
}
