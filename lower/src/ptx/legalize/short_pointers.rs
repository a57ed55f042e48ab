//! A pointer to shared, constant or private memory is 32 bits in a register. Where a program can see more of one, it is
//! computed in 64 bits beside that.

use crate::common::scaled_index;
use crate::ptx::text::SHORT_BASE;
use warpline_ir::analysis::Cfg;
use warpline_ir::analysis::pointers::far_and_seen;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Builder, Function, IntCond, Module, Op, Shape, Type, Value};

/// Makes device functions take and give short pointers as integers, with all their bits.
pub fn widen_signatures(module: &mut Module, scratch: &Bump) {
    let has_short =
        |function: &Function| function.param_types().chain(function.results.clone()).any(Type::is_short_ptr);
    if !module.functions().values().any(|function| function.kernel.is_none() && has_short(function)) {
        return;
    }
    for (_, function) in module.functions_mut() {
        let body = &mut function.body;
        let calls = Vec::from_iter(body.placed().filter(|&value| crosses_functions(body[value].op)));
        let mut received = Vec::from_iter(calls.iter().flat_map(|&call| body.results(call)));
        if function.kernel.is_none() {
            let types = function.params.iter_mut().map(|param| &mut param.ty).chain(&mut function.results);
            types.filter(|ty| ty.is_short_ptr()).for_each(|ty| *ty = Type::I64);
            received.extend(if body.is_empty() { &[] } else { body.params(body.entry()) });
        }
        for call in calls {
            for position in 0..body.operands(call).len() {
                let operand = body.operands(call)[position];
                if body.ty(operand).is_short_ptr() {
                    let address = Builder::before(body, call).convert(Op::PtrToInt, Type::I64, operand);
                    body.operands_mut(call)[position] = address;
                }
            }
        }
        let users = Vec::from_iter(body.placed());
        let mut pointers = Table::new(0, None, scratch);
        received.retain(|&value| body.ty(value).is_short_ptr());
        for value in received {
            let (ty, anchor) = (std::mem::replace(&mut body[value].ty, Type::I64), body.first_after_definition(value));
            pointers[value] = Some(Builder::before(body, anchor).convert(Op::IntToPtr, ty, value));
        }
        users.into_iter().for_each(|user| body.map_uses(user, |_, used| pointers[used].unwrap_or(used)));
    }
}

fn crosses_functions(op: Op) -> bool {
    matches!(op.shape(), Shape::Call | Shape::CallIndirect | Shape::Return)
}

/// Makes comparisons and casts of short pointers exact, however far those are from their objects. Short pointers must
/// already pass through memory and calls as integers.
pub fn widen_far_pointers(body: &mut Body, scratch: &Bump) {
    let observes = |body: &Body, value: Value| {
        matches!(body[value].op, Op::ICmp | Op::PtrToInt | Op::SpaceCast) && body.ty(body[value].args[0]).is_short_ptr()
    };
    if !body.values().any(|value| observes(body, value)) {
        return;
    }
    let cfg = Cfg::new(body, scratch);
    let Some(is_far) = far_and_seen(body, &cfg, |value| body.ty(value).is_short_ptr(), scratch) else { return };
    let mut wide = Table::new(body.num_values(), Value::NONE, scratch);
    for &block in cfg.order() {
        for position in 0..body.params(block).len() {
            let param = body.params(block)[position];
            if is_far[param] {
                wide[param] = body.add_param(block, Type::I64);
            }
        }
    }
    for &block in cfg.order() {
        let mut walk = body.walk(block);
        while let Some(value) = walk.next(body) {
            let (inst, [first, second, third]) = (body[value], body[value].args);
            let sees_far = observes(body, value) && body.operands(value).iter().any(|&operand| is_far[operand]);
            let b = &mut Builder::before(body, value);
            match inst.op {
                Op::IntToPtr if is_far[value] => wide[value] = first,
                Op::PtrAdd if is_far[value] => {
                    let (base, bytes) = (address(b, &wide, first), scaled_index(b, second, inst.number()));
                    wide[value] = b.add(base, bytes);
                }
                Op::Select if is_far[value] => {
                    let [yes, no] = [second, third].map(|side| address(b, &wide, side));
                    wide[value] = b.select(first, yes, no);
                }
                Op::ICmp if sees_far => {
                    let operands = [first, second].map(|side| address(b, &wide, side));
                    body.set_operands(value, &operands);
                }
                Op::PtrToInt if sees_far => {
                    let whole = address(b, &wide, first);
                    body.replace(value, whole);
                }
                Op::SpaceCast if sees_far && inst.ty == Type::PTR => {
                    // The hardware may convert only offsets that are inside its window, as the first one is.
                    let (whole, short) = (address(b, &wide, first), b.ty(first));
                    let start = b.constant(short, SHORT_BASE as u64);
                    let (window, offset) = (b.convert(Op::SpaceCast, Type::PTR, start), b.sub(whole, SHORT_BASE));
                    let (moved, is_set) = (b.ptr_add(window, offset, 1), b.icmp(IntCond::Ne, whole, 0));
                    let far = b.select(is_set, moved, 0);
                    body.replace(value, far);
                }
                _ => {}
            }
        }
    }
    // Edges from blocks that nothing reaches need their arguments too.
    for block in Vec::from_iter(body.blocks()) {
        let terminator = body.terminator(block);
        for edge in body.edges_of(terminator) {
            for position in 0..body.edge_args(edge).len() {
                if is_far[body.params(body[edge].to)[position]] {
                    let arg = body.edge_args(edge)[position];
                    let whole = address(&mut Builder::before(body, terminator), &wide, arg);
                    body.push_edge_arg(edge, whole);
                }
            }
        }
    }
    body.resolve_aliases();
}

fn address(b: &mut Builder, wide: &Table<Value, Value>, pointer: Value) -> Value {
    match (wide[pointer].some(), b.as_const(pointer)) {
        (Some(whole), _) => b.resolve(whole),
        (None, Some(bits)) => b.constant(Type::I64, bits),
        (None, None) => b.convert(Op::PtrToInt, Type::I64, pointer),
    }
}
