//! What each stage can do.

use crate::common::graph::is_barrier;
use warpline_ir::{Body, Diagnostic, Diagnostics, FuncId, Imm, Level, Module, Op, Shape, Space, Stage, Value};

/// Reports each operation of a flat kernel that belongs to another stage.
pub fn check_stage(module: &Module, func: FuncId, body: &Body) -> Result<(), Diagnostics> {
    let stage = module[func].kernel.unwrap_or_default().stage;
    let errors = body.placed().filter_map(|value| {
        let (what, own) = only_stage(module, body, value).filter(|&(_, own)| own != stage)?;
        let (name, own) = (module.name(func), own.name());
        let error = format!("{what} needs a {own} stage, and `{name}` is a {} stage", stage.name());
        Some(module.locate(Diagnostic::error(error), func, body, body.loc(value)))
    });
    Diagnostics::from_iter(errors).into_result()
}

fn only_stage(module: &Module, body: &Body, value: Value) -> Option<(&'static str, Stage)> {
    let is_shared = |&operand: &Value| match body[operand].imm {
        Imm::Global(global) => module[global].space == Space::Shared,
        _ => false,
    };
    let inst = &body[value];
    Some(match (inst.op, inst.imm) {
        (Op::Derivative, _) => ("a derivative", Stage::Fragment),
        (Op::Discard, _) => ("`discard`", Stage::Fragment),
        (Op::TextureSample, Imm::Texture(mode)) if matches!(mode.level, Level::Auto | Level::Bias) => {
            ("a sample with no level", Stage::Fragment)
        }
        (op, _) if op.shape() == Shape::Index => ("a place in the grid", Stage::Compute),
        (op, _) if is_barrier(op) => ("a barrier", Stage::Compute),
        _ if body.operands(value).iter().any(is_shared) => ("shared memory", Stage::Compute),
        _ => return None,
    })
}
