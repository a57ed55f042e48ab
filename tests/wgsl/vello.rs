//! The shaders of the Vello renderer.

use crate::{Buffers, bytes, compile, launch_of, run_at, run_original, validate, vello_stages, words};
use std::collections::HashMap;
use vello_shaders::{BindType, ComputeShader, SHADERS};
use warpline::{OptLevel, Source, Target};

fn source(shader: &ComputeShader) -> Source {
    Source::new(format!("{}.wgsl", shader.name), &*shader.wgsl.code)
}

#[test]
fn every_stage_without_textures_passes_the_validators() {
    validate(&vello_stages::without_textures().map(|shader| source(&shader)));
}

#[test]
fn every_stage_keeps_its_bindings_and_gains_no_workgroup_byte() {
    for shader in vello_stages::without_textures() {
        let artifact = compile(&source(&shader), Target::Wgsl).unwrap();
        let kernel = &artifact.reflection.kernels[0];
        let mut bindings = Vec::from_iter(kernel.bindings.iter().map(|info| {
            let storage = if info.read_only { BindType::BufReadOnly } else { BindType::Buffer };
            (info.binding as u8, if info.role.is_uniform() { BindType::Uniform } else { storage })
        }));
        bindings.sort_by_key(|&(binding, _)| binding);
        let declared = shader.wgsl.binding_indices.iter().copied().zip(shader.bindings.iter().copied());
        assert_eq!(bindings, Vec::from_iter(declared), "{}", shader.name);
        let declared: u32 = shader.workgroup_buffers.iter().map(|it| it.size_in_bytes.next_multiple_of(16)).sum();
        assert!(kernel.shared_bytes <= declared, "{} takes {} bytes, not {declared}", shader.name, kernel.shared_bytes);
    }
}

#[test]
fn the_stage_with_textures_compiles() {
    let fine = source(&SHADERS.fine_area);
    let [wgsl, _] = [Target::Wgsl, Target::SpirV].map(|target| compile(&fine, target).unwrap());
    assert_eq!(wgsl.reflection.kernels[0].name, "main");
    assert!(wgsl.text().unwrap().contains("textureStore("));
}

const PATHS: u32 = 60;
const TILES: u32 = 4096;
const LINE_BYTES: usize = 24;

/// The buffers of one frame, by their names in the shaders.
struct Frame(HashMap<String, Vec<u8>>);

impl Frame {
    /// Filled triangles, in a picture of 16 by 16 tiles.
    fn of_triangles() -> Self {
        let mut random = fastrand::Rng::with_seed(7);
        let (line, last_line, path_end, transform, style, fill_color) = (0x09, 0x0d, 0x10, 0x20, 0x40, 0x44);
        let (mut tags, mut points, mut boxes) = (vec![transform, style], Vec::new(), Vec::new());
        for _ in 0..PATHS {
            let [x, y, width, height] = [200, 200, 50, 50].map(|most| random.u32(1..most) as f32);
            tags.extend([line, line, last_line, path_end]);
            points.extend([x, y, x + width, y, x, y + height, x, y].map(f32::to_bits));
            boxes.extend([x, y, x + width, y + height].map(f32::to_bits));
        }
        tags.resize(2048, 0);
        let identity = [1.0, 0.0, 0.0, 1.0, 0.0, 0.0].map(f32::to_bits);
        let colors = Vec::from_iter(0..PATHS);
        let parts = [&words(&tags)[..], &points, &[fill_color; PATHS as usize], &colors, &identity, &[0, 0]];
        let starts = (0..parts.len()).map(|count| parts[..count].iter().map(|part| part.len() as u32).sum());
        let config = [16, 16, 256, 256, 0, PATHS, PATHS, 0, PATHS].into_iter().chain(starts).chain([TILES; 7]);
        let given = [("config", bytes(config)), ("scene", bytes(parts.concat())), ("draw_bboxes", bytes(boxes))];
        Self(given.map(|(name, contents)| (name.to_owned(), contents)).into())
    }

    /// Runs a stage everywhere, and goes on from what the original left.
    fn step(&mut self, shader: &ComputeShader, groups: u32) -> Option<()> {
        let source = source(shader);
        let module = source.parse().unwrap();
        let params = module[module.kernels().next()?].params.iter().filter(|param| param.ty.is_ptr());
        let names = Vec::from_iter(params.map(|param| module[param.name].to_owned()));
        let before = names.iter().map(|name| self.0.get(name).cloned().unwrap_or(vec![0; 8 * TILES as usize]));
        let launch = launch_of(groups, shader.workgroup_size[0], before);
        // Threads append lines in any order.
        let in_order = |mut buffers: Buffers| {
            let lines = names.iter().zip(&mut buffers).filter(|(name, _)| *name == "lines");
            lines.for_each(|(_, lines)| lines.as_chunks_mut::<LINE_BYTES>().0.sort_by(|a, b| b.cmp(a)));
            buffers
        };
        let expected = in_order(run_original(&source, &launch)?);
        assert!(expected != launch.buffers, "{} did nothing", shader.name);
        for (device, buffers) in run_at(&[OptLevel::O2, OptLevel::Os], &[&source], &launch) {
            for ((name, found), expected) in names.iter().zip(in_order(buffers)).zip(&expected) {
                assert!(found == *expected, "`{name}` differs after {} on {device}", shader.name);
            }
        }
        self.0.extend(names.into_iter().zip(expected));
        Some(())
    }
}

#[test]
fn seven_stages_compute_what_the_originals_do() {
    let (mut frame, all) = (Frame::of_triangles(), SHADERS);
    let first = [(all.pathtag_reduce, 2), (all.pathtag_scan_small, 2), (all.bbox_clear, 1), (all.flatten, 1)];
    for (shader, groups) in first.into_iter().chain([(all.draw_reduce, 1), (all.tile_alloc, 1)]) {
        if frame.step(&shader, groups).is_none() {
            return;
        }
    }
    let counts = words(&frame.0["bump"]);
    assert_eq!((counts[0], counts[7]), (0, 3 * PATHS), "no stage fails, and each side of a triangle is a line");
    frame.0.insert("tiles".into(), bytes((0..2 * TILES).map(|word| word % 3)));
    frame.step(&all.backdrop_dyn, 1);
}
