//! Warpline's own WGSL and SPIR-V import again with the same result.
//!
//! The imported kernel runs on the interpreter, so this also checks the shader back end with no driver in the way.

use crate::campaign::{Campaign, Excuse};
use crate::programs::samples;
use crate::{Explain, Outcome, agree, compiler, interpreted};
use warpline::reflection::ParamRole;
use warpline::run::{Bindings, Launch};
use warpline::{Artifact, OptLevel, Source, Target, TargetOptions};

/// Does a launch by importing the artifact's code and interpreting that.
pub fn launch(artifact: &Artifact, launch: &mut Launch) -> Outcome {
    let file = format!("own.{}", artifact.reflection.target.name());
    let source = Source::from_bytes(file, artifact.code.clone()).during("reading")?;
    let module = compiler(Target::Wir, OptLevel::O0).build([&source]).optimized().during("importing")?;

    let mut bindings = Bindings::new(&artifact.reflection, launch).during("binding")?;
    let kernel = module.function_named(&bindings.kernel.entry_point).ok_or("the kernel is gone")?;
    let used =
        Vec::from_iter(warpline_lower::describe::parameters(&module, kernel).iter().filter_map(
            |param| match &param.role {
                Some(ParamRole::Binding { binding, .. }) => {
                    bindings.kernel.bindings.iter().position(|info| info.binding == *binding)
                }
                _ => None,
            },
        ));
    let mut inner = Launch::new(&bindings.kernel.entry_point, launch.grid, launch.block);
    used.iter().for_each(|&at| _ = inner.push_buffer(std::mem::take(&mut bindings.contents[at])));
    let results = interpreted(&module, inner).during("running the import")?.buffers;
    used.iter().zip(results).for_each(|(&at, bytes)| bindings.contents[at] = bytes);
    bindings.finish(launch).during("the import")
}

fn imports_again(target: Target, campaign: Campaign) {
    let mut options = TargetOptions::new(target);
    (options.profile.f16, options.profile.max_storage_buffers) = (true, 32);
    campaign.check(samples(Target::Wgsl), |sample| {
        let (expected, mut got) = (sample.reference()?, sample.program.launch());
        launch(&sample.compile(options.clone())?, &mut got)?;
        agree(&got, &expected, "the import")
    });
}

#[test]
fn wgsl() {
    imports_again(Target::Wgsl, Campaign::of(40));
}

#[test]
fn spirv() {
    const READER_S_LIMITS: &[Excuse] = &[
        Excuse {
            cause: "a subgroup operation that naga refuses",
            words: "Subgroup operation is invalid: Unknown operation",
            per_thousand: 15,
        },
        Excuse {
            cause: "a signed atomic on an unsigned word",
            words: "atomic minimum or maximum of another sign",
            per_thousand: 15,
        },
    ];
    imports_again(Target::SpirV, Campaign::of(40).excusing(READER_S_LIMITS));
}
