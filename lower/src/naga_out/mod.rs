//! MSL and WGSL, both written by naga from one module builder.

mod arithmetic;
mod constants;
mod declared;
mod function;
mod memory;
#[cfg(feature = "msl")]
mod msl;
#[cfg(feature = "wgsl")]
mod names;
mod stages;
mod textures;
mod threads;
mod types;
mod variables;
#[cfg(feature = "wgsl")]
mod wgsl;

use crate::reflection::{KernelInfo, Setting};
use crate::shader::emit::{Emitter, Structured, Unwritable};
use crate::{Reflection, Target, TargetOptions};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{EntryPoint, Expression, GlobalVariable, Handle, Literal, Override, ShaderStage, Span};
use rustc_hash::FxHashMap;
use warpline_ir::scratch::Bump;
use warpline_ir::{Diagnostic, Stage, Type};

/// naga's module, and what its writers must be corrected with.
pub struct NagaEmitter {
    module: naga::Module,
    is_wgsl: bool,
    max_shared_bytes: u32,
    /// The variables of each shape and name, and how many of them the latest kernel to use any has taken.
    variables: FxHashMap<variables::Key, variables::Namesakes>,
    /// For each buffer: its variable, its kernel's position and its binding's.
    buffers: Vec<(Handle<GlobalVariable>, usize, usize)>,
    /// The workgroup arrays whose size the host chooses, and the types of their elements.
    open_arrays: Vec<(Handle<GlobalVariable>, Type)>,
    /// The overrides of the source, by id.
    overrides: Vec<(u16, Handle<Override>)>,
    /// For each kernel, whether it depends on how threads are put in subgroups.
    uses_lanes: Vec<bool>,
    uses_f16: bool,
    /// Whether some float operation lacks a fast-math flag.
    has_strict_floats: bool,
    uses_subgroups: bool,
    uses_fences: bool,
    /// Whether it samples a texture, which naga writes in more ways than its validator allows.
    exceeds_wgsl: bool,
    subgroup_barriers_order_storage: bool,
    error: Option<Diagnostic>,
}

impl NagaEmitter {
    pub fn new(options: &TargetOptions) -> Self {
        Self {
            module: naga::Module::default(),
            is_wgsl: options.target == Target::Wgsl,
            max_shared_bytes: options.profile.max_shared_bytes,
            variables: FxHashMap::default(),
            buffers: Vec::new(),
            open_arrays: Vec::new(),
            overrides: Vec::new(),
            uses_lanes: Vec::new(),
            uses_f16: false,
            has_strict_floats: false,
            uses_subgroups: false,
            uses_fences: false,
            exceeds_wgsl: false,
            subgroup_barriers_order_storage: false,
            error: None,
        }
    }

    fn global_expression(&mut self, expression: Expression) -> Handle<Expression> {
        self.module.global_expressions.append(expression, Span::UNDEFINED)
    }

    /// The override for an open setting, which is called `name` if it is new.
    fn setting(&mut self, setting: Setting, name: &str) -> Option<Handle<Override>> {
        let id = Some(setting.id? as u16);
        if let Some((known, _)) = self.module.overrides.iter().find(|(_, other)| other.id == id) {
            return Some(known);
        }
        let init = self.global_expression(Expression::Literal(Literal::U32(setting.value)));
        Some(self.add_override(name, id, init))
    }

    fn add_override(&mut self, name: &str, id: Option<u16>, init: Handle<Expression>) -> Handle<Override> {
        let ty = self.ty(Type::I32);
        self.module.overrides.append(Override { name: Some(name.into()), id, ty, init: Some(init) }, Span::UNDEFINED)
    }

    fn group_size_override(&mut self, setting: Setting, axis: usize) -> Option<Handle<Override>> {
        self.setting(setting, ["workgroup_size_x", "workgroup_size_y", "workgroup_size_z"][axis])
    }

    /// The types and use counts that the writers need. Only a debug build checks the module as well.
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
        for (axis, &setting) in info.workgroup_size.iter().enumerate() {
            if self.is_wgsl {
                self.group_size_override(setting, axis);
            }
        }
        let is_pushed = info.bindings.iter().any(|it| it.role == crate::reflection::BindingRole::PushConstants);
        if self.is_wgsl && (info.stage.is_some() || is_pushed || !info.handles.is_empty() || !info.terms.is_empty()) {
            return Err(Unwritable(kernel.shader.body.values().next().unwrap_or_default()));
        }
        let function = function::build(self, kernel, info, scratch)?;
        self.uses_lanes.push(kernel.usage.uses_lanes);
        self.module.entry_points.push(EntryPoint {
            name: info.name.clone(),
            stage: match kernel.shader.stage {
                Stage::Vertex => ShaderStage::Vertex,
                Stage::Fragment => ShaderStage::Fragment,
                _ => ShaderStage::Compute,
            },
            early_depth_test: kernel.shader.interface.early_fragment_tests.then_some(naga::EarlyDepthTest::Force),
            // Neither of naga's writers can leave it open, so the text is corrected afterwards.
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
        if let Some(error) = self.error.take() {
            return Err(error);
        }
        self.check_variable_count()?;
        let text = match reflection.target {
            #[cfg(feature = "wgsl")]
            Target::Wgsl => self.write_wgsl(&mut reflection.kernels),
            #[cfg(feature = "msl")]
            Target::Msl => self.write_msl(reflection),
            other => Err(Diagnostic::error(format!("naga does not write {}", other.name()))),
        };
        text.map(String::into_bytes)
    }
}
