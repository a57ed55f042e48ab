//! Subgroup operations. Four threads fit in any device's subgroup.

use super::Shader;
use crate::expect;

/// Each case has the word that each thread gives; 0 for one that has ended.
fn four_threads(shader: Shader, cases: &[(&str, [u32; 4])]) {
    let lines = Vec::from_iter(cases.iter().map(|case| case.0));
    let shader = Shader { mode: Some("OpExecutionMode %main LocalSize 4 1 1"), results: &lines, ..shader };
    let Some(source) = shader.assemble() else { return };
    let results = Vec::from_iter((0..4).flat_map(|thread| cases.iter().map(move |case| case.1[thread])));
    let mut launch = Shader::launch(&[], [1, 2], &vec![u32::MAX; results.len()]);
    launch.block[0] = 4;
    expect(&[&source], &launch, &[&[1, 2], &results[..]].concat());
}

#[test]
fn votes_ballots_and_masks() {
    let declarations = "%mask_ptr = OpTypePointer Input %quad | %above = OpVariable %mask_ptr Input";
    let cases = [
        ("OpGroupNonUniformElect %bool %n3", [1, 0, 0, 0]),
        ("%p = OpINotEqual %bool %thread %x | OpGroupNonUniformAll %bool %n3 %p", [0; 4]),
        ("OpGroupNonUniformAny %bool %n3 %p", [1; 4]),
        ("OpGroupNonUniformAllEqual %bool %n3 %x", [1; 4]),
        ("OpGroupNonUniformAllEqual %bool %n3 %p", [0; 4]),
        ("%b = OpGroupNonUniformBallot %quad %n3 %p | OpCompositeExtract %uint %b 0", [0b1101; 4]),
        ("OpGroupNonUniformInverseBallot %bool %n3 %b", [1, 0, 1, 1]),
        ("OpGroupNonUniformBallotBitExtract %bool %n3 %b %y", [1; 4]),
        ("OpGroupNonUniformBallotBitCount %uint %n3 Reduce %b", [3; 4]),
        ("OpGroupNonUniformBallotBitCount %uint %n3 InclusiveScan %b", [1, 1, 2, 3]),
        ("OpGroupNonUniformBallotBitCount %uint %n3 ExclusiveScan %b", [0, 1, 1, 2]),
        ("OpGroupNonUniformBallotFindMSB %uint %n3 %b", [3; 4]),
        ("%m = OpLoad %quad %above | %w = OpCompositeExtract %uint %m 0 | OpBitwiseAnd %uint %w %n15", [14, 12, 8, 0]),
        ("OpGroupNonUniformLogicalXor %bool %n3 InclusiveScan %p", [1, 1, 0, 1]),
    ];
    four_threads(
        Shader { annotations: "OpDecorate %above BuiltIn SubgroupGtMask", declarations, ..Shader::default() },
        &cases,
    );
}

#[test]
fn shuffles_quads_and_rotations() {
    let requires = "OpCapability GroupNonUniformRotateKHR | OpExtension \"SPV_KHR_subgroup_rotate\"";
    let cases = [
        ("%v = OpIAdd %uint %thread %n10 | OpGroupNonUniformBroadcastFirst %uint %n3 %v", [10; 4]),
        ("OpGroupNonUniformShuffle %uint %n3 %v %y", [12; 4]),
        ("OpGroupNonUniformShuffleXor %uint %n3 %v %x", [11, 10, 13, 12]),
        ("OpGroupNonUniformQuadSwap %uint %n3 %v %n1", [12, 13, 10, 11]),
        ("OpGroupNonUniformQuadBroadcast %uint %n3 %v %n3", [13; 4]),
        ("OpGroupNonUniformRotateKHR %uint %n3 %v %x %n4", [11, 12, 13, 10]),
        ("OpGroupNonUniformRotateKHR %uint %n3 %v %x %n2", [11, 10, 13, 12]),
        ("OpGroupNonUniformIMul %uint %n3 ExclusiveScan %v", [1, 10, 110, 1320]),
    ];
    four_threads(Shader { requires, ..Shader::default() }, &cases);
}

#[test]
fn clusters_leave_out_the_lanes_that_have_ended() {
    let sum = "%v = OpShiftLeftLogical %uint %n1 %thread | %ends = OpIEqual %bool %thread %y
        OpSelectionMerge %on None | OpBranchConditional %ends %off %on | %off = OpLabel | OpReturn
        %on = OpLabel | OpGroupNonUniformIAdd %uint %n3 ClusteredReduce %v %n2";
    let cases = [
        (sum, [3, 3, 0, 8]),
        ("OpGroupNonUniformIAdd %uint %n3 ClusteredReduce %v %n4", [11, 11, 0, 11]),
        ("OpGroupNonUniformUMax %uint %n3 ClusteredReduce %v %size", [2, 2, 0, 8]),
    ];
    let (annotations, declarations) = ("OpDecorate %size SpecId 0", "%size = OpSpecConstant %uint 2");
    four_threads(Shader { annotations, declarations, ..Shader::default() }, &cases);
}
