//! A shader's private memory starts uninitialised, so each thread fills its private globals itself.

use warpline_ir::{Body, Builder, GlobalId, Imm, Init, Mem, Module, Op, Space, Symbol, Type};

/// Stores the initial contents of the private globals that the body names, and of those that they point to.
pub fn initialize_private_globals(module: &Module, body: &mut Body) {
    let Some(anchor) = body.first(body.entry()) else { return };
    let mut done = rustc_hash::FxHashSet::default();
    let mut next = 0;
    // The stores name more globals, so the table grows meanwhile.
    while let Some(value) = (next < body.num_values()).then(|| warpline_ir::Value::from_u32(next as u32)) {
        next += 1;
        if let Imm::Global(global) = body[value].imm
            && module[global].space == Space::Private
            && done.insert(global)
        {
            initialize(module, global, &mut Builder::before(body, anchor));
        }
    }
}

fn initialize(module: &Module, id: GlobalId, b: &mut Builder) {
    let global = &module[id];
    let start = b.global_addr(Type::PTR, id);
    let at = |offset: u64| Mem::aligned(global.align).advanced(offset as i32);
    if global.init != Init::Undefined {
        let operands = [start, b.int(Type::I8, 0), b.constant(Type::I64, global.size)];
        b.op(Op::MemSet, Type::VOID, &operands, Imm::Mem(at(0)));
    }
    if let Init::Bytes(data) = global.init {
        for (offset, &byte) in (0..).zip(&module[data]).filter(|&(_, &byte)| byte != 0) {
            let byte = b.constant(Type::I8, byte.into());
            b.store_with(start, byte, at(offset));
        }
    }
    for reloc in &global.relocs {
        if let Symbol::Global(target) = reloc.target {
            let target = b.global_addr(Type::PTR, target);
            let address = b.ptr_offset(target, reloc.addend);
            b.store_with(start, address, at(reloc.offset));
        }
    }
}
