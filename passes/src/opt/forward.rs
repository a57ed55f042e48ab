//! Replaces loads whose value is already at hand, removes stores that nothing can see, and marks invariant loads.

use super::alias::{Aliases, Areas};
use super::flow::Flow;
use warpline_ir::analysis::Loops;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Builder, Flags, Op, Traits, Type, Value};

/// How many locations are remembered at once.
const MAX_KNOWN: usize = 48;
/// How far up the dominator tree the writes on a path are collected, before all memory counts as changed.
const LONGEST_PATH: usize = 32;

/// A location whose contents are a known value.
#[derive(Clone, Copy)]
struct Known {
    base: Value,
    offset: i32,
    ty: Type,
    areas: Areas,
    value: Value,
    /// The store that put it there, while nothing can have read it.
    unread_store: Value,
}

impl Known {
    fn may_overlap(&self, other: &Known) -> bool {
        let end = |known: &Known| i64::from(known.offset) + i64::from(known.ty.bytes());
        let apart = end(self) <= other.offset.into() || end(other) <= self.offset.into();
        self.areas & other.areas != 0 && !(self.base == other.base && apart)
    }

    fn is_same_place(&self, other: &Known) -> bool {
        (self.base, self.offset, self.ty.bits(), self.ty.lanes())
            == (other.base, other.offset, other.ty.bits(), other.ty.lanes())
    }
}

/// The areas that each block and each loop may change.
pub(super) struct Writes<'a> {
    in_block: Table<'a, Block, Areas>,
    pub in_loop: Table<'a, warpline_ir::analysis::Loop, Areas>,
}

impl<'a> Writes<'a> {
    pub fn new(body: &Body, loops: &Loops, aliases: &Aliases, scratch: &'a Bump) -> Self {
        let mut in_block = Table::new(body.num_blocks(), 0, scratch);
        let mut in_loop = Table::new(loops.all().len(), 0, scratch);
        for &block in loops.order() {
            in_block[block] = body.insts(block).fold(0, |areas, value| areas | aliases.changed_by(body, value));
            loops.innermost(block).into_iter().for_each(|this| in_loop[this] |= in_block[block]);
        }
        for this in loops.all() {
            loops.parent(this).into_iter().for_each(|parent| in_loop[parent] |= in_loop[this]);
        }
        Self { in_block, in_loop }
    }

    /// For each block, what may change between the end of its immediate dominator and its own start.
    fn since_dominator(&self, body: &Body, flow: &Flow, loops: &Loops, scratch: &'a Bump) -> Table<'a, Block, Areas> {
        let mut since = Table::new(body.num_blocks(), 0, scratch);
        for &block in flow.cfg.order() {
            for source in flow.cfg.incoming(block).iter().map(|&edge| body.source(edge)) {
                since[block] |= if flow.cfg.position(source) < flow.cfg.position(block) {
                    let parent = flow.dominators.parent(block);
                    let path = std::iter::successors(Some(source), |&on| flow.dominators.parent(on));
                    let path = path.take_while(|&on| Some(on) != parent).take(LONGEST_PATH + 1).enumerate();
                    path.fold(
                        0,
                        |areas, (i, on)| if i < LONGEST_PATH { areas | self.in_block[on] | since[on] } else { !0 },
                    )
                } else {
                    let closed = loops.innermost(block).filter(|_| flow.dominators.dominates(block, source));
                    closed.map_or(!0, |this| self.in_loop[this])
                };
            }
        }
        since
    }
}

/// Returns whether a load was replaced or a store removed.
pub(super) fn forward_memory(body: &mut Body, flow: &Flow, loops: &Loops, aliases: &Aliases, scratch: &Bump) -> bool {
    let since = Writes::new(body, loops, aliases, scratch).since_dominator(body, flow, loops, scratch);
    let unchanged = aliases.unchanged_by_kernel(body);
    let mut pass = Forwarder { aliases, unchanged, known: List::with_capacity_in(MAX_KNOWN, scratch), changed: false };
    // What was known at the end of each dominator that still has children to come, all in one list.
    let mut saved = List::new_in(scratch);
    let mut frames = List::<(Block, usize)>::new_in(scratch);
    for &block in flow.dominators.preorder() {
        if let Some(&(parent, start)) = frames.last() {
            pass.known.clear();
            let survivors = saved[start..].iter().filter(|known: &&Known| known.areas & since[block] == 0);
            pass.known.extend(survivors.map(|&known| Known { unread_store: Value::NONE, ..known }));
            if flow.dominators.subtree(parent).last() == flow.dominators.subtree(block).last() {
                saved.truncate(start);
                frames.pop();
            }
        }
        let mut walk = body.walk(block);
        while let Some(value) = walk.next(body) {
            pass.visit(body, value);
        }
        if flow.dominators.subtree(block).len() > 1 {
            frames.push((block, saved.len()));
            saved.extend_from_slice(&pass.known);
        }
    }
    body.resolve_aliases();
    pass.changed
}

struct Forwarder<'a> {
    aliases: &'a Aliases<'a>,
    unchanged: Areas,
    known: List<'a, Known>,
    changed: bool,
}

impl Forwarder<'_> {
    fn visit(&mut self, body: &mut Body, value: Value) {
        let inst = body[value];
        if inst.is_pure() {
            return;
        }
        let is_plain = !inst.flags.contains(Flags::VOLATILE);
        let place = |body: &Body, held: Value| {
            let (base, areas) = (body.resolve(inst.args[0]), self.aliases.areas(body, inst.args[0]));
            Known { base, offset: inst.mem().offset, ty: body.ty(held), areas, value: held, unread_store: Value::NONE }
        };
        match inst.op {
            Op::Store | Op::MemSet | Op::MemCopy | Op::MemMove if self.aliases.is_never_read(inst.args[0]) => {
                body.remove(value);
                self.changed = true;
            }
            Op::Load if is_plain => {
                let place = place(body, value);
                self.load(body, place);
            }
            Op::Store if is_plain => {
                let place = place(body, body.resolve(inst.args[1]));
                self.store(body, Known { unread_store: value, ..place });
            }
            _ if inst.has(Traits::READS | Traits::WRITES) || inst.op == Op::LifetimeStart => {
                if inst.op == Op::MemCopy && is_plain && self.aliases.areas(body, inst.args[1]) & !self.unchanged == 0 {
                    body[value].flags |= Flags::INVARIANT;
                }
                let changed = self.aliases.changed_by(body, value);
                self.known.retain(|known| known.areas & changed == 0);
                self.known.iter_mut().for_each(|known| known.unread_store = Value::NONE);
            }
            _ => {}
        }
    }

    fn load(&mut self, body: &mut Body, place: Known) {
        let load = place.value;
        // Loading a short pointer drops any other bits that the place holds.
        let is_whole = |known: &Known| known.ty == place.ty || !known.ty.is_short_ptr();
        if let Some(known) = self.known.iter().find(|known| known.is_same_place(&place) && is_whole(known)) {
            let same = Builder::before(body, load).reinterpret(place.ty, known.value);
            body.replace(load, same);
            self.changed = true;
            return;
        }
        if place.areas & !self.unchanged == 0 {
            body[load].flags |= Flags::INVARIANT;
        }
        self.known
            .iter_mut()
            .filter(|known| known.may_overlap(&place))
            .for_each(|known| known.unread_store = Value::NONE);
        self.remember(place);
    }

    fn store(&mut self, body: &mut Body, place: Known) {
        if let Some(old) = self.known.iter().find(|known| known.is_same_place(&place)) {
            if old.value == place.value {
                body.remove(place.unread_store);
                self.changed = true;
                return;
            }
            if let Some(overwritten) = old.unread_store.some() {
                body.remove(overwritten);
                self.changed = true;
            }
        }
        self.known.retain(|known| !known.may_overlap(&place) && !known.is_same_place(&place));
        self.remember(place);
    }

    fn remember(&mut self, place: Known) {
        if self.known.len() == MAX_KNOWN {
            self.known.drain(..MAX_KNOWN / 4);
        }
        self.known.push(place);
    }
}
