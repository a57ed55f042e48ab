//! Decides which awaits can become plain calls before the split.
//!
//! Once `await_suspend` has handed the handle on, the frame may be resumed or destroyed at any moment, so nothing of
//! it may be inlined while the coroutine's locals are still headed for the frame. If it can neither keep the handle
//! nor cause a resume, it is ordinary code, and the coroutine need not count as suspended until it has returned.

use super::header::{AWAITING, DONE, FIELD, STATE, store_state};
use super::points::{find_op, find_points};
use super::{Coroutines, Findings};
use crate::escape::{Route, route_of};
use warpline_ir::analysis::Cfg;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Builder, Diagnostic, FuncId, Imm, Module, Op, Type, Value};

pub(super) fn is_await(op: Op) -> bool {
    matches!(op, Op::AwaitVoid | Op::AwaitBool | Op::AwaitHandle)
}

/// Gives a wrapper, which is what clang's awaits name, the override of the `await_suspend` that it calls.
pub(super) fn inherit_overrides(module: &mut Module) {
    let mut inherited = Vec::new();
    for body in module.functions().values().map(|function| &function.body) {
        for wrapper in body.placed().filter(|&value| is_await(body[value].op)).filter_map(|value| body[value].func()) {
            let inner = &module[wrapper].body;
            let overrides = inner.placed().filter_map(|value| module[inner[value].func()?].await_escapes);
            inherited.push((wrapper, module[wrapper].await_escapes.or(overrides.max())));
        }
    }
    inherited.into_iter().for_each(|(wrapper, escapes)| module[wrapper].await_escapes = escapes);
}

/// Turns the harmless awaits of a coroutine into calls.
pub(crate) fn classify(
    coroutines: &Coroutines,
    module: &Module,
    func: FuncId,
    body: &mut Body,
    findings: &mut Findings,
) {
    for value in body.values() {
        let Some(callee) = body[value].func().filter(|_| is_await(body[value].op) && body.is_placed(value)) else {
            continue;
        };
        let summary = coroutines.summaries[callee];
        let keeps = |bit: u64, what| (summary.captured & bit != 0).then_some(Route { what, place: None });
        let obstacle = summary
            .route
            .or(keeps(2, "lets the handle or the promise's address escape"))
            .or(keeps(1, "lets the awaiter's address escape"));
        let is_overridden = module[callee].await_escapes == Some(false);
        let obstacle = obstacle.filter(|_| !is_overridden);
        if coroutines.wants_remarks {
            findings.remarks.push(module.locate(explain(module, func, callee, obstacle), func, body, body.loc(value)));
        }
        if is_overridden {
            // If that promise is broken, the resume finds this state, and traps.
            let handle = body[value].args[1];
            let mut b = Builder::before(body, value);
            let state = b.load_with(FIELD, handle, STATE);
            let awaiting = b.or(state, i64::from(AWAITING));
            b.store_with(handle, awaiting, STATE);
        }
        if obstacle.is_none() {
            make_call(body, value);
        }
    }
    body.resolve_aliases();
}

fn explain(module: &Module, func: FuncId, callee: FuncId, obstacle: Option<Route>) -> Diagnostic {
    let name = module.name(func);
    let Some(Route { what, place }) = obstacle else {
        let why = match module[callee].await_escapes {
            Some(_) => "is marked as not escaping",
            None => "neither keeps the handle nor can cause a resume",
        };
        return Diagnostic::remark(format!("this await in `{name}` is a direct call: its `await_suspend` {why}"));
    };
    let remark =
        Diagnostic::remark(format!("this await in `{name}` stays opaque until the split: its `await_suspend` {what}"));
    match place.and_then(|(func, loc)| module.call_chain(func, &module[func].body, loc).next()) {
        Some((inner, place)) => remark.note(format!("here, in `{inner}`"), place),
        None => remark,
    }
}

/// Replaces an await with a call of its function.
pub(super) fn make_call(body: &mut Body, value: Value) {
    let inst = body[value];
    let mut b = Builder::before(body, value);
    let result = if inst.op == Op::AwaitHandle { Type::PTR } else { inst.ty };
    let call = b.op(Op::Call, result, &inst.args[..2], inst.imm);
    if inst.op == Op::AwaitHandle {
        b.op(Op::CoroTransfer, Type::VOID, &[call], Imm::None);
    }
    body.replace(value, call);
}

/// Moves each `coro_save` down to its suspension, or else towards the first thing that can cause a resume.
pub(crate) fn sink_saves(coroutines: &Coroutines, body: &mut Body, scratch: &Bump) {
    let points = find_points(body, &Cfg::new(body, scratch), scratch);
    let handle = find_op(body, Op::CoroBegin);
    let mut stays = Table::new(body.num_values(), false, scratch);
    let mut is_sunk = Table::new(body.num_values(), false, scratch);
    let has_route = |body: &Body, value| route_of(body, value, &coroutines.summaries).is_some();
    let old_values = body.values();
    for point in &points {
        if point.between.iter().any(|&value| has_route(body, value)) {
            for &save in point.saves {
                let mut later = std::iter::successors(body.next(save), |&value| body.next(value));
                let first = later.find(|&value| has_route(body, value) || body[value].op.is_terminator());
                match first.filter(|&first| body.next(save) != Some(first) && !point.is_final(body)) {
                    Some(first) if !std::mem::replace(&mut is_sunk[save], true) => {
                        Builder::before(body, first).op(Op::CoroSave, Type::VOID, &[], Imm::None);
                    }
                    _ => stays[save] = !is_sunk[save],
                }
            }
            continue;
        }
        // The `await_suspend` of a final suspension may still ask whether the coroutine is done.
        if let Some(handle) = handle.filter(|_| point.is_final(body) && !point.between.is_empty()) {
            point.saves.iter().for_each(|&save| store_state(&mut Builder::before(body, save), handle, DONE));
        }
        Builder::before(body, point.suspend).op(Op::CoroSave, Type::VOID, &[], Imm::None);
    }
    for value in old_values {
        if body[value].op == Op::CoroSave && body.is_placed(value) && !stays[value] {
            body.remove(value);
        }
    }
}
