//! What other compilers put in SPIR-V, and naga's own writer never does.

use crate::{bytes, compile, expect, launch_of, skip, tools};
use warpline::{Compiler, Constant, Options, Source, Specialization, Target};

/// A shader whose buffer is an array of `%uint`, with `%x` and `%y` loaded from its first two words.
#[derive(Default)]
struct Shader<'a> {
    mode: Option<&'a str>,
    annotations: &'a str,
    declarations: &'a str,
    /// Each line defines a `%uint`, perhaps after other instructions and a `|`, which goes to the next word.
    results: &'a [&'a str],
}

impl Shader<'_> {
    fn assemble(&self) -> Option<Source> {
        let Self { annotations, declarations, .. } = self;
        let mode = self.mode.unwrap_or("OpExecutionMode %main LocalSize 1 1 1");
        let numbers = String::from_iter((0..80).map(|n| format!("%n{n} = OpConstant %uint {n}\n")));
        let code = String::from_iter((2..).zip(self.results).map(|(at, line)| {
            let (before, result) = line.rsplit_once('|').unwrap_or(("", line));
            let place = format!("%at{at} = OpAccessChain %word_ptr %buffer %n0 %n{at}");
            format!("{}\n%r{at} = {result}\n{place}\nOpStore %at{at} %r{at}\n", before.replace('|', "\n"))
        }));
        let text = format!(
            "OpCapability Shader\nOpCapability GroupNonUniform\n%glsl = OpExtInstImport \"GLSL.std.450\"
            OpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"\n{mode}\n{annotations}
            OpDecorate %array ArrayStride 4\nOpDecorate %block Block\nOpMemberDecorate %block 0 Offset 0
            OpDecorate %buffer DescriptorSet 0\nOpDecorate %buffer Binding 0
            %void = OpTypeVoid\n%signature = OpTypeFunction %void\n%bool = OpTypeBool\n%float = OpTypeFloat 32
            %uint = OpTypeInt 32 0\n%int = OpTypeInt 32 1\n%triple = OpTypeVector %uint 3\n{numbers}
            %array = OpTypeRuntimeArray %uint\n%block = OpTypeStruct %array\n{declarations}
            %block_ptr = OpTypePointer StorageBuffer %block\n%word_ptr = OpTypePointer StorageBuffer %uint
            %buffer = OpVariable %block_ptr StorageBuffer\n%main = OpFunction %void None %signature\n%start = OpLabel
            %x_at = OpAccessChain %word_ptr %buffer %n0 %n0\n%y_at = OpAccessChain %word_ptr %buffer %n0 %n1
            %x = OpLoad %uint %x_at\n%y = OpLoad %uint %y_at\n{code}\nOpReturn\nOpFunctionEnd"
        );
        let assembler = tools::find("spirv-val").map_err(skip).ok()?.canonicalize().unwrap().with_file_name("spirv-as");
        let folder = tools::scratch();
        let (input, output) = (tools::write(folder.path().join("test.txt"), text), folder.path().join("test.spv"));
        let mut command = std::process::Command::new(assembler);
        tools::output(command.args(["--target-env", "vulkan1.1"]).arg(input).arg("-o").arg(&output)).unwrap();
        Some(Source::from_bytes("test.spv", tools::read(&output)).unwrap())
    }

    fn gives(&self, inputs: [u32; 2], results: &[u32]) {
        let Some(source) = self.assemble() else { return };
        let launch = launch_of(1, 1, [bytes(inputs.into_iter().chain(results.iter().map(|result| !result)))]);
        expect(&[&source], &launch, &[&inputs, results].concat());
    }

    /// The optimised module's text.
    fn optimized(&self) -> Option<String> {
        Some(compile(&self.assemble()?, Target::Wir).unwrap().text().unwrap().into())
    }
}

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
    let shader = Shader { results: &cases.map(|(line, _)| line), ..Shader::default() };
    shader.gives([x as u32, y as u32], &cases.map(|(_, result)| result as u32));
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
        format!("{operands} | %{name} = OpF{name} %bool %a{name} %b{name} | OpSelect %uint %{name} %n1 %n0")
    });
    let shader = Shader { results: &lines.each_ref().map(String::as_str), ..Shader::default() };
    shader.gives([f32::NAN, 1.0].map(f32::to_bits), &[1, 1, 1, 1, 1, 0]);
    shader.gives([1.0, 2.0].map(f32::to_bits), &[0, 1, 1, 0, 0, 1]);
    shader.gives([2.0, 2.0].map(f32::to_bits), &[1, 0, 1, 0, 1, 0]);
}

#[test]
fn modf_frexp_and_elect() {
    let declarations = "%two_floats = OpTypeStruct %float %float\n%float_and_int = OpTypeStruct %float %int";
    let results = &[
        "%f = OpBitcast %float %x | %m = OpExtInst %two_floats %glsl ModfStruct %f | %w = OpCompositeExtract %float %m 1 | OpConvertFToU %uint %w",
        "%p = OpExtInst %float_and_int %glsl FrexpStruct %f | %e = OpCompositeExtract %int %p 1 | OpBitcast %uint %e",
        "%is_first = OpGroupNonUniformElect %bool %n3 | OpSelect %uint %is_first %n7 %n9",
    ];
    Shader { declarations, results, ..Shader::default() }.gives([20.5f32.to_bits(), 0], &[20, 5, 7]);
}

#[test]
fn scopes_orders_and_volatility_are_kept() {
    let has = |shader: Shader, expected: &[&str]| {
        let Some(text) = shader.optimized() else { return };
        let is_telling = |word: &&str| ["volatile", "fence", "atomic_rmw"].contains(word) || word.ends_with("barrier");
        assert_eq!(Vec::from_iter(text.split_whitespace().filter(is_telling)), expected, "{text}");
    };
    // 72 is acquire and release of buffers; 68 only release.
    let results = &["OpControlBarrier %n3 %n3 %n72 | OpAtomicIAdd %uint %x_at %n1 %n68 %y"];
    has(Shader { results, ..Shader::default() }, &["subgroup_barrier", "fence", "atomic_rmw"]);
    for annotations in ["OpMemberDecorate %block 0 Volatile", "OpDecorate %buffer Volatile"] {
        has(Shader { annotations, results: &["OpIAdd %uint %x %x"], ..Shader::default() }, &["volatile"; 3]);
    }
}

#[test]
fn constants_that_give_sizes_are_fixed_and_others_stay_open() {
    let annotations = "OpName %side \"side\"\nOpDecorate %side SpecId 0\nOpDecorate %gain SpecId 1";
    let declarations = "%side = OpSpecConstant %uint 1\n%gain = OpSpecConstant %uint 5
        %twice = OpSpecConstantOp %uint IMul %side %n2\n%more = OpSpecConstantOp %uint IAdd %gain %twice
        %size = OpSpecConstantComposite %triple %side %n1 %n1\n%tile = OpTypeArray %uint %twice";
    let by_built_in = format!("{annotations}\nOpDecorate %size BuiltIn WorkgroupSize");
    let modes = [
        ("OpExecutionMode %main LocalSize 9 9 9", &by_built_in[..]),
        ("OpExecutionModeId %main LocalSizeId %side %n1 %n1", annotations),
    ];
    for (mode, annotations) in modes {
        let shader = Shader { mode: Some(mode), annotations, declarations, results: &["OpIAdd %uint %more %x"] };
        let Some(source) = shader.assemble() else { return };
        let mut launch = launch_of(1, 1, [bytes([100, 0, 0])]);
        launch.overrides.push(("constant_1".into(), 30.0));
        expect(&[&source], &launch, &[100, 0, 132]);

        let mut options = Options::new(Target::Wir);
        options.specializations =
            vec![Specialization::new("side", Constant::Int(16)), Specialization::new("constant_1", Constant::Int(1))];
        let text = Compiler::new(options).compile([&source]).unwrap().text().unwrap().to_owned();
        assert!(text.contains("workgroup_size(16, 1, 1)") && text.contains(", 33"), "{text}");
    }
}
