//! Vertex and fragment stages draw the right pixels.

mod device;
mod handles;

use crate::campaign::Campaign;
use crate::common::open_gpu;
use crate::programs::samples_of;
use crate::{Outcome, agree, skip};
use device::{Code, Renderer, Scene};
use warpline::ir::Stage;
use warpline::run::{GpuKind, Launch};
use warpline::{Artifact, Target, TargetOptions};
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
