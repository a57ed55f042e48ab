//! Finds the strings that `printf` and `assert` are given, and turns calls of `vprintf` into `print`.

use super::calls::is_system_call;
use warpline_ir::analysis::Cfg;
use warpline_ir::analysis::pointers::{ConstantData, underlying_object};
use warpline_ir::format::promoted_types;
use warpline_ir::scratch::{Bump, List, Table};
use warpline_ir::{
    Body, Builder, FuncId, GlobalId, Imm, Init, Linkage, Mem, Module, Op, SecondaryMap, Symbol, Type, Value,
};

pub fn decode_calls(module: &mut Module, scratch: &mut Bump) {
    let [print, assert] = ["vprintf", "__assertfail"]
        .map(|name| module.function_named(name).filter(|&func| is_system_call(name, &module[func])));
    if print.is_none() && assert.is_none() {
        return;
    }
    fix_strings(module, [print, assert], scratch);
    for func in module.function_ids().filter(|_| print.is_some()) {
        let mut body = std::mem::take(&mut module[func].body);
        for call in
            Vec::from_iter(body.placed().filter(|&call| body[call].op == Op::Call && body[call].func() == print))
        {
            replace_with_print(module, &mut body, call);
        }
        body.resolve_aliases();
        module[func].body = body;
    }
}

/// PTX does not say that a string literal is constant. This marks each internal array of bytes whose address only goes to
/// one of the `reporters`, directly or through the local buffer that holds the arguments of `printf`.
fn fix_strings(module: &mut Module, reporters: [Option<FuncId>; 2], scratch: &mut Bump) {
    let [mut is_reported, mut has_other_use] = [(); 2].map(|()| SecondaryMap::<GlobalId, bool>::new());
    for reloc in module.globals().values().flat_map(|global| &global.relocs) {
        if let Symbol::Global(target) = reloc.target {
            has_other_use[target] = true;
        }
    }
    for body in module.functions().values().map(|function| &function.body).filter(|body| !body.is_empty()) {
        scratch.reset();
        let reports = |inst: Value| body[inst].op == Op::Call && reporters.contains(&body[inst].func());
        let has_reports = body.placed().any(reports);
        let (mut reported, mut others) = (List::new_in(scratch), List::new_in(scratch));
        for inst in body.placed().filter(|&inst| !body[inst].is_pure() || body[inst].op == Op::Load) {
            match (body[inst].op, body.operands(inst)) {
                (Op::Store, &[to, stored]) if has_reports && body[underlying_object(body, to)].op == Op::SlotAddr => {
                    reported.push(stored);
                }
                (_, operands) if reports(inst) => reported.extend_from_slice(operands),
                (_, operands) => others.extend_from_slice(operands),
            }
        }
        let cfg = Cfg::new(body, scratch);
        for_each_global_behind(body, &cfg, reported, scratch, |global| is_reported[global] = true);
        for_each_global_behind(body, &cfg, others, scratch, |global| has_other_use[global] = true);
    }
    for id in module.global_ids().filter(|&id| is_reported[id] && !has_other_use[id]) {
        let global = &mut module[id];
        if global.linkage == Linkage::Internal && global.align == 1 && matches!(global.init, Init::Bytes(_)) {
            (global.read_only, global.externally_initialized) = (true, false);
        }
    }
}

/// Visits the globals whose addresses these values are computed from.
fn for_each_global_behind(
    body: &Body,
    cfg: &Cfg,
    mut work: List<Value>,
    scratch: &Bump,
    mut visit: impl FnMut(GlobalId),
) {
    let mut is_seen = Table::new(body.num_values(), false, scratch);
    while let Some(value) = work.pop() {
        match (body[value].op, body[value].imm) {
            _ if std::mem::replace(&mut is_seen[value], true) => {}
            (_, Imm::Global(global)) => visit(global),
            (Op::Param, _) => {
                let edges = body.block_of(value).map_or(&[][..], |block| cfg.incoming(block));
                work.extend(edges.iter().map(|&edge| body.edge_args(edge)[body[value].number() as usize]));
            }
            _ if body[value].is_pure() => work.extend_from_slice(body.operands(value)),
            _ => {}
        }
    }
}

/// A call whose format is not constant stays. As in CUDA, the result is the number of arguments.
fn replace_with_print(module: &mut Module, body: &mut Body, call: Value) {
    let [format, buffer] = [0, 1].map(|position| body.operands(call)[position]);
    let Some(format) = ConstantData::at(module, body, format).map(ConstantData::c_string) else { return };
    let (b, mut end) = (&mut Builder::before(body, call), 0u32);
    let arguments = Vec::from_iter(promoted_types(&format).into_iter().map(|ty| {
        end = end.next_multiple_of(ty.bytes()) + ty.bytes();
        b.load_with(ty, buffer, Mem::natural(ty).with_offset((end - ty.bytes()) as i32))
    }));
    b.op(Op::Print, Type::VOID, &arguments, Imm::Text(module.intern(&format)));
    let count = b.int(Type::I32, arguments.len() as i64);
    b.replace(call, count);
}
