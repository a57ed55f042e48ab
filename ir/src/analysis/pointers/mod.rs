//! How pointers derive from each other.
//!
//! A [`Step`] leads from one pointer to the next. The functions here follow a few steps from one pointer, which needs
//! no table. [`trace`] carries facts over a whole body, through selects and block parameters too; [`Origins`] and
//! [`KnownAlignment`] are two such traces. None of them follows a pointer through memory.

mod alignment;
mod constants;
mod far;
mod origins;
mod trace;

pub use alignment::KnownAlignment;
pub use constants::ConstantData;
pub use far::far_and_seen;
pub use origins::{Object, Origin, Origins};
pub use trace::{Facts, Tracer, trace};

use crate::scratch::{Bump, Groups, List, Table};
use crate::{Body, Op, Value};

/// How many steps are followed back from one pointer, so that asking about each link of a chain is not quadratic.
const MAX_STEPS: usize = 16;

/// A `ptr_add` or a `space_cast`: it makes a pointer into the same object as `base`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// The pointer that it starts from.
    pub base: Value,
    /// What is added, read as signed. A cast has none.
    pub index: Option<Value>,
    /// Bytes for each unit of `index`.
    pub scale: u32,
}

impl Step {
    /// The step that makes `pointer`, if one does.
    #[inline]
    pub fn of(body: &Body, pointer: Value) -> Option<Self> {
        let inst = &body[pointer];
        match inst.op {
            Op::PtrAdd => Some(Self { base: inst.args[0], index: Some(inst.args[1]), scale: inst.number() }),
            Op::SpaceCast => Some(Self { base: inst.args[0], index: None, scale: 0 }),
            _ => None,
        }
    }

    /// How many bytes it adds, if that is constant.
    #[inline]
    pub fn bytes(self, body: &Body) -> Option<i64> {
        self.index.map_or(Some(0), |index| Some(body.as_int(index)?.wrapping_mul(self.scale.into())))
    }
}

/// A pointer as a base of the same type and a constant number of bytes. It takes one step, which is all there is once
/// addresses are folded.
#[inline]
pub fn split_offset(body: &Body, pointer: Value) -> (Value, i64) {
    let sum = Step::of(body, pointer).filter(|step| step.index.is_some());
    sum.and_then(|step| Some((step.base, step.bytes(body)?))).unwrap_or((pointer, 0))
}

/// A pointer without its casts and constant offsets, and the sum of those.
pub fn base_and_offset(body: &Body, pointer: Value) -> (Value, i64) {
    let back = |&(pointer, offset): &(Value, i64)| {
        let step = Step::of(body, pointer)?;
        Some((step.base, offset.wrapping_add(step.bytes(body)?)))
    };
    std::iter::successors(Some((pointer, 0)), back).take(MAX_STEPS).last().unwrap_or((pointer, 0))
}

/// A pointer without its casts and offsets, constant or not.
pub fn underlying_object(body: &Body, pointer: Value) -> Value {
    let back = |&pointer: &Value| Some(Step::of(body, pointer)?.base);
    std::iter::successors(Some(pointer), back).take(MAX_STEPS).last().unwrap_or(pointer)
}

/// Each use of `pointer` and of every pointer that is steps away from it, as the pointer and its user. The steps are
/// among the users.
pub fn uses_through_steps<'a>(
    body: &'a Body,
    users: &'a Groups<Value, Value>,
    pointer: Value,
    scratch: &'a Bump,
) -> impl Iterator<Item = (Value, Value)> {
    let uses_of = |pointer| users.get(pointer).iter().map(move |&user| (pointer, user));
    let mut pending = List::from_iter_in(uses_of(pointer), scratch);
    std::iter::from_fn(move || {
        let (pointer, user) = pending.pop()?;
        if Step::of(body, user).is_some() {
            pending.extend(uses_of(user));
        }
        Some((pointer, user))
    })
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

/// Whether an operand is the address of a memory access, which may be in any space.
pub fn is_address(op: Op, position: usize) -> bool {
    match op {
        Op::MemCopy | Op::MemMove => position < 2,
        Op::Load | Op::Store | Op::MemSet | Op::UniformLoad => position == 0,
        Op::AtomicLoad | Op::AtomicStore | Op::AtomicRmw | Op::AtomicCas => position == 0,
        _ => false,
    }
}
