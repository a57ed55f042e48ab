//! Replaces each pointer that is not opaque with a root's number and an offset.

use super::derivation::Derivations;
use super::objects::{Object, Objects};
use super::offset::{Narrower, Offset};
use super::placement::Placement;
use crate::common::halves::split_halves;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, Imm, Op, Type, Value};

/// A pointer, resolved.
#[derive(Clone, Copy)]
pub struct Pointer {
    /// The number of its root.
    pub root: Value,
    pub offset: Offset,
}

pub struct Rewriter<'i, 'a> {
    objects: &'i Objects<'i>,
    placement: &'i Placement<'i>,
    derivations: &'i Derivations<'i>,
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
        derivations: &'i Derivations<'i>,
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

    /// Removes the pointers of a body in which only accesses look at them. Those still name them, and
    /// [`parts`](Self::parts) explains each.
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
            // Null, or never set: no valid run follows it.
            let nowhere = Pointer { root: body.int(Type::I32, 0), offset: Offset::constant(0) };
            self.objects.at(value).map_or(nowhere, |object| self.start_of(body, object))
        })
    }

    fn start_of(&self, body: &mut Body, object: Object) -> Pointer {
        let root = self.placement.root(object).map_or(0, |root| root.as_u32());
        Pointer {
            root: body.int(Type::I32, root.into()),
            offset: Offset::constant(self.placement.offset(object) as i64),
        }
    }

    fn is_split(&self, body: &Body, value: Value) -> bool {
        body.ty(value).is_ptr() && !self.derivations[value].is_opaque
    }

    /// Adds an offset for each pointer parameter, and a root where that varies.
    fn split_params(&mut self, body: &mut Body, block: Block) {
        for position in 0..body.params(block).len() {
            let param = body.params(block)[position];
            if self.is_split(body, param) {
                let derivation = self.derivations[param];
                let offset = Offset::scaled(body.add_param(block, Type::I32), derivation.unit());
                let root = if derivation.origin == param { body.add_param(block, Type::I32) } else { Value::NONE };
                self.pointers[param] = Some(Pointer { root, offset });
            }
        }
    }

    /// As [`pointer`](Self::pointer), with the root of a block parameter looked up at its origin.
    pub fn parts(&self, body: &mut Body, value: Value) -> Pointer {
        let pointer = self.pointer(body, value);
        Pointer {
            root: pointer.root.some().unwrap_or_else(|| self.pointer(body, self.derivations[value].origin).root),
            ..pointer
        }
    }

    fn rewrite(&mut self, body: &mut Body, value: Value) {
        let inst = body[value];
        let [first, second, third] = inst.args;
        let pointer = match (inst.op, inst.imm) {
            _ if self.derivations[value].is_opaque => return self.obsolete.push(value),
            (Op::SpaceCast, _) => self.parts(body, first),
            (Op::PtrAdd, _) => {
                let (base, steps) = (self.parts(body, first), self.narrower.narrow(body, second));
                let b = &mut Builder::before(body, value);
                Pointer { offset: base.offset.plus(steps.times(inst.number().into(), b), b), ..base }
            }
            (Op::IntToPtr, _) => self.cast_word(body, value),
            (Op::Select, _) if inst.ty.is_ptr() => {
                let [yes, no] = [second, third].map(|side| self.parts(body, side));
                let unit = self.derivations[value].unit();
                let b = &mut Builder::before(body, value);
                let [yes_index, no_index] = [yes, no].map(|side| side.offset.in_units(unit, b));
                let root = if yes.root == no.root { yes.root } else { b.select(first, yes.root, no.root) };
                Pointer { root, offset: Offset::scaled(b.select(first, yes_index, no_index), unit) }
            }
            (_, Imm::Edges { .. }) => return self.pass_on_edges(body, value),
            _ => return,
        };
        self.pointers[value] = Some(pointer);
        self.obsolete.push(value);
    }

    /// The start of the buffer that a parameter's word stands for.
    fn cast_word(&self, body: &mut Body, cast: Value) -> Pointer {
        let word = body[cast].args[0];
        let start = self.start_of(body, self.objects.at(word).unwrap_or(Object::FOREIGN));
        if self.derivations[cast].stride == 0 {
            return start;
        }
        let [low, _] = split_halves(&mut Builder::before(body, cast), word);
        Pointer { offset: Offset::scaled(low, 1), ..start }
    }

    /// Gives each edge the arguments for the parameters that [`split_params`](Self::split_params) added.
    fn pass_on_edges(&self, body: &mut Body, terminator: Value) {
        for edge in body.edges_of(terminator) {
            for position in 0..body.edge_args(edge).len() {
                let param = body.params(body[edge].to)[position];
                if self.is_split(body, param) {
                    let derivation = self.derivations[param];
                    let pointer = self.parts(body, body.edge_args(edge)[position]);
                    let index = pointer.offset.in_units(derivation.unit(), &mut Builder::before(body, terminator));
                    body.push_edge_arg(edge, index);
                    if derivation.origin == param {
                        body.push_edge_arg(edge, pointer.root);
                    }
                }
            }
        }
    }
}
