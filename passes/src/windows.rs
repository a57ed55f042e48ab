//! Offsets into shared memory, for devices on which a shared variable has no address that fits in 32 bits.
//!
//! Each variable gets a window: a range of offsets, with gaps between them. Offsets are then differences from its
//! address, and a choice between the windows leads back.

use warpline_ir::analysis::pointers::underlying_object;
use warpline_ir::scratch::sort_by_number;
use warpline_ir::{Body, Builder, GlobalId, Imm, IntCond, Module, Op, Space, Type, Value};

/// What every window starts at a multiple of. Swizzled layouts count on as much.
const WINDOW_ALIGN: u64 = 1024;

#[derive(Clone, Copy)]
struct Window {
    global: GlobalId,
    start: u64,
}

fn is_conversion(body: &Body, value: Value) -> bool {
    let in_shared = |pointer| matches!(body.ty(pointer).space(), Some(Space::Shared | Space::Cluster));
    match body[value].op {
        Op::PtrToOffset => body.is_placed(value) && in_shared(body[value].args[0]),
        Op::OffsetToPtr => body.is_placed(value) && in_shared(value),
        _ => false,
    }
}

/// Whether a body converts between shared pointers and offsets.
pub fn has_offsets(body: &Body) -> bool {
    body.values().any(|value| is_conversion(body, value))
}

fn global_of(body: &Body, pointer: Value) -> Option<GlobalId> {
    if let Imm::Global(global) = body[underlying_object(body, pointer)].imm { Some(global) } else { None }
}

/// The shared variables whose offsets these bodies may take, in order.
pub fn exposed_variables<'a>(module: &Module, bodies: impl Iterator<Item = &'a Body>) -> Vec<GlobalId> {
    let (mut named, mut exposed, mut has_unknown) = (Vec::new(), Vec::new(), false);
    for body in bodies {
        for user in body.placed() {
            body.for_each_use(user, |used| {
                named.extend(if let Imm::Global(global) = body[used].imm { Some(global) } else { None })
            });
            if body[user].op == Op::PtrToOffset {
                let global = global_of(body, body[user].args[0]);
                has_unknown |= global.is_none();
                exposed.extend(global);
            }
        }
    }
    let mut variables = if has_unknown { named } else { exposed };
    variables.retain(|&global| module[global].space == Space::Shared);
    // Dynamic shared memory comes last, since its size is open, and all its names are one variable.
    sort_by_number(&mut variables, |&global| {
        u64::from(module[global].is_dynamic_shared()) << 32 | u64::from(global.as_u32())
    });
    variables.dedup_by_key(|&mut global| (!module[global].is_dynamic_shared()).then_some(global));
    variables
}

/// Replaces `ptr_to_offset` and `offset_to_ptr`, given the [`exposed_variables`] of all the code that can run with it.
pub fn lower_offsets(module: &Module, body: &mut Body, variables: &[GlobalId]) {
    let mut end = 0u64;
    let windows = Vec::from_iter(variables.iter().map(|&global| {
        let start = (end + 1).next_multiple_of(WINDOW_ALIGN.max(module[global].align.into()));
        end = start + module[global].size.min(u32::MAX.into());
        Window { global, start }
    }));
    for value in body.values() {
        if !is_conversion(body, value) {
            continue;
        }
        let (inst, b) = (body[value], &mut Builder::before(body, value));
        let operand = b.resolve(inst.args[0]);
        let replacement = if inst.op == Op::OffsetToPtr {
            let pointer = to_pointer(b, operand, &windows);
            b.convert(Op::SpaceCast, inst.ty, pointer)
        } else {
            to_offset(module, b, operand, &windows)
        };
        body.replace(value, replacement);
    }
    body.resolve_aliases();
}

fn to_pointer(b: &mut Builder, offset: Value, windows: &[Window]) -> Value {
    let mut chosen = None;
    for &Window { global, start } in windows {
        let (base, distance) = (b.global_addr(Type::PTR, global), b.sub(offset, start as i64));
        let pointer = b.ptr_add(base, distance, 1);
        let is_here = b.icmp(IntCond::Sge, distance, 0);
        chosen = Some(chosen.map_or(pointer, |earlier| b.select(is_here, pointer, earlier)));
    }
    chosen.unwrap_or_else(|| b.constant(Type::PTR, 0))
}

fn to_offset(module: &Module, b: &mut Builder, pointer: Value, windows: &[Window]) -> Value {
    let same = |a: GlobalId, b: GlobalId| a == b || (module[a].is_dynamic_shared() && module[b].is_dynamic_shared());
    let known = global_of(b, pointer);
    let generic = b.convert(Op::SpaceCast, Type::PTR, pointer);
    let (address, mut offset) = (b.convert(Op::PtrToInt, Type::I64, generic), b.int(Type::I32, 0));
    for &Window { global, start } in
        windows.iter().filter(|window| known.is_none_or(|known| same(known, window.global)))
    {
        let base = b.global_addr(Type::PTR, global);
        let base = b.convert(Op::PtrToInt, Type::I64, base);
        let distance = b.sub(address, base);
        let low = b.resize_unsigned(Type::I32, distance);
        let here = b.add(low, start as i64);
        // The addresses of different variables, and null, are at least 4 GiB apart.
        let magnitude = b.unary(Op::Abs, distance);
        let is_here = b.icmp(IntCond::Ult, magnitude, 1 << 30);
        offset = if known.is_some() { here } else { b.select(is_here, here, offset) };
    }
    offset
}
