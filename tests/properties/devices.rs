//! Each target's code gives on a device what the interpreter gives.

use crate::campaign::check;
use crate::common::{dawn::Dawn, metal};
use crate::{Explain, Outcome, agree, clang, compile, reference, skip, tools};
use warpline::generate::Program;
use warpline::run::{Gpu, GpuKind, Launch};
use warpline::{Artifact, OptLevel, Target, TargetOptions};

/// Each seed takes its own level, and its own part of what the device has.
pub fn vary(mut target: TargetOptions, program: &Program, seed: u64) -> (TargetOptions, OptLevel) {
    let mut random = fastrand::Rng::with_seed(!seed);
    let (profile, mut mostly) = (&mut target.profile, || random.u8(..4) != 0);
    if target.target == Target::Ptx {
        profile.sm = if mostly() { profile.sm } else { profile.sm.min(70) };
    } else {
        profile.f16 &= mostly();
        // The bits of an f64 are reached through an i64.
        profile.i64 &= mostly() || program.source().text().contains("f64");
        profile.i64_atomics &= profile.i64;
        profile.bounds_checks = !mostly();
    }
    (target, if mostly() { OptLevel::O2 } else { OptLevel::O0 })
}

fn agrees_with_the_interpreter(
    count: u64,
    target: TargetOptions,
    mut run: impl FnMut(&Artifact, &mut Launch) -> Outcome,
) {
    check(count, target.target, |program, seed| {
        let (mut expected, mut launch) = (reference(program)?, program.launch());
        let (options, level) = vary(launch.specialize(target.clone()), program, seed);
        let explain = |error| format!("{error}\nat {level:?} for {:?}", options.profile);
        run(&compile(program, options.clone(), level)?, &mut launch).map_err(explain)?;
        if target.target == Target::Ptx {
            // CUDA prints to the standard output.
            expected.printed.clear();
        }
        agree(&launch, &expected, "the device").map_err(explain)
    });
}

fn on_gpu(count: u64, mut gpu: Gpu) {
    let target = gpu.target_options();
    agrees_with_the_interpreter(count, target, |artifact, launch| gpu.launch(artifact, launch).during("launching"));
}

#[test]
fn vulkan() {
    Gpu::open(GpuKind::Vulkan).map_or_else(skip, |gpu| on_gpu(40, gpu));
}

#[test]
fn webgpu() {
    Gpu::open(GpuKind::WebGpu).map_or_else(skip, |gpu| on_gpu(12, gpu));
}

#[test]
fn dawn() {
    Dawn::start().map_or_else(skip, |mut dawn| {
        agrees_with_the_interpreter(12, TargetOptions::new(Target::Wgsl), |artifact, launch| {
            dawn.launch(artifact, launch)
        });
    });
}

#[test]
fn metal() {
    let agrees = |_| agrees_with_the_interpreter(6, TargetOptions::new(Target::Msl), metal::launch);
    tools::find(clang::CLANG).map_or_else(skip, agrees);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda() {
    on_gpu(100, Gpu::open(GpuKind::Cuda).unwrap());
}
