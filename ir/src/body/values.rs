//! Making values, reading their operands, and replacing them.

use super::{Body, Node};
use crate::rewrite::*;
use crate::{Bits, FuncId, GlobalId, Imm, Inst, Loc, Op, Slot, Traits, Type, Value, Values, eval};
use cranelift_entity::{EntityList, EntityRef};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// Among floating values, this and the opcode tell one from another.
#[inline]
fn floating_key(inst: &Inst) -> (Type, u64) {
    let named = match inst.imm {
        Imm::Bits(bits) => bits.get(),
        Imm::Slot(slot) => slot.as_u32().into(),
        Imm::Global(global) => global.as_u32().into(),
        Imm::Func(func) => func.as_u32().into(),
        _ => 0,
    };
    (inst.ty, named)
}

#[inline]
fn floating_hash(inst: &Inst) -> u64 {
    // In halves, as this hash loses the top bits of a word, and round floats differ only there.
    let (ty, named) = floating_key(inst);
    FxBuildHasher.hash_one((ty, named as u32, (named >> 32) as u32))
}

impl Body {
    /// The constant with these bits, cut to the type's width.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Const, ty, Imm::Bits(Bits::new(bits & ty.mask())))
    }

    /// An integer constant.
    #[inline]
    pub fn int(&mut self, ty: Type, number: i64) -> Value {
        self.constant(ty, number as u64)
    }

    /// The float constant nearest to `number`.
    pub fn float(&mut self, ty: Type, number: f64) -> Value {
        self.constant(ty, eval::float_bits(ty.lane(), number))
    }

    /// An unspecified value.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.intern(Op::Undef, ty, Imm::None)
    }

    /// A slot's address; `ty` is a private or a generic pointer.
    pub fn slot_addr(&mut self, ty: Type, slot: Slot) -> Value {
        self.intern(Op::SlotAddr, ty, Imm::Slot(slot))
    }

    /// A global's address; `ty` is a generic pointer, or one into the global's space.
    pub fn global_addr(&mut self, ty: Type, global: GlobalId) -> Value {
        self.intern(Op::GlobalAddr, ty, Imm::Global(global))
    }

    /// A function's address.
    pub fn func_addr(&mut self, func: FuncId) -> Value {
        self.intern(Op::FuncAddr, Type::PTR, Imm::Func(func))
    }

    /// Every row of the table, removed ones too.
    pub fn values(&self) -> Values {
        Values(0..self.insts.len() as u32)
    }

    /// The values that were made since there were `count`.
    pub(crate) fn values_from(&self, count: usize) -> impl Iterator<Item = Value> + use<> {
        (count as u32..self.num_values() as u32).map(Value::from_u32)
    }

    /// A value's type.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.insts[value].ty
    }

    /// A constant's bits.
    #[inline]
    pub fn as_const(&self, value: Value) -> Option<u64> {
        if let Imm::Bits(bits) = self.insts[value].imm { Some(bits.get()) } else { None }
    }

    /// A constant's bits, read as a signed number.
    #[inline]
    pub fn as_int(&self, value: Value) -> Option<i64> {
        self.as_const(value).map(|bits| self.ty(value).signed(bits))
    }

    /// Whether the value is in no block and available everywhere.
    #[inline]
    pub fn is_floating(&self, value: Value) -> bool {
        self.insts[value].op.has(Traits::FLOATING)
    }

    /// An instruction's operands, without the arguments on its edges.
    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        let inst = &self.insts[value];
        match inst.op.inline_operands() {
            Some(count) => &inst.args[..count],
            None => self.nodes[value].operands.as_slice(&self.pool),
        }
    }

    /// An instruction's operands, to change.
    #[inline]
    pub fn operands_mut(&mut self, value: Value) -> &mut [Value] {
        let inst = &mut self.insts[value];
        match inst.op.inline_operands() {
            Some(count) => &mut inst.args[..count],
            None => self.nodes[value].operands.as_mut_slice(&mut self.pool),
        }
    }

    /// Gives an instruction other operands, as many as its opcode takes.
    pub fn set_operands(&mut self, value: Value, operands: &[Value]) {
        let inst = &mut self.insts[value];
        let pooled = inst.op.inline_operands().is_none();
        inst.args = Inst::new(inst.op, inst.ty, if pooled { &[] } else { operands }).args;
        self.nodes[value].operands = EntityList::from_slice(if pooled { operands } else { &[] }, &mut self.pool);
    }

    /// The values that an instruction yields: itself if it has one result.
    #[inline]
    pub fn results(&self, value: Value) -> Values {
        let first = value.index() as u32;
        match self.nodes[value].extra_results {
            0 => Values(first..first + u32::from(self.ty(value) != Type::VOID)),
            count => Values(first + 1..first + 1 + count),
        }
    }

    /// Visits every value that an instruction uses, on its edges too.
    #[inline]
    pub fn for_each_use(&self, value: Value, mut visit: impl FnMut(Value)) {
        self.operands(value).iter().for_each(|&operand| visit(operand));
        for edge in self.edges_of(value) {
            self.edge_args(edge).iter().for_each(|&arg| visit(arg));
        }
    }

    /// Rewrites every value that an instruction uses, on its edges too.
    #[inline]
    pub fn map_uses(&mut self, value: Value, mut map: impl FnMut(&mut Body, Value) -> Value) {
        match self.insts[value].op.inline_operands() {
            Some(count) => (0..count).for_each(|i| self.insts[value].args[i] = map(self, self.insts[value].args[i])),
            None => {
                for i in 0..self.operands(value).len() {
                    self.operands_mut(value)[i] = map(self, self.operands(value)[i]);
                }
            }
        }
        for edge in self.edges_of(value) {
            for i in 0..self.edge_args(edge).len() {
                self.edge_args_mut(edge)[i] = map(self, self.edge_args(edge)[i]);
            }
        }
    }

    /// Where a value came from.
    #[inline]
    pub fn loc(&self, value: Value) -> Loc {
        self.nodes[value].loc
    }

    /// Says where a value came from.
    pub fn set_loc(&mut self, value: Value, loc: Loc) {
        self.nodes[value].loc = loc;
    }

    /// Makes `value` an alias of `with`, and takes it out of its block if it is an instruction. A replaced parameter
    /// stays in its block's list until the caller removes it. Constants and addresses cannot be replaced. Call
    /// [`resolve_aliases`](Self::resolve_aliases) after the last replacement.
    #[inline]
    pub fn replace(&mut self, value: Value, with: Value) {
        debug_assert!(!self.is_floating(value) && self.resolve(with) != value);
        if self.is_placed(value) {
            self.remove(value);
        }
        self.insts[value] = Inst::new(Op::Alias, self.ty(value), &[with]);
        self.has_aliases = true;
    }

    /// The value behind any aliases.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while self.insts[value].op == Op::Alias {
            value = self.insts[value].args[0];
        }
        value
    }

    /// Makes no instruction use an alias. Every pass that replaces values ends with this.
    pub fn resolve_aliases(&mut self) {
        if std::mem::take(&mut self.has_aliases) {
            for value in self.values() {
                if self.is_placed(value) {
                    self.resolve_uses(value);
                }
            }
        }
    }
}

/// Making values that are in no block, and changing all immediates.
#[easy_ext::ext(RewriteValues)]
pub impl Body {
    /// Makes an instruction that is in no block yet. It has at most three operands, and no edges.
    #[inline]
    fn create(&mut self, inst: Inst, loc: Loc) -> Value {
        self.nodes.push(Node { loc, ..Node::default() });
        self.insts.push(inst)
    }

    /// As [`create`](Self::create), for any opcode: `operands` and `results` take the place of `inst`'s own.
    fn create_with(&mut self, inst: Inst, operands: &[Value], results: &[Type], loc: Loc) -> Value {
        let ty = if let [ty] = results { *ty } else { Type::VOID };
        let value = self.create(Inst::new(inst.op, ty, &[]).with_flags(inst.flags).with_imm(inst.imm), loc);
        self.set_operands(value, operands);
        if results.len() > 1 {
            self.nodes[value].extra_results = results.len() as u32;
            for (i, &ty) in results.iter().enumerate() {
                self.create(Inst::new(Op::Result, ty, &[value]).with_imm(Imm::Index(i as u32)), loc);
            }
        }
        value
    }

    /// The one value of a floating opcode with this type and immediate.
    fn intern(&mut self, op: Op, ty: Type, imm: Imm) -> Value {
        let inst = Inst::new(op, ty, &[]).with_imm(imm);
        let hash = floating_hash(&inst);
        let same = |&v: &Value| self.insts[v].op == op && floating_key(&self.insts[v]) == floating_key(&inst);
        if let Some(&value) = self.floating.find(hash, same) {
            return value;
        }
        let value = self.create(inst, Loc::default());
        self.floating.insert_unique(hash, value, |&v| floating_hash(&self.insts[v]));
        value
    }

    /// The instruction that yields a value: itself, unless it is one of several results.
    #[inline]
    fn producer(&self, value: Value) -> Value {
        if self.insts[value].op == Op::Result { self.insts[value].args[0] } else { value }
    }

    /// Rewrites every immediate, as a linker must. Floating values that become equal are merged.
    fn map_immediates(&mut self, mut map: impl FnMut(Imm) -> Imm) {
        self.floating.clear();
        for value in self.values() {
            let inst = Inst { imm: map(self.insts[value].imm), ..self.insts[value] };
            self.insts[value] = inst;
            if inst.op.has(Traits::FLOATING) {
                let hash = floating_hash(&inst);
                if let Some(&equal) = self.floating.find(hash, |&v| self.insts[v] == inst) {
                    self.insts[value] = Inst::new(Op::Alias, inst.ty, &[equal]);
                    self.has_aliases = true;
                } else {
                    self.floating.insert_unique(hash, value, |&v| floating_hash(&self.insts[v]));
                }
            }
        }
        self.resolve_aliases();
    }
}

/// Resolving aliases during a sweep that a pass makes anyway.
#[easy_ext::ext(Aliases)]
pub impl Body {
    /// As [`Body::resolve`], and shortens the chain so that asking again is quick.
    #[inline]
    fn resolve_and_shorten(&mut self, mut value: Value) -> Value {
        let end = self.resolve(value);
        while value != end {
            value = std::mem::replace(&mut self.insts[value].args[0], end);
        }
        end
    }

    /// Makes one instruction use no alias.
    #[inline]
    fn resolve_uses(&mut self, value: Value) {
        let inst = &self.insts[value];
        match inst.op.inline_operands() {
            Some(count) if !inst.op.is_terminator() => {
                for i in 0..count {
                    let arg = self.insts[value].args[i];
                    if self.insts[arg].op == Op::Alias {
                        self.insts[value].args[i] = self.resolve_and_shorten(arg);
                    }
                }
            }
            _ => self.map_uses(value, Body::resolve_and_shorten),
        }
    }

    /// Whether values have been replaced since aliases were last resolved.
    fn has_aliases(&self) -> bool {
        self.has_aliases
    }

    /// Says that every reachable instruction has had its uses resolved, which spares the sweep.
    fn assume_aliases_resolved(&mut self) {
        self.has_aliases = false;
    }
}
