//! Writing MSL, and making its kernels easy to launch.

use super::textures::{SAMPLERS, TEXTURES};
use super::{NagaEmitter, refusal};
use crate::Reflection;
use crate::reflection::{KernelInfo, Setting};
use naga::back::msl::{
    BindSamplerTarget, BindTarget, EntryPointResources, Options, PipelineOptions, supported_capabilities, write_string,
};
use naga::valid::FunctionInfo;
use naga::{Binding, BuiltIn, EntryPoint, ResourceBinding, ShaderStage, Span};
use warpline_ir::Diagnostic;

/// naga's subgroup barrier orders only shared memory.
const SUBGROUP_BARRIER: &str = "simdgroup_barrier(metal::mem_flags::mem_threadgroup";
const FENCE_STAND_IN: &str = "metal::threadgroup_barrier(metal::mem_flags::mem_none)";
const FENCE: &str = "metal::atomic_thread_fence(metal::mem_flags::mem_device | metal::mem_flags::mem_threadgroup, \
                     metal::memory_order_seq_cst, metal::thread_scope_device)";
/// Metal's default is fast math. A compiler from before Metal 3.2 ignores this, and is held back by the guards alone.
const SAFE_MATH: &str = "#pragma METAL fp math_mode(safe)\n";

impl NagaEmitter {
    pub(super) fn write_msl(&mut self, reflection: &mut Reflection) -> Result<String, Diagnostic> {
        let built_ins = demote_entry_points(&mut self.module);
        let info = self.analyse(supported_capabilities())?;
        let stages = self.module.entry_points.iter().enumerate();
        let resources = stages.map(|(at, it)| (it.name.clone(), resources(&self.module, info.get_entry_point(at))));
        let has_point_size = |it: &KernelInfo| it.outputs.iter().any(|it| it.built_in.as_deref() == Some("point_size"));
        let pipeline = PipelineOptions {
            allow_and_force_point_size: reflection.kernels.iter().any(has_point_size),
            ..PipelineOptions::default()
        };
        let options = Options {
            per_entry_point_map: resources.collect(),
            fake_missing_bindings: false,
            lang_version: if self.uses_fences { (3, 2) } else { (2, 3) },
            force_loop_bounding: false,
            ..Options::default()
        };
        let (mut text, written) =
            write_string(&self.module, &info, &options, &pipeline).map_err(|error| refusal(&error))?;
        let (computes, stages): (Vec<_>, Vec<_>) = reflection.kernels.iter_mut().partition(|it| it.stage.is_none());
        for (kernel, name) in stages.into_iter().zip(written.entry_point_names) {
            kernel.entry_point = name.map_err(|error| refusal(&error))?;
        }
        if self.uses_fences {
            text = text.replace(FENCE_STAND_IN, FENCE);
            reflection.requires.push("metal3.2".into());
        }

        if self.subgroup_barriers_order_storage {
            text = text.replace(SUBGROUP_BARRIER, &format!("{SUBGROUP_BARRIER} | metal::mem_flags::mem_device"));
        }

        let mut out = String::with_capacity(text.len() + 64);
        if self.has_strict_floats {
            out.push_str(SAFE_MATH);
        }
        let mut rest = text.as_str();
        for ((kernel, built_ins), (function, _)) in
            computes.into_iter().zip(built_ins).zip(self.module.functions.iter())
        {
            let (before, name, parameters, after) = next_function(rest).ok_or_else(|| refusal(&std::fmt::Error))?;
            kernel.entry_point = name.into();
            out.push_str(before);
            if let Some(threads) = max_threads(kernel) {
                out.push_str(&format!("[[max_total_threads_per_threadgroup({threads})]] "));
            }
            out.extend(["kernel void ", name, "(\n"]);
            let used = self.module.global_variables.iter().filter(|&(handle, _)| !info[function][handle].is_empty());
            let variables = used.map(|(handle, variable)| match variable.binding {
                Some(ResourceBinding { group: TEXTURES, binding }) => Passed::Handle("texture", binding),
                Some(ResourceBinding { group: SAMPLERS, binding }) => Passed::Handle("sampler", binding),
                Some(binding) => Passed::Buffer(binding.binding),
                None if self.open_arrays.contains(&handle) => Passed::DynamicShared,
                None => Passed::FixedShared,
            });
            write_parameters(&mut out, parameters.lines().zip(built_ins.into_iter().chain(variables)), kernel)
                .ok_or_else(|| refusal(&std::fmt::Error))?;
            rest = after;
        }
        Ok(out + rest)
    }
}

/// Where a parameter that naga wrote gets its value.
enum Passed {
    BuiltIn(BuiltIn),
    Buffer(u32),
    Handle(&'static str, u32),
    DynamicShared,
    FixedShared,
}

/// Gives each variable that a graphics stage uses the index that is its binding.
fn resources(module: &naga::Module, stage: &FunctionInfo) -> EntryPointResources {
    let used = module.global_variables.iter().filter(|&(handle, _)| !stage[handle].is_empty());
    let targets = used.filter_map(|(_, variable)| {
        let (place, mut target) = (variable.binding?, BindTarget::default());
        let index = u8::try_from(place.binding).ok();
        match place.group {
            TEXTURES => target.texture = index,
            SAMPLERS => target.sampler = index.map(BindSamplerTarget::Resource),
            _ => target.buffer = index,
        }
        Some((place, BindTarget { mutable: true, ..target }))
    });
    EntryPointResources { resources: targets.collect(), ..EntryPointResources::default() }
}

/// Makes plain functions of the compute stages, and returns the built-ins that each takes. For each entry point naga would
/// name the whole module again, which takes seconds for a thousand.
fn demote_entry_points(module: &mut naga::Module) -> Vec<Vec<Passed>> {
    let demote = |EntryPoint { name, mut function, .. }| {
        let built_ins = function.arguments.iter_mut().filter_map(|argument| match argument.binding.take()? {
            Binding::BuiltIn(built_in) => Some(Passed::BuiltIn(built_in)),
            Binding::Location { .. } => None,
        });
        let built_ins = built_ins.collect();
        module.functions.append(naga::Function { name: Some(name), ..function }, Span::UNDEFINED);
        built_ins
    };
    module.entry_points.extract_if(.., |entry| entry.stage == ShaderStage::Compute).map(demote).collect()
}

/// The text before the next kernel, its name, its parameters, and the text from its body on. naga's own helpers all
/// return a value.
fn next_function(text: &str) -> Option<(&str, &str, &str, &str)> {
    let (before, rest) = text.split_at(text.find("\nvoid ")? + 1);
    let (name, rest) = rest.strip_prefix("void ")?.split_once("(\n")?;
    let (parameters, after) = rest.split_once(") {\n")?;
    Some((before, name, parameters, after))
}

/// None if the host may launch any number.
fn max_threads(kernel: &KernelInfo) -> Option<u32> {
    let fixed = |threads: u32, size: &Setting| size.is_fixed().then(|| threads.saturating_mul(size.value));
    kernel.workgroup_size.iter().try_fold(1, fixed).or(kernel.max_threads)
}

fn attribute(built_in: BuiltIn) -> Option<&'static str> {
    Some(match built_in {
        BuiltIn::LocalInvocationId => "thread_position_in_threadgroup",
        BuiltIn::WorkGroupId => "threadgroup_position_in_grid",
        BuiltIn::WorkGroupSize => "dispatch_threads_per_threadgroup",
        BuiltIn::NumWorkGroups => "threadgroups_per_grid",
        BuiltIn::SubgroupInvocationId => "thread_index_in_simdgroup",
        BuiltIn::LocalInvocationIndex => "thread_index_in_threadgroup",
        BuiltIn::SubgroupId => "simdgroup_index_in_threadgroup",
        BuiltIn::NumSubgroups => "simdgroups_per_threadgroup",
        BuiltIn::SubgroupSize => "threads_per_simdgroup",
        _ => return None,
    })
}

/// Threadgroup memory of fixed size becomes local variables, so that a host need only size the dynamic part.
fn write_parameters<'a>(
    out: &mut String,
    parameters: impl Iterator<Item = (&'a str, Passed)>,
    kernel: &mut KernelInfo,
) -> Option<()> {
    let mut locals = String::new();
    let mut separator = "  ";
    for (line, passed) in parameters {
        let declaration = line.trim_matches([',', ' ']);
        let attribute = match passed {
            Passed::BuiltIn(built_in) => attribute(built_in)?.into(),
            Passed::Buffer(index) => {
                if let Some(binding) = kernel.bindings.iter_mut().find(|binding| binding.binding == index) {
                    binding.name = declaration.rsplit(' ').next().unwrap_or_default().into();
                }
                format!("buffer({index})")
            }
            Passed::Handle(kind, index) => format!("{kind}({index})"),
            Passed::DynamicShared => "threadgroup(0)".into(),
            Passed::FixedShared => {
                locals.extend(["    ", &declaration.replacen("& ", " ", 1), ";\n"]);
                continue;
            }
        };
        out.extend([separator, declaration, " [[", &attribute, "]]\n"]);
        separator = ", ";
    }
    out.extend([") {\n", &locals]);
    Some(())
}
