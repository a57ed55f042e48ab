//! Resolves pointers: each access comes to name a root and an index in it.
//!
//! A pointer that is derived in registers from the kernel's parameters and variables is a root's number and a 32-bit
//! offset. If its accesses can reach only one root, dead-code removal drops the number; else they switch among only
//! those that they can reach. Any other pointer is *opaque*: it has been an integer, so its address says where it is.

mod access;
mod addresses;
mod analysis;
mod arithmetic;
mod atomics;
mod copies;
mod derivation;
mod elements;
mod globals;
mod guard;
mod objects;
mod offset;
mod opaque;
mod placement;
mod points_to;
mod rewrite;
mod roots;
mod sweep;
mod views;

pub use analysis::Context;
pub use copies::source_of;
pub use globals::GlobalLayout;
pub use guard::{Guards, guard_foreign_pointers};

use super::abi::element_in;
use super::floats::opaque_zero;
use super::limits::Growth;
use super::program::{Home, Length, Root, RootData, Shader};
use crate::reflection::KernelInfo;
use crate::{Target, TargetOptions};
use access::Access;
use addresses::Addresses;
use analysis::{Analysis, Foreign, Site};
use derivation::Derivations;
use opaque::Decoder;
use placement::Placement;
use rewrite::{Pointer, Rewriter};
use views::{Views, pad_for_views};
use warpline_ir::scratch::{List, Table};
use warpline_ir::{Body, Builder, Diagnostic, EntityRef, Imm, Module, Op, Shape, Type, Value};

/// Leaves no pointer or slot in a body that has its [guards](guard_foreign_pointers) and no messages. Adds the shader's
/// roots, and their bindings to `info`. With `clamp`, every index stays within its root.
pub fn resolve(
    module: &Module,
    (shader, info): (&mut Shader, &mut KernelInfo),
    context: Context,
    layout: &mut GlobalLayout,
    guards: &Guards,
    clamp: bool,
) -> Result<(), Diagnostic> {
    let (Context { options, words, scratch }, func, body) = (context, shader.func, &mut shader.body);
    if !guards.is_empty() || options.uses_addresses() {
        layout.count_guarded_kernel().map_err(|error| error.at(module.symbol_place(func)))?;
    }
    let foreign = if options.uses_addresses() { Foreign::Followed } else { Foreign::Guarded(&guards.accesses) };
    let Analysis { cfg, users, objects, mut derivations, sites } =
        Analysis::new(module, body, context, layout, foreign);
    let accessed = sites.iter().map(|site| site.objects);
    let placement = Placement::new((module, body), &objects, accessed, options, layout, scratch);
    // So far every word was taken for the start of a binding, which made no difference to the targets.
    let is_start = |object| placement.has_own_binding(object);
    let is_cast = |word: Value| users.get(word).iter().any(|&user| body[user].op == Op::IntToPtr);
    if words.iter().any(|word| is_cast(word.value) && !objects.at(word.value).is_some_and(is_start)) {
        derivations = Derivations::new(body, &cfg, &objects, &is_start, scratch);
    }

    let opaque = sites.iter().filter(|site| site.leader.is_some()).map(|site| body[site.access].args[0]);
    let opaque = List::from_iter_in(opaque, scratch);
    let addresses = Addresses::compute(body, cfg.order(), opaque, (&objects, &placement, &derivations), scratch);
    let mut decoder = Decoder::new(&objects, &placement, &addresses, scratch);
    let mut rewriter = Rewriter::new(body, &objects, &placement, &derivations, scratch);
    rewriter.run(body, cfg.order());
    let mut guard_of = Table::new(0, None, scratch);
    guards.accesses.iter().zip(&guards.conditions).for_each(|(&access, &test)| guard_of[access] = Some(test));
    let accesses = scratch.alloc_slice_fill_iter(sites.iter().map(|site| {
        let mut roots = List::from_iter_in(site.objects.iter().filter_map(|&object| placement.root(object)), scratch);
        roots.sort_unstable();
        roots.dedup();
        let (pointer, address) = match site.leader {
            Some(_) => decoder.decode(body, site, &roots, guard_of[site.access]),
            None => (rewriter.parts(body, body[site.access].args[0]), Value::NONE),
        };
        Access { address, ..describe_access(body, site, pointer, roots.into_bump_slice(), options.target) }
    }));

    let usages = elements::summarize(body, accesses, placement.roots.len(), scratch);
    let describer = roots::Describer {
        module,
        params: &module[func].params,
        open_arrays: &shader.open_arrays,
        objects: &objects,
        placement: &placement,
        options,
    };
    for (root, plan) in placement.roots.iter() {
        let data = describer.describe(plan, &usages[root], info);
        shader.roots.push(data.map_err(|error| error.at(module.symbol_place(func)))?);
    }
    let mut views = Views::new(options, &placement, &shader.roots);
    for access in accesses.iter_mut().filter(|_| options.target == Target::SpirV) {
        access.views = scratch.alloc_slice_fill_iter(access.roots.iter().map(|&root| {
            let declared = describer.declared(&placement.roots[root]);
            views.choose(&mut shader.roots, (access, root), |best| {
                declared.map_or(Some(best), |it| element_in(it, best))
            })
        }));
    }
    pad_for_views(&shader.roots, info);
    let growth = Growth::of(body);
    for access in accesses.iter().rev() {
        if growth.is_excessive(body) {
            return Err(Growth::error(module, func));
        }
        if let Some(error) = unsupported_atomic(access, |root| &shader.roots[root], options) {
            return Err(module.locate(error, func, body, body.loc(access.value)));
        }
        access.lower(body, &shader.roots, |root| placement.roots[root].address as u32, clamp);
    }
    body.resolve_aliases();
    body.slots.clear();
    Ok(())
}

fn describe_access<'a>(body: &Body, site: &Site, pointer: Pointer, roots: &'a [Root], target: Target) -> Access<'a> {
    let (Site { access: value, is_copy, leader, .. }, inst) = (*site, body[site.access]);
    let offset = pointer.offset.advanced(inst.mem().offset.into());
    let (ty, is_copy) = match inst.op {
        // A matrix asks nothing of its root, as a copy of whole vectors does not.
        Op::MatrixLoad | Op::MatrixStore => (Type::I32.with_lanes(4).unwrap_or_default(), true),
        op if op.shape() == Shape::Store => (body.ty(inst.args[1]), is_copy),
        _ => (inst.ty, is_copy),
    };
    let align = offset.align(derivation::MAX_UNIT).max(inst.mem().align());
    let pointer = Pointer { offset, ..pointer };
    Access {
        value,
        inst,
        ty,
        pointer,
        is_opaque: leader.is_some(),
        align,
        roots,
        views: roots,
        address: Value::NONE,
        is_copy,
        target,
    }
}

/// Makes the address of each load seem to differ between lanes. A driver that would load from one address for all, even
/// where none of them runs, then loads only for those that do.
pub fn spread_addresses(shader: &mut Shader) {
    let is_addressed = |root| matches!(shader.home(root), Home::Addresses);
    let is_load = |&value: &Value| {
        shader.body[value].op == Op::ElemLoad && shader.root_of(&shader.body[value]).is_some_and(is_addressed)
    };
    let (loads, body) = (Vec::from_iter(shader.body.placed().filter(is_load)), &mut shader.body);
    if loads.is_empty() {
        return;
    }
    let b = &mut Builder::before(body, body.first(body.entry()).unwrap_or_default());
    let thread = b.op(Op::LocalIndex, Type::I32, &[], Imm::None);
    let zero = opaque_zero(b, thread);
    let zero = b.convert(Op::ZExt, Type::I64, zero);
    for load in loads {
        let b = &mut Builder::before(body, load);
        b[load].args[0] = b.or(b[load].args[0], zero);
    }
}

/// Brings constant indexes within their roots. One that is outside is never used in a valid run, but validators
/// refuse it even in code that is never reached.
pub fn clamp_constant_indexes(shader: &mut Shader) {
    let body = &mut shader.body;
    for value in body.values() {
        if let Imm::Element { root, .. } = body[value].imm
            && body.is_placed(value)
            && let Some(&index) = body.operands(value).first().filter(|&&index| body.ty(index) == Type::I32)
            && let Some(index) = body.as_const(index)
            && let Some(root) = shader.roots.get(Root::new(root as usize))
        {
            let length = if let Length::Fixed(length) = root.length { length } else { 1 << 31 };
            if index >= length.into() {
                body[value].args[0] = body.int(Type::I32, 0);
            }
        }
    }
}

fn unsupported_atomic<'r>(
    access: &Access,
    root: impl Fn(Root) -> &'r RootData,
    options: &TargetOptions,
) -> Option<Diagnostic> {
    if !access.is_atomic() || !access.views.iter().any(|&id| root(id).atomic) {
        return None;
    }
    if access.ty.bytes() == 8 && !(options.profile.i64 && options.profile.i64_atomics) {
        let message = format!("this {} device has no 64-bit atomics (i64-atomics)", options.target.name());
        return Some(
            Diagnostic::error(message)
                .help("use 32-bit atomics, or only sums whose results are unused, or a profile with i64 atomics"),
        );
    }
    (access.align < access.ty.bytes()).then(|| {
        Diagnostic::error("this atomic access is not aligned to its size").help("align the variable to its own size")
    })
}
