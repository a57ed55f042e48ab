//! Outside tools accept each target's code.

use crate::campaign::check;
use crate::devices::vary;
use crate::{compile, skip, tools};
use std::process::Command;
use warpline::{Target, TargetOptions};

fn accepts(tool: &str, flags: &[&str], target: TargetOptions, count: u64) {
    let Ok(path) = tools::find(tool).map_err(skip) else { return };
    let folder = tempfile::tempdir().unwrap();
    check(count, target.target, |program, seed| {
        let (options, level) = vary(program.launch().specialize(target.clone()), program, seed);
        let file = folder.path().join(format!("code.{}", target.target.name()));
        std::fs::write(&file, compile(program, options, level)?.code).unwrap();
        let output = Command::new(&path).args(flags).arg(file).current_dir(&folder).output().unwrap();
        let complaint = String::from_utf8_lossy(&output.stderr);
        if output.status.success() { Ok(()) } else { Err(format!("{tool} refuses the code\n{complaint}")) }
    });
}

#[test]
fn ptxas() {
    let mut target = TargetOptions::new(Target::Ptx);
    target.profile.sm = 90;
    accepts("ptxas", &["-arch=sm_90", "-O0"], target, 40);
}

#[test]
fn spirv_val() {
    let mut target = TargetOptions::new(Target::SpirV);
    target.profile.f16 = true;
    accepts("spirv-val", &["--target-env", "vulkan1.2"], target, 60);
}
