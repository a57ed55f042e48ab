//! How each pointer is derived in registers: from which other one, and by what steps.

use super::arithmetic::is_literal_address;
use super::objects::{Object, Objects};
use super::offset::{gcd, power_dividing};
use super::sweep::Sweep;
use warpline_ir::scratch::{Bump, Groups, List, Table};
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

    /// The facts for `merge`, which had these and may also be `other`.
    fn join(self, other: Self, merge: Value) -> Self {
        if self.origin == Value::NONE || other.origin == Value::NONE {
            return if self.origin == Value::NONE { other } else { self };
        }
        let stride = gcd(gcd(self.stride, other.stride), self.offset.abs_diff(other.offset));
        let origin = if self.origin == other.origin { self.origin } else { merge };
        Self { origin, offset: self.offset, stride, is_opaque: self.is_opaque || other.is_opaque }
    }
}

/// Traces every pointer. `is_start` says whether a buffer is known to begin its binding.
pub fn trace<'a>(
    body: &Body,
    users: &Groups<Value, Value>,
    objects: &Objects,
    is_start: impl Fn(Object) -> bool,
    work: &mut Sweep,
    scratch: &'a Bump,
) -> Table<'a, Value, Derivation> {
    let mut facts = Table::new(body.num_values(), Derivation::UNSEEN, scratch);

    for value in body.values().filter(|&value| body.ty(value).is_ptr()) {
        let (offset, stride, is_opaque) = match body[value].op {
            Op::SlotAddr | Op::GlobalAddr | Op::Undef => (0, 0, false),
            Op::Const => (body.as_int(value).unwrap_or(0), 0, is_literal_address(body, value)),
            Op::IntToPtr => {
                let buffer = objects.at(body[value].args[0]);
                (0, u64::from(!buffer.is_some_and(&is_start)), buffer.is_none())
            }
            _ => continue,
        };
        facts[value] = Derivation { origin: value, offset, stride, is_opaque };
        work.revisit(users.get(value));
    }
    while let Some(user) = work.pop() {
        let mut update = |facts: &mut Table<Value, Derivation>, value: Value, new: Derivation| {
            if std::mem::replace(&mut facts[value], new) != new {
                work.revisit(users.get(value));
            }
        };
        let inst = body[user];
        let [first, second, third] = inst.args;
        let new = match inst.op {
            Op::SpaceCast => facts[first],
            Op::PtrAdd => {
                let (base, scale) = (facts[first], inst.number());
                match body.as_int(second) {
                    Some(index) => {
                        Derivation { offset: base.offset.wrapping_add(index.wrapping_mul(scale.into())), ..base }
                    }
                    None => Derivation { stride: gcd(base.stride, scale.into()), ..base },
                }
            }
            Op::Select if inst.ty.is_ptr() => facts[user].join(facts[second], user).join(facts[third], user),
            _ => {
                for edge in body.edges_of(user) {
                    let pairs = body.params(body[edge].to).iter().zip(body.edge_args(edge));
                    for (&param, &arg) in pairs.filter(|&(&param, _)| body.ty(param).is_ptr()) {
                        let new = facts[param].join(facts[arg], param);
                        update(&mut facts, param, new);
                    }
                }
                continue;
            }
        };
        update(&mut facts, user, new);
    }
    facts
}

/// Marks these pointers, and all that they are derived from in registers.
pub fn with_sources<'a>(body: &Body, mut pointers: List<Value>, scratch: &'a Bump) -> Table<'a, Value, bool> {
    let mut passed = List::new_in(scratch);
    for edge in body.blocks().flat_map(|block| body.out_edges(block)) {
        let pairs = body.params(body[edge].to).iter().copied().zip(body.edge_args(edge).iter().copied());
        passed.extend(pairs.filter(|&(param, _)| body.ty(param).is_ptr()));
    }
    let args = Groups::new(body.num_values(), &passed, scratch);
    let mut marks = Table::new(body.num_values(), false, scratch);
    while let Some(pointer) = pointers.pop() {
        if !std::mem::replace(&mut marks[pointer], true) {
            pointers.extend_from_slice(match body[pointer].op {
                Op::PtrAdd | Op::SpaceCast => &body[pointer].args[..1],
                Op::Select => &body[pointer].args[1..],
                _ => args.get(pointer),
            });
        }
    }
    marks
}
