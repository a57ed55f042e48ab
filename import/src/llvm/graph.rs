//! What can be done to a function only once all its blocks and edges are known.

use super::intrinsics::Coroutine;
use warpline_ir::analysis::pointers::is_address;
use warpline_ir::analysis::{Cfg, Dominators, Loops, use_counts};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{Block, Body, Builder, Imm, Layout, Module, Op, Space, Type, Unroll, Value};

/// Takes a function's `stack_alloc`, `stack_save` and `stack_restore` instructions. An allocation that runs at most
/// once and has a constant size becomes a slot. What the others take is given back when the function returns.
pub fn finish_allocas(body: &mut Body, stack_ops: &[Value], scratch: &Bump) {
    let cfg = Cfg::new(body, scratch);
    let loops = Loops::new(body, &cfg, &Dominators::new(body, &cfg, scratch), scratch);
    let mut needs_stack = false;
    for &alloca in stack_ops {
        if body[alloca].op != Op::StackAlloc {
            continue;
        }
        let may_repeat = |block| loops.has_irreducible_cycle() || loops.innermost(block).is_some();
        match body.as_const(body[alloca].args[0]).filter(|_| !body.block_of(alloca).is_some_and(may_repeat)) {
            Some(size) => {
                let slot = body.add_slot(Layout { size: size as u32, align: body[alloca].number() });
                let address = body.slot_addr(Type::PTR, slot);
                body.replace(alloca, address);
            }
            None => needs_stack = true,
        }
    }
    if needs_stack {
        let start = body.first(body.entry()).unwrap_or_default();
        let mark = Builder::before(body, start).op(Op::StackSave, Type::I32, &[], Imm::None);
        for &block in cfg.order() {
            let exit = body.terminator(block);
            if matches!(body[exit].op, Op::Return | Op::TailCall | Op::TailCallIndirect) {
                Builder::before(body, exit).op(Op::StackRestore, Type::VOID, &[mark], Imm::None);
            }
        }
    } else {
        let unused = body.undef(Type::I32);
        for &mark in stack_ops {
            if body.is_placed(mark) {
                body.replace(mark, unused);
            }
        }
    }
    body.resolve_aliases();
}

/// Brings a function that has an `llvm.coro.id` into the IR's form.
pub fn finish_coroutine(module: &Module, body: &mut Body, coroutine: &Coroutine, scratch: &Bump) {
    if coroutine.handle.is_some() {
        thread_suspensions(body, &coroutine.suspensions, scratch);
        return make_locals_generic(module, body);
    }
    // LLVM's optimiser has found that no frame is ever made.
    for value in Vec::from_iter(body.placed()) {
        match body[value].op {
            Op::CoroId => body.remove(value),
            Op::CoroAlloc => {
                let yes = body.int(Type::I1, 1);
                body.replace(value, yes);
            }
            _ => {}
        }
    }
    body.resolve_aliases();
}

/// A coroutine's locals may move to a frame in any memory, so an `alloca` in the private space becomes a generic one.
/// That is done only if no private pointer comes from elsewhere, or goes where its space is expected.
fn make_locals_generic(module: &Module, body: &mut Body) {
    const PRIVATE: Type = Type::ptr(Space::Private);
    let pointers = Vec::from_iter(body.values().filter(|&value| body.ty(value) == PRIVATE));
    let is_local = |&pointer: &Value| match body[pointer].op {
        Op::Param => body.block_of(pointer) != Some(body.entry()),
        op => matches!(op, Op::SlotAddr | Op::PtrAdd | Op::Select),
    };
    let takes_generic = |user: Value, position: usize| match (body[user].op, body[user].imm) {
        (Op::Call, Imm::Func(callee)) => module[callee].param_types().nth(position) == Some(Type::PTR),
        (op, _) => is_address(op, position) || matches!(op, Op::PtrAdd | Op::Select | Op::ICmp | Op::SpaceCast),
    };
    let allows = |user: Value| {
        (0..)
            .zip(body.operands(user))
            .all(|(position, &used)| body.ty(used) != PRIVATE || takes_generic(user, position))
    };
    if pointers.is_empty() || !pointers.iter().all(is_local) || !body.placed().all(allows) {
        return;
    }
    for user in Vec::from_iter(body.placed()) {
        let is_cast = body[user].op == Op::SpaceCast && body.ty(body[user].args[0]) == PRIVATE;
        body.map_uses(user, |body, used| match body[used].imm {
            Imm::Slot(slot) => body.slot_addr(Type::PTR, slot),
            _ => used,
        });
        if is_cast {
            body.replace(user, body[user].args[0]);
        }
    }
    for pointer in pointers {
        if !body.is_floating(pointer) {
            body[pointer].ty = Type::PTR;
        }
    }
    body.resolve_aliases();
}

/// Compares shared pointers by their offsets, as LLVM does. In 32 bits null is offset 0, so after a trip through memory
/// nothing else tells the two apart.
pub fn compare_offsets(body: &mut Body) {
    for value in body.values() {
        let [x, y, _] = body[value].args;
        if body[value].op == Op::ICmp && body.ty(x).has_offsets() && body.is_placed(value) {
            let offsets =
                [x, y].map(|pointer| Builder::before(body, value).convert(Op::PtrToOffset, Type::I32, pointer));
            body.set_operands(value, &offsets);
        }
    }
}

/// Each suspension's edges lead to one block, whose parameter says which was taken. Where that block only switches
/// on it, they go straight to the switch's targets.
fn thread_suspensions(body: &mut Body, suspensions: &[Value], scratch: &Bump) {
    let uses = use_counts(body, scratch);
    for &suspension in suspensions {
        let join = body[body.edge(suspension, 0)].to;
        let (outcome, switch) = (body.params(join)[0], body.terminator(join));
        let only_switches = body.first(join) == Some(switch) && body[switch].op == Op::Switch;
        if !only_switches || body[switch].args[0] != outcome || uses[outcome] != 1 {
            continue;
        }
        for edge in body.edges_of(suspension) {
            let case = body.as_const(body.edge_args(edge)[0]);
            let taken = body.edges_of(switch).skip(1).find(|&onward| Some(body[onward].case) == case);
            let taken = taken.unwrap_or(body.edge(switch, 0));
            let args = scratch.alloc_slice_copy(body.edge_args(taken));
            body.redirect(edge, body[taken].to, args);
        }
        body.clear_block(join);
    }
}

/// LLVM hangs a loop's hints on its latch. The header is the nearest of the latch's successors that dominate it.
pub fn mark_loop_headers(body: &mut Body, latches: &[(Block, Unroll)], scratch: &Bump) {
    let cfg = Cfg::new(body, scratch);
    let dominators = Dominators::new(body, &cfg, scratch);
    for &(latch, hint) in latches {
        if body.last(latch).is_none() || !cfg.is_reachable(latch) {
            continue;
        }
        let headers = body.successors(latch).filter(|&successor| dominators.dominates(successor, latch));
        if let Some(header) = headers.reduce(|a, b| if dominators.dominates(a, b) { b } else { a }) {
            body.set_unroll(header, hint);
        }
    }
}
