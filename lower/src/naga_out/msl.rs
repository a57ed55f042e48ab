//! Writing MSL, and making its kernels easy to launch.

use super::{NagaEmitter, refusal};
use crate::Reflection;
use crate::reflection::{KernelInfo, Setting};
use naga::back::msl::{
    BindTarget, EntryPointResources, Options, PipelineOptions, supported_capabilities, write_string,
};
use warpline_ir::Diagnostic;

/// What naga makes of the workgroup size that it is given.
const BOUND_STAND_IN: &str = "[[max_total_threads_per_threadgroup(1)]] ";
/// naga's subgroup barrier orders only shared memory.
const SUBGROUP_BARRIER: &str = "simdgroup_barrier(metal::mem_flags::mem_threadgroup";
const FENCE_STAND_IN: &str = "metal::threadgroup_barrier(metal::mem_flags::mem_texture)";
const FENCE: &str = "metal::atomic_thread_fence(metal::mem_flags::mem_device | metal::mem_flags::mem_threadgroup, \
                     metal::memory_order_seq_cst, metal::thread_scope_device)";
/// What an array in dynamic shared memory is called, so that it can be told from the others in the text.
const DYNAMIC_NAME: &str = "dynamic_shared";

impl NagaEmitter {
    pub(super) fn write_msl(&mut self, reflection: &mut Reflection) -> Result<String, Diagnostic> {
        for (_, variable) in self.module.global_variables.iter_mut() {
            let is_shared = variable.space == naga::AddressSpace::WorkGroup;
            if let Some(name) = variable.name.as_mut().filter(|name| is_shared && name.contains("dynamic")) {
                name.insert_str(0, "fixed_");
            }
        }
        for &(array, _) in &self.open_arrays {
            self.module.global_variables[array].name = Some(DYNAMIC_NAME.into());
        }
        let options = Options {
            lang_version: if self.uses_fences { (3, 2) } else { (2, 3) },
            per_entry_point_map: reflection
                .kernels
                .iter()
                .map(|kernel| (kernel.name.clone(), resources(kernel)))
                .collect(),
            fake_missing_bindings: false,
            zero_initialize_workgroup_memory: false,
            force_loop_bounding: false,
            ..Options::default()
        };
        let info = self.analyse(supported_capabilities())?;
        let (mut text, written) = write_string(&self.module, &info, &options, &PipelineOptions::default())
            .map_err(|error| refusal(&error))?;
        if self.uses_fences {
            text = text.replace(FENCE_STAND_IN, FENCE);
            reflection.requires.push("metal3.2".into());
        }

        if self.subgroup_barriers_order_storage {
            text = text.replace(SUBGROUP_BARRIER, &format!("{SUBGROUP_BARRIER} | metal::mem_flags::mem_device"));
        }

        let mut out = String::with_capacity(text.len() + 64);
        let mut rest = text.as_str();
        for (kernel, name) in reflection.kernels.iter_mut().zip(written.entry_point_names) {
            kernel.entry_point = name.map_err(|error| refusal(&error))?;
            let head = format!("kernel void {}(\n", kernel.entry_point);
            let Some((before, (parameters, after))) =
                rest.split_once(&head).and_then(|(before, rest)| Some((before, rest.split_once(") {\n")?)))
            else {
                continue;
            };
            out.push_str(before.strip_suffix(BOUND_STAND_IN).unwrap_or(before));
            if let Some(threads) = most_threads(kernel) {
                out.push_str(&format!("[[max_total_threads_per_threadgroup({threads})]] "));
            }
            out.push_str(&head);
            write_parameters(&mut out, parameters, kernel);
            rest = after;
        }
        Ok(out + rest)
    }
}

/// None if the host may launch any number.
fn most_threads(kernel: &KernelInfo) -> Option<u32> {
    let fixed = |threads: u32, size: &Setting| size.id.is_none().then(|| threads.saturating_mul(size.value));
    kernel.workgroup_size.iter().try_fold(1, fixed).or(kernel.max_threads)
}

fn resources(kernel: &KernelInfo) -> EntryPointResources {
    let targets = kernel.bindings.iter().map(|info| {
        let target = BindTarget { buffer: Some(info.binding as u8), mutable: !info.read_only, ..BindTarget::default() };
        (naga::ResourceBinding { group: info.group, binding: info.binding }, target)
    });
    EntryPointResources { resources: targets.collect(), ..EntryPointResources::default() }
}

/// naga makes all threadgroup memory parameters, which a host would have to size one by one. Those of fixed size
/// become local variables, so that only dynamic shared memory is left, at index 0.
fn write_parameters(out: &mut String, parameters: &str, kernel: &mut KernelInfo) {
    let mut locals = String::new();
    let mut separator = "  ";
    for parameter in parameters.lines().map(|line| line.trim_start_matches([',', ' '])) {
        let (declaration, attribute) = parameter.split_once(" [[").unwrap_or((parameter, ""));
        let name = declaration.rsplit(' ').next().unwrap_or_default();
        let is_shared = declaration.starts_with("threadgroup ");
        if is_shared && !name.starts_with(DYNAMIC_NAME) {
            locals.extend(["    ", &declaration.replacen("& ", " ", 1), ";\n"]);
            continue;
        }
        out.extend([separator, parameter, if is_shared { " [[threadgroup(0)]]\n" } else { "\n" }]);
        separator = ", ";
        let index = attribute.strip_prefix("buffer(").and_then(|rest| rest.split(')').next()?.parse().ok());
        if let Some(binding) = kernel.bindings.iter_mut().find(|binding| Some(binding.binding) == index) {
            binding.name = name.into();
        }
    }
    out.extend([") {\n", &locals]);
}
