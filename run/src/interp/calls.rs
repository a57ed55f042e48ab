//! Calls, returns, and the start and end of a thread.

use super::access::read_bits;
use super::arguments::Argument;
use super::code::{Code, Reg, Step};
use super::memory::{Life, Origin};
use super::report::{Outcome, fault};
use super::thread::{Frame, Status, Turn};
use std::rc::Rc;
use warpline_ir::{Diagnostic, EntityRef, FuncId, Imm, Op, Space};

/// What a frame counts toward the memory limit, apart from its slots.
pub fn frame_bytes(code: &Code) -> u64 {
    (size_of::<Frame>() + size_of_val(&code.registers[..])) as u64
}

/// How each thread of a launch starts.
pub struct Entry {
    code: Rc<Code>,
    /// With the arguments that all threads share.
    registers: Vec<u64>,
    /// The position and the register of each argument that is an address of the thread's or its workgroup's own.
    own: Vec<(usize, Reg)>,
}

impl Turn<'_, '_> {
    /// Gives a new thread its memory, and calls the kernel.
    pub fn start(&mut self) -> Outcome {
        let entry = self.machine.entry.clone().map_or_else(|| self.entry(), Ok)?;
        let (machine, thread) = (&mut *self.machine, &mut *self.thread);
        thread.private = machine.globals.for_thread(&self.group.shared, machine.module, &mut machine.memory)?;
        let mut copy = |origin, size: u32, bytes: &[u8]| -> Outcome<u64> {
            let address = machine.memory.allocate(origin, Space::Private, size.into())?;
            machine.memory.object(address).bytes[..bytes.len()].copy_from_slice(bytes);
            thread.copies.push(address);
            Ok(address)
        };
        machine.in_transit.clear();
        for &(position, _) in &entry.own {
            machine.in_transit.push(match &machine.args[position] {
                &Argument::Array(Space::Shared, array) => self.group.shared[array],
                &Argument::Array(_, array) => thread.private[array],
                Argument::Bytes(bytes) => copy(Origin::Parameter(position), bytes.len() as u32, bytes)?,
            });
        }
        if let Some(layout) = machine.module.kernel_state {
            thread.kernel_state = copy(Origin::KernelState, layout.size, &machine.kernel_state)?;
        }
        self.push_frame(&entry.code, &entry.registers)?;
        for (&(_, register), &address) in entry.own.iter().zip(&self.machine.in_transit) {
            self.thread.set(register, address);
        }
        self.fill_addresses(&entry.code)
    }

    fn entry(&mut self) -> Outcome<Rc<Entry>> {
        let code = Rc::clone(self.decode(self.machine.kernel)?);
        let (mut registers, mut own, mut next) = (code.registers.clone(), Vec::new(), 1);
        for (position, (param, arg)) in self.machine.module[code.func].params.iter().zip(&self.machine.args).enumerate()
        {
            match arg {
                Argument::Bytes(bytes) if param.by_value.is_none() => {
                    let lanes = bytes.chunks(param.ty.lane().bytes() as usize);
                    lanes
                        .zip(&mut registers[next as usize..])
                        .for_each(|(lane, it)| *it = read_bits(lane) & param.ty.mask());
                }
                _ => own.push((position, next)),
            }
            next += param.ty.lanes();
        }
        Ok(Rc::clone(self.machine.entry.insert(Rc::new(Entry { code, registers, own }))))
    }

    /// Ends a thread that has no call in progress.
    pub fn finish(&mut self) {
        let thread = &mut *self.thread;
        thread.private.drain(..).chain(thread.copies.drain(..)).for_each(|object| self.machine.memory.release(object));
        thread.stack.drain(..).for_each(|(object, _)| self.machine.memory.release(object));
        thread.status = Status::Returned;
    }

    /// Puts a step's list of operands in transit.
    pub fn send_operands(&mut self, code: &Code, step: &Step) {
        let registers = &self.thread.registers[self.thread.frame().base..];
        self.machine.in_transit.clear();
        self.machine.in_transit.extend(code.operands(step).iter().map(|&operand| registers[operand as usize]));
    }

    pub fn call(&mut self, code: &Code, step: &Step) -> Outcome {
        let callee = if let Imm::Func(callee) = step.imm { callee } else { self.indirect_callee(code, step)? };
        self.send_operands(code, step);
        self.decode(callee)?;
        if step.op.is_terminator() {
            self.pop_frame();
        }
        self.enter(callee)
    }

    fn indirect_callee(&mut self, code: &Code, step: &Step) -> Outcome<FuncId> {
        let (module, address) = (self.machine.module, self.thread.get(step.args[0]));
        let found = self.machine.memory.find(address).map(|(object, offset)| (object.origin, offset));
        let Some((Origin::Function(callee), 0)) = found else {
            let pointer = if address == 0 { "a null pointer" } else { "a pointer that is no function's address" };
            return fault(format!("call through {pointer}"));
        };
        let (caller, function) = (&module[code.func], &module[callee]);
        let (body, results) = (&caller.body, function.results.iter().copied());
        let same_results = match step.op {
            Op::TailCallIndirect => caller.results == function.results,
            _ => body.results(step.value).map(|result| body.ty(result)).eq(results),
        };
        if !same_results || !body.operands(step.value)[1..].iter().map(|&arg| body.ty(arg)).eq(function.param_types()) {
            return fault(format!("call of `{}` through a pointer with another signature", module.name(callee)));
        }
        Ok(callee)
    }

    fn decode(&mut self, func: FuncId) -> Outcome<&Rc<Code>> {
        let (module, reconverges) = (self.machine.module, self.machine.reconverges);
        if module[func].body.is_empty() {
            let error = Diagnostic::error(format!("call of `{}`, which is not defined", module.name(func)));
            return Err(error.help("link a module that defines it").into());
        }
        let first_site = self.machine.first_sites[func.index()];
        let decode = || Rc::new(Code::decode(func, first_site, &module[func].body, reconverges));
        Ok(self.machine.code[func].get_or_insert_with(decode))
    }

    /// Calls a function with the values in transit.
    pub fn enter(&mut self, func: FuncId) -> Outcome {
        let code = Rc::clone(self.decode(func)?);
        self.push_frame(&code, &code.registers)?;
        let (args, first) = (&self.machine.in_transit, self.thread.frame().base + 1);
        self.thread.registers[first..][..args.len()].copy_from_slice(args);
        self.fill_addresses(&code)
    }

    /// Gives a new frame its slots, and the addresses of its symbols.
    #[inline]
    fn fill_addresses(&mut self, code: &Code) -> Outcome {
        let (machine, base) = (&mut *self.machine, self.thread.frame().base);
        let registers = &mut self.thread.registers[base..];
        for &(register, symbol) in &code.symbols {
            registers[register as usize] = machine.globals.address(symbol, [&self.group.shared, &self.thread.private]);
        }
        for slot in &code.slots {
            let address = machine.memory.allocate(Origin::Slot(code.func), Space::Private, slot.layout.size.into())?;
            if slot.starts_dead {
                machine.memory.object(address).life = Life::Dormant;
            }
            registers[slot.register as usize] = address;
        }
        Ok(())
    }

    pub fn push_frame(&mut self, code: &Rc<Code>, registers: &[u64]) -> Outcome {
        let max = self.machine.limits.call_depth;
        if self.thread.frames.len() >= max {
            return fault(format!("stack overflow: over {max} calls are in progress"));
        }
        self.machine.memory.charge(frame_bytes(code))?;
        let base = self.thread.registers.len();
        self.thread.registers.extend_from_slice(registers);
        self.thread.frames.push(Frame { code: Rc::clone(code), next: 0, base, visit: None, promise: 0 });
        Ok(())
    }

    /// Ends the innermost call. Its slots end too, unless they are a coroutine's.
    pub fn pop_frame(&mut self) {
        let Some(frame) = self.thread.frames.pop() else { return };
        let (memory, registers) = (&mut self.machine.memory, &self.thread.registers[frame.base..]);
        match &frame.visit {
            Some(visit) => self.machine.coroutines.leave(visit, memory),
            None => frame.code.slots.iter().for_each(|slot| memory.release(registers[slot.register as usize])),
        }
        memory.refund(frame_bytes(&frame.code));
        self.thread.registers.truncate(frame.base);
    }

    pub fn return_values(&mut self, code: &Code, step: &Step) -> Outcome {
        self.send_operands(code, step);
        self.pop_frame();
        let Some(caller) = self.thread.frames.last() else {
            self.finish();
            return Ok(());
        };
        let (call, results) = (caller.step(), &self.machine.in_transit);
        if matches!(call.op, Op::Call | Op::CallIndirect | Op::AwaitBool) {
            self.thread.registers[caller.base + call.result as usize..][..results.len()].copy_from_slice(results);
        }
        if let (op @ (Op::AwaitBool | Op::AwaitHandle), &[answer]) = (call.op, &results[..]) {
            self.await_answered(op, answer);
        }
        Ok(())
    }
}
