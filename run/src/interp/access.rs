//! Checked reads and writes of memory.

use super::Machine;
use super::code::{Step, UNUSED};
use super::memory::{Life, Object};
use super::races::{Effect, Order, Touch};
use super::report::{Outcome, Request};
use super::thread::{Status, Turn};
use std::ops::Range;
use warpline_ir::{Diagnostic, Imm, Mem, Op, Space, Type, eval};

/// Who makes an access, for the race detector.
#[derive(Clone, Copy)]
pub struct Accessor<'a> {
    pub order: &'a Order,
    pub touch: Touch,
}

#[inline(always)]
pub fn read_bits(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    }
}

#[inline(always)]
fn write_bits(bytes: &mut [u8], bits: u64) {
    match bytes.len() {
        4 => bytes.copy_from_slice(&(bits as u32).to_le_bytes()),
        8 => bytes.copy_from_slice(&bits.to_le_bytes()),
        count => bytes.copy_from_slice(&bits.to_le_bytes()[..count]),
    }
}

impl Request {
    /// What a step that loads or stores one lane asks for.
    #[inline(always)]
    pub fn of_step(step: &Step, size: u32, pointer: u64, writes: bool) -> Self {
        let mem = if let Imm::Mem(mem) = step.imm { mem } else { Mem::aligned(1) };
        let address = pointer.wrapping_add_signed(mem.offset.into());
        Self { address, size: size.into(), align: mem.align(), pointer: step.from, writes }
    }

    /// The bytes of `object` that it asks for, if it may have them.
    #[inline(always)]
    fn bytes_in(&self, object: &Object, offset: i64) -> Option<Range<usize>> {
        let end = (offset as u64).checked_add(self.size)?;
        let allowed = end <= object.bytes.len() as u64
            && object.life == Life::Live
            && self.address & u64::from(self.align - 1) == 0
            && !(self.writes && object.read_only)
            && (self.pointer == Type::PTR || object.is_in(self.pointer.space().unwrap_or(Space::Generic)));
        allowed.then_some(offset as usize..end as usize)
    }
}

impl Machine<'_> {
    /// Checks a request, then lets `action` at the bytes and say what it did to them.
    #[inline(always)]
    fn access<R>(
        &mut self,
        request: Request,
        by: Accessor,
        action: impl FnOnce(&mut [u8]) -> (R, Effect),
    ) -> Outcome<R> {
        let Some((object, offset)) = self.memory.find(request.address) else { return Err(self.bad_access(request)) };
        let Some(range) = request.bytes_in(object, offset) else { return Err(self.bad_access(request)) };
        let (result, effect) = action(&mut object.bytes[range.clone()]);
        if let Some(shadow) = &mut object.shadow
            && let Some(conflict) = shadow.record(range, effect, by.touch, by.order)
        {
            self.race(request, by.touch, conflict)?;
        }
        Ok(result)
    }

    #[inline(always)]
    pub fn load(&mut self, step: &Step, size: u32, pointer: u64, by: Accessor) -> Outcome<u64> {
        self.access(Request::of_step(step, size, pointer, false), by, |bytes| (read_bits(bytes), Effect::Read))
    }

    /// Yields 0, as the result that nothing uses.
    #[inline(always)]
    pub fn store(&mut self, step: &Step, size: u32, pointer: u64, bits: u64, by: Accessor) -> Outcome<u64> {
        self.access(Request::of_step(step, size, pointer, true), by, |bytes| {
            let effect = if read_bits(bytes) == bits { Effect::WriteSame } else { Effect::Change };
            write_bits(bytes, bits);
            (0, effect)
        })
    }
}

impl<'m> Turn<'_, 'm> {
    /// The thread as it is now, at the step that it executes.
    pub fn touch(&self) -> Touch {
        let frame = self.thread.frame();
        self.group.order.touch(self.thread.index, frame.code.site(frame.step()))
    }

    fn for_access(&mut self) -> (&mut Machine<'m>, Accessor<'_>) {
        let touch = self.touch();
        (self.machine, Accessor { order: &self.group.order, touch })
    }

    /// Makes the access of the `uniform_load` that the thread is at.
    pub fn load_now(&mut self) -> Outcome {
        let (step, pointer) = (self.thread.frame().step().clone(), self.thread.operand(0));
        let (machine, by) = self.for_access();
        let bits = machine.load(&step, step.ty.bytes(), pointer, by)? & step.ty.mask();
        self.thread.set(step.result, bits);
        Ok(())
    }

    /// An atomic or volatile access. One that changes nothing may be part of a spin, so it ends the thread's turn. So
    /// does any volatile one, which keeps lanes in step for code that counts on that.
    pub fn synchronizing_access(&mut self, step: &Step) -> Outcome {
        let [pointer, operand, new, _] = step.args.map(|arg| self.thread.get(arg));
        let request = Request::of_step(step, step.ty.bytes(), pointer, !matches!(step.op, Op::Load | Op::AtomicLoad));
        let (machine, by) = self.for_access();
        let (old, changed) = machine.access(request, by, |bytes| {
            let old = read_bits(bytes) & step.ty.mask();
            let stored = match (step.op, step.imm) {
                (Op::Store | Op::AtomicStore, _) => operand,
                (Op::AtomicRmw, Imm::Mem(mem)) => eval::combine(mem.op, step.ty, old, operand),
                (Op::AtomicCas, _) if old == operand => new,
                _ => return ((old, false), Effect::Read),
            };
            write_bits(bytes, stored);
            ((old, stored != old), Effect::Read)
        })?;
        self.thread.set(step.result, old);
        let is_global = self.machine.memory.find(request.address).is_some_and(|(it, _)| it.space == Space::Global);
        self.group.order.synchronize(self.thread.index as usize, step.result != UNUSED, is_global);
        if step.op == Op::Store || !changed && step.result != UNUSED {
            self.thread.status = Status::Polling;
        }
        Ok(())
    }

    /// `memcpy`, `memmove` or `memset`.
    pub fn bulk_access(&mut self, step: &Step) -> Outcome {
        let [to, source, size, _] = step.args.map(|arg| self.thread.get(arg));
        if size == 0 {
            return Ok(());
        }
        if step.op == Op::MemCopy && (1..size).contains(&to.abs_diff(source)) && self.machine.memory.is_live(to) {
            let error = Diagnostic::error(format!("`memcpy` of {size} bytes between ranges that overlap"));
            return Err(error.help("use `memmove`").into());
        }
        let align = if let Imm::Mem(mem) = step.imm { mem.align() } else { 1 };
        let target = Request { address: to, size, align, pointer: step.from, writes: true };
        let (machine, by) = self.for_access();
        let data = if step.op == Op::MemSet {
            vec![source as u8]
        } else {
            let request = Request { address: source, pointer: Type::PTR, writes: false, ..target };
            machine.access(request, by, |bytes| (bytes.to_vec(), Effect::Read))?
        };
        machine.access(target, by, |bytes| {
            let same = bytes.iter().zip(data.iter().cycle()).all(|(old, new)| old == new);
            if let [byte] = data[..] {
                bytes.fill(byte)
            } else {
                bytes.copy_from_slice(&data)
            }
            ((), if same { Effect::WriteSame } else { Effect::Change })
        })?;
        machine.steps += size / 8;
        Ok(())
    }

    /// Shows some bytes to `read`.
    pub fn read_bytes<R>(&mut self, address: u64, size: u64, read: impl FnOnce(&[u8]) -> R) -> Outcome<R> {
        let (machine, by) = self.for_access();
        let request = Request { address, size, align: 1, pointer: Type::PTR, writes: false };
        machine.access(request, by, |bytes| (read(bytes), Effect::Read))
    }

    pub fn write_bytes(&mut self, address: u64, new: &[u8]) -> Outcome {
        let (machine, by) = self.for_access();
        machine.access(
            Request { address, size: new.len() as u64, align: 1, pointer: Type::PTR, writes: true },
            by,
            |bytes| {
                let effect = if bytes == new { Effect::WriteSame } else { Effect::Change };
                bytes.copy_from_slice(new);
                ((), effect)
            },
        )
    }

    /// Fails unless the thread may write these bytes.
    pub fn check_writable(&mut self, address: u64, size: u64) -> Outcome {
        let (machine, by) = self.for_access();
        machine
            .access(Request { address, size, align: 1, pointer: Type::PTR, writes: true }, by, |_| ((), Effect::Read))
    }

    /// The string that ends at the first zero byte from `address` on.
    pub fn read_string(&mut self, address: u64) -> Outcome<String> {
        let mut text = Vec::new();
        loop {
            match self.read_bytes(address.wrapping_add(text.len() as u64), 1, |bytes| bytes[0])? {
                0 => return Ok(String::from_utf8_lossy(&text).into_owned()),
                byte => text.push(byte),
            }
        }
    }
}
