//! The modes of float arithmetic that a front end chooses for a whole program.

use warpline_ir::intrinsic::flush;
use warpline_ir::{Flags, Module, Op, Type};

/// How float arithmetic may depart from IEEE 754, each way alone. These are NVVM's `-fma`, `-ftz`, `-prec-div=0` and
/// `-prec-sqrt=0`. An operation that states its own rounding, such as CUDA's `__fadd_rn`, is left as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FloatModes {
    /// Whether a product may be fused with a sum.
    pub contract: bool,
    /// Whether subnormal `f32` operands and results are zero.
    pub flush_to_zero: bool,
    /// Whether an `f32` quotient may be off by two units in the last place.
    pub approximate_division: bool,
    /// Whether an `f32` square root may be the hardware's approximation.
    pub approximate_sqrt: bool,
}

/// Turns the modes into flags on each instruction that is not exact.
pub fn apply(module: &mut Module, modes: FloatModes) {
    for (_, function) in module.functions_mut() {
        let body = &mut function.body;
        if modes.flush_to_zero {
            flush::turn_on(body);
        }
        for value in body.values() {
            let inst = &mut body[value];
            inst.flags |= match (inst.op, inst.ty.lane()) {
                _ if inst.flags.contains(Flags::EXACT) => continue,
                (Op::FAdd | Op::FSub | Op::FMul, _) if modes.contract => Flags::CONTRACT,
                (Op::FDiv, Type::F32) if modes.approximate_division => Flags::ULP2,
                (Op::Sqrt, Type::F32) if modes.approximate_sqrt => Flags::AFN,
                _ => continue,
            };
        }
    }
}
