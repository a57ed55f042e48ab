//! The edges that leave terminators, and the arguments that they carry.

use super::{Body, EdgeData};
use crate::rewrite::*;
use crate::{Block, Edge, Imm, Inst, Loc, Op, Type, Value};
use cranelift_entity::{EntityList, EntityRef};
use std::ops::Range;

impl Body {
    /// A terminator's edges; none for any other instruction. It does not borrow the body.
    #[inline]
    pub fn edges_of(&self, value: Value) -> impl DoubleEndedIterator<Item = Edge> + ExactSizeIterator + Clone + use<> {
        self.edge_numbers(value).map(Edge::from_u32)
    }

    #[inline]
    pub(crate) fn edge_numbers(&self, value: Value) -> Range<u32> {
        match self.insts[value].imm {
            Imm::Edges { first, count } => first.as_bits()..first.as_bits() + count,
            _ => 0..0,
        }
    }

    /// The edges that leave a finished block. It does not borrow the body.
    #[inline]
    pub fn out_edges(&self, block: Block) -> impl DoubleEndedIterator<Item = Edge> + ExactSizeIterator + Clone + use<> {
        self.edges_of(self.terminator(block))
    }

    /// A terminator's edge at `position`.
    #[inline]
    pub fn edge(&self, terminator: Value, position: usize) -> Edge {
        self.edges_of(terminator).nth(position).unwrap_or(Edge::NONE)
    }

    /// Where each edge that leaves a finished block leads.
    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator {
        self.out_edges(block).map(|edge| self.edges[edge].to)
    }

    /// The block that an edge leaves.
    #[inline]
    pub fn source(&self, edge: Edge) -> Block {
        self.nodes[self.edges[edge].terminator].block
    }

    /// Adds an edge to a terminator. Adding all of one terminator's edges in a row takes no copying.
    pub fn add_edge(&mut self, terminator: Value, to: Block, args: &[Value], case: u64) -> Edge {
        let old = self.edges_of(terminator);
        let count = old.len();
        if old.clone().next_back().is_some_and(|last| last.index() + 1 != self.edges.len()) {
            for edge in old {
                self.edges.push(self.edges[edge]);
            }
        }
        let args = EntityList::from_slice(args, &mut self.pool);
        let edge = self.edges.push(EdgeData { to, case, terminator, args });
        self.insts[terminator].imm = Imm::Edges { first: Edge::new(edge.index() - count), count: count as u32 + 1 };
        edge
    }

    /// The values that an edge gives to its target's parameters.
    #[inline]
    pub fn edge_args(&self, edge: Edge) -> &[Value] {
        self.edges[edge].args.as_slice(&self.pool)
    }

    /// Sends an edge elsewhere, with other arguments.
    pub fn redirect(&mut self, edge: Edge, to: Block, args: &[Value]) {
        self.edges[edge].to = to;
        self.edges[edge].args = EntityList::from_slice(args, &mut self.pool);
    }

    /// Puts a new block on an edge. The edge then leads to that block with no arguments, and its jump has them.
    pub fn split_edge(&mut self, edge: Edge) -> Block {
        let block = self.add_block();
        let onward = self.append_jump(block, self.edges[edge].to, &[], self.loc(self.edges[edge].terminator));
        self.edges[onward].args = self.edges[edge].args.take();
        self.edges[edge].to = block;
        block
    }
}

/// Changing edges without regard to the parameters of their targets.
#[easy_ext::ext(RewriteEdges)]
pub impl Body {
    /// An edge's arguments, to change.
    #[inline]
    fn edge_args_mut(&mut self, edge: Edge) -> &mut [Value] {
        self.edges[edge].args.as_mut_slice(&mut self.pool)
    }

    /// Adds an argument to an edge.
    fn push_edge_arg(&mut self, edge: Edge, arg: Value) {
        self.edges[edge].args.push(arg, &mut self.pool);
    }

    /// Keeps the arguments for whose position `keep` is true.
    fn retain_edge_args(&mut self, edge: Edge, keep: impl Fn(usize) -> bool) {
        let args = self.edge_args_mut(edge);
        let mut kept = 0;
        for position in (0..args.len()).filter(|&position| keep(position)) {
            args[kept] = args[position];
            kept += 1;
        }
        self.edges[edge].args.truncate(kept, &mut self.pool);
    }

    /// Turns a terminator into a jump along one of its edges.
    fn keep_only_edge(&mut self, edge: Edge) {
        let terminator = self.edges[edge].terminator;
        self.insts[terminator] = Inst::new(Op::Jump, Type::VOID, &[]).with_imm(Imm::Edges { first: edge, count: 1 });
    }

    /// Ends a block with a jump, and returns its edge.
    fn append_jump(&mut self, from: Block, to: Block, args: &[Value], loc: Loc) -> Edge {
        let jump = self.create(Inst::new(Op::Jump, Type::VOID, &[]), loc);
        self.append(from, jump);
        self.add_edge(jump, to, args, 0)
    }
}
