//! Records and submits commands. Arrays are in the device's own memory, and reach the host through staging buffers.
//!
//! Every `unsafe` block here records into a batch that has begun, with handles that the batch keeps alive.

use super::batch::Batch;
use super::failed;
use super::images::{self, Image, Sampler};
use super::objects::{Buffer, Context, Pipeline, descriptor_type, handle_descriptors};
use crate::gpu::layout::Constants;
use crate::gpu::shader::handles::{Handle, is_written};
use crate::gpu::shader::{Api, Resource};
use crate::runtime::driver::{Outcome, lost};
use ash::vk::{self, PipelineStageFlags as Stage};
use gpu_allocator::MemoryLocation;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;
use warpline_lower::Artifact;
use warpline_lower::reflection::{BindingRole, KernelInfo};

/// A queue's clock.
#[derive(Clone, Copy)]
pub struct Clock {
    /// Nanoseconds in a tick.
    pub period: f32,
    /// The bits of a timestamp that count.
    pub mask: u64,
}

/// A handle's image, or its sampler.
type Made = (Option<Arc<Image>>, vk::Sampler);

pub struct Vulkan {
    context: Arc<Context>,
    queue: vk::Queue,
    family: u32,
    clock: Option<Clock>,
    timestamps: vk::QueryPool,
    /// The subgroup size that the profile promises, if pipelines can ask for a size.
    chosen_subgroup_size: Option<u32>,
    recording: Option<Batch>,
    in_flight: VecDeque<Batch>,
    idle: Vec<Batch>,
}

impl Vulkan {
    pub fn new(
        context: Arc<Context>,
        family: u32,
        clock: Option<Clock>,
        chosen_subgroup_size: Option<u32>,
    ) -> Outcome<Self> {
        let device = &context.device.handle;
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::TIMESTAMP).query_count(2);
        let timestamps = unsafe { device.create_query_pool(&info, None) }.map_err(failed)?;
        let queue = unsafe { device.get_device_queue(family, 0) };
        let (recording, in_flight, idle) = Default::default();
        Ok(Self { context, queue, family, clock, timestamps, chosen_subgroup_size, recording, in_flight, idle })
    }

    fn batch(&mut self) -> Outcome<(&ash::Device, &mut Batch)> {
        let batch = match self.recording.take() {
            Some(batch) => batch,
            None => {
                let batch = self.idle.pop().map_or_else(|| Batch::new(&self.context, self.family), Ok);
                batch.and_then(|mut batch| batch.begin().map(|()| batch)).map_err(failed)?
            }
        };
        Ok((&self.context.device.handle, self.recording.insert(batch)))
    }

    /// Cached memory of the host serves both ways, and leaves the device's alone.
    fn staging(&self, bytes: u64) -> Outcome<Arc<Buffer>> {
        Buffer::new(&self.context, bytes, MemoryLocation::GpuToCpu)
    }

    /// Makes what a descriptor needs of a handle. An image is filled.
    fn make(&mut self, handle: &Handle<Self>) -> Outcome<Made> {
        match handle {
            Handle::Image(source) => {
                let image = Image::new(&self.context, source)?;
                image.fill(self.batch()?.1, source);
                Ok((Some(image), vk::Sampler::null()))
            }
            Handle::Sampler(sampler) => {
                let sampler = Sampler::new(&self.context, sampler)?;
                self.batch()?.1.keep(&sampler);
                Ok((None, sampler.handle))
            }
        }
    }

    fn bind(
        &mut self,
        pipeline: &Arc<Pipeline>,
        kernel: &KernelInfo,
        resources: &[Resource<Self>],
        made: &[Made],
    ) -> Outcome {
        let ((device, batch), compute) = (self.batch()?, vk::PipelineBindPoint::COMPUTE);
        batch.keep(pipeline);
        unsafe { device.cmd_bind_pipeline(batch.commands, compute, pipeline.handle) };
        let mut buffers = SmallVec::<[_; 8]>::new();
        for (info, resource) in kernel.bindings.iter().zip(resources) {
            match resource {
                Resource::Bytes(bytes) if info.role == BindingRole::PushConstants => unsafe {
                    device.cmd_push_constants(batch.commands, pipeline.layout, vk::ShaderStageFlags::COMPUTE, 0, bytes);
                },
                Resource::Bytes(bytes) => buffers.push((info, [batch.uniform(bytes)?])),
                Resource::Buffer(buffer, Range { start, end }) => {
                    let (buffer, offset, range) = (batch.buffer(buffer), *start, end - start);
                    buffers.push((info, [vk::DescriptorBufferInfo { buffer, offset, range }]));
                }
            }
        }
        if pipeline.set_layouts.is_empty() {
            return Ok(());
        }
        let sets = batch.sets(pipeline, (resources.len() + made.len()) as u32)?;
        let handles = Vec::from_iter(handle_descriptors(kernel).map(|(info, ty, [texture, sampler])| {
            let image_view = texture.and_then(|it| made[it].0.as_ref()).map_or(Default::default(), |image| image.view);
            let sampler = sampler.map_or(Default::default(), |it| made[it].1);
            (info, ty, [vk::DescriptorImageInfo { sampler, image_view, image_layout: images::LAYOUT }])
        }));
        let write = |group: u32, binding, ty| {
            vk::WriteDescriptorSet::default().dst_set(sets[group as usize]).dst_binding(binding).descriptor_type(ty)
        };
        let buffers =
            buffers.iter().map(|(info, it)| write(info.group, info.binding, descriptor_type(info)).buffer_info(it));
        let handles = handles.iter().map(|(info, ty, it)| write(info.group, info.binding, *ty).image_info(it));
        let writes = SmallVec::<[_; 8]>::from_iter(buffers.chain(handles));
        unsafe {
            device.update_descriptor_sets(&writes, &[]);
            device.cmd_bind_descriptor_sets(batch.commands, compute, pipeline.layout, 0, &sets, &[]);
        }
        Ok(())
    }
}

impl Api for Vulkan {
    type Buffer = Arc<Buffer>;
    type Pipeline = Arc<Pipeline>;
    type Download = Arc<Buffer>;

    const BINDS_DISJOINT_RANGES: bool = true;

    fn buffer(&mut self, bytes: u64) -> Outcome<Self::Buffer> {
        let buffer = Buffer::new(&self.context, bytes, MemoryLocation::GpuOnly)?;
        self.clear(&buffer, 0..bytes).map(|()| buffer)
    }

    fn address(buffer: &Self::Buffer) -> Option<u64> {
        buffer.address
    }

    fn pipeline(
        &mut self,
        code: &Artifact,
        kernel: &KernelInfo,
        constants: &Constants,
        _: &[Handle<Self>],
    ) -> Outcome<Self::Pipeline> {
        let subgroup_size = self.chosen_subgroup_size.map(|chosen| kernel.subgroup_size.unwrap_or(chosen));
        Pipeline::new(&self.context, code, kernel, constants, subgroup_size)
    }

    fn upload(&mut self, to: &Self::Buffer, offset: u64, bytes: &[u8]) -> Outcome {
        let staging = self.staging(bytes.len() as u64)?;
        // SAFETY: the buffer is new.
        unsafe { staging.write(0, bytes) };
        self.copy(&staging, 0..staging.size, to, offset)
    }

    fn download(&mut self, from: &Self::Buffer, range: Range<u64>) -> Outcome<Self::Download> {
        let staging = self.staging(range.end - range.start)?;
        self.copy(from, range, &staging, 0)?;
        self.batch()?.1.barrier(Stage::HOST);
        Ok(staging)
    }

    fn copy(&mut self, from: &Self::Buffer, range: Range<u64>, to: &Self::Buffer, offset: u64) -> Outcome {
        let (device, batch) = self.batch()?;
        let region = vk::BufferCopy { src_offset: range.start, dst_offset: offset, size: range.end - range.start };
        unsafe { device.cmd_copy_buffer(batch.commands, batch.buffer(from), batch.buffer(to), &[region]) };
        batch.barrier(Stage::empty());
        Ok(())
    }

    fn clear(&mut self, buffer: &Self::Buffer, range: Range<u64>) -> Outcome {
        let (device, batch) = self.batch()?;
        unsafe {
            device.cmd_fill_buffer(batch.commands, batch.buffer(buffer), range.start, range.end - range.start, 0)
        };
        batch.barrier(Stage::empty());
        Ok(())
    }

    fn dispatch(
        &mut self,
        pipeline: &Self::Pipeline,
        kernel: &KernelInfo,
        resources: &[Resource<Self>],
        handles: &[Handle<Self>],
        [x, y, z]: [u32; 3],
        timed: bool,
    ) -> Outcome<Option<Self::Download>> {
        let made = handles.iter().map(|handle| self.make(handle)).collect::<Outcome<Vec<_>>>()?;
        self.bind(pipeline, kernel, resources, &made)?;
        let (ticks, pool) = (self.clock.filter(|_| timed).map(|_| self.staging(16)).transpose()?, self.timestamps);
        let (device, batch) = self.batch()?;
        let commands = batch.commands;
        unsafe {
            if ticks.is_some() {
                device.cmd_reset_query_pool(commands, pool, 0, 2);
                device.cmd_write_timestamp(commands, Stage::BOTTOM_OF_PIPE, pool, 0);
            }
            device.cmd_dispatch(commands, x, y, z);
            if let Some(ticks) = &ticks {
                let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WAIT;
                device.cmd_write_timestamp(commands, Stage::BOTTOM_OF_PIPE, pool, 1);
                device.cmd_copy_query_pool_results(commands, pool, 0, 2, batch.buffer(ticks), 0, 8, flags);
            }
        }
        batch.barrier(if ticks.is_some() { Stage::HOST } else { Stage::empty() });
        for (handle, (image, _)) in handles.iter().zip(&made) {
            if let (Handle::Image(to), Some(image)) = (handle, image)
                && is_written(to.kind)
            {
                image.copy_back(batch, to);
            }
        }
        Ok(ticks)
    }

    fn submit(&mut self) -> Outcome {
        let Some(batch) = self.recording.take() else { unreachable!("the batch is not empty") };
        let (device, commands) = (&self.context.device.handle, [batch.commands]);
        let info = vk::SubmitInfo::default().command_buffers(&commands);
        unsafe {
            device
                .end_command_buffer(batch.commands)
                .and_then(|()| device.queue_submit(self.queue, &[info], batch.fence))
        }
        .map_err(lost)?;
        self.in_flight.push_back(batch);
        Ok(())
    }

    fn retire(&mut self, timeout: Duration) -> Outcome<bool> {
        let nanoseconds = u64::try_from(timeout.as_nanos()).unwrap_or(u64::MAX);
        match unsafe { self.context.device.handle.wait_for_fences(&[self.in_flight[0].fence], true, nanoseconds) } {
            Err(vk::Result::TIMEOUT) => return Ok(false),
            waited => waited.and_then(|()| self.in_flight[0].reset()).map_err(lost)?,
        }
        self.idle.extend(self.in_flight.pop_front());
        Ok(true)
    }

    fn read<T>(&self, download: Self::Download, visit: impl FnOnce(&[u8]) -> T) -> Outcome<T> {
        Ok(visit(download.contents()))
    }

    fn time_between(&self, [start, end]: [u64; 2]) -> Duration {
        let nanoseconds = |Clock { period, mask }| (end.wrapping_sub(start) & mask) as f64 * f64::from(period);
        Duration::from_nanos(self.clock.map_or(0.0, nanoseconds) as u64)
    }
}

impl Drop for Vulkan {
    fn drop(&mut self) {
        let device = &self.context.device.handle;
        unsafe {
            // A lost device is idle too, and its objects must still be destroyed.
            device.device_wait_idle().unwrap_or(());
            device.destroy_query_pool(self.timestamps, None);
        }
    }
}
