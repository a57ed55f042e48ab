//! Accesses to memory, with the orders and scopes of atomic ones.

use super::Translator;
use crate::llvm::code::{Access, Code, Val};
use crate::llvm::error::{Error, Result, bail};
use crate::llvm::intrinsics::float_binary;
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

/// The operation of an `atomicrmw`, by its keyword.
#[derive(Clone, Copy)]
pub struct Update<'a>(pub &'a str);

impl Update<'_> {
    /// The IR's own operation, if it has this one.
    fn atomic_op(self) -> Option<AtomicOp> {
        Some(match self.0 {
            "xchg" => AtomicOp::Exchange,
            "max" => AtomicOp::SMax,
            "min" => AtomicOp::SMin,
            "uinc_wrap" => AtomicOp::Inc,
            "udec_wrap" => AtomicOp::Dec,
            word => AtomicOp::from_name(word)?,
        })
    }

    /// What takes the place of `old`.
    fn apply(self, code: &mut Code, old: Val, val: Val) -> Result<Val> {
        match self.0 {
            "add" => code.int(Op::Add, old, val),
            "sub" => code.int(Op::Sub, old, val),
            "and" => code.int(Op::And, old, val),
            "or" => code.int(Op::Or, old, val),
            "xor" => code.int(Op::Xor, old, val),
            "max" => code.int(Op::SMax, old, val),
            "min" => code.int(Op::SMin, old, val),
            "umax" => code.int(Op::UMax, old, val),
            "umin" => code.int(Op::UMin, old, val),
            "nand" => code.int(Op::And, old, val).and_then(|both| code.int_imm(Op::Xor, both, -1)),
            "usub_cond" | "usub_sat" => {
                let (fits, difference) = (code.icmp(IntCond::Uge, old, val)?, code.int(Op::Sub, old, val)?);
                let otherwise = if self.0 == "usub_sat" { code.zero(old.ty) } else { old };
                Ok(code.select(fits, difference, otherwise))
            }
            word => {
                let name = word.strip_prefix('f').filter(|name| name.contains("imum")).unwrap_or_default();
                let new = float_binary(code, name, [old, val], Flags::empty())?;
                new.ok_or_else(|| {
                    Error::new(format!("`atomicrmw {word:.40}` is not supported on `{}`", code.types.show(old.ty)))
                })
            }
        }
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

    pub fn atomic_rmw(&mut self, mut update: Update, mut val: Val, mut at: Access) -> Result<Val> {
        if update.0 == "fsub" {
            (update, val) = (Update("fadd"), self.code.float(Op::FNeg, [val], Flags::empty())?);
        }
        // LLVM promises no more for a vector than that each lane is atomic.
        self.code.lanewise(val.ty, [val], |code, ty, [lane]| {
            let old = match update.atomic_op().filter(|&op| ty.scalar().is_some() || op == AtomicOp::Exchange) {
                Some(op) => code.atomic(Op::AtomicRmw, ty, &[lane], Access { mem: at.mem.with_op(op), ..at }),
                None => code.atomic_loop(ty, at, |code, old| update.apply(code, old, lane)),
            };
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
