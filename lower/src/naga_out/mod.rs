//! MSL, written by naga.

mod arithmetic;
mod constants;
mod function;
mod memory;
mod msl;
mod stages;
mod textures;
mod threads;
mod types;
mod variables;

use crate::reflection::KernelInfo;
use crate::shader::emit::{Emitter, Structured, Unwritable};
use crate::{Reflection, TargetOptions};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{EntryPoint, Expression, GlobalVariable, Handle, ShaderStage, Span};
use rustc_hash::FxHashMap;
use warpline_ir::scratch::Bump;
use warpline_ir::{Diagnostic, Stage};

/// naga's module, and what its writer must be corrected with.
pub struct NagaEmitter {
    module: naga::Module,
    max_shared_bytes: u32,
    /// The variables of each shape and name, and how many of them the latest kernel to use any has taken.
    variables: FxHashMap<variables::Key, variables::Namesakes>,
    /// The workgroup arrays whose size the host chooses.
    open_arrays: Vec<Handle<GlobalVariable>>,
    /// Whether some float operation lacks a fast-math flag.
    has_strict_floats: bool,
    uses_fences: bool,
    /// Whether it samples a texture, which naga writes in more ways than its validator allows.
    exceeds_wgsl: bool,
    subgroup_barriers_order_storage: bool,
}

impl NagaEmitter {
    pub fn new(options: &TargetOptions) -> Self {
        Self {
            module: naga::Module::default(),
            max_shared_bytes: options.profile.max_shared_bytes,
            variables: FxHashMap::default(),
            open_arrays: Vec::new(),
            has_strict_floats: false,
            uses_fences: false,
            exceeds_wgsl: false,
            subgroup_barriers_order_storage: false,
        }
    }

    fn global_expression(&mut self, expression: Expression) -> Handle<Expression> {
        self.module.global_expressions.append(expression, Span::UNDEFINED)
    }

    /// The types and use counts that the writer needs. Only a debug build checks the module as well.
    fn analyse(&self, capabilities: Capabilities) -> Result<ModuleInfo, Diagnostic> {
        let mut checks = if cfg!(debug_assertions) { ValidationFlags::all() } else { ValidationFlags::empty() };
        if self.exceeds_wgsl {
            checks -= ValidationFlags::EXPRESSIONS | ValidationFlags::BLOCKS;
        }
        Validator::new(checks, capabilities).validate(&self.module).map_err(|error| refusal(error.as_inner()))
    }
}

/// What naga objects to, with its causes.
fn refusal(error: &dyn std::error::Error) -> Diagnostic {
    let causes: Vec<_> = std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    Diagnostic::error(format!("naga cannot write this program: {}", causes.join(": ")))
        .help("check that the profile lists only what the target has; if it does, this is a fault in Warpline")
}

impl Emitter for NagaEmitter {
    fn add_kernel(&mut self, kernel: &Structured, info: &mut KernelInfo, scratch: &Bump) -> Result<(), Unwritable> {
        let function = function::build(self, kernel, info, scratch)?;
        self.module.entry_points.push(EntryPoint {
            name: info.name.clone(),
            stage: match kernel.shader.stage {
                Stage::Vertex => ShaderStage::Vertex,
                Stage::Fragment => ShaderStage::Fragment,
                _ => ShaderStage::Compute,
            },
            early_depth_test: kernel.shader.interface.early_fragment_tests.then_some(naga::EarlyDepthTest::Force),
            // MSL takes it from the dispatch.
            workgroup_size: [u32::from(kernel.shader.stage == Stage::Compute); 3],
            workgroup_size_overrides: None,
            function,
            mesh_info: None,
            task_payload: None,
            incoming_ray_payload: None,
        });
        Ok(())
    }

    fn finish(mut self, reflection: &mut Reflection) -> Result<Vec<u8>, Diagnostic> {
        self.check_variable_count()?;
        self.write_msl(reflection).map(String::into_bytes)
    }
}
