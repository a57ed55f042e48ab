//! Cooperative matrices, against a product on the CPU.

use super::{Shader, float};
use crate::{compile, expect};
use warpline::Target;

const REQUIRES: &str = "OpCapability VulkanMemoryModel | OpCapability CooperativeMatrixKHR
    OpExtension \"SPV_KHR_cooperative_matrix\"";

/// `%A`, `%B` and `%C` have `%m` rows or `%n` columns, and the first is a specialisation constant.
fn shader_types(factor: &str, sum: &str, [m, n]: [usize; 2]) -> String {
    format!(
        "%half = OpTypeFloat 16 | %byte = OpTypeInt 8 1 | %m = OpSpecConstant %uint {m} | %n = OpConstant %uint {n}
        %A = OpTypeCooperativeMatrixKHR {factor} %n3 %m %n16 %n0 | %B = OpTypeCooperativeMatrixKHR {factor} %n3 %n16 %n %n1
        %C = OpTypeCooperativeMatrixKHR {sum} %n3 %m %n %n2 | %H = OpTypeCooperativeMatrixKHR %half %n3 %m %n %n2
        %C_ptr = OpTypePointer Function %C | %own_ptr = OpTypePointer Function {sum}
        %ones = OpConstantComposite %C {} | %inputs = OpVariable %block_ptr StorageBuffer",
        if sum == "%float" { "%f1" } else { "%n1" }
    )
}

fn shader<'a>(declarations: &'a str, results: &'a [&'a str]) -> Shader<'a> {
    Shader {
        requires: REQUIRES,
        memory_model: Some("Vulkan"),
        mode: Some("OpExecutionMode %main LocalSize 32 1 1"),
        annotations: "OpDecorate %m SpecId 0 | OpDecorate %inputs DescriptorSet 0 | OpDecorate %inputs Binding 0",
        declarations,
        locals: "%local = OpVariable %C_ptr Function",
        results,
        ..Shader::default()
    }
}

/// Multiplies A, which lies by rows, and B, which lies by columns, and adds one. `finish` makes `%d` of that `%p`.
/// `expected` has the word for each element of the product.
fn check(factor: &str, [m, n]: [usize; 2], finish: &str, expected: impl Fn(i32) -> u32) {
    let numbers = Vec::from_iter((0..16 * (m + n) as i32).map(|at| (at * at / 3 + at / 16) % 5 - 2));
    let (a, b) = numbers.split_at(16 * m);
    let halves = [0xc000u16, 0xbc00, 0, 0x3c00, 0x4000];
    let (bytes, sum, modes) = match factor {
        "%half" => {
            (Vec::from_iter(numbers.iter().flat_map(|it| halves[(it + 2) as usize].to_le_bytes())), "%float", "")
        }
        _ => (
            numbers.iter().map(|&it| it as u8).collect(),
            "%uint",
            "MatrixASignedComponentsKHR|MatrixBSignedComponentsKHR",
        ),
    };
    let stride = bytes.len() / 4 / (m + n);
    let code = format!(
        "%a_at = OpAccessChain %word_ptr %inputs %n0 %n0 | %b_at = OpAccessChain %word_ptr %inputs %n0 %n{}
        %a = OpCooperativeMatrixLoadKHR %A %a_at %n0 %n{stride} | %b = OpCooperativeMatrixLoadKHR %B %b_at %n1 %n{stride}
        %p = OpCooperativeMatrixMulAddKHR %C %a %b %ones {modes} | {finish}
        %d_at = OpAccessChain %word_ptr %buffer %n0 %n40 | OpCooperativeMatrixStoreKHR %d_at %d %n0 %n
        %length = OpCooperativeMatrixLengthKHR %uint %C | OpCopyObject %uint %length",
        stride * m
    );
    let Some(source) = shader(&shader_types(factor, sum, [m, n]), &[&code]).assemble() else { return };
    let dot = |at: usize| (0..16).map(|k| a[at / n * 16 + k] * b[at % n * 16 + k]).sum::<i32>();
    let mut words = [&[0; 2][..], &[8; 32], &[0; 6]].concat();
    words.extend((0..m * n).map(|at| expected(dot(at) + 1)));
    let launch = crate::launch_of(1, 32, [bytes, vec![0; 4 * words.len()]]);
    expect(&[&source], &launch, &words);
    // The default architecture has no products of integers.
    if factor == "%half" {
        assert!(compile(&source, Target::Ptx).unwrap().text().unwrap().contains("wmma.mma"));
    }
}

#[test]
fn products_have_their_values() {
    let copy = "%d = OpCopyObject %C %p";
    for shape in [[16, 16], [32, 8], [8, 32]] {
        check("%half", shape, copy, |sum| float(sum as f32));
    }
    check("%byte", [16, 16], copy, |sum| sum as u32);
}

#[test]
fn elements_keep_their_places() {
    let finish = "%h = OpFConvert %H %p | %twice = OpFAdd %H %h %h | %wide = OpFConvert %C %twice
        %scaled = OpMatrixTimesScalar %C %wide %f3 | %fives = OpCompositeConstruct %C %f5 | %less = OpFSub %C %scaled %fives
        OpStore %local %less | %own = OpAccessChain %own_ptr %local %x | %first_element = OpLoad %float %own
        %spoilt = OpCompositeInsert %C %f9 %less 0 | %d = OpCompositeInsert %C %first_element %spoilt 0";
    check("%half", [16, 16], finish, |sum| float((6 * sum - 5) as f32));
}

#[test]
fn a_side_that_wmma_lacks_is_refused_with_the_way_to_set_it() {
    let types = shader_types("%half", "%float", [4, 16]);
    let Some(source) = shader(&types, &[]).assemble() else { return };
    let error = compile(&source, Target::Ptx).unwrap_err().to_string();
    assert!(error.contains("16x16x16") && error.contains("--specialize"), "{error}");
}
