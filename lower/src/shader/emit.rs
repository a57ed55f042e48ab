//! The last steps for shaders: uniformity, structure, and the target's emitter.

use super::limits;
use super::program::Shader;
use super::structure::{self, Regions, Stmt};
use super::uniformity::{make_barriers_uniform, widen_subgroup_barriers};
use super::usage::Usage;
use crate::reflection::{KernelInfo, Setting};
use crate::{Artifact, Reflection, Target, TargetOptions};
use warpline_ir::scratch::{self, Bump};
use warpline_ir::{Diagnostic, Diagnostics, Module};

/// What the words that threads exchange values through count for: WebGPU rounds each variable up to this.
const EXCHANGE_BYTES: u32 = 16;

/// A shader as statements.
pub struct Structured<'a> {
    pub shader: &'a Shader,
    pub stmts: &'a [Stmt<'a>],
    pub usage: Usage<'a>,
}

/// What turns structured shaders into one module of a target.
pub trait Emitter {
    /// Adds a kernel, and puts in `info` what the host must know of the code.
    fn add_kernel(&mut self, kernel: &Structured, info: &mut KernelInfo, scratch: &Bump);

    /// The code.
    fn finish(self, reflection: &mut Reflection) -> Result<Vec<u8>, Diagnostic>;
}

/// Takes a linked and optimised module all the way to `emitter`'s target.
pub fn compile(
    mut module: Module,
    options: &TargetOptions,
    mut emitter: impl Emitter,
) -> Result<Artifact, Diagnostics> {
    let mut reflection = Reflection::new(options.target);
    let shaders = super::prepare(&mut module, options, &mut reflection)?;
    agree_on_defaults(&mut reflection.kernels);
    let mut errors = Diagnostics::default();
    let mut scratch = scratch::for_passes();
    for (mut shader, info) in shaders.into_iter().zip(&mut reflection.kernels) {
        scratch.reset();
        match structure_shader(&module, &mut shader, info, options, &scratch) {
            Ok(kernel) => emitter.add_kernel(&kernel, info, &scratch),
            Err(error) => errors.push(error),
        }
    }
    errors.into_result()?;
    Ok(Artifact::new(emitter.finish(&mut reflection)?, reflection))
}

fn structure_shader<'a>(
    module: &Module,
    shader: &'a mut Shader,
    info: &mut KernelInfo,
    options: &TargetOptions,
    scratch: &'a Bump,
) -> Result<Structured<'a>, Diagnostic> {
    let (must_prove, roots_before) = (options.target == Target::Wgsl, shader.roots.len());
    let widened = if must_prove { widen_subgroup_barriers(&mut shader.body) } else { None };
    let usage = Usage::new(shader, scratch);
    structure::give_loops_exits(&mut shader.body, scratch);
    if usage.has_convergent {
        structure::separate_latches(&mut shader.body, scratch);
    }
    let regions = match usage.has_barrier {
        true => make_barriers_uniform(module, shader, must_prove, widened, scratch)?,
        false => Regions::none(scratch),
    };
    if shader.roots.len() > roots_before {
        info.shared_bytes = info.shared_bytes.saturating_add(EXCHANGE_BYTES);
        let reason = || format!("{EXCHANGE_BYTES} of these bytes keep its threads together at barriers");
        limits::check(module, shader, info, options).map_err(|error| error.note(reason(), None))?;
    }
    let stmts = structure::structure(&mut shader.body, &regions, scratch);
    Ok(Structured { shader, stmts, usage })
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
