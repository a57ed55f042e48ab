//! How WGSL reads: its statements, its names, and its minified form and source map.

use crate::{agrees_with_interpreter, bytes, compile_with, for_each_shader_gpu, run};
use warpline::run::Launch;
use warpline::{Artifact, Compiler, OptLevel, Options, Source, Target, TargetOptions};

const SHADE: &str = "struct Light { toward: vec3f, count: i32, color: vec4f, unused: f32 }
@group(0) @binding(0) var<uniform> light: Light;
@group(0) @binding(1) var<storage, read_write> pixels: array<vec4f>;
override gain = 2.0;
@compute @workgroup_size(64)
fn shade(@builtin(global_invocation_id) id: vec3u) {
    var sum = vec4f();
    for (var step = 0; step < light.count; step++) {
        sum += pixels[id.x] * light.color * tanh(dot(sum.xyz, light.toward));
    }
    pixels[id.x] = sum * gain;
}";

fn compile(change: impl FnOnce(&mut Options)) -> Artifact {
    let mut options = Options::new(Target::Wgsl);
    change(&mut options);
    Compiler::new(options).compile([&Source::new("shade.wgsl", SHADE)]).unwrap()
}

fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in\n{text}"));
}

#[test]
fn small_code_has_the_words_of_its_source() {
    let artifact = compile(|options| options.level = OptLevel::Os);
    let members = ["toward: vec3f,", "count: i32,", "color: vec4f,", "< light.count;", "light.toward"];
    assert_has(artifact.text().unwrap(), &members);
    assert_has(artifact.text().unwrap(), &["for (var ", "++) {", " += ", "tanh(dot(", "global_invocation_id"]);
    assert!(!artifact.text().unwrap().contains("bitcast"));
    assert_has(compile(|_| ()).text().unwrap(), &["unused: f32,"]);
}

#[test]
fn minified_code_keeps_only_the_names_that_a_host_needs() {
    let artifact = compile(|options| (options.level, options.target.minify) = (OptLevel::Os, true));
    let (text, kernel) = (artifact.text().unwrap(), &artifact.reflection.kernels[0]);
    assert_has(text, &["override gain:f32=2.;", "fn shade(", &format!("var<uniform>{}:", kernel.bindings[0].name)]);
    assert!(["light", "toward", "pixels", "\n", ", "].iter().all(|word| !text.contains(word)), "{text}");
}

/// The numbers of one segment of a source map.
fn numbers(segment: &str) -> Vec<i64> {
    let digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let digits = Vec::from_iter(segment.chars().map(|digit| digits.find(digit).unwrap() as i64));
    let join = |digits: &[i64]| digits.iter().rev().fold(0, |high, digit| high << 5 | digit & 31);
    digits
        .split_inclusive(|&digit| digit < 32)
        .map(join)
        .map(|it| if it & 1 == 0 { it >> 1 } else { -(it >> 1) })
        .collect()
}

#[test]
fn a_source_map_leads_from_each_call_to_its_source() {
    for minify in [false, true] {
        let artifact = compile(|options| {
            (options.level, options.target.minify, options.target.source_map) = (OptLevel::Os, minify, true)
        });
        let map = artifact.reflection.source_map.as_ref().unwrap();
        assert_eq!((map.version, &map.sources[..]), (3, &["shade.wgsl".to_owned()][..]));
        let (mut place, mut pairs) = ([0; 4], Vec::new());
        for (code, segments) in artifact.text().unwrap().lines().zip(map.mappings.split(';')) {
            place[0] = 0;
            for segment in segments.split_terminator(',') {
                place.iter_mut().zip(numbers(segment)).for_each(|(number, change)| *number += change);
                pairs.push((
                    &code[place[0] as usize..],
                    &SHADE.lines().nth(place[2] as usize).unwrap()[place[3] as usize..],
                ));
            }
        }
        for call in ["tanh(", "dot("] {
            assert!(
                pairs.iter().any(|(code, source)| code.starts_with(call) && source.starts_with(call)),
                "{pairs:#?}"
            );
        }
    }
    assert_eq!(compile(|_| ()).reflection.source_map, None);
}

#[test]
fn small_code_has_one_copy_of_a_large_function() {
    let steps = String::from_iter(
        (0..400).map(|at| format!("%x{} = mul %x{at}, %n\n%x{} = xor %x{0}, {at}\n", 1000 + at, at + 1)),
    );
    let source = format!(
        "wir 1\ninternal func @mix(%x0: i32, %n: i32) -> i32 {{\n{steps}return %x400\n}}
        kernel @k(%n: i32, %out: ptr) workgroup_size(1, 1, 1) {{
        %a = call @mix(%n, %n)\n%b = call @mix(%a, %n)\nstore %out, %b\nreturn\n}}"
    );
    let copies = |level| {
        compile_with(&source, TargetOptions::new(Target::Wgsl), level).unwrap().text().unwrap().matches("^ 399").count()
    };
    assert_eq!([OptLevel::O2, OptLevel::Os].map(copies), [2, 1]);
    let mut launch = Launch::new("k", [1; 3], [1; 3]);
    launch.push_bytes(&bytes([77]));
    launch.push_buffer(bytes([0]));
    for_each_shader_gpu(|gpu| {
        assert_eq!(run(gpu, &source, &launch, OptLevel::Os), run(gpu, &source, &launch, OptLevel::O2))
    });
}

#[test]
fn bytes_are_packed_by_the_built_in_functions() {
    let source = "@group(0) @binding(0) var<storage, read_write> color: u32;
        @compute @workgroup_size(1) fn main() { color = pack4x8unorm(unpack4x8unorm(color).wzyx); }";
    let mut options = Options::new(Target::Wgsl);
    options.level = OptLevel::Os;
    let artifact = Compiler::new(options).compile([&Source::new("swap.wgsl", source)]).unwrap();
    assert_has(artifact.text().unwrap(), &["= pack4x8unorm("]);
}

#[test]
fn a_name_shadows_nothing_that_the_code_needs() {
    let source = "wir 1\nkernel @max(%min: ptr, %loop: i32, %u32: i32, %t1: i32) workgroup_size(1, 1, 1) {
        %a = umax %loop, %u32\n%b = umin %a, %t1\n%c = mul %b, %b\nstore %min, %c\nreturn\n}
        kernel @step2() {\nreturn\n}";
    let reflection = compile_with(source, TargetOptions::new(Target::Wgsl), OptLevel::O2).unwrap().reflection;
    assert_eq!(Vec::from_iter(reflection.kernels.iter().map(|kernel| &kernel.entry_point)), ["max_1", "step2"]);
    let mut launch = Launch::new("max", [1; 3], [1; 3]);
    launch.push_buffer(bytes([0]));
    [3u32, 7, 5].iter().for_each(|number| launch.push_bytes(&number.to_le_bytes()));
    agrees_with_interpreter(source, &launch);
}
