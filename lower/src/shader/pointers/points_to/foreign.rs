//! Where addresses that the kernel did not make enter it.

use super::super::arithmetic::{could_be_address, is_literal_address};
use super::super::objects::{Object, ObjectKind};
use super::{Input, Place, Solver, Targets};
use warpline_ir::scratch::List;
use warpline_ir::{GlobalId, Init, Op, Value};

const FOREIGN: Targets = &[Object::FOREIGN];
const EVERYWHERE: Place = Place { offset: 0, stride: 1, bytes: 1 };

impl<'a> Solver<'_, '_, 'a> {
    /// Takes all data from outside the launch, and every large literal, for a foreign address.
    pub fn mark_foreign(&mut self) {
        let Input { module, body, objects, .. } = self.input;
        for value in body.values() {
            let is_foreign = match objects.at(value) {
                // The host may pass any number there.
                Some(object) => objects.is_tentative(object),
                None => body[value].op == Op::ElemLoad || is_literal_address(body, value),
            };
            for lane in 0..if is_foreign { body.ty(value).lanes() as usize } else { 0 } {
                self.include_in_lane(value, lane, FOREIGN);
            }
        }
        for (object, &kind) in objects.kinds.iter() {
            let holder = objects.contents(objects.stand_in(object));
            if objects.outlives_launch(module, object) {
                self.write(holder, EVERYWHERE, FOREIGN);
            } else if let ObjectKind::Global(global) = kind
                && let Init::Bytes(data) = module[global].init
            {
                let bits = |word: &[u8]| word.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                let words = (0..).step_by(8).zip(module[data].chunks(8));
                let literals = words.filter(|&(_, word)| could_be_address(bits(word)));
                for (offset, _) in literals.take(self.cell_count(holder).unwrap_or(1)) {
                    self.write(holder, Place { offset, stride: 0, bytes: 8 }, FOREIGN);
                }
            }
        }
    }

    /// As [`mark_foreign`](Self::mark_foreign), where foreign memory is real. An earlier launch may have left there the
    /// address of any of `globals`.
    pub fn follow_foreign(&mut self, globals: &[GlobalId]) {
        let (Input { module, objects, .. }, inherited) = (self.input, self.targets_of(globals));
        self.has_foreign_memory = true;
        self.mark_foreign();
        for object in objects.kinds.keys().filter(|&object| objects.outlives_launch(module, object)) {
            self.write(objects.contents(objects.stand_in(object)), EVERYWHERE, inherited);
        }
    }

    fn targets_of(&self, globals: &[GlobalId]) -> Targets<'a> {
        let objects = self.input.objects;
        let targets = globals.iter().map(|&global| objects.stand_in(objects.of_global(global)));
        let mut targets = List::from_iter_in(targets, self.scratch);
        targets.sort_unstable();
        targets.dedup();
        targets.into_bump_slice()
    }

    /// Lets the pointer of each access be one that an earlier launch, or the initial contents of a global, left in
    /// memory: the address of any of `globals`.
    pub fn inherit(&mut self, accesses: &[Value], globals: &[GlobalId]) {
        let (Input { body, derivations, .. }, targets) = (self.input, self.targets_of(globals));
        for &access in accesses {
            self.include(derivations[body[access].args[0]].origin, targets);
        }
    }
}
