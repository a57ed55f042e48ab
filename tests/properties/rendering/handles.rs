//! Sampled textures and samplers in wgpu, in the formats that the generator has.

use super::device::{Renderer, Resource};
use warpline::ir::{Channel, Dimension};
use warpline::run::{AddressMode, Comparison, Filter, Sampler, Texture};
use wgpu::util::{DeviceExt, TextureDataOrder};
use wgpu::{BindingType, TextureFormat, TextureUsages};

pub fn descriptor(
    format: TextureFormat,
    [width, height, layers]: [u32; 3],
    usage: TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width, height, depth_or_array_layers: layers },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

impl Renderer {
    pub fn texture(&self, texture: &Texture, arrayed: bool, texels: &[u8]) -> (BindingType, Resource) {
        use wgpu::{
            TextureDimension as Stored, TextureFormat::*, TextureSampleType as Read, TextureViewDimension as Viewed,
        };
        let formats =
            [Rgba8Unorm, Bgra8Unorm, Rgba16Float, Rg16Float, R16Float, Rgba8Uint, Rg16Sint, R32Uint, Depth16Unorm];
        let format = formats.into_iter().find(|it| format!("{it:?}").to_lowercase() == texture.format.name()).unwrap();
        let (dimension, view_dimension) = match (texture.dimension, arrayed) {
            (Dimension::D1, _) => (Stored::D1, Viewed::D1),
            (Dimension::D3, _) => (Stored::D3, Viewed::D3),
            (Dimension::Cube, false) => (Stored::D2, Viewed::Cube),
            (Dimension::Cube, true) => (Stored::D2, Viewed::CubeArray),
            (_, false) => (Stored::D2, Viewed::D2),
            (_, true) => (Stored::D2, Viewed::D2Array),
        };
        let sample_type = match texture.format.channel() {
            _ if texture.format.is_depth() => Read::Depth,
            Channel::F32 => Read::Float { filterable: true },
            Channel::I32 => Read::Sint,
            _ => Read::Uint,
        };
        let plain = descriptor(format, texture.size, TextureUsages::TEXTURE_BINDING);
        let descriptor = wgpu::TextureDescriptor { mip_level_count: texture.levels, dimension, ..plain };
        let made = self.device.create_texture_with_data(&self.queue, &descriptor, TextureDataOrder::MipMajor, texels);
        let view =
            made.create_view(&wgpu::TextureViewDescriptor { dimension: Some(view_dimension), ..Default::default() });
        (BindingType::Texture { sample_type, view_dimension, multisampled: false }, Resource::Texture(view))
    }

    pub fn sampler(&self, sampler: &Sampler) -> (BindingType, Resource) {
        use wgpu::{CompareFunction, FilterMode, MipmapFilterMode, SamplerBindingType};
        let [address_mode_u, address_mode_v, address_mode_w] = sampler.address_modes.map(|mode| match mode {
            AddressMode::Repeat => wgpu::AddressMode::Repeat,
            AddressMode::MirrorRepeat => wgpu::AddressMode::MirrorRepeat,
            _ => wgpu::AddressMode::ClampToEdge,
        });
        let (filter, mipmap_filter, ty) = match sampler.mag_filter {
            Filter::Linear => (FilterMode::Linear, MipmapFilterMode::Linear, SamplerBindingType::Filtering),
            Filter::Nearest => (FilterMode::Nearest, MipmapFilterMode::Nearest, SamplerBindingType::NonFiltering),
        };
        let compare = sampler.compare.map(|comparison| match comparison {
            Comparison::Less => CompareFunction::Less,
            Comparison::GreaterEqual => CompareFunction::GreaterEqual,
            Comparison::NotEqual => CompareFunction::NotEqual,
            Comparison::Never => CompareFunction::Never,
            other => panic!("no scene has {other:?}"),
        });
        let descriptor = wgpu::SamplerDescriptor {
            address_mode_u,
            address_mode_v,
            address_mode_w,
            mag_filter: filter,
            min_filter: filter,
            mipmap_filter,
            compare,
            ..Default::default()
        };
        let ty = if compare.is_some() { SamplerBindingType::Comparison } else { ty };
        (BindingType::Sampler(ty), Resource::Sampler(self.device.create_sampler(&descriptor)))
    }
}
