//! Proves that a frame is destroyed before its creator is done with it.

use warpline_ir::analysis::Dominators;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{Block, Body, Edge, Imm, IntCond, Op, Type, Value};

/// How often a search starts again with a parameter found to vary, before it gives up.
const MAX_SEARCHES: u32 = 6;

/// What a value is on every path from one `frame_begin`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Handle,
    Bool(bool),
}

/// Follows the paths from a `frame_begin`, knowing which parameters carry its handle and that this is not null. So
/// it sees through an owner that may also be empty, or hold another frame.
pub(super) struct Paths<'a> {
    dominators: &'a Dominators<'a>,
    /// Entries of the tables count only if they have this number.
    search: u32,
    known: Table<'a, Value, (u32, Option<Known>)>,
    reached: Table<'a, Block, u32>,
    /// The parameters that get different arguments on the paths from this `frame_begin`.
    varies_after: Table<'a, Value, Value>,
    must_repeat: bool,
    work: List<'a, Value>,
}

impl<'a> Paths<'a> {
    pub fn new(dominators: &'a Dominators<'a>, scratch: &'a Bump) -> Self {
        Self {
            dominators,
            search: 0,
            known: Table::new(0, (0, None), scratch),
            reached: Table::new(0, 0, scratch),
            varies_after: Table::new(0, Value::NONE, scratch),
            must_repeat: false,
            work: List::new_in(scratch),
        }
    }

    /// Whether every path from a `frame_begin` destroys that frame before it returns or makes the next one.
    pub fn all_destroy(&mut self, body: &Body, begin: Value) -> bool {
        for _ in 0..MAX_SEARCHES {
            (self.search, self.must_repeat) = (self.search + 1, false);
            let destroys = self.search_from(body, begin);
            if !destroys || !self.must_repeat {
                return destroys;
            }
        }
        false
    }

    fn search_from(&mut self, body: &Body, begin: Value) -> bool {
        self.known[begin] = (self.search, Some(Known::Handle));
        self.work.clear();
        self.work.extend(body.next(begin));
        'paths: while let Some(start) = self.work.pop() {
            for value in std::iter::successors(Some(start), |&value| body.next(value)) {
                let (op, first) = (body[value].op, body[value].args[0]);
                match (op, self.get(body, first)) {
                    (Op::CoroDestroy, Some(Known::Handle)) => continue 'paths,
                    (Op::Return | Op::TailCall | Op::TailCallIndirect | Op::CoroEnd, _) => return false,
                    _ if value == begin => return false,
                    (Op::Branch, Some(Known::Bool(holds))) => {
                        self.follow(body, begin, body.edge(value, (!holds).into()))
                    }
                    // A creator that is suspended has not left: its own frame holds this one.
                    (Op::CoroSuspend, _) => {
                        body.edges_of(value).take(2).for_each(|edge| self.follow(body, begin, edge))
                    }
                    _ if op.is_terminator() => body.edges_of(value).for_each(|edge| self.follow(body, begin, edge)),
                    (_, Some(first)) => self.known[value] = (self.search, self.evaluate(body, value, first)),
                    _ => {}
                }
            }
        }
        true
    }

    fn get(&self, body: &Body, value: Value) -> Option<Known> {
        match (body.as_const(value.some()?), self.known[value]) {
            (Some(bits), _) => (body.ty(value) == Type::I1).then_some(Known::Bool(bits != 0)),
            (None, (search, known)) => known.filter(|_| search == self.search),
        }
    }

    fn evaluate(&self, body: &Body, value: Value, first: Known) -> Option<Known> {
        let inst = &body[value];
        match (inst.op, first, inst.imm) {
            (Op::ICmp, Known::Handle, Imm::IntCond(cond @ (IntCond::Eq | IntCond::Ne))) => {
                (body.as_const(inst.args[1]) == Some(0)).then_some(Known::Bool(cond == IntCond::Ne))
            }
            (Op::Select, Known::Bool(holds), _) => self.get(body, inst.args[if holds { 1 } else { 2 }]),
            _ => None,
        }
    }

    fn follow(&mut self, body: &Body, begin: Value, edge: Edge) {
        let to = body[edge].to;
        let is_new = std::mem::replace(&mut self.reached[to], self.search) != self.search;
        self.work.extend(body.first(to).filter(|_| is_new));
        // The parameters of a block above the `frame_begin` can be read without passing it again.
        if body.block_of(begin).is_none_or(|home| self.dominators.dominates(to, home)) {
            return;
        }
        for (&param, &arg) in body.params(to).iter().zip(body.edge_args(edge)) {
            let given = self.get(body, arg);
            if is_new {
                self.known[param] = (self.search, given.filter(|_| self.varies_after[param] != begin));
            } else if self.get(body, param).is_some_and(|assumed| Some(assumed) != given) {
                self.varies_after[param] = begin;
                self.must_repeat = true;
            }
        }
    }
}
