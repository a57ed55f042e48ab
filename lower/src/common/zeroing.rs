//! Zeroing shared memory at the start of a kernel, for the targets that do not do it themselves.

use super::overrides::build_terms;
use warpline_ir::analysis::for_each_reference;
use warpline_ir::scratch::sort_by_number;
use warpline_ir::{
    Axis, Body, Builder, EntityRef, FuncId, GlobalId, Init, IntCond, Module, Op, Param, Role, SecondaryMap, Space,
    Symbol, Term, Type, Value,
};

/// Makes each kernel clear the zero-initialised shared arrays that it has or reaches. Globals then have no contents.
pub fn zero_shared_memory(module: &mut Module) {
    let is_zeroed = |&id: &GlobalId| module[id].space == Space::Shared && module[id].init == Init::Zero;
    let zeroed = Vec::from_iter(module.globals().keys().filter(is_zeroed));
    let has_arrays = |kernel: FuncId| module[kernel].params.iter().any(|param| zeroed_array(param).is_some());
    if zeroed.is_empty() && !module.kernels().any(has_arrays) {
        return;
    }
    let mut reached_by = (SecondaryMap::<FuncId, FuncId>::new(), SecondaryMap::<GlobalId, FuncId>::new());
    for kernel in Vec::from_iter(module.kernels()) {
        let (mut work, mut own) = (vec![Symbol::Func(kernel)], Vec::new());
        while let Some(symbol) = work.pop() {
            match symbol {
                Symbol::Func(func) if std::mem::replace(&mut reached_by.0[func], kernel) != kernel => {
                    for_each_reference(&module[func].body, |symbol, _, _| work.push(symbol));
                }
                Symbol::Global(id) if std::mem::replace(&mut reached_by.1[id], kernel) != kernel => {
                    work.extend(module[id].relocs.iter().map(|reloc| reloc.target));
                    own.extend(zeroed.binary_search(&id).map(|_| id));
                }
                _ => {}
            }
        }
        if !own.is_empty() || module[kernel].params.iter().any(|param| zeroed_array(param).is_some()) {
            sort_by_number(&mut own, |global| global.as_u32());
            module.with_body(kernel, |module, body| clear(module, kernel, body, &own));
        }
    }
    zeroed.into_iter().for_each(|id| module[id].init = Init::Undefined);
}

/// The size of an open array that starts as zero.
fn zeroed_array(param: &Param) -> Option<Term> {
    if let Some(Role::Array { bytes, zeroed: true }) = param.role { Some(bytes) } else { None }
}

/// The threads take turns at the words of each global and open array, and then meet.
fn clear(module: &Module, kernel: FuncId, body: &mut Body, globals: &[GlobalId]) {
    let start = body.first(body.entry()).unwrap_or_default();
    let (mut b, rest) = Builder::split_before(body, start);
    let function = &module[kernel];
    let [thread, threads] = place_in_workgroup(&mut b, function.kernel.and_then(|kernel| kernel.workgroup_size));
    let mut ranges = Vec::from_iter(globals.iter().map(|&id| {
        let unit = if module[id].size.is_multiple_of(4) && module[id].align >= 4 { Type::I32 } else { Type::I8 };
        let count = b.int(Type::I32, (module[id].size / u64::from(unit.bytes())) as i64);
        (b.global_addr(Type::ptr(Space::Shared), id), unit, count)
    }));
    let mut terms = None;
    for (position, param) in function.params.iter().enumerate() {
        if let Some((bytes, interface)) = zeroed_array(param).zip(function.interface.as_ref()) {
            let terms = terms.get_or_insert_with(|| build_terms(&mut b, &function.params, &interface.terms));
            // Every target rounds such an array up to whole words.
            let padded = b.add(terms[bytes.index()], 3);
            ranges.push((b.arg(position), Type::I32, b.lshr(padded, 2)));
        }
    }
    for (base, unit, count) in ranges {
        let [test, repeat, done] = [(); 3].map(|()| b.add_block());
        let index = b.add_param(test, Type::I32);
        b.jump(test, &[thread]);
        b.switch_to(test);
        let is_inside = b.icmp(IntCond::Ult, index, count);
        b.branch(is_inside, repeat, done);
        b.switch_to(repeat);
        let zero = b.int(unit, 0);
        let (pointer, next) = (b.ptr_add(base, index, unit.bytes()), b.add(index, threads));
        b.store(pointer, zero);
        b.jump(test, &[next]);
        b.switch_to(done);
    }
    b.barrier();
    b.jump(rest, &[]);
}

/// A thread's number and the number of threads, with one more dimension.
fn outer_axis(b: &mut Builder, [thread, threads]: [Value; 2], own: Value, side: Value) -> (Value, Value) {
    let before = b.mul(own, threads);
    (b.add(before, thread), b.mul(threads, side))
}

/// A thread's place in its workgroup, row by row, and how many threads that has. `fixed` is its size, if that is known.
pub fn place_in_workgroup(b: &mut Builder, fixed: Option<[u32; 3]>) -> [Value; 2] {
    let (mut thread, mut threads) = (b.int(Type::I32, 0), b.int(Type::I32, 1));
    for axis in Axis::ALL.iter().copied().filter(|&axis| fixed.is_none_or(|size| size[axis as usize] != 1)) {
        let side = match fixed {
            Some(size) => b.int(Type::I32, size[axis as usize].into()),
            None => b.grid_index(Op::GroupSize, axis),
        };
        let own = b.grid_index(Op::LocalId, axis);
        let is_first = b.as_const(threads) == Some(1);
        (thread, threads) = if is_first { (own, side) } else { outer_axis(b, [thread, threads], own, side) };
    }
    [thread, threads]
}
