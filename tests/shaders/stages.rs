//! Graphics stages, textures, push constants, and sizes that follow from overrides.

use crate::common::{skip, tools};
use crate::compile_with;
use warpline::reflection::{BindingRole, ParamRole};
use warpline::{Artifact, OptLevel, Target, TargetOptions};

const STAGES: &str = include_str!("files/stages.wir");
const SIZES: &str = include_str!("files/sizes.wir");

fn compile(source: &str, target: Target) -> Artifact {
    compile_with(source, TargetOptions::new(target), OptLevel::O2).unwrap_or_else(|error| panic!("{error}"))
}

fn refusal(source: &str, target: Target) -> String {
    compile_with(source, TargetOptions::new(target), OptLevel::O2).unwrap_err().to_string()
}

#[test]
fn spirv_is_valid_for_each_version_of_vulkan() {
    let folder = tools::scratch();
    for (minor, f16, level) in [(1, false, OptLevel::O0), (2, true, OptLevel::O2), (3, false, OptLevel::O2)] {
        for source in [STAGES, SIZES] {
            let mut options = TargetOptions::new(Target::SpirV);
            (options.profile.vulkan, options.profile.f16) = ((1, minor), f16);
            let path = tools::write(folder.path().join("a.spv"), compile_with(source, options, level).unwrap().code);
            let Ok(mut validator) = tools::command("spirv-val", "--target-env").map_err(skip) else { return };
            tools::output(validator.arg(format!("vulkan1.{minor}")).arg(path)).unwrap();
        }
    }
}

#[test]
fn the_reflection_has_each_stage_and_its_varyings() {
    let reflection = compile(STAGES, Target::SpirV).reflection;
    let stages = Vec::from_iter(reflection.kernels.iter().map(|kernel| kernel.stage.as_deref()));
    assert_eq!(stages, [Some("vertex"), Some("fragment"), None]);
    let place = &reflection.kernels[0];
    let Some(ParamRole::Input(kind)) = &place.params[2].role else { panic!("{:?}", place.params[2]) };
    assert_eq!((kind.ty.as_str(), kind.location), ("i32x3", Some(1)));
    let outputs = Vec::from_iter(place.outputs.iter().map(|it| (it.built_in.as_deref(), it.location, it.invariant)));
    assert_eq!(
        outputs[..3],
        [
            (Some("position"), None, true),
            (Some("clip_distance"), Some(0), false),
            (Some("clip_distance"), Some(2), false)
        ]
    );
    assert_eq!(place.bindings[0].role, BindingRole::PushConstants);
    let handles = Vec::from_iter(reflection.kernels[1].handles.iter().map(|it| (it.group, it.binding)));
    assert_eq!(handles, [(0, 0), (0, 0), (0, 1), (0, 2), (1, 0), (1, 1)]);
}

#[test]
fn msl_counts_buffers_textures_and_samplers_apart() {
    let artifact = compile(STAGES, Target::Msl);
    let (text, shade) = (artifact.text().unwrap(), artifact.reflection.kernel("shade").unwrap());
    assert_eq!(Vec::from_iter(shade.handles.iter().map(|it| it.binding)), [0, 0, 1, 1, 2, 3]);
    for declared in
        ["vertex placeOutput place(", "closer [[sampler(1)]]", "volume [[texture(3)]]", "both [[texture(2)]]"]
    {
        assert!(text.contains(declared), "{declared}\n{text}");
    }
    // With no level, Metal would take one from the derivatives.
    assert_eq!(text.matches("metal::level(0.0)").count(), 2, "{text}");
}

#[test]
fn a_host_computes_open_sizes_from_the_reflection() {
    for target in [Target::Ptx, Target::Msl] {
        let reflection = compile(SIZES, target).reflection;
        let kernel = &reflection.kernels[0];
        let (lanes, bytes) = (kernel.workgroup_size[0], kernel.dynamic_shared_bytes.unwrap());
        assert_eq!((lanes.value, bytes.value), (4, 32));
        let terms = kernel.evaluate_terms(|id| (id == 0).then_some(33));
        assert_eq!((lanes.with_terms(&terms), bytes.with_terms(&terms)), (Some(33), Some(272)));
    }
}

#[test]
fn what_a_stage_or_a_target_lacks_is_refused() {
    let stage = |stage: &str, code: &str| format!("wir 1\nkernel @main() stage({stage}) {{\n{code}\nreturn\n}}");
    assert!(
        refusal(&stage("compute", "discard"), Target::SpirV)
            .contains("test.wir:3:1: error: `discard` needs a fragment")
    );
    assert!(refusal(&stage("fragment", "barrier"), Target::Msl).contains("a barrier needs a compute stage"));
    assert!(refusal(&stage("fragment", ""), Target::Ptx).contains("is a fragment stage, which PTX cannot express"));
    let unformatted = STAGES.replace("write r32sint", "write");
    assert!(refusal(&unformatted, Target::Wgsl).contains("WGSL cannot express the texture `to`"));
    let coarser = STAGES.replace("1, 0.25, 0.0\n", "1, 0.25, 1.0\n");
    assert!(refusal(&coarser, Target::Wgsl).contains("test.wir:39:3: error: WGSL cannot express this way of sampling"));
    let in_floats = SIZES.replace("u32 mul 7 4, u32 1,", "u32 mul 7 4, u32 1, f32 convert 0, u32 convert 10,");
    assert!(
        refusal(&in_floats.replace("workgroup_terms(0,", "workgroup_terms(11,"), Target::SpirV)
            .contains("Options::specializations")
    );
}

#[test]
fn dawn_takes_the_wgsl() {
    let folder = tools::scratch();
    let Ok(mut node) = tools::command("node", "").map_err(skip) else { return };
    node.arg(tools::project("tests/hosts/dawn/host.js"));
    for (f16, level) in [(false, OptLevel::O0), (true, OptLevel::O2)] {
        for (name, source) in [("stages", STAGES), ("sizes", SIZES)] {
            let mut options = TargetOptions::new(Target::Wgsl);
            options.profile.f16 = f16;
            let path = folder.path().join(format!("{name}_{f16}.wgsl"));
            node.arg(tools::write(path, compile_with(source, options, level).unwrap().code));
        }
    }
    tools::output(&mut node).unwrap();
}
