//! Resolves pointers: each becomes a tag that names a root and an offset in it, and each access names its root.
//!
//! An access that can reach only one root needs no tag, and dead-code removal drops it. One that can reach several
//! switches among only those.

mod access;
mod arithmetic;
mod atomics;
mod copies;
mod derivation;
mod elements;
mod guard;
mod objects;
mod offset;
mod placement;
mod points_to;
mod rewrite;
mod roots;
mod sweep;

pub use copies::source_of;
pub use guard::{guard_host_pointers, guard_strays};

use super::abi::{StateLayout, Word};
use super::program::{Length, Root, RootData, Shader};
use crate::reflection::KernelInfo;
use crate::{Target, TargetOptions};
use access::{Access, is_access};
use guard::Stray;
use objects::{Object, Objects};
use placement::Placement;
use points_to::Targets;
use rewrite::{Pointer, Rewriter};
use warpline_ir::analysis::{Cfg, remove_unreachable_blocks, users};
use warpline_ir::scratch::{Bump, List};
use warpline_ir::{Body, Builder, Diagnostic, Dispatch, EntityRef, Imm, Inst, Module, Op, Shape, Space, Type, Value};

/// What resolving one kernel takes, beside the kernel.
pub struct Resolver<'a> {
    pub module: &'a Module,
    pub options: &'a TargetOptions,
    /// The parameter words that may be addresses.
    pub words: &'a [Word],
    /// Whether to keep every index within its root.
    pub clamp: bool,
    /// Whether the strays of an earlier run are guarded.
    pub is_guarded: bool,
    pub scratch: &'a Bump,
}

/// Whether this is a switch whose arms each read an object as their own kind, though only one of them is taken.
fn has_untaken_arms(dispatch: Dispatch) -> bool {
    matches!(dispatch, Dispatch::Callees | Dispatch::States)
}

/// An access, before its pointer is rewritten.
#[derive(Clone, Copy)]
struct Site<'a> {
    value: Value,
    objects: Targets<'a>,
    is_copy: bool,
}

impl Resolver<'_> {
    /// Leaves no pointer or slot in a body that has no parameters, calls, messages or bulk memory operations. Adds
    /// the shader's roots, and their bindings to `info`.
    ///
    /// If it returns any strays, it has resolved nothing: they must be [guarded](guard_strays) for a second run.
    pub fn run(
        &self,
        shader: &mut Shader,
        info: &mut KernelInfo,
        state: &mut StateLayout,
    ) -> Result<Vec<Stray>, Diagnostic> {
        let Self { module, options, is_guarded, scratch, .. } = *self;
        let (func, body) = (shader.func, &mut shader.body);
        let cfg = Cfg::new(body, scratch);
        remove_unreachable_blocks(body, &cfg);
        move_pointers_as_integers(body);

        let users = users(body, scratch);
        let objects = Objects::collect(module, body, self.words, &users, scratch);
        let work = &mut sweep::Sweep::new(body, cfg.order(), scratch);
        let mut derivations = derivation::trace(body, &users, |word| objects.at(word).is_some(), work, scratch);
        let input =
            points_to::Input { module, body, objects: &objects, users: &users, derivations: &derivations, is_guarded };
        let targets = points_to::solve(input, work, scratch);
        let (mut sites, mut strays) = (List::new_in(scratch), Vec::new());
        let insts = cfg.order().iter().flat_map(|&block| body.insts(block));
        for value in insts.filter(|&value| is_access(body[value].op)) {
            let mut reached = self.reached(body, value, targets[body[value].args[0]], &objects);
            if reached.contains(&Object::FOREIGN) {
                if !is_guarded {
                    strays.push(Stray { access: value, may_be_own: reached.len() > 1 });
                } else if module.dispatches_around(func, body, body.loc(value)).any(has_untaken_arms) {
                    // Its guard traps if the arm is ever taken. The foreign object sorts first.
                    reached = &reached[1..];
                } else {
                    return Err(module.locate(foreign_pointer(options), func, body, body.loc(value)));
                }
            }
            sites.push(Site { value, objects: reached, is_copy: copies::is_copy(body, &users, value) });
        }
        if !strays.is_empty() {
            return Ok(strays);
        }

        let placement =
            Placement::new((module, body), &objects, sites.iter().map(|site| site.objects), options, state, scratch);
        // So far every word was taken for the start of a buffer, which made no difference to the targets.
        let is_start = |word| objects.at(word).is_some_and(|object| placement.has_own_binding(object));
        if self.words.iter().any(|word| !is_start(word.value) && is_cast_to_pointer(body, users.get(word.value))) {
            derivations = derivation::trace(body, &users, is_start, work, scratch);
        }
        let mut rewriter = Rewriter::new(body, &objects, &placement, &derivations, scratch);
        rewriter.run(body, cfg.order());

        let accesses = scratch.alloc_slice_fill_iter(sites.iter().map(|site| {
            let mut roots =
                List::from_iter_in(site.objects.iter().filter_map(|&object| placement.root(object)), scratch);
            roots.sort_unstable();
            roots.dedup();
            let pointer = rewriter.parts(body, body[site.value].args[0]);
            describe_access(body, site, pointer, roots.into_bump_slice(), options.target)
        }));
        let usages = elements::survey(body, accesses, placement.roots.len(), scratch);
        let describer = roots::Describer {
            module,
            params: &module[func].params,
            objects: &objects,
            placement: &placement,
            options,
        };
        for (root, plan) in placement.roots.iter() {
            let data = describer.describe(plan, &usages[root], info);
            shader.roots.push(data.map_err(|error| error.at(module.symbol_place(func)))?);
        }
        for access in accesses.iter().rev() {
            if let Some(error) = unsupported_atomic(access, |root| &shader.roots[root], options) {
                return Err(module.locate(error, func, body, body.loc(access.value)));
            }
            access.lower(body, |root| (&shader.roots[root], placement.roots[root].tag), self.clamp);
        }
        body.resolve_aliases();
        body.slots.clear();
        Ok(Vec::new())
    }

    /// Those of a pointer's targets that an access through it can reach.
    fn reached<'t>(&'t self, body: &Body, access: Value, targets: Targets<'t>, objects: &Objects) -> Targets<'t> {
        let inst = body[access];
        let space = if inst.op == Op::UniformLoad { Some(Space::Shared) } else { body.ty(inst.args[0]).space() };
        // A shader's cluster is its one workgroup.
        let space = if space == Some(Space::Cluster) { Some(Space::Shared) } else { space };
        let (space, writes) = (space.unwrap_or(Space::Generic), inst.op.shape() != Shape::Load);
        let admitted = |object: &Object| objects.admits(self.module, *object, space, writes);
        if targets.iter().all(admitted) {
            return targets;
        }
        List::from_iter_in(targets.iter().copied().filter(admitted), self.scratch).into_bump_slice()
    }
}

fn is_cast_to_pointer(body: &Body, users: &[Value]) -> bool {
    users.iter().any(|&user| body[user].op == Op::IntToPtr)
}

fn describe_access<'a>(body: &Body, site: &Site, pointer: Pointer, roots: &'a [Root], target: Target) -> Access<'a> {
    let (Site { value, is_copy, .. }, inst) = (*site, body[site.value]);
    let offset = pointer.offset.advanced(inst.mem().offset.into());
    let ty = if inst.op.shape() == Shape::Store { body.ty(inst.args[1]) } else { inst.ty };
    let align = offset.align(derivation::MAX_UNIT).max(inst.mem().align());
    Access { value, inst, ty, pointer: Pointer { offset, ..pointer }, align, roots, is_copy, target }
}

/// Makes loads, stores and atomics move `i64` in place of pointers, so that only casts make pointers from
/// data. Drops lifetime markers, which shaders have no use for.
fn move_pointers_as_integers(body: &mut Body) {
    for value in body.values() {
        let inst = body[value];
        match inst.op.shape() {
            _ if !body.is_placed(value) => continue,
            Shape::Lifetime => {
                body.remove(value);
                continue;
            }
            // An offset from null is how LLVM spells a cast that keeps no object.
            Shape::PtrAdd if body.as_const(inst.args[0]) == Some(0) => {
                let b = &mut Builder::before(body, value);
                let steps = b.resize_signed(Type::I64, inst.args[1]);
                let address = if inst.number() == 1 { steps } else { b.mul(steps, i64::from(inst.number())) };
                body[value] = Inst::new(Op::IntToPtr, inst.ty, &[address]);
                continue;
            }
            _ if is_access(inst.op) => {}
            _ => continue,
        }
        for position in 1..body.operands(value).len() {
            let operand = body.operands(value)[position];
            if body.ty(operand).is_ptr() {
                let address = Builder::before(body, value).convert(Op::PtrToInt, Type::I64, operand);
                body.operands_mut(value)[position] = address;
            }
        }
        if inst.ty.is_ptr() {
            let address = body.duplicate(value);
            body[address].ty = Type::I64;
            body.insert_before(value, address);
            body[value] = Inst::new(Op::IntToPtr, inst.ty, &[address]);
        }
    }
}

/// Brings constant indexes within their roots. One that is outside is never used in a valid run, but validators
/// refuse it even in code that is never reached.
pub fn clamp_constant_indexes(shader: &mut Shader) {
    let body = &mut shader.body;
    for value in body.values() {
        if let Imm::Element { root, .. } = body[value].imm
            && body.is_placed(value)
            && let Some(index) = body.operands(value).first().and_then(|&index| body.as_const(index))
            && let Some(root) = shader.roots.get(Root::new(root as usize))
        {
            let length = if let Length::Fixed(length) = root.length { length } else { 1 << 31 };
            if index >= length.into() {
                body[value].args[0] = body.int(Type::I32, 0);
            }
        }
    }
}

fn foreign_pointer(options: &TargetOptions) -> Diagnostic {
    Diagnostic::error(format!(
        "this pointer was stored by the host or made from a plain number, and {} can only follow pointers that come \
         from the kernel's parameters and variables",
        options.target.name()
    ))
    .help("pass each buffer as a parameter and store indexes in place of pointers, or compile for PTX")
}

fn unsupported_atomic<'r>(
    access: &Access,
    root: impl Fn(Root) -> &'r RootData,
    options: &TargetOptions,
) -> Option<Diagnostic> {
    if !access.is_atomic() || !access.roots.iter().any(|&id| root(id).atomic) {
        return None;
    }
    if access.ty.bytes() == 8 && !(options.profile.i64 && options.profile.i64_atomics) {
        let message = format!("this {} device has no 64-bit atomics (i64-atomics)", options.target.name());
        return Some(Diagnostic::error(message).help("use 32-bit atomics, or a profile with i64 atomics"));
    }
    (access.align < access.ty.bytes()).then(|| {
        Diagnostic::error("this atomic access is not aligned to its size").help("align the variable to its own size")
    })
}
