//! Products and quotients of very wide integers. Each takes thousands of instructions, so a module has one function for
//! each that it needs, and the optimiser decides which calls to inline.

use super::Code;
use warpline_ir::wide::{self, Limbs};
use warpline_ir::{Builder, FuncId, Function, Imm, Linkage, Module, Op, Type, Value};

/// A call whose function is yet to be named.
pub struct RoutineCall {
    call: Value,
    op: Op,
    limbs: usize,
}

impl Code {
    /// As [`wide::binary`].
    pub(super) fn wide_binary(&mut self, op: Op, x: &[Value], y: &[Value]) -> Option<Limbs> {
        let is_long = match op {
            Op::UDiv | Op::URem | Op::SDiv | Op::SRem => x.len() > 2,
            Op::Mul => x.len() > 4,
            _ => false,
        };
        if !is_long {
            return wide::binary(&mut self.b(), op, x, y);
        }
        let call = self.b().op_with_results(Op::Call, &vec![Type::I64; x.len()], &[x, y].concat(), Imm::None);
        self.routine_calls.push(RoutineCall { call, op, limbs: x.len() });
        Some(self.body.results(call).collect())
    }

    /// Gives this body's calls their functions.
    pub fn link_routines(&mut self, module: &mut Module) {
        for RoutineCall { call, op, limbs } in self.routine_calls.drain(..) {
            // No symbol of the input can start like this.
            let name = format!("llvm.{op}.i{}", 64 * limbs);
            let func = module.function_named(&name).unwrap_or_else(|| define(module, &name, op, limbs));
            self.body[call].imm = Imm::Func(func);
        }
    }
}

fn define(module: &mut Module, name: &str, op: Op, limbs: usize) -> FuncId {
    let params = vec![Type::I64; 2 * limbs];
    let mut function = Function::new(module.intern(name), Linkage::Internal, &params, &params[..limbs]);
    let mut b = Builder::define(&mut function);
    let args = Vec::from_iter((0..params.len()).map(|position| b.arg(position)));
    let result = wide::binary(&mut b, op, &args[..limbs], &args[limbs..]).unwrap_or_default();
    b.ret(&result);
    module.add_function(function)
}
