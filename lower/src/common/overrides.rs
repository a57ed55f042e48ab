//! What a target cannot leave to the host's overrides is computed from them in the kernel.

use crate::{Target, TargetOptions, describe};
use warpline_ir::analysis::for_each_reference;
use warpline_ir::rewrite::*;
use warpline_ir::{
    Builder, Diagnostic, EntityRef, Expression, FuncId, Function, Global, IntCond, Linkage, Module, Op, Operator,
    OverrideKind, Param, Role, Space, Symbol, Term, Terms, Type, Value,
};

/// What [`Role::Array`] promises.
const ARRAY_ALIGN: u32 = 16;
/// CUDA's limit on a thread's memory.
const MAX_PRIVATE_BYTES: u32 = 512 << 10;

/// Whether a target can declare an array in this space with a length that overrides decide.
fn can_size(target: Target, space: Option<Space>) -> bool {
    target == Target::SpirV || target == Target::Wgsl && space == Some(Space::Shared)
}

/// Removes the parameters that the target cannot declare. Only WGSL can derive an override's default from others.
/// Arrays that a target cannot size are laid end to end: shared ones in dynamic shared memory, and private ones in a
/// slot that has room for their default sizes and `stack_bytes` more.
pub fn compute_overrides(module: &mut Module, options: &TargetOptions) -> Result<(), Diagnostic> {
    for func in Vec::from_iter(module.kernels().filter(|&func| module[func].interface.is_some())) {
        if options.target != Target::Wgsl {
            derive_defaults(&mut module[func]);
        }
        if !can_size(options.target, Some(Space::Shared)) {
            place_shared_arrays(module, func)?;
        }
        if !can_size(options.target, Some(Space::Private)) {
            place_private_arrays(module, func, options.stack_bytes)?;
        }
    }
    Ok(())
}

/// Writes a kernel's terms as code, from its override parameters. `b` is at the start of its body.
pub fn build_terms(b: &mut Builder, params: &[Param], terms: &Terms) -> Vec<Value> {
    terms.build(b, |b, id, _| {
        let is_it = |param: &Param| matches!(param.role, Some(Role::Override(it)) if it.id == id);
        let position = params.iter().position(is_it).unwrap_or_default();
        match params[position].role {
            Some(Role::Override(it)) if it.kind == OverrideKind::Bool => b.icmp(IntCond::Ne, b.arg(position), 0),
            _ => b.arg(position),
        }
    })
}

/// Replaces each parameter for which `replacement` has a value, given those of the terms, and removes it.
fn replace_params(
    function: &mut Function,
    mut replacement: impl FnMut(&mut Builder, usize, &[Value]) -> Option<Value>,
) -> Vec<Value> {
    let Function { params, interface, body, .. } = function;
    let entry = body.entry();
    let b = &mut Builder::before(body, body.first(entry).unwrap_or_default());
    let values = build_terms(b, params, &interface.get_or_insert_default().terms);
    let replacements = Vec::from_iter((0..params.len()).map(|position| replacement(b, position, &values)));
    let old = body.params(entry).to_vec();
    body.retain_params(entry, |position| replacements[position].is_none());
    for (&param, new) in old.iter().zip(&replacements) {
        new.iter().for_each(|&new| body.replace(param, new));
    }
    body.resolve_aliases();
    let mut is_kept = replacements.iter().map(Option::is_none);
    params.retain(|_| is_kept.next().unwrap_or(true));
    values
}

fn derive_defaults(function: &mut Function) {
    let defaults = Vec::from_iter(function.params.iter().map(|param| match param.role {
        Some(Role::Override(it)) => it.derived.map(|term| (it.id, term)),
        _ => None,
    }));
    if defaults.iter().all(Option::is_none) {
        return;
    }
    let terms = &mut function.interface_mut().terms;
    for (_, kind, expression) in std::mem::take(terms).iter() {
        let default = defaults.iter().flatten().find(|(id, _)| expression == Expression::Override(*id));
        terms.push(kind, default.map_or(expression, |&(_, term)| copy_of(kind, term)));
    }
    replace_params(function, |b, position, values| {
        let value = values[defaults[position]?.1.index()];
        Some(if b.ty(value) == Type::I1 { b.convert(Op::ZExt, Type::I32, value) } else { value })
    });
}

fn copy_of(kind: OverrideKind, term: Term) -> Expression {
    if kind == OverrideKind::Bool { Expression::Binary(Operator::Or, term, term) } else { Expression::Convert(term) }
}

/// The offset of each parameter that is an array in `space`, and the size of them all; `None` if there are none.
fn lay_out(function: &mut Function, space: Space) -> Option<(Vec<Option<Term>>, Term)> {
    let size_of = |param: &Param| match param.role {
        Some(Role::Array { bytes, .. }) if param.ty.space() == Some(space) => Some(bytes),
        _ => None,
    };
    function.params.iter().find_map(size_of)?;
    let terms = &mut function.interface.as_mut()?.terms;
    let [mut end, slack, mask] =
        [0, ARRAY_ALIGN - 1, !(ARRAY_ALIGN - 1)].map(|bits| terms.push(OverrideKind::U32, Expression::Number(bits)));
    let mut apply = |operator, a, b| terms.push(OverrideKind::U32, Expression::Binary(operator, a, b));
    let offsets = Vec::from_iter(function.params.iter().map(|param| {
        let padded = apply(Operator::Add, size_of(param)?, slack);
        let bytes = apply(Operator::And, padded, mask);
        let next = apply(Operator::Add, end, bytes);
        Some(std::mem::replace(&mut end, next))
    }));
    Some((offsets, end))
}

fn place_shared_arrays(module: &mut Module, func: FuncId) -> Result<(), Diagnostic> {
    let Some((offsets, bytes)) = lay_out(&mut module[func], Space::Shared) else { return Ok(()) };
    if reaches_dynamic_shared(module, func) {
        let error = "this kernel has dynamic shared memory, and also a shared array that an override sizes";
        return Err(Diagnostic::error(error)
            .at(module.symbol_place(func))
            .help("fix the override with `Options::specializations`"));
    }
    let name = module.unused_name("arrays");
    let memory = module.add_global(Global::new(name, Linkage::Declaration, Space::Shared, 0, ARRAY_ALIGN));
    module[func].interface_mut().dynamic_shared_bytes = Some(bytes);
    replace_params(&mut module[func], |b, position, values| {
        let (offset, base) = (values[offsets[position]?.index()], b.global_addr(Type::ptr(Space::Shared), memory));
        Some(b.ptr_add(base, offset, 1))
    });
    Ok(())
}

fn reaches_dynamic_shared(module: &Module, kernel: FuncId) -> bool {
    let (mut work, mut seen) = (vec![Symbol::Func(kernel)], rustc_hash::FxHashSet::default());
    while let Some(symbol) = work.pop() {
        match symbol {
            Symbol::Func(func) if seen.insert(func) => {
                for_each_reference(&module[func].body, |symbol, _, _| work.push(symbol));
            }
            Symbol::Global(global) if module[global].is_dynamic_shared() => return true,
            _ => {}
        }
    }
    false
}

fn place_private_arrays(module: &mut Module, func: FuncId, stack_bytes: u32) -> Result<(), Diagnostic> {
    let Some((offsets, bytes)) = lay_out(&mut module[func], Space::Private) else { return Ok(()) };
    let by_default = describe::default_terms(&module[func])[bytes.index()].unwrap_or(0);
    if by_default > MAX_PRIVATE_BYTES {
        let error = format!("this kernel's private arrays take {by_default} bytes, and a thread can have 512 KiB");
        return Err(Diagnostic::error(error).at(module.symbol_place(func)).help("put them in a buffer"));
    }
    let room = by_default.saturating_add(stack_bytes).min(MAX_PRIVATE_BYTES);
    let message = module.intern(&format!(
        "with these overrides the private arrays take %u bytes, and {room} fit; specialise them, or raise `stack_bytes`"
    ));
    let function = &mut module[func];
    let first = function.body.first(function.body.entry()).unwrap_or_default();
    let slot = function.body.slots.push(warpline_ir::Layout { size: room, align: ARRAY_ALIGN });
    let values = replace_params(function, |b, position, values| {
        let (offset, base) = (values[offsets[position]?.index()], b.slot_addr(Type::ptr(Space::Private), slot));
        Some(b.ptr_add(base, offset, 1))
    });
    let needed = function.body.resolve(values[bytes.index()]);
    let (mut b, fits) = Builder::split_before(&mut function.body, first);
    let (has_room, overflows) = (b.icmp(IntCond::Ule, needed, i64::from(room)), b.add_block());
    b.branch(has_room, fits, overflows);
    b.switch_to(overflows);
    b.trap(message, &[needed]);
    Ok(())
}
