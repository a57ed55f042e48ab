//! The last steps for shaders: uniformity, structure, and the target's emitter.

use super::program::{Home, Length, Shader};
use super::structure::{self, Regions, Stmt};
use super::uniformity::{make_barriers_uniform, widen_subgroup_barriers};
use super::usage::Usage;
use crate::reflection::{KernelInfo, Setting};
use crate::{Artifact, Reflection, Target, TargetOptions};
use warpline_ir::scratch::Bump;
use warpline_ir::{Diagnostic, Diagnostics, Module};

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
pub fn compile(mut module: Module, options: &TargetOptions, emitter: impl Emitter) -> Result<Artifact, Diagnostics> {
    let mut reflection = Reflection::new(options.target);
    let shaders = super::prepare(&mut module, options, &mut reflection)?;
    let code = emit(&module, shaders, emitter, &mut reflection)?;
    Ok(Artifact::new(code, reflection))
}

/// Emits the shaders, which are in the order of the reflection's kernels.
fn emit(
    module: &Module,
    shaders: Vec<Shader>,
    mut emitter: impl Emitter,
    reflection: &mut Reflection,
) -> Result<Vec<u8>, Diagnostics> {
    agree_on_defaults(&mut reflection.kernels);
    let must_prove = reflection.target == Target::Wgsl;
    let mut errors = Diagnostics::default();
    let mut scratch = Bump::new();
    for (mut shader, info) in shaders.into_iter().zip(&mut reflection.kernels) {
        scratch.reset();
        let roots_before = shader.roots.len();
        match structure_shader(module, &mut shader, must_prove, &scratch) {
            Ok(kernel) => {
                for root in kernel.shader.roots.values().skip(roots_before) {
                    if let (Home::Workgroup, Length::Fixed(length)) = (&root.home, root.length) {
                        info.shared_bytes += length * root.element.bytes();
                    }
                }
                emitter.add_kernel(&kernel, info, &scratch);
            }
            Err(error) => errors.push(error),
        }
    }
    errors.into_result()?;
    Ok(emitter.finish(reflection)?)
}

fn structure_shader<'a>(
    module: &Module,
    shader: &'a mut Shader,
    must_prove: bool,
    scratch: &'a Bump,
) -> Result<Structured<'a>, Diagnostic> {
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
