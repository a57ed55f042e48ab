//! What the emitted code asks of a driver's float arithmetic. tests/cases checks the results.

use crate::spirv::operands_of;
use crate::{bytes, compile_with, for_each_shader_gpu, run};
use warpline::run::{Arg, Launch};
use warpline::{Compiler, OptLevel, Options, Source, Target, TargetOptions};

/// A kernel that stores `%r`, which `code` computes from the loaded `%a`, `%b` and `%c`.
fn kernel(code: &str) -> String {
    format!(
        "wir 1
kernel @k(%in: ptr noalias, %out: ptr noalias) {{
  %a: f32 = load %in
  %b: f32 = load %in + 4
  %c: f32 = load %in + 8
  {}
  store %out, %r
  return
}}",
        code.replace("; ", "\n  ")
    )
}

fn text(code: &str, target: Target) -> String {
    compile_with(&kernel(code), TargetOptions::new(target), OptLevel::O2).unwrap().text().unwrap().into()
}

fn is_guarded(wgsl: &str) -> bool {
    wgsl.contains("countOneBits")
}

#[test]
fn arithmetic_that_no_driver_changes_stays_plain() {
    for code in [
        "%r = fsub %a, %b",
        "%s = fadd %a, %b; %r = fadd %s, %c",
        "%p = fmul contract %a, %b; %r = fadd contract %p, %c",
        "%s = fsub %a, %b; %r = fmul %s, %c",
        "%p = fma %a, 0.5, 0.25; %r = fma %p, %a, 2.0",
        "%less = fcmp olt %a, 1.0; %r = select %less, %b, %c",
        "%s = fadd reassoc %a, %b; %r = fsub reassoc %s, %a",
    ] {
        assert!(!is_guarded(&text(code, Target::Wgsl)), "{code}");
    }
}

/// lavapipe makes none of these changes, but other drivers do.
#[test]
fn arithmetic_that_a_driver_may_change_is_guarded() {
    for code in [
        "%p = fmul %a, %b; %r = fadd %p, %c",
        "%p = fmul %a, %b; %r = fmul %p, %c",
        "%r = fdiv %a, %a",
        "%r = fdiv %a, 3.0",
        "%r = fcmp oeq %a, %a",
        "%r = fcmp oeq %a, inf",
        "%r = fcmp uge %a, %b",
        "%p = fmul %a, %a; %r = sqrt %p",
        "%less = fcmp olt %a, %b; %r = select %less, %a, %b",
    ] {
        assert!(is_guarded(&text(code, Target::Wgsl)), "{code}");
    }
}

#[test]
fn wgsl_goes_back_out_without_guards() {
    let source = "@group(0) @binding(0) var<storage, read_write> x: array<f32>;
        @compute @workgroup_size(1) fn main() { x[0] = (x[1] * x[2] + x[3]) - x[3] / x[4]; }";
    let artifact = Compiler::new(Options::new(Target::Wgsl)).compile([&Source::new("test.wgsl", source)]).unwrap();
    assert!(!is_guarded(artifact.text().unwrap()));
}

#[test]
fn msl_asks_for_safe_math_unless_all_is_fast() {
    let is_safe = |code| text(code, Target::Msl).contains("#pragma METAL fp math_mode(safe)");
    assert!(is_safe("%r = fadd contract %a, %b"));
    assert!(!is_safe("%r = fadd fast %a, %b"));
}

#[test]
fn spirv_may_regroup_only_what_allows_that() {
    const OP_DECORATE: u32 = 71;
    const OP_F_MUL: u32 = 133;
    const NO_CONTRACTION: u32 = 42;
    let counts = |flags: &str| {
        let source = kernel(&format!("%p = fmul {flags} %a, %b; %s = fadd {flags} %p, %c; %r = fsub {flags} %s, %c"));
        let decorations = operands_of(&source, OP_DECORATE);
        let exact = decorations.iter().filter(|operands| operands[1] == NO_CONTRACTION).count();
        (exact, operands_of(&source, OP_F_MUL).len())
    };
    assert_eq!([counts(""), counts("contract"), counts("contract reassoc")], [(3, 1), (2, 0), (0, 1)]);
}

#[test]
fn demotion_rounds_no_double_that_is_only_copied() {
    let source = "wir 1
kernel @pick(%n: i32, %in: ptr, %out: ptr) {
  slot $best size(8) align(8)
  memcpy $best, %in, 8 align(8)
  jump round(1)
round(%i: i32):
  %at = ptr_add %in, %i * 8
  %other: f64 = load %at
  %own: f64 = load $best
  %is_better = fcmp ogt %other, %own
  branch %is_better, take, latch
take:
  memcpy $best, %at, 8 align(8)
  jump latch
latch:
  %next = add %i, 1
  %more = icmp ult %next, %n
  branch %more, round(%next), done
done:
  memcpy %out, $best, 8 align(8)
  %last: f64 = load $best
  %half = fmul %last, 0.5
  %is_large = fcmp ogt %last, 1.0
  %chosen = select %is_large, %half, %last
  store %out + 8, %chosen
  return
}";
    let doubles = |numbers: &[f64]| Vec::from_iter(numbers.iter().flat_map(|number| number.to_le_bytes()));
    let mut launch = Launch::new("pick", [1; 3], [1; 3]);
    launch.args.push(Arg::Bytes(3u32.to_le_bytes().into()));
    launch.push_buffer(doubles(&[0.1, 2.7, 1.3]));
    launch.push_buffer(doubles(&[0.0; 2]));
    for_each_shader_gpu(|gpu| {
        let (mut target, mut launch) = (gpu.options_for(&launch), launch.clone());
        (target.profile.f64, target.demote_f64) = (false, true);
        gpu.launch(&compile_with(source, target, OptLevel::O2).unwrap(), &mut launch).unwrap();
        assert_eq!(launch.buffers[1], doubles(&[2.7, f64::from(1.35f32)]));
    });
}

#[test]
fn spirv_asks_for_the_float_controls_that_the_device_has() {
    let mut target = TargetOptions::new(Target::SpirV);
    let requires =
        |target| compile_with(&kernel("%r = fadd %a, %b"), target, OptLevel::O2).unwrap().reflection.requires;
    assert!(requires(target.clone()).is_empty());
    (target.profile.f32_subnormals, target.profile.f16_subnormals, target.profile.round_to_nearest) =
        (true, true, true);
    assert_eq!(requires(target), ["f32-subnormals", "round-to-nearest"]);
}

#[test]
fn a_division_by_a_constant_is_correctly_rounded_where_the_device_rounds_to_nearest() {
    const DIVISORS: [f32; 6] = [3.0, -7.0, 1.2, 0.1, 1.999_999_9, -48.0];
    let divisions = DIVISORS
        .iter()
        .enumerate()
        .map(|(i, divisor)| format!("  %q{i} = fdiv %x, {divisor:?}\n  store %row + {}, %q{i}\n", 4 * i));
    let source = format!(
        "wir 1
kernel @divide(%in: ptr, %out: ptr) {{
  %i = group_id x
  %at = ptr_add %in, %i * 4
  %x: f32 = load %at
  %row = ptr_add %out, %i * 24
{}  return
}}",
        String::from_iter(divisions)
    );
    let mut random = fastrand::Rng::with_seed(1);
    let ordinary = (0..20_000).map(|_| f32::from_bits(random.u32(0x1000_0000..0x7f00_0000)));
    let dividends = Vec::from_iter([0.0, -0.0, f32::MAX, f32::NEG_INFINITY].into_iter().chain(ordinary));
    let quotients = bytes(dividends.iter().flat_map(|x| DIVISORS.map(|divisor| (x / divisor).to_bits())));
    let mut launch = Launch::new("divide", [dividends.len() as u32, 1, 1], [1; 3]);
    launch.push_buffer(bytes(dividends.iter().map(|x| x.to_bits())));
    launch.push_buffer(vec![0; quotients.len()]);
    for_each_shader_gpu(|gpu| {
        let rounds_to_nearest = gpu.target_options().profile.round_to_nearest;
        assert!(!rounds_to_nearest || run(gpu, &source, &launch, OptLevel::O2)[1] == quotients);
    });
}
