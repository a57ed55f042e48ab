//! Unrolls loops whose trip count is constant, by peeling off that many iterations.
//!
//! The count comes from partially evaluating the loop, so any arithmetic on the counter will do. The original loop
//! stays behind the copies and dies if nothing reaches it: the result is right even where the copies fold less than
//! predicted.

use super::LoopCopies;
use super::flow::Flow;
use super::fold::Rules;
use super::partial_eval::{Known, PartialEvaluator};
use super::replicate::{Regions, Replicator, Waiting, must_stay_single};
use smallvec::SmallVec;
use warpline_ir::analysis::{Loop, Loops};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Edge, Module, Op, Unroll, ssa};

/// The most instructions that a loop may unroll to: ordinarily, sparingly, to free an array from memory, on request.
const MAX_ORDINARY: usize = 640;
const MAX_SPARING: usize = 48;
const MAX_FOR_ARRAY: usize = 6000;
const MAX_REQUESTED: usize = 30_000;
/// About what a driver makes of a loop beyond its instructions.
const LOOP_COST: usize = 12;
/// The most iterations of a loop that makes coroutine frames, whose resumes are yet to be inlined.
const MAX_FRAMES: usize = 9;
/// Instructions that fold away are free, but not without limit.
const STEPS_PER_INSTRUCTION: usize = 4;
const ORDINARY_STEPS: usize = MAX_ORDINARY * STEPS_PER_INSTRUCTION;

/// Unrolls the innermost loops that qualify, and takes their size from `budget`. Returns whether there were any.
pub(crate) fn unroll_loops(
    module: &Module,
    body: &mut Body,
    flow: &Flow,
    (rules, copies): (Rules, LoopCopies),
    budget: &mut usize,
    scratch: &Bump,
) -> bool {
    if !flow.cfg.has_cycle() {
        return false;
    }
    let loops = flow.loops(body, scratch);
    let mut counter = TripCounter {
        spare_steps: 2 * STEPS_PER_INSTRUCTION * *budget,
        copies,
        flow,
        loops: &loops,
        evaluator: PartialEvaluator::new(body, scratch),
        waiting: Waiting::new(body, scratch),
        edges: List::new_in(scratch),
    };
    let mut holds_chosen = Table::new(loops.all().len(), false, scratch);
    let mut regions = Regions::new(body.num_blocks(), Block::NONE, scratch);
    let (mut chosen, budget_before) = (List::new_in(scratch), *budget);
    for this in loops.all() {
        if !holds_chosen[this]
            && let Some((trips, cost)) = counter.count(body, this, *budget)
        {
            *budget -= cost;
            holds_chosen[this] = true;
            loops.blocks(this).iter().for_each(|&block| regions[block] = loops.header(this));
            chosen.push((this, trips, Edge::NONE));
        }
        if let Some(parent) = loops.parent(this) {
            holds_chosen[parent] |= holds_chosen[this];
        }
    }
    if chosen.is_empty() {
        return false;
    }
    body.reserve((budget_before - *budget) * 3 / 2);
    for (this, _, entry) in &mut chosen {
        let preheader = preheader(body, flow, &loops, *this);
        *entry = body.edge(body.terminator(preheader), 0);
    }
    let TripCounter { mut waiting, .. } = counter;
    let mut replicator = Replicator::new(module, body, &regions, rules, scratch);
    let mut copies = Table::new(0, Block::NONE, scratch);
    let mut edges = List::new_in(scratch);
    for &(this, trips, entry) in &chosen {
        let header = loops.header(this);
        waiting.push(header, entry);
        for &block in std::iter::repeat_n(loops.blocks(this), trips).flatten() {
            waiting.take(block, &mut edges);
            let is_inner_header =
                block != header && loops.innermost(block).is_some_and(|inner| loops.header(inner) == block);
            let copy = match edges[..] {
                [] => continue,
                [edge] if !is_inner_header => replicator.enter_alone(block, edge),
                _ => replicator.enter_joined(block, &edges),
            };
            copies[block] = copy;
            replicator.copy(block, copy);
            let body = replicator.body();
            if block == header && edges.len() > 1 {
                body.set_unroll(copy, Unroll::Auto);
            }
            for edge in body.out_edges(copy) {
                match body[edge].to {
                    to if !loops.contains(this, to) => {}
                    to if to == header || loops.position(to) > loops.position(block) => waiting.push(to, edge),
                    to => body[edge].to = copies[to],
                }
            }
        }
        replicator.body().set_unroll(header, Unroll::Never);
    }
    ssa::construct(body, scratch);
    true
}

/// Makes a block through which every entry to the loop goes, and which only jumps to its header.
pub(super) fn preheader(body: &mut Body, flow: &Flow, loops: &Loops, this: Loop) -> Block {
    let entries: SmallVec<[Edge; 4]> = loops.entries(this, body, &flow.cfg).collect();
    if let [edge] = entries[..] {
        return body.split_edge(edge);
    }
    let (block, _) = add_forwarder(body, loops.header(this));
    entries.iter().for_each(|&edge| body[edge].to = block);
    block
}

/// Adds a block with `header`'s parameters that passes them on to it. Returns the block and that edge.
pub(super) fn add_forwarder(body: &mut Body, header: Block) -> (Block, Edge) {
    let block = body.add_block();
    let count = body.params(header).len();
    let args: SmallVec<[_; 8]> = (0..count).map(|i| body.add_param(block, body.ty(body.params(header)[i]))).collect();
    (block, body.append_jump(block, header, &args, body.loc(body.terminator(header))))
}

struct TripCounter<'a> {
    /// The limit for a loop that neither asks to be unrolled nor indexes an array.
    copies: LoopCopies,
    /// What is left for evaluations that are longer than an ordinary one. They cost time even if nothing comes of them.
    spare_steps: usize,
    flow: &'a Flow<'a>,
    loops: &'a Loops<'a>,
    evaluator: PartialEvaluator<'a>,
    waiting: Waiting<'a>,
    edges: List<'a, Edge>,
}

impl TripCounter<'_> {
    /// How often the header runs and the size of that many copies, if the loop is worth unrolling.
    fn count(&mut self, body: &Body, this: Loop, budget: usize) -> Option<(usize, usize)> {
        let (header, blocks) = (self.loops.header(this), self.loops.blocks(this));
        let (max_plain, max_for_array) = match self.copies {
            LoopCopies::Eager => (MAX_ORDINARY, MAX_FOR_ARRAY),
            LoopCopies::Sparing => (MAX_SPARING, MAX_FOR_ARRAY),
            LoopCopies::Free => {
                let size = blocks.iter().flat_map(|&block| body.insts(block)).take(MAX_ORDINARY).count();
                (size + LOOP_COST, size + 2 * LOOP_COST)
            }
        };
        let (mut max_cost, max_trips) = match body.unroll(header) {
            Unroll::Full => (MAX_REQUESTED, usize::MAX),
            Unroll::Count(count) => (MAX_REQUESTED, usize::from(count) + 1),
            Unroll::Auto if body.slots.is_empty() => (max_plain, usize::MAX),
            Unroll::Auto => (MAX_ORDINARY.min(max_for_array), usize::MAX),
            _ => return None,
        };
        // The bound on blocks keeps deep nests from being looked at once for each level.
        if blocks.len() > max_cost / 2 {
            return None;
        }
        let mut entries = self.loops.entries(this, body, &self.flow.cfg);
        let (Some(entry), None) = (entries.next(), entries.next()) else { return None };
        self.evaluator.restart();
        if !body.edge_args(entry).iter().any(|&arg| self.evaluator.get(body, arg).is_some()) {
            return None;
        }
        self.waiting.push(header, entry);
        let (mut trips, mut cost, mut steps, mut decided_exit) = (0, 0, 0, false);
        let (mut ends, mut indexes_array) = (false, false);
        let max_steps = ORDINARY_STEPS + self.spare_steps;
        'iterations: while trips < max_trips && (trips == 0 || decided_exit) {
            for &block in blocks {
                self.waiting.take(block, &mut self.edges);
                match self.edges[..] {
                    [] if block == header => {
                        ends = true;
                        break 'iterations;
                    }
                    [] => continue,
                    _ => self.set_params(body, block, header),
                }
                let seen = self.evaluator.block(body, block);
                (cost, steps) = (cost + seen.cost, steps + seen.steps);
                if seen.fixes_slot_index {
                    (max_cost, indexes_array) = (max_cost.max(max_for_array), true);
                }
                if cost > max_cost.min(budget) || steps > max_steps.min(max_cost.min(budget) * STEPS_PER_INSTRUCTION) {
                    break 'iterations;
                }
                decided_exit |= seen.taken.is_some() && body.successors(block).any(|to| !self.loops.contains(this, to));
                for edge in body.out_edges(block).filter(|&edge| seen.taken.is_none_or(|taken| taken == edge)) {
                    let to = body[edge].to;
                    if to == header
                        || (self.loops.contains(this, to) && self.loops.position(to) > self.loops.position(block))
                    {
                        self.waiting.push(to, edge);
                    }
                }
            }
            trips += 1;
        }
        self.spare_steps = self.spare_steps.saturating_sub(steps.saturating_sub(ORDINARY_STEPS));
        self.waiting.take(header, &mut self.edges);
        ends |= trips == max_trips && self.edges.is_empty();
        blocks.iter().for_each(|&block| self.waiting.take(block, &mut self.edges));
        // Frames that are put in an array can only be elided once each has its own place in the code.
        let may_copy_frames = indexes_array && trips <= MAX_FRAMES;
        let pays = indexes_array || cost <= max_plain || body.unroll(header) != Unroll::Auto;
        (ends && pays && self.can_copy(body, this, may_copy_frames)).then_some((trips, cost))
    }

    /// Gives a block's parameters what is known of their arguments on its one waiting edge.
    fn set_params(&mut self, body: &Body, block: Block, header: Block) {
        let known: SmallVec<[Option<Known>; 16]> = match self.edges[..] {
            [edge] if block == header || !self.flow.cfg.starts_cycle(body, block) => {
                body.edge_args(edge).iter().map(|&arg| self.evaluator.get(body, arg)).collect()
            }
            _ => SmallVec::new(),
        };
        for (position, &param) in body.params(block).iter().enumerate() {
            self.evaluator.set(param, known.get(position).copied().flatten());
        }
    }

    /// Whether every cycle inside is a loop, and every instruction may be copied.
    fn can_copy(&self, body: &Body, this: Loop, may_copy_frames: bool) -> bool {
        let may_copy = |op| !must_stay_single(op) || (may_copy_frames && matches!(op, Op::FrameAlloc | Op::FrameBegin));
        self.loops.blocks(this).iter().all(|&block| {
            let is_forward_or_back_edge = |to| {
                !self.loops.contains(this, to)
                    || self.loops.position(to) > self.loops.position(block)
                    || self.flow.dominators.dominates(to, block)
            };
            body.successors(block).all(is_forward_or_back_edge)
                && body.insts(block).all(|value| may_copy(body[value].op))
        })
    }
}
