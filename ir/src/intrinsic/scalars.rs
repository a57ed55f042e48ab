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
        "copysign",
    ],
    describe: |rows| {
        arithmetic(rows);
        logic(rows);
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
            for_each! {
                from in [Type::I8, Type::I16, Type::I32, Type::I64],
                (from_is_signed, from_sign) in SIGNS => {
                    let row = rows.add(format!("cvt.{suffix}.{from_sign}{}", from.bits()), &[from], &[ty]);
                    row.core().define(move |x| x[0].extend(ty, from_is_signed));
                }
            }
        }
    }
    for ty in [Type::F32, Type::F64] {
        rows.add(format!("copysign.{ty}"), &[ty; 2], &[ty]).core().define(|x| x[1].with_sign_of(x[0]));
        rows.add(format!("mad.rn.{ty}"), &[ty; 3], &[ty]).core().define(|x| x[0].fma(x[1], x[2]));
        rows.add(format!("selp.{ty}"), &[ty, ty, Type::I1], &[ty]).core().define(|x| x[1].unless(x[2], x[0]));
    }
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

fn comparisons(rows: &mut Rows) {
    use IntCond::*;
    let orders = [("lt", Slt, "lo", Ult), ("le", Sle, "ls", Ule), ("gt", Sgt, "hi", Ugt), ("ge", Sge, "hs", Uge)];
    for ty in WIDTHS {
        let mut add = |name: &str, letter: &str, cond: IntCond| {
            let row = rows.add(format!("setp.{name}.{letter}{}", ty.bits()), &[ty; 2], &[Type::I1]);
            row.core().define(move |x| x[0].code.emit(|b| b.icmp(cond, x[0].value, x[1].value)));
        };
        for_each! { cond in [Eq, Ne], letter in ["b", "u", "s"] => { add(cond.name(), letter, cond) } }
        for (name, signed, alias, unsigned) in orders {
            add(name, "s", signed);
            add(name, "u", unsigned);
            add(alias, "u", unsigned);
        }
    }
    let names = ["eq", "gt", "ge", "lt", "le", "ne", "num", "nan", "equ", "gtu", "geu", "ltu", "leu", "neu"];
    for_each! {
        (name, &cond) in names.into_iter().zip(&FloatCond::ALL[1..]),
        float in FLOATS,
        (flushes, ftz) in optional_if(float.has_ftz(), ".ftz") => {
            let (ty, first) = (float.ty(), rows.0.len());
            if !float.is_packed {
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
