//! Running WGSL or SPIR-V with no driver in the way.

use warpline::ir::Module;
use warpline::reflection::ParamRole;
use warpline::run::{Bindings, Launch};
use warpline::{Artifact, Compiler, Diagnostic, Diagnostics, OptLevel, Options, Source, Target};

/// Does a launch by importing the artifact's code, and giving that to `interpret` with the bindings that a host would make.
pub fn launch(
    artifact: &Artifact,
    launch: &mut Launch,
    interpret: impl FnOnce(&Module, Launch) -> Result<Launch, Diagnostics>,
) -> Result<(), Diagnostics> {
    let source = Source::from_bytes(format!("own.{}", artifact.reflection.target.name()), artifact.code.clone())?;
    let mut options = Options::new(Target::Wir);
    options.level = OptLevel::O0;
    let module = Compiler::new(options).build([&source]).optimized()?;

    let mut bindings = Bindings::new(&artifact.reflection, launch)?;
    let kernel = module.function_named(&bindings.kernel.entry_point).ok_or(Diagnostic::error("the kernel is gone"))?;
    let params = warpline_lower::describe::parameters(&module, kernel);
    let used = Vec::from_iter(params.iter().filter_map(|param| match &param.role {
        Some(ParamRole::Binding { binding, .. }) => {
            bindings.kernel.bindings.iter().position(|info| info.binding == *binding)
        }
        _ => None,
    }));
    let mut inner = Launch::new(&bindings.kernel.entry_point, launch.grid, launch.block);
    used.iter().for_each(|&at| _ = inner.push_buffer(std::mem::take(&mut bindings.contents[at])));
    let results = interpret(&module, inner)?.buffers;
    used.iter().zip(results).for_each(|(&at, bytes)| bindings.contents[at] = bytes);
    bindings.finish(launch)
}
