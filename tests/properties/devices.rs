//! Each target's code gives on a device what the interpreter and the model give.

use crate::campaign::Campaign;
use crate::common::{dawn::Dawn, metal, open_gpu};
use crate::programs::{Sample, samples, samples_of};
use crate::projects::strategy::projects;
use crate::{Explain, Outcome, TOO_MANY_BINDINGS, agree, clang, skip, tools};
use warpline::generate::Program;
use warpline::ir::Stage;
use warpline::run::{Gpu, GpuKind, Launch};
use warpline::{Artifact, Target, TargetOptions};

fn agrees(sample: &Sample, target: &TargetOptions, run: &mut impl FnMut(&Artifact, &mut Launch) -> Outcome) -> Outcome {
    let (mut expected, mut launch) = (sample.reference()?, sample.program.launch());
    run(&sample.compile(target.clone())?, &mut launch)?;
    if target.target == Target::Ptx {
        // CUDA prints to the standard output.
        expected.printed.clear();
    }
    agree(&launch, &expected, "the device")
}

fn check_programs(campaign: Campaign, target: TargetOptions, mut run: impl FnMut(&Artifact, &mut Launch) -> Outcome) {
    let mut is_lost = false;
    campaign.check(samples(target.target), |sample| {
        if is_lost {
            return Err("the device is lost".into());
        }
        // A fault can leave a device unable to run anything, and then every smaller program would seem to have it.
        let empty = Sample { program: Program::new(&[], target.target), settings: sample.settings };
        agrees(sample, &target, &mut run).inspect_err(|_| is_lost = agrees(&empty, &target, &mut run).is_err())
    });
}

fn programs_on(mut gpu: Gpu, campaign: Campaign) {
    check_programs(campaign, gpu.target_options(), |artifact, launch| gpu.launch(artifact, launch).during("launching"));
}

fn shaders_on(mut gpu: Gpu, cases: u32) {
    let target = gpu.target_options();
    Campaign::of(cases).check(samples_of(target.target, Some(Stage::Compute)), |sample| {
        agrees(sample, &target, &mut |artifact, launch| gpu.launch(artifact, launch).during("launching"))
    });
}

fn projects_on(mut gpu: Gpu, cases: u32) {
    Campaign::of(cases).check(projects(), |project| {
        let artifact = project.compile(gpu.target_options())?;
        project.check_artifact(&artifact, |artifact, launch| gpu.launch(artifact, launch).during("launching"))
    });
}

#[test]
fn programs_on_vulkan() {
    open_gpu(GpuKind::Vulkan).map_or_else(skip, |gpu| programs_on(gpu, Campaign::of(40)));
}

#[test]
fn projects_on_vulkan() {
    open_gpu(GpuKind::Vulkan).map_or_else(skip, |gpu| projects_on(gpu, 16));
}

#[test]
fn programs_on_webgpu() {
    open_gpu(GpuKind::WebGpu)
        .map_or_else(skip, |gpu| programs_on(gpu, Campaign::of(12).excusing(&[TOO_MANY_BINDINGS])));
}

#[test]
fn shaders_on_vulkan() {
    open_gpu(GpuKind::Vulkan).map_or_else(skip, |gpu| shaders_on(gpu, 24));
}

#[test]
fn shaders_on_webgpu() {
    open_gpu(GpuKind::WebGpu).map_or_else(skip, |gpu| shaders_on(gpu, 16));
}

#[test]
fn programs_on_dawn() {
    Dawn::start().map_or_else(skip, |mut dawn| {
        let campaign = Campaign::of(12).excusing(&[TOO_MANY_BINDINGS]);
        check_programs(campaign, TargetOptions::new(Target::Wgsl), |artifact, launch| dawn.launch(artifact, launch));
    });
}

#[test]
fn programs_on_metal() {
    let check = |_| check_programs(Campaign::of(6), TargetOptions::new(Target::Msl), metal::launch);
    tools::find(clang::CLANG).map_or_else(skip, check);
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn programs_on_cuda() {
    programs_on(open_gpu(GpuKind::Cuda).unwrap(), Campaign::of(100));
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn projects_on_cuda() {
    projects_on(open_gpu(GpuKind::Cuda).unwrap(), 100);
}
