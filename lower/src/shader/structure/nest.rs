//! Nests the blocks of a reducible graph as statements.
//!
//! A block with one predecessor goes into the branch that leads to it. Any other is queued, to go after its dominator.
//! A jump to it just falls off the end of the branches around it; only if jumps to other blocks fall past too does
//! it get a flag and a guard. Past [`MAX_NESTING`] every block is queued, which bounds both depth and recursion.

use super::Case;
use super::plan::Plan;
use crate::common::graph::only_returns;
use warpline_ir::analysis::{Loop, Loops};
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Edge, Op, Unroll};

/// Chromium allows 62 levels. Loops, at most 18 deep, may each add a guard and themselves below this depth.
const MAX_NESTING: u32 = 16;

/// A statement, before variables are made.
#[derive(Clone, Copy)]
pub enum Node<'a> {
    Code(Block),
    /// Gives an edge's arguments to its target's parameters.
    Copy(Edge),
    /// Clears the flags of these blocks, if they have guards.
    Clear(&'a [Block]),
    /// Sets this block's flag, if it has a guard.
    Raise(Block),
    /// Runs if this block's flag is set.
    Guard(Block, &'a [Node<'a>]),
    /// The two sides of the branch of the last `Code`.
    If([&'a [Node<'a>]; 2]),
    /// The cases of the switch of the last `Code`.
    Switch(&'a [Case<'a, Node<'a>>]),
    Loop(&'a [Node<'a>], Unroll),
    Break,
    Continue,
    Return,
}

pub struct Tree<'a> {
    pub nodes: &'a [Node<'a>],
    pub has_guard: Table<'a, Block, bool>,
}

type Nodes<'a> = List<'a, Node<'a>>;

/// What encloses the statements that are being made.
#[derive(Clone, Copy)]
struct Context {
    depth: u32,
    innermost: Option<Loop>,
    /// Within a switch `break` would leave only that, so a jump out of the loop falls to the end of the loop's body.
    can_break: bool,
}

impl Context {
    fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

struct Nester<'a, 'b> {
    body: &'b Body,
    loops: &'b Loops<'b>,
    plan: &'b Plan<'b>,
    scratch: &'a Bump,
    /// The blocks that wait for a place, the next one last.
    queue: List<'a, Block>,
    is_placed: Table<'a, Block, bool>,
    has_guard: Table<'a, Block, bool>,
    /// How many jumps to each block have been made.
    jumps: Table<'a, Block, u32>,
    /// How many jumps fall to the point that has been reached.
    falling: u32,
    /// How many jumps have left the innermost loop by `break`.
    broken: u32,
    barriers_left: usize,
    /// In WGSL a `return` that only some threads take forbids all barriers after it, and those in loops around it.
    can_return: bool,
}

pub fn nest<'a>(body: &Body, loops: &Loops, plan: &Plan, scratch: &'a Bump) -> Tree<'a> {
    let barriers_left = loops.order().iter().filter(|&&block| plan.blocks[block].has_barrier).count();
    let mut nester = Nester {
        body,
        loops,
        plan,
        scratch,
        queue: List::new_in(scratch),
        is_placed: Table::new(body.num_blocks(), false, scratch),
        has_guard: Table::new(body.num_blocks(), false, scratch),
        jumps: Table::new(body.num_blocks(), 0, scratch),
        falling: 0,
        broken: 0,
        barriers_left,
        can_return: barriers_left == 0,
    };
    let mut nodes = List::new_in(scratch);
    nester.sequence(body.entry(), &mut nodes, Context { depth: 0, innermost: None, can_break: false });
    Tree { nodes: nodes.into_bump_slice(), has_guard: nester.has_guard }
}

impl<'a> Nester<'a, '_> {
    /// Places `first` and all that it dominates.
    fn sequence(&mut self, first: Block, out: &mut Nodes<'a>, context: Context) {
        let (floor, falling_before) = (self.queue.len(), self.falling);
        self.queue.push(first);
        while self.queue.len() > floor {
            let block = self.queue.pop().unwrap_or_default();
            self.falling -= self.jumps[block];
            let (clear_at, queued) = (out.len(), self.queue.len());
            out.push(Node::Clear(&[]));
            if self.falling == falling_before {
                self.place(block, out, context);
            } else {
                self.has_guard[block] = true;
                let mut guarded = List::new_in(self.scratch);
                if context.depth < MAX_NESTING {
                    self.jumps[block] = 0;
                    self.sequence(block, &mut guarded, context.deeper());
                } else {
                    self.place(block, &mut guarded, context.deeper());
                }
                out.push(Node::Guard(block, guarded.into_bump_slice()));
            }
            out[clear_at] = Node::Clear(self.scratch.alloc_slice_copy(&self.queue[queued..]));
        }
    }

    /// Places a block, or the loop or region that it starts, and queues what must follow.
    fn place(&mut self, block: Block, out: &mut Nodes<'a>, context: Context) {
        self.is_placed[block] = true;
        let headed = self.loops.innermost(block).filter(|&of| self.loops.header(of) == block);
        if headed.is_some() && headed != context.innermost {
            return self.place_loop(block, out, Context { innermost: headed, can_break: true, ..context.deeper() });
        }
        out.push(Node::Code(block));
        self.barriers_left -= usize::from(self.plan.blocks[block].has_barrier);
        self.can_return |= self.barriers_left == 0 && context.innermost.is_none();

        let terminator = self.body.terminator(block);
        let edge = |position| self.body.edge(terminator, position);
        let mut next = None;
        match (self.body[terminator].op, self.plan.blocks[block].region_end.some()) {
            (Op::Jump, Some(end)) => return self.place_region(edge(0), end, out, context),
            (Op::Jump, None) => next = Some(edge(0)),
            (Op::Branch, _) => next = self.place_branch([edge(0), edge(1)], out, context),
            (Op::Switch, _) => self.place_switch(block, out, context),
            _ => self.end_thread(out, context),
        }
        let first = next.filter(|&edge| self.is_only_way(edge, 1)).map(|edge| self.body[edge].to);
        let waits = |child: &&Block| !self.is_placed[**child] && Some(**child) != first;
        self.queue.extend(self.plan.children.get(block).iter().rev().filter(waits).copied().chain(first));
        if let Some(edge) = next {
            self.jump(edge, out, context);
        }
    }

    fn place_loop(&mut self, header: Block, out: &mut Nodes<'a>, context: Context) {
        let (falling_before, broken_outside) = (self.falling, std::mem::take(&mut self.broken));
        let mut nodes = List::new_in(self.scratch);
        self.jumps[header] = 0;
        self.sequence(header, &mut nodes, context);
        if self.falling > falling_before {
            nodes.push(Node::Break);
        }
        self.falling += std::mem::replace(&mut self.broken, broken_outside);
        out.push(Node::Loop(nodes.into_bump_slice(), self.body.unroll(header)));
        self.queue.extend(self.plan.followers.get(header).iter().rev());
    }

    fn place_region(&mut self, entry: Edge, end: Block, out: &mut Nodes<'a>, context: Context) {
        let falling_before = self.falling;
        out.push(Node::Copy(entry));
        self.sequence(self.body[entry].to, out, context);
        // All threads are here again, so the jumps within count as one that they all take.
        (self.falling, self.jumps[end]) = (falling_before + 1, 1);
        out.push(Node::Raise(end));
        self.queue.push(end);
    }

    /// Nests the lighter side. If that never falls through, returns the other side's edge, which needs no `else`.
    fn place_branch(&mut self, edges: [Edge; 2], out: &mut Nodes<'a>, context: Context) -> Option<Edge> {
        let weight = |edge: Edge| match self.body[edge].to {
            _ if context.innermost.is_some_and(|of| self.leaves(edge, of)) => 0,
            to if self.is_only_way(edge, 1) => 2 + self.plan.blocks[to].weight,
            to if self.repeats(to, context) => 1,
            _ => 0,
        };
        let light = usize::from(weight(edges[1]) < weight(edges[0]));
        let (mut sides, falling_before) = ([&[][..]; 2], self.falling);
        sides[light] = self.arm(edges[light], 1, context.deeper());
        let falls = self.falling > falling_before;
        if falls {
            sides[1 - light] = self.arm(edges[1 - light], 1, context.deeper());
        }
        out.push(Node::If(sides));
        (!falls).then_some(edges[1 - light])
    }

    fn place_switch(&mut self, block: Block, out: &mut Nodes<'a>, context: Context) {
        let body = self.body;
        let context = Context { can_break: false, ..context.deeper().deeper() };
        let default = body.edge(body.terminator(block), 0);
        let edges = self.scratch.alloc_slice_fill_iter(body.out_edges(block));
        let destination = |edge: Edge| (body[edge].to, body.edge_args(edge));
        edges.sort_unstable_by_key(|&edge| (destination(edge) == destination(default), destination(edge), edge));
        let mut cases = List::new_in(self.scratch);
        for group in edges.chunk_by(|&a, &b| destination(a) == destination(b)) {
            let listed = if group[0] == default { &[] } else { group };
            let values = self.scratch.alloc_slice_fill_iter(listed.iter().map(|&edge| body[edge].case as u32));
            cases.push(Case { values, body: self.arm(group[0], group.len(), context) });
        }
        out.push(Node::Switch(cases.into_bump_slice()));
    }

    /// The statements for an edge, which stands for `count` equal ones.
    fn arm(&mut self, edge: Edge, count: usize, context: Context) -> &'a [Node<'a>] {
        let mut nodes = List::new_in(self.scratch);
        if context.depth <= MAX_NESTING && self.is_only_way(edge, count) {
            nodes.push(Node::Copy(edge));
            self.sequence(self.body[edge].to, &mut nodes, context);
        } else {
            self.jump(edge, &mut nodes, context);
        }
        nodes.into_bump_slice()
    }

    /// Whether `count` edges like this one are all that lead to a block that can go right where they are.
    fn is_only_way(&self, edge: Edge, count: usize) -> bool {
        let target = &self.plan.blocks[self.body[edge].to];
        target.arrivals as usize == count && target.parent == self.body.source(edge)
    }

    fn leaves(&self, edge: Edge, of: Loop) -> bool {
        self.loops.contains(of, self.body.source(edge)) && !self.loops.contains(of, self.body[edge].to)
    }

    fn repeats(&self, to: Block, context: Context) -> bool {
        context.innermost.is_some_and(|of| self.loops.header(of) == to)
    }

    fn jump(&mut self, edge: Edge, out: &mut Nodes<'a>, context: Context) {
        let to = self.body[edge].to;
        let target = &self.plan.blocks[to];
        if !target.ends_region && only_returns(self.body, to) {
            return self.end_thread(out, context);
        }
        out.push(Node::Copy(edge));
        if self.repeats(to, context) {
            return out.push(Node::Continue);
        }
        if !target.ends_region {
            out.push(Node::Raise(to));
        }
        self.jumps[to] += 1;
        self.fall_toward(target.home, out, context);
    }

    fn end_thread(&mut self, out: &mut Nodes<'a>, context: Context) {
        if self.can_return { out.push(Node::Return) } else { self.fall_toward(None, out, context) }
    }

    fn fall_toward(&mut self, home: Option<Loop>, out: &mut Nodes<'a>, context: Context) {
        if home != context.innermost && context.can_break {
            out.push(Node::Break);
            self.broken += 1;
        } else {
            self.falling += 1;
        }
    }
}
