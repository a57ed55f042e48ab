//! SPIR-V for Vulkan.
//!
//! rspirv builds the declarations. Function bodies, which are most of a module, are encoded straight into words.

mod arithmetic;
mod declarations;
mod function;
mod layout;
mod matrices;
mod memory;
mod modes;
mod terms;
mod textures;
mod threads;
mod varyings;

use crate::reflection::{KernelInfo, Setting};
use crate::shader::emit::{Emitter, Structured, Unwritable};
use crate::shader::names::{Names, identifier};
use crate::shader::program::Shader;
use crate::{Profile, Reflection, TargetOptions};
use declarations::Declarations;
use rspirv::binary::Assemble;
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Word};
use warpline_ir::BuiltIn::FragDepth;
use warpline_ir::scratch::Bump;
use warpline_ir::{Diagnostic, Stage, Type};

pub struct SpirvEmitter {
    declarations: Declarations,
    /// The functions so far.
    code: Vec<Word>,
    /// Each compute stage.
    workgroups: Vec<Workgroup>,
    names: Names,
    profile: Profile,
    /// The optional features that the execution modes need.
    requires: Vec<&'static str>,
}

/// The size of a kernel's workgroup.
struct Workgroup {
    function: Word,
    defaults: Vec<u32>,
    /// Its constants, if the host may choose one of them.
    open: Option<Vec<Word>>,
}

impl SpirvEmitter {
    /// Cooperative matrices need Vulkan's memory model, which holds for the whole module.
    pub fn new(options: &TargetOptions, has_matrices: bool) -> Self {
        let declarations = Declarations::new(options.profile.vulkan, has_matrices);
        let (code, workgroups, names, requires) = Default::default();
        Self { declarations, code, workgroups, names, profile: options.profile.clone(), requires }
    }

    /// Before Vulkan 1.3 an open size needs the `WorkgroupSize` constant, which holds for all kernels of a module.
    fn declare_workgroup_sizes(&mut self, reflection: &mut Reflection) {
        let (workgroups, declarations) = (&self.workgroups, &mut self.declarations);
        let all_agree = workgroups.iter().all(|workgroup| workgroup.open == workgroups[0].open);
        for Workgroup { function, defaults, open } in workgroups {
            match open.clone().filter(|_| !all_agree) {
                Some(ids) => declarations.builder.execution_mode_id(*function, ExecutionMode::LocalSizeId, ids),
                None => declarations.builder.execution_mode(*function, ExecutionMode::LocalSize, defaults),
            }
        }
        match workgroups.iter().find_map(|workgroup| workgroup.open.clone()) {
            Some(ids) if all_agree => {
                let ty = declarations.vector(Type::I32, 3);
                let size = declarations.builder.spec_constant_composite(ty, ids);
                declarations.builder.decorate(size, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::WorkgroupSize)]);
            }
            Some(_) => reflection.requires.push("maintenance4".into()),
            None => {}
        }
    }

    /// Declares what a stage's pipeline must know of its function, and returns its model.
    fn declare_stage(&mut self, function: Word, shader: &Shader, info: &KernelInfo) -> ExecutionModel {
        let (declarations, size) = (&mut self.declarations, &info.workgroup_size);
        match shader.stage {
            Stage::Vertex => ExecutionModel::Vertex,
            Stage::Fragment => {
                let modes = [
                    (true, ExecutionMode::OriginUpperLeft),
                    (shader.outputs().any(|(_, it)| it.built_in == Some(FragDepth)), ExecutionMode::DepthReplacing),
                    (shader.interface.early_fragment_tests, ExecutionMode::EarlyFragmentTests),
                ];
                for (_, mode) in modes.into_iter().filter(|&(is_needed, _)| is_needed) {
                    declarations.builder.execution_mode(function, mode, []);
                }
                ExecutionModel::Fragment
            }
            _ => {
                let constants = || size.iter().map(|&setting| declarations.setting(shader, setting)).collect();
                let open = (!size.iter().all(Setting::is_fixed)).then(constants);
                let defaults = size.iter().map(|setting| setting.value.max(1)).collect();
                self.workgroups.push(Workgroup { function, defaults, open });
                ExecutionModel::GLCompute
            }
        }
    }
}

impl Emitter for SpirvEmitter {
    fn add_kernel(&mut self, kernel: &Structured, info: &mut KernelInfo, scratch: &Bump) -> Result<(), Unwritable> {
        info.bindings.iter_mut().for_each(|binding| binding.name = identifier(&binding.name));
        let declarations = &mut self.declarations;
        let function = function::write(declarations, &mut self.code, kernel, info, scratch)?;
        info.entry_point = self.names.claim(&info.name);
        let model = self.declare_stage(function.id, kernel.shader, info);
        self.declarations.builder.entry_point(model, function.id, &info.entry_point, function.interface);
        self.declare_modes(function.id, function.float_widths, kernel.usage.uses_lanes);
        Ok(())
    }

    fn finish(mut self, reflection: &mut Reflection) -> Result<Vec<u8>, Diagnostic> {
        if reflection.kernels.is_empty() {
            let error = Diagnostic::error("a SPIR-V module needs a kernel, and the input has none");
            return Err(error.help("mark a function as a kernel"));
        }
        self.declare_workgroup_sizes(reflection);
        reflection.requires.extend(self.requires.iter().copied().map(String::from));
        if self.declarations.is_too_long {
            let error = Diagnostic::error("a constant table has more elements than SPIR-V allows, which is 65,532");
            return Err(error.help("pass the table in a buffer"));
        }
        if self.declarations.has_float_size {
            let error = Diagnostic::error("a size is computed from an override in floats, which SPIR-V cannot do");
            return Err(error.help("fix the override with `Options::specializations`, or compute the size in integers"));
        }
        let head = self.declarations.builder.module().assemble();
        let mut bytes = Vec::with_capacity(4 * (head.len() + self.code.len()));
        head.iter().chain(&self.code).for_each(|word| bytes.extend_from_slice(&word.to_le_bytes()));
        Ok(bytes)
    }
}
