//! Vulkan's objects, each of which destroys itself, and keeps the device alive until then.
//!
//! Every `unsafe` block here passes handles that were made on this device, and structures that borrow what they point
//! to. A batch holds each object that it uses, so none is destroyed while the device needs it.

use super::{Instance, failed};
use crate::Texture;
use crate::gpu::layout::{self, Constants};
use crate::gpu::shader;
use crate::runtime::driver::{Outcome, lock, out_of_memory};
use ash::vk;
use gpu_allocator::vulkan::{Allocation, AllocationCreateDesc, AllocationScheme, Allocator, AllocatorCreateDesc};
use gpu_allocator::{AllocationError, AllocationSizes, MemoryLocation};
use std::ffi::CString;
use std::sync::{Arc, Mutex};
use warpline_ir::{Diagnostic, Diagnostics};
use warpline_lower::Artifact;
use warpline_lower::reflection::{BindingInfo, HandleInfo, KernelInfo};

/// Small buffers are cut from blocks of memory that grow from the first of these sizes to the second.
const BLOCK_BYTES: [u64; 2] = [4 << 20, 64 << 20];

pub struct Device {
    pub handle: ash::Device,
    pub physical: vk::PhysicalDevice,
    pub(super) instance: &'static Instance,
}

impl Drop for Device {
    fn drop(&mut self) {
        unsafe { self.handle.destroy_device(None) }
    }
}

pub struct Context {
    // Before the device, so that it frees its blocks first.
    allocator: Mutex<Allocator>,
    has_addresses: bool,
    pub device: Device,
}

fn not_allocated(error: AllocationError, bytes: u64) -> Diagnostics {
    match error {
        AllocationError::OutOfMemory => out_of_memory(bytes),
        error => Diagnostic::error(format!("Vulkan failed to allocate {bytes} bytes: {error}")).into(),
    }
}

impl Context {
    pub(super) fn new(
        instance: &'static Instance,
        physical_device: vk::PhysicalDevice,
        handle: ash::Device,
        has_addresses: bool,
    ) -> Outcome<Arc<Self>> {
        let [least, most] = BLOCK_BYTES;
        let sizes = AllocationSizes::new(least, least);
        let allocator = Allocator::new(&AllocatorCreateDesc {
            instance: instance.handle.clone(),
            device: handle.clone(),
            physical_device,
            debug_settings: Default::default(),
            buffer_device_address: has_addresses,
            allocation_sizes: sizes.with_max_device_memblock_size(most).with_max_host_memblock_size(most),
        });
        let device = Device { handle, physical: physical_device, instance };
        Ok(Arc::new(Self {
            allocator: Mutex::new(allocator.map_err(|error| not_allocated(error, 0))?),
            has_addresses,
            device,
        }))
    }

    pub fn allocate(
        &self,
        requirements: vk::MemoryRequirements,
        location: MemoryLocation,
        linear: bool,
    ) -> Outcome<Allocation> {
        let allocation_scheme = AllocationScheme::GpuAllocatorManaged;
        let request = AllocationCreateDesc { name: "", requirements, location, linear, allocation_scheme };
        lock(&self.allocator).allocate(&request).map_err(|error| not_allocated(error, requirements.size))
    }

    pub fn free(&self, memory: Allocation) {
        lock(&self.allocator).free(memory).unwrap_or(());
    }
}

pub struct Buffer {
    pub handle: vk::Buffer,
    pub size: u64,
    pub address: Option<u64>,
    memory: Allocation,
    context: Arc<Context>,
}

impl Buffer {
    pub fn new(context: &Arc<Context>, size: u64, location: MemoryLocation) -> Outcome<Arc<Self>> {
        use vk::BufferUsageFlags as Usage;
        let device = &context.device.handle;
        let usage = Usage::STORAGE_BUFFER | Usage::UNIFORM_BUFFER | Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
        let usage = if context.has_addresses { usage | Usage::SHADER_DEVICE_ADDRESS } else { usage };
        let handle = unsafe { device.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None) };
        let handle = handle.map_err(|error| match error {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => out_of_memory(size),
            error => failed(error),
        })?;
        let mut buffer = Self { handle, size, address: None, memory: Allocation::default(), context: context.clone() };
        buffer.memory = context.allocate(unsafe { device.get_buffer_memory_requirements(handle) }, location, true)?;
        unsafe { device.bind_buffer_memory(handle, buffer.memory.memory(), buffer.memory.offset()) }.map_err(failed)?;
        let info = vk::BufferDeviceAddressInfo::default().buffer(handle);
        buffer.address = context.has_addresses.then(|| unsafe { device.get_buffer_device_address(&info) });
        Ok(Arc::new(buffer))
    }

    /// The contents of a buffer that the host can reach, and that no unfinished batch writes.
    pub fn contents(&self) -> &[u8] {
        &self.memory.mapped_slice().expect("the buffer is mapped")[..self.size as usize]
    }

    /// Writes bytes of a buffer that the host can reach. Nothing else may be using those.
    pub unsafe fn write(&self, offset: u64, bytes: &[u8]) {
        assert!(offset + bytes.len() as u64 <= self.size);
        let start = self.memory.mapped_ptr().expect("the buffer is mapped").as_ptr().cast::<u8>();
        unsafe { start.add(offset as usize).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        unsafe { self.context.device.handle.destroy_buffer(self.handle, None) };
        self.context.free(std::mem::take(&mut self.memory));
    }
}

pub fn descriptor_type(info: &BindingInfo) -> vk::DescriptorType {
    if info.role.is_uniform() { vk::DescriptorType::UNIFORM_BUFFER } else { vk::DescriptorType::STORAGE_BUFFER }
}

/// Each descriptor among a kernel's handles: its type, and the positions of its texture and of its sampler.
pub fn handle_descriptors(
    kernel: &KernelInfo,
) -> impl Iterator<Item = (&HandleInfo, vk::DescriptorType, [Option<usize>; 2])> {
    let texture = |info: &HandleInfo| Texture::taken_by(&kernel.params[info.param as usize]);
    kernel.handles.iter().enumerate().filter_map(move |(position, info)| {
        let is_partner = |other: &HandleInfo| {
            (other.group, other.binding) == (info.group, info.binding) && other.param != info.param
        };
        Some(match (texture(info), kernel.handles.iter().position(is_partner)) {
            (Some((ty, _)), None) if ty.storage => (info, vk::DescriptorType::STORAGE_IMAGE, [Some(position), None]),
            (Some(_), None) => (info, vk::DescriptorType::SAMPLED_IMAGE, [Some(position), None]),
            (Some(_), sampler) => (info, vk::DescriptorType::COMBINED_IMAGE_SAMPLER, [Some(position), sampler]),
            (None, None) => (info, vk::DescriptorType::SAMPLER, [None, Some(position)]),
            (None, Some(_)) => return None,
        })
    })
}

/// Null handles are those not made yet; destroying one does nothing.
pub struct Pipeline {
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub set_layouts: Vec<vk::DescriptorSetLayout>,
    context: Arc<Context>,
}

impl Pipeline {
    pub fn new(
        context: &Arc<Context>,
        code: &Artifact,
        kernel: &KernelInfo,
        constants: &Constants,
        subgroup_size: Option<u32>,
    ) -> Outcome<Arc<Self>> {
        let words = ash::util::read_spv(&mut std::io::Cursor::new(&code.code))
            .map_err(|error| Diagnostic::error(format!("the code is not SPIR-V: {error}")))?;
        let (handle, layout, set_layouts) = Default::default();
        let mut pipeline = Self { handle, layout, set_layouts, context: context.clone() };
        pipeline.make_layout(kernel).map_err(failed)?;
        pipeline.compile(&words, kernel, &constants.by_id, subgroup_size).map_err(failed)?;
        Ok(Arc::new(pipeline))
    }

    fn make_layout(&mut self, kernel: &KernelInfo) -> Result<(), vk::Result> {
        let device = &self.context.device.handle;
        for group in 0..layout::group_count(kernel) {
            let buffers = shader::buffers_in(kernel, group).map(|info| (info.binding, descriptor_type(info)));
            let handles = handle_descriptors(kernel).filter(|(info, ..)| info.group == group);
            let members = buffers.chain(handles.map(|(info, ty, _)| (info.binding, ty))).map(|(binding, ty)| {
                let member = vk::DescriptorSetLayoutBinding::default().binding(binding).descriptor_count(1);
                member.descriptor_type(ty).stage_flags(vk::ShaderStageFlags::COMPUTE)
            });
            let members = Vec::from_iter(members);
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&members);
            self.set_layouts.push(unsafe { device.create_descriptor_set_layout(&info, None) }?);
        }
        let (size, stage_flags) = (shader::pushed_bytes(kernel), vk::ShaderStageFlags::COMPUTE);
        let pushed = (size > 0).then_some(vk::PushConstantRange { stage_flags, offset: 0, size });
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&self.set_layouts);
        let info = info.push_constant_ranges(pushed.as_slice());
        self.layout = unsafe { device.create_pipeline_layout(&info, None) }?;
        Ok(())
    }

    fn compile(
        &mut self,
        code: &[u32],
        kernel: &KernelInfo,
        constants: &[(u32, u32)],
        subgroup_size: Option<u32>,
    ) -> Result<(), vk::Result> {
        let device = &self.context.device.handle;
        let entries = (0..).step_by(4).zip(constants);
        let entries =
            entries.map(|(offset, &(constant_id, _))| vk::SpecializationMapEntry { constant_id, offset, size: 4 });
        let entries = Vec::from_iter(entries);
        let values = Vec::from_iter(constants.iter().flat_map(|(_, value)| value.to_ne_bytes()));
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&values);
        let name = CString::new(kernel.entry_point.as_str()).map_err(|_| vk::Result::ERROR_UNKNOWN)?;
        let shader = unsafe { device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) }?;
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(vk::ShaderStageFlags::COMPUTE);
        let stage = stage.module(shader).name(&name).specialization_info(&constants);
        let mut required = subgroup_size
            .map(|size| vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(size));
        let stage = required.iter_mut().fold(stage, vk::PipelineShaderStageCreateInfo::push_next);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(self.layout);
        let made = unsafe { device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None) };
        unsafe { device.destroy_shader_module(shader, None) };
        self.handle = made.map_err(|(_, error)| error)?[0];
        Ok(())
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let device = &self.context.device.handle;
        unsafe {
            device.destroy_pipeline(self.handle, None);
            device.destroy_pipeline_layout(self.layout, None);
            self.set_layouts.iter().for_each(|&layout| device.destroy_descriptor_set_layout(layout, None));
        }
    }
}
