//! Runs WGSL through wgpu, with only what a browser can give: standard features, and the adapter's limits.

mod textures;

use super::layout::{self, Constants};
use super::shader::handles::{Handle, is_written};
use super::shader::{self, Api, Resource};
use crate::runtime::driver::{Description, Mailbox, Opened, Outcome, lock, lost, out_of_memory};
use pollster::block_on;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::fmt::Display;
use std::num::NonZeroU64;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Duration;
use warpline_ir::Diagnostic;
use warpline_lower::reflection::{BindingInfo, BindingRole, KernelInfo};
use warpline_lower::{Artifact, Profile, Target};
use wgpu::{BufferUsages, Features};

const UNIFORM_BYTES: u64 = 64 << 10;
/// What is asked for, as far as the adapter has it. wgpu has its own names for the standard's tiers of texture formats.
const FEATURES: Features = Features::SHADER_F16
    .union(Features::SUBGROUP)
    .union(Features::IMMEDIATES)
    .union(Features::TIMESTAMP_QUERY)
    .union(Features::FLOAT32_FILTERABLE)
    .union(Features::BGRA8UNORM_STORAGE)
    .union(Features::EXTERNAL_TEXTURE)
    .union(Features::TEXTURE_FORMAT_16BIT_NORM)
    .union(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES);

/// The batch that is being recorded.
struct Recording {
    /// Dispatches in a row share a pass. It must end before the encoder does.
    pass: Option<wgpu::ComputePass<'static>>,
    encoder: wgpu::CommandEncoder,
}

pub struct WebGpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
    recording: Option<Recording>,
    in_flight: VecDeque<wgpu::SubmissionIndex>,
    /// The batch's uniform blocks, and the buffer that they are written to just before it runs.
    uniforms: (Vec<u8>, wgpu::Buffer),
    uniform_alignment: usize,
    timestamps: Option<(wgpu::QuerySet, wgpu::Buffer)>,
    depth_pipelines: FxHashMap<wgpu::TextureFormat, wgpu::RenderPipeline>,
    /// The first error that has not been looked at. wgpu would otherwise panic with it.
    error: Arc<Mutex<Option<wgpu::Error>>>,
    /// Why the device is lost.
    lost: Arc<OnceLock<String>>,
}

pub struct Pipeline {
    handle: wgpu::ComputePipeline,
    groups: Vec<wgpu::BindGroupLayout>,
}

fn failed(error: impl Display) -> Diagnostic {
    Diagnostic::error(format!("WebGPU failed: {error}"))
}

pub(super) fn open(mailbox: Mailbox) -> Opened {
    let (api, description) = connect()?;
    shader::open(api, description, mailbox)
}

/// There is one for the whole process. Destroying one unloads drivers, which other threads may be using.
static INSTANCE: LazyLock<wgpu::Instance> = LazyLock::new(|| {
    let mut instance = wgpu::InstanceDescriptor::new_without_display_handle();
    instance.flags = wgpu::InstanceFlags::empty();
    wgpu::Instance::new(instance.with_env())
});

fn connect() -> Outcome<(WebGpu, Description)> {
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let adapter = INSTANCE.request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() });
    let adapter = block_on(adapter).map_err(|_| {
        Diagnostic::error("found no WebGPU adapter")
            .help("install a Vulkan, Metal or Direct3D 12 driver, or run on the interpreter")
    })?;
    let features = adapter.features() & FEATURES;
    let request =
        wgpu::DeviceDescriptor { required_features: features, required_limits: adapter.limits(), ..Default::default() };
    let (device, queue) = block_on(adapter.request_device(&request)).map_err(failed)?;

    let (info, limits) = (adapter.get_info(), device.limits());
    let mut profile = Profile::baseline(Target::Wgsl);
    profile.f16 = features.contains(Features::SHADER_F16);
    profile.subgroups = features.contains(Features::SUBGROUP);
    profile.subgroup_size = Some(info.subgroup_min_size).filter(|&n| profile.subgroups && n == info.subgroup_max_size);
    profile.max_storage_buffers = limits.max_storage_buffers_per_shader_stage;
    profile.max_shared_bytes = limits.max_compute_workgroup_storage_size;
    let description = Description {
        name: info.name,
        index: 0,
        max_grid: [limits.max_compute_workgroups_per_dimension; 3],
        max_block: [
            limits.max_compute_workgroup_size_x,
            limits.max_compute_workgroup_size_y,
            limits.max_compute_workgroup_size_z,
        ],
        max_threads: limits.max_compute_invocations_per_workgroup,
        max_array_bytes: limits.max_buffer_size & !(shader::PADDING - 1),
        max_buffer_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
        max_uniform_bytes: limits.max_uniform_buffer_binding_size,
        max_uniform_buffers: limits.max_uniform_buffers_per_shader_stage,
        max_pushed_bytes: limits.max_immediate_size,
        max_groups: limits.max_bind_groups,
        binding_alignment: limits
            .min_storage_buffer_offset_alignment
            .max(limits.min_uniform_buffer_offset_alignment)
            .into(),
        subgroup_sizes: profile.subgroup_size.map(|size| size..=size),
        profile,
    };
    Ok((WebGpu::new(device, queue), description))
}

/// Blanks the two directives that Chromium needs and naga's parser refuses. Line numbers stay.
fn for_naga(source: &str) -> String {
    let refused = |line: &str| line == "enable subgroups;" || line == "diagnostic(off, subgroup_uniformity);";
    source.lines().flat_map(|line| [if refused(line.trim()) { "" } else { line }, "\n"]).collect()
}

fn buffer_type(info: &BindingInfo) -> wgpu::BindingType {
    let storage = wgpu::BufferBindingType::Storage { read_only: info.read_only };
    let ty = if info.role.is_uniform() { wgpu::BufferBindingType::Uniform } else { storage };
    wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None }
}

fn range_of<'a>(buffer: &'a wgpu::Buffer, Range { start, end }: &Range<u64>) -> wgpu::BindingResource<'a> {
    wgpu::BindingResource::Buffer(wgpu::BufferBinding { buffer, offset: *start, size: NonZeroU64::new(end - start) })
}

/// What has been made of a handle.
enum Made {
    View(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

fn new_buffer(device: &wgpu::Device, size: u64, usage: BufferUsages) -> wgpu::Buffer {
    let mapped_at_creation = usage.contains(BufferUsages::MAP_WRITE);
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation })
}

impl WebGpu {
    fn new(device: wgpu::Device, queue: wgpu::Queue) -> Self {
        let (error, lost) = (Arc::<Mutex<Option<wgpu::Error>>>::default(), Arc::<OnceLock<String>>::default());
        let (first, cause) = (error.clone(), lost.clone());
        device.on_uncaptured_error(Arc::new(move |error| _ = lock(&first).get_or_insert(error)));
        device.set_device_lost_callback(move |reason, message| _ = cause.set(format!("{reason:?} {message}")));
        let timestamps = device.features().contains(Features::TIMESTAMP_QUERY).then(|| {
            let set = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
            (
                device.create_query_set(&set),
                new_buffer(&device, 16, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            )
        });
        let uniforms = (Vec::new(), new_buffer(&device, UNIFORM_BYTES, BufferUsages::UNIFORM | BufferUsages::COPY_DST));
        let uniform_alignment = device.limits().min_uniform_buffer_offset_alignment as usize;
        let (recording, in_flight, depth_pipelines) = Default::default();
        Self {
            device,
            queue,
            recording,
            in_flight,
            uniforms,
            uniform_alignment,
            timestamps,
            depth_pipelines,
            error,
            lost,
        }
    }

    /// Yields what has just been made, unless wgpu has reported an error.
    fn checked<T>(&self, made: T) -> Outcome<T> {
        match (self.lost.get(), lock(&self.error).take()) {
            (Some(cause), _) => Err(lost(cause.trim_end()).into()),
            (_, Some(error)) => Err(failed(error).into()),
            _ => Ok(made),
        }
    }

    fn allocate(&self, bytes: u64, usage: BufferUsages) -> Outcome<wgpu::Buffer> {
        let buffer = new_buffer(&self.device, bytes, usage);
        if lock(&self.error).take_if(|error| matches!(error, wgpu::Error::OutOfMemory { .. })).is_some() {
            return Err(out_of_memory(bytes));
        }
        self.checked(buffer)
    }

    fn recording(&mut self) -> &mut Recording {
        let new = || Recording { pass: None, encoder: self.device.create_command_encoder(&Default::default()) };
        self.recording.get_or_insert_with(new)
    }

    /// The encoder, outside any pass.
    fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        let recording = self.recording();
        recording.pass = None;
        &mut recording.encoder
    }

    /// Finds room for a uniform block.
    fn uniform(&mut self, bytes: &[u8]) -> Outcome<(wgpu::Buffer, Range<u64>)> {
        let (offset, len) = (self.uniforms.0.len().next_multiple_of(self.uniform_alignment), bytes.len() as u64);
        if offset as u64 + len > UNIFORM_BYTES {
            let buffer = self.allocate(len, BufferUsages::UNIFORM | BufferUsages::COPY_DST)?;
            self.queue.write_buffer(&buffer, 0, bytes);
            return Ok((buffer, 0..len));
        }
        layout::write(&mut self.uniforms.0, offset, bytes);
        Ok((self.uniforms.1.clone(), offset as u64..offset as u64 + len))
    }

    fn bind(
        &mut self,
        pipeline: &Pipeline,
        kernel: &KernelInfo,
        resources: &[Resource<Self>],
        made: &[Made],
    ) -> Outcome<Vec<wgpu::BindGroup>> {
        let mut buffers = SmallVec::<[_; 8]>::new();
        for (info, resource) in kernel.bindings.iter().zip(resources) {
            match resource {
                Resource::Bytes(_) if info.role == BindingRole::PushConstants => {}
                Resource::Bytes(bytes) => buffers.push((info, self.uniform(bytes)?)),
                Resource::Buffer(buffer, range) => buffers.push((info, (buffer.clone(), range.clone()))),
            }
        }
        let groups = (0..).zip(&pipeline.groups).map(|(group, layout)| {
            let buffers =
                buffers.iter().map(|(info, (buffer, range))| (info.group, info.binding, range_of(buffer, range)));
            let handles = kernel.handles.iter().zip(made).map(|(info, made)| match made {
                Made::View(view) => (info.group, info.binding, wgpu::BindingResource::TextureView(view)),
                Made::Sampler(sampler) => (info.group, info.binding, wgpu::BindingResource::Sampler(sampler)),
            });
            let members = buffers.chain(handles).filter(|&(own, ..)| own == group);
            let entries =
                Vec::from_iter(members.map(|(_, binding, resource)| wgpu::BindGroupEntry { binding, resource }));
            self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
        });
        self.checked(groups.collect())
    }
}

impl Api for WebGpu {
    type Buffer = wgpu::Buffer;
    type Pipeline = Pipeline;
    type Download = wgpu::Buffer;

    const BINDS_DISJOINT_RANGES: bool = false;

    fn buffer(&mut self, bytes: u64) -> Outcome<wgpu::Buffer> {
        self.allocate(
            bytes,
            BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        )
    }

    /// The layout is spelt out, as an automatic one would drop a binding that the code never uses.
    fn pipeline(
        &mut self,
        code: &Artifact,
        kernel: &KernelInfo,
        constants: &Constants,
        handles: &[Handle<Self>],
    ) -> Outcome<Pipeline> {
        let types = handles.iter().map(|handle| textures::binding_type(handle, self.device.features()));
        let (types, visibility) = (types.collect::<Outcome<Vec<_>>>()?, wgpu::ShaderStages::COMPUTE);
        let groups = Vec::from_iter((0..layout::group_count(kernel)).map(|group| {
            let buffers = shader::buffers_in(kernel, group).map(|info| (info.binding, buffer_type(info)));
            let handles = kernel.handles.iter().zip(&types).filter(|(info, _)| info.group == group);
            let members = buffers.chain(handles.map(|(info, &ty)| (info.binding, ty)));
            let entries = Vec::from_iter(members.map(|(binding, ty)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility,
                ty,
                count: None,
            }));
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
        }));
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &Vec::from_iter(groups.iter().map(Some)),
            immediate_size: shader::pushed_bytes(kernel),
        });
        let source = wgpu::ShaderSource::Wgsl(for_naga(&String::from_utf8_lossy(&code.code)).into());
        let module = self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let constants = Vec::from_iter(constants.by_key.iter().map(|(key, value)| (key.as_str(), *value)));
        let handle = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&kernel.name),
            layout: Some(&layout),
            module: &module,
            entry_point: Some(&kernel.entry_point),
            compilation_options: wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() },
            cache: None,
        });
        self.checked(Pipeline { handle, groups })
    }

    /// The queue's own write would come before the whole batch.
    fn upload(&mut self, to: &wgpu::Buffer, offset: u64, bytes: &[u8]) -> Outcome {
        let staging = self.allocate(bytes.len() as u64, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?;
        staging.get_mapped_range_mut(..).map_err(failed)?.copy_from_slice(bytes);
        staging.unmap();
        self.copy(&staging, 0..staging.size(), to, offset)
    }

    fn download(&mut self, from: &wgpu::Buffer, range: Range<u64>) -> Outcome<wgpu::Buffer> {
        let staging = self.allocate(range.end - range.start, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        self.copy(from, range, &staging, 0)?;
        // A failure shows when the bytes are read.
        self.encoder().map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., drop);
        Ok(staging)
    }

    fn copy(&mut self, from: &wgpu::Buffer, range: Range<u64>, to: &wgpu::Buffer, offset: u64) -> Outcome {
        self.encoder().copy_buffer_to_buffer(from, range.start, to, offset, range.end - range.start);
        Ok(())
    }

    fn clear(&mut self, buffer: &wgpu::Buffer, range: Range<u64>) -> Outcome {
        self.encoder().clear_buffer(buffer, range.start, Some(range.end - range.start));
        Ok(())
    }

    fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        kernel: &KernelInfo,
        resources: &[Resource<Self>],
        handles: &[Handle<Self>],
        [x, y, z]: [u32; 3],
        timed: bool,
    ) -> Outcome<Option<wgpu::Buffer>> {
        let made = handles.iter().map(|handle| match handle {
            Handle::Image(image) => self.new_texture(image).map(Made::View),
            Handle::Sampler(sampler) => Ok(Made::Sampler(textures::new_sampler(&self.device, sampler))),
        });
        let made = made.collect::<Outcome<Vec<_>>>()?;
        let (groups, timestamps) =
            (self.bind(pipeline, kernel, resources, &made)?, self.timestamps.clone().filter(|_| timed));
        let timestamp_writes = timestamps.as_ref().map(|(query_set, _)| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        });
        let Recording { pass, encoder } = self.recording();
        pass.take_if(|_| timestamp_writes.is_some());
        let descriptor = wgpu::ComputePassDescriptor { label: None, timestamp_writes };
        let pass = pass.get_or_insert_with(|| encoder.begin_compute_pass(&descriptor).forget_lifetime());
        pass.set_pipeline(&pipeline.handle);
        (0..).zip(&groups).for_each(|(position, group)| pass.set_bind_group(position, group, &[]));
        for (info, resource) in kernel.bindings.iter().zip(resources) {
            if let (BindingRole::PushConstants, Resource::Bytes(bytes)) = (info.role, resource) {
                pass.set_immediates(0, bytes);
            }
        }
        pass.dispatch_workgroups(x, y, z);
        for (handle, made) in handles.iter().zip(&made) {
            if let (Handle::Image(image), Made::View(view)) = (handle, made)
                && is_written(image.kind)
            {
                self.copy_back(image, view);
            }
        }
        let Some((set, resolved)) = &timestamps else { return Ok(None) };
        self.encoder().resolve_query_set(set, 0..2, resolved, 0);
        self.download(resolved, 0..16).map(Some)
    }

    fn submit(&mut self) -> Outcome {
        let (blocks, buffer) = &mut self.uniforms;
        if !blocks.is_empty() {
            self.queue.write_buffer(buffer, 0, blocks);
            blocks.clear();
        }
        let commands = self.recording.take().map(|Recording { pass, encoder }| {
            drop(pass);
            encoder.finish()
        });
        let index = self.checked(self.queue.submit(commands))?.ok_or_else(|| lost("it refused a batch"))?;
        self.in_flight.push_back(index);
        Ok(())
    }

    fn retire(&mut self, timeout: Duration) -> Outcome<bool> {
        let (submission_index, timeout) =
            (self.in_flight.front().cloned(), Some(timeout).filter(|&it| it != Duration::MAX));
        // wgpu panics if it is here that it learns of the device's loss.
        match catch_unwind(AssertUnwindSafe(|| self.device.poll(wgpu::PollType::Wait { submission_index, timeout }))) {
            Ok(Err(wgpu::PollError::Timeout)) => self.checked(false),
            Ok(polled) => {
                self.checked(polled)?.map_err(failed)?;
                self.in_flight.pop_front();
                Ok(true)
            }
            Err(_) => self.checked(()).and(Err(lost("a wait for it failed").into())),
        }
    }

    fn read<T>(&self, download: wgpu::Buffer, visit: impl FnOnce(&[u8]) -> T) -> Outcome<T> {
        Ok(visit(&download.get_mapped_range(..).map_err(failed)?))
    }

    fn time_between(&self, [start, end]: [u64; 2]) -> Duration {
        Duration::from_nanos((end.saturating_sub(start) as f64 * f64::from(self.queue.get_timestamp_period())) as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_that_is_asked_of_a_lost_device_says_so() {
        let Ok((api, description)) = connect() else { return eprintln!("not run: there is no WebGPU adapter") };
        let device = api.device.clone();
        let (_, driver) = shader::open(api, description, Mailbox::default()).unwrap();
        let memory = driver.allocate(8).unwrap();
        device.destroy();
        device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        let outcomes = [
            memory.write(0, &[1; 8]),
            memory.read(0, &mut [0; 8]),
            driver.wait(Duration::MAX).map(drop),
            driver.allocate(8).map(drop),
        ];
        for outcome in outcomes {
            assert!(outcome.unwrap_err()[0].message.starts_with("the device is lost"));
        }
    }
}
