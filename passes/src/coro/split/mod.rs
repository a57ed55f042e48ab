//! Cuts a coroutine into its ramp, which keeps its name and signature, and the functions that resume and destroy it.

mod pieces;
mod spill;

use super::awaits::{is_await, make_call, sink_saves};
use super::frame::{Content, Frame};
use super::header::{AWAITING, DONE, MAX_ALIGN};
use super::live_slots::{Unsplit, suspension_bit};
use super::live_values::{Crossing, find_crossings};
use super::points::{find_op, find_points};
use super::{Coroutine, Coroutines, Field, Findings};
use crate::stack_allocs;
use pieces::Entry;
use warpline_ir::analysis::{Cfg, Dominators};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Groups, Table, sort_by_number};
use warpline_ir::{
    Body, Builder, Diagnostic, Dispatch, Flags, FuncId, Function, Imm, Linkage, Module, Op, Type, Value,
};

/// What an allocator promises if `coro_id` does not say.
const DEFAULT_ALLOCATOR_ALIGN: u32 = 16;

/// Why a coroutine cannot be split: the instruction, the cause and the way out.
type Refusal = (Value, &'static str, &'static str);

/// Splits `func`, whose inner frames are all decided. Returns the functions that it added.
pub(crate) fn split(
    coroutines: &mut Coroutines,
    module: &mut Module,
    func: FuncId,
    findings: &mut Findings,
    scratch: &Bump,
) -> Result<Vec<FuncId>, Diagnostic> {
    let mut body = std::mem::take(&mut module[func].body);
    let result = split_body(coroutines, module, func, &mut body, scratch).map_err(|(at, cause, help)| {
        let error = Diagnostic::error(format!("coroutine `{}` {cause}", module.name(func)));
        module.locate(error, func, &body, body.loc(at)).help(help)
    });
    module[func].body = body;
    let Some(coroutine) = result? else { return Ok(Vec::new()) };
    if coroutines.wants_remarks {
        let remark = Diagnostic::remark(format!(
            "the frame of `{}` takes {} bytes, of which 4 are its header",
            coroutine.name, coroutine.frame.size
        ));
        findings.remarks.push(coroutine.fields.iter().fold(remark.at(module.symbol_place(func)), |remark, field| {
            remark.note(format!("bytes {}..{}: {}", field.offset, field.offset + field.size, field.what), None)
        }));
    }
    let added = vec![coroutine.resume, coroutine.destroy];
    coroutines.split.push(coroutine);
    Ok(added)
}

fn split_body(
    coroutines: &Coroutines,
    module: &mut Module,
    func: FuncId,
    body: &mut Body,
    scratch: &Bump,
) -> Result<Option<Coroutine>, Refusal> {
    if stack_allocs::has_stack_ops(body) {
        stack_allocs::assign_slots(body, &coroutines.summaries, scratch);
        if let Some(held) = stack_allocs::find_held_at_suspension(body, scratch) {
            let cause = "may suspend while it holds stack memory that has no fixed place in its frame";
            return Err((held, cause, "end the variable's scope before the suspension, or allocate it on the heap"));
        }
    }
    prepare(coroutines, body, scratch);
    let (Some(id), Some(handle)) = (find_op(body, Op::CoroId), find_op(body, Op::CoroBegin)) else {
        pieces::remove_markers(body);
        return Ok(None);
    };
    let promise = match body[body[id].args[0]].imm {
        Imm::Slot(slot) => Some(slot),
        Imm::Bits(_) => None,
        _ => return Err((id, "has a promise that is not a stack slot", "give `coro_id` a slot's address, or null")),
    };
    let cfg = Cfg::new(body, scratch);
    let dominators = Dominators::new(body, &cfg, scratch);
    let points = find_points(body, &cfg, scratch);
    let unsplit = Unsplit { cfg: &cfg, dominators: &dominators, points: &points, handle, promise };
    let crossings = find_crossings(body, &cfg, &points, handle, scratch);
    check_saves(body, &unsplit, &crossings, scratch)?;
    let slots = unsplit.frame_slots(module, body, &coroutines.summaries, scratch).map_err(|at| {
        let cause = "keeps the address of a local from before `coro_begin`, where that local moves into the frame";
        (at, cause, "take the address after `coro_begin`")
    })?;
    let frame = Frame::new(body, slots, promise, spilled_values(body, &unsplit, &crossings, scratch))
        .filter(|frame| frame.layout.align <= MAX_ALIGN)
        .ok_or((handle, "needs a frame of over 1 GiB, or one aligned to over 32 KiB", "keep such data in a buffer"))?;

    let last_state = coroutines.split.iter().rev().find_map(|earlier| earlier.states.last());
    let first_state = 1 + last_state.map_or(0, |&state| usize::from(state / 2));
    let states = points.iter().enumerate().map(|(i, point)| {
        Some(
            u16::try_from(2 * (first_state + i)).ok().filter(|&state| state != AWAITING)?
                | if point.is_final(body) { DONE } else { 0 },
        )
    });
    let states: Vec<u16> = states.collect::<Option<_>>().ok_or((
        handle,
        "takes the program past 32,766 suspensions",
        "compile fewer kernels at a time",
    ))?;
    let promised = Some(body[id].number()).filter(|&align| align != 0).unwrap_or(DEFAULT_ALLOCATOR_ALIGN);
    // An allocator that is told the alignment keeps to it.
    let slack = if find_op(body, Op::CoroAlign).is_some() { 0 } else { frame.layout.align.saturating_sub(promised) };
    let (fields, locals) = (describe(module, func, body, &frame), frame.locals(body));

    let plan = spill::Plan {
        unsplit: &unsplit,
        crossings: &crossings,
        frame: &frame,
        states: &states,
        slack,
        number: coroutines.split.len() as u32,
    };
    let vars = plan.apply(body, scratch)?;
    let [resume, destroy] = [(".on_resume", 0), (".on_destroy", 1)].map(|(suffix, edge)| {
        let entries: Vec<Entry> =
            points.iter().zip(&states).map(|(point, &state)| (state, point.landings(body)[edge])).collect();
        let name = module.unused_name(&format!("{}{suffix}", module.name(func)));
        let mut piece = Function::new(name, Linkage::Internal, &[Type::PTR; 2], &[]);
        (piece.file, piece.line) = (module[func].file, module[func].line);
        piece.dispatch = Some(Dispatch::States);
        piece.body = pieces::continuation(body.clone(), &entries, &vars, coroutines, scratch);
        module.add_function(piece)
    });
    pieces::ramp(body, &vars, scratch);
    Ok(Some(Coroutine {
        name: module.name(func).to_owned(),
        frame: frame.layout,
        fields,
        resume,
        destroy,
        states,
        slack,
        locals,
    }))
}

/// Brings a coroutine to the form that the analyses expect: no awaits, `coro_begin` first in its block, `coro_end`
/// last in its own, a block for each resume and destroy edge, and values numbered in dominance order.
fn prepare(coroutines: &Coroutines, body: &mut Body, scratch: &Bump) {
    sink_saves(coroutines, body, scratch);
    for value in body.values() {
        let Some(block) = body.block_of(value).filter(|_| body.is_placed(value)) else { continue };
        match body[value].op {
            op if is_await(op) => make_call(body, value),
            op @ (Op::CoroBegin | Op::CoroEnd) => {
                let rest =
                    body.split_block(if op == Op::CoroBegin { value } else { body.first_after_definition(value) });
                body.append_jump(block, rest, &[], body.loc(value));
            }
            Op::CoroSuspend => {
                let resumed = body.split_edge(body.edge(value, 0));
                body.split_edge(body.edge(value, 1));
                if body[value].flags.contains(Flags::FINAL) {
                    body.clear_block(resumed);
                    let mut b = Builder::at_end(body, resumed);
                    b.loc = b.loc(value);
                    b.unreachable();
                }
            }
            _ => {}
        }
    }
    body.resolve_aliases();
    let cfg = Cfg::new(body, scratch);
    recompute_early_addresses(body, &Dominators::new(body, &cfg, scratch), scratch);
    body.compact(cfg.order(), scratch);
}

/// Computes again, after `coro_begin`, each address within a slot that was computed before it: by then the slot may
/// have moved into the frame.
fn recompute_early_addresses(body: &mut Body, dominators: &Dominators, scratch: &Bump) {
    let Some((begin, home)) = find_op(body, Op::CoroBegin).and_then(|begin| Some((begin, body.block_of(begin)?)))
    else {
        return;
    };
    let anchor = body.first_after_definition(begin);
    let mut copies = Table::new(body.num_values(), Value::NONE, scratch);
    for &block in dominators.preorder().iter().filter(|&&block| block != home && dominators.dominates(block, home)) {
        let mut walk = body.walk(block);
        while let Some(value) = walk.next(body) {
            let mut inst = body[value];
            if inst.op == Op::PtrAdd && (body[inst.args[0]].op == Op::SlotAddr || copies[inst.args[0]] != Value::NONE) {
                inst.args[0] = copies[inst.args[0]].some().unwrap_or(inst.args[0]);
                copies[value] = Builder::before(body, anchor).inst(inst);
            }
        }
    }
    for &block in dominators.subtree(home) {
        let mut walk = body.walk(block);
        while let Some(user) = walk.next(body) {
            if user != begin {
                body.map_uses(user, |_, used| copies[used].some().unwrap_or(used));
            }
        }
    }
}

/// The frame is written at a `coro_save`, so each must know its suspension and have all that crosses it.
fn check_saves(
    body: &Body,
    unsplit: &Unsplit,
    crossings: &Groups<Value, Crossing>,
    scratch: &Bump,
) -> Result<(), Refusal> {
    let mut is_taken = Table::new(body.num_values(), false, scratch);
    for point in unsplit.points {
        for &save in point.saves {
            if std::mem::replace(&mut is_taken[save], true) {
                return Err((save, "has a `coro_save` that leads to two suspensions", "give each suspension its own"));
            }
            let is_earlier = |value: Value| {
                let blocks = body.block_of(value).zip(body.block_of(save));
                value < save && blocks.is_some_and(|(home, at)| unsplit.dominators.dominates(home, at))
            };
            if let Some(late) =
                crossings.get(point.suspend).iter().find(|crossing| !crossing.recomputed && !is_earlier(crossing.value))
            {
                let cause = "computes a value after it may already have been resumed, and needs that value after the suspension";
                return Err((late.value, cause, "compute it before the `coro_save`"));
            }
        }
    }
    match body.placed().find(|&value| matches!(body[value].op, Op::TailCall | Op::TailCallIndirect)) {
        Some(call) => Err((call, "ends in a tail call", "use `await_handle` to go on in another coroutine")),
        None => Ok(()),
    }
}

fn spilled_values(body: &Body, unsplit: &Unsplit, crossings: &Groups<Value, Crossing>, scratch: &Bump) -> Vec<Content> {
    let mut during = Table::new(body.num_values(), 0, scratch);
    for (position, point) in unsplit.points.iter().enumerate() {
        let spilled = crossings.get(point.suspend).iter().filter(|crossing| !crossing.recomputed);
        spilled.for_each(|crossing| during[crossing.value] |= suspension_bit(position));
    }
    body.values()
        .filter(|&value| during[value] != 0)
        .map(|value| Content::Value(value, body.ty(value), during[value]))
        .collect()
}

fn describe(module: &Module, func: FuncId, body: &Body, frame: &Frame) -> Vec<Field> {
    let mut starts = vec![None; body.slots.len()];
    for value in body.placed() {
        if let (Op::LifetimeStart, Imm::Slot(slot)) = (body[value].op, body[value].imm) {
            starts[slot.as_u32() as usize].get_or_insert(value);
        }
    }
    let place_of = |value: Value| module.call_chain(func, body, body.loc(value)).next().and_then(|(_, place)| place);
    let from =
        |value: Option<Value>| value.and_then(place_of).map(|place| format!(" from {place}")).unwrap_or_default();
    let mut fields: Vec<Field> = (frame.fields.iter())
        .map(|(content, offset)| {
            let what = match content {
                Content::Promise(_) => "the promise".to_owned(),
                Content::Slot(held) => format!("a local{}", from(starts[held.slot.as_u32() as usize])),
                Content::Value(value, ty, _) => match (body[*value].op, body.block_of(*value)) {
                    (Op::Param, Some(block)) if block == body.entry() => {
                        format!("argument {} ({ty})", body[*value].number())
                    }
                    (Op::Param, block) => format!("a value ({ty}){}", from(block.and_then(|block| body.first(block)))),
                    _ => format!("a value ({ty}){}", from(Some(*value))),
                },
            };
            Field { what, offset: *offset, size: content.layout(body).size }
        })
        .collect();
    sort_by_number(&mut fields, |field| field.offset);
    fields
}
