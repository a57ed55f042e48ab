//! Finds which slots are accessed only at constant offsets, and by which instructions.

use super::Indexed;
use warpline_ir::analysis::Cfg;
use warpline_ir::analysis::pointers::Step;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Body, Flags, Imm, Op, Slot, Value};

/// A larger slot would not fit in registers.
const MAX_BYTES: u32 = 4096;
/// A larger slot is not mirrored, since each copy into it would become many stores.
const MAX_MIRRORED_BYTES: u32 = 512;
/// The offset of a pointer whose place in its slot is computed.
const COMPUTED: i32 = i32::MIN;

/// A position in a slot.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub slot: Slot,
    pub offset: i64,
}

impl Place {
    pub fn plus(self, bytes: i64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

pub(super) struct SlotUses<'a> {
    /// Where each pointer into a slot points.
    places: Table<'a, Value, (Slot, i32)>,
    /// The slots that must stay in memory.
    pinned: Table<'a, Slot, bool>,
    /// The slots that stay in memory too, for loads at computed offsets.
    mirrored: Table<'a, Slot, bool>,
    /// Whether any slot is pinned or mirrored.
    pub has_pinned_slots: bool,
    indexed: Indexed,
    /// Loads, stores, copies, fills and lifetime markers of slots.
    pub accesses: List<'a, Value>,
    /// The instructions that compute pointers into slots.
    pub derived: List<'a, Value>,
}

impl<'a> SlotUses<'a> {
    pub fn new(body: &Body, cfg: &Cfg, indexed: Indexed, scratch: &'a Bump) -> Self {
        let mut uses = Self {
            places: Table::new(body.num_values(), (Slot::NONE, 0), scratch),
            pinned: Table::new(body.slots.len(), false, scratch),
            mirrored: Table::new(0, false, scratch),
            has_pinned_slots: false,
            indexed,
            accesses: List::with_capacity_in(body.num_values() / 2, scratch),
            derived: List::new_in(scratch),
        };
        for value in body.values() {
            if let (Op::SlotAddr, Imm::Slot(slot)) = (body[value].op, body[value].imm) {
                uses.places[value] = (slot, 0);
            }
        }
        for &block in cfg.order() {
            body.insts(block).for_each(|value| uses.visit(body, value));
        }
        if uses.has_pinned_slots {
            uses.pin_idle_mirrors(body, scratch);
        }
        uses
    }

    /// Mirroring gains nothing for a slot that has no load at a constant offset.
    fn pin_idle_mirrors(&mut self, body: &Body, scratch: &Bump) {
        let mut is_loaded = Table::new(body.slots.len(), false, scratch);
        for load in self.accesses.iter().map(|&value| &body[value]).filter(|inst| inst.op == Op::Load) {
            is_loaded[self.places[load.args[0]].0] = true;
        }
        for slot in body.slots.keys() {
            self.pinned[slot] |= self.mirrored[slot] && !is_loaded[slot];
        }
    }

    #[inline]
    fn visit(&mut self, body: &Body, value: Value) {
        let inst = &body[value];
        let [a, b, c] = inst.args;
        let is_access = match inst.op {
            Op::LifetimeStart | Op::LifetimeEnd => true,
            _ if let Some(step) = Step::of(body, value) => {
                let Some(place) = self.place(a) else { return };
                let offset = step.bytes(body).map(|bytes| place.plus(bytes).offset);
                match offset.and_then(|offset| i32::try_from(offset).ok()) {
                    Some(offset) if self.places[a].1 != COMPUTED && offset != COMPUTED => {
                        self.places[value] = (place.slot, offset);
                        self.derived.push(value);
                    }
                    _ if self.indexed == Indexed::Mirror && body.slots[place.slot].size <= MAX_MIRRORED_BYTES => {
                        self.places[value] = (place.slot, COMPUTED);
                        (self.mirrored[place.slot], self.has_pinned_slots) = (true, true);
                    }
                    _ => self.pin(place.slot),
                }
                false
            }
            _ if inst.flags.contains(Flags::VOLATILE) => return self.pin_all_used_by(body, value),
            Op::Load if self.places[a].1 == COMPUTED => false,
            Op::Load if !inst.ty.is_vector() => self.check(body, a, inst.mem().offset, Some(inst.ty.bytes().into())),
            Op::Store if !body.ty(b).is_vector() => {
                self.place(b).into_iter().for_each(|stored| self.pin(stored.slot));
                self.check(body, a, inst.mem().offset, Some(body.ty(b).bytes().into()))
            }
            Op::MemSet => self.check(body, a, 0, body.as_const(c)),
            Op::MemCopy | Op::MemMove => {
                self.check(body, a, 0, body.as_const(c)) | self.check(body, b, 0, body.as_const(c))
            }
            _ => return self.pin_all_used_by(body, value),
        };
        if is_access {
            self.accesses.push(value);
        }
    }

    /// Whether `pointer` is into a slot. Pins the slot unless the access is known to stay inside it.
    #[inline]
    fn check(&mut self, body: &Body, pointer: Value, offset: i32, bytes: Option<u64>) -> bool {
        let Some(place) = self.place(pointer) else { return false };
        let size = body.slots[place.slot].size;
        let end = u64::try_from(place.offset + i64::from(offset)).ok().and_then(|start| start.checked_add(bytes?));
        if size > MAX_BYTES || end.is_none_or(|end| end > size.into()) {
            self.pin(place.slot);
        }
        true
    }

    #[inline]
    fn pin_all_used_by(&mut self, body: &Body, user: Value) {
        body.for_each_use(user, |used| self.place(used).into_iter().for_each(|place| self.pin(place.slot)));
    }

    pub fn pin(&mut self, slot: Slot) {
        self.pinned[slot] = true;
        self.has_pinned_slots = true;
    }

    #[inline]
    pub fn is_mirrored(&self, slot: Slot) -> bool {
        self.mirrored[slot]
    }

    pub fn is_pinned(&self, slot: Slot) -> bool {
        self.pinned[slot]
    }

    #[inline]
    fn place(&self, pointer: Value) -> Option<Place> {
        let (slot, offset) = self.places[pointer];
        slot.some().map(|slot| Place { slot, offset: offset.into() })
    }

    /// Where a pointer points, if that is into a slot that is promoted.
    #[inline]
    pub fn promoted(&self, pointer: Value) -> Option<Place> {
        self.place(pointer).filter(|place| !self.pinned[place.slot])
    }
}
