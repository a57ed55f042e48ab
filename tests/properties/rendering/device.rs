//! Draws with wgpu. It hands SPIR-V to Vulkan untouched.

use super::handles::descriptor;
use crate::Outcome;
use pollster::block_on;
use warpline::reflection::{BindingRole, KernelInfo};
use warpline::run::{Arg, Launch};
use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{BindingType, BufferUsages, Features, TextureFormat, TextureUsages};

/// The bytes of a pixel, which has four unsigned integers.
const PIXEL: u32 = 16;
const ROW: u32 = wgpu::COPY_BYTES_PER_ROW_ALIGNMENT;

pub enum Code<'a> {
    Wgsl(&'a str),
    SpirV(&'a [u8]),
}

/// Triangles with no vertex buffers, over a depth of a half.
pub struct Scene<'a> {
    pub code: Code<'a>,
    /// The vertex stage and the fragment stage. The second has every binding.
    pub entry_points: [&'a str; 2],
    pub bindings: &'a KernelInfo,
    pub vertices: u32,
    /// At most 16 columns.
    pub size: [u32; 2],
}

pub enum Resource {
    Buffer(wgpu::Buffer),
    Texture(wgpu::TextureView),
    Sampler(wgpu::Sampler),
}

/// A group, a binding, its layout, and what it holds.
type Bound = (u32, u32, BindingType, Resource);

pub struct Renderer {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
}

impl Renderer {
    pub fn open() -> Outcome<Self> {
        let mut instance = wgpu::InstanceDescriptor::new_without_display_handle();
        (instance.backends, instance.flags) = (wgpu::Backends::VULKAN, wgpu::InstanceFlags::empty());
        let adapter = block_on(wgpu::Instance::new(instance).request_adapter(&Default::default()));
        let adapter = adapter.map_err(|_| "there is no Vulkan device")?;
        let optional = Features::SHADER_INT64 | Features::SHADER_F64 | Features::SHADER_F16 | Features::CLIP_DISTANCES;
        let required_features = Features::PASSTHROUGH_SHADERS | Features::IMMEDIATES | adapter.features() & optional;
        let request =
            wgpu::DeviceDescriptor { required_features, required_limits: adapter.limits(), ..Default::default() };
        let (device, queue) = block_on(adapter.request_device(&request)).map_err(|error| error.to_string())?;
        Ok(Self { device, queue })
    }

    /// Gives the pixels row by row, and updates the launch's first buffer. The launch has the fragment stage's arguments.
    pub fn draw(&self, scene: &Scene, launch: &mut Launch) -> Outcome<Vec<[u32; 4]>> {
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let (mut encoder, [width, height]) = (self.device.create_command_encoder(&Default::default()), scene.size);
        let (resources, pushed) = self.resources(scene.bindings, launch);
        let (layouts, groups): (Vec<_>, Vec<_>) = (0..3).map(|group| self.group(group, &resources)).unzip();
        let pipeline = self.pipeline(scene, &layouts, pushed.len() as u32);
        let [color, depth] = [TextureFormat::Rgba32Uint, TextureFormat::Depth32Float].map(|format| {
            let usage = TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_SRC;
            self.device.create_texture(&descriptor(format, [width, height, 1], usage))
        });
        let views = [&color, &depth].map(|texture| texture.create_view(&Default::default()));
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: &views[0],
                depth_slice: None,
                resolve_target: None,
                ops: Default::default(),
            })],
            depth_stencil_attachment: Some(wgpu::RenderPassDepthStencilAttachment {
                view: &views[1],
                depth_ops: Some(wgpu::Operations { load: wgpu::LoadOp::Clear(0.5), store: wgpu::StoreOp::Store }),
                stencil_ops: None,
            }),
            ..Default::default()
        });
        pass.set_pipeline(&pipeline);
        (0..).zip(&groups).for_each(|(index, group)| pass.set_bind_group(index, group, &[]));
        if !pushed.is_empty() {
            pass.set_immediates(0, &pushed);
        }
        pass.draw(0..scene.vertices, 0..1);
        drop(pass);

        let (pixels, first) = ((ROW * height) as usize, &mut launch.buffers[0]);
        let read_back =
            self.buffer(&[vec![0; pixels], first.clone()].concat(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(ROW), ..Default::default() };
        encoder.copy_texture_to_buffer(
            color.as_image_copy(),
            wgpu::TexelCopyBufferInfo { buffer: &read_back, layout },
            color.size(),
        );
        let holds_first = scene.bindings.params[0].addresses.first().map(|it| &resources[it.binding as usize].3);
        if let Some(Resource::Buffer(buffer)) = holds_first {
            encoder.copy_buffer_to_buffer(buffer, 0, &read_back, pixels as u64, first.len() as u64);
        }
        self.queue.submit([encoder.finish()]);
        block_on(scope.pop()).map_or(Ok(()), |error| Err(format!("wgpu refuses the scene\n{error}")))?;
        read_back.map_async(wgpu::MapMode::Read, .., Result::unwrap);
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        let bytes = read_back.get_mapped_range(..).unwrap();
        first.copy_from_slice(&bytes[pixels..]);
        let words = bytes[..pixels].chunks(ROW as usize).flat_map(|row| crate::words(&row[..(PIXEL * width) as usize]));
        Ok(Vec::from_iter(words).as_chunks().0.to_vec())
    }

    #[allow(unsafe_code)]
    fn module(&self, code: &Code, entry_points: &[&str]) -> wgpu::ShaderModule {
        match *code {
            Code::Wgsl(text) => {
                let source = wgpu::ShaderSource::Wgsl(text.into());
                self.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
            }
            Code::SpirV(bytes) => {
                let entry = |&name: &&str| wgpu::PassthroughShaderEntryPoint {
                    name: name.to_owned().into(),
                    workgroup_size: (0, 0, 0),
                };
                let (entry_points, spirv) =
                    (entry_points.iter().map(entry).collect(), Some(crate::words(bytes).into()));
                // SAFETY: the code is Warpline's own, for these bindings.
                unsafe {
                    self.device.create_shader_module_passthrough(wgpu::ShaderModuleDescriptorPassthrough {
                        entry_points,
                        spirv,
                        ..Default::default()
                    })
                }
            }
        }
    }

    fn pipeline(&self, scene: &Scene, layouts: &[wgpu::BindGroupLayout], immediate_size: u32) -> wgpu::RenderPipeline {
        let (module, [vertex, fragment]) =
            (&self.module(&scene.code, &scene.entry_points), scene.entry_points.map(Some));
        let bind_group_layouts = &Vec::from_iter(layouts.iter().map(Some));
        let layout = wgpu::PipelineLayoutDescriptor { label: None, bind_group_layouts, immediate_size };
        self.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: None,
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            vertex: wgpu::VertexState {
                module,
                entry_point: vertex,
                compilation_options: Default::default(),
                buffers: &[],
            },
            primitive: Default::default(),
            depth_stencil: Some(wgpu::DepthStencilState {
                format: TextureFormat::Depth32Float,
                depth_write_enabled: Some(true),
                depth_compare: Some(wgpu::CompareFunction::Less),
                stencil: Default::default(),
                bias: Default::default(),
            }),
            multisample: Default::default(),
            fragment: Some(wgpu::FragmentState {
                module,
                entry_point: fragment,
                compilation_options: Default::default(),
                targets: &[Some(TextureFormat::Rgba32Uint.into())],
            }),
            multiview_mask: None,
            cache: None,
        })
    }

    fn buffer(&self, contents: &[u8], usage: BufferUsages) -> wgpu::Buffer {
        self.device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage })
    }

    /// What each binding holds, the reflection's buffers first; and the push constants.
    fn resources(&self, kernel: &KernelInfo, launch: &Launch) -> (Vec<Bound>, Vec<u8>) {
        let (mut resources, mut pushed) = (Vec::new(), Vec::new());
        for (position, info) in (0..).zip(&kernel.bindings) {
            let param = kernel.params.iter().position(|param| param.addresses.iter().any(|it| it.binding == position));
            let contents = match param.map(|param| &launch.args[param]) {
                Some(&Arg::Buffer(buffer)) => launch.buffers[buffer].clone(),
                _ => vec![0; info.min_size as usize],
            };
            let storage = wgpu::BufferBindingType::Storage { read_only: info.read_only };
            let ty = if info.role.is_uniform() { wgpu::BufferBindingType::Uniform } else { storage };
            let buffer = self.buffer(&contents, BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::COPY_SRC);
            let group = if info.role == BindingRole::PushConstants { u32::MAX } else { info.group };
            if group == u32::MAX {
                pushed = contents;
            }
            let ty = BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
            resources.push((group, info.binding, ty, Resource::Buffer(buffer)));
        }
        for handle in &kernel.handles {
            let (ty, resource) = match &launch.args[handle.param as usize] {
                Arg::Texture { buffer, texture } => self.texture(
                    texture,
                    kernel.params[handle.param as usize].ty.contains(".array"),
                    &launch.buffers[*buffer],
                ),
                Arg::Sampler(sampler) => self.sampler(sampler),
                other => panic!("{other:?} is no handle"),
            };
            resources.push((handle.group, handle.binding, ty, resource));
        }
        (resources, pushed)
    }

    fn group(&self, group: u32, resources: &[Bound]) -> (wgpu::BindGroupLayout, wgpu::BindGroup) {
        let (layouts, entries): (Vec<_>, Vec<_>) = (resources.iter().filter(|it| it.0 == group))
            .map(|&(_, binding, ty, ref resource)| {
                let is_written =
                    matches!(ty, BindingType::Buffer { ty: wgpu::BufferBindingType::Storage { read_only: false }, .. });
                let visibility =
                    if is_written { wgpu::ShaderStages::FRAGMENT } else { wgpu::ShaderStages::VERTEX_FRAGMENT };
                let resource = match resource {
                    Resource::Buffer(buffer) => buffer.as_entire_binding(),
                    Resource::Texture(view) => wgpu::BindingResource::TextureView(view),
                    Resource::Sampler(sampler) => wgpu::BindingResource::Sampler(sampler),
                };
                (
                    wgpu::BindGroupLayoutEntry { binding, visibility, ty, count: None },
                    wgpu::BindGroupEntry { binding, resource },
                )
            })
            .unzip();
        let layout =
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &layouts });
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries,
        });
        (layout, group)
    }
}
