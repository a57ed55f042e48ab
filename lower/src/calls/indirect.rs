//! Indirect calls become direct ones.
//!
//! All calls of one signature go through one dispatcher, a new function that picks the callee, so the code grows with
//! the calls plus the callees and not with their product.

use rustc_hash::FxHashMap;
use warpline_ir::analysis::for_each_reference;
use warpline_ir::{
    Builder, Convention, EntityRef, FuncId, Function, Imm, IntCond, Linkage, Module, Op, Symbol, Type, Value,
};
use warpline_passes::link::replace_addresses;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Signature {
    params: Vec<Type>,
    results: Vec<Type>,
}

/// The number that stands for a function's address. It is never null, and is aligned, as C++ needs the low bit of a
/// pointer to a member function.
fn number_of(func: FuncId) -> u64 {
    (func.index() as u64 + 1) * 4
}

/// Makes every indirect call a switch over the functions of its signature whose address is taken; any other address
/// traps. Afterwards no `func_addr` and no relocation to a function is left: each is a small constant pointer.
pub fn devirtualize(module: &mut Module) {
    for (dispatcher, callees, _) in redirect(module, &[Op::CallIndirect, Op::TailCallIndirect]) {
        let message = module.intern("an indirect call's pointer is to no function of its signature");
        let mut b = Builder::define(&mut module[dispatcher]);
        let params = b.params(b.entry()).to_vec();
        let address = b.convert(Op::PtrToInt, Type::I64, params[0]);
        let (low, is_small) = (b.convert(Op::Trunc, Type::I32, address), b.icmp(IntCond::Ult, address, 1 << 32));
        let number = b.select(is_small, low, 0);
        let cases: Vec<_> = callees.iter().map(|&callee| (number_of(callee), b.add_block())).collect();
        let unknown = b.add_block();
        b.switch(number, unknown, &cases);
        for (&callee, &(_, block)) in callees.iter().zip(&cases) {
            b.switch_to(block);
            b.op(Op::TailCall, Type::VOID, &params[1..], Imm::Func(callee));
        }
        b.switch_to(unknown);
        b.trap(message, &[]);
    }
    replace_addresses(module, |symbol| if let Symbol::Func(func) = symbol { Some(number_of(func)) } else { None });
}

/// For a target with real function addresses: makes each indirect tail call direct wherever its callee could go on
/// with another tail call, so that [`loop_tail_calls`](super::loop_tail_calls) sees every cycle.
pub fn expose_indirect_tail_calls(module: &mut Module) {
    for (dispatcher, mut callees, convention) in redirect(module, &[Op::TailCallIndirect]) {
        callees.retain(|&callee| {
            let body = &module[callee].body;
            body.blocks().any(|block| body[body.terminator(block)].op == Op::TailCall)
        });
        let mut b = Builder::define(&mut module[dispatcher]);
        let params = b.params(b.entry()).to_vec();
        for callee in callees {
            let (found, other, address) = (b.add_block(), b.add_block(), b.func_addr(callee));
            let same = b.icmp(IntCond::Eq, params[0], address);
            b.branch(same, found, other);
            b.switch_to(found);
            b.op(Op::TailCall, Type::VOID, &params[1..], Imm::Func(callee));
            b.switch_to(other);
        }
        b.op(Op::TailCallIndirect, Type::VOID, &params, convention);
    }
}

/// Sends the calls with these opcodes to dispatchers that have no body yet. Returns each, with its possible callees
/// and the immediate of its calls.
fn redirect(module: &mut Module, opcodes: &[Op]) -> Vec<(FuncId, Vec<FuncId>, Imm)> {
    let mut calls: Vec<(FuncId, Value)> = Vec::new();
    for (func, function) in module.functions() {
        let body = &function.body;
        let indirect = body.values().filter(|&value| opcodes.contains(&body[value].op) && body.is_placed(value));
        calls.extend(indirect.map(|call| (func, call)));
    }
    if calls.is_empty() { Vec::new() } else { add_dispatchers(module, calls) }
}

fn add_dispatchers(module: &mut Module, calls: Vec<(FuncId, Value)>) -> Vec<(FuncId, Vec<FuncId>, Imm)> {
    let callees = address_taken(module);
    let mut dispatchers = Vec::new();
    let mut by_signature = FxHashMap::default();
    for (caller, call) in calls {
        let body = &module[caller].body;
        let is_tail = body[call].op == Op::TailCallIndirect;
        let params = body.operands(call)[1..].iter().map(|&arg| body.ty(arg)).collect();
        let results =
            if is_tail { module[caller].results.to_vec() } else { body.results(call).map(|r| body.ty(r)).collect() };
        let imm = body[call].imm;
        let key = (Signature { params, results }, Convention::of(module, imm));
        let dispatcher = *by_signature.entry(key).or_insert_with_key(|(signature, _)| {
            let name = module.unused_name("indirect_call");
            let params = [&[Type::PTR], &signature.params[..]].concat();
            let func = module.add_function(Function::new(name, Linkage::Internal, &params, &signature.results));
            dispatchers.push((func, callees.get(signature).cloned().unwrap_or_default(), imm));
            func
        });
        let inst = &mut module[caller].body[call];
        (inst.op, inst.imm) = (if is_tail { Op::TailCall } else { Op::Call }, Imm::Func(dispatcher));
    }
    dispatchers
}

/// The functions whose address is taken, by signature and in the module's order.
fn address_taken(module: &Module) -> FxHashMap<Signature, Vec<FuncId>> {
    let mut taken = vec![false; module.functions().len()];
    let mut take = |symbol| {
        if let Symbol::Func(func) = symbol {
            taken[func.index()] = true;
        }
    };
    module.globals().values().flat_map(|global| &global.relocs).for_each(|reloc| take(reloc.target));
    for function in module.functions().values() {
        for_each_reference(&function.body, |symbol, _, is_call| {
            if !is_call {
                take(symbol);
            }
        });
    }
    let mut groups = FxHashMap::<_, Vec<_>>::default();
    for (func, function) in module.functions().iter().filter(|(func, f)| taken[func.index()] && f.kernel.is_none()) {
        let signature = Signature { params: function.param_types().collect(), results: function.results.to_vec() };
        groups.entry(signature).or_default().push(func);
    }
    groups
}
