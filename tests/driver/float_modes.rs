//! Contraction, flushing to zero and approximation, from options and from LLVM's attributes.

use crate::common::bytes;
use crate::support::{Program, assert_has, launch};
use warpline::{FloatModes, Source};

const FLUSHING: &str = r#""denormal-fp-math-f32"="preserve-sign,preserve-sign""#;
const LEAST_NORMAL: u32 = 0x0080_0000;
const SIGN: u32 = 1 << 31;

/// A kernel that stores the 32-bit result of each instruction, which may use `%x`, `%y` and those before it.
fn kernel(attributes: &str, instructions: &[(&str, &str)], rest: &str) -> Program {
    let body = String::from_iter(instructions.iter().enumerate().map(|(i, (ty, instruction))| {
        format!("%r{i} = {instruction}\n%p{i} = getelementptr i32, ptr %out, i32 {i}\nstore {ty} %r{i}, ptr %p{i}\n")
    }));
    let text = format!(
        "define ptx_kernel void @main(float %x, float %y, ptr %out) {attributes} {{\n{body}ret void\n}}
        declare float @llvm.nvvm.sqrt.f(float)\ndeclare float @llvm.nvvm.mul.rn.f(float, float)
        declare float @llvm.canonicalize.f32(float)\ndeclare float @llvm.floor.f32(float)\n{rest}"
    );
    Program::of(vec![Source::new("k.ll", text)])
}

#[test]
fn subnormal_operands_and_results_are_flushed() {
    // `%x` is -2^-140, and `%y` is 2^100.
    let instructions = [
        ("float", "fmul float %x, %y"),
        ("float", "fmul float %x, 1.0"),
        ("float", "call float @llvm.canonicalize.f32(float %x)"),
        ("float", "call float @llvm.floor.f32(float %x)"),
        ("float", "fmul float 0xB730000000000000, 0x4630000000000000"),
        ("float", "fdiv float 0x3E10000000000000, %y"),
        ("float", "fdiv float 0x3E50000000000000, %y"),
        ("i32", "add i32 0, 0\n%less = fcmp olt float %x, 0.0\n%wide = fpext float %x to double"),
        ("i32", "zext i1 %less to i32"),
        ("float", "fptrunc double %wide to float"),
    ];
    let expected = [SIGN, SIGN, SIGN, SIGN, SIGN, 0, LEAST_NORMAL, 0, 0, SIGN];
    let launch = launch(1, &[&bytes([SIGN | 0x200]), &bytes([0x7180_0000])], expected.len());
    let by_option = kernel("", &instructions, "").with(|options| options.floats.flush_to_zero = true);
    for program in [kernel(FLUSHING, &instructions, ""), by_option] {
        program.assert_gives(&launch, &expected);
        assert_has(&program.ptx(), &["mul.rn.ftz.f32", "cvt.rmi.ftz.f32.f32", "setp.lt.ftz.f32", "cvt.rn.ftz.f32.f64"]);
    }
}

#[test]
fn the_attribute_flushes_halves_and_changes_of_sign_too() {
    // `%x` is subnormal, and so are both of its halves.
    let instructions = [
        ("float", "fneg float %x"),
        ("float", "call float @llvm.fabs.f32(float %x)"),
        ("float", "call float @llvm.nvvm.fabs.f(float %x)"),
        ("<2 x half>", "bitcast float %x to <2 x half>"),
        ("<2 x half>", "fadd <2 x half> %r3, %r3"),
    ];
    let program = kernel(FLUSHING, &instructions, "");
    program.assert_gives(&launch(1, &[&bytes([0x1_0001]), &bytes([0])], 5), &[SIGN, 0, 0x1_0001, 0x1_0001, 0]);
    assert_has(&program.ptx(), &["neg.ftz.f32", "abs.ftz.f32", "abs.f32", "add.rn.ftz.f16x2"]);
}

#[test]
fn inlined_code_keeps_its_own_mode() {
    let callee = "define internal float @keep(float %a, float %b) {\n%r = fmul float %a, %b\nret float %r\n}";
    let instructions = [("float", "fmul float %x, %y"), ("float", "call float @keep(float %x, float %y)")];
    assert_has(&kernel(FLUSHING, &instructions, callee).ptx(), &["mul.rn.ftz.f32", "mul.rn.f32"]);
}

#[test]
fn a_mode_that_no_gpu_has_is_refused() {
    let program = kernel(r#""denormal-fp-math"="positive-zero,positive-zero""#, &[], "");
    assert_has(&program.errors(), &["k.ll:1", "no mode `positive-zero,positive-zero`"]);
}

fn reflecting(flags: &str) -> Program {
    let names = ["FTZ", "PREC_DIV", "PREC_SQRT"];
    let calls = names.map(|name| format!("call i32 @__nvvm_reflect(ptr @{name})"));
    let strings =
        names.map(|name| format!("@{name} = private constant [{} x i8] c\"__CUDA_{name}\\00\"\n", name.len() + 8));
    let rest = format!("{}declare i32 @__nvvm_reflect(ptr)\n{flags}", strings.concat());
    kernel("", &calls.each_ref().map(|call| ("i32", &**call)), &rest)
}

#[test]
fn each_option_acts_alone_and_spares_a_stated_rounding() {
    let instructions = [
        ("float", "fadd float %x, %y"),
        ("float", "fdiv float %x, %y"),
        ("float", "call float @llvm.nvvm.sqrt.f(float %x)"),
        ("float", "call float @llvm.nvvm.mul.rn.f(float %x, float %y)"),
    ];
    type Case = (fn(&mut FloatModes), [&'static str; 3], [u32; 3]);
    let cases: [Case; 5] = [
        (|_| {}, ["add.rn.f32", "div.rn.f32", "sqrt.rn.f32"], [0, 1, 1]),
        (|modes| modes.contract = true, ["add.f32", "div.rn.f32", "sqrt.rn.f32"], [0, 1, 1]),
        (|modes| modes.flush_to_zero = true, ["add.rn.ftz.f32", "div.rn.ftz.f32", "sqrt.rn.ftz.f32"], [1, 1, 1]),
        (|modes| modes.approximate_division = true, ["add.rn.f32", "div.full.f32", "sqrt.rn.f32"], [0, 0, 1]),
        (|modes| modes.approximate_sqrt = true, ["add.rn.f32", "div.rn.f32", "sqrt.approx.f32"], [0, 1, 0]),
    ];
    for (choose, mnemonics, answers) in cases {
        let ptx = kernel("", &instructions, "").with(|options| choose(&mut options.floats)).ptx();
        assert_has(&ptx, &mnemonics);
        assert_has(&ptx, &["mul.rn.f32"]);
        let program = reflecting("").with(|options| choose(&mut options.floats));
        program.assert_gives(&launch(1, &[&[0; 4], &[0; 4]], 3), &answers);
    }
}

#[test]
fn the_module_flag_is_reflected_even_after_the_text_form() {
    let program = reflecting("!llvm.module.flags = !{!0}\n!0 = !{i32 4, !\"nvvm-reflect-ftz\", i32 1}");
    let saved = Source::new("saved.wir", warpline::ir::print(&program.linked()));
    Program::of(vec![saved]).assert_gives(&launch(1, &[&[0; 4], &[0; 4]], 3), &[1, 1, 1]);
}
