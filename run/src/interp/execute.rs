//! Executes one thread's steps.

use super::access::Accessor;
use super::code::{Code, Kind, Step};
use super::memory::Life;
use super::report::{Outcome, fault};
use super::subgroup::is_subgroup_op;
use super::thread::{Status, Turn};
use super::{SUBGROUP_SIZE, cannot_run};
use std::rc::Rc;
use warpline_ir::format::{self, Piece, pieces};
use warpline_ir::{Diagnostic, Imm, Op, Traits, eval, intrinsic};
use warpline_lower::Argument;

/// About how many steps a thread takes before the others get a turn.
const TURN_STEPS: u64 = 1 << 14;

/// Executes steps up to the first that is no operator. Returns that one, and how many there are with it. As a function of
/// its own, it keeps all that it needs in the processor's registers.
#[inline(never)]
fn run_operators<'c>(steps: &'c [Step], registers: &mut [u64]) -> (&'c Step, u32) {
    for (step, taken) in steps.iter().zip(1..) {
        let Kind::Operator(operator) = step.kind else { return (step, taken) };
        registers[step.result as usize] = operator.apply(&step.constants, |at| registers[step.args[at] as usize]);
    }
    unreachable!("a function's steps end in a terminator")
}

impl Turn<'_, '_> {
    /// Runs until the thread waits or returns, or its turn is over.
    pub fn run(&mut self) -> Outcome {
        let end = self.machine.limits.steps.min(self.machine.steps.saturating_add(TURN_STEPS));
        self.thread.status = Status::Ready;
        while self.thread.status == Status::Ready && self.machine.steps <= end {
            let code = Rc::clone(&self.thread.frame().code);
            let step = self.run_simple_steps(&code, end)?;
            self.execute(&code, step)?;
            self.machine.steps += self.machine.memory.take_work();
        }
        if self.machine.steps > self.machine.limits.steps {
            let message = format!("the launch takes over {} steps, the interpreter's limit", self.machine.limits.steps);
            let help = "look for an endless loop, raise the limit (`Limits::steps`), or run on a GPU";
            return Err(Diagnostic::error(message).help(help).into());
        }
        Ok(())
    }

    /// The inner loop. It stops at a step that needs more than registers and plain memory, or at the first branch
    /// once the turn is over, and returns that step.
    fn run_simple_steps<'c>(&mut self, code: &'c Code, end: u64) -> Outcome<&'c Step> {
        let (machine, thread) = (&mut *self.machine, &mut *self.thread);
        let (base, mut next, mut steps) = (thread.frame().base, thread.frame().next, machine.steps);
        let registers = &mut thread.registers[base..];
        let (order, touch) = (&self.group.order, self.group.order.touch(thread.index, 0));
        let by = |step: &Step| Accessor { order, touch: touch.at(code.site(step)) };
        let all = &code.steps[..];
        let stop = loop {
            macro_rules! or_stop {
                ($outcome:expr) => {
                    match $outcome {
                        Ok(bits) => bits,
                        Err(error) => break Err(error),
                    }
                };
            }
            let (step, taken) = match &all[next as usize..] {
                rest @ [Step { kind: Kind::Operator(_), .. }, ..] => run_operators(rest, registers),
                rest => (&rest[0], 1),
            };
            (next, steps) = (next + taken, steps + u64::from(taken));
            let arg = |position: usize| registers[step.args[position] as usize];
            registers[step.result as usize] = match step.kind {
                Kind::Arithmetic => match eval::scalar(step.op, step.ty, step.from, step.imm, [arg(0), arg(1), arg(2)])
                {
                    Some(bits) => bits,
                    None => break Err(cannot_run(step.op)),
                },
                Kind::Coordinate => u64::from(match (step.op, step.imm) {
                    (Op::LocalId, Imm::Axis(axis)) => thread.id[axis as usize],
                    (Op::GroupId, Imm::Axis(axis)) => self.group.id[axis as usize],
                    (Op::GroupSize, Imm::Axis(axis)) => machine.block[axis as usize],
                    (Op::GroupCount, Imm::Axis(axis)) => machine.grid[axis as usize],
                    _ => break Err(cannot_run(step.op)),
                }),
                Kind::Load32 => or_stop!(machine.load(step, 4, arg(0), by(step))),
                Kind::Load64 => or_stop!(machine.load(step, 8, arg(0), by(step))),
                Kind::Load => or_stop!(machine.load(step, step.ty.bytes(), arg(0), by(step))) & step.ty.mask(),
                Kind::Store32 => or_stop!(machine.store(step, 4, arg(0), arg(1), by(step))),
                Kind::Store64 => or_stop!(machine.store(step, 8, arg(0), arg(1), by(step))),
                Kind::Store => or_stop!(machine.store(step, step.ty.bytes(), arg(0), arg(1), by(step))),
                Kind::Jump | Kind::Branch if steps > end => break Ok(step),
                Kind::Jump | Kind::Branch => {
                    let edge = step.list.start as usize + usize::from(step.kind == Kind::Branch && arg(0) == 0);
                    next = code.follow(&code.jumps[edge], registers, &mut machine.in_transit);
                    continue;
                }
                Kind::Operator(_) | Kind::Converge | Kind::Other => break Ok(step),
            };
        };
        (thread.frame_mut().next, machine.steps) = (next, steps);
        stop
    }

    fn execute(&mut self, code: &Code, step: &Step) -> Outcome {
        let first = self.thread.get(step.args[0]);
        let result = match (step.op, step.imm) {
            _ if step.kind == Kind::Converge || is_subgroup_op(step.op, step.imm) => {
                return self.wait(Status::AtSubgroup);
            }
            (Op::Barrier | Op::BarrierCount | Op::UniformLoad, _) => return self.wait(Status::AtBarrier),
            (Op::Jump, _) => return self.take_edge(code, step, 0),
            (Op::Branch, _) => return self.take_edge(code, step, usize::from(first == 0)),
            (Op::Switch, _) => {
                let found = code.edges(step)[1..].binary_search_by_key(&first, |jump| jump.case);
                return self.take_edge(code, step, found.map_or(0, |position| position + 1));
            }
            (Op::Call | Op::CallIndirect | Op::TailCall | Op::TailCallIndirect, _) => return self.call(code, step),
            (Op::Return, _) => return self.return_values(code, step),
            (Op::LifetimeStart | Op::LifetimeEnd, _) => {
                self.machine.memory.mark(first, if step.op == Op::LifetimeStart { Life::Live } else { Life::Dormant });
                return Ok(());
            }
            (Op::Load | Op::Store | Op::AtomicLoad | Op::AtomicStore | Op::AtomicRmw | Op::AtomicCas, _) => {
                return self.synchronizing_access(step);
            }
            (Op::MemCopy | Op::MemMove | Op::MemSet, _) => return self.bulk_access(step),
            (Op::Intrinsic, Imm::Intrinsic(id)) => return self.primitive(id, step),
            (_, Imm::Texture(_)) => return self.use_texture(code, step),
            (_, Imm::Query(query)) => self.query_texture(step, query)?,
            (Op::Fence, _) => return Ok(()),
            (Op::LaneId, _) => u64::from(self.thread.index) % SUBGROUP_SIZE as u64,
            (Op::SubgroupSize, _) => SUBGROUP_SIZE as u64,
            (Op::KernelState, _) => self.thread.kernel_state,
            (Op::Alloc, _) => self.machine.alloc(first)?,
            (Op::TryAlloc, _) => self.machine.try_alloc(first)?,
            (Op::AllocSize, _) => self.machine.alloc_size(first, "realloc")?,
            (Op::Free, _) => return self.machine.free(first),
            (Op::StackAlloc, _) => self.stack_alloc(code, step, first)?,
            (Op::StackSave, _) => self.thread.stack.len() as u64,
            (Op::StackRestore, _) => return self.stack_restore(first),
            (Op::Print, _) => {
                let text = self.message(code, step)?;
                self.machine.memory.charge(text.len() as u64)?;
                self.machine.printed.push_str(&text);
                return Ok(());
            }
            (Op::Trap | Op::Raise, _) => return Err(warpline_lower::trap_error(&self.message(code, step)?).into()),
            (Op::Unreachable, _) => return fault("reached code that is marked unreachable"),
            (
                Op::CoroResume | Op::CoroDestroy | Op::CoroDone | Op::CoroPromise | Op::CoroFromPromise | Op::CoroNoop,
                _,
            ) => {
                return self.use_handle(step, first);
            }
            (_, Imm::Asm { template, .. }) => {
                let code = intrinsic::quote_ptx(&self.machine.module[template]);
                let error = Diagnostic::error(format!("the interpreter cannot run the inline PTX {code}"));
                return Err(error.help("run this kernel on `cuda`").into());
            }
            _ if step.op.has(Traits::COROUTINE) => return self.coroutine_step(code, step, first),
            _ => return Err(cannot_run(step.op)),
        };
        self.thread.set(step.result, result);
        Ok(())
    }

    fn wait(&mut self, status: Status) -> Outcome {
        self.thread.status = status;
        Ok(())
    }

    pub fn take_edge(&mut self, code: &Code, step: &Step, position: usize) -> Outcome {
        let base = self.thread.frame().base;
        let registers = &mut self.thread.registers[base..];
        self.thread.frame_mut().next =
            code.follow(&code.edges(step)[position], registers, &mut self.machine.in_transit);
        Ok(())
    }

    fn message(&mut self, code: &Code, step: &Step) -> Outcome<String> {
        let module = self.machine.module;
        let body = &module[code.func].body;
        let format = if let Imm::Text(text) = step.imm { &module[text] } else { "" };
        let conversions =
            pieces(format).filter_map(|piece| if let Piece::Conversion(it) = piece { Some(it) } else { None });
        let kinds = conversions.flat_map(|conversion| conversion.arguments());
        let mut arguments = Vec::new();
        for ((&operand, &register), kind) in body.operands(step.value).iter().zip(code.operands(step)).zip(kinds) {
            arguments.push(match self.thread.get(register) {
                address if kind == format::Kind::String && address != 0 => Argument::Text(self.read_string(address)?),
                bits => Argument::Bits(body.ty(operand), bits),
            });
        }
        Ok(warpline_lower::format(format, &arguments))
    }
}
