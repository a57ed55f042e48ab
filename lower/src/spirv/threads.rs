//! Thread indices, barriers, fences and subgroup operations.

use super::function::Writer;
use rspirv::spirv::{BuiltIn, Capability, GroupOperation, MemorySemantics, Op as Spv, Scope, Word};
use smallvec::SmallVec;
use warpline_ir::{AtomicOp, Imm, MemScope, Op, Scan, Stage, Type, Value};

fn reduction(op: AtomicOp) -> Option<Spv> {
    Some(match op {
        AtomicOp::Add => Spv::GroupNonUniformIAdd,
        AtomicOp::Mul => Spv::GroupNonUniformIMul,
        AtomicOp::And => Spv::GroupNonUniformBitwiseAnd,
        AtomicOp::Or => Spv::GroupNonUniformBitwiseOr,
        AtomicOp::Xor => Spv::GroupNonUniformBitwiseXor,
        AtomicOp::UMin => Spv::GroupNonUniformUMin,
        AtomicOp::UMax => Spv::GroupNonUniformUMax,
        AtomicOp::FAdd => Spv::GroupNonUniformFAdd,
        AtomicOp::FMul => Spv::GroupNonUniformFMul,
        AtomicOp::FMin => Spv::GroupNonUniformFMin,
        AtomicOp::FMax => Spv::GroupNonUniformFMax,
        _ => return None,
    })
}

impl Writer<'_> {
    /// The result's id, or 0.
    pub fn thread_operation(&mut self, value: Value) -> Option<Word> {
        let inst = &self.body[value];
        match (inst.op, inst.imm) {
            (Op::GroupSize, Imm::Axis(axis)) => {
                return Some(
                    self.declarations.setting(self.kernel.shader, *self.info.workgroup_size.get(axis as usize)?),
                );
            }
            (op, Imm::Axis(axis)) => {
                let built_in = match op {
                    Op::LocalId => BuiltIn::LocalInvocationId,
                    Op::GroupId => BuiltIn::WorkgroupId,
                    Op::GroupCount => BuiltIn::NumWorkgroups,
                    _ => return None,
                };
                let all = self.load_input(built_in, 3);
                return Some(self.compute(Spv::CompositeExtract, Type::I32, &[all, axis as u32]));
            }
            (Op::LocalIndex, _) => return Some(self.load_input(BuiltIn::LocalInvocationIndex, 1)),
            (Op::Barrier, _) => self.barrier(Scope::Workgroup, self.kernel.usage.orders_storage(value)),
            (Op::SubgroupBarrier, _) => self.barrier(Scope::Subgroup, self.kernel.usage.orders_storage(value)),
            (Op::Fence, Imm::Mem(mem)) => {
                let scope = if mem.scope >= MemScope::Device { Scope::Device } else { Scope::Workgroup };
                let operands = [self.declarations.word(scope as u32), self.semantics(true)];
                self.put(Spv::MemoryBarrier, &operands);
            }
            _ => return self.subgroup_operation(value),
        }
        Some(0)
    }

    fn load_input(&mut self, built_in: BuiltIn, lanes: u32) -> Word {
        let ty = self.declarations.vector(Type::I32, lanes);
        let input = self.declarations.input(built_in, ty, self.kernel.shader.stage == Stage::Fragment);
        if !self.written.interface.contains(&input) {
            self.written.interface.insert(0, input);
        }
        self.put_typed(Spv::Load, ty, &[input])
    }

    fn semantics(&mut self, orders_storage: bool) -> Word {
        let mut semantics = MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY;
        semantics.set(MemorySemantics::UNIFORM_MEMORY, orders_storage);
        semantics.set(MemorySemantics::IMAGE_MEMORY, self.kernel.usage.barriers_order_textures);
        semantics
            .set(MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE, self.declarations.has_memory_model);
        self.declarations.word(semantics.bits())
    }

    pub fn barrier(&mut self, scope: Scope, orders_storage: bool) {
        if scope == Scope::Subgroup {
            self.declarations.require(Capability::GroupNonUniform);
        }
        let scope = self.declarations.word(scope as u32);
        let semantics = self.semantics(orders_storage);
        self.put(Spv::ControlBarrier, &[scope, scope, semantics]);
    }

    fn subgroup_operation(&mut self, value: Value) -> Option<Word> {
        self.declarations.require(Capability::GroupNonUniform);
        let (inst, operands) = (&self.body[value], self.body.operands(value));
        let mut words = SmallVec::<[Word; 3]>::from_slice(&[self.declarations.word(Scope::Subgroup as u32)]);
        let (op, capability, operands) = match (inst.op, inst.imm) {
            (Op::LaneId, _) => return Some(self.load_input(BuiltIn::SubgroupLocalInvocationId, 1)),
            (Op::SubgroupId, _) => return Some(self.load_input(BuiltIn::SubgroupId, 1)),
            (Op::SubgroupCount, _) => return Some(self.load_input(BuiltIn::NumSubgroups, 1)),
            (Op::SubgroupSize, _) => return Some(self.load_input(BuiltIn::SubgroupSize, 1)),
            (Op::Shuffle, _) => (Spv::GroupNonUniformShuffle, Capability::GroupNonUniformShuffle, &operands[..2]),
            (Op::ShuffleXor, _) => (Spv::GroupNonUniformShuffleXor, Capability::GroupNonUniformShuffle, &operands[..2]),
            (Op::Ballot, _) => (Spv::GroupNonUniformBallot, Capability::GroupNonUniformBallot, &operands[..1]),
            (Op::VoteAll, _) => (Spv::GroupNonUniformAll, Capability::GroupNonUniformVote, &operands[..1]),
            (Op::VoteAny, _) => (Spv::GroupNonUniformAny, Capability::GroupNonUniformVote, &operands[..1]),
            (Op::SubgroupReduce, Imm::Reduce(op, scan)) => {
                words.push(match scan {
                    Scan::All => GroupOperation::Reduce,
                    Scan::Inclusive => GroupOperation::InclusiveScan,
                    Scan::Exclusive => GroupOperation::ExclusiveScan,
                } as u32);
                (reduction(op)?, Capability::GroupNonUniformArithmetic, &operands[..1])
            }
            _ => return None,
        };
        self.declarations.require(capability);
        words.extend(operands.iter().map(|&operand| self.id(operand)));
        if inst.op != Op::Ballot {
            return Some(self.compute(op, inst.ty, &words));
        }
        let mask_type = self.declarations.vector(Type::I32, 4);
        let mask = self.put_typed(op, mask_type, &words);
        Some(self.compute(Spv::CompositeExtract, Type::I32, &[mask, inst.number()]))
    }
}
