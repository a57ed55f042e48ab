//! Finds handles again that were put in a local which has to stay in memory: a task that is awaited, or a generator
//! that is passed by reference.

use crate::escape::{Summaries, Trace};
use warpline_ir::analysis::pointers::split_offset;
use warpline_ir::analysis::{Cfg, Dominators};
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Block, Body, Flags, Imm, Op, Slot, Type, Value};

/// A store of a new frame's handle into a slot.
#[derive(Clone, Copy)]
struct Owner {
    store: Value,
    block: Block,
    slot: Slot,
    offset: i64,
}

/// Where a plain load or store is, if that is at a constant place in a slot.
fn place_of(body: &Body, access: Value) -> Option<(Slot, i64)> {
    let inst = &body[access];
    if !matches!(inst.op, Op::Load | Op::Store) || inst.flags.contains(Flags::VOLATILE) {
        return None;
    }
    let (base, offset) = split_offset(body, inst.args[0]);
    let Imm::Slot(slot) = body[base].imm else { return None };
    Some((slot, offset.checked_add(inst.mem().offset.into())?))
}

/// The positions of the one bits.
fn ones(bits: u64) -> impl Iterator<Item = usize> {
    let rests = std::iter::successors(Some(bits), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

/// Replaces the loads of each handle that nothing can have overwritten. Returns whether there were any.
pub(super) fn forward_handles(
    body: &mut Body,
    (cfg, dominators): (&Cfg, &Dominators),
    summaries: &Summaries,
    scratch: &Bump,
) -> bool {
    let stores = body.placed().filter(|&at| body[at].op == Op::Store && body[body[at].args[1]].op == Op::FrameBegin);
    let owners = stores.filter_map(|store| {
        let (slot, offset) = place_of(body, store)?;
        Some(Owner { store, block: body.block_of(store)?, slot, offset })
    });
    let mut found = List::new_in(scratch);
    for batch in List::from_iter_in(owners, scratch).chunks(64) {
        let owners_in = |slot| batch.iter().rev().fold(0, |bits, owner| bits << 1 | u64::from(owner.slot == slot));
        let seeds = body.values().filter_map(|value| match (body[value].op, body[value].imm) {
            (Op::SlotAddr, Imm::Slot(slot)) => Some((value, owners_in(slot))),
            _ => None,
        });
        let trace = Trace::new(body, cfg, seeds, scratch);
        let changed = body.placed().fold(0, |bits, user| bits | changed_by(body, user, batch, &trace, summaries));
        let mut stored = 0;
        for (block, user) in cfg.order().iter().flat_map(|&block| body.insts(block).map(move |user| (block, user))) {
            let Some(place) = place_of(body, user) else { continue };
            for position in ones(trace.sources(body[user].args[0]) & !changed) {
                let owner = batch[position];
                stored |= u64::from(user == owner.store) << position;
                let is_after = stored >> position & 1 != 0 && dominators.dominates(owner.block, block);
                if is_after && body.ty(user) == Type::PTR && place == (owner.slot, owner.offset) {
                    found.push((user, body[owner.store].args[1]));
                }
            }
        }
    }
    found.iter().for_each(|&(load, handle)| body.replace(load, handle));
    body.resolve_aliases();
    !found.is_empty()
}

/// The owners whose handle an instruction may overwrite, now or by keeping their address.
fn changed_by(body: &Body, user: Value, owners: &[Owner], trace: &Trace, summaries: &Summaries) -> u64 {
    let mut written = trace.written_by(body, user, summaries);
    if let Some((_, start)) = place_of(body, user) {
        for position in ones(written) {
            let (owner, bytes) = (owners[position], body.ty(body[user].args[1]).bytes());
            let is_apart = start.saturating_add(bytes.into()) <= owner.offset
                || owner.offset.saturating_add(Type::PTR.bytes().into()) <= start;
            written &= !(u64::from(is_apart || user == owner.store) << position);
        }
    }
    written | trace.captured_by(body, user, summaries)
}
