//! Whole files of PTX as input. The acceptance cases cover what LLVM and Warpline write; these cover the rest.

use crate::common::{skip, tools};
use crate::limits::{answer, assert_compiles_everywhere, lines};
use crate::support::{Program, assert_has, launch, wir};
use warpline::ir::Type;
use warpline::run::interpret;
use warpline::{Compiler, Options, Source, Target, ir};

const CALLS: &str = include_str!("ptx/calls.ptx");
const VARIABLES: &str = include_str!("ptx/variables.ptx");
const FLOW: &str = include_str!("ptx/flow.ptx");
const MESSAGES: &str = include_str!("ptx/messages.ptx");

fn program(text: &str) -> Program {
    Program::of(vec![Source::new("k.ptx", text)])
}

/// A kernel that has its parameter in `%rd0`. The code starts on line 7, if the declarations are on one.
fn kernel(declarations: &str, code: &str) -> Source {
    let text = format!(
        ".version 8.3\n.target sm_90\n.address_size 64\n{declarations}\n.visible .entry main(.param .u64 out) {{
.reg .pred %p; .reg .b32 %r<9>; .reg .b64 %rd<9>; ld.param.u64 %rd0, [out];\n{code}\n}}"
    );
    Source::new("k.ptx", text)
}

#[test]
fn calls_pass_structs_registers_and_function_addresses() {
    program(CALLS).assert_gives(&launch(1, &[&[1, 0, 0, 0, 2, 0, 0, 0]], 4), &[2, 101, 42, 5]);
    assert_has(&program(CALLS).ptx(), &[".maxntid 64"]);
}

#[test]
fn variables_are_reached_in_every_space() {
    let mut launch = launch(1, &[], 5);
    launch.shared_bytes = 16;
    program(VARIABLES).assert_gives(&launch, &[10, 0, 6, 12, 7]);
    launch.globals.push(("other".into(), 5f32.to_le_bytes().into()));
    program(VARIABLES).assert_gives(&launch, &[10, 0, 6, 20, 7]);
}

#[test]
fn branch_tables_scoped_labels_carries_and_the_stack() {
    program(FLOW).assert_gives(&launch(4, &[], 4), &[11, 20, 30, 0]);
}

#[test]
fn the_driver_s_functions_print_fail_and_allocate() {
    let (messages, with) = (program(MESSAGES), |n: u32| launch(1, &[&n.to_le_bytes()], 1));
    messages.assert_gives(&with(3), &[2]);
    let mut printing = with(3);
    interpret(&messages.optimized(), &mut printing).unwrap();
    assert_eq!(printing.printed, "n < 9 3\n");
    messages.assert_traps(&with(9), &["k.cu:4", "assertion failed: n < 9"]);
    messages.assert_traps(&with(8), &["check.h:40:2", "`trap`", "k.cu:5:7"]);
}

#[test]
fn a_parameter_is_a_pointer_if_it_is_used_as_an_address() {
    let text = ".version 8.0\n.target sm_80\n.address_size 64
.entry main(.param .u64 a, .param .u64 b, .param .u64 offset, .param .u64 number) {
.reg .pred %p; .reg .b64 %rd<5>;
ld.param.u64 %rd0, [a]; ld.param.u64 %rd1, [b]; ld.param.u64 %rd2, [offset]; ld.param.u64 %rd3, [number];
cvta.to.global.u64 %rd0, %rd0; add.s64 %rd0, %rd2, %rd0; setp.eq.u64 %p, %rd3, 0; selp.b64 %rd4, %rd0, %rd1, %p;
next: st.u64 [%rd4], %rd3; add.s64 %rd4, %rd4, 8; sub.s64 %rd3, %rd3, 1; setp.gt.s64 %p, %rd3, 0; @%p bra next; }";
    let module = program(text).optimized();
    let params = Vec::from_iter(module[module.function_named("main").unwrap()].param_types());
    assert_eq!(params, [Type::PTR, Type::PTR, Type::I64, Type::I64]);
    assert!(!ir::print(&module).contains("int_to_ptr"));
}

#[test]
fn a_difference_of_addresses_leads_into_the_other_object() {
    let code = "mov.u64 %rd1, a; mov.u64 %rd2, b; st.shared.u32 [a], 1; st.shared.u32 [b], 2;
cvta.shared.u64 %rd3, %rd1; cvta.shared.u64 %rd4, %rd2; sub.s64 %rd5, %rd4, %rd3; add.s64 %rd5, %rd3, %rd5; ld.u32 %r0, [%rd5];
sub.s64 %rd6, %rd2, %rd1; add.s64 %rd6, %rd1, %rd6; ld.shared.u32 %r1, [%rd6]; st.v2.u32 [%rd0], {%r0, %r1};";
    Program::of(vec![kernel(".shared .u32 a, b;", code)]).assert_gives(&launch(1, &[], 2), &[2, 2]);
}

#[test]
fn functions_link_with_those_that_have_types() {
    let declarations = ".extern .func (.param .b32 y) __nv_floorf(.param .b32 x); .extern .func keep(.param .b64 to, .param .b32 x);
.visible .func (.param .b32 y) floor_of(.param .b32 x, .param .b32 step) { .reg .f32 %f<2>; .reg .b32 %r; .param .b32 a, r;
ld.param.f32 %f0, [x]; ld.param.b32 %r, [step]; cvt.rn.f32.s32 %f1, %r; add.f32 %f0, %f0, %f1;
st.param.f32 [a], %f0; call (r), __nv_floorf, (a); ld.param.f32 %f0, [r]; st.param.f32 [y], %f0; }";
    let typed = "declare func @floor_of(f32, i8 signed) -> f32
func @keep(%to: ptr, %x: f32) {\n%y = call @floor_of(%x, -1)\n%n: i32 = fptosi %y\nstore %to, %n\nreturn\n}";
    let sources = [kernel(declarations, "call keep, (%rd0, 0f40F00000);"), wir("typed.wir", typed)];
    for [first, second] in [[0, 1], [1, 0]] {
        Program::of(vec![sources[first].clone(), sources[second].clone()]).assert_gives(&launch(1, &[], 1), &[6]);
    }
}

#[test]
fn what_is_unknown_passes_through_to_ptx_and_is_named_elsewhere() {
    let code = "ld.global.L1::evict_last.u32 %r0, [%rd0]; setp.ne.u32 %p, %r0, 0; mov.u32 %r1, 5;
@%p vmad.s32.u32.u32 %r1, %r0, %r0, 7; st.global.u32 [%rd0], %r1;";
    let source = kernel("", code);
    assert_has(&Program::of(vec![source.clone()]).ptx(), &["ld.global.L1::evict_last.u32", "vmad.s32.u32.u32"]);
    assert_has(&answer(&source, Options::new(Target::Wgsl)).unwrap_err(), &["k.ptx:8:1", "`vmad.s32.u32.u32 "]);
    let mut launch = launch(1, &[], 1);
    launch.buffers[0][0] = 1;
    assert_has(&interpret(&source.parse().unwrap(), &mut launch).unwrap_err().to_string(), &["`vmad.s32.u32.u32 "]);
}

#[test]
fn what_passes_through_keeps_its_registers_of_eight_bits() {
    // ptxas takes no wider register for these two.
    let code = ".reg .b8 %b; .reg .b16 %h; ld.global.b16 %h, [%rd0]; cvt.rzi.s8.bf16 %b, %h; cvt.rn.bf16.s8 %h, %b;
st.global.b16 [%rd0], %h;";
    let mut options = Options::new(Target::Ptx);
    options.target.profile.sm = 90;
    let artifact = Compiler::new(options).compile([&kernel("", code)]).unwrap();
    assert_has(artifact.text().unwrap(), &["cvt.rzi.s8.bf16 byte0,", "cvt.u16.u8", "cvt.u8.u16 byte1,"]);
    let folder = tools::scratch();
    let path = tools::write(folder.path().join("k.ptx"), &artifact.code);
    match tools::command("ptxas", "-arch sm_90 -o k.cubin") {
        Ok(mut ptxas) => _ = tools::output(ptxas.arg(path).current_dir(&folder)).unwrap(),
        Err(missing) => skip(missing),
    }
}

#[test]
fn a_mistake_is_named_with_its_place() {
    let deep = |opening: &str| opening.repeat(100_000);
    let targets = format!("a: t: .branchtargets a{};{}", ",a".repeat(10_000), "brx.idx %r0, t;".repeat(10_000));
    let mistakes = [
        ("", "add.u32 %r0, %r9, 1;", "7:1: error: `%r9` is not a declared register"),
        ("", "add.u32 %r0 %r1, 1;", "7:13: error: expected `,` or `;`, found `%r1,`"),
        ("", "bra nowhere;", "7:1: error: `nowhere` is not a declared"),
        ("", "a: a:", "7:4: error: this label's name is declared twice"),
        ("", "mov.u32 %r0, 1 / 0;", "`/` has no result"),
        ("", "ld.u32 %r0, [%rd0]; ld.local.u32 %r0, [%r0];", "7:21: error: cannot tell which variable"),
        (".func f(.param .b32 x) {}", "call f;", "does not fit `f` as line 4 declares it"),
        (".func f {} .func f {}", "", "`f` is defined twice"),
        (".global .u8 a[2] = {1, 2, 3};", "", "`a` has no room"),
        (".global .u64 a = b;", "", "`b`, which is not declared"),
        (".global .u8 a[2][40000000] = {{1}, {2}};", "", "more than 32 MiB"),
        (".global .texref t;", "", "4:9: error: Warpline has no `.texref` variables"),
        ("", ".local .b8 a[99999999999][99999999999];", "more than the 1 GiB"),
        ("", &deep("{"), "braces nest more than 64 deep"),
        ("", &format!("mov.u32 %r0, {}", deep("(-")), "a constant nests more than 64 deep"),
        ("", &targets, "the branch tables"),
    ];
    for (declarations, code, cause) in mistakes {
        assert_has(
            &answer(&kernel(declarations, code), Options::new(Target::Ptx)).expect_err(cause),
            &["k.ptx:", cause],
        );
    }
    assert_has(&program(".version 8.0\n.target sm_80\n.address_size 32").errors(), &["k.ptx:3", "`.address_size 64`"]);
}

#[test]
fn a_file_that_lacks_any_one_word_or_mark_is_read_or_refused() {
    let compiler = Compiler::new(Options::new(Target::Ptx));
    for text in [CALLS, VARIABLES, FLOW, MESSAGES] {
        let mut start = 0;
        for piece in text.as_bytes().chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()) {
            let source = Source::new("k.ptx", [&text[..start], &text[start + piece.len()..]].concat());
            if !piece[0].is_ascii_whitespace()
                && let Err(errors) = compiler.build([&source]).link()
            {
                assert!(errors[0].place.is_some(), "{errors}\n{}", source.text());
            }
            start += piece.len();
        }
    }
}

#[test]
fn a_long_chain_of_addresses_compiles() {
    let steps = lines(5_000, |this, _| format!("add.s64 %rd0, %rd0, 4; bra next{this}; next{this}:"));
    assert_compiles_everywhere(&kernel("", &(steps + "st.u32 [%rd0], 1;")), 2000);
}
