//! `__nvvm_reflect`, by which libdevice asks how it is being compiled.

use crate::float_modes::FloatModes;
use warpline_ir::analysis::pointers::ConstantData;
use warpline_ir::{Module, Op, Type, Value};

/// Replaces each query about a constant name with its answer. Unknown names give 0, as they do in LLVM.
/// Returns whether there were any.
pub fn fold_reflect(module: &mut Module, sm: u32, modes: FloatModes, fast_math: bool) -> bool {
    let named = ["__nvvm_reflect", "llvm.nvvm.reflect"].map(|name| module.function_named(name));
    let queries = named.map(|func| {
        func.filter(|&func| module[func].is_declaration())
            .filter(|&func| module[func].params.len() == 1 && module[func].results[..] == [Type::I32])
    });
    if queries == [None, None] {
        return false;
    }
    let mut folded = false;
    for func in module.functions().keys() {
        module.with_body(func, |module, body| {
            let is_query = |&call: &Value| body[call].op == Op::Call && queries.contains(&body[call].func());
            for call in Vec::from_iter(body.placed().filter(is_query)) {
                let Some(name) = ConstantData::at(module, body, body.operands(call)[0]) else { continue };
                let answer = match name.c_string().as_str() {
                    "__CUDA_ARCH" => i64::from(sm) * 10,
                    "__CUDA_FTZ" => i64::from(modes.flush_to_zero || module.reflect_ftz),
                    "__CUDA_PREC_DIV" => i64::from(!(modes.approximate_division || fast_math)),
                    "__CUDA_PREC_SQRT" => i64::from(!(modes.approximate_sqrt || fast_math)),
                    _ => 0,
                };
                let answer = body.int(Type::I32, answer);
                body.replace(call, answer);
                folded = true;
            }
            body.resolve_aliases();
        });
    }
    folded
}
