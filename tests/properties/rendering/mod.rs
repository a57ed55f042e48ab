//! Vertex and fragment stages draw the right pixels.

mod device;
mod handles;

use crate::campaign::Campaign;
use crate::common::open_gpu;
use crate::programs::samples_of;
use crate::{LEVELS, Outcome, agree, compiler, skip, words};
use device::{Code, Renderer, Scene};
use warpline::ir::{Dimension, Stage, TexelFormat};
use warpline::run::{Arg, GpuKind, Launch, Texture};
use warpline::{Artifact, OptLevel, Source, Target, TargetOptions};
use warpline_generate::{COVER, KERNEL, PICTURE};

fn with_renderer(test: impl FnOnce(Renderer)) {
    open_gpu(GpuKind::Vulkan).and_then(|_| Renderer::open()).map_or_else(skip, test);
}

/// The scene of an artifact's two stages.
fn scene<'a>(artifact: &'a Artifact, stages: [&str; 2], vertices: u32, size: [u32; 2]) -> Scene<'a> {
    let [vertex, fragment] = stages.map(|name| artifact.reflection.kernel(name).unwrap());
    let code = if artifact.reflection.target == Target::SpirV {
        Code::SpirV(&artifact.code)
    } else {
        Code::Wgsl(artifact.text().unwrap())
    };
    Scene { code, entry_points: [&vertex.entry_point, &fragment.entry_point], bindings: fragment, vertices, size }
}

fn draw_generated(renderer: &Renderer, artifact: &Artifact, mut launch: Launch) -> Outcome<Launch> {
    let pixels = renderer.draw(&scene(artifact, [COVER, KERNEL], 3, PICTURE), &mut launch)?;
    let reds = pixels.iter().flat_map(|pixel| pixel[0].to_le_bytes());
    launch.buffers[0][32..].iter_mut().zip(reds).for_each(|(byte, red)| *byte = red);
    Ok(launch)
}

fn generated_fragments_agree(target: Target, cases: u32) {
    with_renderer(|renderer| {
        Campaign::of(cases).check(samples_of(target, Some(Stage::Fragment)), |sample| {
            let drawn =
                draw_generated(&renderer, &sample.compile(TargetOptions::new(target))?, sample.program.launch())?;
            agree(&drawn, &sample.reference()?, "the picture")
        });
    });
}

#[test]
fn generated_fragments_as_spirv() {
    generated_fragments_agree(Target::SpirV, 24);
}

#[test]
fn generated_fragments_as_wgsl() {
    generated_fragments_agree(Target::Wgsl, 24);
}

#[test]
fn a_scene_looks_as_its_source_does() {
    const SOURCE: &str = include_str!("scene.wgsl");
    let mut texture = Texture::new(TexelFormat::Rgba8Unorm.into(), Dimension::D2, [8, 8, 1]);
    texture.levels = 4;
    let mut launch = Launch::new("shade", [1; 3], [1; 3]);
    launch.push_buffer(vec![0; 4]);
    launch.push_texture(texture, (0..texture.bytes()).map(|at| (at * 37) as u8).collect());
    launch.args.push(Arg::Sampler("linear,repeat".parse().unwrap()));
    launch.push_buffer([0.5, -0.3, 0.0, 0.0, 10.0, 20.0, 30.0, 40.0].map(f32::to_le_bytes).concat());
    let compile = |target, level| compiler(target, level).compile([&Source::new("scene.wgsl", SOURCE)]).unwrap();
    with_renderer(|renderer| {
        let draw = |artifact: &Artifact, code: Option<Code<'static>>| {
            let (ours, mut launch) = (scene(artifact, ["place", "shade"], 6, [16, 16]), launch.clone());
            let pixels = renderer.draw(&Scene { code: code.unwrap_or(ours.code), ..ours }, &mut launch).unwrap();
            (Vec::from_iter(pixels.into_iter().flatten().map(f32::from_bits)), words(&launch.buffers[0])[0])
        };
        let (expected, kept) = draw(&compile(Target::Wgsl, OptLevel::O2), Some(Code::Wgsl(SOURCE)));
        assert!(kept % 1000 > 80 && kept / 1000 > 40, "{kept}");
        for (target, level) in [Target::SpirV, Target::Wgsl].into_iter().flat_map(|it| LEVELS.map(|level| (it, level)))
        {
            let (got, count) = draw(&compile(target, level), None);
            let wrong =
                got.iter().zip(&expected).position(|(got, expected)| (got - expected).abs() > 0.01 || got.is_nan());
            assert_eq!((wrong, count), (None, kept), "{target:?} at {level:?}");
        }
    });
}
