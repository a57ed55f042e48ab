//! What SPIR-V, MSL and WGSL share: the way from a kernel with pointers, calls and any control flow to one without.

mod abi;
pub mod emit;
mod expand;
mod halves;
mod limits;
mod numbers;
mod pointers;
pub mod program;
pub mod structure;
mod traps;
mod uniformity;
pub mod usage;

use crate::messages::ShaderMessages;
use crate::reflection::KernelInfo;
use crate::{Reflection, Target, TargetOptions, calls, common};
use program::Shader;
use warpline_ir::analysis::{Cfg, remove_unreachable_blocks};
use warpline_ir::scratch::{self, Bump};
use warpline_ir::{Body, Diagnostics, FuncId, Module};
use warpline_passes::opt::{self, OptLevel};

/// Turns each kernel into a shader, and adds its description to the reflection in the same order.
pub fn prepare(
    module: &mut Module,
    options: &TargetOptions,
    reflection: &mut Reflection,
) -> Result<Vec<Shader>, Diagnostics> {
    let mut scratch = scratch::for_passes();
    // No global has a symbol: a host reaches them through a state binding.
    reflection.globals = crate::describe::globals(module, |_| None);
    calls::devirtualize(module);
    calls::loop_tail_calls(module, &scratch);

    let mut state = abi::StateLayout::default();
    let mut messages = ShaderMessages::new(module, options)?;
    let (mut shaders, mut errors) = (Vec::new(), Diagnostics::default());
    let mut room = calls::MAX_GROWTH_IN_ALL;
    for kernel in Vec::from_iter(module.kernels()) {
        scratch.reset();
        let (options, values_before) = (&*abi::options_for(&module[kernel], options), module[kernel].body.num_values());
        let info = abi::describe_kernel(module, kernel, options);
        let mut body = match calls::flatten(module, kernel, options, &mut room, &scratch) {
            Ok(body) => body,
            Err(more) if room == 0 => return Err(errors.into_iter().chain(more).collect()),
            Err(more) => {
                errors.extend(more);
                continue;
            }
        };
        if body.num_values() != values_before {
            opt::optimize_body(module, kernel, &mut body, if options.optimize { OptLevel::O2 } else { OptLevel::O0 });
        }
        match prepare_kernel(module, (kernel, body), info, options, &mut state, &mut messages, &scratch) {
            Ok((shader, info)) => {
                shaders.push(shader);
                reflection.kernels.push(info);
            }
            Err(more) => errors.extend(more),
        }
    }
    errors.extend(abi::check_overrides(&reflection.kernels).err());
    reflection.messages = messages.finish();
    reflection.requires = limits::requirements(&shaders);
    errors.into_result().map(|()| shaders)
}

fn prepare_kernel(
    module: &mut Module,
    (func, mut body): (FuncId, Body),
    mut info: KernelInfo,
    options: &TargetOptions,
    state: &mut abi::StateLayout,
    messages: &mut ShaderMessages,
    scratch: &Bump,
) -> Result<(Shader, KernelInfo), Diagnostics> {
    let cfg = Cfg::new(&body, scratch);
    remove_unreachable_blocks(&mut body, &cfg);
    expand::check(module, (func, &body), options, &mut info)?;
    pointers::guard_host_pointers(module, func, &mut body, options.profile.bounds_checks, scratch);
    let can_trap = traps::lower_messages(module, func, &mut body, messages, scratch)?;

    expand::initialize_private_globals(module, &mut body);
    common::expand_bulk_memory(&mut body, 16);
    expand::run(&mut body, options, &info, scratch);
    if options.optimize {
        let starts_binding = |param| !options.shared_bindings.iter().any(|group| group.contains(&param));
        common::vectorize(module, &module[func], &mut body, 1, &starts_binding, scratch);
        expand::pack_narrow_vectors(&mut body, &options.profile);
    }
    let parameters = abi::Parameters::lower(&module[func], &mut body, scratch);

    let mut shader = Shader { func, body, roots: Default::default() };
    let mut resolve = |module: &Module, shader: &mut Shader, is_guarded: bool| {
        let clamp = (options.profile.bounds_checks || can_trap || is_guarded) && options.target != Target::Wgsl;
        let resolver = pointers::Resolver { module, options, words: &parameters.words, clamp, is_guarded, scratch };
        resolver.run(shader, &mut info, state)
    };
    let strays = resolve(module, &mut shader, false)?;
    if !strays.is_empty() {
        pointers::guard_strays(module, func, &mut shader.body, &strays);
        traps::lower_messages(module, func, &mut shader.body, messages, scratch)?;
        resolve(module, &mut shader, true)?;
    }
    abi::keep_declared(&module[func], &parameters, &mut shader, &mut info, options.target);
    opt::tidy(module, &mut shader.body, scratch);
    if numbers::legalize(module, &mut shader, options, scratch)? {
        opt::tidy(module, &mut shader.body, scratch);
    }

    if options.target == Target::Wgsl {
        expand::drop_idle_fences(module, &mut shader, scratch)?;
    }
    pointers::clamp_constant_indexes(&mut shader);
    abi::lay_out_uniforms(&parameters, &mut shader, &mut info, scratch);
    limits::check(module, &shader, &info, options)?;
    Ok((shader, info))
}
