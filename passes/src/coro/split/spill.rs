//! Rewrites a coroutine so that all that crosses a suspension goes through its frame. Values that cross become
//! variables, which lets the body be entered at any suspension.

use super::Refusal;
use crate::coro::frame::{Content, Frame};
use crate::coro::header::store_state;
use crate::coro::live_slots::Unsplit;
use crate::coro::live_values::Crossing;
use crate::coro::points::{Point, find_op};
use crate::opt::variable_for;
use warpline_ir::scratch::{Bump, Groups, Table};
use warpline_ir::{Body, Builder, Imm, Mem, Op, Slot, Type, Value, Var};

/// The variables that each entry to the body must set.
pub(super) struct Vars {
    pub handle: Var,
    /// What `coro_free` yields.
    pub memory: Var,
    /// Whether to go on in another coroutine at the end, and in which; `None` if that never happens.
    pub transfer: Option<(Var, Var)>,
}

pub(super) struct Plan<'a> {
    pub unsplit: &'a Unsplit<'a>,
    pub crossings: &'a Groups<'a, Value, Crossing>,
    pub frame: &'a Frame,
    pub states: &'a [u16],
    pub slack: u32,
    /// The coroutine's position among those that are split.
    pub number: u32,
}

/// Where each thing is in the frame, and the variable of each value that crosses.
struct Homes<'a> {
    slots: Table<'a, Slot, Option<u32>>,
    promise: Option<Slot>,
    fields: Table<'a, Value, Mem>,
    vars: Table<'a, Value, Var>,
}

impl Plan<'_> {
    pub fn apply(&self, body: &mut Body, scratch: &Bump) -> Result<Vars, Refusal> {
        let originals = body.values();
        let mut homes = Homes {
            slots: Table::new(body.slots.len(), None, scratch),
            promise: self.unsplit.promise,
            fields: Table::new(body.num_values(), Mem::aligned(1), scratch),
            vars: Table::new(body.num_values(), Var::NONE, scratch),
        };
        for (content, offset) in &self.frame.fields {
            match content {
                Content::Promise(held) | Content::Slot(held) => homes.slots[held.slot] = Some(*offset),
                Content::Value(value, ..) => {
                    homes.fields[*value] = Mem::aligned(self.frame.layout.align).advanced(*offset as i32)
                }
            }
        }
        let has_transfer = find_op(body, Op::CoroTransfer).is_some();
        let vars = Vars {
            handle: body.vars.push(Type::PTR),
            memory: body.vars.push(Type::PTR),
            transfer: has_transfer.then(|| (body.vars.push(Type::I1), body.vars.push(Type::PTR))),
        };
        homes.vars[self.unsplit.handle] = vars.handle;
        for crossing in self.unsplit.points.iter().flat_map(|point| self.crossings.get(point.suspend)) {
            if homes.vars[crossing.value] == Var::NONE {
                homes.vars[crossing.value] = variable_for(body, crossing.value);
            }
        }
        // Copies for recomputing are taken first, while operands still name the original values.
        for (point, &state) in self.unsplit.points.iter().zip(self.states) {
            self.cross(body, point, state, &homes, &vars);
        }
        for user in originals {
            if body.is_placed(user) && user != self.unsplit.handle && self.unsplit.has_begun(body, user) {
                let mut is_typed_private = false;
                body.for_each_use(user, |used| {
                    is_typed_private |= homes.frame_slot(body, used).is_some() && body.ty(used) != Type::PTR
                });
                if is_typed_private {
                    return Err((
                        user,
                        "has a private pointer to a local that lives in its frame",
                        "use a generic pointer",
                    ));
                }
                homes.rewrite_uses(body, user, &vars);
            }
        }
        self.lower_markers(body, &homes, &vars);
        body.resolve_aliases();
        Ok(vars)
    }

    /// Writes the frame at a suspension's saves, and reads it where the coroutine goes on.
    fn cross(&self, body: &mut Body, point: &Point, state: u16, homes: &Homes, vars: &Vars) {
        let crossings = self.crossings.get(point.suspend);
        for &save in point.saves {
            let mut b = Builder::before(body, save);
            let handle = b.get(vars.handle);
            for crossing in crossings.iter().filter(|crossing| !crossing.recomputed) {
                let value = b.get(homes.vars[crossing.value]);
                b.store_with(handle, value, homes.fields[crossing.value]);
            }
            store_state(&mut b, handle, state);
        }
        for landing in point.landings(body) {
            let Some(anchor) = body.first(landing) else { continue };
            let handle = Builder::before(body, anchor).get(vars.handle);
            for &Crossing { value, recomputed } in crossings {
                let mut b = Builder::before(body, anchor);
                let again =
                    if recomputed { b.inst(b[value]) } else { b.load_with(b.ty(value), handle, homes.fields[value]) };
                b.set(homes.vars[value], again);
                homes.rewrite_uses(body, again, vars);
            }
        }
    }

    fn lower_markers(&self, body: &mut Body, homes: &Homes, vars: &Vars) {
        // With no `coro_alloc` the frame is wherever the front end put it, and is never elided.
        let needs_memory = match find_op(body, Op::CoroAlloc).and(find_op(body, Op::CoroId)) {
            Some(id) => Builder::before(body, id).op(Op::FrameAlloc, Type::I1, &[], Imm::None),
            None => body.int(Type::I1, 1),
        };
        for value in body.values() {
            let inst = body[value];
            if !body.is_placed(value) {
                continue;
            }
            let mut b = Builder::before(body, value);
            let result = match (inst.op, vars.transfer) {
                (Op::CoroAlloc, _) => Some(needs_memory),
                (Op::CoroSize, _) => Some(b.int(Type::I64, (self.frame.layout.size + self.slack).into())),
                (Op::CoroAlign, _) => Some(b.int(Type::I64, self.frame.layout.align.into())),
                (Op::CoroBegin, _) => Some(self.begin(&mut b, inst.args[0], needs_memory, homes, vars)),
                (Op::CoroFree, _) => Some(b.get(vars.memory)),
                (Op::CoroTransfer, Some((transfers, next))) => {
                    let yes = b.int(Type::I1, 1);
                    b.set(transfers, yes);
                    b.set(next, inst.args[0]);
                    None
                }
                (Op::CoroId | Op::CoroSave, _) => None,
                (Op::LifetimeStart | Op::LifetimeEnd, _) if matches!(inst.imm, Imm::Slot(slot) if homes.slots[slot].is_some()) => {
                    None
                }
                _ => continue,
            };
            match result {
                Some(result) => body.replace(value, result),
                None => body.remove(value),
            }
        }
    }

    fn begin(&self, b: &mut Builder, memory: Value, needs_memory: Value, homes: &Homes, vars: &Vars) -> Value {
        let handle = b.op(Op::FrameBegin, Type::PTR, &[memory, needs_memory], Imm::Index(self.number));
        let allocated = b.select(needs_memory, memory, 0);
        b.set(vars.handle, handle);
        b.set(vars.memory, allocated);
        store_state(b, handle, 0);
        for (content, offset) in &self.frame.fields {
            if let Some(held) = content.as_slot().filter(|held| held.used_early) {
                let (to, from) = (homes.address(b, handle, (held.slot, *offset)), b.slot_addr(Type::PTR, held.slot));
                b.copy_bytes(to, from, b.slots[held.slot]);
            }
        }
        handle
    }
}

impl Homes<'_> {
    /// The slot and its offset, if a pointer is the address of one that lives in the frame.
    fn frame_slot(&self, body: &Body, pointer: Value) -> Option<(Slot, u32)> {
        let Imm::Slot(slot) = body[pointer].imm else { return None };
        Some((slot, self.slots[slot]?))
    }

    /// The promise is where every holder of the handle expects it; a local may yet move.
    fn address(&self, b: &mut Builder, handle: Value, (slot, offset): (Slot, u32)) -> Value {
        match Some(slot) == self.promise {
            true => b.ptr_offset(handle, offset.into()),
            false => b.op(Op::FrameLocal, Type::PTR, &[handle], Imm::Index(offset)),
        }
    }

    fn rewrite_uses(&self, body: &mut Body, user: Value, vars: &Vars) {
        body.map_uses(user, |body, used| match (self.frame_slot(body, used), self.vars[used].some()) {
            (Some(home), _) => {
                let mut b = Builder::before(body, user);
                let handle = b.get(vars.handle);
                self.address(&mut b, handle, home)
            }
            (None, Some(var)) => Builder::before(body, user).get(var),
            (None, None) => used,
        });
    }
}
