//! The hash table of value numbering: the latest instruction of each kind.

use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Imm, Inst, Traits, Value};

pub(super) struct Numbering<'a> {
    /// Open addressing, at most half full. The hash is kept so that a miss touches no instruction.
    slots: &'a mut [(u32, Value)],
    len: usize,
    scratch: &'a Bump,
}

/// Where an instruction belongs in the table.
#[derive(Clone, Copy)]
pub(super) struct Entry {
    at: u32,
    hash: u32,
    /// The equal instruction that is there; `NONE` if the place is free.
    pub value: Value,
}

#[inline]
fn ordered(mut inst: Inst) -> Inst {
    if inst.ty.is_float() && inst.op.has(Traits::COMMUTES) && inst.args[0] > inst.args[1] {
        inst.args.swap(0, 1);
    }
    inst
}

#[inline]
fn hash(inst: &Inst) -> u32 {
    let [a, b, c] = inst.args.map(|arg| u64::from(arg.as_bits()));
    let operation = (a << 32 | b, c << 16 | inst.op as u64);
    match inst.imm {
        Imm::None => FxBuildHasher.hash_one(operation) as u32,
        imm => FxBuildHasher.hash_one((operation, imm)) as u32,
    }
}

impl<'a> Numbering<'a> {
    /// Starts with room for a good part of this many values.
    pub fn new(values: usize, scratch: &'a Bump) -> Self {
        let slots = (values * 3 / 4).next_power_of_two().max(64);
        Self { slots: scratch.alloc_slice_fill_copy(slots, (0, Value::NONE)), len: 0, scratch }
    }

    /// Looks for an instruction that is equal to `inst` but for its flags and the order of operands that commute. Its
    /// operands are inline.
    #[inline]
    pub fn find(&self, body: &Body, inst: &Inst) -> Entry {
        let key = ordered(*inst);
        self.probe(hash(&key), |other| ordered(body[other]).with_flags(key.flags) == key)
    }

    /// Looks for another instruction that is equal to this one, whose operands are pooled.
    pub fn find_pooled(&self, body: &Body, value: Value) -> Entry {
        let key = |value| (body[value], body.operands(value));
        self.probe(FxBuildHasher.hash_one(key(value)) as u32, |other| key(other) == key(value))
    }

    #[inline]
    fn probe(&self, hash: u32, is_equal: impl Fn(Value) -> bool) -> Entry {
        let mut at = hash as usize;
        loop {
            at &= self.slots.len() - 1;
            let (other, value) = self.slots[at];
            if value == Value::NONE || (other == hash && is_equal(value)) {
                return Entry { at: at as u32, hash, value };
            }
            at += 1;
        }
    }

    /// Takes the place of an equal instruction: in a dominator-tree walk, one that is out of scope stays so. The entry
    /// is the latest that was found.
    #[inline]
    pub fn fill(&mut self, entry: Entry, value: Value) {
        self.len += usize::from(entry.value == Value::NONE);
        self.slots[entry.at as usize] = (entry.hash, value);
        if self.len * 2 > self.slots.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        let slots = self.scratch.alloc_slice_fill_copy(self.slots.len() * 2, (0, Value::NONE));
        for &entry in self.slots.iter().filter(|entry| entry.1 != Value::NONE) {
            let mut at = entry.0 as usize & (slots.len() - 1);
            while slots[at].1 != Value::NONE {
                at = (at + 1) & (slots.len() - 1);
            }
            slots[at] = entry;
        }
        self.slots = slots;
    }
}
