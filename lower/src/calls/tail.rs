//! Cycles of tail calls become loops. Any other tail call can then be a plain call, since its depth is bounded.

use super::block_with_params;
use rustc_hash::FxHashMap;
use warpline_ir::analysis::CallGraph;
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Body, Builder, FuncId, Function, Imm, Linkage, Module, Op, Type, Value};
use warpline_passes::opt::inline_call;

/// Moves the functions of each cycle of direct tail calls into one new function, where those calls are jumps.
pub fn loop_tail_calls(module: &mut Module, scratch: &Bump) {
    let mut calls = List::new_in(scratch);
    for (caller, function) in module.functions() {
        calls.extend(tail_calls(&function.body).map(|(_, callee)| (caller, callee)));
    }
    if calls.is_empty() {
        return;
    }
    let graph = CallGraph::from_calls(module.functions().len(), &calls, scratch);
    for members in graph.components().filter(|members| graph.is_recursive(members[0])) {
        merge(module, members, scratch);
    }
}

/// Turns a direct or indirect tail call into a call and a return of `results`, and returns that call.
pub fn untail(body: &mut Body, tail_call: Value, results: &[Type]) -> Value {
    let (inst, operands) = (body[tail_call], body.operands(tail_call).to_vec());
    let op = if inst.op == Op::TailCall { Op::Call } else { Op::CallIndirect };
    let mut b = Builder::before(body, tail_call);
    let call = b.op_with_results(op, results, &operands, inst.imm);
    let returned: Vec<_> = b.results(call).collect();
    b.ret(&returned);
    body.remove(tail_call);
    call
}

fn tail_calls(body: &Body) -> impl Iterator<Item = (Value, FuncId)> {
    let ends = body.blocks().map(|block| body.terminator(block));
    ends.filter(|&end| body[end].op == Op::TailCall).filter_map(|end| Some((end, body[end].func()?)))
}

/// The merged function's parameters: a selector, then as many of each type as any one member has.
/// Also, for each member, where its own are among them.
fn shared_params(module: &Module, members: &[FuncId]) -> (Vec<Type>, Vec<Vec<usize>>) {
    let mut types = vec![Type::I32];
    let mut position_of = FxHashMap::default();
    let mut positions = Vec::new();
    for &member in members {
        let mut seen = FxHashMap::<Type, u32>::default();
        let own = module[member].param_types().map(|ty| {
            let nth = *seen.entry(ty).and_modify(|count| *count += 1).or_default();
            *position_of.entry((ty, nth)).or_insert_with(|| {
                types.push(ty);
                types.len() - 1
            })
        });
        positions.push(own.collect());
    }
    (types, positions)
}

fn merge(module: &mut Module, members: &[FuncId], scratch: &Bump) {
    let (types, positions) = shared_params(module, members);
    let name = module.unused_name("tail_call_loop");
    let mut merged = Function::new(name, Linkage::Internal, &types, &module[members[0]].results);
    let mut b = Builder::define(&mut merged);
    let selector = b.arg(0);
    let switch = b.op(Op::Switch, Type::VOID, &[selector], Imm::None);
    let mut starts = FxHashMap::default();
    for (number, &member) in members.iter().enumerate() {
        let (start, params) = block_with_params(&mut b, module[member].param_types());
        let args: Vec<_> = positions[number].iter().map(|&position| b.arg(position)).collect();
        b.add_edge(switch, start, &args, number as u64);
        b.switch_to(start);
        let call = b.op(Op::TailCall, Type::VOID, &params, Imm::Func(member));
        inline_call(module, &mut b, call, member, scratch);
        starts.insert(member, start);
    }
    let body = &mut merged.body;
    body.resolve_aliases();
    for (call, callee) in tail_calls(body).collect::<Vec<_>>() {
        if let Some(&start) = starts.get(&callee) {
            let args = body.operands(call).to_vec();
            Builder::before(body, call).jump(start, &args);
            body.remove(call);
        }
    }

    let merged = module.add_function(merged);
    for (number, &member) in members.iter().enumerate() {
        module[member].body = Body::default();
        let mut b = Builder::define(&mut module[member]);
        let mut args: Vec<_> = types.iter().map(|&ty| b.undef(ty)).collect();
        args[0] = b.int(Type::I32, number as i64);
        positions[number].iter().enumerate().for_each(|(own, &position)| args[position] = b.arg(own));
        b.op(Op::TailCall, Type::VOID, &args, Imm::Func(merged));
    }
}
