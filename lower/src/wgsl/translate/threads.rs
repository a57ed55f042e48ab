//! Thread indices, barriers and subgroup operations.

use super::{Input, Translated, Translator};
use crate::wgsl::syntax::{Effect, Expr, Kind, LocalKind, Stmt, Ty};
use warpline_ir::{AtomicOp, Axis, Imm, Op, Scan, Value};

/// WGSL refuses a constant lane beyond the largest subgroup.
const MAX_LANES: u64 = 128;

fn reduction(op: AtomicOp, scan: Scan) -> Option<&'static str> {
    use AtomicOp::*;
    Some(match (op, scan) {
        (Add | FAdd, Scan::All) => "subgroupAdd",
        (Add | FAdd, Scan::Inclusive) => "subgroupInclusiveAdd",
        (Add | FAdd, Scan::Exclusive) => "subgroupExclusiveAdd",
        (Mul | FMul, Scan::All) => "subgroupMul",
        (Mul | FMul, Scan::Inclusive) => "subgroupInclusiveMul",
        (Mul | FMul, Scan::Exclusive) => "subgroupExclusiveMul",
        (And, Scan::All) => "subgroupAnd",
        (Or, Scan::All) => "subgroupOr",
        (Xor, Scan::All) => "subgroupXor",
        (UMin | FMin, Scan::All) => "subgroupMin",
        (UMax | FMax, Scan::All) => "subgroupMax",
        _ => return None,
    })
}

impl Translator<'_, '_> {
    pub(super) fn thread_operation(&mut self, value: Value) -> Option<Translated> {
        let inst = &self.body[value];
        Some(match (inst.op, inst.imm) {
            (op, Imm::Axis(axis)) => Translated::Name(self.grid_index(op, axis)?),
            (Op::LocalIndex, _) => Translated::Name(self.input("local_invocation_index", "local_index", 1)),
            (Op::Barrier, _) => {
                let storage = self.kernel.usage.orders_storage(value).then(|| self.barrier("storageBarrier"));
                let textures = self.kernel.usage.barriers_order_textures.then(|| self.barrier("textureBarrier"));
                self.stmts.extend(storage.into_iter().chain(textures));
                Translated::Statement(self.barrier("workgroupBarrier"))
            }
            _ => {
                // A guard that whole subgroups pass or fail is sound, but cannot be proved so.
                self.module.directives.extend(["enable subgroups;", "diagnostic(off, subgroup_uniformity);"]);
                self.subgroup_operation(value)?
            }
        })
    }

    fn barrier(&mut self, name: &'static str) -> Stmt {
        Stmt::Evaluate(self.tree.add(Kind::Call(name, Effect::Memory), Ty::VOID, &[]))
    }

    fn input(&mut self, built_in: &'static str, name: &'static str, lanes: u32) -> Expr {
        let known = self
            .parameters
            .iter()
            .find(|(other, _)| matches!(*other, Input::BuiltIn(it) if it == built_in))
            .map(|&(_, local)| local);
        let local = known.unwrap_or_else(|| {
            let local = self.tree.add_local(LocalKind::Parameter, Ty::U32.with_lanes(lanes), name);
            self.parameters.push((Input::BuiltIn(built_in), local));
            local
        });
        self.tree.locals[local].expr
    }

    /// A position that the IR computes, if WGSL has it built in.
    pub(super) fn thread_position(&mut self, value: Value) -> Option<Expr> {
        if let Some(axis) = self.as_local_id(value) {
            return self.grid_index(Op::LocalId, axis);
        }
        let (axis, vector) = (self.as_global_id(value)?, self.input("global_invocation_id", "global_id", 3));
        Some(self.lane(vector, axis as u8))
    }

    fn grid_index(&mut self, op: Op, axis: Axis) -> Option<Expr> {
        let vector = match op {
            Op::LocalId => self.input("local_invocation_id", "local_id", 3),
            Op::GroupId => self.input("workgroup_id", "group_id", 3),
            Op::GroupCount => self.input("num_workgroups", "group_count", 3),
            Op::GroupSize => {
                return Some(match self.workgroup_size[axis as usize] {
                    Some(open) => self.constant_named(open, Ty::U32),
                    None => self.word(self.info.workgroup_size[axis as usize].value),
                });
            }
            _ => return None,
        };
        Some(self.lane(vector, axis as u8))
    }

    fn subgroup_operation(&mut self, value: Value) -> Option<Translated> {
        let (inst, operands) = (&self.body[value], self.body.operands(value));
        let name = match (inst.op, inst.imm) {
            (Op::LaneId, _) => return Some(Translated::Name(self.input("subgroup_invocation_id", "lane_id", 1))),
            (Op::SubgroupId, _) => return Some(Translated::Name(self.input("subgroup_id", "subgroup_id", 1))),
            (Op::SubgroupCount, _) => return Some(Translated::Name(self.input("num_subgroups", "subgroup_count", 1))),
            (Op::SubgroupSize, _) => return Some(Translated::Name(self.input("subgroup_size", "subgroup_size", 1))),
            (Op::Ballot, _) => "subgroupBallot",
            (Op::VoteAll, _) => "subgroupAll",
            (Op::VoteAny, _) => "subgroupAny",
            (Op::Shuffle, _) => "subgroupShuffle",
            (Op::ShuffleXor, _) => "subgroupShuffleXor",
            (Op::SubgroupReduce, Imm::Reduce(op, scan)) => reduction(op, scan)?,
            _ => return None,
        };
        let (kind, ty) = (Kind::Call(name, Effect::Convergent), Ty::new(inst.ty, self.signs.is_signed(value)));
        let operand = self.value_as(operands[0], ty.is_signed);
        Some(Translated::Value(match inst.op {
            Op::Ballot => {
                let words = self.tree.add(kind, ty.with_lanes(4), &[operand]);
                let words = self.bind(words);
                self.lane(words, inst.number() as u8)
            }
            Op::Shuffle | Op::ShuffleXor => {
                let selector = self.value_as(operands[1], false);
                let selector = self.checked(selector, |lane| lane < MAX_LANES);
                self.tree.add(kind, ty, &[operand, selector])
            }
            _ => self.tree.add(kind, ty, &[operand]),
        }))
    }
}
