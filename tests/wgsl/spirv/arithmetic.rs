//! Arithmetic, and GLSL.std.450.

use super::{Shader, float};

#[test]
fn the_opcode_decides_the_sign_and_not_the_type() {
    let (x, y) = (-1_000_000_007i32, 10);
    let cases = [
        ("OpSDiv %uint %x %y", x / y),
        ("OpSRem %uint %x %y", x % y),
        ("OpSMod %uint %x %y", x.rem_euclid(y)),
        ("%minus = OpSNegate %uint %y | %plus = OpSNegate %uint %x | OpSMod %uint %plus %minus", -3),
        ("OpSMod %uint %y %minus", 0),
        ("OpShiftRightArithmetic %uint %x %y", x >> y),
        ("%s = OpBitcast %int %x | OpShiftRightLogical %uint %s %y", (x as u32 >> y) as i32),
        ("OpBitFieldSExtract %uint %x %n28 %n4", x >> 28),
        ("OpExtInst %uint %glsl SMin %x %y", x),
        ("OpExtInst %uint %glsl SAbs %x", -x),
        ("OpExtInst %uint %glsl FindSMsb %x", 29),
        ("OpExtInst %uint %glsl FindUMsb %s", 31),
        ("%f = OpConvertSToF %float %minus | OpConvertFToS %uint %f", -y),
        ("%g = OpConvertUToF %float %s | OpConvertFToU %uint %g", x as u32 as f32 as u32 as i32),
        ("%c = OpBitCount %int %y | %d = OpSNegate %int %c | OpSDiv %uint %d %n2", -1),
    ];
    Shader::default().table([x as u32, y as u32], &cases.map(|(line, result)| (line, result as u32)));
}

#[test]
fn unordered_comparisons_are_true_for_nan() {
    let comparisons = [
        "UnordEqual",
        "UnordLessThan",
        "UnordLessThanEqual",
        "UnordGreaterThan",
        "UnordGreaterThanEqual",
        "OrdNotEqual",
    ];
    let lines = comparisons.map(|name| {
        let operands = format!("%a{name} = OpBitcast %float %x | %b{name} = OpBitcast %float %y");
        format!("{operands} | OpF{name} %bool %a{name} %b{name}")
    });
    let shader = Shader { results: &lines.each_ref().map(String::as_str), ..Shader::default() };
    shader.gives([f32::NAN, 1.0].map(f32::to_bits), &[1, 1, 1, 1, 1, 0]);
    shader.gives([1.0, 2.0].map(f32::to_bits), &[0, 1, 1, 0, 0, 1]);
    shader.gives([2.0, 2.0].map(f32::to_bits), &[1, 0, 1, 0, 1, 0]);
}

#[test]
fn what_spirv_leaves_undefined_has_wgsls_result() {
    let cases = [
        ("OpUDiv %uint %x %y", 40),
        ("OpSMod %uint %x %y", 0),
        ("OpShiftLeftLogical %uint %n1 %x", 256),
        ("%huge = OpBitcast %float %large | OpConvertFToU %uint %huge", 0xffff_ff00),
        ("%v = OpCompositeConstruct %triple %n5 %n6 %n7 | OpVectorExtractDynamic %uint %v %x", 7),
        ("%w = OpVectorInsertDynamic %triple %v %n9 %x | OpCompositeExtract %uint %w 2", 9),
        ("%far = OpAccessChain %word_ptr %buffer %n0 %n299 | OpStore %far %n3 | OpLoad %uint %far", 3),
    ];
    Shader { declarations: "%large = OpConstant %uint 0x7f000000", ..Shader::default() }.table([40, 0], &cases);
}

#[test]
fn carries_and_wide_products() {
    let (x, y) = (0xfedc_ba98u32, 0x7654_3210u32);
    let cases = [
        ("%a = OpIAddCarry %pair %x %y | OpCompositeExtract %uint %a 0", x.wrapping_add(y)),
        ("OpCompositeExtract %uint %a 1", 1),
        ("%b = OpISubBorrow %pair %y %x | OpCompositeExtract %uint %b 1", 1),
        ("%c = OpISubBorrow %pair %x %x | OpCompositeExtract %uint %c 1", 0),
        (
            "%d = OpUMulExtended %pair %x %y | OpCompositeExtract %uint %d 1",
            ((u64::from(x) * u64::from(y)) >> 32) as u32,
        ),
        (
            "%e = OpSMulExtended %pair %x %y | OpCompositeExtract %uint %e 1",
            ((i64::from(x as i32) * i64::from(y)) >> 32) as u32,
        ),
    ];
    Shader { declarations: "%pair = OpTypeStruct %uint %uint", ..Shader::default() }.table([x, y], &cases);
}

#[test]
fn integer_dot_products_extend_and_saturate() {
    let declarations = "%most = OpConstant %uint 0x7fffffff | %least = OpConstant %uint 0x80000000
        %all = OpConstant %uint 0xffffffff";
    // The bytes are 2, -1, 0, 0 and 3, -128, 0, 0.
    let cases = [
        ("OpUDot %uint %x %y PackedVectorFormat4x8Bit", 6 + 255 * 128),
        ("OpSDot %uint %x %y PackedVectorFormat4x8Bit", 6 + 128),
        ("OpSUDot %uint %x %y PackedVectorFormat4x8Bit", -122i32 as u32),
        ("OpSDotAccSat %uint %x %y %n7 PackedVectorFormat4x8Bit", 141),
        ("OpSDotAccSat %uint %x %y %most PackedVectorFormat4x8Bit", i32::MAX as u32),
        ("OpSUDotAccSat %uint %x %y %least PackedVectorFormat4x8Bit", i32::MIN as u32),
        ("OpUDotAccSat %uint %x %y %all PackedVectorFormat4x8Bit", u32::MAX),
        ("%v = OpCompositeConstruct %triple %x %n2 %n3 | OpUDot %uint %v %v", 0xff02 * 0xff02 + 13),
    ];
    Shader { declarations, ..Shader::default() }.table([0xff02, 0x8003], &cases);
}

#[test]
fn numbers_of_8_16_and_64_bits() {
    let requires = "OpCapability BFloat16TypeKHR | OpExtension \"SPV_KHR_bfloat16\"";
    let declarations =
        "%byte = OpTypeInt 8 0 | %short = OpTypeInt 16 1 | %long = OpTypeInt 64 0 | %half = OpTypeFloat 16
        %brain = OpTypeFloat 16 BFloat16KHR | %bytes = OpTypeVector %byte 4 | %words = OpTypeVector %uint 2";
    let cases = [
        (
            "%a = OpUConvert %byte %x | %b = OpIMul %byte %a %a | OpSConvert %uint %b",
            i32::from(0xb5u8.wrapping_mul(0xb5) as i8) as u32,
        ),
        ("%c = OpBitcast %bytes %x | %d = OpCompositeExtract %byte %c 2 | OpUConvert %uint %d", 0x34),
        ("%e = OpSConvert %short %x | %g = OpShiftRightArithmetic %short %e %y | OpSConvert %uint %g", 0xffff_f87b),
        (
            "%h = OpUConvert %long %x | %i = OpIMul %long %h %h | %j = OpBitcast %words %i | OpCompositeExtract %uint %j 1",
            (0x1234_87b5u64.pow(2) >> 32) as u32,
        ),
        ("OpBitCount %uint %y", 1),
        ("%k = OpConvertUToF %float %x | %l = OpFConvert %brain %k | OpFConvert %float %l", 0x4d92_0000),
        ("%m = OpConvertUToF %half %y | %o = OpFMul %half %m %m | OpFConvert %float %o", float(16.0)),
    ];
    Shader { requires, declarations, ..Shader::default() }.table([0x1234_87b5, 4], &cases);
}

#[test]
fn bit_fields_and_float_remainders() {
    let cases = [
        ("OpBitFieldInsert %uint %x %n255 %y %n8", 0x1234_5ff8),
        ("OpBitFieldUExtract %uint %x %y %n0", 0),
        ("OpBitReverse %uint %y", 1 << 29),
        ("%a = OpConvertUToF %float %y | %b = OpFNegate %float %f7 | OpFMod %float %b %a", float(1.0)),
        ("OpFRem %float %b %a", float(-3.0)),
        ("%c = OpBitcast %float %x | OpQuantizeToF16 %float %c", 0),
    ];
    Shader::default().table([0x1234_5678, 4], &cases);
}

#[test]
fn matrices_multiply_by_columns() {
    let declarations = "%wide = OpTypeMatrix %vec2 3 | %tall = OpTypeMatrix %vec3 2 | %square = OpTypeMatrix %vec2 2";
    let cases = [
        (
            "%one = OpBitcast %float %x | %u = OpCompositeConstruct %vec2 %one %f2 | %v = OpCompositeConstruct %vec3 %f3 %f4 %f5
            %m = OpOuterProduct %wide %u %v | OpCompositeExtract %float %m 2 1",
            10.0,
        ),
        ("%t = OpTranspose %tall %m | OpCompositeExtract %float %t 0 1", 4.0),
        ("%a = OpMatrixTimesVector %vec2 %m %v | OpCompositeExtract %float %a 1", 100.0),
        ("%b = OpVectorTimesMatrix %vec3 %u %m | OpCompositeExtract %float %b 2", 25.0),
        ("%c = OpMatrixTimesMatrix %square %m %t | %d = OpMatrixTimesScalar %square %c %f2 | OpCompositeExtract %float %d 1 0", 200.0),
        ("%e = OpCompositeInsert %square %f0 %c 0 1 | OpExtInst %float %glsl Determinant %e", 10_000.0),
        (
            "%w = OpVectorShuffle %vec2 %u %v 0xffffffff 3 | %z = OpCompositeInsert %vec2 %f0 %w 0
            %g = OpCompositeConstruct %square %u %z | %h = OpExtInst %square %glsl MatrixInverse %g | OpCompositeExtract %float %h 0 1",
            -0.5,
        ),
    ];
    Shader { declarations, ..Shader::default() }.table([float(1.0), 0], &cases.map(|(line, it)| (line, float(it))));
}

#[test]
fn glsl_functions_with_exact_results() {
    let declarations = "%two_floats = OpTypeStruct %float %float | %float_and_int = OpTypeStruct %float %uint
        %local = OpTypePointer Function %float | %nan = OpConstant %float 0x1.8p+128";
    let cases = [
        (
            "%f = OpBitcast %float %x | %m = OpExtInst %two_floats %glsl ModfStruct %f | OpCompositeExtract %float %m 1",
            float(20.0),
        ),
        ("%p = OpExtInst %float_and_int %glsl FrexpStruct %f | OpCompositeExtract %uint %p 1", 5),
        ("OpExtInst %float %glsl Modf %f %whole", float(0.5)),
        ("OpLoad %float %whole", float(20.0)),
        ("OpExtInst %float %glsl RoundEven %f", float(20.0)),
        ("OpExtInst %float %glsl Ldexp %f %y", float(82.0)),
        ("OpExtInst %float %glsl NMin %nan %f", float(20.5)),
        ("OpExtInst %float %glsl FClamp %f %f1 %f3", float(3.0)),
        ("OpExtInst %float %glsl FMix %f2 %f4 %f", float(43.0)),
        ("OpExtInst %float %glsl Step %f %f9", 0),
        ("OpExtInst %float %glsl Fma %f %f2 %f1", float(42.0)),
        ("OpExtInst %uint %glsl UClamp %x %n1 %y", 2),
        ("OpExtInst %uint %glsl FindILsb %y", 1),
        ("%v = OpCompositeConstruct %vec2 %f1 %f | OpExtInst %uint %glsl PackHalf2x16 %v", 0x4d20_3c00),
        ("OpExtInst %uint %glsl PackSnorm2x16 %v", 0x7fff_7fff),
        ("%u = OpExtInst %vec4 %glsl UnpackUnorm4x8 %y | OpCompositeExtract %float %u 1", 0),
        (
            "%a = OpCompositeConstruct %vec3 %v %f0 | %b = OpCompositeConstruct %vec3 %f2 %f1 %f0
            %c = OpExtInst %vec3 %glsl Cross %a %b | OpCompositeExtract %float %c 2",
            float(-40.0),
        ),
        ("%r = OpExtInst %vec3 %glsl Reflect %a %b | OpCompositeExtract %float %r 1", float(-24.5)),
    ];
    let locals = "%whole = OpVariable %local Function";
    Shader { declarations, locals, ..Shader::default() }.table([float(20.5), 2], &cases);
}

#[test]
fn no_contraction_makes_an_instruction_exact() {
    let results = &["%a = OpBitcast %float %x | %b = OpFMul %float %a %a | OpFAdd %float %b %a"];
    let Some(text) = Shader { annotations: "OpDecorate %b NoContraction", results, ..Shader::default() }.optimized()
    else {
        return;
    };
    assert!(text.contains("fmul exact") && !text.contains("fadd exact"), "{text}");
}
