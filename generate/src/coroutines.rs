//! Generators and tasks: every kind of await, and owners that resume them or abandon them.
//!
//! A promise holds a word, and in a task also the handle of whoever awaits it.

use crate::calls::Form;
use crate::objects::{Array, ROW};
use crate::pointers::Content;
use crate::writer::{I1, I32, I64, PTR, Writer};
use warpline_ir::Space;

const AWAIT: &str = "(%awaiter: ptr, %handle: ptr)";
const STIR: &str = "%old: i32 = load %awaiter; %new = mul %old, 37; store %awaiter, %new";

impl Writer<'_> {
    pub fn coroutine_body(&mut self, is_task: bool) {
        self.draft.slots += &format!("  slot $promise size({}) align(8)\n", if is_task { 16 } else { 4 });
        put!(self, "coro_id $promise, 16");
        if self.one_in(4) {
            put!(self, "jump allocate");
        } else {
            put!(self, "branch {}, allocate, begin(null)", emit!(self, I1, "coro_alloc"));
        }
        put!(self, "allocate:");
        // An allocator that asks for the alignment must keep to it. This one then cannot free its block.
        let (size, aligns) = (emit!(self, I64, "coro_size"), self.one_in(6));
        let block = if aligns {
            let slack = emit!(self, I64, "sub {}, 1", emit!(self, I64, "coro_align"));
            let block = emit!(self, PTR, "alloc {}", emit!(self, I64, "add {size}, {slack}"));
            let to_next = emit!(self, I64, "sub i64 0, {}", emit!(self, I64, "ptr_to_int {block}"));
            emit!(self, PTR, "ptr_add {block}, {} * 1", emit!(self, I64, "and {to_next}, {slack}"))
        } else {
            emit!(self, PTR, "alloc {size}")
        };
        put!(self, "jump begin({block})\nbegin(%memory: ptr):");
        put!(self, "%self = coro_begin %memory\n  store $promise, %digest");
        if is_task {
            put!(self, "store $promise + 8, {}", emit!(self, PTR, "coro_noop"));
        }
        if is_task || self.one_in(2) {
            put!(self, "coro_save");
            self.suspension("");
        }
        self.body();
        if self.one_in(4) {
            let word = emit!(self, I32, "zext {}", emit!(self, I1, "coro_in_ramp"));
            self.observe(word, I32);
        }
        put!(self, "store $promise, {}\n  coro_save", self.digest());
        if is_task {
            let body = "%promise = coro_promise %handle, 8; %next: ptr = load %promise + 8; return %next";
            put!(self, "await_handle {}(null, %self)", self.fixed_function(&format!("{AWAIT} -> ptr"), body));
        }
        self.suspension("final");
        put!(self, "unreachable\nclean_up:");
        if !aligns {
            put!(self, "free {}", emit!(self, PTR, "coro_free %self"));
        }
        put!(self, "jump suspended\nsuspended:");
        put!(self, "coro_end\n  return %self");
    }

    /// Suspends after a `coro_save`. Being destroyed there has an effect too.
    fn suspension(&mut self, flag: &str) {
        let (outer, [resumed, destroyed]) = (self.draft.scope.clone(), [(); 2].map(|()| self.fresh("b")));
        put!(self, "coro_suspend {flag} {resumed}, {destroyed}, suspended\n{destroyed}:");
        if self.one_in(2) {
            self.store();
        }
        self.clean_up(0);
        self.draft.scope = outer;
        put!(self, "jump clean_up\n{resumed}:");
    }

    /// A place outside any frame where this thread can leave a handle, as text that computes `%box`.
    fn mailbox(&mut self) -> String {
        match self.below(2) {
            0 => format!("%box = ptr_add {}, i64 0", self.global(Space::Private, 8, "= zero")),
            _ => format!("%thread = local_id x; %box = ptr_add {}, %thread * 8", self.global(Space::Shared, ROW, "")),
        }
    }

    pub fn suspend(&mut self) -> Option<()> {
        matches!(self.draft.form, Form::Coroutine { .. }).then_some(())?;
        let (awaiter, word) = (self.slot(16, 8), self.number(I32, 1));
        put!(self, "store $promise, {}\n  lifetime_start {awaiter}\n  store {awaiter}, {word}", self.digest());
        // A resume from inside the await nests, so it may not be repeated.
        let (result, body) = match self.below(if self.draft.scope.in_loop { 6 } else { 10 }) {
            0 => ("", String::new()),
            1 => ("", format!("{STIR}; return")),
            2 => ("", format!("{STIR}; store %awaiter + 8, %handle; return")),
            3 => (" -> i1", format!("{STIR}; %odd: i1 = trunc %old; return %odd")),
            4 => (" -> ptr", format!("{STIR}; %none = coro_noop; return %none")),
            5 => {
                let choose = "%odd: i1 = trunc %old; %none = coro_noop; %next = select %odd, %handle, %none";
                (" -> ptr", format!("{STIR}; {choose}; return %next"))
            }
            6 => ("", format!("{STIR}; coro_resume %handle; return")),
            7 => {
                let resume = self.fixed_function("(%handle: ptr)", "coro_resume %handle; return");
                ("", format!("{STIR}; call {resume}(%handle); return"))
            }
            choice => {
                // The handle comes by another route than the await's own operand.
                let mailbox = self.mailbox();
                let post = self.fixed_function("(%handle: ptr)", &format!("{mailbox}; store %box, %handle; return"));
                put!(self, "call {post}(%self)");
                let body = format!("{STIR}; {mailbox}; %posted: ptr = load %box; coro_resume %posted");
                if choice == 8 { ("", format!("{body}; return")) } else { (" -> i1", format!("{body}; return true")) }
            }
        };
        let function = if body.is_empty() { body } else { self.fixed_function(&format!("{AWAIT}{result}"), &body) };
        put!(self, "coro_save");
        match result {
            _ if function.is_empty() => self.suspension(""),
            " -> i1" => {
                let suspends = emit!(self, I1, "await_bool {function}({awaiter}, %self)");
                self.when(&suspends, |writer| writer.suspension(""));
            }
            _ => {
                put!(self, "await_{} {function}({awaiter}, %self)", if result.is_empty() { "void" } else { "handle" });
                self.suspension("");
            }
        }
        let answer = emit!(self, I32, "load {awaiter}");
        put!(self, "lifetime_end {awaiter}");
        self.observe(answer, I32);
        Some(())
    }

    /// Starts a coroutine, which the scope's clean-ups destroy.
    fn start(&mut self, is_task: bool) -> Option<String> {
        let (call, _) = self.prepare_call(Form::Coroutine { is_task })?;
        let handle = emit!(self, PTR, "call{call}");
        self.scope().clean_ups.push(format!("coro_destroy {handle}"));
        Some(handle)
    }

    fn read_promise(&mut self, handle: &str) {
        let word = emit!(self, I32, "load {}", emit!(self, PTR, "coro_promise {handle}, 8"));
        self.observe(word, I32);
    }

    /// The same handle, by a way that an analysis may or may not follow.
    fn disguised(&mut self, handle: &str) -> String {
        let place = match self.below(8) {
            4 => return emit!(self, PTR, "coro_from_promise {}, 8", emit!(self, PTR, "coro_promise {handle}, 8")),
            5 => return emit!(self, PTR, "call {}({handle})", self.fixed_function("(%h: ptr) -> ptr", "return %h")),
            6 => self.slot(8, 8),
            7 => {
                let name = self.global(Space::Shared, ROW * crate::THREADS, "");
                self.own_row(&Array { name, space: Space::Shared, content: Content::Raw }).name
            }
            _ => return handle.into(),
        };
        put!(self, "store {place}, {handle}");
        emit!(self, PTR, "load {} {place}", self.word("_ volatile"))
    }

    /// Owns one or two coroutines for a scope, and takes some steps in them.
    pub fn consume(&mut self) -> Option<()> {
        self.scoped(|writer| {
            let is_task = writer.one_in(3);
            let first = writer.start(is_task)?;
            if is_task && matches!(writer.draft.form, Form::Coroutine { .. }) {
                writer.await_task(&first);
                return Some(());
            }
            let second = if writer.one_in(4) { writer.start(false) } else { None };
            let step = |writer: &mut Self| {
                let chosen = match &second {
                    Some(second) => emit!(writer, PTR, "select {}, {first}, {second}", writer.condition()),
                    None => first.clone(),
                };
                let handle = writer.disguised(&chosen);
                let is_open = emit!(writer, I1, "xor {}, true", emit!(writer, I1, "coro_done {handle}"));
                writer.when(&is_open, |writer| put!(writer, "coro_resume {handle}"));
                writer.read_promise(&handle);
            };
            if writer.one_in(3) {
                (0..=writer.below(3)).for_each(|_| step(writer));
                Some(())
            } else {
                writer.counted_loop(step)
            }
        })
    }

    /// Goes on in a task, which comes back here when it ends. If it suspends first, so does this coroutine.
    fn await_task(&mut self, task: &str) {
        let awaiter = self.slot(8, 8);
        let body =
            "%task: ptr = load %awaiter; %promise = coro_promise %task, 8; store %promise + 8, %handle; return %task";
        let function = self.fixed_function(&format!("{AWAIT} -> ptr"), body);
        put!(self, "store {awaiter}, {task}\n  coro_save\n  await_handle {function}({awaiter}, %self)");
        self.suspension("");
        self.read_promise(task);
    }
}
