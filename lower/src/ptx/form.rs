//! The form of IR that the PTX writer takes. [`legalize`](super::legalize) brings a function into it, and [`check`]
//! makes sure of that, so a fault in a pass is an error and never wrong code.

use crate::common::outside_form;
use warpline_ir::analysis::{Cfg, Dominators, Loops};
use warpline_ir::scratch::Bump;
use warpline_ir::{
    AtomicOp, Block, Body, Diagnostic, FloatCond, FuncId, Imm, Inst, Module, Op, Scan, Shape, Space, Type, Value,
};

/// The widest load or store, in bytes.
pub const WIDEST_ACCESS: u32 = 16;

/// Checks a function in one sweep. Returns its reachable blocks, with those of each loop together.
pub fn check<'a>(module: &Module, func: FuncId, sm: u32, scratch: &'a Bump) -> Result<&'a [Block], Diagnostic> {
    let body = &module[func].body;
    let refuse = |value, problem| Err(outside_form("PTX", (module, func, body), value, problem));
    let cfg = Cfg::new(body, scratch);
    let mut order = cfg.order();
    if cfg.has_cycle() {
        let loops = Loops::new(body, &cfg, &Dominators::new(body, &cfg, scratch), scratch);
        if loops.has_irreducible_cycle() {
            return refuse(body.terminator(body.entry()), "leads to a cycle with several entries");
        }
        order = loops.order();
    }
    for &block in order {
        if let Some(value) = body.insts(block).find(|&value| !has_instruction(body, value, sm)) {
            return refuse(value, "has no spelling with these operands");
        }
    }
    Ok(order)
}

fn has_instruction(body: &Body, value: Value, sm: u32) -> bool {
    let inst = &body[value];
    let operand = |position: usize| body.ty(inst.args[position]);
    let has_no_arguments = || body.edges_of(value).all(|edge| body.edge_args(edge).is_empty());
    match inst.op.shape() {
        Shape::Load => has_access(inst, inst.ty, operand(0)),
        Shape::Store => has_access(inst, operand(1), operand(0)),
        // A vector is only on its way to or from memory, or a kernel's parameter. Inline PTX checks its own operands.
        Shape::Vector | Shape::Asm => true,
        _ if inst.ty.is_vector() => false,
        Shape::Extract => !matches!(body[inst.args[0]].op, Op::Vector | Op::Const | Op::Undef),
        Shape::IntUnary | Shape::IntBinary | Shape::IntTernary => has_integer_operation(inst.op, inst.ty),
        Shape::IntCompare => operand(0).bits() >= 16,
        Shape::Select => inst.ty != Type::I1,
        Shape::FloatCompare if matches!(inst.imm, Imm::FloatCond(FloatCond::False | FloatCond::True)) => false,
        Shape::FloatUnary | Shape::FloatBinary | Shape::FloatTernary | Shape::FloatCompare => {
            has_float_operation(inst.op, operand(0), sm)
        }
        Shape::Convert => has_conversion(inst.op, operand(0), inst.ty, sm),
        Shape::Modify | Shape::CompareExchange => has_atomic(inst, sm) && has_atomics_in(operand(0)),
        Shape::Shuffle => inst.ty.bits() == 32,
        Shape::Reduce => matches!(inst.imm, Imm::Reduce(op, scan) if has_reduction(op, scan, inst.ty, sm)),
        Shape::Call | Shape::CallIndirect => !inst.op.is_terminator(),
        // The copies of an edge's arguments stand before the branch, so no two edges may write one parameter.
        Shape::Branch => body[body.edge(value, 0)].to != body[body.edge(value, 1)].to || has_no_arguments(),
        Shape::Switch => operand(0).bits() >= 32 && has_no_arguments(),
        // The header refuses a row that the architecture lacks, which is no fault of the compiler's.
        Shape::Intrinsic => true,
        Shape::Approximate | Shape::PtrAdd | Shape::Fence | Shape::Lifetime | Shape::Index => true,
        Shape::Jump | Shape::Return => true,
        _ => match inst.op {
            Op::LaneId | Op::SubgroupSize | Op::Ballot | Op::VoteAll | Op::VoteAny => true,
            Op::Barrier | Op::BarrierCount | Op::SubgroupBarrier | Op::Unreachable => true,
            Op::Trap => body.operands(value).is_empty(),
            _ => false,
        },
    }
}

/// A boolean is a byte in memory, and a short pointer eight.
fn has_access(inst: &Inst, ty: Type, pointer: Type) -> bool {
    let is_possible = match inst.op {
        Op::Load | Op::Store => inst.mem().align() >= alignment_needed(ty),
        Op::AtomicLoad | Op::AtomicStore => has_atomics_in(pointer),
        _ => inst.op == Op::UniformLoad,
    };
    is_possible && ty != Type::I1 && !ty.is_short_ptr()
}

/// A vector that PTX cannot move whole needs more than any alignment.
pub fn alignment_needed(ty: Type) -> u32 {
    let is_whole = ty.lanes() != 3 && ty.bytes() <= WIDEST_ACCESS && !(ty.is_vector() && ty.bits() == 1);
    if is_whole { ty.bytes() } else { u32::MAX }
}

fn has_integer_operation(op: Op, ty: Type) -> bool {
    match op {
        Op::And | Op::Or | Op::Xor => true,
        Op::Add | Op::Sub | Op::Mul => ty != Type::I1,
        Op::FunnelShl | Op::FunnelShr | Op::ByteSwap => ty == Type::I32,
        _ => ty.bits() >= 32,
    }
}

/// Whether the architecture has this arithmetic or comparison on `ty`.
pub fn has_float_operation(op: Op, ty: Type, sm: u32) -> bool {
    match (op, ty) {
        (_, Type::F32 | Type::F64) | (Op::FAdd | Op::FSub | Op::FMul | Op::Fma | Op::FCmp, Type::F16) => true,
        (Op::Fma | Op::FMin | Op::FMax, _) => sm >= 80,
        (Op::FAdd | Op::FSub | Op::FMul | Op::FCmp, _) => sm >= 90,
        _ => false,
    }
}

fn has_conversion(op: Op, from: Type, to: Type, sm: u32) -> bool {
    match (op, from, to) {
        (Op::Bitcast, ..) => true,
        (Op::FConvert, Type::F32, Type::BF16) => sm >= 80,
        (_, Type::BF16, _) | (_, _, Type::BF16) => false,
        _ if from.is_int() && to.is_float() => from.bits() >= 32,
        _ if from.is_float() && to.is_int() => to.bits() >= 32,
        _ => true,
    }
}

/// Whether PTX has atomics through a pointer of this type. It has none on memory that other threads cannot write.
pub fn has_atomics_in(pointer: Type) -> bool {
    !matches!(pointer.space(), Some(Space::Private | Space::Constant))
}

/// Whether the architecture has this atomic operation.
pub fn has_atomic(inst: &Inst, sm: u32) -> bool {
    use AtomicOp::*;
    let is_word = inst.ty.bits() >= 32 && !inst.ty.is_short_ptr();
    match (inst.op, inst.mem().op) {
        (Op::AtomicLoad | Op::AtomicStore, _) => true,
        (Op::AtomicCas, _) | (_, Exchange | Add | And | Or | Xor | SMin | SMax | UMin | UMax) => is_word,
        (_, Inc | Dec) => inst.ty == Type::I32,
        (_, FAdd) => inst.ty != Type::BF16 || sm >= 90,
        _ => false,
    }
}

/// Whether `redux.sync` does this reduction.
pub fn has_reduction(op: AtomicOp, scan: Scan, ty: Type, sm: u32) -> bool {
    use AtomicOp::*;
    sm >= 80 && scan == Scan::All && ty == Type::I32 && matches!(op, Add | And | Or | Xor | SMin | SMax | UMin | UMax)
}
