//! Entry points.

use super::{Address, Translator, Val};
use crate::naga_in::Outcome;
use crate::naga_in::overrides::Setting;
use crate::naga_in::program::{Program, start_of};
use crate::naga_in::usage::Usage;
use crate::shader::Lanes;
use naga::{AddressSpace, GlobalVariable, Handle, ResourceBinding, StorageAccess, TypeInner};
use warpline_ir::{Binding, BindingKind, IntCond, Kernel, Linkage, Op, Param, Role, Type, Value};

/// What one of a kernel's parameters stands for.
#[derive(Clone, Copy)]
enum Input {
    Buffer(Handle<GlobalVariable>),
    Size(Handle<GlobalVariable>),
    Override(Handle<naga::Override>),
}

/// Adds the entry point at `position` to the module.
pub fn kernel(program: &mut Program, position: usize, usage: &Usage, workgroup_size: [u32; 3]) -> Outcome {
    let (entry, info) = (&program.source.entry_points[position], program.info.get_entry_point(position));
    let name = program.module.intern(&entry.name);
    let mut target = program.new_function(name, Linkage::External, start_of(entry));
    target.kernel.insert(Kernel::default()).workgroup_size = Some(workgroup_size);
    let inputs: Vec<Input>;
    (inputs, target.params) = program.parameters(usage).into_iter().unzip();

    let mut translator = Translator::new(program, &mut target, Some((&entry.function, info)));
    translator.receive_from_host(&inputs);
    translator.initialize(usage)?;
    for argument in &entry.function.arguments {
        let lanes = translator.input(argument.binding.as_ref(), argument.ty, workgroup_size)?;
        translator.arguments.push(Val::Scalars(lanes));
    }
    translator.finish(&entry.function, usage)?;
    program.module.add_function(target);
    Ok(())
}

impl Program<'_> {
    fn parameters(&mut self, usage: &Usage) -> Vec<(Input, Param)> {
        let variables = &self.source.global_variables;
        let mut bound =
            Vec::from_iter(usage.globals.iter().filter_map(|&global| Some((variables[global].binding?, global))));
        bound.sort_unstable();
        let (mut buffers, mut sizes) = (Vec::new(), Vec::new());
        for (ResourceBinding { group, binding }, handle) in bound {
            let (variable, ty) = (&variables[handle], self.types.of(variables[handle].ty));
            let kind = match variable.space {
                AddressSpace::Storage { access } if access.contains(StorageAccess::STORE) => BindingKind::ReadWrite,
                AddressSpace::Storage { .. } => BindingKind::Read,
                _ => BindingKind::Uniform,
            };
            let (facts, granule) = (self.types.facts(ty), self.types.granule(ty));
            let name = variable.name.clone().filter(|name| !name.is_empty());
            let name = name.unwrap_or_else(|| format!("binding_{group}_{binding}"));
            let role = Role::Binding(Binding { group, binding, kind, min_size: facts.layout.size, granule });
            buffers.push((Input::Buffer(handle), self.parameter(&name, Type::PTR, role)));
            if facts.open_stride.is_some() {
                let size = self.parameter(&format!("{name}_size"), Type::I32, Role::SizeOf { group, binding });
                sizes.push((Input::Size(handle), size));
            }
        }
        buffers.extend(sizes);
        for (handle, constant) in self.source.overrides.iter() {
            if let Setting::Open(setting) = self.settings[handle.index()] {
                let name = constant.name.clone().unwrap_or_else(|| format!("constant_{}", setting.id));
                let role = Role::Override(setting);
                buffers.push((Input::Override(handle), self.parameter(&name, setting.kind.ty(), role)));
            }
        }
        buffers
    }

    fn parameter(&mut self, name: &str, ty: Type, role: Role) -> Param {
        let mut param = Param::new(ty);
        // WebGPU refuses a dispatch in which a writable binding overlaps another. Vulkan does not, but a shader must
        // then say so, and naga does not read that.
        (param.name, param.role, param.noalias) = (self.module.intern(name), Some(role), ty.is_ptr());
        param
    }
}

impl Translator<'_, '_> {
    fn receive_from_host(&mut self, inputs: &[Input]) {
        for (position, &input) in inputs.iter().enumerate() {
            let given = self.b.arg(position);
            match input {
                Input::Buffer(global) => _ = self.globals.insert(global, Address::new(given)),
                Input::Size(global) => _ = self.globals.entry(global).and_modify(|address| address.room = given),
                Input::Override(constant) => {
                    let value = match self.program.override_type(constant) {
                        Type::I1 => self.b.icmp(IntCond::Ne, given, 0),
                        ty => self.b.convert(Op::FConvert, ty, given),
                    };
                    self.overrides.insert(constant, value);
                }
            }
        }
    }

    /// Computes the overrides that depend on others, and makes the private variables.
    fn initialize(&mut self, usage: &Usage) -> Outcome {
        let source = self.program.source;
        for (handle, constant) in source.overrides.iter() {
            if let (Setting::Derived, Some(init)) = (self.program.settings[handle.index()], constant.init)
                && let Val::Scalars(lanes) = self.module_value(init)?
            {
                self.overrides.insert(handle, lanes.first().copied().unwrap_or(Value::NONE));
            }
        }
        for &handle in &usage.globals {
            let variable = &source.global_variables[handle];
            if variable.space == AddressSpace::Private && self.program.is_passed(handle) {
                let ty = self.program.types.of(variable.ty);
                let initial = variable.init.map(|init| self.module_value(init)).transpose()?;
                let (initial, slot) = (initial.unwrap_or_else(|| self.zero(ty)), self.new_slot(ty));
                self.write(slot, &initial, ty);
                self.globals.insert(handle, slot);
            }
        }
        Ok(())
    }

    /// An entry point's argument: a built-in value, or a struct of them.
    fn input(&mut self, binding: Option<&naga::Binding>, ty: Handle<naga::Type>, size: [u32; 3]) -> Outcome<Lanes> {
        match (binding, &self.program.source.types[ty].inner) {
            (Some(&naga::Binding::BuiltIn(built_in)), _) => self.built_in(built_in, size),
            (None, TypeInner::Struct { members, .. }) => members.iter().try_fold(Lanes::new(), |mut lanes, member| {
                lanes.extend(self.input(member.binding.as_ref(), member.ty, size)?);
                Ok(lanes)
            }),
            _ => Err(self.unsupported("the inputs of graphics stages")),
        }
    }
}
