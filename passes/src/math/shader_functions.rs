//! The functions that WGSL has itself, with less accuracy than the library's and in far less code.

use warpline_ir::{Flags, Imm, Inst, Module, Op, Type};

/// What a `shader_function` instruction computes. Its immediate is the position in [`ShaderFunction::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
#[expect(missing_docs, reason = "each is WGSL's function of that name")]
pub enum ShaderFunction { Dot, Atan2, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh }

impl ShaderFunction {
    /// Each with its name, in WGSL and in C.
    #[rustfmt::skip]
    pub const ALL: [(Self, &str); 11] = [
        (Self::Dot, "dot"), (Self::Atan2, "atan2"), (Self::Asin, "asin"), (Self::Acos, "acos"), (Self::Atan, "atan"),
        (Self::Sinh, "sinh"), (Self::Cosh, "cosh"), (Self::Tanh, "tanh"),
        (Self::Asinh, "asinh"), (Self::Acosh, "acosh"), (Self::Atanh, "atanh"),
    ];

    /// How many arguments it takes. An instruction has two operands, and so may repeat its only one.
    pub fn arity(self) -> usize {
        if matches!(self, Self::Dot | Self::Atan2) { 2 } else { 1 }
    }
}

/// Makes an instruction of each call that has the flag `afn`, of an `f32` function that the library would define.
pub fn use_shader_functions(module: &mut Module) {
    let position = |name: &str| {
        let name = name.strip_prefix("__nv_")?.strip_suffix('f')?;
        ShaderFunction::ALL.iter().position(|&(function, own)| own == name && function != ShaderFunction::Dot)
    };
    for func in module.function_ids() {
        module.with_body(func, |module, body| {
            for call in body.values() {
                let inst = body[call];
                if let (Op::Call, Some(callee), Type::F32) = (inst.op, inst.func(), inst.ty)
                    && inst.flags.contains(Flags::AFN)
                    && module[callee].is_declaration()
                    && module[callee].deferred.is_none()
                    && let Some(position) = position(module.name(callee))
                    && let arguments = body.operands(call)
                    && arguments.len() == ShaderFunction::ALL[position].0.arity()
                    && arguments.iter().all(|&argument| body.ty(argument) == Type::F32)
                {
                    let operands = [arguments[0], arguments[arguments.len() - 1]];
                    body[call] =
                        Inst::new(Op::ShaderFunction, Type::F32, &operands).with_imm(Imm::Index(position as u32));
                }
            }
        });
    }
}
