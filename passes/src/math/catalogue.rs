//! What each name means.

use super::{error_function, exact, exponential, gamma, logarithm, power, trigonometric};
use smallvec::{SmallVec, smallvec};
use std::f64::consts;
use warpline_ir::formula::Expr;
use warpline_ir::{Op, Type};

/// How to write a function. Operands are of one type unless the variant says otherwise.
#[derive(Clone, Copy)]
pub enum Definition {
    /// One instruction.
    Opcode(Op),
    Unary(fn(Expr) -> Expr),
    Binary(for<'a> fn(Expr<'a>, Expr<'a>) -> Expr<'a>),
    Ternary(for<'a> fn(Expr<'a>, Expr<'a>, Expr<'a>) -> Expr<'a>),
    /// The second operand is an `i32`.
    WithInt(for<'a> fn(Expr<'a>, Expr<'a>) -> Expr<'a>),
    /// The second result goes through a pointer.
    UnaryAndOutput(fn(Expr) -> (Expr, Expr)),
    BinaryAndOutput(for<'a> fn(Expr<'a>, Expr<'a>) -> (Expr<'a>, Expr<'a>)),
    /// Both results go through pointers.
    TwoOutputs(fn(Expr) -> (Expr, Expr)),
    /// A conversion, perhaps after rounding to a whole number.
    Convert(Option<Op>, Op, Type),
}

use Definition::*;

impl Definition {
    pub fn params(self, ty: Type) -> SmallVec<[Type; 3]> {
        match self {
            Opcode(op) => smallvec![ty; op.shape().arity().unwrap_or_default()],
            Unary(_) | Convert(..) => smallvec![ty],
            Binary(_) => smallvec![ty; 2],
            Ternary(_) => smallvec![ty; 3],
            WithInt(_) => smallvec![ty, Type::I32],
            UnaryAndOutput(_) => smallvec![ty, Type::PTR],
            BinaryAndOutput(_) => smallvec![ty, ty, Type::PTR],
            TwoOutputs(_) => smallvec![ty, Type::PTR, Type::PTR],
        }
    }

    /// Writes the code. `finish` is applied to each result, whether it is returned or stored.
    pub fn apply<'a>(self, args: &[Expr<'a>], finish: impl Fn(Expr<'a>) -> Expr<'a>) -> Option<Expr<'a>> {
        let with_output = |(result, output): (Expr<'a>, Expr<'a>)| {
            finish(output).store_to(args[args.len() - 1]);
            result
        };
        Some(finish(match (self, args) {
            (Opcode(op), &[x]) => x.unary(op),
            (Opcode(op), &[x, y]) => x.binary(op, y),
            (Opcode(op), _) => args[0].ternary(op, args[1], args[2]),
            (Unary(write), _) => write(args[0]),
            (Binary(write) | WithInt(write), _) => write(args[0], args[1]),
            (Ternary(write), _) => write(args[0], args[1], args[2]),
            (UnaryAndOutput(write), _) => with_output(write(args[0])),
            (BinaryAndOutput(write), _) => with_output(write(args[0], args[1])),
            (TwoOutputs(write), _) => {
                finish(with_output(write(args[0]))).store_to(args[1]);
                return None;
            }
            (Convert(round, op, to), _) => round.map_or(args[0], |round| args[0].unary(round)).convert(op, to),
        }))
    }
}

/// A function of the library.
pub struct Entry {
    /// The type of its first operand.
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
    let (ty, definition) = single.or_else(|| intrinsic(stem?).or_else(|| conversion(stem?)))?;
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
        "hypot" => Binary(power::hypot),
        "rhypot" => Binary(|x, y| 1.0 / power::hypot(x, y)),
        "norm3d" => Ternary(|x, y, z| power::hypot(power::hypot(x, y), z)),
        "rnorm3d" => Ternary(|x, y, z| 1.0 / power::hypot(power::hypot(x, y), z)),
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
        "round" => Unary(exact::round),
        "lround" | "llround" => Unary(|x| exact::round(x).convert(Op::FloatToSIntSat, Type::I64)),
        "lrint" | "llrint" => Convert(Some(Op::RoundEven), Op::FloatToSIntSat, Type::I64),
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
        "fast_fdividef" => single(Binary(fast_divide)),
        "saturatef" => single(Unary(|x| x.binary(Op::FMax, 0.0).binary(Op::FMin, 1.0))),
        "fadd_rn" | "dadd_rn" => (float_marked(name), Opcode(Op::FAdd)),
        "fsub_rn" | "dsub_rn" => (float_marked(name), Opcode(Op::FSub)),
        "fmul_rn" | "dmul_rn" => (float_marked(name), Opcode(Op::FMul)),
        "fdiv_rn" | "ddiv_rn" => (float_marked(name), Opcode(Op::FDiv)),
        "fsqrt_rn" | "dsqrt_rn" => (float_marked(name), Opcode(Op::Sqrt)),
        "frcp_rn" | "drcp_rn" => (float_marked(name), Unary(|x| 1.0 / x)),
        "fmaf_rn" => single(Opcode(Op::Fma)),
        "fma_rn" => (Type::F64, Opcode(Op::Fma)),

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

fn float_marked(name: &str) -> Type {
    if name.starts_with('d') { Type::F64 } else { Type::F32 }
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

/// Names such as `float2uint_rz`.
fn conversion(name: &str) -> Option<(Type, Definition)> {
    let (types, rounding) = name.split_once('_')?;
    let (from, to) = types.split_once('2')?;
    let ty = |name: &str| match name.strip_prefix('u').unwrap_or(name) {
        "int" => Some(Type::I32),
        "ll" => Some(Type::I64),
        _ => [("float", Type::F32), ("double", Type::F64)]
            .into_iter()
            .find(|&(known, _)| known == name)
            .map(|(_, ty)| ty),
    };
    let is_unsigned = from.starts_with('u') || to.starts_with('u');
    let (from, to) = (ty(from)?, ty(to)?);
    let to_int = |round| Convert(round, if is_unsigned { Op::FloatToUIntSat } else { Op::FloatToSIntSat }, to);
    let definition = match (from.is_float(), to.is_float(), rounding) {
        (true, false, "rz") => to_int(None),
        (true, false, "rn") => to_int(Some(Op::RoundEven)),
        (true, false, "rd") => to_int(Some(Op::Floor)),
        (true, false, "ru") => to_int(Some(Op::Ceil)),
        (false, true, "rn") => Convert(None, if is_unsigned { Op::UIntToFloat } else { Op::SIntToFloat }, to),
        (true, true, "rn") => Convert(None, Op::FConvert, to),
        _ => return None,
    };
    Some((from, definition))
}
