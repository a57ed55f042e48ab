//! Which stack slots of a coroutine must live in its frame, and which of those are ever in use together.

use super::live_values::ends_coroutine;
use super::points::Point;
use crate::escape::{Summaries, Trace};
use warpline_ir::analysis::{Cfg, Dominators};
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Block, Body, EntityRef, Imm, Module, Op, Slot, Value};

/// Slots are analysed this many at a time, one to a bit.
const BATCH: usize = 64;

/// A set of suspensions. Beyond 128 they share bits, which only prevents some sharing of fields.
pub(super) type Suspensions = u128;

pub(super) fn suspension_bit(position: usize) -> Suspensions {
    1 << (position % 128)
}

/// A slot that is live across a suspension.
pub(super) struct FrameSlot {
    pub slot: Slot,
    /// The suspensions during which it is in use.
    pub busy: Suspensions,
    /// The slots of its batch that are never in use while it is.
    apart: u64,
    /// Whether it is used before `coro_begin`, so that its contents must be moved into the frame.
    pub used_early: bool,
}

impl FrameSlot {
    pub fn can_overlap(&self, other: &FrameSlot) -> bool {
        self.slot.index() / BATCH == other.slot.index() / BATCH
            && self.apart & bit(other.slot) != 0
            && other.apart & bit(self.slot) != 0
    }
}

fn bit(slot: Slot) -> u64 {
    1 << (slot.index() % BATCH)
}

/// A coroutine, prepared for splitting.
pub(super) struct Unsplit<'a> {
    pub cfg: &'a Cfg<'a>,
    pub dominators: &'a Dominators<'a>,
    pub points: &'a [Point<'a>],
    /// The `coro_begin`, which is first in its block.
    pub handle: Value,
    pub promise: Option<Slot>,
}

impl Unsplit<'_> {
    /// Whether the frame exists when this value is computed.
    pub fn has_begun(&self, body: &Body, value: Value) -> bool {
        body.block_of(self.handle)
            .zip(body.block_of(value))
            .is_some_and(|(begin, block)| self.dominators.dominates(begin, block))
    }

    /// The slots for the frame; or an instruction that keeps the address of one from before the frame exists.
    pub fn frame_slots(
        &self,
        module: &Module,
        body: &Body,
        summaries: &Summaries,
        scratch: &Bump,
    ) -> Result<Vec<FrameSlot>, Value> {
        let mut found = Vec::new();
        for batch in 0..body.slots.len().div_ceil(BATCH) {
            let bit_of = |value: Value| match body[value].imm {
                Imm::Slot(slot) if slot.index() / BATCH == batch => bit(slot),
                _ => 0,
            };
            let addresses = body.values().filter(|&value| body[value].op == Op::SlotAddr);
            let trace = Trace::new(body, self.cfg, addresses.map(|address| (address, bit_of(address))), scratch);
            let lives = Lives::new(body, self, &bit_of, scratch);
            let promise = self.promise.filter(|slot| slot.index() / BATCH == batch).map_or(0, bit);
            let crossing = promise | self.crossing(body, &trace, &lives, summaries, scratch);
            let mut used_early = 0;
            for user in body.placed().filter(|&user| body[user].op != Op::CoroId) {
                if !self.has_begun(body, user) {
                    used_early |= trace.used_by(body, user);
                    // As in LLVM, another module's function is trusted to be done with the address when it returns.
                    let is_trusted = body[user].func().is_some_and(|callee| module[callee].is_declaration());
                    if !is_trusted && trace.captured_by(body, user, summaries) & crossing != 0 {
                        return Err(user);
                    }
                    continue;
                }
                let mut stale = 0;
                body.for_each_use(user, |used| {
                    let follows_slot = body[used].op == Op::SlotAddr;
                    stale |= if follows_slot || self.has_begun(body, used) { 0 } else { trace.sources(used) };
                });
                if stale & crossing != 0 {
                    return Err(user);
                }
            }
            for slot in body.slots.keys().skip(batch * BATCH).take(BATCH).filter(|&slot| crossing & bit(slot) != 0) {
                let busy = lives.around_points.iter().enumerate().filter(|(_, alive)| *alive & bit(slot) != 0);
                found.push(FrameSlot {
                    slot,
                    busy: busy.fold(0, |busy, (position, _)| busy | suspension_bit(position)),
                    apart: if lives.always & bit(slot) != 0 { 0 } else { !lives.alive_at_start[slot.index() % BATCH] },
                    used_early: used_early & bit(slot) != 0,
                });
            }
        }
        Ok(found)
    }

    /// The slots that are alive at a suspension, and can be reached after it.
    fn crossing(&self, body: &Body, trace: &Trace, lives: &Lives, summaries: &Summaries, scratch: &Bump) -> u64 {
        let mut used_from = Table::new(body.num_blocks(), 0, scratch);
        let mut captured = 0;
        for &block in self.cfg.order() {
            for user in body.insts(block) {
                used_from[block] |= trace.used_by(body, user);
                captured |= trace.captured_by(body, user, summaries);
            }
        }
        until_stable(self.cfg.order().iter().rev(), |block| {
            let later = body.successors(block).fold(0, |used, to| used | used_from[to]);
            grow(&mut used_from[block], if ends_coroutine(body, block) { 0 } else { later })
        });
        let ends = self.cfg.order().iter().filter(|&&block| ends_coroutine(body, block));
        // The value that the first entry returns has to outlive the frame.
        let in_epilogue = ends.flat_map(|&end| body.successors(end)).fold(0, |used, to| used | used_from[to]);
        self.points.iter().zip(lives.at_points).fold(0, |crossing, (point, alive)| {
            let used_later = point.landings(body).into_iter().fold(0, |used, landing| used | used_from[landing]);
            crossing | alive & (used_later | captured & !in_epilogue)
        })
    }
}

/// Where the slots of one batch may be alive, by their lifetime markers.
struct Lives<'a> {
    /// Those with no marker.
    always: u64,
    /// For each slot, the others that may be alive where it starts.
    alive_at_start: [u64; BATCH],
    at_points: &'a [u64],
    /// As `at_points`, from each suspension's `coro_save` on.
    around_points: &'a [u64],
}

impl<'a> Lives<'a> {
    fn new(body: &Body, coroutine: &Unsplit, bit_of: &dyn Fn(Value) -> u64, scratch: &'a Bump) -> Self {
        let starts = body.placed().filter(|&value| body[value].op == Op::LifetimeStart);
        let always = !starts.fold(0, |marked, start| marked | bit_of(start));
        let mut alive_in = Table::new(body.num_blocks(), always, scratch);
        let mut alive_at = Table::new(body.num_values(), 0, scratch);
        let mut alive_at_start = [0; BATCH];
        until_stable(coroutine.cfg.order().iter(), |block| {
            let mut alive = alive_in[block];
            for value in body.insts(block) {
                match (body[value].op, bit_of(value)) {
                    (Op::LifetimeStart, bit @ 1..) => {
                        alive_at_start[bit.trailing_zeros() as usize] |= alive;
                        alive |= bit;
                    }
                    (Op::LifetimeEnd, bit) => alive &= !bit | always,
                    _ => {}
                }
                alive_at[value] = alive;
            }
            body.successors(block).fold(false, |changed, to| grow(&mut alive_in[to], alive) | changed)
        });
        let points = coroutine.points.iter();
        let around = |point: &Point| {
            point.saves.iter().chain(point.between).fold(alive_at[point.suspend], |alive, &at| alive | alive_at[at])
        };
        Self {
            always,
            alive_at_start,
            at_points: scratch.alloc_slice_fill_iter(points.clone().map(|point| alive_at[point.suspend])),
            around_points: scratch.alloc_slice_fill_iter(points.map(around)),
        }
    }
}

/// Adds bits to a set, and returns whether any was new.
fn grow(set: &mut u64, bits: u64) -> bool {
    std::mem::replace(set, *set | bits) != *set
}

fn until_stable<'a>(blocks: impl Iterator<Item = &'a Block> + Clone, mut update: impl FnMut(Block) -> bool) {
    while blocks.clone().fold(false, |changed, &block| update(block) | changed) {}
}
