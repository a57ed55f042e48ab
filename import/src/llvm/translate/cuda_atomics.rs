//! Gives CUDA's meaning to the atomics that clang wrote too strongly.
//!
//! `atomicAdd` and its kin are relaxed and device-wide. Up to version 22, clang writes them as system-wide `seq_cst`,
//! and relies on its back end to ignore that.

use super::metadata::strings_of;
use super::{Metadata, Translator};
use crate::llvm::error::Result;
use std::ops::RangeInclusive;
use warpline_ir::{Imm, MemScope, Op, Order};

/// libdevice says that it is from clang 3.8, and any front end may have linked it in.
const AFFECTED_CLANGS: RangeInclusive<u32> = 4..=22;

/// The kinds of order that the module's instructions state.
#[derive(Default)]
pub struct StatedOrders {
    /// One that may stand for a CUDA atomic.
    ambiguous: bool,
    /// One that only C++'s atomics give.
    deliberate: bool,
}

impl StatedOrders {
    pub fn record(&mut self, op: Op, order: Order, scope: MemScope) {
        if is_ambiguous(op, order, scope) {
            self.ambiguous = true;
        } else {
            self.deliberate |= order != Order::Relaxed;
        }
    }
}

fn is_ambiguous(op: Op, order: Order, scope: MemScope) -> bool {
    matches!((op, order, scope), (Op::AtomicRmw | Op::AtomicCas, Order::SeqCst, MemScope::System))
}

/// The 22 of `Debian clang version 22.1.8`.
fn clang_version(producer: &str) -> Option<u32> {
    producer.split_once("clang version ")?.1.split('.').next()?.parse().ok()
}

impl Translator {
    pub(super) fn relax_cuda_atomics(&mut self, metadata: &impl Metadata) -> Result<()> {
        if !self.orders.ambiguous || !is_cuda_from_affected_clang(metadata)? {
            return Ok(());
        }
        // LLVM 22 does honour the order of a `cmpxchg`, so code that uses C++'s orders may have built a lock on one.
        let keeps_compare_exchange = self.orders.deliberate;
        for (_, function) in self.module.functions_mut() {
            for value in function.body.values() {
                let inst = &mut function.body[value];
                let mem = inst.mem();
                if is_ambiguous(inst.op, mem.order, mem.scope) && !(keeps_compare_exchange && inst.op == Op::AtomicCas)
                {
                    inst.imm = Imm::Mem(mem.with_order(Order::Relaxed, MemScope::Device));
                }
            }
        }
        Ok(())
    }
}

fn is_cuda_from_affected_clang(metadata: &impl Metadata) -> Result<bool> {
    // clang sets this flag for CUDA alone, not for C, C++ or OpenMP on the same target.
    if !strings_of(metadata, "llvm.module.flags")?.iter().any(|flag| flag == "nvvm-reflect-ftz") {
        return Ok(false);
    }
    // A module that LLVM has linked names every producer. The newest decides, and any but clang counts as newer.
    let producers = strings_of(metadata, "llvm.ident")?;
    let newest = producers.iter().map(|producer| clang_version(producer).unwrap_or(u32::MAX)).max();
    Ok(newest.is_some_and(|version| AFFECTED_CLANGS.contains(&version)))
}
