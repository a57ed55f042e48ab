//! Moves work that is the same in every iteration of a loop to before it.

mod scalar_promotion;

use super::alias::Aliases;
use super::flow::Flow;
use super::fold::Rules;
use super::forward::Writes;
use super::replicate::{Regions, Replicator, is_copyable};
use super::unroll::preheader;
use warpline_ir::analysis::{Loop, Loops};
use warpline_ir::intrinsic::Primitive;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Edge, Flags, Imm, Module, Op, Traits, Unroll, Value, ssa};

/// Through how many levels of a nest one instruction moves.
const MAX_LEVELS: usize = 4;
/// The most instructions in a loop's test that is copied in front of the loop.
const LONGEST_TEST: usize = 12;

#[derive(Clone, Copy, Default)]
struct LoopFacts {
    /// The last block that every repeat passes.
    before_repeat: Block,
    /// The last block that every iteration passes, however it ends.
    before_leaving: Block,
    /// Whether an iteration can end at a call, where no edge shows it.
    has_calls: bool,
    preheader: Block,
    /// A load could leave if the first iteration were sure to happen.
    wants_guard: bool,
}

struct Hoister<'a> {
    module: &'a Module,
    flow: &'a Flow<'a>,
    loops: &'a Loops<'a>,
    aliases: &'a Aliases<'a>,
    writes: Writes<'a>,
    facts: Table<'a, Loop, LoopFacts>,
    /// The loop that each new preheader stands before.
    leads_to: Table<'a, Block, Option<Loop>>,
}

/// Hoists what it can. If `may_guard`, it returns the loops that [`guard_loops`] must take next, so that each can lose
/// a load, by an edge that enters each.
pub(super) fn hoist<'a>(
    module: &Module,
    body: &mut Body,
    (flow, loops, aliases): (&Flow, &Loops, &Aliases),
    may_guard: bool,
    scratch: &'a Bump,
) -> List<'a, Edge> {
    let mut hoister = Hoister {
        module,
        flow,
        loops,
        aliases,
        writes: Writes::new(body, loops, aliases, scratch),
        facts: loop_facts(body, flow, loops, scratch),
        leads_to: Table::new(0, None, scratch),
    };
    for &block in loops.order().iter().filter(|&&block| loops.innermost(block).is_some()) {
        let mut walk = body.walk(block);
        while let Some(value) = walk.next(body) {
            hoister.lift(body, value, block);
        }
    }
    let mut exits = List::new_in(scratch);
    for this in loops.all().filter(|&this| loops.is_innermost(this)) {
        hoister.promote_scalars(body, this, &mut exits, scratch);
    }
    let mut entries = List::new_in(scratch);
    if may_guard {
        entries.extend(loops.all().filter_map(|this| hoister.prepare_guard(body, this)));
    }
    scalar_promotion::store_on_exits(body, &exits);
    ssa::construct(body, scratch);
    entries
}

/// Copies each loop's test in front of it, so that the loop proper is entered only to run its body.
pub(super) fn guard_loops(module: &Module, body: &mut Body, entries: &[Edge], scratch: &Bump) {
    let mut regions = Regions::new(body.num_blocks(), Block::NONE, scratch);
    entries.iter().for_each(|&entry| regions[body[entry].to] = body[entry].to);
    let mut replicator = Replicator::new(module, body, &regions, Rules::All, scratch);
    for &entry in entries {
        let header = replicator.body()[entry].to;
        let copy = replicator.enter_alone(header, entry);
        replicator.copy(header, copy);
    }
    ssa::construct(body, scratch);
}

fn loop_facts<'a>(body: &Body, flow: &Flow, loops: &Loops, scratch: &'a Bump) -> Table<'a, Loop, LoopFacts> {
    let mut facts = Table::new(loops.all().len(), LoopFacts::default(), scratch);
    let meet =
        |known: &mut Block, block| *known = known.some().map_or(block, |known| flow.dominators.common(known, block));
    for &block in loops.order() {
        let has_calls = body.insts(block).any(|value| {
            matches!(body[value].op, Op::Call | Op::CallIndirect | Op::Asm)
                || body[value].primitive() == Some(Primitive::Exit)
        });
        // Levels further out are never hoisted from this block, and must not claim that it is always passed.
        for (level, this) in
            std::iter::successors(loops.innermost(block), |&this| loops.parent(this)).take(MAX_LEVELS + 1).enumerate()
        {
            facts[this].has_calls |= has_calls || level == MAX_LEVELS;
            for to in body.successors(block) {
                if to == loops.header(this) {
                    meet(&mut facts[this].before_repeat, block);
                }
                if to == loops.header(this) || !loops.contains(this, to) {
                    meet(&mut facts[this].before_leaving, block);
                }
            }
        }
    }
    for this in loops.all() {
        loops.parent(this).into_iter().for_each(|parent| facts[parent].has_calls |= facts[this].has_calls);
    }
    facts
}

impl Hoister<'_> {
    fn lift(&mut self, body: &mut Body, value: Value, block: Block) {
        let inst = body[value];
        let is_load = inst.op == Op::Load && !inst.flags.contains(Flags::VOLATILE);
        if !is_load && (!inst.is_pure() || inst.has(Traits::CONVERGENT)) {
            return;
        }
        // `at` is where the instruction stands so far: its block, then the header of each loop that it has left.
        let (mut at, mut outermost) = (block, None);
        for this in std::iter::successors(self.loops.innermost(block), |&this| self.loops.parent(this)).take(MAX_LEVELS)
        {
            let facts = self.facts[this];
            let is_invariant = body.operands(value).iter().all(|&operand| !self.is_defined_in(body, this, operand));
            if !is_invariant || !self.flow.dominators.dominates(at, facts.before_repeat) {
                break;
            }
            if is_load {
                if self.aliases.areas(body, inst.args[0]) & self.writes.in_loop[this] != 0
                    && !inst.flags.contains(Flags::INVARIANT)
                {
                    break;
                }
                let always_runs = !facts.has_calls && self.flow.dominators.dominates(at, facts.before_leaving);
                if !always_runs && !self.is_always_readable(body, value) {
                    self.facts[this].wants_guard |= !facts.has_calls;
                    break;
                }
            }
            (at, outermost) = (self.loops.header(this), Some(this));
        }
        if let Some(this) = outermost {
            let preheader = self.preheader(body, this);
            body.remove(value);
            body.insert_before(body.terminator(preheader), value);
        }
    }

    /// The edge into a loop that should be guarded. The block after its test will head it, and takes over its hint.
    fn prepare_guard(&mut self, body: &mut Body, this: Loop) -> Option<Edge> {
        let (header, loops) = (self.loops.header(this), self.loops);
        let tests_first = body[body.terminator(header)].op == Op::Branch
            && body.successors(header).any(|to| !loops.contains(this, to));
        if !self.facts[this].wants_guard || !tests_first || !is_copyable(body, header, LONGEST_TEST) {
            return None;
        }
        let can_head = |to: &Block| loops.contains(this, *to) && self.flow.cfg.incoming(*to).len() == 1;
        let new_header = body.successors(header).find(can_head)?;
        body.set_unroll(new_header, body.unroll(header));
        body.set_unroll(header, Unroll::Auto);
        let preheader = self.preheader(body, this);
        Some(body.edge(body.terminator(preheader), 0))
    }

    fn is_defined_in(&self, body: &Body, this: Loop, value: Value) -> bool {
        body.block_of(value).is_some_and(|home| match self.leads_to[home] {
            Some(inner) => inner != this && self.loops.contains(this, self.loops.header(inner)),
            None => self.loops.contains(this, home),
        })
    }

    /// Whether a load is from inside a global that no other thread can be writing.
    fn is_always_readable(&self, body: &Body, load: Value) -> bool {
        let inst = &body[load];
        let Imm::Global(global) = body[inst.args[0]].imm else { return false };
        let end = u64::try_from(inst.mem().offset).map(|start| start + u64::from(inst.ty.bytes()));
        self.module[global].read_only && end.is_ok_and(|end| end <= self.module[global].size)
    }

    fn preheader(&mut self, body: &mut Body, this: Loop) -> Block {
        if self.facts[this].preheader == Block::NONE {
            let block = preheader(body, self.flow, self.loops, this);
            self.facts[this].preheader = block;
            self.leads_to[block] = Some(this);
        }
        self.facts[this].preheader
    }
}
