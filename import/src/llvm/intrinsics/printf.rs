//! `vprintf` and `printf` with a constant format.

use super::{Call, Context, Expansion};
use crate::llvm::code::{Access, Val};
use crate::llvm::types::Ty;
use warpline_ir::analysis::pointers::ConstantData;
use warpline_ir::format::promoted_types;
use warpline_ir::{Imm, Op, Symbol, Type};

/// The text that a pointer into a constant names.
fn constant_text(context: &Context, pointer: Val) -> Option<String> {
    let (base, offset) = context.code.strip_offsets(context.code.pointer(pointer).ok()?);
    let Symbol::Global(global) = context.code.symbol_at(base)? else { return None };
    ConstantData::inside(context.module, global, offset).map(ConstantData::c_string)
}

/// Turns the call into a `print`. As in CUDA, the result is the number of arguments.
pub fn print(context: &mut Context, has_buffer: bool, call: Call) -> Expansion {
    let [format, rest @ ..] = call.args else { return Ok(None) };
    let Some(format) = constant_text(context, *format) else { return Ok(None) };
    let code = &mut *context.code;
    let operands: Vec<_> = match *rest {
        [buffer] if has_buffer => {
            let (buffer, mut end) = (code.pointer(buffer)?, 0u64);
            let load = |ty| {
                let size = code.types[ty].size;
                end = end.next_multiple_of(size) + size;
                Ok(code.load(ty, Access::plain(buffer, size as u32).advanced(end - size))?.first)
            };
            promoted_types(&format).into_iter().map(Ty::of).map(load).collect::<Result<_, _>>()?
        }
        _ if has_buffer => return Ok(None),
        _ => rest.iter().map(|&arg| code.scalar(arg)).collect::<Result<_, _>>()?,
    };
    code.b().op_with_results(Op::Print, &[] as &[Type], &operands, Imm::Text(context.module.intern(&format)));
    Ok(Some(code.int_const(call.result, operands.len() as i64)))
}
