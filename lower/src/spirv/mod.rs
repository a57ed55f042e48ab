//! SPIR-V for Vulkan.
//!
//! rspirv builds the declarations. Function bodies, which are most of a module, are encoded straight into words.

mod arithmetic;
mod declarations;
mod function;
mod memory;
mod modes;
mod names;
mod threads;

use crate::reflection::{KernelInfo, Setting};
use crate::shader::emit::{Emitter, Structured, Unwritable};
use crate::{Profile, Reflection, TargetOptions};
use declarations::Declarations;
use names::{Names, identifier};
use rspirv::binary::Assemble;
use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Word};
use warpline_ir::scratch::Bump;
use warpline_ir::{Diagnostic, Type};

pub struct SpirvEmitter {
    declarations: Declarations,
    /// The functions so far.
    code: Vec<Word>,
    /// Each kernel's function.
    entry_points: Vec<Word>,
    names: Names,
    profile: Profile,
    /// The optional features that the execution modes need.
    requires: Vec<&'static str>,
}

impl SpirvEmitter {
    pub fn new(options: &TargetOptions) -> Self {
        let minor_version = if options.profile.vulkan < (1, 2) { 3 } else { 5 };
        let declarations = Declarations::new(minor_version);
        let (code, entry_points, names, requires) = Default::default();
        Self { declarations, code, entry_points, names, profile: options.profile.clone(), requires }
    }

    /// Before Vulkan 1.3 an open size needs the `WorkgroupSize` constant, which holds for all kernels of a module.
    fn declare_workgroup_sizes(&mut self, reflection: &mut Reflection) {
        let is_open = |size: &[Setting]| size.iter().any(|setting| setting.id.is_some());
        let kernels = &reflection.kernels;
        let all_agree = kernels.iter().all(|kernel| kernel.workgroup_size == kernels[0].workgroup_size);
        let declarations = &mut self.declarations;
        for (kernel, &function) in kernels.iter().zip(&self.entry_points) {
            let size = kernel.workgroup_size.iter();
            if is_open(&kernel.workgroup_size) && !all_agree {
                let ids: Vec<_> = size.map(|&setting| declarations.setting(setting)).collect();
                declarations.builder.execution_mode_id(function, ExecutionMode::LocalSizeId, ids);
            } else {
                let values: Vec<_> = size.map(|setting| setting.value).collect();
                declarations.builder.execution_mode(function, ExecutionMode::LocalSize, values);
            }
        }
        match kernels.iter().find(|kernel| is_open(&kernel.workgroup_size)) {
            Some(kernel) if all_agree => {
                let ids: Vec<_> = kernel.workgroup_size.iter().map(|&setting| declarations.setting(setting)).collect();
                let ty = declarations.vector(Type::I32, 3);
                let size = declarations.builder.spec_constant_composite(ty, ids);
                declarations.builder.decorate(size, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::WorkgroupSize)]);
            }
            Some(_) => reflection.requires.push("maintenance4".into()),
            None => {}
        }
    }
}

impl Emitter for SpirvEmitter {
    fn add_kernel(&mut self, kernel: &Structured, info: &mut KernelInfo, scratch: &Bump) -> Result<(), Unwritable> {
        info.bindings.iter_mut().for_each(|binding| binding.name = identifier(&binding.name));
        let declarations = &mut self.declarations;
        let function = function::write(declarations, &mut self.code, kernel, info, scratch)?;
        info.entry_point = self.names.claim(&info.name);
        declarations.builder.entry_point(ExecutionModel::GLCompute, function.id, &info.entry_point, function.interface);
        self.declare_modes(function.id, function.float_widths, kernel.usage.uses_lanes);
        self.entry_points.push(function.id);
        Ok(())
    }

    fn finish(mut self, reflection: &mut Reflection) -> Result<Vec<u8>, Diagnostic> {
        if self.entry_points.is_empty() {
            let error = Diagnostic::error("a SPIR-V module needs a kernel, and the input has none");
            return Err(error.help("mark a function as a kernel"));
        }
        self.declare_workgroup_sizes(reflection);
        reflection.requires.extend(self.requires.iter().copied().map(String::from));
        if self.declarations.is_too_long {
            let error = Diagnostic::error("a constant table has more elements than SPIR-V allows, which is 65,532");
            return Err(error.help("pass the table in a buffer"));
        }
        let head = self.declarations.builder.module().assemble();
        let mut bytes = Vec::with_capacity(4 * (head.len() + self.code.len()));
        head.iter().chain(&self.code).for_each(|word| bytes.extend_from_slice(&word.to_le_bytes()));
        Ok(bytes)
    }
}
