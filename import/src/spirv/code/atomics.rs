//! Atomics and barriers.

use super::addresses::Region;
use super::operands::mismatch;
use super::{Operation, Translator};
use crate::shader::{Lanes, Outcome, subgroups};
use crate::spirv::binary::{Id, take, variant};
use crate::spirv::errors::{invalid, unsupported};
use spirv::{MemorySemantics as Semantics, Op as Spv, Scope};
use warpline_ir::{AtomicOp, Imm, Mem, MemScope, Op, Order, Type, Value};

/// The memory that more than one workgroup sees.
const DEVICE_MEMORY: Semantics = Semantics::UNIFORM_MEMORY.union(Semantics::IMAGE_MEMORY);

/// The order that some semantics give, less the half that an operation cannot have.
fn order(semantics: Semantics, can_acquire: bool, can_release: bool) -> Order {
    let both = Semantics::ACQUIRE_RELEASE | Semantics::SEQUENTIALLY_CONSISTENT;
    let has = |half: Semantics| {
        semantics.intersects(half | both) && semantics.intersects(DEVICE_MEMORY | Semantics::WORKGROUP_MEMORY)
    };
    // Vulkan takes sequential consistency for acquire and release.
    match (can_acquire && has(Semantics::ACQUIRE), can_release && has(Semantics::RELEASE)) {
        (true, true) => Order::AcqRel,
        (true, false) => Order::Acquire,
        (false, true) => Order::Release,
        (false, false) => Order::Relaxed,
    }
}

impl Translator<'_, '_> {
    pub(super) fn scope(&self, id: Id) -> Outcome<MemScope> {
        match variant(self.reader.literal(id)?, Scope::from_u32, "scope")? {
            Scope::Invocation | Scope::Subgroup => Ok(MemScope::Subgroup),
            Scope::Workgroup => Ok(MemScope::Workgroup),
            Scope::Device | Scope::QueueFamily => Ok(MemScope::Device),
            Scope::CrossDevice => Ok(MemScope::System),
            Scope::ShaderCallKHR => Err(unsupported("ray tracing")),
        }
    }

    fn semantics(&self, id: Id) -> Outcome<Semantics> {
        self.reader.literal(id).map(Semantics::from_bits_retain)
    }

    /// The pointer, the type and the mode of an atomic access with the opcode `op`, and the operands after its semantics.
    fn atomic_access<'o>(&mut self, op: Op, operands: &'o [u32]) -> Outcome<(Value, Type, Mem, &'o [u32])> {
        let ([pointer, scope, semantics], rest) = take(operands)?;
        let address = self.pointer(pointer)?;
        let numbers = self.reader.types[address.ty].numbers.filter(|it| it.count() == 1 && it.lane != Type::I1);
        let ty = numbers.ok_or_else(|| unsupported("atomics on other than integers and floats"))?.lane;
        if op != Op::AtomicLoad {
            address.check_writable()?;
        }
        let widest = if address.region == Region::Shared { MemScope::Workgroup } else { MemScope::System };
        let order = order(self.semantics(semantics)?, op != Op::AtomicStore, op != Op::AtomicLoad);
        Ok((address.base, ty, address.mem().with_order(order, self.scope(scope)?.min(widest)), rest))
    }

    pub(super) fn atomic_store(&mut self, operands: &[u32]) -> Outcome {
        let (pointer, ty, mem, rest) = self.atomic_access(Op::AtomicStore, operands)?;
        let value = self.exactly(take::<1>(rest)?.0[0], ty, 1)?[0];
        self.b.op(Op::AtomicStore, Type::VOID, &[pointer, value], Imm::Mem(mem));
        Ok(())
    }

    pub(super) fn atomic(&mut self, it: Operation) -> Outcome<Lanes> {
        let (op, combine) = match it.op {
            Spv::AtomicLoad => (Op::AtomicLoad, AtomicOp::Exchange),
            Spv::AtomicCompareExchange => (Op::AtomicCas, AtomicOp::Exchange),
            op => (Op::AtomicRmw, combination(op).ok_or_else(|| unsupported(format_args!("`Op{op:?}`")))?),
        };
        let (pointer, ty, mem, rest) = self.atomic_access(op, it.operands)?;
        let takes_floats = matches!(combine, AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax);
        if ty.is_float() != takes_floats && !matches!(it.op, Spv::AtomicLoad | Spv::AtomicExchange) {
            return Err(mismatch(it.operands[0]));
        }
        let mut operands: Lanes = smallvec::smallvec![pointer];
        match it.op {
            Spv::AtomicLoad => {}
            Spv::AtomicIIncrement | Spv::AtomicIDecrement => operands.push(self.b.int(ty, 1)),
            Spv::AtomicCompareExchange => {
                // The semantics of a failure are no stronger than those of a success.
                let [_, new, expected] = take(rest)?.0;
                operands.extend([self.exactly(expected, ty, 1)?[0], self.exactly(new, ty, 1)?[0]]);
            }
            _ => operands.extend(self.exactly(take::<1>(rest)?.0[0], ty, 1)?),
        }
        Ok(smallvec::smallvec![self.b.op(op, ty, &operands, Imm::Mem(mem.with_op(combine)))])
    }

    /// The scope of a barrier's memory, which is a workgroup's at most if it orders only shared memory.
    fn fence_scope(&self, scope: Id, semantics: Semantics) -> Outcome<MemScope> {
        Ok(self.scope(scope)?.min(if semantics.intersects(DEVICE_MEMORY) {
            MemScope::System
        } else {
            MemScope::Workgroup
        }))
    }

    fn fence(&mut self, order: Order, scope: MemScope) {
        if order != Order::Relaxed {
            self.b.op(Op::Fence, Type::VOID, &[], Imm::Mem(Mem::aligned(1).with_order(order, scope)));
        }
    }

    pub(super) fn memory_barrier(&mut self, operands: &[u32]) -> Outcome {
        let [scope, semantics] = take(operands)?.0;
        let semantics = self.semantics(semantics)?;
        self.fence(order(semantics, true, true), self.fence_scope(scope, semantics)?);
        Ok(())
    }

    /// The IR's barriers order all memory among the threads that they join. A wider scope takes fences too.
    pub(super) fn control_barrier(&mut self, operands: &[u32]) -> Outcome {
        let [execution, memory, semantics] = take(operands)?.0;
        let (execution, semantics) = (self.scope(execution)?, self.semantics(semantics)?);
        let scope = self.fence_scope(memory, semantics)?;
        self.fence(order(semantics, false, scope > execution), scope);
        match execution {
            MemScope::Subgroup => subgroups::barrier(&mut self.b),
            MemScope::Workgroup => _ = self.b.barrier(),
            _ => return Err(invalid("a barrier waits for more than a workgroup")),
        }
        self.fence(order(semantics, scope > execution, false), scope);
        Ok(())
    }
}

fn combination(op: Spv) -> Option<AtomicOp> {
    Some(match op {
        Spv::AtomicExchange => AtomicOp::Exchange,
        Spv::AtomicIAdd | Spv::AtomicIIncrement => AtomicOp::Add,
        Spv::AtomicISub | Spv::AtomicIDecrement => AtomicOp::Sub,
        Spv::AtomicSMin => AtomicOp::SMin,
        Spv::AtomicUMin => AtomicOp::UMin,
        Spv::AtomicSMax => AtomicOp::SMax,
        Spv::AtomicUMax => AtomicOp::UMax,
        Spv::AtomicAnd => AtomicOp::And,
        Spv::AtomicOr => AtomicOp::Or,
        Spv::AtomicXor => AtomicOp::Xor,
        Spv::AtomicFAddEXT => AtomicOp::FAdd,
        Spv::AtomicFMinEXT => AtomicOp::FMin,
        Spv::AtomicFMaxEXT => AtomicOp::FMax,
        _ => return None,
    })
}
