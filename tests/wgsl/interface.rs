//! What a host sees of a shader: its entry points, bindings and overrides.

use crate::{bytes, compile, expect, launch_of, run_original, tools, validate, wgsl, words};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use std::process::Command;
use warpline::{Compiler, Options, Source, Specialization, Target};

const TWO_STAGES: &str = "
    struct Few { a: u32, b: u32, c: u32 }
    @id(7) override gain: f32 = 1.5;
    override shift2: i32;
    override enabled = true;
    override idle: u32;
    @group(2) @binding(5) var<storage, read_write> out: array<u32>;
    @group(0) @binding(3) var<uniform> few: Few;
    @group(0) @binding(1) var<storage, read_write> only_read: u32;
    @group(1) @binding(0) var<storage> folded_away: array<u32>;
    @group(1) @binding(1) var<uniform> only_named: vec4f;
    @group(1) @binding(2) var<storage> never_named: array<u32>;
    fn scaled(n: u32) -> u32 { return u32(i32(f32(n) * gain) + shift2); }
    @compute @workgroup_size(1) fn stage1() {
        _ = only_named;
        if enabled { out[0] = scaled(few.a) + only_read + folded_away[0] * 0; }
    }
    @compute @workgroup_size(2, 3) fn stage2() { out[1] = u32(enabled); }";

/// All that a WebGPU host with an automatic layout depends on.
fn interface(text: &str) -> Vec<String> {
    let module = naga::front::wgsl::parse_str(text).unwrap();
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
    let mut facts = Vec::from_iter(
        module.overrides.iter().map(|(_, it)| format!("{:?} {:?} {:?}", it.name, it.id, module.types[it.ty].inner)),
    );
    for (position, entry) in module.entry_points.iter().enumerate() {
        facts.push(format!("{} {:?}", entry.name, entry.workgroup_size));
        for (handle, global) in module.global_variables.iter() {
            if global.binding.is_some() && !info.get_entry_point(position)[handle].is_empty() {
                let is_uniform = global.space == naga::AddressSpace::Uniform;
                let size = is_uniform.then(|| module.types[global.ty].inner.size(module.to_ctx()));
                facts.push(format!("{} {:?} {:?} {size:?}", entry.name, global.binding, global.space));
            }
        }
    }
    facts.sort();
    facts
}

#[test]
fn the_output_has_the_source_s_interface() {
    let source = wgsl(TWO_STAGES);
    assert_eq!(interface(compile(&source, Target::Wgsl).unwrap().text().unwrap()), interface(TWO_STAGES));
    validate([&source]);
}

#[test]
fn overrides_stay_open_on_every_device() {
    let source = wgsl(TWO_STAGES);
    let mut launch = launch_of(1, 1, [bytes([100]), bytes([10, 0, 0]), bytes([0]), vec![0; 16], bytes([0, 0])]);
    (launch.kernel, launch.overrides) = ("stage1".into(), vec![("shift2".into(), -3.0)]);
    expect(&[&source], &launch, &[112, 0]);
    launch.overrides.push(("7".into(), 4.0));
    expect(&[&source], &launch, &[137, 0]);
    if let Some(original) = run_original(&source, &launch) {
        assert_eq!(words(&original[4]), [137, 0]);
    }
    launch.overrides.push(("enabled".into(), 0.0));
    expect(&[&source], &launch, &[0, 0]);
}

#[test]
fn the_text_form_keeps_the_interface() {
    let text = compile(&wgsl(TWO_STAGES), Target::Wir).unwrap();
    let again = Source::new("test.wir", text.text().unwrap());
    assert_eq!(interface(compile(&again, Target::Wgsl).unwrap().text().unwrap()), interface(TWO_STAGES));
}

#[test]
fn overrides_that_size_things_stay_open_unless_specialised() {
    let source = wgsl(
        "override side = 4u;
        override step = 1u;
        override stride = step * 10;
        var<workgroup> cells: array<u32, side * 2>;
        @group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @compute @workgroup_size(side) fn main(@builtin(local_invocation_index) t: u32) {
            cells[t + side] = t;
            workgroupBarrier();
            out[t] = cells[2 * side - 1 - t] + stride;
        }",
    );
    let mut launch = launch_of(1, 4, [vec![0; 16]]);
    launch.overrides.push(("step".into(), 2.0));
    expect(&[&source], &launch, &[23, 22, 21, 20]);
    let open = compile(&source, Target::Wgsl).unwrap();
    assert!(open.text().unwrap().contains("@workgroup_size(side"), "{}", open.text().unwrap());
    let mut options = Options::new(Target::Wgsl);
    options.specializations.push(Specialization::new("side", 16));
    let kernel = Compiler::new(options).compile([&source]).unwrap().reflection.kernels.remove(0);
    assert_eq!((kernel.workgroup_size[0].value, kernel.shared_bytes), (16, 128));
}

#[test]
fn checks_that_are_idle_go_and_nothing_is_zeroed_twice() {
    let source = wgsl(
        "var<workgroup> cells: array<f32, 64>;
        @group(0) @binding(0) var<storage, read_write> out: array<f32, 64>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32) {
            cells[t] = out[t] * out[t] + out[t];
            workgroupBarrier();
            out[t] = cells[t ^ 1] + cells[t / 3];
        }",
    );
    let [wgsl, ptx] =
        [Target::Wgsl, Target::Ptx].map(|target| compile(&source, target).unwrap().text().unwrap().to_owned());
    assert_eq!((wgsl.matches("min(").count(), wgsl.matches("workgroupBarrier").count()), (0, 1), "{wgsl}");
    assert!(ptx.contains("mul.rn.f32") && !ptx.contains("fma"), "{ptx}");
}

#[test]
fn the_command_line_takes_bindings_in_order() {
    let folder = tools::scratch();
    let path = tools::write(folder.path().join("stages.wgsl"), TWO_STAGES);
    let args = "--kernel stage1 --grid 1 --block 1 --override shift2=1 --arg list:u32:100 --arg list:u32:10,0,0 \
                --arg zeros:u32:1 --arg zeros:f32:4 --arg zeros:u32:2";
    let output =
        tools::output(Command::new(env!("CARGO_BIN_EXE_warpline")).arg("run").arg(path).args(args.split_whitespace()));
    assert!(
        output.as_ref().unwrap().lines().any(|line| line.starts_with("arg4") && line.contains("116")),
        "{output:?}"
    );
}
