//! Vertex and fragment stages, textures and debug information.

use super::{assemble, source};
use crate::{compile, skip, tools};
use warpline::reflection::{ParamRole, VaryingInfo};
use warpline::{Source, Target, ir};

pub const STAGES: &str = include_str!("stages.spvasm");

fn stages() -> Option<Source> {
    assemble(STAGES, true).map(source)
}

fn describe(varying: &VaryingInfo) -> String {
    let place = [varying.built_in.clone(), varying.location.map(|it| it.to_string())].into_iter().flatten();
    let how = [&varying.interpolation, &varying.sampling]
        .into_iter()
        .filter(|it| !["perspective", "center"].contains(&&it[..]));
    Vec::from_iter(
        place.chain(how.cloned()).chain(varying.invariant.then(|| "invariant".into())).chain([varying.ty.clone()]),
    )
    .join(" ")
}

#[test]
fn blocks_matrices_and_arrays_are_split_into_locations() {
    let Some(source) = stages() else { return };
    let reflection = compile(&source, Target::SpirV).unwrap().reflection;
    let sides = |name: &str| {
        let kernel = reflection.kernel(name).unwrap();
        let inputs = kernel
            .params
            .iter()
            .filter_map(|it| if let Some(ParamRole::Input(it)) = &it.role { Some(it) } else { None });
        let mut inputs = Vec::from_iter(inputs.map(describe));
        inputs.sort();
        [inputs, kernel.outputs.iter().map(describe).collect()].map(|side| side.join(", "))
    };
    let link = "4 centroid f32x2, 5 flat i32";
    let outputs = format!("position invariant f32x4, clip_distance 0 f32, clip_distance 1 f32, {link}");
    assert_eq!(sides("main"), ["0 i32, 2 f32x4, 3 f32x4, vertex_index u32", &outputs]);
    assert_eq!(sides("main_fragment"), [&format!("{link}, position f32x4"), "0 f32x4, frag_depth f32"]);
    assert_eq!(reflection.kernels[0].outputs[3].name, "sent_uv");
}

#[test]
fn stages_compile_to_every_shader_target() {
    let Some(source) = stages() else { return };
    let wgsl = compile(&source, Target::Wgsl).unwrap();
    // Only a use in a callee says that these two compare.
    for expected in ["texture_depth_2d", "sampler_comparison", "texture_storage_2d<rgba8unorm, write>", "discard"] {
        assert!(wgsl.text().unwrap().contains(expected), "{expected}\n{}", wgsl.text().unwrap());
    }
    compile(&source, Target::Msl).unwrap();
    let folder = tools::scratch();
    let path = tools::write(folder.path().join("a.spv"), compile(&source, Target::SpirV).unwrap().code);
    let Ok(mut validator) = tools::command("spirv-val", "--target-env vulkan1.2").map_err(skip) else { return };
    tools::output(validator.arg(path)).unwrap();
}

#[test]
fn both_kinds_of_debug_information_give_places() {
    let Some(source) = stages() else { return };
    let module = source.parse().unwrap();
    ir::verify(&module).unwrap();
    let places = Vec::from_iter(module.kernels().map(|kernel| module.symbol_place(kernel).unwrap().to_string()));
    assert_eq!(places, ["scene.glsl:3", "scene.glsl:7"]);
}
