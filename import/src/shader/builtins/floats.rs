//! The built-in functions that work on each float by itself.
//!
//! WGSL and Vulkan state the accuracy of `exp`, `log`, `pow`, `sin`, `cos`, `tan` and `inverseSqrt` so that the hardware's
//! approximations meet it. The other transcendental functions, and all on f64, come from the math library.

use super::{Math, ScalarKind, clamp};
use std::f64::consts::{LN_2, LOG2_E, PI};
use warpline_ir::{Builder, Flags, FloatCond, Function, Linkage, Module, Op, Type, Value, eval};

pub fn call(b: &mut Builder, module: &mut Module, function: Math, [x, y, z]: [Value; 3]) -> Value {
    use Math::*;
    let ty = b.ty(x);
    match function {
        Abs => b.unary(Op::FAbs, x),
        Ceil => b.unary(Op::Ceil, x),
        Floor => b.unary(Op::Floor, x),
        Round => b.unary(Op::RoundEven, x),
        Trunc => b.unary(Op::FTrunc, x),
        Sqrt => b.unary(Op::Sqrt, x),
        Fma => b.ternary(Op::Fma, x, y, z),
        Saturate => clamp(b, ScalarKind::Float, x, 0.0, 1.0),
        Radians => b.fmul(x, PI / 180.0),
        Degrees => b.fmul(x, 180.0 / PI),
        Fract => {
            let whole = b.unary(Op::Floor, x);
            b.fsub(x, whole)
        }
        Sign => {
            let (is_positive, is_negative) = (b.fcmp(FloatCond::Ogt, x, 0.0), b.fcmp(FloatCond::Olt, x, 0.0));
            let (one, minus_one) = (b.float(ty, 1.0), b.float(ty, -1.0));
            let otherwise = b.select(is_negative, minus_one, 0.0);
            b.select(is_positive, one, otherwise)
        }
        Step => {
            let (is_past, one) = (b.fcmp(FloatCond::Ole, x, y), b.float(ty, 1.0));
            b.select(is_past, one, 0.0)
        }
        Mix => {
            let one = b.float(ty, 1.0);
            let rest = b.fsub(one, z);
            let (first, second) = (b.fmul(x, rest), b.fmul(y, z));
            b.fadd(first, second)
        }
        SmoothStep => {
            let (along, span) = (b.fsub(z, x), b.fsub(y, x));
            let ratio = b.fdiv(along, span);
            let t = clamp(b, ScalarKind::Float, ratio, 0.0, 1.0);
            let (square, falling) = (b.fmul(t, t), b.fmul(t, -2.0));
            let factor = b.fadd(falling, 3.0);
            b.fmul(square, factor)
        }
        // WGSL leaves a negative base undefined, but drivers square it, and shaders have come to rely on that.
        Pow if b.as_const(y) == Some(eval::float_bits(ty, 2.0)) => b.fmul(x, x),
        QuantizeToF16 => {
            let half = b.convert(Op::FConvert, Type::F16, x);
            b.convert(Op::FConvert, ty, half)
        }
        _ => {
            let [x, y] = [x, y].map(|operand| widen(b, operand));
            let result = approximate(b, function, x, y).unwrap_or_else(|| from_library(b, module, function, x, y));
            b.convert(Op::FConvert, ty, result)
        }
    }
}

fn widen(b: &mut Builder, x: Value) -> Value {
    if matches!(b.ty(x), Type::F16 | Type::BF16) { b.convert(Op::FConvert, Type::F32, x) } else { x }
}

fn approximate(b: &mut Builder, function: Math, x: Value, y: Value) -> Option<Value> {
    use Math::*;
    Some(match function {
        _ if b.ty(x) != Type::F32 => return None,
        InverseSqrt => b.unary(Op::ApproxRsqrt, x),
        Sin => b.unary(Op::ApproxSin, x),
        Cos => b.unary(Op::ApproxCos, x),
        Exp2 => b.unary(Op::ApproxExp2, x),
        Log2 => b.unary(Op::ApproxLog2, x),
        Tan => {
            let (sine, cosine) = (b.unary(Op::ApproxSin, x), b.unary(Op::ApproxCos, x));
            b.fdiv(sine, cosine)
        }
        Exp => {
            let exponent = b.fmul(x, LOG2_E);
            b.unary(Op::ApproxExp2, exponent)
        }
        Log => {
            let binary = b.unary(Op::ApproxLog2, x);
            b.fmul(binary, LN_2)
        }
        Pow => {
            let binary = b.unary(Op::ApproxLog2, x);
            let exponent = b.fmul(y, binary);
            b.unary(Op::ApproxExp2, exponent)
        }
        _ => return None,
    })
}

fn from_library(b: &mut Builder, module: &mut Module, function: Math, x: Value, y: Value) -> Value {
    use Math::*;
    let name = match function {
        Atan2 => return call_library(b, module, "atan2", &[x, y]),
        Pow => return call_library(b, module, "pow", &[x, y]),
        Ldexp => {
            let exponent = b.resize_signed(Type::I32, y);
            return call_library(b, module, "ldexp", &[x, exponent]);
        }
        InverseSqrt => "rsqrt",
        Sin => "sin",
        Cos => "cos",
        Tan => "tan",
        Exp => "exp",
        Exp2 => "exp2",
        Log => "log",
        Log2 => "log2",
        Asin => "asin",
        Acos => "acos",
        Atan => "atan",
        Sinh => "sinh",
        Cosh => "cosh",
        Tanh => "tanh",
        Asinh => "asinh",
        Acosh => "acosh",
        Atanh => "atanh",
        _ => unreachable!("{function:?} takes no float"),
    };
    call_library(b, module, name, &[x])
}

/// Calls the function of this name whose result has its first argument's type.
fn call_library(b: &mut Builder, module: &mut Module, name: &str, args: &[Value]) -> Value {
    let ty = b.ty(args[0]);
    let name = ["__nv_", name, if ty == Type::F32 { "f" } else { "" }].concat();
    let callee = module.function_named(&name).unwrap_or_else(|| {
        let (name, params) = (module.intern(&name), Vec::from_iter(args.iter().map(|&arg| b.ty(arg))));
        module.add_function(Function::new(name, Linkage::Declaration, &params, &[ty]))
    });
    let result = b.call(callee, args, &[ty]);
    // Both languages ask for far less accuracy than the library has.
    b.flag(result, Flags::AFN)
}

/// `modf` or `frexp`: the fraction, and the whole part or the exponent.
pub fn split(b: &mut Builder, module: &mut Module, function: Math, x: Value) -> (Value, Value) {
    if function == Math::Modf {
        let whole = b.unary(Op::FTrunc, x);
        return (b.fsub(x, whole), whole);
    }
    let (ty, wide, exponent) = (b.ty(x), widen(b, x), b.slot(4, 4));
    let fraction = call_library(b, module, "frexp", &[wide, exponent]);
    (b.convert(Op::FConvert, ty, fraction), b.load(Type::I32, exponent))
}
