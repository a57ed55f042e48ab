//! PTX's `cvt`: between integers and floats in any direction of rounding, and to and from the narrow formats.

use super::Family;
use super::number::*;
use super::row::{BLACKWELL, Rows, for_each, optional, optional_if};
use super::softfloat::{Format, Rounding, Specials, Unpacked};
use crate::formula::Expr;
use crate::{Op, Type};

#[rustfmt::skip]
pub const CONVERSIONS: Family = Family {
    stems: &[
        "cvt", "floor", "ceil", "trunc", "round", "saturate", "h2f", "f2h", "d2f", "f2i", "f2ui", "f2ll", "f2ull", "d2i",
        "d2ui", "d2ll", "d2ull", "i2f", "ui2f", "ll2f", "ull2f", "i2d", "ui2d", "ll2d", "ull2d", "f2f16", "f2bf16",
        "ff2f16x2", "ff2bf16x2", "f2tf32", "ff", "f16x2", "bf16x2", "f32x4", "e4m3x2", "e5m2x2", "e2m3x2", "e3m2x2",
        "e2m1x2", "ue8m0x2",
    ],
    describe: |rows| {
        whole_numbers(rows);
        between_floats(rows);
        to_halves(rows);
        tiny_floats(rows);
        scale_factors(rows);
    },
};

/// The architectures with stochastic rounding.
const STOCHASTIC: &[u32] = &[100, 103];

/// PTX's name, NVVM's, the type, and whether it is signed.
const INTEGERS: [(&str, &str, Type, bool); 8] = [
    ("s8", "", Type::I8, true),
    ("u8", "", Type::I8, false),
    ("s16", "", Type::I16, true),
    ("u16", "", Type::I16, false),
    ("s32", "i", Type::I32, true),
    ("u32", "ui", Type::I32, false),
    ("s64", "ll", Type::I64, true),
    ("u64", "ull", Type::I64, false),
];

fn whole_numbers(rows: &mut Rows) {
    let to_whole = [("round", Op::RoundEven), ("trunc", Op::FTrunc), ("floor", Op::Floor), ("ceil", Op::Ceil)];
    for_each! {
        float in [F32, F64, F16, BF16],
        ((rounding, mode), (function, op)) in Rounding::ALL.into_iter().zip(to_whole),
        (flushes, ftz) in optional_if(float == F32, ".ftz") => {
            let (ty, letter) = (float.ty(), float.nvvm_suffix());
            rows.add(format!("cvt{mode}i{ftz}.{float}.{float}"), &[ty], &[ty])
                .nvvm(format!("{function}{ftz}.{letter}"))
                .core_if(!flushes)
                .since_if(float == BF16, 90, 78)
                .define(move |x| flushed(x[0], flushes).unary(op));
            for (integer, short, int_type, is_signed) in INTEGERS.into_iter().skip(if float == BF16 { 2 } else { 0 }) {
                let has_nvvm_name = !float.is_half() && !short.is_empty();
                // Where 64 bits are involved, NaN gives the sign bit.
                let nan_is_zero = float != F64 && int_type != Type::I64;
                let row = rows
                    .add(format!("cvt{mode}i{ftz}.{integer}.{float}"), &[ty], &[int_type])
                    .core_if(op == Op::FTrunc && nan_is_zero && !flushes)
                    .since_if(float == BF16, 90, 78)
                    .define(move |x| {
                        let whole = if op == Op::FTrunc { x[0] } else { flushed(x[0], flushes).unary(op) };
                        let clamped = whole.convert(if is_signed { Op::FloatToSIntSat } else { Op::FloatToUIntSat }, int_type);
                        if nan_is_zero { clamped } else { clamped.unless(is_nan(x[0]), sign_bit(clamped)) }
                    });
                if has_nvvm_name {
                    row.nvvm(format!("{letter}2{short}{mode}{ftz}"));
                }
                if flushes {
                    continue;
                }
                let is_nearest = rounding == Rounding::NearestEven;
                let word = if int_type == Type::I64 || float == F64 { Type::I64 } else { Type::I32 };
                let row = rows
                    .add(format!("cvt{mode}.{float}.{integer}"), &[int_type], &[ty])
                    .core_if(is_nearest)
                    .since_if(float == BF16, 90, 78)
                    .define(move |x| match is_nearest {
                        true => x[0].convert(if is_signed { Op::SIntToFloat } else { Op::UIntToFloat }, ty),
                        false => Unpacked::integer(x[0], is_signed, word).rounded(ty, rounding),
                    });
                if has_nvvm_name {
                    row.nvvm(format!("{short}2{letter}{mode}"));
                }
            }
        }
    }
}

fn between_floats(rows: &mut Rows) {
    for_each! {
        (from, to, nvvm) in [(F64, F32, "d2f"), (F32, F16, "f2h"), (F32, BF16, ""), (F64, F16, ""), (F64, BF16, "")],
        (rounding, mode) in Rounding::ALL,
        (flushes, ftz) in optional_if(!nvvm.is_empty(), ".ftz") => {
            let is_nearest = rounding == Rounding::NearestEven;
            let is_early = from == F32 && (is_nearest || rounding == Rounding::TowardZero);
            let row = rows
                .add(format!("cvt{mode}{ftz}.{to}.{from}"), &[from.ty()], &[to.ty()])
                .core_if(is_nearest && !flushes)
                .since_if(to == BF16, 80, 70)
                .since_if(to == BF16 && !is_early, 90, 78)
                .define(move |x| {
                    // The hardware flushes only an `f32` result.
                    let flushes = flushes && to == F32;
                    match is_nearest && !flushes {
                        true => x[0].convert(Op::FConvert, to.ty()),
                        false => Unpacked::float(x[0]).rounded_with_ftz(to.ty(), rounding, flushes),
                    }
                });
            if !nvvm.is_empty() {
                row.nvvm(format!("{nvvm}{mode}{ftz}"));
            }
            if is_early && !flushes {
                row.nvvm(format!("f2{to}{mode}"));
            }
        }
    }
    for (from, to) in [(F16, F32), (BF16, F32), (F16, F64), (F32, F64)] {
        let row = rows.add(format!("cvt.{to}.{from}"), &[from.ty()], &[to.ty()]).core().since_if(from == BF16, 80, 71);
        row.define(move |x| x[0].convert(Op::FConvert, to.ty()));
        if (from, to) == (F16, F32) {
            row.nvvm("h2f");
        }
    }
    // What LLVM and NVVM write under their flag to flush, and between the two kinds of half.
    for (modifiers, from, to, (sm, isa)) in [
        ("", F32, F32, (0, 0)),
        (".ftz", F32, F32, (0, 0)),
        (".ftz", F32, F64, (0, 0)),
        (".ftz", F16, F32, (0, 0)),
        (".ftz", BF16, F32, (90, 78)),
        ("", BF16, F64, (90, 78)),
        (".rn", BF16, F16, (90, 78)),
        (".rn", F16, BF16, (90, 78)),
    ] {
        rows.add(format!("cvt{modifiers}.{to}.{from}"), &[from.ty()], &[to.ty()]).since(sm, isa).define(move |x| {
            flushed(x[0].convert(Op::FConvert, Type::F32), modifiers == ".ftz").convert(Op::FConvert, to.ty())
        });
    }
    for_each! {
        float in [F32, F64],
        (flushes, ftz) in optional_if(float == F32, ".ftz") => {
            rows.add(format!("cvt{ftz}.sat.{float}.{float}"), &[float.ty()], &[float.ty()])
                .nvvm(format!("saturate{ftz}.{}", float.nvvm_suffix()))
                .define(move |x| saturated(flushed(x[0], flushes), true));
        }
    }
}

/// The bits of a float in another format, in an `i32`.
fn narrowed(x: Expr, to: Format, rounding: Rounding, rectifies: bool, saturates: bool) -> Expr {
    to.encode(Unpacked::float(rectified(x, rectifies)), rounding, saturates)
}

/// From `f32` to one or two 16-bit floats, or to tf32.
fn to_halves(rows: &mut Rows) {
    const TF32: Format = Format::ieee(8, 10);
    let single = Type::F32;
    for_each! {
        (rectifies, relu) in optional(".relu"),
        (saturates, satfinite) in optional(".satfinite") => {
            for_each! {
                (rounding, mode) in Rounding::ALL.into_iter().take(2),
                // The plain conversions of one float are among those between any two types.
                float in HALVES.into_iter().filter(|float| float.is_packed || rectifies || saturates) => {
                    let modifiers = format!("{mode}{relu}{satfinite}");
                    let sources = 1 + usize::from(float.is_packed);
                    rows.add(format!("cvt{modifiers}.{float}.f32"), &[single; 2][..sources], &[float.ty()])
                        .nvvm(format!("{}2{float}{modifiers}", &"ff"[..sources]))
                        .since(80, if saturates { 81 } else { 70 })
                        .define(move |x| {
                            let half = |x| match (rounding, rectifies || saturates) {
                                (Rounding::NearestEven, false) => Expr::convert(x, Op::FConvert, float.lane).bits(),
                                _ => narrowed(x, Format::of(float.lane), rounding, rectifies, saturates).resize(Type::I16),
                            };
                            if float.is_packed { pack(half(x[1]), half(x[0])) } else { half(x[0]).reinterpret(float.lane) }
                        });
                }
            }
            for float in [F16X2, BF16X2] {
                rows.add(format!("cvt.rs{relu}{satfinite}.{float}.f32"), &[single, single, Type::I32], &[Type::I32])
                    .nvvm(format!("ff2{float}.rs{relu}{satfinite}"))
                    .only_on(STOCHASTIC, 87);
            }
            let roundings = [(Rounding::NearestEven, ".rn"), (Rounding::TowardZero, ".rz"), (Rounding::NearestAway, ".rna")];
            for (rounding, mode) in roundings.into_iter().take(if rectifies { 2 } else { 3 }) {
                let is_away = rounding == Rounding::NearestAway;
                rows.add(format!("cvt{mode}{relu}{satfinite}.tf32.f32"), &[single], &[Type::I32])
                    .nvvm(format!("f2tf32{mode}{relu}{satfinite}"))
                    .since(80, if saturates { 81 } else { 70 })
                    .since_if(!is_away, 90, 78)
                    .since_if(!is_away && saturates, 100, 86)
                    .define(move |x| {
                        // This one cuts a NaN short, which can make an infinity of it.
                        let x = if is_away { x[0].unless(is_nan(x[0]), (x[0].bits() & (-1 << 13)).as_float()) } else { x[0] };
                        narrowed(x, TF32, rounding, rectifies, saturates) << 13
                    });
            }
        }
    }
}

/// Pairs and fours of floats of 8 bits or fewer. Each takes a byte, or half of one if it fits.
fn tiny_floats(rows: &mut Rows) {
    let format = |exponent_bits, fraction_bits, specials| Format { exponent_bits, fraction_bits, specials };
    let formats = [
        ("e4m3", format(4, 3, Specials::Nan)),
        ("e5m2", format(5, 2, Specials::InfinityAndNan)),
        ("e2m3", format(2, 3, Specials::None)),
        ("e3m2", format(3, 2, Specials::None)),
        ("e2m1", format(2, 1, Specials::None)),
    ];
    let (single, short, word) = (Type::F32, Type::I16, Type::I32);
    for_each! {
        (name, format) in formats,
        (rectifies, relu) in optional(".relu") => {
            let (is_fp8, stride) = (format.specials != Specials::None, if name == "e2m1" { 4 } else { 8 });
            let first = rows.0.len();
            let from_singles = format!("cvt.rn.satfinite{relu}.{name}x2.f32");
            let row = rows.add(&from_singles, &[single; 2], &[short]).define(move |x| tiny_pair([x[1], x[0]], format, stride, rectifies));
            row.nvvm(format!("ff.to.{name}x2.rn{relu}{}", if is_fp8 { "" } else { ".satfinite" }));
            if stride == 4 {
                row.ptx(format!("{{ .reg .b8 pair; {from_singles} pair, $1, $2; cvt.u16.u8 $0, pair; }}"));
            }
            let to_halves = format!("cvt.rn{relu}.f16x2.{name}x2");
            let row = rows.add(&to_halves, &[short], &[word]).nvvm(format!("{name}x2.to.f16x2.rn{relu}")).define(move |x| {
                let [low, high] = [0, stride].map(|position| {
                    let half = format.decode(x[0].resize(word).lshr(position)).rounded(Type::F16, Rounding::NearestEven);
                    rectified(half, rectifies).bits()
                });
                pack(low, high)
            });
            if stride == 4 {
                row.ptx(format!("{{ .reg .b8 pair; cvt.u8.u16 pair, $1; {to_halves} $0, pair; }}"));
            }
            if is_fp8 {
                rows.add(format!("cvt.rn.satfinite{relu}.{name}x2.f16x2"), &[word], &[short])
                    .nvvm(format!("f16x2.to.{name}x2.rn{relu}"))
                    .define(move |x| tiny_pair(unpack(x[0], Type::F16), format, stride, rectifies));
            }
            for row in &mut rows.0[first..] {
                if is_fp8 { row.since(89, 81) } else { row.only_on(BLACKWELL, 86) };
            }
            let four = if stride == 4 { short } else { word };
            rows.add(format!("cvt.rs{relu}.satfinite.{name}x4.f32"), &[single, single, single, single, word], &[four])
                .nvvm(format!("f32x4.to.{name}x4.rs{relu}.satfinite"))
                .operands("$0, {$1, $2, $3, $4}, $5")
                .only_on(STOCHASTIC, 87);
        }
    }
}

/// Two floats in a tiny format, the second `stride` bits above the first, in an `i16`.
fn tiny_pair<'a>(floats: [Expr<'a>; 2], format: Format, stride: i64, rectifies: bool) -> Expr<'a> {
    let [low, high] = floats.map(|x| narrowed(x, format, Rounding::NearestEven, rectifies, true));
    (low | high << stride).resize(Type::I16)
}

/// Pairs of `ue8m0`: the exponent of an `f32` alone, with 255 for NaN.
fn scale_factors(rows: &mut Rows) {
    for_each! {
        mode in [".rz", ".rp"],
        satfinite in ["", ".satfinite"] => {
            rows.add(format!("cvt{mode}{satfinite}.ue8m0x2.f32"), &[Type::F32; 2], &[Type::I16])
                .nvvm(format!("ff.to.ue8m0x2{mode}{satfinite}"))
                .only_on(BLACKWELL, 86);
            rows.add(format!("cvt{mode}{satfinite}.ue8m0x2.bf16x2"), &[Type::I32], &[Type::I16])
                .nvvm(format!("bf16x2.to.ue8m0x2{mode}{satfinite}"))
                .only_on(BLACKWELL, 86);
        }
    }
    rows.add("cvt.rn.bf16x2.ue8m0x2", &[Type::I16], &[Type::I32]).nvvm("ue8m0x2.to.bf16x2").only_on(BLACKWELL, 86);
}
