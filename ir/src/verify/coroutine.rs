//! The shape of a coroutine that is not yet split.

use super::body::Verifier;
use crate::analysis::{Cfg, Dominators};
use crate::scratch::{List, Table};
use crate::{Op, Shape, Traits, Value};

/// Whether an opcode makes its function a coroutine. The internal ones also mark the frames of inlined others.
pub fn is_part(op: Op) -> bool {
    op.has(Traits::COROUTINE) && !op.has(Traits::INTERNAL)
}

/// Checks a function in which some opcode belongs to a coroutine.
pub fn check(verifier: &mut Verifier, cfg: &Cfg, dominators: &Dominators) {
    let body = verifier.body;
    let all = cfg.order().iter().flat_map(|&block| body.insts(block));
    let parts = List::from_iter_in(all.filter(|&value| is_part(body[value].op)), verifier.scratch);
    let Some(id) = only(verifier, &parts, Op::CoroId) else { return };
    if verifier.function.kernel.is_some() {
        verifier.report(id, Err("is in a kernel, which cannot be a coroutine; call one from it".into()));
    }
    let promise = body[id].args[0];
    if body[promise].op != Op::SlotAddr && body.as_const(promise) != Some(0) {
        verifier.report(id, Err("needs a slot's address or null as its promise".into()));
    }
    let Some(begin) = only(verifier, &parts, Op::CoroBegin) else { return };
    for &part in &parts {
        let op = body[part].op;
        let needs_frame = matches!(op, Op::CoroSave | Op::CoroSuspend) || matches!(op.shape(), Shape::Await(_));
        let (from, to) = (body.block_of(begin).unwrap_or_default(), body.block_of(part).unwrap_or_default());
        let follows = if from == to {
            verifier.position[begin] < verifier.position[part]
        } else {
            dominators.dominates(from, to)
        };
        if needs_frame && !follows {
            verifier.report(part, Err("must come after `coro_begin` on every path".into()));
        }
    }
    saves_precede_suspensions(verifier, cfg);
}

/// The one instruction with this opcode.
fn only(verifier: &mut Verifier, parts: &[Value], op: Op) -> Option<Value> {
    let body = verifier.body;
    let mut found = parts.iter().copied().filter(|&part| body[part].op == op);
    let first = found.next();
    if first.is_none() {
        verifier.report(*parts.first()?, Err(format!("belongs in a coroutine, but this function has no `{op}`")));
    }
    for again in found {
        verifier.report(again, Err("is the second of its function; a coroutine has one".into()));
    }
    first
}

/// Searches from the entry, and from each resumption that can be reached, up to the next `coro_save`.
fn saves_precede_suspensions(verifier: &mut Verifier, cfg: &Cfg) {
    let body = verifier.body;
    let mut seen = Table::new(body.num_blocks(), false, verifier.scratch);
    let mut work = List::from_iter_in([body.entry()], verifier.scratch);
    for &block in cfg.order().iter().filter(|&&block| body[body.terminator(block)].op == Op::CoroSuspend) {
        work.extend(body.successors(block));
    }
    while let Some(block) = work.pop() {
        if std::mem::replace(&mut seen[block], true) || body.insts(block).any(|value| body[value].op == Op::CoroSave) {
            continue;
        }
        let terminator = body.terminator(block);
        if body[terminator].op == Op::CoroSuspend {
            verifier.report(terminator, Err("must have a `coro_save` of its own before it on every path".into()));
        }
        work.extend(body.successors(block));
    }
}
