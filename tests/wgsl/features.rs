//! The parts of WGSL that wgpu cannot run as a reference.

use crate::{bytes, expect, launch_of, wgsl};

fn check(declarations: &str, code: &str, input: &[u32], expected: &[u32]) {
    let source = wgsl(&format!(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
        {declarations}
        @compute @workgroup_size(1) fn main() {{ {code} }}"
    ));
    expect(&[&source], &launch_of(1, 1, [bytes(input.iter().copied())]), expected);
}

#[test]
fn pointers_to_buffers_and_workgroup_memory_are_passed() {
    let declarations = "var<workgroup> cells: array<u32, 2>;
        fn last(from_: ptr<storage, array<u32>, read_write>, to: ptr<workgroup, u32>) { *to = from_[100] + arrayLength(from_); }";
    check(declarations, "last(&out, &cells[out[0]]); out[0] = cells[1];", &[1, 0, 40], &[43, 0, 40]);
}

#[test]
fn swizzles_are_assigned() {
    let code = "var v = vec4u(1, 2, 3, 4);
        v.zx = v.xz; v.wyx.xy += vec2(10, 20); v.wz[out[0]] = 7;
        for (var i = 0; i < 4; i++) { out[i] = v[i]; }";
    check("", code, &[1, 0, 0, 0], &[3, 22, 7, 14]);
}

#[test]
fn operands_are_read_from_left_to_right_and_only_if_needed() {
    let declarations = "var<private> n = 1u; fn next() -> u32 { n *= 10; return n; }";
    let code = "out[0] = n + next() + n; n += next(); out[1] = n; _ = n == 0 && next() > 0; _ = n > 0 || next() > 0; out[2] = n;";
    check(declarations, code, &[0; 3], &[21, 110, 110]);
}

#[test]
fn code_after_a_jump_never_runs() {
    let code = "loop {
            switch out[0] { case 0, 1 { out[0]++; continue; out[1] = 9; } default { break; if true { out[1] = 9; } } }
            break;
            continuing { out[2] += 5; }
        }
        return; out[1] = 9;";
    check("", code, &[0; 3], &[2, 0, 10]);
}

#[test]
fn a_buffer_is_viewed_as_several_types_within_its_bounds() {
    let source = wgsl(
        "@group(0) @binding(0) var<storage, read_write> data: buffer;
        @compute @workgroup_size(1) fn main() {
            let far = *bufferView<u32>(&data, 0);
            let middle = bufferArrayView<array<u32>>(&data, 4, 8);
            middle[far] = arrayLength(middle);
            *bufferView<f32>(&data, far) = 1;
            *bufferView<u32>(&data, 0) = bufferLength(&data);
        }",
    );
    expect(&[&source], &launch_of(1, 1, [bytes([1001, 0, 0, 0])]), &[16, 0, 2, 1f32.to_bits()]);
}

#[test]
fn operators_that_wgsl_wants_in_parentheses_have_c_s_precedence() {
    let code =
        "let x = out[0]; out[0] = x + 1 << 2 | x & 6 ^ 1; out[1] = u32(x == 3 || x > 0 && x > 5); out[2] = x - 1 - 1;";
    check("", code, &[3, 0, 0], &[19, 1, 1]);
}

#[test]
fn a_struct_is_as_aligned_as_its_members_ask() {
    let source = wgsl(
        "struct Inner { @align(16) a: u32 } struct Outer { first: u32, inner: Inner }
        @group(0) @binding(0) var<storage, read_write> out: Outer;
        @compute @workgroup_size(1) fn main() { out.inner.a = 1; }",
    );
    expect(&[&source], &launch_of(1, 1, [vec![0; 32]]), &[0, 0, 0, 0, 1, 0, 0, 0]);
}
