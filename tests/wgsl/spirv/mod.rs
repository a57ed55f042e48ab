//! SPIR-V as input, assembled by `spirv-as` from the text in these tests.

mod addresses;
mod arithmetic;
mod constants;
mod control;
mod errors;
mod matrices;
mod memory;
mod stages;
mod subgroups;

use crate::{bytes, compile, expect, launch_of, skip, tools};
use warpline::{Source, Target};

const CAPABILITIES: &str = "Shader Int8 Int16 Int64 Float16 Float64 StorageBuffer8BitAccess StorageBuffer16BitAccess
    VariablePointers DotProduct DotProductInputAll DotProductInput4x8BitPacked GroupNonUniformVote GroupNonUniformBallot
    GroupNonUniformArithmetic GroupNonUniformClustered GroupNonUniformQuad GroupNonUniformShuffle
    GroupNonUniformShuffleRelative";

const TYPES: &str =
    "%void = OpTypeVoid | %signature = OpTypeFunction %void | %bool = OpTypeBool | %float = OpTypeFloat 32
    %uint = OpTypeInt 32 0 | %int = OpTypeInt 32 1 | %triple = OpTypeVector %uint 3 | %quad = OpTypeVector %uint 4
    %vec2 = OpTypeVector %float 2 | %vec3 = OpTypeVector %float 3 | %vec4 = OpTypeVector %float 4
    %array = OpTypeRuntimeArray %uint | %block = OpTypeStruct %array | %block_ptr = OpTypePointer StorageBuffer %block
    %word_ptr = OpTypePointer StorageBuffer %uint | %float_ptr = OpTypePointer StorageBuffer %float
    %input_ptr = OpTypePointer Input %uint";

/// The binary of some text, in which `|` ends a line too. With `is_valid`, spirv-val must accept it.
fn assemble(text: &str, is_valid: bool) -> Option<Vec<u8>> {
    let validator = tools::find("spirv-val").map_err(skip).ok()?.canonicalize().unwrap();
    let folder = tools::scratch();
    let input = tools::write(folder.path().join("test.txt"), text.replace(" | ", "\n"));
    let output = folder.path().join("test.spv");
    let command = |name| {
        let mut command = std::process::Command::new(validator.with_file_name(name));
        command.args(["--target-env", "vulkan1.3"]);
        command
    };
    tools::output(command("spirv-as").arg(input).arg("-o").arg(&output)).unwrap();
    if is_valid {
        tools::output(command("spirv-val").arg("--scalar-block-layout").arg(&output)).unwrap();
    }
    Some(tools::read(&output))
}

fn source(binary: Vec<u8>) -> Source {
    Source::from_bytes("test.spv", binary).unwrap()
}

/// A compute shader whose last binding, 9, is an array of `%uint`, with `%x` and `%y` loaded from its first two words.
/// It has the constants `%n0` to `%n299` and `%f0` to `%f9`, and its thread's number in `%thread`.
#[derive(Default)]
struct Shader<'a> {
    /// Capabilities and extensions.
    requires: &'a str,
    memory_model: Option<&'a str>,
    mode: Option<&'a str>,
    annotations: &'a str,
    declarations: &'a str,
    functions: &'a str,
    locals: &'a str,
    /// Each ends in an instruction that gives a `%uint`, a `%float` or a `%bool`. That goes to the next free word, and
    /// each thread has its own run of words.
    results: &'a [&'a str],
}

impl Shader<'_> {
    fn text(&self) -> String {
        let Self { requires, annotations, declarations, functions, locals, .. } = self;
        let capabilities = String::from_iter(CAPABILITIES.split_whitespace().map(|it| format!("OpCapability {it}\n")));
        let (model, mode) =
            (self.memory_model.unwrap_or("GLSL450"), self.mode.unwrap_or("OpExecutionMode %main LocalSize 1 1 1"));
        let words = Vec::from_iter(declarations.split_whitespace());
        let variables = Vec::from_iter(words.windows(3).filter(|it| it[2] == "OpVariable").map(|it| it[0])).join(" ");
        let integers = (0..300).map(|n| format!("%n{n} = OpConstant %uint {n}\n"));
        let numbers = String::from_iter(integers.chain((0..10).map(|n| format!("%f{n} = OpConstant %float {n}\n"))));
        let code = String::from_iter((2..).zip(self.results).map(|(at, line)| {
            let (before, result) = line.rsplit_once(" | ").unwrap_or(("", line));
            let word = match result.split_whitespace().nth(1) {
                Some("%float") => format!("OpBitcast %uint %r{at}"),
                Some("%bool") => format!("OpSelect %uint %r{at} %n1 %n0"),
                _ => format!("OpCopyObject %uint %r{at}"),
            };
            format!(
                "{before}\n%r{at} = {result}\n%word{at} = {word}\n%place{at} = OpIAdd %uint %first %n{at}
                %at{at} = OpAccessChain %word_ptr %buffer %n0 %place{at}\nOpStore %at{at} %word{at}\n"
            )
        }));
        format!(
            "{capabilities}{requires}\n%glsl = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel Logical {model}
            OpEntryPoint GLCompute %main \"main\" %buffer %index {variables}\n{mode}\n{annotations}
            OpDecorate %array ArrayStride 4 | OpDecorate %block Block | OpMemberDecorate %block 0 Offset 0
            OpDecorate %buffer DescriptorSet 0 | OpDecorate %buffer Binding 9 | OpDecorate %index BuiltIn LocalInvocationIndex
            {TYPES}\n{numbers}{declarations}
            %buffer = OpVariable %block_ptr StorageBuffer | %index = OpVariable %input_ptr Input\n{functions}
            %main = OpFunction %void None %signature | %start = OpLabel\n{locals}
            %x_at = OpAccessChain %word_ptr %buffer %n0 %n0 | %y_at = OpAccessChain %word_ptr %buffer %n0 %n1
            %x = OpLoad %uint %x_at | %y = OpLoad %uint %y_at | %thread = OpLoad %uint %index
            %first = OpIMul %uint %thread %n{}\n{code}\nOpReturn\nOpFunctionEnd",
            self.results.len()
        )
    }

    fn assemble(&self) -> Option<Source> {
        assemble(&self.text(), true).map(source)
    }

    /// `buffers` are the bindings before the last.
    fn launch(buffers: &[&[u32]], inputs: [u32; 2], results: &[u32]) -> warpline::run::Launch {
        let last = bytes(inputs.into_iter().chain(results.iter().map(|result| !result)));
        launch_of(1, 1, buffers.iter().map(|words| bytes(words.iter().copied())).chain([last]))
    }

    fn gives_with(&self, buffers: &[&[u32]], inputs: [u32; 2], results: &[u32]) {
        let Some(source) = self.assemble() else { return };
        expect(&[&source], &Self::launch(buffers, inputs, results), &[&inputs, results].concat());
    }

    fn gives(&self, inputs: [u32; 2], results: &[u32]) {
        self.gives_with(&[], inputs, results);
    }

    /// Checks a table of lines and the words that they give.
    fn table(self, inputs: [u32; 2], cases: &[(&str, u32)]) {
        let (lines, results): (Vec<_>, Vec<_>) = cases.iter().copied().unzip();
        Shader { results: &lines, ..self }.gives(inputs, &results);
    }

    /// The optimised module's text.
    fn optimized(&self) -> Option<String> {
        Some(compile(&self.assemble()?, Target::Wir).unwrap().text().unwrap().into())
    }
}

fn float(number: f32) -> u32 {
    number.to_bits()
}
