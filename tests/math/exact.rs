//! Functions with exact results, several results or integer operands, and the rules of linking.

use crate::{Device, INTERPRETER};
use warpline::run::{Launch, interpret};
use warpline::{Compiler, Options, Source, Target};
use warpline_ir::{Linkage, Type, text, verify};
use warpline_passes::math::{self, Arithmetic};

/// What a call returns, and what it stores through `%second`. `call` is as in `.wir`, with every operand's type.
fn results_of(result: &str, call: &str) -> [u64; 2] {
    let (name, args) = call.trim_end_matches(')').split_once('(').expect("a call has parentheses");
    let params: Vec<_> = args.split(", ").filter_map(|arg| arg.split(' ').next()).collect();
    let (arrow, code) = match result {
        "" => ("", format!("call @{call}")),
        _ => ("->", format!("%r = call @{call}\nstore %out, %r")),
    };
    let declaration = format!("declare func @{name}({}) {arrow} {result}", params.join(", "));
    { INTERPRETER }.map(&declaration, &code, Type::I32, &[[0, 0]])[0]
}

fn single(x: f32) -> u64 {
    x.to_bits().into()
}

fn int(x: i32) -> u64 {
    (x as u32).into()
}

#[test]
fn integer_results_are_exact() {
    for (call, wanted) in [
        ("__nv_isnanf(f32 nan)", 1),
        ("__nv_isnand(f64 inf)", 0),
        ("__nv_isinff(f32 -inf)", 1),
        ("__nv_finitef(f32 nan)", 0),
        ("__nv_isfinited(f64 1e308)", 1),
        ("__nv_signbitd(f64 -0.0)", 1),
        ("__nv_ilogbf(f32 1e-45)", -149),
        ("__nv_ilogb(f64 0)", i32::MIN),
        ("__nv_ilogb(f64 inf)", i32::MAX),
        ("__nv_popcll(i64 -1)", 64),
        ("__nv_clz(i32 0)", 32),
        ("__nv_clzll(i64 1)", 63),
        ("__nv_ffs(i32 0)", 0),
        ("__nv_ffsll(i64 0x100000000)", 33),
        ("__nv_brev(i32 1)", i32::MIN),
        ("__nv_mulhi(i32 -2, i32 3)", -1),
        ("__nv_umulhi(i32 -2, i32 3)", 2),
        ("__nv_mul24(i32 0x7fffffff, i32 5)", -5),
        ("__nv_umul24(i32 0x1000002, i32 5)", 10),
        ("__nv_hadd(i32 0x7fffffff, i32 0x7ffffffe)", i32::MAX - 1),
        ("__nv_rhadd(i32 -3, i32 0)", -1),
        ("__nv_urhadd(i32 -1, i32 -2)", -1),
        ("__nv_sad(i32 -3, i32 4, i32 10)", 17),
        ("__nv_usad(i32 3, i32 4, i32 10)", 11),
        ("__nv_byte_perm(i32 0x33221100, i32 0x77665544, i32 0x1740)", 0x11774400),
        ("__nv_float2int_rn(f32 2.5)", 2),
        ("__nv_float2int_rd(f32 -2.5)", -3),
        ("__nv_double2int_ru(f64 2.25)", 3),
        ("__nv_float2uint_rz(f32 -7)", 0),
        ("__nv_double2int_rn(f64 nan)", i32::MIN),
        ("__nv_float_as_int(f32 1)", 0x3f800000),
        ("__nv_double2hiint(f64 1)", 0x3ff00000),
    ] {
        assert_eq!(results_of("i32", call)[0] as i32, wanted, "{call}");
    }
    assert_eq!(results_of("i64", "__nv_llroundf(f32 -2.5)")[0] as i64, -3);
    assert_eq!(results_of("i64", "__nv_llrint(f64 nan)")[0] as i64, i64::MIN);
    assert_eq!(results_of("i64", "__nv_ullmax(i64 -1, i64 1)")[0], u64::MAX);
}

#[test]
fn float_results_are_exact() {
    for (call, wanted) in [
        ("__nv_powif(f32 -2, i32 -3)", -0.125),
        ("__nv_powif(f32 1, i32 -2147483648)", 1.0),
        ("__nv_powf(f32 10, f32 3)", 1000.0),
        ("__nv_tgammaf(f32 7)", 720.0),
        ("__nv_cbrtf(f32 -27)", -3.0),
        ("__nv_rhypotf(f32 3, f32 -4)", 0.2),
        ("__nv_norm3df(f32 3, f32 4, f32 12)", 13.0),
        ("__nv_rnorm3df(f32 0, f32 0, f32 -4)", 0.25),
        ("__nv_log2f(f32 1024)", 10.0),
        ("__nv_log10f(f32 1000)", 3.0),
        ("__nv_nextafterf(f32 0, f32 -1)", -1e-45),
        ("__nv_nextafterf(f32 -1e-45, f32 1)", -0.0),
        ("__nv_nextafterf(f32 inf, f32 0)", f32::MAX),
        ("__nv_nextafterf(f32 1, f32 2)", 1.0 + f32::EPSILON),
        ("__nv_saturatef(f32 nan)", 0.0),
        ("__nv_saturatef(f32 3)", 1.0),
        ("__nv_fast_powf(f32 2, f32 5)", 32.0),
        ("__nv_fast_fdividef(f32 3, f32 4)", 0.75),
        ("__nv_uint2float_rn(i32 -1)", 4294967296.0),
        ("__nv_uint2float_rz(i32 -1)", 4294967040.0),
        ("__nv_fadd_ru(f32 1, f32 1e-30)", 1f32.next_up()),
        ("__nv_fsub_rd(f32 1, f32 1)", -0.0),
        ("__nv_fmaf_ieee_rz(f32 1, f32 1, f32 -1e-30)", 1f32.next_down()),
        ("__nv_double2float_rd(f64 1e300)", f32::MAX),
        ("__nv_half2float(i16 0x3c00)", 1.0),
        ("fmaf(f32 2, f32 3, f32 4)", 10.0),
    ] {
        assert_eq!(results_of("f32", call)[0], single(wanted), "{call}");
    }
    assert_eq!(results_of("f64", "__nv_hiloint2double(i32 0x3ff00000, i32 1)")[0], 1f64.next_up().to_bits());
}

#[test]
fn further_results_go_through_pointers() {
    assert_eq!(results_of("f32", "__nv_frexpf(f32 -1e-45, ptr %second)"), [single(-0.5), int(-148)]);
    assert_eq!(results_of("f32", "__nv_modff(f32 -2.25, ptr %second)"), [single(-0.25), single(-2.0)]);
    assert_eq!(results_of("f32", "__nv_modff(f32 inf, ptr %second)"), [0, single(f32::INFINITY)]);
    assert_eq!(results_of("f64", "remquo(f64 -7, f64 2, ptr %second)"), [1f64.to_bits(), int(-4)]);
    assert_eq!(results_of("", "__nv_sincosf(f32 0, ptr %out, ptr %second)"), [0, single(1.0)]);
    assert_eq!(results_of("", "__nv_sincospif(f32 1.5, ptr %out, ptr %second)"), [single(-1.0), 0]);
}

#[test]
fn a_nan_has_the_payload_that_its_tag_spells() {
    for (tag, payload) in [("", 0), ("12", 12), ("012", 10), ("0XfF", 255), ("09", 0), ("1x", 0), ("a", 0)] {
        let text = tag.bytes().rev().fold(0, |text, byte| text << 8 | u64::from(byte));
        let code = "%r = call @nan(%in)\nstore %out, %r\n%s = call @nanf(%in)\nstore %second, %s";
        let declarations = "declare func @nan(ptr) -> f64\ndeclare func @nanf(ptr) -> f32";
        let got = { INTERPRETER }.map(declarations, code, Type::I32, &[[text, 0]]);
        assert_eq!(got, [[0x7ff8 << 48 | payload, 0x7fc0_0000 | payload]], "{tag}");
    }
    assert_eq!(results_of("f32", "nanf(ptr null)")[0], 0x7fc0_0000);
}

#[test]
fn a_norm_reads_so_many_components() {
    let input = [single(3e30) | single(-4e30) << 32, single(12e30) | single(f32::INFINITY) << 32];
    for (count, wanted) in [(0, 0.0), (2, 5e30), (3, 13e30), (4, f32::INFINITY)] {
        let declarations = "declare func @normf(i32, ptr) -> f32\ndeclare func @rnormf(i32, ptr) -> f32";
        let code = format!(
            "%r = call @normf({count}, %in)\nstore %out, %r\n%s = call @rnormf({count}, %in)\nstore %second, %s"
        );
        let got = { INTERPRETER }.map(declarations, &code, Type::I32, &[input])[0];
        assert!(got[0].abs_diff(single(wanted)) <= 1 && got[1].abs_diff(single(1.0 / wanted)) <= 1, "{count}");
    }
}

/// An `f64` has more than enough digits to round this rightly.
pub fn check_rounded_rsqrt(device: &mut Device) {
    let mut random = fastrand::Rng::with_seed(1);
    let special = [0.0, -0.0, 1.0, 4.0, 4f32.next_down(), -1.0, 1e-45, f32::MAX, f32::INFINITY, f32::NAN];
    let numbers = special.into_iter().chain(std::iter::repeat_with(|| f32::from_bits(random.u32(..) >> 1)));
    let inputs = Vec::from_iter(numbers.take(4000).map(|x| [single(x), 0]));
    let code = "%r = call @__nv_frsqrt_rn(%x)\nstore %out, %r";
    let results = device.map("declare func @__nv_frsqrt_rn(f32) -> f32", code, Type::F32, &inputs);
    for (input, result) in inputs.iter().zip(results) {
        let [x, got] = [input[0], result[0]].map(|bits| f32::from_bits(bits as u32));
        let wanted = f64::from(x).sqrt().recip() as f32;
        assert!(got == wanted || (got.is_nan() && wanted.is_nan()), "frsqrt_rn({x:e}) is {got:e}, not {wanted:e}");
    }
}

#[test]
fn only_matching_declarations_are_defined() {
    let source = "wir 1
        declare func @sinf(f32) -> f32
        declare func @__nv_cosf(f32) -> f32
        declare func @log(ptr)
        declare func @__nv_tan(i32)
        declare func @popc(i32) -> i32";
    let mut module = text::parse("a.wir", source).unwrap();
    math::link(&mut module, &math::Options::default()).unwrap();
    verify(&module).unwrap();
    let defined = module.functions().iter().filter(|(_, function)| function.linkage == Linkage::Internal);
    let names: Vec<_> = defined.map(|(func, _)| module.name(func)).collect();
    assert_eq!(names, ["sinf", "__nv_cosf", "warpline.reduce_angle"]);
}

#[test]
fn a_used_libdevice_name_with_other_types_is_an_error() {
    let source = "wir 1\ndeclare func @__nv_expf(f64)\nfunc @f() {\ncall @__nv_expf(1)\nreturn\n}";
    let errors = math::link(&mut text::parse("a.wir", source).unwrap(), &math::Options::default()).unwrap_err();
    assert_eq!(errors[0].place.as_ref().map(|place| place.line), Some(2));
    assert_eq!(errors[0].help.as_deref(), Some("declare it as `(f32) -> f32`"));
}

#[test]
fn a_demoted_function_works_in_f32() {
    let mut module = text::parse("a.wir", "wir 1\ndeclare func @pow(f64, f64) -> f64").unwrap();
    math::link(&mut module, &math::Options { arithmetic: Arithmetic::Loose, demote_f64: true, emulate_f64: false })
        .unwrap();
    verify(&module).unwrap();
    let printed = text::print(&module);
    let wide: Vec<_> = printed.lines().filter(|line| line.contains("64 = ")).collect();
    assert!(matches!(wide[..], [only] if only.contains("fconvert")), "{printed}");
}

/// The reductions add and subtract a large constant, which regrouping would cancel.
#[test]
fn fast_math_keeps_the_reductions() {
    let source = "wir 1
        declare func @sinf(f32) -> f32
        declare func @expf(f32) -> f32
        kernel @k(%p: ptr) {
          %x: f32 = load %p
          %sine = call @sinf(%x)
          %growth = call @expf(%sine)
          store %p, %growth
          return
        }";
    let mut options = Options::new(Target::Wir);
    options.fast_math = true;
    let module = Compiler::new(options).build([&Source::new("a.wir", source)]).optimized().unwrap();
    let mut launch = Launch::new("k", [1; 3], [1; 3]);
    launch.push_buffer(1000f32.to_le_bytes().into());
    interpret(&module, &mut launch).unwrap();
    let got = f32::from_le_bytes(launch.buffers[0][..].try_into().unwrap());
    assert!((got - 1000f32.sin().exp()).abs() < 1e-5, "{got}");
}
