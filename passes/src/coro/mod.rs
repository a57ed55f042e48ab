//! Coroutine lowering. The optimiser's schedule calls these steps, callees first:
//!
//! 1. `Coroutines::find` gives every operation on a handle the frame header's meaning.
//! 2. In each coroutine, `awaits` makes the harmless awaits plain calls, and `split` cuts it into a ramp that
//!    starts it and two functions that resume and destroy it.
//! 3. Wherever a ramp has been inlined, `elide` moves the frame to the stack and calls those two directly.
//! 4. `dispatch` serves the handles whose coroutine is only known at run time.

pub(crate) mod awaits;
mod destroyed;
pub(crate) mod dispatch;
pub(crate) mod elide;
mod foreign;
mod frame;
mod header;
mod live_slots;
mod live_values;
pub(crate) mod locals;
mod owners;
mod points;
pub(crate) mod split;

use crate::escape::{self, Summary};
use dispatch::Dispatchers;
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Diagnostic, Diagnostics, FuncId, Layout, Module, Op, SecondaryMap, Str, Traits};

/// A coroutine as it was split.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Coroutine {
    /// Its name in the source.
    pub name: String,
    /// Its frame, header included.
    pub frame: Layout,
    /// What the frame holds after the header. Fields that are never live together may overlap.
    pub fields: Vec<Field>,
    /// `(handle, memory)`: continues it. `memory` is what its `coro_free` yields.
    pub resume: FuncId,
    /// `(handle, memory)`: runs its clean-up.
    pub destroy: FuncId,
    /// The state of each of its suspensions, as the header holds it.
    pub states: Vec<u16>,
    /// How many bytes the frame may have to be moved up from the allocated address, to be aligned.
    slack: u32,
    /// The offset and layout of each local in the frame, in order of offset.
    locals: Vec<(u32, Layout)>,
}

impl Coroutine {
    /// The room that every local at this offset fits in.
    fn local_at(&self, offset: u32) -> Layout {
        let later = &self.locals[self.locals.partition_point(|local| local.0 < offset)..];
        later.iter().take_while(|local| local.0 == offset).fold(Layout { size: 0, align: 1 }, |room, (_, local)| {
            Layout { size: room.size.max(local.size), align: room.align.max(local.align) }
        })
    }
}

/// One thing in a frame.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Field {
    /// What it is, in words.
    pub what: String,
    /// Where it starts.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
}

/// The state of coroutine lowering for one module.
pub(crate) struct Coroutines {
    /// Those that have been split; `frame_begin` names one by its position.
    pub split: Vec<Coroutine>,
    summaries: SecondaryMap<FuncId, Summary>,
    dispatchers: Dispatchers,
    /// What a resume or destroy traps with if it finds no suspension. Only an override can lead to that.
    broken_promise: Option<Str>,
    wants_remarks: bool,
}

/// What the work on one function found, for the module's report and dispatchers.
#[derive(Default)]
pub(crate) struct Findings {
    pub remarks: Vec<Diagnostic>,
    /// The coroutines with a handle that got out of sight.
    pub dispatched: Vec<u32>,
}

impl Coroutines {
    /// Prepares a module that has coroutines or uses their handles.
    pub fn find(module: &mut Module, wants_remarks: bool) -> Result<Option<Self>, Diagnostics> {
        if !module.functions().values().any(|function| mentions_coroutines(&function.body)) {
            return Ok(None);
        }
        foreign::refuse_other_layouts(module)?;
        awaits::inherit_overrides(module);
        header::lower_handle_queries(module);
        let dispatchers = Dispatchers::declare(module);
        let has_override = module.functions().values().any(|function| function.await_escapes == Some(false));
        let message = "a coroutine was resumed or destroyed during an `await_suspend` that is marked as not escaping";
        let broken_promise = has_override.then(|| module.intern(message));
        Ok(Some(Self { split: Vec::new(), summaries: SecondaryMap::new(), dispatchers, broken_promise, wants_remarks }))
    }

    /// Records what an optimised function does with its pointers, for its callers' awaits and frames.
    pub fn summarize(&mut self, module: &Module, func: FuncId, scratch: &Bump) {
        self.summaries[func] = escape::summarize(module, func, &self.summaries, scratch);
    }
}

/// Whether a body is a coroutine that has not been split.
pub(crate) fn is_unsplit(body: &Body) -> bool {
    body.placed().any(|value| body[value].op == Op::CoroId)
}

/// Whether a body makes, resumes or destroys frames, so that inlining it can let one be elided.
pub(crate) fn handles_frames(body: &Body) -> bool {
    body.placed()
        .any(|value| matches!(body[value].op, Op::FrameAlloc | Op::FrameBegin | Op::CoroResume | Op::CoroDestroy))
}

fn mentions_coroutines(body: &Body) -> bool {
    body.values().any(|value| {
        let op = body[value].op;
        (op.has(Traits::COROUTINE) || (Op::CoroResume..=Op::CoroNoop).contains(&op)) && body.is_placed(value)
    })
}
