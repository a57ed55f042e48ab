//! Globals in the private space become one stack slot of each kernel that reaches them.

use super::threading;
use crate::link;
use crate::opt::{self, OptLevel};
use crate::runner::{FunctionUnit, Runner};
use warpline_ir::analysis::for_each_reference;
use warpline_ir::{
    Body, Builder, Diagnostic, Diagnostics, Function, Global, GlobalId, Imm, Init, Layout, Linkage, Mem, Module, Op,
    SecondaryMap, Space, Symbol, Type, Value,
};

/// The most bytes of private globals that a thread can have: CUDA's limit on local memory.
const MAX_BYTES: u64 = 512 << 10;

/// Where each private global lies in the slot.
type Offsets = SecondaryMap<GlobalId, Option<i64>>;

/// Removes every private global. Coroutines must have been split.
pub fn convert_private_globals(module: &mut Module, level: OptLevel) -> Result<(), Diagnostics> {
    let privates = Vec::from_iter(module.globals().keys().filter(|&global| module[global].space == Space::Private));
    if privates.is_empty() { Ok(()) } else { move_to_slots(module, privates, level) }
}

fn move_to_slots(module: &mut Module, privates: Vec<GlobalId>, level: OptLevel) -> Result<(), Diagnostics> {
    let (offsets, layout) = lay_out(module, &privates)?;
    let is_private = |symbol| matches!(symbol, Symbol::Global(global) if offsets[global].is_some());
    let users = Vec::from_iter(module.functions().keys().filter(|&func| {
        let mut uses = false;
        for_each_reference(&module[func].body, |symbol, _, _| uses |= is_private(symbol));
        uses
    }));
    let images = Vec::from_iter(privates.iter().map(|&global| add_image(module, global)));
    let name = module.intern("private");
    let new_slot = |kernel: &mut Function| {
        let slot = kernel.body.slots.push(layout);
        kernel.body.slot_addr(Type::PTR, slot)
    };
    for (func, base) in threading::hand_down(module, users.into_iter(), name, new_slot) {
        module.with_body(func, |module, body| {
            if module[func].kernel.is_some() {
                let mut b = Builder::before(body, body.first(body.entry()).unwrap_or_default());
                privates.iter().zip(&images).for_each(|(&global, &image)| initialize(module, &mut b, global, image));
            }
            replace_addresses(body, &offsets, base);
            opt::optimize_body(FunctionUnit { module, func, body }, level, &mut Runner::default())
        })?;
    }
    let is_image = |global: GlobalId| images.iter().flatten().next().is_some_and(|&first| global >= first);
    link::drop_unreachable(module, |_, symbol| {
        !is_private(symbol) && !matches!(symbol, Symbol::Global(global) if is_image(global))
    });
    Ok(())
}

fn lay_out(module: &Module, privates: &[GlobalId]) -> Result<(Offsets, Layout), Diagnostics> {
    let refuse = |global: GlobalId, problem: &str, help: &str| {
        let error = Diagnostic::error(format!("`{}` {problem}", module.name(global)));
        Err(error.at(module.symbol_place(global)).help(help).into())
    };
    let (mut offsets, mut end, mut align) = (Offsets::new(), 0u64, 1);
    for &id in privates {
        let global = &module[id];
        if global.externally_initialized {
            return refuse(id, "is private to each thread, so the host cannot write it", "use the kernel state");
        }
        let start = end.next_multiple_of(global.align.into());
        (end, align) = (start.saturating_add(global.size), align.max(global.align));
        if end > MAX_BYTES {
            return refuse(id, "takes a thread's private globals past 512 KiB", "move it to global memory");
        }
        offsets[id] = Some(start as i64);
    }
    for (id, global) in module.globals().iter().filter(|&(id, _)| offsets[id].is_none()) {
        if global.relocs.iter().any(|reloc| matches!(reloc.target, Symbol::Global(target) if offsets[target].is_some()))
        {
            return refuse(id, "holds the address of a private global, which differs by thread", "make it private too");
        }
    }
    Ok((offsets, Layout { size: end as u32, align }))
}

/// A constant copy of a private global's initial bytes, if it has any.
fn add_image(module: &mut Module, private: GlobalId) -> Option<GlobalId> {
    let Global { init: init @ Init::Bytes(_), size, align, .. } = module[private] else { return None };
    let name = module.unused_name(&format!("{}.initial", module.name(private)));
    let mut image = Global::new(name, Linkage::Internal, Space::Global, size, align);
    (image.init, image.read_only) = (init, true);
    Some(module.add_global(image))
}

fn initialize(module: &Module, b: &mut Builder, id: GlobalId, image: Option<GlobalId>) {
    let global = &module[id];
    let (own, layout) = (b.global_addr(Type::PTR, id), Layout { size: global.size as u32, align: global.align });
    if let Some(image) = image {
        let image = b.global_addr(Type::PTR, image);
        b.copy_bytes(own, image, layout);
    } else if global.init == Init::Zero {
        let operands = [own, b.int(Type::I8, 0), b.constant(Type::I64, global.size)];
        b.op(Op::MemSet, Type::VOID, &operands, Imm::Mem(Mem::aligned(global.align)));
    }
    for reloc in &global.relocs {
        let target = match reloc.target {
            Symbol::Func(func) => b.func_addr(func),
            Symbol::Global(global) => b.global_addr(Type::ptr(reloc.space), global),
        };
        let target = b.ptr_offset(target, reloc.addend);
        b.store_with(own, target, Mem::aligned(global.align).advanced(reloc.offset as i32));
    }
}

/// Computes each private global's address from `base` at the function's start.
fn replace_addresses(body: &mut Body, offsets: &Offsets, base: Value) {
    let start = body.first(body.entry()).unwrap_or_default();
    let mut replacements = SecondaryMap::<Value, Value>::new();
    for user in Vec::from_iter(body.placed()) {
        body.map_uses(user, |body, used| {
            let Imm::Global(global) = body[used].imm else { return used };
            let Some(offset) = offsets[global] else { return used };
            if replacements[used] == Value::NONE {
                let ty = body.ty(used);
                let mut b = Builder::before(body, start);
                let address = b.ptr_offset(base, offset);
                replacements[used] = b.convert(Op::SpaceCast, ty, address);
            }
            replacements[used]
        });
    }
}
