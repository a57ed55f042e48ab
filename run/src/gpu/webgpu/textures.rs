//! Textures and samplers in wgpu's terms, and copies between textures and buffers.

use super::WebGpu;
use crate::gpu::shader::handles::{Filtering, Handle, Image};
use crate::runtime::driver::Outcome;
use crate::{AddressMode, Comparison, Filter, Sampler, TextureFormat};
use warpline_ir::{Channel, Diagnostic, Dimension, TexelFormat, TextureAccess, TextureKind, TextureType};
use wgpu::{TextureSampleType, TextureUsages, TextureViewDimension};

/// WebGPU copies nothing into a texture of 32-bit depths, so depths are drawn. Each layer of each level is one draw.
const DRAW_DEPTHS: &str = "
    @group(0) @binding(0) var<storage> words: array<u32>;
    @group(0) @binding(1) var<uniform> layer: vec4u; // Its first texel, its width, and a texel's bytes.
    @vertex fn vertex(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
        return vec4f(f32(i & 1) * 4 - 1, f32(i >> 1) * 4 - 1, 0, 1);
    }
    @fragment fn fragment(@builtin(position) at: vec4f) -> @builtin(frag_depth) f32 {
        let texel = layer.x + u32(at.y) * layer.y + u32(at.x);
        if layer.z == 4 { return bitcast<f32>(words[texel]); }
        return unpack2x16unorm(words[texel / 2])[texel % 2];
    }";

fn format_of(format: TextureFormat) -> Outcome<wgpu::TextureFormat> {
    macro_rules! same_names {
        ($format:expr, $($name:ident)*) => {
            match $format {
                $(TexelFormat::$name => wgpu::TextureFormat::$name,)*
                other => return Err(Diagnostic::error(format!("wgpu has no format {}", other.name())).into()),
            }
        };
    }
    Ok(match format {
        TextureFormat::Rgba8UnormSrgb => wgpu::TextureFormat::Rgba8UnormSrgb,
        TextureFormat::Bgra8UnormSrgb => wgpu::TextureFormat::Bgra8UnormSrgb,
        TextureFormat::Depth16Unorm => wgpu::TextureFormat::Depth16Unorm,
        TextureFormat::Depth32Float => wgpu::TextureFormat::Depth32Float,
        TextureFormat::Plain(format) => same_names!(format,
            R8Unorm R8Snorm R8Uint R8Sint Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint
            Rgba8Unorm Rgba8Snorm Rgba8Uint Rgba8Sint Bgra8Unorm
            R16Unorm R16Snorm R16Uint R16Sint R16Float Rg16Unorm Rg16Snorm Rg16Uint Rg16Sint Rg16Float
            Rgba16Unorm Rgba16Snorm Rgba16Uint Rgba16Sint Rgba16Float
            R32Uint R32Sint R32Float Rg32Uint Rg32Sint Rg32Float Rgba32Uint Rgba32Sint Rgba32Float
            Rgb10a2Unorm Rgb10a2Uint Rg11b10Ufloat
        ),
    })
}

fn view_dimension(ty: TextureType) -> TextureViewDimension {
    match (ty.dimension, ty.arrayed) {
        (Dimension::D1, _) => TextureViewDimension::D1,
        (Dimension::D3, _) => TextureViewDimension::D3,
        (Dimension::Cube, false) => TextureViewDimension::Cube,
        (Dimension::Cube, true) => TextureViewDimension::CubeArray,
        (_, false) => TextureViewDimension::D2,
        (_, true) => TextureViewDimension::D2Array,
    }
}

/// What a layout says of a handle.
pub fn binding_type(handle: &Handle<WebGpu>, features: wgpu::Features) -> Outcome<wgpu::BindingType> {
    let image = match handle {
        Handle::Image(image) => image,
        Handle::Sampler(sampler) => {
            return Ok(wgpu::BindingType::Sampler(match sampler.compare {
                Some(_) => wgpu::SamplerBindingType::Comparison,
                None if sampler.is_filtering() => wgpu::SamplerBindingType::Filtering,
                None => wgpu::SamplerBindingType::NonFiltering,
            }));
        }
    };
    let (view_dimension, format) = (view_dimension(image.ty), image.texture.format);
    let sample_type = match (image.kind, image.ty.channel) {
        (TextureKind::External, _) => return Ok(wgpu::BindingType::ExternalTexture),
        (TextureKind::Storage(access, _), _) => {
            let access = match access {
                TextureAccess::Read => wgpu::StorageTextureAccess::ReadOnly,
                TextureAccess::Write => wgpu::StorageTextureAccess::WriteOnly,
                TextureAccess::ReadWrite => wgpu::StorageTextureAccess::ReadWrite,
            };
            return Ok(wgpu::BindingType::StorageTexture { access, format: format_of(format)?, view_dimension });
        }
        (TextureKind::Depth, _) => TextureSampleType::Depth,
        (_, Channel::I32) => TextureSampleType::Sint,
        (_, Channel::U32) => TextureSampleType::Uint,
        _ if handle.filtering() == Filtering::Optional => {
            TextureSampleType::Float { filterable: features.contains(wgpu::Features::FLOAT32_FILTERABLE) }
        }
        _ => TextureSampleType::Float { filterable: handle.filtering() == Filtering::Always },
    };
    Ok(wgpu::BindingType::Texture { sample_type, view_dimension, multisampled: false })
}

pub fn new_sampler(device: &wgpu::Device, sampler: &Sampler) -> wgpu::Sampler {
    let filter = |filter| if filter == Filter::Linear { wgpu::FilterMode::Linear } else { wgpu::FilterMode::Nearest };
    let [address_mode_u, address_mode_v, address_mode_w] = sampler.address_modes.map(|mode| match mode {
        AddressMode::ClampToEdge => wgpu::AddressMode::ClampToEdge,
        AddressMode::Repeat => wgpu::AddressMode::Repeat,
        AddressMode::MirrorRepeat => wgpu::AddressMode::MirrorRepeat,
    });
    device.create_sampler(&wgpu::SamplerDescriptor {
        address_mode_u,
        address_mode_v,
        address_mode_w,
        mag_filter: filter(sampler.mag_filter),
        min_filter: filter(sampler.min_filter),
        mipmap_filter: match sampler.mipmap_filter {
            Filter::Nearest => wgpu::MipmapFilterMode::Nearest,
            Filter::Linear => wgpu::MipmapFilterMode::Linear,
        },
        lod_min_clamp: sampler.lod_clamp[0],
        lod_max_clamp: sampler.lod_clamp[1],
        compare: sampler.compare.map(|comparison| match comparison {
            Comparison::Never => wgpu::CompareFunction::Never,
            Comparison::Less => wgpu::CompareFunction::Less,
            Comparison::Equal => wgpu::CompareFunction::Equal,
            Comparison::LessEqual => wgpu::CompareFunction::LessEqual,
            Comparison::Greater => wgpu::CompareFunction::Greater,
            Comparison::NotEqual => wgpu::CompareFunction::NotEqual,
            Comparison::GreaterEqual => wgpu::CompareFunction::GreaterEqual,
            Comparison::Always => wgpu::CompareFunction::Always,
        }),
        ..Default::default()
    })
}

/// The copies that make up a whole texture: one for each level, or for each row where WebGPU's rule on pitch is not met.
fn copies<'a>(
    image: &'a Image<WebGpu>,
    texture: &'a wgpu::Texture,
) -> impl Iterator<Item = (wgpu::TexelCopyBufferInfo<'a>, wgpu::TexelCopyTextureInfo<'a>, wgpu::Extent3d)> {
    (0..image.texture.levels).flat_map(move |mip_level| {
        let [width, height, outer] = image.texture.level_size(mip_level);
        let pitch = width * image.texture.format.bytes() as u32;
        let is_whole = pitch.is_multiple_of(wgpu::COPY_BYTES_PER_ROW_ALIGNMENT);
        let (count, rows, layers) = if is_whole { (1, height, outer) } else { (height * outer, 1, 1) };
        (0..count).map(move |row| {
            let offset = image.level_offset(mip_level) + u64::from(row) * u64::from(pitch);
            let (bytes_per_row, rows_per_image) = (is_whole.then_some(pitch), is_whole.then_some(height));
            let layout = wgpu::TexelCopyBufferLayout { offset, bytes_per_row, rows_per_image };
            let (origin, aspect) =
                (wgpu::Origin3d { x: 0, y: row % height, z: row / height }, wgpu::TextureAspect::All);
            (
                wgpu::TexelCopyBufferInfo { buffer: &image.buffer, layout },
                wgpu::TexelCopyTextureInfo { texture, mip_level, origin, aspect },
                wgpu::Extent3d { width, height: rows, depth_or_array_layers: layers },
            )
        })
    })
}

impl WebGpu {
    /// A view of a texture that has been filled.
    pub fn new_texture(&mut self, image: &Image<Self>) -> Outcome<wgpu::TextureView> {
        let ([width, height, depth_or_array_layers], is_depth) = (image.texture.size, image.texture.format.is_depth());
        let read = if image.ty.storage {
            TextureUsages::STORAGE_BINDING | TextureUsages::COPY_SRC
        } else {
            TextureUsages::TEXTURE_BINDING
        };
        let texture = self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width, height, depth_or_array_layers },
            mip_level_count: image.texture.levels,
            sample_count: 1,
            dimension: view_dimension(image.ty).compatible_texture_dimension(),
            format: format_of(image.texture.format)?,
            usage: read | if is_depth { TextureUsages::RENDER_ATTACHMENT } else { TextureUsages::COPY_DST },
            view_formats: &[],
            texture_binding_view_dimension: None,
        });
        let dimension = Some(view_dimension(image.ty));
        let view =
            self.checked(texture.create_view(&wgpu::TextureViewDescriptor { dimension, ..Default::default() }))?;
        if is_depth {
            self.draw_depths(image, &texture)?;
        } else {
            copies(image, &texture).for_each(|(from, to, size)| self.encoder().copy_buffer_to_texture(from, to, size));
        }
        Ok(view)
    }

    pub fn copy_back(&mut self, image: &Image<Self>, view: &wgpu::TextureView) {
        copies(image, view.texture())
            .for_each(|(to, from, size)| self.encoder().copy_texture_to_buffer(from, to, size));
    }

    fn depth_pipeline(&mut self, format: wgpu::TextureFormat) -> wgpu::RenderPipeline {
        let device = &self.device;
        let make = || {
            let source = wgpu::ShaderSource::Wgsl(DRAW_DEPTHS.into());
            let module = &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
            let (entry_point, compilation_options) = (None, wgpu::PipelineCompilationOptions::default);
            device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
                label: None,
                layout: None,
                vertex: wgpu::VertexState {
                    module,
                    entry_point,
                    compilation_options: compilation_options(),
                    buffers: &[],
                },
                fragment: Some(wgpu::FragmentState {
                    module,
                    entry_point,
                    compilation_options: compilation_options(),
                    targets: &[],
                }),
                primitive: Default::default(),
                depth_stencil: Some(wgpu::DepthStencilState {
                    format,
                    depth_write_enabled: Some(true),
                    depth_compare: Some(wgpu::CompareFunction::Always),
                    stencil: Default::default(),
                    bias: Default::default(),
                }),
                multisample: Default::default(),
                multiview_mask: None,
                cache: None,
            })
        };
        self.depth_pipelines.entry(format).or_insert_with(make).clone()
    }

    fn draw_depths(&mut self, image: &Image<Self>, texture: &wgpu::Texture) -> Outcome {
        let (pipeline, bytes) = (self.depth_pipeline(texture.format()), image.texture.format.bytes() as u32);
        let layers = |level| (0..image.texture.size[2]).map(move |layer| (level, layer));
        for (base_mip_level, base_array_layer) in (0..image.texture.levels).flat_map(layers) {
            let [width, height, _] = image.texture.level_size(base_mip_level);
            let first =
                (image.level_offset(base_mip_level) / u64::from(bytes)) as u32 + base_array_layer * width * height;
            let (uniform, range) = self.uniform([first, width, bytes, 0].map(u32::to_le_bytes).as_flattened())?;
            let entries = [
                wgpu::BindGroupEntry { binding: 0, resource: image.buffer.as_entire_binding() },
                wgpu::BindGroupEntry { binding: 1, resource: super::range_of(&uniform, &range) },
            ];
            let layout = &pipeline.get_bind_group_layout(0);
            let group =
                self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries });
            let view = &self.checked(texture.create_view(&wgpu::TextureViewDescriptor {
                dimension: Some(TextureViewDimension::D2),
                base_mip_level,
                mip_level_count: Some(1),
                base_array_layer,
                array_layer_count: Some(1),
                ..Default::default()
            }))?;
            let depth_ops = Some(wgpu::Operations { load: wgpu::LoadOp::Clear(0.0), store: wgpu::StoreOp::Store });
            let depth_stencil_attachment =
                Some(wgpu::RenderPassDepthStencilAttachment { view, depth_ops, stencil_ops: None });
            let mut pass = self
                .encoder()
                .begin_render_pass(&wgpu::RenderPassDescriptor { depth_stencil_attachment, ..Default::default() });
            pass.set_pipeline(&pipeline);
            pass.set_bind_group(0, &group, &[]);
            pass.draw(0..3, 0..1);
        }
        Ok(())
    }
}
