//! Induction variables, and the tests on them that end loops.

use super::{Cfg, Loop, Loops};
use crate::{Block, Body, Edge, Flags, Imm, IntCond, Op, Value};

/// An integer or a pointer as `base + amount * scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Increment {
    /// What is added to.
    pub base: Value,
    /// An integer, read as signed.
    pub amount: Value,
    /// 1 for `add`, -1 for `sub`, and its own scale for `ptr_add`.
    pub scale: i64,
}

impl Increment {
    /// Each way to read `value` so: two for an `add`, and one for a `sub` or a `ptr_add`.
    pub fn readings(body: &Body, value: Value) -> impl Iterator<Item = Self> + use<> {
        let (inst, [a, b, _]) = (&body[value], body[value].args);
        let (count, scale) = match inst.op {
            Op::Add => (2, 1),
            Op::Sub => (1, -1),
            Op::PtrAdd => (1, inst.number().into()),
            _ => (0, 0),
        };
        [(a, b), (b, a)].into_iter().take(count).map(move |(base, amount)| Self { base, amount, scale })
    }

    /// How much it adds, if that is constant.
    pub fn constant(self, body: &Body) -> Option<i64> {
        Some(body.as_int(self.amount)?.wrapping_mul(self.scale))
    }
}

/// A basic induction variable: a block parameter to which an edge passes its own value plus an increment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InductionVariable {
    /// The parameter.
    pub param: Value,
    /// The edge that passes it its next value.
    pub back_edge: Edge,
    /// That value.
    pub next: Value,
    /// How `next` comes from `param`.
    pub step: Increment,
}

impl InductionVariable {
    /// `value` as a variable of the loop, which then has one back edge and the same step in every iteration.
    pub fn of(body: &Body, cfg: &Cfg, loops: &Loops, this: Loop, value: Value) -> Option<Self> {
        let mut back_edges = loops.back_edges(this, body, cfg);
        let variable = Self::along(body, value, back_edges.next()?)?;
        (back_edges.next().is_none() && loops.is_invariant(this, body, variable.step.amount)).then_some(variable)
    }

    /// `value` as a variable that this edge steps. It needs no loop, so it serves irreducible cycles too; but other
    /// edges may pass anything, and the step may vary.
    pub fn along(body: &Body, value: Value, back_edge: Edge) -> Option<Self> {
        if body[value].op != Op::Param || body.block_of(value) != Some(body[back_edge].to) {
            return None;
        }
        let next = body.edge_args(back_edge)[body[value].number() as usize];
        let step = Increment::readings(body, next).find(|step| step.base == value)?;
        Some(Self { param: value, back_edge, next, step })
    }

    /// What an edge to its block passes to it. For a loop's entry, that is its initial value.
    pub fn passed_by(self, body: &Body, edge: Edge) -> Value {
        body.edge_args(edge)[body[self.param].number() as usize]
    }

    /// Whether its step promises not to wrap as a signed number.
    pub fn never_wraps(self, body: &Body) -> bool {
        body[self.next].flags.contains(Flags::NSW)
    }
}

/// A branch that stays in its loop while an induction variable compares with an invariant `bound` as `cond` says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ExitTest {
    /// The variable, which is the comparison's left side.
    pub variable: InductionVariable,
    /// Whether it is the variable's next value that is compared.
    pub tests_next: bool,
    /// What holds when the loop goes on.
    pub cond: IntCond,
    /// The right side.
    pub bound: Value,
    /// The block that the branch ends.
    pub block: Block,
    /// The position of the branch's edge that stays in the loop.
    pub stays: usize,
}

impl ExitTest {
    /// The loop's tests that every iteration passes: that of its header, then that of its latch.
    pub fn all(body: &Body, cfg: &Cfg, loops: &Loops, this: Loop) -> impl Iterator<Item = Self> {
        let header = loops.header(this);
        let latch = loops.back_edges(this, body, cfg).next().map(|edge| body.source(edge));
        let blocks = std::iter::once(header).chain(latch.filter(|&latch| latch != header));
        blocks.filter_map(move |block| Self::at(body, cfg, loops, this, block))
    }

    fn at(body: &Body, cfg: &Cfg, loops: &Loops, this: Loop, block: Block) -> Option<Self> {
        let branch = &body[body.terminator(block)];
        if branch.op != Op::Branch || body.successors(block).all(|to| loops.contains(this, to)) {
            return None;
        }
        let stays = body.successors(block).position(|to| loops.contains(this, to))?;
        let (Imm::IntCond(cond), [a, b, _]) = (body[branch.args[0]].imm, body[branch.args[0]].args) else {
            return None;
        };
        let cond = if stays == 0 { cond } else { cond.inverse() };
        let mut sides = [(a, cond, b), (b, cond.swapped(), a)].into_iter();
        let (tested, cond, bound) = sides.find(|&(.., bound)| loops.is_invariant(this, body, bound))?;
        let variable = std::iter::once(tested)
            .chain(Increment::readings(body, tested).map(|sum| sum.base))
            .filter_map(|value| InductionVariable::of(body, cfg, loops, this, value))
            .find(|variable| tested == variable.param || tested == variable.next)?;
        Some(Self { variable, tests_next: tested == variable.next, cond, bound, block, stays })
    }
}
