//! NVVM's intrinsics for indices, barriers, memory and atomics.

use super::{Call, Context, Expansion, call_library};
use crate::llvm::code::{Access, Val};
use crate::llvm::types::Ty;
use warpline_ir::{AtomicOp, Axis, Flags, Imm, IntCond, MemScope, Op, Order, Type};

impl Context<'_> {
    pub(super) fn nvvm(&mut self, name: &str, call: Call) -> Expansion {
        let Call { result, args, .. } = call;
        if let Some(register) = name.strip_prefix("read.ptx.sreg.") {
            return self.special_register(register, result);
        }
        if let Some(operation) = name.strip_prefix("atomic.") {
            return self.nvvm_atomic(operation, args);
        }
        if name.starts_with("bar") && !name.starts_with("bar.warp") {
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
            (_, &[pointer]) if name.starts_with("ptr.") && name.contains(".to.") => {
                self.code.cast(Op::SpaceCast, pointer, result, Flags::empty())?
            }
            ("isspacep.global" | "isspacep.shared" | "isspacep.local" | "isspacep.const", [_]) => {
                return self.predicate(&format!("{name} p, $1;"), args, Flags::PURE);
            }
            ("reflect", &[query]) => {
                let query = self.code.space_cast(self.code.pointer(query)?, Type::PTR);
                Val::new(Ty::I32, call_library(self.code, self.module, "__nvvm_reflect", &[query], Type::I32)?)
            }
            ("move", &[val]) => val,
            ("nanosleep", [_]) => return self.ptx("nanosleep.u32", Ty::VOID, args, Flags::empty()),
            ("exit", []) => return self.asm("exit;", Ty::VOID, args, Flags::empty()),
            _ => return Ok(None),
        };
        Ok(Some(val))
    }

    /// Inline PTX that sets the predicate `p`, and numbers its operands from `$1`.
    fn predicate(&mut self, instruction: &str, args: &[Val], flags: Flags) -> Expansion {
        let template = format!("{{ .reg .pred p; {instruction} selp.u32 $0, 1, 0, p; }}");
        let word = self.asm(&template, Ty::I32, args, flags)?;
        word.map(|word| self.code.icmp_imm(IntCond::Ne, word, 0)).transpose()
    }

    fn special_register(&mut self, register: &str, result: Ty) -> Expansion {
        let (family, suffix) = register.split_once('.').unwrap_or((register, ""));
        let op = match (family, suffix) {
            ("tid", _) => Op::LocalId,
            ("ctaid", _) => Op::GroupId,
            ("ntid", _) => Op::GroupSize,
            ("nctaid", _) => Op::GroupCount,
            ("warpsize", "") => return Ok(Some(self.code.int_const(Ty::I32, 32))),
            ("laneid", "") => return Ok(Some(Val::new(Ty::I32, self.lane_id()))),
            ("lanemask", _) => return Ok(self.lane_mask(suffix)),
            ("clock" | "clock64" | "globaltimer" | "warpid" | "nwarpid" | "smid" | "nsmid" | "gridid", "")
            | ("dynamic_smem_size" | "total_smem_size", "") => {
                let bits = self.code.int_bits(result)?;
                return self.asm(&format!("mov.u{bits} $0, %{register};"), result, &[], Flags::empty());
            }
            _ => return Ok(None),
        };
        Ok(Axis::from_name(suffix).map(|axis| Val::new(Ty::I32, self.code.b().grid_index(op, axis))))
    }

    /// Barrier 0 for the whole workgroup is portable. Named and partial barriers are PTX's alone.
    fn barrier(&mut self, name: &str, call: Call) -> Expansion {
        let name = name.strip_suffix(".all").unwrap_or(name);
        let name = name.strip_suffix(".aligned").unwrap_or(name);
        let is_first = |id: &Val| self.code.as_const(*id) == Some(0);
        let effect = Flags::empty();
        match (name, call.args) {
            ("barrier0", []) => self.plain(Op::Barrier, Ty::VOID, &[]),
            ("barrier.cta.sync" | "barrier.sync" | "barrier.n" | "bar.sync", [id]) if is_first(id) => {
                self.plain(Op::Barrier, Ty::VOID, &[])
            }
            ("barrier.cta.sync" | "barrier.sync" | "barrier.n" | "bar.sync", [_])
            | ("barrier" | "barrier.sync.cnt" | "barrier.cta.sync.count" | "barrier.cta.sync.aligned.count", [_, _]) => {
                self.ptx("barrier.sync", Ty::VOID, call.args, effect)
            }
            ("barrier.cta.arrive.count" | "barrier.cta.arrive.aligned.count", [_, _]) => {
                self.ptx("barrier.arrive", Ty::VOID, call.args, effect)
            }
            (_, &[vote]) if let Some(kind) = name.strip_prefix("barrier0.") => {
                let vote = self.code.icmp_imm(IntCond::Ne, vote, 0)?;
                self.counting_barrier(kind, vote, call.result)
            }
            (_, &[id, vote])
                if is_first(&id)
                    && let Some(kind) = name.strip_prefix("barrier.cta.red.") =>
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
