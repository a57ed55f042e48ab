//! Runs WGSL through wgpu, with only what a browser would give: standard features, and the adapter's limits.

use super::{Bindings, Description, Driver, Opened, check};
use crate::Launch;
use pollster::block_on;
use std::{fmt::Display, sync::mpsc, time::Duration};
use warpline_ir::{Diagnostic, Diagnostics};
use warpline_lower::reflection::BindingInfo;
use warpline_lower::{Artifact, Profile, Target};
use wgpu::{BufferUsages, ErrorFilter, Features};

struct WebGpu {
    device: wgpu::Device,
    queue: wgpu::Queue,
}

fn failed(error: impl Display) -> Diagnostic {
    Diagnostic::error(format!("WebGPU failed: {error}"))
}

pub(super) fn open() -> Opened {
    let mut instance = wgpu::InstanceDescriptor::new_without_display_handle();
    instance.flags = wgpu::InstanceFlags::empty();
    let instance = wgpu::Instance::new(instance.with_env());
    let power_preference = wgpu::PowerPreference::HighPerformance;
    let adapter = instance.request_adapter(&wgpu::RequestAdapterOptions { power_preference, ..Default::default() });
    let adapter = block_on(adapter).map_err(|_| {
        Diagnostic::error("found no WebGPU adapter")
            .help("install a Vulkan, Metal or Direct3D 12 driver, or run on the interpreter")
    })?;
    let features = adapter.features() & (Features::SHADER_F16 | Features::SUBGROUP | Features::TIMESTAMP_QUERY);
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
        max_grid: [limits.max_compute_workgroups_per_dimension; 3],
        max_block: [
            limits.max_compute_workgroup_size_x,
            limits.max_compute_workgroup_size_y,
            limits.max_compute_workgroup_size_z,
        ],
        max_threads: limits.max_compute_invocations_per_workgroup,
        max_buffer_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size),
        max_uniform_bytes: limits.max_uniform_buffer_binding_size,
        max_uniform_buffers: limits.max_uniform_buffers_per_shader_stage,
        max_groups: limits.max_bind_groups,
        subgroup_sizes: profile.subgroup_size.map(|size| size..=size),
        profile,
    };
    Ok((description, Box::new(WebGpu { device, queue })))
}

/// Blanks the two directives that Chromium needs and naga's parser refuses. Line numbers stay.
fn for_naga(source: &str) -> String {
    let refused = |line: &str| line == "enable subgroups;" || line == "diagnostic(off, subgroup_uniformity);";
    source.lines().flat_map(|line| [if refused(line.trim()) { "" } else { line }, "\n"]).collect()
}

fn layout_entry(info: &BindingInfo) -> wgpu::BindGroupLayoutEntry {
    let storage = wgpu::BufferBindingType::Storage { read_only: info.read_only };
    let ty = if info.role.is_uniform() { wgpu::BufferBindingType::Uniform } else { storage };
    wgpu::BindGroupLayoutEntry {
        binding: info.binding,
        visibility: wgpu::ShaderStages::COMPUTE,
        ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
        count: None,
    }
}

impl Driver for WebGpu {
    fn launch(&mut self, device: &Description, artifact: &Artifact, launch: &mut Launch) -> Result<(), Diagnostics> {
        let mut bindings = Bindings::new(&artifact.reflection, launch)?;
        check::bindings(device, &bindings)?;
        let source = for_naga(&String::from_utf8_lossy(&artifact.code));
        let pipeline = self.catching(|| self.pipeline(&source, &bindings))?;
        launch.elapsed = self.catching(|| self.dispatch(&pipeline, &mut bindings, launch.grid))??;
        bindings.finish(launch)
    }
}

impl WebGpu {
    /// Runs `action`, and returns the first error that wgpu would otherwise panic with.
    fn catching<T>(&self, action: impl FnOnce() -> T) -> Result<T, Diagnostic> {
        let filters = [ErrorFilter::Internal, ErrorFilter::OutOfMemory, ErrorFilter::Validation];
        let scopes = filters.map(|filter| self.device.push_error_scope(filter));
        let value = action();
        let errors = Vec::from_iter(scopes.into_iter().rev().filter_map(|scope| block_on(scope.pop())));
        errors.first().map_or(Ok(value), |error| Err(failed(error)))
    }

    /// The layout is spelt out, as an automatic one would drop a binding that the code never uses.
    fn pipeline(&self, source: &str, bindings: &Bindings<'_>) -> wgpu::ComputePipeline {
        let infos = &bindings.kernel.bindings;
        let groups = Vec::from_iter((0..bindings.group_count()).map(|group| {
            let entries = Vec::from_iter(infos.iter().filter(|info| info.group == group).map(layout_entry));
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
        }));
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &Vec::from_iter(groups.iter().map(Some)),
            ..Default::default()
        });
        let source = wgpu::ShaderSource::Wgsl(source.into());
        let module = self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let constants = Vec::from_iter(bindings.overrides.iter().map(|(key, value)| (key.as_str(), *value)));
        self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&bindings.kernel.name),
            layout: Some(&layout),
            module: &module,
            entry_point: Some(&bindings.kernel.entry_point),
            compilation_options: wgpu::PipelineCompilationOptions { constants: &constants, ..Default::default() },
            cache: None,
        })
    }

    fn buffer(&self, size: u64, usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    }

    fn dispatch(
        &self,
        pipeline: &wgpu::ComputePipeline,
        bindings: &mut Bindings<'_>,
        [x, y, z]: [u32; 3],
    ) -> Result<Option<Duration>, Diagnostic> {
        let infos = &bindings.kernel.bindings;
        let buffers = Vec::from_iter(infos.iter().zip(&bindings.contents).map(|(info, contents)| {
            let usage = if info.role.is_uniform() { BufferUsages::UNIFORM } else { BufferUsages::STORAGE };
            let buffer = self.buffer(contents.len() as u64, usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST);
            self.queue.write_buffer(&buffer, 0, contents);
            buffer
        }));
        let timestamps = self.device.features().contains(Features::TIMESTAMP_QUERY).then(|| {
            let ty = wgpu::QueryType::Timestamp;
            self.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count: 2 })
        });

        let mut encoder = self.device.create_command_encoder(&Default::default());
        let timestamp_writes = timestamps.as_ref().map(|query_set| wgpu::ComputePassTimestampWrites {
            query_set,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        });
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        pass.set_pipeline(pipeline);
        for group in 0..bindings.group_count() {
            let members = infos.iter().zip(&buffers).filter(|(info, _)| info.group == group);
            let entries = Vec::from_iter(members.map(|(info, buffer)| wgpu::BindGroupEntry {
                binding: info.binding,
                resource: buffer.as_entire_binding(),
            }));
            let layout = &pipeline.get_bind_group_layout(group);
            let bound =
                self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
            pass.set_bind_group(group, &bound, &[]);
        }
        pass.dispatch_workgroups(x, y, z);
        drop(pass);
        let resolved = timestamps.map(|timestamps| {
            let buffer = self.buffer(16, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC);
            encoder.resolve_query_set(&timestamps, 0..2, &buffer, 0);
            buffer
        });
        self.queue.submit([encoder.finish()]);

        for ((info, buffer), contents) in infos.iter().zip(&buffers).zip(&mut bindings.contents) {
            if !info.read_only && !info.role.is_uniform() {
                self.download(buffer, contents)?;
            }
        }
        let Some(resolved) = resolved else { return Ok(None) };
        let mut ticks = [[0; 8]; 2];
        self.download(&resolved, ticks.as_flattened_mut())?;
        let [start, end] = ticks.map(u64::from_le_bytes);
        let nanoseconds = end.saturating_sub(start) as f64 * f64::from(self.queue.get_timestamp_period());
        Ok(Some(Duration::from_nanos(nanoseconds as u64)))
    }

    fn download(&self, buffer: &wgpu::Buffer, contents: &mut [u8]) -> Result<(), Diagnostic> {
        let staging = self.buffer(buffer.size(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, buffer.size());
        self.queue.submit([encoder.finish()]);
        let (sender, mapped) = mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, .., move |result| sender.send(result).unwrap_or(()));
        self.device.poll(wgpu::PollType::wait_indefinitely()).map_err(failed)?;
        mapped.recv().map_err(failed)?.map_err(failed)?;
        contents.copy_from_slice(&staging.get_mapped_range(..).map_err(failed)?);
        Ok(())
    }
}
