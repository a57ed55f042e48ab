//! Accesses to memory, with the orders and scopes of atomic ones.

use super::Translator;
use crate::llvm::code::{Access, Val};
use crate::llvm::error::{Error, Result, bail};
use crate::llvm::types::Ty;
use warpline_ir::{AtomicOp, Flags, IntCond, Mem, MemScope, Op, Order};

/// How an atomic instruction synchronises.
#[derive(Clone, Copy)]
pub struct Atomicity {
    op: Op,
    order: Order,
    /// `None` for one thread alone.
    scope: Option<MemScope>,
}

impl Atomicity {
    /// `scope` is the name in `syncscope`, or empty. Only `cmpxchg` has an order `on_failure`.
    pub fn new(op: Op, scope: &str, order: Order, on_failure: Option<Order>) -> Self {
        let order = match (order, on_failure) {
            (Order::Release, Some(Order::Acquire)) => Order::AcqRel,
            (success, failure) => success.max(failure.unwrap_or(success)),
        };
        let scope = match scope {
            "singlethread" => None,
            "warp" | "subgroup" | "wavefront" => Some(MemScope::Subgroup),
            "block" | "workgroup" => Some(MemScope::Workgroup),
            "cluster" | "device" | "agent" => Some(MemScope::Device),
            _ => Some(MemScope::System),
        };
        Self { op, order, scope }
    }
}

/// The operation of an `atomicrmw`.
#[derive(Clone, Copy)]
pub struct Update {
    op: AtomicOp,
    negates: bool,
}

impl Update {
    pub fn from_keyword(word: &str) -> Result<Self> {
        let op = match word {
            "xchg" => AtomicOp::Exchange,
            "max" => AtomicOp::SMax,
            "min" => AtomicOp::SMin,
            "uinc_wrap" => AtomicOp::Inc,
            "udec_wrap" => AtomicOp::Dec,
            "fsub" => AtomicOp::FAdd,
            _ => AtomicOp::from_name(word).ok_or_else(|| {
                Error::new(format!("`atomicrmw {word}` is not supported")).help("write it as a loop around `cmpxchg`")
            })?,
        };
        Ok(Self { op, negates: word == "fsub" })
    }
}

impl Translator {
    /// An access to a value of type `ty`.
    #[inline]
    pub fn access(
        &mut self,
        pointer: Val,
        ty: Ty,
        flags: Flags,
        align: Option<u32>,
        atomicity: Option<Atomicity>,
    ) -> Result<Access> {
        if !self.code.types[ty].is_sized {
            bail!("`{}` has no size", self.code.types.show(ty));
        }
        let mut mem = Mem::aligned(align.unwrap_or(self.code.types[ty].align));
        if let Some(Atomicity { op, order, scope }) = atomicity {
            let scope = scope.unwrap_or(MemScope::Subgroup);
            self.orders.record(op, order, scope);
            mem = mem.with_order(order, scope);
        }
        Ok(Access { pointer: self.code.pointer(pointer)?, mem, flags })
    }

    #[inline]
    pub fn load(&mut self, ty: Ty, from: Access, is_atomic: bool) -> Result<Val> {
        if is_atomic { self.code.atomic(Op::AtomicLoad, ty, &[], from) } else { self.code.load(ty, from) }
    }

    #[inline]
    pub fn store(&mut self, val: Val, to: Access, is_atomic: bool) -> Result<Val> {
        if is_atomic {
            return self.code.atomic(Op::AtomicStore, val.ty, &[val], to);
        }
        self.code.store_whole(val, to).map(|()| Val::VOID)
    }

    pub fn atomic_rmw(&mut self, update: Update, mut val: Val, mut at: Access) -> Result<Val> {
        at.mem = at.mem.with_op(update.op);
        if update.negates {
            val = self.code.float(Op::FNeg, [val], Flags::empty())?;
        }
        // LLVM promises no more for a vector than that each lane is atomic.
        self.code.lanewise(val.ty, [val], |code, ty, [lane]| {
            let old = code.atomic(Op::AtomicRmw, ty, &[lane], at);
            at = at.advanced(code.types[ty].size);
            old
        })
    }

    pub fn compare_exchange(&mut self, expected: Val, new: Val, at: Access) -> Result<Val> {
        let old = self.code.atomic(Op::AtomicCas, expected.ty, &[expected, new], at)?;
        let exchanged = self.code.icmp(IntCond::Eq, old, expected)?;
        self.code.pair(old, exchanged)
    }

    pub fn fence(&mut self, Atomicity { op, order, scope }: Atomicity) -> Val {
        let Some(scope) = scope else { return self.code.compiler_fence() };
        self.orders.record(op, order, scope);
        self.code.fence(order, scope)
    }
}
