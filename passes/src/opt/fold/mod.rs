//! Folding and value numbering, one instruction at a time. The simplifier and the unroller both write through it.

mod address;
mod bounds;
mod compare;
mod convert;
mod float;
mod integer;
mod numbering;
mod shuffle;

pub(crate) use address::compare_offsets;
use numbering::{Entry, Numbering};
pub(crate) use shuffle::recognize_shuffle;
use warpline_ir::analysis::Dominators;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Block, Body, Flags, Imm, Inst, Loc, Module, Op, Shape, Traits, Type, Value, eval};

/// Which rewrites are allowed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rules {
    /// All of them.
    All,
    /// All, but a thread index is not merged with an earlier one: another thread may resume a coroutine.
    UnsplitCoroutine,
    /// None that brings in a new type, or an opcode beyond plain integer arithmetic.
    KeepLegal,
}

/// What a rule makes of an instruction.
enum Rewrite {
    /// Its result is this existing value.
    To(Value),
    /// It is better written as this.
    As(Inst),
}
use Rewrite::{As, To};

/// What is left of an instruction once no rule fits.
enum Folded {
    /// Its result is this existing value.
    Same(Value),
    /// It stays, and has this place in the value numbering if it has any.
    Kept(Option<Entry>),
}

/// How deeply rules may build instructions that other rules then rewrite.
const MAX_NESTING: u32 = 12;

/// Rewrites instructions at one position in a body.
pub(crate) struct Folder<'a> {
    module: &'a Module,
    pub body: &'a mut Body,
    rules: Rules,
    /// Without them, only values of the same block are merged.
    dominators: Option<&'a Dominators<'a>>,
    numbering: Numbering<'a>,
    /// The greatest value that each integer can have, read as unsigned.
    bounds: Table<'a, Value, u64>,
    block: Block,
    /// New instructions go before this one, or at the block's end.
    anchor: Option<Value>,
    loc: Loc,
    nesting: u32,
}

impl<'a> Folder<'a> {
    /// With `dominators`, blocks must be visited in their preorder.
    pub fn new(
        module: &'a Module,
        body: &'a mut Body,
        rules: Rules,
        dominators: Option<&'a Dominators<'a>>,
        scratch: &'a Bump,
    ) -> Self {
        Self {
            module,
            rules,
            dominators,
            numbering: Numbering::new(body.num_values(), scratch),
            bounds: Table::new(body.num_values() + 16, u64::MAX, scratch),
            block: body.entry(),
            anchor: None,
            loc: Loc::default(),
            nesting: 0,
            body,
        }
    }

    /// Rewrites an instruction of `block` whose operands are resolved. Returns whether anything changed.
    #[inline]
    pub fn fold(&mut self, block: Block, value: Value) -> bool {
        (self.block, self.anchor, self.loc) = (block, Some(value), self.body.loc(value));
        let mut inst = self.body[value];
        match self.apply_rules(&mut inst) {
            Folded::Same(same) => self.body.replace(value, same),
            Folded::Kept(entry) => {
                let old = std::mem::replace(&mut self.body[value], inst);
                self.record(value, &inst, entry);
                return inst.op != old.op || inst.args != old.args;
            }
        }
        true
    }

    /// Replaces an intrinsic of `block` by an earlier one that has the same results. Returns whether there is one.
    pub fn number_intrinsic(&mut self, block: Block, value: Value) -> bool {
        let reads_thread = self.body.operands(value).is_empty();
        if !self.body[value].is_pure() || (reads_thread && self.rules == Rules::UnsplitCoroutine) {
            return false;
        }
        self.block = block;
        let entry = self.numbering.find_pooled(self.body, value);
        let Some(equal) = entry.value.some().filter(|&equal| self.is_available(equal)) else {
            self.numbering.fill(entry, value);
            return false;
        };
        self.body.remove(value);
        self.body.results(value).zip(self.body.results(equal)).for_each(|(old, new)| self.body.replace(old, new));
        true
    }

    /// Appends what is left of `inst` to `block`, and returns its value. The opcode has its operands inline.
    pub fn append(&mut self, block: Block, inst: Inst, loc: Loc) -> Value {
        (self.block, self.anchor, self.loc) = (block, None, loc);
        self.emit(inst)
    }

    fn emit(&mut self, mut inst: Inst) -> Value {
        self.nesting += 1;
        let folded = if self.nesting < MAX_NESTING { self.apply_rules(&mut inst) } else { Folded::Kept(None) };
        self.nesting -= 1;
        match folded {
            Folded::Same(same) => same,
            Folded::Kept(entry) => {
                let value = self.body.create(inst, self.loc);
                match self.anchor {
                    Some(anchor) => self.body.insert_before(anchor, value),
                    None => self.body.append(self.block, value),
                }
                self.record(value, &inst, entry);
                value
            }
        }
    }

    /// Applies rules until none fits, then looks for an equal instruction.
    #[inline]
    fn apply_rules(&mut self, inst: &mut Inst) -> Folded {
        for _ in 0..MAX_NESTING {
            match self.rewrite(inst) {
                Some(As(better)) => *inst = better,
                Some(To(same)) => return Folded::Same(same),
                None => break,
            }
        }
        let entry = self.is_numbered(inst).then(|| self.numbering.find(self.body, inst));
        if let Some(equal) = entry.and_then(|entry| entry.value.some()).filter(|&equal| self.is_available(equal))
            && !(self.body[equal].flags ^ inst.flags).contains(Flags::FTZ)
        {
            self.body[equal].flags &= inst.flags;
            return Folded::Same(equal);
        }
        Folded::Kept(entry)
    }

    #[inline]
    fn record(&mut self, value: Value, inst: &Inst, entry: Option<Entry>) {
        if inst.ty.is_int() {
            self.bounds[value] = self.bound_of(inst);
        }
        if let Some(entry) = entry {
            self.numbering.fill(entry, value);
        }
    }

    #[inline]
    fn is_numbered(&self, inst: &Inst) -> bool {
        if inst.op.is_pure() {
            let reads_thread = inst.args[0] == Value::NONE;
            inst.op.inline_operands().is_some() && !(reads_thread && self.rules == Rules::UnsplitCoroutine)
        } else {
            matches!(inst.op, Op::Load | Op::ElemLoad) && inst.flags == Flags::INVARIANT
        }
    }

    fn is_available(&self, value: Value) -> bool {
        self.body.block_of(value).is_some_and(|home| {
            home == self.block || self.dominators.is_some_and(|dominators| dominators.dominates(home, self.block))
        })
    }

    /// One step. A rule may also put `inst` in canonical form, and return nothing.
    #[inline]
    fn rewrite(&mut self, inst: &mut Inst) -> Option<Rewrite> {
        match inst.op {
            Op::Load => return self.load(inst),
            Op::Store | Op::AtomicLoad | Op::AtomicStore | Op::AtomicRmw | Op::AtomicCas => return self.access(inst),
            Op::PtrAdd => return self.ptr_add(inst),
            Op::Select => return self.select(inst),
            Op::Extract => return self.extract(inst),
            op if !op.is_pure() || inst.args[0] == Value::NONE || inst.ty.is_vector() => return None,
            _ => {}
        }
        if let Some(bits) = self.evaluate(inst) {
            return self.constant(inst.ty, bits);
        }
        if inst.op.has(Traits::COMMUTES) && self.rank(inst.args[0]) > self.rank(inst.args[1]) {
            inst.args.swap(0, 1);
        }
        match inst.op.shape() {
            Shape::IntBinary => self.integer(inst),
            Shape::IntCompare => self.compare_ints(inst),
            Shape::FloatUnary | Shape::FloatBinary | Shape::FloatCompare => self.float(inst),
            Shape::Convert => self.conversion(inst),
            _ => None,
        }
    }

    /// The result, if every operand is constant. An unspecified operand counts as zero.
    #[inline]
    fn evaluate(&self, inst: &Inst) -> Option<u64> {
        let mut operands = [0; 3];
        for (bits, &arg) in operands.iter_mut().zip(inst.args.iter().take_while(|&&arg| arg != Value::NONE)) {
            *bits = match self.body[arg].imm {
                Imm::Bits(bits) => bits.get(),
                _ if self.body[arg].op == Op::Undef => 0,
                _ => return None,
            };
        }
        // The only pointer constant is null.
        let from = self.body.ty(inst.args[0]);
        eval::instruction(inst, from, operands).filter(|&bits| !inst.ty.is_ptr() || bits == 0)
    }

    /// Orders the operands of commutative operations: constants last. Other floats stay as they are written, since
    /// their order decides which of two NaNs a device passes on.
    #[inline]
    fn rank(&self, value: Value) -> (bool, Option<Value>) {
        let Inst { op, ty, .. } = self.body[value];
        (op == Op::Const, (!ty.is_float()).then_some(value))
    }

    fn extract(&mut self, inst: &Inst) -> Option<Rewrite> {
        let vector = inst.args[0];
        (self.body[vector].op == Op::Vector).then(|| To(self.body.operands(vector)[inst.number() as usize]))
    }

    fn constant(&mut self, ty: Type, bits: u64) -> Option<Rewrite> {
        Some(To(self.body.constant(ty, bits)))
    }

    /// The operands of `value` if it is an `op`.
    #[inline]
    fn match_op(&self, value: Value, op: Op) -> Option<[Value; 3]> {
        (self.body[value].op == op).then(|| self.body[value].args)
    }

    /// The first operand and the constant second one, if `value` is such an `op`.
    #[inline]
    fn match_const(&self, value: Value, op: Op) -> Option<(Value, u64)> {
        let [a, b, _] = self.match_op(value, op)?;
        Some((a, self.body.as_const(b)?))
    }

    /// `op` of a value and a constant of its type.
    fn with_const(&mut self, op: Op, a: Value, bits: u64) -> Inst {
        let ty = self.body.ty(a);
        Inst::new(op, ty, &[a, self.body.constant(ty, bits)])
    }

    fn emit_with_const(&mut self, op: Op, a: Value, bits: u64) -> Value {
        let inst = self.with_const(op, a, bits);
        self.emit(inst)
    }

    fn emit_conversion(&mut self, op: Op, to: Type, value: Value) -> Value {
        if self.body.ty(value) == to { value } else { self.emit(Inst::new(op, to, &[value])) }
    }
}
