//! Parameters with roles: textures, samplers, push constants, and what overrides size.

use crate::{module, words};
use warpline_ir::Dimension;
use warpline_run::{Arg, Launch, Texture, TextureFormat, interpret};

const SIZED: &str = "kernel @k(%out: ptr binding(read_write, 0, 0, 4, 4), %push: ptr binding(push_constants, 4, 4),
      %n: i32 override(u32, 0), %twice: i32 override(u32, 1, term 2), %tile: ptr.shared array(4 zero)) terms(
      u32 override 0, u32 2, u32 mul 0 1, u32 override 1, u32 mul 3 1, u32 1) workgroup_terms(0, 5, 5) {
    %t = local_id x
    %at = ptr_add %tile, %t * 4
    %zero: i32 = load %at
    %pushed: i32 = load %push
    %sum = add %zero, %pushed
    %total = add %sum, %twice
    %own = ptr_add %out, %t * 4
    store %own, %total
    return
  }";

fn sized(threads: u32, overrides: &[(&str, f64)]) -> Result<Vec<u32>, String> {
    let mut launch = Launch::new("k", [1; 3], [threads, 1, 1]);
    launch.push_buffer(vec![0; 12]);
    launch.push_buffer(100u32.to_le_bytes().into());
    launch.overrides.extend(overrides.iter().map(|&(name, number)| (name.into(), number)));
    interpret(&module(SIZED), &mut launch).map_err(|error| error.to_string())?;
    Ok(words(&launch.buffers[0]))
}

#[test]
fn overrides_size_the_workgroup_and_arrays() {
    assert_eq!(sized(3, &[("n", 3.0)]).unwrap(), [106; 3]);
    assert_eq!(sized(2, &[("0", 2.0), ("twice", 9.0)]).unwrap(), [109, 109, 0]);
    for (error, phrase) in [
        (sized(2, &[("n", 3.0)]), "needs a workgroup of [3, 1, 1]"),
        (sized(2, &[]), "the override `n` needs a value"),
        (sized(3, &[("n", 3.0), ("twice", 4.0)]), "(`tile`), which has 8 bytes"),
    ] {
        assert!(error.as_ref().unwrap_err().contains(phrase), "{error:?}");
    }
}

/// What `operation` yields, for a texture of one float in each texel: 0, 1, 2 and so on.
fn texel(ty: &str, size: [u32; 3], levels: u32, sampler: &str, operation: &str) -> Result<[f32; 4], String> {
    let compares = operation.contains("compare");
    let (kind, filter, format) =
        if compares { ("depth", "comparison", "depth32float") } else { ("sampled", "filtering", "r32float") };
    let result = if operation.starts_with("texture_sample") && compares { "f32" } else { "f32x4" };
    let text = format!(
        "kernel @k(%t: texture.{ty}.f32 texture({kind}, 0, 0), %s: sampler sampler({filter}, 0, 1),
           %out: ptr binding(read_write, 0, 2, 16, 4)) {{\n%x: {result} = {operation}\nstore %out, %x\nreturn\n}}"
    );
    let dimension = Dimension::from_name(ty.trim_end_matches(".array")).unwrap();
    let mut texture = Texture::new(TextureFormat::from_name(format).unwrap(), dimension, size);
    texture.levels = levels;
    let mut launch = Launch::new("k", [1; 3], [1; 3]);
    launch.push_texture(texture, (0..texture.bytes() / 4).flat_map(|n| (n as f32).to_le_bytes()).collect());
    launch.args.push(Arg::Sampler(sampler.parse()?));
    launch.push_buffer(vec![0; 16]);
    interpret(&module(&text), &mut launch).map_err(|error| error.to_string())?;
    Ok(std::array::from_fn(|lane| f32::from_bits(words(&launch.buffers[1])[lane])))
}

#[test]
fn samples_follow_the_filters_and_the_address_modes() {
    for (sampler, operands, red) in [
        ("nearest", "level %t, %s, 0.6, 0.3, 0.0", 6.0),
        ("linear", "level %t, %s, 0.5, 0.25, 0.0", 3.5),
        ("linear", "level %t, %s, 0.0, 0.125, 0.0", 0.0),
        ("linear,repeat", "level %t, %s, 0.0, 0.125, 0.0", 1.5),
        ("mirror-repeat", "level %t, %s, 1.3, -0.3, 0.0", 6.0),
        ("nearest", "level %t, %s, 0.1, 0.1, 0.0 offset(2, 1, 0)", 6.0),
        ("nearest", "level %t, %s, 0.6, 0.3, 0.6", 17.0),
        ("mip=linear", "level %t, %s, 0.6, 0.3, 0.5", 11.5),
        ("lod-max=1", "level %t, %s, 0.6, 0.3, 9.0", 17.0),
        ("nearest", "gradient %t, %s, 0.6, 0.3, 0.1, 0.0, 0.0, 1.0", 20.0),
        ("linear,repeat", "base_clamped %t, %s, 0.0, 2.0", 12.0),
        ("linear,less", "compare level %t, %s, 0.5, 0.25, 5.5, 0.0", 0.25),
    ] {
        assert_eq!(
            texel("2d", [4, 4, 1], 3, sampler, &format!("texture_sample {operands}")).unwrap()[0],
            red,
            "{operands}"
        );
    }
}

#[test]
fn gathers_loads_and_cubes() {
    let flat = |operation| texel("2d.array", [4, 4, 2], 2, "nearest", operation).unwrap();
    assert_eq!(flat("texture_gather %t, %s, 0.5, 0.25, 7"), [21.0, 22.0, 18.0, 17.0]);
    assert_eq!(flat("texture_load %t, -1, 0, 1, 1"), [37.0, 0.0, 0.0, 1.0]);
    let cube =
        |operands| texel("cube", [1, 1, 6], 1, "linear", &format!("texture_sample level %t, %s, {operands}, 0.0"));
    assert_eq!(cube("0.0, -2.0, 0.0").unwrap()[0], 3.0);
    assert_eq!(cube("-1.0, 0.0, 1.0").unwrap()[0], 2.5);
    assert_eq!(cube("1.0, 1.0, 1.0").unwrap()[0], 2.0);
}

#[test]
fn unsuitable_textures_and_stages_are_refused() {
    let load = "texture_load %t, 0, 0, 0";
    for (error, phrase) in [
        (texel("2d", [4, 4, 2], 1, "nearest", load), "does not suit `t`: it has 2 layers, not 1"),
        (texel("2d", [4, 4, 1], 4, "nearest", load), "from 1 to 3"),
        (texel("2d", [4, 4, 1], 1, "less", load), "does not suit `s`"),
        (texel("2d", [4, 4, 1], 1, "u=linear", load), "`u=linear` is no setting"),
    ] {
        assert!(error.as_ref().unwrap_err().contains(phrase), "{error:?}");
    }
    let error = interpret(&module("kernel @k() stage(fragment) {\nreturn\n}"), &mut Launch::new("k", [1; 3], [1; 3]));
    assert!(error.unwrap_err().to_string().contains("`k` is a fragment stage"));
}
