//! What is refused, and how.

use super::stages::STAGES;
use super::{Shader, assemble, source};
use crate::compile;
use warpline::{Source, Target, ir};

fn refuses(text: &str, parts: &[&str]) {
    let Some(binary) = assemble(text, false) else { return };
    let error = compile(&source(binary), Target::SpirV).unwrap_err().to_string();
    assert!(parts.iter().all(|part| error.contains(part)) && error.contains("test.spv"), "{parts:?}\n{error}");
}

#[test]
fn an_invalid_instruction_is_named_with_its_place() {
    let declarations = "%one = OpTypeArray %uint %n1 | %none = OpConstantNull %one";
    for (line, problem) in [
        ("OpIAdd %uint %x %missing", "is not defined before this use"),
        ("OpIAdd %uint %x %f1", "does not have the type that is needed"),
        ("OpIAdd %float %x %x", "is not that of the result"),
        ("OpFAdd %float %x %x", "is not made of floats"),
        ("OpIAdd %uint %x %uint", "is not a value"),
        ("OpLoad %uint %x", "is not a pointer"),
        ("OpCompositeExtract %uint %none 1", "has no part 1"),
        ("OpExtInst %float %glsl Cross %f1 %f1", "does not have the type that is needed"),
        ("OpStore %x_at %f1 | OpCopyObject %uint %x", "in the `OpStore` at byte 0x"),
        ("OpBranch %start | %b = OpLabel | OpCopyObject %uint %x", "is not a block that can be branched to"),
        ("OpBranch %b | %b = OpLabel | OpPhi %uint %x %b", "has no value for"),
        ("%b = OpLabel | OpCopyObject %uint %x", "in the middle of a block"),
        ("OpReturnValue %x | %b = OpLabel | OpCopyObject %uint %x", "does not return what its function does"),
        ("OpFunctionCall %uint %main", "this call is recursive"),
        ("OpGroupNonUniformElect %bool %n2", "is not the subgroup"),
    ] {
        refuses(&Shader { declarations, results: &[line], ..Shader::default() }.text(), &[problem, "at byte 0x"]);
    }
    let results = &["OpLine %file 12 5 | OpCopyObject %uint %x"];
    let shader = Shader {
        annotations: "%file = OpString \"a.comp\" | OpDecorate %buffer NonWritable",
        results,
        ..Shader::default()
    };
    refuses(&shader.text(), &["a.comp:12:5: error", "only for reading"]);
}

#[test]
fn what_is_not_supported_is_refused_by_name_if_it_is_used() {
    for (declarations, line, name) in [
        (
            "%T = OpTypeCooperativeMatrixKHR %float %n3 %n16 %n16 %n0",
            "OpCooperativeMatrixLoadKHR %T %x_at %n0",
            "cooperative matrices",
        ),
        ("%I = OpTypeImage %float Buffer 0 0 0 1 Unknown", "OpUndef %I", "texel buffers"),
        ("%S = OpTypeSampler | %T = OpTypeArray %S %n2", "OpUndef %T", "arrays or structs of textures"),
        ("", "OpReadClockKHR %uint %n3", "`OpReadClockKHR`"),
        ("", "OpExtInst %float %glsl InterpolateAtCentroid %x_at", "`InterpolateAtCentroid`"),
    ] {
        let results = &[&format!("%a = {line} | OpCopyObject %uint %a")[..]];
        refuses(&Shader { declarations, results, ..Shader::default() }.text(), &["does not support", name]);
        let unused = assemble(&Shader { declarations, ..Shader::default() }.text(), false);
        unused.into_iter().for_each(|binary| _ = compile(&source(binary), Target::SpirV).unwrap());
    }
    let text = Shader::default().text();
    refuses(&text.replace("GLCompute", "Geometry"), &["the stage `Geometry`"]);
    refuses(&text.replace("LocalSize 1 1 1", "RoundingModeRTZ 32"), &["the execution mode `RoundingModeRTZ`"]);
    refuses(&text.replace("Logical GLSL450", "Physical64 OpenCL"), &["is for OpenCL"]);
}

#[test]
fn a_small_module_cannot_ask_for_unbounded_code() {
    // Each struct has the one before it twice, at the same offset.
    let types = String::from_iter((0..60).map(|at| format!("%s{} = OpTypeStruct %s{at} %s{at}\n", at + 1)));
    let offsets =
        (1..=60).map(|at| format!("OpMemberDecorate %s{at} 0 Offset 0 | OpMemberDecorate %s{at} 1 Offset 0\n"));
    let annotations =
        &format!("OpDecorate %data DescriptorSet 0 | OpDecorate %data Binding 0\n{}", String::from_iter(offsets));
    let declarations = &format!(
        "%s0 = OpTypeInt 8 0\n{types}%ptr = OpTypePointer StorageBuffer %s60 | %data = OpVariable %ptr StorageBuffer"
    );
    let results = &["OpCopyMemory %data %data | OpCopyObject %uint %x"];
    refuses(&Shader { annotations, declarations, results, ..Shader::default() }.text(), &["expands to too much code"]);
}

#[test]
fn a_damaged_module_is_read_or_refused() {
    let Some(whole) = assemble(STAGES, true) else { return };
    let read = |binary: Vec<u8>| Source::from_bytes("test.spv", binary)?.parse().and_then(|module| ir::verify(&module));
    for length in [4, 21, 60, whole.len() / 2, whole.len() - 4] {
        assert!(read(whole[..length].to_vec()).unwrap_err().to_string().contains("test.spv"), "{length}");
    }
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..4000 {
        let (mut damaged, word) = (whole.clone(), random.usize(5..whole.len() / 4));
        damaged[4 * word + [0, 0, 0, 2][random.usize(..4)]] = random.u8(..140);
        refused += usize::from(read(damaged).is_err());
    }
    assert!((1000..4000).contains(&refused), "{refused}");
}
