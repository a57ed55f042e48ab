//! Gives an exact 64-bit address to each pointer whose bits matter: one that is compared, turned into an integer, or
//! opaque.
//!
//! The upper half of an object's address is a *tag*, which names a buffer or a kind of memory, and the lower half is an
//! offset in that. From there on an address is computed as on any other machine, however far it goes.

use super::derivation::Derivations;
use super::objects::Objects;
use super::placement::Placement;
use crate::common::scaled_index;
use warpline_ir::analysis::pointers::with_sources;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, Imm, Op, Type, Value};

pub struct Addresses<'a> {
    objects: &'a Objects<'a>,
    placement: &'a Placement<'a>,
    derivations: &'a Derivations<'a>,
    /// For an origin its address, and for any other pointer its distance from its origin.
    numbers: Table<'a, Value, Value>,
}

impl<'a> Addresses<'a> {
    /// Rewrites every comparison of pointers and every `ptr_to_int`. Afterwards [`of`](Self::of) knows each pointer in
    /// `wanted`.
    pub fn compute(
        body: &mut Body,
        order: &[Block],
        mut wanted: List<Value>,
        (objects, placement, derivations): (&'a Objects, &'a Placement, &'a Derivations),
        scratch: &'a Bump,
    ) -> Self {
        let mut addresses = Self { objects, placement, derivations, numbers: Table::new(0, Value::NONE, scratch) };
        for value in body.placed().filter(|&value| observes_pointers(body, value)) {
            wanted.extend_from_slice(body.operands(value));
        }
        if !wanted.is_empty() {
            let is_wanted = with_sources(body, wanted, scratch);
            addresses.rewrite(body, order, &is_wanted);
        }
        addresses
    }

    #[inline(never)]
    fn rewrite(&mut self, body: &mut Body, order: &[Block], is_wanted: &Table<Value, bool>) {
        for &block in order {
            for position in 0..body.params(block).len() {
                let param = body.params(block)[position];
                if is_wanted[param] {
                    self.numbers[param] = body.add_param(block, Type::I64);
                }
            }
        }
        for &block in order {
            let mut walk = body.walk(block);
            while let Some(value) = walk.next(body) {
                if is_wanted[value] {
                    self.numbers[value] = self.number(&mut Builder::before(body, value), value);
                } else if observes_pointers(body, value) {
                    let outcome = self.observe(&mut Builder::before(body, value), value);
                    body.replace(value, outcome);
                }
            }
            let terminator = body.terminator(block);
            for edge in body.edges_of(terminator) {
                for position in 0..body.edge_args(edge).len() {
                    let (param, arg) = (body.params(body[edge].to)[position], body.edge_args(edge)[position]);
                    if is_wanted[param] {
                        let number = self.merged(&mut Builder::before(body, terminator), arg, param);
                        body.push_edge_arg(edge, number);
                    }
                }
            }
        }
        body.resolve_aliases();
    }

    /// A pointer's address.
    pub fn of(&self, b: &mut Builder, pointer: Value) -> Value {
        let origin = self.derivations[pointer].origin;
        let start = if b.is_floating(origin) {
            let address = self.objects.at(origin).map(|object| self.placement.address(object));
            let address = address.or(b.as_const(origin)).unwrap_or(0);
            b.constant(Type::I64, address)
        } else {
            b.resolve(self.numbers[origin])
        };
        let distance = self.distance(b, pointer);
        sum(b, start, distance)
    }

    fn distance(&self, b: &mut Builder, pointer: Value) -> Value {
        if self.derivations[pointer].origin == pointer { b.int(Type::I64, 0) } else { self.numbers[pointer] }
    }

    /// The number that `merge` has where it stands for `pointer`.
    fn merged(&self, b: &mut Builder, pointer: Value, merge: Value) -> Value {
        if self.derivations[merge].origin == merge { self.of(b, pointer) } else { self.distance(b, pointer) }
    }

    fn number(&self, b: &mut Builder, pointer: Value) -> Value {
        let inst = b[pointer];
        let [first, second, third] = inst.args;
        match inst.op {
            Op::IntToPtr => first,
            Op::SpaceCast => self.distance(b, first),
            Op::PtrAdd => {
                let (before, bytes) = (self.distance(b, first), scaled_index(b, second, inst.number()));
                sum(b, before, bytes)
            }
            Op::Select => {
                let [yes, no] = [second, third].map(|side| self.merged(b, side, pointer));
                b.select(first, yes, no)
            }
            op => unreachable!("`{op}` yields no pointer in a flattened kernel"),
        }
    }

    fn observe(&self, b: &mut Builder, value: Value) -> Value {
        let [left, right, _] = b[value].args;
        let Imm::IntCond(cond) = b[value].imm else { return self.of(b, left) };
        let derivation = self.derivations[left];
        // No object is near either end of the address space, so its own address makes no difference to the order.
        if derivation.origin == self.derivations[right].origin && !derivation.is_opaque {
            let [left, right] = [left, right].map(|side| self.distance(b, side));
            return b.icmp(cond.signed(), left, right);
        }
        let [left, right] = [left, right].map(|side| self.of(b, side));
        b.icmp(cond, left, right)
    }
}

fn sum(b: &mut Builder, left: Value, right: Value) -> Value {
    match (b.as_const(left), b.as_const(right)) {
        (Some(0), _) => right,
        (_, Some(0)) => left,
        _ => b.add(left, right),
    }
}

fn observes_pointers(body: &Body, value: Value) -> bool {
    matches!(body[value].op, Op::PtrToInt | Op::ICmp) && body.ty(body[value].args[0]).is_ptr()
}
