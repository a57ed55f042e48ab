//! The last steps for shaders: uniformity, structure, and the target's emitter.

use super::kernel::Kernel;
use super::limits::Requirements;
use super::program::Shader;
use super::structure::{self, Regions, Stmt};
use super::subgroups::{fit_subgroups, number_threads, widen_subgroup_barriers};
use super::uniformity::make_barriers_uniform;
use super::usage::Usage;
use super::{form, limits};
use crate::common::outside_form;
use crate::reflection::{KernelInfo, Setting};
use crate::{Artifact, Reflection, Target, TargetOptions};
use warpline_ir::scratch::{self, Bump};
use warpline_ir::{Allow, Diagnostic, Diagnostics, Module, Value};
use warpline_passes::runner::{Code, Pass, Runner};

/// What the words that threads exchange values through count for: WebGPU rounds each variable up to this.
const EXCHANGE_BYTES: u32 = 16;

/// A shader as statements.
pub struct Structured<'a> {
    /// It lacks the kernel's body.
    #[cfg_attr(not(feature = "wgsl"), expect(dead_code, reason = "only WGSL's writer names source places"))]
    pub module: &'a Module,
    pub shader: &'a Shader,
    pub stmts: &'a [Stmt<'a>],
    pub usage: Usage<'a>,
}

/// An instruction that the steps before a writer should have removed or rewritten.
pub struct Unwritable(pub Value);

/// What turns structured shaders into one module of a target.
pub trait Emitter {
    /// Adds a kernel, and puts in `info` what the host must know of the code.
    fn add_kernel(&mut self, kernel: &Structured, info: &mut KernelInfo, scratch: &Bump) -> Result<(), Unwritable>;

    /// The code.
    fn finish(self, reflection: &mut Reflection) -> Result<Vec<u8>, Diagnostic>;
}

/// Takes a linked and optimised module all the way to `emitter`'s target. `writer` is the pass that finishes the code.
pub fn compile(
    mut module: Module,
    options: &TargetOptions,
    mut emitter: impl Emitter,
    writer: Pass,
    runner: &mut Runner,
) -> Result<Artifact, Diagnostics> {
    let mut reflection = Reflection::new(options.target);
    let shaders = super::prepare(&mut module, options, &mut reflection, runner)?;
    agree_on_defaults(&mut reflection.kernels);
    let mut errors = Diagnostics::default();
    let mut scratch = scratch::for_passes();
    let mut requirements = Requirements::new(options);
    for (mut shader, info) in shaders.into_iter().zip(&mut reflection.kernels) {
        scratch.reset();
        let k = &mut Kernel::new(&mut module, &mut shader, info);
        let translated = structure_kernel(k, options, runner, &scratch).and_then(|usage| {
            runner.try_run(Pass::Translate, k, |k| {
                let stmts = k.stmts.ok_or_else(|| Diagnostic::error("`translate` requires `structure`"))?;
                form::check(k.module, k.shader, stmts, options, &scratch)?;
                let kernel = Structured { module: k.module, shader: k.shader, stmts, usage };
                emitter.add_kernel(&kernel, k.info, &scratch).map_err(|Unwritable(value)| {
                    let function = (&*k.module, k.shader.func, &k.shader.body);
                    outside_form(options.target.name(), function, value, "has no translation")
                })
            })
        });
        errors.extend(translated.err().into_iter().flatten());
        requirements.add(&shader);
    }
    reflection.requires = requirements.names();
    errors.into_result()?;
    let mut code = Code::default();
    runner.try_run(writer, &mut code, |code| emitter.finish(&mut reflection).map(|bytes| code.0 = bytes))?;
    Ok(Artifact::new(code.0, reflection))
}

/// Gives a kernel its statements, and returns how they use memory.
fn structure_kernel<'a>(
    k: &mut Kernel<'a>,
    options: &TargetOptions,
    runner: &mut Runner,
    scratch: &'a Bump,
) -> Result<Usage<'a>, Diagnostics> {
    let (must_prove, bytes_before) = (options.target == Target::Wgsl, k.info.shared_bytes);
    let (mut usage, mut regions) = (Usage::new(k.shader, scratch), Regions::none(scratch));
    runner.run(Pass::LoopExits, k, |k| structure::give_loops_exits(&mut k.shader.body, scratch))?;
    if usage.uses_lanes || k.info.subgroup_size.is_some() {
        k.allow |= Allow::UNDOMINATED_USES;
        runner.run(Pass::FitSubgroups, k, |k| fit_subgroups(k.shader, k.info, options, scratch))?;
        if must_prove {
            runner.run(Pass::WidenBarriers, k, |k| widen_subgroup_barriers(k.shader, scratch))?;
        }
        usage = Usage::new(k.shader, scratch);
    }
    let roots_before = k.shader.roots.len();
    if usage.has_convergent {
        runner.run(Pass::SeparateLatches, k, |k| structure::separate_latches(&mut k.shader.body, scratch))?;
    }
    if usage.has_barrier {
        k.allow |= Allow::UNDOMINATED_USES;
        runner.try_run(Pass::UniformBarriers, k, |k| {
            make_barriers_uniform(k.module, k.shader, must_prove, scratch).map(|found| regions = found)
        })?;
    }
    if k.shader.roots.len() > roots_before {
        k.info.shared_bytes = k.info.shared_bytes.saturating_add(EXCHANGE_BYTES);
    }
    if let added @ 1.. = k.info.shared_bytes - bytes_before {
        let reason = || format!("{added} of these bytes keep its threads together at barriers and subgroup operations");
        runner.try_run(Pass::CheckLimits, k, |k| {
            limits::check(k.module, k.shader, k.info, options).map_err(|error| error.note(reason(), None))
        })?;
    }
    if usage.uses_lanes && k.info.stage.is_none() {
        runner.run(Pass::NumberThreads, k, |k| number_threads(&mut k.shader.body, k.info, options.target))?;
    }
    runner.run(Pass::Structure, k, |k| k.stmts = Some(structure::structure(&mut k.shader.body, &regions, scratch)))?;
    Ok(usage)
}

/// A module has one constant for each open setting, so its default must suit every kernel: the smallest workgroup,
/// and the most dynamic shared memory.
fn agree_on_defaults(kernels: &mut [KernelInfo]) {
    fn agree(settings: Vec<&mut Setting>, choose: fn(u32, u32) -> u32) {
        let open: Vec<_> = settings.into_iter().filter(|setting| setting.id.is_some()).collect();
        if let Some(value) = open.iter().map(|setting| setting.value).reduce(choose) {
            open.into_iter().for_each(|setting| setting.value = value);
        }
    }
    for axis in 0..3 {
        agree(kernels.iter_mut().filter_map(|kernel| kernel.workgroup_size.get_mut(axis)).collect(), u32::min);
    }
    agree(kernels.iter_mut().filter_map(|kernel| kernel.dynamic_shared_bytes.as_mut()).collect(), u32::max);
}
