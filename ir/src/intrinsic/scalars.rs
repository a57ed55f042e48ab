//! PTX's plain arithmetic, logic and comparisons, which only its reader meets. Nearly all are core opcodes.

use super::Family;
use super::bits::{SIGNS, field};
use super::number::*;
use super::row::{Rows, for_each, optional, optional_if};
use crate::formula::Expr;
use crate::{FloatCond, IntCond, Op, Type};

#[rustfmt::skip]
pub const SCALARS: Family = Family {
    stems: &[
        "add", "sub", "mul", "mad", "div", "rem", "neg", "and", "or", "xor", "not", "cnot", "shl", "shr", "selp", "cvt",
        "copysign", "slct", "testp",
    ],
    describe: |rows| {
        arithmetic(rows);
        integer_conversions(rows);
        logic(rows);
        float_classes(rows);
    },
};

pub const COMPARISONS: Family = Family { stems: &["setp", "set"], describe: comparisons };

#[rustfmt::skip]
pub const VIDEO: Family = Family {
    stems: &["vadd2", "vsub2", "vabsdiff2", "vmin2", "vmax2", "vadd4", "vsub4", "vabsdiff4", "vmin4", "vmax4", "vshl", "vshr"],
    describe: video,
};

const WIDTHS: [Type; 3] = [Type::I16, Type::I32, Type::I64];

fn arithmetic(rows: &mut Rows) {
    for_each! {
        ty in WIDTHS,
        (is_signed, sign) in SIGNS => {
            let suffix = format!("{sign}{}", ty.bits());
            let [div, rem, high] = if is_signed { [Op::SDiv, Op::SRem, Op::SMulHi] } else { [Op::UDiv, Op::URem, Op::UMulHi] };
            for (name, op) in [("add", Op::Add), ("sub", Op::Sub), ("mul.lo", Op::Mul), ("div", div), ("rem", rem)] {
                rows.add(format!("{name}.{suffix}"), &[ty; 2], &[ty]).core().define(move |x| x[0].binary(op, x[1]));
            }
            for (half, op) in [("lo", Op::Mul), ("hi", high)] {
                rows.add(format!("mad.{half}.{suffix}"), &[ty; 3], &[ty]).core().define(move |x| x[0].binary(op, x[1]) + x[2]);
            }
            if let Some(wide) = Type::int(2 * ty.bits()) {
                rows.add(format!("mul.wide.{suffix}"), &[ty; 2], &[wide]).core().define(move |x| wide_product(x, wide, is_signed));
                let row = rows.add(format!("mad.wide.{suffix}"), &[ty, ty, wide], &[wide]);
                row.core().define(move |x| wide_product(x, wide, is_signed) + x[2]);
            }
            if is_signed {
                rows.add(format!("neg.{suffix}"), &[ty], &[ty]).core().define(|x| -x[0]);
            }
        }
    }
    for ty in [Type::F32, Type::F64] {
        rows.add(format!("copysign.{ty}"), &[ty; 2], &[ty]).core().define(|x| x[1].with_sign_of(x[0]));
        rows.add(format!("selp.{ty}"), &[ty, ty, Type::I1], &[ty]).core().define(|x| x[1].unless(x[2], x[0]));
    }
}

/// The least and the greatest number of so many bits.
fn range(bits: u32, is_signed: bool) -> (i128, i128) {
    if is_signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) }
}

fn integer_conversions(rows: &mut Rows) {
    const ALL: [Type; 4] = [Type::I8, Type::I16, Type::I32, Type::I64];
    for_each! { to in ALL, (to_is_signed, to_sign) in SIGNS, from in ALL, (is_signed, sign) in SIGNS => {
        let types = format!("{to_sign}{}.{sign}{}", to.bits(), from.bits());
        rows.add(format!("cvt.{types}"), &[from], &[to]).core().define(move |x| x[0].extend(to, is_signed));
        let (room, given) = (range(to.bits(), to_is_signed), range(from.bits(), is_signed));
        let (least, most) = (room.0.max(given.0), room.1.min(given.1));
        if (least, most) != given {
            rows.add(format!("cvt.sat.{types}"), &[from], &[to]).define(move |x| {
                let clamped = if is_signed { x[0].clamp(least as i64, most as i64) } else { x[0].binary(Op::UMin, most as i64) };
                clamped.extend(to, is_signed)
            });
        }
    }}
    for_each! { bits in [16, 8, 4, 2], (is_signed, sign) in SIGNS => {
        let (least, most) = range(bits, is_signed);
        let (rest, sources) = if bits == 16 { ("", 2) } else { (".b32", 3) };
        rows.add(format!("cvt.pack.sat.{sign}{bits}.s32{rest}"), &[Type::I32; 3][..sources], &[Type::I32]).since(75, 65).define(move |x| {
            let [high, low] = [x[0], x[1]].map(|x| x.clamp(least as i64, most as i64) & ((1 << bits) - 1));
            x.get(2).map_or(high, |&rest| rest << i64::from(bits) | high) << i64::from(bits) | low
        });
    }}
}

fn float_classes(rows: &mut Rows) {
    type Test = for<'a> fn(Expr<'a>) -> Expr<'a>;
    fn is_subnormal(x: Expr) -> Expr {
        (x.magnitude_bits() - 1).below((1 << x.fraction_bits()) - 1)
    }
    // PTX counts zeros as normal.
    let classes: [(&str, Test); 6] = [
        ("finite", |x| x.is_finite()),
        ("infinite", |x| x.is_infinite()),
        ("number", |x| !is_nan(x)),
        ("notanumber", is_nan),
        ("normal", |x| x.is_finite() & !is_subnormal(x)),
        ("subnormal", is_subnormal),
    ];
    for_each! { (class, test) in classes, ty in [Type::F32, Type::F64] => {
        rows.add(format!("testp.{class}.{ty}"), &[ty], &[Type::I1]).define(move |x| test(x[0]));
    }}
    for_each! { ty in WIDTHS, letter in ["b", "u", "s", "f"], (chooser, name) in [(Type::I32, "s32"), (Type::F32, "f32")] => {
        if (letter, ty) != ("f", Type::I16) {
            rows.add(format!("slct.{letter}{}.{name}", ty.bits()), &[ty, ty, chooser], &[ty]).core().define(move |x| {
                x[1].unless(if chooser == Type::I32 { x[2].at_least(0) } else { x[2].at_least(0.0) }, x[0])
            });
        }
    }}
}

fn wide_product<'a>(x: &[Expr<'a>], wide: Type, is_signed: bool) -> Expr<'a> {
    x[0].extend(wide, is_signed) * x[1].extend(wide, is_signed)
}

fn logic(rows: &mut Rows) {
    for ty in WIDTHS.into_iter().chain([Type::I1]) {
        let suffix = if ty == Type::I1 { "pred".into() } else { format!("b{}", ty.bits()) };
        for op in [Op::And, Op::Or, Op::Xor] {
            rows.add(format!("{op}.{suffix}"), &[ty; 2], &[ty]).core().define(move |x| x[0].binary(op, x[1]));
        }
        rows.add(format!("not.{suffix}"), &[ty], &[ty]).core().define(|x| !x[0]);
    }
    for ty in WIDTHS {
        let bits = i64::from(ty.bits());
        rows.add(format!("cnot.b{bits}"), &[ty], &[ty]).core().define(move |x| x[0].equals(0).resize(ty));
        for letter in ["b", "u", "s"] {
            rows.add(format!("selp.{letter}{bits}"), &[ty, ty, Type::I1], &[ty])
                .core()
                .define(|x| x[1].unless(x[2], x[0]));
        }
        for (name, op) in [("shl.b", Op::Shl), ("shr.b", Op::LShr), ("shr.u", Op::LShr), ("shr.s", Op::AShr)] {
            rows.add(format!("{name}{bits}"), &[ty, Type::I32], &[ty])
                .core()
                .define(move |x| clamped_shift(op, x[0], x[1]));
        }
    }
}

/// A shift by an `i32` that may be the width or more.
pub fn clamped_shift<'a>(op: Op, x: Expr<'a>, amount: Expr<'a>) -> Expr<'a> {
    let width = i64::from(x.ty.bits());
    let shifted = x.binary(op, amount.binary(Op::UMin, width - 1).resize(x.ty));
    if op == Op::AShr { shifted } else { shifted.unless(!amount.below(width), 0) }
}

/// PTX's name of each [`FloatCond`] but the first and the last.
pub const FLOAT_CONDITIONS: [&str; 14] =
    ["eq", "gt", "ge", "lt", "le", "ne", "num", "nan", "equ", "gtu", "geu", "ltu", "leu", "neu"];

fn comparisons(rows: &mut Rows) {
    use IntCond::*;
    let orders = [("lt", Slt, "lo", Ult), ("le", Sle, "ls", Ule), ("gt", Sgt, "hi", Ugt), ("ge", Sge, "hs", Uge)];
    for ty in WIDTHS {
        let mut add = |name: &str, letter: &str, cond: IntCond| {
            let row = rows.add(format!("setp.{name}.{letter}{}", ty.bits()), &[ty; 2], &[Type::I1]);
            row.core().define(move |x| x[0].code.emit(|b| b.icmp(cond, x[0].value, x[1].value)));
            for result in ["u32", "s32"].into_iter().filter(|_| ty == Type::I32) {
                let row = rows.add(format!("set.{name}.{result}.{letter}32"), &[ty; 2], &[ty]);
                row.core().define(move |x| x[0].code.emit(|b| b.icmp(cond, x[0].value, x[1].value)).extend(ty, true));
            }
        };
        for_each! { cond in [Eq, Ne], letter in ["b", "u", "s"] => { add(cond.name(), letter, cond) } }
        for (name, signed, alias, unsigned) in orders {
            add(name, "s", signed);
            add(name, "u", unsigned);
            add(alias, "u", unsigned);
        }
    }
    for_each! {
        (name, &cond) in FLOAT_CONDITIONS.into_iter().zip(&FloatCond::ALL[1..]),
        float in FLOATS,
        (flushes, ftz) in optional_if(float.has_ftz(), ".ftz") => {
            let (ty, first) = (float.ty(), rows.0.len());
            if float.is_packed {
                rows.add(format!("setp.{name}{ftz}.{float}"), &[ty; 2], &[Type::I1; 2]).operands("$0|$1, $2, $3").define_all(move |_, x| {
                    let [a, b] = [x[0], x[1]].map(|pair| unpack(pair, float.lane));
                    vec![compare(cond, &[a[0], b[0]], flushes), compare(cond, &[a[1], b[1]], flushes)]
                });
            } else {
                let row = rows.add(format!("setp.{name}{ftz}.{float}"), &[ty; 2], &[Type::I1]);
                row.core_if(!flushes).define(move |x| compare(cond, x, flushes));
            }
            // A float result is 1 or 0, and an integer one all ones or 0.
            if float.is_half() {
                rows.add(format!("set.{name}{ftz}.{float}.{float}"), &[ty; 2], &[ty]).define(move |x| {
                    float.lanewise(x, &|x| x[0].like(0.0).unless(compare(cond, x, flushes), 1.0))
                });
            }
            let mask = if float.is_packed { Type::I16 } else { Type::I32 };
            rows.add(format!("set.{name}{ftz}.u32.{float}"), &[ty; 2], &[Type::I32])
                .define(move |x| float.lanewise(x, &|x| compare(cond, x, flushes).extend(mask, true)));
            rows.0[first..].iter_mut().for_each(|row| _ = row.since_if(float.lane == Type::BF16, 90, 78));
        }
    }
}

fn compare<'a>(cond: FloatCond, x: &[Expr<'a>], flushes: bool) -> Expr<'a> {
    let [a, b] = [x[0], x[1]].map(|x| flushed(x, flushes).value);
    x[0].code.emit(|builder| builder.fcmp(cond, a, b))
}

/// The forms of the video instructions that CUDA's `__vadd4` and its kin, and CUB, are written in.
fn video(rows: &mut Rows) {
    let word = Type::I32;
    type Operation = for<'a> fn(Expr<'a>, Expr<'a>) -> Expr<'a>;
    let operations: [(&str, Operation); 5] = [
        ("vadd", |a, b| a + b),
        ("vsub", |a, b| a - b),
        ("vabsdiff", |a, b| (a - b).unary(Op::Abs)),
        ("vmin", |a, b| a.min(b)),
        ("vmax", |a, b| a.max(b)),
    ];
    for_each! {
        (name, operation) in operations,
        lanes in [2, 4],
        (is_signed, sign) in SIGNS,
        (saturates, sat) in optional(".sat") => {
            let bits = 32 / lanes;
            let (least, most) = if is_signed { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1 << bits) - 1) };
            rows.add(format!("{name}{lanes}.{sign}32.{sign}32.{sign}32{sat}"), &[word; 3], &[word]).define(move |x| {
                (0..lanes).fold(x[0].like(0), |all, lane| {
                    let exact = operation(field(x[0], lane * bits, bits, is_signed), field(x[1], lane * bits, bits, is_signed));
                    all | (if saturates { exact.clamp(least, most) } else { exact } & ((1 << bits) - 1)) << (lane * bits)
                })
            });
        }
    }
    for (name, op) in [("vshl", Op::Shl), ("vshr", Op::LShr)] {
        rows.add(format!("{name}.u32.u32.u32.clamp.add"), &[word; 3], &[word])
            .define(move |x| clamped_shift(op, x[0], x[1]) + x[2]);
    }
}
