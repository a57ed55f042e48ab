//! Rewrites operations that no shader target has in terms of those that they do have, before pointers are resolved.

mod matrices;
mod orders;
mod packing;
mod primitives;
mod private_globals;
mod subgroups;
mod wide_atomics;
mod zeroing;

pub use matrices::lower_matrices;
pub use orders::drop_idle_fences;
pub use packing::pack_narrow_vectors;
pub use primitives::lower_primitives;
pub use private_globals::initialize_private_globals;
pub use subgroups::Reduction;
pub use zeroing::drop_first_zeroing;

use super::subgroups::{MAX_EMULATED_LANES, needs_emulation};
use crate::TargetOptions;
use crate::common::{for_each_from_last, is_subgroup_op};
use crate::reflection::KernelInfo;
use warpline_ir::scratch::Bump;
use warpline_ir::{Axis, Body, Diagnostic, Diagnostics, Flags, FuncId, Imm, Module, Op, Traits, Type, intrinsic};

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
            _ if let Imm::Asm { template, .. } = inst.imm => {
                let code = intrinsic::quote_ptx(&module[template]);
                Diagnostic::error(format!(
                    "the inline PTX {code} has an unknown instruction, and cannot be compiled to {target}"
                ))
                .help("use an intrinsic or plain code in its place, or compile for PTX")
            }
            Op::PtrToOffset | Op::OffsetToPtr => {
                Diagnostic::error(format!("{target} has no tensor memory")).help("compile for PTX")
            }
            _ if let Imm::Intrinsic(id) = inst.imm => primitives::refusal(id, target),
            op if op.has(Traits::COROUTINE) || is_lowered_by_passes(op) => {
                Diagnostic::error(format!("`{op}` must be lowered before a module is compiled to {target}"))
                    .help("compile the module with `Compiler`, which runs the steps that do so")
            }
            op => {
                if matches!(op, Op::MatrixLoad | Op::MatrixStore | Op::MatrixProduct) {
                    first_of_32_lanes = first_of_32_lanes.or(Some(value));
                } else if is_subgroup_op(op) {
                    first_subgroup_op = first_subgroup_op.or(Some(value));
                    first_of_32_lanes = first_of_32_lanes.or(inst.flags.contains(Flags::WARP32).then_some(value));
                }
                continue;
            }
        };
        errors.push(module.locate(error, func, body, body.loc(value)));
    }
    let at = |error, value: Option<_>| module.locate(error, func, body, value.map(|v| body.loc(v)).unwrap_or_default());
    let assumed = first_of_32_lanes.map(|_| 32).or(info.subgroup_size);
    if let Some((assumed, stated)) = assumed.zip(info.subgroup_size).filter(|(assumed, stated)| assumed != stated) {
        let error = format!("this code assumes a subgroup size of {assumed}, but its kernel states {stated}");
        errors.push(at(Diagnostic::error(error).help("write it for any subgroup size"), first_of_32_lanes));
    }
    let can_emulate = info.stage.is_none() && assumed.is_none_or(|lanes| lanes <= MAX_EMULATED_LANES);
    if first_subgroup_op.is_some() && needs_emulation(profile, assumed) && !can_emulate {
        let error = Diagnostic::error(format!("this {target} device lacks the subgroups that this code needs"));
        let help = format!("only a compute stage can do without, and only for up to {MAX_EMULATED_LANES} lanes");
        errors.push(at(error.help(help), first_subgroup_op));
    }
    info.subgroup_size = assumed;
    errors.into_result()
}

/// Leaves only relaxed atomics and plain subgroup operations, and folds the sizes that `info` fixes.
pub fn run(body: &mut Body, options: &TargetOptions, info: &KernelInfo, scratch: &Bump) {
    orders::separate_fences(body, scratch);
    if !(options.profile.i64 && options.profile.i64_atomics) {
        wide_atomics::split(body, scratch);
    }
    let own = if options.profile.subgroups { options.profile.subgroup_size } else { Some(MAX_EMULATED_LANES) };
    let lanes = info.subgroup_size.or(own);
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
