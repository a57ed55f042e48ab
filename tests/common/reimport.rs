//! Running PTX, WGSL or SPIR-V with no driver in the way.

use warpline::ir::Module;
use warpline::reflection::ParamRole;
use warpline::run::{Bindings, Launch};
use warpline::{Artifact, Compiler, Diagnostic, Diagnostics, OptLevel, Options, Source, Target};

/// Does a launch by importing the artifact's code, and giving that to `interpret` with what a host would pass.
pub fn launch(
    artifact: &Artifact,
    launch: &mut Launch,
    interpret: impl FnOnce(&Module, Launch) -> Result<Launch, Diagnostics>,
) -> Result<(), Diagnostics> {
    let source = Source::from_bytes(format!("own.{}", artifact.reflection.target.name()), artifact.code.clone())?;
    let mut options = Options::new(Target::Wir);
    options.level = OptLevel::O0;
    let module = Compiler::new(options).build([&source]).optimized()?;
    if artifact.reflection.target == Target::Ptx {
        return launch_ptx(artifact, launch, |inner| interpret(&module, inner));
    }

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

/// PTX keeps the kernel's parameters, but not every name.
fn launch_ptx(
    Artifact { reflection, .. }: &Artifact,
    launch: &mut Launch,
    interpret: impl FnOnce(Launch) -> Result<Launch, Diagnostics>,
) -> Result<(), Diagnostics> {
    let mut inner = launch.clone();
    let kernel = reflection.kernels.iter().find(|kernel| kernel.name == launch.kernel);
    inner.kernel.clone_from(&kernel.ok_or(Diagnostic::error("the kernel is gone"))?.entry_point);
    for (name, _) in &mut inner.globals {
        let symbol = reflection.globals.iter().find(|global| global.name == *name).and_then(|it| it.symbol.clone());
        *name = symbol.unwrap_or_else(|| name.clone());
    }
    // An atomic on a byte takes the whole word, which a device's allocation always has.
    inner.buffers.iter_mut().for_each(|buffer| buffer.resize(buffer.len().next_multiple_of(4), 0));
    let mut done = interpret(inner)?;
    done.buffers.iter_mut().zip(&launch.buffers).for_each(|(padded, given)| padded.truncate(given.len()));
    (launch.buffers, launch.printed) = (done.buffers, done.printed);
    Ok(())
}
