//! Thread indices, barriers, fences and subgroup operations.

use super::function::{Builder, Expr, Translated};
use naga::{
    Barrier, Binding, BuiltIn, CollectiveOperation, Expression, FunctionArgument, GatherMode, Statement,
    SubgroupOperation,
};
use warpline_ir::{AtomicOp, Axis, Imm, Op, Scan, Type, Value};

/// naga has no fence. A barrier on no memory, which no kernel has, stands in for one until the text is corrected.
const FENCE: Barrier = Barrier::empty();

fn reduction(op: AtomicOp) -> Option<SubgroupOperation> {
    Some(match op {
        AtomicOp::Add | AtomicOp::FAdd => SubgroupOperation::Add,
        AtomicOp::Mul | AtomicOp::FMul => SubgroupOperation::Mul,
        AtomicOp::And => SubgroupOperation::And,
        AtomicOp::Or => SubgroupOperation::Or,
        AtomicOp::Xor => SubgroupOperation::Xor,
        AtomicOp::UMin | AtomicOp::FMin => SubgroupOperation::Min,
        AtomicOp::UMax | AtomicOp::FMax => SubgroupOperation::Max,
        _ => return None,
    })
}

impl Builder<'_> {
    pub fn thread_operation(&mut self, value: Value) -> Option<Translated> {
        let inst = &self.body[value];
        let barrier = match (inst.op, inst.imm) {
            (op, Imm::Axis(axis)) => return self.grid_index(op, axis).map(Translated::Value),
            (Op::Barrier, _) => {
                let mut barrier = Barrier::WORK_GROUP;
                barrier.set(Barrier::STORAGE, self.kernel.usage.orders_storage(value));
                barrier.set(Barrier::TEXTURE, self.kernel.usage.barriers_order_textures);
                barrier
            }
            (Op::SubgroupBarrier, _) => Barrier::SUB_GROUP,
            (Op::Fence, _) => FENCE,
            _ => return self.subgroup_operation(value).map(Translated::Value),
        };
        self.emitter.uses_fences |= barrier == FENCE;
        self.emitter.subgroup_barriers_order_storage |=
            barrier == Barrier::SUB_GROUP && self.kernel.usage.orders_storage(value);
        self.push(Statement::ControlBarrier(barrier));
        Some(Translated::Statement)
    }

    fn input(&mut self, built_in: BuiltIn, name: &str, lanes: u32) -> Expr {
        let (binding, arguments) = (Some(Binding::BuiltIn(built_in)), &mut self.function.arguments);
        let position = arguments.iter().position(|argument| argument.binding == binding).unwrap_or_else(|| {
            arguments.push(FunctionArgument {
                name: Some(name.into()),
                ty: self.emitter.vector(Type::I32, lanes),
                binding,
            });
            arguments.len() - 1
        });
        self.add(Expression::FunctionArgument(position as u32))
    }

    fn grid_index(&mut self, op: Op, axis: Axis) -> Option<Expr> {
        let (built_in, name) = match op {
            Op::LocalId => (BuiltIn::LocalInvocationId, "local_id"),
            Op::GroupId => (BuiltIn::WorkGroupId, "group_id"),
            Op::GroupCount => (BuiltIn::NumWorkGroups, "group_count"),
            Op::GroupSize => (BuiltIn::WorkGroupSize, "group_size"),
            _ => return None,
        };
        let base = self.input(built_in, name, 3);
        Some(self.add(Expression::AccessIndex { base, index: axis as u32 }))
    }

    fn subgroup_operation(&mut self, value: Value) -> Option<Expr> {
        let (inst, operands) = (&self.body[value], self.body.operands(value));
        let (op, scan) = match (inst.op, inst.imm) {
            (Op::LaneId, _) => return Some(self.input(BuiltIn::SubgroupInvocationId, "lane_id", 1)),
            (Op::LocalIndex, _) => return Some(self.input(BuiltIn::LocalInvocationIndex, "local_index", 1)),
            (Op::SubgroupId, _) => return Some(self.input(BuiltIn::SubgroupId, "subgroup_id", 1)),
            (Op::SubgroupCount, _) => return Some(self.input(BuiltIn::NumSubgroups, "subgroup_count", 1)),
            (Op::SubgroupSize, _) => return Some(self.input(BuiltIn::SubgroupSize, "subgroup_size", 1)),
            (Op::Ballot, _) => {
                let (predicate, result) = (self.value(operands[0]), self.add(Expression::SubgroupBallotResult));
                self.push(Statement::SubgroupBallot { result, predicate: Some(predicate) });
                return Some(self.add(Expression::AccessIndex { base: result, index: inst.number() }));
            }
            (Op::VoteAll, _) => (SubgroupOperation::All, Scan::All),
            (Op::VoteAny, _) => (SubgroupOperation::Any, Scan::All),
            (Op::SubgroupReduce, Imm::Reduce(op, scan)) => (reduction(op)?, scan),
            (Op::Shuffle, _) => return Some(self.shuffle(GatherMode::Shuffle, operands[0], operands[1])),
            (Op::ShuffleXor, _) => return Some(self.shuffle(GatherMode::ShuffleXor, operands[0], operands[1])),
            _ => return None,
        };
        let collective_op = match scan {
            Scan::All => CollectiveOperation::Reduce,
            Scan::Inclusive => CollectiveOperation::InclusiveScan,
            Scan::Exclusive => CollectiveOperation::ExclusiveScan,
        };
        let (argument, ty) = (self.value(operands[0]), self.emitter.ty(inst.ty));
        let result = self.add(Expression::SubgroupOperationResult { ty });
        self.push(Statement::SubgroupCollectiveOperation { op, collective_op, argument, result });
        Some(result)
    }

    fn shuffle(&mut self, mode: fn(Expr) -> GatherMode, value: Value, selector: Value) -> Expr {
        let (argument, selector) = (self.value(value), self.value(selector));
        let ty = self.emitter.ty(self.body.ty(value));
        let result = self.add(Expression::SubgroupOperationResult { ty });
        self.push(Statement::SubgroupGather { mode: mode(selector), argument, result });
        result
    }
}
