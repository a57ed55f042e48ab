//! What SPIR-V, MSL and WGSL share: the way from a kernel with pointers, calls and any control flow to one without.

mod abi;
pub mod emit;
mod expand;
mod floats;
mod form;
mod kernel;
mod lanes;
mod limits;
#[cfg(any(feature = "spirv", feature = "wgsl"))]
pub mod names;
mod numbers;
mod pointers;
pub mod program;
mod raise;
mod sharing;
mod stages;
pub mod structure;
mod subgroups;
mod traps;
mod uniformity;
pub mod usage;
#[cfg(all(test, feature = "spirv", feature = "msl", feature = "wgsl"))]
mod writer_tests;

use crate::messages::ShaderMessages;
use crate::{Reflection, Target, TargetOptions, calls, common};
use kernel::Kernel;
use program::Shader;
use warpline_ir::analysis::{Cfg, remove_unreachable_blocks};
use warpline_ir::scratch::{self, Bump};
use warpline_ir::{Diagnostic, Diagnostics, Module, Stage};
use warpline_passes::opt::{self, OptLevel};
use warpline_passes::runner::{FunctionUnit, Pass, Runner};

/// What the kernels of a module share while they are prepared.
struct Shared {
    layout: pointers::GlobalLayout,
    messages: ShaderMessages,
    places: abi::Places,
    /// What is left of [`calls::MAX_GROWTH_IN_ALL`].
    room: u64,
}

/// Turns each kernel into a shader, and adds its description to the reflection in the same order.
pub fn prepare(
    module: &mut Module,
    options: &TargetOptions,
    reflection: &mut Reflection,
    runner: &mut Runner,
) -> Result<Vec<Shader>, Diagnostics> {
    if options.uses_addresses() && !(options.profile.i64 && options.profile.vulkan >= (1, 2)) {
        let error = Diagnostic::error("`buffer-addresses` needs i64, and Vulkan 1.2 or later");
        return Err(error.help("enable those too, or bind the buffers").into());
    }
    let mut scratch = scratch::for_passes();
    // No global has a symbol: a host reaches them through a state binding.
    reflection.globals = crate::describe::globals(module, |_| None);
    runner.run(Pass::Devirtualize, module, calls::devirtualize)?;
    runner.run(Pass::LoopTailCalls, module, |module| calls::loop_tail_calls(module, &scratch))?;

    let messages = ShaderMessages::new(module, options)?;
    let mut layout = pointers::GlobalLayout::new(module, &mut scratch);
    let mut kernels = Vec::from_iter(module.kernels());
    if let Some(name) = &options.only_kernel {
        layout.place_all(module);
        kernels.retain(|&func| module.name(func) == name);
    }
    let mut shared =
        Shared { layout, messages, places: abi::Places::new(module, options.target), room: calls::MAX_GROWTH_IN_ALL };
    let (mut shaders, mut errors) = (Vec::new(), Diagnostics::default());
    for func in kernels {
        scratch.reset();
        let options = &*abi::options_for(&module[func], options);
        let mut info = abi::describe_kernel(module, func, options);
        let mut shader = Shader::new(func, std::mem::take(&mut module[func].body));
        shader.stage = module[func].kernel.unwrap_or_default().stage;
        shader.interface = module[func].interface.as_deref().cloned().unwrap_or_default();
        match prepare_kernel(&mut Kernel::new(module, &mut shader, &mut info), options, &mut shared, runner, &scratch) {
            Ok(()) => {
                shaders.push(shader);
                reflection.kernels.push(info);
            }
            Err(more) if shared.room == 0 || shared.layout.is_exhausted() => {
                return Err(errors.into_iter().chain(more).collect());
            }
            Err(more) => errors.extend(more),
        }
    }
    errors.extend(abi::check_overrides(&reflection.kernels).err());
    reflection.messages = shared.messages.finish();
    errors.into_result().map(|()| shaders)
}

fn prepare_kernel(
    k: &mut Kernel,
    options: &TargetOptions,
    Shared { layout, messages, places, room }: &mut Shared,
    runner: &mut Runner,
    scratch: &Bump,
) -> Result<(), Diagnostics> {
    let (func, profile, values_before) = (k.shader.func, &options.profile, k.shader.body.num_values());
    let mut lower_messages =
        |k: &mut Kernel| traps::lower_messages(k.module, func, &mut k.shader.body, messages, scratch);
    let is_declared = k.module[func].params.iter().any(|param| param.role.is_some());
    let is_for_speed = options.optimize && !options.for_size;
    let tidy = |k: &mut Kernel| opt::tidy(k.module, &mut k.shader.body, scratch);

    // One body, with only the operations that shaders have.
    runner
        .try_run(Pass::Flatten, k, |k| calls::flatten(k.module, (func, &mut k.shader.body), options, room, scratch))?;
    runner.run(Pass::ShaderPrimitives, k, |k| {
        expand::lower_primitives(k.module, (func, &mut k.shader.body), options, scratch)
    })?;
    if k.shader.body.num_values() != values_before {
        let level = match (options.optimize, options.for_size) {
            (false, _) => OptLevel::O0,
            (true, false) => OptLevel::O2,
            (true, true) => OptLevel::Os,
        };
        opt::optimize_body(FunctionUnit { module: k.module, func, body: &mut k.shader.body }, level, runner)?;
    }
    let cfg = Cfg::new(&k.shader.body, scratch);
    remove_unreachable_blocks(&mut k.shader.body, &cfg);
    // A shader's author unrolls what drivers do not, but CUDA's leaves that to the compiler.
    if is_for_speed && options.target == Target::SpirV && !is_declared && cfg.has_cycle() {
        opt::overlap_loads(&mut FunctionUnit { module: k.module, func, body: &mut k.shader.body }, runner, scratch)?;
    }
    if options.target == Target::SpirV && profile.cooperative_matrices {
        runner.run(Pass::LowerMatrices, k, |k| expand::lower_matrices(&mut k.shader.body))?;
    }
    runner.try_run(Pass::CheckOperations, k, |k| {
        stages::check_stage(k.module, func, &k.shader.body)?;
        expand::check(k.module, (func, &k.shader.body), options, k.info)
    })?;
    runner.run(Pass::LowerInterface, k, |k| stages::lower_interface(k.module, k.shader, profile))?;
    if options.target != Target::Wgsl && !k.shader.handles.is_empty() {
        runner.run(Pass::ExpandTextures, k, |k| stages::expand_textures(&mut k.shader.body))?;
    }
    runner.run(Pass::MergeArms, k, |k| subgroups::merge_arms(&mut k.shader.body, scratch))?;
    runner.run(Pass::CheckMembers, k, |k| subgroups::check_members(k.module, &mut k.shader.body, scratch))?;
    let can_trap = runner.try_run(Pass::ShaderMessages, k, &mut lower_messages)?;
    runner.run(Pass::InitializePrivate, k, |k| expand::initialize_private_globals(k.module, &mut k.shader.body))?;
    if options.optimize && options.target == Target::Wgsl {
        runner.run(Pass::DropZeroing, k, |k| expand::drop_first_zeroing(k.module, &mut k.shader.body, scratch))?;
    }
    runner.run(Pass::ExpandBulkMemory, k, |k| common::expand_bulk_memory(&mut k.shader.body, 16))?;
    runner.run(Pass::ExpandOperations, k, |k| expand::run(&mut k.shader.body, options, k.info, scratch))?;
    if options.optimize {
        let is_view = |param| options.shared_bindings.iter().any(|group| group.contains(&param));
        let starts_binding = |param| (is_declared || !options.uses_addresses()) && !is_view(param);
        runner.run(Pass::Vectorize, k, |k| {
            common::vectorize(k.module, &k.module[func], &mut k.shader.body, 1, &starts_binding, scratch);
        })?;
        runner.run(Pass::PackVectors, k, |k| expand::pack_narrow_vectors(&mut k.shader.body, profile))?;
    }

    // No parameters and no pointers.
    runner.run(Pass::LowerParameters, k, |k| {
        k.parameters = abi::Parameters::lower(&k.module[func], &mut k.shader.body, scratch);
        if options.uses_addresses() {
            k.parameters.words.retain(|word| k.module[func].params[word.param as usize].role.is_some());
        }
    })?;
    let guards = runner.try_run(Pass::GuardForeignPointers, k, |k| {
        let context = pointers::Context { options, words: &k.parameters.words, scratch };
        pointers::guard_foreign_pointers(k.module, (func, &mut k.shader.body), context, layout)
    })?;
    if !guards.is_empty() {
        runner.try_run(Pass::ShaderMessages, k, &mut lower_messages)?;
    }
    let clamp = (profile.bounds_checks || can_trap || !guards.is_empty()) && options.target != Target::Wgsl;
    runner.try_run(Pass::ResolvePointers, k, |k| {
        let context = pointers::Context { options, words: &k.parameters.words, scratch };
        pointers::resolve(k.module, (k.shader, k.info), context, layout, &guards, clamp)
    })?;
    runner.run(Pass::KeepDeclared, k, |k| {
        abi::keep_declared(&k.module[func], &k.parameters, k.shader, k.info, (places, options));
        stages::declare_varyings(k.shader);
    })?;
    if options.target == Target::SpirV && profile.vulkan < (1, 3) && k.shader.stage == Stage::Fragment {
        runner.run(Pass::DeferDiscards, k, |k| stages::defer_discards(k.shader, scratch))?;
    }
    if is_for_speed && profile.i64 {
        runner.run(Pass::BypassDivision, k, |k| common::bypass_long_divisions(&mut k.shader.body))?;
    }
    runner.run(Pass::Tidy, k, tidy)?;

    // Only what this device has.
    if options.emulates_f64() {
        runner.run(Pass::ShareDoubles, k, |k| numbers::share_doubles(&mut k.shader.body, scratch))?;
    }
    if runner.try_run(Pass::LegalizeNumbers, k, |k| numbers::legalize(k.module, k.shader, options, scratch))? {
        runner.run(Pass::Tidy, k, tidy)?;
    }
    if options.target == Target::Wgsl {
        runner.try_run(Pass::DropFences, k, |k| expand::drop_idle_fences(k.module, k.shader, scratch))?;
    }
    if options.uses_addresses() && profile.speculates_loads && k.shader.stage == Stage::Compute {
        runner.run(Pass::SpreadAddresses, k, |k| pointers::spread_addresses(k.shader))?;
    }
    runner.run(Pass::ClampIndexes, k, |k| pointers::clamp_constant_indexes(k.shader))?;
    runner.run(Pass::LayOutUniforms, k, |k| abi::lay_out_uniforms(&k.parameters, k.shader, k.info, scratch))?;

    // Floats that a driver computes as they are written.
    runner.run(Pass::ScaleDivisions, k, |k| floats::scale_divisions(&mut k.shader.body, profile.f32_subnormals))?;
    if options.optimize && profile.round_to_nearest {
        runner.run(Pass::DivideByConstants, k, |k| floats::divide_by_constants(&mut k.shader.body))?;
    }
    // Whether a product is fused depends on its other uses, which differ among the stages that share a position.
    let may_regroup = options.optimize && !k.info.outputs.iter().any(|output| output.invariant);
    if may_regroup {
        runner.run(Pass::FuseProducts, k, |k| floats::fuse_products(&mut k.shader.body, scratch))?;
    }
    runner.try_run(Pass::GuardFloats, k, |k| floats::guard_floats(k.module, k.shader, options, scratch))?;
    if may_regroup && options.target == Target::Wgsl {
        runner.run(Pass::JoinLanes, k, |k| lanes::join_lanes(k.shader, scratch))?;
    }
    runner.try_run(Pass::CheckLimits, k, |k| limits::check(k.module, k.shader, k.info, options))
}
