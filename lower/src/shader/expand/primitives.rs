//! What asks something of the machine that a shader can still do: some intrinsics, and offsets into shared memory.

use crate::TargetOptions;
use crate::common::for_each_from_last;
use warpline_ir::analysis::use_counts;
use warpline_ir::intrinsic::{self, Primitive};
use warpline_ir::rewrite::*;
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Builder, Diagnostic, FuncId, Intrinsic, Module, Type};
use warpline_passes::{opt, windows};

/// Requires a kernel's body with no calls. It may leave unreachable blocks.
pub fn lower_primitives(module: &Module, (func, body): (FuncId, &mut Body), options: &TargetOptions, scratch: &Bump) {
    if windows::has_offsets(body) {
        windows::lower_offsets(module, body, &windows::exposed_variables(module, [&*body].into_iter()));
    }
    opt::answer_space_tests(module, &module[func], body, scratch);
    let mut uses = None;
    for_each_from_last(
        body,
        |inst| inst.primitive().is_some(),
        |body, value| match (body[value].primitive(), options.dynamic_shared_bytes) {
            (Some(Primitive::Exit), _) => _ = Builder::split_before(body, value).0.ret(&[]),
            (Some(Primitive::DynamicSharedBytes), Some(bytes)) => {
                let bytes = body.int(Type::I32, bytes.into());
                body.replace(value, bytes);
            }
            // Code that polls reads the time to choose how long to sleep, and shaders do not sleep.
            (Some(Primitive::Clock), _) if uses.get_or_insert_with(|| use_counts(body, scratch))[value] == 0 => {
                body.remove(value);
            }
            _ => {}
        },
    );
    body.resolve_aliases();
}

/// The error for an intrinsic that is still there after that.
pub fn refusal(id: Intrinsic, target: &str) -> Diagnostic {
    let help = match intrinsic::row(id).primitive {
        Some(Primitive::InSpace(_)) => "ask it of a pointer that always points into one space, or compile for PTX",
        Some(Primitive::DynamicSharedBytes) => "fix the size of dynamic shared memory in the options",
        _ => "compile for PTX, or use portable code in its place",
    };
    Diagnostic::error(format!("`{}` cannot be compiled to {target}", id.name())).help(help)
}
