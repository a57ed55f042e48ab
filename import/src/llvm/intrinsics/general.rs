//! Intrinsics for memory, traps, variadic functions and hints.

use super::{Call, Context, Expansion};
use crate::llvm::code::Val;
use crate::llvm::error::{Result, bail};
use crate::llvm::types::Ty;
use warpline_ir::{Flags, Imm, Layout, Mem, Op, Type};

impl Context<'_> {
    pub(super) fn general(&mut self, name: &str, call: Call) -> Expansion {
        let val = match (name, call.args) {
            ("lifetime.start" | "lifetime.end", [.., pointer]) => {
                let address = self.code.body[self.code.pointer(*pointer)?];
                if address.op == Op::SlotAddr {
                    let op = if name == "lifetime.start" { Op::LifetimeStart } else { Op::LifetimeEnd };
                    self.code.emit(op, Type::VOID, &[], address.imm, Flags::empty());
                }
                Val::VOID
            }
            ("memcpy" | "memcpy.inline", _) => return self.bulk(Op::MemCopy, call),
            ("memmove", _) => return self.bulk(Op::MemMove, call),
            ("memset" | "memset.inline", _) => return self.bulk(Op::MemSet, call),
            ("masked.load" | "masked.gather", &[from, ref align @ .., mask, rest]) => {
                self.code.masked_load(from, self.stated_alignment(align, call)?, mask, rest)?
            }
            ("masked.store" | "masked.scatter", &[val, to, ref align @ .., mask]) => {
                self.code.masked_store(val, to, self.stated_alignment(align, call)?, mask)?
            }
            ("trap" | "debugtrap" | "ubsantrap", _) => self.trap("trap"),
            ("assume" | "donothing" | "sideeffect" | "prefetch" | "pseudoprobe" | "fake.use" | "var.annotation", _)
            | ("dbg.value" | "dbg.declare" | "dbg.label" | "dbg.assign" | "dbg.addr" | "codeview.annotation", _)
            | ("invariant.end" | "experimental.noalias.scope.decl" | "va_end", _) => Val::VOID,
            ("expect" | "expect.with.probability" | "ssa.copy" | "annotation" | "ptr.annotation", [val, ..])
            | ("launder.invariant.group" | "strip.invariant.group" | "arithmetic.fence", [val]) => *val,
            ("invariant.start" | "is.constant" | "allow.runtime.check" | "allow.ubsan.check" | "eh.typeid.for", _) => {
                self.code.zero(call.result)
            }
            ("stacksave", []) => self.code.stack_save(call.result)?,
            ("stackrestore", &[saved]) => self.code.stack_restore(saved)?,
            ("objectsize", [_, wants_least, ..]) => {
                let unknown = if self.immediate(*wants_least)? == 0 { -1 } else { 0 };
                self.code.int_const(call.result, unknown)
            }
            ("ptrmask", &[pointer, mask]) => self.mask_pointer(pointer, mask)?,
            ("va_start", &[list]) => {
                let Some(args) = self.variadic_args else { bail!("`llvm.va_start` is outside a variadic function") };
                let list = self.code.pointer(list)?;
                self.code.b().store(list, args);
                Val::VOID
            }
            ("va_copy", &[to, from]) => {
                let (to, from) = (self.code.pointer(to)?, self.code.pointer(from)?);
                self.code.b().copy_bytes(to, from, Layout { size: 8, align: 8 });
                Val::VOID
            }
            ("readcyclecounter", []) => return self.nvvm_row("read.ptx.sreg.clock64", call),
            ("readsteadycounter", []) => return self.nvvm_row("read.ptx.sreg.globaltimer", call),
            _ => return Ok(None),
        };
        Ok(Some(val))
    }

    /// Ends the block. What LLVM still has in it goes to one that is never reached.
    fn trap(&mut self, message: &str) -> Val {
        let message = self.module.intern(message);
        self.code.b().trap(message, &[]);
        self.code.block = self.code.body.add_block();
        Val::VOID
    }

    /// The alignment of a call's pointers, which older versions of LLVM give as an argument.
    fn stated_alignment(&self, argument: &[Val], call: Call) -> Result<u32> {
        argument.first().map_or(Ok(call.align), |&align| Ok(self.immediate(align)?.max(1) as u32))
    }

    /// `memcpy`, `memmove` or `memset`.
    fn bulk(&mut self, op: Op, call: Call) -> Expansion {
        let [to, source, bytes, ref align @ .., volatile] = *call.args else { return Ok(None) };
        if align.len() > 1 {
            return Ok(None);
        }
        let align = self.stated_alignment(align, call)?;
        let bytes = if bytes.ty == Ty::I32 { bytes } else { self.code.resize(bytes, Ty::I64, false)? };
        let flags = if self.immediate(volatile)? == 0 { Flags::empty() } else { Flags::VOLATILE };
        // A `float4` stored into an array of floats. A copy has one alignment, which would lose the wide load.
        if op == Op::MemCopy
            && flags.is_empty()
            && (align, call.last_align) == (4, 16)
            && self.code.as_const(bytes) == Some(16)
        {
            let (to, source) = (self.code.pointer(to)?, self.code.pointer(source)?);
            let mut b = self.code.b();
            let words = [0, 4, 8, 12].map(|at| (b.load_with(Type::I32, source, Mem::aligned(16).advanced(at)), at));
            for (word, at) in words {
                b.store_with(to, word, Mem::aligned(4).advanced(at));
            }
            return Ok(Some(Val::VOID));
        }
        self.op(op, Ty::VOID, &[to, source, bytes], Imm::Mem(Mem::aligned(align)), flags)
    }

    /// Steps back by the bits that the mask clears, so that the pointer keeps its object.
    fn mask_pointer(&mut self, pointer: Val, mask: Val) -> Result<Val> {
        let (base, mask) = (self.code.pointer(pointer)?, self.code.resize(mask, Ty::I64, true)?);
        let mut b = self.code.b();
        let (address, cleared) = (b.convert(Op::PtrToInt, Type::I64, base), b.not(mask.first));
        let excess = b.and(address, cleared);
        let step = b.neg(excess);
        Ok(Val::new(pointer.ty, b.ptr_add(base, step, 1)))
    }
}
