//! What generated shaders leave out, since it is not exact: every format, and samples at any place and slope.

use crate::common::{open_gpu, skip, words};
use crate::options;
use warpline::ir::{Channel, Dimension, TexelFormat};
use warpline::run::{Arg, Gpu, GpuKind, Launch, Texture, TextureFormat, interpret};
use warpline::{Compiler, OptLevel, Source};

const THREADS: usize = 64;

fn on_each_gpu(mut test: impl FnMut(&mut Gpu)) {
    for kind in [GpuKind::Vulkan, GpuKind::WebGpu] {
        open_gpu(kind).map_or_else(skip, |mut gpu| test(&mut gpu));
    }
}

/// The buffers as the interpreter and the GPU leave them. Each thread has four words of the first in `%own`.
fn both(gpu: &mut Gpu, params: &str, body: &str, launch: &Launch) -> [Vec<Vec<u8>>; 2] {
    let text = format!(
        "wir 1\nkernel @k(%data: ptr binding(read_write, 0, 0, 16, 4), {params}) workgroup_size({THREADS}, 1, 1) {{
          %x = local_id x\n%own = ptr_add %data, %x * 16\n{body}\nreturn\n}}"
    );
    let (source, mut launches) = (Source::new("k.wir", &text), [launch.clone(), launch.clone()]);
    interpret(&source.parse().unwrap(), &mut launches[0]).unwrap();
    let artifact = Compiler::new(options(gpu.target_options(), OptLevel::O2)).compile([&source]).unwrap();
    gpu.launch(&artifact, &mut launches[1]).unwrap_or_else(|errors| panic!("{errors}\n{text}"));
    launches.map(|launch| launch.buffers)
}

fn launch_with(data: impl FnMut() -> u32, texture: Texture, texels: Vec<u8>) -> Launch {
    let mut launch = Launch::new("k", [1; 3], [THREADS as u32, 1, 1]);
    launch.push_buffer(std::iter::repeat_with(data).take(4 * THREADS).flat_map(u32::to_le_bytes).collect());
    launch.push_texture(texture, texels);
    launch
}

#[track_caller]
fn assert_near([expected, got]: [impl IntoIterator<Item = u32>; 2], channel: Channel, tolerance: f32, what: &str) {
    for (at, (expected, got)) in expected.into_iter().zip(got).enumerate() {
        let (a, b) = (f32::from_bits(expected), f32::from_bits(got));
        let is_near = channel == Channel::F32 && (a - b).abs() <= tolerance * a.abs().max(1.0);
        assert!(expected == got || is_near, "{what}: word {at} is {got:#x} ({b}), not {expected:#x} ({a})");
    }
}

#[test]
fn every_format_is_read_alike() {
    on_each_gpu(|gpu| {
        for format in TextureFormat::all() {
            let (texture, mut random) =
                (Texture::new(format, Dimension::D2, [THREADS as u32, 1, 1]), fastrand::Rng::with_seed(1));
            let texels = match format {
                TextureFormat::Depth32Float => (0..THREADS).flat_map(|_| random.f32().to_le_bytes()).collect(),
                // With these bits clear, no float is infinite.
                _ => (0..texture.bytes()).map(|_| random.u8(..) & 0b1001_1011).collect(),
            };
            let (channel, kind) = (format.channel(), if format.is_depth() { "depth" } else { "sampled" });
            let params = format!("%t: texture.2d.{}  texture({kind}, 0, 1)", channel.name());
            let body = format!("%texel: {}x4 = texture_load %t, %x, 0, 0\nstore %own, %texel", channel.ty());
            let loaded = both(gpu, &params, &body, &launch_with(|| 0, texture, texels));
            // Hardware has sRGB's curve only roughly.
            let tolerance = if format == format.without_srgb() { 1e-6 } else { 0.004 };
            assert_near(loaded.map(|buffers| words(&buffers[0])), channel, tolerance, format.name());
        }
    });
}

#[test]
fn every_format_is_written_alike() {
    let Ok(mut gpu) = open_gpu(GpuKind::Vulkan).map_err(skip) else { return };
    for &stated in TexelFormat::ALL {
        let (format, channel, mut random) =
            (TextureFormat::from(stated), stated.channel(), fastrand::Rng::with_seed(2));
        let texture = Texture::new(format, Dimension::D2, [THREADS as u32, 1, 1]);
        // Odd sixteenths lie on no tie, and every float has them.
        let data = || {
            if channel == Channel::F32 { (random.i8(-12..12) as f32 / 8.0 + 0.0625).to_bits() } else { random.u32(..4) }
        };
        let params = format!("%t: texture.2d.storage.{} texture(write {}, 0, 1)", channel.name(), format.name());
        let lanes =
            String::from_iter((0..4).map(|lane| format!("%c{lane}: {} = load %own + {}\n", channel.ty(), 4 * lane)));
        let launch = launch_with(data, texture, vec![0; texture.bytes()]);
        let stored = both(&mut gpu, &params, &(lanes + "texture_store %t, %x, 0, %c0, %c1, %c2, %c3"), &launch);
        let decoded =
            |buffers: Vec<Vec<u8>>| Vec::from_iter(buffers[1].chunks(format.bytes()).flat_map(|it| format.decode(it)));
        assert_near(stored.map(decoded), channel, 0.0, format.name());
    }
}

#[test]
fn samples_anywhere_are_near_the_interpreter_s() {
    let cases = [
        (Dimension::D2, [8, 5, 1], "linear,u=repeat,v=mirror-repeat", "level %t, %s, %a, %b, %d", 0.01),
        (Dimension::D2, [8, 8, 1], "mag=linear,mip=linear,lod-max=1.5", "level %t, %s, %a, %b, %d", 0.01),
        (Dimension::D3, [4, 3, 5], "linear,w=repeat", "level %t, %s, %a, %b, %c, %d", 0.01),
        (Dimension::Cube, [4, 4, 6], "linear", "level %t, %s, %a, %b, %c, %d", 0.01),
        // A device may take the logarithm roughly.
        (Dimension::D2, [8, 8, 1], "linear", "gradient %t, %s, %a, %b, %c, 0.0, 0.0, 0.2", 0.05),
        (Dimension::Cube, [8, 8, 6], "linear", "gradient %t, %s, %a, 2.0, %b, %d, 0.0, 0.0, 0.0, 0.0, 0.0", 0.05),
    ];
    on_each_gpu(|gpu| {
        for (dimension, size, sampler, operands, tolerance) in cases {
            let (mut texture, mut random) =
                (Texture::new(TexelFormat::R32Float.into(), dimension, size), fastrand::Rng::with_seed(3));
            texture.levels = 3;
            let texels = (0..texture.bytes() / 4).flat_map(|_| random.f32().to_le_bytes()).collect();
            let mut launch = launch_with(|| (random.f32() * 4.0 - 2.0).to_bits(), texture, texels);
            launch.args.push(Arg::Sampler(sampler.parse().unwrap()));
            let params = format!(
                "%t: texture.{}.f32 texture(sampled, 0, 1), %s: sampler sampler(filtering, 0, 1)",
                dimension.name()
            );
            let lanes = String::from_iter(
                ('a'..='d').zip(0..).map(|(name, lane)| format!("%{name}: f32 = load %own + {}\n", 4 * lane)),
            );
            let sampled = both(
                gpu,
                &params,
                &format!("{lanes}%texel: f32x4 = texture_sample {operands}\nstore %own, %texel"),
                &launch,
            );
            assert_near(
                sampled.map(|buffers| words(&buffers[0])),
                Channel::F32,
                tolerance,
                &format!("{sampler} {operands}"),
            );
        }
    });
}
