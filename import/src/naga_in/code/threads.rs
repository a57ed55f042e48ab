//! A thread's position, and subgroup operations.

use super::{Expr, Translator};
use crate::naga_in::Outcome;
use crate::naga_in::builtins::{Lanes, extremes};
use naga::{BallotFindBitOrder, BuiltIn, CollectiveOperation, GatherMode, ScalarKind, SubgroupOperation};
use warpline_ir::{AtomicOp, Axis, Imm, IntCond, Op, Scan, Type, Value};

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];

impl Translator<'_, '_> {
    pub(super) fn built_in(&mut self, built_in: BuiltIn, size: [u32; 3]) -> Outcome<Lanes> {
        let sides = size.map(|side| self.b.int(Type::I32, side.into()));
        let one = |value| Lanes::from_slice(&[value]);
        Ok(match built_in {
            BuiltIn::LocalInvocationId => AXES.iter().map(|&axis| self.local_id(axis, size)).collect(),
            BuiltIn::WorkGroupId => AXES.iter().map(|&axis| self.b.grid_index(Op::GroupId, axis)).collect(),
            BuiltIn::NumWorkGroups => AXES.iter().map(|&axis| self.b.grid_index(Op::GroupCount, axis)).collect(),
            BuiltIn::WorkGroupSize => Lanes::from_slice(&sides),
            BuiltIn::GlobalInvocationId => Lanes::from_iter(AXES.map(|axis| {
                let (group, local) = (self.b.grid_index(Op::GroupId, axis), self.local_id(axis, size));
                let first = self.b.mul(group, sides[axis as usize]);
                self.b.add(first, local)
            })),
            BuiltIn::LocalInvocationIndex => one(self.local_index(size)),
            BuiltIn::SubgroupSize => one(self.query(Op::SubgroupSize)),
            BuiltIn::SubgroupInvocationId => one(self.query(Op::LaneId)),
            BuiltIn::SubgroupId => {
                let (index, lanes) = (self.local_index(size), self.query(Op::SubgroupSize));
                one(self.b.binary(Op::UDiv, index, lanes))
            }
            BuiltIn::NumSubgroups => {
                let (threads, lanes) = (size.into_iter().fold(1, u32::wrapping_mul), self.query(Op::SubgroupSize));
                let padded = self.b.add(lanes, i64::from(threads) - 1);
                one(self.b.binary(Op::UDiv, padded, lanes))
            }
            _ => return Err(self.unsupported("the built-in values of graphics stages")),
        })
    }

    fn query(&mut self, op: Op) -> Value {
        self.b.op(op, Type::I32, &[], Imm::None)
    }

    fn local_id(&mut self, axis: Axis, size: [u32; 3]) -> Value {
        let id = self.b.grid_index(Op::LocalId, axis);
        // Stating the bound once lets the optimiser drop the checks of the indexes that are made from it.
        let last = self.b.int(Type::I32, i64::from(size[axis as usize]) - 1);
        if size[axis as usize] == 1 { last } else { self.b.binary(Op::UMin, id, last) }
    }

    fn local_index(&mut self, size: [u32; 3]) -> Value {
        let z = self.local_id(Axis::Z, size);
        [Axis::Y, Axis::X].into_iter().fold(z, |outer, axis| {
            let (first, own) = (self.b.mul(outer, i64::from(size[axis as usize])), self.local_id(axis, size));
            self.b.add(first, own)
        })
    }

    /// As a mask of members, this means the active lanes; as a width, the whole subgroup.
    fn whole(&mut self) -> Value {
        self.b.int(Type::I32, 0)
    }

    pub(super) fn ballot(&mut self, predicate: Option<Expr>) -> Outcome<Lanes> {
        let predicate = predicate.map(|expr| self.scalar(expr)).transpose()?;
        let operands = [predicate.unwrap_or_else(|| self.b.int(Type::I1, 1)), self.whole()];
        Ok((0..4).map(|word| self.b.op(Op::Ballot, Type::I32, &operands, Imm::Index(word))).collect())
    }

    /// The lowest or highest lane of the subgroup that is in a ballot.
    pub(super) fn find_lane(&mut self, order: BallotFindBitOrder, words: &[Value]) -> Value {
        let (lowest, lanes) = (order == BallotFindBitOrder::Lsb, self.query(Op::SubgroupSize));
        let (mut found, ones) = (self.b.int(Type::I32, -1), self.b.int(Type::I32, -1));
        for position in if lowest { [3, 2, 1, 0] } else { [0, 1, 2, 3] } {
            let first = 32 * position as i64;
            let remaining = self.b.sub(lanes, first);
            let (is_full, is_used) =
                (self.b.icmp(IntCond::Sge, remaining, 32), self.b.icmp(IntCond::Sgt, remaining, 0));
            let amount = self.b.and(remaining, 31);
            let beyond = self.b.shl(ones, amount);
            let within = self.b.not(beyond);
            let mask = self.b.select(is_full, ones, within);
            let word = self.b.and(words[position], mask);
            let zeros = self.b.unary(if lowest { Op::Ctz } else { Op::Clz }, word);
            let lane = self.b.xor(zeros, if lowest { first } else { first + 31 });
            let is_set = self.b.icmp(IntCond::Ne, word, 0);
            let counts = self.b.and(is_set, is_used);
            found = self.b.select(counts, lane, found);
        }
        found
    }

    pub(super) fn gather(&mut self, mode: GatherMode, argument: Expr) -> Outcome<Lanes> {
        let whole = self.whole();
        let (op, selector) = match mode {
            GatherMode::BroadcastFirst => {
                let operands = [self.query(Op::LaneId), whole];
                (
                    Op::Shuffle,
                    self.b.op(Op::SubgroupReduce, Type::I32, &operands, Imm::Reduce(AtomicOp::UMin, Scan::All)),
                )
            }
            GatherMode::Broadcast(lane) | GatherMode::Shuffle(lane) => (Op::Shuffle, self.scalar(lane)?),
            GatherMode::ShuffleDown(delta) => (Op::ShuffleDown, self.scalar(delta)?),
            GatherMode::ShuffleUp(delta) => (Op::ShuffleUp, self.scalar(delta)?),
            GatherMode::ShuffleXor(mask) => (Op::ShuffleXor, self.scalar(mask)?),
            GatherMode::QuadSwap(direction) => (Op::ShuffleXor, self.b.int(Type::I32, direction as i64 + 1)),
            GatherMode::QuadBroadcast(position) => {
                let (lane, position) = (self.query(Op::LaneId), self.scalar(position)?);
                let first = self.b.and(lane, !3);
                (Op::Shuffle, self.b.add(first, position))
            }
        };
        let lanes = self.lanes(argument)?.into_iter();
        Ok(lanes.map(|value| self.b.op(op, self.b.ty(value), &[value, selector, whole, whole], Imm::None)).collect())
    }

    pub(super) fn reduce(
        &mut self,
        op: SubgroupOperation,
        over: CollectiveOperation,
        argument: Expr,
    ) -> Outcome<Lanes> {
        let (kind, whole) = (self.ty(argument).shape().0.kind, self.whole());
        let scan = match over {
            CollectiveOperation::Reduce => Scan::All,
            CollectiveOperation::InclusiveScan => Scan::Inclusive,
            CollectiveOperation::ExclusiveScan => Scan::Exclusive,
        };
        let combine = |op| (Op::SubgroupReduce, Imm::Reduce(op, scan));
        let (op, imm) = match (op, kind) {
            (SubgroupOperation::All, _) => (Op::VoteAll, Imm::None),
            (SubgroupOperation::Any, _) => (Op::VoteAny, Imm::None),
            (SubgroupOperation::Add, ScalarKind::Float) => combine(AtomicOp::FAdd),
            (SubgroupOperation::Add, _) => combine(AtomicOp::Add),
            (SubgroupOperation::Mul, ScalarKind::Float) => combine(AtomicOp::FMul),
            (SubgroupOperation::Mul, _) => combine(AtomicOp::Mul),
            (SubgroupOperation::Min, _) => combine(extremes(kind).0),
            (SubgroupOperation::Max, _) => combine(extremes(kind).1),
            (SubgroupOperation::And, _) => combine(AtomicOp::And),
            (SubgroupOperation::Or, _) => combine(AtomicOp::Or),
            (SubgroupOperation::Xor, _) => combine(AtomicOp::Xor),
        };
        Ok(self
            .lanes(argument)?
            .into_iter()
            .map(|value| self.b.op(op, self.b.ty(value), &[value, whole], imm))
            .collect())
    }
}
