//! Warpline's back ends: PTX, SPIR-V, MSL and WGSL.

// Some of these steps serve only PTX, and some only shaders.
#[cfg_attr(not(all(feature = "ptx", any(feature = "spirv", feature = "msl", feature = "wgsl"))), allow(unused))]
mod calls;
#[cfg_attr(not(all(feature = "ptx", any(feature = "spirv", feature = "msl", feature = "wgsl"))), allow(unused))]
mod common;
pub mod describe;
pub mod messages;
#[cfg(feature = "msl")]
mod naga_out;
mod options;
#[cfg(feature = "ptx")]
mod ptx;
pub mod reflection;
#[cfg(any(feature = "spirv", feature = "msl", feature = "wgsl"))]
mod shader;
#[cfg(feature = "spirv")]
mod spirv;
#[cfg(feature = "wgsl")]
mod wgsl;

pub use messages::decode::{thread_note, trap_error};
pub use messages::printf::{Argument, format};
pub use options::{Profile, SmSuffix, Target, TargetOptions};
#[cfg(feature = "ptx")]
pub use ptx::legalize_for_ptx;
pub use reflection::Reflection;

use warpline_ir::{Diagnostic, Diagnostics, Module};
use warpline_passes::runner::{Code, Pass, Runner};

const FIRST_SM_WITH_CLUSTERS: u32 = 90;

/// Code for one target, and all that a host needs to launch it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Artifact {
    /// UTF-8 text, or for SPIR-V little-endian words.
    pub code: Vec<u8>,
    /// The kernels and their ABI.
    pub reflection: Reflection,
}

impl Artifact {
    /// Puts the two together, as a host does that has stored them and reads them back.
    pub fn new(code: Vec<u8>, reflection: Reflection) -> Self {
        Self { code, reflection }
    }

    /// The code of a text target.
    pub fn text(&self) -> Option<&str> {
        std::str::from_utf8(&self.code).ok().filter(|_| self.reflection.target != Target::SpirV)
    }
}

/// Only PTX from `sm_90` has clusters of more than one workgroup.
fn refuse_clusters(module: &Module, options: &TargetOptions) -> Result<(), Diagnostics> {
    if options.target == Target::Wir || options.target == Target::Ptx && options.profile.sm >= FIRST_SM_WITH_CLUSTERS {
        return Ok(());
    }
    let errors = module.kernels().filter_map(|func| {
        let size = module[func].kernel?.cluster_size.filter(|&size| size != [1; 3])?;
        let cause = format!("`{}` needs clusters of {size:?} workgroups, which this device lacks", module.name(func));
        Some(Diagnostic::error(cause).at(module.symbol_place(func)).help("compile it to PTX, for sm_90 or later"))
    });
    Diagnostics::from_iter(errors).into_result()
}

/// Compiles a linked and optimised module, with no unsplit coroutine, `raise`, `alloc` or `kernel_state` left.
pub fn lower(mut module: Module, options: &TargetOptions, runner: &mut Runner) -> Result<Artifact, Diagnostics> {
    if !matches!(options.target, Target::Wgsl | Target::Wir) {
        runner.run(Pass::ZeroShared, &mut module, common::zero_shared_memory)?;
    }
    if options.target != Target::Wir {
        runner.try_run(Pass::ComputeOverrides, &mut module, |module| common::compute_overrides(module, options))?;
    }
    refuse_clusters(&module, options)?;
    match options.target {
        #[cfg(feature = "ptx")]
        Target::Ptx => ptx::emit(module, options, runner),
        #[cfg(feature = "spirv")]
        Target::SpirV => {
            let emitter = spirv::SpirvEmitter::new(options, options.uses_matrix_hardware(&module));
            shader::emit::compile(module, options, emitter, Pass::WriteSpirv, runner)
        }
        #[cfg(feature = "msl")]
        Target::Msl => {
            shader::emit::compile(module, options, naga_out::NagaEmitter::new(options), Pass::WriteMsl, runner)
        }
        #[cfg(feature = "wgsl")]
        Target::Wgsl => {
            shader::emit::compile(module, options, wgsl::WgslEmitter::new(options), Pass::WriteWgsl, runner)
        }
        Target::Wir => {
            let reflection = describe::module(&module);
            let mut code = Code::default();
            runner.run(Pass::WriteWir, &mut code, |code| code.0 = warpline_ir::text::print(&module).into())?;
            Ok(Artifact::new(code.0, reflection))
        }
        #[cfg(not(all(feature = "ptx", feature = "spirv", feature = "msl", feature = "wgsl")))]
        other => {
            let name = other.name();
            let error = warpline_ir::Diagnostic::error(format!("this build of Warpline cannot emit {name}"));
            Err(error.help(format!("build it with the cargo feature `{name}`")).into())
        }
    }
}
