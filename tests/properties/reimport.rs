//! Warpline's own PTX, WGSL and SPIR-V import again with the same result.
//!
//! The imported kernel runs on the interpreter, so this also checks the back ends with no driver in the way.

use crate::campaign::{Campaign, Excuse};
use crate::programs::samples;
use crate::{Explain, Outcome, agree, common, interpreted};
use proptest::strategy::Strategy;
use warpline::run::Launch;
use warpline::{Artifact, Target, TargetOptions};

/// Does a launch by importing the artifact's code and interpreting that.
pub fn launch(artifact: &Artifact, launch: &mut Launch) -> Outcome {
    common::reimport::launch(artifact, launch, interpreted).during("the import")
}

fn imports_again(target: Target, campaign: Campaign) {
    let mut options = TargetOptions::new(target);
    (options.profile.f16, options.profile.max_storage_buffers) = (true, 32);
    let samples = samples(if target == Target::Ptx { target } else { Target::Wgsl }).prop_map(|mut sample| {
        // A launch on the interpreter cannot put its buffers' addresses in a binding.
        sample.settings.with_addresses = false;
        sample
    });
    campaign.check(samples, |sample| {
        let (expected, mut got) = (sample.reference()?, sample.program.launch());
        launch(&sample.compile(options.clone())?, &mut got)?;
        agree(&got, &expected, "the import")
    });
}

#[test]
fn ptx() {
    const SHORT_POINTERS: &[Excuse] = &[Excuse {
        cause: "a private or constant pointer in memory or in a call",
        words: "32-bit local or constant address",
        per_thousand: 40,
    }];
    imports_again(Target::Ptx, Campaign::of(100).excusing(SHORT_POINTERS));
}

#[test]
fn wgsl() {
    imports_again(Target::Wgsl, Campaign::of(40));
}

#[test]
fn spirv() {
    imports_again(Target::SpirV, Campaign::of(40));
}
