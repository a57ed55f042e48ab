//! Warpline's own WGSL and SPIR-V import again with the same result.
//!
//! The imported kernel runs on the interpreter, so this also checks the shader back end with no driver in the way.

use crate::campaign::check;
use crate::devices::vary;
use crate::{Explain, agree, compile, compiler, interpreted, reference};
use warpline::reflection::ParamRole;
use warpline::run::{Bindings, Launch};
use warpline::{OptLevel, Source, Target, TargetOptions};

fn imports_again(target: Target, count: u64) {
    check(count, Target::Wgsl, |program, seed| {
        let (expected, mut launch) = (reference(program)?, program.launch());
        let mut options = launch.specialize(TargetOptions::new(target));
        (options.profile.f16, options.profile.max_storage_buffers) = (true, 32);
        let (options, level) = vary(options, program, seed);
        let artifact = compile(program, options, level)?;
        let source = Source::from_bytes(format!("own.{}", target.name()), artifact.code.clone()).during("reading")?;
        let module = compiler(Target::Wir, OptLevel::O0).build([&source]).optimized().during("importing")?;

        let mut bindings = Bindings::new(&artifact.reflection, &launch).during("binding")?;
        let params =
            warpline_lower::describe::parameters(&module, module.kernels().next().ok_or("the kernel is gone")?);
        let used = Vec::from_iter(params.iter().filter_map(|param| match &param.role {
            Some(ParamRole::Binding { binding, .. }) => {
                bindings.kernel.bindings.iter().position(|info| info.binding == *binding)
            }
            _ => None,
        }));
        let mut inner = Launch::new(&bindings.kernel.entry_point, launch.grid, launch.block);
        used.iter().for_each(|&at| _ = inner.push_buffer(std::mem::take(&mut bindings.contents[at])));
        let results = interpreted(&module, inner).during("running the import")?.buffers;
        used.iter().zip(results).for_each(|(&at, bytes)| bindings.contents[at] = bytes);
        bindings.finish(&mut launch).during("the import")?;
        agree(&launch, &expected, "the import").map_err(|error| format!("{error}\nat {level:?}"))
    });
}

#[test]
fn wgsl() {
    imports_again(Target::Wgsl, 40);
}

#[test]
fn spirv() {
    imports_again(Target::SpirV, 40);
}
