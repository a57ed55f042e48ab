//! Outside tools accept each target's code.

use crate::campaign::Campaign;
use crate::common::dawn::Dawn;
use crate::programs::samples_of;
use crate::{compiler, skip, tools};
use std::process::Command;
use warpline::ir::Stage;
use warpline::{OptLevel, Source, Target, TargetOptions};

fn accepts(tool: &str, flags: &[&str], target: TargetOptions, stage: Option<Stage>, cases: u32) {
    let Ok(path) = tools::find(tool).map_err(skip) else { return };
    let folder = tempfile::tempdir().unwrap();
    Campaign::of(cases).check(samples_of(target.target, stage), |sample| {
        let file = folder.path().join(format!("code.{}", target.target.name()));
        std::fs::write(&file, sample.compile(target.clone())?.code).unwrap();
        let output = Command::new(&path).args(flags).arg(file).current_dir(&folder).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        if output.status.success() { Ok(()) } else { Err(format!("{tool} refuses the code\n{complaint}")) }
    });
}

#[test]
fn ptxas() {
    let mut target = TargetOptions::new(Target::Ptx);
    target.profile.sm = 90;
    accepts("ptxas", &["-arch=sm_90"], target, None, 24);
}

/// Only ptxas sees that the call is dead, and it used to crash then.
#[test]
fn ptxas_survives_a_dead_call_into_recursion() {
    let Ok(mut ptxas) = tools::command("ptxas", "-arch=sm_90").map_err(skip) else { return };
    let source = Source::read(tools::project("tests/properties/finds/dead_recursion.wir")).unwrap();
    let artifact = compiler(Target::Ptx, OptLevel::O0).compile([&source]).unwrap();
    assert!(artifact.text().unwrap().contains("call"));
    let folder = tools::scratch();
    tools::output(ptxas.arg(tools::write(folder.path().join("code.ptx"), artifact.code)).current_dir(&folder)).unwrap();
}

#[test]
fn spirv_val() {
    let mut target = TargetOptions::new(Target::SpirV);
    target.profile.f16 = true;
    accepts("spirv-val", &["--target-env", "vulkan1.2"], target, None, 60);
}

#[test]
fn spirv_val_on_shaders() {
    for (stage, minor) in [(Stage::Compute, 1), (Stage::Vertex, 2), (Stage::Fragment, 1), (Stage::Fragment, 3)] {
        let mut target = TargetOptions::new(Target::SpirV);
        (target.profile.f16, target.profile.vulkan) = (true, (1, minor));
        accepts("spirv-val", &["--target-env", &format!("vulkan1.{minor}")], target, Some(stage), 16);
    }
}

/// naga validates what it writes as MSL.
#[test]
fn shaders_compile_to_msl() {
    for &stage in Stage::ALL {
        let shaders = samples_of(Target::Msl, Some(stage));
        Campaign::of(16).check(shaders, |sample| sample.compile(TargetOptions::new(Target::Msl)).map(drop));
    }
}

#[test]
fn dawn_accepts_shaders() {
    let Ok(mut dawn) = Dawn::start().map_err(skip) else { return };
    for &stage in Stage::ALL {
        Campaign::of(16).check(samples_of(Target::Wgsl, Some(stage)), |sample| {
            dawn.compile(sample.compile(TargetOptions::new(Target::Wgsl))?.text().unwrap())
        });
    }
}
