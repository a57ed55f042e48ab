//! `warpline run` with textures and samplers, and the interpreter's warnings.

use crate::folder::Folder;
use png::ColorType;
use std::fs;

/// Writes `%to`, twice as wide as `%from`, from a level of it.
const STRETCH: &str = "wir 1
kernel @stretch(%from: texture.2d.f32 texture(sampled, 0, 0), %filter: sampler sampler(filtering, 0, 1),
    %to: texture.2d.storage.f32 texture(write rgba8unorm, 0, 2), %level: f32 override(f32, 0, 0.0)) workgroup_size(4, 1, 1) {
  %x = local_id x
  %whole: f32 = uitofp %x
  %u = fma %whole, 0.25, 0.125
  %color: f32x4 = texture_sample level %from, %filter, %u, 0.5, %level
  %r = extract %color, 0
  %b = extract %color, 2
  %a = extract %color, 3
  texture_store %to, %x, 0, %r, 0.0, %b, %a
  return
}";

fn folder() -> Folder {
    let (folder, mut file) = (Folder::new(), Vec::new());
    let mut encoder = png::Encoder::new(&mut file, 2, 1);
    encoder.set_color(ColorType::Rgb);
    encoder.write_header().unwrap().write_image_data(&[0, 9, 200, 200, 9, 0]).unwrap();
    folder.write("in.png", file);
    folder.write("k.wir", STRETCH);
    folder
}

fn stretch(from: &str, sampler: &str, to: &str) -> String {
    format!("run k.wir --grid 1 --arg={from} --arg={sampler} --arg={to} --png 2=out.png")
}

#[test]
fn a_picture_goes_through_a_sampler_to_a_picture() {
    let folder = folder();
    let reds = |from, sampler, more: &str| {
        folder.run(&(stretch(from, sampler, "zeros:u8:1x4x4") + more), 0);
        let file = std::io::Cursor::new(fs::read(folder.path().join("out.png")).unwrap());
        let mut pixels = [[0; 4]; 4];
        png::Decoder::new(file).read_info().unwrap().next_frame(pixels.as_flattened_mut()).unwrap();
        assert!(pixels.iter().all(|pixel| pixel[3] == 255));
        pixels.map(|pixel| pixel[0])
    };
    assert_eq!(reds("in.png", "nearest", ""), [0, 0, 200, 200]);
    assert_eq!(reds("in.png", "linear", ""), [0, 50, 150, 200]);
    assert_eq!(reds("in.png", "linear,u=repeat", ""), [50, 50, 150, 150]);
    assert_eq!(reds("in.png,levels=2", "nearest", " --override level=1"), [100; 4]);
    assert_eq!(reds("in.png,format=rgba8unorm-srgb", "nearest", ""), [0, 0, 147, 147]);
    assert_eq!(reds("iota:f16:1x2", "linear", ""), [0, 64, 191, 255]);
}

#[test]
fn unsuitable_textures_are_refused() {
    let folder = folder();
    folder.write("bad.png", "no picture");
    for (from, sampler, to, phrase) in [
        ("iota:f32:4", "linear", "in.png", "its shape is [4], not [rows, columns, channels]"),
        ("zeros:f32:2x2x3", "linear", "in.png", "formats have 1, 2 or 4 channels"),
        ("in.png,levels=3", "linear", "in.png", "from 1 to 2 levels"),
        ("in.png,format=rgb", "linear", "in.png", "`rgb` is no format"),
        ("bad.png", "linear", "in.png", "cannot read `bad.png`"),
        ("in.png", "smooth", "in.png", "`smooth` is no setting of a sampler"),
        ("in.png", "linear", "zeros:f32:1x4x4", "a texel of rgba8unorm is 4 of u8, not 4 of f32"),
    ] {
        let shown = folder.run(&stretch(from, sampler, to), 1);
        assert!(shown.contains(phrase), "{shown}");
    }
}

#[test]
fn a_warning_fails_only_a_strict_run() {
    let (folder, words) = (folder(), stretch("in.png", "nearest", "zeros:u8:1x3x4"));
    assert!(
        folder.run(&words, 0).contains("k.wir:11:3: warning: store of texel [3, 0, 0], outside a texture of 3x1x1")
    );
    assert!(folder.run(&(words + " --strict"), 1).contains("k.wir:11:3: error: store of texel"));
}

#[test]
fn an_index_that_wgsl_clamps_is_a_warning() {
    let folder = Folder::new();
    let code = "@group(0) @binding(0) var<storage, read_write> o: array<u32>;
@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) {
  var table = array(5u, 6u, 7u);
  if i < 3 { table[i] += 10; }
  o[i] = table[i];
}";
    folder.write("k.wgsl", code);
    for level in ["-O0", "-O2"] {
        let shown = folder.run(&format!("run k.wgsl --grid 1 --arg=zeros:u32:4 {level}"), 0);
        assert!(shown.contains("15 16 17 7") && shown.matches("warning").count() == 1, "{shown}");
        assert!(
            shown.contains("k.wgsl:5:") && shown.contains("the index 3 is out of bounds, and is clamped to 2"),
            "{shown}"
        );
    }
}
