//! `f64` on a device that lacks it: held as an `i64`, and computed exactly in integers.

use super::Unsupported;
use super::float_formats::{decode, encode};
use super::retype::{self, Operand, Parts, Representation};
use crate::common::{copy_sign, for_each_from_last};
use crate::shader::limits::Growth;
use smallvec::SmallVec;
use warpline_ir::formula::{Arithmetic, Code, Expr};
use warpline_ir::intrinsic::softfloat::{Rounding, Unpacked};
use warpline_ir::scratch::Bump;
use warpline_ir::{Body, Builder, FloatCond, Imm, Inst, IntCond, Op, Shape, Type, Value};

const FRACTION_BITS: i64 = 52;
const BIAS: i64 = 1023;
const SIGN: i64 = i64::MIN;

/// Whether emulating it takes hundreds of instructions, and not tens.
pub fn is_costly(inst: &Inst) -> bool {
    inst.ty == Type::F64 && matches!(inst.op, Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::Fma | Op::Sqrt)
}

pub fn emulate(body: &mut Body, scratch: &Bump) -> Result<(), Unsupported> {
    if !body.values().any(|value| body.ty(value) == Type::F64) {
        return Ok(());
    }
    let (growth, mut outcome) = (Growth::of(body), Ok(()));
    for_each_from_last(body, computes_with_floats, |body, value| {
        let inst = body[value];
        if outcome.is_err() || (inst.ty != Type::F64 && body.ty(inst.args[0]) != Type::F64) {
            return;
        }
        let operands = SmallVec::<[Value; 3]>::from_slice(body.operands(value));
        let (mut b, rest) = Builder::split_before(body, value);
        let result = Code::append(&mut b, Arithmetic::Loose, |code| {
            let operands = SmallVec::<[Expr; 3]>::from_iter(operands.iter().map(|&operand| code.expr(operand)));
            compute(&inst, &operands).map(|result| result.reinterpret(inst.ty).value)
        });
        b.jump(rest, &[]);
        match result.filter(|_| !growth.is_excessive(body)) {
            Some(result) => body.replace(value, result),
            None => outcome = Err(Unsupported(value)),
        }
    });
    outcome?;
    body.resolve_aliases();
    retype::run(body, &AsBits, scratch).map(drop)
}

fn computes_with_floats(inst: &Inst) -> bool {
    inst.op.takes_float_flags() || (inst.op.shape() == Shape::Convert && inst.op != Op::Bitcast)
}

/// The result, or its bits.
fn compute<'a>(inst: &Inst, operands: &[Expr<'a>]) -> Option<Expr<'a>> {
    const NEAREST: Rounding = Rounding::NearestEven;
    let (x, code) = (operands[0], operands[0].code);
    let unpacked = |position: usize| Unpacked::float(operands[position]);
    let rounded = |exact: Unpacked<'a>| exact.rounded(inst.ty, NEAREST);
    Some(match inst.op {
        Op::FAdd => rounded(unpacked(0).plus(unpacked(1), NEAREST)),
        Op::FSub => rounded(unpacked(0).plus(unpacked(1).negated(), NEAREST)),
        Op::FMul => rounded(unpacked(0).times(unpacked(1))),
        Op::FDiv => rounded(unpacked(0).divided(unpacked(1))),
        Op::Fma => rounded(unpacked(0).fused(unpacked(1), unpacked(2), NEAREST)),
        Op::Sqrt => rounded(unpacked(0).root()),
        Op::FNeg => x.bits() ^ SIGN,
        Op::FAbs => x.magnitude_bits(),
        Op::CopySign => code.emit(|b| copy_sign(b, x.value, operands[1].value)),
        Op::FMin | Op::FMax => {
            let y = operands[1];
            let is_past = if inst.op == Op::FMin { rank(y).less(rank(x)) } else { rank(y).greater(rank(x)) };
            x.unless((is_past & !y.is_nan()) | x.is_nan(), y)
        }
        Op::FCmp if let Imm::FloatCond(cond) = inst.imm => compare(cond, x, operands[1]),
        Op::Floor | Op::Ceil | Op::FTrunc | Op::RoundEven => round_to_whole(inst.op, x),
        Op::FConvert if x.ty != Type::F64 => {
            let single = x.convert(Op::FConvert, Type::F32);
            code.emit(|b| encode(b, Type::F64, single.value))
        }
        Op::FConvert if inst.ty == Type::F32 => {
            let bits = x.bits();
            code.emit(|b| decode(b, Type::F64, bits.value))
        }
        Op::FConvert => rounded(unpacked(0)),
        Op::SIntToFloat | Op::UIntToFloat if x.ty == Type::I64 => {
            rounded(Unpacked::integer(x, inst.op == Op::SIntToFloat, Type::I64))
        }
        Op::SIntToFloat | Op::UIntToFloat => from_word(x, inst.op == Op::SIntToFloat),
        Op::FloatToSInt | Op::FloatToUInt => truncate(x).resize(inst.ty),
        Op::FloatToSIntSat | Op::FloatToUIntSat => saturate(x, inst.ty, inst.op == Op::FloatToSIntSat),
        _ => return None,
    })
}

/// An integer that is ordered as the float is. Both zeros give 0.
fn rank(x: Expr) -> Expr {
    x.magnitude_bits().unless(x.has_sign_bit(), -x.magnitude_bits())
}

fn compare<'a>(cond: FloatCond, x: Expr<'a>, y: Expr<'a>) -> Expr<'a> {
    use FloatCond::*;
    let is_unordered = x.is_nan() | y.is_nan();
    let of_ranks = match cond {
        False | True => return x.int(Type::I1, (cond == True).into()),
        Ord => return !is_unordered,
        Uno => return is_unordered,
        Oeq | Ueq => IntCond::Eq,
        One | Une => IntCond::Ne,
        Olt | Ult => IntCond::Slt,
        Ole | Ule => IntCond::Sle,
        Ogt | Ugt => IntCond::Sgt,
        Oge | Uge => IntCond::Sge,
    };
    let [x, y] = [x, y].map(rank);
    let holds = x.code.emit(|b| b.icmp(of_ranks, x.value, y.value));
    if matches!(cond, Ueq | Une | Ult | Ule | Ugt | Uge) { holds | is_unordered } else { holds & !is_unordered }
}

/// The power of two at or below a normal number, as an `i32`.
fn exponent(x: Expr) -> Expr {
    x.magnitude_bits().lshr(FRACTION_BITS).resize(Type::I32) - BIAS
}

/// Adds to the bits what carries into the whole part if the magnitude is to grow, and clears the fraction.
fn round_to_whole(op: Op, x: Expr) -> Expr {
    let (bits, exponent) = (x.bits(), exponent(x));
    let fraction = bits.like((1 << FRACTION_BITS) - 1).lshr(exponent.clamp(0, FRACTION_BITS).resize(Type::I64));
    let (increment, becomes_one) = if op == Op::RoundEven {
        let is_odd = (bits & (fraction + 1)).differs(0);
        ((fraction.lshr(1) + is_odd.resize(Type::I64)) & fraction, x.magnitude_bits().greater(x.bits_of(0.5)))
    } else {
        let grows = if op == Op::FTrunc { x.int(Type::I1, 0) } else { x.has_sign_bit() ^ i64::from(op == Op::Ceil) };
        (bits.like(0).unless(grows, fraction), grows & !x.is_zero())
    };
    let below_one = (bits & SIGN) | bits.like(0).unless(becomes_one, x.bits_of(1.0));
    ((bits + increment) & !fraction).unless(exponent.less(0), below_one)
}

/// The bits for an integer of at most 32 bits, which needs no rounding.
fn from_word(x: Expr, is_signed: bool) -> Expr {
    let word = x.extend(Type::I32, is_signed);
    let (magnitude, sign) = if is_signed { (word.unary(Op::Abs), word & (1 << 31)) } else { (word, word.like(0)) };
    let zeros = (magnitude | 1).unary(Op::Clz);
    // The leading one adds to the exponent.
    let top = (sign | (word.like(BIAS + 30) - zeros) << (FRACTION_BITS - 32)).unless(word.equals(0), 0);
    (top.resize(Type::I64) << 32) + ((magnitude << zeros).resize(Type::I64) << (FRACTION_BITS - 31))
}

/// The whole part as an `i64`, if its magnitude is below 2⁶⁴.
fn truncate(x: Expr) -> Expr {
    let (significand, exponent) = (x.bits() << (63 - FRACTION_BITS) | SIGN, exponent(x));
    let magnitude = significand.lshr((!exponent & 63).resize(Type::I64)).unless(exponent.less(0), 0);
    magnitude.unless(x.has_sign_bit(), -magnitude)
}

fn saturate(x: Expr, ty: Type, is_signed: bool) -> Expr {
    let (whole, greatest) = (truncate(x).resize(ty), (ty.mask() >> u32::from(is_signed)) as i64);
    let is_outside = exponent(x).at_least(i64::from(ty.bits()) - i64::from(is_signed));
    let is_outside = if is_signed { is_outside } else { is_outside | x.has_sign_bit() };
    whole.unless(is_outside, whole.like(greatest).unless(x.has_sign_bit(), !greatest)).unless(x.is_nan(), 0)
}

/// What is left once nothing computes with an `f64`.
struct AsBits;

impl Representation for AsBits {
    const PART: Type = Type::I64;
    const PARTS: usize = 1;

    fn replaces(&self, ty: Type) -> bool {
        ty == Type::F64
    }

    fn constant(&self, _: Type, bits: u64) -> [u64; 2] {
        [bits, 0]
    }

    fn rewrite(&self, b: &mut Builder, inst: Inst, operands: &[Operand]) -> Option<Parts> {
        let result = match inst.op {
            Op::Bitcast => operands[0].value(),
            Op::Select => b.select(operands[0].value(), operands[1].value(), operands[2].value()),
            _ => return None,
        };
        Some([result, Value::NONE])
    }
}
