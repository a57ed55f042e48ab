//! Calls between WGSL and other files.

use crate::{expect, launch_of, wgsl, words};
use warpline::run::interpret;
use warpline::{Compiler, Options, Source, Target};

const CALLER: &str = "
    @group(0) @binding(0) var<storage, read_write> out: array<u32>;
    // @import
    fn blend(pair: vec2u, total: ptr<function, u32>) -> u32 { return 0; }
    fn helper() -> u32 { return 4; }
    @compute @workgroup_size(1) fn main() {
        var total = 100u;
        out[0] = blend(vec2(3, helper()), &total);
        out[1] = total;
    }";

const CALLEE: &str = "
    var<private> calls = 1u;
    fn helper() -> u32 { calls += 1; return calls; }
    fn blend(pair: vec2u, total: ptr<function, u32>) -> u32 { *total += pair.x; return pair.y * helper(); }";

#[test]
fn wgsl_calls_wgsl_wir_and_llvm_ir() {
    let wir = "wir 1
        func @blend(%x: i32, %y: i32, %total: ptr) -> i32 {
          %old: i32 = load %total
          %new = add %old, %x
          store %total, %new
          %twice = mul %y, 2
          return %twice
        }";
    let llvm = "define i32 @blend(i32 %x, i32 %y, ptr %total) {
          %old = load i32, ptr %total
          %new = add i32 %old, %x
          store i32 %new, ptr %total
          %twice = shl i32 %y, 1
          ret i32 %twice
        }";
    for (name, text) in [("blend.wgsl", CALLEE), ("blend.wir", wir), ("blend.ll", llvm)] {
        expect(&[&wgsl(CALLER), &Source::new(name, text)], &launch_of(1, 1, [vec![0; 8]]), &[8, 103]);
    }
}

#[test]
fn two_mains_clash_unless_one_file_is_a_library() {
    let other = Source::new("other.wgsl", format!("{CALLEE} @compute @workgroup_size(1) fn main() {{ return; }}"));
    let compiler = Compiler::new(Options::new(Target::Wir));
    let error = compiler.compile([&wgsl(CALLER), &other]).unwrap_err().to_string();
    assert!(
        ["`main` is defined twice", "test.wgsl:6", "other.wgsl:4", "library"].iter().all(|it| error.contains(it)),
        "{error}"
    );

    let compiler = compiler.with_library(other.parse_library().unwrap()).unwrap();
    let mut launch = launch_of(1, 1, [vec![0; 8]]);
    interpret(&compiler.build([&wgsl(CALLER)]).optimized().unwrap(), &mut launch).unwrap();
    assert_eq!(words(&launch.buffers[0]), [8, 103]);
}

#[test]
fn a_file_with_an_entry_point_exports_what_it_marks() {
    let marked = CALLEE.replace("fn blend", "// @export\nfn blend");
    let other = Source::new("other.wgsl", format!("{marked} @compute @workgroup_size(1) fn other() {{}}"));
    expect(&[&wgsl(CALLER), &other], &launch_of(1, 1, [vec![0; 8]]), &[8, 103]);
}

#[test]
fn an_import_that_is_missing_or_disagrees_is_an_error() {
    let compiler = Compiler::new(Options::new(Target::SpirV));
    let error = compiler.compile([&wgsl(CALLER)]).unwrap_err().to_string();
    assert!(error.contains("`blend`") && error.contains("test.wgsl:8"), "{error}");
    let other = Source::new("other.wgsl", "fn blend(x: f32) -> f32 { return x; }");
    let error = compiler.compile([&wgsl(CALLER), &other]).unwrap_err().to_string();
    assert!(error.contains("(i32, i32, ptr) -> i32"), "{error}");
}
