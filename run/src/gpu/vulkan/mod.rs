//! Runs SPIR-V on Vulkan 1.2 or later, exactly as it was emitted.

mod batch;
mod commands;
mod features;
mod float_controls;
mod images;
mod objects;

use super::shader;
use crate::runtime::driver::{Description, Mailbox, Opened, lost};
use ash::vk;
use commands::{Clock, Vulkan};
use features::Features;
use std::sync::LazyLock;
use warpline_ir::{Diagnostic, Diagnostics};
use warpline_lower::{Profile, Target};

/// CUDA's warp size, and so the subgroup size that most kernels expect.
const WARP_SIZE: u32 = 32;

/// The instance, and the loader's code.
struct Instance {
    handle: ash::Instance,
    _loader: ash::Entry,
}

fn failed(result: vk::Result) -> Diagnostics {
    match result {
        vk::Result::ERROR_DEVICE_LOST => lost(result),
        _ => Diagnostic::error(format!("Vulkan failed: {result} ({result:?})")),
    }
    .into()
}

fn unavailable(cause: String) -> Diagnostic {
    Diagnostic::error(format!("found no Vulkan device: {cause}"))
        .help("install a Vulkan 1.2 driver (Mesa's lavapipe needs no GPU), or run on the interpreter")
}

impl Instance {
    /// There is one for the whole process. Destroying one unloads drivers, which other threads may be using.
    fn shared() -> Result<&'static Self, Diagnostic> {
        static INSTANCE: LazyLock<Result<Instance, Diagnostic>> = LazyLock::new(Instance::new);
        INSTANCE.as_ref().map_err(Clone::clone)
    }

    fn new() -> Result<Self, Diagnostic> {
        // SAFETY: the system's loader is trusted, and outlives the instance.
        let loader = unsafe { ash::Entry::load() }.map_err(|error| unavailable(format!("no loader ({error})")))?;
        let application = vk::ApplicationInfo::default().application_name(c"warpline").api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: `info` borrows all that it points to.
        let handle = unsafe { loader.create_instance(&info, None) };
        Ok(Self { handle: handle.map_err(|error| unavailable(format!("no driver ({error:?})")))?, _loader: loader })
    }

    /// The best device that can compute, its queue family, and the bits in that family's timestamps.
    fn choose(&self) -> Result<(vk::PhysicalDevice, u32, u32), Diagnostic> {
        use vk::PhysicalDeviceType as Kind;
        // SAFETY: these are queries, on devices that this instance listed.
        unsafe {
            let devices = self.handle.enumerate_physical_devices().map_err(|error| unavailable(error.to_string()))?;
            let usable = devices.into_iter().filter_map(|device| {
                let properties = self.handle.get_physical_device_properties(device);
                let families = self.handle.get_physical_device_queue_family_properties(device);
                let family = families.iter().position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE))?;
                let preferred = [Kind::DISCRETE_GPU, Kind::INTEGRATED_GPU, Kind::VIRTUAL_GPU];
                let rank = preferred.iter().position(|&kind| kind == properties.device_type).unwrap_or(preferred.len());
                let choice = (device, family as u32, families[family].timestamp_valid_bits);
                (properties.api_version >= vk::API_VERSION_1_2).then_some((rank, choice))
            });
            let best = usable.min_by_key(|&(rank, _)| rank).map(|(_, choice)| choice);
            best.ok_or_else(|| unavailable("none has Vulkan 1.2 and a compute queue".into()))
        }
    }
}

/// Describes the device, and says whether its pipelines can ask for a subgroup size.
fn describe(instance: &ash::Instance, device: vk::PhysicalDevice, features: &Features) -> (Description, bool) {
    use vk::SubgroupFeatureFlags as Subgroup;
    let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
    let mut v13 = vk::PhysicalDeviceVulkan13Properties::default();
    let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut v11).push_next(&mut v12);
    if features.v13.is_some() {
        chain = chain.push_next(&mut v13);
    }
    // SAFETY: the chain holds only structures of versions that the device has.
    unsafe { instance.get_physical_device_properties2(device, &mut chain) };
    let (properties, limits) = (chain.properties, chain.properties.limits);

    let size_control = features.v13.is_some_and(|v13| v13.subgroup_size_control == vk::TRUE)
        && v13.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
        && v13.min_subgroup_size != v13.max_subgroup_size;
    let sizes = if size_control {
        v13.min_subgroup_size..=v13.max_subgroup_size
    } else {
        v11.subgroup_size..=v11.subgroup_size
    };
    let operations = Subgroup::VOTE | Subgroup::BALLOT | Subgroup::ARITHMETIC | Subgroup::SHUFFLE;
    let mut profile = Profile::baseline(Target::SpirV);
    features.describe(&mut profile);
    // Vulkan does not say how many elements a lane holds. NVIDIA's hold their even share.
    profile.cooperative_matrices &= v12.driver_id == vk::DriverId::NVIDIA_PROPRIETARY;
    profile.speculates_loads = v12.driver_id == vk::DriverId::MESA_LLVMPIPE;
    profile.subgroups = v11.subgroup_supported_operations.contains(operations | Subgroup::SHUFFLE_RELATIVE);
    float_controls::describe(&v12, &mut profile);
    profile.subgroup_size = Some(if sizes.contains(&WARP_SIZE) { WARP_SIZE } else { v11.subgroup_size });
    profile.max_storage_buffers = limits.max_per_stage_descriptor_storage_buffers;
    profile.max_shared_bytes = limits.max_compute_shared_memory_size;
    let description = Description {
        name: properties.device_name_as_c_str().unwrap_or(c"the device").to_string_lossy().into_owned(),
        index: 0,
        profile,
        max_grid: limits.max_compute_work_group_count,
        max_block: limits.max_compute_work_group_size,
        max_threads: limits.max_compute_work_group_invocations,
        max_array_bytes: v11.max_memory_allocation_size.min(largest_heap(instance, device)),
        max_buffer_bytes: limits.max_storage_buffer_range.into(),
        max_uniform_bytes: limits.max_uniform_buffer_range.into(),
        max_uniform_buffers: limits.max_per_stage_descriptor_uniform_buffers,
        max_pushed_bytes: limits.max_push_constants_size,
        max_groups: limits.max_bound_descriptor_sets,
        binding_alignment: limits.min_storage_buffer_offset_alignment.max(limits.min_uniform_buffer_offset_alignment),
        subgroup_sizes: Some(sizes),
    };
    (description, size_control)
}

fn largest_heap(instance: &ash::Instance, device: vk::PhysicalDevice) -> u64 {
    // SAFETY: this is a query, on a device that the instance listed.
    let memory = unsafe { instance.get_physical_device_memory_properties(device) };
    let own =
        memory.memory_heaps_as_slice().iter().filter(|heap| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
    own.map(|heap| heap.size).max().unwrap_or(0)
}

pub(super) fn open(mailbox: Mailbox) -> Opened {
    let instance = Instance::shared()?;
    let (physical, family, timestamp_bits) = instance.choose()?;
    // SAFETY: `physical` is this instance's, and has the queue family and the features that are asked for.
    unsafe {
        let properties = instance.handle.get_physical_device_properties(physical);
        let mut features = Features::query(&instance.handle, physical, &properties);
        let (description, size_control) = describe(&instance.handle, physical, &features);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&[1.0])];
        let extensions = features.extensions();
        let mut chain = features.chain();
        let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut chain);
        let info = info.enabled_extension_names(&extensions);
        let device = instance.handle.create_device(physical, &info, None).map_err(failed)?;
        let period = properties.limits.timestamp_period;
        let clock = u64::MAX.checked_shr(64 - timestamp_bits).map(|mask| Clock { period, mask });
        let subgroup_size = description.profile.subgroup_size.filter(|_| size_control);
        let context = objects::Context::new(instance, physical, device, description.profile.buffer_addresses)?;
        shader::open(Vulkan::new(context, family, clock, subgroup_size)?, description, mailbox)
    }
}
