//! Copies a callee's body into a caller.

use smallvec::SmallVec;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, EntityRef, FuncId, Imm, Loc, Module, Op, Scope, Slot, Type, Value};

/// Replaces a `call` or `tail_call` with a copy of `callee`'s body. It may leave aliases. To inline many calls of
/// one block in linear time, start with the last.
pub fn inline_call(module: &Module, body: &mut Body, call: Value, callee: FuncId, scratch: &Bump) {
    let from = &module[callee].body;
    let mut copier = Copier::new(module, body, call, callee, scratch);
    let is_tail = body[call].op == Op::TailCall;
    let last = from.terminator(from.entry());
    copier.start_lifetimes(body, call);
    if from[last].op == Op::Return && !is_tail {
        copier.splice_straight_code(body, call, last);
        return;
    }

    let Some(home) = body.block_of(call) else { return };
    let rest = body.next(call).map(|next| body.split_block(next));
    body.remove(call);
    if let Some(rest) = rest {
        for result in body.results(call) {
            let param = body.add_param(rest, body.ty(result));
            body.replace(result, param);
        }
    }
    let mut blocks = Table::<Block, Block>::new(from.num_blocks(), Block::NONE, scratch);
    let mut copies = List::with_capacity_in(from.num_values(), scratch);
    for block in from.blocks() {
        blocks[block] = if block == from.entry() { home } else { body.add_block() };
        if block != from.entry() {
            body.set_unroll(blocks[block], from.unroll(block));
            for &param in from.params(block) {
                copier.values[param] = body.add_param(blocks[block], from.ty(param));
            }
        }
        for value in from.insts(block) {
            let copy = copier.copy(body, value);
            body.append(blocks[block], copy);
            copies.push(copy);
        }
    }
    for copy in copies {
        body.map_uses(copy, |body, used| copier.value(body, used));
        body.edges_of(copy).for_each(|edge| body[edge].to = blocks[body[edge].to]);
        if let (Some(rest), Op::Return | Op::TailCall | Op::TailCallIndirect) = (rest, body[copy].op) {
            copier.end_lifetimes(body, copy);
            return_to(body, copy, rest, &module[callee].results);
        }
    }
}

/// Turns one of the callee's exits into a jump to the code after the call.
fn return_to(body: &mut Body, exit: Value, rest: Block, results: &[Type]) {
    let inst = body[exit];
    let mut values = SmallVec::<[Value; 8]>::from_slice(body.operands(exit));
    let mut b = Builder::before(body, exit);
    if inst.op != Op::Return {
        let op = if inst.op == Op::TailCall { Op::Call } else { Op::CallIndirect };
        let call = b.op_with_results(op, results, &values, inst.imm);
        values = b.results(call).collect();
    }
    b.jump(rest, &values);
    body.remove(exit);
}

/// Maps one callee's values, slots and scopes into the caller.
struct Copier<'a> {
    from: &'a Body,
    values: Table<'a, Value, Value>,
    first_slot: usize,
    /// The callee's own scope; those that it had inlined follow it.
    own_scope: Scope,
    /// The slots that have no lifetime markers in the callee. They get some, so that they are not live around it.
    unmarked: List<'a, Slot>,
}

impl<'a> Copier<'a> {
    fn new(module: &'a Module, body: &mut Body, call: Value, callee: FuncId, scratch: &'a Bump) -> Self {
        let (function, from) = (&module[callee], &module[callee].body);
        let mut values = Table::new(from.num_values(), Value::NONE, scratch);
        for (&param, &arg) in from.params(from.entry()).iter().zip(body.operands(call)) {
            values[param] = arg;
        }
        let site = Some(body.loc(call));
        let own_scope = body.scopes.push(function.scope(site));
        let mut copier =
            Self { from, values, first_slot: body.slots.len(), own_scope, unmarked: List::new_in(scratch) };
        for mut scope in from.scopes.values().copied() {
            scope.inlined_at = scope.inlined_at.map(|at| copier.loc(at)).or(site);
            body.scopes.push(scope);
        }
        if !from.slots.is_empty() {
            let mut marked = Table::new(from.slots.len(), false, scratch);
            for value in from.placed() {
                if let (Op::LifetimeStart, Imm::Slot(slot)) = (from[value].op, from[value].imm) {
                    marked[slot] = true;
                }
            }
            for (slot, &layout) in from.slots.iter() {
                let copy = body.slots.push(layout);
                copier.unmarked.extend((!marked[slot]).then_some(copy));
            }
        }
        copier
    }

    fn loc(&self, loc: Loc) -> Loc {
        let steps = loc.scope.some().map_or(0, |scope| scope.index() + 1);
        Loc { scope: Scope::new(self.own_scope.index() + steps), ..loc }
    }

    fn imm(&self, imm: Imm) -> Imm {
        if let Imm::Slot(slot) = imm { Imm::Slot(Slot::new(self.first_slot + slot.index())) } else { imm }
    }

    /// Copies an instruction. Its operands and targets are still the callee's.
    #[inline]
    fn copy(&mut self, body: &mut Body, value: Value) -> Value {
        let copy = body.copy_from(self.from, value, self.loc(self.from.loc(value)));
        body[copy].imm = self.imm(body[copy].imm);
        self.from.results(value).zip(body.results(copy)).for_each(|(old, new)| self.values[old] = new);
        copy
    }

    #[inline]
    fn value(&mut self, body: &mut Body, value: Value) -> Value {
        if self.values[value] == Value::NONE {
            let inst = &self.from[value];
            self.values[value] = match self.from.is_floating(value) {
                true => body.intern(inst.op, inst.ty, self.imm(inst.imm)),
                // Only unreachable code uses a value that is defined nowhere.
                false => body.undef(inst.ty),
            };
        }
        self.values[value]
    }

    /// The common case, which needs no new block.
    fn splice_straight_code(&mut self, body: &mut Body, call: Value, exit: Value) {
        for value in self.from.insts(self.from.entry()).filter(|&value| value != exit) {
            let copy = self.copy(body, value);
            body.insert_before(call, copy);
            body.map_uses(copy, |body, used| self.value(body, used));
        }
        self.end_lifetimes(body, call);
        body.remove(call);
        for (result, &returned) in body.results(call).zip(self.from.operands(exit)) {
            let returned = self.value(body, returned);
            body.replace(result, returned);
        }
    }

    fn start_lifetimes(&self, body: &mut Body, before: Value) {
        for &slot in &self.unmarked {
            Builder::before(body, before).op(Op::LifetimeStart, Type::VOID, &[], Imm::Slot(slot));
        }
    }

    /// Of all the callee's slots, since it may have left one that it started for its return to end.
    fn end_lifetimes(&self, body: &mut Body, before: Value) {
        for slot in (self.first_slot..).take(self.from.slots.len()).map(Slot::new) {
            Builder::before(body, before).op(Op::LifetimeEnd, Type::VOID, &[], Imm::Slot(slot));
        }
    }
}
