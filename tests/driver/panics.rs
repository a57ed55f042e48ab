//! C's assertions and Rust's panics trap with their own message and place.

use crate::support::{Program, assert_has, launch};
use warpline::Source;

fn program(declarations: &str, body: &str) -> Program {
    let text = format!(
        r#"
@file = private constant [11 x i8] c"src/lib.rs\00"
@here = private constant <{{ ptr, i64, i32, i32 }}> <{{ ptr @file, i64 10, i32 33, i32 23 }}>
@there = private constant <{{ ptr, i64, i32, i32 }}> <{{ ptr @file, i64 10, i32 44, i32 5 }}>
@text = private constant [9 x i8] c"n % 2 ok\00"
{declarations}
define ptx_kernel void @main(i64 %n, ptr %out) {{
{body}
  unreachable
}}"#
    );
    Program::of(vec![Source::new("kernel.ll", text)])
}

fn assert_panics(program: &Program, n: u64, parts: &[&str]) {
    program.assert_traps(&launch(1, &[&n.to_le_bytes()], 1), parts);
}

const V0: &str = "_RNvNtCskcjjiFyxG96_4core9panicking18panic_bounds_check";
const LEGACY: &str = "_ZN4core9panicking18panic_bounds_check17h0123456789abcdefE";

#[test]
fn a_bounds_check_tells_its_index_length_and_place_under_both_manglings() {
    for name in [V0, LEGACY] {
        let program = program(
            &format!("declare void @{name}(i64, i64, ptr)"),
            &format!("call void @{name}(i64 %n, i64 4, ptr @here)"),
        );
        assert_panics(&program, 9, &["src/lib.rs:33:23", "the len is 4 but the index is 9"]);
        assert_has(
            &program.with(|options| options.forbid.exceptions = true).errors(),
            &["src/lib.rs:33:23", "forbidden"],
        );
    }
}

#[test]
fn merged_calls_keep_their_own_places() {
    let body = format!(
        "%odd = trunc i64 %n to i1\n br i1 %odd, label %a, label %b\na:\n store volatile i32 1, ptr %out\n br label %fail\nb:\n br label %fail
fail:\n %at = phi ptr [ @here, %a ], [ @there, %b ]\n call void @{V0}(i64 %n, i64 0, ptr %at)"
    );
    let program = program(&format!("declare void @{V0}(i64, i64, ptr)"), &body);
    assert_panics(&program, 1, &["src/lib.rs:33:23"]);
    assert_panics(&program, 2, &["src/lib.rs:44:5"]);
}

#[test]
fn a_selected_place_is_told_apart() {
    let body = format!(
        "%odd = trunc i64 %n to i1\n %at = select i1 %odd, ptr @here, ptr @there\n call void @{V0}(i64 %n, i64 0, ptr %at)"
    );
    let program = program(&format!("declare void @{V0}(i64, i64, ptr)"), &body);
    assert_panics(&program, 1, &["src/lib.rs:33:23"]);
    assert_panics(&program, 2, &["src/lib.rs:44:5"]);
}

#[test]
fn a_message_is_followed_through_a_function_that_is_never_inlined() {
    let declarations = "declare void @_ZN4core9panicking5panic17h0123456789abcdefE(ptr, i64, ptr)
define internal void @fail(ptr %text, ptr %at) noinline {
  call void @_ZN4core9panicking5panic17h0123456789abcdefE(ptr %text, i64 5, ptr %at)
  unreachable
}";
    assert_panics(&program(declarations, "call void @fail(ptr @text, ptr @there)"), 0, &["src/lib.rs:44:5", "n % 2"]);
}

#[test]
fn a_formatted_panic_shows_its_numbers_and_needs_no_formatter() {
    let formatter =
        "_ZN4core3fmt3num3imp52_$LT$impl$u20$core..fmt..Display$u20$for$u20$u64$GT$3fmt17h0123456789abcdefE";
    let declarations = format!(
        r#"@template = private constant [13 x i8] c"\04got \C0\05 left\00"
declare i1 @"{formatter}"(ptr, ptr)
declare void @_RNvNtCskcjjiFyxG96_4core9panicking9panic_fmt(ptr, ptr, ptr)"#
    );
    let body = format!(
        r#"%value = alloca i64
  %values = alloca [2 x ptr]
  store i64 %n, ptr %value
  store ptr %value, ptr %values
  %second = getelementptr i8, ptr %values, i64 8
  store ptr @"{formatter}", ptr %second
  call void @_RNvNtCskcjjiFyxG96_4core9panicking9panic_fmt(ptr @template, ptr %values, ptr @here)"#
    );
    assert_panics(&program(&declarations, &body), 12, &["src/lib.rs:33:23", "got 12 left"]);
}

#[test]
fn c_and_cxx_failures_trap() {
    let declaration = "declare void @__assertfail(ptr, ptr, i32, ptr, i64)";
    let assertion = program(declaration, "call void @__assertfail(ptr @text, ptr @file, i32 7, ptr null, i64 1)");
    assert_panics(&assertion, 0, &["src/lib.rs:7", "assertion failed: n % 2 ok"]);
    let pure = program("declare void @__cxa_pure_virtual()", "call void @__cxa_pure_virtual()");
    assert_panics(&pure, 0, &["pure virtual function called"]);
}
