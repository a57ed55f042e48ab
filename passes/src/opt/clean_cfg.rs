//! Tidies control flow: skips empty blocks, drops edges to `unreachable`, turns small diamonds and switches into
//! selects, and merges chains of blocks.

use smallvec::SmallVec;
use warpline_ir::analysis::Cfg;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Block, Body, Builder, Edge, IntCond, Op, Shape, Unroll, Value};

/// The most that both arms of a branch and the selects after them may cost, to be executed unconditionally.
const MAX_SPECULATED: usize = 8;

/// Whether branches may become selects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Selects {
    Make,
    Avoid,
}

/// Requires a body without unreachable blocks. Returns whether it made a select or removed an edge, which may give
/// folding more to do.
pub(crate) fn clean_cfg(body: &mut Body, cfg: &Cfg, selects: Selects, scratch: &Bump) -> bool {
    if body.num_blocks() == 1 {
        return false;
    }
    let mut incoming = Table::new(body.num_blocks(), 0, scratch);
    cfg.order().iter().for_each(|&block| incoming[block] = cfg.incoming(block).len() as u32);
    let mut cleaner = Cleaner { body, incoming, changed: false };
    // Successors first, so that an arm is in its final form when its branch is looked at.
    for &block in cfg.order().iter().rev() {
        if cleaner.body.first(block).is_some() {
            cleaner.body.out_edges(block).for_each(|edge| cleaner.skip_empty_block(edge));
            cleaner.drop_needless_edges(block);
            if selects == Selects::Make {
                cleaner.make_selects(block);
            }
        }
    }
    // Predecessors first, so that each instruction moves once.
    for &block in cfg.order() {
        while cleaner.body.first(block).is_some() && cleaner.merge_successor(block) {}
    }
    let changed = cleaner.changed;
    body.resolve_aliases();
    changed
}

struct Cleaner<'a> {
    body: &'a mut Body,
    /// How many edges lead to each block. Those from blocks that have become unreachable may still count.
    incoming: Table<'a, Block, u32>,
    changed: bool,
}

impl Cleaner<'_> {
    /// The opcode of a block that is only a terminator.
    fn only_op(&self, block: Block) -> Option<Op> {
        self.body.first(block).map(|first| self.body[first].op).filter(|op| op.is_terminator())
    }

    fn jump_of(&self, block: Block) -> Option<Edge> {
        let terminator = self.body.terminator(block);
        (self.body[terminator].op == Op::Jump).then(|| self.body.edge(terminator, 0))
    }

    /// Notes that one edge into a block is gone, and removes the block if that was the last.
    fn release(&mut self, block: Block) {
        self.incoming[block] -= 1;
        if self.incoming[block] == 0 && self.only_op(block).is_some() && self.body.params(block).is_empty() {
            self.body.out_edges(block).for_each(|edge| self.incoming[self.body[edge].to] -= 1);
            self.body.clear_block(block);
        }
    }

    fn skip_empty_block(&mut self, edge: Edge) {
        let empty = self.body[edge].to;
        let is_plain = self.body.params(empty).is_empty() && self.body.unroll(empty) == Unroll::Auto;
        if !is_plain || self.only_op(empty) != Some(Op::Jump) {
            return;
        }
        let onward = self.body.edge(self.body.terminator(empty), 0);
        let to = self.body[onward].to;
        if to != empty && onward != edge {
            let args = SmallVec::<[Value; 8]>::from_slice(self.body.edge_args(onward));
            self.body.redirect(edge, to, &args);
            self.incoming[to] += 1;
            self.release(empty);
        }
    }

    /// Removes edges that lead to `unreachable`, and cases that do what the default does.
    fn drop_needless_edges(&mut self, block: Block) {
        let terminator = self.body.terminator(block);
        if !matches!(self.body[terminator].op, Op::Branch | Op::Switch) {
            return;
        }
        let edges = self.body.edges_of(terminator);
        let is_possible = |edge: &Edge| self.only_op(self.body[*edge].to) != Some(Op::Unreachable);
        let Some(default) = edges.clone().find(is_possible) else { return };
        let differs = |edge: &Edge| {
            self.body[*edge].to != self.body[default].to || self.body.edge_args(*edge) != self.body.edge_args(default)
        };
        let cases: SmallVec<[Edge; 8]> = edges.clone().filter(is_possible).filter(differs).collect();
        if cases.len() + 1 == edges.len() && !cases.is_empty() {
            return;
        }
        self.changed = true;
        for &edge in cases.iter().chain([&default]) {
            self.incoming[self.body[edge].to] += 1;
        }
        let targets: SmallVec<[Block; 8]> = edges.map(|edge| self.body[edge].to).collect();
        let switch = self.body[terminator];
        self.body.keep_only_edge(default);
        for &edge in &cases {
            let args = SmallVec::<[Value; 8]>::from_slice(self.body.edge_args(edge));
            self.body[terminator] = switch.with_imm(self.body[terminator].imm);
            self.body.add_edge(terminator, self.body[edge].to, &args, self.body[edge].case);
        }
        targets.into_iter().for_each(|target| self.release(target));
    }

    /// One side of a branch: the edge by which it reaches a join, and its cost, if it has its own cheap block.
    fn cheap_arm(&self, edge: Edge) -> Option<(Edge, usize)> {
        let arm = self.body[edge].to;
        let onward = self.jump_of(arm).filter(|_| self.incoming[arm] == 1 && self.body.params(arm).is_empty())?;
        let mut cost = 0;
        for value in self.body.insts(arm).filter(|&value| self.body[value].op != Op::Jump) {
            let op = self.body[value].op;
            let is_slow = matches!(op, Op::SDiv | Op::UDiv | Op::SRem | Op::URem | Op::FDiv | Op::Sqrt);
            cost += if matches!(op.shape(), Shape::Approximate | Shape::Intrinsic) { 4 } else { 1 };
            if !self.body[value].is_pure() || is_slow || cost > MAX_SPECULATED {
                return None;
            }
        }
        Some((onward, cost))
    }

    fn make_selects(&mut self, block: Block) {
        let branch = self.body.terminator(block);
        match self.body[branch].op {
            Op::Branch => {}
            Op::Switch => return self.select_cases(branch),
            _ => return,
        }
        let sides = [0, 1].map(|side| self.body.edge(branch, side));
        let [yes, no] = sides.map(|edge| [Some((edge, 0)), self.cheap_arm(edge)]);
        let pairs = yes.into_iter().flatten().flat_map(|a| no.into_iter().flatten().map(move |b| (a, b)));
        let Some(((yes, yes_cost), (no, no_cost))) =
            pairs.into_iter().find(|(a, b)| self.body[a.0].to == self.body[b.0].to)
        else {
            return;
        };
        let differing = self.body.edge_args(yes).iter().zip(self.body.edge_args(no)).filter(|(a, b)| a != b).count();
        if yes_cost + no_cost + differing > MAX_SPECULATED {
            return;
        }
        let (join, condition) = (self.body[yes].to, self.body[branch].args[0]);
        let arms = [yes, no].map(|edge| self.body.source(edge));
        for arm in arms.into_iter().filter(|&arm| arm != block) {
            while let Some(value) = self.body.first(arm).filter(|&value| self.body[value].op != Op::Jump) {
                self.body.remove(value);
                self.body.insert_before(branch, value);
            }
        }
        let mut args = SmallVec::<[Value; 8]>::from_slice(self.body.edge_args(yes));
        for (position, arg) in args.iter_mut().enumerate() {
            let other = self.body.edge_args(no)[position];
            if *arg != other {
                *arg = Builder::before(self.body, branch).select(condition, *arg, other);
            }
        }
        arms.into_iter().filter(|&arm| arm != block).for_each(|arm| self.body.clear_block(arm));
        self.body.redirect(sides[0], join, &args);
        self.body.keep_only_edge(sides[0]);
        self.incoming[join] -= 1;
        self.changed = true;
    }

    /// Replaces a switch whose few cases only choose the arguments of one block.
    fn select_cases(&mut self, switch: Value) {
        let (default, cases) = (self.body.edge(switch, 0), self.body.edges_of(switch).skip(1));
        let join = self.body[default].to;
        if cases.len() > MAX_SPECULATED || cases.clone().any(|case| self.body[case].to != join) {
            return;
        }
        let differences = |case| {
            let pairs = self.body.edge_args(case).iter().zip(self.body.edge_args(default));
            pairs.filter(|(own, default)| own != default).count()
        };
        if cases.clone().map(|case| 1 + differences(case)).sum::<usize>() > MAX_SPECULATED {
            return;
        }
        let on = self.body[switch].args[0];
        let mut args = SmallVec::<[Value; 8]>::from_slice(self.body.edge_args(default));
        for case in cases {
            let number = self.body.constant(self.body.ty(on), self.body[case].case);
            let is_taken = Builder::before(self.body, switch).icmp(IntCond::Eq, on, number);
            for (position, arg) in args.iter_mut().enumerate() {
                let own = self.body.edge_args(case)[position];
                if own != self.body.edge_args(default)[position] {
                    *arg = Builder::before(self.body, switch).select(is_taken, own, *arg);
                }
            }
            self.incoming[join] -= 1;
        }
        self.body.redirect(default, join, &args);
        self.body.keep_only_edge(default);
        self.changed = true;
    }

    fn merge_successor(&mut self, block: Block) -> bool {
        let Some(edge) = self.jump_of(block) else { return false };
        let next = self.body[edge].to;
        if self.incoming[next] != 1 || next == block || (self.incoming[block] == 0 && block != self.body.entry()) {
            return false;
        }
        for position in 0..self.body.params(next).len() {
            let (param, arg) = (self.body.params(next)[position], self.body.edge_args(edge)[position]);
            // Only in an unreachable cycle can a parameter be its own only argument.
            let arg = if self.body.resolve(arg) == param { self.body.undef(self.body.ty(param)) } else { arg };
            self.body.replace(param, arg);
        }
        self.body.remove(self.body.terminator(block));
        if let Some(first) = self.body.first(next) {
            self.body.move_tail(first, block);
        }
        self.body.clear_block(next);
        true
    }
}
