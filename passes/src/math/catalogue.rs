//! What each name means.

use super::definition::Definition::{self, *};
use super::{bessel, error_function, exact, exponential, gamma, logarithm, norm, power, trigonometric};
use std::f64::consts;
use warpline_ir::formula::Expr;
use warpline_ir::{Op, Type};

/// A function of the library.
pub struct Entry {
    /// The type of the numbers that it works on.
    pub ty: Type,
    pub definition: Definition,
    /// Whether it has an `f32` twin that can stand in for it.
    pub can_demote: bool,
}

pub const LIBDEVICE_PREFIX: &str = "__nv_";

pub fn find(name: &str) -> Option<Entry> {
    let stem = name.strip_prefix(LIBDEVICE_PREFIX);
    let twins = |name| of_floats(name).or_else(|| of_libdevice_floats(name).filter(|_| stem.is_some()));
    let name = stem.unwrap_or(name);
    if let Some(definition) = twins(name) {
        return Some(Entry { ty: Type::F64, definition, can_demote: true });
    }
    let single = name.strip_suffix('f').and_then(twins).map(|definition| (Type::F32, definition));
    let (ty, definition) = single.or_else(|| intrinsic(stem?).or_else(|| rounded(stem?)))?;
    Some(Entry { ty, definition, can_demote: false })
}

/// C's functions and CUDA's additions, by the name of the `f64` version. That of the `f32` one has an `f` after it.
fn of_floats(name: &str) -> Option<Definition> {
    Some(match name {
        "exp" => Unary(exponential::exp),
        "exp2" => Unary(exponential::exp2),
        "exp10" => Unary(exponential::exp10),
        "expm1" => Unary(exponential::expm1),
        "sinh" => Unary(exponential::sinh),
        "cosh" => Unary(exponential::cosh),
        "tanh" => Unary(exponential::tanh),
        "log" => Unary(logarithm::log),
        "log2" => Unary(logarithm::log2),
        "log10" => Unary(logarithm::log10),
        "log1p" => Unary(logarithm::log1p),
        "asinh" => Unary(logarithm::asinh),
        "acosh" => Unary(logarithm::acosh),
        "atanh" => Unary(logarithm::atanh),
        "pow" => Binary(power::pow),
        "powi" => WithInt(power::powi),
        "rsqrt" => Unary(power::rsqrt),
        "cbrt" => Unary(power::cbrt),
        "rcbrt" => Unary(|x| 1.0 / power::cbrt(x)),
        "hypot" => OfVector(2, norm::length),
        "norm3d" => OfVector(3, norm::length),
        "norm4d" => OfVector(4, norm::length),
        "norm" => OfArray(norm::length),
        "rhypot" => OfVector(2, norm::reciprocal_length),
        "rnorm3d" => OfVector(3, norm::reciprocal_length),
        "rnorm4d" => OfVector(4, norm::reciprocal_length),
        "rnorm" => OfArray(norm::reciprocal_length),
        "sin" => Unary(trigonometric::sin),
        "cos" => Unary(trigonometric::cos),
        "tan" => Unary(trigonometric::tan),
        "sincos" => TwoOutputs(trigonometric::sincos),
        "sinpi" => Unary(|x| trigonometric::sincospi(x).0),
        "cospi" => Unary(|x| trigonometric::sincospi(x).1),
        "sincospi" => TwoOutputs(trigonometric::sincospi),
        "asin" => Unary(trigonometric::asin),
        "acos" => Unary(trigonometric::acos),
        "atan" => Unary(trigonometric::atan),
        "atan2" => Binary(trigonometric::atan2),
        "erf" => Unary(error_function::erf),
        "erfc" => Unary(error_function::erfc),
        "erfcx" => Unary(error_function::erfcx),
        "erfinv" => Unary(error_function::erfinv),
        "erfcinv" => Unary(error_function::erfcinv),
        "normcdf" => Unary(error_function::normcdf),
        "normcdfinv" => Unary(error_function::normcdfinv),
        "j0" => Unary(|x| bessel::ZERO.j(x)),
        "j1" => Unary(|x| bessel::ONE.j(x)),
        "jn" => OfOrder(bessel::jn),
        "y0" => Unary(|x| bessel::ZERO.y(x)),
        "y1" => Unary(|x| bessel::ONE.y(x)),
        "yn" => OfOrder(bessel::yn),
        "cyl_bessel_i0" => Unary(|x| bessel::ZERO.i(x)),
        "cyl_bessel_i1" => Unary(|x| bessel::ONE.i(x)),
        "tgamma" => Unary(gamma::tgamma),
        "lgamma" => Unary(gamma::lgamma),
        "fmod" => Binary(exact::fmod),
        "remainder" => Binary(|x, y| exact::remquo(x, y).0),
        "remquo" => BinaryAndOutput(exact::remquo),
        "modf" => UnaryAndOutput(exact::modf),
        "frexp" => UnaryAndOutput(exact::frexp),
        "ldexp" | "scalbn" => WithInt(exact::ldexp),
        "logb" => Unary(exact::logb),
        "ilogb" => Unary(exact::ilogb),
        "fdim" => Binary(exact::fdim),
        "nextafter" => Binary(exact::nextafter),
        "nan" => OfString(exact::nan),
        "round" => Unary(exact::round),
        "lround" | "llround" => Unary(|x| exact::to_long(exact::round(x))),
        "lrint" | "llrint" => Unary(|x| exact::to_long(x.round_even())),
        "rint" | "nearbyint" => Opcode(Op::RoundEven),
        "floor" => Opcode(Op::Floor),
        "ceil" => Opcode(Op::Ceil),
        "trunc" => Opcode(Op::FTrunc),
        "fabs" => Opcode(Op::FAbs),
        "copysign" => Opcode(Op::CopySign),
        "fmin" => Opcode(Op::FMin),
        "fmax" => Opcode(Op::FMax),
        "sqrt" => Opcode(Op::Sqrt),
        "fma" => Opcode(Op::Fma),
        _ => return None,
    })
}

/// Tests, whose `f64` version libdevice marks with a `d`. They yield an `i32`.
fn of_libdevice_floats(name: &str) -> Option<Definition> {
    Some(match name.strip_suffix('d').unwrap_or(name) {
        "isnan" => Unary(|x| x.is_nan().resize(Type::I32)),
        "isinf" => Unary(|x| x.is_infinite().resize(Type::I32)),
        "finite" | "isfinite" => Unary(|x| x.is_finite().resize(Type::I32)),
        "signbit" => Unary(|x| x.has_sign_bit().resize(Type::I32)),
        _ => return None,
    })
}

fn intrinsic(name: &str) -> Option<(Type, Definition)> {
    let single = |definition| (Type::F32, definition);
    let of_int = |definition| (if name.contains("ll") { Type::I64 } else { Type::I32 }, definition);
    Some(match name {
        "fast_expf" => single(Unary(|x| fast_exp2(x * consts::LOG2_E))),
        "fast_exp10f" => single(Unary(|x| fast_exp2(x * consts::LOG2_10))),
        "fast_log2f" => single(Opcode(Op::ApproxLog2)),
        "fast_logf" => single(Unary(|x| x.unary(Op::ApproxLog2) * consts::LN_2)),
        "fast_log10f" => single(Unary(|x| x.unary(Op::ApproxLog2) * consts::LOG10_2)),
        "fast_powf" => single(Binary(|x, y| fast_exp2(x.unary(Op::ApproxLog2) * y))),
        "fast_sinf" => single(Opcode(Op::ApproxSin)),
        "fast_cosf" => single(Opcode(Op::ApproxCos)),
        "fast_sincosf" => single(TwoOutputs(|x| (x.unary(Op::ApproxSin), x.unary(Op::ApproxCos)))),
        "fast_tanf" => single(Unary(|x| fast_divide(x.unary(Op::ApproxSin), x.unary(Op::ApproxCos)))),
        "fast_tanhf" => single(row("tanh.approx.f32")?),
        "rcp64h" => (Type::F64, row("rcp.approx.ftz.f64")?),
        "frsqrt_rn" => single(Unary(power::rounded_rsqrt)),
        "fast_fdividef" => single(Binary(fast_divide)),
        "saturatef" => single(Unary(|x| x.binary(Op::FMax, 0.0).binary(Op::FMin, 1.0))),

        "abs" | "llabs" => of_int(Opcode(Op::Abs)),
        "min" | "llmin" => of_int(Opcode(Op::SMin)),
        "max" | "llmax" => of_int(Opcode(Op::SMax)),
        "umin" | "ullmin" => of_int(Opcode(Op::UMin)),
        "umax" | "ullmax" => of_int(Opcode(Op::UMax)),
        "brev" | "brevll" => of_int(Opcode(Op::BitReverse)),
        "popc" | "popcll" => of_int(Unary(|x| x.unary(Op::PopCount).resize(Type::I32))),
        "clz" | "clzll" => of_int(Unary(|x| x.unary(Op::Clz).resize(Type::I32))),
        "ffs" | "ffsll" => of_int(Unary(|x| (x.unary(Op::Ctz).resize(Type::I32) + 1).unless(x.equals(0), 0))),
        "mulhi" => of_int(Opcode(Op::SMulHi)),
        "umulhi" => of_int(Opcode(Op::UMulHi)),
        "mul64hi" => (Type::I64, Opcode(Op::SMulHi)),
        "umul64hi" => (Type::I64, Opcode(Op::UMulHi)),
        "mul24" => of_int(Binary(|x, y| (x << 8 >> 8) * (y << 8 >> 8))),
        "umul24" => of_int(Binary(|x, y| (x & 0xff_ffff) * (y & 0xff_ffff))),
        "hadd" => of_int(Binary(|x, y| (x & y) + ((x ^ y) >> 1))),
        "uhadd" => of_int(Binary(|x, y| (x & y) + (x ^ y).lshr(1))),
        "rhadd" => of_int(Binary(|x, y| (x | y) - ((x ^ y) >> 1))),
        "urhadd" => of_int(Binary(|x, y| (x | y) - (x ^ y).lshr(1))),
        "sad" => of_int(Ternary(|x, y, sum| x.max(y) - x.min(y) + sum)),
        "usad" => of_int(Ternary(|x, y, sum| x.binary(Op::UMax, y) - x.binary(Op::UMin, y) + sum)),
        "byte_perm" => of_int(Ternary(permute_bytes)),

        "float_as_int" | "float_as_uint" => single(Unary(|x| x.bits())),
        "double_as_longlong" => (Type::F64, Unary(|x| x.bits())),
        "int_as_float" | "uint_as_float" => (Type::I32, Unary(|x| x.as_float())),
        "longlong_as_double" => (Type::I64, Unary(|x| x.as_float())),
        "double2loint" => (Type::F64, Unary(|x| x.bits().resize(Type::I32))),
        "double2hiint" => (Type::F64, Unary(|x| x.bits().lshr(32).resize(Type::I32))),
        "hiloint2double" => {
            of_int(Binary(|high, low| (high.resize(Type::I64) << 32 | low.resize(Type::I64)).as_float()))
        }
        "float2half_rn" => single(Unary(|x| x.convert(Op::FConvert, Type::F16).bits())),
        "half2float" => (Type::I16, Unary(|x| x.convert(Op::Bitcast, Type::F16).convert(Op::FConvert, Type::F32))),
        _ => return None,
    })
}

fn row(name: &str) -> Option<Definition> {
    warpline_ir::Intrinsic::named(name).map(Intrinsic)
}

fn fast_exp2(x: Expr) -> Expr {
    x.unary(Op::ApproxExp2)
}

fn fast_divide<'a>(x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    x * y.unary(Op::ApproxRcp)
}

/// Each of the selector's four lowest nibbles names one of the eight bytes of `high:low`.
fn permute_bytes<'a>(low: Expr<'a>, high: Expr<'a>, selector: Expr<'a>) -> Expr<'a> {
    let byte = |i: i64| {
        let nibble = selector.lshr(4 * i);
        (low.unless((nibble & 4).differs(0), high).lshr((nibble & 3) << 3) & 0xff) << (8 * i)
    };
    byte(0) | byte(1) | byte(2) | byte(3)
}

/// Names that end in a rounding, such as `fadd_ru` and `float2uint_rz`.
fn rounded(name: &str) -> Option<(Type, Definition)> {
    let (operation, rounding) = name.rsplit_once('_')?;
    let mode = match rounding {
        "rn" | "rz" => rounding,
        "rd" => "rm",
        "ru" => "rp",
        _ => return None,
    };
    match operation.split_once('2') {
        Some((from, to)) => conversion(number_type(from)?, number_type(to)?, mode),
        None => arithmetic(operation, mode),
    }
}

fn arithmetic(operation: &str, mode: &str) -> Option<(Type, Definition)> {
    let (ty, stem) = match operation {
        "fma" => (Type::F64, "fma"),
        "fmaf" | "fmaf_ieee" => (Type::F32, "fma"),
        _ if let Some(stem) = operation.strip_prefix('d') => (Type::F64, stem),
        _ => (Type::F32, operation.strip_prefix('f')?),
    };
    let nearest = match stem {
        "add" => Opcode(Op::FAdd),
        "sub" => Opcode(Op::FSub),
        "mul" => Opcode(Op::FMul),
        "div" => Opcode(Op::FDiv),
        "rcp" => Unary(|x| 1.0 / x),
        "sqrt" => Opcode(Op::Sqrt),
        "fma" => Opcode(Op::Fma),
        _ => return None,
    };
    Some((ty, if mode == "rn" { nearest } else { row(&format!("{stem}.{mode}.{ty}"))? }))
}

/// A type by libdevice's name for it, with PTX's name.
fn number_type(name: &str) -> Option<(Type, &'static str)> {
    Some(match name {
        "int" => (Type::I32, "s32"),
        "uint" => (Type::I32, "u32"),
        "ll" => (Type::I64, "s64"),
        "ull" => (Type::I64, "u64"),
        "float" => (Type::F32, "f32"),
        "double" => (Type::F64, "f64"),
        _ => return None,
    })
}

fn conversion(from: (Type, &str), to: (Type, &str), mode: &str) -> Option<(Type, Definition)> {
    let whole = if to.0.is_int() { "i" } else { "" };
    Some((from.0, row(&format!("cvt.{mode}{whole}.{}.{}", to.1, from.1))?))
}
