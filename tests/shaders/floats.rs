//! What the emitted code asks of a driver's float arithmetic. tests/cases checks the results.

use crate::compile_with;
use crate::spirv::operands_of;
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
