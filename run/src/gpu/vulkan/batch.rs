//! A command buffer, and all that its commands need. It is used again once the device has finished it.
//!
//! Every `unsafe` block here passes handles that were made on this device, and structures that borrow what they point
//! to. The queue's lock keeps other threads from the batch's pools.

use super::failed;
use super::objects::{Buffer, Context, Pipeline};
use crate::runtime::driver::Outcome;
use ash::{prelude::VkResult, vk};
use gpu_allocator::MemoryLocation;
use std::any::Any;
use std::sync::Arc;

const UNIFORM_BYTES: u64 = 32 << 10;
/// No device asks for more alignment of a uniform block than this.
const UNIFORM_ALIGNMENT: u64 = 256;
/// The sets in a pool, and its descriptors of each type beyond those of the dispatch that it is made for.
const POOL_SIZE: u32 = 256;
const DESCRIPTOR_TYPES: &[vk::DescriptorType] = &[
    vk::DescriptorType::STORAGE_BUFFER,
    vk::DescriptorType::UNIFORM_BUFFER,
    vk::DescriptorType::SAMPLED_IMAGE,
    vk::DescriptorType::STORAGE_IMAGE,
    vk::DescriptorType::SAMPLER,
    vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
];

/// Null handles are those not made yet; destroying one does nothing.
pub struct Batch {
    pub commands: vk::CommandBuffer,
    pub fence: vk::Fence,
    pool: vk::CommandPool,
    /// The last may have room.
    descriptors: Vec<vk::DescriptorPool>,
    /// A buffer of uniform blocks, and how much of it is taken.
    uniforms: Option<(Arc<Buffer>, u64)>,
    used: Vec<Arc<dyn Any + Send + Sync>>,
    context: Arc<Context>,
}

impl Batch {
    pub fn new(context: &Arc<Context>, family: u32) -> VkResult<Self> {
        let (commands, fence, pool, descriptors, uniforms, used) = Default::default();
        let mut batch = Self { commands, fence, pool, descriptors, uniforms, used, context: context.clone() };
        let device = &context.device.handle;
        unsafe {
            batch.fence = device.create_fence(&Default::default(), None)?;
            batch.pool =
                device.create_command_pool(&vk::CommandPoolCreateInfo::default().queue_family_index(family), None)?;
            let info = vk::CommandBufferAllocateInfo::default().command_pool(batch.pool).command_buffer_count(1);
            batch.commands = device.allocate_command_buffers(&info)?[0];
        }
        Ok(batch)
    }

    pub fn begin(&mut self) -> VkResult<()> {
        let info = vk::CommandBufferBeginInfo::default().flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        unsafe { self.context.device.handle.begin_command_buffer(self.commands, &info) }
    }

    /// Lets go of all that a finished batch has used.
    pub fn reset(&mut self) -> VkResult<()> {
        let device = &self.context.device.handle;
        unsafe {
            device.reset_fences(&[self.fence])?;
            device.reset_command_pool(self.pool, Default::default())?;
            let last = self.descriptors.len().saturating_sub(1);
            self.descriptors.drain(..last).for_each(|pool| device.destroy_descriptor_pool(pool, None));
            self.descriptors.iter().try_for_each(|&pool| device.reset_descriptor_pool(pool, Default::default()))?;
        }
        self.uniforms.iter_mut().for_each(|(_, taken)| *taken = 0);
        self.used.clear();
        Ok(())
    }

    /// Keeps an object alive until the batch has finished.
    pub fn keep(&mut self, object: &Arc<impl Any + Send + Sync>) {
        self.used.push(object.clone());
    }

    /// The handle of a buffer, which is kept.
    pub fn buffer(&mut self, buffer: &Arc<Buffer>) -> vk::Buffer {
        self.keep(buffer);
        buffer.handle
    }

    /// Makes what the commands so far write visible to later commands, and to `reader`.
    pub fn barrier(&self, reader: vk::PipelineStageFlags) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let memory = vk::MemoryBarrier::default().src_access_mask(Access::MEMORY_WRITE);
        let memory = [memory.dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE)];
        let (device, stages) = (&self.context.device.handle, Stage::COMPUTE_SHADER | Stage::TRANSFER);
        unsafe {
            device.cmd_pipeline_barrier(self.commands, stages, stages | reader, Default::default(), &memory, &[], &[])
        };
    }

    /// Finds room for a uniform block.
    pub fn uniform(&mut self, bytes: &[u8]) -> Outcome<vk::DescriptorBufferInfo> {
        let range = bytes.len() as u64;
        let (buffer, offset) = match self.uniforms.take() {
            Some((buffer, taken)) if taken + range <= buffer.size => (buffer, taken),
            _ => (Buffer::new(&self.context, range.max(UNIFORM_BYTES), MemoryLocation::CpuToGpu)?, 0),
        };
        // SAFETY: only this batch uses the buffer, and it has not been submitted.
        unsafe { buffer.write(offset, bytes) };
        let info = vk::DescriptorBufferInfo { buffer: self.buffer(&buffer), offset, range };
        self.uniforms = Some((buffer, (offset + range).next_multiple_of(UNIFORM_ALIGNMENT)));
        Ok(info)
    }

    /// Descriptor sets for a pipeline that has this many bindings.
    pub fn sets(&mut self, pipeline: &Pipeline, bindings: u32) -> Outcome<Vec<vk::DescriptorSet>> {
        let device = &self.context.device.handle;
        let allocate = |pool| {
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
            unsafe { device.allocate_descriptor_sets(&info.set_layouts(&pipeline.set_layouts)) }
        };
        if let Some(Ok(sets)) = self.descriptors.last().map(|&pool| allocate(pool)) {
            return Ok(sets);
        }
        let descriptor_count = POOL_SIZE + bindings;
        let sizes = Vec::from_iter(DESCRIPTOR_TYPES.iter().map(|&ty| vk::DescriptorPoolSize { ty, descriptor_count }));
        let max_sets = POOL_SIZE + pipeline.set_layouts.len() as u32;
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(max_sets).pool_sizes(&sizes);
        let pool = unsafe { device.create_descriptor_pool(&info, None) }.map_err(failed)?;
        self.descriptors.push(pool);
        allocate(pool).map_err(failed)
    }
}

impl Drop for Batch {
    fn drop(&mut self) {
        let device = &self.context.device.handle;
        unsafe {
            device.destroy_command_pool(self.pool, None);
            device.destroy_fence(self.fence, None);
            self.descriptors.iter().for_each(|&pool| device.destroy_descriptor_pool(pool, None));
        }
    }
}
