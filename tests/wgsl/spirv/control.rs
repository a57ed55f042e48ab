//! Blocks, phis, calls and linking.

use super::{Shader, assemble, source};
use crate::{expect, wgsl};

#[test]
fn phis_read_one_another_as_they_were_before_the_edge() {
    let declarations =
        "%two = OpTypeArray %uint %n2 | %p = OpConstantComposite %two %n1 %n2 | %q = OpConstantNull %two";
    let swaps = "OpBranch %loop | %loop = OpLabel | %i = OpPhi %uint %n0 %start %next %loop
        %a = OpPhi %uint %n7 %start %b %loop | %b = OpPhi %uint %n8 %start %a %loop
        %c = OpPhi %two %p %start %d %loop | %d = OpPhi %two %q %start %c %loop
        %next = OpIAdd %uint %i %n1 | %more = OpULessThan %bool %i %x | OpLoopMerge %end %loop None
        OpBranchConditional %more %loop %end | %end = OpLabel | OpCopyObject %uint %a";
    let results =
        &[swaps, "OpCompositeExtract %uint %d 1", "%e = OpSelect %two %more %d %c | OpCompositeExtract %uint %e 0"];
    let shader = Shader { declarations, results, ..Shader::default() };
    shader.gives([3, 0], &[8, 2, 0]);
    shader.gives([4, 0], &[7, 0, 1]);
}

#[test]
fn a_default_falls_through_and_a_block_that_nothing_reaches_is_left_out() {
    let results = &["%wide = OpUConvert %long %x | %high = OpShiftLeftLogical %long %wide %y
        OpSelectionMerge %end None | OpSwitch %high %default 0x100000000 %one 2 %two
        %default = OpLabel | OpBranch %one | %one = OpLabel | %a = OpPhi %uint %n1 %default %n0 %start
        %b = OpIAdd %uint %a %n10 | OpBranch %end | %two = OpLabel | OpBranch %end | %lost = OpLabel | OpBranch %end
        %end = OpLabel | %c = OpPhi %uint %b %one %n100 %two %n0 %lost | OpCopyObject %uint %c"];
    let shader = Shader { declarations: "%long = OpTypeInt 64 0", results, ..Shader::default() };
    for (inputs, result) in [([1, 32], 10), ([1, 0], 11), ([1, 1], 100)] {
        shader.gives(inputs, &[result]);
    }
}

#[test]
fn callees_take_arrays_and_reach_private_variables_and_built_ins() {
    let declarations = "%three = OpTypeArray %uint %n3 | %primes = OpConstantComposite %three %n2 %n3 %n5
        %private = OpTypePointer Private %uint | %count = OpVariable %private Private %n40
        %rotation = OpTypeFunction %three %three | %table_ptr = OpTypePointer Function %three
        %local = OpTypePointer Function %uint";
    let functions = "%outer = OpFunction %three None %rotation | %p = OpFunctionParameter %three | %a = OpLabel
        %q = OpFunctionCall %three %inner %p | %r = OpFunctionCall %three %inner %q | OpReturnValue %r | OpFunctionEnd
        %inner = OpFunction %three DontInline %rotation | %s = OpFunctionParameter %three | %b = OpLabel
        %old = OpLoad %uint %count | %new = OpIAdd %uint %old %n1 | OpStore %count %new | %id = OpLoad %uint %index
        %s1 = OpCompositeExtract %uint %s 1 | %s2 = OpCompositeExtract %uint %s 2
        %t = OpCompositeConstruct %three %s1 %s2 %id | OpReturnValue %t | OpFunctionEnd";
    let cases = [
        ("%u = OpFunctionCall %three %outer %primes | OpCompositeExtract %uint %u 0", 5),
        ("OpLoad %uint %count", 42),
        ("OpStore %table %primes | %v = OpAccessChain %local %table %x | OpLoad %uint %v", 3),
        ("%w = OpAccessChain %local %unset %x | OpLoad %uint %w", 0),
    ];
    let locals = "%table = OpVariable %table_ptr Function %primes | %unset = OpVariable %table_ptr Function";
    let annotations = "OpDecorate %table NonWritable";
    Shader { annotations, declarations, functions, locals, ..Shader::default() }.table([1, 0], &cases);
}

#[test]
fn functions_are_imported_and_exported_by_their_linkage() {
    let library = "OpCapability Shader | OpCapability Linkage | OpMemoryModel Logical GLSL450
        OpDecorate %twice LinkageAttributes \"twice\" Export | OpDecorate %once LinkageAttributes \"once\" Import
        %uint = OpTypeInt 32 0 | %unary = OpTypeFunction %uint %uint
        %once = OpFunction %uint None %unary | %a = OpFunctionParameter %uint | OpFunctionEnd
        %twice = OpFunction %uint None %unary | %b = OpFunctionParameter %uint | %start = OpLabel
        %c = OpFunctionCall %uint %once %b | %d = OpFunctionCall %uint %once %c | OpReturnValue %d | OpFunctionEnd";
    let Some(library) = assemble(library, false).map(source) else { return };
    let main = wgsl(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
        // @import
        fn twice(x: u32) -> u32 { return 0; }
        // @export
        fn once(x: u32) -> u32 { return x * 3; }
        @compute @workgroup_size(1) fn main() { out[1] = twice(out[0]); }",
    );
    expect(&[&main, &library], &Shader::launch(&[], [5, 0], &[]), &[5, 45]);
}
