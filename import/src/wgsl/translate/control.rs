//! Statements, as blocks and branches. A block is made when it is first needed, so none is unreachable.

use super::{Translator, Val};
use crate::shader::builtins::operators::Binary;
use crate::wgsl::code::{DeadCode, Function, InstId, Op};
use crate::wgsl::error::Outcome;
use crate::wgsl::types::Ty;
use warpline_ir::{Block, EntityRef, Imm, Type, Value};

#[derive(Default)]
pub struct Control {
    is_reachable: bool,
    open: Vec<Statement>,
    /// The loops and switches among those, by position.
    breakable: Vec<usize>,
}

/// A statement that has not ended, and the block after it.
struct Statement {
    kind: Construct,
    exit: Option<Block>,
}

#[derive(Clone, Copy)]
enum Construct {
    /// With where a false condition leads, until `else` takes that.
    If(Option<Block>),
    Loop {
        header: Block,
        latch: Option<Block>,
    },
    Switch {
        terminator: Value,
        default: Block,
    },
    /// With the exit's parameter, which is the result.
    Logical(Value),
}

impl Translator<'_, '_> {
    pub fn body(&mut self, function: &Function) -> Outcome {
        let mut dead_code = DeadCode::default();
        self.control.is_reachable = true;
        for inst in function.code.clone().map(InstId::new) {
            if !dead_code.skips(self.shader.code[inst].op, self.control.is_reachable) {
                self.instruction(inst)?;
            }
        }
        match (self.control.is_reachable, function.result) {
            (false, _) => {}
            (true, Ty::Void) => _ = self.b.ret(&[]),
            (true, _) => _ = self.b.unreachable(),
        }
        Ok(())
    }

    pub fn control_flow(&mut self, op: Op, operands: &[InstId]) -> Val {
        let innermost = self.control.open.len().wrapping_sub(1);
        match op {
            Op::If => {
                let (condition, yes, no) = (self.scalar(operands[0]), self.b.add_block(), self.b.add_block());
                self.b.branch(condition, yes, no);
                self.open(Construct::If(Some(no)), None, Some(yes));
            }
            Op::Else => {
                self.leave_for_exit(innermost);
                if let Construct::If(otherwise) = &mut self.control.open[innermost].kind {
                    let start = otherwise.take();
                    self.resume_in(start);
                }
            }
            Op::ShortCircuit(op) => {
                let (left, right, exit) = (self.scalar(operands[0]), self.b.add_block(), self.b.add_block());
                let (result, decided) =
                    (self.b.add_param(exit, Type::I1), [self.b.int(Type::I1, (op == Binary::Or).into())]);
                match op {
                    Binary::Or => self.b.branch_with(left, (exit, &decided), (right, &[])),
                    _ => self.b.branch_with(left, (right, &[]), (exit, &decided)),
                };
                self.open(Construct::Logical(result), Some(exit), Some(right));
            }
            Op::Logical
                if let Some(Statement { kind: Construct::Logical(result), exit: Some(exit) }) =
                    self.control.open.pop() =>
            {
                let right = self.scalar(operands[0]);
                self.b.jump(exit, &[right]);
                self.b.switch_to(exit);
                return self.keep(&[result]);
            }
            Op::Loop => {
                let header = self.b.add_block();
                self.b.jump(header, &[]);
                self.open(Construct::Loop { header, latch: None }, None, Some(header));
            }
            Op::BreakUnless => {
                let (condition, next, exit) = (self.scalar(operands[0]), self.b.add_block(), self.exit_of(innermost));
                self.b.branch(condition, next, exit);
                self.b.switch_to(next);
            }
            Op::Continuing => {
                if let Construct::Loop { latch: latch @ Some(_), .. } = self.control.open[innermost].kind {
                    self.leave_for(latch);
                    self.resume_in(latch);
                }
            }
            Op::BreakIf if let Construct::Loop { header, .. } = self.control.open[innermost].kind => {
                let (condition, exit) = (self.scalar(operands[0]), self.exit_of(innermost));
                self.b.branch(condition, exit, header);
                self.control.is_reachable = false;
            }
            Op::Switch => {
                let (selector, default) = (self.scalar(operands[0]), self.b.add_block());
                let terminator = self.b.switch(selector, default, &[]);
                self.open(Construct::Switch { terminator, default }, None, None);
            }
            Op::Case { is_default } => self.case(operands, is_default),
            Op::End { .. } => self.end(innermost),
            Op::Break => self.leave_for_exit(self.control.breakable[self.control.breakable.len() - 1]),
            Op::Continue => {
                for position in self.control.breakable.iter().rev() {
                    if let Construct::Loop { latch, .. } = &mut self.control.open[*position].kind {
                        let latch = *latch.get_or_insert_with(|| self.b.add_block());
                        self.leave_for(Some(latch));
                        break;
                    }
                }
            }
            Op::Return => {
                self.return_value(operands.first().copied());
                self.control.is_reachable = false;
            }
            Op::Discard => _ = self.b.op(warpline_ir::Op::Discard, Type::VOID, &[], Imm::None),
            _ => unreachable!("every other instruction has been translated"),
        }
        Val::NOTHING
    }

    fn open(&mut self, kind: Construct, exit: Option<Block>, start: Option<Block>) {
        if matches!(kind, Construct::Loop { .. } | Construct::Switch { .. }) {
            self.control.breakable.push(self.control.open.len());
        }
        self.control.open.push(Statement { kind, exit });
        self.resume_in(start);
    }

    fn resume_in(&mut self, block: Option<Block>) {
        self.control.is_reachable = block.inspect(|&block| self.b.switch_to(block)).is_some();
    }

    /// Ends the current block, if there is one, with a jump.
    fn leave_for(&mut self, block: Option<Block>) {
        if let (true, Some(block)) = (std::mem::take(&mut self.control.is_reachable), block) {
            self.b.jump(block, &[]);
        }
    }

    fn exit_of(&mut self, statement: usize) -> Block {
        *self.control.open[statement].exit.get_or_insert_with(|| self.b.add_block())
    }

    fn leave_for_exit(&mut self, statement: usize) {
        let exit = self.control.is_reachable.then(|| self.exit_of(statement));
        self.leave_for(exit);
    }

    fn case(&mut self, numbers: &[InstId], is_default: bool) {
        let innermost = self.control.open.len() - 1;
        self.leave_for_exit(innermost);
        let Construct::Switch { terminator, default } = self.control.open[innermost].kind else { return };
        let start = if is_default { default } else { self.b.add_block() };
        for &number in numbers.iter().filter(|_| !is_default) {
            if let Op::Constant(number) = self.shader.code[number].op {
                self.b.add_edge(terminator, start, &[], self.shader.constants.get(number, 0) & Type::I32.mask());
            }
        }
        self.resume_in(Some(start));
    }

    fn end(&mut self, innermost: usize) {
        match self.control.open[innermost].kind {
            Construct::Loop { header, .. } => self.leave_for(Some(header)),
            kind => {
                if let Construct::If(otherwise @ Some(_)) = kind {
                    self.control.open[innermost].exit = otherwise;
                }
                self.leave_for_exit(innermost);
            }
        }
        self.control.breakable.pop_if(|&mut position| position == innermost);
        let exit = self.control.open.pop().and_then(|statement| statement.exit);
        self.resume_in(exit);
    }
}
