//! Memory that is taken at run time, from the heap or the thread's stack.

use crate::calls::Form;
use crate::writer::{I1, I32, I64, PTR, Writer};

/// Between them, a workgroup's threads take more than [`HEAP_BYTES`](crate::HEAP_BYTES) in blocks of this size.
const LARGE_BLOCK: u32 = 8 << 10;
const LARGE_BLOCKS: u32 = crate::HEAP_BYTES / (LARGE_BLOCK * crate::THREADS) + 1;

impl Writer<'_> {
    /// A block of at least `room` bytes, aligned to 16, which the scope's clean-ups give back.
    pub fn allocate(&mut self, room: u32) -> String {
        let size = match self.one_in(2) {
            true => emit!(
                self,
                I64,
                "add {}, {room}",
                emit!(self, I64, "zext {}", emit!(self, I32, "and {}, 31", self.digest()))
            ),
            false => format!("i64 {room}"),
        };
        if self.can_use_the_stack() && self.one_in(2) {
            let mark = emit!(self, I32, "stack_save");
            self.scope().clean_ups.push(format!("stack_restore {mark}"));
            return emit!(self, PTR, "stack_alloc {size}, 16");
        }
        let block = emit!(self, PTR, "{} {size}", self.word("alloc alloc try_alloc"));
        self.scope().clean_ups.push(format!("free {block}"));
        if self.one_in(4) {
            let is_enough = emit!(self, I1, "icmp uge {}, {size}", emit!(self, I64, "alloc_size {block}"));
            self.observe(is_enough, I1);
        }
        block
    }

    /// A coroutine could suspend while it holds some, and recursion could use it up.
    fn can_use_the_stack(&self) -> bool {
        !matches!(self.draft.form, Form::Coroutine { .. }) && !self.draft.under_routine
    }

    /// Runs `round` on the round's number and on what the last round gave, which is `first` at first.
    fn fold_rounds(
        &mut self,
        rounds: &str,
        first: &str,
        round: impl FnOnce(&mut Self, &str, &str) -> String,
    ) -> String {
        let ([head, end], [number, carried]) = ([(); 2].map(|()| self.fresh("b")), [(); 2].map(|()| self.fresh("%p")));
        put!(self, "jump {head}(0, {first})\n{head}({number}: i32, {carried}: ptr):");
        let (result, next) = (round(self, &number, &carried), emit!(self, I32, "add {number}, 1"));
        put!(self, "branch {}, {head}({next}, {result}), {end}\n{end}:", emit!(self, I1, "icmp ult {next}, {rounds}"));
        result
    }

    /// Each round of a loop takes new memory from the stack, and links it to the last round's.
    pub fn list_on_the_stack(&mut self) -> Option<()> {
        self.can_use_the_stack().then_some(())?;
        let (mark, digest) = (emit!(self, I32, "stack_save"), self.digest());
        let rounds = emit!(self, I32, "add {}, 2", emit!(self, I32, "and {digest}, 3"));
        let last = self.fold_rounds(&rounds, "null", |writer, number, previous| {
            let node = emit!(writer, PTR, "stack_alloc i64 16, 8");
            put!(
                writer,
                "store {node}, {previous}\n  store {node} + 8, {}",
                emit!(writer, I32, "xor {digest}, {number}")
            );
            node
        });
        for node in [emit!(self, PTR, "load {last}"), last] {
            let word = emit!(self, I32, "load {node} + 8");
            self.absorb(&word, I32);
        }
        put!(self, "stack_restore {mark}");
        Some(())
    }

    /// Allocates more than the heap has, so it works only if freed memory is used again.
    pub fn cycle_through_the_heap(&mut self) -> Option<()> {
        (self.draft.form == Form::Kernel && self.draft.scope.weight == 1).then_some(())?;
        let (first, last_word) = (emit!(self, PTR, "alloc {LARGE_BLOCK}"), LARGE_BLOCK - 4);
        put!(self, "store volatile {first} + {last_word}, {}", self.digest());
        let last = self.fold_rounds(&LARGE_BLOCKS.to_string(), &first, |writer, number, previous| {
            let block = emit!(writer, PTR, "alloc {LARGE_BLOCK}");
            let sum =
                emit!(writer, I32, "add {}, {number}", emit!(writer, I32, "load volatile {previous} + {last_word}"));
            put!(writer, "store volatile {block} + {last_word}, {sum}\n  free {previous}");
            block
        });
        let word = emit!(self, I32, "load volatile {last} + {last_word}");
        put!(self, "free {last}");
        self.observe(word, I32);
        self.draft.cost += self.draft.budget / 4;
        Some(())
    }
}
