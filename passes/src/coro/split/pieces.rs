//! Makes the ramp and the continuations out of a coroutine whose crossings already go through its frame.

use super::spill::Vars;
use crate::coro::Coroutines;
use crate::coro::header::{FIELD, STATE};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{Block, Body, Builder, Imm, Op, Traits, Type, Value, ssa};

/// A state, and the block where the coroutine goes on from it.
pub(super) type Entry = (u16, Block);

/// Turns a copy of the body into a function `(handle, memory)` that starts at the suspension that the frame names.
pub(super) fn continuation(
    mut body: Body,
    entries: &[Entry],
    vars: &Vars,
    coroutines: &Coroutines,
    scratch: &Bump,
) -> Body {
    let entry = body.entry();
    body.clear_block(entry);
    let [handle, memory] = [Type::PTR; 2].map(|ty| body.add_param(entry, ty));
    let no_such_state = body.add_block();
    let mut b = Builder::at_end(&mut body, entry);
    b.set(vars.handle, handle);
    b.set(vars.memory, memory);
    clear_transfer(&mut b, vars);
    let state = b.load_with(FIELD, handle, STATE);
    let cases: Vec<(u64, Block)> = entries.iter().map(|&(state, block)| (state.into(), block)).collect();
    b.switch(state, no_such_state, &cases);
    b.switch_to(no_such_state);
    match coroutines.broken_promise {
        Some(message) => b.trap(message, &[]),
        None => b.unreachable(),
    };

    for value in body.values() {
        match (body[value].op, body.block_of(value)) {
            (Op::CoroSuspend, Some(_)) => body.keep_only_edge(body.edge(value, 2)),
            (Op::CoroEnd | Op::Return, Some(block)) => {
                body.next(value).into_iter().for_each(|jump| body.remove(jump));
                let mut b = end_at(&mut body, block, value);
                if let Some(next) = branch_on_transfer(&mut b, vars) {
                    b.op(Op::TailCall, Type::VOID, &[next.handle], Imm::Func(coroutines.dispatchers.resume));
                    b.switch_to(next.otherwise);
                }
                b.ret(&[]);
            }
            _ => {}
        }
    }
    answer_in_ramp(&mut body, false);
    ssa::construct(&mut body, scratch);
    body
}

/// Turns the body into the function that starts the coroutine and runs it to its first suspension.
pub(super) fn ramp(body: &mut Body, vars: &Vars, scratch: &Bump) {
    body.first(body.entry()).into_iter().for_each(|first| clear_transfer(&mut Builder::before(body, first), vars));
    for value in body.values() {
        match (body[value].op, body.block_of(value)) {
            (Op::CoroSuspend, Some(_)) => body.keep_only_edge(body.edge(value, 2)),
            (Op::CoroEnd, Some(block)) => {
                let jump = body.terminator(block);
                let epilogue = body[body.edge(jump, 0)].to;
                body.remove(jump);
                let mut b = end_at(body, block, value);
                if let Some(next) = branch_on_transfer(&mut b, vars) {
                    b.op(Op::CoroResume, Type::VOID, &[next.handle], Imm::None);
                    b.jump(epilogue, &[]);
                    b.switch_to(next.otherwise);
                }
                b.jump(epilogue, &[]);
            }
            _ => {}
        }
    }
    answer_in_ramp(body, true);
    ssa::construct(body, scratch);
}

fn answer_in_ramp(body: &mut Body, is_ramp: bool) {
    for value in body.values() {
        if body[value].op == Op::CoroInRamp && body.is_placed(value) {
            let answer = body.constant(Type::I1, is_ramp.into());
            body.replace(value, answer);
        }
    }
    body.resolve_aliases();
}

/// Removes a block's last instruction, and goes on in its place.
fn end_at(body: &mut Body, block: Block, last: Value) -> Builder<'_> {
    body.remove(last);
    let mut b = Builder::at_end(body, block);
    b.loc = b.loc(last);
    b
}

fn clear_transfer(b: &mut Builder, vars: &Vars) {
    if let Some((transfers, _)) = vars.transfer {
        let no = b.int(Type::I1, 0);
        b.set(transfers, no);
    }
}

struct Transfer {
    handle: Value,
    otherwise: Block,
}

/// In a coroutine that has transfers, goes on in a block that runs if one is pending.
fn branch_on_transfer(b: &mut Builder, vars: &Vars) -> Option<Transfer> {
    let (transfers, next) = vars.transfer?;
    let (pending, otherwise) = (b.add_block(), b.add_block());
    let is_pending = b.get(transfers);
    b.branch(is_pending, pending, otherwise);
    b.switch_to(pending);
    Some(Transfer { handle: b.get(next), otherwise })
}

/// Makes an ordinary function of a coroutine that can never reach its `coro_begin`.
pub(super) fn remove_markers(body: &mut Body) {
    for value in body.values() {
        if body[value].op.has(Traits::COROUTINE) && body.is_placed(value) {
            let nothing = body.undef(body.ty(value));
            body.replace(value, nothing);
        }
    }
    body.resolve_aliases();
}
