//! Layouts, bindings, pointers, atomics and barriers.

use super::{Shader, float};
use crate::{bytes, compile, run, words};
use warpline::Target;
use warpline::reflection::BindingRole;

const DATA: &str = "OpDecorate %Data Block | OpDecorate %data DescriptorSet 0 | OpDecorate %data Binding 0";
const VARIABLE: &str = "%Data_ptr = OpTypePointer StorageBuffer %Data | %data = OpVariable %Data_ptr StorageBuffer";

/// Checks what every run leaves in binding 0.
fn leaves(shader: &Shader, before: &[u32], after: &[u32]) {
    let Some(source) = shader.assemble() else { return };
    for (device, buffers) in run(&[&source], &Shader::launch(&[before], [1, 2], &vec![0; shader.results.len()])) {
        assert_eq!(words(&buffers[0]), after, "on {device}");
    }
}

#[test]
fn row_major_and_padded_matrices_in_scalar_layout() {
    let annotations = &format!(
        "{DATA} | OpDecorate %two ArrayStride 28 | OpMemberDecorate %Data 0 Offset 4 | OpMemberDecorate %Data 1 Offset 60
        OpMemberDecorate %Data 0 RowMajor | OpMemberDecorate %Data 0 MatrixStride 12
        OpMemberDecorate %Data 1 ColMajor | OpMemberDecorate %Data 1 MatrixStride 12"
    );
    let declarations = &format!(
        "%matrix = OpTypeMatrix %vec2 3 | %two = OpTypeArray %matrix %n2 | %Data = OpTypeStruct %two %matrix | {VARIABLE}
        %matrix_ptr = OpTypePointer StorageBuffer %matrix | %column_ptr = OpTypePointer StorageBuffer %vec2"
    );
    let results = &["%second = OpAccessChain %matrix_ptr %data %n0 %x | %padded = OpAccessChain %matrix_ptr %data %n1
        OpCopyMemory %padded %second | %column = OpAccessChain %column_ptr %data %n0 %n0 %y
        %new = OpCompositeConstruct %vec2 %f0 %f0 | OpStore %column %new | OpCopyObject %uint %x"];
    let before = Vec::from_iter((0..23).map(|at| float(at as f32)));
    let after =
        [0, 1, 2, 0, 4, 5, 0, 7, 8, 9, 10, 11, 12, 13, 14, 8, 11, 17, 9, 12, 20, 10, 13].map(|it| float(it as f32));
    leaves(&Shader { annotations, declarations, results, ..Shader::default() }, &before, &after);
}

#[test]
fn a_logical_copy_changes_the_layout_and_leaves_padding() {
    let annotations = &format!(
        "{DATA} | OpDecorate %spread ArrayStride 8 | OpMemberDecorate %Data 0 Offset 0 | OpMemberDecorate %Data 1 Offset 24"
    );
    let declarations = &format!(
        "%spread = OpTypeArray %uint %n3 | %Data = OpTypeStruct %spread %uint | {VARIABLE} | %tight = OpTypeArray %uint %n3
        %Plain = OpTypeStruct %tight %uint | %Plain_ptr = OpTypePointer Function %Plain | %local = OpTypePointer Function %uint"
    );
    let results = &["%a = OpLoad %Data %data | %b = OpCopyLogical %Plain %a | OpStore %copy %b
        %element = OpAccessChain %local %copy %n0 %x | OpStore %element %n99 | %c = OpLoad %Plain %copy
        %d = OpCompositeExtract %uint %b 0 2 | %e = OpCompositeInsert %Plain %d %c 1 | %g = OpCopyLogical %Data %e
        OpStore %data %g | OpCopyObject %uint %x"];
    let shader = Shader {
        annotations,
        declarations,
        locals: "%copy = OpVariable %Plain_ptr Function",
        results,
        ..Shader::default()
    };
    leaves(&shader, &[1, 2, 3, 4, 5, 6, 7], &[1, 2, 99, 4, 5, 6, 5]);
}

#[test]
fn two_views_of_one_binding_see_each_other() {
    let annotations = &format!(
        "{DATA} | OpDecorate %bytes ArrayStride 1 | OpMemberDecorate %Data 0 Offset 0 | OpDecorate %data NonReadable
        OpDecorate %view DescriptorSet 0 | OpDecorate %view Binding 0 | OpDecorate %view NonWritable
        OpDecorate %view Aliased | OpDecorate %data Aliased"
    );
    let declarations = &format!(
        "%byte = OpTypeInt 8 0 | %bytes = OpTypeRuntimeArray %byte | %Data = OpTypeStruct %bytes | {VARIABLE}
        %byte_ptr = OpTypePointer StorageBuffer %byte | %view = OpVariable %block_ptr StorageBuffer"
    );
    let results = &[
        "%a = OpAccessChain %byte_ptr %data %n0 %x | %b = OpUConvert %byte %y | OpStore %a %b
        %c = OpAccessChain %word_ptr %view %n0 %n0 | OpLoad %uint %c",
        "OpArrayLength %uint %data 0",
        "OpArrayLength %uint %view 0",
    ];
    Shader { annotations, declarations, results, ..Shader::default() }.gives_with(
        &[&[7, 8, 9]],
        [1, 2],
        &[0x207, 12, 3],
    );
}

#[test]
fn push_constants_follow_the_bindings() {
    let annotations = "OpMemberName %Pushed 1 \"gain\" | OpDecorate %Pushed Block
        OpMemberDecorate %Pushed 0 Offset 4 | OpMemberDecorate %Pushed 1 Offset 8";
    let declarations = "%Pushed = OpTypeStruct %float %uint | %Pushed_ptr = OpTypePointer PushConstant %Pushed
        %pushed = OpVariable %Pushed_ptr PushConstant | %gain_ptr = OpTypePointer PushConstant %uint";
    let results = &["%at = OpAccessChain %gain_ptr %pushed %n1 | %gain = OpLoad %uint %at | OpIMul %uint %gain %x"];
    let Some(source) = Shader { annotations, declarations, results, ..Shader::default() }.assemble() else { return };
    let mut launch = Shader::launch(&[], [6, 0], &[0]);
    launch.push_buffer(bytes([0u32, 0, 7]));
    for (device, buffers) in run(&[&source], &launch) {
        assert_eq!(words(&buffers[0]), [6, 0, 42], "on {device}");
    }
    let reflection = compile(&source, Target::SpirV).unwrap().reflection;
    assert!(reflection.kernels[0].bindings.iter().any(|it| it.role == BindingRole::PushConstants));
    let members =
        Vec::from_iter(reflection.kernels[0].params[1].members.iter().map(|it| (it.name.as_str(), it.offset)));
    assert_eq!(members, [("member_0", 4), ("gain", 8)]);
}

#[test]
fn pointers_are_chosen_stepped_stored_and_returned() {
    let declarations = "%holder = OpTypePointer Function %word_ptr | %stepper = OpTypeFunction %word_ptr %word_ptr";
    let functions =
        "%step = OpFunction %word_ptr None %stepper | %given = OpFunctionParameter %word_ptr | %body = OpLabel
        %next = OpPtrAccessChain %word_ptr %given %n1 | OpReturnValue %next | OpFunctionEnd";
    let cases = [
        ("%less = OpULessThan %bool %x %y | %a = OpSelect %word_ptr %less %x_at %y_at | OpLoad %uint %a", 5),
        (
            "OpStore %held %a | %b = OpLoad %word_ptr %held | %c = OpFunctionCall %word_ptr %step %b | OpLoad %uint %c",
            8,
        ),
        ("OpPtrEqual %bool %c %y_at", 1),
        ("OpPtrDiff %uint %c %x_at", 1),
    ];
    let (annotations, locals) = ("OpDecorate %word_ptr ArrayStride 4", "%held = OpVariable %holder Function");
    Shader { annotations, declarations, functions, locals, ..Shader::default() }.table([5, 8], &cases);
}

#[test]
fn workgroup_blocks_share_their_memory() {
    let requires =
        "OpCapability WorkgroupMemoryExplicitLayoutKHR | OpExtension \"SPV_KHR_workgroup_memory_explicit_layout\"";
    let annotations = "OpDecorate %A Block | OpDecorate %B Block | OpDecorate %a Aliased | OpDecorate %b Aliased
        OpMemberDecorate %A 0 Offset 4 | OpMemberDecorate %B 0 Offset 0";
    let declarations = "%A = OpTypeStruct %uint | %B = OpTypeStruct %quad | %shared = OpTypePointer Workgroup %uint
        %A_ptr = OpTypePointer Workgroup %A | %B_ptr = OpTypePointer Workgroup %B
        %a = OpVariable %A_ptr Workgroup | %b = OpVariable %B_ptr Workgroup";
    let line =
        "%p = OpAccessChain %shared %b %n0 %y | OpStore %p %x | %q = OpAccessChain %shared %a %n0 | OpLoad %uint %q";
    Shader { requires, annotations, declarations, ..Shader::default() }.table([77, 1], &[(line, 77)]);
}

#[test]
fn atomics_take_their_sign_from_the_opcode() {
    let requires = "OpCapability AtomicFloat32AddEXT | OpCapability AtomicFloat32MinMaxEXT
        OpExtension \"SPV_EXT_shader_atomic_float_add\" | OpExtension \"SPV_EXT_shader_atomic_float_min_max\"";
    let declarations = "%zero = OpConstantNull %float
        %shared_word = OpTypePointer Workgroup %uint | %word = OpVariable %shared_word Workgroup
        %shared_float = OpTypePointer Workgroup %float | %sum = OpVariable %shared_float Workgroup %zero";
    let cases = [
        ("OpAtomicStore %word %n2 %n0 %y | OpAtomicSMin %uint %word %n2 %n0 %x", 5),
        ("OpAtomicUMin %uint %word %n2 %n0 %y", u32::MAX),
        ("OpAtomicIDecrement %uint %word %n2 %n0", 5),
        ("OpAtomicCompareExchange %uint %word %n2 %n0 %n0 %n9 %n4", 4),
        ("OpAtomicLoad %uint %word %n2 %n0", 9),
        ("OpAtomicFAddEXT %float %sum %n2 %n0 %f7", 0),
        ("OpAtomicFMinEXT %float %sum %n2 %n0 %f3", float(7.0)),
        ("OpLoad %float %sum", float(3.0)),
    ];
    Shader { requires, declarations, ..Shader::default() }.table([u32::MAX, 5], &cases);
}

#[test]
fn scopes_orders_and_volatility_are_kept() {
    let has = |shader: Shader, expected: &str| {
        let Some(text) = shader.optimized() else { return };
        let telling = [
            "volatile",
            "fence",
            "atomic_rmw",
            "release",
            "acquire",
            "acq_rel",
            "workgroup",
            "barrier",
            "subgroup_barrier",
        ];
        let found = Vec::from_iter(text.split([' ', '\n', ',', '(', ')']).filter(|word| telling.contains(word)));
        assert_eq!(found.join(" "), expected, "{text}");
    };
    // 72 acquires and releases buffers, 68 only releases them, and 264 does both to shared memory.
    for (line, expected) in [
        ("OpControlBarrier %n3 %n3 %n72 | OpAtomicIAdd %uint %x_at %n1 %n68 %y", "subgroup_barrier atomic_rmw release"),
        ("OpControlBarrier %n2 %n1 %n72 | OpCopyObject %uint %x", "fence release barrier fence acquire"),
        ("OpControlBarrier %n2 %n1 %n264 | OpCopyObject %uint %x", "barrier"),
        ("OpMemoryBarrier %n1 %n264 | OpCopyObject %uint %x", "fence acq_rel workgroup"),
    ] {
        has(Shader { results: &[line], ..Shader::default() }, expected);
    }
    for annotations in
        ["OpMemberDecorate %block 0 Volatile", "OpDecorate %buffer Volatile", "OpDecorate %buffer Coherent"]
    {
        has(
            Shader { annotations, results: &["OpIAdd %uint %x %x"], ..Shader::default() },
            "volatile volatile volatile",
        );
    }
    for (scope, expected) in [(2, ""), (5, "volatile")] {
        let results = &[&format!("OpLoad %uint %x_at MakePointerVisible|NonPrivatePointer %n{scope}")[..]];
        let (requires, memory_model) = ("OpCapability VulkanMemoryModel", Some("Vulkan"));
        has(Shader { requires, memory_model, results, ..Shader::default() }, expected);
    }
}
