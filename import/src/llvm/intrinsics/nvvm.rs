//! NVVM's intrinsics that are core opcodes: the workgroup's barrier, memory, atomics and moves of bits.

use super::{Call, Context, Expansion, call_library};
use crate::llvm::code::{Access, Val};
use crate::llvm::error::Error;
use crate::llvm::types::Ty;
use warpline_ir::intrinsic::grid_register;
use warpline_ir::{AtomicOp, Flags, Imm, IntCond, MemScope, Op, Order, Type};

impl Context<'_> {
    pub(super) fn nvvm(&mut self, name: &str, call: Call) -> Expansion {
        let Call { result, args, .. } = call;
        if let (Some((op, axis)), []) = (name.strip_prefix("read.ptx.sreg.").and_then(grid_register), args) {
            return Ok(Some(Val::new(Ty::I32, self.code.b().grid_index(op, axis))));
        }
        if let Some(operation) = name.strip_prefix("atomic.") {
            return self.nvvm_atomic(operation, args);
        }
        if name.starts_with("bar") {
            return self.barrier(name, call);
        }
        let val = match (name, args) {
            ("membar.cta", []) => self.code.fence(Order::SeqCst, MemScope::Workgroup),
            ("membar.gl", []) => self.code.fence(Order::SeqCst, MemScope::Device),
            ("membar.sys", []) => self.code.fence(Order::SeqCst, MemScope::System),
            (
                "ldg.global.i" | "ldg.global.f" | "ldg.global.p" | "ldu.global.i" | "ldu.global.f" | "ldu.global.p",
                &[pointer, align],
            ) => {
                let from = Access::plain(self.code.pointer(pointer)?, self.immediate(align)?.max(1) as u32);
                self.code.load(result, Access { flags: Flags::INVARIANT, ..from })?
            }
            (_, &[pointer])
                if name.starts_with("ptr.") && name.contains(".to.") || name == "internal.addrspace.wrap" =>
            {
                self.code.cast(Op::SpaceCast, pointer, result, Flags::empty())?
            }
            // Unlike `sqrt.rn.f`, it follows the function's modes.
            ("sqrt.f", &[x]) => self.code.float(Op::Sqrt, [x], call.flags)?,
            ("reflect", &[query]) => {
                let query = self.code.space_cast(self.code.pointer(query)?, Type::PTR);
                Val::new(Ty::I32, call_library(self.code, self.module, "__nvvm_reflect", &[query], Type::I32)?)
            }
            // LLVM's back end writes only a comment for these.
            ("compiler.error" | "compiler.warn", [_]) => Val::VOID,
            ("texsurf.handle" | "texsurf.handle.internal", _) => {
                let error = Error::new("texture and surface references, which CUDA 12 removed, are not supported");
                return Err(error.help("pass a texture or surface object to the kernel"));
            }
            ("move" | "move.float" | "move.double" | "move.ptr", &[val]) if val.ty == result => val,
            (_, &[val]) if name.starts_with("bitcast.") => self.code.bitcast(val, result)?,
            ("d2i.lo" | "d2i.hi", &[val]) => {
                let bits = self.code.bitcast(val, Ty::I64)?;
                let bits = if name == "d2i.hi" { self.code.int_imm(Op::LShr, bits, 32)? } else { bits };
                self.code.resize(bits, Ty::I32, false)?
            }
            ("lohi", &[low, high]) => {
                let (low, high) = (self.code.resize(low, Ty::I64, false)?, self.code.resize(high, Ty::I64, false)?);
                let high = self.code.int_imm(Op::Shl, high, 32)?;
                let bits = self.code.int(Op::Or, high, low)?;
                self.code.bitcast(bits, Ty::F64)?
            }
            ("rotate.b32" | "rotate.b64" | "rotate.right.b64", &[val, amount]) => {
                let (bits, amount) = (self.code.scalar(val)?, self.code.resize(amount, val.ty, false)?);
                let op = if name == "rotate.right.b64" { Op::FunnelShr } else { Op::FunnelShl };
                Val::new(val.ty, self.code.b().ternary(op, bits, bits, amount.first))
            }
            _ => return Ok(None),
        };
        Ok(Some(val))
    }

    /// Barrier 0, which the whole workgroup reaches at one place. The others are rows of the table.
    fn barrier(&mut self, name: &str, call: Call) -> Expansion {
        let is_first = |id: &Val| self.code.as_const(*id) == Some(0);
        match (name, call.args) {
            ("barrier0", []) => self.plain(Op::Barrier, Ty::VOID, &[]),
            ("barrier.cta.sync.aligned.all" | "barrier.n" | "bar.sync", [id]) if is_first(id) => {
                self.plain(Op::Barrier, Ty::VOID, &[])
            }
            (_, &[vote]) if let Some(kind) = name.strip_prefix("barrier0.") => {
                let vote = self.code.icmp_imm(IntCond::Ne, vote, 0)?;
                self.counting_barrier(kind, vote, call.result)
            }
            (_, &[id, vote])
                if is_first(&id)
                    && let Some(kind) = name.strip_prefix("barrier.cta.red.")
                    && let Some(kind) = kind.strip_suffix(".aligned.all") =>
            {
                self.counting_barrier(kind, vote, call.result)
            }
            _ => Ok(None),
        }
    }

    fn counting_barrier(&mut self, kind: &str, vote: Val, result: Ty) -> Expansion {
        self.code.expect_type(vote.ty, Ty::I1)?;
        let mut b = self.code.b();
        let counted = if kind == "and" { b.not(vote.first) } else { vote.first };
        let count = b.op(Op::BarrierCount, Type::I32, &[counted], Imm::None);
        let answer = match kind {
            "popc" => count,
            "and" => b.icmp(IntCond::Eq, count, 0),
            "or" => b.icmp(IntCond::Ne, count, 0),
            _ => return Ok(None),
        };
        self.code.resize(self.code.wrap(answer), result, false).map(Some)
    }

    /// `load.add`, `load.inc.32`, `max.gen.i.cta` and their like.
    fn nvvm_atomic(&mut self, name: &str, args: &[Val]) -> Expansion {
        let [pointer, operands @ ..] = args else { return Ok(None) };
        let Some(ty) = operands.first().map(|operand| operand.ty) else { return Ok(None) };
        let operation = name.strip_prefix("load.").unwrap_or(name).split('.').next().unwrap_or_default();
        let (opcode, op) = match (operation, operands.len()) {
            ("cas", 2) => (Op::AtomicCas, AtomicOp::Exchange),
            ("exch", 1) => (Op::AtomicRmw, AtomicOp::Exchange),
            ("add", 1) if ty.is_float() => (Op::AtomicRmw, AtomicOp::FAdd),
            ("max", 1) => (Op::AtomicRmw, AtomicOp::SMax),
            ("min", 1) => (Op::AtomicRmw, AtomicOp::SMin),
            (_, 1) if let Some(op) = AtomicOp::from_name(operation) => (Op::AtomicRmw, op),
            _ => return Ok(None),
        };
        let mut at = Access::plain(self.code.pointer(*pointer)?, self.code.types[ty].align);
        let scope = match name.rsplit('.').next() {
            Some("cta") => MemScope::Workgroup,
            Some("sys") => MemScope::System,
            _ => MemScope::Device,
        };
        at.mem = at.mem.with_op(op).with_order(Order::Relaxed, scope);
        self.code.atomic(opcode, ty, operands, at).map(Some)
    }
}
