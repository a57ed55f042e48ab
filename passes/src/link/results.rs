//! Declarations that have a result where the definition has none. Numba declares libdevice's `void` functions so.

use warpline_ir::analysis::for_each_reference;
use warpline_ir::{Builder, FuncId, Imm, Module, Op, Symbol};

/// Takes the results from a declaration and its calls, if it is only called and nothing reads what it returns.
pub fn drop_unused_results(module: &mut Module, callee: FuncId) {
    if !module[callee].is_declaration() || module[callee].results.len() != 1 {
        return;
    }
    let target = Symbol::Func(callee);
    let mut is_seen = module.globals().values().flat_map(|global| &global.relocs).any(|reloc| reloc.target == target);
    let mut calls = Vec::new();
    for (func, function) in module.functions() {
        let (body, earlier) = (&function.body, calls.len());
        for_each_reference(body, |symbol, user, is_call| {
            if symbol == target {
                is_seen |= !is_call || body[user].op != Op::Call;
                calls.push((func, user));
            }
        });
        for user in body.placed().filter(|_| calls.len() > earlier) {
            body.for_each_use(user, |used| is_seen |= body[used].func() == Some(callee) && body[used].op == Op::Call);
        }
    }
    if is_seen {
        return;
    }
    module[callee].results.clear();
    module[callee].result_passing.clear();
    for (func, call) in calls {
        let body = &mut module[func].body;
        let args = body.operands(call).to_vec();
        Builder::before(body, call).op_with_results(Op::Call, &[], &args, Imm::Func(callee));
        body.remove(call);
    }
}
