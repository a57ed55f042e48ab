//! What is refused, and how.

use crate::common::for_each_shader_gpu;
use crate::{bytes, compile, launch_of, spirv_by_naga, wgsl};
use warpline::run::interpret;
use warpline::{Compiler, Options, Source, Target};

fn refuses(source: &Source, parts: &[&str]) {
    let error = compile(source, Target::SpirV).unwrap_err().to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}

const MIXED: &str = "@group(0) @binding(0) var picture: texture_2d<f32>;
    @group(0) @binding(1) var<storage, read_write> out: vec4f;
    fn texel() -> vec4f { return textureLoad(picture, vec2(0), 0); }
    @fragment fn shade() -> @location(0) vec4f { return dpdx(texel()); }
    @compute @workgroup_size(1) fn copy() { out = texel(); }
    @compute @workgroup_size(1) fn clear() { out = vec4(0); }";

#[test]
fn what_is_not_supported_matters_only_if_chosen() {
    let source = wgsl(
        "@group(0) @binding(0) var pictures: binding_array<texture_2d<f32>, 4>;
        @group(0) @binding(1) var<storage, read_write> out: vec4f;
        @compute @workgroup_size(1) fn copy() { out = textureLoad(pictures[1], vec2(0), 0); }
        @compute @workgroup_size(1) fn clear() { out = vec4(0); }",
    );
    let only = |kernel: &str| {
        let mut options = Options::new(Target::SpirV);
        options.kernels.push(kernel.into());
        Compiler::new(options).compile([&source]).map_err(|error| error.to_string())
    };
    assert_eq!(only("clear").unwrap().reflection.kernels[0].bindings.len(), 1);
    assert!(only("copy").unwrap_err().starts_with("test.wgsl:1:27: error: `pictures` is an array of bindings"));
}

#[test]
fn mistakes_have_their_place() {
    refuses(&wgsl("const a = 1;\n#import config\n"), &["test.wgsl:2:1", "`#import` is a preprocessor line"]);
    refuses(&wgsl("fn f() {\n  let x = y;\n}"), &["test.wgsl:2:11", "`y`"]);
    refuses(&wgsl("fn f(x: f32, n: u32) -> f32 {\n  return x * n;\n}"), &["test.wgsl:2:"]);
    refuses(&wgsl("const a = vec2f(); const b = vec2f() + y;"), &["test.wgsl:1:40", "`y`"]);
    refuses(&wgsl("// @import\nconst a = 1;"), &["test.wgsl:1:4", "no function follows"]);
    refuses(
        &wgsl("override n: u32;\n@compute @workgroup_size(countOneBits(n)) fn main() {}"),
        &["2:26", "Options::specializations"],
    );
    let bound = "@group(0) @binding(0) var<storage> x: u32;\n// @export\nfn f() -> u32 { return x; }";
    refuses(&wgsl(bound), &["test.wgsl:3", "cannot use a binding"]);
}

#[test]
fn a_buffer_that_is_too_small_is_refused() {
    let source = wgsl(
        "@group(0) @binding(0) var<storage, read_write> out: array<vec4u>;
        @compute @workgroup_size(1) fn main() { out[0].x = 1; }",
    );
    let error = interpret(&source.parse().unwrap(), &mut launch_of(1, 1, [vec![0; 8]])).unwrap_err().to_string();
    assert!(error.contains("`out` needs a buffer of at least 16 bytes"), "{error}");
}

#[test]
fn a_group_that_the_device_lacks_is_refused() {
    let source = wgsl(
        "@group(100) @binding(0) var<storage, read_write> out: u32;
        @compute @workgroup_size(1) fn main() { out = 1; }",
    );
    for_each_shader_gpu(|gpu| {
        let artifact = compile(&source, gpu.target_options().target).unwrap();
        let error = gpu.launch(&artifact, &mut launch_of(1, 1, [vec![0; 4]])).unwrap_err().to_string();
        assert!(error.contains("needs 101 groups of bindings"), "{error}");
    });
}

#[test]
fn spirv_that_is_cut_short_is_an_error() {
    let whole = bytes(spirv_by_naga(MIXED));
    for length in [4, 21, 60, whole.len() / 2, whole.len() - 4] {
        refuses(&Source::from_bytes("test.spv", whole[..length].to_vec()).unwrap(), &["test.spv"]);
    }
}
