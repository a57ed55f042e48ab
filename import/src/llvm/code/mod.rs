//! Writes IR for operations on LLVM values of any type. Nothing here reads text.

mod asm;
mod atomics;
mod convert;
mod copies;
mod instructions;
mod integers;
mod masked;
mod memory;
mod routines;

pub use asm::Asm;
pub use instructions::{Predicate, label_address};
pub use memory::Access;

use super::error::{Error, Result, bail};
use super::types::{Kind, Ty, Types};
use smallvec::SmallVec;
use warpline_ir::rewrite::*;
use warpline_ir::wide::{self, Limbs};
use warpline_ir::{Block, Body, Builder, Flags, Imm, Inst, Loc, Op, Type, Value};

/// The most IR values in one module, beyond one for each byte of its text.
const MAX_VALUES: usize = 1 << 21;

/// An LLVM value, flattened into IR values.
#[derive(Clone, Copy, Default)]
pub struct Val {
    pub ty: Ty,
    /// The only leaf itself; or, if there are several, where they start in [`Code::pool`].
    pub first: Value,
}

impl Val {
    pub const VOID: Val = Val::new(Ty::VOID, Value::NONE);

    /// A value with one leaf.
    #[inline]
    pub const fn new(ty: Ty, first: Value) -> Self {
        Self { ty, first }
    }
}

/// The function being written.
pub struct Code {
    pub types: Types,
    pub body: Body,
    /// Where instructions go.
    pub block: Block,
    pub loc: Loc,
    /// Its `stack_alloc`, `stack_save` and `stack_restore` instructions.
    pub stack_ops: Vec<Value>,
    pub large_stores: Vec<copies::LargeStore>,
    /// Whether some pointer has come from 32 bits of memory, or of a kernel's parameters.
    pub has_received_offsets: bool,
    routine_calls: Vec<routines::RoutineCall>,
    pool: Vec<Value>,
    /// How many values this function and the later ones may have.
    room: usize,
}

/// A body that has been set aside.
pub struct Interrupted {
    body: Body,
    block: Block,
    routine_calls: Vec<routines::RoutineCall>,
}

impl Code {
    pub fn new(text_bytes: usize) -> Self {
        let (body, room) = (Body::default(), MAX_VALUES + text_bytes);
        Self {
            types: Types::new(),
            body,
            block: Block::NONE,
            loc: Loc::default(),
            stack_ops: Vec::new(),
            large_stores: Vec::new(),
            has_received_offsets: false,
            routine_calls: Vec::new(),
            pool: Vec::new(),
            room,
        }
    }

    /// Starts on a new body, in its entry block.
    pub fn start(&mut self, body: Body) {
        self.body = body;
        self.block = self.body.add_block();
        self.stack_ops.clear();
        self.large_stores.clear();
        self.routine_calls.clear();
        self.pool.clear();
    }

    /// Sets the body aside, so that constants can be computed in one that is thrown away.
    pub fn interrupt(&mut self) -> Interrupted {
        let (body, routine_calls) = (std::mem::take(&mut self.body), std::mem::take(&mut self.routine_calls));
        Interrupted { body, routine_calls, block: std::mem::replace(&mut self.block, self.body.add_block()) }
    }

    pub fn resume(&mut self, Interrupted { body, block, routine_calls }: Interrupted) {
        self.take_body();
        (self.body, self.block, self.routine_calls) = (body, block, routine_calls);
    }

    /// Gives up the finished body.
    pub fn take_body(&mut self) -> Body {
        self.room = self.room.saturating_sub(self.body.num_values());
        std::mem::take(&mut self.body)
    }

    /// Large aggregates make a short text into very much code, so there is a limit to it.
    #[inline]
    pub fn check_growth(&self) -> Result<()> {
        if self.body.num_values() > self.room || self.pool.len() / 4 > self.room {
            let error = Error::new("the module is too large once its aggregates and wide integers are flattened");
            return Err(error.help("keep large aggregates in memory, and copy them with `llvm.memcpy`"));
        }
        Ok(())
    }

    #[inline]
    pub fn b(&mut self) -> Builder<'_> {
        let mut builder = Builder::at_end(&mut self.body, self.block);
        builder.loc = self.loc;
        builder
    }

    /// An instruction with at most three operands.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Type, operands: &[Value], imm: Imm, flags: Flags) -> Value {
        self.b().inst(Inst::new(op, ty, operands).with_imm(imm).with_flags(flags))
    }

    /// Any instruction, with the leaves of `ty` for results.
    pub fn emit_flat(&mut self, op: Op, ty: Ty, operands: &[Value], imm: Imm, flags: Flags) -> Val {
        let results = self.leaf_types(ty);
        let inst = self.b().op_with_results(op, &results, operands, imm);
        self.body[inst].flags = flags;
        self.pack(ty, &self.body.results(inst).collect::<Limbs>())
    }

    #[inline]
    pub fn leaves<'a>(&'a self, val: &'a Val) -> &'a [Value] {
        match self.types[val.ty].leaves {
            0 => &[],
            1 => std::slice::from_ref(&val.first),
            count => &self.pool[val.first.as_u32() as usize..][..count as usize],
        }
    }

    pub fn copy_leaves(&self, val: Val) -> Limbs {
        self.leaves(&val).into()
    }

    #[inline]
    pub fn leaf_types(&self, ty: Ty) -> SmallVec<[Type; 8]> {
        let mut types = SmallVec::new();
        self.types.for_each_leaf(ty, &mut |leaf, _| types.push(leaf));
        types
    }

    /// The value that has these leaves.
    #[inline]
    pub fn pack(&mut self, ty: Ty, leaves: &[Value]) -> Val {
        if leaves.len() <= 1 {
            return Val::new(ty, leaves.first().copied().unwrap_or(Value::NONE));
        }
        let first = Value::from_u32(self.pool.len() as u32);
        self.pool.extend_from_slice(leaves);
        Val { ty, first }
    }

    /// A value whose leaves `make` makes from their types.
    #[inline]
    pub fn fill(&mut self, ty: Ty, mut make: impl FnMut(&mut Body, Type) -> Value) -> Val {
        if let Some(scalar) = ty.scalar() {
            return Val::new(ty, make(&mut self.body, scalar));
        }
        let leaves: Limbs = self.leaf_types(ty).into_iter().map(|leaf| make(&mut self.body, leaf)).collect();
        self.pack(ty, &leaves)
    }

    pub fn zero(&mut self, ty: Ty) -> Val {
        self.fill(ty, |body, leaf| body.constant(leaf, 0))
    }

    /// The number that has these bits, in one of the IR's own types.
    pub fn number(&mut self, ty: Ty, bits: u64) -> Result<Val> {
        match ty.scalar() {
            Some(scalar) if !scalar.is_ptr() => Ok(Val::new(ty, self.body.constant(scalar, bits & scalar.mask()))),
            _ => bail!("a number cannot have the type `{}`", self.types.show(ty)),
        }
    }

    /// The `fp128` that has these bits, the low ones first.
    pub fn quad(&mut self, halves: [u64; 2]) -> Result<Val> {
        let (ty, leaves) = (self.types.intern(Kind::Quad)?, halves.map(|half| self.body.constant(Type::I64, half)));
        Ok(self.pack(ty, &leaves))
    }

    /// Leaves with unused bits are zero, since those bits must be.
    pub fn undef(&mut self, ty: Ty) -> Val {
        let mut leaves = Limbs::new();
        let body = &mut self.body;
        self.types.for_each_leaf(ty, &mut |leaf, bits| {
            leaves.push(if bits == leaf.bits() { body.undef(leaf) } else { body.constant(leaf, 0) });
        });
        self.pack(ty, &leaves)
    }

    /// Stands for a value that is used before its definition.
    pub fn stand_in(&mut self, ty: Ty) -> Val {
        let make = |body: &mut Body, leaf| body.create(Inst::new(Op::Param, leaf, &[]), Loc::default());
        if ty == Ty::TOKEN { Val::new(ty, make(&mut self.body, Type::VOID)) } else { self.fill(ty, make) }
    }

    pub fn replace_stand_in(&mut self, stand_in: Val, val: Val) {
        for (old, new) in self.copy_leaves(stand_in).into_iter().zip(self.copy_leaves(val)) {
            let body = &mut self.body;
            // Unreachable code may define a value as itself.
            let new: Value = if body.resolve_and_shorten(new) == old { body.undef(body.ty(old)) } else { new };
            body.replace(old, new);
        }
    }

    /// The one leaf of a value that must have one of the IR's own types.
    #[inline]
    pub fn scalar(&self, val: Val) -> Result<Value> {
        match val.ty.scalar() {
            Some(_) => Ok(val.first),
            None => bail!("this operation is not supported on `{}`", self.types.show(val.ty)),
        }
    }

    /// An IR value as an LLVM one.
    pub fn wrap(&self, value: Value) -> Val {
        Val::new(Ty::of(self.body.ty(value)), value)
    }

    pub fn as_const(&self, val: Val) -> Option<u64> {
        self.body.as_const(self.scalar(val).ok()?)
    }

    #[inline]
    pub fn expect_type(&self, found: Ty, expected: Ty) -> Result<()> {
        if found != expected {
            bail!("expected a value of type `{}`, found `{}`", self.types.show(expected), self.types.show(found));
        }
        Ok(())
    }

    /// The leaves of `val` from `first_leaf` on, as a value of type `ty`.
    pub fn part(&self, val: Val, ty: Ty, first_leaf: u32) -> Val {
        match self.types[ty].leaves {
            0 => Val::new(ty, Value::NONE),
            1 => Val::new(ty, self.leaves(&val)[first_leaf as usize]),
            _ => Val::new(ty, Value::from_u32(val.first.as_u32() + first_leaf)),
        }
    }

    /// `val` with `part` in place of the leaves from `first_leaf` on.
    pub fn with_part(&mut self, val: Val, part: Val, first_leaf: u32) -> Val {
        let (mut leaves, new) = (self.copy_leaves(val), self.leaves(&part));
        leaves[first_leaf as usize..][..new.len()].copy_from_slice(new);
        self.pack(val.ty, &leaves)
    }

    pub fn member(&self, val: Val, index: u64) -> Result<Val> {
        let member = self.types.member(val.ty, index)?;
        Ok(self.part(val, member.ty, member.first_leaf))
    }

    /// One lane of a vector. Any other value stands for itself in every lane.
    pub fn lane(&self, val: Val, index: u32) -> Result<Val> {
        if matches!(self.types[val.ty].kind, Kind::Vector(..)) { self.member(val, index.into()) } else { Ok(val) }
    }

    /// A struct, array or vector whose members `make` makes, given their positions and types.
    pub fn assemble(&mut self, ty: Ty, mut make: impl FnMut(&mut Self, u32, Ty) -> Result<Val>) -> Result<Val> {
        let mut leaves = Limbs::new();
        let count = if self.types[ty].leaves == 0 { 0 } else { self.types.member_count(ty) };
        for index in 0..count {
            let member_type = self.types.member(ty, index)?.ty;
            let member = make(self, index as u32, member_type)?;
            self.expect_type(member.ty, member_type)?;
            leaves.extend_from_slice(self.leaves(&member));
        }
        Ok(self.pack(ty, &leaves))
    }

    pub fn pair(&mut self, first: Val, second: Val) -> Result<Val> {
        let ty = self.types.pair(first.ty, second.ty)?;
        self.assemble(ty, |_, index, _| Ok(if index == 0 { first } else { second }))
    }

    /// Applies `each` to `operands`, lane by lane if `ty`, the result's type, is a vector.
    #[inline]
    pub fn lanewise<const N: usize>(
        &mut self,
        ty: Ty,
        operands: [Val; N],
        mut each: impl FnMut(&mut Self, Ty, [Val; N]) -> Result<Val>,
    ) -> Result<Val> {
        if ty.scalar().is_some() || !matches!(self.types[ty].kind, Kind::Vector(..)) {
            return each(self, ty, operands);
        }
        self.assemble(ty, |code, index, lane_type| {
            let mut lanes = operands;
            for lane in &mut lanes {
                *lane = code.lane(*lane, index)?;
            }
            each(code, lane_type, lanes)
        })
    }

    /// `condition` is an `i1`, and the other two have one type.
    pub fn select(&mut self, condition: Val, if_true: Val, if_false: Val) -> Val {
        let (x, y) = (self.copy_leaves(if_true), self.copy_leaves(if_false));
        let leaves = wide::select(&mut self.b(), condition.first, &x, &y);
        self.pack(if_true.ty, &leaves)
    }

    /// A float operation whose operands and result have one type.
    #[inline]
    pub fn float<const N: usize>(&mut self, op: Op, operands: [Val; N], flags: Flags) -> Result<Val> {
        self.lanewise(operands[0].ty, operands, |code, ty, operands| {
            let scalar = code.float_type(ty)?;
            Ok(Val::new(
                ty,
                code.emit(op, scalar, &operands.map(|operand| operand.first), Imm::None, flags & Flags::taken_by(op)),
            ))
        })
    }

    #[inline]
    pub fn float_type(&self, ty: Ty) -> Result<Type> {
        match ty.scalar() {
            Some(scalar) if scalar.is_float() => Ok(scalar),
            _ if self.types[ty].kind == Kind::Quad => {
                Err(Error::new("`fp128` can be moved, but has no arithmetic").help("use `double`"))
            }
            _ => bail!("this operation needs a floating-point type, not `{}`", self.types.show(ty)),
        }
    }
}
