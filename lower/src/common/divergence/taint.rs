//! Which values and blocks are not uniform. As in WGSL, all that is computed in such a block is not uniform either.

use super::flow::Flow;
use crate::common::graph::{is_barrier, passed_params};
use warpline_ir::analysis::users;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Flags, Imm, Op, Scan, Space, Traits, Value};

/// What it means to be tainted.
#[derive(Clone, Copy)]
pub enum Question<'a> {
    /// It may differ between threads, in a program without data races.
    Varies,
    /// It may differ between the lanes of a subgroup.
    VariesInSubgroup,
    /// WGSL cannot prove it uniform, once the conditions that need to be, and do not vary, go through uniform loads.
    Unproven(&'a Taint<'a>),
    /// A thread that has returned cannot compute it: such a thread reads no buffer, and enters no branch that it can
    /// go round on its way to the next barrier.
    UnknownToExited,
}

/// What a shader's root holds, as far as that bears on what threads read from it.
#[derive(Clone, Copy)]
pub enum Memory {
    /// Parameters and overrides.
    Arguments,
    ReadOnly,
    Writable,
    /// Each thread has its own.
    Private,
}

/// The answer for the part of a body that has a barrier ahead.
pub struct Taint<'a> {
    /// A terminator is tainted if not all threads take the same edge from it.
    pub values: Table<'a, Value, bool>,
    pub blocks: Table<'a, Block, bool>,
    /// The instructions that are taken as untainted though their operand is not: it must go through a uniform load.
    pub promised: List<'a, Value>,
}

struct Spread<'a, 'b> {
    taint: Taint<'a>,
    body: &'b Body,
    flow: &'b Flow<'b>,
    work: List<'a, Value>,
    /// For a tainted block, a later one in its chain of meetings, with only tainted ones between.
    skip: Table<'a, Block, Option<Block>>,
}

impl<'a> Taint<'a> {
    /// What may differ between the lanes of a subgroup, in a body that has pointers and no roots.
    pub fn of_lanes(body: &Body, flow: &Flow, scratch: &'a Bump) -> Self {
        Self::new(body, flow, Question::VariesInSubgroup, &|_| Memory::Private, scratch)
    }

    /// `memory` describes a root, given its number.
    pub fn new(
        body: &Body,
        flow: &Flow,
        question: Question,
        memory: &dyn Fn(u32) -> Memory,
        scratch: &'a Bump,
    ) -> Self {
        let taint = Taint {
            values: Table::new(body.num_values(), false, scratch),
            blocks: Table::new(body.num_blocks(), false, scratch),
            promised: List::new_in(scratch),
        };
        let skip = Table::new(body.num_blocks(), None, scratch);
        let mut spread = Spread { taint, body, flow, work: List::new_in(scratch), skip };
        for inst in flow.blocks().flat_map(|block| body.insts(block)) {
            if is_source(body, flow, inst, question, memory) {
                spread.mark(inst);
            }
        }
        let users = users(body, scratch);
        let mut is_passed_on = Table::new(body.num_values(), false, scratch);
        let params = passed_params(body, flow.blocks(), scratch);
        while let Some(value) = spread.work.pop() {
            if body[value].op.is_terminator() {
                spread.part(value);
            }
            body.results(value).for_each(|result| spread.mark(result));
            params.get(value).iter().for_each(|&param| spread.mark(param));
            for &user in users.get(value) {
                let Some(block) = body.block_of(user).filter(|&block| flow.is_ahead[block]) else { continue };
                if is_collective(body, user, question) || !body.operands(user).contains(&value) {
                    continue;
                }
                if !can_promise(body, flow, user, block, question) {
                    spread.mark(user);
                } else if !std::mem::replace(&mut is_passed_on[user], true) {
                    spread.taint.promised.push(user);
                }
            }
        }
        let Taint { values, promised, .. } = &mut spread.taint;
        promised.retain(|&user| !values[user]);
        spread.taint
    }

    /// Whether not all threads of the workgroup leave a block by one edge.
    pub fn parts_at(&self, body: &Body, block: Block) -> bool {
        self.values[body.terminator(block)]
    }
}

fn is_source(body: &Body, flow: &Flow, inst: Value, question: Question, memory: &dyn Fn(u32) -> Memory) -> bool {
    match (body[inst].op, body[inst].imm) {
        (Op::LocalId | Op::LaneId | Op::ElemRmw | Op::ElemCas, _) => true,
        // Until pointers are resolved, any that is generic may lead to the thread's own memory.
        (Op::Load, _) => {
            let is_own = matches!(body.ty(body[inst].args[0]).space(), Some(Space::Generic | Space::Private));
            body[inst].flags.contains(Flags::VOLATILE) || (is_own && !body[inst].flags.contains(Flags::INVARIANT))
        }
        (Op::ElemLoad, Imm::Element { root, .. }) => match (memory(root), question) {
            (Memory::Arguments, _) => false,
            (Memory::Private, _) | (_, Question::UnknownToExited) => true,
            (Memory::ReadOnly, _) => false,
            (_, Question::Varies | Question::VariesInSubgroup) => body[inst].flags.contains(Flags::VOLATILE),
            (_, Question::Unproven(_)) => true,
        },
        (Op::Branch | Op::Switch, _) => {
            let block = body.block_of(inst).unwrap_or_default();
            matches!(question, Question::UnknownToExited)
                && flow.meeting(block).is_some()
                && body.successors(block).all(|to| flow.is_ahead[to])
        }
        (Op::GroupId | Op::GroupSize | Op::GroupCount | Op::SubgroupSize | Op::ElemCount, _) => false,
        // Whatever else reads memory, or makes a value of nothing, may make another for each thread.
        (op, _) if !op.has(Traits::CONVERGENT) => {
            body.results(inst).len() != 0 && (op.has(Traits::READS) || body.operands(inst).is_empty())
        }
        (op, _) => !is_barrier(op) && !is_collective(body, inst, question),
    }
}

/// Whether all threads that the question is about get one result, whatever their operands.
fn is_collective(body: &Body, inst: Value, question: Question) -> bool {
    match (body[inst].op, body[inst].imm) {
        (Op::BarrierCount, _) => true,
        (Op::Ballot | Op::VoteAll | Op::VoteAny, _) | (Op::SubgroupReduce, Imm::Reduce(_, Scan::All)) => {
            matches!(question, Question::VariesInSubgroup) && matches!(body.as_int(body[inst].args[1]), Some(0 | -1))
        }
        _ => false,
    }
}

/// Whether `user` needs a uniform operand, and all threads get to it with the same one.
fn can_promise(body: &Body, flow: &Flow, user: Value, block: Block, question: Question) -> bool {
    match (body[user].op, question) {
        (Op::ElemUniformLoad, _) => true,
        (Op::Branch | Op::Switch, Question::Unproven(varying)) => {
            let decides_barrier = flow.meeting(block).is_none() || body.successors(block).any(|to| !flow.is_ahead[to]);
            decides_barrier && !varying.values[user]
        }
        _ => false,
    }
}

impl Spread<'_, '_> {
    fn mark(&mut self, value: Value) {
        if !std::mem::replace(&mut self.taint.values[value], true) {
            self.work.push(value);
        }
    }

    /// Taints what threads do after they part at `terminator`, until they meet.
    fn part(&mut self, terminator: Value) {
        let (body, flow) = (self.body, self.flow);
        let block = body.block_of(terminator).unwrap_or_default();
        let meeting_height = flow.height(block) - 1;
        for to in body.successors(block).filter(|&to| flow.is_ahead[to]) {
            body.params(to).iter().for_each(|&param| self.mark(param));
            let mut next = self.first_untainted(Some(to));
            while let Some(apart) = next.filter(|&next| flow.height(next) > meeting_height && !flow.has_barrier[next]) {
                self.taint.blocks[apart] = true;
                self.skip[apart] = flow.meeting(apart);
                body.params(apart).iter().copied().chain(body.insts(apart)).for_each(|value| self.mark(value));
                next = self.first_untainted(Some(apart));
            }
        }
    }

    /// Follows a chain of meetings, and shortens it.
    fn first_untainted(&mut self, start: Option<Block>) -> Option<Block> {
        let mut end = start;
        while let Some(block) = end.filter(|&block| self.taint.blocks[block]) {
            end = self.skip[block];
        }
        let mut at = start;
        while let Some(block) = at.filter(|_| at != end) {
            at = std::mem::replace(&mut self.skip[block], end);
        }
        end
    }
}
