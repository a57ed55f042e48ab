//! Floating-point intrinsics. Those with no opcode are expanded, or call libdevice's functions by name.

use super::{Call, Context, Expansion, call_library};
use crate::llvm::code::{Code, Val};
use crate::llvm::error::Result;
use crate::llvm::types::{Ty, limb_type};
use warpline_ir::{Builder, Flags, FloatCond, IntCond, Module, Op, Type, Value, eval, wide};

/// Calls `__nv_{name}` for f64, and `__nv_{name}f` for the rest. An operand that is no float goes as an `i32`.
pub fn library_math<const N: usize>(code: &mut Code, module: &mut Module, name: &str, args: [Val; N]) -> Result<Val> {
    code.lanewise(args[0].ty, args, |code, ty, args| {
        let (narrow, (work, name)) = (code.float_type(ty)?, library_function(ty, name));
        let mut operands = [Value::NONE; N];
        for (operand, arg) in operands.iter_mut().zip(args) {
            *operand = match arg.ty == ty {
                true => code.b().convert(Op::FConvert, work, arg.first),
                false => code.resize(arg, Ty::I32, true)?.first,
            };
        }
        let result = call_library(code, module, &name, &operands, work)?;
        Ok(Val::new(ty, code.b().convert(Op::FConvert, narrow, result)))
    })
}

/// The type that the library works in for `ty`, and its function's name.
fn library_function(ty: Ty, name: &str) -> (Type, String) {
    if ty == Ty::F64 { (Type::F64, ["__nv_", name].concat()) } else { (Type::F32, ["__nv_", name, "f"].concat()) }
}

fn unary_opcode(name: &str, ty: Ty, flags: Flags) -> Option<Op> {
    let may_approximate = ty == Ty::F32 && flags.contains(Flags::AFN);
    Some(match name {
        "fabs" => Op::FAbs,
        "sqrt" => Op::Sqrt,
        "floor" => Op::Floor,
        "ceil" => Op::Ceil,
        "trunc" => Op::FTrunc,
        "rint" | "nearbyint" | "roundeven" => Op::RoundEven,
        "sin" if may_approximate => Op::ApproxSin,
        "cos" if may_approximate => Op::ApproxCos,
        "exp2" if may_approximate => Op::ApproxExp2,
        "log2" if may_approximate => Op::ApproxLog2,
        _ => return None,
    })
}

impl Context<'_> {
    pub(super) fn float(&mut self, name: &str, call: Call) -> Expansion {
        let Call { result, args, flags, .. } = call;
        let (code, module) = (&mut *self.code, &mut *self.module);
        let val = match (name, args) {
            (_, &[x]) if let Some(op) = unary_opcode(name, x.ty, flags) => code.float(op, [x], flags)?,
            ("fma" | "fmuladd", &[x, y, z]) if x.ty == y.ty && x.ty == z.ty => code.float(Op::Fma, [x, y, z], flags)?,
            (_, &[x, y])
                if x.ty == y.ty
                    && let Some(val) = binary(code, name, [x, y], flags)? =>
            {
                val
            }
            ("exp" | "exp2" | "exp10" | "log" | "log2" | "log10" | "sin" | "cos" | "tan", &[x])
            | ("asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh", &[x]) => library_math(code, module, name, [x])?,
            ("pow" | "powi" | "atan2" | "ldexp", &[x, y]) => library_math(code, module, name, [x, y])?,
            ("sincos", &[x]) => {
                let (sin, cos) = (library_math(code, module, "sin", [x])?, library_math(code, module, "cos", [x])?);
                code.pair(sin, cos)?
            }
            ("frexp", &[x]) => frexp(code, module, x, code.types.member(result, 1)?.ty)?,
            ("modf", &[x]) => {
                let whole = code.float(Op::FTrunc, [x], flags)?;
                let fraction = code.lanewise(x.ty, [x, whole], |code, ty, [x, whole]| {
                    Ok(Val::new(ty, fractional_part(&mut code.b(), x.first, whole.first)))
                })?;
                code.pair(fraction, whole)?
            }
            // The product flushes a subnormal if the function does, and is folded away if not.
            ("canonicalize", &[x]) => code.lanewise(x.ty, [x], |code, ty, [x]| {
                code.float_type(ty)?;
                Ok(Val::new(ty, code.b().fmul(x.first, 1.0)))
            })?,
            ("round", &[x]) => round(code, x)?,
            ("lround" | "llround" | "lrint" | "llrint", &[x]) => {
                let whole =
                    if name.ends_with("round") { round(code, x)? } else { code.float(Op::RoundEven, [x], flags)? };
                code.cast(Op::FloatToSInt, whole, result, Flags::empty())?
            }
            ("fptosi.sat" | "fptoui.sat", &[x]) => {
                code.lanewise(result, [x], |code, ty, [x]| saturating_cast(code, x, ty, name == "fptosi.sat"))?
            }
            ("convert.from.fp16", &[bits]) => {
                let half = code.bitcast(bits, Ty::F16)?;
                code.cast(Op::FConvert, half, result, Flags::empty())?
            }
            ("convert.to.fp16", &[x]) => {
                let half = code.cast(Op::FConvert, x, Ty::F16, Flags::empty())?;
                code.bitcast(half, result)?
            }
            ("is.fpclass", &[x, classes]) => {
                let classes = self.immediate(classes)?;
                self.code.lanewise(result, [x], |code, _, [x]| {
                    code.float_type(x.ty)?;
                    Ok(Val::new(Ty::I1, is_in_classes(&mut code.b(), x.first, classes)))
                })?
            }
            _ => return name.strip_prefix("vector.reduce.").map_or(Ok(None), |name| reduce(code, name, args, flags)),
        };
        Ok(Some(val))
    }
}

/// The operations on two floats of one type that need no library.
pub fn binary(code: &mut Code, name: &str, operands: [Val; 2], flags: Flags) -> Expansion {
    let op = match name {
        "minnum" | "minimumnum" | "minimum" => Op::FMin,
        "maxnum" | "maximumnum" | "maximum" => Op::FMax,
        "copysign" => Op::CopySign,
        _ => return Ok(None),
    };
    let plain = code.float(op, operands, flags)?;
    if !name.contains("imum") {
        return Ok(Some(plain));
    }
    let keeps_nan = name.ends_with("imum") && !flags.contains(Flags::NNAN);
    let exact = code.lanewise(plain.ty, [operands[0], operands[1], plain], |code, ty, lanes| {
        let ([x, y, mut result], mut b) = (lanes.map(|lane| lane.first), code.b());
        if !flags.contains(Flags::NSZ) {
            // Equal operands differ at most in the sign of zero, and -0 is the lesser.
            let float = b.ty(x);
            let [x_bits, y_bits] = [x, y].map(|operand| b.convert(Op::Bitcast, float.as_int(), operand));
            let merged = b.binary(if op == Op::FMin { Op::Or } else { Op::And }, x_bits, y_bits);
            let (merged, equal) = (b.convert(Op::Bitcast, float, merged), b.fcmp(FloatCond::Oeq, x, y));
            result = b.select(equal, merged, result);
        }
        if keeps_nan {
            let ordered = b.fcmp(FloatCond::Ord, x, y);
            result = b.select(ordered, result, f64::NAN);
        }
        Ok(Val::new(ty, result))
    });
    exact.map(Some)
}

/// `llvm.vector.reduce.*` on floats, from the first lane to the last.
fn reduce(code: &mut Code, name: &str, args: &[Val], flags: Flags) -> Expansion {
    let (mut so_far, vector, first_lane) = match (name, args) {
        ("fadd" | "fmul", &[start, vector]) if code.types.lanes(vector.ty).0 == start.ty => (start, vector, 0),
        ("fmin" | "fmax" | "fminimum" | "fmaximum", &[vector]) => (code.lane(vector, 0)?, vector, 1),
        _ => return Ok(None),
    };
    for lane in first_lane..code.types.lanes(vector.ty).1 {
        let operands = [so_far, code.lane(vector, lane)?];
        so_far = match Op::from_name(name) {
            Some(op) => code.float(op, operands, flags)?,
            None => binary(code, &name[1..], operands, flags)?.unwrap_or(so_far),
        };
    }
    Ok(Some(so_far))
}

/// Rounds to the nearest whole number, ties away from zero.
fn round(code: &mut Code, x: Val) -> Result<Val> {
    code.lanewise(x.ty, [x], |code, ty, [x]| {
        let (float, mut b) = (code.float_type(ty)?, code.b());
        let whole = b.unary(Op::FTrunc, x.first);
        let fraction = b.fsub(x.first, whole);
        let fraction = b.unary(Op::FAbs, fraction);
        let (is_far, one) = (b.fcmp(FloatCond::Oge, fraction, 0.5), b.float(float, 1.0));
        let step = b.binary(Op::CopySign, one, x.first);
        let away = b.fadd(whole, step);
        Ok(Val::new(ty, b.select(is_far, away, whole)))
    })
}

fn fractional_part(b: &mut Builder, x: Value, whole: Value) -> Value {
    let (difference, differs) = (b.fsub(x, whole), b.fcmp(FloatCond::Une, x, whole));
    let fraction = b.select(differs, difference, 0.0);
    b.binary(Op::CopySign, fraction, x)
}

fn frexp(code: &mut Code, module: &mut Module, x: Val, exponent_type: Ty) -> Result<Val> {
    let (narrow, (work, name)) = (code.float_type(x.ty)?, library_function(x.ty, "frexp"));
    let (operand, slot) = (code.b().convert(Op::FConvert, work, x.first), code.b().slot(4, 4));
    let fraction = call_library(code, module, &name, &[operand, slot], work)?;
    let (fraction, exponent) = (code.b().convert(Op::FConvert, narrow, fraction), code.b().load(Type::I32, slot));
    let exponent = code.resize(Val::new(Ty::I32, exponent), exponent_type, true)?;
    code.pair(Val::new(x.ty, fraction), exponent)
}

fn saturating_cast(code: &mut Code, x: Val, to: Ty, signed: bool) -> Result<Val> {
    code.float_type(x.ty)?;
    let bits = code.int_bits(to)?;
    if let Some(int) = to.scalar() {
        let op = if signed { Op::FloatToSIntSat } else { Op::FloatToUIntSat };
        return Ok(Val::new(to, code.b().convert(op, int, x.first)));
    }
    let limbs = wide::from_float_saturating(&mut code.b(), limb_type(bits), bits, x.first, signed);
    code.masked(to, limbs)
}

/// `classes` has a bit each for: signalling NaN, quiet NaN, -inf, -normal, -subnormal, -0, and then their mirrors.
fn is_in_classes(b: &mut Builder, x: Value, classes: u64) -> Value {
    let ty = b.ty(x);
    let (sign, infinity) = (eval::sign_bit(ty), eval::float_bits(ty, f64::INFINITY));
    let normal = 1 << infinity.trailing_zeros();
    let bits = b.convert(Op::Bitcast, ty.as_int(), x);
    let magnitude = b.and(bits, (sign - 1) as i64);
    // Each class is a range of magnitudes, given by its first; and has a bit for each sign.
    let starts = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, sign];
    let positions = [(6, 5), (7, 4), (8, 3), (9, 2), (0, 0), (1, 1)];
    let wanted = positions.map(|(positive, negative)| (classes >> positive & 1 != 0, classes >> negative & 1 != 0));
    let (mut result, mut class) = (b.constant(Type::I1, 0), 0);
    for run in wanted.chunk_by(|a, b| a == b) {
        let (start, end) = (starts[class], starts[class + run.len()]);
        class += run.len();
        let offset = match run[0] {
            (true, true) => b.sub(magnitude, start as i64),
            (true, false) => b.sub(bits, start as i64),
            (false, true) => b.sub(bits, (start | sign) as i64),
            (false, false) => continue,
        };
        let inside = b.icmp(IntCond::Ult, offset, (end - start) as i64);
        result = b.or(result, inside);
    }
    result
}
