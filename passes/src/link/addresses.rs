//! Symbols whose addresses are plain numbers.

use super::{is_undefined, symbols};
use rustc_hash::FxHashSet;
use warpline_ir::{Body, Builder, Imm, Init, Linkage, Module, Op, Symbol, Value};

/// Makes null the address of each `extern_weak` declaration that nothing has defined, and a call of one a trap. It must
/// run before the optimiser, which takes the address of any symbol for a real one.
pub fn resolve_extern_weak(module: &mut Module) {
    let is_weak = |symbol| match symbol {
        Symbol::Func(func) => module[func].extern_weak && module[func].kernel.is_none(),
        Symbol::Global(global) => module[global].extern_weak,
    };
    let absent = Vec::from_iter(symbols(module).filter(|&symbol| is_weak(symbol) && is_undefined(module, symbol)));
    if absent.is_empty() {
        return;
    }
    let is_absent = FxHashSet::from_iter(absent.iter().copied());
    replace_addresses(module, |symbol| is_absent.contains(&symbol).then_some(0));
    for symbol in absent {
        let Symbol::Func(func) = symbol else { continue };
        let message = format!("`{}` is called, but nothing defines it", module.name(func).replace('%', "%%"));
        let message = module.intern(&message);
        let function = &mut module[func];
        (function.linkage, function.extern_weak, function.deferred) = (Linkage::Internal, false, None);
        Builder::define(function).trap(message, &[]);
    }
}

/// Puts a constant in place of the address of each symbol that has a `number`, in code and in initial contents.
pub fn replace_addresses(module: &mut Module, number: impl Fn(Symbol) -> Option<u64>) {
    let number_in = |body: &Body, value: Value| match (body[value].op, body[value].imm) {
        (Op::FuncAddr, Imm::Func(func)) => number(func.into()),
        (Op::GlobalAddr, Imm::Global(global)) => number(global.into()),
        _ => None,
    };
    for (_, function) in module.functions_mut() {
        let body = &mut function.body;
        if !body.values().any(|value| number_in(body, value).is_some()) {
            continue;
        }
        for user in body.values() {
            if body.is_placed(user) {
                body.map_uses(user, |body, used| {
                    number_in(body, used).map_or(used, |number| body.constant(body.ty(used), number))
                });
            }
        }
    }
    for global in module.globals().keys() {
        if !module[global].relocs.iter().any(|reloc| number(reloc.target).is_some()) {
            continue;
        }
        let mut bytes = if let Init::Bytes(data) = module[global].init { module[data].to_vec() } else { Vec::new() };
        module[global].relocs.retain(|reloc| {
            let Some(number) = number(reloc.target) else { return true };
            let at = reloc.offset as usize;
            bytes.resize(bytes.len().max(at + 8), 0);
            bytes[at..at + 8].copy_from_slice(&number.wrapping_add_signed(reloc.addend).to_le_bytes());
            false
        });
        module[global].init = Init::Bytes(module.add_data(&bytes));
    }
}
