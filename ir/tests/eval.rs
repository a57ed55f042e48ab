//! The edge cases of scalar evaluation.

use warpline_ir::eval::{self, float_bits, float_value};
use warpline_ir::{AtomicOp, FloatCond, Imm, IntCond, Op, Type};

fn convert(op: Op, to: Type, from: Type, bits: u64) -> u64 {
    eval::scalar(op, to, from, Imm::None, [bits, 0, 0]).unwrap()
}

fn apply(op: Op, ty: Type, operands: [u64; 3]) -> u64 {
    eval::scalar(op, ty, ty, Imm::None, operands).unwrap()
}

#[test]
fn every_pair_of_bytes_agrees_with_rust() {
    for (a, b) in (0..=255u8).flat_map(|a| (0..=255u8).map(move |b| (a, b))) {
        let (x, y) = (a as i8, b as i8);
        for (op, wanted) in [
            (Op::Sub, Some(a.wrapping_sub(b))),
            (Op::SMulHi, Some(((i16::from(x) * i16::from(y)) >> 8) as u8)),
            (Op::UMulHi, Some(((u16::from(a) * u16::from(b)) >> 8) as u8)),
            (Op::SDiv, x.checked_div(y).map(i8::cast_unsigned)),
            (Op::SRem, x.checked_rem(y).map(i8::cast_unsigned)),
            (Op::UDiv, a.checked_div(b)),
            (Op::Shl, a.checked_shl(b.into())),
            (Op::AShr, x.checked_shr(b.into()).map(i8::cast_unsigned)),
            (Op::FunnelShl, Some((u16::from_be_bytes([a, b]) << (b % 8) >> 8) as u8)),
            (Op::FunnelShr, Some((u16::from_be_bytes([a, b]) >> (b % 8)) as u8)),
            (Op::SMin, Some(x.min(y) as u8)),
            (Op::Abs, Some(x.unsigned_abs())),
            (Op::Clz, Some(a.leading_zeros() as u8)),
            (Op::Ctz, Some(a.trailing_zeros() as u8)),
            (Op::BitReverse, Some(a.reverse_bits())),
        ] {
            // An unspecified result must still fit the type.
            let got = u8::try_from(apply(op, Type::I8, [a, b, b].map(u64::from))).unwrap();
            assert_eq!(got, wanted.unwrap_or(got), "{op} {a}, {b}");
        }
    }
}

#[test]
fn narrow_floats_round_once() {
    let just_above_a_tie = |tie: f64| tie.next_up().to_bits();
    assert_eq!(convert(Op::FConvert, Type::F16, Type::F64, just_above_a_tie(1.0 + 1.0 / 2048.0)), 0x3c01);
    assert_eq!(convert(Op::FConvert, Type::BF16, Type::F64, just_above_a_tie(1.0 + 1.0 / 256.0)), 0x3f81);
    assert_eq!(convert(Op::FConvert, Type::F16, Type::F64, 65520f64.to_bits()), 0x7c00);
    assert_eq!(convert(Op::FConvert, Type::BF16, Type::F64, 1e300f64.to_bits()), 0x7f80);
    assert_eq!(convert(Op::FConvert, Type::F16, Type::F64, (-1e-300f64).to_bits()), 0x8000);
    let above_a_tie = (1u64 << 60) + (1 << 36) + 1;
    assert_eq!(convert(Op::UIntToFloat, Type::F32, Type::I64, above_a_tie), (above_a_tie as f32).to_bits().into());
}

#[test]
fn single_fma_is_fused() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        // Few set bits make ties common.
        let [a, b, c] = [(); 3].map(|()| f32::from_bits(random.u32(110..140) << 23 | random.u32(..) & 0x8040_1801));
        let got = apply(Op::Fma, Type::F32, [a, b, c].map(|x| x.to_bits().into()));
        assert_eq!(got, a.mul_add(b, c).to_bits().into(), "{a} * {b} + {c}");
    }
}

#[test]
fn saturating_conversions_clamp() {
    for (number, signed, unsigned) in [(f64::NAN, 0, 0), (-1e30, 0x80, 0), (1e30, 0x7f, 0xff), (-1.9, 0xff, 0)] {
        let bits = float_bits(Type::F32, number);
        assert_eq!(convert(Op::FloatToSIntSat, Type::I8, Type::F32, bits), signed);
        assert_eq!(convert(Op::FloatToUIntSat, Type::I8, Type::F32, bits), unsigned);
    }
}

#[test]
fn minimum_and_maximum_prefer_numbers() {
    let [nan, two] = [f64::NAN, 2.0].map(|number| float_bits(Type::F16, number));
    for op in [Op::FMin, Op::FMax] {
        assert_eq!([[nan, two, 0], [two, nan, 0]].map(|operands| apply(op, Type::F16, operands)), [two; 2]);
        assert!(float_value(Type::F16, apply(op, Type::F16, [nan; 3])).is_nan());
    }
}

#[test]
fn conditions_invert_and_swap() {
    let numbers = [-1.0, 0.0, 1.0, f64::NAN].map(f64::to_bits);
    for (a, b) in numbers.into_iter().flat_map(|a| numbers.map(|b| (a, b))) {
        for &cond in FloatCond::ALL {
            let test = |cond, a, b| eval::scalar(Op::FCmp, Type::I1, Type::F64, Imm::FloatCond(cond), [a, b, 0]);
            assert_ne!(test(cond, a, b), test(cond.inverse(), a, b));
            assert_eq!(test(cond, a, b), test(cond.swapped(), b, a));
        }
        for &cond in IntCond::ALL {
            let test = |cond, a, b| eval::compare_ints(cond, Type::I64, a, b);
            assert_ne!(test(cond, a, b), test(cond.inverse(), a, b));
            assert_eq!(test(cond, a, b), test(cond.swapped(), b, a));
        }
    }
}

#[test]
fn atomic_counters_wrap_at_their_operand() {
    assert_eq!([0, 4, 5, 9].map(|old| eval::combine(AtomicOp::Inc, Type::I32, old, 5)), [1, 5, 0, 0]);
    assert_eq!([0, 1, 5, 9].map(|old| eval::combine(AtomicOp::Dec, Type::I32, old, 5)), [5, 0, 4, 5]);
}
