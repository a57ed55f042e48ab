//! How each pointer is derived in registers: from which other one, and by what steps.

use super::arithmetic::is_literal_address;
use super::objects::{Object, Objects};
use super::offset::{gcd, power_dividing};
use std::cell::Cell;
use std::ops::Index;
use warpline_ir::analysis::Cfg;
use warpline_ir::analysis::pointers::{self, Facts, Step, Tracer};
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Op, Value};

/// Every object starts at a multiple of this in its root, and no offset is counted in larger units.
pub const MAX_UNIT: u32 = 16;

/// What holds for a pointer on every path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Derivation {
    /// A pointer to the same object that is available wherever this one is; itself if there is no other.
    pub origin: Value,
    /// Its offset in its object is `offset` plus some multiple of `stride`.
    pub offset: i64,
    pub stride: u64,
    /// Whether it may come from an integer other than a parameter's word, so that only its address says where it is.
    pub is_opaque: bool,
}

impl Derivation {
    const UNSEEN: Self = Self { origin: Value::NONE, offset: 0, stride: 1, is_opaque: false };

    /// The largest unit in which its offset is always whole.
    pub fn unit(self) -> u32 {
        power_dividing(self.stride | self.offset as u64, MAX_UNIT)
    }
}

/// The derivation of every pointer of a body.
pub struct Derivations<'a>(Facts<'a, Derivation>);

impl<'a> Derivations<'a> {
    /// `is_start` says whether a buffer is known to begin its binding.
    pub fn new(
        body: &Body,
        cfg: &Cfg,
        objects: &Objects,
        is_start: &dyn Fn(Object) -> bool,
        scratch: &'a Bump,
    ) -> Self {
        let tracer = DerivationTracer { objects, is_start, has_opaque_source: Cell::new(false) };
        Self(pointers::trace(&tracer, body, cfg, scratch))
    }
}

impl Index<Value> for Derivations<'_> {
    type Output = Derivation;

    fn index(&self, pointer: Value) -> &Derivation {
        self.0[pointer].as_ref().unwrap_or(&Derivation::UNSEEN)
    }
}

struct DerivationTracer<'a> {
    objects: &'a Objects<'a>,
    is_start: &'a dyn Fn(Object) -> bool,
    has_opaque_source: Cell<bool>,
}

impl Tracer for DerivationTracer<'_> {
    type Fact = Derivation;

    fn source(&self, body: &Body, pointer: Value, _: &Facts<Derivation>) -> Option<Derivation> {
        let (offset, stride, is_opaque) = match body[pointer].op {
            Op::SlotAddr | Op::GlobalAddr | Op::Undef => (0, 0, false),
            Op::Const => (body.as_int(pointer).unwrap_or(0), 0, is_literal_address(body, pointer)),
            Op::IntToPtr => {
                let buffer = self.objects.at(body[pointer].args[0]);
                (0, u64::from(!buffer.is_some_and(self.is_start)), buffer.is_none())
            }
            _ => return None,
        };
        self.has_opaque_source.update(|before| before || is_opaque);
        Some(Derivation { origin: pointer, offset, stride, is_opaque })
    }

    fn step(&self, body: &Body, _: Value, step: Step, base: Derivation, _: &Facts<Derivation>) -> Derivation {
        match step.bytes(body) {
            Some(bytes) => Derivation { offset: base.offset.wrapping_add(bytes), ..base },
            None => Derivation { stride: gcd(base.stride, step.scale.into()), ..base },
        }
    }

    fn join(&self, merge: Value, a: Derivation, b: Derivation) -> Derivation {
        Derivation {
            origin: if a.origin == b.origin { a.origin } else { merge },
            offset: a.offset,
            stride: gcd(gcd(a.stride, b.stride), a.offset.abs_diff(b.offset)),
            is_opaque: a.is_opaque || b.is_opaque,
        }
    }

    fn give_up(&self, _: &Body, param: Value, _: Option<Derivation>) -> Derivation {
        Derivation { origin: param, offset: 0, stride: 1, is_opaque: self.has_opaque_source.get() }
    }
}
