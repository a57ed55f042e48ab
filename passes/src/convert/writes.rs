//! Whether a program can write a global.

use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::analysis::pointers::{Step, uses_through_steps};
use warpline_ir::analysis::users;
use warpline_ir::scratch::Bump;
use warpline_ir::{GlobalId, Imm, Module, Op, Symbol, Value};

/// False only if every pointer to it is followed, into callees too, and all are just read through or compared.
pub(super) fn may_be_written(module: &Module, global: GlobalId) -> bool {
    let mut relocs = module.globals().values().flat_map(|holder| &holder.relocs);
    if relocs.any(|reloc| reloc.target == Symbol::Global(global)) {
        return true;
    }
    let mut seen = FxHashSet::default();
    for (func, function) in module.functions().iter() {
        let body = &function.body;
        let mut note = |used: Value| seen.extend((body[used].imm == Imm::Global(global)).then_some((func, used)));
        body.placed().for_each(|user| body.for_each_use(user, &mut note));
    }
    let scratch = Bump::new();
    let (mut pending, mut users_in) = (Vec::from_iter(seen.iter().copied()), FxHashMap::default());
    while let Some((func, start)) = pending.pop() {
        let body = &module[func].body;
        let users = users_in.entry(func).or_insert_with(|| users(body, &scratch));
        for (pointer, user) in uses_through_steps(body, users, start, &scratch) {
            let operands = body.operands(user);
            match (body[user].op, body[user].imm) {
                (Op::Load | Op::AtomicLoad | Op::ICmp, _) => {}
                (Op::MemCopy | Op::MemMove, _) if operands[0] != pointer => {}
                (Op::Call | Op::TailCall, Imm::Func(callee)) if !module[callee].is_declaration() => {
                    let params = module[callee].body.params(module[callee].body.entry());
                    let passed = operands.iter().zip(params).filter(|&(&operand, _)| operand == pointer);
                    pending.extend(passed.map(|(_, &param)| (callee, param)).filter(|&param| seen.insert(param)));
                }
                _ if Step::of(body, user).is_some() => {}
                _ => return true,
            }
        }
    }
    false
}
