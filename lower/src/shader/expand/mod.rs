//! Rewrites operations that no shader target has in terms of those that they do have, before pointers are resolved.

mod orders;
mod packing;
mod primitives;
mod private_globals;
mod subgroups;

pub use orders::drop_idle_fences;
pub use packing::pack_narrow_vectors;
pub use primitives::lower_primitives;
pub use private_globals::initialize_private_globals;

use crate::TargetOptions;
use crate::common::{for_each_from_last, is_subgroup_op};
use crate::reflection::KernelInfo;
use warpline_ir::scratch::Bump;
use warpline_ir::{Axis, Body, Diagnostic, Diagnostics, Flags, FuncId, Imm, Module, Op, Traits, Type};

fn is_lowered_by_passes(op: Op) -> bool {
    use Op::*;
    matches!(op, Raise | Alloc | TryAlloc | AllocSize | Free | StackAlloc | StackSave | StackRestore | KernelState)
}

/// Reports all that the target cannot do at all, and records the subgroup size that the code assumes.
pub fn check(
    module: &Module,
    (func, body): (FuncId, &Body),
    options: &TargetOptions,
    info: &mut KernelInfo,
) -> Result<(), Diagnostics> {
    let (target, profile) = (options.target.name(), &options.profile);
    let mut errors = Diagnostics::default();
    let (mut first_subgroup_op, mut first_of_32_lanes) = (None, None);
    for value in body.placed() {
        let inst = &body[value];
        let error = match inst.op {
            Op::Asm => Diagnostic::error(format!(
                "this inline PTX has an unknown instruction, and cannot be compiled to {target}"
            ))
            .help("use an intrinsic or plain code in its place, or compile for PTX"),
            Op::PtrToOffset | Op::OffsetToPtr => {
                Diagnostic::error(format!("{target} has no tensor memory")).help("compile for PTX")
            }
            _ if let Imm::Intrinsic(id) = inst.imm => primitives::refusal(id, target),
            op if op.has(Traits::COROUTINE) || is_lowered_by_passes(op) => {
                Diagnostic::error(format!("`{op}` must be lowered before a module is compiled to {target}"))
                    .help("compile the module with `Compiler`, which runs the steps that do so")
            }
            op => {
                if is_subgroup_op(op) {
                    first_subgroup_op = first_subgroup_op.or(Some(value));
                    first_of_32_lanes = first_of_32_lanes.or(inst.flags.contains(Flags::WARP32).then_some(value));
                }
                continue;
            }
        };
        errors.push(module.locate(error, func, body, body.loc(value)));
    }
    let at = |error, value: Option<_>| module.locate(error, func, body, value.map(|v| body.loc(v)).unwrap_or_default());
    if first_subgroup_op.is_some() && !profile.subgroups {
        let error = Diagnostic::error(format!("this {target} device has no subgroup operations"));
        errors.push(at(error.help("exchange the values through shared memory"), first_subgroup_op));
    }
    let assumed = first_of_32_lanes.map(|_| 32).or(info.subgroup_size);
    if let Some(assumed) = assumed
        && let Some(actual) = profile.subgroup_size.into_iter().chain(info.subgroup_size).find(|&size| size != assumed)
    {
        let error = format!("this code assumes a subgroup size of {assumed}, but here it is {actual}");
        let help = format!("write it for any subgroup size, or use a device with {assumed} lanes");
        errors.push(at(Diagnostic::error(error).help(help), first_of_32_lanes));
    }
    info.subgroup_size = assumed;
    errors.into_result()
}

/// Leaves only relaxed atomics and plain subgroup operations, and folds the sizes that `info` fixes.
pub fn run(body: &mut Body, options: &TargetOptions, info: &KernelInfo, scratch: &Bump) {
    orders::separate_fences(body, scratch);
    let lanes = info.subgroup_size.or(options.profile.subgroup_size);
    for_each_from_last(
        body,
        |inst| inst.op == Op::GroupSize || is_subgroup_op(inst.op),
        |body, value| {
            let fixed = |axis: Axis| info.workgroup_size.get(axis as usize).filter(|size| size.is_fixed());
            let size = match (body[value].op, body[value].imm) {
                (Op::GroupSize, Imm::Axis(axis)) => fixed(axis).map(|size| size.value),
                (Op::SubgroupSize, _) => lanes,
                _ => return subgroups::expand(body, value, lanes, options.target),
            };
            if let Some(size) = size {
                let size = body.int(Type::I32, size.into());
                body.replace(value, size);
            }
        },
    );
    body.resolve_aliases();
}
