//! Specialisation constants.

use super::Shader;
use crate::{compile, expect, validate};
use warpline::reflection::ParamRole;
use warpline::{Compiler, Constant, Options, Source, Specialization, Target};

fn specialized(source: &Source, values: &[(&str, i128)]) -> Result<String, String> {
    let mut options = Options::new(Target::Wir);
    options.specializations =
        values.iter().map(|&(name, value)| Specialization::new(name, Constant::Int(value))).collect();
    let artifact = Compiler::new(options).compile([source]).map_err(|error| error.to_string())?;
    Ok(artifact.text().unwrap().to_owned())
}

fn overrides(source: &Source) -> Vec<(String, Option<f64>)> {
    let kernel = compile(source, Target::SpirV).unwrap().reflection.kernels.remove(0);
    let default = |role| if let Some(ParamRole::Override(it)) = role { Some(it.default) } else { None };
    kernel.params.into_iter().filter_map(|param| Some((param.name, default(param.role)?))).collect()
}

#[test]
fn those_that_size_the_workgroup_and_arrays_stay_open() {
    let annotations =
        "OpName %side \"side\" | OpDecorate %side SpecId 0 | OpDecorate %width SpecId 0 | OpDecorate %gain SpecId 1";
    let declarations = "%width = OpSpecConstant %uint 1 | %side = OpSpecConstant %uint 2 | %gain = OpSpecConstant %int -5
        %two = OpConstant %int 2
        %size = OpSpecConstantComposite %triple %width %n1 %n1 | %lanes = OpSpecConstantOp %uint CompositeExtract %size 0
        %is_negative = OpSpecConstantOp %bool SLessThan %gain %n0 | %quotient = OpSpecConstantOp %int SDiv %gain %n2
        %rows = OpSpecConstantOp %int Select %is_negative %two %quotient | %row = OpTypeArray %uint %lanes
        %Pair = OpTypeStruct %row %uint | %grid = OpTypeArray %Pair %rows | %grid_ptr = OpTypePointer Function %grid
        %tile_ptr = OpTypePointer Workgroup %row | %tile = OpVariable %tile_ptr Workgroup
        %shared = OpTypePointer Workgroup %uint | %local = OpTypePointer Function %uint";
    let results = &[
        "%own = OpAccessChain %shared %tile %thread | OpStore %own %thread | OpControlBarrier %n2 %n2 %n264
        %last = OpAccessChain %shared %tile %x | OpLoad %uint %last",
        "%a = OpAccessChain %local %cells %x %n0 %x | OpStore %a %side | %b = OpAccessChain %local %cells %x %n1
        OpStore %b %n9 | %c = OpAccessChain %local %cells %y %n0 %thread | OpLoad %uint %c",
    ];
    let by_built_in = format!("{annotations} | OpDecorate %size BuiltIn WorkgroupSize");
    for (mode, annotations) in [
        ("OpExecutionMode %main LocalSize 9 9 9", &by_built_in[..]),
        ("OpExecutionModeId %main LocalSizeId %width %n1 %n1", annotations),
    ] {
        let locals = "%cells = OpVariable %grid_ptr Function";
        let shader = Shader { mode: Some(mode), annotations, declarations, locals, results, ..Shader::default() };
        let Some(source) = shader.assemble() else { return };
        validate([&source]);
        assert_eq!(overrides(&source), [("side".into(), Some(2.0)), ("constant_1".into(), Some(-5.0))]);

        // Indexes of 99 are clamped to the last row, which is row 1 by default and row 3 here.
        for (gain, y, results) in
            [(-5.0, 1, [2, 0, 2, 0, 2, 3]), (8.0, 1, [2, 0, 2, 0, 2, 0]), (8.0, 3, [2, 0, 2, 0, 2, 3])]
        {
            let mut launch = Shader::launch(&[], [99, y], &results);
            (launch.block[0], launch.overrides) = (3, vec![("side".into(), 3.0), ("constant_1".into(), gain)]);
            expect(&[&source], &launch, &[&[99, y], &results[..]].concat());
        }
        let text = specialized(&source, &[("side", 16), ("constant_1", 1)]).unwrap();
        assert!(text.contains("workgroup_size(16, 1, 1)") && !text.contains("override"), "{text}");
    }
}

#[test]
fn composites_and_wide_numbers_are_computed_from_them() {
    let declarations = "%long = OpTypeInt 64 0 | %k = OpSpecConstant %uint 5 | %flag = OpSpecConstantTrue %bool
        %wide = OpSpecConstantOp %long UConvert %k | %high = OpSpecConstantOp %long ShiftLeftLogical %wide %n40
        %two = OpTypeArray %uint %n2 | %pair = OpSpecConstantComposite %two %n7 %k | %two_ptr = OpTypePointer Private %two
        %variable = OpVariable %two_ptr Private %pair | %private = OpTypePointer Private %uint
        %second = OpSpecConstantOp %uint CompositeExtract %pair 1 | %not = OpSpecConstantOp %bool LogicalNot %flag";
    let cases = [
        ("%a = OpShiftRightLogical %long %high %n38 | OpUConvert %uint %a", 20),
        ("%b = OpAccessChain %private %variable %x | OpLoad %uint %b", 5),
        ("OpSelect %uint %not %n0 %second", 5),
    ];
    let annotations = "OpDecorate %k SpecId 3 | OpDecorate %flag SpecId 4";
    Shader { annotations, declarations, ..Shader::default() }.table([1, 0], &cases);
}

#[test]
fn one_that_sizes_a_uniform_buffer_keeps_its_default_and_a_storage_buffer_does_not_need_to() {
    for (class, open) in [("Uniform", 0), ("StorageBuffer", 1)] {
        let annotations = "OpDecorate %length SpecId 0 | OpDecorate %lights ArrayStride 16 | OpDecorate %Data Block
            OpMemberDecorate %Data 0 Offset 0 | OpDecorate %data DescriptorSet 0 | OpDecorate %data Binding 0";
        let declarations = &format!(
            "%length = OpSpecConstant %uint 2 | %lights = OpTypeArray %quad %length | %Data = OpTypeStruct %lights
            %Data_ptr = OpTypePointer {class} %Data | %data = OpVariable %Data_ptr {class} | %ptr = OpTypePointer {class} %uint"
        );
        let results = &["%a = OpAccessChain %ptr %data %n0 %x %n1 | OpLoad %uint %a", "OpCopyObject %uint %length"];
        let shader = Shader { annotations, declarations, results, ..Shader::default() };
        shader.gives_with(&[&[0, 1, 2, 3, 4, 5, 6, 7]], [9, 0], &[5, 2]);
        shader.assemble().inspect(|source| assert_eq!(overrides(source).len(), open));
    }
}

#[test]
fn one_of_64_bits_must_be_specialised() {
    let (annotations, declarations) =
        ("OpDecorate %k SpecId 0", "%long = OpTypeInt 64 0 | %k = OpSpecConstant %long 1");
    let results = &["%a = OpShiftRightLogical %long %k %n32 | OpUConvert %uint %a"];
    let Some(source) = Shader { annotations, declarations, results, ..Shader::default() }.assemble() else { return };
    assert!(specialized(&source, &[]).unwrap_err().contains("`constant_0` cannot stay open"));
    assert!(specialized(&source, &[("constant_0", 1234 << 32)]).unwrap().contains("i32 1234"));
}
