//! Integer arithmetic, and operations on bits and bytes.

use super::Family;
use super::row::{Rows, for_each, optional_if};
use super::scalars::clamped_shift;
use crate::formula::{Expr, repeat};
use crate::{Op, Type};

#[rustfmt::skip]
pub const INTEGERS: Family = Family {
    stems: &[
        "min", "max", "abs", "mul", "mulhi", "mul24", "mad24", "add", "sub", "sad", "dp4a", "dp2a", "idp4a", "idp2a", "popc", "clz", "brev",
        "brev32", "brev64",
    ],
    describe: |rows| {
        integers(rows);
        saturating_and_packed(rows);
        dot_products(rows);
    },
};

pub const BIT_FIELDS: Family = Family {
    stems: &[
        "prmt", "fns", "bfind", "flo", "bmsk", "szext", "sext", "zext", "shf", "fshl", "fshr", "bfe", "bfi", "lop3",
    ],
    describe: |rows| {
        permutations(rows);
        bit_fields(rows);
        extracts_and_inserts(rows);
    },
};

const I32: Type = Type::I32;
/// Whether integers are signed, and PTX's letter for that.
pub const SIGNS: [(bool, &str); 2] = [(true, "s"), (false, "u")];

fn integers(rows: &mut Rows) {
    for_each! {
        (ty, signed_suffix, unsigned_suffix) in [(Type::I16, "s", "us"), (I32, "i", "ui"), (Type::I64, "ll", "ull")],
        (is_signed, sign) in SIGNS => {
            let (bits, nvvm) = (ty.bits(), if is_signed { signed_suffix } else { unsigned_suffix });
            let [min, max, high] = if is_signed { [Op::SMin, Op::SMax, Op::SMulHi] } else { [Op::UMin, Op::UMax, Op::UMulHi] };
            for (name, stem, op) in [("min", "min", min), ("max", "max", max), ("mul.hi", "mulhi", high)] {
                let row = rows.add(format!("{name}.{sign}{bits}"), &[ty; 2], &[ty]);
                row.nvvm(format!("{stem}.{nvvm}")).core().define(move |x| x[0].binary(op, x[1]));
            }
            rows.add(format!("sad.{sign}{bits}"), &[ty; 3], &[ty])
                .nvvm(format!("sad.{nvvm}"))
                .define(move |x| x[0].binary(max, x[1]) - x[0].binary(min, x[1]) + x[2]);
            if ty == I32 {
                rows.add(format!("mul24.lo.{sign}32"), &[ty; 2], &[ty])
                    .nvvm(format!("mul24.{nvvm}"))
                    .define(move |x| field(x[0], 0, 24, is_signed) * field(x[1], 0, 24, is_signed));
                rows.add(format!("mul24.hi.{sign}32"), &[ty; 2], &[ty]).define(move |x| high_product(x, is_signed));
                rows.add(format!("mad24.hi.{sign}32"), &[ty; 3], &[ty]).define(move |x| high_product(x, is_signed) + x[2]);
                rows.add(format!("mad24.lo.{sign}32"), &[ty; 3], &[ty])
                    .define(move |x| field(x[0], 0, 24, is_signed) * field(x[1], 0, 24, is_signed) + x[2]);
            }
            if is_signed {
                rows.add(format!("abs.s{bits}"), &[ty], &[ty]).nvvm(format!("abs.{nvvm}")).core().define(|x| x[0].unary(Op::Abs));
            }
        }
    }
    for (ty, nvvm) in [(I32, "i"), (Type::I64, "ll")] {
        let bits = ty.bits();
        for (name, op) in [("popc", Op::PopCount), ("clz", Op::Clz)] {
            let row = rows.add(format!("{name}.b{bits}"), &[ty], &[I32]);
            row.nvvm(format!("{name}.{nvvm}")).core().define(move |x| x[0].unary(op).resize(I32));
        }
        let row = rows.add(format!("brev.b{bits}"), &[ty], &[ty]);
        row.nvvm(format!("brev{bits}")).core().define(|x| x[0].unary(Op::BitReverse));
    }
}

/// The upper 32 of the 48 bits of a product of 24-bit numbers.
fn high_product<'a>(x: &[Expr<'a>], is_signed: bool) -> Expr<'a> {
    (x[0] << 8).binary(if is_signed { Op::SMulHi } else { Op::UMulHi }, x[1] << 8)
}

/// `add` or `sub` of signed `i32`, which stops at their limits.
pub fn saturating<'a>(op: Op, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    let result = a.binary(op, b);
    let overflows = ((result ^ a) & if op == Op::Add { result ^ b } else { a ^ b }).less(0);
    result.unless(overflows, (a >> 31) ^ i64::from(i32::MAX))
}

fn saturating_and_packed(rows: &mut Rows) {
    for op in [Op::Add, Op::Sub] {
        rows.add(format!("{op}.sat.s32"), &[I32; 2], &[I32]).define(move |x| saturating(op, x[0], x[1]));
    }
    for_each! {
        (name, op) in [("add", Op::Add), ("min", Op::SMin), ("max", Op::SMax)],
        (is_signed, sign) in SIGNS,
        (rectifies, relu) in optional_if(is_signed && op != Op::Add, ".relu"),
        (bits, ty) in [(16, "16x2"), (32, "32")].into_iter().take(1 + usize::from(rectifies)) => {
            rows.add(format!("{name}{relu}.{sign}{ty}"), &[I32; 2], &[I32]).since(90, 80).define(move |x| {
                (0..32).step_by(bits as usize).fold(x[0].like(0), |all, start| {
                    let lane = field(x[0], start, bits, is_signed).binary(op, field(x[1], start, bits, is_signed));
                    all | (if rectifies { lane.max(0) } else { lane } & ((1 << bits) - 1)) << start
                })
            });
        }
    }
}

/// The `length` bits of an `i32` from `start` on, extended.
pub fn field(word: Expr, start: i64, length: i64, is_signed: bool) -> Expr {
    (word << (32 - start - length)).binary(if is_signed { Op::AShr } else { Op::LShr }, 32 - length)
}

fn dot_products(rows: &mut Rows) {
    for_each! {
        (a_is_signed, a) in SIGNS,
        (b_is_signed, b) in SIGNS,
        // The number of products, and the first byte of the second operand.
        (name, count, first) in [("dp4a", 4, 0), ("dp2a.lo", 2, 0), ("dp2a.hi", 2, 2)] => {
            let selectors = [(2, Some(u64::from(first != 0)))];
            rows.add(format!("{name}.{a}32.{b}32"), &[I32; 3], &[I32])
                .nvvm_selected(format!("idp{count}a.{a}.{b}"), if count == 2 { &selectors } else { &[] })
                .define(move |x| {
                    let product = |i| field(x[0], i * 32 / count, 32 / count, a_is_signed) * field(x[1], 8 * (first + i), 8, b_is_signed);
                    (0..count).fold(x[2], |sum, i| sum + product(i))
                });
        }
    }
}

fn permutations(rows: &mut Rows) {
    rows.add("prmt.b32", &[I32; 3], &[I32]).nvvm("prmt").define(|x| permute(x[0], x[1], x[2]));
    // Each mode has four selectors, of which the low two bits of the last operand choose one.
    let modes: [(&str, u64); 6] = [
        ("f4e", 0x6543_5432_4321_3210),
        ("b4e", 0x0123_7012_6701_5670),
        ("rc8", 0x3333_2222_1111_0000),
        ("ecl", 0x3333_3222_3211_3210),
        ("ecr", 0x3210_2210_1110_0000),
        ("rc16", 0x3232_1010_3232_1010),
    ];
    for (mode, selectors) in modes {
        let reads_two_words = mode.ends_with("4e");
        let row = rows.add(format!("prmt.b32.{mode}"), &[I32; 3][..2 + usize::from(reads_two_words)], &[I32]);
        row.nvvm(format!("prmt.{mode}")).define(move |x| {
            let choice = x[x.len() - 1];
            let pair = choice.like(selectors as i64).unless((choice & 2).differs(0), (selectors >> 32) as i64);
            permute(x[0], x[x.len() - 2], pair.lshr((choice & 1) << 4))
        });
        if !reads_two_words {
            row.operands("$0, $1, 0, $2");
        }
    }
}

/// Each of the selector's four low nibbles picks a byte of `high:low`, or with its top bit that byte's sign.
fn permute<'a>(low: Expr<'a>, high: Expr<'a>, selector: Expr<'a>) -> Expr<'a> {
    let byte = |position: i64| {
        let nibble = selector.lshr(4 * position);
        let raised = low.unless((nibble & 4).differs(0), high) << ((!nibble & 3) << 3);
        raised.unless((nibble & 8).differs(0), raised >> 31).lshr(24) << (8 * position)
    };
    byte(0) | byte(1) | byte(2) | byte(3)
}

fn bit_fields(rows: &mut Rows) {
    rows.add("fns.b32", &[I32; 3], &[I32]).nvvm("fns").define(|x| nth_set_bit(x[0], x[1], x[2]));
    for_each! {
        ty in [I32, Type::I64],
        (is_signed, sign) in SIGNS,
        (gives_shift, shiftamt) in [(false, ""), (true, ".shiftamt")] => {
            let top = i64::from(ty.bits()) - 1;
            rows.add(format!("bfind{shiftamt}.{sign}{}", ty.bits()), &[ty], &[I32])
                .nvvm_selected(format!("flo.{sign}.{ty}"), &[(1, Some(gives_shift.into()))])
                .define(move |x| {
                    let differing = if is_signed { x[0] ^ (x[0] >> top) } else { x[0] };
                    let zeros = differing.unary(Op::Clz).resize(I32);
                    (if gives_shift { zeros } else { zeros.like(top) - zeros }).unless(differing.equals(0), -1)
                });
        }
    }
    for (clamps, mode) in [(true, "clamp"), (false, "wrap")] {
        rows.add(format!("bmsk.{mode}.b32"), &[I32; 2], &[I32]).nvvm(format!("bmsk.{mode}")).since(70, 76).define(
            move |x| {
                let (start, length) = (amount(x[0], clamps), amount(x[1], clamps));
                low_bits((start + length).min(32)) & !low_bits(start)
            },
        );
        for ((is_signed, sign), nvvm) in SIGNS.into_iter().zip(["sext", "zext"]) {
            let row = rows.add(format!("szext.{mode}.{sign}32"), &[I32; 2], &[I32]);
            row.nvvm(format!("{nvvm}.{mode}")).since(70, 76).define(move |x| {
                let kept = low_bits(amount(x[1], clamps));
                let is_negative = (x[0] & (kept ^ kept.lshr(1))).differs(0);
                if is_signed { (x[0] & kept).unless(is_negative, x[0] | !kept) } else { x[0] & kept }
            });
        }
        // The operands are in LLVM's order: the high word, then the low one.
        for (direction, op, all_the_way) in [("l", Op::FunnelShl, 1), ("r", Op::FunnelShr, 0)] {
            let row = rows.add(format!("shf.{direction}.{mode}.b32"), &[I32; 3], &[I32]).operands("$0, $2, $1, $3");
            row.core_if(!clamps).define(move |x| {
                let wrapped = x[0].ternary(op, x[1], x[2]);
                if clamps { wrapped.unless(!x[2].below(32), x[all_the_way]) } else { wrapped }
            });
            if clamps {
                row.nvvm(format!("fsh{direction}.clamp.i32"));
            }
        }
    }
}

fn extracts_and_inserts(rows: &mut Rows) {
    for ty in [I32, Type::I64] {
        let top = i64::from(ty.bits()) - 1;
        for (is_signed, sign) in SIGNS {
            rows.add(format!("bfe.{sign}{}", ty.bits()), &[ty, I32, I32], &[ty]).define(move |x| {
                let (start, length) = (bit_count(x[1], ty), bit_count(x[2], ty));
                let kept = !clamped_shift(Op::Shl, x[0].like(-1), length);
                let bits = clamped_shift(if is_signed { Op::AShr } else { Op::LShr }, x[0], start) & kept;
                let last = (start + length - 1).clamp(0, top).resize(ty);
                let is_negative = (x[0].lshr(last) & 1).differs(0) & length.differs(0);
                if is_signed { bits.unless(is_negative, bits | !kept) } else { bits }
            });
        }
        rows.add(format!("bfi.b{}", ty.bits()), &[ty, ty, I32, I32], &[ty]).define(move |x| {
            let (start, length) = (bit_count(x[2], ty), bit_count(x[3], ty));
            let replaced = clamped_shift(Op::Shl, !clamped_shift(Op::Shl, x[0].like(-1), length), start);
            (x[1] & !replaced) | (clamped_shift(Op::Shl, x[0], start) & replaced)
        });
    }
    // The last operand is a truth table, with a bit for each combination of the others' bits.
    rows.add("lop3.b32", &[I32; 4], &[I32]).constant(3, 0..=255).define(|x| {
        let wanted = (0..8).filter(|entry| x[3].as_const().unwrap_or(0) >> entry & 1 != 0);
        let literal = |entry: i64, i: usize| if entry >> (2 - i) & 1 != 0 { x[i] } else { !x[i] };
        wanted.fold(x[0].like(0), |any, entry| any | (literal(entry, 0) & literal(entry, 1) & literal(entry, 2)))
    });
}

/// A position or a length, as `bfe` and `bfi` read it. Only their 32-bit forms ignore all but its low byte.
fn bit_count(operand: Expr, ty: Type) -> Expr {
    if ty == I32 { operand & 0xff } else { operand.binary(Op::UMin, 0xff) }
}

/// A number of bits from 0 to 32, as `.clamp` or `.wrap` reads it.
fn amount(operand: Expr, clamps: bool) -> Expr {
    if clamps { operand.binary(Op::UMin, 32) } else { operand & 31 }
}

/// The mask of from 0 to 32 low bits.
fn low_bits(count: Expr) -> Expr {
    (!(count.like(-1) << count)).unless(count.equals(32), -1)
}

/// The position of the `offset`th one bit from `base` on, upward or, for a negative offset, downward; else -1. An offset
/// of 0 asks for the bit at `base`, and for the most negative one the hardware gives 0.
fn nth_set_bit<'a>(mask: Expr<'a>, base: Expr<'a>, offset: Expr<'a>) -> Expr<'a> {
    let (goes_down, base) = (offset.less(0), base & 31);
    let ahead = mask.unless(goes_down, mask.unary(Op::BitReverse)).lshr(base.unless(goes_down, base ^ 31));
    let [ahead, _] = repeat(
        [ahead.unless(offset.equals(0), ahead & 1), offset.unary(Op::Abs)],
        |[ahead, left]| left.like(1).below(left) & ahead.differs(0),
        |[ahead, left]| [ahead & (ahead - 1), left - 1],
    );
    let distance = ahead.unary(Op::Ctz);
    (base + distance.unless(goes_down, -distance))
        .unless(ahead.equals(0), -1)
        .unless(offset.equals(i64::from(i32::MIN)), 0)
}
