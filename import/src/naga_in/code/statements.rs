//! Statements, as blocks and branches.

use super::{Expr, Translator, Val};
use crate::naga_in::Outcome;
use naga::{Barrier, Statement, SwitchCase, SwitchValue};
use warpline_ir::{Block, Imm, Mem, MemScope, Op, Order, Type};

/// Where `break` and `continue` go. Such a block is made when it is first needed, so none is unreachable.
#[derive(Default)]
pub struct Exits {
    on_break: Option<Block>,
    on_continue: Option<Block>,
}

impl Translator<'_, '_> {
    /// Returns whether the end is reached.
    pub(super) fn statements(&mut self, block: &naga::Block) -> Outcome<bool> {
        for (statement, &span) in block.span_iter() {
            self.locate(span);
            let goes_on = match *statement {
                Statement::Block(ref inner) => self.statements(inner)?,
                Statement::If { condition, ref accept, ref reject } => self.branch(condition, accept, reject)?,
                Statement::Switch { selector, ref cases } => self.switch(selector, cases)?,
                Statement::Loop { ref body, ref continuing, break_if } => self.repeat(body, continuing, break_if)?,
                Statement::Break => {
                    self.exits.on_break = self.jump_to(self.exits.on_break);
                    false
                }
                Statement::Continue => {
                    self.exits.on_continue = self.jump_to(self.exits.on_continue);
                    false
                }
                Statement::Return { value } => self.leave(value).map(|()| false)?,
                ref other => self.effect(other).map(|()| true)?,
            };
            if !goes_on {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn jump_to(&mut self, block: Option<Block>) -> Option<Block> {
        let block = block.unwrap_or_else(|| self.b.add_block());
        self.b.jump(block, &[]);
        Some(block)
    }

    /// Returns whether there is a block to go on in.
    fn resume_in(&mut self, block: Option<Block>) -> bool {
        block.inspect(|&block| self.b.switch_to(block)).is_some()
    }

    fn branch(&mut self, condition: Expr, accept: &naga::Block, reject: &naga::Block) -> Outcome<bool> {
        let condition = self.scalar(condition)?;
        let (yes, no) = (self.b.add_block(), self.b.add_block());
        self.b.branch(condition, yes, no);
        let mut join = reject.is_empty().then_some(no);
        for (start, side) in [(yes, accept), (no, reject)] {
            self.b.switch_to(start);
            if join != Some(start) && self.statements(side)? {
                join = self.jump_to(join);
            }
        }
        Ok(self.resume_in(join))
    }

    fn switch(&mut self, selector: Expr, cases: &[SwitchCase]) -> Outcome<bool> {
        let selector = self.scalar(selector)?;
        let starts = Vec::from_iter(cases.iter().map(|_| self.b.add_block()));
        let (mut default, mut numbered) = (Block::NONE, Vec::with_capacity(cases.len()));
        for (case, &start) in cases.iter().zip(&starts) {
            match case.value {
                SwitchValue::I32(number) => numbered.push((number as u64, start)),
                SwitchValue::U32(number) => numbered.push((number.into(), start)),
                SwitchValue::Default => default = start,
            }
        }
        self.b.switch(selector, default, &numbered);
        let outer = self.exits.on_break.take();
        for (position, case) in cases.iter().enumerate() {
            self.b.switch_to(starts[position]);
            match (self.statements(&case.body)?, starts.get(position + 1)) {
                (false, _) => {}
                (true, Some(&next)) if case.fall_through => _ = self.b.jump(next, &[]),
                (true, _) => self.exits.on_break = self.jump_to(self.exits.on_break),
            }
        }
        let end = std::mem::replace(&mut self.exits.on_break, outer);
        Ok(self.resume_in(end))
    }

    fn repeat(&mut self, body: &naga::Block, continuing: &naga::Block, break_if: Option<Expr>) -> Outcome<bool> {
        let (outer, header) = (std::mem::take(&mut self.exits), self.b.add_block());
        self.b.jump(header, &[]);
        self.b.switch_to(header);
        let mut goes_on = self.statements(body)?;
        if let Some(latch) = self.exits.on_continue {
            if goes_on {
                self.b.jump(latch, &[]);
            }
            goes_on = self.resume_in(Some(latch));
        }
        if goes_on && self.statements(continuing)? {
            if let Some(condition) = break_if {
                let condition = self.scalar(condition)?;
                let end = *self.exits.on_break.get_or_insert_with(|| self.b.add_block());
                self.b.branch(condition, end, header);
            } else {
                self.b.jump(header, &[]);
            }
        }
        let end = std::mem::replace(&mut self.exits, outer).on_break;
        Ok(self.resume_in(end))
    }

    /// A statement after which the next one runs. It is kept apart so that nested statements take little stack.
    #[inline(never)]
    fn effect(&mut self, statement: &Statement) -> Outcome {
        let (result, value) = match *statement {
            Statement::Emit(ref range) => return range.clone().try_for_each(|expr| self.emit(expr)),
            Statement::Store { pointer, value } => return self.through(pointer, |this| this.store(pointer, value)),
            Statement::ControlBarrier(barrier) => {
                if barrier == Barrier::SUB_GROUP {
                    let members = self.b.int(Type::I32, 0);
                    self.b.op(Op::SubgroupBarrier, Type::VOID, &[members], Imm::None);
                } else if !self.follows_barrier() {
                    self.b.barrier();
                }
                return Ok(());
            }
            Statement::MemoryBarrier(barrier) => {
                let scope = if barrier.contains(Barrier::STORAGE) { MemScope::Device } else { MemScope::Workgroup };
                self.b.op(Op::Fence, Type::VOID, &[], Imm::Mem(Mem::aligned(1).with_order(Order::AcqRel, scope)));
                return Ok(());
            }
            Statement::Call { function, ref arguments, result } => (result, self.call(function, arguments)?),
            Statement::Atomic { pointer, fun, value, result } => (result, self.atomic(pointer, fun, value)?),
            Statement::WorkGroupUniformLoad { pointer, result } => (Some(result), self.uniform_load(pointer)?),
            Statement::SubgroupBallot { result, predicate } => (Some(result), Val::Scalars(self.ballot(predicate)?)),
            Statement::SubgroupGather { mode, argument, result } => {
                (Some(result), Val::Scalars(self.gather(mode, argument)?))
            }
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                (Some(result), Val::Scalars(self.reduce(op, collective_op, argument)?))
            }
            Statement::SubgroupBallotFindBit { order, argument, result } => {
                let words = self.lanes(argument)?;
                (Some(result), self.find_lane(order, &words).into())
            }
            Statement::Kill => return Err(self.unsupported("`discard`")),
            Statement::ImageStore { .. } | Statement::ImageAtomic { .. } => return Err(self.unsupported("textures")),
            Statement::DebugPrintf { .. } => return Err(self.unsupported("`debugPrintf`")),
            _ => return Err(self.unsupported("ray tracing and cooperative matrices")),
        };
        result.into_iter().for_each(|result| self.define(result, value.clone()));
        Ok(())
    }

    /// WGSL needs two barriers to order both buffers and workgroup memory, and the IR only one.
    fn follows_barrier(&self) -> bool {
        self.b.last(self.b.current_block()).is_some_and(|last| self.b[last].op == Op::Barrier)
    }

    fn emit(&mut self, expr: Expr) -> Outcome {
        self.locate(self.function.map(|(function, _)| function.expressions.get_span(expr)).unwrap_or_default());
        let value = self.expression(expr)?;
        self.define(expr, value);
        Ok(())
    }
}
