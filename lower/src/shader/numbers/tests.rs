//! Each opcode, at each type and for each profile, is legalised and run against `eval` on edge values.

use super::legalize;
use crate::common::halves::{join_halves, split_halves};
use crate::shader::program::Shader;
use crate::{Target, TargetOptions};
use warpline_ir::scratch::Bump;
use warpline_ir::{
    Body, Builder, Diagnostics, FloatCond, Function, Imm, IntCond, Linkage, Module, Op, Shape, Type, Value,
};
use warpline_ir::{EntityRef, eval};

const INTS: [Type; 5] = [Type::I1, Type::I8, Type::I16, Type::I32, Type::I64];
const FLOATS: [Type; 4] = [Type::F16, Type::BF16, Type::F32, Type::F64];

fn options(i64: bool, f16: bool, f64: bool) -> TargetOptions {
    let mut options = TargetOptions::new(Target::Wgsl);
    (options.profile.i64, options.profile.f16, options.profile.f64) = (i64, f16, f64);
    options
}

/// Legalises a function of `types`, whose arguments and result are passed as pairs of words.
fn legalized(
    options: &TargetOptions,
    types: &[Type],
    build: impl FnOnce(&mut Builder, &[Value]) -> Value,
) -> Result<Body, Diagnostics> {
    let mut module = Module::new();
    let mut function = Function::new(module.intern("f"), Linkage::External, &[Type::I32; 6], &[Type::I32; 2]);
    let mut b = Builder::define(&mut function);
    let argument = |(position, &ty): (usize, &Type)| {
        let (low, high) = (b.arg(2 * position), b.arg(2 * position + 1));
        let bits = join_halves(&mut b, low, high);
        let bits = b.resize_unsigned(ty.as_int(), bits);
        b.reinterpret(ty, bits)
    };
    let args: Vec<_> = types.iter().enumerate().map(argument).collect();
    let result = build(&mut b, &args);
    let bits = b.reinterpret(b.ty(result).as_int(), result);
    let bits = b.resize_unsigned(Type::I64, bits);
    let halves = split_halves(&mut b, bits);
    b.ret(&halves);
    let body = std::mem::take(&mut function.body);
    let mut shader = Shader::new(module.add_function(function), body);
    legalize(&module, &mut shader, options, &Bump::new())?;
    assert_legal(&shader.body, options);
    Ok(shader.body)
}

fn assert_legal(body: &Body, options: &TargetOptions) {
    let profile = &options.profile;
    let optional = [(Type::I64, profile.i64), (Type::F16, profile.f16), (Type::F64, profile.f64)];
    let check = |value| {
        let ty = body.ty(value);
        assert!(matches!(ty, Type::VOID | Type::I1 | Type::I32 | Type::F32) || optional.contains(&(ty, true)), "{ty}");
    };
    for value in body.placed() {
        check(value);
        body.for_each_use(value, check);
        let inst = body[value];
        let is_legal = match inst.op {
            Op::SMulHi | Op::UMulHi | Op::FunnelShl | Op::FunnelShr | Op::ByteSwap | Op::CopySign => false,
            Op::FloatToSIntSat | Op::FloatToUIntSat => false,
            Op::PopCount | Op::Clz | Op::Ctz | Op::BitReverse | Op::Switch => body.ty(inst.args[0]) == Type::I32,
            Op::And | Op::Or | Op::Xor => true,
            op => inst.ty != Type::I1 || !matches!(op.shape(), Shape::IntUnary | Shape::IntBinary),
        };
        assert!(is_legal, "{} {}", inst.op, inst.ty);
    }
}

/// Whether the opcode table leaves this result open.
fn is_unspecified(op: Op, ty: Type, from: Type, [x, y, _]: [u64; 3]) -> bool {
    let whole = || eval::float_value(from, x).trunc();
    let limit = 2f64.powi(ty.bits() as i32);
    match op {
        Op::Shl | Op::LShr | Op::AShr => y >= ty.bits().into(),
        Op::UDiv | Op::URem => y == 0,
        Op::SDiv | Op::SRem => y == 0 || (x == eval::sign_bit(ty) && y == ty.mask()),
        Op::FloatToSInt => !(-limit / 2.0..limit / 2.0).contains(&whole()),
        Op::FloatToUInt => !(0.0..limit).contains(&whole()),
        _ => false,
    }
}

/// Runs a legalised function. What is unspecified gives junk, so that nothing leans on `eval`'s choice.
fn run(body: &Body, args: [u64; 3]) -> u64 {
    let mut values: Vec<_> = body.values().map(|value| body.as_const(value).unwrap_or(0)).collect();
    let mut incoming: Vec<_> = args.iter().flat_map(|arg| [arg & 0xffff_ffff, arg >> 32]).collect();
    let mut block = body.entry();
    loop {
        assert_eq!(body.params(block).len(), incoming.len());
        body.params(block).iter().zip(&incoming).for_each(|(param, &bits)| values[param.index()] = bits);
        for value in body.insts(block) {
            let (inst, operands) = (body[value], body.operands(value));
            let bits = std::array::from_fn(|i| operands.get(i).map_or(0, |operand| values[operand.index()]));
            let edge = match inst.op {
                Op::Return => return bits[0] | bits[1] << 32,
                Op::Jump => body.edge(value, 0),
                Op::Branch => body.edge(value, usize::from(bits[0] == 0)),
                Op::Switch => {
                    body.edges_of(value).skip(1).find(|&edge| body[edge].case == bits[0]).unwrap_or(body.edge(value, 0))
                }
                op => {
                    let from = body.ty(operands[0]);
                    values[value.index()] = match is_unspecified(op, inst.ty, from, bits) {
                        true => 0xa5a5_a5a5_a5a5_a5a5 & inst.ty.mask(),
                        false => eval::scalar(op, inst.ty, from, inst.imm, bits).unwrap(),
                    };
                    continue;
                }
            };
            incoming = body.edge_args(edge).iter().map(|arg| values[arg.index()]).collect();
            block = body[edge].to;
        }
    }
}

fn random(state: &mut u64) -> u64 {
    *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
    *state ^ *state >> 29
}

fn edge_values(ty: Type) -> Vec<u64> {
    let mut values = Vec::new();
    if ty.is_int() {
        let powers = [0, 1, 3, 5, 7, 15, 16, 24, 31, 32, 53, 63].map(|power| 1u64 << power);
        values.extend(powers.iter().flat_map(|&power| [power - 1, power, power + 1, power.wrapping_neg()]));
        // Just over half way between two floats.
        values.extend([0x0101_0001, 0x8000_0080_0000_0001, 0x0101_0000_0000_0001, 0x8000_0000_ffff_ffff]);
    } else {
        let tie = 1.0 + 2f64.powi(-11);
        let numbers = [0.0, 0.5, 1.0, 1.5, 2.5, 0.1, 127.9, 128.0, 255.5, 65504.0, 65519.9, 65520.0, tie, tie + 1e-12];
        let powers = [-1030, -150, -149, -127, -25, -24, -14, 31, 32, 63, 64, 128].map(|power| 2f64.powi(power));
        let special = [6.1e-5, 8.9e-8, 5e9, 1e19, 3.4028235e38, f64::INFINITY, f64::NAN];
        let all = numbers.into_iter().chain(powers).chain(special);
        values.extend(all.flat_map(|number| [number, -number]).map(|number| eval::float_bits(ty, number)));
    }
    values.iter_mut().for_each(|value| *value &= ty.mask());
    values.sort_unstable();
    values.dedup();
    values
}

/// Operands: each edge value in each place, among other edge values and random bits of every length.
fn samples(types: &[Type], count: usize) -> Vec<[u64; 3]> {
    let (edges, mut state) = (types.iter().map(|&ty| edge_values(ty)).collect::<Vec<_>>(), 1);
    let sample = |round: usize| {
        std::array::from_fn(|i| match (edges.get(i), random(&mut state)) {
            (None, _) => 0,
            (Some(edges), _) if round % types.len() == i && round < count / 2 => {
                edges[round / types.len() % edges.len()]
            }
            (Some(edges), choice) if choice % 3 == 0 => edges[random(&mut state) as usize % edges.len()],
            (_, choice) if choice % 3 == 1 && types[i].is_int() => {
                (random(&mut state) & types[i].mask()) >> (choice >> 8 & 63)
            }
            _ => random(&mut state) & types[i].mask(),
        })
    };
    (0..count).map(sample).collect()
}

fn assert_same(ty: Type, found: u64, expected: u64, what: &dyn Fn() -> String) {
    let both_nan = ty.is_float() && [found, expected].iter().all(|&bits| eval::float_value(ty, bits).is_nan());
    assert!(found == expected || both_nan, "{}: {found:#x}, not {expected:#x}", what());
}

/// `prepare` makes the operands from the arguments, in the IR, and `model` does the same to their bits.
fn check_with(
    options: &TargetOptions,
    (op, ty, imm): (Op, Type, Imm),
    types: &[Type],
    prepare: impl Fn(&mut Builder, usize, Value) -> Value,
    model: impl Fn(usize, u64) -> u64,
) {
    let build = |b: &mut Builder, args: &[Value]| {
        let operands: Vec<_> = args.iter().enumerate().map(|(i, &arg)| prepare(b, i, arg)).collect();
        b.op(op, ty, &operands, imm)
    };
    let body = legalized(options, types, build).unwrap();
    for args in samples(types, if matches!(op, Op::UDiv | Op::SRem | Op::Fma) { 1500 } else { 400 }) {
        let operands = std::array::from_fn(|i| model(i, args[i]));
        // A product that `f32` cannot hold is rounded, as `fma` allows.
        let product = || (eval::float_value(ty, operands[0]) * eval::float_value(ty, operands[1])).abs();
        let rounds_twice = op == Op::Fma && ty == Type::BF16 && !(1e-30..1e38).contains(&product());
        if !is_unspecified(op, ty, types[0], operands) && !rounds_twice {
            let expected = eval::scalar(op, ty, types[0], imm, operands).unwrap();
            assert_same(ty, run(&body, args), expected, &|| {
                format!("{op} {imm:?} {types:?} -> {ty} of {operands:#x?}")
            });
        }
    }
}

fn check(options: &TargetOptions, op: Op, ty: Type, imm: Imm, types: &[Type]) {
    check_with(options, (op, ty, imm), types, |_, _, arg| arg, |_, bits| bits);
}

fn opcodes(shapes: &[Shape]) -> impl Iterator<Item = (Op, usize)> {
    Op::ALL.into_iter().filter(|op| shapes.contains(&op.shape())).map(|op| (op, op.shape().arity().unwrap()))
}

#[test]
fn integer_opcodes() {
    for options in [options(false, false, false), options(true, false, false)] {
        for ty in INTS {
            for (op, arity) in opcodes(&[Shape::IntUnary, Shape::IntBinary, Shape::IntTernary]) {
                if op != Op::ByteSwap || ty != Type::I1 {
                    check(&options, op, ty, Imm::None, &vec![ty; arity]);
                }
            }
            IntCond::ALL.iter().for_each(|&cond| check(&options, Op::ICmp, Type::I1, Imm::IntCond(cond), &[ty; 2]));
            check(&options, Op::Select, ty, Imm::None, &[Type::I1, ty, ty]);
        }
    }
}

#[test]
fn pairs_with_a_constant_operand() {
    let options = options(false, false, false);
    for (op, arity) in opcodes(&[Shape::IntBinary, Shape::IntTernary]) {
        for constant in [0, 1, 10, 31, 32, 33, 63, 0xffff_ffff, 1 << 32, 10u64.pow(18), -7i64 as u64] {
            check_with(
                &options,
                (op, Type::I64, Imm::None),
                &vec![Type::I64; arity],
                |b, i, arg| if i == arity - 1 { b.constant(Type::I64, constant) } else { arg },
                |i, bits| if i == arity - 1 { constant } else { bits },
            );
        }
    }
}

#[test]
fn pairs_that_are_extended_words() {
    let binary = opcodes(&[Shape::IntBinary]).map(|(op, _)| ((op, Type::I64, Imm::None), 2));
    let compare = IntCond::ALL.iter().map(|&cond| ((Op::ICmp, Type::I1, Imm::IntCond(cond)), 2));
    let convert = [Op::SIntToFloat, Op::UIntToFloat].map(|op| ((op, Type::F32, Imm::None), 1));
    for (operation, arity) in binary.chain(compare).chain(convert) {
        for signed in [[false, false], [true, true], [true, false]] {
            check_with(
                &options(false, false, false),
                operation,
                &vec![Type::I64; arity],
                |b, i, arg| {
                    let word = b.convert(Op::Trunc, Type::I32, arg);
                    b.convert(if signed[i] { Op::SExt } else { Op::ZExt }, Type::I64, word)
                },
                |i, bits| if signed[i % 2] { bits as i32 as u64 } else { bits & 0xffff_ffff },
            );
        }
    }
}

#[test]
fn float_opcodes() {
    let lacking = [(false, Type::F16), (false, Type::F64), (true, Type::F64)];
    let lacking = lacking.map(|(has_i64, ty)| (options(has_i64, false, false), ty));
    for (options, ty) in lacking.into_iter().chain([(options(true, true, true), Type::BF16)]) {
        for (op, arity) in opcodes(&[Shape::FloatUnary, Shape::FloatBinary, Shape::FloatTernary]) {
            check(&options, op, ty, Imm::None, &vec![ty; arity]);
        }
        FloatCond::ALL.iter().for_each(|&cond| check(&options, Op::FCmp, Type::I1, Imm::FloatCond(cond), &[ty; 2]));
    }
    FLOATS.into_iter().for_each(|ty| check(&options(true, true, true), Op::CopySign, ty, Imm::None, &[ty; 2]));
}

#[test]
fn conversions() {
    for options in [options(false, false, false), options(false, true, false), options(true, false, true)] {
        let convert = |op, from, to| check(&options, op, to, Imm::None, &[from]);
        for int in INTS {
            for wider in INTS.into_iter().filter(|wider| wider.bits() > int.bits()) {
                convert(Op::ZExt, int, wider);
                convert(Op::SExt, int, wider);
                convert(Op::Trunc, wider, int);
            }
            for float in FLOATS {
                [Op::SIntToFloat, Op::UIntToFloat].into_iter().for_each(|op| convert(op, int, float));
                let to_int = [Op::FloatToSInt, Op::FloatToUInt, Op::FloatToSIntSat, Op::FloatToUIntSat];
                to_int.into_iter().for_each(|op| convert(op, float, int));
            }
        }
        for from in FLOATS {
            FLOATS.into_iter().filter(|&to| to != from).for_each(|to| convert(Op::FConvert, from, to));
        }
    }
}

#[test]
fn short_floats_keep_every_bit() {
    for ty in [Type::F16, Type::BF16] {
        let body = legalized(&options(false, false, false), &[ty], |_, args| args[0]).unwrap();
        for bits in (0..=0xffff).step_by(7).chain(edge_values(ty)) {
            assert_eq!(run(&body, [bits, 0, 0]), bits, "{ty}");
        }
        for bits in [0x7c01, 0xfe55, 0x7f81, 0x0001] {
            let body = legalized(&options(false, false, false), &[], |b, _| b.constant(ty, bits)).unwrap();
            assert_eq!(run(&body, [0; 3]), bits, "{ty}");
        }
    }
}

#[test]
fn demoted_f64_is_computed_in_f32() {
    let mut options = options(false, false, false);
    let quarter = |b: &mut Builder, args: &[Value]| b.fmul(args[0], 0.25);
    options.demote_f64 = true;
    let body = legalized(&options, &[Type::F64], quarter).unwrap();
    let mut state = 2;
    let in_range = (0..2000).map(|_| random(&mut state) % (290 << 52) + (865 << 52));
    for bits in in_range.chain(edge_values(Type::F64)) {
        let expected = f64::from(f64::from_bits(bits) as f32 * 0.25).to_bits();
        assert_same(Type::F64, run(&body, [bits, 0, 0]), expected, &|| format!("{bits:#x}"));
    }
}

#[test]
fn switches_and_block_parameters() {
    for ty in [Type::I8, Type::I64] {
        for cases in [[0, 1, -2], [5, 3 << 32 | 7, i64::MIN + 2]] {
            let cases = cases.map(|case| case as u64 & ty.mask());
            let build = |b: &mut Builder, args: &[Value]| {
                let join = b.add_block();
                let [which, flag, on] = [Type::I64, Type::I32, ty].map(|ty| b.add_param(join, ty));
                let switch = b.op(Op::Switch, Type::VOID, &[args[0]], Imm::None);
                for (number, case) in [0].into_iter().chain(cases).enumerate() {
                    let passed = [b.int(Type::I64, (number as i64) << 40), b.int(Type::I32, 9), args[0]];
                    b.add_edge(switch, join, &passed, case);
                }
                b.switch_to(join);
                [flag, on].into_iter().fold(which, |sum, term| {
                    let term = b.resize_unsigned(Type::I64, term);
                    b.add(sum, term)
                })
            };
            let body = legalized(&options(false, false, false), &[ty], build).unwrap();
            for on in edge_values(ty).into_iter().chain(cases).chain([7, 0xffff_fffe & ty.mask()]) {
                let which = cases.iter().position(|&case| case == on).map_or(0, |position| position as u64 + 1);
                assert_eq!(run(&body, [on, 0, 0]), on.wrapping_add((which << 40) + 9), "{ty} {on:#x}");
            }
        }
    }
}
