//! Makes all threads of a workgroup meet at places that only some of them come to.
//!
//! Where threads may be apart, the blocks are put in a row and cut into stretches, so that each such place starts one.
//! Every thread walks the whole row, and carries the number of the block that it wants next. It runs a stretch that has
//! that block, and skips the others. The stretches of a loop are walked again while any thread wants one of them. So the
//! workgroup runs as one wide subgroup would, and a barrier can stand between any two stretches.

use crate::common::divergence::{Flow, Memory, Question, Taint};
use crate::common::graph::{connected_sets, is_barrier};
use crate::shader::program::Shader;
use crate::shader::uniformity::memory_of;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use warpline_ir::analysis::{Cfg, Dominators, Loops};
use warpline_ir::scratch::{Bump, Groups, Table};
use warpline_ir::{Block, Body, Builder, Edge, Imm, IntCond, Op, Type, Value, Var};

/// Writes what all threads do at a meeting, given its number and whether this thread has come to it.
pub type Meet<'a> = &'a mut dyn FnMut(&mut Builder, usize, Value);

/// Makes the whole workgroup run `meet`'s code whenever threads come to the start of one of the blocks in `meetings`.
/// Every block must reach a `return`. Uses may be left undominated.
pub fn meet_at(shader: &mut Shader, meetings: &[Block], meet: Meet, scratch: &Bump) {
    let mut meeting_at = Table::new(shader.body.num_blocks(), None, scratch);
    meetings.iter().enumerate().for_each(|(number, &block)| meeting_at[block] = Some(number));
    let is_apart = find_apart(shader, &meeting_at, scratch);

    let body = &mut shader.body;
    let cfg = Cfg::new(body, scratch);
    let loops = Loops::new(body, &cfg, &Dominators::new(body, &cfg, scratch), scratch);
    let leaders = connected_sets(body, &cfg, |block| is_apart[block], scratch);
    let members = loops.order().iter().filter_map(|&block| Some((leaders[block].some()?, block)));
    let members = Groups::new(body.num_blocks(), &Vec::from_iter(members), scratch);
    let rows = cfg.order().iter().map(|&leader| members.get(leader));
    let rows = rows.filter(|row| row.iter().any(|&block| meeting_at[block].is_some()));
    // All are planned first, while the analyses still hold.
    for row in Vec::from_iter(rows.map(|blocks| Row::new(body, &cfg, blocks, &meeting_at))) {
        row.build(body, &meeting_at, meet);
    }
    for (number, &block) in meetings.iter().enumerate().filter(|&(_, &block)| !is_apart[block]) {
        let (first, always) = (body.first(block).unwrap_or_default(), body.int(Type::I1, 1));
        meet(&mut Builder::before(body, first), number, always);
    }
}

/// The blocks that only some threads may run, with the branches at which they part. Each edge into them is taken by
/// all threads or none, and each edge out of them leads to where all have met again, to a barrier or to a return.
fn find_apart<'a>(
    shader: &mut Shader,
    meeting_at: &Table<Block, Option<usize>>,
    scratch: &'a Bump,
) -> Table<'a, Block, bool> {
    let is_stop = |op| is_barrier(op) || matches!(op, Op::Return | Op::Unreachable);
    let body = &mut shader.body;
    for block in Vec::from_iter(body.blocks()) {
        let stop = body.insts(block).find(|&value| is_stop(body[value].op));
        if let Some(stop) = stop.filter(|&stop| Some(stop) != body.first(block) || meeting_at[block].is_some()) {
            start_block_at(body, stop);
        }
    }
    let flow = Flow::toward(body, is_stop, scratch);
    // Without barriers between them, threads may see a write at different times.
    let memory = |root| match memory_of(shader, root) {
        Memory::Writable => Memory::Private,
        other => other,
    };
    let varying = Taint::new(&shader.body, &flow, Question::Varies, &memory, scratch);
    let mut is_apart = Table::new(shader.body.num_blocks(), false, scratch);
    for block in flow.blocks() {
        is_apart[block] = varying.blocks[block];
        if !is_apart[block] && varying.parts_at(&shader.body, block) && shader.body.out_edges(block).len() > 1 {
            let branch = shader.body.terminator(block);
            is_apart[start_block_at(&mut shader.body, branch)] = true;
        }
    }
    is_apart
}

/// Moves an instruction and those after it to a new block, which the old one jumps to.
pub fn start_block_at(body: &mut Body, first: Value) -> Block {
    let (mut b, rest) = Builder::split_before(body, first);
    b.jump(rest, &[]);
    rest
}

/// One connected set of blocks where threads are apart.
struct Row<'a> {
    blocks: &'a [Block],
    /// Each block's position. A block outside gets a number past the last.
    numbers: FxHashMap<Block, usize>,
    /// Where each stretch starts, and then the row's length.
    cuts: Vec<usize>,
    /// The ranges of positions that hold a meeting and are walked again, inner ones first.
    repeats: Vec<(usize, usize)>,
    entries: Vec<Edge>,
}

impl<'a> Row<'a> {
    fn new(body: &Body, cfg: &Cfg, blocks: &'a [Block], meeting_at: &Table<Block, Option<usize>>) -> Self {
        let numbers = FxHashMap::from_iter(blocks.iter().copied().zip(0..));
        let mut ends = vec![None; blocks.len()];
        for (from, &block) in blocks.iter().enumerate() {
            let earlier = body.successors(block).filter_map(|to| numbers.get(&to)).filter(|&&to| to <= from);
            earlier.for_each(|&to| ends[to] = Some(from + 1));
        }
        // A range takes in all that start inside it, so that ranges nest.
        let (mut repeats, mut outermost, mut next_meeting) = (Vec::new(), Vec::<(usize, usize)>::new(), blocks.len());
        let mut cuts = vec![0, blocks.len()];
        for start in (0..blocks.len()).rev() {
            if meeting_at[blocks[start]].is_some() {
                next_meeting = start;
                cuts.push(start);
            }
            let Some(mut end) = ends[start] else { continue };
            while let Some((_, inner_end)) = outermost.pop_if(|inner| inner.0 < end) {
                end = end.max(inner_end);
            }
            outermost.push((start, end));
            if next_meeting < end {
                repeats.push((start, end));
                cuts.extend([start, end]);
            }
        }
        cuts.sort_unstable();
        cuts.dedup();
        repeats.sort_by_key(|&(_, end)| end);
        let incoming = blocks.iter().flat_map(|&block| cfg.incoming(block)).copied();
        let entries = incoming.filter(|&edge| !numbers.contains_key(&body.source(edge))).collect();
        Self { blocks, numbers, cuts, repeats, entries }
    }

    fn stretch_of(&self, number: usize) -> usize {
        self.cuts.partition_point(|&cut| cut <= number) - 1
    }

    fn build(mut self, body: &mut Body, meeting_at: &Table<Block, Option<usize>>, meet: Meet) {
        // The last stands for all that is past the row.
        let heads = Vec::from_iter(self.cuts.iter().map(|_| body.add_block()));
        let ends = Vec::from_iter(self.cuts[1..].iter().map(|_| body.add_block()));
        let mut walk =
            Walk { wanted: body.vars.push(Type::I32), carriers: Default::default(), landings: BTreeMap::new() };
        for edge in std::mem::take(&mut self.entries) {
            walk.depart(body, edge, self.numbers[&body[edge].to], heads[0]);
        }
        for (from, &block) in self.blocks.iter().enumerate() {
            for edge in body.out_edges(block) {
                let (unused, stretch) = (self.numbers.len(), self.stretch_of(from));
                let to = *self.numbers.entry(body[edge].to).or_insert(unused);
                let meets_again = to <= from && meeting_at[body[edge].to].is_some();
                if self.stretch_of(to) != stretch || meets_again {
                    walk.depart(body, edge, to, ends[stretch]);
                }
            }
        }

        let mut repeats = self.repeats.iter().peekable();
        let b = &mut Builder::at_end(body, heads[0]);
        for (stretch, range) in self.cuts.windows(2).enumerate() {
            b.switch_to(heads[stretch]);
            let wanted = b.get(walk.wanted);
            if let Some(meeting) = meeting_at[self.blocks[range[0]]] {
                let has_come = b.icmp(IntCond::Eq, wanted, range[0] as i64);
                meet(b, meeting, has_come);
            }
            choose(b, wanted, &walk.cases(range[0]..range[1]), ends[stretch]);
            b.switch_to(ends[stretch]);
            while let Some(&(start, end)) = repeats.next_if(|repeat| repeat.1 == range[1]) {
                let (wanted, onward) = (b.get(walk.wanted), b.add_block());
                let within = b.sub(wanted, start as i64);
                let is_within = b.icmp(IntCond::Ult, within, (end - start) as i64);
                let count = b.op(Op::BarrierCount, Type::I32, &[is_within], Imm::None);
                let any = b.icmp(IntCond::Ne, count, 0);
                b.branch(any, heads[self.stretch_of(start)], onward);
                b.switch_to(onward);
            }
            b.jump(heads[stretch + 1], &[]);
        }
        b.switch_to(heads[ends.len()]);
        let (wanted, exits) = (b.get(walk.wanted), walk.cases(self.blocks.len()..usize::MAX));
        choose(b, wanted, &exits[1..], exits[0].1);
    }
}

fn choose(b: &mut Builder, wanted: Value, cases: &[(u64, Block)], otherwise: Block) {
    match *cases {
        [] => b.jump(otherwise, &[]),
        [(number, block)] => {
            let is_wanted = b.icmp(IntCond::Eq, wanted, number as i64);
            b.branch(is_wanted, block, otherwise)
        }
        _ => b.switch(wanted, otherwise, cases),
    };
}

/// What a thread carries along the row.
struct Walk {
    /// The number of the block that it wants.
    wanted: Var,
    /// That block's arguments, by position and type.
    carriers: FxHashMap<(usize, Type), Var>,
    /// For each block that may be wanted, the one that passes it those.
    landings: BTreeMap<usize, Block>,
}

impl Walk {
    /// Makes a thread that takes `edge` want its target, which has this number, and go to `next`.
    fn depart(&mut self, body: &mut Body, edge: Edge, number: usize, next: Block) {
        let (to, args, departure) = (body[edge].to, body.edge_args(edge).to_vec(), body.add_block());
        let b = &mut Builder::at_end(body, departure);
        let vars = Vec::from_iter(args.iter().enumerate().map(|(position, &arg)| {
            let var = *self.carriers.entry((position, b.ty(arg))).or_insert_with(|| b.variable(b.ty(arg)));
            b.set(var, arg);
            var
        }));
        let wanted = b.int(Type::I32, number as i64);
        b.set(self.wanted, wanted);
        b.jump(next, &[]);
        b.redirect(edge, departure, &[]);
        self.landings.entry(number).or_insert_with(|| {
            let landing = b.add_block();
            b.switch_to(landing);
            let args = Vec::from_iter(vars.iter().map(|&var| b.get(var)));
            b.jump(to, &args);
            landing
        });
    }

    fn cases(&self, numbers: std::ops::Range<usize>) -> Vec<(u64, Block)> {
        self.landings.range(numbers).map(|(&number, &landing)| (number as u64, landing)).collect()
    }
}
