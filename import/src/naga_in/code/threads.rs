//! A thread's position, and subgroup operations.

use super::{Expr, Translator};
use crate::naga_in::Outcome;
use crate::naga_in::builtins;
use crate::shader::Lanes;
use crate::shader::builtins::extremes;
use crate::shader::subgroups::{self, Source};
use crate::shader::threads::{self, Position};
use naga::{BallotFindBitOrder, BuiltIn, CollectiveOperation, GatherMode, ScalarKind, SubgroupOperation};
use warpline_ir::{AtomicOp, Imm, Op, Scan, Type, Value};

impl Translator<'_, '_> {
    pub(super) fn built_in(&mut self, built_in: BuiltIn, size: [u32; 3]) -> Outcome<Lanes> {
        let which = match built_in {
            BuiltIn::LocalInvocationId => Position::LocalInvocationId,
            BuiltIn::WorkGroupId => Position::WorkgroupId,
            BuiltIn::NumWorkGroups => Position::NumWorkgroups,
            BuiltIn::WorkGroupSize => Position::WorkgroupSize,
            BuiltIn::GlobalInvocationId => Position::GlobalInvocationId,
            BuiltIn::LocalInvocationIndex => Position::LocalInvocationIndex,
            BuiltIn::SubgroupSize => Position::SubgroupSize,
            BuiltIn::SubgroupInvocationId => Position::SubgroupInvocationId,
            BuiltIn::SubgroupId => Position::SubgroupId,
            BuiltIn::NumSubgroups => Position::NumSubgroups,
            _ => return Err(self.unsupported("the built-in values of graphics stages")),
        };
        let sides = size.map(|side| self.b.int(Type::I32, side.into()));
        Ok(threads::position(&mut self.b, which, sides))
    }

    pub(super) fn ballot(&mut self, predicate: Option<Expr>) -> Outcome<Lanes> {
        let predicate = predicate.map(|expr| self.scalar(expr)).transpose()?;
        let predicate = predicate.unwrap_or_else(|| self.b.int(Type::I1, 1));
        Ok(subgroups::ballot(&mut self.b, predicate))
    }

    pub(super) fn find_lane(&mut self, order: BallotFindBitOrder, words: &[Value]) -> Value {
        subgroups::find_lane(&mut self.b, order == BallotFindBitOrder::Lsb, words)
    }

    pub(super) fn gather(&mut self, mode: GatherMode, argument: Expr) -> Outcome<Lanes> {
        let source = match mode {
            GatherMode::BroadcastFirst => Source::First,
            GatherMode::Broadcast(lane) | GatherMode::Shuffle(lane) => Source::Lane(self.scalar(lane)?),
            GatherMode::ShuffleDown(delta) => Source::Down(self.scalar(delta)?),
            GatherMode::ShuffleUp(delta) => Source::Up(self.scalar(delta)?),
            GatherMode::ShuffleXor(mask) => Source::Xor(self.scalar(mask)?),
            GatherMode::QuadSwap(direction) => Source::Xor(self.b.int(Type::I32, direction as i64 + 1)),
            GatherMode::QuadBroadcast(position) => Source::Quad(self.scalar(position)?),
        };
        let values = self.lanes(argument)?;
        Ok(subgroups::gather(&mut self.b, source, &values))
    }

    pub(super) fn reduce(
        &mut self,
        op: SubgroupOperation,
        over: CollectiveOperation,
        argument: Expr,
    ) -> Outcome<Lanes> {
        let (kind, whole) = (self.ty(argument).shape().0.kind, self.b.int(Type::I32, 0));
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
            (SubgroupOperation::Min, _) => combine(extremes(builtins::kind(kind)).0),
            (SubgroupOperation::Max, _) => combine(extremes(builtins::kind(kind)).1),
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
