//! The heap and the threads' stacks. Each allocation is an object of its own, so that its misuse is found.

use super::Machine;
use super::code::{Code, Step};
use super::memory::{Life, Object, Origin};
use super::report::{Outcome, fault};
use super::thread::Turn;
use warpline_ir::Space;
use warpline_lower::trap_error;

/// What a block takes of the default heap.
fn footprint(bytes: u64) -> u64 {
    bytes.max(1).checked_next_multiple_of(16).unwrap_or(u64::MAX)
}

impl Machine<'_> {
    pub fn alloc(&mut self, bytes: u64) -> Outcome<u64> {
        let block = self.memory.allocate(Origin::Heap, Space::Global, bytes)?;
        self.heap_held += footprint(bytes);
        Ok(block)
    }

    pub fn try_alloc(&mut self, bytes: u64) -> Outcome<u64> {
        if self.heap_held.saturating_add(footprint(bytes)) > self.limits.heap_bytes { Ok(0) } else { self.alloc(bytes) }
    }

    /// `asker` is what to blame if this is no block.
    pub fn alloc_size(&mut self, block: u64, asker: &str) -> Outcome<u64> {
        match self.memory.find(block) {
            Some((Object { origin: Origin::Heap, life: Life::Live, bytes, .. }, 0)) => Ok(bytes.len() as u64),
            _ => fault(format!("`{asker}` of memory that `alloc` did not yield, or that is already freed")),
        }
    }

    pub fn free(&mut self, block: u64) -> Outcome {
        if block != 0 {
            self.heap_held -= footprint(self.alloc_size(block, "free")?);
            self.memory.release(block);
        }
        Ok(())
    }
}

impl Turn<'_, '_> {
    pub fn stack_alloc(&mut self, code: &Code, step: &Step, bytes: u64) -> Outcome<u64> {
        // On a device, one of constant size may have become a slot.
        let body = &self.machine.module[code.func].body;
        let counted = if body.as_const(body[step.value].args[0]).is_some() { 0 } else { bytes };
        let taken = self.thread.stack.last().map_or(0, |&(_, taken)| taken).saturating_add(counted);
        let limit = self.machine.limits.stack_bytes;
        if taken > limit {
            let message =
                format!("stack overflow: no room for {bytes} more bytes in a stack of {limit}; raise `stack_bytes`");
            return Err(trap_error(&message).into());
        }
        let object = self.machine.memory.allocate(Origin::Slot(code.func), Space::Private, bytes)?;
        self.thread.stack.push((object, taken));
        Ok(object)
    }

    pub fn stack_restore(&mut self, mark: u64) -> Outcome {
        if mark > self.thread.stack.len() as u64 {
            return fault("`stack_restore` to a mark that has itself been given back");
        }
        self.thread.stack.drain(mark as usize..).for_each(|(object, _)| self.machine.memory.release(object));
        Ok(())
    }
}
