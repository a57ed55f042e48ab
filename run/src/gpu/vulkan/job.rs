//! One dispatch, and the Vulkan objects that live for just that long.
//!
//! Every `unsafe` block here passes Vulkan handles that this job made on this device, and structures that borrow what
//! they point to. The job destroys nothing until the device is idle.

use super::Vulkan;
use crate::gpu::Bindings;
use ash::{prelude::VkResult, vk};
use std::{ffi::CString, time::Duration};
use warpline_lower::reflection::BindingInfo;

/// A binding in the device's memory, and its copy that the host can reach.
struct Staged {
    device: vk::Buffer,
    host: vk::Buffer,
    mapped: *mut u8,
    region: [vk::BufferCopy; 1],
}

/// Null handles are those not made yet; destroying one does nothing.
struct Job<'a> {
    vulkan: &'a Vulkan,
    device: &'a ash::Device,
    shader: vk::ShaderModule,
    set_layouts: Vec<vk::DescriptorSetLayout>,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    descriptors: vk::DescriptorPool,
    commands: vk::CommandPool,
    timestamps: vk::QueryPool,
    buffers: Vec<vk::Buffer>,
    memories: Vec<vk::DeviceMemory>,
}

/// Runs the kernel, updates the writable bindings, and returns its time if the device has a clock.
pub(super) fn run(
    vulkan: &Vulkan,
    code: &[u32],
    bindings: &mut Bindings<'_>,
    grid: [u32; 3],
    warm_up: u32,
) -> VkResult<Option<Duration>> {
    let mut job = Job {
        vulkan,
        device: &vulkan.device,
        shader: Default::default(),
        set_layouts: Vec::new(),
        layout: Default::default(),
        pipeline: Default::default(),
        descriptors: Default::default(),
        commands: Default::default(),
        timestamps: Default::default(),
        buffers: Vec::new(),
        memories: Vec::new(),
    };
    job.make_layout(bindings)?;
    job.make_pipeline(code, bindings)?;
    let infos = &bindings.kernel.bindings;
    let staged = bindings.contents.iter().map(|contents| job.stage(contents)).collect::<VkResult<Vec<_>>>()?;
    let sets = job.bind(infos, &staged)?;
    let written = |position: usize| !infos[position].read_only && !infos[position].role.is_uniform();
    job.submit(&sets, &staged, written, grid, warm_up)?;
    for (position, contents) in bindings.contents.iter_mut().enumerate().filter(|&(position, _)| written(position)) {
        // SAFETY: the mapping is coherent and as long as `contents`, and the device is idle.
        unsafe { staged[position].mapped.copy_to_nonoverlapping(contents.as_mut_ptr(), contents.len()) };
    }
    job.elapsed()
}

fn descriptor_type(info: &BindingInfo) -> vk::DescriptorType {
    if info.role.is_uniform() { vk::DescriptorType::UNIFORM_BUFFER } else { vk::DescriptorType::STORAGE_BUFFER }
}

impl Job<'_> {
    fn make_layout(&mut self, bindings: &Bindings<'_>) -> VkResult<()> {
        for group in 0..bindings.group_count() {
            let members = bindings.kernel.bindings.iter().filter(|info| info.group == group);
            let members = Vec::from_iter(members.map(|info| {
                let member = vk::DescriptorSetLayoutBinding::default().binding(info.binding).descriptor_count(1);
                member.descriptor_type(descriptor_type(info)).stage_flags(vk::ShaderStageFlags::COMPUTE)
            }));
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&members);
            self.set_layouts.push(unsafe { self.device.create_descriptor_set_layout(&info, None) }?);
        }
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&self.set_layouts);
        self.layout = unsafe { self.device.create_pipeline_layout(&info, None) }?;
        Ok(())
    }

    fn make_pipeline(&mut self, code: &[u32], bindings: &Bindings<'_>) -> VkResult<()> {
        let info = vk::ShaderModuleCreateInfo::default().code(code);
        self.shader = unsafe { self.device.create_shader_module(&info, None) }?;
        let entries = (0..).step_by(4).zip(&bindings.constants);
        let entries =
            entries.map(|(offset, &(constant_id, _))| vk::SpecializationMapEntry { constant_id, offset, size: 4 });
        let entries = Vec::from_iter(entries);
        let values = Vec::from_iter(bindings.constants.iter().flat_map(|(_, value)| value.to_ne_bytes()));
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&values);
        let name = CString::new(bindings.kernel.entry_point.as_str()).map_err(|_| vk::Result::ERROR_UNKNOWN)?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
        let stage = stage.module(self.shader).name(&name).specialization_info(&constants);
        let mut required = self.vulkan.chosen_subgroup_size.map(|chosen| {
            let size = bindings.kernel.subgroup_size.unwrap_or(chosen);
            vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(size)
        });
        let stage = required.iter_mut().fold(stage, vk::PipelineShaderStageCreateInfo::push_next);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        let made = unsafe { self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        self.pipeline = made.map_err(|(_, error)| error)?[0];
        Ok(())
    }

    /// A buffer in memory with the first of the `wanted` sets of properties that the device offers.
    fn allocate(
        &mut self,
        size: u64,
        wanted: [vk::MemoryPropertyFlags; 2],
    ) -> VkResult<(vk::Buffer, vk::DeviceMemory)> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let buffer =
            unsafe { self.device.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None) }?;
        self.buffers.push(buffer);
        let needs = unsafe { self.device.get_buffer_memory_requirements(buffer) };
        let with = |flags: &vk::MemoryPropertyFlags| {
            let mut types = (0..).zip(self.vulkan.memory.memory_types_as_slice());
            types.find(|(index, ty)| needs.memory_type_bits >> index & 1 != 0 && ty.property_flags.contains(*flags))
        };
        let (index, _) = wanted.iter().find_map(with).ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
        let info = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index);
        let memory = unsafe { self.device.allocate_memory(&info, None) }?;
        self.memories.push(memory);
        unsafe { self.device.bind_buffer_memory(buffer, memory, 0) }?;
        Ok((buffer, memory))
    }

    fn stage(&mut self, contents: &[u8]) -> VkResult<Staged> {
        use vk::MemoryPropertyFlags as Memory;
        let (size, visible) = (contents.len() as u64, Memory::HOST_VISIBLE | Memory::HOST_COHERENT);
        let (device, _) = self.allocate(size, [Memory::DEVICE_LOCAL, Memory::empty()])?;
        let (host, memory) = self.allocate(size, [visible | Memory::HOST_CACHED, visible])?;
        let mapped = unsafe { self.device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty()) }?.cast::<u8>();
        // SAFETY: the mapping is new, and as long as `contents`.
        unsafe { mapped.copy_from_nonoverlapping(contents.as_ptr(), contents.len()) };
        Ok(Staged { device, host, mapped, region: [vk::BufferCopy::default().size(size)] })
    }

    fn bind(&mut self, infos: &[BindingInfo], staged: &[Staged]) -> VkResult<Vec<vk::DescriptorSet>> {
        if infos.is_empty() {
            return Ok(Vec::new());
        }
        let sizes = infos.iter().map(|info| vk::DescriptorPoolSize { ty: descriptor_type(info), descriptor_count: 1 });
        let sizes = Vec::from_iter(sizes);
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(self.set_layouts.len() as u32).pool_sizes(&sizes);
        self.descriptors = unsafe { self.device.create_descriptor_pool(&info, None) }?;
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.descriptors);
        let sets = unsafe { self.device.allocate_descriptor_sets(&info.set_layouts(&self.set_layouts)) }?;
        for (info, staged) in infos.iter().zip(staged) {
            let whole = [vk::DescriptorBufferInfo::default().buffer(staged.device).range(vk::WHOLE_SIZE)];
            let write = vk::WriteDescriptorSet::default().dst_set(sets[info.group as usize]).dst_binding(info.binding);
            let write = write.descriptor_type(descriptor_type(info)).buffer_info(&whole);
            unsafe { self.device.update_descriptor_sets(&[write], &[]) };
        }
        Ok(sets)
    }

    /// Uploads, dispatches between two timestamps, downloads, and waits.
    fn submit(
        &mut self,
        sets: &[vk::DescriptorSet],
        staged: &[Staged],
        written: impl Fn(usize) -> bool,
        [x, y, z]: [u32; 3],
        warm_up: u32,
    ) -> VkResult<()> {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let (device, compute) = (self.device, vk::PipelineBindPoint::COMPUTE);
        unsafe {
            let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.vulkan.family);
            self.commands = device.create_command_pool(&info, None)?;
            let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
            self.timestamps = device.create_query_pool(&info, None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(self.commands).command_buffer_count(1);
            let list = device.allocate_command_buffers(&info)?[0];
            let barrier = |before: Stage| {
                let memory = vk::MemoryBarrier::default().src_access_mask(Access::MEMORY_WRITE);
                let memory = memory.dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
                device.cmd_pipeline_barrier(list, Stage::ALL_COMMANDS, before, Default::default(), &[memory], &[], &[]);
            };
            let timestamp = |query: u32| {
                if self.vulkan.clock.is_some() {
                    device.cmd_write_timestamp(list, Stage::BOTTOM_OF_PIPE, self.timestamps, query);
                }
            };

            device.begin_command_buffer(list, &vk::CommandBufferBeginInfo::default())?;
            device.cmd_reset_query_pool(list, self.timestamps, 0, 2);
            let upload = || {
                staged
                    .iter()
                    .for_each(|staged| device.cmd_copy_buffer(list, staged.host, staged.device, &staged.region));
                barrier(Stage::COMPUTE_SHADER);
            };
            upload();
            device.cmd_bind_pipeline(list, compute, self.pipeline);
            if !sets.is_empty() {
                device.cmd_bind_descriptor_sets(list, compute, self.layout, 0, sets, &[]);
            }
            if warm_up > 0 {
                for _ in 0..warm_up {
                    device.cmd_dispatch(list, x, y, z);
                    barrier(Stage::ALL_COMMANDS);
                }
                upload();
            }
            timestamp(0);
            device.cmd_dispatch(list, x, y, z);
            timestamp(1);
            barrier(Stage::TRANSFER);
            for (_, staged) in staged.iter().enumerate().filter(|&(position, _)| written(position)) {
                device.cmd_copy_buffer(list, staged.device, staged.host, &staged.region);
            }
            barrier(Stage::HOST);
            device.end_command_buffer(list)?;
            let lists = [list];
            device.queue_submit(
                self.vulkan.queue,
                &[vk::SubmitInfo::default().command_buffers(&lists)],
                vk::Fence::null(),
            )?;
            device.queue_wait_idle(self.vulkan.queue)
        }
    }

    fn elapsed(&self) -> VkResult<Option<Duration>> {
        let Some((period, mask)) = self.vulkan.clock else { return Ok(None) };
        let (mut ticks, flags) = ([0u64; 2], vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT);
        unsafe { self.device.get_query_pool_results(self.timestamps, 0, &mut ticks, flags) }?;
        let nanoseconds = (ticks[1].wrapping_sub(ticks[0]) & mask) as f64 * f64::from(period);
        Ok(Some(Duration::from_nanos(nanoseconds as u64)))
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        let device = self.device;
        unsafe {
            // A lost device is idle too, and its objects must still be destroyed.
            device.device_wait_idle().unwrap_or(());
            device.destroy_command_pool(self.commands, None);
            device.destroy_query_pool(self.timestamps, None);
            device.destroy_descriptor_pool(self.descriptors, None);
            device.destroy_pipeline(self.pipeline, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_shader_module(self.shader, None);
            self.set_layouts.iter().for_each(|&layout| device.destroy_descriptor_set_layout(layout, None));
            self.buffers.iter().for_each(|&buffer| device.destroy_buffer(buffer, None));
            self.memories.iter().for_each(|&memory| device.free_memory(memory, None));
        }
    }
}
