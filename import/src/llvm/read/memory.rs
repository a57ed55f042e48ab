//! Reads the instructions that address or reach memory.

use super::Reader;
use crate::llvm::code::{Access, Val};
use crate::llvm::error::{Result, bail};
use crate::llvm::types::Ty;
use smallvec::SmallVec;
use warpline_ir::{AtomicOp, Flags, IntCond, Mem, MemScope, Op, Order, Type};

impl Reader<'_> {
    pub(super) fn alloca(&mut self) -> Result<Val> {
        let ty = self.ty()?;
        let (mut count, mut align, mut pointer) = (None, None, Type::PTR);
        while self.lex.eat_operand_comma() {
            if self.lex.eat_word("align") {
                align = Some(self.alignment()?);
            } else if let Some(space) = self.address_space()? {
                pointer = Type::ptr(space);
            } else {
                count = Some(self.typed_operand()?);
            }
        }
        Ok(Val::new(Ty::of(pointer), self.code.alloca(pointer, ty, count, align)?))
    }

    /// From the source type on.
    pub(super) fn getelementptr(&mut self) -> Result<Val> {
        let (source, base) = (self.ty()?, self.next_operand()?);
        let (mut indexes, mut shape) = (SmallVec::<[Val; 4]>::new(), base.ty);
        while self.lex.eat_operand_comma() {
            self.lex.eat_word("inrange");
            let index = self.typed_operand()?;
            if self.code.types.lanes(index.ty).0 != index.ty {
                shape = index.ty;
            }
            indexes.push(index);
        }
        if shape.scalar().is_some() {
            return self.code.element_address(source, base, &indexes, 0);
        }
        let pointer = self.code.types.lanes(base.ty).0;
        self.code.pointer(Val { ty: pointer, ..base })?;
        let ty = self.code.types.shaped_like(shape, pointer)?;
        self.code.assemble(ty, |code, lane, _| code.element_address(source, code.lane(base, lane)?, &indexes, lane))
    }

    #[inline]
    fn volatile(&mut self) -> Flags {
        if self.lex.eat_word("volatile") { Flags::VOLATILE } else { Flags::empty() }
    }

    /// Reads what follows the operands of an access of type `ty`: the orders of an atomic one, and the alignment.
    #[inline]
    fn access(&mut self, pointer: Val, ty: Ty, flags: Flags, atomic: Option<Op>) -> Result<Access> {
        let mut mem = Mem::aligned(self.code.types[ty].align);
        if let Some(op) = atomic {
            let (scope, mut order) = (self.sync_scope()?.unwrap_or(MemScope::Subgroup), self.order()?);
            if op == Op::AtomicCas {
                order = match (order, self.order()?) {
                    (Order::Release, Order::Acquire) => Order::AcqRel,
                    (success, failure) => success.max(failure),
                };
            }
            self.orders.record(op, order, scope);
            mem = mem.with_order(order, scope);
        }
        if self.lex.eat_text(", align ") {
            mem = mem.with_align(self.alignment()?);
        } else if self.lex.eat_operand_comma() {
            self.lex.expect_word("align")?;
            mem = mem.with_align(self.alignment()?);
        }
        if !self.code.types[ty].is_sized {
            bail!("`{}` has no size", self.code.types.show(ty));
        }
        Ok(Access { pointer: self.code.pointer(pointer)?, mem, flags })
    }

    /// `None` for one thread alone.
    fn sync_scope(&mut self) -> Result<Option<MemScope>> {
        if !self.lex.eat_word("syncscope") {
            return Ok(Some(MemScope::System));
        }
        self.lex.expect(b'(')?;
        let scope = self.lex.string()?;
        self.lex.expect(b')')?;
        Ok(match scope {
            "singlethread" => None,
            "warp" | "subgroup" | "wavefront" => Some(MemScope::Subgroup),
            "block" | "workgroup" => Some(MemScope::Workgroup),
            "cluster" | "device" | "agent" => Some(MemScope::Device),
            _ => Some(MemScope::System),
        })
    }

    fn order(&mut self) -> Result<Order> {
        let start = self.lex;
        match self.lex.word() {
            "unordered" | "monotonic" => Ok(Order::Relaxed),
            word => Order::from_name(word).ok_or_else(|| start.expected("a memory order")),
        }
    }

    pub(super) fn load(&mut self) -> Result<Val> {
        let (is_atomic, flags) = (self.lex.eat_word("atomic"), self.volatile());
        let (ty, pointer) = (self.value_type()?, self.next_operand()?);
        let from = self.access(pointer, ty, flags, is_atomic.then_some(Op::AtomicLoad))?;
        if is_atomic { self.code.atomic(Op::AtomicLoad, ty, &[], from) } else { self.code.load(ty, from) }
    }

    pub(super) fn store(&mut self) -> Result<Val> {
        let (is_atomic, flags) = (self.lex.eat_word("atomic"), self.volatile());
        let (val, pointer) = (self.typed_operand()?, self.next_operand()?);
        let to = self.access(pointer, val.ty, flags, is_atomic.then_some(Op::AtomicStore))?;
        if is_atomic {
            return self.code.atomic(Op::AtomicStore, val.ty, &[val], to);
        }
        self.code.store_whole(val, to).map(|()| Val::VOID)
    }

    pub(super) fn atomic_rmw(&mut self) -> Result<Val> {
        let flags = self.volatile();
        let start = self.lex;
        let word = self.lex.word();
        let op = match word {
            "xchg" => AtomicOp::Exchange,
            "max" => AtomicOp::SMax,
            "min" => AtomicOp::SMin,
            "uinc_wrap" => AtomicOp::Inc,
            "udec_wrap" => AtomicOp::Dec,
            "fsub" => AtomicOp::FAdd,
            _ => AtomicOp::from_name(word).ok_or_else(|| {
                start.error(format!("`atomicrmw {word}` is not supported")).help("write it as a loop around `cmpxchg`")
            })?,
        };
        let (pointer, mut val) = (self.typed_operand()?, self.next_operand()?);
        let mut at = self.access(pointer, val.ty, flags, Some(Op::AtomicRmw))?;
        at.mem = at.mem.with_op(op);
        if word == "fsub" {
            val = self.code.float(Op::FNeg, [val], Flags::empty())?;
        }
        // LLVM promises no more for a vector than that each lane is atomic.
        self.code.lanewise(val.ty, [val], |code, ty, [lane]| {
            let old = code.atomic(Op::AtomicRmw, ty, &[lane], at);
            at = at.advanced(code.types[ty].size);
            old
        })
    }

    pub(super) fn compare_exchange(&mut self) -> Result<Val> {
        self.lex.eat_word("weak");
        let flags = self.volatile();
        let (pointer, expected, new) = (self.typed_operand()?, self.next_operand()?, self.next_operand()?);
        let at = self.access(pointer, expected.ty, flags, Some(Op::AtomicCas))?;
        let old = self.code.atomic(Op::AtomicCas, expected.ty, &[expected, new], at)?;
        let exchanged = self.code.icmp(IntCond::Eq, old, expected)?;
        self.code.pair(old, exchanged)
    }

    pub(super) fn fence(&mut self) -> Result<Val> {
        Ok(match (self.sync_scope()?, self.order()?) {
            (Some(scope), order) => {
                self.orders.record(Op::Fence, order, scope);
                self.code.fence(order, scope)
            }
            (None, _) => self.code.compiler_fence(),
        })
    }

    /// A `va_list` is a pointer to the next argument.
    pub(super) fn va_arg(&mut self) -> Result<Val> {
        let list = self.typed_operand()?;
        self.lex.expect(b',')?;
        let (list, ty) = (self.code.pointer(list)?, self.value_type()?);
        let layout = self.code.layout(ty, 1, None)?;
        let mut b = self.code.b();
        let next = b.load(Type::PTR, list);
        let address = b.convert(Op::PtrToInt, Type::I64, next);
        let negated = b.neg(address);
        let padding = b.and(negated, i64::from(layout.align) - 1);
        let argument = b.ptr_add(next, padding, 1);
        let after = b.ptr_offset(argument, layout.size.into());
        b.store(list, after);
        self.code.load(ty, Access::plain(argument, layout.align))
    }
}
