//! Replaces each pointer with a tag and an offset.
//!
//! As an integer, and so in memory, a pointer is `tag * 2^32 + offset` with a signed offset. That maps every `i64` to
//! a pointer and back, makes null zero, and keeps the order of pointers that stray before their object's start.

use super::derivation::Derivation;
use super::objects::Objects;
use super::offset::{Narrower, Offset};
use super::placement::Placement;
use crate::shader::halves::{join_halves, split_halves};
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, Imm, IntCond, Op, Type, Value};

/// A pointer, resolved.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub tag: Value,
    pub offset: Offset,
}

pub struct Rewriter<'i, 'a> {
    objects: &'i Objects<'i>,
    placement: &'i Placement<'i>,
    derivations: &'i Table<'i, Value, Derivation>,
    pointers: Table<'a, Value, Option<Pointer>>,
    narrower: Narrower<'a>,
    /// The instructions that yield pointers. They stay in place until all their users are rewritten.
    obsolete: List<'a, Value>,
}

impl<'i, 'a> Rewriter<'i, 'a> {
    pub fn new(
        body: &Body,
        objects: &'i Objects<'i>,
        placement: &'i Placement<'i>,
        derivations: &'i Table<'i, Value, Derivation>,
        scratch: &'a Bump,
    ) -> Self {
        let pointers = Table::new(body.num_values(), None, scratch);
        Self {
            objects,
            placement,
            derivations,
            pointers,
            narrower: Narrower::new(scratch),
            obsolete: List::new_in(scratch),
        }
    }

    /// Rewrites everything but the memory accesses, which still name pointers that [`parts`](Self::parts) explains.
    pub fn run(&mut self, body: &mut Body, order: &[Block]) {
        for &block in order {
            self.split_params(body, block);
        }
        for &block in order {
            let mut walk = body.walk(block);
            while let Some(value) = walk.next(body) {
                self.rewrite(body, value);
            }
        }
        let mut is_pointer = smallvec::SmallVec::<[bool; 32]>::new();
        let mut find_pointers = |body: &Body, block| {
            is_pointer.clear();
            is_pointer.extend(body.params(block).iter().map(|&param| body.ty(param).is_ptr()));
            is_pointer.contains(&true).then(|| is_pointer.clone())
        };
        for &block in order {
            for edge in body.out_edges(block) {
                if let Some(dropped) = find_pointers(body, body[edge].to) {
                    body.retain_edge_args(edge, |position| !dropped[position]);
                }
            }
        }
        for &block in order {
            if let Some(dropped) = find_pointers(body, block) {
                body.retain_params(block, |position| !dropped[position]);
            }
        }
        self.obsolete.iter().for_each(|&value| body.remove(value));
    }

    /// The parts of a pointer that has been rewritten, or that floats.
    fn pointer(&self, body: &mut Body, value: Value) -> Pointer {
        self.pointers[value].unwrap_or_else(|| {
            if let Some(object) = self.objects.at(value) {
                let (tag, offset) = self.placement.start(object);
                return Pointer { tag: body.int(Type::I32, tag.into()), offset: Offset::constant(offset as i64) };
            }
            let address = body.as_const(value).unwrap_or(0);
            let tag = body.constant(Type::I32, address.wrapping_add(1 << 31) >> 32);
            Pointer { tag, offset: Offset::constant((address as i32).into()) }
        })
    }

    /// Adds an offset for each pointer parameter, and a tag where it varies.
    fn split_params(&mut self, body: &mut Body, block: Block) {
        for position in 0..body.params(block).len() {
            let param = body.params(block)[position];
            if body.ty(param).is_ptr() {
                let derivation = self.derivations[param];
                let offset = Offset::scaled(body.add_param(block, Type::I32), derivation.unit());
                let tag = if derivation.origin == param { body.add_param(block, Type::I32) } else { Value::NONE };
                self.pointers[param] = Some(Pointer { tag, offset });
            }
        }
    }

    /// As [`pointer`](Self::pointer), with the tag of a block parameter looked up at its origin.
    pub fn parts(&self, body: &mut Body, value: Value) -> Pointer {
        let pointer = self.pointer(body, value);
        Pointer {
            tag: pointer.tag.some().unwrap_or_else(|| self.pointer(body, self.derivations[value].origin).tag),
            ..pointer
        }
    }

    fn rewrite(&mut self, body: &mut Body, value: Value) {
        let inst = body[value];
        let [first, second, third] = inst.args;
        let pointer = match (inst.op, inst.imm) {
            (Op::SpaceCast, _) => self.parts(body, first),
            (Op::PtrAdd, _) => {
                let (base, steps) = (self.parts(body, first), self.narrower.narrow(body, second));
                let b = &mut Builder::before(body, value);
                Pointer { offset: base.offset.plus(steps.times(inst.number().into(), b), b), ..base }
            }
            (Op::IntToPtr, _) => self.decode(body, value),
            (Op::Select, _) if inst.ty.is_ptr() => {
                let [yes, no] = [second, third].map(|side| self.parts(body, side));
                let unit = self.derivations[value].unit();
                let b = &mut Builder::before(body, value);
                let [yes_index, no_index] = [yes, no].map(|side| side.offset.in_units(unit, b));
                let tag = if yes.tag == no.tag { yes.tag } else { b.select(first, yes.tag, no.tag) };
                Pointer { tag, offset: Offset::scaled(b.select(first, yes_index, no_index), unit) }
            }
            (Op::PtrToInt, _) => {
                let address = self.encode(body, first, value);
                return body.replace(value, address);
            }
            (Op::ICmp, Imm::IntCond(cond)) if body.ty(first).is_ptr() => {
                let outcome = self.compare(body, cond, value);
                return body.replace(value, outcome);
            }
            (_, Imm::Edges { .. }) => return self.pass_on_edges(body, value),
            _ => return,
        };
        self.pointers[value] = Some(pointer);
        self.obsolete.push(value);
    }

    fn decode(&mut self, body: &mut Body, cast: Value) -> Pointer {
        let address = body.resolve(body[cast].args[0]);
        let [low, high] = split_halves(&mut Builder::before(body, cast), address);
        if self.derivations[cast].stride == 0 {
            return Pointer { tag: high, offset: Offset::constant(0) };
        }
        let narrow = self.narrower.narrow(body, address);
        let b = &mut Builder::before(body, cast);
        let borrow = b.lshr(low, 31);
        // In bytes: only then does wrapping drop exactly the tag.
        Pointer { tag: b.add(high, borrow), offset: Offset::scaled(narrow.in_units(1, b), 1) }
    }

    fn encode(&self, body: &mut Body, pointer: Value, before: Value) -> Value {
        if body[pointer].op == Op::IntToPtr {
            return body[pointer].args[0];
        }
        let Pointer { tag, offset } = self.parts(body, pointer);
        let b = &mut Builder::before(body, before);
        let low = offset.in_units(1, b);
        let borrow = b.lshr(low, 31);
        let high = b.sub(tag, borrow);
        join_halves(b, low, high)
    }

    fn compare(&self, body: &mut Body, cond: IntCond, comparison: Value) -> Value {
        let [left, right] = [0, 1].map(|side| body[comparison].args[side]).map(|side| self.parts(body, side));
        let b = &mut Builder::before(body, comparison);
        // The largest unit needs the least scaling. That also avoids `x << 1 == 0`, which lavapipe 26 can miscompile.
        let unit = left.offset.align(right.offset.align(1 << 12));
        let [left_index, right_index] = [left, right].map(|side| side.offset.in_units(unit, b));
        let by_offset = b.icmp(cond.signed(), left_index, right_index);
        if left.tag == right.tag {
            return by_offset;
        }
        let by_tag = b.icmp(cond, left.tag, right.tag);
        match cond {
            IntCond::Eq => b.and(by_tag, by_offset),
            IntCond::Ne => b.or(by_tag, by_offset),
            _ => {
                let same_tag = b.icmp(IntCond::Eq, left.tag, right.tag);
                b.select(same_tag, by_offset, by_tag)
            }
        }
    }

    /// Gives each edge the arguments for the parameters that [`split_params`](Self::split_params) added.
    fn pass_on_edges(&self, body: &mut Body, terminator: Value) {
        for edge in body.edges_of(terminator) {
            for position in 0..body.edge_args(edge).len() {
                let param = body.params(body[edge].to)[position];
                if body.ty(param).is_ptr() {
                    let derivation = self.derivations[param];
                    let pointer = self.parts(body, body.edge_args(edge)[position]);
                    let index = pointer.offset.in_units(derivation.unit(), &mut Builder::before(body, terminator));
                    body.push_edge_arg(edge, index);
                    if derivation.origin == param {
                        body.push_edge_arg(edge, pointer.tag);
                    }
                }
            }
        }
    }
}
